//! What an update may not change in a Job.

use super::Update;
use crate::admit::Violation;
use crate::builtin::values::GENERATED_LABELS;
use crdvet_yaml::{ABSENT, Node};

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
    let old_spec = update.old.get("spec").unwrap_or(&ABSENT);
    let had_manual_selector = old_spec.flag_of("manualSelector");
    // Since 1.36, a Job that has started may be changed too, once it is suspended again.
    let has_started = update.old.at(&["status", "startTime"]).is_some() && update.kube.minor() < 36;
    let may_be_rescheduled =
        old_spec.flag_of("suspend") && !has_started && update.kube.minor() >= 23;

    let mut old = update.old.clone();
    let mut new = update.new.clone();
    for job in [&mut old, &mut new] {
        if !had_manual_selector {
            for label in GENERATED_LABELS {
                job.remove_at(&["spec", "template", "metadata", "labels", label]);
            }
        }
        if may_be_rescheduled {
            for path in SCHEDULING {
                job.remove_at(&[&["spec", "template"], path].concat());
            }
            if update.kube.minor() >= 36 {
                remove_container_resources(job);
            }
        }
    }

    let mut fields = vec![
        "spec.template",
        "spec.completionMode",
        "spec.podFailurePolicy",
        "spec.successPolicy",
        "spec.backoffLimitPerIndex",
        "spec.managedBy",
    ];
    // A generated selector is in the stored Job and not in its manifest, which is no change.
    if had_manual_selector || update.values("spec.selector").iter().all(Option::is_some) {
        fields.push("spec.selector");
    }
    if !completions_may_differ(update) {
        fields.push("spec.completions");
    }
    Update {
        old: &old,
        new: &new,
        ..*update
    }
    .forbid_changes(&fields)
}

fn completions_may_differ(update: &Update<'_>) -> bool {
    let old_spec = update.old.get("spec").unwrap_or(&ABSENT);
    let new_spec = update.new.get("spec").unwrap_or(&ABSENT);
    // An indexed Job may grow or shrink if `parallelism` keeps step.
    let is_elastic = update.kube.minor() >= 27
        && new_spec.text_of("completionMode") == "Indexed"
        && count_or_one(new_spec, "completions") == count_or_one(new_spec, "parallelism");
    // The default of 1 stays when a manifest without `completions` gains `parallelism`.
    let keeps_default =
        new_spec.field("completions").is_none() && count_or_one(old_spec, "completions") == Some(1);
    is_elastic || keeps_default
}

fn count_or_one(spec: &Node, key: &str) -> Option<i64> {
    spec.field(key).map_or(Some(1), Node::as_i64)
}

/// Removes what the gate `MutablePodResourcesForSuspendedJobs` lets change.
fn remove_container_resources(job: &mut Node) {
    for list in ["containers", "initContainers"] {
        for container in job.items_at_mut(&["spec", "template", "spec", list]) {
            container.remove_at(&["resources"]);
        }
    }
}
