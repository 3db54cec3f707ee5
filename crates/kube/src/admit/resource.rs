//! What the server does when a custom resource is created or updated, in its order.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::cel::Sites;
use super::pairs::Pairs;
use super::validate::validate_write;
use super::{
    Unknowns, Violation, ViolationKind, apply_defaults, cel, check_lists, metadata, prune,
};
use crate::schema::Schema;
use crdvet_base::kube::limits::GENERATED_NAME_PREFIX;
use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_base::limits::VALUES;
use crdvet_base::wording::grouped;
use crdvet_yaml::{Map, Node, NodeId, Pointer};

/// What a CRD says about one version of its resources.
#[derive(Clone, Copy)]
pub struct Definition<'s, 'a> {
    pub schema: Option<&'s Schema<'a>>,
    pub subresources: Option<&'a Node>,
    pub namespaced: bool,
    /// False under v1beta1's `preserveUnknownFields`.
    pub prunes: bool,
}

impl<'a> Definition<'_, 'a> {
    fn subresource(&self, name: &str) -> Option<&'a Node> {
        self.subresources?.field(name)
    }

    /// Whether `status` is written apart from the rest.
    pub fn has_status(&self) -> bool {
        self.subresource("status").is_some()
    }

    /// A stored resource as the server reads it: pruned and defaulted by today's schema.
    pub fn read(&self, stored: &Node) -> Node {
        let mut read = self
            .decode(stored)
            .unwrap_or_else(|cut_short| *cut_short)
            .stored;
        metadata::drop_unknown_fields(&mut read, self.schema, true);
        read
    }

    /// An error means that defaults made it too large to go on with.
    fn decode(&self, resource: &Node) -> Result<Admitted, Box<Admitted>> {
        let mut decoded = Admitted {
            stored: resource.clone(),
            violations: Vec::new(),
            not_run: RulesNotRun::default(),
        };
        if let Some(schema) = self.schema.filter(|_| self.prunes) {
            decoded.violations = prune(&mut decoded.stored, schema, true);
            if !apply_defaults(&mut decoded.stored, schema) {
                let limit = grouped(VALUES as u64);
                let predicate = format!(
                    "gains more than the limit of {limit} values from defaults, past what a server stores"
                );
                decoded.violations.push(Violation::new(
                    ViolationKind::TooMany,
                    &Pointer::default(),
                    predicate,
                ));
                return Err(Box::new(decoded));
            }
        }
        if let Some(metadata) =
            field_mut(&mut decoded.stored, "metadata").and_then(Node::as_map_mut)
        {
            complete(metadata, self.namespaced);
        }
        Ok(decoded)
    }
}

pub struct Admitted {
    /// The resource as it would be stored: pruned and defaulted.
    pub stored: Node,
    /// Those of kind `UnknownField` are rejected only under strict field validation.
    pub violations: Vec<Violation>,
    pub not_run: RulesNotRun,
}

/// The CEL rules that had a value to check, and gave no verdict on it. Each is known by its node in the CRD.
#[derive(Debug, Default)]
pub struct RulesNotRun {
    /// The transition rules of a create.
    pub for_lack_of_old: HashSet<NodeId>,
    /// Those whose result depends on a value that is filled in or decrypted later.
    pub for_unknown_value: HashSet<NodeId>,
}

impl RulesNotRun {
    pub fn is_empty(&self) -> bool {
        self.for_lack_of_old.is_empty() && self.for_unknown_value.is_empty()
    }

    pub fn absorb(&mut self, other: Self) {
        self.for_lack_of_old.extend(other.for_lack_of_old);
        self.for_unknown_value.extend(other.for_unknown_value);
    }
}

