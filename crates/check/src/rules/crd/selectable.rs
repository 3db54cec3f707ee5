//! `selectableFields`: the fields that a field selector may use.

use std::collections::HashSet;

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::kube::limits::SELECTABLE_FIELDS;
use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_base::wording::{Help, code, did_you_mean};
use crdvet_kube::crd::{Crd, Version};
use crdvet_kube::schema::{PathError, Schema, Type};
use crdvet_yaml::{Node, Pointer};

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
    if !kube.has(Feature::SelectableFields) {
        return;
    }
    let Some(first) = crd
        .versions
        .iter()
        .find(|version| !version.own.selectable_fields.is_empty())
    else {
        return;
    };
    check_sharing(crd, first, out);
    for version in &crd.versions {
        if let Some(schema) = &version.own.schema {
            check_version(version, schema, out);
        }
    }
}

/// Reports versions that share their schema or their selectable fields, but not both.
///
/// When the server converts a v1 CRD to its internal type, it moves a setting that all versions
/// share up into `spec`. Validation then needs the schema and the selectable fields at the same
/// level.
fn check_sharing(crd: &Crd<'_>, first: &Version<'_>, out: &mut Findings) {
    let same_schema = crd
        .versions
        .iter()
        .all(|version| version.own.validation == first.own.validation);
    let same_fields = crd
        .versions
        .iter()
        .all(|version| version.own.selectable_fields == first.own.selectable_fields);
    if same_schema == same_fields {
        return;
    }
    let (message, help) = if same_schema {
        (
            "the versions have the same schema but different `selectableFields`, which the server rejects",
            "list the same fields in every version, or make the schemas differ, if only in a description",
        )
    } else {
        (
            "the versions have the same `selectableFields` but different schemas, which the server rejects",
            "make the lists differ, if only in their order, or leave them out of an old version",
        )
    };
    let at = At::field(first.node, "selectableFields");
    out.add(&SELECTABLE_FIELD, at, message).help(help);
}

/// Mirrors `ValidateCustomResourceSelectableFields`.
fn check_version(version: &Version<'_>, schema: &Schema<'_>, out: &mut Findings) {
    let mut seen = HashSet::new();
    for field in version.own.selectable_fields {
        check_field(field, schema, &mut seen, out);
    }
    if seen.len() > SELECTABLE_FIELDS {
        let message = format!(
            "version {} has {} selectable fields, and the limit is {SELECTABLE_FIELDS}",
            code(version.name),
            seen.len()
        );
        let at = At::field(version.node, "selectableFields");
        out.add(&SELECTABLE_FIELD, at, message)
            .help("select by labels for the rest");
    }
}

/// Checks one entry of `selectableFields`, and adds its path to `seen` if the schema has that
/// field.
fn check_field(field: &Node, schema: &Schema<'_>, seen: &mut HashSet<Pointer>, out: &mut Findings) {
    const GENERAL_HELP: &str = "write the path of a field in the schema, such as `.spec.colour`";
    let path = field.text_of("jsonPath");
    if path.is_empty() {
        report(field, "has no `jsonPath`", GENERAL_HELP.into(), out);
        return;
    }
    if path.split('.').nth(1) == Some("metadata") {
        let help = "remove it; the name and namespace are always selectable";
        report(field, "is in `metadata`", help.into(), out);
        return;
    }
    let allow_brackets = false;
    let (keys, target) = match schema.resolve(path, allow_brackets) {
        Ok(resolved) => resolved,
        Err(error) => {
            let help = match &error {
                PathError::NoSuchField {
                    name,
                    suggestion: Some(meant),
                } => did_you_mean(name, meant),
                _ => GENERAL_HELP.into(),
            };
            report(field, &format!("is not valid: {error}"), help, out);
            return;
        }
    };
    let is_duplicate = !seen.insert(keys);
    if !target.is_some_and(is_selectable) {
        let problem = "is not a string, an integer or a boolean";
        let help = "choose a field of one of those types";
        report(field, problem, help.into(), out);
    } else if is_duplicate {
        report(field, "is listed twice", "remove one".into(), out);
    }
}

/// Mirrors `allowedSelectableFieldSchema`. An invalid type passes here, because `unknown-type`
/// reports it.
fn is_selectable(schema: &Schema<'_>) -> bool {
    matches!(
        schema.ty,
        Type::String | Type::Integer | Type::Boolean | Type::Invalid
    )
}

fn report(field: &Node, problem: &str, help: Help, out: &mut Findings) {
    let path = field.text_of("jsonPath");
    let message = format!("the selectable field {} {problem}", code(path));
    let marker = format!(
        "fix `// +kubebuilder:selectablefield:JSONPath`: {}",
        help.text
    );
    out.add(&SELECTABLE_FIELD, At::field(field, "jsonPath"), message)
        .marker(marker)
        .help(help);
}
