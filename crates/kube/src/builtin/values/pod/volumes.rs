//! Volumes, and the sources that Kubernetes itself fills.

use std::collections::HashSet;

use super::{env, storage};
use crate::builtin::values::checks::{Declared, unique};
use crate::builtin::values::field::Field;
use crate::builtin::values::shapes::{FILE_PATH, LABEL, NO_BACKSTEPS, SUBDOMAIN, shape};
use crate::builtin::values::{claims, metadata};

const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
];
const HOST_PATH_TYPES: &[&str] = &[
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

pub fn check<'a>(spec: Field<'a>, claim_templates: Option<Field<'a>>) -> Declared<'a> {
    let templates = claim_templates.into_iter().flat_map(Field::items);
    let claimed: Vec<_> = templates
        .map(|it| (it.at(&["metadata", "name"]).required().named(LABEL), it))
        .collect();
    // A claim template replaces the volume of its name.
    let replaced: HashSet<_> = claimed.iter().map(|(name, _)| name.text()).collect();
    let volumes = spec
        .items_of("volumes")
        .filter(|volume| !replaced.contains(volume.node.text_of("name")));
    for volume in volumes.clone() {
        volume.get("name").required().named(LABEL);
        // With no source it is an `emptyDir`.
        let keys: Vec<_> = volume
            .node
            .entries()
            .iter()
            .map(|it| &*it.key)
            .filter(|key| *key != "name")
            .collect();
        if let Some((kind, found)) = volume.at_most_one_of(&keys) {
            source(kind, found);
        }
    }
    unique(volumes.clone().map(|volume| volume.get("name")));
    Declared::new(
        "volumes",
        claimed
            .into_iter()
            .chain(volumes.map(|volume| (volume.get("name"), volume))),
    )
}

fn source(kind: &str, source: Field<'_>) {
    file_mode(source.get("defaultMode"));
    match kind {
        "emptyDir" => source.get("sizeLimit").not_negative_amount(),
        "hostPath" => {
            source.get("path").required().named(NO_BACKSTEPS);
            source.get("type").nonzero().one_of(HOST_PATH_TYPES);
        }
        "secret" => keys_to_files(source, "secretName"),
        "configMap" => keys_to_files(source, "name"),
        "downwardAPI" => source.items_of("items").for_each(downward_file),
        "projected" => projected(source),
        "persistentVolumeClaim" => source.requires(&["claimName"]),
        "ephemeral" => ephemeral(source.get("volumeClaimTemplate")),
        "csi" => {
            let any_case = shape(
                |name| (SUBDOMAIN.check)(&name.to_lowercase()),
                "write it like `csi.example.com`",
            );
            source
                .get("driver")
                .required()
                .named(any_case)
                .at_most_bytes(63);
            source
                .find("nodePublishSecretRef")
                .map(|secret| secret.get("name").required().named(SUBDOMAIN));
        }
        _ => storage::check(kind, source),
    }
}

fn file_mode(mode: Field<'_>) {
    if let Some(number) = mode.int().filter(|number| !(0..=0o777).contains(number)) {
        let help = "write it in octal with a leading zero, like `0644`, or in decimal, like `420`";
        mode.reject(
            format!("is {number}, but must be from 0 to 511, which is 0777 in octal"),
            help,
        );
    }
}

fn file(file: Field<'_>) {
    file.get("path").required().named(FILE_PATH);
    file_mode(file.get("mode"));
}

fn keys_to_files(source: Field<'_>, name: &str) {
    source.requires(&[name]);
    for item in source.items_of("items") {
        item.requires(&["key"]);
        file(item);
    }
}

fn downward_file(item: Field<'_>) {
    file(item);
    match item.exactly_one_of(&["fieldRef", "resourceFieldRef"]) {
        Some(("fieldRef", reference)) => env::field_reference(reference, POD_FIELDS),
        Some((_, reference)) => {
            reference.requires(&["containerName"]);
            env::resource_reference(reference);
        }
        None => {}
    }
}

fn projected(volume: Field<'_>) {
    let mut paths = Vec::new();
    for source in volume.items_of("sources") {
        let Some((kind, source)) =
            source.at_most_one_of(&["secret", "configMap", "downwardAPI", "serviceAccountToken"])
        else {
            continue;
        };
        match kind {
            "downwardAPI" => source.items_of("items").for_each(downward_file),
            "serviceAccountToken" => {
                source.get("expirationSeconds").within(600..=1 << 32);
                if source.get("path").required().since(29) {
                    file(source);
                }
            }
            _ => keys_to_files(source, "name"),
        }
        paths.extend(source.items_of("items").map(|item| item.get("path")));
    }
    unique(paths.into_iter());
}

fn ephemeral(template: Field<'_>) {
    let metadata = template.get("metadata");
    metadata::check_template(metadata);
    for (_, field) in metadata
        .entries()
        .filter(|(key, _)| !matches!(*key, "labels" | "annotations"))
    {
        field
            .nonzero()
            .forbidden_given(&[], "in the template of an ephemeral volume");
    }
    claims::spec(template.get("spec"));
}
