//! Fetches what the user names by URL, image or archive, through a cache on disk.
//!
//! This module knows nothing of what the files hold. So the caller gives a check that a download
//! must pass before it is cached.

mod address;
mod archive;
mod cache;
mod freshness;
mod images;
mod revalidate;
mod urls;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use address::Address;
use crdvet_base::remote::{Fetched, Files, Payload, is_url};

use crate::image::PullOptions;
use cache::Cache;
use crdvet_base::failure::Failure;
use crdvet_base::image::{Reference, looks_like_image};
use crdvet_base::limits::DOWNLOAD_BYTES;
use crdvet_base::source::Source;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub pull: PullOptions,
    /// This is `None` for the usual folder.
    pub cache_dir: Option<PathBuf>,
    /// Whether to use the cache, however old, and never the network.
    pub offline: bool,
    /// Whether to download again all that is not pinned.
    pub refresh: bool,
}

pub struct Fetcher<'o> {
    options: &'o Options,
    cache: Cache,
    /// The servers for which a note already says that the cache stood in.
    servers_with_outage: BTreeSet<String>,
    pub notes: Vec<String>,
}

/// A mistyped folder such as `cert-manager.io/crds` must never be pulled, so a registry alone is
/// not enough.
fn is_image(text: &str) -> bool {
    text.contains(':') && looks_like_image(text)
}

/// Rewrites a path, URL or image that a file in `folder` names, so that it means the same from the
/// working folder.
pub fn rebase(location: &str, folder: &Path) -> PathBuf {
    let path = folder.join(location);
    if path.exists() || !is_image(location) {
        return path;
    }
    let is_local_image = Reference::parse(location).is_ok_and(|image| image.is_local());
    if is_local_image
        && let Some((transport, rest)) = location.split_once(':')
        && !rest.starts_with("//")
    {
        return format!("{transport}:{}", folder.join(rest).display()).into();
    }
    location.into()
}

impl<'o> Fetcher<'o> {
    pub fn new(options: &'o Options) -> Self {
        let cache = Cache::new(options.cache_dir.clone());
        Self {
            options,
            cache,
            servers_with_outage: BTreeSet::new(),
            notes: Vec::new(),
        }
    }

    /// Reads a URL, an image or an archive. Returns `None` for a plain file or folder.
    ///
    /// `check` gets each new download, and says whether it is what the caller asked for.
    pub fn open(
        &mut self,
        source: &dyn Source,
        path: &Path,
        check: &dyn Fn(Fetched) -> Result<(), Failure>,
    ) -> Result<Option<Fetched>, Failure> {
        let text = path.to_str().unwrap_or_default();
        if is_url(text) {
            let address = Address::parse(text, self.options.pull.use_http)?;
            let bytes = self.file(&address, &|bytes| {
                check(from_bytes(address.name(), bytes.to_vec())?)
            })?;
            return from_bytes(address.name(), bytes).map(Some);
        }
        if is_image(text) && !source.is_file(path) && !source.is_folder(path) {
            let files = self.image(text, &|files| check(from_files(text, files.clone())))?;
            return Ok(Some(from_files(text, files)));
        }
        if archive::has_archive_name(text) && !source.is_folder(path) {
            return from_bytes(source.name(path), source.read(path, DOWNLOAD_BYTES)?).map(Some);
        }
        Ok(None)
    }

    fn add_note(&mut self, note: &str) {
        if !self.notes.iter().any(|earlier| earlier == note) {
            self.notes.push(note.to_owned());
        }
    }

    fn note_how_to_pin(&mut self, name: &str, digest: &str) {
        self.add_note(&format!("downloaded `{name}`; to pin it, add `@{digest}`"));
    }
}

/// Unpacks the bytes if they are an archive.
fn from_bytes(name: String, bytes: Vec<u8>) -> Result<Fetched, Failure> {
    if archive::has_archive_name(&name) || archive::has_archive_header(&bytes) {
        return Ok(from_files(&name, archive::unpack(&name, &bytes)?));
    }
    Ok(Fetched {
        name,
        payload: Payload::File(bytes),
    })
}

fn from_files(name: &str, files: Files) -> Fetched {
    Fetched {
        name: name.to_owned(),
        payload: Payload::Tree(files),
    }
}
