//! A file for each output format.

pub mod bundles;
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
mod sarif;
mod skips;
mod snippet;
mod text;

use std::io::{self, Write};

pub use text::{printable, write_asides};

use crate::finding::{Diagnostic, Outcome, Severity};
use crdvet_base::wording::{count, series};

/// Of the place in the CRD, beside its Go line.
const GENERATED_LABEL: &str = "in the generated CRD";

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
    /// The documentation of the rule with that id.
    pub rule_help: fn(&str) -> Option<RuleHelp>,
}

/// The message, notes and help, a line each, for formats that have one text for all.
fn details(diagnostic: &Diagnostic) -> String {
    let notes = diagnostic.notes.iter().map(|note| format!("note: {note}"));
    let more: Vec<_> = notes
        .chain(diagnostic.help.iter().map(|help| format!("help: {help}")))
        .collect();
    let lines =
        std::iter::once(&*diagnostic.message).chain(more.iter().flat_map(|text| text.lines()));
    lines.map(printable).collect::<Vec<_>>().join("\n")
}

/// For formats that attach a finding to its Go line, and so must name the CRD in their text.
fn generated_note(diagnostic: &Diagnostic) -> Option<String> {
    diagnostic
        .source
        .as_ref()
        .map(|_| format!("{GENERATED_LABEL}: {}", printable(&diagnostic.location())))
}

/// "2 errors and 1 warning", or nothing.
fn describe_faults(errors: usize, warnings: usize) -> String {
    count_all(&[(errors, "error"), (warnings, "warning")])
}

/// The counts that are not zero, in a row.
fn count_all(counts: &[(usize, &str)]) -> String {
    let counts = counts.iter().filter(|(number, _)| *number > 0);
    series(
        counts
            .map(|&(number, noun)| count(number, noun))
            .collect::<Vec<_>>(),
        "and",
    )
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
