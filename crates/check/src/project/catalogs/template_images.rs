//! Finds out which bundle each image of a template holds.
//!
//! A wrong match would be a false error, and no match never is one. So whatever is ambiguous stays
//! unmatched.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::rendered::likely_packages;
use super::{BundleFolders, find_rendered, load_unchecked};
use crate::bundle::Bundle;
use crate::catalog::Catalog;
use crate::catalog::template::{KnownBundle, KnownBundles, Template, name_and_tag};
use crate::project::bundles::{self, read_annotations_only, read_csv_only};
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::remote::Remote;
use crdvet_base::semver::Version;
use crdvet_base::source::{Source, above};
use crdvet_yaml::Text;

pub struct ImageMatcher<'t> {
    template: Template<'t>,
    /// The images that are not matched yet.
    left: BTreeSet<&'t str>,
    pub known: KnownBundles,
}

/// A bundle that is at hand, and a further tag that its image may have.
struct Candidate {
    bundle: KnownBundle,
    folder_name: String,
}

impl<'t> ImageMatcher<'t> {
    pub fn new(template: Template<'t>) -> Self {
        Self {
            template,
            left: template.images().iter().map(|image| image.text()).collect(),
            known: KnownBundles::default(),
        }
    }

    pub fn unmatched(&self) -> usize {
        self.left.len()
    }

    fn add(&mut self, image: &str, bundle: KnownBundle) {
        if self.left.remove(image) {
            self.known.by_image.insert(image.to_owned(), bundle);
        }
    }

    /// Looks the images up in the repository's catalogs. `on_own_catalog` is shown each of those
    /// that is rendered from this template.
    pub fn match_in_repository(
        &mut self,
        source: &dyn Source,
        path: &Path,
        mut on_own_catalog: impl FnMut(PathBuf, Catalog),
    ) {
        for rendered in find_rendered(source, path, &self.template) {
            if !rendered.is_own && self.left.is_empty() {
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
                on_own_catalog(rendered.folder, loaded.catalog);
            }
        }
    }

    /// Matches by tag the bundles in folders that belong to the template at `path`.
    pub fn match_in_folders(&mut self, source: &dyn Source, path: &Path, folders: &BundleFolders) {
        let packages = likely_packages(path, &self.template);
        let mut own = Vec::new();
        for package in &packages {
            own.extend(folders.by_package.get(package).into_iter().flatten());
        }
        // A bundle with a wrong package lies beside the operator's other releases.
        let all: Vec<_> = folders.by_package.values().flatten().collect();
        let mut parents: HashSet<_> = own.iter().map(|folder| above(folder, 1)).collect();
        if own.is_empty() {
            parents = all.iter().map(|folder| above(folder, 1)).collect();
            if parents.len() > 1 {
                return;
            }
        }
        let listed: HashSet<_> = self.template.listed_names().collect();
        let nearby = all
            .par_iter()
            .filter(|folder| parents.contains(&above(folder, 1)));
        let mut candidates: Vec<_> = nearby
            .filter_map(|folder| Candidate::read(source, folder))
            .collect();
        candidates.retain(|candidate| {
            packages.contains(&candidate.bundle.package.to_string())
                || listed.contains(&*candidate.bundle.name)
                || (listed.is_empty() && candidate.lies_in_folder_of_its_version())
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

    /// Takes each tag that is a version for the name of a bundle. That is enough to draw a graph.
    pub fn match_tags_to_themselves(&mut self) {
        let package = self
            .known
            .by_image
            .values()
            .map(|bundle| bundle.package.clone())
            .min();
        for image in self.left.clone() {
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

    fn match_by_tag(&mut self, candidates: &[Candidate]) {
        let mut by_tag: HashMap<String, BTreeSet<usize>> = HashMap::new();
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (position, candidate) in candidates.iter().enumerate() {
            for tag in candidate.likely_tags() {
                by_tag.entry(tag).or_default().insert(position);
            }
            by_name
                .entry(&candidate.bundle.name)
                .or_default()
                .push(&candidate.bundle);
        }
        for (name, bundles) in by_name {
            if let [only] = bundles[..] {
                self.known.by_name.insert(name.clone(), only.clone());
            }
        }

        let mut images_by_candidate: HashMap<usize, Vec<&str>> = HashMap::new();
        for &image in &self.left {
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
            .left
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

impl Candidate {
    fn read(source: &dyn Source, folder: &Path) -> Option<Self> {
        let bundle = Bundle {
            metadata: read_annotations_only(source, folder).metadata,
            ..read_csv_only(source, folder)
        };
        Some(Self {
            bundle: KnownBundle::of(&bundle)?,
            folder_name: folder.file_name()?.to_string_lossy().into_owned(),
        })
    }

    fn lies_in_folder_of_its_version(&self) -> bool {
        let version = self.bundle.version.as_ref().map(ToString::to_string);
        version.as_deref() == Some(self.folder_name.trim_start_matches('v'))
    }

    /// The tags have no leading `v`. One cannot hold a `+`, so build tools write `_` or `-`.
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
