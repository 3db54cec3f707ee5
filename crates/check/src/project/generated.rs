//! Picks, among the copies of a generated CRD, those that its Go types are held against.
//!
//! A repository has the file that controller-gen writes, and often copies of it in a chart, in a
//! bundle and in the manifests of past releases. Only the first must follow each edit of the Go.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{CrdCopy, CrdModel, Project, ProjectFile};
use crate::gosource::{GeneratedCrd, KindType, ReachedTypes, Repository, folder_with_crds_of};
use crdvet_base::source;
use crdvet_kube::crd::Version;

/// How close a copy is to what controller-gen wrote. The closest is the lowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    /// It has controller-gen's file name, and lies in a folder `bases`, as kubebuilder has it.
    InBases,
    GeneratorsName,
    OtherName,
    /// Nothing says which release of the Go a pipe's CRD is from.
    Pipe,
}

/// One kind, and the Go code that may declare it.
pub struct GeneratedKind {
    pub repository: Arc<Repository>,
    /// The closest copies. Several may be as close, such as a standard and an experimental one.
    pub copies: Vec<Arc<CrdCopy>>,
    pub closeness: Closeness,
}

impl GeneratedKind {
    fn with_go<'k>(&'k self, project: &'k Project, model: &'k CrdModel) -> GeneratedCrd<'k> {
        let object = model.object();
        project
            .engine
            .go
            .generated_crd(&self.repository, &object.file.name, object.node)
    }

    /// Returns each version of a copy whose Go type is found, with that type.
    pub fn types_of<'k>(
        &'k self,
        project: &'k Project,
        model: &'k CrdModel,
    ) -> Vec<(&'k Version<'k>, KindType<'k>)> {
        let generated = self.with_go(project, model);
        let mut types = Vec::new();
        for version in &model.crd().versions {
            types.extend(generated.kind(version.node).map(|kind| (version, kind)));
        }
        types
    }

    /// Whether the Go seems to declare the kind in a version for which no type was `found`.
    pub fn has_unread_version(
        &self,
        project: &Project,
        model: &CrdModel,
        found: &[(&Version<'_>, KindType<'_>)],
    ) -> bool {
        let generated = self.with_go(project, model);
        let found: HashSet<_> = found.iter().map(|(version, _)| version.name).collect();
        let mut versions = model.crd().versions.iter();
        versions
            .any(|version| !found.contains(version.name) && generated.seems_declared(version.name))
    }
}

/// Whether a path has a version such as `1.2` in it, as the folder of a past release does.
pub fn has_release_number(path: &str) -> bool {
    let mut triples = path.as_bytes().array_windows();
    triples.any(|[before, dot, after]| {
        before.is_ascii_digit() && *dot == b'.' && after.is_ascii_digit()
    })
}

/// Returns None for a copy that need not match today's Go at all.
fn closeness(copy: &CrdCopy, repository: &Repository) -> Option<Closeness> {
    if copy.file.is_pipe() {
        return Some(Closeness::Pipe);
    }
    let path = source::absolute(&copy.file.path);
    let below_root = path.strip_prefix(&repository.root).ok()?.to_string_lossy();
    if has_release_number(&below_root) {
        return None;
    }
    let generators_name = format!("{}_{}", copy.group, copy.names.text_of("plural"));
    if path
        .file_stem()
        .is_none_or(|stem| *stem != *generators_name)
    {
        Some(Closeness::OtherName)
    } else if source::above(&path, 1).ends_with("bases") {
        Some(Closeness::InBases)
    } else {
        Some(Closeness::GeneratorsName)
    }
}

fn may_follow_go(copy: &CrdCopy) -> bool {
    let role = &copy.file.role;
    let is_of_a_release = !role.is_applied() || role.built.is_some() || role.chart.is_some();
    copy.is_generated
        && copy.api.is_some()
        && !copy.file.is_reference
        && !role.is_fixture
        && !is_of_a_release
}

impl Project {
    /// Returns the kinds of the generated CRDs in these files for which there is Go code. The closest
    /// copies may be in the project's other files.
    pub(crate) fn generated_kinds(&self, files: &[Arc<ProjectFile>]) -> Vec<GeneratedKind> {
        let key_of = |copy: &CrdCopy| {
            let repository = self.engine.go.repository_around(&copy.file.name)?;
            let closeness =
                closeness(copy, &repository).filter(|_| repository.may_have_group(&copy.group))?;
            let key = (
                copy.group.clone(),
                copy.kind.clone(),
                repository.root.clone(),
            );
            Some((key, repository, closeness))
        };
        let mut kinds = BTreeMap::new();
        for copy in files.iter().flat_map(|file| file.crds()) {
            if may_follow_go(copy)
                && let Some((key, repository, closeness)) = key_of(copy)
            {
                let copies = Vec::new();
                kinds.entry(key).or_insert(GeneratedKind {
                    repository,
                    copies,
                    closeness,
                });
            }
        }
        if kinds.is_empty() {
            return Vec::new();
        }
        for copy in self.crds().all().iter().filter(|copy| may_follow_go(copy)) {
            let Some((key, _, closeness)) = key_of(copy) else {
                continue;
            };
            let Some(kind) = kinds
                .get_mut(&key)
                .filter(|kind| closeness <= kind.closeness)
            else {
                continue;
            };
            if closeness < kind.closeness {
                kind.closeness = closeness;
                kind.copies.clear();
            }
            kind.copies.push(copy.clone());
        }
        kinds.into_values().collect()
    }

    /// Returns the paths of the CRDs that are generated from the Go in these files or folders.
    pub fn crds_generated_from(&self, go_paths: &[PathBuf]) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for path in go_paths {
            let folder = if self.source.is_folder(path) {
                path.clone()
            } else {
                source::above(path, 1)
            };
            let Some(mut found) = folder_with_crds_of(&*self.source, &folder) else {
                continue;
            };
            // The CRDs are named in the way that the Go is.
            if path.is_relative() {
                found = source::tidy(&source::relative(&found, Path::new(".")));
            }
            folders.push(found);
        }
        folders.sort();
        folders.dedup();
        let mut around = self.without_files(self.source.clone());
        let mut files = Vec::new();
        for folder in folders {
            files.extend(around.add_surrounding_files(folder));
        }

        let go_paths: HashSet<_> = go_paths.iter().map(|path| source::absolute(path)).collect();
        let mut found = Vec::new();
        for kind in around.generated_kinds(&files) {
            let Some(Ok(model)) = kind.copies.first().map(|copy| copy.load_model()) else {
                continue;
            };
            let is_from_named_go = kind.types_of(&around, &model).iter().any(|(_, kind_type)| {
                let go_files = ReachedTypes::of(kind_type.declaration).files();
                go_files
                    .iter()
                    .any(|file| file.path.ancestors().any(|path| go_paths.contains(path)))
            });
            if is_from_named_go {
                found.extend(kind.copies.iter().map(|copy| copy.file.path.clone()));
            }
        }
        found
    }
}
