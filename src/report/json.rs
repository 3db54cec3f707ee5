//! The public JSON format. Keys may be added, and none may go or change its meaning.

use std::io::{self, Write};

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Value, json};

use super::{json_text, skips};
use crdvet_check::finding::{Diagnostic, Fix, Outcome, Place, Related, Skipped};
use crdvet_check::suite::{Status, TestResult, Tests};

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    json_text::write(&Report(outcome), out)
}

struct Report<'o>(&'o Outcome);

impl Serialize for Report<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(outcome) = self;
        let mut report = serializer.serialize_map(None)?;
        report.serialize_entry("passed", &outcome.passed())?;
        report.serialize_entry("diagnostics", &Each(&outcome.diagnostics, DiagnosticJson))?;
        let failures: Value = outcome
            .failures
            .iter()
            .map(|failure| json!({"message": failure.message, "help": failure.help}))
            .collect();
        report.serialize_entry("failures", &failures)?;
        report.serialize_entry("notes", &outcome.notes)?;
        report.serialize_entry("skipped", &Each(&outcome.skipped, skipped))?;
        if let Some(tests) = &outcome.tests {
            report.serialize_entry("tests", &Each(&tests.results, test))?;
        }
        for section in &outcome.sections {
            report.serialize_entry(section.key, &section.json)?;
        }
        report.serialize_entry("summary", &summary(outcome))?;
        report.end()
    }
}

/// A list whose items become JSON one at a time, so that a long report is never in memory twice.
struct Each<'a, T, Json>(&'a [T], fn(&'a T) -> Json);

impl<T, Json: Serialize> Serialize for Each<'_, T, Json> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(self.1))
    }
}

/// Adds the fields of one object to another.
pub(super) fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(fields), Value::Object(more)) = (object, more) {
        fields.extend(more);
    }
}

struct DiagnosticJson<'d>(&'d Diagnostic);

impl Serialize for DiagnosticJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(diagnostic) = self;
        let mut entry = serializer.serialize_map(None)?;
        entry.serialize_entry("rule", diagnostic.rule)?;
        entry.serialize_entry("severity", diagnostic.severity.name())?;
        entry.serialize_entry("message", &diagnostic.message)?;
        entry.serialize_entry("help", &diagnostic.help)?;
        add_place(&mut entry, diagnostic.place.as_ref(), diagnostic.source())?;
        if let Some(context) = &diagnostic.context {
            entry.serialize_entry("object", &null_if_empty(&context.object))?;
            entry.serialize_entry("builds", &context.builds)?;
        }
        entry.serialize_entry("related", &Each(&diagnostic.related, RelatedJson))?;
        entry.serialize_entry("notes", &diagnostic.notes)?;
        if let Some(fix) = &diagnostic.fix {
            entry.serialize_entry("fix", &fix_json(fix))?;
        }
        for (key, value) in &diagnostic.extra {
            entry.serialize_entry(key, value)?;
        }
        entry.end()
    }
}

struct RelatedJson<'r>(&'r Related);

impl Serialize for RelatedJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(related) = self;
        let mut entry = serializer.serialize_map(None)?;
        entry.serialize_entry("message", &related.label)?;
        add_place(&mut entry, Some(&related.place), related.source())?;
        entry.end()
    }
}

/// The keys of a place are always there, with null for what it lacks. `source` is there only if it
/// is known.
fn add_place<Entry: SerializeMap>(
    entry: &mut Entry,
    place: Option<&Place>,
    source: Option<&Place>,
) -> Result<(), Entry::Error> {
    let excerpt = place.and_then(|place| place.excerpt.as_ref());
    entry.serialize_entry("file", &place.map(|place| &place.file))?;
    entry.serialize_entry("line", &excerpt.map(|excerpt| excerpt.line))?;
    entry.serialize_entry("column", &excerpt.map(|excerpt| excerpt.column))?;
    entry.serialize_entry("endLine", &excerpt.map(|excerpt| excerpt.end_line))?;
    entry.serialize_entry("endColumn", &excerpt.map(|excerpt| excerpt.end_column))?;
    entry.serialize_entry("document", &place.and_then(|place| place.document))?;
    entry.serialize_entry("pointer", &place.and_then(|place| place.pointer.as_ref()))?;
    if let Some(source) = source {
        entry.serialize_entry("source", &source_json(source))?;
    }
    Ok(())
}

