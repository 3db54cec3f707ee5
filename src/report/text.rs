//! The report for people.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use super::{context_note, generated_label, skips, snippet, summary, verdicts};
use crdvet_base::wording::{count, series};
use crdvet_check::finding::{Diagnostic, Outcome, Severity};

/// Further warnings of one rule are only counted, so that errors stay in sight.
const SHOWN_WARNINGS: usize = 3;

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
    write_diagnostics(&outcome.diagnostics, coloured, out)?;
    for section in &outcome.sections {
        if section.text.is_empty() {
            continue;
        }
        for line in section.text.lines() {
            writeln!(out, "{}", defused(&printable(line)))?;
        }
        writeln!(out)?;
    }
    // A run that failed before it checked anything has nothing to sum up.
    if !outcome.failures.is_empty() && outcome.counts.files == 0 {
        return Ok(());
    }
    for gap in summary::gaps(outcome) {
        writeln!(out, "not checked: {gap}")?;
    }
    if let Some(line) = summary::describe_fixable(outcome) {
        writeln!(out, "{line}")?;
    }
    let style = if outcome.passed() { GREEN } else { RED };
    let verdict = paint(verdicts::word_for(outcome.exit_status()), style, coloured);
    writeln!(out, "{verdict}{}", summary::after_verdict(outcome))
}

/// The warnings of one rule so far.
#[derive(Default)]
struct WarningCount {
    shown: usize,
    left_out: usize,
}

fn write_diagnostics(
    diagnostics: &[Diagnostic],
    coloured: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut warnings_by_rule: BTreeMap<&str, WarningCount> = BTreeMap::new();
    for Mistake { first, repeats } in group_by_cause(diagnostics) {
        if first.severity == Severity::Warning {
            let warnings = warnings_by_rule.entry(first.rule).or_default();
            if warnings.shown == SHOWN_WARNINGS {
                warnings.left_out += 1 + repeats.len();
                continue;
            }
            warnings.shown += 1;
        }
        write_diagnostic(first, &repeats, coloured, out)?;
    }
    for (rule, warnings) in warnings_by_rule {
        if warnings.left_out > 0 {
            let more = count(warnings.left_out, "more warning");
            writeln!(
                out,
                "{} {more} of `{rule}`; `--output short` lists all\n",
                paint("…", YELLOW, coloured)
            )?;
        }
    }
    Ok(())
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

/// Writes the notes and the failures, which go to standard error in every format.
pub fn write_asides(outcome: &Outcome, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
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
    for note in &outcome.notes {
        writeln!(
            out,
            "{} {}",
            paint("note:", CYAN, coloured),
            printable(note)
        )?;
    }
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
    if let Some(place) = diagnostic.place_to_edit() {
        write!(
            out,
            "{}",
            snippet::render(place, None, Some(diagnostic.severity), coloured)
        )?;
    }
    for related in &diagnostic.related {
        let place = match related.source() {
            // Two places in another module's type have the same Go line, and only the CRD tells
            // them apart.
            Some(source) if Some(source) != diagnostic.source() => source,
            _ => &related.place,
        };
        write!(
            out,
            "{}",
            snippet::render(place, Some(&related.label), None, coloured)
        )?;
    }
    if let Some(label) = generated_label(diagnostic)
        && let Some(generated) = &diagnostic.place
    {
        write!(
            out,
            "{}",
            snippet::render(generated, Some(label), None, coloured)
        )?;
    }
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
