//! An OLM bundle: its files, and models of what they hold.
//!
//! [`Bundle`] holds the parsed files of `manifests/` and `metadata/`, and [`Csv`] reads the
//! ClusterServiceVersion among them. [`built`] makes the objects that OLM would send to the API
//! server. Nothing here reports a finding: the rules are in `rules::bundle`.

pub mod built;
mod csv;
pub mod decode;
pub mod dockerfile;
pub mod fields;
pub mod openshift;
mod range;
mod size;

use std::collections::BTreeMap;

pub use csv::{Csv, INSTALL_MODES, operator_in_name, supports_mode, version_in_name};
pub use fields::field;
pub use range::Range;

use crdvet_yaml::{Document, File, Node};

pub const CSV_KIND: &str = "ClusterServiceVersion";

// The two folders of a bundle.
pub const MANIFESTS: &str = "manifests";
pub const METADATA: &str = "metadata";

// Keys of `metadata/annotations.yaml`.
pub const PACKAGE: &str = "operators.operatorframework.io.bundle.package.v1";
pub const CHANNELS: &str = "operators.operatorframework.io.bundle.channels.v1";
pub const DEFAULT_CHANNEL: &str = "operators.operatorframework.io.bundle.channel.default.v1";

/// The files of one bundle, which need not be a valid one.
#[derive(Debug, Default)]
pub struct Bundle {
    /// The folder or image, as reports show it.
    pub name: String,
    /// What the names of its files start with: the folder and a slash, or nothing.
    pub prefix: String,
    pub manifests: Folder,
    pub metadata: Folder,
    /// The image's labels, if the bundle came from an image.
    pub labels: Option<BTreeMap<String, String>>,
    /// The `bundle.Dockerfile` that builds the bundle, if it came from a folder. The file has its
    /// text and no documents.
    pub dockerfile: Option<File>,
}

/// A bundle's `manifests/` or `metadata/`.
#[derive(Debug, Default)]
pub struct Folder {
    pub exists: bool,
    /// Every file, whatever its extension, sorted by name.
    pub files: Vec<File>,
    /// The names of the subfolders, which nothing reads.
    pub folders: Vec<String>,
}

/// An object in a file of a bundle. OLM v0 reads only the first document of each file.
#[derive(Clone, Copy)]
pub struct BundleObject<'b> {
    pub file: &'b File,
    pub document: &'b Document,
    pub root: &'b Node,
}

/// A top-level key of a file under `metadata/`, such as `annotations` or `dependencies`.
#[derive(Clone, Copy)]
pub struct MetadataSection<'b> {
    /// The document that has the key.
    pub object: BundleObject<'b>,
    pub value: &'b Node,
}

impl<'b> BundleObject<'b> {
    /// Returns the file's first document, or `None` if the file is empty or that document does not
    /// parse.
    pub fn first_of(file: &'b File) -> Option<Self> {
        let document = file.documents.first()?;
        // `documents` holds only those that parse, so a broken one may come before this one.
        let start = document.root.span.map_or(0, |span| span.start);
        if let Some(error) = file.errors.first()
            && error.lost.end <= start
        {
            return None;
        }
        Some(Self {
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
    /// The files under `metadata/`, then those under `manifests/`.
    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.metadata.files.iter().chain(&self.manifests.files)
    }

    /// The first object of each file under `manifests/`.
    pub fn objects(&self) -> impl Iterator<Item = BundleObject<'_>> {
        self.manifests
            .files
            .iter()
            .filter_map(BundleObject::first_of)
    }

    /// The objects after the first document of each file under `manifests/`. Only OLM v1 reads
    /// them.
    pub fn later_objects(&self) -> impl Iterator<Item = BundleObject<'_>> {
        self.objects()
            .flat_map(|first| later_objects_of(first.file))
    }

    /// Every object that OLM v1 reads: [`Self::objects`], then [`Self::later_objects`].
    pub fn all_objects(&self) -> impl Iterator<Item = BundleObject<'_>> {
        self.objects().chain(self.later_objects())
    }

    /// The objects of the kind CustomResourceDefinition. They need not be valid.
    pub fn crds(&self) -> impl Iterator<Item = BundleObject<'_>> {
        self.objects()
            .filter(|object| object.kind() == crdvet_kube::crd::KIND)
    }

    /// Returns the ClusterServiceVersion, or the first one if there are several.
    pub fn csv(&self) -> Option<Csv<'_>> {
        self.objects()
            .find(|object| object.kind() == CSV_KIND)
            .map(Csv::new)
    }

    /// Finds the first file under `metadata/` that has this top-level key. OLM tells these files
    /// apart by their content, not by their names (`addMetadata` in operator-registry).
    pub fn metadata_section(&self, key: &str) -> Option<MetadataSection<'_>> {
        for file in &self.metadata.files {
            if let Some(object) = BundleObject::first_of(file)
                && let Some(value) = field(object.root, key)
            {
                return Some(MetadataSection { object, value });
            }
        }
        None
    }

    /// Returns the value of an entry of `annotations.yaml`.
    pub fn annotation(&self, key: &str) -> Option<&Node> {
        self.metadata_section("annotations")?.value.field(key)
    }

    /// Returns the value of a label of the image, if the bundle came from one.
    pub fn image_label(&self, key: &str) -> Option<&str> {
        self.labels.as_ref()?.get(key).map(String::as_str)
    }

    /// Turns a path inside the bundle into the one that reports show.
    pub fn path(&self, relative: &str) -> String {
        format!("{}{relative}", self.prefix)
    }
}

fn later_objects_of(file: &File) -> impl Iterator<Item = BundleObject<'_>> {
    file.documents.iter().skip(1).flat_map(move |document| {
        let roots = document.objects().iter();
        roots.map(move |root| BundleObject {
            file,
            document,
            root,
        })
    })
}

/// Returns a file's name without its folders.
pub fn base_name(file: &File) -> &str {
    file.name.rsplit('/').next().unwrap_or_default()
}
