//! Keeps `--output-file` from overwriting an input, which one slip on a command line would do.

use std::path::{Path, PathBuf};

use clap::ArgMatches;

use crdvet_base::failure::Failure;
use crdvet_base::limits::DOCUMENT_BYTES;
use crdvet_base::source::{self};
use crdvet_io::DISK;
use crdvet_yaml::{Cause, File, glance};

const FLAG: &str = "output_file";

/// A key at the root of each sort of file that crdvet reads: objects, catalogs, suites, a bundle's
/// metadata, kustomizations, JSON Schemas and baselines.
const KEYS_OF_INPUTS: [&str; 10] = [
    "apiVersion",
    "kind",
    "schema",
    "crdName",
    "annotations",
    "dependencies",
    "properties",
    "resources",
    "patches",
    "findings",
];

/// This runs before any check, since even a run that fails writes its report.
pub fn refuse_to_overwrite_input(mut arguments: &ArgMatches) -> Result<(), Failure> {
    while let Some((_, of_subcommand)) = arguments.subcommand() {
        arguments = of_subcommand;
    }
    let Ok(Some(report)) = arguments.try_get_one::<PathBuf>(FLAG) else {
        return Ok(());
    };
    if is_another_argument(report, arguments) || holds_input(report) {
        return Err(Failure::new(format!(
            "`--output-file` would overwrite the input `{}`",
            DISK.name(report)
        ))
        .help("give the report a file of its own"));
    }
    Ok(())
}

fn is_another_argument(report: &Path, arguments: &ArgMatches) -> bool {
    // Writing to a device such as `/dev/null` destroys nothing.
    if DISK.exists(report) && !DISK.is_file(report) {
        return false;
    }
    for id in arguments.ids().filter(|id| *id != FLAG) {
        let Ok(Some(paths)) = arguments.try_get_many::<PathBuf>(id.as_str()) else {
            continue;
        };
        for path in paths {
            // A baseline that is about to be written does not exist yet. Opening a pipe may never
            // end.
            if source::absolute(path) == source::absolute(report)
                || DISK.is_file(path) && same_file::is_same_file(path, report).unwrap_or(false)
            {
                return true;
            }
        }
    }
    false
}

/// A run also reads files that no argument names: those in a folder, and those that `crdvet.toml`
/// names. The last run's report may lie among them, so only a file's name and content can tell the
/// two apart.
fn holds_input(path: &Path) -> bool {
    if !DISK.is_file(path) {
        return false;
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if [".go", "go.mod", "crdvet.toml", "Dockerfile", ".tgz"]
        .iter()
        .any(|end| name.ends_with(end))
    {
        return true;
    }
    let Ok(start) = DISK.read(path, DOCUMENT_BYTES - 1) else {
        return false;
    };
    let file = File::parse(name, start);
    for document in &file.documents {
        if KEYS_OF_INPUTS
            .iter()
            .any(|key| document.root.get(key).is_some())
        {
            return true;
        }
    }
    // The file may be broken, or longer than what was read of it.
    file.errors.iter().any(|error| {
        let text = file.text.get(error.lost.range()).unwrap_or_default();
        error.cause == Cause::Syntax
            && (glance::looks_like_object(text) || opens_with_key_of_input(text))
    })
}

fn opens_with_key_of_input(text: &str) -> bool {
    let first_key = glance::first_word(
        text.trim_start_matches(|next: char| next.is_whitespace() || "-{\"".contains(next)),
    );
    KEYS_OF_INPUTS.contains(&first_key)
}
