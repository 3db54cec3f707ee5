//! The values that the server gives to the fields which an object leaves out.
//!
//! They mirror the `SetDefaults_…` functions of the stable APIs, in `pkg/apis/*/v1/defaults.go`.

use super::tables::Struct;
use crdvet_yaml::{ABSENT, Map, Node, Value};
use serde_json::json;

/// Returns the default of a field of the type `holder`. Some defaults depend on the other fields of
/// `object`.
pub fn default_of(holder: Struct, key: &str, object: Option<&Node>) -> Option<Node> {
    let title = holder.title();
    if let Some(text) = fixed_text(title, key) {
        return Some(text.into());
    }
    if let Some(number) = fixed_number(title, key) {
        return Some(number.into());
    }
    if let Some(flag) = fixed_flag(title, key) {
        return Some(Value::Bool(flag).into());
    }
    if is_empty_object(title, key) {
        return Some(empty_object());
    }
    let object = object.unwrap_or(&ABSENT);
    of_pods(title, key, object)
        .or_else(|| of_workloads(title, key, object))
        .or_else(|| of_services(title, key, object))
        .or_else(|| of_other_kinds(title, key, object))
}

pub fn empty_object() -> Node {
    Value::Map(Map::default()).into()
}

/// Makes a node of a value that is written in our own source.
pub fn literal(value: &serde_json::Value) -> Node {
    match value {
        serde_json::Value::Null => Value::Null.into(),
        serde_json::Value::Bool(flag) => Value::Bool(*flag).into(),
        serde_json::Value::Number(number) => number.as_i64().unwrap_or_default().into(),
        serde_json::Value::String(text) => text.as_str().into(),
        serde_json::Value::Array(items) => Value::List(items.iter().map(literal).collect()).into(),
        serde_json::Value::Object(fields) => {
            let mut object = empty_object();
            for (key, field) in fields {
                object.set_at(&[key], literal(field));
            }
            object
        }
    }
}

fn fixed_text(title: &str, key: &str) -> Option<&'static str> {
    Some(match (title, key) {
        ("AzureDiskVolumeSource", "cachingMode") => "ReadWrite",
        ("AzureDiskVolumeSource", "fsType") => "ext4",
        ("AzureDiskVolumeSource", "kind") => "Shared",
        ("CSIDriverSpec", "fsGroupPolicy") => "ReadWriteOnceWithFSType",
        ("Container" | "EphemeralContainer", "terminationMessagePath") => "/dev/termination-log",
        ("Container" | "EphemeralContainer", "terminationMessagePolicy") => "File",
        ("ContainerPort" | "EndpointPort" | "NetworkPolicyPort" | "ServicePort", "protocol") => {
            "TCP"
        }
        ("CronJobSpec", "concurrencyPolicy") => "Allow",
        (
            "DaemonSetUpdateStrategy" | "DeploymentStrategy" | "StatefulSetUpdateStrategy",
            "type",
        ) => "RollingUpdate",
        ("DeviceSubRequest" | "ExactDeviceRequest", "allocationMode") => "ExactCount",
        ("DeviceToleration", "operator") => "Equal",
        ("EndpointPort", "name") | ("GRPCAction", "service") | ("HostPathVolumeSource", "type") => {
            ""
        }
        ("HPAScalingRules", "selectPolicy") => "Max",
        ("HTTPGetAction", "path") => "/",
        ("HTTPGetAction", "scheme") => "HTTP",
        ("ISCSIPersistentVolumeSource" | "ISCSIVolumeSource", "iscsiInterface") => "default",
        ("IngressClassParametersReference", "scope") => "Cluster",
        ("JobSpec", "completionMode") => "NonIndexed",
        ("MatchResources" | "MutatingWebhook" | "ValidatingWebhook", "matchPolicy") => "Equivalent",
        (
            "MutatingAdmissionPolicySpec"
            | "MutatingWebhook"
            | "ValidatingAdmissionPolicySpec"
            | "ValidatingWebhook",
            "failurePolicy",
        ) => "Fail",
        ("MutatingWebhook", "reinvocationPolicy") => "Never",
        ("NamedRuleWithOperations" | "RuleWithOperations", "scope") => "*",
        ("NamespaceStatus", "phase") => "Active",
        ("ObjectFieldSelector" | "PersistentVolumeClaim", "apiVersion") => "v1",
        ("PersistentVolumeClaim", "kind") => "PersistentVolumeClaim",
        ("PersistentVolumeClaimSpec" | "PersistentVolumeSpec", "volumeMode") => "Filesystem",
        ("PersistentVolumeClaimStatus" | "PersistentVolumeStatus", "phase") => "Pending",
        ("PersistentVolumeSpec", "persistentVolumeReclaimPolicy") => "Retain",
        ("PodFailurePolicyOnPodConditionsPattern", "status") => "True",
        ("PodSpec", "dnsPolicy") => "ClusterFirst",
        ("PodSpec", "restartPolicy") => "Always",
        ("PodSpec", "schedulerName") => "default-scheduler",
        ("PriorityClass", "preemptionPolicy") => "PreemptLowerPriority",
        ("RBDPersistentVolumeSource" | "RBDVolumeSource", "keyring") => "/etc/ceph/keyring",
        ("RBDPersistentVolumeSource" | "RBDVolumeSource", "pool") => "rbd",
        ("RBDPersistentVolumeSource" | "RBDVolumeSource", "user") => "admin",
        ("RoleRef", "apiGroup") => RBAC_GROUP,
        ("RollingUpdateDeployment", "maxSurge" | "maxUnavailable") => "25%",
        ("ScaleIOPersistentVolumeSource" | "ScaleIOVolumeSource", "fsType") => "xfs",
        ("ScaleIOPersistentVolumeSource" | "ScaleIOVolumeSource", "storageMode") => {
            "ThinProvisioned"
        }
        ("Secret", "type") => "Opaque",
        ("ServiceSpec", "sessionAffinity") => "None",
        ("ServiceSpec", "type") => "ClusterIP",
        ("StatefulSetPersistentVolumeClaimRetentionPolicy", "whenDeleted" | "whenScaled") => {
            "Retain"
        }
        ("StatefulSetSpec", "podManagementPolicy") => "OrderedReady",
        ("StorageClass", "reclaimPolicy") => "Delete",
        ("StorageClass", "volumeBindingMode") => "Immediate",
        _ => return None,
    })
}

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

