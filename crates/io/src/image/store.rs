//! The walk from an image's name to its verified layers, the same for a registry and a file.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Read, Seek};

use super::ImageError;
use super::Platform;
use super::digest::Digest;
use super::limits::{self, Limits};
use super::manifest::{self, Config, Descriptor, Manifest};
use crdvet_base::limits::IMAGE_MANIFEST_BYTES;

/// Manifests read for one image. Real indexes nest two deep, and name their platforms themselves.
const MANIFESTS: usize = 32;

/// Somewhere that holds content by digest. The caller verifies whatever a descriptor names.
pub trait Store {
    /// The manifest or index that the user named, and its digest.
    fn root(&self) -> Result<(Manifest, Digest), ImageError>;

    /// A manifest. In a file, where manifests and blobs lie together, a blob too.
    fn read(&self, descriptor: &Descriptor) -> Result<Vec<u8>, ImageError>;

    fn blobs(&self, wanted: &[Blob<'_>]) -> Result<Vec<Vec<u8>>, ImageError> {
        wanted
            .iter()
            .map(|blob| self.read(blob.descriptor))
            .collect()
    }

    /// A blob that may be too large for memory.
    fn open(&self, blob: &Blob<'_>) -> Result<Box<dyn Stream>, ImageError> {
        Ok(Box::new(Cursor::new(self.read(blob.descriptor)?)))
    }
}

pub trait Stream: Read + Seek {}

impl<T: Read + Seek> Stream for T {}

pub struct Blob<'a> {
    pub descriptor: &'a Descriptor,
    /// What a message calls it.
    pub what: String,
}

/// An image whose layers are yet to be applied.
pub struct Packed {
    pub layers: Vec<Vec<u8>>,
    pub labels: BTreeMap<String, String>,
    pub digest: Digest,
}

/// An image of which only the manifests have been read.
pub struct Parts {
    config: Box<Descriptor>,
    pub layers: Vec<Descriptor>,
    pub digest: Digest,
}

impl Parts {
    pub fn find(store: &dyn Store, limits: Limits) -> Result<Self, ImageError> {
        let (mut manifest, digest) = store.root()?;
        let mut walk = Walk {
            store,
            manifests_left: MANIFESTS,
        };
        loop {
            match manifest {
                Manifest::Index(entries) => manifest = walk.manifest(&manifest::pick(entries)?)?,
                Manifest::Image { config, layers } => {
                    limits
                        .check_layers(&layers.iter().map(|layer| layer.size).collect::<Vec<_>>())?;
                    return Ok(Self {
                        config,
                        layers,
                        digest,
                    });
                }
            }
        }
    }

    pub fn labels(&self, store: &dyn Store) -> Result<BTreeMap<String, String>, ImageError> {
        Ok(contents(store, &self.config, &[])?.0.into_labels())
    }

    /// Reads the configuration and the layers that the manifest names.
    pub fn fetch_layers(self, store: &dyn Store) -> Result<Packed, ImageError> {
        let (config, layers) = contents(store, &self.config, &self.layers)?;
        Ok(Packed {
            layers,
            labels: config.into_labels(),
            digest: self.digest,
        })
    }
}

pub fn fetch(store: &dyn Store, limits: Limits) -> Result<Packed, ImageError> {
    Parts::find(store, limits)?.fetch_layers(store)
}

pub fn platforms(store: &dyn Store) -> Result<Vec<Platform>, ImageError> {
    let mut walk = Walk {
        store,
        manifests_left: MANIFESTS,
    };
    let mut pending = vec![store.root()?.0];
    let mut found = BTreeSet::new();
    while let Some(manifest) = pending.pop() {
        match manifest {
            Manifest::Image { config, .. } => {
                found.extend([contents(store, &config, &[])?.0.into_platform()])
            }
            Manifest::Index(entries) => {
                for entry in entries
                    .into_iter()
                    .filter(|entry| !entry.has_unknown_platform())
                {
                    match entry.platform {
                        Some(platform) => found.extend([platform]),
                        None => pending.push(walk.manifest(&entry)?),
                    }
                }
            }
        }
    }
    Ok(found.into_iter().collect())
}

/// Reads and verifies the manifest that `descriptor` names.
pub fn read_manifest(store: &dyn Store, descriptor: &Descriptor) -> Result<Manifest, ImageError> {
    if descriptor.size > IMAGE_MANIFEST_BYTES {
        return Err(limits::past("the manifest", IMAGE_MANIFEST_BYTES));
    }
    let bytes = store.read(descriptor)?;
    descriptor.verify(&bytes, "the manifest")?;
    Manifest::parse(&bytes)
}

struct Walk<'a> {
    store: &'a dyn Store,
    manifests_left: usize,
}

impl Walk<'_> {
    fn manifest(&mut self, descriptor: &Descriptor) -> Result<Manifest, ImageError> {
        self.manifests_left = self.manifests_left.checked_sub(1).ok_or_else(|| {
            ImageError::new(format_args!(
                "its indexes lead through more than the limit of {MANIFESTS} manifests"
            ))
        })?;
        read_manifest(self.store, descriptor)
    }
}

/// Asks for the configuration and the layers at once, so that a registry sends them side by side.
fn contents(
    store: &dyn Store,
    config: &Descriptor,
    layers: &[Descriptor],
) -> Result<(Config, Vec<Vec<u8>>), ImageError> {
    let config = Blob {
        descriptor: config,
        what: "the image's configuration".to_owned(),
    };
    if config.descriptor.size > IMAGE_MANIFEST_BYTES {
        return Err(limits::past(&config.what, IMAGE_MANIFEST_BYTES));
    }
    let name = |(number, descriptor)| Blob {
        descriptor,
        what: format!("layer {number} of {}", layers.len()),
    };
    let wanted: Vec<Blob> = (1..).zip(layers).map(name).chain([config]).collect();
    let mut contents = store.blobs(&wanted)?;
    for (blob, bytes) in wanted.iter().zip(&contents) {
        blob.descriptor.verify(bytes, &blob.what)?;
    }
    Ok((
        Config::parse(&contents.pop().unwrap_or_default())?,
        contents,
    ))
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

    impl Store for Documents {
        fn root(&self) -> Result<(Manifest, Digest), ImageError> {
            let bytes = self.0.last().unwrap();
            Ok((Manifest::parse(bytes)?, Digest::of(bytes)))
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
            fetch(&store, Limits::STATED).unwrap().labels["channel"],
            "stable"
        );
    }
}
