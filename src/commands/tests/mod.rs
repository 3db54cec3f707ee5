//! The commands from files to diagnostics, with the files in memory.

mod builtin;
mod bundles;
mod catalogs;
mod diff;
mod examples;
mod fixes;
mod go;
mod guards;
mod replay;
mod sets;
mod submissions;
mod suites;
mod templates;
mod updates;

use std::path::PathBuf;

use super::Old;
use super::lint::{LintRequest, lint};
use crate::config::Config;
use crdvet_base::failure::Failure;
use crdvet_base::source::Memory;
use crdvet_check::Project;
use crdvet_check::finding::Outcome;
use crdvet_check::settings::Settings;

fn project_of(files: &[(impl ToString, impl ToString)], settings: &Settings) -> Project {
    let files = files
        .iter()
        .map(|(name, text)| (name.to_string(), text.to_string().into_bytes()));
    Config::from(settings.clone()).into_project(Memory::new(files.collect()))
}

/// Runs a command with the checks in their order and in the reverse one, which must make no
/// difference.
fn run_both_ways(
    files: &[(impl ToString, impl ToString)],
    settings: &Settings,
    command: impl Fn(Project) -> Result<Outcome, Failure>,
) -> Outcome {
    let reversed = Settings {
        reverses_checks: true,
        ..settings.clone()
    };
    let forward = command(project_of(files, settings)).unwrap();
    let backward = command(project_of(files, &reversed)).unwrap();
    assert_eq!(forward.diagnostics, backward.diagnostics);
    forward
}

fn lint_files(files: &[(&str, &str)], path: &str, settings: &Settings) -> Outcome {
    let request = LintRequest {
        paths: &[PathBuf::from(path)],
        ..LintRequest::default()
    };
    run_both_ways(files, settings, |project| lint(project, &request))
}

/// Lints `new.yaml` as an update of `old.yaml`.
fn lint_as_update(files: &[(&str, impl ToString)], settings: &Settings) -> Outcome {
    let request = LintRequest {
        paths: &["new.yaml".into()],
        old: Old::Paths(&["old.yaml".into()]),
        finds_crds: false,
    };
    lint(project_of(files, settings), &request).unwrap()
}
