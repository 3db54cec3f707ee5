//! Builds the Deployments, ServiceAccounts and roles of the CSV's install strategy.

use std::collections::HashSet;

use super::tree::{self, map};
use super::{Built, Origin, RBAC_API_VERSION, Source, service_ports};
use crate::bundle::fields::{entries, field, items, text};
use crate::bundle::{Csv, decode};
use crdvet_yaml::{Entry, Node};

const POD_ANNOTATIONS: &str = "spec.template.metadata.annotations";

/// Each inherited annotation is copied into each Deployment, so their number is limited.
const MAX_INHERITED_ANNOTATIONS: usize = 100;

struct CertificateVolume {
    name: &'static str,
    mount_path: &'static str,
}

/// The volumes that OLM adds to a Deployment that serves a webhook or an API
/// (`AddDefaultCertVolumeAndVolumeMounts`).
const CERTIFICATE_VOLUMES: [CertificateVolume; 2] = [
    CertificateVolume {
        name: "apiservice-cert",
        mount_path: "/apiserver.local.config/certificates",
    },
    CertificateVolume {
        name: "webhook-cert",
        mount_path: "/tmp/k8s-webhook-server/serving-certs",
    },
];

/// Builds a Deployment for each entry of `deployments`, as OLM's `deploymentForSpec` does.
pub fn deployments(csv: Csv<'_>) -> Vec<Built<'_>> {
    // OLM copies all of the CSV's annotations to each pod. Only Kubernetes' own are copied here,
    // since the server reads no others.
    let inherited_annotations: Vec<_> = entries(csv.root, "metadata.annotations")
        .iter()
        .filter(|annotation| annotation.key.contains("kubernetes.io/"))
        .take(MAX_INHERITED_ANNOTATIONS)
        .collect();
    let serving_deployments: HashSet<_> = service_ports(csv)
        .iter()
        .map(|port| port.deployment)
        .collect();

    let mut deployments = Vec::new();
    for entry in csv.deployments() {
        let mut deployment = deployment_as_written(entry);
        deployment.set("spec.revisionHistoryLimit", 1.into());
        for annotation in &inherited_annotations {
            add_pod_annotation(&mut deployment, annotation);
        }
        if let Some(pod) = tree::get_or_insert(&mut deployment.object, "spec.template.spec") {
            for container in tree::items_mut(pod, "containers") {
                override_condition_variable(container);
            }
            if serving_deployments.contains(text(entry, "name")) {
                for volume in &CERTIFICATE_VOLUMES {
                    add_certificate_volume(pod, volume);
                }
            }
        }
        deployments.push(deployment);
    }
    deployments
}

/// Builds a Deployment that has the fields of the CSV's entry, and nothing that OLM adds.
fn deployment_as_written(entry: &Node) -> Built<'_> {
    let mut deployment = Built::new(Source::Strategy, entry, "apps/v1", "Deployment");
    let mut decoded = decode::respelled(entry, "spec.install.spec.deployments");
    for (path, entry_key) in [
        ("metadata.name", "name"),
        ("metadata.labels", "label"),
        ("spec", "spec"),
    ] {
        if let Some(value) = tree::take_child(&mut decoded, entry_key) {
            deployment.set(path, value);
        }
        deployment.set_origin(path, Origin::copied(entry, entry_key));
    }
    deployment
}

/// Copies an annotation of the CSV to the Deployment's pod template.
fn add_pod_annotation<'b>(deployment: &mut Built<'b>, annotation: &'b Entry) {
    let Some(annotations) = tree::get_or_insert(&mut deployment.object, POD_ANNOTATIONS) else {
        return;
    };
    if annotations.is_null() {
        *annotations = map([]);
    }
    if let Some(annotations) = annotations.as_map_mut() {
        annotations.insert(&annotation.key, annotation.value.text().into());
    }
    // The key has dots of its own, so it cannot be part of a path for `set_origin`.
    let mut path = tree::steps(POD_ANNOTATIONS);
    path.push((*annotation.key).into());
    deployment
        .origins
        .insert(path, Origin::copied(&annotation.value, ""));
}

/// OLM sets `OPERATOR_CONDITION_NAME` itself, so the server never sees what the container has for
/// it.
fn override_condition_variable(container: &mut Node) {
    const NAME: &str = "OPERATOR_CONDITION_NAME";
    for variable in tree::items_mut(container, "env") {
        if variable.text_of("name") == NAME {
            *variable = map([("name", NAME.into())]);
        }
    }
}

/// Adds the volume to a pod, in place of one with the same name, and mounts it in each container.
/// Init containers get no mount. This mirrors OLM's `addCertVolumeAndVolumeMount`.
fn add_certificate_volume(pod: &mut Node, certificate: &CertificateVolume) {
    let volume = map([
        ("name", certificate.name.into()),
        ("secret", map([("secretName", "certificate".into())])),
    ]);
    let existing = tree::items_mut(pod, "volumes")
        .iter_mut()
        .find(|existing| existing.text_of("name") == certificate.name);
    match existing {
        Some(existing) => *existing = volume,
        None => tree::append(pod, "volumes", volume),
    }
    for container in tree::items_mut(pod, "containers") {
        mount_certificate(container, certificate);
    }
}

/// Mounts the volume in a container. A mount that has its name stays, and one at its path is
/// replaced.
fn mount_certificate(container: &mut Node, certificate: &CertificateVolume) {
    let mount = map([
        ("name", certificate.name.into()),
        ("mountPath", certificate.mount_path.into()),
    ]);
    for existing in tree::items_mut(container, "volumeMounts") {
        if existing.text_of("name") == certificate.name {
            return;
        }
        if existing.text_of("mountPath") == certificate.mount_path {
            *existing = mount;
            return;
        }
    }
    tree::append(container, "volumeMounts", mount);
}

/// Builds the ServiceAccounts, Roles and ClusterRoles of OLM's `RBACForClusterServiceVersion`. The
/// bindings are left out, since they hold only the names of an account and a role.
pub fn accounts_and_roles(csv: Csv<'_>) -> Vec<Built<'_>> {
    let mut objects = Vec::new();
    let mut account_names = HashSet::new();
    for (role_kind, list_path) in [
        ("Role", "spec.install.spec.permissions"),
        ("ClusterRole", "spec.install.spec.clusterPermissions"),
    ] {
        for permission in items(csv.root, list_path) {
            if account_names.insert(text(permission, "serviceAccountName")) {
                objects.push(service_account(permission));
            }
            if field(permission, "rules").is_some() {
                objects.push(role(permission, role_kind, list_path));
            }
        }
    }
    objects
}

fn service_account(permission: &Node) -> Built<'_> {
    let mut account = Built::new(Source::Strategy, permission, "v1", "ServiceAccount");
    account.set(
        "metadata.name",
        text(permission, "serviceAccountName").into(),
    );
    account.set_origin(
        "metadata.name",
        Origin::copied(permission, "serviceAccountName"),
    );
    account
}

/// Builds the role for an entry of the CSV's list at `list_path`.
fn role<'b>(permission: &'b Node, kind: &str, list_path: &str) -> Built<'b> {
    let mut role = Built::new(Source::Strategy, permission, RBAC_API_VERSION, kind);
    role.set("metadata.name", "generated".into());
    let mut decoded = decode::respelled(permission, list_path);
    if let Some(rules) = tree::take_child(&mut decoded, "rules") {
        role.set("rules", rules);
    }
    role
}
