//! Builds the booleans, numbers and strings that a schema accepts.
//!
//! The iterators here are lazy, since most callers take one value, and a search for text draws on a
//! budget.

use std::collections::HashSet;
use std::iter;

use super::builder::{SampleBuilder, SampleTarget};
use super::nodes::{number_node, type_of};
use super::shape::{SizeRange, patterns, possible_lengths, with_all_of};
use super::text::TextOutcome;
use crate::schema::{Schema, Type};
use crdvet_base::format;
use crdvet_yaml::{Node, Number, Value};

/// The longest text that is built, and the most that the variations of one text may add up to.
const CHARACTER_BUDGET: usize = 1 << 20;
/// How many values of the preferred schema's `enum` are tried before any others.
const TRIED_PREFERRED_VALUES: usize = 8;

impl SampleBuilder {
    /// Finds short text of one of the lengths, which matches the schema's patterns and not the
    /// `avoided` one.
    pub fn text(
        &self,
        schema: &Schema<'_>,
        avoided: Option<&str>,
        lengths: SizeRange,
    ) -> TextOutcome {
        if lengths.is_empty() {
            return TextOutcome::Impossible;
        }
        if *lengths.start() > CHARACTER_BUDGET {
            return TextOutcome::Unknown;
        }
        let required = patterns(schema);
        if required.is_empty() && avoided.is_none() {
            let length = 1.clamp(*lengths.start(), *lengths.end());
            return TextOutcome::Found("a".repeat(length));
        }
        self.text_finder.find(&required, avoided, lengths)
    }

    /// Builds up to `count` different values of that type which the schema accepts, the plainest
    /// first.
    ///
    /// Lists and objects are among them only if an `enum` names them.
    pub fn scalars<'s>(
        &'s self,
        target: SampleTarget<'s, '_>,
        value_type: Type,
        count: usize,
    ) -> impl Iterator<Item = Node> {
        let mut seen = HashSet::new();
        self.candidates(target, value_type, count)
            .filter(move |value| type_of(value) == value_type && self.accepts(target.schema, value))
            .filter(move |value| seen.insert(value.clone()))
            .take(count)
    }

    /// Returns values that are worth validating against the schema.
    fn candidates<'s>(
        &'s self,
        target: SampleTarget<'s, '_>,
        value_type: Type,
        count: usize,
    ) -> Box<dyn Iterator<Item = Node> + 's> {
        let schema = target.schema;
        for part in with_all_of(schema) {
            if !part.enum_values.is_empty() {
                return Box::new(part.enum_values.iter().cloned());
            }
        }
        let preferred_enum = match target.preferred {
            Some(preferred) => preferred.enum_values,
            None => &[],
        };
        let preferred = preferred_enum.iter().take(TRIED_PREFERRED_VALUES).cloned();
        match value_type {
            Type::Boolean => {
                let both = [Value::Bool(true), Value::Bool(false)];
                Box::new(both.into_iter().map(Node::from))
            }
            Type::Integer | Type::Number => {
                Box::new(preferred.chain(candidate_numbers(schema, value_type, count)))
            }
            Type::String => Box::new(preferred.chain(self.candidate_strings(schema, count))),
            _ => Box::new(iter::empty()),
        }
    }

    /// Returns the example of the format, then text for the schema's patterns and for those of each
    /// alternative. Each is followed by its variations.
    fn candidate_strings<'s>(
        &'s self,
        schema: &'s Schema<'_>,
        count: usize,
    ) -> impl Iterator<Item = Node> {
        let example = format::named(schema.format).map(|format| format.example.to_owned());
        let alternatives = schema.any_of.iter().chain(&schema.one_of);
        let matching = iter::once(schema)
            .chain(alternatives)
            .filter_map(move |part| self.text(part, None, possible_lengths(schema)).into_text());
        example
            .into_iter()
            .chain(matching)
            .flat_map(move |base| with_variations(base, count))
            .map(|text| Node::from(text.as_str()))
    }
}

/// Returns the text, and then `count` rounds of variations of it.
fn with_variations(base: String, count: usize) -> impl Iterator<Item = String> {
    let rounds = count.min(CHARACTER_BUDGET / (base.len() + 1));
    iter::once(base.clone()).chain((1..=rounds).flat_map(move |round| variations(&base, round)))
}

/// Marks the text with the round's number, in letters and in digits. The mark replaces the end of
/// the text, follows it or precedes it, since a pattern or a length limit may allow only one of
/// these.
fn variations(base: &str, round: usize) -> Vec<String> {
    let mut texts = Vec::new();
    for mark in [in_letters(round), round.to_string()] {
        let stem_end = base.floor_char_boundary(base.len().saturating_sub(mark.len()));
        let stem = &base[..stem_end];
        texts.push(format!("{stem}{mark}"));
        texts.push(format!("{base}{mark}"));
        texts.push(format!("{mark}{base}"));
    }
    texts
}

/// Writes the number in base 26, with the lowest digit first.
fn in_letters(mut number: usize) -> String {
    let mut letters = String::new();
    loop {
        letters.push(char::from(b'a' + (number % 26) as u8));
        number /= 26;
        if number == 0 {
            return letters;
        }
    }
}

/// Returns numbers that step away from 1 and from each bound, and then two that lie between the
/// bounds.
fn candidate_numbers(
    schema: &Schema<'_>,
    value_type: Type,
    count: usize,
) -> impl Iterator<Item = Node> + use<> {
    let parts = with_all_of(schema);
    let multiple_of = parts.iter().find_map(|part| part.multiple_of);
    let step = match multiple_of.map(Number::as_f64) {
        Some(step) if step > 0.0 => step,
        _ if value_type == Type::Integer => 1.0,
        _ => 0.5,
    };
    let bounds: Vec<f64> = parts
        .iter()
        .flat_map(|part| [part.minimum, part.maximum])
        .flatten()
        .map(Number::as_f64)
        .collect();
    let between = match bounds[..] {
        [low, high, ..] => vec![low + (high - low) * 0.5, low + (high - low) * 0.25],
        _ => Vec::new(),
    };
    // Some steps land on numbers of the other type, or outside the bounds.
    let steps = count.saturating_mul(2) + 8;
    iter::once(1.0)
        .chain(bounds)
        .flat_map(move |start| multiples_around(start, step, steps))
        .chain(between)
        .filter_map(number_node)
}

/// Returns that many multiples of `step` upwards from `start`, and then as many downwards.
fn multiples_around(start: f64, step: f64, count: usize) -> impl Iterator<Item = f64> {
    let first = (start / step).ceil();
    let upwards = (0..count).map(move |index| (first + index as f64) * step);
    let downwards = (0..count).map(move |index| (first - index as f64) * step);
    upwards.chain(downwards)
}
