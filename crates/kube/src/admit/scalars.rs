//! Enums, numbers and strings.

use std::cmp::Ordering;

use super::validate::Validator;
use super::{Violation, ViolationKind};
use crate::schema::{Schema, Type};
use crdvet_base::gostd::regexp::{self, Fault};
use crdvet_base::kube::Feature;
use crdvet_base::wording::{closest, code, did_you_mean, one_of};
use crdvet_yaml::{Node, Number, Text, Value};

pub fn check_enum(validator: &mut Validator, value: &Node, schema: &Schema<'_>) {
    if schema.enum_values.is_empty() || is_in_enum(validator, value, schema) {
        return;
    }
    let allowed = one_of(schema.enum_values.iter().map(Node::unquoted));
    let help = validator.report(
        ViolationKind::Enum,
        schema,
        "enum",
        format!("is {}, but must be {allowed}", code(value.unquoted())),
    );
    let suggestion = value
        .as_str()
        .and_then(|text| closest(text, schema.enum_values.iter().filter_map(Node::as_str)));
    *help = suggestion.map(|meant| did_you_mean(value.text(), meant));
}

fn is_in_enum(validator: &mut Validator, value: &Node, schema: &Schema<'_>) -> bool {
    const VALUES_WITHOUT_INDEX: usize = 64;
    let allowed = schema.enum_values;
    if let Some(text) = value
        .as_str()
        .filter(|_| allowed.len() > VALUES_WITHOUT_INDEX)
    {
        let strings = || {
            allowed
                .iter()
                .filter_map(Node::as_str)
                .map(Text::from)
                .collect()
        };
        let known = validator.long_enums.entry(schema.node.id());
        if let Some(strings) = known
            .and_modify(|set| _ = set.get_or_insert_with(strings))
            .or_default()
        {
            return strings.contains(text);
        }
    }
    validator.steps += allowed.len() / 8;
    allowed.iter().any(|allowed| matches_enum(value, allowed))
}

/// The server converts the value to the Go type of each entry before it compares. Null matches nothing.
fn matches_enum(value: &Node, allowed: &Node) -> bool {
    match (&value.value, &allowed.value) {
        (Value::Null, _) => false,
        (Value::Number(Number::Int(code)), Value::String(text)) => {
            let character = u32::try_from(*code)
                .ok()
                .and_then(char::from_u32)
                .unwrap_or(char::REPLACEMENT_CHARACTER);
            text.chars().eq([character])
        }
        (Value::Number(Number::Int(whole)), Value::Number(Number::Int(other))) => whole == other,
        (Value::Number(number), Value::Number(Number::Int(whole))) => {
            to_go_int(number.as_f64()) == *whole
        }
        (Value::Number(number), Value::Number(other)) => number.as_f64() == other.as_f64(),
        _ => value == allowed,
    }
}

/// Go's `int64(float)` on x86-64: the fraction is cut, and what does not fit becomes the lowest value.
pub fn to_go_int(float: f64) -> i64 {
    if float >= i64::MAX as f64 {
        i64::MIN
    } else {
        float as i64
    }
}

/// Whether the server counts the float as an integer. It forgives a rounding error just above a positive one.
pub fn is_whole(float: f64) -> bool {
    const LARGEST_EXACT: f64 = ((1_u64 << 53) - 1) as f64;
    let whole = float.trunc();
    float.abs() <= LARGEST_EXACT
        && (float == whole || whole > 0.0 && (float - whole) / (float + whole) < 1e-9)
}

/// Bounds are floats on the server. Against an integer value they are cut to integers first.
pub fn check_number(validator: &mut Validator, number: Number, schema: &Schema<'_>) {
    if validator.kube.has(Feature::NumberFormats) && !check_range(validator, number, schema) {
        return;
    }
    let compare = |bound: Number| match number {
        Number::Int(whole) => whole.cmp(&to_go_int(bound.as_f64())),
        _ => number.as_f64().total_cmp(&bound.as_f64()),
    };
    for (keyword, bound, exclusive, wrong_side, [inclusive_words, exclusive_words]) in [
        (
            "minimum",
            schema.minimum,
            schema.exclusive_minimum,
            Ordering::Less,
            ["at least", "above"],
        ),
        (
            "maximum",
            schema.maximum,
            schema.exclusive_maximum,
            Ordering::Greater,
            ["at most", "below"],
        ),
    ] {
        if let Some(bound) = bound
            .filter(|&bound| compare(bound) == wrong_side || exclusive && compare(bound).is_eq())
        {
            let relation = if exclusive {
                exclusive_words
            } else {
                inclusive_words
            };
            let help = validator.report(
                ViolationKind::Bound,
                schema,
                keyword,
                format!("is {number}, but must be {relation} {bound}"),
            );
            *help = Some(
                read_as(number, bound)
                    .unwrap_or_else(|| passing_numbers(schema))
                    .into(),
            );
        }
    }
    if let Some(factor) = schema
        .multiple_of
        .filter(|factor| !is_multiple(number, factor.as_f64()))
    {
        let help = validator.report(
            ViolationKind::Bound,
            schema,
            "multipleOf",
            format!("is {number}, but must be a multiple of {factor}"),
        );
        *help = Some(
            read_as(number, factor)
                .unwrap_or_else(|| passing_numbers(schema))
                .into(),
        );
    }
}

