//! The way from an image's name to its verified layers, which is the same for a registry and a
//! file.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Read, Seek};

use crdvet_base::image::{Digest, ImageError, Platform};
use crdvet_base::limits::IMAGE_MANIFEST_BYTES;

use super::limits::{Limits, too_large};
use super::manifest::{Config, Descriptor, Manifest, pick_image};

/// How many manifests are read for one image. Real indexes nest two deep, and name their platforms
/// themselves.
const MAX_MANIFESTS: usize = 32;

/// Something that holds an image's content by digest. The caller verifies whatever a descriptor
/// names.
pub trait ImageStore {
    fn root(&self) -> Result<RootManifest, ImageError>;

    /// Reads a manifest. In a file, where manifests and blobs lie together, this reads a blob too.
    fn read(&self, descriptor: &Descriptor) -> Result<Vec<u8>, ImageError>;

    fn read_blobs(&self, blobs: &[Blob<'_>]) -> Result<Vec<Vec<u8>>, ImageError> {
        blobs
            .iter()
            .map(|blob| self.read(blob.descriptor))
            .collect()
    }

    /// Opens a blob that may be too large for memory.
    fn open_blob(&self, blob: &Blob<'_>) -> Result<Box<dyn BlobReader>, ImageError> {
        Ok(Box::new(Cursor::new(self.read(blob.descriptor)?)))
    }
}

/// The manifest or index that the user named.
pub struct RootManifest {
    pub manifest: Manifest,
    pub digest: Digest,
}

pub trait BlobReader: Read + Seek {}

impl<T: Read + Seek> BlobReader for T {}

pub struct Blob<'a> {
    pub descriptor: &'a Descriptor,
    /// What a message calls the blob, such as "layer 1 of 3".
    pub label: String,
}

/// The manifest of the one image that was picked from the root.
pub struct ImageManifest {
    config: Box<Descriptor>,
    layers: Vec<Descriptor>,
    /// The digest of the root, which is what a user pins.
    pub digest: Digest,
}

/// The verified blobs of an image.
pub struct Contents {
    pub config: Config,
    pub layers: Vec<Vec<u8>>,
}

impl ImageManifest {
    pub fn find(store: &dyn ImageStore, limits: Limits) -> Result<Self, ImageError> {
        let RootManifest {
            mut manifest,
            digest,
        } = store.root()?;
        let mut reader = ManifestReader { store, count: 0 };
        loop {
            match manifest {
                Manifest::Index(entries) => manifest = reader.read(&pick_image(entries)?)?,
                Manifest::Image { config, layers } => {
                    let sizes: Vec<_> = layers.iter().map(|layer| layer.size).collect();
                    limits.check_layers(&sizes)?;
                    return Ok(Self {
                        config,
                        layers,
                        digest,
                    });
                }
            }
        }
    }

    pub fn layer_blobs(&self) -> Vec<Blob<'_>> {
        let mut blobs = Vec::new();
        for (index, descriptor) in self.layers.iter().enumerate() {
            blobs.push(Blob {
                descriptor,
                label: format!("layer {} of {}", index + 1, self.layers.len()),
            });
        }
        blobs
    }

    pub fn read_labels(
        &self,
        store: &dyn ImageStore,
    ) -> Result<BTreeMap<String, String>, ImageError> {
        Ok(read_contents(store, &self.config, Vec::new())?
            .config
            .into_labels())
    }

    pub fn read_contents(&self, store: &dyn ImageStore) -> Result<Contents, ImageError> {
        read_contents(store, &self.config, self.layer_blobs())
    }
}

pub fn platforms(store: &dyn ImageStore) -> Result<Vec<Platform>, ImageError> {
    let mut reader = ManifestReader { store, count: 0 };
    let mut pending = vec![store.root()?.manifest];
    let mut found = BTreeSet::new();
    while let Some(manifest) = pending.pop() {
        let entries = match manifest {
            Manifest::Index(entries) => entries,
            Manifest::Image { config, .. } => {
                found.insert(
                    read_contents(store, &config, Vec::new())?
                        .config
                        .into_platform(),
                );
                continue;
            }
        };
        for entry in entries {
            if entry.has_unknown_platform() {
                continue;
            }
            if let Some(platform) = entry.platform {
                found.insert(platform);
            } else {
                pending.push(reader.read(&entry)?);
            }
        }
    }
    Ok(found.into_iter().collect())
}

