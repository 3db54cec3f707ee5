//! Finds out which bundle each image of a template holds.
//!
//! A wrong match could cause a false error, while an unmatched image is only counted. So an image
//! stays unmatched whenever there is any doubt.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::rendered::likely_packages;
use super::{BundleFolders, find_rendered, load_unchecked};
use crate::bundle::Bundle;
use crate::catalog::Catalog;
use crate::catalog::template::{KnownBundle, KnownBundles, Template, name_and_tag};
use crate::project::bundles::{self, read_csv_and_annotations};
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::remote::Remote;
use crdvet_base::semver::Version;
use crdvet_base::source::{Source, above};
use crdvet_yaml::Text;

pub struct ImageMatcher<'t> {
    template: Template<'t>,
    unmatched_images: BTreeSet<&'t str>,
    pub known: KnownBundles,
}

/// A bundle on disk that one of the images may hold.
struct Candidate {
    bundle: KnownBundle,
    /// Images are often tagged with this. It is empty if the bundle has no folder.
    folder_name: String,
}

impl<'t> ImageMatcher<'t> {
    pub fn new(template: Template<'t>) -> Self {
        Self {
            template,
            unmatched_images: template.images().iter().map(|image| image.text()).collect(),
            known: KnownBundles::default(),
        }
    }

    pub fn unmatched_count(&self) -> usize {
        self.unmatched_images.len()
    }

    fn add(&mut self, image: &str, bundle: KnownBundle) {
        if self.unmatched_images.remove(image) {
            self.known.by_image.insert(image.to_owned(), bundle);
        }
    }

    /// Looks the images up in the repository's catalogs. Returns those catalogs that are rendered
    /// from this template and could be read whole, each with the name of its folder.
    pub fn match_in_repository(
        &mut self,
        source: &dyn Source,
        path: &Path,
    ) -> Vec<(String, Catalog)> {
        let mut own_catalogs = Vec::new();
        for rendered in find_rendered(source, path, &self.template) {
            if !rendered.is_own && self.unmatched_images.is_empty() {
                break;
            }
            let Ok((loaded, flaw)) = load_unchecked(source, &rendered.folder, &Settings::default())
            else {
                continue;
            };
            for package in loaded.catalog.packages.values() {
                for blob in &package.bundles {
                    // A tag such as `latest` may have moved since the catalog was rendered.
                    let (_, tag) = name_and_tag(&blob.image);
                    if blob.image.contains('@') || tag.contains(|next: char| next.is_ascii_digit())
                    {
                        self.add(&blob.image, KnownBundle::in_catalog(&package.name, blob));
                    }
                }
            }
            if rendered.is_own && flaw.is_none() {
                own_catalogs.push((source.name(&rendered.folder), loaded.catalog));
            }
        }
        own_catalogs
    }

    /// Matches by tag the bundles of `--bundles`. Those may be of many operators, whose tags are
    /// alike, so only the ones that belong to the template at `path` are candidates.
    pub fn match_in_folders(&mut self, source: &dyn Source, path: &Path, folders: &BundleFolders) {
        let packages = likely_packages(path, &self.template);
        let mut candidates: Vec<_> = bundles_beside(&packages, folders)
            .par_iter()
            .filter_map(|folder| Candidate::read(source, folder))
            .collect();

        // A bundle that names the wrong package must still be matched, so that this is reported. A
        // basic template shows that it is meant by listing its name. A semver template lists no
        // names, so there the bundle must lie in a folder such as `1.2.0`.
        let listed_names: HashSet<_> = self.template.listed_names().collect();
        candidates.retain(|candidate| {
            packages.contains(&candidate.bundle.package.to_string())
                || listed_names.contains(&*candidate.bundle.name)
                || (listed_names.is_empty() && candidate.lies_in_folder_of_its_version())
        });
        self.match_by_tag(&candidates);
    }

    /// Matches by tag some bundles that are known to belong to the template.
    pub fn match_bundles(&mut self, bundles: &[&Bundle]) {
        let mut candidates = Vec::new();
        for bundle in bundles.iter().filter_map(|bundle| KnownBundle::of(bundle)) {
            let folder_name = String::new();
            candidates.push(Candidate {
                bundle,
                folder_name,
            });
        }
        self.match_by_tag(&candidates);
    }

    /// Makes up a bundle for each unmatched image whose tag is a version, and names it like the
    /// image. This is only for drawing a graph, since a guess must not cause a finding.
    pub fn guess_versions_from_tags(&mut self) {
        let package = self
            .known
            .by_image
            .values()
            .map(|bundle| bundle.package.clone())
            .min();
        for image in self.unmatched_images.clone() {
            let (name, tag) = name_and_tag(image);
            if let Ok(version) = Version::parse(tag.trim_start_matches('v')) {
                let bundle = KnownBundle {
                    package: package.clone().unwrap_or_else(|| name.into()),
                    name: format!("{name}:{tag}").into(),
                    version: Some(version),
                    release: Text::default(),
                };
                self.add(image, bundle);
            }
        }
    }

