//! Uniqueness in lists of type `set` and `map`.

use std::collections::HashMap;

use super::{Violation, ViolationKind, Violations, walk};
use crate::schema::Schema;
use crdvet_base::wording::{code, series};
use crdvet_yaml::{Node, Pointer};

pub fn check_lists(value: &Node, schema: &Schema<'_>) -> Vec<Violation> {
    let mut violations = Violations::default();
    walk(
        value,
        schema,
        &mut Pointer::default(),
        &mut |list, schema, path| {
            let is_set = match schema.list_type.filter(|_| list.items().len() > 1) {
                Some("set") => true,
                Some("map") if list.items().iter().all(|item| item.as_map().is_some()) => false,
                _ => return,
            };
            let mut seen = HashMap::new();
            for (index, item) in list.items().iter().enumerate() {
                if violations.has_overflowed() {
                    return;
                }
                let identity: Vec<_> = if is_set {
                    vec![Some(item)]
                } else {
                    schema
                        .list_map_keys
                        .iter()
                        .map(|key| item.get(key.text()))
                        .collect()
                };
                let first = *seen.entry(identity).or_insert(index);
                if first == index {
                    continue;
                }
                let duplicate = |predicate: String| {
                    Violation::new(ViolationKind::Duplicate, &path.join(index), predicate)
                };
                violations.add(if is_set {
                    duplicate(format!(
                        "repeats item {first}, {}, in a list that is a set",
                        code(item)
                    ))
                    .help("remove one of them")
                    .against(schema, "x-kubernetes-list-type")
                } else {
                    let keys = series(
                        schema.list_map_keys.iter().map(|key| code(key.text())),
                        "and",
                    );
                    duplicate(format!("has the same {keys} as item {first}"))
                        .help("merge the two items, or make their keys differ")
                        .against(schema, "x-kubernetes-list-map-keys")
                });
            }
        },
    );
    violations.finish()
}
