//! The index of a set's CRDs. It says which copy of a CRD counts, and whether that has a conversion
//! webhook.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::conversion::WebhookPatches;
use super::{CrdCopy, InputFile, ProjectFile};
use crdvet_base::source::{self, above};
use crdvet_kube::crd::Api;
use crdvet_yaml::{Content, Text};

pub struct CrdIndex {
    /// Every object that is meant as a CRD, in the order of the files.
    all: Vec<Arc<CrdCopy>>,
    by_name: BTreeMap<Text, Copies>,
    by_group_and_kind: HashMap<(Text, Text), Copies>,
    /// For each CRD's name, the files with a CSV that gives it a conversion webhook.
    converting_csvs: HashMap<Text, Vec<Arc<InputFile>>>,
    files: Vec<Arc<InputFile>>,
    webhook_patches: OnceLock<Vec<WebhookPatches>>,
    /// The texts of the templates that have CRDs in them.
    templates: Vec<Arc<Content>>,
    has_unreadable_crds: bool,
}

/// The copies of one CRD.
#[derive(Default)]
pub struct Copies {
    all: Vec<Arc<CrdCopy>>,
    /// Those among them that a tool built.
    built: Vec<Arc<CrdCopy>>,
    /// A repository of releases has thousands of copies and of resources, so the nearest copies are
    /// looked up by folder. The map is built when it is first needed.
    by_folder: OnceLock<HashMap<FolderKey, CopiesInFolder>>,
    differ: OnceLock<bool>,
}

#[derive(PartialEq, Eq, Hash)]
struct FolderKey {
    folder: PathBuf,
    only_references: bool,
}

/// The copies at any depth below one folder.
#[derive(Default)]
struct CopiesInFolder {
    copies: Vec<Arc<CrdCopy>>,
    chosen: OnceLock<Vec<Arc<CrdCopy>>>,
}

/// Says whether a copy is broken. The rules decide that, and the index knows none.
pub type IsBroken<'b> = &'b dyn Fn(&CrdCopy) -> bool;

impl CrdIndex {
    pub(super) fn new(files: &[Arc<ProjectFile>]) -> Self {
        let mut index = Self {
            all: Vec::new(),
            by_name: BTreeMap::new(),
            by_group_and_kind: HashMap::new(),
            converting_csvs: HashMap::new(),
            files: Vec::new(),
            webhook_patches: OnceLock::new(),
            templates: Vec::new(),
            has_unreadable_crds: false,
        };
        for file in files {
            let scan = file.scan();
            index.files.push(file.input.clone());
            index.templates.extend(scan.template_with_crds.clone());
            index.has_unreadable_crds |= scan.has_unreadable_crds;
            for name in &scan.converted_by_csv {
                index
                    .converting_csvs
                    .entry(name.clone())
                    .or_default()
                    .push(file.input.clone());
            }
            for copy in &scan.crds {
                index.add(copy);
            }
        }
        index
    }

    fn add(&mut self, copy: &Arc<CrdCopy>) {
        self.all.push(copy.clone());
        if copy.api.is_some() {
            self.by_name
                .entry(copy.name.clone())
                .or_default()
                .all
                .push(copy.clone());
        }
        if !copy.group.is_empty() && !copy.kind.is_empty() {
            let key = (copy.group.clone(), copy.kind.clone());
            let copies = self.by_group_and_kind.entry(key).or_default();
            copies.all.push(copy.clone());
            if copy.file.role.built.is_some() {
                copies.built.push(copy.clone());
            }
        }
    }

    /// Every object that is meant as a CRD, even if its `apiVersion` or `kind` is wrong.
    pub fn all(&self) -> &[Arc<CrdCopy>] {
        &self.all
    }

    /// The copies that have a model.
    pub fn readable(&self) -> impl Iterator<Item = &Arc<CrdCopy>> {
        self.all.iter().filter(|copy| copy.api.is_some())
    }

