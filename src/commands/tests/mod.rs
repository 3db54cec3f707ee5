//! The commands from files to diagnostics, with the files in memory.

mod builtin;
mod bundles;
mod catalogs;
mod diff;
mod examples;
mod guards;
pub mod replay;
mod suites;
mod updates;

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::lint::{Old, SUBJECTS, lint};
use crate::config::Settings;
use crate::engine::Engine;
use crate::finding::Outcome;
use crdvet_base::source::{Memory, Source};

fn in_memory<T>(
    files: impl IntoIterator<Item = (impl ToString, impl ToString)>,
    run: impl FnOnce(&dyn Source) -> T,
) -> T {
    let files: BTreeMap<_, _> = files
        .into_iter()
        .map(|(name, text)| (name.to_string(), text.to_string().into()))
        .collect();
    run(&Memory {
        files: &files,
        prefix: "",
    })
}

/// Lints the path, with the checks in their order and in the reverse one, which must make no difference.
fn lint_files(files: &[(&str, &str)], path: &str, settings: &Settings) -> Outcome {
    let engine = || Engine::new(settings, SUBJECTS);
    let [forward, backward] = [engine(), engine().reversed()].map(|engine| {
        in_memory(files.iter().copied(), |source| {
            lint(source, &[PathBuf::from(path)], Old::None, &engine).unwrap()
        })
    });
    assert_eq!(forward.diagnostics, backward.diagnostics, "{files:#?}");
    forward
}
