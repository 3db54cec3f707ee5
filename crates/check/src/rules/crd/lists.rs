//! The list types `atomic`, `set` and `map`. Mirrors their part of
//! `ValidateCustomResourceDefinitionOpenAPISchema`, and `validateMapListKeysMapSet`.

use std::collections::HashSet;

use super::SchemaContext;
use crate::finding::{At, Finding, Findings, declare_rules};
use crdvet_base::wording::{closest, code, is_sure_typo, suggest_or};
use crdvet_kube::schema::{Schema, Site, Type};
use crdvet_yaml::Node;

declare_rules! {
    /// `x-kubernetes-list-type` is not `atomic`, `set` or `map`, or is not on an array.
    LIST_TYPE = Error "list-type" in Field,
    bad "type: array\nx-kubernetes-list-type: unique\nitems: {type: string}",
    good "type: array\nx-kubernetes-list-type: set\nitems: {type: string}";

    /// A list's items do not suit its list type.
    ///
    /// The items of a `set` are scalars, or objects and lists that are atomic. Those of a `map` are
    /// objects. Neither may be nullable.
    LIST_ITEMS = Error "list-items" in Field,
    bad "type: array\nx-kubernetes-list-type: set\nitems: {type: object}",
    good "type: array\nx-kubernetes-list-type: set\nitems: {type: object, x-kubernetes-map-type: atomic}";

    /// A list's `x-kubernetes-list-map-keys` cannot identify its items.
    ///
    /// A list has keys exactly when its list type is `map`. Each is a scalar property of the items that
    /// is required or has a default, and is not nullable.
    LIST_MAP_KEYS = Error "list-map-keys" in Field,
    bad "type: array\nx-kubernetes-list-type: map\nx-kubernetes-list-map-keys: [name]\nitems:\n  type: object\n  properties:\n    name: {type: string}",
    good "type: array\nx-kubernetes-list-type: map\nx-kubernetes-list-map-keys: [name]\nitems:\n  type: object\n  required: [name]\n  properties:\n    name: {type: string}";
}

const TYPE: &str = "x-kubernetes-list-type";
const KEYS: &str = "x-kubernetes-list-map-keys";

pub fn check(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    if context.is_in_structural_branch(site) {
        return;
    }
    check_list_type(site, out);
    let list = site.schema;
    if list.ty == Type::Array
        && let Some(list_type @ ("set" | "map")) = list.list_type
        && let Some(items) = &list.items
    {
        check_items(site, list_type, items, out);
    }
}

fn check_list_type(site: &Site<'_, '_>, out: &mut Findings) {
    let list = site.schema;
    let is_map = list.list_type == Some("map");
    let has_keys = !list.list_map_keys.is_empty();
    if list.list_type.is_some() && list.ty != Type::Array {
        let message = format!("{} has `{TYPE}`, but is not an array", site.name());
        out.add(&LIST_TYPE, At::field(list.node, TYPE), message)
            .help("remove it, or write `type: array`; an object has `x-kubernetes-map-type`")
            .marker("remove `// +listType`; a map takes `// +mapType`")
            .because(At::field(list.node, "type"));
    } else if let Some(list_type) = list.list_type
        && !matches!(list_type, "atomic" | "set" | "map")
    {
        let message = format!("{} is not a list type", code(list_type));
        out.add(&LIST_TYPE, At::field(list.node, TYPE), message)
            .help("write `atomic`, `set` or `map`")
            .marker("write `// +listType=atomic`, `set` or `map`");
    } else if is_map && !has_keys {
        let message = format!("{} is a list of type `map` with no keys", site.name());
        let help = format!("name the fields that identify an item, as in `{KEYS}: [name]`");
        out.add(&LIST_MAP_KEYS, At::field(list.node, KEYS), message)
            .help(help)
            .marker("add, for example, `// +listMapKey=name`");
    } else if has_keys && !is_map {
        let message = format!(
            "{} has map keys, but its list type is not `map`",
            site.name()
        );
        out.add(&LIST_MAP_KEYS, At::field(list.node, KEYS), message)
            .help(format!("write `{TYPE}: map`, or remove the keys"))
            .marker("write `// +listType=map`, or remove `// +listMapKey`")
            .because(At::field(list.node, TYPE));
    }
}