    /// Remembers each candidate whose CSV name is unique. Its version is then known even if its image
    /// is matched only by counting.
    fn remember_by_name(&mut self, candidates: &[Candidate]) {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for Candidate { bundle, .. } in candidates {
            by_name.entry(&bundle.name).or_default().push(bundle);
        }
        for (name, bundles) in by_name {
            if let [only] = bundles[..] {
                self.known.by_name.insert(name.clone(), only.clone());
            }
        }
    }

    /// An image is matched only if its tag fits exactly one candidate, and no other image's does.
    fn match_by_tag(&mut self, candidates: &[Candidate]) {
        self.remember_by_name(candidates);
        let mut by_tag: HashMap<String, BTreeSet<usize>> = HashMap::new();
        for (position, candidate) in candidates.iter().enumerate() {
            for tag in candidate.likely_tags() {
                by_tag.entry(tag).or_default().insert(position);
            }
        }

        let mut images_by_candidate: HashMap<usize, Vec<&str>> = HashMap::new();
        for &image in &self.unmatched_images {
            let (_, tag) = name_and_tag(image);
            if let Some(positions) = by_tag.get(tag.trim_start_matches('v'))
                && positions.len() == 1
                && let Some(&position) = positions.first()
            {
                images_by_candidate.entry(position).or_default().push(image);
            }
        }
        for (position, images) in images_by_candidate {
            if let [image] = images[..]
                && let Some(candidate) = candidates.get(position)
            {
                self.add(image, candidate.bundle.clone());
            }
        }
    }

    /// Pulls the images that are left, and returns why some could not be.
    pub fn match_by_pulling(&mut self, remote: &dyn Remote) -> Vec<Failure> {
        let pull = |image: &str| {
            let bundle = bundles::from_image("", image, &remote.pull_bundle(image, false)?)?;
            KnownBundle::of(&bundle)
                .ok_or_else(|| Failure::new(format!("`{image}` has no CSV, or names no package")))
        };
        let pulled: Vec<_> = self
            .unmatched_images
            .par_iter()
            .map(|&image| (image, pull(image)))
            .collect();
        let mut failures = Vec::new();
        for (image, result) in pulled {
            match result {
                Ok(bundle) => self.add(image, bundle),
                Err(failure) => failures.push(failure),
            }
        }
        failures
    }
}

/// Returns the folders of the bundles of these packages, and of the bundles that lie beside them. If
/// there is none of these packages, returns all bundles, provided that they share one parent folder.
fn bundles_beside<'f>(packages: &[String], folders: &'f BundleFolders) -> Vec<&'f PathBuf> {
    let mut parents = HashSet::new();
    for package in packages {
        for folder in folders.by_package.get(package).into_iter().flatten() {
            parents.insert(above(folder, 1));
        }
    }
    let mut bundles: Vec<_> = folders.by_package.values().flatten().collect();
    if parents.is_empty() {
        let all_parents: HashSet<_> = bundles.iter().map(|folder| above(folder, 1)).collect();
        if all_parents.len() == 1 {
            return bundles;
        }
    }
    bundles.retain(|folder| parents.contains(&above(folder, 1)));
    bundles
}

impl Candidate {
    fn read(source: &dyn Source, folder: &Path) -> Option<Self> {
        let bundle = read_csv_and_annotations(source, folder);
        Some(Self {
            bundle: KnownBundle::of(&bundle)?,
            folder_name: folder.file_name()?.to_string_lossy().into_owned(),
        })
    }

    fn lies_in_folder_of_its_version(&self) -> bool {
        let version = self.bundle.version.as_ref().map(ToString::to_string);
        version.as_deref() == Some(self.folder_name.trim_start_matches('v'))
    }

    /// Returns the tags that this bundle's image may have, without a leading `v`. A tag cannot hold
    /// the `+` of a version, so build tools write `_` or `-` for it.
    fn likely_tags(&self) -> Vec<String> {
        let mut tags = vec![self.bundle.name.to_string()];
        if let Some(version) = &self.bundle.version {
            tags.push(version.to_string().replace('+', "_"));
            tags.push(version.to_string().replace('+', "-"));
        }
        if self.folder_name.contains('.') {
            tags.push(self.folder_name.clone());
        }
        tags.iter()
            .map(|tag| tag.trim_start_matches('v').to_owned())
            .collect()
    }
}
