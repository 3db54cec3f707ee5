//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::fingerprint::fingerprints;
use super::{generated_note, json_text};
use crate::finding::{Outcome, Severity};

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let entry = |rule: &str,
                 severity: &str,
                 description: &str,
                 fingerprint: String,
                 path: Option<&str>,
                 line: Option<usize>| {
        json!({
            "check_name": rule,
            "description": description,
            "severity": severity,
            "fingerprint": fingerprint,
            "location": {"path": path.unwrap_or("."), "lines": {"begin": line.unwrap_or(1)}},
        })
    };
    let diagnostics = outcome
        .diagnostics
        .iter()
        .zip(fingerprints(&outcome.diagnostics))
        .map(|(diagnostic, fingerprint)| {
            let severity = if diagnostic.severity == Severity::Error {
                "major"
            } else {
                "minor"
            };
            let place = diagnostic.place_to_edit();
            let line = place
                .and_then(|place| place.excerpt.as_ref())
                .map(|at| at.line);
            let note = generated_note(diagnostic).map(|note| format!(" ({note})"));
            let description = diagnostic.message.clone() + &note.unwrap_or_default();
            entry(
                diagnostic.rule,
                severity,
                &description,
                fingerprint,
                place.map(|place| &*place.file),
                line,
            )
        });
    // An empty list would read as a clean result.
    let failures = outcome.failures.iter().enumerate();
    let failures = failures.map(|(index, failure)| {
        entry(
            "crdvet",
            "blocker",
            &failure.message,
            format!("crdvet-failure-{index}"),
            None,
            None,
        )
    });
    json_text::write(&diagnostics.chain(failures).collect::<Value>(), out)
}