pub(super) fn source_json(place: &Place) -> Value {
    let excerpt = place.excerpt.as_ref();
    json!({"file": place.file, "line": excerpt.map(|excerpt| excerpt.line), "column": excerpt.map(|excerpt| excerpt.column)})
}

fn fix_json(fix: &Fix) -> Value {
    let mut edits = Vec::new();
    for edit in &fix.edits {
        let ((line, column), (end_line, end_column)) = (edit.start, edit.end);
        edits.push(json!({
            "file": edit.file,
            "line": line,
            "column": column,
            "endLine": end_line,
            "endColumn": end_column,
            "text": edit.new_text,
        }));
    }
    json!({"title": fix.title, "safe": fix.is_safe, "edits": edits})
}

fn null_if_empty(text: &str) -> Value {
    if text.is_empty() {
        Value::Null
    } else {
        text.into()
    }
}

fn skipped(skipped: &Skipped) -> Value {
    let words = skips::words(skipped.why);
    json!({
        "reason": words.key,
        "message": words.reason,
        "file": null_if_empty(&skipped.file),
        "line": skipped.line,
        "apiVersion": null_if_empty(&skipped.api_version),
        "kind": null_if_empty(&skipped.kind),
        "name": null_if_empty(&skipped.name),
    })
}

fn test(result: &TestResult) -> Value {
    let status = match result.status {
        Status::Passed | Status::RejectionOnly => "passed",
        Status::Failed => "failed",
        Status::NotRun => "notRun",
    };
    json!({
        "name": result.name,
        "file": result.file,
        "line": result.line,
        "status": status,
        "rejectionOnly": result.status == Status::RejectionOnly,
    })
}

fn test_counts(tests: &Tests) -> Value {
    json!({
        "tests": tests.results.len(),
        "testsPassed": tests.passed(),
        "testsFailed": tests.count(&[Status::Failed]),
        "testsNotRun": tests.count(&[Status::NotRun]),
        "testsRejectionOnly": tests.count(&[Status::RejectionOnly]),
        "testsFilteredOut": tests.filtered_out,
    })
}

fn summary(outcome: &Outcome) -> Value {
    let counts = &outcome.counts;
    let totals = skips::totals(&outcome.skipped).into_iter();
    let skipped: Value = totals
        .map(|(why, number)| (skips::words(why).key, number))
        .collect();
    let mut summary = json!({
        "files": counts.files,
        "goFiles": counts.go_files,
        "errors": counts.errors,
        "warnings": counts.warnings,
        "crds": counts.crds,
        "resources": counts.resources,
        "patches": counts.patches,
        "bundles": counts.bundles,
        "skipped": skipped,
        "kindsWithoutCrd": skips::kinds_without_crd(&outcome.skipped),
        "transitionRulesNotRun": outcome.rules_not_run.for_lack_of_old.len(),
        "rulesReadingUnknownValues": outcome.rules_not_run.for_unknown_value.len(),
        "policyExpressionsNotRun": outcome.rules_not_run.of_policies.len(),
        "kindsCheckedForStructure": outcome.kinds_checked_for_structure,
        "notChecked": super::summary::gaps(outcome),
        "ignored": counts.ignored,
        "baselined": counts.baselined,
        "fixed": counts.fixed,
        "safeFixes": super::summary::count_fixes(outcome, true),
        "unsafeFixes": super::summary::count_fixes(outcome, false),
    });
    if let Some(tests) = &outcome.tests {
        extend(&mut summary, test_counts(tests));
    }
    summary
}
