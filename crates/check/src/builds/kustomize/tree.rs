//! A kustomization with all that it includes, at any depth.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Kustomization, Usage};
use crate::builds::files::SourceFiles;
use crdvet_base::build::Permission;
use crdvet_base::source::{self, above};

pub struct Tree {
    pub root: Arc<Kustomization>,
    /// Each kustomization of the tree once, starting with the root.
    pub kustomizations: Vec<Arc<Kustomization>>,
}

impl Tree {
    pub fn of(files: &SourceFiles, root: Arc<Kustomization>) -> Self {
        let mut kustomizations = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![root.clone()];
        while let Some(next) = pending.pop() {
            if seen.insert(files.source.without_links(&next.folder)) {
                pending.extend(included_by(files, &next).into_iter().rev());
                kustomizations.push(next);
            }
        }
        Self {
            root,
            kustomizations,
        }
    }

    /// Returns `None` if the folder has no kustomization.
    pub fn in_folder(files: &SourceFiles, folder: &Path) -> Option<Self> {
        Some(Self::of(files, files.kustomization(folder)?))
    }

    /// Returns what the user has to allow before the tree is built.
    pub fn needs(&self) -> BTreeSet<Permission> {
        let mut needs = BTreeSet::new();
        for kustomization in &self.kustomizations {
            needs.extend(&kustomization.needs);
        }
        needs
    }

    /// Returns the absolute paths of the kustomizations, and of all that they name.
    pub fn inputs(&self) -> BTreeSet<PathBuf> {
        let mut inputs = BTreeSet::new();
        for kustomization in &self.kustomizations {
            inputs.insert(source::absolute(&kustomization.path));
            for reference in &kustomization.references {
                inputs.insert(source::absolute(&reference.path));
            }
        }
        inputs
    }
}

/// Returns the kustomizations that one names directly.
pub fn included_by(files: &SourceFiles, kustomization: &Kustomization) -> Vec<Arc<Kustomization>> {
    let mut included = Vec::new();
    for reference in &kustomization.references {
        if matches!(
            reference.usage,
            Usage::Resource | Usage::Component | Usage::Plugin
        ) {
            included.extend(files.kustomization(&reference.path));
        }
    }
    included
}

/// Returns the kustomizations in the folders, and in the few folders above each.
pub fn kustomizations_above(
    files: &SourceFiles,
    folders: impl IntoIterator<Item = PathBuf>,
) -> Vec<Arc<Kustomization>> {
    const LEVELS_ABOVE: usize = 3;
    let mut all_folders = BTreeSet::new();
    for folder in folders {
        all_folders.extend((0..=LEVELS_ABOVE).map(|levels| source::tidy(&above(&folder, levels))));
    }
    let folders = all_folders.iter();
    folders
        .filter_map(|folder| files.kustomization(folder))
        .collect()
}
