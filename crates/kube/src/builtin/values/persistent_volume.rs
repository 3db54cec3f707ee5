//! PersistentVolume, as in `ValidatePersistentVolumeSpec`.

use super::claims;
use super::field::Field;
use super::formats::{DRIVER, LABEL, NO_BACKSTEPS, SUBDOMAIN};
use super::pod::{scheduling, storage};
use crate::admit::{Violation, ViolationKind};

/// The keys of `spec` that say where the data is.
pub const SOURCES: &[&str] = &[
    "awsElasticBlockStore",
    "azureDisk",
    "azureFile",
    "cephfs",
    "cinder",
    "csi",
    "fc",
    "flexVolume",
    "flocker",
    "gcePersistentDisk",
    "glusterfs",
    "hostPath",
    "iscsi",
    "local",
    "nfs",
    "photonPersistentDisk",
    "portworxVolume",
    "quobyte",
    "rbd",
    "scaleIO",
    "storageos",
    "vsphereVolume",
];

pub fn persistent_volume(root: Field<'_>) {
    let spec = root.get("spec");
    claims::access_modes(spec.get("accessModes"));
    capacity(spec.get("capacity"));
    spec.get("storageClassName")
        .unless_zero()
        .has_format(SUBDOMAIN);
    spec.get("volumeMode").one_of(&["Block", "Filesystem"]);
    reclaim_policy(spec);
    if let Some(affinity) = spec.find("nodeAffinity") {
        scheduling::node_selector(affinity.get("required"));
    }
    if !spec.get("csi").is_set() {
        spec.get("volumeAttributesClassName")
            .forbidden_given(&[], "unless the volume has `csi`");
    }
    spec.get("volumeAttributesClassName").has_format(SUBDOMAIN);

    let sources: Vec<_> = SOURCES
        .iter()
        .filter_map(|&key| Some((key, spec.find(key)?)))
        .collect();
    for &(key, field) in &sources {
        source(key, field, spec);
    }
    match sources.as_slice() {
        [] if spec.is_set() => {
            let violation = Violation::new(
                ViolationKind::Combinator,
                &spec.path(),
                "does not say where the volume's data is",
            );
            spec.report(
                violation.help("add a source, such as `csi`, `nfs`, `local` or `hostPath`"),
                &[spec],
            );
        }
        [(first, _), (_, second), ..] if !is_flex_beside_earlier_source(&sources) => {
            second.forbidden_given(&[], &format!("together with `{first}`"));
        }
        _ => {}
    }
}

/// The server overlooks `flexVolume` as a second source, if it has looked at the other one before.
fn is_flex_beside_earlier_source(sources: &[(&str, Field<'_>)]) -> bool {
    const LATER_SOURCES: [&str; 9] = [
        "azureDisk",
        "azureFile",
        "csi",
        "local",
        "photonPersistentDisk",
        "portworxVolume",
        "scaleIO",
        "storageos",
        "vsphereVolume",
    ];
    match sources {
        [("flexVolume", _), (other, _)] | [(other, _), ("flexVolume", _)] => {
            !LATER_SOURCES.contains(other)
        }
        _ => false,
    }
}

fn capacity(capacity: Field<'_>) {
    let size = capacity.get("storage");
    if !size.is_set() {
        size.report_missing(&[], "", "a size such as `1Gi`");
        return;
    }
    size.positive_amount();
    for (key, amount) in capacity.entries() {
        if key != "storage" {
            amount.forbidden_given(&[], "for a volume, which has only `storage`");
        }
    }
}

fn reclaim_policy(spec: Field<'_>) {
    let policy = spec
        .get("persistentVolumeReclaimPolicy")
        .unless_zero()
        .one_of(&["Retain", "Delete", "Recycle"]);
    let path = spec.at(&["hostPath", "path"]);
    let is_root =
        path.text().starts_with('/') && path.text().split('/').all(|part| matches!(part, "" | "."));
    if policy.text() == "Recycle" && is_root {
        policy.reject_given(
            &[path],
            "is `Recycle`, which would erase the node's root folder",
            "write `Retain`",
        );
    }
}

fn source<'a>(key: &str, source: Field<'a>, spec: Field<'a>) {
    match key {
        "local" => {
            source.get("path").required().has_format(NO_BACKSTEPS);
            spec.get("nodeAffinity")
                .required_given(source, "for a `local` volume");
        }
        "csi" => csi(source),
        _ => storage::check(key, source),
    }
    // A PersistentVolume has no namespace, so what it refers to needs one.
    match key {
        "cinder" | "storageos" => {
            if let Some(secret) = source.find("secretRef") {
                secret.requires(&["namespace"]);
            }
        }
        "iscsi" => {
            if let Some(secret) = source.find("secretRef") {
                secret.requires(&["name"]);
            }
        }
        "glusterfs" => {
            source.get("endpointsNamespace").has_format(LABEL);
        }
        "azureFile" => {
            if let Some(namespace) = source.find("secretNamespace") {
                namespace.required();
            }
        }
        _ => {}
    }
}

fn csi(source: Field<'_>) {
    source.get("driver").required().has_format(DRIVER);
    source.requires(&["volumeHandle"]);
    // The server does not look at `nodeStageSecretRef`.
    for secret in source.set_fields(&[
        "controllerPublishSecretRef",
        "controllerExpandSecretRef",
        "nodePublishSecretRef",
        "nodeExpandSecretRef",
    ]) {
        secret.get("name").required().has_format(SUBDOMAIN);
        secret.get("namespace").required().has_format(LABEL);
    }
}
