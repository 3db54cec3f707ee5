//! What Go accepts for each type that is not a struct, a map or a slice of objects.

use crate::builtin::tables::Shape;
use crate::schema::meta::decode_base64;
use crdvet_base::gostd::time::is_rfc3339;
use crdvet_cel::Quantity;
use crdvet_yaml::{Node, Value};

/// Whether `shape` is a scalar type that the node decodes into.
pub fn fits(node: &Node, shape: Shape) -> bool {
    match shape {
        Shape::Bool => node.as_bool().is_some(),
        Shape::Int32 => is_int32(node),
        Shape::Int64 => node.as_i64().is_some(),
        Shape::String => node.as_str().is_some(),
        Shape::Bytes => decode_bytes(node).is_some(),
        Shape::Quantity => quantity_in_thousandths(node).is_some(),
        Shape::IntOrString => node.as_str().is_some() || is_int32(node),
        Shape::Time => is_rfc3339(node.text()),
        Shape::MicroTime => is_micro_time(node.text()),
        Shape::Any | Shape::List(_) | Shape::Map(_) | Shape::Struct(_) => false,
    }
}

fn is_int32(node: &Node) -> bool {
    node.as_i64()
        .is_some_and(|number| i32::try_from(number).is_ok())
}

/// Whether the text is a time with exactly six digits after the seconds.
fn is_micro_time(text: &str) -> bool {
    let Some((_, fraction)) = text.split_once(['.', ',']) else {
        return false;
    };
    is_rfc3339(text) && fraction.bytes().take_while(u8::is_ascii_digit).count() == 6
}

/// Decodes a `[]byte`, which Go reads from base64 or from a list of numbers.
pub fn decode_bytes(node: &Node) -> Option<Vec<u8>> {
    match node.as_list() {
        Some(items) => items.iter().map(decode_byte).collect(),
        None => decode_base64(node.as_str()?),
    }
}

fn decode_byte(item: &Node) -> Option<u8> {
    if item.is_null() {
        return Some(0);
    }
    item.as_i64()?.try_into().ok()
}

/// Decodes a quantity: `1` gives 1000, and `500m` gives 500.
pub fn quantity_in_thousandths(node: &Node) -> Option<i128> {
    let quantity = match &node.value {
        // Go trims the JSON text, in which a tab or a line break is an escape and so stays.
        Value::String(text) => Quantity::parse(
            text.trim_matches(|edge: char| edge.is_whitespace() && !edge.is_control()),
        ),
        Value::Number(number) => Quantity::parse(&number.to_string()),
        _ => None,
    };
    quantity.map(Quantity::thousandths)
}
