//! The server's rules on the values of a decoded built-in object, with a file for each family of
//! kinds.
//!
//! They mirror the `validation` packages under `pkg/apis` in Kubernetes. A rule reads the object
//! through a [`Field`], whose checks chain:
//!
//! ```text
//! port.get("protocol").unless_zero().one_of(PROTOCOLS);
//! ```
//!
//! `field` has the navigation and the reporting, `checks` the checks that all kinds share, and
//! `formats` the formats of names and paths. `warnings` has what the server accepts with a warning.

mod addresses;
mod admission_policy;
mod api_service;
mod autoscaler;
mod checks;
mod claims;
mod config;
mod cron;
mod devices;
mod endpoints;
mod field;
mod flow_control;
mod formats;
mod ingress;
mod jobs;
mod labels;
mod limit_range;
mod metadata;
mod network;
mod persistent_volume;
mod pod;
mod policy;
mod quota;
mod rbac;
mod required;
mod service;
mod small_kinds;
mod storage_classes;
mod warnings;
mod webhooks;
mod workloads;

pub use claims::drops_data_source;
pub use config::secret_data;
pub use field::{Checked, Operation, is_zero};
pub use jobs::GENERATED_LABELS;
pub use labels::is_operator_met;
pub use persistent_volume::SOURCES as VOLUME_SOURCES;
pub use warnings::{Warning, WarningKind, Warnings};

use super::tables::BuiltIn;
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::Node;
use field::{Checker, Field};

/// Returns what the server rejects or warns of in an object that has been decoded.
pub fn check(
    kind: &BuiltIn<'_>,
    object: &Node,
    kube: KubeVersion,
    operation: Operation,
) -> Checked {
    Checker::run(object, kube, operation, |root| {
        metadata::check(root, kind, kube);
        match rules_of(kind) {
            Some(rules) => rules(root),
            None => required::check(root, kind.shape),
        }
        warnings::check(root, kind);
    })
}

/// Returns the rules of a kind, or None if only its structure is checked.
pub fn rules_of(kind: &BuiltIn<'_>) -> Option<fn(Field<'_>)> {
    Some(match (kind.api_version, kind.kind) {
        // Alpha versions and the beta versions of workloads have other defaults, so these rules
        // would give false errors there.
        (version, _) if version.contains("alpha") => return None,
        ("apps/v1", "Deployment") => workloads::deployment,
        ("apps/v1", "StatefulSet") => workloads::stateful_set,
        ("apps/v1", "DaemonSet") => workloads::daemon_set,
        ("apps/v1", "ReplicaSet") => workloads::replica_set,
        (_, "Pod") => pod::bare,
        (_, "PodTemplate") => |root| pod::template(root.get("template"), None),
        (_, "Job") => jobs::job,
        (_, "CronJob") => cron::cron_job,
        (_, "Service") => service::service,
        (_, "ConfigMap") => config::config_map,
        (_, "Secret") => config::secret,
        (_, "PersistentVolumeClaim") => |root| claims::spec(root.get("spec")),
        (_, "Role") => rbac::role,
        (_, "ClusterRole") => rbac::cluster_role,
        (_, "RoleBinding" | "ClusterRoleBinding") => rbac::binding,
        (_, "PodDisruptionBudget") => policy::disruption_budget,
        (_, "PriorityClass") => policy::priority_class,
        ("networking.k8s.io/v1", "NetworkPolicy") => network::network_policy,
        (_, "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
            webhooks::configuration
        }
        // The server has no rule on a ServiceAccount beyond those on its metadata.
        (_, "ServiceAccount") => |_| {},
        (_, "ReplicationController") => workloads::replication_controller,
        (_, "Namespace") => small_kinds::namespace,
        (_, "Lease") => small_kinds::lease,
        (_, "RuntimeClass") => small_kinds::runtime_class,
        (_, "ResourceQuota") => quota::resource_quota,
        (_, "LimitRange") => limit_range::limit_range,
        (_, "PersistentVolume") => persistent_volume::persistent_volume,
        (_, "StorageClass") => storage_classes::storage_class,
        (_, "VolumeAttributesClass") => storage_classes::attributes_class,
        (_, "CSIDriver") => storage_classes::csi_driver,
        (_, "Endpoints") => endpoints::endpoints,
        ("discovery.k8s.io/v1", "EndpointSlice") => endpoints::endpoint_slice,
        ("networking.k8s.io/v1", "Ingress") => ingress::ingress,
        ("networking.k8s.io/v1", "IngressClass") => ingress::ingress_class,
        (
            "autoscaling/v1" | "autoscaling/v2" | "autoscaling/v2beta2",
            "HorizontalPodAutoscaler",
        ) => autoscaler::autoscaler,
        (_, "APIService") => api_service::api_service,
        (_, "FlowSchema") => flow_control::flow_schema,
        (_, "PriorityLevelConfiguration") => flow_control::priority_level,
        (_, "DeviceClass") => devices::device_class,
        // The first beta has no `exactly` in a request.
        ("resource.k8s.io/v1beta1", _) => return None,
        (_, "ResourceClaim") => |root| devices::claim_spec(root.get("spec")),
        (_, "ResourceClaimTemplate") => devices::claim_template,
        (_, "ValidatingAdmissionPolicy") => admission_policy::validating_policy,
        (_, "ValidatingAdmissionPolicyBinding") => admission_policy::validating_binding,
        (_, "MutatingAdmissionPolicy") => admission_policy::mutating_policy,
        (_, "MutatingAdmissionPolicyBinding") => admission_policy::mutating_binding,
        _ => return None,
    })
}
