//! What an update may not change in a Pod: nearly all of `spec`.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::{Update, pointer};
use crate::admit::Violation;
use crdvet_yaml::{Map, Node, Value};

const GRACE: &str = "terminationGracePeriodSeconds";
const DEADLINE: &str = "spec.activeDeadlineSeconds";

/// These have rules of their own, or a subresource.
const CHECKED_SEPARATELY: [&str; 4] = [
    "activeDeadlineSeconds",
    "ephemeralContainers",
    "schedulingGates",
    "tolerations",
];

/// What may be narrowed while a scheduling gate holds the Pod back.
const SCHEDULING: [&str; 2] = ["affinity", "nodeSelector"];

/// The cluster fills these in, so they only count where both sides set them.
const FILLED_BY_CLUSTER: [&str; 12] = [
    "enableServiceLinks",
    "hostPort",
    "imagePullPolicy",
    "imagePullSecrets",
    "nodeName",
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "requests",
    "serviceAccount",
    "serviceAccountName",
];

pub fn changes(update: &Update<'_>) -> Vec<Violation> {
    let [Some(old), Some(new)] = update.values("spec") else {
        return Vec::new();
    };
    // Admission adds volumes, variables and whole containers to a Pod in a cluster, and an applied
    // manifest that lacks them leaves them as they are.
    let is_from_cluster = update
        .old
        .at(&["metadata", "uid"])
        .is_some_and(|uid| !uid.text().is_empty());

    let mut free_keys = Vec::from(CHECKED_SEPARATELY);
    if !old.items_of("schedulingGates").is_empty() {
        free_keys.extend(SCHEDULING);
    }
    if is_stored_as_one_second(old) && is_stored_as_one_second(new) {
        free_keys.push(GRACE);
    }
    let mut before = without_keys(old, &free_keys);
    let mut after = without_keys(new, &free_keys);
    let one_sided = if is_from_cluster {
        OneSided::ChangeIfAdded
    } else {
        OneSided::Change
    };
    remove_harmless_differences(&mut before, &mut after, one_sided);

    let comparable = Update {
        old: &pod_with_spec(before),
        new: &pod_with_spec(after),
        ..*update
    };
    let mut changes = comparable.forbid_changes(&["spec"]);
    for change in &mut changes {
        change.predicate += ", apart from images, tolerations and the deadline";
    }
    changes.extend(one_way_changes(update, old, new, is_from_cluster));
    changes
}

/// The server stores a negative grace period as 1.
fn is_stored_as_one_second(spec: &Node) -> bool {
    matches!(spec.get(GRACE).and_then(Node::as_i64), Some(..=-1 | 1))
}

fn without_keys(spec: &Node, keys: &[&str]) -> Node {
    let mut spec = spec.clone();
    if let Some(fields) = spec.as_map_mut() {
        fields.retain(|key, _| !keys.contains(&key));
    }
    spec
}

fn pod_with_spec(spec: Node) -> Node {
    Value::Map(Map::from_iter([("spec", spec)])).into()
}

/// Reports the fields that may change in one direction, where they change in the other.
fn one_way_changes(
    update: &Update<'_>,
    old: &Node,
    new: &Node,
    is_from_cluster: bool,
) -> Vec<Violation> {
    let mut changes = Vec::new();
    let extends_deadline = match update
        .values(DEADLINE)
        .map(|seconds| seconds.and_then(Node::as_i64))
    {
        [Some(old), Some(new)] => new > old,
        [Some(_), None] => !is_from_cluster,
        [None, _] => false,
    };
    if extends_deadline {
        changes.push(update.violation(
            &pointer(DEADLINE),
            "is raised or removed, but can only be lowered",
        ));
    }
    if gains_scheduling_gate(old, new) {
        changes.push(update.violation(
            &pointer("spec.schedulingGates"),
            "gains an entry, but can only lose them",
        ));
    }
    if !is_from_cluster && loses_toleration(old, new) {
        changes.push(update.violation(
            &pointer("spec.tolerations"),
            "loses or changes an entry, but can only gain them",
        ));
    }
    changes
}

