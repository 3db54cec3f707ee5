//! Values that keep the rest of a rule from hiding a read.
//!
//! CEL ignores an error in one operand of `||` if another is true, and in one of `&&` if another is
//! false. So `!self.enabled || self.replicas % 2 == 1` fails for a missing `enabled` only when
//! `replicas` is even. To get there, the other fields that the rule uses are given other values.

use std::collections::VecDeque;

use super::reads::{Path, Reads};
use super::trial::schema_at;
use crdvet_kube::samples::{SampleBuilder, SampleTarget};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Map, Node, Value};

/// The search is bounded by these, since the combinations grow exponentially with the fields.
const VARIED_FIELDS: usize = 8;
const VALUES_PER_FIELD: usize = 8;
const COMBINATIONS: usize = 128;

/// How many values are taken from a field's schema, beside those that the rule's constants suggest.
const PLAIN_VALUES: usize = 3;

/// A larger constant is not tried as the length of a string or a list.
const LONGEST: usize = 64;

/// A field, and the values to try in it.
pub struct VariedField<'r> {
    path: &'r Path,
    values: Vec<Node>,
}

/// One field set to one value.
#[derive(Clone, Copy)]
pub struct Assignment<'v> {
    pub path: &'v Path,
    pub value: &'v Node,
}

/// The fields that the rule reads or tests, other than the `omitted` one and what lies above or
/// below it.
pub fn varied_fields<'r>(
    reads: &'r Reads<'_>,
    omitted: &Path,
    schema: &Schema<'_>,
    builder: &SampleBuilder,
) -> Vec<VariedField<'r>> {
    let mut fields: Vec<VariedField<'_>> = Vec::new();
    for path in reads
        .required
        .iter()
        .map(|(path, _)| path)
        .chain(&reads.tested)
    {
        if fields.len() == VARIED_FIELDS {
            break;
        }
        let is_related = path.starts_with(omitted) || omitted.starts_with(path);
        if is_related || fields.iter().any(|field| field.path == path) {
            continue;
        }
        if let Some(field_schema) = schema_at(schema, path) {
            fields.push(VariedField {
                path,
                values: values_for(field_schema, &reads.constants, builder),
            });
        }
    }
    fields
}

/// Ways to set some of the fields. Those that set fewer come first, since they make the clearer
/// example.
pub fn combinations<'v>(fields: &'v [VariedField<'_>]) -> Vec<Vec<Assignment<'v>>> {
    let mut found = Vec::new();
    // Each entry is a combination, and the position of the first field that it may still be
    // extended with.
    let mut pending = VecDeque::from([(Vec::new(), 0)]);
    while let Some((shorter, first_free)) = pending.pop_front() {
        for (position, field) in fields.iter().enumerate().skip(first_free) {
            for value in &field.values {
                if found.len() == COMBINATIONS {
                    return found;
                }
                let mut longer = shorter.clone();
                longer.push(Assignment {
                    path: field.path,
                    value,
                });
                found.push(longer.clone());
                pending.push_back((longer, position + 1));
            }
        }
    }
    found
}

/// Values that the schema accepts: those at and around the rule's constants, and then a few plain
/// ones.
fn values_for(schema: &Schema<'_>, constants: &[Node], builder: &SampleBuilder) -> Vec<Node> {
    builder.reset_budget();
    let target = SampleTarget::of(schema);
    let numbers = numbers_around(constants);
    let sizes = numbers
        .iter()
        .filter_map(|number| usize::try_from(*number).ok());
    let sizes = sizes.filter(|size| *size <= LONGEST).chain([0, 1]);

    let mut ideas: Vec<Node> = Vec::new();
    match schema.ty {
        Type::Integer | Type::Number => {
            ideas.extend(numbers.iter().map(|number| Node::from(*number)))
        }
        Type::String => {
            ideas.extend(
                constants
                    .iter()
                    .filter(|constant| constant.as_str().is_some())
                    .cloned(),
            );
            ideas.extend(sizes.map(|size| Node::from("a".repeat(size).as_str())));
        }
        Type::Array => ideas.extend(sizes.filter_map(|size| builder.list(target, None, size))),
        Type::Object => {
            ideas.push(Value::Map(Map::default()).into());
            // The entries of a map count for `size`. An object's own fields are varied one by one.
            if schema.properties.is_empty() {
                ideas.extend(sizes.filter_map(|size| builder.object(target, size)));
            }
        }
        _ => {}
    }

    let mut values = Vec::new();
    for idea in ideas {
        if values.len() < VALUES_PER_FIELD
            && !values.contains(&idea)
            && builder.accepts(schema, &idea)
        {
            values.push(idea);
        }
    }
    for plain in builder
        .scalars(target, schema.ty, PLAIN_VALUES)
        .chain(builder.sample(target))
    {
        if !values.contains(&plain) {
            values.push(plain);
        }
    }
    values
}

/// Whichever way a number is compared with a constant, one of these makes the comparison go the
/// other way.
fn numbers_around(constants: &[Node]) -> Vec<i64> {
    let mut numbers = Vec::new();
    for constant in constants
        .iter()
        .filter_map(Node::as_i64)
        .take(VALUES_PER_FIELD)
    {
        numbers.extend([
            constant,
            constant.saturating_add(1),
            constant.saturating_sub(1),
        ]);
    }
    numbers
}