/// Reads and verifies the manifest that `descriptor` names.
pub fn read_manifest(
    store: &dyn ImageStore,
    descriptor: &Descriptor,
) -> Result<Manifest, ImageError> {
    if descriptor.size > IMAGE_MANIFEST_BYTES {
        return Err(too_large("the manifest", IMAGE_MANIFEST_BYTES));
    }
    let bytes = store.read(descriptor)?;
    descriptor.verify(&bytes, "the manifest")?;
    Manifest::parse(&bytes)
}

/// Counts the manifests that it reads, since indexes may name each other without end.
struct ManifestReader<'a> {
    store: &'a dyn ImageStore,
    count: usize,
}

impl ManifestReader<'_> {
    fn read(&mut self, descriptor: &Descriptor) -> Result<Manifest, ImageError> {
        self.count += 1;
        if self.count > MAX_MANIFESTS {
            return Err(ImageError::new(format!(
                "its indexes lead through more than the limit of {MAX_MANIFESTS} manifests"
            )));
        }
        read_manifest(self.store, descriptor)
    }
}

/// Asks for the configuration and the layers at once, so that a registry sends them side by side.
fn read_contents<'a>(
    store: &dyn ImageStore,
    config: &'a Descriptor,
    layers: Vec<Blob<'a>>,
) -> Result<Contents, ImageError> {
    let label = "the image's configuration".to_owned();
    if config.size > IMAGE_MANIFEST_BYTES {
        return Err(too_large(&label, IMAGE_MANIFEST_BYTES));
    }
    let mut blobs = layers;
    blobs.push(Blob {
        descriptor: config,
        label,
    });
    let mut contents = store.read_blobs(&blobs)?;
    for (blob, bytes) in blobs.iter().zip(&contents) {
        blob.descriptor.verify(bytes, &blob.label)?;
    }
    let config = Config::parse(&contents.pop().unwrap_or_default())?;
    Ok(Contents {
        config,
        layers: contents,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The last document that was added is the root.
    #[derive(Default)]
    struct Documents(Vec<Vec<u8>>);

    impl Documents {
        fn add(&mut self, document: Value) -> Value {
            let bytes = document.to_string().into_bytes();
            let descriptor = json!({"digest": Digest::of(&bytes).to_string(), "size": bytes.len()});
            self.0.push(bytes);
            descriptor
        }

        fn platforms(&self) -> Vec<String> {
            platforms(self)
                .unwrap()
                .iter()
                .map(Platform::to_string)
                .collect()
        }
    }

    impl ImageStore for Documents {
        fn root(&self) -> Result<RootManifest, ImageError> {
            let bytes = self.0.last().unwrap();
            Ok(RootManifest {
                manifest: Manifest::parse(bytes)?,
                digest: Digest::of(bytes),
            })
        }

        fn read(&self, descriptor: &Descriptor) -> Result<Vec<u8>, ImageError> {
            Ok(self
                .0
                .iter()
                .find(|bytes| Digest::of(bytes) == descriptor.digest)
                .unwrap()
                .clone())
        }
    }

    #[test]
    fn platforms_need_no_layer() {
        let absent = json!({"digest": Digest::of(b"absent").to_string(), "size": 1u64 << 40});
        let listed = |os: &str, architecture: &str| {
            let mut entry = absent.clone();
            entry["platform"] = json!({"os": os, "architecture": architecture});
            entry
        };
        let mut store = Documents::default();
        let config = store.add(json!({"os": "linux", "architecture": "s390x"}));
        let image = store.add(json!({"config": config, "layers": [absent]}));
        assert_eq!(store.platforms(), ["linux/s390x"]);

        let inner = store
            .add(json!({"manifests": [listed("linux", "arm"), listed("linux", "arm"), image]}));
        store.add(
            json!({"manifests": [inner, listed("unknown", "unknown"), listed("windows", "amd64")]}),
        );
        assert_eq!(
            store.platforms(),
            ["linux/arm", "linux/s390x", "windows/amd64"]
        );
    }

    #[test]
    fn labels_come_from_the_configuration() {
        let mut store = Documents::default();
        let config = store.add(json!({"config": {"Labels": {"channel": "stable"}}}));
        store.add(json!({"config": config, "layers": null}));
        assert_eq!(
            ImageManifest::find(&store, Limits::BUNDLE)
                .unwrap()
                .read_labels(&store)
                .unwrap()["channel"],
            "stable"
        );
    }
}
