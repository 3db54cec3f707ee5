//! The output of `docker save`. It lists paths and not digests, so a manifest is made up for it.

use crdvet_base::image::{Digest, ImageError};
use serde::Deserialize;

use super::archive::{check_manifest_size, choose_image, missing_file};
use super::filesystem::Filesystem;
use super::layer::Compression;
use super::limits::Limits;
use super::manifest::{Config, Descriptor, Manifest, null_as_default, parse_json};
use super::store::{ImageStore, RootManifest};

pub struct DockerArchive {
    files: Filesystem,
    config: ArchivedBlob,
    layers: Vec<ArchivedBlob>,
}

struct ArchivedBlob {
    path: String,
    descriptor: Descriptor,
}

/// An entry of the archive's `manifest.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListedImage {
    config: String,
    #[serde(default, deserialize_with = "null_as_default")]
    repo_tags: Vec<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    layers: Vec<String>,
}

impl ListedImage {
    fn names(&self) -> Vec<&str> {
        self.repo_tags.iter().map(String::as_str).collect()
    }
}

impl DockerArchive {
    pub fn open(files: Filesystem, name: Option<&str>, limits: Limits) -> Result<Self, ImageError> {
        let list = required_file(&files, "manifest.json")?;
        check_manifest_size(list, "`manifest.json`")?;
        let image = choose_image(
            parse_json(list, "`manifest.json`")?,
            name,
            ListedImage::names,
        )?;

        let mut sizes = Vec::new();
        for path in &image.layers {
            sizes.push(required_file(&files, path)?.len() as u64);
        }
        limits.check_layers(&sizes)?;

        let config_bytes = required_file(&files, &image.config)?;
        check_manifest_size(config_bytes, "the image's configuration")?;
        let config = ArchivedBlob::new(&image.config, config_bytes, digest_in_name(&image.config));
        let diff_ids = Config::parse(config_bytes)?.rootfs.diff_ids;

        let mut layers = Vec::new();
        for (index, path) in image.layers.iter().enumerate() {
            let bytes = required_file(&files, path)?;
            // The configuration has the digest of each plain layer. That of a compressed one can
            // only be in its name, unless the name ends in `.tar` and so is that of the plain
            // layer.
            let stated_digest = match Compression::of(bytes) {
                Compression::None => diff_ids.get(index).and_then(|digest| Digest::parse(digest)),
                _ if path.ends_with(".tar") => None,
                _ => digest_in_name(path),
            };
            layers.push(ArchivedBlob::new(path, bytes, stated_digest));
        }
        Ok(Self {
            files,
            config,
            layers,
        })
    }
}

fn required_file<'f>(files: &'f Filesystem, path: &str) -> Result<&'f [u8], ImageError> {
    files.file(path).ok_or_else(|| missing_file(path))
}

impl ArchivedBlob {
    fn new(path: &str, bytes: &[u8], stated_digest: Option<Digest>) -> Self {
        let digest = stated_digest.unwrap_or_else(|| Digest::of(bytes));
        Self {
            path: path.to_owned(),
            descriptor: Descriptor::new(digest, bytes.len() as u64),
        }
    }
}

/// Tools name a blob `HEX.json`, `HEX.tar.gz`, `sha256:HEX` or `blobs/sha256/HEX`.
fn digest_in_name(path: &str) -> Option<Digest> {
    let hex = path.rsplit(['/', ':']).next()?.split('.').next()?;
    Digest::parse(&format!("sha256:{hex}"))
}

impl ImageStore for DockerArchive {
    fn root(&self) -> Result<RootManifest, ImageError> {
        let config = Box::new(self.config.descriptor.clone());
        let layers = self
            .layers
            .iter()
            .map(|layer| layer.descriptor.clone())
            .collect();
        // The digest of the configuration is what Docker calls the image ID.
        let digest = config.digest.clone();
        Ok(RootManifest {
            manifest: Manifest::Image { config, layers },
            digest,
        })
    }

    fn read(&self, descriptor: &Descriptor) -> Result<Vec<u8>, ImageError> {
        for blob in std::iter::once(&self.config).chain(&self.layers) {
            if blob.descriptor.digest == descriptor.digest {
                return Ok(required_file(&self.files, &blob.path)?.to_vec());
            }
        }
        Err(missing_file(descriptor.digest.short()))
    }
}
