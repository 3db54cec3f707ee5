//! A `default` must be a value that its own schema accepts unchanged.

use super::Scope;
use super::extensions::meta_field;
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::document::INPUT_LIMIT;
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

pub fn check(site: &Site<'_, '_>, scope: Scope, out: &mut Findings) {
    let Some(default) = site
        .schema
        .default
        .filter(|_| site.combinator.is_none() || !scope.structural)
    else {
        return;
    };
    let meta = meta_field(site);
    if let Some((place, help)) = forbidden_place(site, meta, scope) {
        out.add(
            &DEFAULT_NOT_ALLOWED,
            At::key(default),
            format!(
                "{} has a `default`, which is not allowed {place}",
                site.name()
            ),
        )
        .help(help)
        .marker("remove `// +kubebuilder:default`");
        return;
    }
    let is_checked = site.ancestry().all(|site| site.role != Role::Values);
    for violation in violations(site, default, meta, scope) {
        let subject = match violation.path.is_root() {
            true => format!("the default of {}", site.name()),
            false => format!("`{}` in the default of {}", violation.path, site.name()),
        };
        let finding = out.add(
            if violation.kind == ViolationKind::Limit {
                &INPUT_LIMIT
            } else {
                &INVALID_DEFAULT
            },
            At::violation(default, &violation),
            format!("{subject} {}", violation.predicate),
        );
        finding
            .severity(if is_checked {
                Severity::Error
            } else {
                Severity::Warning
            })
            .help(violation.advice())
            .marker(match (&violation.kind, &default.value) {
                (ViolationKind::Type, Value::Bool(_) | Value::Number(_)) => {
                    "match `// +kubebuilder:default=` to the field's type; a string needs quotes"
                }
                _ => "change `// +kubebuilder:default=`, or the validation marker that rejects it",
            });
        if let Some(keyword) = violation
            .keyword
            .filter(|_| violation.kind != ViolationKind::UnknownField)
        {
            finding.related(At::Node(keyword), "rejected by this");
        }
        if violation.kind == ViolationKind::Enum {
            // A templated entry may be the one that matches.
            for allowed in site.schema.enum_values {
                finding.because(allowed);
            }
        }
    }
}

fn forbidden_place(
    site: &Site<'_, '_>,
    meta: Option<&Site<'_, '_>>,
    scope: Scope,
) -> Option<(&'static str, &'static str)> {
    if scope.api == Api::V1beta1 {
        return Some((
            "in v1beta1",
            "remove it, or move the CRD to `apiextensions.k8s.io/v1`",
        ));
    }
    let meta = meta?;
    if meta.parent.is_some_and(Site::is_root) {
        return Some((
            "in a resource's own `apiVersion`, `kind` or `metadata`",
            "remove it",
        ));
    }
    let mut inside = site
        .ancestry()
        .take_while(|above| !std::ptr::eq(above.schema, meta.schema));
    inside.any(|site| site.role == Role::Values).then_some((
        "in a map inside `metadata`",
        "remove it, or default the whole map",
    ))
}

fn violations(
    site: &Site<'_, '_>,
    default: &Node,
    meta: Option<&Site<'_, '_>>,
    scope: Scope,
) -> Vec<Violation> {
    let schema = site.schema;
    let mut found = match meta {
        Some(meta) => check_as_metadata(site, meta, default),
        None => {
            let mut found = admit::prune(&mut default.clone(), schema, site.is_resource());
            let mut embedded = metadata::check_embedded(default, schema);
            if site.is_root() && !schema.embedded_resource && default.as_map().is_some() {
                embedded.extend(metadata::check_embedded_object(
                    default,
                    &Pointer::default(),
                ));
            }
            // The server drops the unknown fields of embedded metadata from a default, and says nothing.
            found.extend(
                embedded
                    .into_iter()
                    .filter(|violation| violation.kind != ViolationKind::UnknownField),
            );
            found
        }
    };
    if found
        .iter()
        .all(|violation| violation.kind == ViolationKind::UnknownField)
    {
        found.extend(admit::validate(
            default,
            schema,
            Purpose::Default,
            scope.kube,
        ));
    }
    if found.is_empty() {
        found = admit::cel::check_default(default, schema, site.is_root(), scope.kube);
    }
    found
}

/// Sets the default into an otherwise empty resource, and checks that.
fn check_as_metadata(site: &Site<'_, '_>, meta: &Site<'_, '_>, default: &Node) -> Vec<Violation> {
    let mut object = default.clone();
    let mut depth = 0;
    for inner in site.ancestry() {
        depth += 1;
        object = Node::from(match inner.role {
            Role::Property(name) => Value::Map([(name, object)].into_iter().collect()),
            _ => Value::List(vec![object]),
        });
        if std::ptr::eq(inner.schema, meta.schema) {
            break;
        }
    }
    let given = object
        .entries()
        .iter()
        .map(|entry| (&*entry.key, entry.value.clone()));
    let resource: Map = [("apiVersion", "v1".into()), ("kind", "Any".into())]
        .into_iter()
        .chain(given)
        .collect();
    let found = metadata::check_embedded_object(&Value::Map(resource).into(), &Pointer::default())
        .into_iter();
    let within_default = |violation: Violation| Violation {
        path: violation.path.steps().iter().skip(depth).cloned().collect(),
        ..violation
    };
    found
        .filter(|violation| violation.kind != ViolationKind::UnknownField)
        .map(within_default)
        .collect()
}
