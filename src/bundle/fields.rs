//! Reads a tree as OLM's decoder does: keys match in any letter case, and null is the same as missing.

use crdvet_yaml::{Node, Step};

pub fn field<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    let in_any_case = || {
        object
            .entries()
            .iter()
            .find(|entry| entry.key.eq_ignore_ascii_case(key))
    };
    object
        .get(key)
        .or_else(|| in_any_case().map(|entry| &entry.value))
        .filter(|value| !value.is_null())
}

/// The value under a chain of keys, joined by dots.
pub fn at<'a>(object: &'a Node, path: &str) -> Option<&'a Node> {
    path.split('.').try_fold(object, field)
}

/// Empty if there is no string there.
pub fn text<'a>(object: &'a Node, path: &str) -> &'a str {
    at(object, path).map_or("", Node::text)
}

/// Empty if there is no list there.
pub fn items<'a>(object: &'a Node, path: &str) -> &'a [Node] {
    at(object, path).map_or(&[], Node::items)
}

/// The strings of the list there.
pub fn strings<'a>(object: &'a Node, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    items(object, path).iter().map(Node::text)
}

/// Follows steps as far as the tree goes. Returns the last node reached and the steps left over.
pub fn descend<'a, 's>(mut node: &'a Node, mut steps: &'s [Step]) -> (&'a Node, &'s [Step]) {
    while let [step, rest @ ..] = steps {
        let child = match step {
            Step::Key(key) => field(node, key),
            Step::Index(index) => node.items().get(*index),
        };
        let Some(child) = child else { break };
        (node, steps) = (child, rest);
    }
    (node, steps)
}
