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
//! `formats` the formats of names and paths.

mod checks;
mod claims;
mod config;
mod cron;
mod field;
mod formats;
mod jobs;
mod labels;
mod metadata;
mod network;
mod pod;
mod policy;
mod rbac;
mod service;
mod webhooks;
mod workloads;

pub use config::secret_data;
pub use field::{Operation, is_zero};
pub use jobs::GENERATED_LABELS;

use super::fault::ObjectFault;
use super::tables::BuiltIn;
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::Node;
use field::{Checker, Field};

/// Returns what the server rejects in an object that has been decoded.
pub fn check(
    kind: &BuiltIn<'_>,
    object: &Node,
    kube: KubeVersion,
    operation: Operation,
) -> Vec<ObjectFault> {
    Checker::run(object, kube, operation, |root| {
        metadata::check(root, kind);
        if let Some(rules) = rules_of(kind) {
            rules(root);
        }
    })
}

/// Returns the rules of a kind, or None if only its metadata is checked.
fn rules_of(kind: &BuiltIn<'_>) -> Option<fn(Field<'_>)> {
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
        _ => return None,
    })
}
