//! Which values a field accepts at all: its type, null, and its enum.

use std::collections::HashSet;

use super::SPEC;
use super::pair::Pair;
use super::shape::{facets, kinds, lengths};
use super::witness::{Editor, Found, Hints, kind_of};
use crate::finding::{Findings, declare_rules};
use crdvet_base::wording::{code, one_of, series};
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::schema::{Schema, Type};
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

pub fn check(pair: &Pair<'_, '_>, out: &mut Findings) {
    check_type(pair, out);
    if pair
        .old_kinds()
        .into_iter()
        .any(|kind| pair.new_accepts(kind))
    {
        check_null(pair, out);
        check_enum(pair, out);
    }
}

fn described(schema: &Schema<'_>) -> String {
    match &kinds(schema)[..] {
        [Type::Integer, Type::Number] => Type::Number.described().to_owned(),
        all if all.len() > 3 => "of any type".to_owned(),
        some => series(some.iter().map(|kind| kind.described()), "or"),
    }
}

fn check_type(pair: &Pair<'_, '_>, out: &mut Findings) {
    let lost: Vec<_> = pair
        .old_kinds()
        .into_iter()
        .filter(|&kind| !pair.new_accepts(kind))
        .collect();
    if lost.is_empty() {
        return;
    }
    let few = pair.old_values();
    let is_complete = few.is_some() || lost == [Type::Number];
    let values: Vec<_> = match few {
        Some(values) => values
            .into_iter()
            .filter(|value| lost.contains(&kind_of(value)))
            .collect(),
        None => lost
            .iter()
            .filter_map(|&kind| pair.builder().sample_of(pair.fit(), kind))
            .collect(),
    };
    if values.is_empty() && is_complete {
        return;
    }
    let (old, new) = (described(pair.old.schema), described(pair.new.schema));
    let places = [pair.old, pair.new].map(|side| {
        side.at(if side.schema.int_or_string {
            "x-kubernetes-int-or-string"
        } else {
            "type"
        })
    });
    pair.report(
        out,
        &TYPE_CHANGED,
        places,
        format!("{} was {old}, and is now {new}", pair.name()),
        format!("it was {old}"),
    )
    .help("keep the type and add a field of the new one, or make the change in a new version")
    .show(values, &|harm| {
        harm.kind == ViolationKind::Type && harm.path.steps().len() == pair.depth()
    });
}

fn check_null(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new, null) = (pair.old.schema, pair.new.schema, Node::from(Value::Null));
    if !old.nullable
        || new.nullable
        || !pair.new.is_written()
        || pair.parent.is_none()
        || !pair.builder().accepts(old, &null)
    {
        return;
    }
    // With no type, null passes validation, and only an object that is pruned or a default takes it away.
    let is_dropped = pair.new.prunes
        && (pair.site.role != crdvet_kube::schema::Role::Items || new.default.is_some());
    if !is_dropped && pair.builder().accepts(new, &null) {
        return;
    }
    let goal = |harm: &Violation| match &harm.kind {
        ViolationKind::Required(name) => {
            pair.site.role == crdvet_kube::schema::Role::Property(name)
                && harm.path.steps().len() + 1 == pair.depth()
        }
        kind => {
            matches!(kind, ViolationKind::Type | ViolationKind::UnknownField)
                && harm.path.steps().len() == pair.depth()
        }
    };
    pair.report(
        out,
        &NULLABLE_REMOVED,
        pair.places("nullable"),
        format!("{} may no longer be null", pair.name()),
        "it was nullable",
    )
    .help("keep `nullable: true`")
    .show([null], &goal);
}

fn check_enum(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, allowed) = (pair.old.schema, pair.new.schema.enum_values);
    if allowed.is_empty() || facets(old).iter().any(|facet| facet.enum_values == allowed) {
        return;
    }
    let known: HashSet<_> = allowed.iter().collect();
    let is_lost = |value: &Node| !known.contains(value) && pair.new_accepts(kind_of(value));
    let (values, change) = match pair.old_values() {
        Some(mut values) => {
            values.retain(is_lost);
            if values.is_empty() {
                return;
            }
            let lost = one_of(values.iter().map(Node::unquoted));
            (values, format!("may no longer be {lost}"))
        }
        None => {
            let Some(mut values) = outsiders(pair) else {
                return;
            };
            values.retain(is_lost);
            let shown = if let [only] = allowed {
                code(only.unquoted())
            } else {
                one_of(allowed.iter().map(Node::unquoted))
            };
            (values, format!("must now be {shown}"))
        }
    };
    let was = if old.enum_values.is_empty() {
        "it had no enum"
    } else {
        "the old enum"
    };
    pair.report(
        out,
        &ENUM_TIGHTENED,
        pair.places("enum"),
        format!("{} {change}", pair.name()),
        was,
    )
    .help("keep accepting the old values, or make the change in a new version")
    .show_tighter(values, &pair.breaking("enum"));
}

/// Old values that are likely not in the new enum. None if the old pattern allowed no others.
fn outsiders(pair: &Pair<'_, '_>) -> Option<Vec<Node>> {
    const TRIED_VALUES: usize = 300;
    let (old, allowed, builder) = (pair.old.schema, pair.new.schema.enum_values, pair.builder());
    let shared: Vec<_> = pair
        .old_kinds()
        .into_iter()
        .filter(|&kind| pair.new_accepts(kind))
        .collect();
    let fit = super::witness::Fit { old, new: None };
    let count = allowed.len().min(TRIED_VALUES) + 2;
    let mut values: Vec<_> = shared
        .iter()
        .flat_map(|&kind| builder.scalars(fit, kind, count))
        .collect();
    if shared == [Type::String] && !old.pattern.is_empty() {
        let listed: Vec<_> = allowed
            .iter()
            .map(|value| regex::escape(value.text()))
            .collect();
        match builder.text(
            old,
            Some(&format!("^(?:{})$", listed.join("|"))),
            lengths(old),
        ) {
            Found::Text(text) => values.push(text.as_str().into()),
            Found::Nothing => return None,
            Found::Unknown => {}
        }
    } else if let Some(sample) = builder.sample(Some(fit)).filter(|_| values.is_empty()) {
        values.extend(
            Editor {
                builder,
                hints: Hints::default(),
                is_root: false,
            }
            .around(sample, fit)
            .take(count),
        );
    }
    Some(values)
}