fn fixed_number(title: &str, key: &str) -> Option<i64> {
    Some(match (title, key) {
        ("ClientIPConfig", "timeoutSeconds") => 10_800,
        ("CronJobSpec", "failedJobsHistoryLimit") => 1,
        ("CronJobSpec", "successfulJobsHistoryLimit") => 3,
        ("DaemonSetSpec" | "DeploymentSpec" | "StatefulSetSpec", "revisionHistoryLimit") => 10,
        ("DeploymentSpec", "progressDeadlineSeconds") => 600,
        (
            "DeploymentSpec" | "ReplicaSetSpec" | "ReplicationControllerSpec" | "StatefulSetSpec",
            "replicas",
        ) => 1,
        ("ExemptPriorityLevelConfiguration", "lendablePercent" | "nominalConcurrencyShares") => 0,
        ("FlowSchemaSpec", "matchingPrecedence") => 1000,
        ("HorizontalPodAutoscalerSpec", "minReplicas") => 1,
        ("HorizontalPodAutoscalerSpec", "targetCPUUtilizationPercentage") => 80,
        ("JobSpec", "parallelism") => 1,
        ("LimitedPriorityLevelConfiguration", "lendablePercent") => 0,
        ("LimitedPriorityLevelConfiguration", "nominalConcurrencyShares") => 30,
        ("MutatingWebhook" | "ValidatingWebhook", "timeoutSeconds") => 10,
        ("PodSpec", "terminationGracePeriodSeconds") => 30,
        ("Probe", "failureThreshold") => 3,
        ("Probe", "periodSeconds") => 10,
        ("Probe", "successThreshold" | "timeoutSeconds") => 1,
        ("QueuingConfiguration", "handSize") => 8,
        ("QueuingConfiguration", "queueLengthLimit") => 50,
        ("QueuingConfiguration", "queues") => 64,
        ("RollingUpdateDaemonSet", "maxSurge")
        | ("RollingUpdateStatefulSetStrategy", "partition") => 0,
        ("RollingUpdateDaemonSet" | "RollingUpdateStatefulSetStrategy", "maxUnavailable") => 1,
        ("ServiceAccountTokenProjection", "expirationSeconds") => 3600,
        ("ServiceReference", "port") => 443,
        (_, "defaultMode") => 0o644,
        _ => return None,
    })
}

fn fixed_flag(title: &str, key: &str) -> Option<bool> {
    match (title, key) {
        ("CSIDriverSpec", "attachRequired") => Some(true),
        ("AzureDiskVolumeSource", "readOnly")
        | (
            "CSIDriverSpec",
            "podInfoOnMount" | "requiresRepublish" | "seLinuxMount" | "storageCapacity",
        )
        | ("CronJobSpec" | "JobSpec", "suspend")
        | ("FileKeySelector", "optional")
        | ("JobSpec", "manualSelector") => Some(false),
        _ => None,
    }
}

/// Whether the default is an empty object, whose own fields then get their defaults.
fn is_empty_object(title: &str, key: &str) -> bool {
    matches!(
        (title, key),
        (
            "MatchResources" | "MutatingWebhook" | "ValidatingWebhook",
            "namespaceSelector" | "objectSelector"
        ) | ("PodSpec", "securityContext")
            | ("SessionAffinityConfig", "clientIP")
            | ("StatefulSetSpec", "persistentVolumeClaimRetentionPolicy")
    )
}

