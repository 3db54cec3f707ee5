//! A `default` must be a value that its own schema accepts unchanged. Mirrors `ValidateDefaults` in
//! `pkg/apiserver/schema/defaulting`.

use super::SchemaContext;
use super::extensions::enclosing_meta_field;
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::document::INPUT_LIMIT;
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::{self, Purpose, Violation, ViolationKind, metadata};
use crdvet_kube::crd::Api;
use crdvet_kube::schema::{Role, Site};
use crdvet_yaml::{Map, Node, Pointer, Value};

declare_rules! {
    /// A `default` does not fit its own schema.
    ///
    /// It must have no unknown fields and pass validation as written: the defaults of its own fields are
    /// not filled in first. Under `additionalProperties` the server does not check it, and the fault
    /// shows only when a resource gets the default, so there this is a warning.
    INVALID_DEFAULT = Error "invalid-default" in Field,
    bad "type: integer\nminimum: 1\ndefault: 0",
    good "type: integer\nminimum: 1\ndefault: 1";

    /// A `default` appears where none is allowed.
    ///
    /// That is anywhere in a v1beta1 CRD, in the root's `apiVersion`, `kind` and `metadata`, and in the
    /// values of a map inside an embedded resource's `metadata`.
    DEFAULT_NOT_ALLOWED = Error "default-not-allowed" in Root,
    bad "type: object\nproperties:\n  kind: {type: string, default: Widget}",
    good "type: object\nproperties:\n  kind: {type: string}";
}

pub fn check(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    let Some(default) = site.schema.default else {
        return;
    };
    if context.is_in_structural_branch(site) {
        return;
    }
    let meta_field = enclosing_meta_field(site);
    if let Some(ForbiddenPlace { description, help }) =
        forbidden_place(site, meta_field, context.api)
    {
        let message = format!(
            "{} has a `default`, which is not allowed {description}",
            site.name()
        );
        out.add(&DEFAULT_NOT_ALLOWED, At::key(default), message)
            .help(help)
            .marker("remove `// +kubebuilder:default`");
        return;
    }
    for violation in validate_default(site, default, meta_field, context.kube) {
        report_violation(site, default, &violation, out);
    }
}

fn report_violation(
    site: &Site<'_, '_>,
    default: &Node,
    violation: &Violation,
    out: &mut Findings,
) {
    let rule = if violation.kind == ViolationKind::Limit {
        &INPUT_LIMIT
    } else {
        &INVALID_DEFAULT
    };
    // The server does not validate the defaults under `additionalProperties`, so it accepts such a
    // CRD.
    let is_in_map = site
        .ancestry()
        .any(|ancestor| ancestor.role == Role::Values);
    let severity = if is_in_map {
        Severity::Warning
    } else {
        Severity::Error
    };
    let subject = if violation.path.is_root() {
        format!("the default of {}", site.name())
    } else {
        format!("`{}` in the default of {}", violation.path, site.name())
    };
    let may_lack_quotes = violation.kind == ViolationKind::Type
        && matches!(default.value, Value::Bool(_) | Value::Number(_));
    let marker = if may_lack_quotes {
        "match `// +kubebuilder:default=` to the field's type; a string needs quotes"
    } else {
        "change `// +kubebuilder:default=`, or the validation marker that rejects it"
    };

    let message = format!("{subject} {}", violation.predicate);
    let finding = out.add(rule, At::violation(default, violation), message);
    finding
        .severity(severity)
        .help(violation.advice())
        .marker(marker);
    if let Some(keyword) = violation.keyword
        && !is_unknown_field(violation)
    {
        finding.related(At::Node(keyword), "rejected by this");
    }
    if violation.kind == ViolationKind::Enum {
        // If a template fills in one of the allowed values, that one may match the default.
        for allowed in site.schema.enum_values {
            finding.because(allowed);
        }
    }
}

/// A place in a CRD where the server allows no `default`.
struct ForbiddenPlace {
    /// Follows the words "not allowed".
    description: &'static str,
    help: &'static str,
}

