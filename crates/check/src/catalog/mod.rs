//! The model of a file-based catalog: what the rules across blobs need, once the blobs' trees are
//! dropped.
//!
//! A blob is one document of a catalog. [`Blob::read`] reduces its tree to a few names and
//! versions, [`Catalog::of`] groups those by package, and [`Graph`] is the upgrade graph of one
//! channel. A finding needs the tree again, so each blob keeps its [`BlobLocation`].

pub mod decode;
mod graph;
pub mod pull_spec;
mod read;
pub mod shape;
pub mod stream;
pub mod template;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range as Span;

pub use graph::{Graph, VersionOrder};
pub use read::Blob;

use crate::bundle::Range;
use crdvet_base::semver::Version;
use crdvet_yaml::{Batch, Text};

pub const PACKAGE: &str = "olm.package";
pub const CHANNEL: &str = "olm.channel";
pub const BUNDLE: &str = "olm.bundle";
pub const DEPRECATIONS: &str = "olm.deprecations";
pub const SCHEMAS: [&str; 4] = [PACKAGE, CHANNEL, BUNDLE, DEPRECATIONS];
/// The type of a property that holds one of the bundle's manifests.
pub const OBJECT: &str = "olm.bundle.object";

#[derive(Debug, Default)]
pub struct Catalog {
    /// Each package that a blob names, whether or not it is declared.
    pub packages: BTreeMap<Text, Package>,
}

/// Where a blob is, so that it can be parsed again.
#[derive(Clone, Debug)]
pub struct BlobLocation {
    /// The position of the file among the catalog's files.
    pub file: usize,
    /// The position of the piece of that file, to whose text `batch` refers. It is 0 unless the
    /// file is very large.
    pub piece: usize,
    pub batch: Batch,
    /// In a template, this alone counts. It is the position of the blob among its `entries`.
    pub entry: usize,
}

impl BlobLocation {
    pub fn in_template(entry: usize) -> Self {
        Self {
            file: 0,
            piece: 0,
            batch: Batch::default(),
            entry,
        }
    }
}

#[derive(Debug, Default)]
pub struct Package {
    pub name: Text,
    /// The package's `olm.package` blobs. A valid catalog has one.
    pub declarations: Vec<PackageBlob>,
    pub channels: Vec<Channel>,
    pub bundles: Vec<BundleBlob>,
    pub deprecations: Vec<Deprecations>,
    /// Whether a blob that may belong to the package could not be read. What seems to be missing
    /// may then be in that blob.
    pub is_partial: bool,
    /// The position in `bundles` of the first bundle of each name.
    positions: HashMap<Text, usize>,
}

/// An `olm.package` blob.
#[derive(Debug)]
pub struct PackageBlob {
    pub location: BlobLocation,
    pub default_channel: Text,
}

/// An `olm.channel` blob.
#[derive(Debug)]
pub struct Channel {
    pub location: BlobLocation,
    pub name: Text,
    pub entries: Vec<Entry>,
    /// Whether the channel has entries, each with a name of its own and edges that could be read.
    pub is_readable: bool,
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub name: Text,
    /// This is empty if the entry replaces nothing.
    pub replaces: Text,
    pub skips: Vec<Text>,
    pub skip_range: Option<Range>,
}

/// An `olm.bundle` blob. A `usize` beside a value is the position of its property.
#[derive(Debug)]
pub struct BundleBlob {
    pub location: BlobLocation,
    pub name: Text,
    pub image: Text,
    pub version: Option<(usize, Version)>,
    /// The release, which tells builds of one version apart. Most bundles have none.
    pub release: Text,
    pub provides: Vec<Api>,
    pub requires: Vec<(usize, Dependency)>,
    pub objects: Vec<(usize, EncodedManifest)>,
    /// The install modes that its `olm.csv.metadata` supports, if it has that property.
    pub install_modes: Option<(usize, Vec<&'static str>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Api {
    pub group: Text,
    pub kind: Text,
    pub version: Text,
}

/// What a bundle needs another bundle to provide.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Dependency {
    Package { name: Text, range: Text },
    Api(Api),
}

/// One of a bundle's manifests, in base64. These are most of a catalog's bytes, so they are left in
/// the file's text where possible.
#[derive(Debug)]
pub enum EncodedManifest {
    InFile(Span<usize>),
    /// The value is written with escapes or over several lines, so it differs from the file's text.
    Copied(Text),
}

/// An `olm.deprecations` blob.
#[derive(Debug)]
pub struct Deprecations {
    pub location: BlobLocation,
    pub references: Vec<DeprecatedReference>,
}

/// What one entry of an `olm.deprecations` blob refers to.
#[derive(Debug)]
pub struct DeprecatedReference {
    pub schema: Text,
    pub name: Text,
}

impl Package {
    pub fn bundle(&self, name: &str) -> Option<&BundleBlob> {
        self.bundles.get(*self.positions.get(name)?)
    }