fn of_pods(title: &str, key: &str, object: &Node) -> Option<Node> {
    match (title, key) {
        ("Container" | "EphemeralContainer", "imagePullPolicy") => {
            object.get("image").map(pull_policy_for)
        }
        ("ImageVolumeSource", "pullPolicy") => object.get("reference").map(pull_policy_for),
        ("PodSpec", "serviceAccount") => object.get("serviceAccountName").cloned(),
        ("PodSpec", "serviceAccountName") => object.get("serviceAccount").cloned(),
        ("Volume", "emptyDir") => {
            let has_source = object.entries().iter().any(|entry| entry.key != "name");
            (!has_source).then(empty_object)
        }
        _ => None,
    }
}

fn pull_policy_for(image: &Node) -> Node {
    // A null stands for an image that is filled in later, and the policy is then unknown too.
    if image.is_null() {
        return image.clone();
    }
    pull_policy(image.text()).into()
}

fn of_workloads(title: &str, key: &str, object: &Node) -> Option<Node> {
    match (title, key) {
        ("DaemonSetUpdateStrategy" | "DeploymentStrategy", "rollingUpdate") => {
            matches!(object.text_of("type"), "" | "RollingUpdate").then(empty_object)
        }
        // A StatefulSet that names this type itself gets no `rollingUpdate`.
        ("StatefulSetUpdateStrategy", "rollingUpdate") => {
            object.text_of("type").is_empty().then(empty_object)
        }
        ("ReplicationControllerSpec", "selector") => {
            object.at(&["template", "metadata", "labels"]).cloned()
        }
        ("JobSpec", "completions") => object.get("parallelism").is_none().then(|| 1.into()),
        ("JobSpec", "backoffLimit") if object.get("backoffLimitPerIndex").is_some() => {
            Some(i64::from(i32::MAX).into())
        }
        ("JobSpec", "backoffLimit") => Some(6.into()),
        ("JobSpec", "podReplacementPolicy") if object.get("podFailurePolicy").is_some() => {
            Some("Failed".into())
        }
        ("JobSpec", "podReplacementPolicy") => Some("TerminatingOrFailed".into()),
        _ => None,
    }
}

fn of_services(title: &str, key: &str, object: &Node) -> Option<Node> {
    let service_type = object.text_of("type");
    match (title, key) {
        ("ServicePort", "targetPort") => object.get("port").cloned(),
        ("ServiceSpec", "sessionAffinityConfig") => {
            (object.text_of("sessionAffinity") == "ClientIP").then(empty_object)
        }
        ("ServiceSpec", "internalTrafficPolicy") => {
            (service_type != "ExternalName").then(|| "Cluster".into())
        }
        ("ServiceSpec", "allocateLoadBalancerNodePorts") => {
            (service_type == "LoadBalancer").then(|| Value::Bool(true).into())
        }
        ("ServiceSpec", "externalTrafficPolicy") => {
            let is_external = match service_type {
                "" | "ClusterIP" => !object.items_of("externalIPs").is_empty(),
                other => other != "ExternalName",
            };
            is_external.then(|| "Cluster".into())
        }
        _ => None,
    }
}

fn of_other_kinds(title: &str, key: &str, object: &Node) -> Option<Node> {
    let value = match (title, key) {
        ("CSIDriverSpec", "volumeLifecycleModes") => json!(["Persistent"]),
        ("DeviceSubRequest" | "ExactDeviceRequest", "count")
            if object.text_of("allocationMode") != "All" =>
        {
            json!(1)
        }
        ("NetworkPolicySpec", "policyTypes") if object.items_of("egress").is_empty() => {
            json!(["Ingress"])
        }
        ("NetworkPolicySpec", "policyTypes") => json!(["Ingress", "Egress"]),
        ("Subject", "apiGroup") if matches!(object.text_of("kind"), "Group" | "User") => {
            json!(RBAC_GROUP)
        }
        ("HorizontalPodAutoscalerSpec", "metrics") => json!([
            {"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}}
        ]),
        _ => return None,
    };
    Some(literal(&value))
}

/// An image is always pulled if its tag is `latest`, or if it has neither a tag nor a digest.
fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let last_part = name.rsplit('/').next().unwrap_or_default();
    let (repository, tag) = last_part.split_once(':').unwrap_or((last_part, ""));
    // A name that does not parse, such as the placeholder `IMAGE`, has no tag at all.
    let is_valid = repository.starts_with(|first: char| first.is_ascii_alphanumeric())
        && repository.ends_with(|last: char| last.is_ascii_alphanumeric())
        && repository
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-'));
    if is_valid && (tag == "latest" || (tag.is_empty() && digest.is_empty())) {
        "Always"
    } else {
        "IfNotPresent"
    }
}

#[cfg(test)]
mod tests {
    use super::pull_policy;

    #[test]
    fn only_a_valid_image_with_no_version_is_always_pulled() {
        for image in ["web", "example.com:5000/web", "web:latest"] {
            assert_eq!(pull_policy(image), "Always", "{image}");
        }
        for image in ["web:1", "web@sha256:0", "IMAGE", "web-", "-web", ""] {
            assert_eq!(pull_policy(image), "IfNotPresent", "{image}");
        }
    }
}
