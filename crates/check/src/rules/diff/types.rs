//! Which values a field accepts at all: its type, null, and its enum.

use std::collections::HashSet;

use super::SPEC;
use super::pair::SchemaPair;
use super::schema_side::SchemaSide;
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{code, one_of, series};
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::samples::shape::{possible_lengths, value_types, with_all_of};
use crdvet_kube::samples::{Editor, Hints, TextOutcome, type_of};
use crdvet_kube::schema::{Role, Schema, Type};
use crdvet_yaml::{Node, Value};

declare_rules! {
    /// A field's type changed so that an old value is rejected.
    ///
    /// A wider type is no finding: `integer` to `number`, or `string` to `x-kubernetes-int-or-string`.
    TYPE_CHANGED = Error "type-changed" in Other(SPEC),
    bad "old: {type: number}\nnew: {type: integer}",
    good "old: {type: integer}\nnew: {type: number}";

    /// A field is no longer nullable.
    ///
    /// The server drops the null or puts the default in its place. In a list, or where the field is
    /// required, it rejects the resource.
    NULLABLE_REMOVED = Error "nullable-removed" in Other(SPEC),
    bad "old: {type: string, nullable: true}\nnew: {type: string}",
    good "old: {type: string}\nnew: {type: string, nullable: true}";

    /// An enum lost a value, or a field that accepted more now has an enum.
    ENUM_TIGHTENED = Error "enum-tightened" in Other(SPEC),
    bad "old: {type: string, enum: [Always, Never]}\nnew: {type: string, enum: [Always]}",
    good "old: {type: string, enum: [Always]}\nnew: {type: string, enum: [Always, Never]}";
}

/// How many values are built, at most, in search of one that a new enum lacks.
const TRIED_VALUES: usize = 300;

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    check_type(pair, out);
    if !pair.kept_types().is_empty() {
        check_null(pair, out);
        check_enum(pair, out);
    }
}

fn describe_types(schema: &Schema<'_>) -> String {
    match &value_types(schema)[..] {
        [Type::Integer, Type::Number] => Type::Number.described().to_owned(),
        many if many.len() > 3 => "of any type".to_owned(),
        some => series(some.iter().map(|ty| ty.described()), "or"),
    }
}

fn place_of_type(side: SchemaSide<'_, '_>) -> At {
    side.at(if side.schema.int_or_string {
        "x-kubernetes-int-or-string"
    } else {
        "type"
    })
}

fn check_type(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let lost_types = pair.lost_types();
    if lost_types.is_empty() {
        return;
    }
    let all_values = pair.all_old_values();
    // If no number with a fraction can be built, as under `multipleOf: 1`, there is none.
    let tries_all = all_values.is_some() || lost_types == [Type::Number];
    let lost_values: Vec<_> = match all_values {
        Some(values) => values
            .into_iter()
            .filter(|value| lost_types.contains(&type_of(value)))
            .collect(),
        None => lost_types
            .iter()
            .filter_map(|&ty| pair.builder().sample_of_type(pair.target(), ty))
            .collect(),
    };
    if lost_values.is_empty() && tries_all {
        return;
    }
    let old = describe_types(pair.old.schema);
    let message = format!(
        "{} was {old}, and is now {}",
        pair.name(),
        describe_types(pair.new.schema)
    );
    pair.report(out, &TYPE_CHANGED, place_of_type(pair.new), message)
        .old_place(place_of_type(pair.old), format!("it was {old}"))
        .help("keep the type and add a field of the new one, or make the change in a new version")
        .with_example(lost_values, &|harm| {
            harm.kind == ViolationKind::Type && harm.path.steps().len() == pair.depth()
        });
}

