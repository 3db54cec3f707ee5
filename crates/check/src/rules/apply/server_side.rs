//! Finds CRDs and resources that a create accepts and server-side apply rejects.

use std::collections::HashMap;

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::crd::{Api, Crd};
use crdvet_kube::schema::{Role, Schema, Type, is_meta_field};
use crdvet_yaml::{Entry, Node, Pointer};

declare_rules! {
    /// A field has the same CEL rule twice.
    ///
    /// Server-side apply, which Flux always uses, takes the text of a rule as its key and rejects the CRD.
    /// controller-gen repeats a rule that is on both a field and its type. Under `items` and
    /// `additionalProperties` the server does not look.
    CEL_RULE_REPEATED = Warning "cel-rule-repeated" in Field,
    bad "type: integer\nx-kubernetes-validations:\n- rule: self > 0\n- rule: self > 0\n  message: must be positive",
    good "type: integer\nx-kubernetes-validations:\n- rule: self > 0\n  message: must be positive";

    /// A resource has `null` in a field that is not nullable.
    ///
    /// Create drops the field, but server-side apply rejects the resource. A key with nothing after it is
    /// `null`, as when a template renders nothing.
    NULL_NOT_APPLIED = Warning "null-not-applied" in Resource("type: object\nproperties:\n  image: {type: string}"),
    bad "spec: {image: }",
    good "spec: {}";
}

pub fn check_crd(crd: &Crd<'_>, out: &mut Findings) {
    if crd.api != Api::V1 || !out.wants(&[&CEL_RULE_REPEATED]) {
        return;
    }
    let mark = out.mark();
    for spec in crd.version_specs() {
        if let Some(schema) = &spec.schema {
            check_repeated_rules(schema, out);
        }
    }
    out.prefer_markers(mark, crd.is_generated());
}

fn check_repeated_rules(schema: &Schema<'_>, out: &mut Findings) {
    let mut first_by_text = HashMap::new();
    for validation in schema.validations.iter() {
        let Some(rule) = validation.field("rule") else {
            continue;
        };
        let first = *first_by_text.entry(rule.text()).or_insert(rule);
        if first.id() == rule.id() {
            continue;
        }
        let message = "this rule is listed twice, so server-side apply rejects the CRD";
        out.add(&CEL_RULE_REPEATED, rule, message)
            .related(first, "first listed here")
            .help("remove one of them")
            .marker(
                "keep `// +kubebuilder:validation:XValidation` on either the field or its type",
            );
    }
    for (role, child) in schema.subschemas() {
        // Server-side apply does not look under `items` and `additionalProperties`.
        if !matches!(role, Role::Items | Role::Values) {
            check_repeated_rules(child, out);
        }
    }
}

pub fn check_resource(resource: &Node, crd: &Crd<'_>, version: &str, out: &mut Findings) {
    if !out.wants(&[&NULL_NOT_APPLIED]) || crd.preserves_unknown_fields {
        return;
    }
    let Some(version) = crd.version(version) else {
        return;
    };
    let Some(schema) = crd.schema(version) else {
        return;
    };
    let has_status_subresource = crd
        .subresources(version)
        .is_some_and(|subresources| subresources.field("status").is_some());
    let mut path = Pointer::default();
    for entry in resource.entries() {
        let is_ignored_status = has_status_subresource && entry.key == "status";
        if !is_meta_field(&entry.key) && !is_ignored_status {
            check_nulls_in_field(entry, schema, &mut path, out);
        }
    }
}

/// Checks one field, and all below it. `parent` is the schema of the object that has the field.
fn check_nulls_in_field(
    entry: &Entry,
    parent: &Schema<'_>,
    path: &mut Pointer,
    out: &mut Findings,
) {
    let value = &entry.value;
    // Most fields are scalars that are not null, and need no look-up in the schema.
    if !value.is_null() && value.children().next().is_none() {
        return;
    }
    let Some(schema) = parent.child(&entry.key) else {
        return;
    };
    path.push(&*entry.key);
    // Another rule reports a required field that is null, as missing.
    if value.is_null() && rejects_null(schema) && !parent.requires(&entry.key) {
        report_null(entry, schema, path, out);
    }
    check_nulls_below(value, schema, path, out);
    path.pop();
}

fn check_nulls_below(value: &Node, schema: &Schema<'_>, path: &mut Pointer, out: &mut Findings) {
    for entry in value.entries() {
        if schema.embedded_resource && is_meta_field(&entry.key) {
            continue;
        }
        check_nulls_in_field(entry, schema, path, out);
    }
    let Some(item_schema) = &schema.items else {
        return;
    };
    for (index, item) in value.items().iter().enumerate() {
        path.push(index);
        check_nulls_below(item, item_schema, path, out);
        path.pop();
    }
}

fn rejects_null(schema: &Schema<'_>) -> bool {
    let has_type = schema.ty != Type::Unset || schema.int_or_string;
    has_type && !schema.nullable && schema.default.is_none()
}

fn report_null(entry: &Entry, schema: &Schema<'_>, path: &Pointer, out: &mut Findings) {
    let alternative = match schema.ty {
        Type::Object => "write `{}`",
        Type::Array => "write `[]`",
        _ => "give it a value",
    };
    let message = format!("`{path}` is null, which server-side apply rejects");
    out.add(&NULL_NOT_APPLIED, At::key(&entry.value), message)
        .help(format!("remove {}, or {alternative}", code(&entry.key)));
}
