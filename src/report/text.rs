//! The report for people.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use super::{GENERATED_LABEL, count_all, describe_faults, skips, snippet};
use crate::finding::{Diagnostic, Outcome, Severity};
use crate::suite::{Status, Tests};
use crdvet_base::wording::{count, series};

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

/// Whether a character could steer a terminal or reorder the text around it, or is not allowed in XML.
pub(super) fn is_unsafe(character: char) -> bool {
    let is_directional = matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2066}'..='\u{2069}'
    );
    character.is_control()
        || is_directional
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{fffe}' | '\u{ffff}')
}

/// The text on one line, with such characters written as escapes.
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

/// GitHub's and Azure's runners obey these anywhere in a line.
pub(super) const LOG_COMMANDS: [&str; 2] = ["##[", "##vso["];

pub(super) fn without_log_commands(text: &str) -> String {
    let present = LOG_COMMANDS
        .iter()
        .filter(|command| text.contains(**command));
    present.fold(text.to_owned(), |text, command| {
        text.replace(command, &command.replace("##", "#_"))
    })
}

/// For a line that starts with users' text: GitHub's runner obeys one that starts with `::`.
pub(super) fn defused(line: &str) -> String {
    if line.trim_start().starts_with("::") {
        format!("./{line}")
    } else {
        line.to_owned()
    }
}

pub fn write(outcome: &Outcome, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    // For each rule: the entries of its warnings so far, and the warnings that were left out.
    let mut warnings: BTreeMap<_, (usize, usize)> = BTreeMap::new();
    for (diagnostic, repeats) in by_cause(&outcome.diagnostics) {
        let (entries, left_out) = warnings.entry(diagnostic.rule).or_default();
        *entries += usize::from(diagnostic.severity == Severity::Warning);
        if diagnostic.severity == Severity::Error || *entries <= SHOWN_WARNINGS {
            write_diagnostic(diagnostic, &repeats, coloured, out)?;
        } else {
            *left_out += 1 + repeats.len();
        }
    }
    for (rule, (_, left_out)) in warnings
        .into_iter()
        .filter(|&(_, (_, left_out))| left_out > 0)
    {
        let more = count(left_out, "more warning");
        writeln!(
            out,
            "{} {more} of `{rule}`; `--output short` lists all\n",
            paint("…", YELLOW, coloured)
        )?;
    }
    for section in outcome
        .sections
        .iter()
        .filter(|section| !section.text.is_empty())
    {
        section
            .text
            .lines()
            .try_for_each(|line| writeln!(out, "{}", defused(&printable(line))))?;
        writeln!(out)?;
    }
    if outcome.failures.is_empty() || outcome.counts.files > 0 {
        for gap in gaps(outcome) {
            writeln!(out, "not checked: {gap}")?;
        }
        writeln!(out, "{}", summary(outcome, coloured))?;
    }
    Ok(())
}

/// Each diagnostic with the later ones of its file that have the same cause. One with notes has more to say,
/// and one from another Go line needs a fix of its own.
fn by_cause(diagnostics: &[Diagnostic]) -> Vec<(&Diagnostic, Vec<&Diagnostic>)> {
    let (mut entries, mut positions) = (Vec::<(_, Vec<_>)>::new(), HashMap::new());
    for it in diagnostics {
        let file = it.place.as_ref().map(|place| &place.file);
        let cause = it
            .cause
            .filter(|_| it.notes.is_empty())
            .map(|cause| (cause, it.rule, it.severity, file, &it.help, &it.source));
        let position = cause.map(|cause| *positions.entry(cause).or_insert(entries.len()));
        match position.and_then(|position| entries.get_mut(position)) {
            Some((_, repeats)) => repeats.push(it),
            None => entries.push((it, Vec::new())),
        }
    }
    entries
}