/// Checks the items of a list of type `set` or `map`.
fn check_items(site: &Site<'_, '_>, list_type: &str, items: &Schema<'_>, out: &mut Findings) {
    if items.nullable {
        report_items(site, items, "nullable", "are nullable", out)
            .help("remove `nullable`")
            .marker("remove `// +nullable` from the item's type");
    }
    match (list_type, items.ty) {
        ("set", Type::Object) if items.map_type != Some("atomic") => {
            let problem = "are objects that are not atomic";
            report_items(site, items, "x-kubernetes-map-type", problem, out)
                .help(
                    "add `x-kubernetes-map-type: atomic` to the items, or use the list type `map`",
                )
                .marker(
                    "add `// +structType=atomic` to the item's type, or use `// +listType=map`",
                );
        }
        ("set", Type::Array) if items.list_type.is_some_and(|inner| inner != "atomic") => {
            report_items(site, items, TYPE, "are lists that are not atomic", out)
                .help("make the inner list `atomic`")
                .marker("give the inner slice `// +listType=atomic`");
        }
        ("map", Type::Object) => check_keys(site, items, out),
        ("map", _) => {
            report_items(site, items, "type", "are not objects", out)
                .help("use the list type `set` for scalars")
                .marker("write `// +listType=set` for scalars");
        }
        _ => {}
    }
}

/// Reports `keyword` of the items. `problem` ends the sentence "its items …".
fn report_items<'f>(
    list: &Site<'_, '_>,
    items: &Schema<'_>,
    keyword: &str,
    problem: &str,
    out: &'f mut Findings,
) -> &'f mut Finding {
    let list_type = list.schema.list_type.unwrap_or_default();
    let message = format!(
        "{} is a list of type `{list_type}`, but its items {problem}",
        list.name()
    );
    out.add(&LIST_ITEMS, At::field(items.node, keyword), message)
}

fn check_keys(site: &Site<'_, '_>, items: &Schema<'_>, out: &mut Findings) {
    let required: HashSet<_> = items.required.iter().map(Node::text).collect();
    let mut seen = HashSet::new();
    for key in site.schema.list_map_keys {
        let name = key.text();
        if !seen.insert(name) {
            let message = key_message(site, name, "is listed twice");
            out.add(&LIST_MAP_KEYS, key, message)
                .help("remove one")
                .marker("remove one `// +listMapKey`");
            continue;
        }
        let Some(property) = items.property(name) else {
            let message = key_message(site, name, "is not a property of its items");
            let meant = closest(name, items.property_names());
            let marker = format!(
                "give `// +listMapKey={}` the field's JSON name",
                meant.unwrap_or("…")
            );
            let is_sure =
                meant.is_some_and(|meant| is_sure_typo(name, meant, items.property_names()));
            out.add(&LIST_MAP_KEYS, key, message)
                .help(suggest_or(name, meant, "name a property of the items").sure_if(is_sure))
                .marker(marker)
                .because(At::field(items.node, "properties"));
            continue;
        };
        if matches!(property.ty, Type::Array | Type::Object) {
            let message = key_message(site, name, &format!("is {}", property.ty.described()));
            out.add(&LIST_MAP_KEYS, At::field(property.node, "type"), message)
                .related(key, "made a key here")
                .help("choose a string, number or boolean as the key");
        } else if property.nullable {
            let message = key_message(site, name, "is nullable");
            out.add(
                &LIST_MAP_KEYS,
                At::field(property.node, "nullable"),
                message,
            )
            .related(key, "made a key here")
            .help("remove `nullable`")
            .marker("remove `// +nullable` from the field");
        }
        if !required.contains(name) && property.default.is_none() {
            let message = key_message(site, name, "is neither required nor defaulted");
            out.add(&LIST_MAP_KEYS, At::field(property.node, "default"), message)
                .related(key, "made a key here")
                .help("add it to the items' `required`, or give it a `default`")
                .marker("add `// +required` or `// +kubebuilder:default=…` to the field")
                .because(At::field(items.node, "required"));
        }
    }
}

fn key_message(list: &Site<'_, '_>, key: &str, problem: &str) -> String {
    format!("the map key {} of {} {problem}", code(key), list.name())
}
