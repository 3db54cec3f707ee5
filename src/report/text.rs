//! The report for people.

use std::collections::HashMap;
use std::io::{self, Write};

use super::snippet::{self, Mark};
use super::{context_note, generated_label, notes, overview, skips, summary, verdicts};
use crdvet_base::wording::series;
use crdvet_check::finding::{Diagnostic, Outcome, Severity};
use crdvet_check::rules::diff::RESOURCE_BREAKS;

/// Further warnings of one rule are only counted, so that errors stay in sight.
const SHOWN_WARNINGS: usize = 3;
/// More findings than this fill a screen, so the report ends with an overview of them.
const SHORT_REPORT: usize = 4;

const BOLD: &str = "1";
const RED: &str = "1;31";
const GREEN: &str = "1;32";
const YELLOW: &str = "1;33";
const CYAN: &str = "1;36";

fn paint(text: &str, style: &str, coloured: bool) -> String {
    if coloured {
        format!("\x1b[{style}m{text}\x1b[0m")
    } else {
        text.to_owned()
    }
}

/// Whether a character could steer a terminal or reorder the text around it, or is not allowed in
/// XML.
pub(super) fn is_unsafe(character: char) -> bool {
    let is_directional = matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2066}'..='\u{2069}'
    );
    character.is_control()
        || is_directional
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{fffe}' | '\u{ffff}')
}

/// Returns the text on one line, with unsafe characters written as escapes.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            safe.extend(character.escape_default())
        } else {
            safe.push(character)
        }
    }
    without_log_commands(&safe)
}

/// As [`printable`] for a line of a file, whose tabs and whose last carriage return stay.
pub fn printable_line(line: &str) -> String {
    let content = line.strip_suffix('\r').unwrap_or(line);
    let parts: Vec<_> = content.split('\t').map(printable).collect();
    defused(&parts.join("\t")) + &line[content.len()..]
}

/// GitHub's and Azure's runners obey these anywhere in a line.
pub(super) const LOG_COMMANDS: [&str; 2] = ["##[", "##vso["];

pub(super) fn without_log_commands(text: &str) -> String {
    let mut text = text.to_owned();
    for command in LOG_COMMANDS {
        if text.contains(command) {
            text = text.replace(command, &command.replace("##", "#_"));
        }
    }
    text
}

/// Makes a line that starts with users' text safe to print. GitHub's runner obeys one that starts
/// with `::`.
pub(super) fn defused(line: &str) -> String {
    if line.trim_start().starts_with("::") {
        format!("./{line}")
    } else {
        line.to_owned()
    }
}

pub fn write(outcome: &Outcome, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    write_findings(outcome, coloured, out)?;
    write_ending(outcome, coloured, out)
}

/// Writes the report down to its ending.
pub fn write_findings(outcome: &Outcome, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    if let Some(headline) = &outcome.headline {
        writeln!(out, "{}\n", paint(headline, BOLD, coloured))?;
    }
    for Mistake { first, repeats } in shown_mistakes(&outcome.diagnostics) {
        write_diagnostic(first, &repeats, coloured, out)?;
    }
    for section in &outcome.sections {
        if section.text.is_empty() {
            continue;
        }
        for line in section.text.lines() {
            writeln!(out, "{}", defused(&printable(line)))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Writes what a reader sees without scrolling: what to do next, and the verdict.
pub fn write_ending(outcome: &Outcome, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    // A run that failed before it checked anything has nothing to sum up.
    if !outcome.failures.is_empty() && outcome.counts.files == 0 {
        return Ok(());
    }
    let shown = shown_mistakes(&outcome.diagnostics);
    let shown_findings: usize = shown.iter().map(|mistake| 1 + mistake.repeats.len()).sum();
    let left_out = outcome.diagnostics.len() - shown_findings;
    let is_long = shown.len() > SHORT_REPORT || left_out > 0;
    if is_long {
        writeln!(out, "{}", overview::counts_by_rule(&outcome.diagnostics))?;
        if let Some(headline) = &outcome.headline {
            writeln!(out, "{headline}")?;
        }
    }
    for gap in summary::gaps(outcome) {
        writeln!(out, "not checked: {gap}")?;
    }
    if let Some(line) = summary::describe_fixable(outcome) {
        writeln!(out, "{line}")?;
    }
    if is_long {
        for step in overview::next_steps(outcome, left_out) {
            writeln!(out, "next: {step}")?;
        }
    }
    let style = if outcome.passed() { GREEN } else { RED };
    let verdict = paint(verdicts::word_for(outcome.exit_status()), style, coloured);
    writeln!(out, "{verdict}{}", summary::after_verdict(outcome))
}

/// Returns the mistakes that are printed in full, in their order.
fn shown_mistakes(diagnostics: &[Diagnostic]) -> Vec<Mistake<'_>> {
    let mut warnings_by_rule: HashMap<&str, usize> = HashMap::new();
    let mut shown = Vec::new();
    for mistake in group_by_cause(diagnostics) {
        if mistake.first.severity == Severity::Warning {
            let warnings = warnings_by_rule.entry(mistake.first.rule).or_default();
            *warnings += 1;
            if *warnings > SHOWN_WARNINGS {
                continue;
            }
        }
        shown.push(mistake);
    }
    // A resource that breaks matters more than the changes that could break one.
    shown.sort_by_key(|mistake| mistake.first.rule != RESOURCE_BREAKS.id);
    shown
}

/// A diagnostic, with the later ones of its file that have the same cause.
struct Mistake<'d> {
    first: &'d Diagnostic,
    repeats: Vec<&'d Diagnostic>,
}

fn group_by_cause(diagnostics: &[Diagnostic]) -> Vec<Mistake<'_>> {
    let mut mistakes: Vec<Mistake<'_>> = Vec::new();
    let mut positions = HashMap::new();
    for diagnostic in diagnostics {
        let mut position = mistakes.len();
        // A diagnostic with notes has more to say, and one from another Go line needs a fix of its
        // own.
        if let Some(cause) = diagnostic.cause
            && diagnostic.notes.is_empty()
        {
            let file = diagnostic.place.as_ref().map(|place| &place.file);
            let key = (
                cause,
                diagnostic.rule,
                diagnostic.severity,
                file,
                &diagnostic.help,
                &diagnostic.origins,
                context_note(diagnostic),
            );
            position = *positions.entry(key).or_insert(position);
        }
        match mistakes.get_mut(position) {
            Some(earlier) => earlier.repeats.push(diagnostic),
            None => mistakes.push(Mistake {
                first: diagnostic,
                repeats: Vec::new(),
            }),
        }
    }
    mistakes
}

