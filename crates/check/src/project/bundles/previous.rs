//! Finds what a bundle in a repository upgrades from, when nobody names it.

use std::path::{Path, PathBuf};

use super::{is_bundle, read_csv_only};
use crate::bundle::{MANIFESTS, METADATA, operator_in_name};
use crdvet_base::limits::DOCUMENT_BYTES;
use crdvet_base::source::{self, EntryKind, Source, above};

/// Whether the files of the bundle in `folder` differ between two sources.
pub fn has_changed(old: &dyn Source, new: &dyn Source, folder: &Path) -> bool {
    for part in [MANIFESTS, METADATA] {
        let part = folder.join(part);
        let files = files_in(new, &part);
        if files != files_in(old, &part) {
            return true;
        }
        for file in files {
            if old.bytes(&file, DOCUMENT_BYTES).ok() != new.bytes(&file, DOCUMENT_BYTES).ok() {
                return true;
            }
        }
    }
    false
}

fn files_in(source: &dyn Source, folder: &Path) -> Vec<PathBuf> {
    let entries = source.list(folder).unwrap_or_default();
    let files = entries
        .into_iter()
        .filter(|entry| entry.kind == EntryKind::File);
    files.map(|entry| folder.join(entry.name)).collect()
}

/// For a repository with a folder for each release, returns the bundle beside this one that its CSV
/// replaces, or else the one with the highest version below its own.
pub fn find_earlier_release(source: &dyn Source, folder: &Path) -> Option<PathBuf> {
    let bundle = read_csv_only(source, folder);
    let csv = bundle.csv()?;
    let version = csv.version();
    let parent = above(folder, 1);
    let mut lower_releases = Vec::new();
    for entry in source.list(&parent).ok()? {
        let sibling = parent.join(&entry.name);
        if source::absolute(&sibling) == source::absolute(folder) || !is_bundle(source, &sibling) {
            continue;
        }
        let sibling_bundle = read_csv_only(source, &sibling);
        let Some(sibling_csv) = sibling_bundle.csv() else {
            continue;
        };
        if !csv.replaces().is_empty() && sibling_csv.name() == csv.replaces() {
            return Some(sibling);
        }
        // The folder may hold the bundles of several operators.
        if operator_in_name(sibling_csv.name()) == operator_in_name(csv.name())
            && let Some(sibling_version) = sibling_csv.version()
            && version
                .as_ref()
                .is_some_and(|version| sibling_version < *version)
        {
            lower_releases.push((sibling_version, sibling));
        }
    }
    let (_, highest) = lower_releases.into_iter().max()?;
    Some(highest)
}
