//! What one schema lets through, worked out from its keywords.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Node, Value};

/// The schema and the branches of its `allOf`, each of which a value must meet.
pub fn facets<'s, 'a>(schema: &'s Schema<'a>) -> Vec<&'s Schema<'a>> {
    [schema]
        .into_iter()
        .chain(schema.all_of.iter().flat_map(facets))
        .collect()
}

/// The kinds of value that the schema is meant for. `Type::Number` stands for a number with a fraction.
///
/// v1beta1 let authors leave out `type` beside `properties` or `items`. Writing it out is no change.
pub fn kinds(schema: &Schema<'_>) -> Vec<Type> {
    const ALL: [Type; 6] = [
        Type::String,
        Type::Integer,
        Type::Number,
        Type::Boolean,
        Type::Object,
        Type::Array,
    ];
    match schema.ty {
        _ if schema.int_or_string => vec![Type::Integer, Type::String],
        Type::Number => vec![Type::Integer, Type::Number],
        Type::Unset | Type::Invalid if schema.preserve_unknown_fields => ALL.to_vec(),
        Type::Unset if !schema.properties.is_empty() || schema.values().is_some() => {
            vec![Type::Object]
        }
        Type::Unset if schema.items.is_some() => vec![Type::Array],
        Type::Unset | Type::Invalid => {
            let offered: Vec<_> = schema
                .any_of
                .iter()
                .chain(&schema.one_of)
                .flat_map(kinds)
                .collect();
            ALL.into_iter()
                .filter(|kind| offered.is_empty() || offered.contains(kind))
                .collect()
        }
        ty => vec![ty],
    }
}

pub fn patterns<'a>(schema: &Schema<'a>) -> Vec<&'a str> {
    facets(schema)
        .into_iter()
        .map(|facet| facet.pattern)
        .filter(|pattern| !pattern.is_empty())
        .collect()
}

/// The sizes that a pair of keywords allows, such as `minItems` and `maxItems`.
pub fn size_range(
    schema: &Schema<'_>,
    bounds: fn(&Schema<'_>) -> [Option<i64>; 2],
) -> RangeInclusive<usize> {
    let size = |bound: i64| usize::try_from(bound.max(0)).unwrap_or(usize::MAX);
    facets(schema)
        .into_iter()
        .map(bounds)
        .fold(0..=usize::MAX, |range, [least, most]| {
            overlap(
                &range,
                &(least.map_or(0, size)..=most.map_or(usize::MAX, size)),
            )
        })
}

pub fn overlap(
    one: &RangeInclusive<usize>,
    other: &RangeInclusive<usize>,
) -> RangeInclusive<usize> {
    *one.start().max(other.start())..=*one.end().min(other.end())
}

/// How many characters a string may have, by its bounds and its format.
pub fn lengths(schema: &Schema<'_>) -> RangeInclusive<usize> {
    let of_format = match crdvet_base::format::named(schema.format).map(|format| format.name) {
        Some("bsonobjectid") => 24..=24,
        Some("date") => 10..=10,
        Some("date-time") => 20..=usize::MAX,
        Some("hexcolor") => 3..=7,
        Some("hostname") => 1..=255,
        Some("ipv6") => 2..=45,
        Some("ssn") => 11..=11,
        Some("uuid" | "uuid3" | "uuid4" | "uuid5") => 32..=36,
        Some("password" | "k8s-long-name" | "k8s-short-name") | None => 0..=usize::MAX,
        Some(_) => 1..=usize::MAX,
    };
    overlap(
        &size_range(schema, |schema| [schema.min_length, schema.max_length]),
        &of_format,
    )
}

/// The schema's keywords without those that only document it, and with lists that are sets in one order.
pub fn constraints_of(schema: &Node) -> Node {
    let sorted = |mut items: Vec<Node>| {
        items.sort_by_cached_key(Node::to_string);
        Node::from(Value::List(items))
    };
    let keyword = |name: &str, value: &Node| match name {
        "description" | "title" | "example" | "externalDocs" => None,
        "properties" => {
            let fields = value
                .entries()
                .iter()
                .map(|entry| (&*entry.key, constraints_of(&entry.value)));
            Some(Value::Map(fields.collect()).into())
        }
        "items" | "additionalProperties" | "not" => Some(constraints_of(value)),
        "allOf" | "anyOf" | "oneOf" => {
            Some(sorted(value.items().iter().map(constraints_of).collect()))
        }
        "enum" | "required" | "x-kubernetes-list-map-keys" => Some(sorted(value.items().to_vec())),
        "x-kubernetes-validations" => Some(sorted(
            value
                .items()
                .iter()
                .map(|rule| rule.text_of("rule").into())
                .collect(),
        )),
        _ => Some(value.clone()),
    };
    let mut kept: Vec<_> = schema
        .entries()
        .iter()
        .filter_map(|entry| Some((&*entry.key, keyword(&entry.key, &entry.value)?)))
        .collect();
    kept.sort_by_key(|&(name, _)| name);
    if schema.as_map().is_some() {
        Value::Map(kept.into_iter().collect()).into()
    } else {
        schema.clone()
    }
}

/// The fields that whoever writes an object must give: required, and with no default.
pub fn demanded<'a>(schema: &Schema<'a>) -> HashSet<&'a str> {
    let required = facets(schema)
        .into_iter()
        .flat_map(|facet| facet.required)
        .map(Node::text);
    required
        .filter(|name| {
            schema
                .property(name)
                .is_none_or(|field| field.default.is_none())
        })
        .collect()
}
