//! The required fields of a kind whose other rules on values crdvet does not have.

use super::field::Field;
use crate::builtin::defaults::default_of;
use crate::builtin::tables::{GoField, Shape, Struct};

/// Reports the required fields that are missing in a value of this shape, at any depth.
pub fn check(value: Field<'_>, shape: Shape) {
    match shape {
        Shape::Struct(holder) => fields(value, holder),
        Shape::List(items) => {
            for item in value.items() {
                check(item, Shape::named(items));
            }
        }
        Shape::Map(values) => {
            for (_, entry) in value.entries() {
                check(entry, Shape::named(values));
            }
        }
        _ => {}
    }
}

fn fields(object: Field<'_>, holder: Struct) {
    for field in holder.in_release(object.kube()).iter() {
        // Metadata has its own rules, and the server does not take a status from a manifest.
        if matches!(field.name, "metadata" | "status") {
            continue;
        }
        let is_required = field.is_required && is_enforced(holder, field);
        if let Some(value) = object.find(field.name) {
            if is_required
                && matches!(field.shape, Shape::String | Shape::Bytes)
                && !field.is_pointer
            {
                value.required();
            }
            check(value, field.shape);
        } else if is_required
            && let Shape::Struct(inner) = field.shape
            && !field.is_pointer
        {
            // Go cannot tell an absent struct from an empty one, so only its fields can be missing.
            fields(object.get(field.name), inner);
        } else if is_required {
            object.get(field.name).required();
        }
    }
}

/// Whether the server rejects an object that lacks a field which its documentation calls required.
fn is_enforced(holder: Struct, field: GoField) -> bool {
    // Go cannot tell an absent number, flag or list from a zero one, and most zeros are valid.
    let can_be_told_absent = matches!(field.shape, Shape::String | Shape::Bytes | Shape::Struct(_));
    let is_overlooked = matches!(
        (holder.title(), field.name),
        ("HTTPHeader" | "Sysctl", "value")
            | ("Event", "involvedObject")
            | (
                "LabelSelectorRequirement" | "FieldSelectorRequirement",
                "operator"
            )
            | ("NodeSpec" | "ConfigMapNodeConfigSource", _)
    );
    can_be_told_absent && !is_overlooked && default_of(holder, field.name, None).is_none()
}
