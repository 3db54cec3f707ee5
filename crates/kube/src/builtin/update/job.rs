//! What an update may not change in a Job.

use super::Update;
use crate::admit::Violation;
use crate::builtin::values::GENERATED_LABELS;
use crdvet_yaml::Node;

/// What may change in the template of a Job that is suspended and has not started.
const SCHEDULING: [&[&str]; 6] = [
    &["metadata", "labels"],
    &["metadata", "annotations"],
    &["spec", "nodeSelector"],
    &["spec", "tolerations"],
    &["spec", "schedulingGates"],
    &["spec", "affinity", "nodeAffinity"],
];

pub fn changes(update: &Update<'_>) -> Vec<Violation> {
    let is_true = |field| {
        update
            .values(field)
            .map(|flag| flag.and_then(Node::as_bool) == Some(true))
    };
    let ([was_suspended, _], [was_manual, _]) =
        (is_true("spec.suspend"), is_true("spec.manualSelector"));
    let is_waiting = was_suspended
        && update.old.at(&["status", "startTime"]).is_none()
        && update.kube.minor() >= 23;
    let [old, new] = [update.old, update.new].map(|job| {
        let mut job = job.clone();
        for label in GENERATED_LABELS.into_iter().filter(|_| !was_manual) {
            remove(&mut job, &["spec", "template", "metadata", "labels", label]);
        }
        for path in SCHEDULING.into_iter().filter(|_| is_waiting) {
            remove(&mut job, &[&["spec", "template"], path].concat());
        }
        job
    });
    let mut fields = vec![
        "spec.template",
        "spec.completionMode",
        "spec.podFailurePolicy",
        "spec.successPolicy",
    ];
    fields.extend(["spec.backoffLimitPerIndex", "spec.managedBy"]);
    if was_manual || update.values("spec.selector").iter().all(Option::is_some) {
        fields.push("spec.selector");
    }
    // An indexed Job may grow or shrink if `parallelism` keeps step.
    let [completions, parallelism] = ["completions", "parallelism"]
        .map(|key| new.at(&["spec", key]).map_or(Some(1), Node::as_i64));
    let is_indexed = new
        .at(&["spec", "completionMode"])
        .is_some_and(|mode| mode.text() == "Indexed");
    let is_elastic = is_indexed && completions == parallelism && update.kube.minor() >= 27;
    // The default of 1 stays when a manifest without `completions` gains `parallelism`.
    let keeps_default = new.at(&["spec", "completions"]).is_none()
        && old
            .at(&["spec", "completions"])
            .is_none_or(|it| it.as_i64() == Some(1));
    if !is_elastic && !keeps_default {
        fields.push("spec.completions");
    }
    Update {
        old: &old,
        new: &new,
        ..*update
    }
    .fixed(&fields)
}

fn remove(node: &mut Node, path: &[&str]) {
    match (node.as_map_mut(), path) {
        (Some(map), [last]) => map.retain(|key, _| key != *last),
        (Some(map), [first, rest @ ..]) => map
            .get_mut(first)
            .into_iter()
            .for_each(|child| remove(child, rest)),
        _ => {}
    }
}
