//! Bundles: which folders are, which the arguments name, and reading them.

mod find;
mod load;

use std::path::Path;

pub use find::{Found, Target, find};
pub use load::{from_folder, from_image, open, prefix_of, pull, read_file, read_plain};

use crate::bundle::{MANIFESTS, METADATA};
use crdvet_base::source::Source;

/// A bundle may lack a part. Many a `manifests/` is no bundle's, though, so that alone needs a CSV in it.
pub fn is_bundle(source: &dyn Source, folder: &Path) -> bool {
    holds(source, &folder.join(METADATA), |name| {
        ["annotations.yaml", "annotations.yml"].contains(&name)
    }) || holds_csv(source, &folder.join(MANIFESTS))
}

/// One that a kustomization is beside is only the base of a CSV.
pub fn holds_csv(source: &dyn Source, folder: &Path) -> bool {
    holds(source, folder, |name| {
        name.contains("clusterserviceversion.") || name.contains(".csv.")
    }) && !holds(source, folder, |name| name.starts_with("kustomization."))
}

fn holds(source: &dyn Source, folder: &Path, is_wanted: fn(&str) -> bool) -> bool {
    source
        .entries(folder)
        .unwrap_or_default()
        .iter()
        .any(|entry| is_wanted(&entry.name.to_string_lossy()))
}

/// The name, if no path has it and it reads as an image's.
pub fn as_image<'p>(source: &dyn Source, path: &'p Path) -> Option<&'p str> {
    let is_image =
        |name: &&str| crdvet_base::image::looks_like_image(name) && !super::is_manifest(path);
    path.to_str()
        .filter(|name| !source.exists(path) && is_image(name))
}
