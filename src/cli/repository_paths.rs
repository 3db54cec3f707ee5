//! Names files from the top of their git repository. GitHub and GitLab attach a finding to a line
//! only under that name, whichever folder the job ran in.

use std::path::{MAIN_SEPARATOR, Path};

use crdvet_base::source;
use crdvet_check::finding::Diagnostic;

/// Returns the diagnostics with their files renamed, or `None` where no name would change.
pub fn rename_files(diagnostics: &[Diagnostic]) -> Option<Vec<Diagnostic>> {
    let working_folder = source::absolute(Path::new("."));
    let top = working_folder
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    if top == working_folder {
        return None;
    }
    let mut renamed = diagnostics.to_vec();
    for diagnostic in &mut renamed {
        for file in file_names(diagnostic) {
            if let Some(name) = name_from(top, file) {
                *file = name;
            }
        }
    }
    Some(renamed)
}

fn file_names(diagnostic: &mut Diagnostic) -> Vec<&mut String> {
    let mut names = Vec::new();
    if let Some(place) = &mut diagnostic.place {
        names.push(&mut place.file);
    }
    for origin in &mut diagnostic.origins {
        names.push(&mut origin.place.file);
    }
    for related in &mut diagnostic.related {
        names.push(&mut related.place.file);
        for origin in &mut related.origins {
            names.push(&mut origin.place.file);
        }
    }
    if let Some(fix) = &mut diagnostic.fix {
        for edit in &mut fix.edits {
            names.push(&mut edit.file);
        }
    }
    names
}

/// Returns `None` for a file outside the repository, and for a name that is no path, such as that
/// of a pipe, or of a file in an image or a revision.
fn name_from(top: &Path, file: &str) -> Option<String> {
    let path = Path::new(file);
    // A finding may be about a file that is missing from its folder.
    let is_on_disk = path.exists() || path.parent().is_some_and(Path::is_dir);
    if !is_on_disk {
        return None;
    }
    let absolute = source::absolute(path);
    let inside = absolute.strip_prefix(top).ok()?.to_str()?;
    if inside.is_empty() {
        return Some(".".to_owned());
    }
    Some(inside.replace(MAIN_SEPARATOR, "/"))
}
