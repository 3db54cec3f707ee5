//! `operator-sdk`'s JSON, for pipelines that read it: a verdict, and a line for each finding.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::json_text;
use crate::finding::{Diagnostic, Outcome, Severity};

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let failures = outcome
        .failures
        .iter()
        .map(|failure| output(Severity::Error, &failure.message));
    let found = outcome
        .diagnostics
        .iter()
        .map(|diagnostic| output(diagnostic.severity, &line(diagnostic)));
    let outputs: Vec<_> = found.chain(failures).collect();
    // Go writes an empty list as null.
    let report =
        json!({"passed": outcome.passed(), "outputs": (!outputs.is_empty()).then_some(outputs)});
    json_text::write(&report, out)
}

fn output(severity: Severity, message: &str) -> Value {
    let prefix = if severity == Severity::Error {
        "Error"
    } else {
        "Warning"
    };
    json!({"type": severity.name(), "message": format!("{prefix}: {message}")})
}

fn line(diagnostic: &Diagnostic) -> String {
    let place = diagnostic
        .place
        .as_ref()
        .map(|place| place.location() + ": ");
    format!(
        "{}{} [{}]",
        place.unwrap_or_default(),
        diagnostic.message,
        diagnostic.rule
    )
}
