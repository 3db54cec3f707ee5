//! Writes an outcome in each of the output formats. [`write`] is the entry point, and each format
//! has its own file.

pub mod builds;
pub mod cost;
pub mod coverage;
pub mod diff;
pub mod export;
mod fingerprint;
mod gitlab;
pub mod graph;
mod json;
mod json_alpha1;
mod json_text;
mod junit;
mod lines;
mod notes;
mod overview;
mod sarif;
mod skips;
mod snippet;
mod summary;
mod text;
pub mod verdicts;

use std::io::{self, Write};

pub use summary::count_fixes;
pub use text::{
    printable, printable_line, write_ending, write_failures, write_findings, write_notes,
};

use crdvet_base::wording::{count, series};
use crdvet_check::finding::{Diagnostic, OriginKind, Outcome, Severity};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Excerpts and help, for people
    #[default]
    Text,
    /// One JSON document, for programs
    Json,
    /// `file:line:column: message`, for editors
    Short,
    /// Annotations for GitHub Actions
    Github,
    /// GitLab's Code Quality report
    Gitlab,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML
    Junit,
    /// The JSON of `operator-sdk bundle validate`
    JsonAlpha1,
}

pub struct RuleHelp {
    pub summary: &'static str,
    pub markdown: String,
    pub severity: Severity,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub format: Format,
    pub coloured: bool,
    /// Looks up the documentation of a rule by its id.
    pub rule_help: fn(&str) -> Option<RuleHelp>,
}

/// Returns the message, the notes and the help, a line each, for formats that have one text for a
/// finding.
fn details(diagnostic: &Diagnostic) -> String {
    let mut paragraphs = Vec::new();
    for note in context_note(diagnostic).iter().chain(&diagnostic.notes) {
        paragraphs.push(format!("note: {note}"));
    }
    if let Some(help) = &diagnostic.help {
        paragraphs.push(format!("help: {help}"));
    }
    let mut text = printable(&diagnostic.message).to_string();
    for line in paragraphs.iter().flat_map(|paragraph| paragraph.lines()) {
        text.push('\n');
        text.push_str(&printable(line));
    }
    text
}

/// Names the object and the builds of a finding whose place does not show them.
fn context_note(diagnostic: &Diagnostic) -> Option<String> {
    diagnostic.context.as_deref().map(builds::describe_context)
}

/// Returns the message with its context, for formats that have one line for a finding.
fn one_line_message(diagnostic: &Diagnostic) -> String {
    match context_note(diagnostic) {
        Some(note) => format!("{} ({note})", diagnostic.message),
        None => diagnostic.message.clone(),
    }
}

/// Returns the label of a finding's own place, if the finding is shown at the source of that place.
fn generated_label(diagnostic: &Diagnostic) -> Option<&'static str> {
    Some(match diagnostic.origins.first()?.kind {
        OriginKind::GoSource => "in the generated CRD",
        OriginKind::BuildSource => "as it was built",
    })
}

/// Some formats attach a finding to its source line alone, and so must name its own place in their
/// text.
fn generated_note(diagnostic: &Diagnostic) -> Option<String> {
    let label = generated_label(diagnostic)?;
    Some(format!("{label}: {}", printable(&diagnostic.location())))
}

/// Returns a text such as "2 errors and 1 warning", which is empty if there are none.
fn describe_faults(errors: usize, warnings: usize) -> String {
    count_all(&[(errors, "error"), (warnings, "warning")])
}

/// Lists the counts that are not zero.
fn count_all(counts: &[(usize, &str)]) -> String {
    let mut parts = Vec::new();
    for &(number, noun) in counts {
        if number > 0 {
            parts.push(count(number, noun));
        }
    }
    series(parts, "and")
}

pub fn write(outcome: &Outcome, options: Options, out: &mut dyn Write) -> io::Result<()> {
    match options.format {
        Format::Text => text::write(outcome, options.coloured, out),
        Format::Short => lines::write_short(outcome, out),
        Format::Github => lines::write_github(outcome, out),
        Format::Gitlab => gitlab::write(outcome, out),
        Format::Sarif => sarif::write(outcome, options.rule_help, out),
        Format::Junit => junit::write(outcome, out),
        Format::Json => json::write(outcome, out),
        Format::JsonAlpha1 => json_alpha1::write(outcome, out),
    }
}
