//! Says what is wrong with a value that does not decode, and guesses what was meant.

use super::tables::{Shape, Struct};
use crate::admit::{Violation, ViolationKind};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{closest, code, did_you_mean};
use crdvet_yaml::{Node, Pointer, Value};

pub fn wrong_type(node: &Node, shape: Shape, path: &Pointer) -> Violation {
    let (expected, example) = match shape {
        Shape::Bool => ("a boolean", "write `true` or `false`, without quotes"),
        Shape::Int32 => (
            "a 32-bit integer",
            "write a whole number up to 2147483647, without quotes",
        ),
        Shape::Int64 => ("a 64-bit integer", "write a whole number, without quotes"),
        Shape::String => ("a string", "write one line or block of text"),
        Shape::Bytes => ("base64", "encode it with `base64 -w0`"),
        Shape::Quantity => ("a quantity", "write it like `500m`, `2`, `128Mi` or `1G`"),
        Shape::IntOrString => (
            "a 32-bit integer or a string",
            "write a whole number, or text in quotes",
        ),
        Shape::Time => ("a time", "write it like `2024-01-31T12:00:00Z`"),
        Shape::MicroTime => (
            "a time with microseconds",
            "write it like `2024-01-31T12:00:00.000000Z`",
        ),
        Shape::List(_) => ("a list", "start each item with `- `"),
        Shape::Any | Shape::Map(_) | Shape::Struct(_) => (
            "an object",
            "write `key: value` lines, with no `- ` before them",
        ),
    };
    let help = match (&node.value, shape) {
        (Value::Bool(_) | Value::Number(_), Shape::String) => "put it in quotes",
        _ => example,
    };
    let predicate = match shape {
        // It may be a secret.
        Shape::Bytes => "is not base64".to_owned(),
        _ => format!("is {}, but must be {expected}", node.describe()),
    };
    Violation::new(ViolationKind::Type, path, predicate).help(help)
}

/// `holders` are the structs on the way to `path`, each with the length of its own path.
pub fn unknown_field(
    key: &str,
    path: &Pointer,
    holders: &[(Struct, usize)],
    kube: KubeVersion,
) -> Violation {
    let (title, fields) = holders
        .last()
        .map(|(it, _)| (it.title(), it.fields(kube)))
        .unwrap_or_default();
    let has_key = |holder: Struct| {
        holder
            .field(key, kube)
            .is_some_and(|(_, life)| life.may_include(kube))
    };
    let below = || {
        let holds_key =
            |(_, shape): &&(_, Shape)| matches!(shape, Shape::Struct(inner) if has_key(*inner));
        fields
            .iter()
            .find(holds_key)
            .map(|(name, _)| format!("move it under {}", code(name)))
    };
    let above = || {
        let (_, length) = holders.iter().rev().find(|(holder, _)| has_key(*holder))?;
        let home: Pointer = path.steps().iter().take(*length).cloned().collect();
        Some(if home.is_root() {
            "move it to the top level".to_owned()
        } else {
            format!("move it up to `{home}`")
        })
    };
    let suggestion = closest(key, fields.iter().map(|(name, _)| *name));
    let help = suggestion.map(|meant| did_you_mean(key, meant));
    let help = help.or_else(|| Some(format!("{}, or remove it", below().or_else(above)?).into()));
    let help =
        help.or_else(|| (title == "LabelSelector").then(|| "move it under `matchLabels`".into()));
    Violation {
        suggestion: suggestion.map(Into::into),
        ..Violation::new(
            ViolationKind::UnknownField,
            &path.join(key),
            format!("is not a field of {title}"),
        )
        .help(help.unwrap_or_else(|| "remove it".into()))
    }
}
