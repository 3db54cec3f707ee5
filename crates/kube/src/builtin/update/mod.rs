//! The fields of built-in kinds that an update may not change, as in the `Validate…Update`
//! functions of Kubernetes.
//!
//! The new object is taken to be a manifest that gets applied. So a value that the server allocated
//! or generated stays in place, and leaving it out is no change.

mod compare;
mod job;
mod pod;
mod service;
mod service_type;

pub use service_type::drop_type_dependent_fields;

use std::collections::BTreeSet;

use super::decode::scalars::quantity_in_thousandths;
use super::tables::{BuiltIn, Shape, Struct};
use super::values::{VOLUME_SOURCES, is_zero, secret_data};
use crate::admit::{Violation, ViolationKind};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_yaml::{Node, Pointer, Step};

struct Update<'a> {
    kind: &'a BuiltIn<'a>,
    old: &'a Node,
    new: &'a Node,
    kube: KubeVersion,
}

/// Returns the changes from `old` to `new` that the server rejects. Both objects are decoded.
pub fn immutable_changes(
    kind: &BuiltIn<'_>,
    old: &Node,
    new: &Node,
    kube: KubeVersion,
) -> Vec<Violation> {
    let update = Update {
        kind,
        old,
        new,
        kube,
    };
    match kind.kind {
        "Deployment" | "DaemonSet" | "ReplicaSet" if kind.is_stable() => {
            update.forbid_changes(&["spec.selector"])
        }
        "StatefulSet" => {
            let mut fields = vec![
                "spec.selector",
                "spec.serviceName",
                "spec.podManagementPolicy",
                "spec.volumeClaimTemplates",
            ];
            if kube.minor() < 31 {
                fields.push("spec.revisionHistoryLimit");
            }
            update.forbid_changes(&fields)
        }
        "Job" => job::changes(&update),
        "Pod" => pod::changes(&update),
        "Service" => service::changes(&update),
        "RoleBinding" | "ClusterRoleBinding" => update.forbid_changes(&["roleRef"]),
        "ConfigMap" | "Secret" => [
            update.forbid_changes(&["type"]),
            update.immutable_data_changes(),
        ]
        .concat(),
        "PersistentVolumeClaim" => update.claim(),
        "PriorityClass" => update.forbid_changes(&["value", "preemptionPolicy"]),
        "StorageClass" => update.forbid_changes(&[
            "provisioner",
            "parameters",
            "reclaimPolicy",
            "volumeBindingMode",
        ]),
        "CSIDriver" => update.forbid_changes(&["spec.attachRequired", "spec.volumeLifecycleModes"]),
        "EndpointSlice" => update.forbid_changes(&["addressType"]),
        "IngressClass" => update.forbid_changes(&["spec.controller"]),
        "ResourceClaim" | "ResourceClaimTemplate" => update.forbid_changes(&["spec"]),
        "ResourceQuota" => update.quota_scopes(),
        "PersistentVolume" => update.volume(),
        "RuntimeClass" => update.forbid_changes(&["handler"]),
        "VolumeAttributesClass" => update.forbid_changes(&["driverName", "parameters"]),
        _ => Vec::new(),
    }
}

fn pointer(dotted: &str) -> Pointer {
    dotted.split('.').map(Step::from).collect()
}

fn as_struct(shape: Shape) -> Option<Struct> {
    match shape {
        Shape::Struct(holder) => Some(holder),
        _ => None,
    }
}

