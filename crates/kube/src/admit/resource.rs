//! Creates or updates a custom resource, with the server's steps in the server's order.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::cel::Sites;
use super::pairs::Pairs;
use super::scale::check_scale;
use super::validate::{Purpose, Validator};
use super::{
    Unknowns, Violation, ViolationKind, apply_defaults, cel, check_lists, metadata, prune,
};
use crate::schema::Schema;
use crdvet_base::kube::limits::GENERATED_NAME_PREFIX;
use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_base::limits::VALUES;
use crdvet_base::wording::grouped;
use crdvet_yaml::{Map, Node, NodeId, Pointer};

/// Stands in for the five random characters that the server appends to a `generateName`.
const GENERATED_NAME_SUFFIX: &str = "bcdfg";

/// What a CRD says about one version of its resources.
#[derive(Clone, Copy)]
pub struct Definition<'s, 'a> {
    pub schema: Option<&'s Schema<'a>>,
    pub subresources: Option<&'a Node>,
    pub namespaced: bool,
    /// Whether the server prunes and defaults resources. It does neither under v1beta1's
    /// `preserveUnknownFields`.
    pub prunes: bool,
}

/// A resource as the server has it before validation.
struct Decoded {
    resource: Node,
    /// One violation for each field that was pruned.
    unknown_fields: Vec<Violation>,
    /// Whether defaulting stopped at its limit, which leaves `resource` incomplete.
    is_too_large: bool,
}

impl<'a> Definition<'_, 'a> {
    fn subresource(&self, name: &str) -> Option<&'a Node> {
        self.subresources?.field(name)
    }

    /// Whether there is a status subresource, so that `status` is written apart from the rest.
    pub fn has_status(&self) -> bool {
        self.subresource("status").is_some()
    }

    /// Returns a stored resource as the server reads it back: pruned and defaulted by this
    /// version's schema.
    pub fn read(&self, stored: &Node) -> Node {
        let mut resource = self.decode(stored).resource;
        metadata::drop_unknown_fields(&mut resource, self.schema);
        resource
    }

    /// Prunes and defaults a copy of the resource, and completes its `metadata`.
    fn decode(&self, resource: &Node) -> Decoded {
        let mut resource = resource.clone();
        let mut unknown_fields = Vec::new();
        let mut is_too_large = false;
        if self.prunes
            && let Some(schema) = self.schema
        {
            unknown_fields = prune(&mut resource, schema, true);
            is_too_large = !apply_defaults(&mut resource, schema);
        }
        if !is_too_large && let Some(metadata) = metadata_mut(&mut resource) {
            complete_metadata(metadata, self.namespaced);
        }
        Decoded {
            resource,
            unknown_fields,
            is_too_large,
        }
    }
}

/// The outcome of a write, whether the server accepts it or not.
pub struct Admitted {
    /// The resource as it would be stored: pruned and defaulted.
    pub stored: Node,
    /// Why the server rejects the write. It rejects an `UnknownField` only under strict field
    /// validation.
    pub violations: Vec<Violation>,
    pub not_run: RulesNotRun,
}

/// The CEL rules that had a value to check but gave no verdict on it. Each is given by its node in
/// the CRD.
#[derive(Debug, Default)]
pub struct RulesNotRun {
    /// The transition rules that were skipped because the write is a create, which has no old
    /// value.
    pub for_lack_of_old: HashSet<NodeId>,
    /// The rules whose result depends on a value that is filled in or decrypted later.
    pub for_unknown_value: HashSet<NodeId>,
    /// The expressions of admission policies that depend on the user, or on something else that only
    /// a cluster knows.
    pub of_policies: HashSet<NodeId>,
}

impl RulesNotRun {
    pub fn is_empty(&self) -> bool {
        self.for_lack_of_old.is_empty()
            && self.for_unknown_value.is_empty()
            && self.of_policies.is_empty()
    }

    /// Adds the rules of another write to these.
    pub fn absorb(&mut self, other: Self) {
        self.for_lack_of_old.extend(other.for_lack_of_old);
        self.for_unknown_value.extend(other.for_unknown_value);
        self.of_policies.extend(other.of_policies);
    }
}

