//! `operator-sdk`'s JSON, for pipelines that read it: a verdict, and a line for each finding.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::json_text;
use crdvet_check::finding::{Diagnostic, Outcome, Severity};

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let mut outputs = Vec::new();
    for diagnostic in &outcome.diagnostics {
        outputs.push(output(diagnostic.severity, &one_line(diagnostic)));
    }
    for failure in &outcome.failures {
        outputs.push(output(Severity::Error, &failure.message));
    }
    // Go writes an empty list as null.
    let outputs = if outputs.is_empty() {
        Value::Null
    } else {
        Value::Array(outputs)
    };
    json_text::write(
        &json!({"passed": outcome.passed(), "outputs": outputs}),
        out,
    )
}

fn output(severity: Severity, message: &str) -> Value {
    let prefix = match severity {
        Severity::Error => "Error",
        Severity::Warning => "Warning",
    };
    json!({"type": severity.name(), "message": format!("{prefix}: {message}")})
}

fn one_line(diagnostic: &Diagnostic) -> String {
    let message = super::one_line_message(diagnostic);
    let rule = diagnostic.rule;
    match &diagnostic.place {
        Some(place) => format!("{}: {message} [{rule}]", place.location()),
        None => format!("{message} [{rule}]"),
    }
}
