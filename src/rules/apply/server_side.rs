//! What create accepts and server-side apply rejects.

use std::collections::HashMap;

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::crd::{Api, Crd};
use crdvet_kube::schema::{Role, Schema, Type, is_meta_field};
use crdvet_yaml::{Node, Pointer};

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
    fn visit(schema: &Schema<'_>, out: &mut Findings) {
        let mut seen = HashMap::new();
        for rule in schema
            .validations
            .iter()
            .filter_map(|entry| entry.field("rule"))
        {
            let first = *seen.entry(rule.text()).or_insert(rule);
            if first.id() != rule.id() {
                out.add(
                    &CEL_RULE_REPEATED,
                    rule,
                    "this rule is listed twice, so server-side apply rejects the CRD",
                )
                .related(first, "first listed here")
                .help("remove one of them")
                .marker(
                    "keep `// +kubebuilder:validation:XValidation` on either the field or its type",
                );
            }
        }
        let reached = schema
            .subschemas()
            .filter(|(role, _)| !matches!(role, Role::Items | Role::Values));
        reached.for_each(|(_, child)| visit(child, out));
    }
    if crd.api == Api::V1 && out.wants(&[&CEL_RULE_REPEATED]) {
        let mark = out.mark();
        crd.version_specs()
            .filter_map(|spec| spec.schema.as_ref())
            .for_each(|schema| visit(schema, out));
        out.prefer_markers(mark, crd.is_generated());
    }
}

pub fn check_resource(resource: &Node, crd: &Crd<'_>, version: &str, out: &mut Findings) {
    let Some(version) = crd
        .version(version)
        .filter(|_| out.wants(&[&NULL_NOT_APPLIED]))
    else {
        return;
    };
    let Some(schema) = crd
        .schema(version)
        .filter(|_| !crd.preserves_unknown_fields)
    else {
        return;
    };
    let has_status = crd
        .subresources(version)
        .is_some_and(|it| it.field("status").is_some());
    let is_dropped = |key: &str| is_meta_field(key) || has_status && key == "status";
    check_fields(resource, schema, &is_dropped, &mut Pointer::default(), out);
}

fn check_fields(
    object: &Node,
    schema: &Schema<'_>,
    is_dropped: &dyn Fn(&str) -> bool,
    path: &mut Pointer,
    out: &mut Findings,
) {
    for entry in object
        .entries()
        .iter()
        .filter(|entry| !is_dropped(&entry.key))
    {
        let is_leaf = !entry.value.is_null() && entry.value.children().next().is_none();
        let Some(field) = schema.child(&entry.key).filter(|_| !is_leaf) else {
            continue;
        };
        path.push(&*entry.key);
        let is_typed = field.ty != Type::Unset || field.int_or_string;
        // A required one is reported as missing.
        if entry.value.is_null()
            && is_typed
            && !field.nullable
            && field.default.is_none()
            && !schema.requires(&entry.key)
        {
            let empty = match field.ty {
                Type::Object => ", or write `{}`",
                Type::Array => ", or write `[]`",
                _ => ", or give it a value",
            };
            out.add(
                &NULL_NOT_APPLIED,
                At::key(&entry.value),
                format!("`{path}` is null, which server-side apply rejects"),
            )
            .help(format!("remove {}{empty}", code(&entry.key)));
        }
        check_below(&entry.value, field, path, out);
        path.pop();
    }
}

fn check_below(value: &Node, schema: &Schema<'_>, path: &mut Pointer, out: &mut Findings) {
    check_fields(
        value,
        schema,
        &|key| schema.embedded_resource && is_meta_field(key),
        path,
        out,
    );
    for ((index, item), items) in value
        .items()
        .iter()
        .enumerate()
        .zip(schema.items.iter().cycle())
    {
        path.push(index);
        check_below(item, items, path, out);
        path.pop();
    }
}
