//! Says why the server cannot decode a part of an object, and guesses what was meant.

use super::{EnclosingStruct, Position};
use crate::admit::{Violation, ViolationKind};
use crate::builtin::fault::ObjectFault;
use crate::builtin::tables::{GoField, Shape};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{Help, closest, code, did_you_mean, is_sure_typo};
use crdvet_yaml::{Node, Pointer, Value};

pub fn wrong_type(node: &Node, shape: Shape, path: &Pointer) -> Violation {
    let (expected, usual_help) = match shape {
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
        (Value::Bool(_) | Value::Number(_), Shape::String) => Help::quote(),
        _ => usual_help.into(),
    };
    let predicate = match shape {
        // The value is not shown, since it may be a secret.
        Shape::Bytes => "is not base64".to_owned(),
        _ => format!("is {}, but must be {expected}", node.describe()),
    };
    Violation::new(ViolationKind::Type, path, predicate).help(help)
}

/// Describes a field that the struct at `holder_path` has only in releases other than `kube`.
pub fn field_of_another_release(
    field: GoField,
    holder_path: &Pointer,
    kube: KubeVersion,
) -> Violation {
    let history = field.life.history(kube);
    let predicate = format!("is not a field in the target version: it {history}");
    Violation::new(
        ViolationKind::UnknownField,
        &holder_path.join(field.name),
        predicate,
    )
    .help(field.life.help(kube))
}

/// Describes a key that `holder`, the struct at `position`, has in no release.
pub fn unknown_field(key: &str, holder: &EnclosingStruct, position: &Position) -> ObjectFault {
    let title = holder.go_struct.title();
    let suggestion = closest(key, holder.fields.iter().map(|field| field.name));
    let mut is_explained = true;
    let help: Help = if let Some(meant) = suggestion {
        let names = holder.fields.iter().map(|field| field.name);
        did_you_mean(key, meant).sure_if(is_sure_typo(key, meant, names))
    } else if let Some(name) = inner_struct_with_key(key, holder) {
        format!("move it under {}, or remove it", code(name)).into()
    } else if let Some(path) = outer_struct_with_key(key, position) {
        if path.is_root() {
            "move it to the top level, or remove it".into()
        } else {
            format!("move it up to `{path}`, or remove it").into()
        }
    } else if title == "LabelSelector" {
        "move it under `matchLabels`".into()
    } else {
        is_explained = false;
        "remove it".into()
    };

    let predicate = format!("is not a field of {title}");
    let mut violation = Violation::new(
        ViolationKind::UnknownField,
        &position.path.join(key),
        predicate,
    )
    .help(help);
    violation.suggestion = suggestion.map(Into::into);
    ObjectFault {
        is_explained,
        ..violation.into()
    }
}

/// Returns the first field of `holder` that is a struct with the key: it is indented too little.
fn inner_struct_with_key(key: &str, holder: &EnclosingStruct) -> Option<&'static str> {
    for field in holder.fields.iter() {
        if let Shape::Struct(inner) = field.shape
            && inner.in_release(holder.fields.kube).find(key).is_some()
        {
            return Some(field.name);
        }
    }
    None
}

/// Returns the path of the nearest enclosing struct with the key: it is indented too much.
fn outer_struct_with_key(key: &str, position: &Position) -> Option<Pointer> {
    let outer = position
        .enclosing
        .iter()
        .rfind(|outer| outer.fields.find(key).is_some())?;
    Some(
        position
            .path
            .steps()
            .iter()
            .take(outer.depth)
            .cloned()
            .collect(),
    )
}
