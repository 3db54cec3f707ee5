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
    /// The old and the new side, if many resources will be written.
    pub compiled: Option<[&'s dyn Store; 2]>,
}

/// Hides the lifetimes of `Compiled`, which its cell would fix for all that holds it.
pub trait Store {
    fn write(&self, resource: &Node, write: Write<'_>, has_subresources: bool) -> Admitted;
}

/// A definition whose CEL rules are compiled once.
pub struct Compiled<'s, 'a> {
    definition: Definition<'s, 'a>,
    kube: KubeVersion,
    rules: Option<OnceLock<Sites<'s, 'a>>>,
}

impl<'s, 'a> Compiled<'s, 'a> {
    pub fn new(definition: Definition<'s, 'a>, kube: KubeVersion) -> Self {
        Self {
            definition,
            kube,
            rules: Some(OnceLock::new()),
        }
    }
}

impl Store for Compiled<'_, '_> {
    fn write(&self, resource: &Node, write: Write<'_>, has_subresources: bool) -> Admitted {
        let subresources = self.definition.subresources.filter(|_| has_subresources);
        let endpoint = Endpoint::new(
            Definition {
                subresources,
                ..self.definition
            },
            self.kube,
        );
        Endpoint {
            rules: self.rules.as_ref(),
            ..endpoint
        }
        .write(resource, write)
    }
}

#[derive(Clone, Copy)]
enum Side {
    Old,
    New,
}

impl Upgrade<'_, '_> {
    pub fn before(&self, resource: &Node) -> Admitted {
        self.store(resource, Side::Old)
    }

    /// What the new definition rejects or prunes, less what the old one pruned too.
    pub fn harms(&self, resource: &Node, before: &Admitted) -> Vec<Violation> {
        let after = self.store(resource, Side::New);
        let pruned = before
            .violations
            .iter()
            .filter(|violation| violation.kind == ViolationKind::UnknownField);
        let pruned: HashSet<_> = pruned.map(|violation| violation.path.steps()).collect();
        let was_lost = |steps: &[Step]| {
            (1..=steps.len())
                .filter_map(|length| steps.get(..length))
                .any(|prefix| pruned.contains(prefix))
        };
        let mut harms = after.violations;
        harms.retain(|harm| {
            harm.kind != ViolationKind::UnknownField || !was_lost(harm.path.steps())
        });
        let unknown: HashSet<_> = harms.iter().map(|harm| harm.path.clone()).collect();
        lost_nulls(
            &before.stored,
            &after.stored,
            &mut Pointer::default(),
            &mut |path| {
                if !unknown.contains(path) {
                    harms.push(Violation::new(
                        ViolationKind::UnknownField,
                        path,
                        "is null, which the schema does not allow",
                    ));
                }
            },
        );
        harms
    }

    /// What the old and the new definition object to in an update, with `status` written too.
    pub fn update(&self, stored: &Node, updated: &Node) -> [Vec<Violation>; 2] {
        [Side::Old, Side::New].map(|side| {
            self.write(side, updated, Write::Update(stored), |_| false)
                .violations
        })
    }

    pub fn writes_status_apart(&self, resource: &Node) -> bool {
        has_own_status(resource, self.new)
    }

    /// As a create and then a write of its status leave the resource.
    fn store(&self, resource: &Node, side: Side) -> Admitted {
        self.write(side, resource, Write::Create, |definition| {
            !has_own_status(resource, definition)
        })
    }

    fn write(
        &self,
        side: Side,
        resource: &Node,
        write: Write<'_>,
        has_subresources: impl Fn(Definition<'_, '_>) -> bool,
    ) -> Admitted {
        let (definition, compiled) = match side {
            Side::Old => (self.old, self.compiled.map(|[old, _]| old)),
            Side::New => (self.new, self.compiled.map(|[_, new]| new)),
        };
        let plain = Compiled {
            definition,
            kube: self.kube,
            rules: None,
        };
        compiled
            .unwrap_or(&plain)
            .write(resource, write, has_subresources(definition))
    }
}

fn has_own_status(resource: &Node, definition: Definition<'_, '_>) -> bool {
    resource.get("status").is_some()
        && definition
            .subresources
            .is_some_and(|all| all.field("status").is_some())
}

/// The server drops a null, or puts the default in its place, without a word.
fn lost_nulls(before: &Node, after: &Node, path: &mut Pointer, report: &mut impl FnMut(&Pointer)) {
    let fields = before
        .entries()
        .iter()
        .map(|entry| (Step::from(&*entry.key), &entry.value, after.get(&entry.key)));
    let items = before
        .items()
        .iter()
        .enumerate()
        .map(|(index, item)| (index.into(), item, after.items().get(index)));
    for (step, was, is) in fields.chain(items) {
        path.push(step);
        match is {
            _ if was.is_null() && !is.is_some_and(Node::is_null) => report(path),
            Some(is) => lost_nulls(was, is, path, report),
            None => {}
        }
        path.pop();
    }
}
