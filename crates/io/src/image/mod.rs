//! Container images: from a reference to the files in it, in memory.

mod archive;
mod catalog;
mod filesystem;
mod layer;
mod limits;
mod manifest;
mod registry;
mod store;
#[cfg(test)]
mod testing;
mod tool;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

pub use catalog::pull_catalog;
pub(crate) use crdvet_base::image::{
    Digest, ErrorKind, Image, ImageError, Platform, Reference, looks_like_image,
};
use crdvet_base::image::{digest, error, reference};
pub use registry::{Download, FileRequest, Served, Validators, date_header, download, is_loopback};
pub use tool::{ContainerTool, PullPolicy};

use filesystem::Filesystem;
use limits::Limits;
use reference::Location;
use store::{Packed, Parts, Store};

/// How to reach an image.
#[derive(Clone, Debug)]
pub struct PullOptions {
    pub tool: ContainerTool,
    pub policy: PullPolicy,
    pub use_http: bool,
    pub skip_tls_verify: bool,
    /// A PEM file of authorities to trust besides the system's.
    pub root_ca: Option<PathBuf>,
    /// Hosts on other sites that may be sent a login, to grant a token. In lower case, with any port but 443.
    pub token_hosts: Vec<String>,
    /// Draw a bar while layers arrive, if standard error is a terminal.
    pub progress: bool,
    /// How long a registry may stay silent.
    pub timeout: Duration,
}

impl PullOptions {
    pub const DEFAULT_TIMEOUT_SECONDS: u32 = 20;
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

/// Fetches an image, verifies it and applies its layers.
pub fn pull(reference: &Reference, options: &PullOptions) -> Result<Image, ImageError> {
    let limits = Limits::STATED;
    pull_with(reference, options, limits, |store| {
        apply_layers(store::fetch(store, limits)?, limits)
    })
}

/// Like [`pull`], but gives None and fetches no layer if the name still leads to `known_digest`.
pub fn pull_if_changed(
    reference: &Reference,
    options: &PullOptions,
    known_digest: Option<&str>,
) -> Result<Option<Image>, ImageError> {
    let limits = Limits::STATED;
    let mut is_unchanged = false;
    let image = pull_with(reference, options, limits, |store| {
        let parts = Parts::find(store, limits)?;
        let digest = parts.digest.to_string();
        if known_digest == Some(digest.as_str()) {
            is_unchanged = true;
            return Ok(Image {
                digest,
                ..Image::default()
            });
        }
        apply_layers(parts.fetch_layers(store)?, limits)
    })?;
    Ok(if is_unchanged { None } else { Some(image) })
}

/// `unpack` gets what holds the image, be that a registry, a file or a container tool.
fn pull_with(
    reference: &Reference,
    options: &PullOptions,
    limits: Limits,
    unpack: impl FnOnce(&dyn Store) -> Result<Image, ImageError>,
) -> Result<Image, ImageError> {
    let image = match (reference.location(), options.tool.program()) {
        (Location::Registry(remote), Some(program)) => tool::read(program, remote, options, limits)
            .and_then(|(saved, note)| {
                let image = unpack(&saved)?;
                let digest = format!("`{reference}` has the digest {}", image.digest);
                Ok(Image {
                    notes: [note, digest].into_iter().chain(image.notes).collect(),
                    ..image
                })
            }),
        (Location::Registry(_), None) if options.policy == PullPolicy::Never => Err(
            ImageError::new("`--pull never` needs a tool that holds the image")
                .with_help("add `-b docker` or `-b podman`"),
        ),
        _ => with_store(reference, options, limits, unpack),
    };
    image.map_err(|error| error.context(format_args!("cannot pull `{reference}`")))
}

/// Lists the platforms that an image was built for. No layer is fetched, so no container tool is run.
pub fn platforms(
    reference: &Reference,
    options: &PullOptions,
) -> Result<Vec<Platform>, ImageError> {
    with_store(reference, options, Limits::STATED, store::platforms)
        .map_err(|error| error.context(format_args!("cannot inspect `{reference}`")))
}

/// Gives the files of an image whose only layer is `bytes`: a tar, plain or compressed.
pub fn layer_files(bytes: &[u8]) -> Result<BTreeMap<String, Vec<u8>>, ImageError> {
    let mut filesystem = Filesystem::new(Limits::STATED);
    filesystem.apply(bytes)?;
    Ok(filesystem.flatten()?.files)
}

fn with_store<T>(
    reference: &Reference,
    options: &PullOptions,
    limits: Limits,
    read: impl FnOnce(&dyn Store) -> Result<T, ImageError>,
) -> Result<T, ImageError> {
    match reference.location() {
        Location::Registry(remote) => registry::connect(remote, options, read),
        Location::Local(local) => read(archive::open(local, limits)?.as_ref()),
    }
}

fn apply_layers(packed: Packed, limits: Limits) -> Result<Image, ImageError> {
    let mut filesystem = Filesystem::new(limits);
    let count = packed.layers.len();
    for (number, layer) in (1..).zip(packed.layers) {
        filesystem
            .apply(layer.as_slice())
            .map_err(|error| error.context(format_args!("layer {number} of {count}")))?;
    }
    let flat = filesystem.flatten()?;
    let notes = Vec::from_iter(flat.note());
    Ok(Image {
        files: flat.files,
        labels: packed.labels,
        digest: packed.digest.to_string(),
        notes,
    })
}
