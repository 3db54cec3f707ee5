//! What the server adds to a Pod itself, and not to the template of one.

use super::prepare::{add_once, copy_missing_entries, set_if_absent};
use super::{RANDOM_SUFFIX, unknown};
use crate::builtin::defaults::literal;
use crate::builtin::values::is_zero;
use crdvet_yaml::{Node, Value};
use serde_json::json;

const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

/// Does the work of the admission plugins `ServiceAccount`, `DefaultTolerationSeconds` and
/// `Priority`. The account is taken to have no settings of its own.
pub fn admit(pod: &mut Node) {
    let Some(spec) = pod.at_mut(&["spec"]) else {
        return;
    };
    set_if_absent(spec, &["enableServiceLinks"], Value::Bool(true).into());
    if spec
        .get("serviceAccountName")
        .or(spec.get("serviceAccount"))
        .is_none()
    {
        spec.set_at(&["serviceAccountName"], "default".into());
    }
    if spec
        .get("automountServiceAccountToken")
        .and_then(Node::as_bool)
        != Some(false)
    {
        mount_token(spec);
    }
    for taint in [
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
    ] {
        let is_tolerated = spec.items_of("tolerations").iter().any(|toleration| {
            ["", taint].contains(&toleration.text_of("key"))
                && matches!(toleration.text_of("effect"), "" | "NoExecute")
        });
        if !is_tolerated {
            let toleration = json!({"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
            add_once(spec, &["tolerations"], literal(&toleration));
        }
    }
    if spec.get("priorityClassName").is_none() {
        spec.set_at(&["priority"], 0.into());
        set_if_absent(spec, &["preemptionPolicy"], "PreemptLowerPriority".into());
    } else {
        set_if_absent(spec, &["priority"], unknown());
        set_if_absent(spec, &["preemptionPolicy"], unknown());
    }
}

fn mount_token(spec: &mut Node) {
    let name = format!("kube-api-access-{RANDOM_SUFFIX}");
    let mut is_mounted = false;
    for list in CONTAINER_LISTS {
        for container in spec.items_at_mut(&[list]) {
            let mounts = container.items_of("volumeMounts");
            if mounts
                .iter()
                .all(|mount| mount.text_of("mountPath") != TOKEN_FOLDER)
            {
                let mount = json!({"name": name, "readOnly": true, "mountPath": TOKEN_FOLDER});
                add_once(container, &["volumeMounts"], literal(&mount));
                is_mounted = true;
            }
        }
    }
    if is_mounted {
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
        ]);
        add_once(
            spec,
            &["volumes"],
            literal(&json!({"name": name, "projected": {"sources": sources}})),
        );
    }
}

/// Mirrors `SetDefaults_Pod`: a limit is also the request, and on the host's network a port is the
/// host's too.
pub fn default_resources_and_ports(pod: &mut Node) {
    let Some(spec) = pod.at_mut(&["spec"]) else {
        return;
    };
    // The requests of the pod as a whole come from the sum of its containers'.
    if spec.at(&["resources", "limits"]).is_some() {
        spec.set_at(&["resources", "requests"], unknown());
    }
    let is_on_host_network = spec.flag_of("hostNetwork");
    for list in CONTAINER_LISTS {
        for container in spec.items_at_mut(&[list]) {
            if let Some(resources) = container.at_mut(&["resources"]) {
                copy_missing_entries(resources, "limits", "requests");
            }
            if is_on_host_network {
                default_host_ports(container);
            }
        }
    }
}

fn default_host_ports(container: &mut Node) {
    for port in container.items_at_mut(&["ports"]) {
        if port.get("hostPort").is_none_or(is_zero)
            && let Some(number) = port.get("containerPort").cloned()
        {
            port.set_at(&["hostPort"], number);
        }
    }
}