#[derive(Clone, Copy)]
pub enum Write<'o> {
    Create,
    /// Replaces this stored resource. Under a status subresource, its `status` stays.
    Update(&'o Node),
    /// Replaces only the `status` of this stored resource, through the subresource.
    Status(&'o Node),
}

/// Where one version's resources are written, on one release of Kubernetes.
#[derive(Clone, Copy)]
pub struct Endpoint<'r, 's, 'a> {
    pub definition: Definition<'s, 'a>,
    pub kube: KubeVersion,
    /// Keeps the schema's compiled rules for the next write.
    pub rules: Option<&'r OnceCell<Sites<'s, 'a>>>,
    /// Whether a value that breaks one keyword is still checked by the others, as a server does it.
    pub is_exhaustive: bool,
    /// The values of the new and of the old resource that no CEL rule can read yet.
    pub unknowns: &'r Unknowns,
}

pub fn create(resource: &Node, definition: Definition<'_, '_>, kube: KubeVersion) -> Admitted {
    Endpoint::new(definition, kube).write(resource, Write::Create)
}

impl<'s, 'a> Endpoint<'_, 's, 'a> {
    pub fn new(definition: Definition<'s, 'a>, kube: KubeVersion) -> Self {
        Self {
            definition,
            kube,
            rules: None,
            is_exhaustive: false,
            unknowns: Unknowns::NONE,
        }
    }

    pub fn write(&self, resource: &Node, write: Write<'_>) -> Admitted {
        let definition = self.definition;
        let mut admitted = match definition.decode(resource) {
            Ok(decoded) => decoded,
            Err(too_large) => return *too_large,
        };
        let old = match write {
            Write::Create => None,
            Write::Update(old) | Write::Status(old) => Some(self.read_old(old, resource)),
        };
        let is_status = matches!(write, Write::Status(_));
        if let Some(old) = old.as_ref().filter(|_| is_status) {
            let sent = std::mem::replace(&mut admitted.stored, old.clone());
            copy_field("status", Some(&sent), &mut admitted.stored);
        } else {
            admitted.violations.splice(
                ..0,
                metadata::check_resource(resource, old.as_ref(), definition.namespaced),
            );
            if definition.has_status() {
                copy_field("status", old.as_ref(), &mut admitted.stored);
            }
        }
        self.validate(&mut admitted, old.as_ref(), is_status);
        admitted
    }

    /// With no webhook, conversion changes only `apiVersion`.
    fn read_old(&self, old: &Node, resource: &Node) -> Node {
        let mut old = self.definition.read(old);
        copy_field("apiVersion", Some(resource), &mut old);
        old
    }

    fn validate(&self, admitted: &mut Admitted, old: Option<&Node>, is_status: bool) {
        let Admitted {
            stored,
            violations,
            not_run,
        } = admitted;
        let (schema, kube) = (self.definition.schema, self.kube);
        let pairs = old
            .zip(schema)
            .map(|(old, schema)| Pairs::of_resources(stored, old, schema));
        let ratchets = kube.has(if is_status {
            Feature::StatusRatcheting
        } else {
            Feature::Ratcheting
        });
        if let Some(schema) = schema {
            let ratchet = pairs.as_ref().filter(|_| ratchets);
            let mut found = validate_write(stored, schema, is_status, ratchet, self);
            // On every release, one duplicate in the old resource excuses all in the new one.
            let duplicates = check_lists(stored, schema);
            if !duplicates.is_empty() && old.is_none_or(|old| check_lists(old, schema).is_empty()) {
                found.extend(duplicates);
            }
            if !is_status && schema.holds.embedded_resource {
                add_embedded(stored, schema, &mut found);
            }
            violations.extend(found);
        }
        if let Some(scale) = self.definition.subresource("scale") {
            let at_fault: Vec<_> = check_scale(stored, scale, is_status)
                .filter(|new| violations.iter().all(|old| old.path != new.path))
                .collect();
            violations.extend(at_fault);
        }
        // A placeholder is a string, but what replaces it may well have the right type.
        let is_blocked = violations.iter().any(|violation| {
            violation.blocks_cel() && !self.unknowns.contains(stored.descend(&violation.path).0)
        });
        if let Some(schema) = schema.filter(|_| !is_blocked) {
            let sites = match self.rules {
                Some(rules) => rules.get_or_init(|| Sites::find(schema, true, kube)),
                None => &Sites::reached_by(stored, schema, true, kube),
            };
            let run = cel::check_resource(
                stored,
                schema,
                sites,
                pairs.as_ref(),
                ratchets,
                self.unknowns,
            );
            violations.extend(run.violations);
            *not_run = run.not_run;
        }
        if let Some(pairs) = &pairs {
            for violation in violations
                .iter_mut()
                .filter(|it| it.kind != ViolationKind::UnknownField)
            {
                violation.old = old_place(violation, stored, pairs);
            }
        }
    }
}

