//! What one schema lets through, worked out from its keywords.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use crate::schema::{Schema, Type};
use crdvet_base::format;

/// The sizes that a string, a list or an object may have. The range is empty if no size is
/// possible.
pub type SizeRange = RangeInclusive<usize>;

pub const ANY_SIZE: SizeRange = 0..=usize::MAX;

const ALL_TYPES: [Type; 6] = [
    Type::String,
    Type::Integer,
    Type::Number,
    Type::Boolean,
    Type::Object,
    Type::Array,
];

/// Returns the schema and the branches of its `allOf` at any depth. A value must meet each of them.
pub fn with_all_of<'s, 'a>(schema: &'s Schema<'a>) -> Vec<&'s Schema<'a>> {
    let mut parts = vec![schema];
    for branch in &schema.all_of {
        parts.extend(with_all_of(branch));
    }
    parts
}

/// Returns the types of value that the schema is meant for. `Type::Number` stands for a number with
/// a fraction.
///
/// v1beta1 let authors leave out `type` beside `properties` or `items`. Such a schema counts as an
/// object or a list, so that writing its type out changes nothing.
pub fn value_types(schema: &Schema<'_>) -> Cow<'static, [Type]> {
    let describes_keys = !schema.properties.is_empty() || schema.values().is_some();
    let types: &[Type] = match schema.ty {
        _ if schema.int_or_string => &[Type::Integer, Type::String],
        Type::Array => &[Type::Array],
        Type::Boolean => &[Type::Boolean],
        Type::Integer => &[Type::Integer],
        Type::Number => &[Type::Integer, Type::Number],
        Type::Object => &[Type::Object],
        Type::String => &[Type::String],
        Type::Unset | Type::Invalid if schema.preserve_unknown_fields => &ALL_TYPES,
        Type::Unset if describes_keys => &[Type::Object],
        Type::Unset if schema.items.is_some() => &[Type::Array],
        Type::Unset | Type::Invalid => return Cow::Owned(types_of_alternatives(schema)),
    };
    Cow::Borrowed(types)
}

/// Returns the types that the branches of `anyOf` and `oneOf` offer, or all types if there are no
/// branches.
fn types_of_alternatives(schema: &Schema<'_>) -> Vec<Type> {
    let alternatives = schema.any_of.iter().chain(&schema.one_of);
    let offered: Vec<Type> = alternatives
        .flat_map(|branch| value_types(branch).into_owned())
        .collect();
    let mut types = ALL_TYPES.to_vec();
    if !offered.is_empty() {
        types.retain(|value_type| offered.contains(value_type));
    }
    types
}

/// Whether the object's schema gives that field a default.
pub fn has_default(object: &Schema<'_>, name: &str) -> bool {
    object
        .property(name)
        .is_some_and(|field| field.default.is_some())
}

/// Returns every pattern that a string must match.
pub fn patterns<'a>(schema: &Schema<'a>) -> Vec<&'a str> {
    with_all_of(schema)
        .into_iter()
        .map(|part| part.pattern)
        .filter(|pattern| !pattern.is_empty())
        .collect()
}

/// Returns the sizes that `minItems` and `maxItems` allow.
pub fn item_counts(schema: &Schema<'_>) -> SizeRange {
    sizes_in_all_parts(schema, |part| between(part.min_items, part.max_items))
}

/// Returns the sizes that `minProperties` and `maxProperties` allow.
pub fn key_counts(schema: &Schema<'_>) -> SizeRange {
    sizes_in_all_parts(schema, |part| {
        between(part.min_properties, part.max_properties)
    })
}

/// Returns the lengths that `minLength` and `maxLength` allow, in characters.
pub fn declared_lengths(schema: &Schema<'_>) -> SizeRange {
    sizes_in_all_parts(schema, |part| between(part.min_length, part.max_length))
}

/// Returns the lengths that both the bounds and the format of a string allow, in characters.
pub fn possible_lengths(schema: &Schema<'_>) -> SizeRange {
    let format_name = format::named(schema.format).map(|format| format.name);
    let lengths_of_format = match format_name {
        Some("bsonobjectid") => 24..=24,
        Some("date") => 10..=10,
        Some("date-time") => 20..=usize::MAX,
        Some("hexcolor") => 3..=7,
        Some("hostname") => 1..=255,
        Some("ipv6") => 2..=45,
        Some("ssn") => 11..=11,
        Some("uuid" | "uuid3" | "uuid4" | "uuid5") => 32..=36,
        Some("password" | "k8s-long-name" | "k8s-short-name") | None => ANY_SIZE,
        Some(_) => 1..=usize::MAX,
    };
    overlap(&declared_lengths(schema), &lengths_of_format)
}

/// Returns the sizes that are in both ranges.
pub fn overlap(one: &SizeRange, other: &SizeRange) -> SizeRange {
    let start = *one.start().max(other.start());
    let end = *one.end().min(other.end());
    start..=end
}

fn sizes_in_all_parts(schema: &Schema<'_>, sizes_of: fn(&Schema<'_>) -> SizeRange) -> SizeRange {
    let mut sizes = ANY_SIZE;
    for part in with_all_of(schema) {
        sizes = overlap(&sizes, &sizes_of(part));
    }
    sizes
}

fn between(minimum: Option<i64>, maximum: Option<i64>) -> SizeRange {
    minimum.map_or(0, to_size)..=maximum.map_or(usize::MAX, to_size)
}

fn to_size(bound: i64) -> usize {
    usize::try_from(bound.max(0)).unwrap_or(usize::MAX)
}
