//! The sources that a pod's volume and a PersistentVolume share: a path on the node, and network
//! storage through the drivers that are built into Kubernetes.

use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{
    LABEL, NO_BACKSTEPS, RELATIVE_PATH, TextFormat, ensure, text_format,
};
use crdvet_base::names::NameCheck;

const ISCSI_NAME: TextFormat = text_format(
    iscsi_name,
    "write it like `iqn.2001-04.com.example:storage`",
);
const EXPORT: TextFormat = text_format(
    |path| ensure(path.starts_with('/'), "it is not an absolute path"),
    "start it with `/`",
);

const HOST_PATH_TYPES: &[&str] = &[
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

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
        "awsElasticBlockStore" | "gcePersistentDisk" => {
            source.get("partition").within(0..=255);
        }
        "azureDisk" => azure_disk(source),
        "cinder" => secret_reference(source),
        "fc" => {
            if let Some(names) = either(source, "targetWWNs", "wwids") {
                let unit = source.get("lun").within(0..=255);
                if !unit.is_set() {
                    unit.report_missing(&[names], "with `targetWWNs`", "");
                }
            }
        }
        "flocker" => {
            either(source, "datasetName", "datasetUUID");
        }
        "hostPath" => {
            source.get("path").required().has_format(NO_BACKSTEPS);
            source.get("type").unless_zero().one_of(HOST_PATH_TYPES);
        }
        "gitRepo" => {
            source.get("directory").has_format(RELATIVE_PATH);
        }
        "iscsi" => iscsi(source),
        "nfs" => {
            source.get("path").has_format(EXPORT);
        }
        "storageos" => {
            for name in source.set_fields(&["volumeName", "volumeNamespace"]) {
                name.unless_zero().has_format(LABEL);
            }
            secret_reference(source);
        }
        _ => {}
    }
}

fn iscsi_name(name: &str) -> NameCheck {
    let has_known_prefix = ["iqn", "eui", "naa"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    ensure(
        has_known_prefix,
        "it starts with none of `iqn`, `eui` and `naa`",
    )
}

fn secret_reference(source: Field<'_>) {
    if let Some(secret) = source.find("secretRef") {
        secret.requires(&["name"]);
    }
}

/// Requires exactly one of two fields to have a value. Returns the first, if it is the one.
fn either<'a>(source: Field<'a>, first: &str, second: &str) -> Option<Field<'a>> {
    let one = source.get(first);
    let other = source.get(second).unless_zero();
    if one.is_zero() {
        other.required_given(one, &format!("without `{first}`"));
        return None;
    }
    other.forbidden_given(&[one], &format!("together with `{first}`"));
    Some(one)
}

fn iscsi(source: Field<'_>) {
    for name in source.set_fields(&["iqn", "initiatorName"]) {
        name.has_format(ISCSI_NAME);
    }
    source.get("lun").within(0..=255);
    if let Some(chap) = source
        .set_fields(&["chapAuthDiscovery", "chapAuthSession"])
        .find(|flag| flag.is_true())
        && !source.get("secretRef").is_set()
    {
        source
            .get("secretRef")
            .report_missing(&[chap], "for CHAP", "");
    }
}

fn azure_disk(source: Field<'_>) {
    source
        .get("cachingMode")
        .one_of(&["None", "ReadOnly", "ReadWrite"]);
    let kind = source
        .get("kind")
        .one_of(&["Shared", "Dedicated", "Managed"]);
    let address = source.get("diskURI");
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
