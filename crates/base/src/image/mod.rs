//! The names of container images, and what a pulled image holds. Pulling is the job of `crdvet-io`.

pub mod digest;
pub mod error;
pub mod reference;

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

pub use digest::Digest;
pub use error::{ErrorKind, ImageError};
pub use reference::{Reference, is_path_component, is_tag, looks_like_image};

/// An image with all its layers applied.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// By relative path, such as `manifests/a.yaml`. A link is a copy of what it names inside the image.
    pub files: BTreeMap<String, Vec<u8>>,
    pub labels: BTreeMap<String, String>,
    /// The digest of the manifest or index. Docker's archives have none, so there it is the image ID.
    pub digest: String,
    /// Things to tell the user that are no failure.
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
