//! Fields that field selectors may use.

use std::collections::HashMap;

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::kube::limits::SELECTABLE_FIELDS;
use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_base::wording::{Help, code, did_you_mean};
use crdvet_kube::crd::{Crd, Version};
use crdvet_kube::schema::{PathError, Schema, Type};
use crdvet_yaml::Node;

declare_rules! {
    /// A selectable field is not one that the server can select by.
    ///
    /// A version has at most 8. Each is a distinct dotted path to a string, integer or boolean of the
    /// schema, outside `metadata` and outside lists. The server also rejects versions that all have the
    /// same schema but not the same selectable fields, or the other way round.
    SELECTABLE_FIELD = Error "selectable-field" in Version,
    bad "selectableFields:\n- jsonPath: .spec\nschema:\n  openAPIV3Schema:\n    type: object\n    properties:\n      spec: {type: object}",
    good "selectableFields:\n- jsonPath: .spec.colour\nschema:\n  openAPIV3Schema:\n    type: object\n    properties:\n      spec:\n        type: object\n        properties:\n          colour: {type: string}";
}

pub fn check(crd: &Crd<'_>, kube: KubeVersion, out: &mut Findings) {
    let mut selecting = crd
        .versions
        .iter()
        .filter(|version| !version.own.selectable_fields.is_empty())
        .peekable();
    let Some(first) = selecting
        .peek()
        .filter(|_| kube.has(Feature::SelectableFields))
    else {
        return;
    };
    check_sharing(crd, first, out);
    for version in selecting {
        version
            .own
            .schema
            .as_ref()
            .inspect(|schema| check_version(version, schema, out));
    }
}

/// The server lifts what all versions share out of them, and then needs the schema and the fields at one level.
fn check_sharing(crd: &Crd<'_>, first: &Version<'_>, out: &mut Findings) {
    let same_schema = crd
        .versions
        .iter()
        .all(|version| version.own.validation == first.own.validation);
    let same_fields = crd
        .versions
        .iter()
        .all(|version| version.own.selectable_fields == first.own.selectable_fields);
    let (message, help) = match (same_schema, same_fields) {
        (true, false) => (
            "the versions have the same schema but different `selectableFields`, which the server rejects",
            "list the same fields in every version, or make the schemas differ, if only in a description",
        ),
        (false, true) => (
            "the versions have the same `selectableFields` but different schemas, which the server rejects",
            "make the lists differ, if only in their order, or leave them out of an old version",
        ),
        _ => return,
    };
    out.add(
        &SELECTABLE_FIELD,
        At::field(first.node, "selectableFields"),
        message,
    )
    .help(help);
}

fn check_version(version: &Version<'_>, schema: &Schema<'_>, out: &mut Findings) {
    let mut seen: HashMap<_, &Node> = HashMap::new();
    for field in version.own.selectable_fields {
        let path = field.text_of("jsonPath");
        let mut report = |fault: &str, help: Help| {
            out.add(
                &SELECTABLE_FIELD,
                At::field(field, "jsonPath"),
                format!("the selectable field {} {fault}", code(path)),
            )
            .marker(format!(
                "fix `// +kubebuilder:selectablefield:JSONPath`: {}",
                help.text
            ))
            .help(help);
        };
        const EXAMPLE: &str = "write the path of a field in the schema, such as `.spec.colour`";
        match schema.resolve(path, false) {
            _ if path.is_empty() => report("has no `jsonPath`", EXAMPLE.into()),
            _ if path.split('.').nth(1) == Some("metadata") => report(
                "is in `metadata`",
                "remove it; the name and namespace are always selectable".into(),
            ),
            Err(error) => match &error {
                PathError::NoSuchField {
                    name,
                    suggestion: Some(meant),
                } => report(&format!("is not valid: {error}"), did_you_mean(name, meant)),
                _ => report(&format!("is not valid: {error}"), EXAMPLE.into()),
            },
            Ok((keys, target)) => {
                if !target.is_some_and(|target| {
                    matches!(
                        target.ty,
                        Type::String | Type::Integer | Type::Boolean | Type::Invalid
                    )
                }) {
                    report(
                        "is not a string, an integer or a boolean",
                        "choose a field of one of those types".into(),
                    );
                } else if seen.contains_key(&keys) {
                    report("is listed twice", "remove one".into());
                }
                seen.insert(keys, field);
            }
        }
    }
    if seen.len() > SELECTABLE_FIELDS {
        let message = format!(
            "version {} has {} selectable fields, and the limit is {SELECTABLE_FIELDS}",
            code(version.name),
            seen.len()
        );
        out.add(
            &SELECTABLE_FIELD,
            At::field(version.node, "selectableFields"),
            message,
        )
        .help("select by labels for the rest");
    }
}
