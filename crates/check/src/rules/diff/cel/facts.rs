//! The questions that a proof asks about an object, and whether some object gives a set of answers
//! to them.

use super::old_value::OldValue;
use crdvet_cel::{Key, Term};
use crdvet_kube::samples::shape::{ANY_SIZE, SizeRange, declared_lengths, item_counts, key_counts};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Node, Number};

/// Up to here, a float holds each integer and its neighbours.
const LARGEST_EXACT: f64 = (1_u64 << 52) as f64;

#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    /// `self`
    New,
    /// `oldSelf`
    Old,
    /// A macro's variable, by its position.
    Variable(usize),
}

/// A value that is read from a variable by the names of fields.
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
    /// Whether a term that is not understood does not fail. The number is that of `Operand::Other`.
    HasValue(&'t Term, usize),
    Holds(Operand<'t>, Order, Operand<'t>),
}

/// An answer that the present branch of a proof assumes.
pub struct Fact<'t> {
    pub question: Question<'t>,
    pub answer: bool,
}

impl Path<'_> {
    pub fn of(root: Root) -> Self {
        Self {
            root,
            names: Vec::new(),
        }
    }
}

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
        if let Some(value) = node.as_bool() {
            return Some(Self::Bool(value));
        }
        if let Some(text) = node.as_str() {
            return Some(Self::Text(text));
        }
        Self::number(node.as_number()?.as_f64())
    }

    fn number(value: f64) -> Option<Self> {
        (value.abs() < LARGEST_EXACT).then_some(Self::Number(value))
    }
}

impl Order {
    /// Returns `None` for `Less`, unless both are numbers.
    pub fn holds(self, left: Constant<'_>, right: Constant<'_>) -> Option<bool> {
        match (self, left, right) {
            (Self::Equal, ..) => Some(left == right),
            (Self::Less, Constant::Number(left), Constant::Number(right)) => Some(left < right),
            (Self::Less, ..) => None,
        }
    }
}

/// Whether the facts say that at most one of `a < b`, `b < a` and `a == b` is true.
pub fn has_one_order(facts: &[Fact<'_>], a: &Operand<'_>, b: &Operand<'_>) -> bool {
    let mut true_relations = 0;
    for fact in facts {
        if let Question::Holds(left, _, right) = &fact.question
            && fact.answer
            && ((left == a && right == b) || (left == b && right == a))
        {
            true_relations += 1;
        }
    }
    true_relations <= 1
}

/// A fact that compares some subject with a constant.
struct Comparison<'t> {
    order: Order,
    constant: Constant<'t>,
    is_constant_on_left: bool,
    answer: bool,
}

impl Comparison<'_> {
    /// `None` stands for a value that equals no constant.
    fn allows(&self, value: Option<Constant<'_>>) -> bool {
        let Some(value) = value else {
            return self.order == Order::Less || !self.answer;
        };
        let holds = if self.is_constant_on_left {
            self.order.holds(self.constant, value)
        } else {
            self.order.holds(value, self.constant)
        };
        holds.is_none_or(|holds| holds == self.answer)
    }
}

/// Whether some value of the subject gives each answer that compares it with a constant.
pub fn has_value<'t>(
    facts: &[Fact<'t>],
    subject: &Operand<'t>,
    old_value: OldValue<'_, 't>,
) -> bool {
    let mut comparisons = Vec::new();
    for fact in facts {
        let (order, constant, is_constant_on_left) = match &fact.question {
            Question::Holds(left, order, Operand::Constant(right)) if left == subject => {
                (*order, *right, false)
            }
            Question::Holds(Operand::Constant(left), order, right) if right == subject => {
                (*order, *left, true)
            }
            _ => continue,
        };
        comparisons.push(Comparison {
            order,
            constant,
            is_constant_on_left,
            answer: fact.answer,
        });
    }
    let constants: Vec<_> = comparisons
        .iter()
        .map(|comparison| comparison.constant)
        .collect();
    let mut values = values_to_try(subject, old_value, &constants).into_iter();
    values.any(|value| {
        comparisons
            .iter()
            .all(|comparison| comparison.allows(value))
    })
}

/// Returns a value for each way in which the subject can relate to the constants.
fn values_to_try<'t>(
    subject: &Operand<'t>,
    old_value: OldValue<'_, 't>,
    constants: &[Constant<'t>],
) -> Vec<Option<Constant<'t>>> {
    let mut schema = None;
    let mut new_default = None;
    if let OldValue::Described(value) = old_value {
        schema = Some(value.old);
        new_default = value
            .new
            .and_then(|new| new.default)
            .filter(|&default| Some(default) != value.old.default);
    }
    if matches!(subject, Operand::SizeOf(_)) {
        // A new default need not meet the old bounds.
        let sizes = match schema {
            Some(schema) if new_default.is_none() => possible_sizes(schema),
            _ => ANY_SIZE,
        };
        return numbers_around(constants, *sizes.start() as f64, *sizes.end() as f64, true);
    }

    let are_all_numbers = constants
        .iter()
        .all(|constant| matches!(constant, Constant::Number(_)));
    let mut values = match schema {
        Some(schema) if !schema.enum_values.is_empty() => {
            schema.enum_values.iter().map(Constant::of_node).collect()
        }
        Some(schema) if matches!(schema.ty, Type::Integer | Type::Number) => {
            let lowest = schema.minimum.map_or(f64::MIN, Number::as_f64);
            let highest = schema.maximum.map_or(f64::MAX, Number::as_f64);
            numbers_around(constants, lowest, highest, schema.ty == Type::Integer)
        }
        _ if are_all_numbers => numbers_around(constants, f64::MIN, f64::MAX, false),
        _ => constants.iter().copied().map(Some).chain([None]).collect(),
    };
    values.extend(new_default.map(Constant::of_node));
    values
}

/// Returns what `size()` can give for a value of the schema.
fn possible_sizes(schema: &Schema<'_>) -> SizeRange {
    match schema.ty {
        Type::Array => item_counts(schema),
        Type::Object if schema.values().is_some() => key_counts(schema),
        // The size of base64 text is that of its bytes.
        Type::String if schema.format != "byte" => declared_lengths(schema),
        _ => ANY_SIZE,
    }
}

/// Returns the numbers at and next to each constant that lie between the bounds, and the bounds
/// themselves.
fn numbers_around<'t>(
    constants: &[Constant<'_>],
    mut lowest: f64,
    mut highest: f64,
    are_integers: bool,
) -> Vec<Option<Constant<'t>>> {
    if are_integers {
        lowest = lowest.trunc();
        highest = highest.trunc();
    }
    let mut numbers = Vec::new();
    for &constant in constants {
        let Constant::Number(number) = constant else {
            continue;
        };
        if are_integers {
            numbers.extend([number.ceil() - 1.0, number.floor(), number.floor() + 1.0]);
        } else {
            numbers.extend([number.next_down(), number, number.next_up()]);
        }
    }
    numbers.retain(|number| (lowest..=highest).contains(number));
    numbers.extend([lowest, highest]);
    numbers
        .into_iter()
        .map(|number| Some(Constant::Number(number)))
        .collect()
}
