//! A short file for each command: it asks the workspace for what to check, and hands that to the engine.

pub mod bundle;
pub mod catalog;
pub mod diff;
pub mod editor;
pub mod export;
pub mod lint;
mod previous;
pub mod test;
#[cfg(test)]
pub mod tests;

use std::path::PathBuf;

use crdvet_base::source::Source;

/// For messages: the one path in backticks, or words for several.
fn describe_paths(source: &dyn Source, paths: &[PathBuf]) -> String {
    match paths {
        [path] => format!("`{}`", source.name(path)),
        _ => "the given paths".to_owned(),
    }
}