/// Says why the site may have no `default`, or returns `None` if it may have one.
fn forbidden_place(
    site: &Site<'_, '_>,
    meta_field: Option<&Site<'_, '_>>,
    api: Api,
) -> Option<ForbiddenPlace> {
    if api == Api::V1beta1 {
        return Some(ForbiddenPlace {
            description: "in v1beta1",
            help: "remove it, or move the CRD to `apiextensions.k8s.io/v1`",
        });
    }
    let meta_field = meta_field?;
    if meta_field.parent.is_some_and(Site::is_root) {
        return Some(ForbiddenPlace {
            description: "in a resource's own `apiVersion`, `kind` or `metadata`",
            help: "remove it",
        });
    }
    let mut below_meta_field = site
        .ancestry()
        .take_while(|ancestor| !is_same_site(ancestor, meta_field));
    if below_meta_field.any(|ancestor| ancestor.role == Role::Values) {
        return Some(ForbiddenPlace {
            description: "in a map inside `metadata`",
            help: "remove it, or default the whole map",
        });
    }
    None
}

fn is_same_site(one: &Site<'_, '_>, other: &Site<'_, '_>) -> bool {
    std::ptr::eq(one.schema, other.schema)
}

fn is_unknown_field(violation: &Violation) -> bool {
    violation.kind == ViolationKind::UnknownField
}

/// Validates a default in the server's stages: pruning and metadata, then the schema, then the CEL
/// rules.
fn validate_default(
    site: &Site<'_, '_>,
    default: &Node,
    meta_field: Option<&Site<'_, '_>>,
    kube: KubeVersion,
) -> Vec<Violation> {
    let schema = site.schema;
    let mut violations = match meta_field {
        Some(meta_field) => validate_as_metadata(site, meta_field, default),
        None => {
            let mut violations = admit::prune(&mut default.clone(), schema, site.is_resource());
            violations.extend(validate_embedded_resources(site, default));
            violations
        }
    };
    if violations.iter().all(is_unknown_field) {
        violations.extend(admit::validate(default, schema, Purpose::Default, kube));
    }
    if violations.is_empty() {
        violations = admit::cel::check_default(default, schema, site.is_root(), kube);
    }
    violations
}

/// Validates the `apiVersion`, `kind` and `metadata` of each resource inside a default.
fn validate_embedded_resources(site: &Site<'_, '_>, default: &Node) -> Vec<Violation> {
    let mut violations = metadata::check_embedded(default, site.schema);
    // The default of the root schema is a whole resource too.
    if site.is_root() && !site.schema.embedded_resource && default.as_map().is_some() {
        violations.extend(metadata::check_embedded_object(
            default,
            &Pointer::default(),
        ));
    }
    // The server silently drops the unknown fields of embedded metadata from a default.
    violations.retain(|violation| !is_unknown_field(violation));
    violations
}

/// Validates a default in or below an embedded resource's `apiVersion`, `kind` or `metadata`, by
/// putting it into an otherwise empty resource and validating that.
fn validate_as_metadata(
    site: &Site<'_, '_>,
    meta_field: &Site<'_, '_>,
    default: &Node,
) -> Vec<Violation> {
    // Wrap the default in one object or list for each level up to the resource.
    let mut wrapped = default.clone();
    let mut depth = 0;
    for ancestor in site.ancestry() {
        depth += 1;
        wrapped = match ancestor.role {
            Role::Property(name) => Value::Map(Map::from_iter([(name, wrapped)])).into(),
            _ => Value::List(vec![wrapped]).into(),
        };
        if is_same_site(ancestor, meta_field) {
            break;
        }
    }
    let mut resource = Map::default();
    resource.insert("apiVersion", "v1".into());
    resource.insert("kind", "Any".into());
    for entry in wrapped.entries() {
        resource.insert(&entry.key, entry.value.clone());
    }

    let resource = Node::from(Value::Map(resource));
    let mut violations = metadata::check_embedded_object(&resource, &Pointer::default());
    violations.retain(|violation| !is_unknown_field(violation));
    // Make each path relative to the default again.
    for violation in &mut violations {
        violation.path = violation.path.steps().iter().skip(depth).cloned().collect();
    }
    violations
}
