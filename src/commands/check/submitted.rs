//! Finds what a pull request submits, in a repository such as community-operators-prod.
//!
//! Such a repository holds thousands of releases, many of which predate today's rules. So the
//! pipeline's tests run only on what the user names, or on what differs from a revision.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdvet_base::failure::Failure;
use crdvet_base::source::{self, Source, above};
use crdvet_check::project::bundles::is_bundle;
use crdvet_check::submission::{CATALOGS, CI_FILE, OPERATORS, Repository};
use crdvet_check::units::gap_for_pipeline;
use crdvet_io::changed_files;

/// What is submitted lies this deep, as `operators/NAME/VERSION` and `catalogs/v4.18/NAME` do.
const PART_LEVEL: usize = 3;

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
    repositories: BTreeMap<String, Arc<Repository>>,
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
                [top, operator, _] if top == OPERATORS && is_ci_file(path) => {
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

    /// Says which of the pipelines' tests this run leaves out.
    pub fn gaps(&self) -> Vec<String> {
        if !self.repositories.is_empty() && self.folders.is_empty() && self.operators.is_empty() {
            let how = "name `operators/NAME/VERSION`, or pass `--against REV`";
            return vec![format!("the tests of the repository's pipeline ({how})")];
        }
        let repositories = self.repositories.values();
        repositories
            .map(|repository| gap_for_pipeline(repository))
            .collect()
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

fn is_ci_file(path: &Path) -> bool {
    path.with_extension("yaml").ends_with(CI_FILE)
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

/// Replaces each folder that holds many releases with those of its parts that the branch has
/// changed. Any other path stays as it is.
pub fn narrow_to_changes(
    source: &dyn Source,
    paths: &[PathBuf],
    revision: &str,
) -> Result<Vec<PathBuf>, Failure> {
    let mut narrowed = Vec::new();
    let mut known = BTreeMap::new();
    for path in paths {
        let repository = repository_holding(source, path, &mut known);
        let Some(repository) =
            repository.filter(|repository| holds_many_parts(source, repository, path))
        else {
            narrowed.push(path.clone());
            continue;
        };
        let mut parts = BTreeSet::new();
        for file in changed_files(revision, &repository.root)? {
            let part = repository
                .root
                .join(file.iter().take(PART_LEVEL).collect::<PathBuf>());
            let is_submitted = (file.starts_with(OPERATORS) || file.starts_with(CATALOGS))
                && file.iter().count() >= PART_LEVEL
                && (source.is_folder(&part) || (is_ci_file(&part) && source.is_file(&part)));
            if is_submitted && part.starts_with(source::absolute(path)) {
                parts.insert(PathBuf::from(source::display(&part)));
            }
        }
        narrowed.extend(parts);
    }
    Ok(narrowed)
}

/// Whether the path is the repository itself, or a folder above its releases or its packages.
fn holds_many_parts(source: &dyn Source, repository: &Repository, path: &Path) -> bool {
    let below_root = source::relative(path, &repository.root);
    let level = below_root.iter().count();
    let is_above_parts = level < PART_LEVEL
        && (below_root.starts_with(OPERATORS) || below_root.starts_with(CATALOGS));
    source.is_folder(path) && (level == 0 || is_above_parts)
}