fn gains_scheduling_gate(old: &Node, new: &Node) -> bool {
    let old_names: HashSet<_> = old
        .items_of("schedulingGates")
        .iter()
        .map(|gate| gate.text_of("name"))
        .collect();
    new.items_of("schedulingGates")
        .iter()
        .any(|gate| !old_names.contains(gate.text_of("name")))
}

fn loses_toleration(old: &Node, new: &Node) -> bool {
    let kept: HashSet<_> = new
        .items_of("tolerations")
        .iter()
        .map(toleration_identity)
        .collect();
    for toleration in old.items_of("tolerations") {
        // Admission puts back the tolerations of Kubernetes' own taints.
        let is_put_back = toleration.text_of("key").starts_with("node.kubernetes.io/");
        if !is_put_back && !kept.contains(&toleration_identity(toleration)) {
            return true;
        }
    }
    false
}

/// `tolerationSeconds` is left out, since it may change.
fn toleration_identity(toleration: &Node) -> [&str; 4] {
    ["key", "operator", "value", "effect"].map(|key| toleration.text_of(key))
}

/// What it means that only one side has a field or an item.
#[derive(Clone, Copy, PartialEq)]
enum OneSided {
    Change,
    /// It is a change only if the new side has it.
    ChangeIfAdded,
    NoChange,
}

impl OneSided {
    fn under(self, key: &str) -> Self {
        if FILLED_BY_CLUSTER.contains(&key) {
            Self::NoChange
        } else {
            self
        }
    }
}

/// Removes from both sides what is no change. Each new item keeps its index, for the path of a
/// finding.
fn remove_harmless_differences(old: &mut Node, new: &mut Node, one_sided: OneSided) {
    match (&mut old.value, &mut new.value) {
        (Value::Map(old), Value::Map(new)) => {
            old.retain(|key, value| {
                let counts = one_sided.under(key) == OneSided::Change || new.get(key).is_some();
                counts && !is_image(key, value)
            });
            new.retain(|key, value| {
                let counts = one_sided.under(key) != OneSided::NoChange || old.get(key).is_some();
                counts && !is_image(key, value)
            });
            for (key, new_value) in new.iter_mut() {
                if let Some(old_value) = old.get_mut(key) {
                    remove_harmless_differences(old_value, new_value, one_sided.under(key));
                }
            }
        }
        (Value::List(old), Value::List(new)) => {
            if one_sided != OneSided::Change && old.iter().all(|item| item.as_map().is_some()) {
                *old = counterparts(old, new);
            }
            for (old_item, new_item) in old.iter_mut().zip(new) {
                remove_harmless_differences(old_item, new_item, one_sided);
            }
        }
        _ => {}
    }
}

/// A container's image may change. A volume's `image` is an object, and may not.
fn is_image(key: &str, value: &Node) -> bool {
    key == "image" && value.as_str().is_some()
}

/// Returns the old item that each new one stands for, in the order of the new ones.
fn counterparts(old: &[Node], new: &[Node]) -> Vec<Node> {
    let mut unmatched: HashMap<_, VecDeque<&Node>> = HashMap::new();
    for item in old {
        unmatched
            .entry(item_identity(item))
            .or_default()
            .push_back(item);
    }
    let mut matched = Vec::new();
    for item in new {
        if let Some(candidates) = unmatched.get_mut(&item_identity(item))
            && let Some(counterpart) = candidates.pop_front()
        {
            matched.push(counterpart.clone());
        }
    }
    matched
}

/// These are the keys by which `kubectl apply` merges the lists of a Pod.
fn item_identity(item: &Node) -> impl Eq + Hash {
    let port = item.get("containerPort").and_then(Node::as_i64);
    (item.text_of("name"), item.text_of("mountPath"), port)
}
