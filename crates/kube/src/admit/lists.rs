//! Checks that the items of a list of type `set` or `map` are unique.
//!
//! This mirrors `ValidateListSetsAndMaps` in apiextensions-apiserver.

use std::collections::HashMap;

use super::{Violation, ViolationKind, Violations, walk};
use crate::schema::Schema;
use crdvet_base::wording::{code, series};
use crdvet_yaml::{Node, Pointer};

/// Returns a violation for each item, in any list within the value, that repeats an earlier item.
pub fn check_lists(value: &Node, schema: &Schema<'_>) -> Vec<Violation> {
    let mut violations = Violations::default();
    let mut path = Pointer::default();
    walk(value, schema, &mut path, &mut |node, schema, path| {
        let items = node.items();
        if items.len() < 2 {
            return;
        }
        match schema.list_type {
            Some("set") => check_set(items, schema, path, &mut violations),
            Some("map") => check_map_list(items, schema, path, &mut violations),
            _ => {}
        }
    });
    violations.finish()
}

fn check_set(items: &[Node], schema: &Schema<'_>, path: &Pointer, violations: &mut Violations) {
    let mut first_index_by_item = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        if violations.has_overflowed() {
            return;
        }
        let first = *first_index_by_item.entry(item).or_insert(index);
        if first == index {
            continue;
        }
        let predicate = format!(
            "repeats item {first}, {}, in a list that is a set",
            code(item)
        );
        violations.add(
            Violation::new(ViolationKind::Duplicate, &path.join(index), predicate)
                .help("remove one of them")
                .against(schema, "x-kubernetes-list-type"),
        );
    }
}

fn check_map_list(
    items: &[Node],
    schema: &Schema<'_>,
    path: &Pointer,
    violations: &mut Violations,
) {
    // An item that is not an object has no keys to compare. Validating its type reports it.
    if items.iter().any(|item| item.as_map().is_none()) {
        return;
    }
    let key_names = schema.list_map_keys;
    let mut first_index_by_key = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        if violations.has_overflowed() {
            return;
        }
        let key: Vec<Option<&Node>> = key_names.iter().map(|name| item.get(name.text())).collect();
        let first = *first_index_by_key.entry(key).or_insert(index);
        if first == index {
            continue;
        }
        let names = series(key_names.iter().map(|name| code(name.text())), "and");
        let predicate = format!("has the same {names} as item {first}");
        violations.add(
            Violation::new(ViolationKind::Duplicate, &path.join(index), predicate)
                .help("merge the two items, or make their keys differ")
                .against(schema, "x-kubernetes-list-map-keys"),
        );
    }
}
