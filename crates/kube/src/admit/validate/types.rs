//! Checks `type`, `nullable` and `x-kubernetes-int-or-string`, as kube-openapi's `typeValidator`
//! does.

use super::numbers::is_whole;
use super::{Purpose, Validator};
use crate::admit::ViolationKind;
use crate::schema::{Schema, Type};
use crdvet_base::wording::{Help, code};
use crdvet_yaml::{Node, Number, Value};

impl Validator<'_> {
    /// Reports a value of the wrong type. Returns whether the type is right.
    pub(super) fn check_type(&mut self, value: &Node, schema: &Schema<'_>) -> bool {
        if self.has_allowed_type(value, schema) {
            return true;
        }
        let (keyword, expected) = if self.enforces_int_or_string(schema) {
            (
                "x-kubernetes-int-or-string",
                "an integer or a string".to_owned(),
            )
        } else {
            ("type", describe_expected_type(value, schema))
        };
        let predicate = format!("is {}, but must be {expected}", value.describe());
        let violation = self.report(ViolationKind::Type, schema, keyword, predicate);
        violation.help = wrong_type_help(value, schema.ty);
        false
    }

    fn has_allowed_type(&self, value: &Node, schema: &Schema<'_>) -> bool {
        // A `type` that names no type is the CRD's fault, and is reported there.
        if schema.ty == Type::Invalid {
            return true;
        }
        let is_untyped = schema.ty == Type::Unset && !self.enforces_int_or_string(schema);
        let has_format = self.keeps_format(schema);
        if is_untyped && !has_format {
            return true;
        }
        let allows_integer = self.allows(schema, Type::Integer);
        let allows_number = self.allows(schema, Type::Number);
        // If the schema has a format and its type is not numeric, the server accepts any string or
        // list. It compares the format with the Go type of any other value.
        let allows_any_string_or_list = has_format && !allows_integer && !allows_number;
        match &value.value {
            Value::Null => schema.nullable || is_untyped,
            Value::Bool(_) => self.allows(schema, Type::Boolean),
            Value::Number(Number::Int(_)) => allows_integer || allows_number,
            Value::Number(number) => allows_number || (allows_integer && is_whole(number.as_f64())),
            Value::String(_) => self.allows(schema, Type::String) || allows_any_string_or_list,
            Value::List(_) => self.allows(schema, Type::Array) || allows_any_string_or_list,
            Value::Map(_) => self.allows(schema, Type::Object),
        }
    }

    /// Whether the schema names the type, either in `type` or through int-or-string.
    fn allows(&self, schema: &Schema<'_>, ty: Type) -> bool {
        if self.enforces_int_or_string(schema) {
            matches!(ty, Type::Integer | Type::String)
        } else {
            schema.ty == ty
        }
    }

    fn enforces_int_or_string(&self, schema: &Schema<'_>) -> bool {
        schema.int_or_string && self.purpose == Purpose::Resource
    }

    /// Whether the server's validator sees a `format` in the schema. For resources, the formats
    /// that it does not know are removed first, by
    /// `StripUnsupportedFormatsPostProcessorForVersion`.
    fn keeps_format(&self, schema: &Schema<'_>) -> bool {
        match self.purpose {
            Purpose::Default => !schema.format.is_empty(),
            Purpose::Resource => self.enforced_format(schema).is_some(),
        }
    }
}

/// Returns the end of the sentence "… but must be", for a value of the wrong type.
fn describe_expected_type(value: &Node, schema: &Schema<'_>) -> String {
    match schema.ty {
        Type::Unset => format!(
            "text, since the schema has the format {} and no type",
            code(schema.format)
        ),
        Type::Integer if matches!(value.as_number(), Some(Number::BigInt(_))) => {
            "within the range of int64".to_owned()
        }
        ty => ty.described().to_owned(),
    }
}

/// Returns advice for the usual slips in YAML: a missing value, missing quotes, and needless
/// quotes.
fn wrong_type_help(value: &Node, expected: Type) -> Option<Help> {
    match (&value.value, expected) {
        (Value::Null, _) => Some("give it a value, or leave it out".into()),
        (Value::Bool(_) | Value::Number(_), Type::String) => Some(Help::quote()),
        (Value::String(text), Type::Integer | Type::Number) if text.parse::<f64>().is_ok() => {
            Some("remove the quotes".into())
        }
        (Value::String(text), Type::Boolean) if text.parse::<bool>().is_ok() => {
            Some("remove the quotes".into())
        }
        _ => None,
    }
}
