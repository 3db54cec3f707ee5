//! Reads a blob's tree as opm's decoder does.

use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};

use crdvet_yaml::{Node, Value};

/// Go's base64, which lets the last character carry stray bits.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

/// Returns the value under a key, which matches in any letter case. opm sorts the keys before it
/// decodes, so of several spellings the greatest wins.
pub fn field<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    let spellings = object
        .entries()
        .iter()
        .filter(|entry| entry.key.eq_ignore_ascii_case(key) && !entry.value.is_null());
    spellings
        .max_by_key(|entry| &entry.key)
        .map(|entry| &entry.value)
}

/// Returns the string under a key, or an empty one if there is none.
pub fn text<'a>(object: &'a Node, key: &str) -> &'a str {
    field(object, key).map_or("", Node::text)
}

/// Returns the list under a key, or an empty one if there is none.
pub fn items<'a>(object: &'a Node, key: &str) -> &'a [Node] {
    field(object, key).map_or(&[], Node::items)
}

/// Returns a blob's properties of one type.
pub fn properties<'a>(blob: &'a Node, property_type: &'a str) -> impl Iterator<Item = &'a Node> {
    items(blob, "properties")
        .iter()
        .filter(move |property| text(property, "type") == property_type)
}

/// Decodes base64 as Go does, which skips line breaks.
pub fn base64(text: &str) -> Option<Vec<u8>> {
    BASE64
        .decode(text)
        .or_else(|_| BASE64.decode(text.replace(['\r', '\n'], "")))
        .ok()
}

/// Reads what Go decodes into `[]byte`, which is base64 or a list of numbers.
pub fn bytes(node: &Node) -> Option<Vec<u8>> {
    match &node.value {
        Value::String(text) => base64(text),
        Value::List(items) => items.iter().map(byte).collect(),
        _ => None,
    }
}

fn byte(item: &Node) -> Option<u8> {
    if item.is_null() {
        return Some(0);
    }
    u8::try_from(integer(item)?).ok()
}

/// Reads an integer. opm writes `1.0` as `1` before it decodes, so that counts as one.
pub fn integer(node: &Node) -> Option<i64> {
    if let Some(whole) = node.as_i64() {
        return Some(whole);
    }
    node.as_number()?
        .to_string()
        .trim_end_matches(".0")
        .parse()
        .ok()
}
