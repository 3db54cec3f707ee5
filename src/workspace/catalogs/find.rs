//! Which catalogs the arguments name.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::files::IGNORE_FILE;
use crate::catalog::stream;
use crate::config::Settings;
use crate::finding::{Outcome, Skip};
use crate::workspace::{is_manifest, is_never_walked};
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, EntryKind, Source};

/// A file's first blob names its schema within so many bytes.
const SNIFFED_BYTES: usize = 8 << 20;

/// Each catalog's folder, or its only file, once and in the order of the arguments.
pub fn find(
    source: &dyn Source,
    paths: &[PathBuf],
    settings: &Settings,
    out: &mut Outcome,
) -> Vec<PathBuf> {
    let (mut roots, mut holders) = (
        Vec::new(),
        Holders {
            source,
            known: HashMap::new(),
        },
    );
    for path in paths {
        if !settings.skip_unrelated || source.is_folder(path) {
            match roots_in(source, path, out) {
                Ok(found) => roots.extend(found),
                Err(failure) => out.failures.push(failure),
            }
        } else if settings.excludes(path) {
            out.skip_file(Skip::Excluded, &source.name(path));
        } else {
            match holders.of(path) {
                Some(root) => roots.extend(roots_in(source, &root, out).unwrap_or_default()),
                None => out.skip_file(Skip::OtherFile, &source.name(path)),
            }
        }
    }
    let mut seen = HashSet::new();
    roots.retain(|root| seen.insert(source::absolute(root)));
    for excluded in roots.extract_if(.., |root| {
        !paths.contains(root) && settings.excludes(&root.join(IGNORE_FILE))
    }) {
        out.skip_file(Skip::Excluded, &source.name(&excluded));
    }
    roots
}

/// The path itself, unless it has a folder for each OpenShift version.
pub fn roots_in(
    source: &dyn Source,
    path: &Path,
    out: &mut Outcome,
) -> Result<Vec<PathBuf>, Failure> {
    let kind = source.kind(path).map_err(|error| {
        let is_image = path
            .to_str()
            .is_some_and(crdvet_base::image::looks_like_image);
        Failure {
            help: is_image.then(|| "name an image with `--tag`".to_owned()),
            ..source.unreadable(path, &error)
        }
    })?;
    let entries = if kind == EntryKind::Folder {
        source.list(path)?
    } else {
        Vec::new()
    };
    let visible = entries.iter().filter(|entry| !is_never_walked(&entry.name));
    let (folders, files): (Vec<_>, Vec<_>) = visible
        .map(|it| path.join(&it.name))
        .partition(|it| source.is_folder(it));
    let versions = folders.iter().filter(|folder| is_version(folder)).count();
    if versions == 0
        || versions == 1 && folders.len() > 1
        || files.iter().any(|it| is_catalog_file(source, it))
    {
        return Ok(vec![path.to_owned()]);
    }
    files
        .iter()
        .for_each(|file| out.skip_file(Skip::OtherFile, &source.name(file)));
    Ok(folders)
}

/// As in `v4.16`. A package's name has no dot.
fn is_version(folder: &Path) -> bool {
    let name = folder
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    let numbers = name.strip_prefix('v').unwrap_or(name).split_once('.');
    numbers.is_some_and(|(major, minor)| matches!(major, "4" | "5") && minor.parse::<u8>().is_ok())
}

fn sniff(source: &dyn Source, file: &Path) -> String {
    let bytes =
        (is_manifest(file) && source.is_file(file)).then(|| source.bytes(file, SNIFFED_BYTES).ok());
    String::from_utf8_lossy(&bytes.flatten().unwrap_or_default()).into_owned()
}

fn is_catalog_file(source: &dyn Source, file: &Path) -> bool {
    stream::is_catalog(&sniff(source, file))
}

/// Finds the catalog that a file is in, for a hook.
struct Holders<'s> {
    source: &'s dyn Source,
    /// Whether each folder has a catalog file in it, or in a folder in it.
    known: HashMap<PathBuf, bool>,
}

impl Holders<'_> {
    fn of(&mut self, file: &Path) -> Option<PathBuf> {
        let source = self.source;
        // The working folder is the repository, which holds much else.
        let relative = source::relative(file, Path::new("."));
        let folders = || {
            relative
                .ancestors()
                .skip(1)
                .filter(|folder| folder.file_name().is_some())
        };
        let is_template = relative
            .iter()
            .any(|name| name.to_string_lossy().to_lowercase().contains("template"));
        let is_blobs = is_catalog_file(source, file);
        let is_root = |folder: &&Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            is_version(folder)
                || matches!(&*name, "catalog" | "configs")
                || source.is_file(&folder.with_file_name(format!("{name}.Dockerfile")))
        };
        if let Some(root) = folders().find(is_root) {
            return (is_blobs && !is_template || self.has_blobs(root)).then(|| root.to_owned());
        }
        if !is_blobs || is_template {
            return None;
        }
        let declares_package = |folder: &&Path| {
            let entries = source.entries(folder).unwrap_or_default();
            let mut texts = entries
                .iter()
                .map(|entry| sniff(source, &folder.join(&entry.name)));
            texts.any(|text| {
                stream::is_catalog(&text) && text.to_lowercase().contains("defaultchannel")
            })
        };
        let package = folders().find(declares_package);
        let above = package
            .and_then(Path::parent)
            .filter(|above| source.is_file(&above.join(IGNORE_FILE)));
        let root = above
            .filter(|above| above.file_name().is_some())
            .or(package);
        Some(root.unwrap_or(file).to_owned())
    }

    /// Only in a package's folder: a catalog's template often lies beside the catalog, in a folder of the same kind.
    fn has_blobs(&mut self, root: &Path) -> bool {
        let source = self.source;
        let inside = |folder: &Path| -> Vec<PathBuf> {
            source
                .entries(folder)
                .unwrap_or_default()
                .iter()
                .map(|entry| folder.join(&entry.name))
                .collect()
        };
        let has_blobs = || {
            inside(root)
                .iter()
                .flat_map(|it| inside(it))
                .any(|file| is_catalog_file(source, &file))
        };
        *self.known.entry(root.to_owned()).or_insert_with(has_blobs)
    }
}