/// The kind of request that sends a resource to the server.
#[derive(Clone, Copy)]
pub enum Write<'o> {
    Create,
    /// Replaces this stored resource. If there is a status subresource, the stored `status` stays.
    Update(&'o Node),
    /// Replaces only the `status` of this stored resource, through the subresource.
    Status(&'o Node),
}

/// The server's endpoint for one version of a CRD, on one release of Kubernetes.
#[derive(Clone, Copy)]
pub struct Endpoint<'r, 's, 'a> {
    pub definition: Definition<'s, 'a>,
    pub kube: KubeVersion,
    /// Keeps the schema's compiled CEL rules for the next write. Without it, each write compiles
    /// those that it needs.
    pub rules: Option<&'r OnceLock<Sites<'s, 'a>>>,
    /// Whether a value that breaks one keyword is still checked against the others, as on a server.
    /// Otherwise one mistake gets one violation.
    pub is_exhaustive: bool,
    /// The values of the new and of the old resource that no CEL rule can read yet.
    pub unknowns: &'r Unknowns,
}

/// Creates one resource. To write many under the same definition, use an [`Endpoint`] that keeps
/// its rules.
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

    /// Returns what the server would store for this request, and its reasons to reject it.
    pub fn write(&self, resource: &Node, write: Write<'_>) -> Admitted {
        let decoded = self.definition.decode(resource);
        let mut admitted = Admitted {
            stored: decoded.resource,
            violations: decoded.unknown_fields,
            not_run: RulesNotRun::default(),
        };
        if decoded.is_too_large {
            admitted.violations.push(too_many_defaults());
            return admitted;
        }

        let old = match write {
            Write::Create => None,
            Write::Update(old) | Write::Status(old) => Some(self.read_old(old, resource)),
        };
        let is_status_write = matches!(write, Write::Status(_));
        if is_status_write && let Some(old) = &old {
            // The status subresource ignores everything in the request but `status`.
            let sent = std::mem::replace(&mut admitted.stored, old.clone());
            set_field(&mut admitted.stored, "status", sent.get("status"));
        } else {
            let mut violations =
                metadata::check_resource(resource, old.as_ref(), self.definition.namespaced);
            violations.append(&mut admitted.violations);
            admitted.violations = violations;
            if self.definition.has_status() {
                // Only the subresource writes `status`, so a create drops it and an update keeps
                // the old one.
                let old_status = old.as_ref().and_then(|old| old.get("status"));
                set_field(&mut admitted.stored, "status", old_status);
            }
        }
        self.validate(&mut admitted, old.as_ref(), is_status_write);
        admitted
    }

    /// Reads the stored resource in the version of the new one. Without a webhook, conversion
    /// changes only `apiVersion`.
    fn read_old(&self, stored: &Node, new: &Node) -> Node {
        let mut old = self.definition.read(stored);
        set_field(&mut old, "apiVersion", new.get("apiVersion"));
        old
    }

    /// Validates `admitted.stored` against the schema, the scale subresource and the CEL rules, in
    /// that order.
    fn validate(&self, admitted: &mut Admitted, old: Option<&Node>, is_status_write: bool) {
        let Admitted {
            stored,
            violations,
            not_run,
        } = admitted;
        let Some(schema) = self.definition.schema else {
            self.add_scale_violations(stored, is_status_write, violations);
            return;
        };
        let pairs = old.map(|old| Pairs::of_resources(stored, old, schema));
        // Ratcheting lets an update keep a value that the schema has since come to reject.
        let ratchets = if is_status_write {
            self.kube.has(Feature::StatusRatcheting)
        } else {
            self.kube.has(Feature::Ratcheting)
        };

        let ratchet = if ratchets { pairs.as_ref() } else { None };
        let mut schema_violations = self.check_keywords(stored, schema, ratchet, is_status_write);
        schema_violations.extend(check_duplicates(stored, old, schema));
        if !is_status_write && schema.subtree.has_embedded_resource {
            add_embedded_violations(stored, schema, &mut schema_violations);
        }
        violations.extend(schema_violations);
        self.add_scale_violations(stored, is_status_write, violations);

        if !self.is_cel_blocked(stored, violations) {
            let sites = match self.rules {
                Some(rules) => rules.get_or_init(|| Sites::find(schema, true, self.kube)),
                None => &Sites::reached_by(stored, schema, true, self.kube),
            };
            let outcome = cel::check_resource(
                stored,
                schema,
                sites,
                pairs.as_ref(),
                ratchets,
                self.unknowns,
            );
            violations.extend(outcome.violations);
            *not_run = outcome.not_run;
        }

        if let Some(pairs) = &pairs {
            for violation in violations {
                violation.old = path_of_old_value(violation, stored, pairs);
            }
        }
    }

    /// Validates the resource against the schema's OpenAPI keywords. A write of `status` validates
    /// only `status`.
    fn check_keywords(
        &self,
        resource: &Node,
        schema: &Schema<'_>,
        ratchet: Option<&Pairs<'_>>,
        is_status_write: bool,
    ) -> Vec<Violation> {
        let mut validator = Validator::new(Purpose::Resource, self.kube);
        validator.ratchet = ratchet;
        validator.is_exhaustive = self.is_exhaustive;
        if is_status_write {
            validator.run_on_property(resource, schema, "status")
        } else {
            validator.run(resource, schema)
        }
    }

    /// Adds what the scale subresource rejects, except for the fields that already have a
    /// violation.
    fn add_scale_violations(
        &self,
        resource: &Node,
        is_status_write: bool,
        violations: &mut Vec<Violation>,
    ) {
        let Some(scale) = self.definition.subresource("scale") else {
            return;
        };
        let mut scale_violations = check_scale(resource, scale, is_status_write);
        scale_violations.retain(|new| violations.iter().all(|earlier| earlier.path != new.path));
        violations.extend(scale_violations);
    }

    /// Whether the violations so far keep the server from running the CEL rules.
    ///
    /// A violation of an unknown value does not count. Its placeholder is a string, but what
    /// replaces it may well have the right type.
    fn is_cel_blocked(&self, resource: &Node, violations: &[Violation]) -> bool {
        violations
            .iter()
            .filter(|violation| violation.blocks_cel())
            .any(|violation| {
                let (value, _) = resource.descend(&violation.path);
                !self.unknowns.contains(value)
            })
    }
}

