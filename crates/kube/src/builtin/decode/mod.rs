//! Decodes an object into the Go types of the tables.
//!
//! The API server and OLM both do this before they look at any value. They differ in how they
//! match keys and in what they make of a mismatch, so each is a [`Recipient`] of the one decoder.

pub mod csv;
pub mod scalars;
pub mod server;
mod violations;

use std::collections::BTreeMap;

use super::tables::{GoField, Shape, Struct, StructFields};
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::{Entry, Map, Node, Pointer, Step, Value};

/// The program that an object is decoded for. The decoder tells it of all that does not fit.
trait Recipient<'a> {
    /// Whether the recipient wants to hear of no more errors, which ends the decoding.
    fn is_full(&self) -> bool;

    /// The value at `path` cannot be decoded into `shape`.
    fn wrong_type(&mut self, node: &'a Node, shape: Shape, path: &Pointer);

    /// The struct at `position` has no field for an entry of `object`.
    fn unknown_key(&mut self, object: &'a Node, entry: &'a Entry, position: &Position);

    /// Whether an entry of `object` is read as `field`, whose name it has in another letter case.
    fn accepts_miscased_key(
        &mut self,
        object: &'a Node,
        entry: &'a Entry,
        field: GoField,
        position: &Position,
    ) -> bool;

    /// Whether the decoded object keeps the value of a field of the struct at `position`.
    fn keeps_field(&mut self, field: GoField, value: &Node, position: &Position) -> bool;
}

/// Where in the object the decoder is.
#[derive(Default)]
struct Position {
    path: Pointer,
    /// The structs on the way to `path`, from the root down.
    enclosing: Vec<EnclosingStruct>,
}

struct EnclosingStruct {
    go_struct: Struct,
    fields: StructFields,
    /// The number of steps in the struct's own path.
    depth: usize,
}

struct Decoder<'r, R> {
    recipient: &'r mut R,
    kube: KubeVersion,
    position: Position,
}

/// Returns the object as Go holds it in the types of the release `kube`.
///
/// The result has no unknown keys, and none of the fields that the recipient does not keep. A
/// value that is null or does not decode becomes its type's zero value.
fn decode<'a>(
    object: &'a Node,
    shape: Shape,
    kube: KubeVersion,
    recipient: &mut impl Recipient<'a>,
) -> Node {
    let mut decoder = Decoder {
        recipient,
        kube,
        position: Position::default(),
    };
    decoder.decode_value(object, shape)
}

impl<'a, R: Recipient<'a>> Decoder<'_, R> {
    fn decode_value(&mut self, node: &'a Node, shape: Shape) -> Node {
        if node.is_null() || self.recipient.is_full() {
            return zero_value(shape);
        }
        match (&node.value, shape) {
            (Value::Map(_), Shape::Struct(go_struct)) => self.decode_struct(node, go_struct),
            (Value::Map(map), Shape::Map(values)) => self.decode_map(map, Shape::named(values)),
            (Value::List(list), Shape::List(items)) => self.decode_list(list, Shape::named(items)),
            (_, Shape::Any) => node.clone(),
            _ if scalars::fits(node, shape) => node.clone(),
            _ => {
                self.recipient.wrong_type(node, shape, &self.position.path);
                zero_value(shape)
            }
        }
    }

    fn decode_child(&mut self, step: impl Into<Step>, node: &'a Node, shape: Shape) -> Node {
        self.position.path.push(step);
        let decoded = self.decode_value(node, shape);
        self.position.path.pop();
        decoded
    }

    fn decode_list(&mut self, items: &'a [Node], item_shape: Shape) -> Node {
        let mut decoded = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            decoded.push(self.decode_child(index, item, item_shape));
        }
        Value::List(decoded).into()
    }

    fn decode_map(&mut self, map: &'a Map, value_shape: Shape) -> Node {
        let mut decoded = Map::default();
        for entry in map.entries() {
            let value = self.decode_child(&*entry.key, &entry.value, value_shape);
            decoded.insert(&entry.key, value);
        }
        Value::Map(decoded).into()
    }

    fn decode_struct(&mut self, object: &'a Node, go_struct: Struct) -> Node {
        let fields = go_struct.in_release(self.kube);
        let depth = self.position.path.steps().len();
        self.position.enclosing.push(EnclosingStruct {
            go_struct,
            fields,
            depth,
        });

        let mut decoded = Map::default();
        let mut miscased = BTreeMap::new();
        for entry in object.entries() {
            if self.recipient.is_full() {
                break;
            }
            if let Some(field) = fields.find(&entry.key) {
                self.decode_field(field, &entry.value, &mut decoded);
            } else if let Some(field) = fields.find_in_any_case(&entry.key)
                && self
                    .recipient
                    .accepts_miscased_key(object, entry, field, &self.position)
            {
                // Of several such keys for one field, only the last one's value counts.
                miscased.insert(field.name, (field, &entry.value));
            } else {
                self.recipient.unknown_key(object, entry, &self.position);
            }
        }
        for (field, value) in miscased.into_values() {
            self.decode_field(field, value, &mut decoded);
        }

        self.position.enclosing.pop();
        Value::Map(decoded).into()
    }

    fn decode_field(&mut self, field: GoField, value: &'a Node, decoded_struct: &mut Map) {
        let is_kept = self.recipient.keeps_field(field, value, &self.position);
        // Even a field that is dropped afterwards has to decode.
        let decoded = self.decode_child(field.name, value, field.shape);
        if is_kept {
            decoded_struct.insert(field.name, decoded);
        }
    }
}

fn zero_value(shape: Shape) -> Node {
    match shape {
        Shape::Bool => Value::Bool(false).into(),
        Shape::Int32 | Shape::Int64 | Shape::IntOrString | Shape::Quantity => 0.into(),
        Shape::String | Shape::Bytes | Shape::Time | Shape::MicroTime => "".into(),
        Shape::List(_) => Value::List(Vec::new()).into(),
        Shape::Any | Shape::Map(_) | Shape::Struct(_) => Value::Map(Map::default()).into(),
    }
}