fn check_null(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    let new = pair.new.schema;
    if !old.nullable || new.nullable || !pair.new.is_written() || pair.is_root() {
        return;
    }
    let null = Node::from(Value::Null);
    if !pair.builder().accepts(old, &null) {
        return;
    }
    // With no type, null passes validation, and only an object that is pruned or a default takes it
    // away.
    let is_dropped = pair.new.prunes && (pair.site.role != Role::Items || new.default.is_some());
    if !is_dropped && pair.builder().accepts(new, &null) {
        return;
    }
    let message = format!("{} may no longer be null", pair.name());
    pair.report_keyword(
        out,
        &NULLABLE_REMOVED,
        "nullable",
        message,
        "it was nullable",
    )
    .help("keep `nullable: true`")
    .with_example([null], &|harm| is_harm_to_null(pair, harm));
}

/// The null is rejected or dropped. If the field is required, its object is then rejected for
/// lacking it.
fn is_harm_to_null(pair: &SchemaPair<'_, '_>, harm: &Violation) -> bool {
    let depth = harm.path.steps().len();
    match &harm.kind {
        ViolationKind::Required(name) => {
            pair.site.role == Role::Property(name) && depth + 1 == pair.depth()
        }
        ViolationKind::Type | ViolationKind::UnknownField => depth == pair.depth(),
        _ => false,
    }
}

fn check_enum(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    let allowed = pair.new.schema.enum_values;
    if allowed.is_empty()
        || with_all_of(old)
            .iter()
            .any(|part| part.enum_values == allowed)
    {
        return;
    }
    let all_values = pair.all_old_values();
    let tries_all = all_values.is_some();
    let Some(mut lost) = all_values.or_else(|| likely_outside_enum(pair)) else {
        return;
    };
    // A value of a type that was lost is the finding of `type-changed`.
    let allowed_set: HashSet<_> = allowed.iter().collect();
    lost.retain(|value| !allowed_set.contains(value) && pair.new_accepts(type_of(value)));
    if tries_all && lost.is_empty() {
        return;
    }

    let change = if tries_all {
        format!(
            "may no longer be {}",
            one_of(lost.iter().map(Node::unquoted))
        )
    } else if let [only] = allowed {
        format!("must now be {}", code(only.unquoted()))
    } else {
        format!("must now be {}", one_of(allowed.iter().map(Node::unquoted)))
    };
    let old_label = if old.enum_values.is_empty() {
        "it had no enum"
    } else {
        "the old enum"
    };
    pair.report_keyword(
        out,
        &ENUM_TIGHTENED,
        "enum",
        format!("{} {change}", pair.name()),
        old_label,
    )
    .help("keep accepting the old values, or make the change in a new version")
    .error_unless_implied(lost, &pair.violation_of("enum"));
}

/// Returns old values that are likely not in the new enum, or `None` if the old pattern allowed no
/// others.
fn likely_outside_enum(pair: &SchemaPair<'_, '_>) -> Option<Vec<Node>> {
    let old = pair.old.schema;
    let allowed = pair.new.schema.enum_values;
    let builder = pair.builder();
    let kept_types = pair.kept_types();
    // Among more values than the enum has, one must be outside it.
    let count = allowed.len().min(TRIED_VALUES) + 2;
    let mut values = Vec::new();
    for &ty in &kept_types {
        values.extend(builder.scalars(pair.old_target(), ty, count));
    }
    if kept_types == [Type::String] && !old.pattern.is_empty() {
        let alternatives: Vec<_> = allowed
            .iter()
            .map(|value| regex::escape(value.text()))
            .collect();
        let enum_as_pattern = format!("^(?:{})$", alternatives.join("|"));
        match builder.text(old, Some(&enum_as_pattern), possible_lengths(old)) {
            TextOutcome::Found(text) => values.push(text.as_str().into()),
            TextOutcome::Impossible => return None,
            TextOutcome::Unknown => {}
        }
    } else if values.is_empty()
        && let Some(sample) = builder.sample(pair.old_target())
    {
        let editor = Editor {
            builder,
            hints: Hints::default(),
            is_root: false,
        };
        values.extend(editor.neighbours(sample, pair.old_target()).take(count));
    }
    Some(values)
}
