//! Finds the line that keeps a kustomization from building, and says in plain words what is wrong.
//!
//! Kustomize's message names no line, and often blames the wrong thing. So crdvet looks for faults
//! itself, and reports one only if that message bears it out.

mod fields;
mod paths;
mod steps;

use super::Tree;
use crate::builds::diagnosis::{BuildFault, Diagnosis, NotBuiltReason};
use crate::builds::files::SourceFiles;
use crate::builds::snippet::Spot;
use crdvet_base::masking::MASK;

/// Kustomize says this of a file that is outside the folder of the kustomization that lists it.
pub const OUTSIDE_FOLDER: &str = "security;";
/// The characters of Kustomize's own message that are shown.
const SHOWN_CHARACTERS: usize = 300;

/// A build that Kustomize rejected.
struct Rejection<'r> {
    files: &'r SourceFiles,
    tree: &'r Tree,
    /// What Kustomize said, without its warnings.
    message: &'r str,
}

impl Rejection<'_> {
    fn says(&self, words: &str) -> bool {
        !words.is_empty() && self.message.contains(words)
    }
}

pub fn diagnose(files: &SourceFiles, tree: &Tree, stderr: &str) -> Diagnosis {
    let start = ["Error: ", "error: "]
        .iter()
        .find_map(|label| Some(stderr.find(label)? + label.len()));
    let rejection = Rejection {
        files,
        tree,
        message: stderr.get(start.unwrap_or(0)..).unwrap_or(stderr).trim(),
    };
    if rejection.says("unknown flag") {
        return NotBuiltReason::ToolTooOld.into();
    }
    fields::diagnose(&rejection)
        .or_else(|| paths::diagnose(&rejection))
        .or_else(|| steps::diagnose(&rejection).map(Diagnosis::from))
        .unwrap_or_else(|| unexplained(&rejection).into())
}

fn unexplained(rejection: &Rejection<'_>) -> BuildFault {
    BuildFault::new(
        Spot::whole(&innermost_named(rejection).file),
        "Kustomize cannot build this",
    )
    .note(format!("it says: {}", safe_summary(rejection)))
}

/// Kustomize names the folders that it entered, from the outermost on.
fn innermost_named<'r>(rejection: &Rejection<'r>) -> &'r super::Kustomization {
    let mut innermost = (0, &rejection.tree.root);
    for kustomization in &rejection.tree.kustomizations {
        let folder = rejection.files.source.without_links(&kustomization.folder);
        let quoted = format!("of path '{}'", folder.display());
        if let Some(position) = rejection.message.rfind(&quoted)
            && position > innermost.0
        {
            innermost = (position, kustomization);
        }
    }
    innermost.1
}

/// Returns the end of the message, which has the cause. Kustomize quotes whole objects and
/// configurations, which may hold a Secret's values, so all that is in brackets or on further lines
/// is left out.
fn safe_summary(rejection: &Rejection<'_>) -> String {
    let after_config = rejection.message.rsplit("\n`: ").next().unwrap_or_default();
    let first_line = after_config.lines().next().unwrap_or_default();
    let innermost = first_line
        .rsplit("accumulation err=")
        .next()
        .unwrap_or_default();
    let mut summary = String::new();
    let mut depth = 0_usize;
    for character in innermost.chars() {
        match character {
            '[' | '{' if depth == 0 => {
                summary += MASK;
                depth = 1;
            }
            '[' | '{' => depth += 1,
            ']' | '}' if depth > 0 => depth -= 1,
            _ if depth == 0 => summary.push(character),
            _ => {}
        }
    }
    summary.chars().take(SHOWN_CHARACTERS).collect()
}
