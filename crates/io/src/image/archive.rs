//! Images on disk: an OCI layout, as a folder or a tar, and what `docker save` writes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::ImageError;
use super::digest::Digest;
use super::error::{excerpt, reason};
use super::filesystem::Filesystem;
use super::layer::Compression;
use super::limits::{self, Limits};
use super::manifest::{Config, Descriptor, Manifest, null_as_default, parse_json};
use super::reference::{Format, Local, Remote};
use super::store::{self, Blob, Store, Stream};
use crdvet_base::limits::IMAGE_MANIFEST_BYTES;

const NAME_ANNOTATIONS: [&str; 2] = [
    "org.opencontainers.image.ref.name",
    "io.containerd.image.name",
];

pub fn open(local: &Local, limits: Limits) -> Result<Box<dyn Store>, ImageError> {
    let name = local.name.as_deref();
    let unreadable = |error: io::Error| ImageError::new(reason(&error));
    let is_folder = fs::metadata(&local.path).map_err(unreadable)?.is_dir();
    match (local.format, is_folder) {
        (Format::OciLayout, true) => Ok(Box::new(Layout::open(
            Files::Folder(local.path.clone()),
            name,
        )?)),
        (Format::OciLayout, false) => {
            Err(ImageError::new("it is not a folder").with_help("use `oci-archive:` for a tar"))
        }
        (_, true) => {
            Err(ImageError::new("it is a folder").with_help("use `oci:` for an OCI layout"))
        }
        (format, false) => {
            let files = unpack(open_file(&local.path).map_err(unreadable)?, limits)?;
            if format == Format::OciArchive {
                Ok(Box::new(Layout::open(Files::Archive(files), name)?))
            } else {
                Ok(Box::new(Saved::open(files, name, limits)?))
            }
        }
    }
}

/// An archive is a tar with links in it, perhaps compressed, just as a layer is.
pub fn unpack(archive: impl Read, limits: Limits) -> Result<Filesystem, ImageError> {
    let mut files = Filesystem::new(limits);
    files.apply(archive)?;
    Ok(files)
}

/// Opening a FIFO would wait for ever.
fn open_file(path: &Path) -> io::Result<File> {
    if fs::metadata(path)?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

enum Files {
    Folder(PathBuf),
    Archive(Filesystem),
}

impl Files {
    /// Reads one byte past `limit` at most, which is enough for the caller to reject it.
    fn read(&self, path: &str, limit: u64) -> Result<Vec<u8>, ImageError> {
        let read = || {
            let source: Box<dyn Read> = match self {
                Self::Folder(folder) => Box::new(open_file(&folder.join(path))?),
                Self::Archive(files) => Box::new(files.file(path).ok_or(io::ErrorKind::NotFound)?),
            };
            let mut bytes = Vec::new();
            source
                .take(limit.saturating_add(1))
                .read_to_end(&mut bytes)
                .map(|_| bytes)
        };
        read().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => missing(path),
            _ => ImageError::new(format_args!("cannot read `{path}`: {}", reason(&error))),
        })
    }
}

fn missing(path: &str) -> ImageError {
    let error = ImageError::new(format_args!("it has no `{}`", excerpt(path)));
    match path {
        "index.json" => error.with_help("for the output of `docker save`, use `docker-archive:`"),
        "manifest.json" => error.with_help("for a tar of an OCI layout, use `oci-archive:`"),
        _ => error,
    }
}

fn small<'a>(bytes: &'a [u8], what: &str) -> Result<&'a [u8], ImageError> {
    if bytes.len() as u64 > IMAGE_MANIFEST_BYTES {
        Err(limits::past(what, IMAGE_MANIFEST_BYTES))
    } else {
        Ok(bytes)
    }
}

/// Picks the image called `wanted`, or the only one.
fn choose<T>(
    images: Vec<T>,
    wanted: Option<&str>,
    names: impl Fn(&T) -> Vec<&str>,
) -> Result<T, ImageError> {
    let known = excerpt(
        &images
            .iter()
            .flat_map(&names)
            .collect::<Vec<_>>()
            .join(", "),
    );
    let help = |error: ImageError| match known.as_str() {
        "" => error,
        known => error.with_help(format_args!("end the path with `:NAME`, one of: {known}")),
    };
    match wanted {
        Some(wanted) => images
            .into_iter()
            .find(|image| names(image).iter().any(|name| is_same_name(name, wanted)))
            .ok_or_else(|| {
                help(ImageError::new(format_args!(
                    "it holds no image named `{wanted}`"
                )))
            }),
        None if images.len() > 1 => Err(help(ImageError::new(format_args!(
            "it holds {} images",
            images.len()
        )))),
        None => images
            .into_iter()
            .next()
            .ok_or_else(|| ImageError::new("it holds no image")),
    }
}

/// Docker saves `widget:1`, and Podman `docker.io/library/widget:1`.
fn is_same_name(one: &str, other: &str) -> bool {
    let complete = |name| {
        Remote::parse(name)
            .ok()
            .map(|remote| (remote.registry, remote.repository, remote.tag))
    };
    one == other || complete(one).is_some_and(|one| Some(one) == complete(other))
}

