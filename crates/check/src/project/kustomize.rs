//! Reads which patches and resources a kustomization lists. Nothing is built here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::bundles::read_file;
use crdvet_base::source::{self, Source, above};
use crdvet_yaml::{File, Node};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const PATCH_LISTS: [&str; 3] = ["patches", "patchesStrategicMerge", "patchesJson6902"];
/// How far above a file a kustomization that lists it is looked for.
const LEVELS_ABOVE: usize = 3;

pub struct Kustomization {
    pub folder: PathBuf,
    file: File,
}

/// An entry of one of a kustomization's lists of patches.
pub struct Patch<'k> {
    /// The entry's `target`. Without one, the patch names its object itself.
    pub target: Option<&'k Node>,
    pub content: PatchContent<'k>,
}

pub enum PatchContent<'k> {
    File(PathBuf),
    Inline(&'k str),
}

impl Kustomization {
    /// Returns `None` if the folder has no kustomization that can be read.
    pub fn read(source: &dyn Source, folder: &Path) -> Option<Self> {
        let path = FILE_NAMES
            .iter()
            .map(|name| folder.join(name))
            .find(|path| source.is_file(path))?;
        Some(Self {
            folder: folder.to_owned(),
            file: read_file(source, &path).ok()?,
        })
    }

    /// Reads the kustomizations that lie beside the files, or a few folders above them.
    pub fn near<'p>(source: &dyn Source, files: impl Iterator<Item = &'p Path>) -> Vec<Self> {
        let own_folders: BTreeSet<_> = files.map(|file| above(file, 1)).collect();
        let mut folders = BTreeSet::new();
        for folder in &own_folders {
            folders.extend((0..=LEVELS_ABOVE).map(|levels| above(folder, levels)));
        }
        folders
            .iter()
            .filter_map(|folder| Self::read(source, folder))
            .collect()
    }

    fn entries_of<'k>(&'k self, list: &'k str) -> impl Iterator<Item = &'k Node> {
        self.file
            .documents
            .iter()
            .flat_map(move |document| document.root.items_of(list))
    }

    pub fn patches(&self) -> Vec<Patch<'_>> {
        let mut patches = Vec::new();
        for entry in PATCH_LISTS.iter().flat_map(|list| self.entries_of(list)) {
            let content = if let Some(inline) = entry.field("patch") {
                PatchContent::Inline(inline.text())
            } else if let Some(path) = entry.field("path") {
                PatchContent::File(self.folder.join(path.text()))
            } else if entry.text().contains('\n') {
                // An entry of `patchesStrategicMerge` is a plain string, which may be a path or the
                // patch itself.
                PatchContent::Inline(entry.text())
            } else {
                PatchContent::File(self.folder.join(entry.text()))
            };
            patches.push(Patch {
                target: entry.field("target"),
                content,
            });
        }
        patches
    }

    /// Returns the absolute paths of the files that are listed as patches.
    pub fn patch_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for patch in self.patches() {
            if let PatchContent::File(path) = patch.content {
                files.push(source::absolute(&path));
            }
        }
        files
    }

    /// The files and folders whose objects the kustomization takes in.
    pub fn resources(&self) -> impl Iterator<Item = PathBuf> {
        let lists = ["resources", "bases", "components"].into_iter();
        lists
            .flat_map(|list| self.entries_of(list))
            .map(|entry| self.folder.join(entry.text()))
    }

    /// The folders of its components, whose patches apply to this kustomization's objects.
    pub fn components(&self) -> impl Iterator<Item = PathBuf> {
        self.entries_of("components")
            .map(|entry| self.folder.join(entry.text()))
    }
}