    /// Each group and kind that has a CRD.
    pub fn kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        self.by_group_and_kind
            .keys()
            .map(|(group, kind)| (&**group, &**kind))
    }

    pub fn of_kind(&self, group: &str, kind: &str) -> Option<&Copies> {
        self.by_group_and_kind.get(&(group.into(), kind.into()))
    }

    pub fn named(&self, name: &str) -> Option<&Copies> {
        self.by_name.get(name)
    }

    /// Each CRD that has a model, in the order of the names.
    pub fn by_name(&self) -> impl Iterator<Item = (&str, &Copies)> {
        self.by_name.iter().map(|(name, copies)| (&**name, copies))
    }

    /// Whether there is no CRD, and nothing that may be one.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && !self.has_unreadable_crds
    }

    /// How many templates have CRDs in them that cannot be read until they are rendered.
    pub fn template_count(&self) -> usize {
        self.templates.len()
    }

    /// Whether a CRD of this kind may be in a file that could not be read, although the index lacks
    /// it.
    pub fn may_hide(&self, kind: &str) -> bool {
        self.has_unreadable_crds || self.templates.iter().any(|text| text.contains(kind))
    }

    /// The one answer to whether a CRD has a conversion webhook once it is installed. It may name
    /// one itself, or get one from its bundle's CSV, or from a patch that a kustomization lists.
    pub fn has_conversion_webhook(&self, copy: &CrdCopy) -> bool {
        if copy.has_own_webhook {
            return true;
        }
        let folder = above(&copy.file.path, 1);
        let csvs = self
            .converting_csvs
            .get(&copy.name)
            .map_or(&[][..], Vec::as_slice);
        // A CSV that was found in another folder belongs to another release.
        if csvs
            .iter()
            .any(|csv| !csv.role.is_walked || above(&csv.path, 1) == folder)
        {
            return true;
        }
        let Some(source) = copy.file.source() else {
            return false;
        };
        let patches = self.webhook_patches.get_or_init(|| {
            let files = self.files.iter().filter(|file| file.source().is_some());
            WebhookPatches::near(source, files.map(|file| file.path.as_path()))
        });
        patches
            .iter()
            .any(|patches| patches.apply_to(&copy.name, &copy.file.path))
    }
}

impl Copies {
    pub fn all(&self) -> &[Arc<CrdCopy>] {
        &self.all
    }

    /// Returns the copies that count for a resource in the file at `near`: the best ones, without
    /// repeats.
    pub fn choose(&self, near: &Path, is_broken: IsBroken<'_>) -> &[Arc<CrdCopy>] {
        match self.nearest_folder(near) {
            Some(nearest) => nearest
                .chosen
                .get_or_init(|| distinct(best(&nearest.copies, Some(near)), is_broken)),
            None => &[],
        }
    }

    /// Returns the copies that were built from one, and that an overlay has changed.
    pub fn patched_from<'c>(
        &'c self,
        original: &'c CrdCopy,
    ) -> impl Iterator<Item = &'c Arc<CrdCopy>> {
        let path = source::absolute(&original.file.path);
        self.built.iter().filter(move |copy| {
            let build = copy.file.role.built.as_ref();
            build.is_some_and(|build| build.inputs.contains(&path))
                && !copy.is_equivalent_to(original)
        })
    }

    /// Returns the best copies for the file at `near`, equal or not.
    pub fn best_near(&self, near: &Path) -> Vec<Arc<CrdCopy>> {
        match self.nearest_folder(near) {
            Some(nearest) => best(&nearest.copies, Some(near)),
            None => Vec::new(),
        }
    }

    /// Returns the copies below a folder. With `prefers_references`, a copy from `--crds` hides all
    /// others.
    pub fn below(&self, folder: &Path, prefers_references: bool) -> Option<&[Arc<CrdCopy>]> {
        let key = FolderKey {
            folder: source::absolute(folder),
            only_references: prefers_references && self.has_references(),
        };
        Some(&self.by_folder().get(&key)?.copies)
    }

    /// Whether some of the copies give a resource another verdict than the rest.
    pub fn differ(&self) -> bool {
        *self.differ.get_or_init(|| match self.all.split_first() {
            Some((first, others)) => others.iter().any(|other| !other.is_equivalent_to(first)),
            None => false,
        })
    }

    fn has_references(&self) -> bool {
        self.by_folder().contains_key(&FolderKey {
            folder: PathBuf::new(),
            only_references: true,
        })
    }

    fn nearest_folder(&self, near: &Path) -> Option<&CopiesInFolder> {
        let only_references = self.has_references();
        folders_above(&source::absolute(near)).find_map(|folder| {
            self.by_folder().get(&FolderKey {
                folder,
                only_references,
            })
        })
    }

    fn by_folder(&self) -> &HashMap<FolderKey, CopiesInFolder> {
        self.by_folder.get_or_init(|| {
            let mut by_folder: HashMap<FolderKey, CopiesInFolder> = HashMap::new();
            for copy in &self.all {
                for folder in folders_above(&source::absolute(&copy.file.path)) {
                    if copy.file.is_reference {
                        let key = FolderKey {
                            folder: folder.clone(),
                            only_references: true,
                        };
                        by_folder.entry(key).or_default().copies.push(copy.clone());
                    }
                    let key = FolderKey {
                        folder,
                        only_references: false,
                    };
                    by_folder.entry(key).or_default().copies.push(copy.clone());
                }
            }
            by_folder
        })
    }
}

