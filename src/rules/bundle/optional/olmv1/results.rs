//! What makes two results of OLM v1's comparison of served versions the same.
//!
//! OLM v1 compares the served versions of the new CRD with each other, and lets a result pass only if the old
//! CRD gave the very same one (`subtractExistingIssues` in crdify's `validators/version/served`). A result is a
//! text that quotes values. So where only one version has `maxLength`, raising it makes a new result.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::schemas::{LOWER_BOUNDS, UPPER_BOUNDS, keyword, unsafe_change};
use crdvet_kube::crd::Api;
use crdvet_yaml::{Map, Node, Pointer, Value};

/// Beside the bounds, the keywords that crdify has a check for. Its `checkUnhandled` covers all others at once.
const HANDLED: [&str; 7] = [
    "default",
    "description",
    "enum",
    "nullable",
    "pattern",
    "required",
    "type",
];

/// A hash of a result's field, its check and the values that it quotes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ResultId(u64);

impl ResultId {
    fn new(path: &Pointer, check: &str, quoted: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (path, check, quoted).hash(&mut hasher);
        Self(hasher.finish())
    }

    /// For a keyword whose values differ between the two schemas of the field at `path`.
    pub fn of_keyword(path: &Pointer, name: &str, old: &Node, new: &Node) -> Self {
        let (was, is) = (keyword(old, name), keyword(new, name));
        match name {
            "required" => Self::new(path, name, items_only_in(is, was)),
            "enum" if was.is_none() => Self::new(path, "enum added", items_only_in(is, None)),
            "enum" => Self::new(path, "enum values removed", items_only_in(was, is)),
            _ if is_unhandled(name) => Self::of_unhandled(path, old, new),
            _ => Self::new(path, name, (was, is)),
        }
    }

    /// For a difference inside a keyword in which nothing may change, such as `additionalProperties`.
    pub fn of_frozen(path: &Pointer, name: &str, was: Option<&Node>, is: Option<&Node>) -> Self {
        Self::new(path, "frozen", (name, was, is))
    }

    fn of_unhandled(path: &Pointer, old: &Node, new: &Node) -> Self {
        let names: BTreeSet<&str> = old
            .entries()
            .iter()
            .chain(new.entries())
            .map(|it| &*it.key)
            .collect();
        let mut changes = Vec::new();
        for name in names {
            let (was, is) = (keyword(old, name), keyword(new, name));
            if is_unhandled(name) && was != is {
                changes.push((name, was, is));
            }
        }
        Self::new(path, "unhandled", changes)
    }

    /// For a field that the newer version lacks. crdify's `FlattenedCRDVersionDiff` compares it, and each
    /// field in it, with an empty schema.
    pub fn of_missing_field(path: &Pointer, schema: &Node) -> Vec<Self> {
        let mut results = Vec::new();
        add_results_of_missing(&mut path.clone(), schema, &mut results);
        results
    }
}

fn add_results_of_missing(path: &mut Pointer, schema: &Node, results: &mut Vec<ResultId>) {
    let empty = Node::from(Value::Map(Map::default()));
    for entry in schema.entries() {
        let name = &*entry.key;
        let Some(value) = keyword(schema, name) else {
            continue;
        };
        let is_compared = has_own_check(name) || is_unhandled(name);
        if is_compared && unsafe_change(name, Some(value), None).is_some() {
            results.push(ResultId::of_keyword(path, name, schema, &empty));
        }
    }
    for field in schema.entries_of("properties") {
        path.push(&*field.key);
        add_results_of_missing(path, &field.value, results);
        path.pop();
    }
    if let Some(items) = keyword(schema, "items") {
        path.push("[*]");
        add_results_of_missing(path, items, results);
        path.pop();
    }
}

fn has_own_check(name: &str) -> bool {
    HANDLED.contains(&name) || LOWER_BOUNDS.contains(&name) || UPPER_BOUNDS.contains(&name)
}

/// `properties` and `items` are not compared as keywords: each schema in them is a field of its own.
fn is_unhandled(name: &str) -> bool {
    !has_own_check(name)
        && !["properties", "items"].contains(&name)
        && Api::V1.is_schema_keyword(name)
}

/// As a set, since the order in which a schema lists them makes no difference.
fn items_only_in(list: Option<&Node>, other: Option<&Node>) -> BTreeSet<String> {
    &item_texts(list) - &item_texts(other)
}

fn item_texts(list: Option<&Node>) -> BTreeSet<String> {
    list.into_iter()
        .flat_map(Node::items)
        .map(Node::to_string)
        .collect()
}
