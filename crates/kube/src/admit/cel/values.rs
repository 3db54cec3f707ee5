//! Converts a document's value to the CEL value that a rule sees, as `UnstructuredToVal` does on
//! the server.

use std::collections::BTreeMap;

use base64::Engine;
use base64::alphabet::URL_SAFE;
use base64::engine::general_purpose::{GeneralPurpose, PAD};

use super::declare::replaces_meta_fields;
use crate::admit::Unknowns;
use crate::schema::{Schema, Type, is_meta_field};
use crdvet_base::format;
use crdvet_cel::{Key, List, ListKind, Map, Timestamp, Value};
use crdvet_yaml::{self as document, Node};

/// The server reads `format: byte` for a rule in the URL alphabet, though it validates the standard
/// one.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&URL_SAFE, PAD.with_decode_allow_trailing_bits(true));

fn key(name: &str) -> Key {
    Key::String(name.into())
}

/// Converts a value under its schema. `is_root` says whether the value is a whole resource.
pub fn convert(node: &Node, schema: &Schema<'_>, is_root: bool) -> Value {
    convert_with_unknowns(node, schema, is_root, Unknowns::NONE)
}

/// As [`convert`], but the values in `unknowns` become [`Value::Unknown`].
pub fn convert_with_unknowns(
    node: &Node,
    schema: &Schema<'_>,
    is_root: bool,
    unknowns: &Unknowns,
) -> Value {
    if unknowns.contains(node) {
        return Value::Unknown;
    }
    let converted = match (&node.value, schema.ty) {
        (document::Value::Null, _) => Some(Value::Null),
        (document::Value::String(text), _) if schema.int_or_string => Some(text.as_str().into()),
        _ if schema.int_or_string => node.as_i64().map(Value::Int),
        (_, Type::Integer) => node.as_i64().map(Value::Int),
        (_, Type::Number) => node.as_number().map(|number| number.as_f64().into()),
        (_, Type::Boolean) => node.as_bool().map(Value::Bool),
        (document::Value::String(text), Type::String) => formatted(text, schema.format),
        (document::Value::List(items), Type::Array) => list(items, schema, unknowns),
        (document::Value::Map(_), Type::Object) => {
            Some(object(node, schema, is_root, unknowns).into())
        }
        (_, Type::Unset) => Some(untyped(node, unknowns)),
        _ => None,
    };
    converted.unwrap_or_else(|| {
        let wanted = if schema.format.is_empty() {
            schema.ty.described()
        } else {
            schema.format
        };
        Value::Unreadable(format!("the server cannot read {} as {wanted}", node.describe()).into())
    })
}

fn formatted(text: &str, format: &str) -> Option<Value> {
    match format {
        "duration" => format::parse_duration(text).map(Value::Duration),
        "date" => Timestamp::parse(&format!("{text}T00:00:00Z")).map(Value::from),
        "date-time" => Timestamp::parse(text).map(Value::from),
        "byte" => BASE64
            .decode(text)
            .ok()
            .map(|bytes| Value::Bytes(bytes.into())),
        _ => Some(text.into()),
    }
}

fn list(items: &[Node], schema: &Schema<'_>, unknowns: &Unknowns) -> Option<Value> {
    let kind = match schema.list_type {
        Some("set") => ListKind::Set,
        Some("map") => ListKind::Keyed(
            schema
                .list_map_keys
                .iter()
                .map(|name| key(name.text()))
                .collect(),
        ),
        _ => ListKind::Ordered,
    };
    let item_schema = schema.items.as_deref()?;
    let items = items
        .iter()
        .map(|item| convert_with_unknowns(item, item_schema, false, unknowns));
    Some(List::new(items.collect(), kind).into())
}

fn object(node: &Node, schema: &Schema<'_>, is_root: bool, unknowns: &Unknowns) -> Map {
    if let Some(values) = schema.values() {
        let mut entries = BTreeMap::new();
        for entry in node.entries() {
            entries.insert(
                key(&entry.key),
                convert_with_unknowns(&entry.value, values, false, unknowns),
            );
        }
        return Map::new(entries);
    }
    let has_server_fields = (is_root || schema.embedded_resource) && replaces_meta_fields(schema);
    fields(node, unknowns, |name, value| {
        if has_server_fields && name == "metadata" {
            return Some(metadata(value, unknowns).into());
        }
        if has_server_fields && is_meta_field(name) {
            return Some(untyped(value, unknowns));
        }
        let property = schema.property(name)?;
        Some(convert_with_unknowns(value, property, false, unknowns))
    })
}

/// Converts `metadata`, of which a rule sees only `name` and `generateName`.
fn metadata(node: &Node, unknowns: &Unknowns) -> Map {
    fields(node, unknowns, |name, value| {
        matches!(name, "name" | "generateName").then(|| untyped(value, unknowns))
    })
}

/// Converts an object. A rule can name only the fields that `known` converts, but the others count
/// in `==`.
fn fields(node: &Node, unknowns: &Unknowns, known: impl Fn(&str, &Node) -> Option<Value>) -> Map {
    let mut seen = BTreeMap::new();
    let mut hidden = BTreeMap::new();
    for entry in node.entries() {
        match known(&entry.key, &entry.value) {
            Some(value) => seen.insert(key(&entry.key), value),
            None => hidden.insert(key(&entry.key), untyped(&entry.value, unknowns)),
        };
    }
    Map::object(seen, hidden)
}

fn untyped(node: &Node, unknowns: &Unknowns) -> Value {
    if unknowns.contains(node) {
        return Value::Unknown;
    }
    match &node.value {
        document::Value::Null => Value::Null,
        document::Value::Bool(value) => (*value).into(),
        document::Value::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().into(), Value::Int),
        document::Value::String(text) => text.as_str().into(),
        document::Value::List(items) => List::new(
            items.iter().map(|item| untyped(item, unknowns)).collect(),
            ListKind::Ordered,
        )
        .into(),
        document::Value::Map(_) => fields(node, unknowns, |_, _| None).into(),
    }
}
