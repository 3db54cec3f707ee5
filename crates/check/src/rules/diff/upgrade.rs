//! What becomes of one resource when one version's definition is replaced.

use std::collections::HashSet;
use std::sync::OnceLock;

use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::cel::Sites;
use crdvet_kube::admit::{Admitted, Definition, Endpoint, Violation, ViolationKind, Write};
use crdvet_yaml::{Node, Pointer, Step};

#[derive(Clone, Copy)]
pub struct Upgrade<'s, 'a> {
    pub old: Definition<'s, 'a>,
    pub new: Definition<'s, 'a>,
    pub kube: KubeVersion,
    /// These two are set if many resources will be written.
    pub compiled_old: Option<&'s dyn Writer>,
    pub compiled_new: Option<&'s dyn Writer>,
}

/// What the old and the new definition object to in one update.
pub struct UpdateViolations {
    pub by_old: Vec<Violation>,
    pub by_new: Vec<Violation>,
}

/// Whether a write follows the definition's subresources, or stores `status` with the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subresources {
    Follow,
    Ignore,
}

/// This trait only hides the lifetimes of [`CompiledDefinition`], whose cell would fix them for all
/// that holds it.
pub trait Writer {
    fn write(&self, resource: &Node, write: Write<'_>, subresources: Subresources) -> Admitted;
}

/// A definition whose CEL rules are compiled once, when the first resource is written.
pub struct CompiledDefinition<'s, 'a> {
    definition: Definition<'s, 'a>,
    kube: KubeVersion,
    rules: OnceLock<Sites<'s, 'a>>,
}

impl<'s, 'a> CompiledDefinition<'s, 'a> {
    pub fn new(definition: Definition<'s, 'a>, kube: KubeVersion) -> Self {
        Self {
            definition,
            kube,
            rules: OnceLock::new(),
        }
    }
}

impl Writer for CompiledDefinition<'_, '_> {
    fn write(&self, resource: &Node, write: Write<'_>, subresources: Subresources) -> Admitted {
        let mut endpoint =
            Endpoint::new(with_subresources(self.definition, subresources), self.kube);
        endpoint.rules = Some(&self.rules);
        endpoint.write(resource, write)
    }
}

fn with_subresources<'s, 'a>(
    mut definition: Definition<'s, 'a>,
    subresources: Subresources,
) -> Definition<'s, 'a> {
    if subresources == Subresources::Ignore {
        definition.subresources = None;
    }
    definition
}

impl<'s, 'a> Upgrade<'s, 'a> {
    pub fn new(old: Definition<'s, 'a>, new: Definition<'s, 'a>, kube: KubeVersion) -> Self {
        Self {
            old,
            new,
            kube,
            compiled_old: None,
            compiled_new: None,
        }
    }

    /// Returns what a create, and then a write of its status, make of the resource under the old
    /// definition.
    pub fn admit_to_old(&self, resource: &Node) -> Admitted {
        self.write(
            self.old,
            self.compiled_old,
            resource,
            Write::Create,
            subresources_for(resource, self.old),
        )
    }

    /// Returns what the new definition rejects or prunes, less what the old one pruned too.
    pub fn harms(&self, resource: &Node, before: &Admitted) -> Vec<Violation> {
        let after = self.write(
            self.new,
            self.compiled_new,
            resource,
            Write::Create,
            subresources_for(resource, self.new),
        );
        let mut pruned_before = HashSet::new();
        for violation in &before.violations {
            if violation.kind == ViolationKind::UnknownField {
                pruned_before.insert(violation.path.steps());
            }
        }
        let mut harms = after.violations;
        harms.retain(|harm| {
            harm.kind != ViolationKind::UnknownField
                || !is_at_or_below(harm.path.steps(), &pruned_before)
        });

        let mut lost_nulls = Vec::new();
        find_lost_nulls(
            &before.stored,
            &after.stored,
            &mut Pointer::default(),
            &mut lost_nulls,
        );
        let reported: HashSet<_> = harms.iter().map(|harm| harm.path.clone()).collect();
        for path in lost_nulls {
            if !reported.contains(&path) {
                harms.push(Violation::new(
                    ViolationKind::UnknownField,
                    &path,
                    "is null, which the schema does not allow",
                ));
            }
        }
        harms
    }

    /// `status` is written with the rest.
    pub fn update(&self, stored: &Node, updated: &Node) -> UpdateViolations {
        let write = Write::Update(stored);
        UpdateViolations {
            by_old: self
                .write(
                    self.old,
                    self.compiled_old,
                    updated,
                    write,
                    Subresources::Ignore,
                )
                .violations,
            by_new: self
                .write(
                    self.new,
                    self.compiled_new,
                    updated,
                    write,
                    Subresources::Ignore,
                )
                .violations,
        }
    }

    pub fn writes_status_apart(&self, resource: &Node) -> bool {
        has_status_for_subresource(resource, self.new)
    }

    fn write(
        &self,
        definition: Definition<'_, '_>,
        compiled: Option<&dyn Writer>,
        resource: &Node,
        write: Write<'_>,
        subresources: Subresources,
    ) -> Admitted {
        match compiled {
            Some(compiled) => compiled.write(resource, write, subresources),
            None => Endpoint::new(with_subresources(definition, subresources), self.kube)
                .write(resource, write),
        }
    }
}

/// A create would drop a `status` that a later write to the subresource stores.
fn subresources_for(resource: &Node, definition: Definition<'_, '_>) -> Subresources {
    if has_status_for_subresource(resource, definition) {
        Subresources::Ignore
    } else {
        Subresources::Follow
    }
}

fn has_status_for_subresource(resource: &Node, definition: Definition<'_, '_>) -> bool {
    resource.get("status").is_some()
        && definition
            .subresources
            .is_some_and(|subresources| subresources.field("status").is_some())
}

fn is_at_or_below(mut steps: &[Step], paths: &HashSet<&[Step]>) -> bool {
    while let Some((_, parent)) = steps.split_last() {
        if paths.contains(steps) {
            return true;
        }
        steps = parent;
    }
    false
}

/// The server drops a null, or puts the default in its place, without a word.
fn find_lost_nulls(before: &Node, after: &Node, path: &mut Pointer, lost: &mut Vec<Pointer>) {
    let fields = before
        .entries()
        .iter()
        .map(|entry| (Step::from(&*entry.key), &entry.value, after.get(&entry.key)));
    let items = before
        .items()
        .iter()
        .enumerate()
        .map(|(index, item)| (index.into(), item, after.items().get(index)));
    for (step, old_value, new_value) in fields.chain(items) {
        path.push(step);
        if old_value.is_null() && !new_value.is_some_and(Node::is_null) {
            lost.push(path.clone());
        } else if let Some(new_value) = new_value {
            find_lost_nulls(old_value, new_value, path, lost);
        }
        path.pop();
    }
}
