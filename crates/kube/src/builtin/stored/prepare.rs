//! What the server changes in an object of one kind, beyond the defaults of single fields.
//!
//! This mirrors `PrepareForCreate` of each kind's strategy, and the admission plugins that are on by
//! default. The cluster is taken to have no default StorageClass, IngressClass or LimitRange.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Moment, Storage, pod, unknown};
use crate::builtin::defaults::{empty_object, literal};
use crate::builtin::tables::BuiltIn;
use crate::builtin::values::{GENERATED_LABELS, drops_data_source, is_zero};
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::{ABSENT, Node, Value};
use serde_json::json;

/// Makes the changes whose results get defaults of their own.
pub fn before_defaults(object: &mut Node, kind: &str) {
    match kind {
        "HorizontalPodAutoscaler" => {
            if let Some(behavior) = object.at_mut(&["spec", "behavior"]) {
                let doubling = json!({"type": "Percent", "value": 100, "periodSeconds": 15});
                let four_pods = json!({"type": "Pods", "value": 4, "periodSeconds": 15});
                set_if_absent(
                    behavior,
                    &["scaleUp", "stabilizationWindowSeconds"],
                    0.into(),
                );
                set_if_absent(
                    behavior,
                    &["scaleUp", "policies"],
                    literal(&json!([four_pods, doubling])),
                );
                set_if_absent(
                    behavior,
                    &["scaleDown", "policies"],
                    literal(&json!([doubling])),
                );
            }
        }
        "Pod" => pod::admit(object),
        "StatefulSet" => {
            for claim in object.items_at_mut(&["spec", "volumeClaimTemplates"]) {
                claim.remove_at(&["apiVersion"]);
                claim.remove_at(&["kind"]);
            }
        }
        _ => {}
    }
}

/// Mirrors `dropContainerRestartRules`. Before 1.34 the server rejects these policies, and from 1.35
/// it keeps them.
pub fn drop_restart_policies(object: &mut Node, kind: &BuiltIn<'_>, kube: KubeVersion) {
    if kube.minor() != 34 {
        return;
    }
    let Some(template) = kind
        .pod_template_keys()
        .and_then(|keys| object.at_mut(keys))
    else {
        return;
    };
    for container in template.items_at_mut(&["spec", "containers"]) {
        container.remove_at(&["restartPolicy"]);
    }
    for container in template.items_at_mut(&["spec", "initContainers"]) {
        if container.text_of("restartPolicy") != "Always" {
            container.remove_at(&["restartPolicy"]);
        }
    }
}

