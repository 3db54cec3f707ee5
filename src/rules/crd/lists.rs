//! List types: `atomic`, `set` and `map`.

use std::collections::HashSet;

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{closest, code, suggest_or};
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

pub fn check(site: &Site<'_, '_>, out: &mut Findings) {
    let list = site.schema;
    let field = |keyword| At::field(list.node, keyword);
    match list.list_type {
        Some(_) if list.ty != Type::Array => {
            out.add(
                &LIST_TYPE,
                field(TYPE),
                format!("{} has `{TYPE}`, but is not an array", site.name()),
            )
            .help("remove it, or write `type: array`; an object has `x-kubernetes-map-type`")
            .marker("remove `// +listType`; a map takes `// +mapType`")
            .because(field("type"));
        }
        Some(other) if !matches!(other, "atomic" | "set" | "map") => {
            out.add(
                &LIST_TYPE,
                field(TYPE),
                format!("{} is not a list type", code(other)),
            )
            .help("write `atomic`, `set` or `map`")
            .marker("write `// +listType=atomic`, `set` or `map`");
        }
        Some("map") if list.list_map_keys.is_empty() => {
            out.add(
                &LIST_MAP_KEYS,
                field(KEYS),
                format!("{} is a list of type `map` with no keys", site.name()),
            )
            .help(format!(
                "name the fields that identify an item, as in `{KEYS}: [name]`"
            ))
            .marker("add, for example, `// +listMapKey=name`");
        }
        other if other != Some("map") && !list.list_map_keys.is_empty() => {
            out.add(
                &LIST_MAP_KEYS,
                field(KEYS),
                format!(
                    "{} has map keys, but its list type is not `map`",
                    site.name()
                ),
            )
            .help(format!("write `{TYPE}: map`, or remove the keys"))
            .marker("write `// +listType=map`, or remove `// +listMapKey`")
            .because(field(TYPE));
        }
        _ => {}
    }
    if let (Some(list_type @ ("set" | "map")), Some(items), Type::Array) =
        (list.list_type, &list.items, list.ty)
    {
        check_items(site, list_type, items, out);
    }
}

fn check_items(site: &Site<'_, '_>, list_type: &str, items: &Schema<'_>, out: &mut Findings) {
    let mut report = |keyword, fault: &str, help: &str, marker: &str| {
        out.add(
            &LIST_ITEMS,
            At::field(items.node, keyword),
            format!(
                "{} is a list of type `{list_type}`, but its items {fault}",
                site.name()
            ),
        )
        .help(help)
        .marker(marker);
    };
    if items.nullable {
        report(
            "nullable",
            "are nullable",
            "remove `nullable`",
            "remove `// +nullable` from the item's type",
        );
    }
    match (list_type, items.ty) {
        ("set", Type::Object) if items.map_type != Some("atomic") => report(
            "x-kubernetes-map-type",
            "are objects that are not atomic",
            "add `x-kubernetes-map-type: atomic` to the items, or use the list type `map`",
            "add `// +structType=atomic` to the item's type, or use `// +listType=map`",
        ),
        ("set", Type::Array) if items.list_type.is_some_and(|inner| inner != "atomic") => {
            report(
                TYPE,
                "are lists that are not atomic",
                "make the inner list `atomic`",
                "give the inner slice `// +listType=atomic`",
            );
        }
        ("map", Type::Object) => check_keys(site, items, out),
        ("map", _) => report(
            "type",
            "are not objects",
            "use the list type `set` for scalars",
            "write `// +listType=set` for scalars",
        ),
        _ => {}
    }
}

fn check_keys(site: &Site<'_, '_>, items: &Schema<'_>, out: &mut Findings) {
    let required: HashSet<_> = items.required.iter().map(Node::text).collect();
    let mut seen = HashSet::new();
    for key in site.schema.list_map_keys {
        let name = key.text();
        let message =
            |fault: &str| format!("the map key {} of {} {fault}", code(name), site.name());
        if !seen.insert(name) {
            out.add(&LIST_MAP_KEYS, key, message("is listed twice"))
                .help("remove one")
                .marker("remove one `// +listMapKey`");
            continue;
        }
        let Some(property) = items.property(name) else {
            let meant = closest(name, items.property_names());
            out.add(
                &LIST_MAP_KEYS,
                key,
                message("is not a property of its items"),
            )
            .help(suggest_or(name, meant, "name a property of the items"))
            .marker(format!(
                "give `// +listMapKey={}` the field's JSON name",
                meant.unwrap_or("…")
            ))
            .because(At::field(items.node, "properties"));
            continue;
        };
        if matches!(property.ty, Type::Array | Type::Object) {
            out.add(
                &LIST_MAP_KEYS,
                At::field(property.node, "type"),
                message(&format!("is {}", property.ty.described())),
            )
            .related(key, "made a key here")
            .help("choose a string, number or boolean as the key");
        } else if property.nullable {
            out.add(
                &LIST_MAP_KEYS,
                At::field(property.node, "nullable"),
                message("is nullable"),
            )
            .related(key, "made a key here")
            .help("remove `nullable`")
            .marker("remove `// +nullable` from the field");
        }
        if !required.contains(name) && property.default.is_none() {
            out.add(
                &LIST_MAP_KEYS,
                At::field(property.node, "default"),
                message("is neither required nor defaulted"),
            )
            .related(key, "made a key here")
            .help("add it to the items' `required`, or give it a `default`")
            .marker("add `// +required` or `// +kubebuilder:default=…` to the field")
            .because(At::field(items.node, "required"));
        }
    }
}
