//! The server's defaults inside immutable fields. An object read from a cluster has them, and its
//! manifest may not.

use crate::builtin::tables::Struct;
use crdvet_yaml::{Node, Value};

/// Returns the default of a field of the type `holder`. Some defaults depend on the other fields of
/// `object`.
pub fn default_of(holder: Struct, key: &str, object: Option<&Node>) -> Option<Node> {
    let text_of = |key| object.map_or("", |object| object.text_of(key));
    let text = match (holder.title(), key) {
        ("CSIDriverSpec", "attachRequired") => return Some(Value::Bool(true).into()),
        ("CSIDriverSpec", "volumeLifecycleModes") => {
            return Some(Value::List(vec!["Persistent".into()]).into());
        }
        ("PodSpec", "terminationGracePeriodSeconds") => return Some(30.into()),
        ("Probe", "timeoutSeconds" | "successThreshold") => return Some(1.into()),
        ("Probe", "periodSeconds") | ("StatefulSetSpec", "revisionHistoryLimit") => {
            return Some(10.into());
        }
        ("Probe", "failureThreshold") => return Some(3.into()),
        ("ServiceAccountTokenProjection", "expirationSeconds") => return Some(3600.into()),
        (_, "defaultMode") => return Some(0o644.into()),
        ("JobSpec", "completions") => {
            return object?.get("parallelism").is_none().then(|| 1.into());
        }
        ("AzureDiskVolumeSource", "cachingMode") => "ReadWrite",
        ("AzureDiskVolumeSource", "fsType") => "ext4",
        ("AzureDiskVolumeSource", "kind") => "Shared",
        ("Container", "imagePullPolicy") => pull_policy(text_of("image")),
        ("Container", "terminationMessagePath") => "/dev/termination-log",
        ("Container", "terminationMessagePolicy") => "File",
        ("ContainerPort", "protocol") => "TCP",
        ("HTTPGetAction", "path") => "/",
        ("HTTPGetAction", "scheme") => "HTTP",
        ("ISCSIVolumeSource", "iscsiInterface") => "default",
        ("JobSpec", "completionMode") => "NonIndexed",
        ("ObjectFieldSelector", "apiVersion") | ("PersistentVolumeClaim", "apiVersion") => "v1",
        ("PersistentVolumeClaim", "kind") => "PersistentVolumeClaim",
        ("PersistentVolumeClaimSpec", "volumeMode") => "Filesystem",
        ("PersistentVolumeClaimStatus", "phase") => "Pending",
        ("PodFailurePolicyOnPodConditionsPattern", "status") => "True",
        ("PodSpec", "dnsPolicy") => "ClusterFirst",
        ("PodSpec", "restartPolicy") => "Always",
        ("PodSpec", "schedulerName") => "default-scheduler",
        ("PodSpec", "serviceAccount") => text_of("serviceAccountName"),
        ("PodSpec", "serviceAccountName") => text_of("serviceAccount"),
        ("PriorityClass", "preemptionPolicy") => "PreemptLowerPriority",
        ("RBDVolumeSource", "keyring") => "/etc/ceph/keyring",
        ("RBDVolumeSource", "pool") => "rbd",
        ("RBDVolumeSource", "user") => "admin",
        ("RoleRef", "apiGroup") => "rbac.authorization.k8s.io",
        ("ScaleIOVolumeSource", "fsType") => "xfs",
        ("ScaleIOVolumeSource", "storageMode") => "ThinProvisioned",
        ("Secret", "type") => "Opaque",
        ("StatefulSetSpec", "podManagementPolicy") => "OrderedReady",
        ("StorageClass", "reclaimPolicy") => "Delete",
        ("StorageClass", "volumeBindingMode") => "Immediate",
        _ => return None,
    };
    Some(text.into())
}

/// An image is always pulled if its tag is `latest`, or if it has neither a tag nor a digest.
fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    match name
        .rsplit('/')
        .next()
        .and_then(|last| last.split_once(':'))
    {
        Some((_, "latest")) => "Always",
        None if digest.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}