fn too_many_defaults() -> Violation {
    let limit = grouped(VALUES as u64);
    let predicate = format!(
        "gains more than the limit of {limit} values from defaults, past what a server stores"
    );
    Violation::new(ViolationKind::TooMany, &Pointer::default(), predicate)
}

/// Checks the lists of type `set` and `map`. On every release, one duplicate anywhere in the old
/// resource excuses all duplicates in the new one.
fn check_duplicates(resource: &Node, old: Option<&Node>, schema: &Schema<'_>) -> Vec<Violation> {
    let duplicates = check_lists(resource, schema);
    if !duplicates.is_empty()
        && let Some(old) = old
        && !check_lists(old, schema).is_empty()
    {
        return Vec::new();
    }
    duplicates
}

/// Adds the violations of embedded resources. The schema may already have said the same of a `kind`
/// or an `apiVersion`, and that is not repeated.
fn add_embedded_violations(resource: &Node, schema: &Schema<'_>, violations: &mut Vec<Violation>) {
    let reported: HashSet<_> = violations
        .iter()
        .map(|violation| (&violation.path, &violation.predicate))
        .collect();
    let mut embedded = metadata::check_embedded(resource, schema);
    embedded.retain(|violation| !reported.contains(&(&violation.path, &violation.predicate)));
    violations.extend(embedded);
}

/// Returns the path in the old resource of the value that the rejected one replaces, if there is
/// such a value.
fn path_of_old_value(violation: &Violation, resource: &Node, pairs: &Pairs<'_>) -> Option<Pointer> {
    if violation.kind == ViolationKind::UnknownField {
        return None;
    }
    let field = violation.field();
    let old_path = pairs.old_path(resource, &field);
    let old_has_field = old_path.steps().len() == field.steps().len();
    // A shorter path will do for a transition rule, whose `oldSelf` may lie above the field that
    // `fieldPath` names.
    let is_transition = violation
        .rule
        .as_ref()
        .is_some_and(|rule| rule.is_transition);
    if old_has_field || is_transition {
        Some(old_path)
    } else {
        None
    }
}

/// Sets a field of the object to a copy of the value, or removes the field if there is no value.
fn set_field(object: &mut Node, key: &str, value: Option<&Node>) {
    let Some(fields) = object.as_map_mut() else {
        return;
    };
    match value {
        Some(value) => fields.insert(key, value.clone()),
        None => fields.retain(|other, _| other != key),
    }
}

fn metadata_mut(resource: &mut Node) -> Option<&mut Map> {
    resource.as_map_mut()?.get_mut("metadata")?.as_map_mut()
}

/// Changes `metadata` as the server does before it validates. A schema or a rule may therefore rely
/// on a name, even if the request has only a `generateName`.
fn complete_metadata(metadata: &mut Map, namespaced: bool) {
    metadata.retain(|_, value| !value.is_null());
    if !namespaced {
        metadata.retain(|key, _| key != "namespace");
    }
    let name = metadata.get("name").map_or("", Node::text);
    let prefix = metadata.get("generateName").map_or("", Node::text);
    if name.is_empty() && !prefix.is_empty() {
        let kept = &prefix[..prefix.floor_char_boundary(GENERATED_NAME_PREFIX)];
        let generated = format!("{kept}{GENERATED_NAME_SUFFIX}");
        metadata.insert("name", generated.as_str().into());
    }
}
