//! Go source among a command's paths, which stands for the CRDs that are generated from it.

use std::path::{Path, PathBuf};

use super::describe_paths;
use crdvet_base::failure::Failure;
use crdvet_base::source::{EntryKind, Source};
use crdvet_check::Project;
use crdvet_check::finding::Outcome;
use crdvet_check::gosource::is_go;
use crdvet_check::project::{is_manifest, is_never_walked};

/// Returns the paths with the generated CRDs in place of each Go file, and of each folder that holds
/// Go and no manifest.
pub fn with_crds_of_go(project: &Project, paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let source = &**project.source();
    let (go_paths, mut other_paths): (Vec<_>, Vec<_>) = paths
        .iter()
        .cloned()
        .partition(|path| is_only_go(source, path));
    if go_paths.is_empty() {
        return Ok(other_paths);
    }
    other_paths.extend(project.crds_generated_from(&go_paths));
    // A hook is given whatever changed, and most Go files declare no API.
    if other_paths.is_empty() && !project.settings().skip_unrelated {
        let place = describe_paths(project, &go_paths);
        return Err(Failure::new(format!(
            "no CRD in the repository is generated from the Go in {place}"
        ))
        .help("run controller-gen first, or name the CRD's file"));
    }
    Ok(other_paths)
}

fn is_only_go(source: &dyn Source, path: &Path) -> bool {
    if !source.is_folder(path) {
        return is_go(path) && source.is_file(path);
    }
    let mut has_go = false;
    let mut has_manifest = false;
    source.walk(path, |path, entry| {
        has_go |= entry.kind == EntryKind::File && is_go(path);
        has_manifest |= is_manifest(path);
        !has_manifest && !entry.is_link && !is_never_walked(&entry.name)
    });
    has_go && !has_manifest
}

/// Without this, a run that found no Go would seem to follow the conventions.
pub fn note_on_conventions(project: &Project, outcome: &mut Outcome) {
    if project.settings().conventions && outcome.counts.go_files == 0 && outcome.counts.crds > 0 {
        outcome
            .gaps
            .push("the API conventions, since no CRD's Go types were found".to_owned());
    }
}
