//! JSON Schema keywords that the server decodes and then rejects. Mirrors
//! `specStandardValidatorV3.validate`, `validateUnsupportedFields` and a part of
//! `ValidateCustomResourceDefinitionOpenAPISchema`.

use super::SchemaContext;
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

/// Whether the server sees a keyword as set, which means that it decodes to something other than
/// Go's zero value. An empty list or map counts as set, because it is not `nil`.
pub fn is_set(keyword: &str, value: &Node) -> bool {
    match &value.value {
        Value::Null => false,
        Value::Bool(false) => is_pointer_in_go(keyword),
        Value::String(text) if text.is_empty() => is_pointer_in_go(keyword),
        _ => true,
    }
}

/// Whether the keyword's field in `JSONSchemaProps` is a pointer, so that `false` and `""` differ
/// from no value.
fn is_pointer_in_go(keyword: &str) -> bool {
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
}

/// Whether the value is `[]` or `{}`.
pub fn is_empty_collection(value: &Node) -> bool {
    matches!(value.value, Value::List(_) | Value::Map(_)) && value.children().next().is_none()
}

pub fn check(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    for entry in site.schema.node.entries() {
        let keyword = entry.key.as_str();
        let value = &entry.value;
        if keyword == "uniqueItems" && value.as_bool() == Some(true) {
            report_unique_items(site, value, out);
        } else if let Some(help) = help_if_unsupported(keyword, value, context)
            && is_set(keyword, value)
        {
            report_unsupported(site, keyword, value, help, out);
        }
    }
    check_additional_properties(site, out);
}

/// Returns what to write instead, if CRDs do not support the keyword with this value.
fn help_if_unsupported(
    keyword: &str,
    value: &Node,
    context: SchemaContext,
) -> Option<&'static str> {
    let help = match keyword {
        "items" if !value.items().is_empty() => {
            "give one schema for all items: remove the dash or the brackets"
        }
        "$ref" => "write the schema that it refers to in its place",
        "id" | "additionalItems" => "remove it",
        "$schema" if context.must_be_structural => "remove it",
        "dependencies" => "write the dependency as a CEL rule in `x-kubernetes-validations`",
        "definitions" if !is_empty_collection(value) => "write each definition where it is used",
        "patternProperties" if !is_empty_collection(value) => {
            "use `additionalProperties`, and a CEL rule for the keys"
        }
        _ => return None,
    };
    Some(help)
}

fn report_unique_items(site: &Site<'_, '_>, value: &Node, out: &mut Findings) {
    let message = format!(
        "{} sets `uniqueItems: true`, which CRDs do not allow",
        site.name()
    );
    let help = "write `x-kubernetes-list-type: set` instead; \
        for objects, `map` with `x-kubernetes-list-map-keys`";
    out.add(&UNIQUE_ITEMS, value, message)
        .help(help)
        .marker("replace `// +kubebuilder:validation:UniqueItems=true` with `// +listType=set`");
    out.doubt(value, Doubt::Invalid);
}

fn report_unsupported(
    site: &Site<'_, '_>,
    keyword: &str,
    value: &Node,
    help: &str,
    out: &mut Findings,
) {
    let usage = if keyword == "items" {
        "a list under `items`".to_owned()
    } else {
        format!("`{keyword}`")
    };
    let message = format!("{} uses {usage}, which CRDs do not support", site.name());
    out.add(&UNSUPPORTED_KEYWORD, At::key(value), message)
        .help(help);
    out.doubt(value, Doubt::Invalid);
}

/// Beside `properties`, the server allows only `additionalProperties: true`.
fn check_additional_properties(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    if schema.properties.is_empty() {
        return;
    }
    let help = match schema.additional {
        Additional::Unset | Additional::Allowed => return,
        Additional::Denied => {
            "remove `additionalProperties: false`; unknown fields are pruned without it"
        }
        Additional::Schema(_) => "keep one of them, or move the map into a field of its own",
    };
    let Some(additional) = schema.keyword("additionalProperties") else {
        return;
    };
    let message = format!(
        "{} has both `properties` and `additionalProperties`",
        site.name()
    );
    out.add(&PROPERTIES_AND_ADDITIONAL, At::key(additional), message)
        .help(help)
        .marker("give the inlined map a field name of its own");
    // A `false` is to be removed, so nothing more needs saying about it. A schema may have faults
    // of its own.
    if schema.values().is_none() {
        out.doubt(additional, Doubt::Invalid);
    }
}