struct Layout {
    files: Files,
    /// One image, or one for each platform.
    entries: Vec<Descriptor>,
    index_digest: Digest,
}

impl Layout {
    fn open(files: Files, name: Option<&str>) -> Result<Self, ImageError> {
        let index = files.read("index.json", IMAGE_MANIFEST_BYTES)?;
        let Manifest::Index(mut entries) = Manifest::parse(small(&index, "`index.json`")?)? else {
            return Err(ImageError::new("`index.json` is not an index"));
        };
        fn names(entry: &Descriptor) -> Vec<&str> {
            NAME_ANNOTATIONS
                .iter()
                .filter_map(|key| entry.annotations.get(*key))
                .map(String::as_str)
                .collect()
        }
        if name.is_none() {
            entries.dedup_by(|one, other| one.digest == other.digest);
        }
        let is_one_image = entries
            .iter()
            .all(|entry| entry.platform.is_some() && names(entry).is_empty());
        if name.is_some() || !is_one_image {
            entries = vec![choose(entries, name, names)?];
        }
        Ok(Self {
            files,
            entries,
            index_digest: Digest::of(&index),
        })
    }
}

impl Store for Layout {
    fn root(&self) -> Result<(Manifest, Digest), ImageError> {
        match self.entries.as_slice() {
            [only] => Ok((store::read_manifest(self, only)?, only.digest.clone())),
            all => Ok((Manifest::Index(all.to_vec()), self.index_digest.clone())),
        }
    }

    fn read(&self, descriptor: &Descriptor) -> Result<Vec<u8>, ImageError> {
        self.files
            .read(&descriptor.digest.layout_path(), descriptor.size)
    }

    fn open(&self, blob: &Blob<'_>) -> Result<Box<dyn Stream>, ImageError> {
        if let Files::Folder(folder) = &self.files
            && let Ok(file) = open_file(&folder.join(blob.descriptor.digest.layout_path()))
        {
            return Ok(Box::new(file));
        }
        Ok(Box::new(io::Cursor::new(self.read(blob.descriptor)?)))
    }
}

/// The output of `docker save`. It lists paths, not digests, so a manifest is made for it.
pub struct Saved {
    files: Filesystem,
    /// The configuration, then the layers, each with its path.
    parts: Vec<(Descriptor, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SavedImage {
    config: String,
    #[serde(default, deserialize_with = "null_as_default")]
    repo_tags: Vec<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    layers: Vec<String>,
}

impl Saved {
    pub fn open(files: Filesystem, name: Option<&str>, limits: Limits) -> Result<Self, ImageError> {
        let file = |path: &str| files.file(path).ok_or_else(|| missing(path));
        let images = parse_json(
            small(file("manifest.json")?, "`manifest.json`")?,
            "`manifest.json`",
        )?;
        let image = choose(images, name, |image: &SavedImage| {
            image.repo_tags.iter().map(String::as_str).collect()
        })?;
        let layers = image
            .layers
            .iter()
            .map(|path| file(path))
            .collect::<Result<Vec<_>, _>>()?;
        limits.check_layers(
            &layers
                .iter()
                .map(|layer| layer.len() as u64)
                .collect::<Vec<_>>(),
        )?;

        let config = small(file(&image.config)?, "the image's configuration")?;
        let diff_ids = Config::parse(config)?.rootfs.diff_ids;
        let mut parts = vec![part(&image.config, config, digest_in_name(&image.config))];
        for (index, (path, layer)) in image.layers.iter().zip(layers).enumerate() {
            let digest = match Compression::of(layer) {
                Compression::None => diff_ids.get(index).and_then(|digest| Digest::parse(digest)),
                _ => digest_in_name(path).filter(|_| !path.ends_with(".tar")),
            };
            parts.push(part(path, layer, digest));
        }
        Ok(Self { files, parts })
    }
}

fn part(path: &str, bytes: &[u8], stated: Option<Digest>) -> (Descriptor, String) {
    (
        Descriptor::new(
            stated.unwrap_or_else(|| Digest::of(bytes)),
            bytes.len() as u64,
        ),
        path.to_owned(),
    )
}

/// Tools write `HEX.json`, `HEX.tar.gz`, `sha256:HEX` or `blobs/sha256/HEX`.
fn digest_in_name(path: &str) -> Option<Digest> {
    let hex = path.rsplit(['/', ':']).next()?.split('.').next()?;
    Digest::parse(&format!("sha256:{hex}"))
}

impl Store for Saved {
    fn root(&self) -> Result<(Manifest, Digest), ImageError> {
        let mut descriptors = self.parts.iter().map(|(descriptor, _)| descriptor.clone());
        let config = Box::new(descriptors.next().ok_or_else(|| missing("manifest.json"))?);
        let id = config.digest.clone();
        Ok((
            Manifest::Image {
                config,
                layers: descriptors.collect(),
            },
            id,
        ))
    }

    fn read(&self, descriptor: &Descriptor) -> Result<Vec<u8>, ImageError> {
        let part = self
            .parts
            .iter()
            .find(|(part, _)| part.digest == descriptor.digest);
        let bytes = part.and_then(|(_, path)| self.files.file(path));
        bytes
            .map(<[u8]>::to_vec)
            .ok_or_else(|| missing(descriptor.digest.short()))
    }
}