impl Update<'_> {
    /// Returns the old and the new value at a path such as `spec.selector`.
    fn values(&self, dotted: &str) -> [Option<&Node>; 2] {
        [self.old, self.new].map(|object| dotted.split('.').try_fold(object, Node::get))
    }

    /// Reports the first change in each of the fields.
    fn forbid_changes(&self, fields: &[&str]) -> Vec<Violation> {
        fields
            .iter()
            .filter_map(|field| self.change(field))
            .collect()
    }

    /// Reports the first change in one field.
    fn change(&self, field: &str) -> Option<Violation> {
        let mut keys = field.split('.');
        let last_key = keys.next_back()?;
        let mut holder = as_struct(self.kind.shape)?;
        let mut holder_path = Pointer::default();
        let mut old = Some(self.old);
        let mut new = Some(self.new);
        for key in keys {
            let (shape, _) = holder.field(key, self.kube)?;
            holder = as_struct(shape)?;
            holder_path.push(key);
            old = old.and_then(|object| object.get(key));
            new = new.and_then(|object| object.get(key));
        }
        let difference = compare::field(old, new, holder, last_key, self.kube)?;
        let event = match (&difference.old, &difference.new) {
            (None, _) => "is added".to_owned(),
            (_, None) => "is removed".to_owned(),
            (Some(old), Some(new)) if old.as_list().is_some() || new.as_list().is_some() => {
                "changes".to_owned()
            }
            (Some(old), Some(new)) => format!(
                "changes from {} to {}",
                code(old.unquoted()),
                code(new.unquoted())
            ),
        };
        Some(self.changed_field(&difference.path_from(&holder_path), &event, field))
    }

    /// Makes the violation for `event`, which happens at `path`. That is the immutable `field`, or
    /// lies in it.
    fn changed_field(&self, path: &Pointer, event: &str, field: &str) -> Violation {
        let subject = if *path == pointer(field) {
            "it".to_owned()
        } else {
            code(field)
        };
        self.violation(path, &format!("{event}, but {subject} cannot change"))
    }

    fn violation(&self, path: &Pointer, predicate: &str) -> Violation {
        let kind = self.kind.kind;
        Violation::new(
            ViolationKind::Bound,
            path,
            format!("{predicate} once the {kind} exists"),
        )
        .help(format!(
            "keep the old value, or give the {kind} a new name so that it is created afresh"
        ))
    }

    /// Reports changes to a ConfigMap or Secret that was stored with `immutable: true`.
    fn immutable_data_changes(&self) -> Vec<Violation> {
        if !self.old.flag_of("immutable") {
            return Vec::new();
        }
        let mut changes = self.forbid_changes(&["immutable"]);
        let data_changes = if self.kind.kind == "Secret" {
            Vec::from_iter(self.secret_data_change())
        } else {
            self.forbid_changes(&["data", "binaryData"])
        };
        for mut change in data_changes {
            change.predicate = format!(
                "changes, but the {} was stored with `immutable: true`",
                self.kind.kind
            );
            changes.push(change);
        }
        changes
    }

    /// Reports the first key whose value changes. Moving it between `data` and `stringData` is no
    /// change.
    fn secret_data_change(&self) -> Option<Violation> {
        let old = secret_data(self.old);
        let new = secret_data(self.new);
        let &key = new
            .keys()
            .chain(old.keys())
            .find(|key| old.get(*key) != new.get(*key))?;
        let is_plain = self.new.at(&["stringData", key]).is_some();
        let holder = if is_plain { "stringData" } else { "data" };
        Some(self.changed_field(&pointer(holder).join(key), "changes", "data"))
    }

    /// Reports a change to the scopes of a quota. Their order does not count.
    fn quota_scopes(&self) -> Vec<Violation> {
        let [old, new] = self.values("spec.scopes").map(|scopes| {
            let items = scopes.map_or(&[][..], Node::items);
            items.iter().map(Node::text).collect::<BTreeSet<_>>()
        });
        if old == new {
            return Vec::new();
        }
        self.forbid_changes(&["spec.scopes"])
    }

    fn volume(&self) -> Vec<Violation> {
        const EXPAND_SECRET: &str = "spec.csi.controllerExpandSecretRef";
        let mut changes = self.forbid_changes(&["spec.volumeMode"]);
        changes.extend(
            VOLUME_SOURCES
                .iter()
                .find_map(|source| self.change(&format!("spec.{source}"))),
        );
        // This Secret may be added later, and so may a node affinity.
        if let [None, Some(_)] = self.values(EXPAND_SECRET) {
            changes.retain(|change| {
                !change
                    .path
                    .steps()
                    .starts_with(pointer(EXPAND_SECRET).steps())
            });
        }
        // The server also lets an affinity trade a deprecated label for its successor.
        if let [Some(old), _] = self.values("spec.nodeAffinity")
            && !old.to_string().contains("beta.kubernetes.io/")
        {
            changes.extend(self.change("spec.nodeAffinity"));
        }
        changes
    }

    fn claim(&self) -> Vec<Violation> {
        const FILLED_BY_CLUSTER: [&str; 4] = [
            "spec.storageClassName",
            "spec.volumeName",
            "spec.dataSource",
            "spec.dataSourceRef",
        ];
        let mut fields = Vec::new();
        for field in FILLED_BY_CLUSTER {
            // An applied manifest that lacks such a field leaves it as it is.
            if let [Some(old), Some(new)] = self.values(field)
                && !is_zero(old)
                && !is_zero(new)
            {
                fields.push(field);
            }
        }
        fields.extend([
            "spec.accessModes",
            "spec.resources.limits",
            "spec.selector",
            "spec.volumeMode",
        ]);
        let mut changes = self.forbid_changes(&fields);
        changes.extend(self.claim_shrinking());
        changes
    }

    fn claim_shrinking(&self) -> Option<Violation> {
        const SIZE: &str = "spec.resources.requests.storage";
        let [old, new] = self.values(SIZE);
        let old_size = quantity_in_thousandths(old?)?;
        let new_size = quantity_in_thousandths(new?)?;
        if new_size >= old_size {
            return None;
        }
        // Since 1.32, a request may be taken back as long as it stays above the volume's real size.
        if self.kube.minor() >= 32
            && let Some(capacity) = self.old.at(&["status", "capacity", "storage"])
            && quantity_in_thousandths(capacity).is_some_and(|capacity| new_size > capacity)
        {
            return None;
        }
        let violation = Violation::new(
            ViolationKind::Bound,
            &pointer(SIZE),
            "shrinks, but a claim can only grow",
        );
        Some(violation.help("keep the old size, or copy the data to a claim with a new name"))
    }
}
