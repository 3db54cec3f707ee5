//! Lists and objects that server-side apply no longer merges.

use super::SPEC;
use super::pair::SchemaPair;
use crate::finding::{Findings, declare_rules};
use crdvet_kube::samples::shape::item_counts;
use crdvet_kube::schema::{Schema, Type};

declare_rules! {
    /// A list, map or object became atomic.
    ///
    /// Under server-side apply each client owned only the items or fields that it set. Now one owns the
    /// whole, and another gets a conflict or, if it forces, deletes the rest. Nothing is reported inside what
    /// was atomic already, or for references and label selectors, whose parts only make sense together.
    BECAME_ATOMIC = Warning "became-atomic" in Other(SPEC),
    bad "old: {type: array, items: {type: string}, x-kubernetes-list-type: set}\nnew: {type: array, items: {type: string}}",
    good "old: {type: array, items: {type: string}}\nnew: {type: array, items: {type: string}, x-kubernetes-list-type: atomic}";
}

/// The fields of Kubernetes' references and selectors, which controller-gen marks as atomic.
const INDIVISIBLE_TYPES: [&[&str]; 5] = [
    &[
        "apiGroup",
        "apiVersion",
        "fieldPath",
        "kind",
        "name",
        "namespace",
        "resourceVersion",
        "uid",
    ],
    &["key", "name", "optional"],
    &["containerName", "divisor", "resource"],
    &["matchExpressions", "matchFields", "matchLabels"],
    &[
        "apiVersion",
        "blockOwnerDeletion",
        "controller",
        "kind",
        "name",
        "uid",
    ],
];

fn is_atomic(schema: &Schema<'_>) -> bool {
    match schema.ty {
        Type::Array => !matches!(schema.list_type, Some("set" | "map")),
        _ => schema.map_type == Some("atomic"),
    }
}

/// Whether two clients could each have owned a part of the value.
fn has_parts(schema: &Schema<'_>) -> bool {
    match (schema.ty, schema.properties.as_slice()) {
        (Type::Array, _) => schema.list_type == Some("map") || *item_counts(schema).end() > 1,
        (Type::Object, _) if schema.has_additional() || schema.preserve_unknown_fields => true,
        (Type::Object, [(_, only)]) => !is_atomic(only) && has_parts(only),
        (Type::Object, _) => !INDIVISIBLE_TYPES
            .iter()
            .any(|fields| schema.property_names().all(|name| fields.contains(&name))),
        _ => false,
    }
}

/// Whether server-side apply never looks inside the values below this one. That holds for the items
/// of a set too.
fn hides_its_contents(schema: &Schema<'_>) -> bool {
    is_atomic(schema) || schema.list_type == Some("set")
}

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    let new = pair.new.schema;
    if !is_atomic(new) || is_atomic(old) || old.ty != new.ty || !has_parts(old) {
        return;
    }
    // A value further out that became atomic has its own finding.
    for above in pair.ancestry().skip(1) {
        if hides_its_contents(above.old.schema) || hides_its_contents(above.new.schema) {
            return;
        }
    }
    let (keyword, parts, help) = match old.list_type {
        Some("map") => (
            "x-kubernetes-list-type",
            "items",
            "keep `x-kubernetes-list-type: map` and its `x-kubernetes-list-map-keys`",
        ),
        Some(_) => (
            "x-kubernetes-list-type",
            "items",
            "keep `x-kubernetes-list-type: set`",
        ),
        None => (
            "x-kubernetes-map-type",
            "fields",
            "remove `x-kubernetes-map-type: atomic`",
        ),
    };
    let message = format!(
        "{} is now atomic, so clients that apply different {parts} will conflict",
        pair.name()
    );
    let old_label = format!("its {parts} were merged");
    pair.report_keyword(out, &BECAME_ATOMIC, keyword, message, old_label)
        .help(format!("{help}, unless only one client ever writes it"));
}