pub fn for_storage(object: &mut Node, kind: &str, storage: &Storage<'_>) {
    let is_created = matches!(storage.moment, Moment::Created);
    match kind {
        "DaemonSet" => {
            let generation = if is_created { "1".into() } else { unknown() };
            object.set_at(
                &[
                    "metadata",
                    "annotations",
                    "deprecated.daemonset.template.generation",
                ],
                generation,
            );
        }
        "Job" => job(object),
        "LimitRange" => {
            for limit in object.items_at_mut(&["spec", "limits"]) {
                if limit.text_of("type") == "Container" {
                    copy_missing_entries(limit, "max", "default");
                    copy_missing_entries(limit, "default", "defaultRequest");
                    copy_missing_entries(limit, "min", "defaultRequest");
                }
            }
        }
        "Namespace" => {
            let name = object
                .at(&["metadata", "name"])
                .cloned()
                .unwrap_or_else(unknown);
            object.set_at(&["metadata", "labels", "kubernetes.io/metadata.name"], name);
            add_once(object, &["spec", "finalizers"], "kubernetes".into());
        }
        "PersistentVolume" => {
            add_once(
                object,
                &["metadata", "finalizers"],
                "kubernetes.io/pv-protection".into(),
            );
            object.set_at(&["status", "lastPhaseTransitionTime"], unknown());
        }
        "PersistentVolumeClaim" => claim(object),
        "Pod" => {
            pod::default_resources_and_ports(object);
            if is_created {
                object.set_at(&["status", "phase"], "Pending".into());
                object.set_at(&["status", "qosClass"], unknown());
            }
        }
        "ReplicationController" => inherit_labels(object),
        "ServiceAccount" => {
            for secret in object.items_at_mut(&["secrets"]) {
                if let Some(fields) = secret.as_map_mut() {
                    fields.retain(|key, _| key == "name");
                }
            }
        }
        "EndpointSlice" => {
            for endpoint in object.items_at_mut(&["endpoints"]) {
                endpoint.remove_at(&["deprecatedTopology"]);
            }
        }
        "VolumeAttributesClass" => add_once(
            object,
            &["metadata", "finalizers"],
            "kubernetes.io/vac-protection".into(),
        ),
        "Node" if is_created => {
            let taint = json!({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"});
            add_once(object, &["spec", "taints"], literal(&taint));
        }
        "Secret" => secret(object),
        "Service" => service(object),
        _ => {}
    }
}

pub fn set_if_absent(object: &mut Node, keys: &[&str], value: Node) {
    if object.at(keys).is_none() {
        object.set_at(keys, value);
    }
}

/// Appends the item to the list under the keys, unless it is there already.
pub fn add_once(object: &mut Node, keys: &[&str], item: Node) {
    set_if_absent(object, keys, Value::List(Vec::new()).into());
    if let Some(Node {
        value: Value::List(items),
        ..
    }) = object.at_mut(keys)
        && !items.contains(&item)
    {
        items.push(item);
    }
}

/// Gives the map under `to` each entry of the map under `from` whose key it lacks.
pub fn copy_missing_entries(object: &mut Node, from: &str, to: &str) {
    let source = object.get(from).cloned().unwrap_or_else(empty_object);
    for entry in source.entries() {
        set_if_absent(object, &[to, &entry.key], entry.value.clone());
    }
}

/// Gives an object without labels those of its pod template.
fn inherit_labels(object: &mut Node) {
    let has_no_labels = object
        .at(&["metadata", "labels"])
        .is_none_or(|labels| !labels.is_null() && is_zero(labels));
    if has_no_labels
        && let Some(labels) = object
            .at(&["spec", "template", "metadata", "labels"])
            .cloned()
    {
        object.set_at(&["metadata", "labels"], labels);
    }
}

fn job(job: &mut Node) {
    let has_template_labels = job
        .at(&["spec", "template", "metadata", "labels"])
        .is_some();
    let has_manual_selector = job
        .get("spec")
        .is_some_and(|spec| spec.flag_of("manualSelector"));
    if !has_manual_selector {
        let name = job
            .at(&["metadata", "name"])
            .cloned()
            .unwrap_or_else(unknown);
        for label in GENERATED_LABELS {
            let value = if label.ends_with("job-name") {
                name.clone()
            } else {
                unknown()
            };
            job.set_at(&["spec", "template", "metadata", "labels", label], value);
        }
        job.set_at(
            &[
                "spec",
                "selector",
                "matchLabels",
                "batch.kubernetes.io/controller-uid",
            ],
            unknown(),
        );
    }
    // The Job shares one map with its template, so it gets the generated labels too.
    if has_template_labels {
        inherit_labels(job);
    }
}

fn claim(claim: &mut Node) {
    add_once(
        claim,
        &["metadata", "finalizers"],
        "kubernetes.io/pvc-protection".into(),
    );
    if claim.get("spec").is_some_and(drops_data_source) {
        claim.remove_at(&["spec", "dataSource"]);
    }
    for (from, to) in [
        ("dataSource", "dataSourceRef"),
        ("dataSourceRef", "dataSource"),
    ] {
        if let Some(source) = claim.at(&["spec", from]).cloned() {
            set_if_absent(claim, &["spec", to], source);
        }
    }
}

fn secret(secret: &mut Node) {
    let plain = secret
        .get("stringData")
        .cloned()
        .unwrap_or_else(empty_object);
    if plain.is_null() {
        secret.set_at(&["data"], unknown());
    }
    for entry in plain.entries() {
        let encoded = match entry.value.as_str() {
            Some(text) => STANDARD.encode(text).as_str().into(),
            None => unknown(),
        };
        secret.set_at(&["data", &entry.key], encoded);
    }
    secret.remove_at(&["stringData"]);
}

/// Adds what the server allocates for a Service.
fn service(service: &mut Node) {
    let Some(spec) = service.at_mut(&["spec"]) else {
        return;
    };
    if spec.text_of("sessionAffinity") == "None" {
        spec.remove_at(&["sessionAffinityConfig"]);
    }
    let service_type = spec.text_of("type").to_owned();
    if service_type == "ExternalName" {
        spec.remove_at(&["internalTrafficPolicy"]);
        return;
    }

    let is_headless = spec.text_of("clusterIP") == "None";
    let selects_nothing = is_zero(spec.get("selector").unwrap_or(&ABSENT));
    let families = if is_headless && selects_nothing {
        "RequireDualStack"
    } else {
        "SingleStack"
    };
    set_if_absent(spec, &["ipFamilyPolicy"], families.into());
    spec.set_at(&["ipFamilies"], unknown());
    spec.set_at(
        &["clusterIPs"],
        if is_headless {
            literal(&json!(["None"]))
        } else {
            unknown()
        },
    );
    allocate(spec, "clusterIP");

    let is_balanced = service_type == "LoadBalancer";
    if is_balanced && spec.text_of("externalTrafficPolicy") == "Local" {
        allocate(spec, "healthCheckNodePort");
    }
    if service_type == "NodePort" || (is_balanced && spec.flag_of("allocateLoadBalancerNodePorts"))
    {
        for port in spec.items_at_mut(&["ports"]) {
            allocate(port, "nodePort");
        }
    }
}

/// Marks the field as chosen by the server, unless the manifest has chosen.
fn allocate(holder: &mut Node, key: &str) {
    if holder.get(key).is_none_or(is_zero) {
        holder.set_at(&[key], unknown());
    }
}
