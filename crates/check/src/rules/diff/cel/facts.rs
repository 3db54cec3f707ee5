//! Questions about an object, and whether some object gives a set of answers.

use std::cmp::Ordering;

use super::held::Held;
use crate::rules::diff::shape::size_range;
use crdvet_cel::{Key, Term};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Node, Number};

/// Up to here, a float holds each integer and its neighbours.
const LARGEST_EXACT: f64 = (1_u64 << 52) as f64;

#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    New,
    Old,
    /// A macro's variable, by its position.
    Variable(usize),
}

#[derive(Clone, PartialEq)]
pub struct Path<'t> {
    pub root: Root,
    pub names: Vec<&'t str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Constant<'t> {
    Bool(bool),
    Number(f64),
    Text(&'t str),
}

/// What a term gives, as far as that is known.
#[derive(Clone, PartialEq)]
pub enum Operand<'t> {
    Failure,
    Constant(Constant<'t>),
    EmptyList,
    Optional(Option<Path<'t>>),
    At(Path<'t>),
    SizeOf(Path<'t>),
    /// The value of this term, inside macros with so many variables.
    Other(&'t Term, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Equal,
    Less,
}

#[derive(Clone, PartialEq)]
pub enum Question<'t> {
    IsPresent(Path<'t>),
    /// Whether `<` works on a value that may be a number or a string.
    IsOrdered(Path<'t>),
    /// As in `Operand::Other`.
    HasValue(&'t Term, usize),
    Holds(Operand<'t>, Order, Operand<'t>),
}

pub type Fact<'t> = (Question<'t>, bool);

impl<'t> Constant<'t> {
    pub fn of_literal(literal: &'t Key) -> Option<Self> {
        match literal {
            Key::Bool(value) => Some(Self::Bool(*value)),
            Key::Int(value) => Self::number(*value as f64),
            Key::Uint(value) => Self::number(*value as f64),
            Key::Double(bits) => Self::number(f64::from_bits(*bits)),
            Key::String(text) => Some(Self::Text(text)),
            Key::Other(_) => None,
        }
    }

    pub fn of_node(node: &'t Node) -> Option<Self> {
        let number = || Self::number(node.as_number()?.as_f64());
        node.as_bool()
            .map(Self::Bool)
            .or(node.as_str().map(Self::Text))
            .or_else(number)
    }

    fn number(value: f64) -> Option<Self> {
        (value.abs() < LARGEST_EXACT).then_some(Self::Number(value))
    }
}

impl Order {
    /// None unless both are numbers, for `Less`.
    pub fn holds(self, left: Constant<'_>, right: Constant<'_>) -> Option<bool> {
        match (self, left, right) {
            (Self::Equal, ..) => Some(left == right),
            (Self::Less, Constant::Number(left), Constant::Number(right)) => {
                left.partial_cmp(&right).map(Ordering::is_lt)
            }
            (Self::Less, ..) => None,
        }
    }
}

/// Of `a < b`, `b < a` and `a == b`, at most one is true.
pub fn is_ordered_once(facts: &[Fact<'_>], pair: [&Operand<'_>; 2]) -> bool {
    let is_true_of_pair = |fact: &&Fact<'_>| matches!(fact, (Question::Holds(left, _, right), true) if [[left, right], [right, left]].contains(&pair));
    facts.iter().filter(is_true_of_pair).count() <= 1
}

/// Whether some value of the subject gives each answer that compares it with a constant.
pub fn has_value<'t>(facts: &[Fact<'t>], subject: &Operand<'t>, held: Held<'_, 't>) -> bool {
    let comparison = |(question, answer): &Fact<'t>| match question {
        Question::Holds(left, order, Operand::Constant(right)) if left == subject => {
            Some((*order, *right, false, *answer))
        }
        Question::Holds(Operand::Constant(left), order, right) if right == subject => {
            Some((*order, *left, true, *answer))
        }
        _ => None,
    };
    let comparisons: Vec<_> = facts.iter().filter_map(comparison).collect();
    // None stands for a value that equals no constant.
    let fits = |value: Option<Constant<'_>>| {
        comparisons
            .iter()
            .all(|&(order, constant, is_swapped, answer)| match value {
                Some(value) if is_swapped => order
                    .holds(constant, value)
                    .is_none_or(|holds| holds == answer),
                Some(value) => order
                    .holds(value, constant)
                    .is_none_or(|holds| holds == answer),
                None => order == Order::Less || !answer,
            })
    };
    let constants: Vec<_> = comparisons
        .iter()
        .map(|&(_, constant, ..)| constant)
        .collect();
    candidates(subject, held, &constants).into_iter().any(fits)
}

/// A value for each way in which the subject can relate to the constants.
fn candidates<'t>(
    subject: &Operand<'t>,
    held: Held<'_, 't>,
    constants: &[Constant<'t>],
) -> Vec<Option<Constant<'t>>> {
    let (old, default) = match held {
        Held::Value { fit, .. } => (
            Some(fit.old),
            fit.new
                .and_then(|new| new.default)
                .filter(|&new| Some(new) != fit.old.default),
        ),
        _ => (None, None),
    };
    let bound = |bound: Option<Number>, none| bound.map_or(none, Number::as_f64);
    let is_numeric = constants
        .iter()
        .all(|constant| matches!(constant, Constant::Number(_)));
    let mut values = match (subject, old) {
        (Operand::SizeOf(_), _) => {
            let sizes = old
                .filter(|_| default.is_none())
                .map_or(0..=usize::MAX, sizes);
            return numbers(
                constants,
                [*sizes.start() as f64, *sizes.end() as f64],
                true,
            );
        }
        (_, Some(old)) if !old.enum_values.is_empty() => {
            old.enum_values.iter().map(Constant::of_node).collect()
        }
        (_, Some(old)) if matches!(old.ty, Type::Integer | Type::Number) => {
            let bounds = [bound(old.minimum, f64::MIN), bound(old.maximum, f64::MAX)];
            numbers(constants, bounds, old.ty == Type::Integer)
        }
        _ if is_numeric => numbers(constants, [f64::MIN, f64::MAX], false),
        _ => constants.iter().copied().map(Some).chain([None]).collect(),
    };
    values.extend(default.map(Constant::of_node));
    values
}

fn sizes(schema: &Schema<'_>) -> std::ops::RangeInclusive<usize> {
    match schema.ty {
        Type::Array => size_range(schema, |schema| [schema.min_items, schema.max_items]),
        Type::Object if schema.values().is_some() => size_range(schema, |schema| {
            [schema.min_properties, schema.max_properties]
        }),
        // The size of base64 text is that of its bytes.
        Type::String if schema.format != "byte" => {
            size_range(schema, |schema| [schema.min_length, schema.max_length])
        }
        _ => 0..=usize::MAX,
    }
}

fn numbers<'t>(
    constants: &[Constant<'_>],
    bounds: [f64; 2],
    is_whole: bool,
) -> Vec<Option<Constant<'t>>> {
    let [least, most] = if is_whole {
        bounds.map(f64::trunc)
    } else {
        bounds
    };
    let written = constants.iter().filter_map(|constant| match constant {
        Constant::Number(number) => Some(*number),
        _ => None,
    });
    let around = |number: f64| match is_whole {
        true => [number.ceil() - 1.0, number.floor(), number.floor() + 1.0],
        false => [number.next_down(), number, number.next_up()],
    };
    let inside = written
        .flat_map(around)
        .filter(|number| (least..=most).contains(number));
    inside
        .chain([least, most])
        .map(|number| Some(Constant::Number(number)))
        .collect()
}
