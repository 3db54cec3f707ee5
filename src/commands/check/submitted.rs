//! Finds what a pull request submits, in a repository such as community-operators-prod.
//!
//! Such a repository holds thousands of releases, many of which predate today's rules. So the
//! pipeline's tests run only on what the user names, or on what differs from a revision.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::commands::old_side::PathInRevision;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::{self, EntryKind, Source, above};
use crdvet_check::project::bundles::is_bundle;
use crdvet_check::submission::{CATALOGS, CI_FILE, OPERATORS, Repository};

/// The deepest path that is worth naming is `operators/NAME/VERSION/manifests/FILE`.
const DEEPEST_LEVEL: usize = 5;

/// The parts of such repositories that are submitted. The keys are absolute paths.
#[derive(Default)]
pub struct Submitted {
    /// The folders of bundles, and those of packages in catalogs.
    folders: BTreeMap<PathBuf, Arc<Repository>>,
    /// The folders of the operators whose `ci.yaml` is submitted with no bundle.
    pub operators: BTreeMap<PathBuf, Arc<Repository>>,
    /// The repositories that the checked paths are in, by their organization.
    pub repositories: BTreeMap<String, Arc<Repository>>,
}

impl Submitted {
    /// A bundle or a package is submitted if a path names it, or a file in it.
    pub fn find(source: &dyn Source, paths: &[PathBuf]) -> Self {
        let mut submitted = Self::default();
        let mut known = BTreeMap::new();
        for path in paths {
            let Some(repository) = repository_holding(source, path, &mut known) else {
                continue;
            };
            let root = source::absolute(&repository.root);
            let below_root = source::relative(path, &root);
            let names: Vec<_> = below_root.iter().collect();
            match names[..] {
                [top, operator, file] if top == OPERATORS && is_ci_file(file) => {
                    submitted
                        .operators
                        .insert(root.join(top).join(operator), repository.clone());
                }
                [top, second, third, ..] if top == OPERATORS || top == CATALOGS => {
                    submitted
                        .folders
                        .insert(root.join(top).join(second).join(third), repository.clone());
                }
                _ => {}
            }
            submitted
                .repositories
                .insert(repository.organization.clone(), repository);
        }
        // A bundle's check includes its operator's `ci.yaml`.
        for folder in submitted.folders.keys() {
            if is_bundle(source, folder) {
                submitted.operators.remove(&above(folder, 1));
            }
        }
        submitted
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty() && self.operators.is_empty()
    }

    /// Returns the repository that the bundle in a folder is submitted to. The pipeline takes no
    /// notice of a bundle that lies inside another.
    pub fn repository_of_bundle(&self, folder: &Path) -> Option<&Arc<Repository>> {
        self.folders.get(&source::absolute(folder))
    }

    /// The same for a catalog, which may be one file of a package's folder.
    pub fn repository_of_catalog(&self, root: &Path) -> Option<&Repository> {
        let root = source::absolute(root);
        let repository = root
            .ancestors()
            .find_map(|folder| self.folders.get(folder))?;
        Some(repository)
    }
}

fn is_ci_file(name: &OsStr) -> bool {
    Path::new(name).with_extension("yaml") == Path::new(CI_FILE)
}

fn repository_holding(
    source: &dyn Source,
    path: &Path,
    known: &mut BTreeMap<PathBuf, Option<Arc<Repository>>>,
) -> Option<Arc<Repository>> {
    for folder in source::absolute(path).ancestors().take(DEEPEST_LEVEL + 1) {
        let repository = known
            .entry(folder.to_owned())
            .or_insert_with(|| Repository::at(source, folder).map(Arc::new));
        if repository.is_some() {
            return repository.clone();
        }
    }
    None
}

/// Replaces each path that holds many releases with those of its parts that differ from the
/// revision. Any other path stays as it is.
pub fn narrow_to_changes(source: &dyn Source, paths: &[PathInRevision]) -> Vec<PathBuf> {
    let mut narrowed = Vec::new();
    let mut known = BTreeMap::new();
    for PathInRevision { path, revision } in paths {
        let repository = repository_holding(source, path, &mut known);
        let Some(parts) = repository.and_then(|repository| parts_below(source, &repository, path))
        else {
            narrowed.push(path.clone());
            continue;
        };
        narrowed.par_extend(
            parts
                .into_par_iter()
                .filter(|part| differs(&**revision, source, part)),
        );
    }
    narrowed
}

/// Returns what lies two levels below `operators/` and `catalogs/`, as far as the path holds it.
/// Returns `None` if the path is not above that level.
fn parts_below(source: &dyn Source, repository: &Repository, path: &Path) -> Option<Vec<PathBuf>> {
    let path_from_root = source::absolute(path);
    let below_root = path_from_root
        .strip_prefix(source::absolute(&repository.root))
        .ok()?;
    let names: Vec<_> = below_root.iter().collect();
    let (mut parts, levels) = match names[..] {
        [] => (vec![path.join(OPERATORS), path.join(CATALOGS)], 2),
        [top, ..] if top != OPERATORS && top != CATALOGS => return None,
        [_] => (vec![path.to_owned()], 2),
        [_, _] => (vec![path.to_owned()], 1),
        _ => return None,
    };
    for _ in 0..levels {
        let mut children = Vec::new();
        for folder in &parts {
            for entry in source.list(folder).unwrap_or_default() {
                if entry.kind == EntryKind::Folder || is_ci_file(&entry.name) {
                    children.push(PathBuf::from(source::display(&folder.join(entry.name))));
                }
            }
        }
        parts = children;
    }
    Some(parts)
}

/// Whether a file, or anything in a folder, differs between two sources.
fn differs(old: &dyn Source, new: &dyn Source, path: &Path) -> bool {
    if !new.is_folder(path) {
        return old.bytes(path, FILE_BYTES).ok() != new.bytes(path, FILE_BYTES).ok();
    }
    let names_in = |source: &dyn Source| -> Vec<_> {
        let entries = source.list(path).unwrap_or_default();
        let real_entries = entries.into_iter().filter(|entry| !entry.is_link);
        real_entries.map(|entry| entry.name).collect()
    };
    let names = names_in(new);
    names != names_in(old) || names.iter().any(|name| differs(old, new, &path.join(name)))
}
