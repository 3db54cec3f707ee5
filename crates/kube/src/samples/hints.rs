//! The names and constants that a CEL rule or a combinator mentions.

use std::collections::HashSet;

use super::nodes::number_node;
use crate::schema::Schema;
use crdvet_cel::{Form, Key, Term};
use crdvet_yaml::{Node, Value};

/// How many of the strings, and how many of the numbers, are tried.
const TRIED_CONSTANTS: usize = 8;
/// A larger number is not tried as the size of a string, a list or a map.
const LARGEST_SIZE: f64 = 4096.0;

/// Tells an [`Editor`](super::Editor) which fields are worth varying, and to which values.
#[derive(Default)]
pub struct Hints {
    field_names: HashSet<String>,
    constants: Vec<Node>,
}

impl Hints {
    /// Collects the hints of CEL rules.
    pub fn of_rules<'t>(rules: impl IntoIterator<Item = &'t Term>) -> Self {
        let mut hints = Self::default();
        for term in rules.into_iter().flat_map(Term::walk) {
            match &term.form {
                Form::Select { name, .. } => {
                    hints.field_names.insert(name.to_string());
                }
                Form::Literal(literal) => hints.add_literal(literal),
                _ => {}
            }
        }
        hints
    }

    /// Collects the hints of the schema's `allOf`, `anyOf`, `oneOf` and `not`.
    pub fn of_combinators(schema: &Schema<'_>) -> Self {
        let mut hints = Self::default();
        for (_, branch) in schema.branches() {
            branch.walk(&mut |site| hints.add_keywords(site.schema));
        }
        hints
    }

    fn add_literal(&mut self, literal: &Key) {
        match literal {
            Key::String(text) => {
                // A string may name a field too, as in `'size' in self`.
                self.field_names.insert(text.to_string());
                self.constants.push(Node::from(&**text));
            }
            Key::Int(integer) => self.constants.push(Node::from(*integer)),
            Key::Uint(integer) => self.constants.extend(number_node(*integer as f64)),
            Key::Double(bits) => self.constants.extend(number_node(f64::from_bits(*bits))),
            _ => {}
        }
    }

    fn add_keywords(&mut self, schema: &Schema<'_>) {
        let required = schema.required.iter().map(Node::text);
        for name in schema.property_names().chain(required) {
            self.field_names.insert(name.to_owned());
        }
        self.constants.extend_from_slice(schema.enum_values);
        for bound in [schema.minimum, schema.maximum].into_iter().flatten() {
            self.constants.push(Value::Number(bound).into());
        }
        let sizes = [
            schema.min_length,
            schema.max_length,
            schema.min_items,
            schema.max_items,
            schema.min_properties,
            schema.max_properties,
        ];
        for size in sizes.into_iter().flatten() {
            self.constants.push(size.into());
        }
    }

    pub(super) fn mentions(&self, field_name: &str) -> bool {
        self.field_names.contains(field_name)
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.constants
            .iter()
            .filter_map(Node::as_str)
            .take(TRIED_CONSTANTS)
    }

    /// Returns each mentioned number, and those on either side of it.
    pub(super) fn numbers(&self) -> impl Iterator<Item = f64> {
        self.constants
            .iter()
            .filter_map(Node::as_number)
            .take(TRIED_CONSTANTS)
            .map(|number| number.as_f64())
            .flat_map(|number| [number + 1.0, number, number - 1.0])
    }

    /// Returns those of the numbers that may be meant as a size. Sizes below 2 are tried without a
    /// hint.
    pub(super) fn sizes(&self) -> impl Iterator<Item = usize> {
        self.numbers()
            .filter(|size| (2.0..=LARGEST_SIZE).contains(size))
            .map(|size| size as usize)
    }
}
