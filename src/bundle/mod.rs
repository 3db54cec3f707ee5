//! An OLM bundle: its files, and models of what they hold.

pub mod built;
mod csv;
pub mod decode;
pub mod dockerfile;
pub mod fields;
pub mod openshift;
mod range;

use std::collections::BTreeMap;

pub use csv::{Csv, INSTALL_MODES};
pub use fields::field;
pub use range::{Range, Remark};

use crdvet_yaml::{Document, File, Node};

pub const CSV_KIND: &str = "ClusterServiceVersion";
pub const MANIFESTS: &str = "manifests";
pub const METADATA: &str = "metadata";
pub const PACKAGE: &str = "operators.operatorframework.io.bundle.package.v1";
pub const CHANNELS: &str = "operators.operatorframework.io.bundle.channels.v1";
pub const DEFAULT_CHANNEL: &str = "operators.operatorframework.io.bundle.channel.default.v1";

#[derive(Debug, Default)]
pub struct Bundle {
    /// The folder or image, as reports show it.
    pub name: String,
    /// What the names of its files start with: the folder and a slash, or nothing.
    pub prefix: String,
    pub manifests: Folder,
    pub metadata: Folder,
    /// Those of the image, if it came from one.
    pub labels: Option<BTreeMap<String, String>>,
    /// The `bundle.Dockerfile` that builds it, if it came from a folder. It has text and no trees.
    pub dockerfile: Option<File>,
}

#[derive(Debug, Default)]
pub struct Folder {
    pub exists: bool,
    /// By name, whatever their extension.
    pub files: Vec<File>,
    /// The names of the folders in it, which nothing reads.
    pub folders: Vec<String>,
}

/// The one document of a file that OLM reads.
#[derive(Clone, Copy)]
pub struct BundleObject<'b> {
    pub file: &'b File,
    pub document: &'b Document,
    pub root: &'b Node,
}

impl<'b> BundleObject<'b> {
    /// None if the file is empty, or its first document does not parse.
    pub fn first_of(file: &'b File) -> Option<Self> {
        let document = file.documents.first()?;
        let start = document.root.span.map_or(0, |span| span.start);
        let follows_broken = file
            .errors
            .first()
            .is_some_and(|error| error.lost.end <= start);
        (!follows_broken).then_some(Self {
            file,
            document,
            root: &document.root,
        })
    }

    pub fn kind(&self) -> &'b str {
        self.root.text_of("kind")
    }

    pub fn api_version(&self) -> &'b str {
        self.root.text_of("apiVersion")
    }

    pub fn name(&self) -> &'b str {
        self.root.at(&["metadata", "name"]).map_or("", Node::text)
    }
}

impl Bundle {
    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.metadata.files.iter().chain(&self.manifests.files)
    }

    /// The objects under `manifests/`.
    pub fn objects(&self) -> impl Iterator<Item = BundleObject<'_>> {
        self.manifests
            .files
            .iter()
            .filter_map(BundleObject::first_of)
    }

    /// Those after the first of each file, which only OLM v1 reads.
    pub fn later_objects(&self) -> impl Iterator<Item = BundleObject<'_>> {
        self.objects().flat_map(|BundleObject { file, .. }| {
            let documents = file.documents.iter().skip(1);
            documents.flat_map(move |document| {
                document.objects().iter().map(move |root| BundleObject {
                    file,
                    document,
                    root,
                })
            })
        })
    }

    /// The objects whose kind is a CRD's. They need not be valid.
    pub fn crds(&self) -> impl Iterator<Item = BundleObject<'_>> {
        self.objects()
            .filter(|object| object.kind() == crdvet_kube::crd::KIND)
    }

    /// The first, should there be several.
    pub fn csv(&self) -> Option<Csv<'_>> {
        self.objects()
            .find(|object| object.kind() == CSV_KIND)
            .map(Csv::new)
    }

    /// The file under `metadata/` that has this key at its top. OLM goes by content, not by name.
    pub fn metadata_with(&self, key: &str) -> Option<(BundleObject<'_>, &Node)> {
        let mut objects = self
            .metadata
            .files
            .iter()
            .filter_map(BundleObject::first_of);
        objects.find_map(|object| Some((object, field(object.root, key)?)))
    }

    /// The value of a key of `annotations.yaml`.
    pub fn annotation(&self, key: &str) -> Option<&Node> {
        self.metadata_with("annotations")?.1.field(key)
    }

    /// As reports show a path inside the bundle.
    pub fn path(&self, below: &str) -> String {
        format!("{}{below}", self.prefix)
    }
}

/// A file's name without its folders.
pub fn base_name(file: &File) -> &str {
    file.name.rsplit('/').next().unwrap_or_default()
}

/// How many bytes OLM stores for a file: gzip, then base64.
fn stored_size(file: &File, is_rough: bool) -> usize {
    file.text.gzip_size(is_rough).div_ceil(3) * 4
}

impl Bundle {
    /// All that OLM unpacks into one ConfigMap. It keeps the annotations apart.
    pub fn stored_files(&self) -> impl Iterator<Item = &File> {
        self.files()
            .filter(|file| base_name(file) != "annotations.yaml")
    }

    /// How many bytes OLM stores for the files, if that is over `floor`.
    pub fn stored_size_over(&self, floor: usize) -> Option<usize> {
        // Most bundles are far below, which shows without packing, or with quick packing of a few files.
        const OVERHEAD: usize = 64;
        let most = |file: &File| (file.text.len() + file.text.len() / 1000 + OVERHEAD) / 3 * 4;
        let mut bound: usize = self.stored_files().map(most).sum();
        for file in self.stored_files() {
            if bound > floor {
                bound -= most(file).saturating_sub(stored_size(file, true));
            }
        }
        let exact = || {
            self.stored_files()
                .map(|file| stored_size(file, false))
                .sum()
        };
        (bound > floor).then(exact).filter(|&size| size > floor)
    }
}
