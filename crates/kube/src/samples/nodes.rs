//! Small helpers that make, copy and inspect values.

use crate::schema::{Type, is_meta_field};
use crdvet_yaml::{Map, Node, NodeId, Number, Value};

/// Returns the number as a node, or None if it is not finite.
pub fn number_node(value: f64) -> Option<Node> {
    let number = Number::from_f64(value)?;
    Some(Value::Number(number).into())
}

pub fn list_node(items: Vec<Node>) -> Node {
    Value::List(items).into()
}

/// Returns a resource that starts with the given identity, and goes on with the other fields of
/// `body`.
pub fn resource_node(api_version: &str, kind: &str, metadata: Map, body: &Node) -> Node {
    let mut resource = Map::default();
    resource.insert("apiVersion", api_version.into());
    resource.insert("kind", kind.into());
    resource.insert("metadata", Value::Map(metadata).into());
    for entry in body.entries() {
        if !is_meta_field(&entry.key) {
            resource.insert(&entry.key, entry.value.clone());
        }
    }
    Value::Map(resource).into()
}

/// Returns a copy of the object with that field set.
pub fn with_field(object: &Node, name: &str, value: Node) -> Node {
    let mut map = object.as_map().cloned().unwrap_or_default();
    map.insert(name, value);
    Value::Map(map).into()
}

/// Returns a copy of the object without that field.
pub fn without_field(object: &Node, name: &str) -> Node {
    let mut map = object.as_map().cloned().unwrap_or_default();
    map.retain(|key, _| key != name);
    Value::Map(map).into()
}

/// Returns the type of a value. `Type::Number` stands for a number with a fraction, and
/// `Type::Unset` for null.
pub fn type_of(value: &Node) -> Type {
    match value.value {
        Value::Null => Type::Unset,
        Value::Bool(_) => Type::Boolean,
        Value::Number(Number::Int(_)) => Type::Integer,
        Value::Number(_) => Type::Number,
        Value::String(_) => Type::String,
        Value::List(_) => Type::Array,
        Value::Map(_) => Type::Object,
    }
}

/// Whether the node with that id is the tree's root or lies below it.
pub fn contains_node(tree: &Node, id: NodeId) -> bool {
    tree.id() == id || tree.children().any(|child| contains_node(child, id))
}