/// What a transition rule compared with may lie above the field that its `fieldPath` names.
fn old_place(violation: &Violation, stored: &Node, pairs: &Pairs<'_>) -> Option<Pointer> {
    let field = violation.field();
    let old = pairs.old_path(stored, &field);
    let is_transition = violation
        .rule
        .as_ref()
        .is_some_and(|rule| rule.is_transition);
    (is_transition || old.steps().len() == field.steps().len()).then_some(old)
}

/// The schema may already have said the same of an embedded `kind` or `apiVersion`.
fn add_embedded(stored: &Node, schema: &Schema<'_>, found: &mut Vec<Violation>) {
    let embedded = metadata::check_embedded(stored, schema).into_iter();
    let said: HashSet<_> = found
        .iter()
        .map(|it| (it.path.clone(), it.predicate.clone()))
        .collect();
    found.extend(embedded.filter(|it| !said.contains(&(it.path.clone(), it.predicate.clone()))));
}

fn field_mut<'n>(object: &'n mut Node, key: &str) -> Option<&'n mut Node> {
    object.as_map_mut()?.get_mut(key)
}

/// Where the source lacks the field, the target loses it.
fn copy_field(key: &str, source: Option<&Node>, target: &mut Node) {
    match (
        target.as_map_mut(),
        source.and_then(|source| source.get(key)),
    ) {
        (Some(fields), Some(value)) => fields.insert(key, value.clone()),
        (Some(fields), None) => fields.retain(|other, _| other != key),
        (None, _) => {}
    }
}

/// The server names the object before it validates, so a schema or rule may rely on the name.
fn complete(metadata: &mut Map, namespaced: bool) {
    metadata.retain(|key, value| !value.is_null() && (namespaced || key != "namespace"));
    let prefix = metadata.get("generateName").map_or("", Node::text);
    if metadata
        .get("name")
        .is_none_or(|name| name.text().is_empty())
        && !prefix.is_empty()
    {
        let name = format!(
            "{}bcdfg",
            &prefix[..prefix.floor_char_boundary(GENERATED_NAME_PREFIX)]
        );
        metadata.insert("name", name.as_str().into());
    }
}

fn check_scale(resource: &Node, scale: &Node, is_status: bool) -> impl Iterator<Item = Violation> {
    let keys = [
        "specReplicasPath",
        "statusReplicasPath",
        "labelSelectorPath",
    ];
    keys.into_iter().skip(is_status.into()).filter_map(|key| {
        let path: Pointer = scale
            .text_of(key)
            .strip_prefix('.')?
            .split('.')
            .map(Into::into)
            .collect();
        let (value, []) = resource.descend(&path) else {
            return None;
        };
        let (fits, expected) = match key {
            "labelSelectorPath" => (value.as_str().is_some(), "a string"),
            _ => (
                value
                    .as_i64()
                    .is_some_and(|count| i32::try_from(count).is_ok_and(|count| count >= 0)),
                "an integer from 0 to 2147483647",
            ),
        };
        let predicate = format!(
            "is {}, but the scale subresource needs {expected}",
            value.describe()
        );
        (!fits).then(|| Violation {
            keyword: scale.get(key).map(Node::id),
            ..Violation::new(ViolationKind::Scale, &path, predicate)
        })
    })
}