/// Notes and failures, which go to standard error in every format.
pub fn write_asides(outcome: &Outcome, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    for skipped in outcome.skipped.iter().filter(|_| outcome.verbose) {
        writeln!(
            out,
            "{} {}",
            paint("skipped:", CYAN, coloured),
            printable(&skips::line(skipped))
        )?;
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
        failure
            .help
            .iter()
            .try_for_each(|help| write_labelled("help:", help, coloured, out))?;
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
        out.write_all(
            snippet::render(place, None, Some(diagnostic.severity), coloured).as_bytes(),
        )?;
    }
    for related in &diagnostic.related {
        // Two places in another module's type have the same Go line, and only the CRD tells them apart.
        let source = related
            .source
            .as_ref()
            .filter(|source| Some(*source) != diagnostic.source.as_ref());
        let drawn = snippet::render(
            source.unwrap_or(&related.place),
            Some(&related.label),
            None,
            coloured,
        );
        out.write_all(drawn.as_bytes())?;
    }
    if let Some(place) = diagnostic.source.as_ref().and(diagnostic.place.as_ref()) {
        out.write_all(snippet::render(place, Some(GENERATED_LABEL), None, coloured).as_bytes())?;
    }
    if !repeats.is_empty() {
        let mut lines: Vec<_> = repeats
            .iter()
            .filter_map(|it| Some(it.excerpt()?.line))
            .collect();
        lines.dedup();
        let (places, noun) = (
            repeats.len() + 1,
            if lines.len() == 1 { "line" } else { "lines" },
        );
        let note = format!(
            "this is in {places} places; see also {noun} {}",
            series(lines, "and")
        );
        write_labelled("note:", &note, coloured, out)?;
    }
    diagnostic
        .notes
        .iter()
        .try_for_each(|note| write_labelled("note:", note, coloured, out))?;
    diagnostic
        .help
        .iter()
        .try_for_each(|help| write_labelled("help:", help, coloured, out))?;
    writeln!(out)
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

fn summary(outcome: &Outcome, coloured: bool) -> String {
    let counts = &outcome.counts;
    let verdict = match outcome.exit_status() {
        0 => paint("passed", GREEN, coloured),
        1 => paint("failed", RED, coloured),
        _ => paint("incomplete", RED, coloured),
    };
    let between = |before: &str, text: String, after: &str| {
        if text.is_empty() {
            text
        } else {
            format!("{before}{text}{after}")
        }
    };
    let faults = between(
        " with ",
        describe_faults(counts.errors, counts.warnings),
        "",
    );
    let subjects = count_all(&[
        (counts.catalogs, "catalog"),
        (counts.bundles, "bundle"),
        (counts.crds, "CRD"),
        (counts.resources, "resource"),
    ]);
    let checked = match &outcome.tests {
        Some(tests) => describe_tests(tests, counts.files),
        None => format!(
            "checked {}{}",
            between("", subjects, " in "),
            count(counts.files, "file")
        ),
    };
    let skipped = skips::totals(&outcome.skipped)
        .into_iter()
        .map(|(why, number)| skips::describe(why, number));
    let skipped = between("; skipped ", series(skipped, "and"), "");
    let hidden = count_all(&[
        (counts.ignored, "ignored finding"),
        (counts.baselined, "baselined finding"),
    ]);
    format!(
        "{verdict}{faults}: {checked}{skipped}{}",
        between("; hid ", hidden, "")
    )
}

fn describe_tests(tests: &Tests, files: usize) -> String {
    let [failed, not_run, loose] =
        [Status::Failed, Status::NotRun, Status::RejectionOnly].map(|it| tests.count(&[it]));
    let details = [
        (failed, format!("{failed} failed")),
        (
            loose,
            format!("for {loose}, only the rejection could be confirmed"),
        ),
        (
            not_run,
            format!("{} could not run", count(not_run, "other test")),
        ),
        (
            tests.filtered_out,
            format!("filtered out {}", tests.filtered_out),
        ),
    ];
    let details = details
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(_, detail)| format!("; {detail}"));
    format!(
        "ran {} in {}{}",
        count(tests.ran(), "test"),
        count(files, "file"),
        String::from_iter(details)
    )
}

/// What was not checked, each with the flag that would check it.
fn gaps(outcome: &Outcome) -> Vec<String> {
    let mut gaps = Vec::new();
    let kinds = skips::kinds_without_crd(&outcome.skipped);
    if !kinds.is_empty() {
        gaps.push(format!(
            "{}, for lack of a CRD (`--crds PATH`)",
            printable(&series(&kinds, "and"))
        ));
    }
    if outcome.counts.unchecked_builtins > 0 {
        gaps.push(format!(
            "{} (`--builtin`)",
            count(outcome.counts.unchecked_builtins, "built-in object")
        ));
    }
    let not_run = &outcome.rules_not_run;
    if !not_run.for_lack_of_old.is_empty() {
        let rules = count(not_run.for_lack_of_old.len(), "transition rule");
        gaps.push(format!("{rules}, for lack of an old object (`--old PATH`)"));
    }
    if !not_run.for_unknown_value.is_empty() {
        let rules = count(not_run.for_unknown_value.len(), "CEL rule");
        gaps.push(format!(
            "{rules} on values that are filled in or decrypted later"
        ));
    }
    gaps
}
