//! Reads a tree as OLM's decoder does: keys match in any letter case, and null is the same as
//! missing.
//!
//! A `path` here is a chain of keys joined by dots, such as `spec.install.strategy`.

use crdvet_yaml::{Entry, Node, Step};

/// Returns the value under a key. An exact match wins over one in another letter case.
pub fn field<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    let value = object.get(key).or_else(|| get_in_any_case(object, key))?;
    if value.is_null() { None } else { Some(value) }
}

fn get_in_any_case<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    let entry = object
        .entries()
        .iter()
        .find(|entry| entry.key.eq_ignore_ascii_case(key))?;
    Some(&entry.value)
}

/// Returns the value at the path.
pub fn at<'a>(object: &'a Node, path: &str) -> Option<&'a Node> {
    path.split('.').try_fold(object, field)
}

/// Returns the value at the path if it is a string that is not empty.
pub fn non_empty_string<'a>(object: &'a Node, path: &str) -> Option<&'a Node> {
    at(object, path).filter(|value| !value.text().is_empty())
}

/// Returns the string at the path, or an empty one if there is no string.
pub fn text<'a>(object: &'a Node, path: &str) -> &'a str {
    at(object, path).map_or("", Node::text)
}

/// Whether the value at the path is the boolean `true`.
pub fn is_true(object: &Node, path: &str) -> bool {
    at(object, path).and_then(Node::as_bool) == Some(true)
}

/// Returns the items of the list at the path, or none if there is no list.
pub fn items<'a>(object: &'a Node, path: &str) -> &'a [Node] {
    at(object, path).map_or(&[], Node::items)
}

/// Returns the entries of the object at the path, or none if there is no object.
pub fn entries<'a>(object: &'a Node, path: &str) -> &'a [Entry] {
    at(object, path).map_or(&[], Node::entries)
}

/// Returns the strings of the list at the path. An item of another type reads as an empty string.
pub fn strings<'a>(object: &'a Node, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    items(object, path).iter().map(Node::text)
}

/// Whether the value is a list or an object.
pub fn is_collection(value: &Node) -> bool {
    value.as_list().is_some() || value.as_map().is_some()
}

/// Follows steps as far as the tree goes. Returns the last node reached and the steps left over.
pub fn descend<'a, 's>(mut node: &'a Node, mut steps: &'s [Step]) -> (&'a Node, &'s [Step]) {
    while let [step, rest @ ..] = steps {
        let child = match step {
            Step::Key(key) => field(node, key),
            Step::Index(index) => node.items().get(*index),
        };
        let Some(child) = child else { break };
        node = child;
        steps = rest;
    }
    (node, steps)
}
