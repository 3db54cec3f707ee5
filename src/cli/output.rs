//! Standard output, standard error and the exit status.

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::ValueEnum;

use super::repository_paths;
use crate::report::{self, Format, Options, RuleHelp};
use crdvet_base::failure::Failure;
use crdvet_base::masking::mask_urls;
use crdvet_check::finding::Outcome;
use crdvet_check::rules;

fn is_coloured(stream: &impl IsTerminal) -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    !is_set("NO_COLOR") && (is_set("CLICOLOR_FORCE") || stream.is_terminal() && !is_dumb)
}

/// Writes to standard output and gives `status`. A reader that has had enough is no failure.
pub fn print(status: u8, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            fail(Failure::new(format!("cannot write the output: {error}")))
        }
        _ => status.into(),
    }
}

fn options(format: Format, coloured: bool) -> Options {
    let rule_help = |id: &str| {
        rules::find(id).map(|rule| RuleHelp {
            summary: rule.summary(),
            markdown: rules::manual::page(rule),
            severity: rule.severity,
        })
    };
    Options {
        format,
        coloured,
        rule_help,
    }
}

/// With a file, the format goes there and standard output gets the text.
pub fn report(mut format: Format, file: Option<&Path>, mut outcome: Outcome) -> ExitCode {
    outcome.mask_urls();
    if let Some(path) = file {
        let mut save = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let mut out = BufWriter::new(fs::File::create(path)?);
            write_plain(&mut outcome, format, &mut out).and_then(|()| out.flush())
        };
        if let Err(error) = save() {
            outcome.failures.push(Failure::new(format!(
                "cannot write `{}`: {error}",
                path.display()
            )));
        }
        format = Format::Text;
    }
    let status = print(outcome.exit_status(), |out| {
        if format == Format::Text {
            return write_text(&outcome, out);
        }
        write_plain(&mut outcome, format, out)
    });
    if format != Format::Text {
        write_notes(&outcome);
    }
    write_failures(&outcome);
    status
}

/// The notes come before the ending, so that on a terminal the verdict is the last line.
fn write_text(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let coloured = is_coloured(&io::stdout());
    let written = report::write_findings(outcome, coloured, out).and_then(|()| out.flush());
    write_notes(outcome);
    written?;
    report::write_ending(outcome, coloured, out)
}

/// Writes a format without colours. One that a code host reads names files as that host does.
fn write_plain(outcome: &mut Outcome, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let is_for_code_host = matches!(format, Format::Github | Format::Gitlab | Format::Sarif);
    if !is_for_code_host {
        return report::write(outcome, options(format, false), out);
    }
    let Some(renamed) = repository_paths::rename_files(&outcome.diagnostics) else {
        return report::write(outcome, options(format, false), out);
    };
    let originals = std::mem::replace(&mut outcome.diagnostics, renamed);
    let written = report::write(outcome, options(format, false), out);
    outcome.diagnostics = originals;
    written
}

pub fn fail(failure: Failure) -> ExitCode {
    report_asides(failure.into())
}

/// Prints only the notes and failures, for a command that has no verdict to give.
pub fn report_asides(mut outcome: Outcome) -> ExitCode {
    outcome.mask_urls();
    write_notes(&outcome);
    write_failures(&outcome);
    outcome.exit_status().into()
}

fn write_notes(outcome: &Outcome) {
    // There is nowhere left to report a failure to write to standard error.
    let mut out = BufWriter::new(io::stderr().lock());
    let _ = report::write_notes(outcome, is_coloured(&io::stderr()), &mut out);
}

fn write_failures(outcome: &Outcome) {
    let mut out = BufWriter::new(io::stderr().lock());
    let _ = report::write_failures(outcome, is_coloured(&io::stderr()), &mut out);
}

/// Prints clap's message. A program that asked for a machine format still gets its one document.
pub fn usage(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    // The message may quote an argument, which may be a URL with a token in it.
    let mut text = error.to_string();
    mask_urls(&mut text);
    let _ = if text == error.to_string() {
        error.print()
    } else {
        io::stderr().write_all(text.as_bytes())
    };
    if !error.use_stderr() {
        return ExitCode::SUCCESS;
    }
    let lines = text
        .trim_start_matches("error: ")
        .lines()
        .take_while(|line| !line.is_empty());
    let outcome = Outcome::from(Failure::new(
        lines.map(str::trim).collect::<Vec<_>>().join(" "),
    ));
    print(outcome.exit_status(), |out| {
        report::write(&outcome, options(format_asked_for(arguments), false), out)
    })
}

/// The format that `--output` or `-o` names, for a command line that is refused.
pub fn format_asked_for(arguments: &[OsString]) -> Format {
    let words: Vec<_> = arguments
        .iter()
        .filter_map(|word| word.to_str())
        .flat_map(|word| word.splitn(2, '='))
        .collect();
    let values = words.array_windows().filter_map(|&[previous, word]| {
        if matches!(previous, "--output" | "-o") {
            Some(word)
        } else {
            word.strip_prefix("-o")
        }
    });
    values
        .rev()
        .find_map(|value| Format::from_str(value, false).ok())
        .unwrap_or_default()
}
