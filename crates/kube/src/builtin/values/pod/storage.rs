//! Volumes on network storage, through the drivers that are built into Kubernetes.

use crate::builtin::values::field::Field;
use crate::builtin::values::shapes::{LABEL, Name, RELATIVE_PATH, demand, shape};

const ISCSI_NAME: Name = shape(
    |name| {
        demand(
            ["iqn", "eui", "naa"]
                .iter()
                .any(|form| name.starts_with(form)),
            "it starts with none of `iqn`, `eui` and `naa`",
        )
    },
    "write it like `iqn.2001-04.com.example:storage`",
);
const EXPORT: Name = shape(
    |path| demand(path.starts_with('/'), "it is not an absolute path"),
    "start it with `/`",
);

pub fn check(kind: &str, source: Field<'_>) {
    source.requires(match kind {
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "azureDisk" => &["diskName", "diskURI"],
        "azureFile" => &["secretName", "shareName"],
        "cephfs" => &["monitors"],
        "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "gitRepo" => &["repository"],
        "glusterfs" => &["endpoints", "path"],
        "iscsi" => &["targetPortal", "iqn"],
        "nfs" => &["server", "path"],
        "photonPersistentDisk" => &["pdID"],
        "quobyte" => &["registry", "volume"],
        "rbd" => &["monitors", "image"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "storageos" => &["volumeName"],
        "vsphereVolume" => &["volumePath"],
        _ => &[],
    });
    match kind {
        "awsElasticBlockStore" | "gcePersistentDisk" => _ = source.get("partition").within(0..=255),
        "azureDisk" => azure_disk(source),
        "cinder" => {
            _ = source
                .find("secretRef")
                .inspect(|secret| secret.requires(&["name"]))
        }
        "fc" => {
            if let Some(names) = either(source, "targetWWNs", "wwids") {
                let unit = source.get("lun").within(0..=255);
                if !unit.is_set() {
                    unit.lack(&[names], "with `targetWWNs`", "");
                }
            }
        }
        "flocker" => _ = either(source, "datasetName", "datasetUUID"),
        "gitRepo" => _ = source.get("directory").named(RELATIVE_PATH),
        "iscsi" => iscsi(source),
        "nfs" => _ = source.get("path").named(EXPORT),
        "storageos" => {
            for name in source.each(&["volumeName", "volumeNamespace"]) {
                name.nonzero().named(LABEL);
            }
            source
                .find("secretRef")
                .inspect(|secret| secret.requires(&["name"]));
        }
        _ => {}
    }
}

/// Exactly one of the two has a value. Gives the first, if it does.
fn either<'a>(source: Field<'a>, first: &str, second: &str) -> Option<Field<'a>> {
    let (one, other) = (source.get(first), source.get(second).nonzero());
    if one.is_zero() {
        other.required_given(one, &format!("without `{first}`"));
        return None;
    }
    other.forbidden_given(&[one], &format!("together with `{first}`"));
    Some(one)
}

fn iscsi(source: Field<'_>) {
    for name in source.each(&["iqn", "initiatorName"]) {
        name.named(ISCSI_NAME);
    }
    source.get("lun").within(0..=255);
    if let Some(chap) = source
        .each(&["chapAuthDiscovery", "chapAuthSession"])
        .find(|it| it.is_true())
        && !source.get("secretRef").is_set()
    {
        source.get("secretRef").lack(&[chap], "for CHAP", "");
    }
}

fn azure_disk(source: Field<'_>) {
    source
        .get("cachingMode")
        .one_of(&["None", "ReadOnly", "ReadWrite"]);
    let (kind, address) = (
        source
            .get("kind")
            .one_of(&["Shared", "Dedicated", "Managed"]),
        source.get("diskURI"),
    );
    let start = if kind.text() == "Managed" {
        "/subscriptions/"
    } else {
        "https://"
    };
    if !address.text().starts_with(start) {
        let help = "set `kind: Managed` for a disk under `/subscriptions/`, and give any other its `https://` URL";
        address.reject_given(
            &[kind],
            format!("must start with `{start}` for this `kind` of disk"),
            help,
        );
    }
}
