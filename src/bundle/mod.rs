//! An OLM bundle: its files, and models of what they hold.

mod csv;
mod range;

use std::collections::BTreeMap;

pub use csv::{Csv, field};
pub use range::Range;

use crate::document::{Document, File, Node};

pub const CSV_KIND: &str = "ClusterServiceVersion";
pub const MANIFESTS: &str = "manifests";
pub const METADATA: &str = "metadata";

#[derive(Debug, Default)]
pub struct Bundle {
    /// The folder or image, as reports show it.
    pub name: String,
    /// What the names of its files start with: the folder and a slash, or nothing.
    pub prefix: String,
    pub manifests: Folder,
    pub metadata: Folder,
    /// Those of the image, if it came from one.
    pub labels: BTreeMap<String, String>,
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
pub struct Object<'b> {
    pub file: &'b File,
    pub document: &'b Document,
    pub root: &'b Node,
}

impl<'b> Object<'b> {
    /// None if the file is empty, or its first document does not parse.
    pub fn first_of(file: &'b File) -> Option<Self> {
        let document = file.documents.first()?;
        let start = document.root.span.map_or(0, |span| span.start);
        let follows_broken = file.errors.first().is_some_and(|error| error.lost.end <= start);
        (!follows_broken).then_some(Self { file, document, root: &document.root })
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
    /// The objects under `manifests/`.
    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        self.manifests.files.iter().filter_map(Object::first_of)
    }

    /// The objects whose kind is a CRD's. They need not be valid.
    pub fn crds(&self) -> impl Iterator<Item = Object<'_>> {
        self.objects().filter(|object| object.kind() == crate::crd::KIND)
    }

    /// The first, should there be several.
    pub fn csv(&self) -> Option<Csv<'_>> {
        self.objects().find(|object| object.kind() == CSV_KIND).map(Csv::new)
    }

    /// The file under `metadata/` that has this key at its top. OLM goes by content, not by name.
    pub fn metadata_with(&self, key: &str) -> Option<(Object<'_>, &Node)> {
        let objects = self.metadata.files.iter().filter_map(Object::first_of);
        objects.into_iter().find_map(|object| Some((object, field(object.root, key)?)))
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
