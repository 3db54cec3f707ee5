//! Brings a schema into a form in which two that accept the same values are more often equal.

use crdvet_kube::samples::list_node;
use crdvet_yaml::{Map, Node, Value};

/// Returns the schema without the keywords that only document it, and with the lists that are sets
/// in one order.
pub fn constraints_of(schema: &Node) -> Node {
    if schema.as_map().is_none() {
        return schema.clone();
    }
    let mut keywords = Vec::new();
    for entry in schema.entries() {
        let value = &entry.value;
        let normalized = match &*entry.key {
            "description" | "title" | "example" | "externalDocs" => continue,
            "properties" => constraints_of_properties(value),
            "items" | "additionalProperties" | "not" => constraints_of(value),
            "allOf" | "anyOf" | "oneOf" => {
                sorted(value.items().iter().map(constraints_of).collect())
            }
            "enum" | "required" | "x-kubernetes-list-map-keys" => sorted(value.items().to_vec()),
            "x-kubernetes-validations" => sorted(
                value
                    .items()
                    .iter()
                    .map(|rule| rule.text_of("rule").into())
                    .collect(),
            ),
            _ => value.clone(),
        };
        keywords.push((&*entry.key, normalized));
    }
    keywords.sort_by_key(|&(name, _)| name);
    Value::Map(keywords.into_iter().collect()).into()
}

fn constraints_of_properties(properties: &Node) -> Node {
    let mut normalized = Map::default();
    for property in properties.entries() {
        normalized.insert(&property.key, constraints_of(&property.value));
    }
    Value::Map(normalized).into()
}

fn sorted(mut items: Vec<Node>) -> Node {
    items.sort_by_cached_key(Node::to_string);
    list_node(items)
}
