//! Formats and patterns.

use super::SPEC;
use super::pair::SchemaPair;
use crate::finding::{Findings, declare_rules};
use crdvet_base::format;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_kube::samples::shape::{
    SizeRange, declared_lengths, overlap, patterns, possible_lengths, with_all_of,
};
use crdvet_kube::samples::{SampleTarget, TextOutcome};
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

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    if pair.both_accept(Type::String) {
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

/// Returns plain old values, and text that meets the new pattern too, since the server checks that
/// first.
fn texts_to_try(pair: &SchemaPair<'_, '_>) -> Vec<Node> {
    let builder = pair.builder();
    let schemas = [pair.old.schema, pair.new.schema];
    let mut texts = Vec::new();
    for schema in schemas {
        texts.extend(builder.scalars(SampleTarget::of(schema), Type::String, 4));
    }
    for schema in schemas {
        if let TextOutcome::Found(text) = builder.text(schema, None, shared_lengths(pair)) {
            texts.push(text.as_str().into());
        }
    }
    texts.extend(
        format::FORMATS
            .iter()
            .map(|format| Node::from(format.example)),
    );
    texts.extend(["a b", "A", "-", ""].map(Node::from));
    texts
}

/// Text of any other length is the finding of `length-tightened`.
fn shared_lengths(pair: &SchemaPair<'_, '_>) -> SizeRange {
    overlap(
        &possible_lengths(pair.old.schema),
        &declared_lengths(pair.new.schema),
    )
}

/// Returns the schema's format, if the server rejects some text for it.
fn enforced_format(schema: &Schema<'_>, kube: KubeVersion) -> Option<&'static str> {
    let format = format::named(schema.format)?;
    if format.name == "password" || !format.checks_resources_in(kube) {
        return None;
    }
    Some(format.name)
}

fn check_format(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let kube = pair.version_change.upgrade.kube;
    let old = pair.old.schema;
    let Some(new_format) = enforced_format(pair.new.schema, kube) else {
        return;
    };
    for part in with_all_of(old) {
        if enforced_format(part, kube).is_some_and(|old_format| implies(old_format, new_format)) {
            return;
        }
    }
    let all_values = pair.all_relevant_values();
    let tries_all = all_values.is_some();
    let rejected = pair.rejected_by("format", all_values.unwrap_or_else(|| texts_to_try(pair)));
    if rejected.is_empty() && tries_all {
        return;
    }

    let old_label = match enforced_format(old, kube) {
        Some(old_format) => format!("the format was `{old_format}`"),
        None => "it had no format that is checked".to_owned(),
    };
    let message = format!("{} must now have the format `{new_format}`", pair.name());
    let change = pair
        .report_keyword(out, &FORMAT_TIGHTENED, "format", message, old_label)
        .help("keep the old format, or make the change in a new version");
    // The old pattern may have allowed only text of the new format.
    if rejected.is_empty() && !patterns(old).is_empty() {
        change.error_if_proved(rejected, &pair.violation_of("format"));
    } else {
        change.error_unless_implied(rejected, &pair.violation_of("format"));
    }
}

fn check_pattern(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    let pattern = pair.new.schema.pattern;
    if pattern.is_empty() || patterns(old).contains(&pattern) {
        return;
    }
    let Some(rejected) = rejected_by_pattern(pair, pattern) else {
        return;
    };
    let old_label = if old.pattern.is_empty() || !pair.old.is_written() {
        "it had no pattern"
    } else {
        "the old pattern"
    };
    let message = format!("{} must now match {}", pair.name(), code(pattern));
    pair.report_keyword(out, &PATTERN_CHANGED, "pattern", message, old_label)
        .help("make sure that the pattern accepts all that users could write before")
        .error_if_proved(rejected, &pair.violation_of("pattern"));
}

/// Returns the old values that were found not to match the new pattern, or `None` if it is certain
/// that all match.
fn rejected_by_pattern(pair: &SchemaPair<'_, '_>, pattern: &str) -> Option<Vec<Node>> {
    if let Some(all) = pair.all_relevant_values() {
        let rejected = pair.rejected_by("pattern", all);
        return if rejected.is_empty() {
            None
        } else {
            Some(rejected)
        };
    }
    let mut candidates =
        match pair
            .builder()
            .text(pair.old.schema, Some(pattern), shared_lengths(pair))
        {
            TextOutcome::Found(text) => vec![Node::from(text.as_str())],
            TextOutcome::Unknown => Vec::new(),
            TextOutcome::Impossible => return None,
        };
    candidates.extend(texts_to_try(pair));
    Some(pair.rejected_by("pattern", candidates))
}