/// Writes the notes, which go to standard error in every format.
pub fn write_notes(outcome: &Outcome, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    if outcome.verbose {
        for skipped in &outcome.skipped {
            writeln!(
                out,
                "{} {}",
                paint("skipped:", CYAN, coloured),
                printable(&skips::line(skipped))
            )?;
        }
    }
    for note in notes::folded(&outcome.notes, outcome.verbose) {
        writeln!(
            out,
            "{} {}",
            paint("note:", CYAN, coloured),
            printable(&note)
        )?;
    }
    Ok(())
}

/// Writes why the check could not be done. This goes to standard error in every format.
pub fn write_failures(outcome: &Outcome, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    for failure in &outcome.failures {
        writeln!(
            out,
            "{} {}",
            paint("error:", RED, coloured),
            printable(&failure.message)
        )?;
        if let Some(help) = &failure.help {
            write_labelled("help:", help, coloured, out)?;
        }
    }
    Ok(())
}

fn write_diagnostic(
    diagnostic: &Diagnostic,
    repeats: &[&Diagnostic],
    coloured: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let style = if diagnostic.severity == Severity::Error {
        RED
    } else {
        YELLOW
    };
    let title = paint(
        &format!("{}[{}]", diagnostic.severity.name(), diagnostic.rule),
        style,
        coloured,
    );
    writeln!(
        out,
        "{title}: {}",
        paint(&printable(&diagnostic.message), BOLD, coloured)
    )?;
    write!(out, "{}", snippet::render(&marks_of(diagnostic), coloured))?;
    if let Some(note) = context_note(diagnostic) {
        write_labelled("note:", &note, coloured, out)?;
    }
    if !repeats.is_empty() {
        write_labelled("note:", &describe_repeats(repeats), coloured, out)?;
    }
    for note in &diagnostic.notes {
        write_labelled("note:", note, coloured, out)?;
    }
    if let Some(help) = &diagnostic.help {
        write_labelled("help:", help, coloured, out)?;
    }
    writeln!(out)
}

/// Returns the place to edit, the related places, and last the place in what was generated.
fn marks_of(diagnostic: &Diagnostic) -> Vec<Mark<'_>> {
    let mut marks = Vec::new();
    if let Some(place) = diagnostic.place_to_edit() {
        marks.push(Mark {
            place,
            label: None,
            severity: Some(diagnostic.severity),
        });
    }
    for related in &diagnostic.related {
        let place = match related.source() {
            // Two places in another module's type have the same Go line, and only the CRD tells
            // them apart.
            Some(source) if Some(source) != diagnostic.source() => source,
            _ => &related.place,
        };
        marks.push(Mark {
            place,
            label: Some(&related.label),
            severity: None,
        });
    }
    if let Some(label) = generated_label(diagnostic)
        && let Some(place) = &diagnostic.place
    {
        marks.push(Mark {
            place,
            label: Some(label),
            severity: None,
        });
    }
    marks
}

fn describe_repeats(repeats: &[&Diagnostic]) -> String {
    let mut lines: Vec<_> = repeats
        .iter()
        .filter_map(|repeat| Some(repeat.excerpt()?.line))
        .collect();
    lines.dedup();
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    format!(
        "this is in {} places; see also {noun} {}",
        repeats.len() + 1,
        series(lines, "and")
    )
}

/// Further lines come behind a bar, so that none can pass for a line of another tool's.
fn write_labelled(label: &str, text: &str, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    let lines: Vec<_> = text.lines().map(printable).collect();
    writeln!(
        out,
        "  {} {}",
        paint(label, CYAN, coloured),
        lines.join("\n      │ ")
    )
}
