//! One line for each diagnostic: for editors, and for GitHub's annotations.

use std::io::{self, Write};

use super::text::{defused, printable};
use crdvet_check::finding::{Diagnostic, OriginKind, Outcome, Place};

pub fn write_short(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    for diagnostic in &outcome.diagnostics {
        // An editor cannot open a line of a pipe.
        let location = match diagnostic.origin_of_kind(OriginKind::BuildSource) {
            Some(source) => source.location(),
            None => diagnostic.location(),
        };
        let line = format!(
            "{location}: {}[{}]: {}",
            diagnostic.severity.name(),
            diagnostic.rule,
            super::one_line_message(diagnostic)
        );
        writeln!(out, "{}", defused(&printable(&line)))?;
    }
    Ok(())
}

pub fn write_github(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    for diagnostic in &outcome.diagnostics {
        let level = diagnostic.severity.name();
        writeln!(
            out,
            "::{level} {}::{}",
            annotation_properties(diagnostic),
            escape_message(&annotation_text(diagnostic))
        )?;
    }
    for failure in &outcome.failures {
        writeln!(
            out,
            "::error title=crdvet::{}",
            escape_message(&printable(&failure.message))
        )?;
    }
    Ok(())
}

fn annotation_properties(diagnostic: &Diagnostic) -> String {
    let mut properties = format!("title=crdvet {}", diagnostic.rule);
    let Some(place) = diagnostic.place_to_edit() else {
        return properties;
    };
    properties += &format!(",file={}", escape_property(&printable(&place.file)));
    if let Some(excerpt) = &place.excerpt {
        properties += &format!(",line={}", excerpt.line);
        // GitHub accepts columns only for an annotation on one line.
        if excerpt.end_line == excerpt.line {
            properties += &format!(",col={},endColumn={}", excerpt.column, excerpt.end_column);
        }
    }
    properties
}

/// The job's log shows only an annotation's text, so that starts with the place.
fn annotation_text(diagnostic: &Diagnostic) -> String {
    let location = diagnostic
        .place_to_edit()
        .map_or_else(|| diagnostic.location(), Place::location);
    let mut text = format!("{}: {}", printable(&location), super::details(diagnostic));
    if let Some(note) = super::generated_note(diagnostic) {
        text += &format!("\n{note}");
    }
    text
}

fn escape_message(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}
