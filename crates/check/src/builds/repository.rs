//! The kustomizations and charts of the repository around a file.
//!
//! An overlay may lie anywhere, so only a search of the whole repository tells what a file is to
//! Kustomize. `lint` makes that search only for a file that has an error.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::files::SourceFiles;
use super::helm::CHART_FILE;
use super::kustomize::{FluxOverlay, Kustomization, Usage, included_by, is_kustomization};
use crate::project::{is_manifest, is_never_walked, once_without_blocking};
use crdvet_base::limits::REPOSITORY_ENTRIES;
use crdvet_base::source::{self, EntryKind, Source, above};

/// Outside git, the folder above a base may be anything, even a home folder. This depth reaches
/// `overlays/eu/prod/kustomization.yaml` there.
const DEPTH_BESIDE_A_BASE: usize = 4;

/// Where a search starts, and how deep it goes.
pub struct SearchRoot {
    pub folder: PathBuf,
    depth: usize,
}

#[derive(Default)]
pub struct Repository {
    pub root: PathBuf,
    pub kustomizations: Vec<Arc<Kustomization>>,
    pub charts: Vec<PathBuf>,
    /// For the absolute path of each file or folder, the kustomizations that name it.
    listings: HashMap<PathBuf, Vec<(Usage, Arc<Kustomization>)>>,
    /// For the absolute path of each file that a kustomization names in a comment, the use that it
    /// would have.
    in_comments: HashMap<PathBuf, Usage>,
    manifests: Vec<PathBuf>,
    /// Finding these reads every manifest, so it waits until a build or an object has an error.
    flux_overlays: OnceLock<Vec<FluxOverlay>>,
}

impl SearchRoot {
    /// That is the top of the git repository, or else the working folder.
    pub fn around(source: &dyn Source, folder: &Path) -> Self {
        let absolute = source::absolute(folder);
        for (levels, ancestor) in absolute.ancestors().enumerate() {
            // A search from further up would not enter a hidden folder.
            let is_hidden = ancestor.file_name().is_some_and(is_never_walked);
            if is_hidden || source.kind(&ancestor.join(".git")).is_ok() {
                return Self {
                    folder: source::tidy(&above(folder, levels)),
                    depth: usize::MAX,
                };
            }
        }
        let working_folder = source::absolute(Path::new("."));
        if absolute != working_folder && absolute.starts_with(&working_folder) {
            return Self {
                folder: PathBuf::from("."),
                depth: usize::MAX,
            };
        }
        let entries = source.entries(folder).unwrap_or_default();
        let may_be_base = entries.iter().any(|entry| is_kustomization(&entry.name));
        Self {
            folder: source::tidy(&above(folder, usize::from(may_be_base))),
            depth: DEPTH_BESIDE_A_BASE,
        }
    }
}

impl Repository {
    pub fn search(files: &SourceFiles, root: &SearchRoot) -> Self {
        let mut repository = Self {
            root: root.folder.clone(),
            ..Self::default()
        };
        let mut pending = Vec::new();
        let mut entries_seen = 0;
        let root_depth = root.folder.components().count();
        files.source.walk(&root.folder, |path, entry| {
            entries_seen += 1;
            if entry.kind == EntryKind::File && is_kustomization(&entry.name) {
                pending.extend(files.kustomization(&above(path, 1)));
            } else if entry.name == CHART_FILE {
                repository.charts.push(source::tidy(&above(path, 1)));
            }
            if entry.kind == EntryKind::File && is_manifest(path) {
                repository.manifests.push(path.to_owned());
            }
            entry.kind == EntryKind::Folder
                && !entry.is_link
                && !is_never_walked(&entry.name)
                && entries_seen < REPOSITORY_ENTRIES
                && path.components().count() - root_depth < root.depth
        });

        // A base may lie where the search does not go, as in `vendor`.
        pending.reverse();
        let mut seen = HashSet::new();
        while let Some(kustomization) = pending.pop() {
            if seen.insert(files.source.without_links(&kustomization.folder)) {
                pending.extend(included_by(files, &kustomization));
                repository.add(files, kustomization);
            }
        }
        repository
    }

