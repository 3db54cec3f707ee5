//! What an update may not change in a Pod: nearly all of `spec`.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{Update, pointer};
use crate::admit::Violation;
use crdvet_yaml::{Map, Node, Value};

const GRACE: &str = "terminationGracePeriodSeconds";
const DEADLINE: &str = "spec.activeDeadlineSeconds";

/// These have rules of their own, or a subresource.
const LOOSE: [&str; 4] = [
    "activeDeadlineSeconds",
    "ephemeralContainers",
    "schedulingGates",
    "tolerations",
];

/// What may be narrowed while a scheduling gate holds the Pod back.
const SCHEDULING: [&str; 2] = ["affinity", "nodeSelector"];

/// The cluster fills these in, so they only count where both sides set them.
const FILLED: [&str; 12] = [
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
    // Admission adds volumes, variables and whole containers, which an applied manifest leaves be.
    let is_stored = update
        .old
        .at(&["metadata", "uid"])
        .is_some_and(|uid| !uid.text().is_empty());
    let is_gated = !listed(old, "schedulingGates").is_empty();
    let grace = [old, new].map(|spec| spec.get(GRACE).and_then(Node::as_i64));
    let is_fixed = |key: &str| match key {
        // The server stores a negative period as 1.
        GRACE => !grace
            .iter()
            .all(|seconds| matches!(seconds, Some(..=-1 | 1))),
        _ => !(LOOSE.contains(&key) || is_gated && SCHEDULING.contains(&key)),
    };
    let [mut before, mut after] = [old.clone(), new.clone()];
    for spec in [&mut before, &mut after]
        .into_iter()
        .filter_map(Node::as_map_mut)
    {
        spec.retain(|key, _| is_fixed(key));
    }
    align(
        &mut before,
        &mut after,
        if is_stored {
            Unmatched::OnlyNew
        } else {
            Unmatched::Counts
        },
    );
    let [before, after] = [before, after].map(|spec| {
        let mut pod = Map::default();
        pod.insert("spec", spec);
        Node::from(Value::Map(pod))
    });
    let mut changes = Update {
        old: &before,
        new: &after,
        ..*update
    }
    .fixed(&["spec"]);
    for change in &mut changes {
        change.predicate += ", apart from images, tolerations and the deadline";
    }
    changes.extend(loosened(update, old, new, is_stored));
    changes
}

/// The fields that may change in one direction, where they go in the other.
fn loosened(update: &Update<'_>, old: &Node, new: &Node, is_stored: bool) -> Vec<Violation> {
    let outlasts = match update
        .values(DEADLINE)
        .map(|seconds| seconds.and_then(Node::as_i64))
    {
        [Some(old), Some(new)] => new > old,
        [Some(_), None] => !is_stored,
        [None, _] => false,
    };
    let gates: HashSet<_> = listed(old, "schedulingGates")
        .iter()
        .map(|gate| gate.text_of("name"))
        .collect();
    let gains_gate = listed(new, "schedulingGates")
        .iter()
        .any(|gate| !gates.contains(gate.text_of("name")));
    let terms = |it| ["key", "operator", "value", "effect"].map(|key| Node::text_of(it, key));
    let tolerated: HashSet<_> = listed(new, "tolerations").iter().map(terms).collect();
    // Admission puts back those of Kubernetes' own taints.
    let is_lost =
        |it: [&str; 4]| !it[0].starts_with("node.kubernetes.io/") && !tolerated.contains(&it);
    let loses_toleration = !is_stored && listed(old, "tolerations").iter().map(terms).any(is_lost);
    let rules = [
        (
            outlasts,
            DEADLINE,
            "is raised or removed, but can only be lowered",
        ),
        (
            gains_gate,
            "spec.schedulingGates",
            "gains an entry, but can only lose them",
        ),
        (
            loses_toleration,
            "spec.tolerations",
            "loses or changes an entry, but can only gain them",
        ),
    ];
    let broken = rules.into_iter().filter(|(is_broken, ..)| *is_broken);
    broken
        .map(|(_, field, event)| update.refuse(&pointer(field), event))
        .collect()
}

fn listed<'n>(spec: &'n Node, key: &str) -> &'n [Node] {
    spec.get(key).map_or(&[], Node::items)
}

/// Whether a field that one side lacks is a change.
#[derive(Clone, Copy, PartialEq)]
enum Unmatched {
    Counts,
    OnlyNew,
    Ignored,
}

/// Takes from both sides what is no change, and keeps each new item at its index.
fn align(old: &mut Node, new: &mut Node, unmatched: Unmatched) {
    match (&mut old.value, &mut new.value) {
        (Value::Map(old), Value::Map(new)) => {
            let within = |key: &str| {
                if FILLED.contains(&key) {
                    Unmatched::Ignored
                } else {
                    unmatched
                }
            };
            let is_image = |key: &str, value: &Node| key == "image" && value.as_str().is_some();
            old.retain(|key, value| {
                !is_image(key, value)
                    && (within(key) == Unmatched::Counts || new.get(key).is_some())
            });
            new.retain(|key, value| {
                !is_image(key, value)
                    && (within(key) != Unmatched::Ignored || old.get(key).is_some())
            });
            for (key, value) in new.iter_mut() {
                old.get_mut(key)
                    .into_iter()
                    .for_each(|old| align(old, value, within(key)));
            }
        }
        (Value::List(old), Value::List(new)) => {
            if unmatched != Unmatched::Counts && old.iter().all(|item| item.as_map().is_some()) {
                *old = counterparts(old, new);
            }
            old.iter_mut()
                .zip(new)
                .for_each(|(old, new)| align(old, new, unmatched));
        }
        _ => {}
    }
}

/// The old items that the new ones stand for, in the order of those.
fn counterparts(old: &[Node], new: &[Node]) -> Vec<Node> {
    let identity = |item| {
        let port = Node::get(item, "containerPort").and_then(Node::as_i64);
        (
            ["name", "mountPath"].map(|key| Node::text_of(item, key)),
            port,
        )
    };
    let mut waiting = HashMap::<_, VecDeque<_>>::new();
    old.iter()
        .for_each(|item| waiting.entry(identity(item)).or_default().push_back(item));
    new.iter()
        .filter_map(|item| waiting.get_mut(&identity(item))?.pop_front().cloned())
        .collect()
}
