//! Builds and edits the trees of built objects. Keys match exactly here, unlike in `fields`.

use std::mem;

use crdvet_yaml::{Node, Step, Value};

/// Parses keys and indexes that are joined by dots, such as `spec.ports.0`. An empty path has no
/// steps.
pub fn steps(path: &str) -> Vec<Step> {
    path.split_terminator('.')
        .map(|part| match part.parse() {
            Ok(index) => Step::Index(index),
            Err(_) => Step::from(part),
        })
        .collect()
}

pub fn map<'k>(entries: impl IntoIterator<Item = (&'k str, Node)>) -> Node {
    Value::Map(entries.into_iter().collect()).into()
}

pub fn list(items: impl IntoIterator<Item = Node>) -> Node {
    Value::List(items.into_iter().collect()).into()
}

pub fn child_mut<'n>(object: &'n mut Node, key: &str) -> Option<&'n mut Node> {
    object.as_map_mut()?.get_mut(key)
}

/// Moves the value under a key out of the object, and leaves null in its place.
pub fn take_child(object: &mut Node, key: &str) -> Option<Node> {
    Some(mem::replace(child_mut(object, key)?, Value::Null.into()))
}

/// Returns the items of the list under a key, or none if there is no list.
pub fn items_mut<'n>(object: &'n mut Node, key: &str) -> &'n mut [Node] {
    match child_mut(object, key).map(|child| &mut child.value) {
        Some(Value::List(items)) => items,
        _ => &mut [],
    }
}

/// Appends an item to the list under a key. A value that is missing or is no list becomes a new
/// list.
pub fn append(object: &mut Node, key: &str, item: Node) {
    let Some(child) = get_or_insert(object, key) else {
        return;
    };
    if let Value::List(items) = &mut child.value {
        items.push(item);
    } else {
        *child = list([item]);
    }
}

/// Returns the value at `path`, whose keys are joined by dots. A missing value is added as null,
/// along with the objects on the way to it. Returns `None` if a value on the way is not an object.
pub fn get_or_insert<'n>(root: &'n mut Node, path: &str) -> Option<&'n mut Node> {
    let mut node = root;
    for key in path.split('.') {
        if node.is_null() {
            *node = map([]);
        }
        let object = node.as_map_mut()?;
        if object.get(key).is_none() {
            object.insert(key, Value::Null.into());
        }
        node = object.get_mut(key)?;
    }
    Some(node)
}
