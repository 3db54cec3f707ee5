//! Tells which folders are bundles, finds those that the arguments name, and reads them.

mod find;
mod load;
mod previous;

use std::path::Path;

pub use find::{BundleLocation, BundleTarget, find};
pub use load::{from_folder, from_image, open, prefix_of, read_file, read_plain};
pub(crate) use load::{read_annotations_only, read_csv_and_annotations, read_csv_only};
pub use previous::{find_earlier_release, has_changed};

use crate::bundle::{MANIFESTS, METADATA};
use crdvet_base::image::looks_like_image;
use crdvet_base::source::{self, Source};

const DOCKERFILE: &str = "bundle.Dockerfile";

/// A bundle may lack one of its two folders. Many a `manifests/` is not a bundle's, though, so that
/// one alone counts only with a CSV in it.
pub fn is_bundle(source: &dyn Source, folder: &Path) -> bool {
    let has_annotations = has_entry(source, &folder.join(METADATA), |name| {
        matches!(name, "annotations.yaml" | "annotations.yml")
    });
    has_annotations || holds_csv(source, &folder.join(MANIFESTS))
}

/// Whether a folder that nobody named as a bundle is surely meant as one. A CSV in a `manifests/`
/// does not show that, since OLM's older package format has such folders too.
pub fn is_meant_as_bundle(source: &dyn Source, folder: &Path) -> bool {
    source.is_folder(&folder.join(METADATA))
        || source.is_file(&folder.join(DOCKERFILE))
        || source::absolute(folder).ends_with("bundle")
}

/// Whether the folder has a CSV that is to be installed. One with a kustomization beside it is only
/// a base.
pub fn holds_csv(source: &dyn Source, folder: &Path) -> bool {
    has_entry(source, folder, |name| {
        name.contains("clusterserviceversion.") || name.contains(".csv.")
    }) && !has_entry(source, folder, |name| name.starts_with("kustomization."))
}

fn has_entry(source: &dyn Source, folder: &Path, has_wanted_name: fn(&str) -> bool) -> bool {
    let entries = source.entries(folder).unwrap_or_default();
    entries
        .iter()
        .any(|entry| has_wanted_name(&entry.name.to_string_lossy()))
}

/// Returns the argument as an image's name, if it reads as one and no file has that path.
pub fn as_image<'p>(source: &dyn Source, path: &'p Path) -> Option<&'p str> {
    let name = path.to_str()?;
    if source.exists(path) || !looks_like_image(name) || super::is_manifest(path) {
        return None;
    }
    Some(name)
}
