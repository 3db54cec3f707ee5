//! The names and digests of container images, and what a pulled image holds.
//!
//! Pulling is the job of `crdvet-io`.

mod digest;
mod error;
mod reference;

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

pub use digest::Digest;
pub use error::{ImageError, ImageErrorKind, excerpt, io_reason, printable};
pub use reference::{
    DOCKER_HUB, LocalFormat, LocalReference, Location, Reference, RegistryReference,
    canonical_registry, is_path_component, is_tag, looks_like_image,
};

/// An image with all its layers applied.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// The content of each file by its relative path, such as `manifests/a.yaml`. A link appears as
    /// a copy of its target inside the image.
    pub files: BTreeMap<String, Vec<u8>>,
    pub labels: BTreeMap<String, String>,
    /// The digest of the manifest or index. Docker's archives have none, so there it is the image
    /// ID.
    pub digest: String,
    /// Remarks for the user, such as that a broken link was left out.
    pub notes: Vec<String>,
}

/// What an image was built to run on.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default)]
pub struct Platform {
    pub os: String,
    pub architecture: String,
}

impl fmt::Display for Platform {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.os, self.architecture)
    }
}
