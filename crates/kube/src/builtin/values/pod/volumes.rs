//! Volumes, and the sources that Kubernetes itself fills.

use std::collections::HashSet;

use super::{env, storage};
use crate::builtin::values::checks::{DeclaredNames, unique};
use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{DRIVER, FILE_PATH, LABEL, SUBDOMAIN};
use crate::builtin::values::{claims, metadata};

const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
];

/// Checks a pod's volumes, and returns those that its containers may mount.
pub fn check<'a>(spec: Field<'a>, claim_templates: Option<Field<'a>>) -> DeclaredNames<'a> {
    let mut declared = Vec::new();
    let mut claim_names = HashSet::new();
    for template in claim_templates.into_iter().flat_map(Field::items) {
        let name = template
            .at(&["metadata", "name"])
            .required()
            .has_format(LABEL);
        claim_names.insert(name.text());
        declared.push((name, template));
    }
    let mut volume_names = Vec::new();
    for volume in spec.items_of("volumes") {
        // A claim template replaces the volume of its name.
        if claim_names.contains(volume.node.text_of("name")) {
            continue;
        }
        let name = volume.get("name").required().has_format(LABEL);
        // A volume with no source is valid, and becomes an `emptyDir`.
        let keys = volume.node.entries().iter().map(|entry| entry.key.as_str());
        let source_keys: Vec<_> = keys.filter(|key| *key != "name").collect();
        if let Some((kind, field)) = volume.at_most_one_of(&source_keys) {
            source(kind, field);
        }
        volume_names.push(name);
        declared.push((name, volume));
    }
    unique(volume_names.into_iter());
    DeclaredNames::new("volumes", declared.into_iter())
}

fn source(kind: &str, source: Field<'_>) {
    file_mode(source.get("defaultMode"));
    match kind {
        "emptyDir" => source.get("sizeLimit").not_negative_amount(),
        "image" => {
            source
                .get("pullPolicy")
                .unless_zero()
                .one_of(&["Always", "IfNotPresent", "Never"]);
        }
        "secret" => keys_to_files(source, "secretName"),
        "configMap" => keys_to_files(source, "name"),
        "downwardAPI" => downward_files(source),
        "projected" => projected(source),
        "persistentVolumeClaim" => source.requires(&["claimName"]),
        "ephemeral" => ephemeral(source.get("volumeClaimTemplate")),
        "csi" => {
            source.get("driver").required().has_format(DRIVER);
            if let Some(secret) = source.find("nodePublishSecretRef") {
                secret.get("name").required().has_format(SUBDOMAIN);
            }
        }
        _ => storage::check(kind, source),
    }
}

fn file_mode(mode: Field<'_>) {
    if let Some(number) = mode.int()
        && !(0..=0o777).contains(&number)
    {
        let help = "write it in octal with a leading zero, like `0644`, or in decimal, like `420`";
        mode.reject(
            format!("is {number}, but must be from 0 to 511, which is 0777 in octal"),
            help,
        );
    }
}

fn file(file: Field<'_>) {
    file.get("path").required().has_format(FILE_PATH);
    file_mode(file.get("mode"));
}

fn keys_to_files(source: Field<'_>, name: &str) {
    source.requires(&[name]);
    for item in source.items_of("items") {
        item.requires(&["key"]);
        file(item);
    }
}

fn downward_files(source: Field<'_>) {
    for item in source.items_of("items") {
        downward_file(item);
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
            "downwardAPI" => downward_files(source),
            "serviceAccountToken" => {
                source.get("expirationSeconds").within(600..=1 << 32);
                source.get("path").required();
                if source.target_is_at_least(29) {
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
    metadata::check_claim_template(template.get("metadata"));
    claims::spec(template.get("spec"));
}
