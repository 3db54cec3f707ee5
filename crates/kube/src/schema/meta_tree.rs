//! Implements the `jsonschema` crate's traits for our YAML tree, so that it validates a document
//! without a copy as `serde_json::Value`.

use std::borrow::Cow;

use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity};

use crdvet_yaml::{Entry, Map, Node, Number, Value};

/// Tells `jsonschema` that the documents are [`Node`]s.
pub struct YamlTree;

impl json::Json for YamlTree {
    type Node<'a> = &'a Node;
    type PreparedKey = String;
    type StringBuffer = ();
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), text: &str, with: impl FnOnce(&Node) -> T) -> T {
        with(&text.into())
    }
}

impl<'a> json::Node<'a, YamlTree> for &'a Node {
    type Object = &'a Map;
    type Array = Items<'a>;
    type Number = serde_json::Number;

    fn as_object(&self) -> Option<&'a Map> {
        self.as_map()
    }

    fn as_array(&self) -> Option<Items<'a>> {
        self.as_list().map(Items)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.as_str().map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<serde_json::Number> {
        match Node::as_number(self)? {
            Number::Int(whole) => Some(whole.into()),
            Number::BigInt(whole) => Some(whole.into()),
            Number::Float(float) => serde_json::Number::from_f64(float),
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        self.as_bool()
    }

    fn is_null(&self) -> bool {
        Node::is_null(self)
    }

    fn json_type(&self) -> JsonType {
        match self.value {
            Value::Null => JsonType::Null,
            Value::Bool(_) => JsonType::Boolean,
            Value::Number(_) => JsonType::Number,
            Value::String(_) => JsonType::String,
            Value::List(_) => JsonType::Array,
            Value::Map(_) => JsonType::Object,
        }
    }

    /// Returns a scalar as it is, and a list or an object as an empty one, so that no subtree is
    /// ever copied. `jsonschema` calls this for `enum`, which our meta-schemas use only on scalars,
    /// and for each error, whose value we look up by its path.
    fn to_value(&self) -> Cow<'a, serde_json::Value> {
        Cow::Owned(match self.value {
            Value::List(_) => serde_json::json!([]),
            Value::Map(_) => serde_json::json!({}),
            _ => self.to_json(),
        })
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref::<Node>(self).addr()))
    }
}

impl<'a> json::Object<'a, YamlTree> for &'a Map {
    type Node = &'a Node;
    type MemberName = &'a str;
    type MembersIter = Members<'a>;

    fn len(&self) -> usize {
        self.entries().len()
    }

    fn get(&self, key: &String) -> Option<&'a Node> {
        Map::get(self, key)
    }

    fn members(&self) -> Members<'a> {
        Members(self.entries().iter())
    }
}

pub struct Members<'a>(std::slice::Iter<'a, Entry>);

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, &'a Node);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|entry| (&*entry.key, &entry.value))
    }
}

pub struct Items<'a>(&'a [Node]);

impl<'a> json::Array<'a, YamlTree> for Items<'a> {
    type Node = &'a Node;
    type ElementsIter = std::slice::Iter<'a, Node>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter()
    }
}