/// The path itself, each folder above it, and last the empty path, which is above other drives too.
fn folders_above(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().map(Path::to_owned).chain([PathBuf::new()])
}

/// How good a copy is. The fields are compared in their order, and more is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// The user named it with `--crds`.
    is_reference: bool,
    /// How many folders its path shares with that of the resource.
    shared_folders: usize,
    is_no_fixture: bool,
    is_v1: bool,
    /// A copy in a folder of CRDs is the current one, and those elsewhere tend to be old releases.
    is_in_crd_folder: bool,
    is_in_crds_folder: bool,
}

impl Rank {
    /// `near` is absolute.
    fn of(copy: &CrdCopy, near: Option<&Path>) -> Self {
        let mut path = copy.file.path.clone();
        let mut shared_folders = 0;
        if let Some(near) = near {
            path = source::absolute(&path);
            shared_folders = path
                .components()
                .zip(near.components())
                .take_while(|(own, other)| own == other)
                .count();
        }
        Self {
            is_reference: copy.file.is_reference,
            shared_folders,
            is_no_fixture: !copy.file.role.is_fixture,
            is_v1: copy.api == Some(Api::V1),
            is_in_crd_folder: path
                .iter()
                .skip(shared_folders)
                .any(|folder| folder == "crd"),
            is_in_crds_folder: path
                .iter()
                .skip(shared_folders)
                .any(|folder| folder == "crds"),
        }
    }
}

/// Returns the copies that nothing ranks above. The last by name comes first, since in a folder of
/// releases that is the newest.
pub fn best(copies: &[Arc<CrdCopy>], near: Option<&Path>) -> Vec<Arc<CrdCopy>> {
    let near = near.map(source::absolute);
    let ranks: Vec<_> = copies
        .iter()
        .map(|copy| Rank::of(copy, near.as_deref()))
        .collect();
    let highest = ranks.iter().max();
    let mut best = Vec::new();
    for (copy, rank) in copies.iter().zip(&ranks).rev() {
        if Some(rank) == highest {
            best.push(copy.clone());
        }
    }
    best
}

/// Leaves out each copy that equals an earlier one. A broken copy never hides a sound one.
pub fn distinct(copies: Vec<Arc<CrdCopy>>, is_broken: IsBroken<'_>) -> Vec<Arc<CrdCopy>> {
    let mut kept: Vec<Arc<CrdCopy>> = Vec::new();
    let mut sound_hashes = HashSet::new();
    let mut broken_hashes = HashSet::new();
    let is_single = copies.len() == 1;
    for copy in copies {
        // Most copies repeat the first, which their text shows without any parsing.
        if kept
            .first()
            .is_some_and(|first| first.is_written_like(&copy) && !is_broken(first))
        {
            continue;
        }
        if !is_single {
            let hash = copy.schema_hash();
            if sound_hashes.contains(&hash) {
                continue;
            }
            let hashes = if is_broken(&copy) {
                &mut broken_hashes
            } else {
                &mut sound_hashes
            };
            if !hashes.insert(hash) {
                continue;
            }
        }
        kept.push(copy);
    }
    kept
}
