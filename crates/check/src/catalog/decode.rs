//! Reads a blob's tree as opm's decoder does.

use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};

use crdvet_yaml::{Node, Value};

/// Go lets the last character carry stray bits.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

/// Keys match in any letter case. opm sorts them before it decodes, so of several the greatest wins.
pub fn field<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    let spellings = object
        .entries()
        .iter()
        .filter(|it| it.key.eq_ignore_ascii_case(key) && !it.value.is_null());
    spellings
        .max_by_key(|entry| &entry.key)
        .map(|entry| &entry.value)
}

/// Empty if there is no string there.
pub fn text<'a>(object: &'a Node, key: &str) -> &'a str {
    field(object, key).map_or("", Node::text)
}

/// Empty if there is no list there.
pub fn items<'a>(object: &'a Node, key: &str) -> &'a [Node] {
    field(object, key).map_or(&[], Node::items)
}

/// The position and value of each property of a type.
pub fn properties<'a>(
    blob: &'a Node,
    kind: &'a str,
) -> impl Iterator<Item = (usize, Option<&'a Node>)> {
    let all = items(blob, "properties").iter().enumerate();
    all.filter(move |(_, it)| text(it, "type") == kind)
        .map(|(position, it)| (position, field(it, "value")))
}

/// Line breaks are skipped.
pub fn base64(text: &str) -> Option<Vec<u8>> {
    BASE64
        .decode(text)
        .or_else(|_| BASE64.decode(text.replace(['\r', '\n'], "")))
        .ok()
}

/// What Go decodes into `[]byte`: base64, or a list of numbers.
pub fn bytes(node: &Node) -> Option<Vec<u8>> {
    let byte = |item: &Node| {
        if item.is_null() {
            Some(0)
        } else {
            u8::try_from(integer(item)?).ok()
        }
    };
    match &node.value {
        Value::String(text) => base64(text),
        Value::List(items) => items.iter().map(byte).collect(),
        _ => None,
    }
}

/// opm writes `1.0` as `1` before it decodes.
pub fn integer(node: &Node) -> Option<i64> {
    node.as_i64().or_else(|| {
        node.as_number()?
            .to_string()
            .trim_end_matches(".0")
            .parse()
            .ok()
    })
}