    pub fn version_of(&self, bundle: &str) -> Option<&Version> {
        self.bundle(bundle)?.version()
    }

    pub fn has_entry(&self, bundle: &str) -> bool {
        self.channels
            .iter()
            .flat_map(|channel| &channel.entries)
            .any(|entry| entry.name == bundle)
    }

    pub fn default_channel(&self) -> &str {
        self.declarations
            .first()
            .map_or("", |declaration| &declaration.default_channel)
    }

    /// Returns the schema and the name of all that is deprecated. The package itself has an empty
    /// name.
    pub fn deprecated(&self) -> HashSet<(&str, &str)> {
        let references = self.deprecations.iter().flat_map(|blob| &blob.references);
        references
            .map(|reference| (reference.schema.as_str(), reference.name.as_str()))
            .collect()
    }

    /// Returns where each of the package's blobs is.
    pub fn locations(&self) -> Vec<&BlobLocation> {
        let mut locations = Vec::new();
        locations.extend(self.declarations.iter().map(|blob| &blob.location));
        locations.extend(self.channels.iter().map(|blob| &blob.location));
        locations.extend(self.bundles.iter().map(|blob| &blob.location));
        locations.extend(self.deprecations.iter().map(|blob| &blob.location));
        locations
    }

    fn files(&self) -> HashSet<usize> {
        self.locations()
            .iter()
            .map(|location| location.file)
            .collect()
    }
}

impl BundleBlob {
    /// Returns a bundle of which nothing but its name is known yet.
    fn named(name: Text, location: BlobLocation) -> Self {
        Self {
            location,
            name,
            image: Text::default(),
            version: None,
            release: Text::default(),
            provides: Vec::new(),
            requires: Vec::new(),
            objects: Vec::new(),
            install_modes: None,
        }
    }

    pub fn version(&self) -> Option<&Version> {
        self.version.as_ref().map(|(_, version)| version)
    }
}

impl Entry {
    /// Whether the entry has an edge from the bundle of that name and version.
    pub fn upgrades(&self, name: &str, version: Option<&Version>) -> bool {
        self.replaces == name
            || self.skips.iter().any(|skipped| skipped == name)
            || self.skip_range_contains(version)
    }

    pub fn skip_range_contains(&self, version: Option<&Version>) -> bool {
        match (&self.skip_range, version) {
            (Some(range), Some(version)) => range.contains(version),
            _ => false,
        }
    }
}

impl std::fmt::Display for Api {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{} {}", self.group, self.version, self.kind)
    }
}

impl Catalog {
    /// Groups blobs by package. Each comes with the position of its file.
    pub fn of(blobs: impl IntoIterator<Item = (usize, Blob)>) -> Self {
        let mut catalog = Self::default();
        let mut damaged_files = HashSet::new();
        let mut damaged_packages = HashSet::new();
        for (file, blob) in blobs {
            match blob {
                Blob::Package(name, blob) => catalog.package(name).declarations.push(blob),
                Blob::Channel(name, blob) => catalog.package(name).channels.push(blob),
                Blob::Deprecations(name, blob) => catalog.package(name).deprecations.push(blob),
                Blob::Bundle(name, blob) => {
                    let package = catalog.package(name);
                    package
                        .positions
                        .entry(blob.name.clone())
                        .or_insert(package.bundles.len());
                    package.bundles.push(blob);
                }
                Blob::Unreadable(names) if names.is_empty() => {
                    damaged_files.insert(file);
                }
                Blob::Unreadable(names) => damaged_packages.extend(names),
                Blob::Other => {}
            }
        }
        catalog.mark_partial(&damaged_files, &damaged_packages);
        catalog
    }

    fn package(&mut self, name: Text) -> &mut Package {
        self.packages
            .entry(name.clone())
            .or_insert_with(|| Package {
                name,
                ..Package::default()
            })
    }

    /// Marks the packages that may lack a blob, so that one broken blob does not cause further
    /// findings.
    ///
    /// An unreadable blob is taken to belong to the packages of its file. If that file has no other
    /// blob, it may belong to any.
    fn mark_partial(&mut self, damaged_files: &HashSet<usize>, damaged_packages: &HashSet<Text>) {
        let mut files_with_blobs = HashSet::new();
        // A blob whose `package` is misspelt makes a package that nothing declares. It is missing
        // from the package that was meant, which is likely in the same file.
        let mut files_with_undeclared = HashSet::new();
        for package in self.packages.values() {
            files_with_blobs.extend(package.files());
            if package.declarations.is_empty() {
                files_with_undeclared.extend(package.files());
            }
        }
        let may_be_any_package = !damaged_files.is_subset(&files_with_blobs);
        for package in self.packages.values_mut() {
            let files = package.files();
            let is_declared = !package.declarations.is_empty();
            package.is_partial = may_be_any_package
                || damaged_packages.contains(&package.name)
                || !files.is_disjoint(damaged_files)
                || (is_declared && !files.is_disjoint(&files_with_undeclared));
        }
    }
}
