//! Lists and objects that server-side apply no longer merges.

use super::SPEC;
use super::pair::Pair;
use super::shape::size_range;
use crate::finding::{Findings, declare_rules};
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
const WHOLE_TYPES: [&[&str]; 5] = [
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

/// Whether two clients could each have had a part of it.
fn has_parts(schema: &Schema<'_>) -> bool {
    let is_whole_type =
        |fields: &&[&str]| schema.property_names().all(|name| fields.contains(&name));
    match (schema.ty, schema.properties.as_slice()) {
        (Type::Array, _) => {
            schema.list_type == Some("map")
                || *size_range(schema, |it| [None, it.max_items]).end() > 1
        }
        (Type::Object, _) if schema.has_additional() || schema.preserve_unknown_fields => true,
        (Type::Object, [(_, only)]) => !is_atomic(only) && has_parts(only),
        (Type::Object, _) => !WHOLE_TYPES.iter().any(is_whole_type),
        _ => false,
    }
}

pub fn check(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new) = (pair.old.schema, pair.new.schema);
    // A holder that became atomic has its own finding, and the items of a set were never merged.
    let hides_it = |above: &Pair<'_, '_>| {
        [above.old, above.new]
            .iter()
            .any(|side| is_atomic(side.schema) || side.schema.list_type == Some("set"))
    };
    if !is_atomic(new) || is_atomic(old) || old.ty != new.ty || !has_parts(old) {
        return;
    }
    if pair.ancestry().skip(1).any(hides_it) {
        return;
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
    pair.report(
        out,
        &BECAME_ATOMIC,
        pair.places(keyword),
        message,
        format!("its {parts} were merged"),
    )
    .help(format!("{help}, unless only one client ever writes it"));
}
