//! Pulls container images: from a reference to the files of the image, in memory.
//!
//! An image may be in a registry, in a file, or held by Docker or Podman. Each of those is an
//! `ImageStore`, and the rest of a pull is the same for all: find the manifest, verify the layers,
//! and apply them to a `Filesystem`.

mod archive;
mod catalog;
mod docker_archive;
mod filesystem;
mod layer;
mod limits;
mod manifest;
mod oci_layout;
mod registry;
mod store;
#[cfg(test)]
mod testing;
mod tool;
mod zstd;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crdvet_base::image::{Image, ImageError, Location, Platform, Reference};

pub use catalog::pull_catalog;
pub use tool::{ContainerTool, PullPolicy};

use crate::http;
use filesystem::Filesystem;
use limits::Limits;
use registry::Registry;
use store::{ImageManifest, ImageStore};

/// How to reach an image.
#[derive(Clone, Debug)]
pub struct PullOptions {
    pub tool: ContainerTool,
    pub policy: PullPolicy,
    pub use_http: bool,
    pub skip_tls_verify: bool,
    /// A PEM file of authorities to trust besides the system's.
    pub root_ca: Option<PathBuf>,
    /// The hosts on other sites that may be sent a login to grant a token. Each is in lower case,
    /// and has its port unless that is 443.
    pub token_hosts: Vec<String>,
    /// Whether to draw a bar while layers arrive, if standard error is a terminal.
    pub progress: bool,
    /// How long a registry may stay silent.
    pub timeout: Duration,
}

impl PullOptions {
    pub const DEFAULT_TIMEOUT_SECONDS: u32 = 20;

    pub(crate) fn http(&self) -> http::Options {
        http::Options {
            timeout: self.timeout,
            root_ca: self.root_ca.clone(),
            skip_tls_verify: self.skip_tls_verify,
        }
    }
}

impl Default for PullOptions {
    fn default() -> Self {
        Self {
            tool: ContainerTool::None,
            policy: PullPolicy::Always,
            use_http: false,
            skip_tls_verify: false,
            root_ca: None,
            token_hosts: Vec::new(),
            progress: false,
            timeout: Duration::from_secs(Self::DEFAULT_TIMEOUT_SECONDS.into()),
        }
    }
}

/// Fetches a bundle's image, verifies it and applies its layers.
pub fn pull(reference: &Reference, options: &PullOptions) -> Result<Image, ImageError> {
    let pulled = OpenImage::open(reference, options, Limits::BUNDLE).and_then(OpenImage::unpack);
    pulled.map_err(|error| cannot_pull(reference, error))
}

/// Like [`pull`], but returns `None` and fetches no layer if the name still leads to
/// `known_digest`.
pub fn pull_if_changed(
    reference: &Reference,
    options: &PullOptions,
    known_digest: Option<&str>,
) -> Result<Option<Image>, ImageError> {
    let image = OpenImage::open(reference, options, Limits::BUNDLE)
        .map_err(|error| cannot_pull(reference, error))?;
    if known_digest == Some(&image.manifest.digest.to_string()) {
        return Ok(None);
    }
    image
        .unpack()
        .map(Some)
        .map_err(|error| cannot_pull(reference, error))
}

fn cannot_pull(reference: &Reference, error: ImageError) -> ImageError {
    error.context(format!("cannot pull `{reference}`"))
}

/// Lists the platforms that an image was built for. No layer is fetched, so no container tool is
/// run.
pub fn platforms(
    reference: &Reference,
    options: &PullOptions,
) -> Result<Vec<Platform>, ImageError> {
    let platforms = open_without_tool(reference, options, Limits::BUNDLE)
        .and_then(|store| store::platforms(&*store));
    platforms.map_err(|error| error.context(format!("cannot inspect `{reference}`")))
}

/// Returns the files of an image whose only layer is `bytes`: a tar, plain or compressed.
pub fn layer_files(bytes: &[u8]) -> Result<BTreeMap<String, Vec<u8>>, ImageError> {
    let mut filesystem = Filesystem::new(Limits::BUNDLE);
    filesystem.apply(bytes)?;
    Ok(filesystem.flatten()?.files)
}

/// An image whose manifest has been read, and none of its layers.
struct OpenImage<'a> {
    store: Box<dyn ImageStore + 'a>,
    manifest: ImageManifest,
    notes: Vec<String>,
}

impl<'a> OpenImage<'a> {
    fn open(
        reference: &'a Reference,
        options: &'a PullOptions,
        limits: Limits,
    ) -> Result<Self, ImageError> {
        if let Location::Registry(in_registry) = reference.location() {
            if let Some(program) = options.tool.program() {
                let saved = tool::save_image(program, in_registry, options, limits)?;
                let manifest = ImageManifest::find(&saved.archive, limits)?;
                let notes = vec![
                    saved.note,
                    format!("`{reference}` has the digest {}", manifest.digest),
                ];
                return Ok(Self {
                    store: Box::new(saved.archive),
                    manifest,
                    notes,
                });
            }
            if options.policy == PullPolicy::Never {
                return Err(
                    ImageError::new("`--pull never` needs a tool that holds the image")
                        .with_help("add `-b docker` or `-b podman`"),
                );
            }
        }
        let store = open_without_tool(reference, options, limits)?;
        let manifest = ImageManifest::find(&*store, limits)?;
        Ok(Self {
            store,
            manifest,
            notes: Vec::new(),
        })
    }

    /// Reads all layers into memory, which suits an image as small as a bundle's.
    fn unpack(self) -> Result<Image, ImageError> {
        let contents = self.manifest.read_contents(&*self.store)?;
        let mut filesystem = Filesystem::new(Limits::BUNDLE);
        for (blob, layer) in self.manifest.layer_blobs().iter().zip(contents.layers) {
            filesystem
                .apply(layer.as_slice())
                .map_err(|error| error.context(&blob.label))?;
        }
        self.into_image(&filesystem, contents.config.into_labels())
    }

    fn into_image(
        self,
        filesystem: &Filesystem,
        labels: BTreeMap<String, String>,
    ) -> Result<Image, ImageError> {
        let listing = filesystem.flatten()?;
        let mut notes = self.notes;
        notes.extend(listing.note());
        Ok(Image {
            files: listing.files,
            labels,
            digest: self.manifest.digest.to_string(),
            notes,
        })
    }
}

fn open_without_tool<'a>(
    reference: &'a Reference,
    options: &'a PullOptions,
    limits: Limits,
) -> Result<Box<dyn ImageStore + 'a>, ImageError> {
    match reference.location() {
        Location::Registry(in_registry) => Ok(Box::new(Registry::new(in_registry, options)?)),
        Location::Local(local) => archive::open(local, limits),
    }
}
