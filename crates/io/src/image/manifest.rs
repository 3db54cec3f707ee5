//! The JSON documents that describe an image, in their Docker and OCI forms.

use std::collections::BTreeMap;

use crdvet_base::image::{Digest, ImageError, Platform, excerpt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

pub const MEDIA_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

/// Names a piece of content by its digest.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub digest: Digest,
    pub size: u64,
    #[serde(default)]
    pub media_type: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub annotations: BTreeMap<String, String>,
    /// Other hosts that hold the content. They are never asked.
    #[serde(default, deserialize_with = "null_as_default")]
    pub urls: Vec<String>,
    pub platform: Option<Platform>,
    artifact_type: Option<String>,
}

impl Descriptor {
    pub fn new(digest: Digest, size: u64) -> Self {
        Self {
            digest,
            size,
            media_type: String::new(),
            annotations: BTreeMap::new(),
            urls: Vec::new(),
            platform: None,
            artifact_type: None,
        }
    }

    pub fn verify(&self, bytes: &[u8], what: &str) -> Result<(), ImageError> {
        if bytes.len() as u64 != self.size {
            return Err(self.wrong_size(what));
        }
        self.digest.verify(bytes, what)
    }

    pub fn wrong_size(&self, what: &str) -> ImageError {
        ImageError::corrupt(
            what,
            format!("its size is not the {} bytes that were declared", self.size),
        )
    }

    /// Builders list provenance and signatures in an index, beside the images.
    fn is_attachment(&self) -> bool {
        self.annotations.contains_key("vnd.docker.reference.type")
            || self
                .artifact_type
                .as_deref()
                .is_some_and(|kind| !is_image_config(kind))
    }

    pub fn has_unknown_platform(&self) -> bool {
        self.platform
            .as_ref()
            .is_some_and(|platform| platform.os == "unknown")
    }
}

pub enum Manifest {
    Image {
        config: Box<Descriptor>,
        layers: Vec<Descriptor>,
    },
    /// The entries of an index, apart from signatures and other attachments.
    Index(Vec<Descriptor>),
}

/// A manifest's JSON, before it is known whether it describes an image or an index.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawManifest {
    schema_version: Option<u64>,
    config: Option<Box<Descriptor>>,
    #[serde(default, deserialize_with = "null_as_default")]
    layers: Vec<Descriptor>,
    manifests: Option<Vec<Descriptor>>,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, ImageError> {
        let raw: RawManifest = parse_json(bytes, "the manifest")?;
        if raw.schema_version == Some(1) {
            return Err(
                ImageError::new("the manifest has Docker's retired schema 1")
                    .with_help("push the image again with a current tool"),
            );
        }
        match (raw.config, raw.manifests) {
            (Some(config), None) => {
                if !is_image_config(&config.media_type) {
                    let media_type = excerpt(&config.media_type);
                    return Err(ImageError::new(format!(
                        "it is no container image but an artifact of type `{media_type}`"
                    )));
                }
                Ok(Self::Image {
                    config,
                    layers: raw.layers,
                })
            }
            (None, Some(mut entries)) => {
                entries.retain(|entry| !entry.is_attachment());
                Ok(Self::Index(entries))
            }
            _ => Err(ImageError::new(
                "the manifest must describe either an image or an index",
            )),
        }
    }
}

fn is_image_config(media_type: &str) -> bool {
    matches!(
        media_type,
        "" | "application/octet-stream"
            | "application/vnd.oci.image.config.v1+json"
            | "application/vnd.docker.container.image.v1+json"
    )
}

/// A bundle holds no programs, so any platform will do. Every machine picks the same one.
pub fn pick_image(entries: Vec<Descriptor>) -> Result<Descriptor, ImageError> {
    entries
        .into_iter()
        .min_by_key(platform_rank)
        .ok_or_else(|| ImageError::new("the index lists no image"))
}

/// A lower rank is preferred.
fn platform_rank(entry: &Descriptor) -> u8 {
    match &entry.platform {
        Some(platform) if platform.os == "linux" && platform.architecture == "amd64" => 0,
        Some(platform) if platform.os == "linux" => 1,
        _ if entry.has_unknown_platform() => 3,
        _ => 2,
    }
}

/// An image's configuration.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    os: String,
    architecture: String,
    #[serde(deserialize_with = "null_as_default")]
    config: RuntimeConfig,
    #[serde(deserialize_with = "null_as_default")]
    pub rootfs: RootFs,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RuntimeConfig {
    #[serde(
        rename = "Labels",
        alias = "labels",
        deserialize_with = "null_as_default"
    )]
    labels: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RootFs {
    /// The digests of the layers once decompressed.
    #[serde(deserialize_with = "null_as_default")]
    pub diff_ids: Vec<String>,
}

impl Config {
    pub fn parse(bytes: &[u8]) -> Result<Self, ImageError> {
        parse_json(bytes, "the image's configuration")
    }

    pub fn into_platform(self) -> Platform {
        Platform {
            os: self.os,
            architecture: self.architecture,
        }
    }

    pub fn into_labels(self) -> BTreeMap<String, String> {
        self.config.labels
    }
}

pub fn parse_json<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, ImageError> {
    serde_json::from_slice(bytes).map_err(|error| {
        let fault = if error.is_data() {
            "is malformed"
        } else {
            "is not JSON"
        };
        ImageError::new(format!("{what} {fault}: {}", excerpt(&error.to_string())))
    })
}

/// Go writes an empty list or map as `null`.
pub fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse(manifest: &Value) -> Result<Manifest, ImageError> {
        Manifest::parse(manifest.to_string().as_bytes())
    }

    #[test]
    fn picks_an_image_and_never_an_attestation() {
        let entry = |size: u64, os: &str, architecture: &str| {
            json!({"digest": Digest::of(b"").to_string(), "size": size,
                   "platform": {"os": os, "architecture": architecture}})
        };
        let picked = |entries: &[&Value]| {
            let Ok(Manifest::Index(entries)) = parse(&json!({"manifests": entries})) else {
                panic!()
            };
            pick_image(entries).ok().map(|entry| entry.size)
        };
        let mut attestation = entry(1, "linux", "amd64");
        attestation["annotations"] = json!({"vnd.docker.reference.type": "attestation-manifest"});
        let unknown = entry(2, "unknown", "unknown");
        let arm = entry(3, "linux", "arm64");
        let amd = entry(4, "linux", "amd64");
        assert_eq!(picked(&[&attestation, &unknown, &arm, &amd]), Some(4));
        assert_eq!(picked(&[&attestation, &unknown, &arm]), Some(3));
        assert_eq!(picked(&[&attestation]), None);
    }

    #[test]
    fn names_what_is_no_image() {
        let chart = json!({"digest": Digest::of(b"").to_string(), "size": 0,
                           "mediaType": "application/vnd.cncf.helm.config.v1+json"});
        for (manifest, cause) in [
            (json!({"schemaVersion": 1}), "schema 1"),
            (json!({"config": chart}), "helm"),
            (json!({"config": chart, "manifests": []}), "either"),
            (
                json!({"config": {"digest": "md5:0", "size": 0}}),
                "`md5:0` is not",
            ),
        ] {
            assert!(
                parse(&manifest).err().unwrap().message.contains(cause),
                "{cause}"
            );
        }
    }

    #[test]
    fn null_is_empty() {
        for config in [
            r#"{"config": null}"#,
            r#"{"config": {"Labels": null}, "rootfs": {"diff_ids": null}}"#,
        ] {
            assert!(
                Config::parse(config.as_bytes())
                    .unwrap()
                    .into_labels()
                    .is_empty()
            );
        }
    }
}
