//! Checks `minimum`, `maximum`, `multipleOf` and the range of a number, as kube-openapi's
//! `numberValidator` does.

use std::cmp::Ordering;

use super::Validator;
use crate::admit::ViolationKind;
use crate::schema::{Schema, Type};
use crdvet_base::kube::Feature;
use crdvet_yaml::Number;

/// Converts a float as Go's `int64(float)` does on x86-64. It drops the fraction, and a value that
/// does not fit becomes the lowest `int64`.
pub fn to_go_int(float: f64) -> i64 {
    if float >= i64::MAX as f64 {
        i64::MIN
    } else {
        float as i64
    }
}

/// Whether the server counts the float as an integer. It forgives a rounding error just above a
/// positive integer.
pub(super) fn is_whole(float: f64) -> bool {
    const LARGEST_EXACT_INTEGER: f64 = ((1_u64 << 53) - 1) as f64;
    const RELATIVE_TOLERANCE: f64 = 1e-9;
    let whole = float.trunc();
    let is_just_above = whole > 0.0 && (float - whole) / (float + whole) < RELATIVE_TOLERANCE;
    float.abs() <= LARGEST_EXACT_INTEGER && (float == whole || is_just_above)
}

/// One keyword that restricts a number, with its value.
#[derive(Clone, Copy)]
struct Constraint {
    relation: Relation,
    operand: Number,
}

/// How a valid number relates to the operand of a [`Constraint`].
#[derive(Clone, Copy)]
enum Relation {
    AtLeast,
    Above,
    AtMost,
    Below,
    MultipleOf,
}

impl Constraint {
    /// Returns the schema's `minimum`, `maximum` and `multipleOf`, as far as it has them.
    fn all_of(schema: &Schema<'_>) -> impl Iterator<Item = Self> {
        let lower = if schema.exclusive_minimum {
            Relation::Above
        } else {
            Relation::AtLeast
        };
        let upper = if schema.exclusive_maximum {
            Relation::Below
        } else {
            Relation::AtMost
        };
        let keywords = [
            (lower, schema.minimum),
            (upper, schema.maximum),
            (Relation::MultipleOf, schema.multiple_of),
        ];
        keywords.into_iter().filter_map(|(relation, operand)| {
            Some(Self {
                relation,
                operand: operand?,
            })
        })
    }

    fn keyword(self) -> &'static str {
        match self.relation {
            Relation::AtLeast | Relation::Above => "minimum",
            Relation::AtMost | Relation::Below => "maximum",
            Relation::MultipleOf => "multipleOf",
        }
    }

    /// Returns the constraint as a message words it, such as "at least 3".
    fn describe(self) -> String {
        let relation = match self.relation {
            Relation::AtLeast => "at least",
            Relation::Above => "above",
            Relation::AtMost => "at most",
            Relation::Below => "below",
            Relation::MultipleOf => "a multiple of",
        };
        format!("{relation} {}", self.operand)
    }

    fn accepts(self, number: Number) -> bool {
        let operand = self.operand.as_f64();
        match self.relation {
            Relation::AtLeast => compare(number, operand).is_ge(),
            Relation::Above => compare(number, operand).is_gt(),
            Relation::AtMost => compare(number, operand).is_le(),
            Relation::Below => compare(number, operand).is_lt(),
            Relation::MultipleOf => is_multiple(number, operand),
        }
    }
}

/// Compares a number with a bound, as `MinimumNativeType` and `MaximumNativeType` do. The server
/// holds each bound as a float, and truncates it if the number is an integer.
fn compare(number: Number, bound: f64) -> Ordering {
    match number {
        Number::Int(integer) => integer.cmp(&to_go_int(bound)),
        _ => number.as_f64().total_cmp(&bound),
    }
}

/// Mirrors `MultipleOfNativeType`, which truncates the factor too if the number is an integer.
fn is_multiple(number: Number, factor: f64) -> bool {
    if let Number::Int(integer) = number {
        let factor = to_go_int(factor);
        return factor > 0 && integer % factor == 0;
    }
    if factor <= 0.0 {
        return false;
    }
    // The two forms round differently, and the server chooses between them in this way.
    if factor < 1.0 {
        is_whole(1.0 / factor * number.as_f64())
    } else {
        is_whole(number.as_f64() / factor)
    }
}

/// The Go type that a number must fit, going by the schema's `type` and `format`.
#[derive(Clone, Copy)]
enum GoType {
    Int32,
    Int64,
    Float32,
}

impl GoType {
    /// Returns the type for a schema, or `None` if the schema puts no limit on the range.
    fn of(schema: &Schema<'_>) -> Option<Self> {
        if schema.int_or_string {
            return None;
        }
        match (schema.ty, schema.format) {
            (Type::Integer, "int32") => Some(Self::Int32),
            (Type::Integer, _) => Some(Self::Int64),
            (Type::Number, "float") => Some(Self::Float32),
            _ => None,
        }
    }

    fn format_name(self) -> &'static str {
        match self {
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Float32 => "float",
        }
    }

    fn can_hold(self, number: Number) -> bool {
        match self {
            Self::Int32 => number
                .as_i64()
                .is_some_and(|integer| i32::try_from(integer).is_ok()),
            Self::Int64 => number.as_i64().is_some(),
            Self::Float32 => (number.as_f64() as f32).is_finite(),
        }
    }
}

impl Validator<'_> {
    pub(super) fn check_number(&mut self, number: Number, schema: &Schema<'_>) {
        if self.kube.has(Feature::NumberFormats) && !self.check_range(number, schema) {
            return;
        }
        for constraint in Constraint::all_of(schema) {
            if constraint.accepts(number) {
                continue;
            }
            let predicate = format!("is {number}, but must be {}", constraint.describe());
            let violation = self.report(
                ViolationKind::Bound,
                schema,
                constraint.keyword(),
                predicate,
            );
            violation.help = Some(constraint_help(number, constraint, schema).into());
        }
    }

    /// Checks that the number, and each of the schema's bounds too, fits the Go type. Returns
    /// whether they all do. Only newer servers check this, with `IsValueValidAgainstRange`.
    fn check_range(&mut self, number: Number, schema: &Schema<'_>) -> bool {
        let Some(go_type) = GoType::of(schema) else {
            return true;
        };
        let name = go_type.format_name();
        if !go_type.can_hold(number) {
            let predicate = format!("is {number}, outside the range of `{name}`");
            self.report(ViolationKind::Bound, schema, "format", predicate);
            return false;
        }
        for constraint in Constraint::all_of(schema) {
            // The server holds the operand as a float, so it has only a float's precision.
            let operand = Number::from_f64(constraint.operand.as_f64());
            if operand.is_some_and(|operand| go_type.can_hold(operand)) {
                continue;
            }
            let keyword = constraint.keyword();
            let predicate = format!(
                "is rejected, as any value is, since its `{keyword}` does not fit `{name}`"
            );
            self.report(ViolationKind::Bound, schema, keyword, predicate);
            return false;
        }
        true
    }
}

/// Returns the advice for a number that breaks the constraint.
fn constraint_help(number: Number, broken: Constraint, schema: &Schema<'_>) -> String {
    let written = broken.operand;
    let truncated = to_go_int(written.as_f64());
    if number.as_i64().is_some() && written != Number::Int(truncated) {
        return format!(
            "against a whole number, the server reads {written} as {truncated}: fix the schema"
        );
    }
    // The help names all constraints at once, so that the fix for one does not break another.
    let conditions: Vec<String> = Constraint::all_of(schema)
        .map(Constraint::describe)
        .collect();
    format!("write a number that is {}", conditions.join(" and "))
}
