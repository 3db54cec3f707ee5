//! An object's own `metadata`, and that of a template in it.

use super::field::Field;
use super::shapes::{self, Name};
use crate::admit::metadata::{check_contents, check_names};
use crate::admit::{Violation, ViolationKind};
use crate::builtin::tables::BuiltIn;
use crdvet_yaml::Step;

pub fn check(root: Field<'_>, kind: &BuiltIn<'_>) {
    // A review is a question to the server, and is not stored.
    if kind.kind.ends_with("Review") {
        return;
    }
    let (metadata, shape) = (root.get("metadata"), name_shape(root, kind));
    if metadata.get("generateName").is_zero() {
        metadata.get("name").required();
    }
    for violation in check_names(metadata.node, &metadata.path(), shape.check) {
        root.report(violation.help(shape.help), &[]);
    }
    // The server clears the namespace of an object that has none.
    if kind.is_namespaced {
        metadata.get("namespace").nonzero().named(shapes::LABEL);
    }
    contents(metadata, |_| true);
    // The server sets the generation of the other kinds that have rules here.
    if matches!(
        kind.kind,
        "ConfigMap" | "Secret" | "Service" | "ServiceAccount"
    ) || kind.group().starts_with("rbac.")
    {
        metadata.not_negative(&["generation"]);
    }
    if has_kubernetes_finalizers(kind) {
        let is_known = |name: &str| {
            name.contains('/') || ["kubernetes", "orphan", "foregroundDeletion"].contains(&name)
        };
        for finalizer in metadata
            .items_of("finalizers")
            .filter(|it| !is_known(it.text()))
        {
            let predicate = format!(
                "is {}, but a finalizer of your own needs a domain",
                finalizer.shown()
            );
            finalizer.reject(predicate, "write it like `example.com/my-finalizer`");
        }
    }
}

/// The labels and annotations of a template. The server reads no more of its `metadata`.
pub fn check_template(metadata: Field<'_>) {
    contents(metadata, |key| matches!(key, "labels" | "annotations"));
}

fn contents(metadata: Field<'_>, is_checked: fn(&str) -> bool) {
    if metadata.is_zero() {
        return;
    }
    let path = metadata.path();
    for violation in check_contents(metadata.node, &path) {
        let help = match violation.path.steps().get(path.steps().len()) {
            Some(Step::Key(key)) if !is_checked(key) => continue,
            Some(Step::Key(key)) if key == "finalizers" => shapes::QUALIFIED.help,
            _ => {
                "give each owner its `apiVersion`, `kind`, `name` and `uid`, and make one the controller at most"
            }
        };
        let help = violation
            .help
            .clone()
            .or_else(|| (violation.kind != ViolationKind::Limit).then(|| help.into()));
        metadata.report(Violation { help, ..violation }, &[]);
    }
}

fn name_shape(root: Field<'_>, kind: &BuiltIn<'_>) -> Name {
    match kind.kind {
        "Namespace" => shapes::LABEL,
        "StatefulSet" if root.since(27) => shapes::LABEL,
        // A release after the newest server that was asked lets the name start with a digit.
        "Service" if root.since(35) => shapes::LABEL,
        "Service" => shapes::LETTER_LABEL,
        "APIService"
        | "Binding"
        | "CSIDriver"
        | "CSINode"
        | "CSIStorageCapacity"
        | "CertificateSigningRequest"
        | "ClusterRole"
        | "ClusterRoleBinding"
        | "ClusterTrustBundle"
        | "Event"
        | "IPAddress"
        | "LeaseCandidate"
        | "PodDisruptionBudget"
        | "Role"
        | "RoleBinding"
        | "StorageVersion" => shapes::SEGMENT,
        _ => shapes::SUBDOMAIN,
    }
}

/// Whether the kind's finalizers must be Kubernetes' own or have a domain.
fn has_kubernetes_finalizers(kind: &BuiltIn<'_>) -> bool {
    let stem = kind.group().split('.').next().unwrap_or_default();
    matches!(
        stem,
        "" | "apps" | "autoscaling" | "batch" | "rbac" | "scheduling"
    ) && !matches!(kind.kind, "Event" | "Binding")
        || matches!(kind.kind, "Ingress" | "NetworkPolicy" | "StorageClass")
}
