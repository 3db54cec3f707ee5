//! Finds the catalog that a file is a part of, when nobody has named the catalog's folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::IGNORE_FILE;
use crate::bundle::openshift::Release;
use crate::catalog::{stream, template};
use crate::project::{is_manifest, is_never_walked};
use crdvet_base::source::{self, EntryKind, Source};
use crdvet_yaml::Content;

/// A file's first blob names its schema within so many bytes.
const START_BYTES: usize = 8 << 20;

/// Whether the folder is named for an OpenShift version, as in `v4.16`. A package's name has no
/// dot.
pub fn is_version_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let Some((major, minor)) = name.strip_prefix('v').unwrap_or(&name).split_once('.') else {
        return false;
    };
    matches!(major, "4" | "5") && minor.parse::<u8>().is_ok()
}

/// Returns the start of a YAML or JSON file. It is empty for any other file.
pub fn start_of(source: &dyn Source, file: &Path) -> Arc<Content> {
    let mut bytes = Vec::new();
    if is_manifest(file) && source.is_file(file) {
        bytes = source.bytes(file, START_BYTES).unwrap_or_default();
    }
    Content::decode(bytes, usize::MAX)
}

pub fn is_catalog_file(source: &dyn Source, file: &Path) -> bool {
    stream::is_catalog(&start_of(source, file))
}

pub fn is_template_file(source: &dyn Source, file: &Path) -> bool {
    template::is_template(&start_of(source, file))
}

/// Returns the OpenShift release that a catalog is for, if it lies in a folder such as `v4.16`.
pub fn openshift_release_of(catalog: &Path) -> Option<Release> {
    // That is the catalog's folder, or the one above a package's folder or file.
    const LEVELS: usize = 3;
    let catalog = source::absolute(catalog);
    let folder = catalog
        .ancestors()
        .take(LEVELS)
        .find(|folder| is_version_folder(folder))?;
    Release::parse(&folder.file_name()?.to_string_lossy())
}

pub struct CatalogFinder<'s> {
    source: &'s dyn Source,
    /// Only the folders below this one can be catalogs. It is the repository, which holds much
    /// else.
    top: PathBuf,
    /// Whether a folder counts as a catalog even if it holds other files, which are then errors.
    trusts_folder_names: bool,
    has_packages: HashMap<PathBuf, bool>,
    has_other_files: HashMap<PathBuf, bool>,
}

impl<'s> CatalogFinder<'s> {
    /// Whoever has set up the catalog hook has said that the repository has a catalog, so a
    /// folder's name is enough.
    pub fn for_hook(source: &'s dyn Source) -> Self {
        Self {
            trusts_folder_names: true,
            ..Self::below(source, Path::new("."))
        }
    }

    /// Finds only what is surely a catalog, in the folders below `top`.
    pub fn below(source: &'s dyn Source, top: &Path) -> Self {
        Self {
            source,
            top: top.to_owned(),
            trusts_folder_names: false,
            has_packages: HashMap::new(),
            has_other_files: HashMap::new(),
        }
    }

    /// Returns the catalog's folder, or the file itself if it is a catalog alone or a template.
    pub fn catalog_holding(&mut self, file: &Path) -> Option<PathBuf> {
        if is_template_file(self.source, file) {
            return Some(file.to_owned());
        }
        let path_below_top = source::relative(file, &self.top);
        let is_template = path_below_top
            .iter()
            .any(|name| name.to_string_lossy().to_lowercase().contains("template"));
        let has_blobs = !is_template && is_catalog_file(self.source, file);
        let folders_above = path_below_top
            .ancestors()
            .skip(1)
            .filter(|folder| folder.file_name().is_some());
        let folders: Vec<_> = folders_above.map(|folder| self.top.join(folder)).collect();

        if let Some(root) = folders
            .iter()
            .find(|folder| self.is_named_as_catalog(folder))
        {
            return if has_blobs || self.has_packages(root) {
                Some(root.clone())
            } else {
                None
            };
        }
        if !has_blobs {
            return None;
        }
        let Some(package) = folders.iter().find(|folder| self.declares_package(folder)) else {
            return Some(file.to_owned());
        };
        if let Some(parent) = package.parent()
            && parent != self.top
            && self.source.is_file(&parent.join(IGNORE_FILE))
        {
            return Some(parent.to_owned());
        }
        if !self.trusts_folder_names
            && self.has_other_files(package)
            && declares_package(self.source, file)
        {
            return Some(file.to_owned());
        }
        Some(package.clone())
    }

    fn is_named_as_catalog(&mut self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        // `opm generate dockerfile` writes that file beside the catalog.
        if is_version_folder(folder)
            || self
                .source
                .is_file(&folder.with_file_name(format!("{name}.Dockerfile")))
        {
            return true;
        }
        matches!(&*name, "catalog" | "configs")
            && (self.trusts_folder_names || !self.has_other_files(folder))
    }

    fn declares_package(&self, folder: &Path) -> bool {
        children(self.source, folder)
            .iter()
            .any(|file| declares_package(self.source, file))
    }

    /// Whether a folder in `root` has a catalog file. One in `root` itself does not count, because
    /// a catalog's template often lies beside the catalog, in a folder of a like name.
    fn has_packages(&mut self, root: &Path) -> bool {
        let source = self.source;
        *self.has_packages.entry(root.to_owned()).or_insert_with(|| {
            let mut files = children(source, root)
                .into_iter()
                .flat_map(|package| children(source, &package));
            files.any(|file| is_catalog_file(source, &file))
        })
    }

    /// Whether the folder itself has files that opm would reject, and no `.indexignore` that might
    /// name them.
    fn has_other_files(&mut self, folder: &Path) -> bool {
        let source = self.source;
        *self
            .has_other_files
            .entry(folder.to_owned())
            .or_insert_with(|| {
                if source.is_file(&folder.join(IGNORE_FILE)) {
                    return false;
                }
                source
                    .entries(folder)
                    .unwrap_or_default()
                    .iter()
                    .any(|entry| {
                        let is_visible_file =
                            entry.kind == EntryKind::File && !is_never_walked(&entry.name);
                        is_visible_file && !is_catalog_file(source, &folder.join(&entry.name))
                    })
            })
    }
}

/// Whether the file has an `olm.package` blob, which is the only sort that names a default channel.
fn declares_package(source: &dyn Source, file: &Path) -> bool {
    let text = start_of(source, file);
    stream::is_catalog(&text) && text.to_lowercase().contains("defaultchannel")
}

fn children(source: &dyn Source, folder: &Path) -> Vec<PathBuf> {
    let entries = source.entries(folder).unwrap_or_default();
    entries
        .iter()
        .map(|entry| folder.join(&entry.name))
        .collect()
}
