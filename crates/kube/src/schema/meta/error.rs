//! The ways in which a value can fail to decode into a Go type, and the words for them.

use std::fmt;

use serde_json::Value as Json;

use crate::schema::Type;
use crdvet_base::capped;
use crdvet_base::limits::LISTED_ERROR_BYTES;
use crdvet_base::wording::{Help, closest, code, is_sure_typo, one_of, series, suggest_or};
use crdvet_yaml::{Entry, Node, Pointer, Step, Value};

/// A part of a document that does not fit its Go type.
#[derive(Debug)]
pub struct DecodeError<'a> {
    /// The value at fault. For an unknown key that is its value, and for a missing key the object.
    pub node: &'a Node,
    pub pointer: Pointer,
    pub kind: DecodeErrorKind<'a>,
}

#[derive(Debug)]
pub enum DecodeErrorKind<'a> {
    UnknownKey {
        key: &'a str,
        parent: &'a Node,
        /// The field that the key is likely a misspelling of.
        suggestion: Option<&'static str>,
        /// Whether no other field can have been meant.
        is_sure: bool,
    },
    BadValue(Expected),
    MissingKey {
        key: String,
    },
    /// The document is too large to list all its errors. This error is at the root.
    TooLarge,
}

/// What a value must be.
#[derive(Debug)]
pub enum Expected {
    Types(Vec<Type>),
    /// An integer from the first number to the second.
    IntegerIn(Json, Json),
    Time,
    Base64,
    OneOf(Vec<String>),
    Quantity,
}

/// Ends the sentence "it must be …".
impl fmt::Display for Expected {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Types(types) => out.write_str(&series(types.iter().map(describe_type), "or")),
            Self::IntegerIn(least, most) => write!(out, "an integer from {least} to {most}"),
            Self::Time => out.write_str("a time such as 2006-01-02T15:04:05Z"),
            Self::Base64 => out.write_str("base64"),
            Self::OneOf(options) => out.write_str(&one_of(options)),
            Self::Quantity => out.write_str("a quantity such as `100m`, `0.5` or `64Mi`"),
        }
    }
}

fn describe_type(expected: &Type) -> &'static str {
    match expected {
        Type::Array => "a list",
        Type::Boolean => "`true` or `false`",
        _ => expected.described(),
    }
}

impl Expected {
    /// Says what to write in place of the value.
    pub fn help(&self, value: &Node) -> Help {
        let Self::Types(types) = self else {
            return format!("write {self}").into();
        };
        match (&value.value, types.as_slice()) {
            (Value::Bool(_) | Value::Number(_), _) if types.contains(&Type::String) => {
                Help::quote()
            }
            (Value::String(text), [Type::Boolean, ..]) if text.parse::<bool>().is_ok() => {
                "remove the quotes".into()
            }
            (Value::String(text), [Type::Number | Type::Integer])
                if text.parse::<f64>().is_ok() =>
            {
                "remove the quotes".into()
            }
            (Value::String(text), [Type::Array]) => {
                format!("write {}", code(format!("[{text}]"))).into()
            }
            _ => format!("write {self}").into(),
        }
    }
}

impl<'a> DecodeError<'a> {
    /// Makes the error for an entry of `parent`. `pointer` ends in the entry's key. It suggests the
    /// closest of the known keys that `parent` lacks.
    pub(crate) fn unknown_key(
        parent: &'a Node,
        entry: &'a Entry,
        pointer: Pointer,
        known_keys: &[&'static str],
    ) -> Self {
        let lacking = known_keys
            .iter()
            .copied()
            .filter(|name| parent.get(name).is_none());
        let suggestion = closest(&entry.key, lacking);
        let is_sure = suggestion
            .is_some_and(|meant| is_sure_typo(&entry.key, meant, known_keys.iter().copied()));
        Self {
            node: &entry.value,
            pointer,
            kind: DecodeErrorKind::UnknownKey {
                key: &entry.key,
                parent,
                suggestion,
                is_sure,
            },
        }
    }

    pub(crate) fn too_large(root: &'a Node) -> Self {
        Self {
            node: root,
            pointer: Pointer::default(),
            kind: DecodeErrorKind::TooLarge,
        }
    }

    /// Names the value for a message, by its last key and the indexes after that. The excerpt
    /// under the message shows the rest of its path.
    pub fn subject(&self) -> String {
        let steps = self.pointer.steps();
        match steps.iter().rposition(|step| matches!(step, Step::Key(_))) {
            Some(last_key) => code(steps.iter().skip(last_key).cloned().collect::<Pointer>()),
            None => "the document".to_owned(),
        }
    }

    /// Ends a sentence that starts with the name of the value at `pointer`.
    pub fn predicate(&self) -> String {
        match &self.kind {
            DecodeErrorKind::UnknownKey { .. } => "is an unknown field".to_owned(),
            DecodeErrorKind::BadValue(expected) => {
                format!("is {}, but must be {expected}", self.node.describe())
            }
            DecodeErrorKind::MissingKey { key } => format!("lacks the required field `{key}`"),
            DecodeErrorKind::TooLarge => format!(
                "is so large that listing all its faulty fields could take more than the limit of {} MiB",
                LISTED_ERROR_BYTES >> 20
            ),
        }
    }

    pub fn help(&self) -> Help {
        match &self.kind {
            DecodeErrorKind::UnknownKey {
                key,
                suggestion,
                is_sure,
                ..
            } => suggest_or(key, *suggestion, "remove it, or check its indentation")
                .sure_if(*is_sure),
            DecodeErrorKind::TooLarge => capped::HELP.into(),
            DecodeErrorKind::MissingKey { key } => format!("add `{key}`").into(),
            DecodeErrorKind::BadValue(expected) => expected.help(self.node),
        }
    }
}

/// Whether a list of the document's errors could pass the memory limit, were each value one.
pub(crate) fn is_too_large_to_list_errors(root: &Node) -> bool {
    most_error_bytes(root, 0) > LISTED_ERROR_BYTES
}

/// Each error holds the path to its value, and the path of this node takes `path_bytes`.
fn most_error_bytes(node: &Node, path_bytes: usize) -> usize {
    const BYTES_OF_ONE_ERROR: usize = 400;
    let child_path_bytes = path_bytes + size_of::<Step>();
    let mut total = BYTES_OF_ONE_ERROR + path_bytes;
    for entry in node.entries() {
        let bytes = most_error_bytes(&entry.value, child_path_bytes + entry.key.len());
        total = total.saturating_add(bytes);
    }
    for item in node.items() {
        total = total.saturating_add(most_error_bytes(item, child_path_bytes));
    }
    total
}
