//! The spec of a PersistentVolumeClaim, alone or as a template.

use super::field::Field;
use super::formats::SUBDOMAIN;
use super::labels;

pub fn spec(spec: Field<'_>) {
    let modes = spec.get("accessModes").required();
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

fn data_sources(spec: Field<'_>) {
    let source = spec.get("dataSource");
    let reference = spec.get("dataSourceRef");
    // In a claim itself, though not in a template, the server drops a lone `dataSource` of an
    // unknown kind.
    let is_claim_itself = spec.path().steps().len() == 1;
    let is_known_kind = matches!(
        (source.node.text_of("apiGroup"), source.node.text_of("kind")),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if is_claim_itself && !reference.is_set() && !is_known_kind {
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
