//! An object's own `metadata`, and that of a template in it.

use super::field::Field;
use super::formats::{self, TextFormat};
use crate::admit::ViolationKind;
use crate::admit::metadata::{check_contents, check_names};
use crate::builtin::tables::BuiltIn;
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::Step;

pub fn check(root: Field<'_>, kind: &BuiltIn<'_>, kube: KubeVersion) {
    // A review is a question to the server, and is not stored.
    if kind.kind.ends_with("Review") {
        return;
    }
    let metadata = root.get("metadata");
    let format = name_format(root, kind);
    // The server makes up a name for a LimitRange that has none.
    if metadata.get("generateName").is_zero() && kind.kind != "LimitRange" {
        metadata.get("name").required();
    }
    for violation in check_names(metadata.node, &metadata.path(), format.check) {
        root.report(violation.help(format.help), &[]);
    }
    // The server clears the namespace of an object that has none.
    if kind.is_namespaced {
        metadata
            .get("namespace")
            .unless_zero()
            .has_format(formats::LABEL);
    }
    contents(metadata, |_| true);
    // Where it counts generations, the server overwrites this one before it validates. Which kinds
    // those are is known only for the ones that have rules.
    if super::rules_of(kind).is_some() && !kind.counts_generations(kube) {
        metadata.not_negative(&["generation"]);
    }
    if restricts_finalizers(kind) {
        for finalizer in metadata.items_of("finalizers") {
            finalizer_has_domain(finalizer);
        }
    }
}

/// Requires a finalizer to have a domain, unless it is one of Kubernetes' own.
pub fn finalizer_has_domain(finalizer: Field<'_>) {
    let name = finalizer.text();
    if !name.contains('/') && !matches!(name, "kubernetes" | "orphan" | "foregroundDeletion") {
        let predicate = format!(
            "is {}, but a finalizer of your own needs a domain",
            finalizer.shown()
        );
        finalizer.reject(predicate, "write it like `example.com/my-finalizer`");
    }
}

/// The labels and annotations of a template. The server reads no more of its `metadata`.
pub fn check_template(metadata: Field<'_>) {
    contents(metadata, |key| matches!(key, "labels" | "annotations"));
}

/// The `metadata` in the template of a claim, which may have only labels and annotations.
pub fn check_claim_template(metadata: Field<'_>) {
    check_template(metadata);
    for (key, field) in metadata.entries() {
        if key != "labels" && key != "annotations" {
            field
                .unless_zero()
                .forbidden_given(&[], "in the template of a claim");
        }
    }
}

fn contents(metadata: Field<'_>, is_checked: fn(&str) -> bool) {
    if metadata.is_zero() {
        return;
    }
    let path = metadata.path();
    for mut violation in check_contents(metadata.node, &path) {
        let help = match violation.path.steps().get(path.steps().len()) {
            Some(Step::Key(key)) if !is_checked(key) => continue,
            Some(Step::Key(key)) if key == "finalizers" => formats::QUALIFIED.help,
            _ => {
                "give each owner its `apiVersion`, `kind`, `name` and `uid`, and make one the controller at most"
            }
        };
        if violation.help.is_none() && violation.kind != ViolationKind::Limit {
            violation.help = Some(help.into());
        }
        metadata.report(violation, &[]);
    }
}

fn name_format(root: Field<'_>, kind: &BuiltIn<'_>) -> TextFormat {
    match kind.kind {
        "Namespace" => formats::LABEL,
        "StatefulSet" if root.target_is_at_least(27) => formats::LABEL,
        "Service" => formats::service_name(root.kube()),
        "CSIDriver" if root.target_is_at_least(33) => formats::SUBDOMAIN,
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
        | "StorageVersion" => formats::SEGMENT,
        _ => formats::SUBDOMAIN,
    }
}

/// Whether the kind's finalizers must be Kubernetes' own or have a domain.
fn restricts_finalizers(kind: &BuiltIn<'_>) -> bool {
    let group = kind.group().split('.').next().unwrap_or_default();
    match kind.kind {
        "Event" | "Binding" => false,
        "Ingress" | "IngressClass" | "NetworkPolicy" => true,
        _ => matches!(
            group,
            "" | "apps"
                | "autoscaling"
                | "batch"
                | "discovery"
                | "flowcontrol"
                | "rbac"
                | "resource"
                | "scheduling"
                | "storage"
        ),
    }
}
