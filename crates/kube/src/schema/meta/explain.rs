//! Turns the errors of the `jsonschema` crate into [`DecodeError`]s.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value as Json;

use super::{DecodeError, DecodeErrorKind, Expected};
use crate::schema::Type;
use crdvet_yaml::{Node, Pointer, Step};

/// Returns what an error means for the document `root`.
///
/// One error of `jsonschema` lists all unknown keys of an object. It becomes an error for each of
/// the first `most_unknown_keys`.
pub fn explain<'a>(
    error: &ValidationError<'_>,
    meta_schema: &'static Json,
    root: &'a Node,
    most_unknown_keys: usize,
) -> Vec<DecodeError<'a>> {
    let Some(LocatedNode { node, pointer }) = locate(root, error.instance_path().as_str()) else {
        return Vec::new();
    };
    let schema = schema_with_failed_keyword(error, meta_schema).unwrap_or(&Json::Null);
    let kind = match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected } => {
            let keys = unexpected.iter().take(most_unknown_keys);
            return keys
                .filter_map(|key| unknown_key(key, node, &pointer, schema))
                .collect();
        }
        ValidationErrorKind::Required { property } => DecodeErrorKind::MissingKey {
            key: property.as_str().unwrap_or_default().to_owned(),
        },
        other => DecodeErrorKind::BadValue(expectation(other, schema)),
    };
    vec![DecodeError {
        node,
        pointer,
        kind,
    }]
}

fn schema_with_failed_keyword(
    error: &ValidationError<'_>,
    meta_schema: &'static Json,
) -> Option<&'static Json> {
    let (schema_path, _keyword) = error.schema_path().as_str().rsplit_once('/')?;
    meta_schema.pointer(schema_path)
}

/// Makes the error for a key of `object`.
fn unknown_key<'a>(
    key: &str,
    object: &'a Node,
    object_path: &Pointer,
    schema: &'static Json,
) -> Option<DecodeError<'a>> {
    let entry = object.entries().get(object.as_map()?.position(key)?)?;
    let mut known_keys = Vec::new();
    if let Some(properties) = schema.get("properties").and_then(Json::as_object) {
        known_keys.extend(properties.keys().map(String::as_str));
    }
    Some(DecodeError::unknown_key(
        object,
        entry,
        object_path.join(key),
        &known_keys,
    ))
}

fn expectation(kind: &ValidationErrorKind, schema: &Json) -> Expected {
    match kind {
        ValidationErrorKind::Minimum { .. } | ValidationErrorKind::Maximum { .. } => {
            Expected::IntegerIn(schema["minimum"].clone(), schema["maximum"].clone())
        }
        ValidationErrorKind::Format { format } if format == "go-time" => Expected::Time,
        ValidationErrorKind::Format { .. } => Expected::Base64,
        ValidationErrorKind::Enum { options } => {
            Expected::OneOf(strings(options).map(str::to_owned).collect())
        }
        _ => {
            let names = strings(&schema["type"]).filter(|name| *name != "null");
            Expected::Types(names.map(Type::named).collect())
        }
    }
}

/// Iterates over a keyword's value, which is a string or a list of strings.
fn strings(value: &Json) -> impl Iterator<Item = &str> {
    let values = match value {
        Json::Array(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    values.iter().filter_map(Json::as_str)
}

struct LocatedNode<'a> {
    node: &'a Node,
    pointer: Pointer,
}

/// Follows a JSON Pointer (RFC 6901), such as `/spec/versions/0`.
fn locate<'a>(root: &'a Node, json_pointer: &str) -> Option<LocatedNode<'a>> {
    let mut node = root;
    let mut pointer = Pointer::default();
    for token in json_pointer.split('/').skip(1) {
        if let Some(items) = node.as_list() {
            let index: usize = token.parse().ok()?;
            node = items.get(index)?;
            pointer.push(index);
        } else {
            let key = token.replace("~1", "/").replace("~0", "~");
            node = node.get(&key)?;
            pointer.push(Step::Key(key.into()));
        }
    }
    Some(LocatedNode { node, pointer })
}