    fn add(&mut self, files: &SourceFiles, kustomization: Arc<Kustomization>) {
        for reference in &kustomization.references {
            let mut paths = vec![source::absolute(&reference.path)];
            // A walk finds a linked file or folder under the name of its target.
            if files.source.link(&reference.path).is_some() {
                paths.push(files.source.without_links(&reference.path));
            }
            for path in paths {
                let listing = self.listings.entry(path).or_default();
                listing.push((reference.usage, kustomization.clone()));
            }
        }
        // The base of an overlay that does not parse is a base all the same.
        if kustomization.root.is_none() {
            for line in kustomization.file.text.lines() {
                if let Some(entry) = line.trim().strip_prefix("- ") {
                    let path = kustomization
                        .folder
                        .join(entry.trim_matches([' ', '"', '\'']));
                    let listing = self.listings.entry(source::absolute(&path)).or_default();
                    listing.push((Usage::Resource, kustomization.clone()));
                }
            }
        }
        self.add_comments(&kustomization);
        self.kustomizations.push(kustomization);
    }

    /// A scaffold lists its optional patches in comments, such as `#- path: webhook.yaml`. The key of
    /// their list may be in a comment too.
    fn add_comments(&mut self, kustomization: &Kustomization) {
        let mut usage = Usage::Resource;
        for line in kustomization.file.text.lines() {
            let uncommented = line.trim_start_matches(['#', ' ']).to_lowercase();
            if uncommented.starts_with("patches") {
                usage = Usage::Patch;
            } else if uncommented.starts_with("resources:") || uncommented.starts_with("bases:") {
                usage = Usage::Resource;
            }
            let (_, comment) = line.split_once('#').unwrap_or_default();
            let entry = comment.trim_start();
            // Any other comment is prose, which may speak of any file.
            if !entry.starts_with('-') && !entry.starts_with("path:") && !entry.contains(": [") {
                continue;
            }
            for word in entry.split([' ', '"', '\'', '[', ']', ',']) {
                if is_manifest(word.as_ref()) {
                    let path = source::absolute(&kustomization.folder.join(word));
                    self.in_comments.insert(path, usage);
                }
            }
        }
    }

    /// Returns the kustomizations that name a file or a folder for that use.
    pub fn listing(&self, path: &Path, usage: Usage) -> Vec<Arc<Kustomization>> {
        let mut found = Vec::new();
        for (listed_usage, kustomization) in self.listings_of(path) {
            if *listed_usage == usage {
                found.push(kustomization.clone());
            }
        }
        found
    }

    fn listings_of(&self, path: &Path) -> &[(Usage, Arc<Kustomization>)] {
        self.listings
            .get(&source::absolute(path))
            .map_or(&[], Vec::as_slice)
    }

    /// Returns the use that a file would have if a comment that lists it were none.
    pub fn usage_in_a_comment(&self, path: &Path) -> Option<Usage> {
        self.in_comments.get(&source::absolute(path)).copied()
    }

    /// Returns Flux's overlays on the kustomization in a folder.
    pub fn flux_overlays_on(&self, files: &SourceFiles, folder: &Path) -> Vec<&FluxOverlay> {
        let find = || FluxOverlay::find_all(files, &self.root, &self.manifests);
        let all = once_without_blocking(&self.flux_overlays, find);
        all.iter()
            .filter(|overlay| overlay.builds(folder))
            .collect()
    }

    /// Whether what the kustomization builds goes to `operator-sdk generate bundle`, and never to a
    /// server. That holds for one with a CSV, and for the parts of that which are named for OLM.
    pub fn feeds_a_bundle(&self, kustomization: &Kustomization) -> bool {
        let folder = source::absolute(&kustomization.folder);
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let is_named_for_olm = name
            .split(['-', '_'])
            .any(|word| matches!(word, "olm" | "bundle"));
        let including = self.listings_of(&folder);
        let is_only_under_csv =
            !including.is_empty() && including.iter().all(|(_, other)| other.has_csv());
        kustomization.has_csv() || (is_named_for_olm && is_only_under_csv)
    }

    /// Returns the kustomizations that no other includes, and that lead to one of these.
    pub fn roots_above(&self, kustomizations: &[Arc<Kustomization>]) -> Vec<Arc<Kustomization>> {
        self.roots_where(kustomizations, |_| true)
    }

    /// As [`Self::roots_above`], but an including kustomization counts only if `counts` says so.
    pub fn roots_where(
        &self,
        kustomizations: &[Arc<Kustomization>],
        mut counts: impl FnMut(&Kustomization) -> bool,
    ) -> Vec<Arc<Kustomization>> {
        let mut roots = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = kustomizations.to_vec();
        while let Some(next) = pending.pop() {
            if !seen.insert(source::absolute(&next.folder)) {
                continue;
            }
            let mut is_included = false;
            for (usage, other) in self.listings_of(&next.folder) {
                if *usage != Usage::ChartHome && counts(other) {
                    is_included = true;
                    pending.push(other.clone());
                }
            }
            if !is_included {
                roots.push(next);
            }
        }
        roots
    }
}
