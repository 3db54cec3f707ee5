//! Gets the bundles that a catalog lists, from its own properties or from folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::BlobReader;
use crate::bundle::{self, Bundle, Folder};
use crate::catalog::{BundleBlob, EncodedManifest, Package, decode};
use crate::finding::Outcome;
use crate::project::bundles::{
    self, BundleLocation, BundleTarget, read_annotations_only, read_csv_only,
};
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::limits::BUNDLE_VALUES;
use crdvet_base::source::Source;
use crdvet_yaml::File;

/// Returns the bundle in a blob's `olm.bundle.object` properties, if it has any and they are within
/// the limit.
///
/// Most objects are those of the neighbouring version, so the trees of `similar` are used again.
pub fn unpack(
    bundle_blob: &BundleBlob,
    reader: &BlobReader<'_>,
    similar: Option<&Bundle>,
) -> Option<Bundle> {
    if bundle_blob.objects.is_empty() {
        return None;
    }
    let text = reader.text(&bundle_blob.location)?;
    let similar_files = similar.iter().flat_map(|bundle| &bundle.manifests.files);
    let similar_by_size: HashMap<_, _> =
        similar_files.map(|file| (file.text.len(), file)).collect();
    let mut files = Vec::new();
    let mut values = 0;
    for (position, encoded) in &bundle_blob.objects {
        let bytes = decode::base64(match encoded {
            EncodedManifest::InFile(span) => text.get(span.clone())?,
            EncodedManifest::Copied(copy) => copy,
        })?;
        let file = match similar_by_size.get(&bytes.len()) {
            Some(&same) if same.text.as_bytes() == bytes => same.clone(),
            _ => File::parse(format!("{}/{position}", bundle_blob.name), bytes),
        };
        values += file.size;
        if values > BUNDLE_VALUES {
            return None;
        }
        files.push(file);
    }
    let manifests = Folder {
        exists: true,
        files,
        folders: Vec::new(),
    };
    Some(Bundle {
        name: bundle_blob.name.to_string(),
        manifests,
        ..Bundle::default()
    })
}

/// The bundles below the folders of `--bundles`.
pub struct BundleFolders {
    /// A bundle that does not name its package is under the empty name.
    pub(super) by_package: HashMap<String, Vec<PathBuf>>,
}

impl BundleFolders {
    /// Reads only the `metadata/` of each bundle.
    pub fn find(source: &dyn Source, folders: &[PathBuf]) -> Result<Self, Failure> {
        let targets: Vec<_> = folders
            .iter()
            .cloned()
            .map(BundleTarget::Argument)
            .collect();
        let mut outcome = Outcome::default();
        let mut paths = Vec::new();
        for location in bundles::find(source, &targets, &Settings::default(), &mut outcome) {
            match location {
                BundleLocation::Folder(path) => paths.push(path),
                BundleLocation::Image(name) => {
                    return Err(Failure::new(format!(
                        "`--bundles` needs a folder, and `{name}` is none"
                    )));
                }
            }
        }
        if let Some(failure) = outcome.failures.into_iter().next() {
            return Err(failure);
        }
        let packages: Vec<_> = paths
            .par_iter()
            .map(|path| package_of(source, path))
            .collect();
        let mut by_package: HashMap<_, Vec<_>> = HashMap::new();
        for (package, path) in packages.into_iter().zip(paths) {
            by_package.entry(package).or_default().push(path);
        }
        Ok(Self { by_package })
    }

    /// Returns the folder of each of the package's bundles that has one. It is found by its CSV's
    /// name or, where the catalog has renamed the bundle, by its version.
    pub fn of_package<'p>(
        &self,
        source: &dyn Source,
        package: &'p Package,
    ) -> HashMap<&'p str, &Path> {
        let mut by_name = HashMap::new();
        let mut by_version = HashMap::new();
        for package_name in [&*package.name, ""] {
            for path in self.by_package.get(package_name).into_iter().flatten() {
                let bundle = read_csv_only(source, path);
                let Some(csv) = bundle.csv() else {
                    continue;
                };
                by_name
                    .entry(csv.name().to_owned())
                    .or_insert(path.as_path());
                // A version alone says nothing of a bundle that may be another package's.
                if package_name == package.name
                    && package.bundle(csv.name()).is_none()
                    && let Some(version) = csv.version()
                {
                    by_version
                        .entry(version.to_string())
                        .or_insert(path.as_path());
                }
            }
        }
        let mut folders = HashMap::new();
        for bundle_blob in &package.bundles {
            let of_same_version = || by_version.get(&bundle_blob.version()?.to_string());
            if let Some(&folder) = by_name.get(&*bundle_blob.name).or_else(of_same_version) {
                folders.insert(&*bundle_blob.name, folder);
            }
        }
        folders
    }
}

fn package_of(source: &dyn Source, folder: &Path) -> String {
    let bundle = read_annotations_only(source, folder);
    bundle
        .annotation(bundle::PACKAGE)
        .map_or("", |name| name.text())
        .to_owned()
}
