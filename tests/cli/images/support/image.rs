//! Builds images byte by byte.

use std::collections::BTreeMap;
use std::io::Write;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Sandbox;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .fold("sha256:".to_owned(), |text, byte| {
            format!("{text}{byte:02x}")
        })
}

pub fn descriptor(media_type: &str, bytes: &[u8]) -> Value {
    json!({"mediaType": media_type, "digest": digest(bytes), "size": bytes.len()})
}

pub fn tar(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.as_ref().len() as u64);
        header.set_mode(0o644);
        builder
            .append_data(&mut header, path.as_ref(), content.as_ref())
            .unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[derive(Clone)]
pub struct TestImage {
    /// A manifest or an index.
    pub root: Value,
    /// All that it names, by digest.
    pub blobs: BTreeMap<String, Vec<u8>>,
}

impl TestImage {
    /// An image of the given tars, each compressed with gzip.
    pub fn new(tars: &[Vec<u8>], labels: &Value) -> Self {
        let diff_ids: Vec<_> = tars.iter().map(|tar| digest(tar)).collect();
        let config = json!({"os": "linux", "architecture": "amd64", "config": {"Labels": labels},
                            "rootfs": {"type": "layers", "diff_ids": diff_ids}});
        let config = config.to_string().into_bytes();
        let layers: Vec<_> = tars.iter().map(|tar| gzip(tar)).collect();
        let layer =
            |bytes: &Vec<u8>| descriptor("application/vnd.oci.image.layer.v1.tar+gzip", bytes);
        let root = json!({"schemaVersion": 2, "mediaType": MANIFEST,
                          "config": descriptor("application/vnd.oci.image.config.v1+json", &config),
                          "layers": layers.iter().map(layer).collect::<Vec<_>>()});
        Self {
            root,
            blobs: layers
                .into_iter()
                .chain([config])
                .map(|bytes| (digest(&bytes), bytes))
                .collect(),
        }
    }

    /// Unpacks to `greeting` alone, if its two layers are applied in order.
    pub fn greeting(text: &str) -> Self {
        let lower = tar(&[("greeting", "old"), ("deleted", "old")]);
        Self::new(
            &[lower, tar(&[("greeting", text), (".wh.deleted", "")])],
            &Value::Null,
        )
    }

    /// Each image comes with its platform. One for `unknown/unknown` is marked as an attestation.
    pub fn index(images: &[(&str, Self)]) -> Self {
        let mut entries = Vec::new();
        let mut blobs = BTreeMap::new();
        for (platform, image) in images {
            let (os, architecture) = platform.split_once('/').unwrap();
            let mut entry = descriptor(MANIFEST, &image.manifest());
            entry["platform"] = json!({"os": os, "architecture": architecture});
            if os == "unknown" {
                entry["annotations"] = json!({"vnd.docker.reference.type": "attestation-manifest"});
            }
            entries.push(entry);
            blobs.extend(image.contents());
        }
        Self {
            root: json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": entries}),
            blobs,
        }
    }

    pub fn manifest(&self) -> Vec<u8> {
        self.root.to_string().into_bytes()
    }

    pub fn layer_digest(&self, index: usize) -> String {
        self.root["layers"][index]["digest"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The blobs and the manifest, by digest.
    pub fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        self.blobs
            .clone()
            .into_iter()
            .chain([(digest(&self.manifest()), self.manifest())])
            .collect()
    }

    /// The files of an OCI layout that holds the images under the given names.
    pub fn layout(images: &[(&str, &Self)]) -> Vec<(String, Vec<u8>)> {
        let mut files = vec![(
            "oci-layout".to_owned(),
            br#"{"imageLayoutVersion":"1.0.0"}"#.to_vec(),
        )];
        let mut entries = Vec::new();
        for (name, image) in images {
            let mut entry =
                descriptor(image.root["mediaType"].as_str().unwrap(), &image.manifest());
            entry["annotations"] = json!({"org.opencontainers.image.ref.name": name});
            entries.push(entry);
            files.extend(
                image
                    .contents()
                    .into_iter()
                    .map(|(digest, bytes)| (blob_path(&digest), bytes)),
            );
        }
        let index = json!({"schemaVersion": 2, "manifests": entries});
        files.push(("index.json".to_owned(), index.to_string().into_bytes()));
        files
    }

    /// Writes an OCI layout, and gives its reference.
    pub fn write_layout(&self, sandbox: &Sandbox) -> String {
        let folder = format!("layout-{}", &digest(&self.manifest())[7..15]);
        for (path, bytes) in Self::layout(&[("v1", self)]) {
            sandbox.write(&format!("{folder}/{path}"), bytes);
        }
        format!("oci:{folder}")
    }

    /// What `docker save` writes.
    pub fn saved(&self, name: &str) -> Vec<u8> {
        let path = |descriptor: &Value| blob_path(descriptor["digest"].as_str().unwrap());
        let layers: Vec<_> = self.root["layers"]
            .as_array()
            .unwrap()
            .iter()
            .map(path)
            .collect();
        let manifest =
            json!([{"Config": path(&self.root["config"]), "RepoTags": [name], "Layers": layers}]);
        let mut files = Self::layout(&[(name, self)]);
        files.push((
            "manifest.json".to_owned(),
            manifest.to_string().into_bytes(),
        ));
        tar(&files)
    }
}

fn blob_path(digest: &str) -> String {
    format!("blobs/{}", digest.replace(':', "/"))
}
