//! Tells a JSON Schema from the other things that a schema location may give.
//!
//! By the standard, any JSON object is a schema, since unknown keywords are ignored. An error body
//! such as `{"message": "try later"}` would then accept every resource. So a schema must say
//! something of its own.

use crdvet_base::limits::SCHEMA_BYTES;
use crdvet_yaml::{File, Node};

const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

pub enum NotASchema {
    TooLarge,
    WebPage,
    /// It is neither JSON nor YAML. The message may quote the file.
    Syntax {
        line: usize,
        message: String,
    },
    OtherData,
}

impl NotASchema {
    /// Returns the reason in words. It quotes nothing, since a server may echo the query that it
    /// was sent.
    pub fn reason(&self) -> String {
        match self {
            Self::TooLarge => format!("it is larger than the limit of {} MiB", SCHEMA_BYTES >> 20),
            Self::WebPage => "it is a web page, not a JSON Schema".to_owned(),
            Self::Syntax { line, .. } => format!("it cannot be parsed at line {line}"),
            Self::OtherData => "it is not a JSON Schema".to_owned(),
        }
    }
}

/// Returns a file with one document, which is the schema.
pub fn parse(name: &str, bytes: &[u8]) -> Result<File, NotASchema> {
    if bytes.len() > SCHEMA_BYTES {
        return Err(NotASchema::TooLarge);
    }
    let file = File::parse(name, bytes);
    if file.text.trim_start().starts_with('<') {
        return Err(NotASchema::WebPage);
    }
    if let Some(error) = file.errors.first() {
        let line = file.text.line_of(error.span.start);
        return Err(NotASchema::Syntax {
            line,
            message: error.message.to_string(),
        });
    }
    match &file.documents[..] {
        [only] if is_schema(&only.root) => Ok(file),
        _ => Err(NotASchema::OtherData),
    }
}

fn is_schema(root: &Node) -> bool {
    // A `kind` marks a Kubernetes object: a CRD, or the `Status` of an API server's error.
    if root.as_map().is_none() || !root.text_of("kind").is_empty() {
        return false;
    }
    // Such a document describes no field, so it would accept every resource.
    if root
        .get("properties")
        .is_some_and(|properties| properties.as_map().is_none())
    {
        return false;
    }
    // Error bodies have a `type` too, such as `about:blank` in those of RFC 9457.
    if let Some(written) = root.get("type") {
        let names = written.as_list().unwrap_or(std::slice::from_ref(written));
        return !names.is_empty() && names.iter().all(|name| TYPES.contains(&name.text()));
    }
    // `{}` is the usual way to write a schema that accepts everything.
    root.entries().is_empty()
        || root
            .entries()
            .iter()
            .any(|entry| is_telling_keyword(&entry.key, &entry.value))
}

/// Whether only a schema has this key with such a value. `title` and `description` do not count,
/// since error bodies have them too.
fn is_telling_keyword(key: &str, value: &Node) -> bool {
    match key {
        "$schema" => value.text().contains("json-schema.org"),
        "$ref" => value.as_str().is_some(),
        "properties" | "patternProperties" | "propertyNames" | "definitions" | "$defs" | "not"
        | "if" | "dependencies" | "dependentRequired" | "dependentSchemas" => {
            value.as_map().is_some()
        }
        "additionalProperties" | "unevaluatedProperties" => {
            value.as_map().is_some() || value.as_bool().is_some()
        }
        "allOf" | "anyOf" | "oneOf" | "required" | "enum" => value.as_list().is_some(),
        "minProperties" | "maxProperties" => value.as_i64().is_some(),
        _ => key.starts_with("x-kubernetes-"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_needs_only_one_keyword() {
        for text in [
            "{}",
            r#"{"type": ["object", "null"]}"#,
            r#"{"properties": {"message": {}}, "x-vendor": 1}"#,
            r##"{"$ref": "#/definitions/a"}"##,
            r#"{"$schema": "http://json-schema.org/draft-07/schema#"}"#,
            r#"{"x-kubernetes-preserve-unknown-fields": true}"#,
            "required: [spec]",
        ] {
            assert!(parse("a.json", text.as_bytes()).is_ok(), "{text}");
        }
    }

    #[test]
    fn an_error_body_is_no_schema() {
        for text in [
            "",
            "[]",
            "null",
            "Error: try later",
            "\n<!DOCTYPE html>",
            r#"{"type": "object", "properties": {"#,
            r#"{"type": "object", "properties": ["spec"]}"#,
            r#"{"message": "try later"}"#,
            r#"{"error": "busy", "description": "try later"}"#,
            r#"{"type": "about:blank", "title": "Busy", "properties": {}}"#,
            r#"{"$schema": "https://a.example/ErrorModel.json", "status": 503}"#,
            r#"{"kind": "Status", "status": "Failure"}"#,
        ] {
            assert!(parse("a.json", text.as_bytes()).is_err(), "{text}");
        }
    }
}
