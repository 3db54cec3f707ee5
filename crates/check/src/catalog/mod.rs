//! A file-based catalog: what is left of its blobs once their trees are dropped.

pub mod decode;
mod graph;
pub mod pull_spec;
mod read;
pub mod shape;
pub mod stream;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range as Span;

pub use graph::Graph;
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
pub struct Home {
    /// Among the catalog's files.
    pub file: usize,
    /// The position of the piece of that file, to whose text `batch` refers. It is 0 unless the file is very large.
    pub piece: usize,
    pub batch: Batch,
}

#[derive(Debug, Default)]
pub struct Package {
    pub name: Text,
    /// Its `olm.package` blobs. A valid catalog has one.
    pub declarations: Vec<Declaration>,
    pub channels: Vec<Channel>,
    pub bundles: Vec<Listing>,
    pub deprecations: Vec<Deprecations>,
    /// A blob that may belong to it could not be read, so what seems to be missing may not be.
    pub is_partial: bool,
    /// Of the first bundle of each name.
    positions: HashMap<Text, usize>,
}

#[derive(Debug)]
pub struct Declaration {
    pub home: Home,
    pub default_channel: Text,
}

#[derive(Debug)]
pub struct Channel {
    pub home: Home,
    pub name: Text,
    pub entries: Vec<Entry>,
    /// Whether it has entries, each with a name of its own and edges that could be read.
    pub is_whole: bool,
}

#[derive(Debug)]
pub struct Entry {
    pub name: Text,
    /// Empty if it replaces nothing.
    pub replaces: Text,
    pub skips: Vec<Text>,
    pub skip_range: Option<Range>,
}

/// An `olm.bundle` blob. A `usize` beside a value is the position of its property.
#[derive(Debug)]
pub struct Listing {
    pub home: Home,
    pub name: Text,
    pub version: Option<(usize, Version)>,
    /// Tells builds of one version apart. Most have none.
    pub release: Text,
    pub provides: Vec<Api>,
    pub requires: Vec<(usize, Need)>,
    pub objects: Vec<(usize, Encoded)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Api {
    pub group: Text,
    pub kind: Text,
    pub version: Text,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Need {
    Package { name: Text, range: Text },
    Api(Api),
}

/// A manifest in base64. Together they are most of a catalog's bytes, so as a rule they stay in the file.
#[derive(Debug)]
pub enum Encoded {
    InFile(Span<usize>),
    /// It is written with escapes, or over several lines.
    Copied(Text),
}

#[derive(Debug)]
pub struct Deprecations {
    pub home: Home,
    /// The schema and name that each entry refers to.
    pub references: Vec<(Text, Text)>,
}

impl Package {
    pub fn bundle(&self, name: &str) -> Option<&Listing> {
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

    /// By schema and name. The package's own has no name.
    pub fn deprecated(&self) -> HashSet<(&str, &str)> {
        let references = self.deprecations.iter().flat_map(|blob| &blob.references);
        references
            .map(|(schema, name)| (&**schema, &**name))
            .collect()
    }

    /// Each of its blobs, with the schema.
    pub fn homes(&self) -> impl Iterator<Item = (&'static str, &Home)> {
        (self.declarations.iter().map(|it| (PACKAGE, &it.home)))
            .chain(self.channels.iter().map(|it| (CHANNEL, &it.home)))
            .chain(self.bundles.iter().map(|it| (BUNDLE, &it.home)))
            .chain(self.deprecations.iter().map(|it| (DEPRECATIONS, &it.home)))
    }
}

impl Listing {
    pub fn version(&self) -> Option<&Version> {
        self.version.as_ref().map(|(_, version)| version)
    }
}

impl Entry {
    /// Whether one of its edges starts at that bundle.
    pub fn upgrades(&self, name: &str, version: Option<&Version>) -> bool {
        self.replaces == name
            || self.skips.iter().any(|skipped| skipped == name)
            || self
                .skip_range
                .as_ref()
                .zip(version)
                .is_some_and(|(range, version)| range.contains(version))
    }
}

impl std::fmt::Display for Api {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{} {}", self.group, self.version, self.kind)
    }
}

impl Catalog {
    /// Each blob comes with the position of its file.
    pub fn of(blobs: impl IntoIterator<Item = (usize, Blob)>) -> Self {
        let mut catalog = Self::default();
        let mut damaged_files = HashSet::new();
        let mut damaged_packages = HashSet::new();
        for (file, blob) in blobs {
            match blob {
                Blob::Package(name, it) => catalog.package(name).declarations.push(it),
                Blob::Channel(name, it) => catalog.package(name).channels.push(it),
                Blob::Deprecations(name, it) => catalog.package(name).deprecations.push(it),
                Blob::Bundle(name, it) => {
                    let package = catalog.package(name);
                    package
                        .positions
                        .entry(it.name.clone())
                        .or_insert(package.bundles.len());
                    package.bundles.push(it);
                }
                Blob::Lost(names) if names.is_empty() => drop(damaged_files.insert(file)),
                Blob::Lost(names) => damaged_packages.extend(names),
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

    /// A lost blob is assumed to belong to the packages of its file, or to any if that file has no other blob.
    fn mark_partial(&mut self, damaged_files: &HashSet<usize>, damaged_packages: &HashSet<Text>) {
        let files = |package: &Package| {
            package
                .homes()
                .map(|(_, home)| home.file)
                .collect::<Vec<_>>()
        };
        let readable: HashSet<_> = self.packages.values().flat_map(files).collect();
        let is_anywhere = !damaged_files.is_subset(&readable);
        // A blob whose `package` is misspelt is missing from the package that was meant.
        let undeclared = self
            .packages
            .values()
            .filter(|package| package.declarations.is_empty());
        let with_strays: HashSet<_> = undeclared.flat_map(files).collect();
        for package in self.packages.values_mut() {
            let is_declared = !package.declarations.is_empty();
            let is_damaged =
                |file| damaged_files.contains(file) || is_declared && with_strays.contains(file);
            package.is_partial = is_anywhere
                || damaged_packages.contains(&package.name)
                || files(package).iter().any(is_damaged);
        }
    }
}
