//! JSON Schema keywords that the server decodes and then rejects.

use super::Scope;
use crate::finding::{At, Doubt, Findings, declare_rules};
use crdvet_kube::schema::{Additional, Site};
use crdvet_yaml::{Node, Value};

declare_rules! {
    /// A schema uses a keyword that CRDs do not support.
    ///
    /// These are `$ref`, `$schema`, `id`, `definitions`, `dependencies`, `patternProperties`,
    /// `additionalItems`, and a list of schemas under `items`.
    UNSUPPORTED_KEYWORD = Error "unsupported-keyword" in Field,
    bad "$ref: '#/definitions/Size'",
    good "type: integer";

    /// A schema sets `uniqueItems: true`.
    ///
    /// The server rejects it, because checking it takes quadratic time. A list type gives uniqueness,
    /// and tells server-side apply how to merge the list.
    UNIQUE_ITEMS = Error "unique-items" in Field,
    bad "type: array\nuniqueItems: true\nitems: {type: string}",
    good "type: array\nx-kubernetes-list-type: set\nitems: {type: string}";

    /// An object has both `properties` and `additionalProperties`.
    ///
    /// An object is a struct or a map, never both. Unknown fields are pruned, so a struct needs no
    /// `additionalProperties: false`.
    PROPERTIES_AND_ADDITIONAL = Error "properties-and-additional" in Field,
    bad "type: object\nadditionalProperties: false\nproperties:\n  size: {type: integer}",
    good "type: object\nproperties:\n  size: {type: integer}";
}

/// Whether a keyword's value differs from Go's zero value, once it is decoded. An empty list or map does.
pub fn is_set(keyword: &str, value: &Node) -> bool {
    let is_pointer = || {
        matches!(
            keyword,
            "$ref"
                | "default"
                | "example"
                | "items"
                | "additionalItems"
                | "additionalProperties"
                | "x-kubernetes-preserve-unknown-fields"
                | "x-kubernetes-list-type"
                | "x-kubernetes-map-type"
        )
    };
    match &value.value {
        Value::Null => false,
        Value::Bool(false) => is_pointer(),
        Value::String(text) if text.is_empty() => is_pointer(),
        _ => true,
    }
}

pub fn is_empty_collection(value: &Node) -> bool {
    matches!(value.value, Value::List(_) | Value::Map(_)) && value.children().next().is_none()
}

pub fn check(site: &Site<'_, '_>, scope: Scope, out: &mut Findings) {
    let schema = site.schema;
    for entry in schema.node.entries() {
        let (keyword, value) = (&*entry.key, &entry.value);
        let help = match keyword {
            "uniqueItems" if value.as_bool() == Some(true) => {
                out.add(&UNIQUE_ITEMS, value, format!("{} sets `uniqueItems: true`, which CRDs do not allow", site.name()))
                    .help("write `x-kubernetes-list-type: set` instead; for objects, `map` with `x-kubernetes-list-map-keys`")
                    .marker("replace `// +kubebuilder:validation:UniqueItems=true` with `// +listType=set`");
                out.doubt(value, Doubt::Invalid);
                continue;
            }
            "items" if !value.items().is_empty() => {
                "give one schema for all items: remove the dash or the brackets"
            }
            "$ref" => "write the schema that it refers to in its place",
            "id" | "additionalItems" => "remove it",
            "$schema" if scope.structural => "remove it",
            "dependencies" => "write the dependency as a CEL rule in `x-kubernetes-validations`",
            "definitions" if !is_empty_collection(value) => {
                "write each definition where it is used"
            }
            "patternProperties" if !is_empty_collection(value) => {
                "use `additionalProperties`, and a CEL rule for the keys"
            }
            _ => continue,
        };
        if is_set(keyword, value) {
            let what = if keyword == "items" {
                "a list under `items`".to_owned()
            } else {
                format!("`{keyword}`")
            };
            out.add(
                &UNSUPPORTED_KEYWORD,
                At::key(value),
                format!("{} uses {what}, which CRDs do not support", site.name()),
            )
            .help(help);
            out.doubt(value, Doubt::Invalid);
        }
    }
    if !schema.properties.is_empty()
        && matches!(
            schema.additional,
            Additional::Denied | Additional::Schema(_)
        )
        && let Some(additional) = schema.keyword("additionalProperties")
    {
        out.add(
            &PROPERTIES_AND_ADDITIONAL,
            At::key(additional),
            format!(
                "{} has both `properties` and `additionalProperties`",
                site.name()
            ),
        )
        .help(match schema.additional {
            Additional::Denied => {
                "remove `additionalProperties: false`; unknown fields are pruned without it"
            }
            _ => "keep one of them, or move the map into a field of its own",
        })
        .marker("give the inlined map a field name of its own");
        if schema.values().is_none() {
            out.doubt(additional, Doubt::Invalid);
        }
    }
}
