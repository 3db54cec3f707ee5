//! Fields, labels and annotations that have a successor.

use super::WarningKind::Deprecated;
use crate::builtin::values::field::Field;
use crate::builtin::values::ingress::CLASS_ANNOTATION;
use crate::builtin::values::pod::containers;
use crate::builtin::values::pod::scheduling::{PREFERRED, REQUIRED};

/// Each deprecated label of nodes, with its successor.
const NODE_LABELS: [(&str, &str); 6] = [
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
    (
        "beta.kubernetes.io/instance-type",
        "node.kubernetes.io/instance-type",
    ),
    (
        "failure-domain.beta.kubernetes.io/region",
        "topology.kubernetes.io/region",
    ),
    (
        "failure-domain.beta.kubernetes.io/zone",
        "topology.kubernetes.io/zone",
    ),
    (
        "node-role.kubernetes.io/master",
        "node-role.kubernetes.io/control-plane",
    ),
];

/// A driver that was built into Kubernetes, with the minor releases that deprecated and removed it.
const VOLUME_DRIVERS: [(&str, u16, u16); 9] = [
    ("cephfs", 28, 31),
    ("flocker", 22, 25),
    ("gitRepo", 11, 33),
    ("glusterfs", 25, 26),
    ("photonPersistentDisk", 11, 16),
    ("quobyte", 22, 25),
    ("rbd", 28, 31),
    ("scaleIO", 16, 22),
    ("storageos", 22, 25),
];

const STORAGE_CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const APPARMOR_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";

/// Warns if the field is set and the target is 1.`since` or later.
fn deprecated(field: Field<'_>, since: u16, help: &str) {
    if field.is_set() && field.target_is_at_least(since) {
        field.warn(
            Deprecated,
            format!("is deprecated since Kubernetes 1.{since}"),
            help,
        );
    }
}

/// Warns if the field has this value and the target is 1.`since` or later.
fn deprecated_value(field: Field<'_>, value: &str, since: u16, help: &str) {
    if field.text() == value && field.target_is_at_least(since) {
        field.warn(
            Deprecated,
            format!("is `{value}`, which is deprecated"),
            help,
        );
    }
}

pub fn in_object(root: Field<'_>, kind: &str) {
    let annotations = root.at(&["metadata", "annotations"]);
    let spec = root.get("spec");
    match kind {
        "Ingress" if !spec.get("ingressClassName").is_set() => {
            deprecated(
                annotations.get(CLASS_ANNOTATION),
                18,
                "set `spec.ingressClassName`",
            );
        }
        "Service" => {
            let hints = annotations.get("service.kubernetes.io/topology-aware-hints");
            deprecated(
                hints,
                27,
                "use the annotation `service.kubernetes.io/topology-mode`",
            );
            deprecated(
                spec.get("externalIPs").unless_zero(),
                36,
                "use a LoadBalancer or a Gateway",
            );
            deprecated_value(
                spec.get("trafficDistribution"),
                "PreferClose",
                35,
                "write `PreferSameZone`",
            );
        }
        "ServiceAccount" => {
            let enforce = annotations.get("kubernetes.io/enforce-mountable-secrets");
            deprecated(enforce, 32, "keep the Secrets in a namespace of their own");
        }
        "PersistentVolumeClaim" => {
            deprecated(
                annotations.get(STORAGE_CLASS_ANNOTATION),
                8,
                "set `spec.storageClassName`",
            );
        }
        "PersistentVolume" => {
            deprecated(
                annotations.get(STORAGE_CLASS_ANNOTATION),
                8,
                "set `spec.storageClassName`",
            );
            deprecated(
                annotations.get("volume.beta.kubernetes.io/mount-options"),
                31,
                "set `spec.mountOptions`",
            );
            deprecated_value(
                spec.get("persistentVolumeReclaimPolicy"),
                "Recycle",
                0,
                "use a StorageClass that provisions volumes",
            );
            volume_driver(spec);
            for term in spec
                .at(&["nodeAffinity", "required"])
                .items_of("nodeSelectorTerms")
            {
                node_requirements(term.get("matchExpressions"));
            }
        }
        "StorageClass" => {
            for term in root.items_of("allowedTopologies") {
                node_requirements(term.get("matchLabelExpressions"));
            }
        }
        "RuntimeClass" => node_labels(root.at(&["scheduling", "nodeSelector"])),
        "EndpointSlice" => deprecated_value(
            root.get("addressType"),
            "FQDN",
            26,
            "use a Service of type `ExternalName`",
        ),
        _ => {}
    }
}

/// Checks a Pod, or the template of one.
pub fn in_pod(pod: Field<'_>) {
    let spec = pod.get("spec");
    node_labels(spec.get("nodeSelector"));
    let affinity = spec.at(&["affinity", "nodeAffinity"]);
    for term in affinity.get(REQUIRED).items_of("nodeSelectorTerms") {
        node_requirements(term.get("matchExpressions"));
    }
    for weighted in affinity.items_of(PREFERRED) {
        node_requirements(weighted.at(&["preference", "matchExpressions"]));
    }
    for constraint in spec.items_of("topologySpreadConstraints") {
        let key = constraint.get("topologyKey");
        node_label(key, key.text());
    }
    for volume in spec.items_of("volumes") {
        volume_driver(volume);
    }

    // An annotation may stay beside the field, for clusters that are too old to have the field.
    let mut contexts = vec![spec.get("securityContext")];
    contexts.extend(containers(spec).map(|container| container.get("securityContext")));
    if contexts
        .iter()
        .all(|context| context.find("appArmorProfile").is_none())
    {
        for (key, annotation) in pod.at(&["metadata", "annotations"]).entries() {
            if key.starts_with(APPARMOR_PREFIX) {
                deprecated(annotation, 30, "set `securityContext.appArmorProfile`");
            }
        }
    }
}

fn node_labels(labels: Field<'_>) {
    for (key, value) in labels.entries() {
        node_label(value, key);
    }
}

fn node_requirements(requirements: Field<'_>) {
    for requirement in requirements.items() {
        let key = requirement.get("key");
        node_label(key, key.text());
    }
}

fn node_label(field: Field<'_>, label: &str) {
    if let Some((_, successor)) = NODE_LABELS.iter().find(|(old, _)| *old == label) {
        field.warn(
            Deprecated,
            format!("uses the deprecated label `{label}`, which nodes may not have"),
            format!("use `{successor}`"),
        );
    }
}

fn volume_driver(volume: Field<'_>) {
    for (key, since, removal) in VOLUME_DRIVERS {
        if let Some(source) = volume.find(key)
            && source.target_is_at_least(since)
        {
            let help = if key == "gitRepo" {
                "clone the repository in an init container"
            } else {
                "use the storage's CSI driver"
            };
            source.warn(
                Deprecated,
                format!("is deprecated, and does not work from Kubernetes 1.{removal} on"),
                help,
            );
        }
    }
}
