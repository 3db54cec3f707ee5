//! Finds the bundles that the arguments name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{as_image, is_bundle};
use crate::bundle::{MANIFESTS, METADATA};
use crate::finding::{Outcome, Skip};
use crate::project::is_never_walked;
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, Source};

/// What the user asked to have checked.
#[derive(Clone, Debug)]
pub enum BundleTarget {
    /// A bundle, a folder with bundles below it, or an image's name if nothing is at that path.
    Argument(PathBuf),
    Image(String),
}

/// Where one bundle is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BundleLocation {
    Folder(PathBuf),
    Image(String),
}

impl BundleLocation {
    pub fn name(&self) -> String {
        match self {
            Self::Folder(path) => source::display(path),
            Self::Image(name) => name.clone(),
        }
    }
}

/// Returns each bundle once, in the order of the arguments.
pub fn find(
    source: &dyn Source,
    targets: &[BundleTarget],
    settings: &Settings,
    out: &mut Outcome,
) -> Vec<BundleLocation> {
    let mut found = Vec::new();
    for target in targets {
        match target {
            BundleTarget::Image(name) => found.push(BundleLocation::Image(name.clone())),
            BundleTarget::Argument(path) if source.is_folder(path) => {
                found.extend(find_in_folder(source, path, settings, out));
            }
            BundleTarget::Argument(path) if settings.skip_unrelated => {
                found.extend(find_for_hook(source, path, settings, out));
            }
            BundleTarget::Argument(path) => match as_image(source, path) {
                Some(name) => found.push(BundleLocation::Image(name.to_owned())),
                None => out.failures.push(no_bundle(source, path)),
            },
        }
    }
    let mut seen = HashSet::new();
    found.retain(|location| match location {
        BundleLocation::Folder(path) => seen.insert(BundleLocation::Folder(source::absolute(path))),
        BundleLocation::Image(_) => seen.insert(location.clone()),
    });
    found
}

/// A pattern may name the bundle's folder, or all that is in it. Both cover `metadata/`.
fn is_excluded(bundle: &Path, settings: &Settings) -> bool {
    settings.excludes(&bundle.join(METADATA))
}

fn find_in_folder(
    source: &dyn Source,
    folder: &Path,
    settings: &Settings,
    out: &mut Outcome,
) -> Vec<BundleLocation> {
    let mut found = Vec::new();
    for bundle in bundles_below(source, folder, &mut out.failures) {
        let is_named = bundle == folder && !settings.skip_unrelated;
        if !is_named && is_excluded(&bundle, settings) {
            out.skip_file(Skip::Excluded, &source.name(&bundle));
        } else {
            found.push(BundleLocation::Folder(bundle));
        }
    }
    if found.is_empty() && !settings.skip_unrelated {
        out.failures.push(no_bundle(source, folder));
    }
    found
}

/// A hook names the files that changed, and each stands for the bundle that holds it.
fn find_for_hook(
    source: &dyn Source,
    file: &Path,
    settings: &Settings,
    out: &mut Outcome,
) -> Option<BundleLocation> {
    let Some(bundle) = bundle_holding(source, file) else {
        out.skip_file(Skip::OtherFile, &source.name(file));
        return None;
    };
    if settings.excludes(file) || is_excluded(&bundle, settings) {
        out.skip_file(Skip::Excluded, &source.name(file));
        return None;
    }
    Some(BundleLocation::Folder(bundle))
}

fn bundles_below(source: &dyn Source, root: &Path, failures: &mut Vec<Failure>) -> Vec<PathBuf> {
    let has_manifests = source.is_folder(&root.join(MANIFESTS));
    let has_metadata = source.is_folder(&root.join(METADATA));
    if has_manifests && has_metadata {
        return vec![root.to_owned()];
    }
    let mut bundles: Vec<PathBuf> = Vec::new();
    failures.extend(source.walk(root, |path, entry| {
        if (entry.name == MANIFESTS || entry.name == METADATA)
            && let Some(folder) = path.parent()
            && bundles.last().is_none_or(|last| last != folder)
            && is_bundle(source, folder)
        {
            bundles.push(folder.to_owned());
        }
        !entry.is_link && !is_never_walked(&entry.name)
    }));
    // What was named as a bundle is checked as one, whatever it lacks.
    if bundles.is_empty() && (has_manifests || has_metadata) {
        bundles.push(root.to_owned());
    }
    bundles
}

/// Returns the nearest bundle above a file.
fn bundle_holding(source: &dyn Source, file: &Path) -> Option<PathBuf> {
    for folder in file.ancestors().skip(1) {
        let folder = if folder.as_os_str().is_empty() {
            Path::new(".")
        } else {
            folder
        };
        if is_bundle(source, folder) {
            return Some(folder.to_owned());
        }
    }
    // The working folder may be the bundle's `manifests/`.
    let parent = Path::new("..");
    if file.components().count() == 1 && source.is_file(file) && is_bundle(source, parent) {
        return Some(parent.to_owned());
    }
    None
}

fn no_bundle(source: &dyn Source, path: &Path) -> Failure {
    let name = source.name(path);
    if !source.exists(path) {
        return Failure::new(format!("`{name}` does not exist"))
            .help("if an image is meant, give its registry or tag, or name it with `--tag`");
    }
    let failure = if source.is_folder(path) {
        Failure::new(format!("there is no bundle in `{name}`"))
    } else {
        Failure::new(format!("`{name}` is a file, not a bundle's folder"))
    };
    if let Some(bundle) = bundle_holding(source, path) {
        failure.help(format!(
            "name the bundle that holds it, `{}`",
            source.name(&bundle)
        ))
    } else if path.extension().is_some_and(|extension| extension == "tar") {
        failure.help(format!(
            "for an image, write `oci-archive:{name}` or `docker-archive:{name}`"
        ))
    } else {
        failure.help("a bundle is a folder with `manifests/` and `metadata/`; `crdvet lint` checks loose CRDs")
    }
}
