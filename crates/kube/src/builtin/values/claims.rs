//! The spec of a PersistentVolumeClaim, alone or as a template.

use super::field::Field;
use super::formats::SUBDOMAIN;
use super::labels;
use crdvet_yaml::{ABSENT, Node};

/// Checks the `accessModes` of a claim or of a volume.
pub fn access_modes(modes: Field<'_>) {
    modes.required();
    for mode in modes.items() {
        mode.one_of(&[
            "ReadWriteOnce",
            "ReadOnlyMany",
            "ReadWriteMany",
            "ReadWriteOncePod",
        ]);
    }
    if let Some(exclusive) = modes.items().find(|mode| mode.text() == "ReadWriteOncePod")
        && let Some(other) = modes.items().find(|mode| mode.text() != "ReadWriteOncePod")
    {
        exclusive.reject_given(
            &[other],
            "may not be combined with another mode",
            "keep one of them",
        );
    }
}

pub fn spec(spec: Field<'_>) {
    access_modes(spec.get("accessModes"));
    labels::selector(spec.get("selector"));
    let storage = spec.at(&["resources", "requests", "storage"]);
    match storage.amount() {
        None => storage.report_missing(&[], "", "a size such as `1Gi`"),
        Some(..=0) => storage.reject(
            format!("is {}, but must be above 0", storage.shown()),
            "write it like `1Gi`",
        ),
        Some(_) => {}
    }
    for class in spec.set_fields(&["storageClassName", "volumeAttributesClassName"]) {
        class.unless_zero().has_format(SUBDOMAIN);
    }
    spec.get("volumeMode").one_of(&["Block", "Filesystem"]);
    data_sources(spec);
}

/// Whether the spec has no `dataSourceRef`, and a `dataSource` of an unknown kind at most. The server
/// drops that from a claim itself, though not from a template.
pub fn drops_data_source(spec: &Node) -> bool {
    let source = spec.get("dataSource").unwrap_or(&ABSENT);
    let is_known_kind = matches!(
        (source.text_of("apiGroup"), source.text_of("kind")),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    spec.get("dataSourceRef").is_none() && !is_known_kind
}

fn data_sources(spec: Field<'_>) {
    let source = spec.get("dataSource");
    let reference = spec.get("dataSourceRef");
    let is_claim_itself = spec.path().steps().len() == 1;
    if is_claim_itself && drops_data_source(spec.node) {
        return;
    }
    for source in [source, reference] {
        if !source.is_set() {
            continue;
        }
        source.requires(&["name", "kind"]);
        let group = source.get("apiGroup");
        if group.is_zero() {
            source.get("kind").one_of(&["PersistentVolumeClaim"]);
        } else if source.target_is_at_least(29) {
            group.has_format(SUBDOMAIN);
        }
    }
    if source.is_set() && reference.is_set() && source.node != reference.node {
        source.reject_given(
            &[source, reference],
            "differs from `dataSourceRef`",
            "keep only `dataSourceRef`",
        );
    }
}
