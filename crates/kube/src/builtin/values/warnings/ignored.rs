//! Fields that have no effect, or not the one that they seem to have.

use super::WarningKind::Ignored;
use crate::builtin::values::field::Field;
use crate::builtin::values::pod::containers;
use crate::builtin::values::pod::scheduling::{PREFERRED, REQUIRED};

const SECCOMP_POD_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";
const SECCOMP_CONTAINER_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";

/// Warns if the field is set. `when` says when it has no effect.
fn ignored(field: Field<'_>, when: &str, help: &str) {
    if !field.is_zero() {
        field.warn(Ignored, format!("has no effect {when}"), help);
    }
}

pub fn in_object(root: Field<'_>, kind: &str) {
    let spec = root.get("spec");
    match kind {
        "Service" => service(spec),
        "PersistentVolumeClaim" => whole_bytes(spec.get("resources"), &["storage"]),
        "StatefulSet" => {
            for claim in spec.items_of("volumeClaimTemplates") {
                whole_bytes(claim.at(&["spec", "resources"]), &["storage"]);
            }
        }
        _ => {}
    }
}

fn service(spec: Field<'_>) {
    if spec.get("type").text() == "ExternalName" {
        ignored(
            spec.get("externalIPs"),
            "when `type` is `ExternalName`",
            "remove it",
        );
        return;
    }
    ignored(
        spec.get("externalName"),
        "unless `type` is `ExternalName`",
        "remove it, or set that type",
    );
    if spec.get("clusterIP").text() == "None" {
        for field in spec.set_fields(&["externalIPs", "loadBalancerIP", "sessionAffinity"]) {
            if field.text() != "None" {
                ignored(field, "in a headless Service", "remove it");
            }
        }
    }
}

/// Checks a Pod, or the template of one.
pub fn in_pod(pod: Field<'_>) {
    let spec = pod.get("spec");
    if let Some(annotations) = pod.get("metadata").find("annotations") {
        dead_annotations(annotations, spec);
    }
    for container in containers(spec) {
        whole_bytes(container.get("resources"), &["memory", "ephemeral-storage"]);
        for port in container.items_of("ports") {
            if port.get("hostPort").is_zero() && !spec.get("hostNetwork").is_true() {
                ignored(
                    port.get("hostIP"),
                    "without `hostPort`",
                    "remove it, or add `hostPort`",
                );
            }
        }
    }
    for secret in spec.items_of("imagePullSecrets") {
        if secret.get("name").is_zero() {
            secret.warn(Ignored, "names no Secret", "give it a `name`, or remove it");
        }
    }
    let grace = spec.get("terminationGracePeriodSeconds");
    if grace.int().is_some_and(i64::is_negative) {
        grace.warn(
            Ignored,
            "is negative, which counts as 1",
            "make it 0 or more",
        );
    }

    for constraint in spec.items_of("topologySpreadConstraints") {
        selects_pods(constraint);
    }
    for affinity in spec
        .get("affinity")
        .set_fields(&["podAffinity", "podAntiAffinity"])
    {
        for term in affinity.items_of(REQUIRED) {
            selects_pods(term);
        }
        for weighted in affinity.items_of(PREFERRED) {
            selects_pods(weighted.get("podAffinityTerm"));
        }
    }
}

fn selects_pods(term: Field<'_>) {
    if term.is_set() && term.find("labelSelector").is_none() {
        term.warn(
            Ignored,
            "has no `labelSelector`, so it matches no pod",
            "add a `labelSelector` for the pods that you mean",
        );
    }
}

fn dead_annotations<'a>(annotations: Field<'a>, spec: Field<'a>) {
    const LONG_DEAD: &str = "in any supported version";
    ignored_key(
        annotations.get("scheduler.alpha.kubernetes.io/critical-pod"),
        LONG_DEAD,
        "set `priorityClassName`",
    );
    for sysctls in annotations.set_fields(&[
        "security.alpha.kubernetes.io/sysctls",
        "security.alpha.kubernetes.io/unsafe-sysctls",
    ]) {
        ignored_key(sysctls, LONG_DEAD, "set `securityContext.sysctls`");
    }

    // An annotation may stay beside the field, for clusters that are too old to have the field.
    let has_profile =
        |holder: Field<'_>| holder.at(&["securityContext", "seccompProfile"]).is_set();
    if !spec.target_is_at_least(27) || has_profile(spec) || containers(spec).any(has_profile) {
        return;
    }
    for (key, annotation) in annotations.entries() {
        if key == SECCOMP_POD_ANNOTATION || key.starts_with(SECCOMP_CONTAINER_PREFIX) {
            ignored_key(
                annotation,
                "since Kubernetes 1.27",
                "set `securityContext.seccompProfile`",
            );
        }
    }
}

/// As [`ignored`], for an annotation whose value may well be empty.
fn ignored_key(annotation: Field<'_>, when: &str, help: &str) {
    if annotation.is_set() {
        annotation.warn(Ignored, format!("has no effect {when}"), help);
    }
}

/// Warns of a request or a limit that is not a whole number of bytes. `128m` for `128Mi` is the
/// usual cause.
fn whole_bytes(resources: Field<'_>, names: &[&str]) {
    for amounts in resources.set_fields(&["requests", "limits"]) {
        for amount in amounts.set_fields(names) {
            if amount
                .amount()
                .is_none_or(|thousandths| thousandths % 1000 == 0)
            {
                continue;
            }
            let help = if amount.text().ends_with('m') {
                "`m` means thousandths; for megabytes, write `M` or `Mi`"
            } else {
                "write a whole number of a smaller unit, such as `Mi`"
            };
            amount.warn(
                Ignored,
                format!("is {}, which is no whole number of bytes", amount.shown()),
                help,
            );
        }
    }
}
