//! A file for each command. It loads a project, selects units from it, and adds its own sections to
//! the outcome.

pub mod bundle;
pub mod catalog;
pub mod check;
pub mod diff;
pub mod editor;
pub mod export;
mod go_paths;
pub mod lint;
mod nothing_checked;
mod old_side;
pub mod test;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use old_side::Old;

use crdvet_check::Project;

/// Names some paths in a message: one in backticks, and several in words.
fn describe_paths(project: &Project, paths: &[PathBuf]) -> String {
    match paths {
        [path] => format!("`{}`", project.source().name(path)),
        _ => "the given paths".to_owned(),
    }
}
