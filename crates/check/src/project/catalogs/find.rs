//! Finds the catalogs that the arguments name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::files::IGNORE_FILE;
use super::holders::{CatalogFinder, is_catalog_file, is_version_folder, start_of};
use crate::catalog::{stream, template};
use crate::finding::{Outcome, Skip};
use crate::project::{is_manifest, is_never_walked};
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::image::looks_like_image;
use crdvet_base::source::{self, EntryKind, Source};
use crdvet_yaml::glance::looks_like_object;

/// Returns each catalog's folder, or its only file, once and in the order of the arguments.
pub fn find(
    source: &dyn Source,
    paths: &[PathBuf],
    settings: &Settings,
    out: &mut Outcome,
) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    let mut finder = CatalogFinder::for_hook(source);
    let mut seen_holders = HashSet::new();
    for path in paths {
        if !settings.skip_unrelated || source.is_folder(path) {
            match named_roots(source, path, out) {
                Ok(found) => roots.extend(found),
                Err(failure) => out.failures.push(failure),
            }
        } else if settings.excludes(path) {
            out.skip_file(Skip::Excluded, &source.name(path));
        } else if let Some(holder) = finder.catalog_holding(path) {
            // A hook may name thousands of files of one catalog.
            if seen_holders.insert(holder.clone()) {
                roots.extend(roots_in(source, &holder, out).unwrap_or_default());
            }
        } else {
            out.skip_file(Skip::OtherFile, &source.name(path));
        }
    }

    let named: HashSet<_> = paths.iter().collect();
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    for root in roots {
        if !seen.insert(source::absolute(&root)) {
            continue;
        }
        // A pattern may name the catalog's folder, or all that is in it. Both cover any file in it.
        if !named.contains(&root) && settings.excludes(&root.join(IGNORE_FILE)) {
            out.skip_file(Skip::Excluded, &source.name(&root));
        } else {
            kept.push(root);
        }
    }
    kept
}

fn named_roots(
    source: &dyn Source,
    path: &Path,
    out: &mut Outcome,
) -> Result<Vec<PathBuf>, Failure> {
    let contents = look_into(source, path);
    if !contents.has_blobs && !contents.templates.is_empty() {
        return Ok(contents.templates);
    }
    // Such a folder was named by mistake, and opm's verdict on it would be an error for each file.
    if !contents.has_blobs && contents.has_objects {
        let name = source.name(path);
        return Err(
            Failure::new(format!("there is no file-based catalog in `{name}`")).help(format!(
                "`crdvet check {name}` checks the CRDs, manifests and bundles in it"
            )),
        );
    }
    roots_in(source, path, out)
}

#[derive(Default)]
struct FolderContents {
    has_blobs: bool,
    has_objects: bool,
    templates: Vec<PathBuf>,
}

/// Stops at the first blob of a catalog, since the folder is then that catalog.
fn look_into(source: &dyn Source, folder: &Path) -> FolderContents {
    let mut contents = FolderContents::default();
    if !source.is_folder(folder) {
        return contents;
    }
    source.walk(folder, |path, entry| {
        if !contents.has_blobs && entry.kind == EntryKind::File && is_manifest(path) {
            let text = start_of(source, path);
            if template::is_template(&text) {
                contents.templates.push(path.to_owned());
            } else if stream::is_catalog(&text) {
                contents.has_blobs = true;
            } else if looks_like_object(&text) {
                contents.has_objects = true;
            }
        }
        !contents.has_blobs && !entry.is_link && !is_never_walked(&entry.name)
    });
    contents.templates.sort();
    contents
}

/// Returns the path itself, unless it has a folder for each OpenShift version. Then each of those
/// is a catalog.
pub fn roots_in(
    source: &dyn Source,
    path: &Path,
    out: &mut Outcome,
) -> Result<Vec<PathBuf>, Failure> {
    match source.kind(path) {
        Ok(EntryKind::Folder) => {}
        Ok(_) => return Ok(vec![path.to_owned()]),
        Err(error) if path.to_str().is_some_and(looks_like_image) => {
            return Err(source
                .unreadable(path, &error)
                .help("name an image with `--tag`"));
        }
        Err(error) => return Err(source.unreadable(path, &error)),
    }
    let mut folders = Vec::new();
    let mut files = Vec::new();
    for entry in source.list(path)? {
        if is_never_walked(&entry.name) {
            continue;
        }
        if entry.kind == EntryKind::Folder {
            folders.push(path.join(&entry.name));
        } else {
            files.push(path.join(&entry.name));
        }
    }
    let versions = folders
        .iter()
        .filter(|folder| is_version_folder(folder))
        .count();
    let has_version_layout = versions > 1 || (versions == 1 && folders.len() == 1);
    if !has_version_layout || files.iter().any(|file| is_catalog_file(source, file)) {
        return Ok(vec![path.to_owned()]);
    }
    for file in files {
        out.skip_file(Skip::OtherFile, &source.name(&file));
    }
    Ok(folders)
}
