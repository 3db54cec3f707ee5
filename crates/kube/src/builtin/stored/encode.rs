//! Turns a decoded object into the value that an expression reads, as Go's JSON encoding does.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::quantity;
use crate::admit::Unknowns;
use crate::builtin::decode::scalars::decode_bytes;
use crate::builtin::defaults::empty_object;
use crate::builtin::tables::{GoField, Shape, Struct};
use crate::builtin::values::is_zero;
use crdvet_base::kube::KubeVersion;
use crdvet_cel::{Key, List, ListKind, Map, Value};
use crdvet_yaml::{self as document, Node};

pub struct Encoder {
    pub kube: KubeVersion,
    /// Whether the object has all its defaults. If not, any field that it lacks may be set.
    pub has_known_defaults: bool,
}

impl Encoder {
    pub fn value(&self, node: &Node, shape: Shape) -> Value {
        if node.is_null() {
            return Value::Unknown;
        }
        match shape {
            Shape::Struct(holder) => self.object(node, holder),
            Shape::List(items) => list(node, |item| self.value(item, Shape::named(items))),
            Shape::Map(values) => map(node, |value| self.value(value, Shape::named(values))),
            Shape::Quantity => quantity::canonical(node).map_or(Value::Unknown, Value::from),
            Shape::Bytes => STANDARD
                .encode(decode_bytes(node).unwrap_or_default())
                .into(),
            _ => plain(node, Unknowns::NONE),
        }
    }

    fn object(&self, object: &Node, holder: Struct) -> Value {
        // No kind has defaults in its metadata.
        let knows_absence = self.has_known_defaults || holder.title() == "ObjectMeta";
        let mut fields = BTreeMap::new();
        let mut possible_keys = Vec::new();
        for field in holder.in_release(self.kube).iter() {
            let value = match object.get(field.name) {
                Some(node) if !is_empty(node, field) => Some(self.value(node, field.shape)),
                _ if !knows_absence => {
                    possible_keys.push(field.name);
                    None
                }
                written => self.empty_value(written, field),
            };
            if let Some(value) = value {
                fields.insert(Key::String(field.name.into()), value);
            }
        }
        Map::new(fields).with_possible_keys(possible_keys).into()
    }

    /// Returns what Go writes for a field that is absent or empty, or `None` if it writes nothing.
    fn empty_value(&self, written: Option<&Node>, field: GoField) -> Option<Value> {
        // `omitempty` does not apply to what is a struct in Go, which includes quantities and times.
        let value = match field.shape {
            _ if field.is_pointer => Value::Null,
            Shape::Struct(holder) => return Some(self.object(&empty_object(), holder)),
            Shape::Quantity => return Some("0".into()),
            Shape::IntOrString => return Some(Value::Int(0)),
            Shape::Time if field.name == "creationTimestamp" && self.kube.minor() >= 34 => {
                return None;
            }
            Shape::Time | Shape::MicroTime | Shape::Any => return Some(Value::Null),
            Shape::Bool => false.into(),
            Shape::Int32 | Shape::Int64 => Value::Int(0),
            Shape::String => "".into(),
            Shape::Bytes | Shape::List(_) | Shape::Map(_) => {
                written.map_or(Value::Null, |empty| self.value(empty, field.shape))
            }
        };
        (!field.omits_empty).then_some(value)
    }
}

fn is_empty(node: &Node, field: GoField) -> bool {
    !field.is_pointer && !node.is_null() && field.shape != Shape::Any && is_zero(node)
}

/// Converts a value as it is written, with no type to go by.
pub fn plain(node: &Node, unknowns: &Unknowns) -> Value {
    if unknowns.contains(node) {
        return Value::Unknown;
    }
    match &node.value {
        document::Value::Null => Value::Null,
        document::Value::Bool(flag) => (*flag).into(),
        document::Value::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().into(), Value::Int),
        document::Value::String(text) => text.as_str().into(),
        document::Value::List(_) => list(node, |item| plain(item, unknowns)),
        document::Value::Map(_) => map(node, |value| plain(value, unknowns)),
    }
}

fn list(node: &Node, convert: impl Fn(&Node) -> Value) -> Value {
    List::new(
        node.items().iter().map(convert).collect(),
        ListKind::Ordered,
    )
    .into()
}

fn map(node: &Node, convert: impl Fn(&Node) -> Value) -> Value {
    let mut entries = BTreeMap::new();
    for entry in node.entries() {
        entries.insert(
            Key::String(entry.key.as_str().into()),
            convert(&entry.value),
        );
    }
    Map::new(entries).into()
}
