//! One line for each diagnostic: for editors, and for GitHub's annotations.

use std::io::{self, Write};

use super::text::{defused, printable};
use crate::finding::{Diagnostic, Outcome, Place};

pub fn write_short(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    outcome.diagnostics.iter().try_for_each(|diagnostic| {
        let Diagnostic {
            severity,
            rule,
            message,
            ..
        } = diagnostic;
        writeln!(
            out,
            "{}",
            defused(&printable(&format!(
                "{}: {}[{rule}]: {message}",
                diagnostic.location(),
                severity.name()
            )))
        )
    })
}

/// The log shows only an annotation's message, so that starts with the place.
pub fn write_github(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    for diagnostic in &outcome.diagnostics {
        let mut properties = format!("title=crdvet {}", diagnostic.rule);
        let place = diagnostic.place_to_edit();
        if let Some(place) = place {
            properties += &format!(
                ",file={}",
                escape(&printable(&place.file))
                    .replace(':', "%3A")
                    .replace(',', "%2C")
            );
        }
        if let Some(at) = place.and_then(|place| place.excerpt.as_ref()) {
            properties += &format!(",line={}", at.line);
            if at.end_line == at.line {
                properties += &format!(",col={},endColumn={}", at.column, at.end_column);
            }
        }
        let location = place.map_or_else(|| diagnostic.location(), Place::location);
        let mut text = format!("{}: {}", printable(&location), super::details(diagnostic));
        text.extend(super::generated_note(diagnostic).map(|note| format!("\n{note}")));
        writeln!(
            out,
            "::{} {properties}::{}",
            diagnostic.severity.name(),
            escape(&text)
        )?;
    }
    outcome.failures.iter().try_for_each(|failure| {
        writeln!(
            out,
            "::error title=crdvet::{}",
            escape(&printable(&failure.message))
        )
    })
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}
