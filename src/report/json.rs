//! The public JSON format. Keys may be added, and none may go or change its meaning.

use std::io::{self, Write};

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Map, Value, json};

use super::{json_text, skips};
use crate::finding::{Diagnostic, Outcome, Place, Skipped};
use crate::suite::{Status, TestResult, Tests};

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    json_text::write(&Report(outcome), out)
}

struct Report<'o>(&'o Outcome);

impl Serialize for Report<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(outcome) = self;
        let mut report = serializer.serialize_map(None)?;
        report.serialize_entry("passed", &outcome.passed())?;
        report.serialize_entry("diagnostics", &Each(&outcome.diagnostics, diagnostic))?;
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

/// Written one at a time, so that a long report is never in memory twice.
struct Each<'a, T>(&'a [T], fn(&T) -> Map<String, Value>);

impl<T> Serialize for Each<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(self.1))
    }
}

fn diagnostic(diagnostic: &Diagnostic) -> Map<String, Value> {
    let related = diagnostic.related.iter().map(|related| {
        let own = [("message", json!(related.label))]
            .into_iter()
            .chain(place(Some(&related.place)));
        object(own.chain(related.source.iter().map(source)))
    });
    let head = [
        ("rule", json!(diagnostic.rule)),
        ("severity", json!(diagnostic.severity.name())),
        ("message", json!(diagnostic.message)),
        ("help", json!(diagnostic.help)),
    ];
    let tail = [
        ("related", related.collect()),
        ("notes", json!(diagnostic.notes)),
    ];
    object(
        head.into_iter()
            .chain(place(diagnostic.place.as_ref()))
            .chain(diagnostic.source.iter().map(source))
            .chain(tail)
            .chain(diagnostic.extra.iter().cloned()),
    )
}

fn skipped(
    Skipped {
        why,
        file,
        line,
        api_version,
        kind,
        name,
    }: &Skipped,
) -> Map<String, Value> {
    let text = |text: &str| json!(Some(text).filter(|text| !text.is_empty()));
    let words = skips::words(*why);
    let head = [
        ("reason", words.key),
        ("message", words.reason),
        ("file", file),
    ]
    .map(|(key, it)| (key, text(it)));
    let tail = [("apiVersion", api_version), ("kind", kind), ("name", name)]
        .map(|(key, it)| (key, text(it)));
    object(head.into_iter().chain([("line", json!(line))]).chain(tail))
}

fn test(
    TestResult {
        file,
        line,
        name,
        status,
    }: &TestResult,
) -> Map<String, Value> {
    let word = match status {
        Status::Passed | Status::RejectionOnly => "passed",
        Status::Failed => "failed",
        Status::NotRun => "notRun",
    };
    let own = [
        ("name", json!(name)),
        ("file", json!(file)),
        ("line", json!(line)),
        ("status", json!(word)),
    ];
    object(
        own.into_iter()
            .chain([("rejectionOnly", json!(*status == Status::RejectionOnly))]),
    )
}

fn test_counts(tests: &Tests) -> Map<String, Value> {
    let counts = [
        ("tests", tests.results.len()),
        ("testsPassed", tests.passed()),
        ("testsFailed", tests.count(&[Status::Failed])),
        ("testsNotRun", tests.count(&[Status::NotRun])),
        ("testsRejectionOnly", tests.count(&[Status::RejectionOnly])),
        ("testsFilteredOut", tests.filtered_out),
    ];
    object(counts.into_iter().map(|(key, count)| (key, json!(count))))
}

fn place(place: Option<&Place>) -> [(&'static str, Value); 7] {
    let excerpt = place.and_then(|place| place.excerpt.as_ref());
    [
        ("file", json!(place.map(|place| &place.file))),
        ("line", json!(excerpt.map(|at| at.line))),
        ("column", json!(excerpt.map(|at| at.column))),
        ("endLine", json!(excerpt.map(|at| at.end_line))),
        ("endColumn", json!(excerpt.map(|at| at.end_column))),
        ("document", json!(place.and_then(|place| place.document))),
        (
            "pointer",
            json!(place.and_then(|place| place.pointer.as_ref())),
        ),
    ]
}

pub(super) fn source(place: &Place) -> (&'static str, Value) {
    let (line, column) = place
        .excerpt
        .as_ref()
        .map(|at| (at.line, at.column))
        .unzip();
    (
        "source",
        json!({"file": place.file, "line": line, "column": column}),
    )
}

fn summary(outcome: &Outcome) -> Value {
    let counts = &outcome.counts;
    let totals = skips::totals(&outcome.skipped).into_iter();
    let mut summary = json!({
        "files": counts.files,
        "errors": counts.errors,
        "warnings": counts.warnings,
        "crds": counts.crds,
        "resources": counts.resources,
        "bundles": counts.bundles,
        "skipped": object(totals.map(|(why, count)| (skips::words(why).key, json!(count)))),
        "kindsWithoutCrd": skips::kinds_without_crd(&outcome.skipped),
        "transitionRulesNotRun": outcome.rules_not_run.for_lack_of_old.len(),
        "rulesReadingUnknownValues": outcome.rules_not_run.for_unknown_value.len(),
        "ignored": counts.ignored,
        "baselined": counts.baselined,
    });
    if let Some((summary, tests)) = summary.as_object_mut().zip(outcome.tests.as_ref()) {
        summary.extend(test_counts(tests));
    }
    summary
}

fn object(pairs: impl Iterator<Item = (&'static str, Value)>) -> Map<String, Value> {
    pairs.map(|(key, value)| (key.to_owned(), value)).collect()
}
