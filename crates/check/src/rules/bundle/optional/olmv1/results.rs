//! Decides when two results of OLM v1's comparison of served versions are the same.
//!
//! OLM v1 compares the served versions of the new CRD with each other, and lets a result pass only
//! if the old CRD gave the very same one (`subtractExistingIssues` in crdify's
//! `validators/version/served`). A result is a text that quotes values. So where only one version
//! has `maxLength`, raising it makes a new result.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::keywords::{describe_unsafe_change, is_bound, items_of, value_of};
use crdvet_kube::crd::Api;
use crdvet_yaml::{Map, Node, Pointer, Value};

/// The keywords, beside the bounds, that crdify has a check for. Its `checkUnhandled` covers all
/// others at once.
const HANDLED_KEYWORDS: [&str; 7] = [
    "default",
    "description",
    "enum",
    "nullable",
    "pattern",
    "required",
    "type",
];

/// Identifies a result. It is a hash of the result's field, its check and the values that it
/// quotes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ResultId(u64);

impl ResultId {
    fn new(path: &Pointer, check: &str, quoted: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (path, check, quoted).hash(&mut hasher);
        Self(hasher.finish())
    }

    /// Identifies the result for a keyword that differs between two schemas of the field at `path`.
    pub fn of_keyword(path: &Pointer, keyword: &str, old_schema: &Node, new_schema: &Node) -> Self {
        let old = value_of(old_schema, keyword);
        let new = value_of(new_schema, keyword);
        match keyword {
            "required" => Self::new(path, keyword, items_only_in(new, old)),
            "enum" if old.is_none() => Self::new(path, "enum added", item_texts(new)),
            "enum" => Self::new(path, "enum values removed", items_only_in(old, new)),
            _ if is_unhandled(keyword) => Self::of_unhandled(path, old_schema, new_schema),
            _ => Self::new(path, keyword, (old, new)),
        }
    }

    /// Identifies the result for a difference inside a keyword in which nothing may change, such as
    /// `additionalProperties`.
    pub fn of_frozen(
        path: &Pointer,
        keyword: &str,
        old: Option<&Node>,
        new: Option<&Node>,
    ) -> Self {
        Self::new(path, "frozen", (keyword, old, new))
    }

    /// Identifies the one result that quotes every changed keyword with no check of its own.
    fn of_unhandled(path: &Pointer, old_schema: &Node, new_schema: &Node) -> Self {
        let entries = old_schema.entries().iter().chain(new_schema.entries());
        let keywords: BTreeSet<&str> = entries.map(|entry| &*entry.key).collect();
        let mut changes = Vec::new();
        for keyword in keywords {
            let old = value_of(old_schema, keyword);
            let new = value_of(new_schema, keyword);
            if is_unhandled(keyword) && old != new {
                changes.push((keyword, old, new));
            }
        }
        Self::new(path, "unhandled", changes)
    }

    /// Identifies the results for a field that the newer version lacks. crdify's
    /// `FlattenedCRDVersionDiff` compares that field, and each field in it, with an empty schema.
    pub fn of_missing_field(path: &Pointer, schema: &Node) -> Vec<Self> {
        let mut results = Vec::new();
        collect_results_of_missing_field(&mut path.clone(), schema, &mut results);
        results
    }
}

fn collect_results_of_missing_field(
    path: &mut Pointer,
    schema: &Node,
    results: &mut Vec<ResultId>,
) {
    let empty_schema = Node::from(Value::Map(Map::default()));
    for entry in schema.entries() {
        let keyword = &*entry.key;
        let Some(value) = value_of(schema, keyword) else {
            continue;
        };
        let is_compared = has_own_check(keyword) || is_unhandled(keyword);
        if is_compared && describe_unsafe_change(keyword, Some(value), None).is_some() {
            results.push(ResultId::of_keyword(path, keyword, schema, &empty_schema));
        }
    }
    for field in schema.entries_of("properties") {
        path.push(&*field.key);
        collect_results_of_missing_field(path, &field.value, results);
        path.pop();
    }
    if let Some(items) = value_of(schema, "items") {
        path.push("[*]");
        collect_results_of_missing_field(path, items, results);
        path.pop();
    }
}

fn has_own_check(keyword: &str) -> bool {
    HANDLED_KEYWORDS.contains(&keyword) || is_bound(keyword)
}

/// Whether the keyword is left to `checkUnhandled`. `properties` and `items` are not, because each
/// schema in them is compared as a field of its own.
fn is_unhandled(keyword: &str) -> bool {
    !has_own_check(keyword)
        && !matches!(keyword, "properties" | "items")
        && Api::V1.is_schema_keyword(keyword)
}

/// Returns the items of `list` that `other` lacks.
fn items_only_in(list: Option<&Node>, other: Option<&Node>) -> BTreeSet<String> {
    &item_texts(list) - &item_texts(other)
}

/// Returns the items as a set, since the order in which a schema lists them makes no difference.
fn item_texts(list: Option<&Node>) -> BTreeSet<String> {
    items_of(list).iter().map(Node::to_string).collect()
}
