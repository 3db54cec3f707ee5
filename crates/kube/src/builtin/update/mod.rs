//! The fields of built-in kinds that an update may not change.
//!
//! The new object is a manifest that gets applied, so what the server allocated or generated stays.

mod compare;
mod defaults;
mod job;
mod pod;
mod service;
mod service_type;

pub use service_type::drop_type_dependent_fields;

use super::decode::scalars::quantity_in_thousandths;
use super::tables::{BuiltIn, Shape};
use super::values::{is_zero, secret_data};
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

/// Both objects are decoded.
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
            update.fixed(&["spec.selector"])
        }
        "StatefulSet" => {
            let history: &[_] = if kube.minor() < 31 {
                &["spec.revisionHistoryLimit"]
            } else {
                &[]
            };
            let always = [
                "spec.selector",
                "spec.serviceName",
                "spec.podManagementPolicy",
                "spec.volumeClaimTemplates",
            ];
            update.fixed(&[&always, history].concat())
        }
        "Job" => job::changes(&update),
        "Pod" => pod::changes(&update),
        "Service" => service::changes(&update),
        "RoleBinding" | "ClusterRoleBinding" => update.fixed(&["roleRef"]),
        "ConfigMap" | "Secret" => [update.fixed(&["type"]), update.sealed_data()].concat(),
        "PersistentVolumeClaim" => update.claim(),
        "PriorityClass" => update.fixed(&["value", "preemptionPolicy"]),
        "StorageClass" => update.fixed(&[
            "provisioner",
            "parameters",
            "reclaimPolicy",
            "volumeBindingMode",
        ]),
        "CSIDriver" => update.fixed(&["spec.attachRequired", "spec.volumeLifecycleModes"]),
        "EndpointSlice" => update.fixed(&["addressType"]),
        "IngressClass" => update.fixed(&["spec.controller"]),
        "RuntimeClass" => update.fixed(&["handler"]),
        "VolumeAttributesClass" => update.fixed(&["driverName", "parameters"]),
        _ => Vec::new(),
    }
}

fn pointer(dotted: &str) -> Pointer {
    dotted.split('.').map(Step::from).collect()
}

impl Update<'_> {
    /// The old and the new value at a path such as `spec.selector`.
    fn values(&self, dotted: &str) -> [Option<&Node>; 2] {
        [self.old, self.new].map(|object| dotted.split('.').try_fold(object, Node::get))
    }

    /// The first change in each of the fields.
    fn fixed(&self, fields: &[&str]) -> Vec<Violation> {
        fields
            .iter()
            .filter_map(|field| self.change(field))
            .collect()
    }

    fn change(&self, field: &str) -> Option<Violation> {
        let (mut shape, mut base, mut objects) = (
            self.kind.shape,
            pointer(field),
            [Some(self.old), Some(self.new)],
        );
        base.pop();
        let as_struct = |shape| {
            if let Shape::Struct(holder) = shape {
                Some(holder)
            } else {
                None
            }
        };
        let mut keys = field.split('.');
        let last = keys.next_back()?;
        for key in keys {
            (shape, _) = as_struct(shape)?.field(key, self.kube)?;
            objects = objects.map(|object| object?.get(key));
        }
        let [old, new] = objects;
        let found = compare::field(old, new, as_struct(shape)?, last, self.kube)?;
        let scalar = |node: &Node| node.as_list().is_none().then(|| code(node.unquoted()));
        let event = match (
            found.old.as_ref().map(scalar),
            found.new.as_ref().map(scalar),
        ) {
            (Some(Some(old)), Some(Some(new))) => format!("changes from {old} to {new}"),
            (None, _) => "is added".to_owned(),
            (_, None) => "is removed".to_owned(),
            _ => "changes".to_owned(),
        };
        Some(self.reject(&found.path_from(&base), &event, field))
    }

    /// `event` happens at `path`, which is `field` or lies in it.
    fn reject(&self, path: &Pointer, event: &str, field: &str) -> Violation {
        let subject = if *path == pointer(field) {
            "it".to_owned()
        } else {
            code(field)
        };
        self.refuse(path, &format!("{event}, but {subject} cannot change"))
    }

    fn refuse(&self, path: &Pointer, predicate: &str) -> Violation {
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

    /// The data of a ConfigMap or Secret that was stored with `immutable: true`.
    fn sealed_data(&self) -> Vec<Violation> {
        if !self.old.flag_of("immutable") {
            return Vec::new();
        }
        let mut changes = self.fixed(&["immutable"]);
        let changed = if self.kind.kind == "Secret" {
            let (old, new) = (secret_data(self.old), secret_data(self.new));
            let key = new
                .keys()
                .chain(old.keys())
                .find(|key| old.get(*key) != new.get(*key));
            let holder = |key| {
                if self.new.at(&["stringData", key]).is_some() {
                    "stringData"
                } else {
                    "data"
                }
            };
            Vec::from_iter(
                key.map(|&key| self.reject(&pointer(holder(key)).join(key), "changes", "data")),
            )
        } else {
            self.fixed(&["data", "binaryData"])
        };
        let predicate = format!(
            "changes, but the {} was stored with `immutable: true`",
            self.kind.kind
        );
        changes.extend(changed.into_iter().map(|change| Violation {
            predicate: predicate.clone(),
            ..change
        }));
        changes
    }

    fn claim(&self) -> Vec<Violation> {
        // The cluster fills these in, and an applied manifest that lacks them leaves them be.
        let filled = [
            "spec.storageClassName",
            "spec.volumeName",
            "spec.dataSource",
            "spec.dataSourceRef",
        ];
        let given = filled.into_iter().filter(|field| {
            self.values(field)
                .iter()
                .all(|it| it.is_some_and(|it| !is_zero(it)))
        });
        let fields: Vec<_> = given
            .chain(["spec.accessModes", "spec.selector", "spec.volumeMode"])
            .collect();
        let mut changes = self.fixed(&fields);
        const SIZE: &str = "spec.resources.requests.storage";
        let [old, new] = self
            .values(SIZE)
            .map(|size| size.and_then(quantity_in_thousandths));
        // A request may be taken back while the volume has not grown to it.
        let capacity = self
            .old
            .at(&["status", "capacity", "storage"])
            .and_then(quantity_in_thousandths);
        if new.is_some() && new < old && (self.kube.minor() < 32 || new <= capacity.or(old)) {
            let help = "keep the old size, or copy the data to a claim with a new name";
            changes.push(
                Violation::new(
                    ViolationKind::Bound,
                    &pointer(SIZE),
                    "shrinks, but a claim can only grow",
                )
                .help(help),
            );
        }
        changes
    }
}
