//! Namespace, Lease and RuntimeClass, which have few rules each.

use super::checks::unique_by;
use super::field::Field;
use super::formats::{LABEL, QUALIFIED, TextFormat, ensure, text_format};
use super::pod::{resources, scheduling};
use super::{labels, metadata};
use crdvet_base::names::NameCheck;

const STANDARD_VERSION: TextFormat = text_format(
    standard_version,
    "write `latest`, or a release like `v1.34`",
);

pub fn namespace(root: Field<'_>) {
    for finalizer in root.get("spec").items_of("finalizers") {
        metadata::finalizer_has_domain(finalizer.has_format(QUALIFIED));
    }
    // The admission plugin `PodSecurity` is on by default since 1.23.
    if root.target_is_at_least(23) {
        pod_security_labels(root.at(&["metadata", "labels"]));
    }
}

fn pod_security_labels(labels: Field<'_>) {
    for (key, value) in labels.entries() {
        match key.strip_prefix("pod-security.kubernetes.io/") {
            Some("enforce" | "audit" | "warn") => {
                value.one_of(&["privileged", "baseline", "restricted"]);
            }
            Some("enforce-version" | "audit-version" | "warn-version") => {
                value.has_format(STANDARD_VERSION);
            }
            _ => {}
        }
    }
}

fn standard_version(text: &str) -> NameCheck {
    let minor = text.strip_prefix("v1.").unwrap_or_default();
    let is_release = minor
        .parse::<u64>()
        .is_ok_and(|number| number.to_string() == minor);
    ensure(
        is_release || text == "latest",
        "it names no version of the Pod Security Standards",
    )
}

pub fn lease(root: Field<'_>) {
    let spec = root.get("spec");
    spec.get("leaseDurationSeconds").at_least(1);
    spec.not_negative(&["leaseTransitions"]);
}

pub fn runtime_class(root: Field<'_>) {
    root.get("handler").required().has_format(LABEL);
    resources::amounts(
        root.at(&["overhead", "podFixed"]).entries(),
        resources::RESOURCE,
    );
    let placement = root.get("scheduling");
    labels::labels(placement.get("nodeSelector"));
    let mut tolerations = Vec::new();
    for toleration in placement.items_of("tolerations") {
        scheduling::toleration(toleration);
        let identity =
            ["key", "operator", "value", "effect"].map(|key| toleration.node.text_of(key));
        tolerations.push((toleration, identity));
    }
    unique_by(tolerations.into_iter(), |_| "the taint".to_owned());
}
