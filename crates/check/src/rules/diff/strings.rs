//! Formats and patterns.

use super::SPEC;
use super::pair::Pair;
use super::shape::{facets, lengths, overlap, patterns, size_range};
use super::witness::{Fit, Found};
use crate::finding::{Findings, declare_rules};
use crdvet_base::format;
use crdvet_base::wording::code;
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::Node;

declare_rules! {
    /// A string must now have a format that the server checks.
    ///
    /// Formats that the target version ignores are no finding. If the old field had a pattern and no
    /// value is found that fits it and not the format, this is a warning.
    FORMAT_TIGHTENED = Error "format-tightened" in Other(SPEC),
    bad "old: {type: string}\nnew: {type: string, format: date-time}",
    good "old: {type: string, format: uuid4}\nnew: {type: string, format: uuid}";

    /// A pattern was added or changed.
    ///
    /// The two patterns are compared as automata. Text that only the old one accepts makes this an error, and
    /// a proof that there is none makes it no finding. It stays a warning when neither is found.
    PATTERN_CHANGED = Warning "pattern-changed" in Other(SPEC),
    bad "old: {type: string, pattern: '^[a-z0-9]+$'}\nnew: {type: string, pattern: '^[a-z]+$'}",
    good "old: {type: string, pattern: '^[a-z]+$'}\nnew: {type: string, pattern: '^[a-z0-9]+$'}";
}

pub fn check(pair: &Pair<'_, '_>, out: &mut Findings) {
    if pair.shares(Type::String) {
        check_format(pair, out);
        check_pattern(pair, out);
    }
}

/// Whether all text of the first format is of the second.
fn implies(old: &str, new: &str) -> bool {
    old == new
        || matches!(
            (old, new),
            ("uuid3" | "uuid4" | "uuid5", "uuid")
                | ("isbn10" | "isbn13", "isbn")
                | ("k8s-short-name", "k8s-long-name")
        )
}

/// Plain old values, and text that meets the new pattern too, since the server checks that first.
fn plain_texts(pair: &Pair<'_, '_>) -> Vec<Node> {
    let (old, new, builder) = (pair.old.schema, pair.new.schema, pair.builder());
    let examples = format::FORMATS
        .iter()
        .map(|format| format.example)
        .chain(["a b", "A", "-", ""])
        .map(Node::from);
    let own = [old, new]
        .into_iter()
        .flat_map(|old| builder.scalars(Fit { old, new: None }, Type::String, 4));
    let unformatted = [old, new]
        .into_iter()
        .filter_map(|side| builder.text(side, None, shared_lengths(pair)).text());
    own.chain(unformatted.map(|text| text.as_str().into()))
        .chain(examples)
        .collect()
}

/// Text of any other length is the finding of `length-tightened`.
fn shared_lengths(pair: &Pair<'_, '_>) -> std::ops::RangeInclusive<usize> {
    overlap(
        &lengths(pair.old.schema),
        &size_range(pair.new.schema, |schema| {
            [schema.min_length, schema.max_length]
        }),
    )
}

fn check_format(pair: &Pair<'_, '_>, out: &mut Findings) {
    let enforced = |schema: &Schema<'_>| {
        let format = format::named(schema.format)
            .filter(|format| format.checks_resources_in(pair.version_change.upgrade.kube));
        format
            .map(|format| format.name)
            .filter(|&name| name != "password")
    };
    let old = pair.old.schema;
    let Some(now) = enforced(pair.new.schema) else {
        return;
    };
    if facets(old)
        .into_iter()
        .filter_map(enforced)
        .any(|before| implies(before, now))
    {
        return;
    }
    let few = pair.few_values();
    let is_complete = few.is_some();
    let values = pair.rejected_by("format", few.unwrap_or_else(|| plain_texts(pair)));
    if values.is_empty() && is_complete {
        return;
    }
    let was = enforced(old).map_or("it had no format that is checked".to_owned(), |before| {
        format!("the format was `{before}`")
    });
    let change = pair
        .report(
            out,
            &FORMAT_TIGHTENED,
            pair.places("format"),
            format!("{} must now have the format `{now}`", pair.name()),
            was,
        )
        .help("keep the old format, or make the change in a new version");
    match values.is_empty() && !patterns(old).is_empty() {
        true => change.prove(values, &pair.breaking("format")),
        false => change.show_tighter(values, &pair.breaking("format")),
    }
}

fn check_pattern(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, pattern) = (pair.old.schema, pair.new.schema.pattern);
    if pattern.is_empty() || patterns(old).contains(&pattern) {
        return;
    }
    let values = match pair.few_values() {
        Some(few) => Some(pair.rejected_by("pattern", few)).filter(|values| !values.is_empty()),
        None => match pair
            .builder()
            .text(old, Some(pattern), shared_lengths(pair))
        {
            Found::Nothing => None,
            found => {
                let found = found.text().map(|text| Node::from(text.as_str()));
                Some(pair.rejected_by("pattern", found.into_iter().chain(plain_texts(pair))))
            }
        },
    };
    let Some(values) = values else { return };
    let was = if old.pattern.is_empty() || !pair.old.is_written() {
        "it had no pattern"
    } else {
        "the old pattern"
    };
    pair.report(
        out,
        &PATTERN_CHANGED,
        pair.places("pattern"),
        format!("{} must now match {}", pair.name(), code(pattern)),
        was,
    )
    .help("make sure that the pattern accepts all that users could write before")
    .prove(values, &pair.breaking("pattern"));
}
