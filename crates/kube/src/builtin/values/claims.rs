//! The spec of a PersistentVolumeClaim, alone or as a template.

use super::field::Field;
use super::labels;
use super::shapes::SUBDOMAIN;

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
    let is_exclusive = |mode: &Field<'_>| mode.text() == "ReadWriteOncePod";
    if let (Some(exclusive), Some(other)) = (
        modes.items().find(is_exclusive),
        modes.items().find(|it| !is_exclusive(it)),
    ) {
        exclusive.reject_given(
            &[other],
            "may not be combined with another mode",
            "keep one of them",
        );
    }
    labels::selector(spec.get("selector"));
    let storage = spec.at(&["resources", "requests", "storage"]);
    match storage.amount() {
        None => storage.lack(&[], "", "a size such as `1Gi`"),
        Some(..=0) => storage.reject(
            format!("is {}, but must be above 0", storage.shown()),
            "write it like `1Gi`",
        ),
        Some(_) => {}
    }
    for class in spec.each(&["storageClassName", "volumeAttributesClassName"]) {
        class.nonzero().named(SUBDOMAIN);
    }
    spec.get("volumeMode").one_of(&["Block", "Filesystem"]);
    data_sources(spec);
}

fn data_sources(spec: Field<'_>) {
    let (source, reference) = (spec.get("dataSource"), spec.get("dataSourceRef"));
    // Alone, a claim's `dataSource` of an unknown kind is dropped.
    let is_dropped = spec.path().steps().len() == 1
        && !reference.is_set()
        && !matches!(
            (source.node.text_of("apiGroup"), source.node.text_of("kind")),
            ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
        );
    for source in [source, reference]
        .into_iter()
        .filter(|source| source.is_set() && !is_dropped)
    {
        source.requires(&["name", "kind"]);
        let group = source.get("apiGroup");
        if group.is_zero() {
            source.get("kind").one_of(&["PersistentVolumeClaim"]);
        } else if source.since(29) {
            group.named(SUBDOMAIN);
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
