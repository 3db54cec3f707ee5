//! The server's rules on the values of a decoded object: a file for each family.

mod checks;
mod claims;
mod config;
mod cron;
mod field;
mod jobs;
mod labels;
mod metadata;
mod network;
mod pod;
mod policy;
mod rbac;
mod service;
mod shapes;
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

pub fn check(
    kind: &BuiltIn<'_>,
    object: &Node,
    kube: KubeVersion,
    write: Operation,
) -> Vec<ObjectFault> {
    Checker::run(object, kube, write, |root| {
        metadata::check(root, kind);
        if let Some(rules) = rules_of(kind) {
            rules(root);
        }
    })
}

fn rules_of(kind: &BuiltIn<'_>) -> Option<fn(Field<'_>)> {
    Some(match (kind.api_version, kind.kind) {
        // Alpha versions and the workloads' betas have other defaults.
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
