//! A list of files with the index of their CRDs: a project's own files, or one side of a
//! comparison.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::find::Finder;
use super::input_file::Storage;
use super::scan::MemoryBudget;
use super::{CrdIndex, FileRole, InputFile, ProjectFile, once_without_blocking};
use crate::bundle::Bundle;
use crate::finding::{Outcome, Skip};
use crate::settings::Settings;
use crdvet_base::source::{self, Source};

#[derive(Default)]
pub struct FileSet {
    files: Vec<Arc<ProjectFile>>,
    /// What finding the files skipped or failed at.
    pub(super) loading: Outcome,
    budget: Arc<MemoryBudget>,
    crds: OnceLock<CrdIndex>,
}

impl FileSet {
    /// Makes a set of the files in a bundle's `manifests/`.
    pub fn of_bundle(bundle: &Bundle) -> Self {
        let mut set = Self::default();
        for file in &bundle.manifests.files {
            let mut input = InputFile::new(
                file.name.clone(),
                PathBuf::new(),
                Storage::Parsed(file.clone()),
            );
            input.role = FileRole {
                bundle: Some(PathBuf::from(&bundle.name)),
                is_for_olm: true,
                ..FileRole::default()
            };
            // The trees are there already, so this is quick and needs no other thread.
            set.push(input).scan();
        }
        set
    }

    /// Adds the files that the paths name or hold, and returns them. No link to a folder is
    /// followed.
    pub fn add(
        &mut self,
        source: &Arc<dyn Source>,
        paths: &[PathBuf],
        settings: &Settings,
    ) -> Vec<Arc<ProjectFile>> {
        self.add_following_links(source, paths, settings, &|_| false)
    }

    /// As [`Self::add`], but enters each link to a folder for which `follows_link` is true.
    pub fn add_following_links(
        &mut self,
        source: &Arc<dyn Source>,
        paths: &[PathBuf],
        settings: &Settings,
        follows_link: &dyn Fn(&Path) -> bool,
    ) -> Vec<Arc<ProjectFile>> {
        let finder = Finder {
            source,
            settings,
            follows_link,
        };
        let mut added = Vec::new();
        for input in finder.find(paths, &mut self.loading) {
            added.push(self.push(input));
        }
        added
    }

    /// Adds the files in a folder that the set lacks, and returns them.
    pub(super) fn add_surrounding(
        &mut self,
        source: &Arc<dyn Source>,
        folder: PathBuf,
        settings: &Settings,
    ) -> Vec<Arc<ProjectFile>> {
        let known = self.absolute_paths();
        let finder = Finder {
            source,
            settings,
            follows_link: &|_| false,
        };
        let mut added = Vec::new();
        for input in finder.find(&[folder], &mut Outcome::default()) {
            // Bundles only repeat the CRDs of past releases, and a repository may hold thousands of
            // them.
            if !input.role.is_for_olm && !known.contains(&source::absolute(&input.path)) {
                added.push(self.push(input));
            }
        }
        self.sort_as_walked(settings);
        added
    }

    pub(super) fn push(&mut self, input: InputFile) -> Arc<ProjectFile> {
        self.crds.take();
        let file = Arc::new(ProjectFile::new(input, self.budget.clone()));
        self.files.push(file.clone());
        file
    }

    /// Returns a set in which these files are read anew from `source`, and which shares all others
    /// with this one.
    pub(super) fn with_changed_files(
        &self,
        source: &Arc<dyn Source>,
        paths: &[PathBuf],
        settings: &Settings,
    ) -> Self {
        let changed: HashSet<_> = paths.iter().map(|path| source::absolute(path)).collect();
        let mut set = self.filtered(|file| !changed.contains(&source::absolute(&file.path)));
        set.add(source, paths, settings);

        let mut references = paths.to_vec();
        references.retain(|path| reference_position(path, settings).is_some());
        for input in super::references::find(source, &references, &mut Outcome::default()) {
            set.push(input);
        }
        set.sort_as_walked(settings);
        set
    }

    /// Puts the files in the order of one walk, with the references last, since that order decides
    /// between copies of a CRD that rank alike.
    fn sort_as_walked(&mut self, settings: &Settings) {
        self.crds.take();
        self.files.sort_by_cached_key(|file| {
            let input = &file.input;
            let mut position = None;
            if input.is_reference {
                position = reference_position(&input.path, settings);
            }
            (input.is_reference, position, source::absolute(&input.path))
        });
    }

    /// Returns a set of some of these files. They are shared, so none is scanned twice.
    pub fn filtered(&self, is_kept: impl Fn(&InputFile) -> bool) -> Self {
        let mut set = Self::default();
        for file in &self.files {
            if is_kept(&file.input) {
                set.files.push(file.clone());
            }
        }
        set
    }

    /// Removes the files with these absolute paths.
    pub fn remove(&mut self, paths: &HashSet<PathBuf>) {
        self.crds.take();
        if !paths.is_empty() {
            self.files
                .retain(|file| !paths.contains(&source::absolute(&file.input.path)));
        }
    }

    /// Removes the files that a test harness uses, and counts them as skipped.
    pub fn skip_fixtures(&mut self) {
        self.crds.take();
        for fixture in self.files.extract_if(.., |file| file.input.role.is_fixture) {
            self.loading.skip_file(Skip::Fixture, &fixture.input.name);
        }
    }

    /// The files that are not references.
    pub fn own_files(&self) -> impl Iterator<Item = &Arc<ProjectFile>> {
        self.files.iter().filter(|file| !file.input.is_reference)
    }

    pub(super) fn all_files(&self) -> &[Arc<ProjectFile>] {
        &self.files
    }

    pub fn absolute_paths(&self) -> HashSet<PathBuf> {
        self.files
            .iter()
            .map(|file| source::absolute(&file.input.path))
            .collect()
    }

    pub fn has_references(&self) -> bool {
        self.files.iter().any(|file| file.input.is_reference)
    }

    /// Returns what finding the files skipped or failed at.
    pub fn loading_outcome(&self) -> Outcome {
        Outcome {
            skipped: self.loading.skipped.clone(),
            failures: self.loading.failures.clone(),
            notes: self.loading.notes.clone(),
            ..Outcome::default()
        }
    }

    /// Returns the index of the set's CRDs. The first call scans every file that has not been
    /// scanned yet.
    pub fn crds(&self) -> &CrdIndex {
        once_without_blocking(&self.crds, || {
            let unscanned: Vec<_> = self
                .files
                .iter()
                .filter(|file| !file.is_scanned())
                .collect();
            unscanned.par_iter().with_max_len(1).for_each(|file| {
                file.scan();
            });
            CrdIndex::new(&self.files)
        })
    }
}

/// Returns which of the paths of `--crds` a file lies under.
fn reference_position(file: &Path, settings: &Settings) -> Option<usize> {
    let file = source::absolute(file);
    settings
        .crds
        .iter()
        .position(|reference| file.starts_with(source::absolute(reference)))
}
