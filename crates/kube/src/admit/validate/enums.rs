//! Checks `enum`, as kube-openapi's `basicCommonValidator` does.

use std::collections::HashSet;

use super::{Validator, to_go_int};
use crate::admit::ViolationKind;
use crate::schema::Schema;
use crdvet_base::wording::{closest, code, did_you_mean, is_sure_typo_in_value, one_of};
use crdvet_yaml::{Node, Number, Text, Value};

/// An enum with up to so many values is always scanned.
const VALUES_WITHOUT_INDEX: usize = 64;
/// Scanning so many values of an enum counts as one step of validation.
const COMPARISONS_PER_STEP: usize = 8;

/// What the validator remembers of an enum that has more than [`VALUES_WITHOUT_INDEX`] values.
///
/// Without an index, a long list of strings under a long enum would take the product of their
/// lengths to check. Building the index costs more than one scan, so it waits until the enum is
/// used a second time.
pub(super) enum LongEnum {
    UsedOnce,
    Indexed(HashSet<Text>),
}

impl Validator<'_> {
    pub(super) fn check_enum(&mut self, value: &Node, schema: &Schema<'_>) {
        if schema.enum_values.is_empty() || self.is_in_enum(value, schema) {
            return;
        }
        let allowed = one_of(schema.enum_values.iter().map(Node::unquoted));
        let predicate = format!("is {}, but must be {allowed}", code(value.unquoted()));
        let violation = self.report(ViolationKind::Enum, schema, "enum", predicate);
        if let Some(text) = value.as_str()
            && let Some(meant) = closest(text, allowed_strings(schema))
        {
            let is_sure = is_sure_typo_in_value(text, meant, allowed_strings(schema));
            violation.help = Some(did_you_mean(text, meant).sure_if(is_sure));
        }
    }

    fn is_in_enum(&mut self, value: &Node, schema: &Schema<'_>) -> bool {
        if schema.enum_values.len() > VALUES_WITHOUT_INDEX
            && let Some(text) = value.as_str()
            && let Some(strings) = self.enum_index(schema)
        {
            return strings.contains(text);
        }
        self.steps += schema.enum_values.len() / COMPARISONS_PER_STEP;
        schema
            .enum_values
            .iter()
            .any(|allowed| matches_enum_value(value, allowed))
    }

    /// Returns the strings of a long enum as a set, or `None` the first time that it is asked for.
    fn enum_index(&mut self, schema: &Schema<'_>) -> Option<&HashSet<Text>> {
        let id = schema.node.id();
        match self.long_enums.get(&id) {
            None => {
                self.long_enums.insert(id, LongEnum::UsedOnce);
            }
            Some(LongEnum::UsedOnce) => {
                let strings = allowed_strings(schema).map(Text::from).collect();
                self.long_enums.insert(id, LongEnum::Indexed(strings));
            }
            Some(LongEnum::Indexed(_)) => {}
        }
        match self.long_enums.get(&id)? {
            LongEnum::UsedOnce => None,
            LongEnum::Indexed(strings) => Some(strings),
        }
    }
}

fn allowed_strings<'a>(schema: &Schema<'a>) -> impl Iterator<Item = &'a str> {
    schema.enum_values.iter().filter_map(Node::as_str)
}

/// Whether the value counts as this entry of an enum. Null matches nothing.
///
/// The server converts the value to the entry's Go type before it compares them. So 1.5 matches the
/// entry 1, and 65 matches the entry "A".
fn matches_enum_value(value: &Node, allowed: &Node) -> bool {
    match (&value.value, &allowed.value) {
        (Value::Null, _) => false,
        (Value::Number(Number::Int(code_point)), Value::String(text)) => {
            let character = u32::try_from(*code_point)
                .ok()
                .and_then(char::from_u32)
                .unwrap_or(char::REPLACEMENT_CHARACTER);
            text.chars().eq([character])
        }
        (Value::Number(Number::Int(integer)), Value::Number(Number::Int(other))) => {
            integer == other
        }
        (Value::Number(number), Value::Number(Number::Int(integer))) => {
            to_go_int(number.as_f64()) == *integer
        }
        (Value::Number(number), Value::Number(other)) => number.as_f64() == other.as_f64(),
        _ => value == allowed,
    }
}