/// Newer servers check the value, and each bound too, against the range of the type and format.
fn check_range(validator: &mut Validator, number: Number, schema: &Schema<'_>) -> bool {
    let (name, holds): (_, fn(Number) -> bool) = match (schema.ty, schema.format) {
        _ if schema.int_or_string => return true,
        (Type::Integer, "int32") => ("int32", |number| {
            number
                .as_i64()
                .is_some_and(|whole| i32::try_from(whole).is_ok())
        }),
        (Type::Integer, _) => ("int64", |number| number.as_i64().is_some()),
        (Type::Number, "float") => ("float", |number| (number.as_f64() as f32).is_finite()),
        _ => return true,
    };
    if !holds(number) {
        validator.report(
            ViolationKind::Bound,
            schema,
            "format",
            format!("is {number}, outside the range of `{name}`"),
        );
        return false;
    }
    let bounds = [
        ("minimum", schema.minimum),
        ("maximum", schema.maximum),
        ("multipleOf", schema.multiple_of),
    ];
    let is_bad = |bound: Number| !Number::from_f64(bound.as_f64()).is_some_and(holds);
    let Some((keyword, _)) = bounds
        .into_iter()
        .find(|(_, bound)| bound.is_some_and(is_bad))
    else {
        return true;
    };
    validator.report(
        ViolationKind::Bound,
        schema,
        keyword,
        format!("is rejected, as any value is, since its `{keyword}` does not fit `{name}`"),
    );
    false
}

fn read_as(number: Number, bound: Number) -> Option<String> {
    let whole = to_go_int(bound.as_f64());
    (number.as_i64().is_some() && bound != Number::Int(whole)).then(|| {
        format!("against a whole number, the server reads {bound} as {whole}: fix the schema")
    })
}

/// Names all bounds at once, so that the fix for one does not break another.
fn passing_numbers(schema: &Schema<'_>) -> String {
    let side = |bound: Option<Number>, is_exclusive, [inclusive, exclusive]: [&str; 2]| {
        bound.map(|bound| {
            format!(
                "{} {bound}",
                if is_exclusive { exclusive } else { inclusive }
            )
        })
    };
    let conditions = [
        side(
            schema.minimum,
            schema.exclusive_minimum,
            ["at least", "above"],
        ),
        side(
            schema.maximum,
            schema.exclusive_maximum,
            ["at most", "below"],
        ),
        schema
            .multiple_of
            .map(|factor| format!("a multiple of {factor}")),
    ];
    format!(
        "write a number that is {}",
        conditions
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" and ")
    )
}

fn is_multiple(number: Number, factor: f64) -> bool {
    match number {
        Number::Int(whole) => to_go_int(factor) > 0 && whole % to_go_int(factor) == 0,
        _ if factor <= 0.0 => false,
        _ if factor < 1.0 => is_whole(1.0 / factor * number.as_f64()),
        _ => is_whole(number.as_f64() / factor),
    }
}

pub fn check_string(validator: &mut Validator, text: &str, schema: &Schema<'_>) {
    let bounds = [schema.min_length, schema.max_length];
    if bounds != [None, None]
        && !validator.check_count(
            text.chars().count(),
            "character",
            bounds,
            ["minLength", "maxLength"],
            schema,
        )
    {
        return;
    }
    if !schema.pattern.is_empty() && !matches_pattern(validator, text, schema) {
        validator.report(
            ViolationKind::Pattern,
            schema,
            "pattern",
            format!(
                "is {}, which does not match {}",
                code(text),
                code(schema.pattern)
            ),
        );
    } else if let Some(format) = validator
        .format(schema)
        .filter(|format| !(format.holds)(text))
    {
        let help = validator.report(
            ViolationKind::Format,
            schema,
            "format",
            format!(
                "is {}, which is not of the format `{}`",
                code(text),
                format.name
            ),
        );
        *help = Some(format!("write it like `{}`", format.example).into());
    }
}

fn matches_pattern(validator: &mut Validator, text: &str, schema: &Schema<'_>) -> bool {
    match regexp::compile(schema.pattern)
        .and_then(|pattern| pattern.matches(text, &mut validator.steps))
    {
        Ok(matches) => return matches,
        Err(error)
            if matches!(
                error.fault,
                Fault::TooLong | Fault::TooLarge | Fault::TooSlow
            ) =>
        {
            let predicate = format!("cannot be validated against its pattern: {error}");
            let refusal = Violation::new(ViolationKind::Limit, &validator.path, predicate)
                .against(schema, "pattern");
            validator.refusal = Some(
                refusal.help("shorten the pattern: repeat with `*` or `+`, and set `maxLength`"),
            );
        }
        // That is the CRD's fault, and is reported there.
        Err(_) => {}
    }
    true
}
