//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::fingerprint::fingerprints;
use super::{generated_note, json_text, one_line_message};
use crdvet_check::finding::{Outcome, Place, Severity};

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let mut entries = Vec::new();
    for (diagnostic, fingerprint) in outcome
        .diagnostics
        .iter()
        .zip(fingerprints(&outcome.diagnostics))
    {
        let mut description = one_line_message(diagnostic);
        if let Some(note) = generated_note(diagnostic) {
            description += &format!(" ({note})");
        }
        entries.push(json!({
            "check_name": diagnostic.rule,
            "description": description,
            "severity": if diagnostic.severity == Severity::Error { "major" } else { "minor" },
            "fingerprint": fingerprint,
            "location": location(diagnostic.place_to_edit()),
        }));
    }
    // A run that could not be done gets entries too, since an empty list would read as a clean
    // result.
    for (index, failure) in outcome.failures.iter().enumerate() {
        entries.push(json!({
            "check_name": "crdvet",
            "description": failure.message,
            "severity": "blocker",
            "fingerprint": format!("crdvet-failure-{index}"),
            "location": location(None),
        }));
    }
    json_text::write(&entries, out)
}

/// GitLab requires a path and a line for every entry.
fn location(place: Option<&Place>) -> Value {
    let path = place.map_or(".", |place| &place.file);
    let line = place
        .and_then(|place| place.excerpt.as_ref())
        .map_or(1, |excerpt| excerpt.line);
    json!({"path": path, "lines": {"begin": line}})
}
