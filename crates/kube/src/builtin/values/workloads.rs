//! Deployment, ReplicaSet, ReplicationController, StatefulSet and DaemonSet.

use super::field::Field;
use super::formats::LABEL;
use super::{claims, labels, metadata, pod};

pub fn deployment(root: Field<'_>) {
    let spec = root.get("spec");
    replica_set(root);
    spec.not_negative(&["revisionHistoryLimit", "progressDeadlineSeconds"]);
    if let Some(rolling) = rolling_update(spec.get("strategy"), "Recreate") {
        let unavailable = rolling.get("maxUnavailable");
        let surge = rolling.get("maxSurge");
        let unavailable_count = unavailable.count_or_percent(100);
        let surge_count = surge.count_or_percent(i64::MAX);
        if unavailable_count == Some(0) && surge_count == Some(0) {
            reject_standstill(unavailable, surge);
        }
    }
    let ready = spec.get("minReadySeconds");
    let deadline = spec.get("progressDeadlineSeconds");
    let least = ready.int().unwrap_or(0);
    let seconds = deadline.int().unwrap_or(600);
    if seconds <= least {
        let predicate =
            format!("is {seconds}, but must be above `minReadySeconds`, which is {least}");
        deadline.reject_given(&[ready], predicate, format!("set it to more than {least}"));
    }
}

pub fn replica_set(root: Field<'_>) {
    let spec = root.get("spec");
    controller(spec);
    pod::template(spec.get("template"), None);
}

pub fn replication_controller(root: Field<'_>) {
    let spec = root.get("spec");
    spec.not_negative(&["replicas", "minReadySeconds"]);
    let template = spec.get("template").required();
    let labels = template.at(&["metadata", "labels"]);
    let selector = spec.get("selector");
    // The selector defaults to the template's labels.
    if labels.is_zero() {
        selector.required_given(template, "when the template has no labels");
    }
    labels::must_have_labels(selector, labels);
    keeps_running(template.get("spec"));
    pod::template(template, None);
}

pub fn stateful_set(root: Field<'_>) {
    let spec = root.get("spec");
    controller(spec);
    spec.get("podManagementPolicy")
        .unless_zero()
        .one_of(&["OrderedReady", "Parallel"]);
    if let Some(rolling) = rolling_update(spec.get("updateStrategy"), "OnDelete") {
        rolling.not_negative(&["partition"]);
        let unavailable = rolling.get("maxUnavailable");
        if unavailable.count_or_percent(100) == Some(0) {
            unavailable.reject("is 0, so no pod could be replaced", "make it 1 or more");
        }
    }
    for policy in spec
        .get("persistentVolumeClaimRetentionPolicy")
        .set_fields(&["whenDeleted", "whenScaled"])
    {
        policy.unless_zero().one_of(&["Retain", "Delete"]);
    }
    spec.get("ordinals").not_negative(&["start"]);
    let template = spec.get("template");
    let claim_templates = spec.get("volumeClaimTemplates");
    // Older servers leave the pod to fail when the controller creates it.
    if root.target_is_at_least(33) {
        spec.get("serviceName").unless_zero().has_format(LABEL);
    }
    if root.target_is_at_least(34) {
        pod::template(template, Some(claim_templates));
        for claim in claim_templates.items() {
            claims::spec(claim.get("spec"));
        }
    } else {
        metadata::check_template(template.get("metadata"));
    }
}

pub fn daemon_set(root: Field<'_>) {
    let spec = root.get("spec");
    controller(spec);
    pod::template(spec.get("template"), None);
    spec.not_negative(&["revisionHistoryLimit"]);
    let strategy = spec.get("updateStrategy");
    let strategy_type = strategy
        .get("type")
        .unless_zero()
        .one_of(&["RollingUpdate", "OnDelete"]);
    if strategy_type.text_or("RollingUpdate") != "RollingUpdate" {
        return;
    }
    let unavailable = strategy.at(&["rollingUpdate", "maxUnavailable"]);
    let surge = strategy.at(&["rollingUpdate", "maxSurge"]);
    match (count_or_default(unavailable, 1), count_or_default(surge, 0)) {
        (Some(0), Some(0)) => reject_standstill(unavailable, surge),
        (Some(1..), Some(1..)) => surge.reject_given(
            &[unavailable],
            "must be 0 unless `maxUnavailable` is, which is 1 by default",
            "set `maxUnavailable: 0`, or remove `maxSurge`",
        ),
        _ => {}
    }
}

fn count_or_default(field: Field<'_>, default: i64) -> Option<i64> {
    if field.is_set() {
        field.count_or_percent(100)
    } else {
        Some(default)
    }
}

/// Checks what all kinds that keep pods running have in common.
fn controller(spec: Field<'_>) {
    spec.not_negative(&["replicas", "minReadySeconds"]);
    let selector = spec.get("selector");
    let template = spec.get("template");
    if !selector.is_set() {
        selector.report_missing(&[], "", "`matchLabels` that the pod template has");
    } else if selector.node.children().all(super::is_zero) {
        selector.reject_given(
            &[selector],
            "selects every pod",
            "add `matchLabels` that the pod template has",
        );
    }
    labels::compiled_selector(selector);
    labels::must_match(selector, template);
    keeps_running(template.get("spec"));
}

fn keeps_running(pod: Field<'_>) {
    pod.get("restartPolicy").unless_zero().one_of(&["Always"]);
    pod.get("activeDeadlineSeconds")
        .forbidden_given(&[], "for pods that a controller keeps running");
}

/// Checks the type of a strategy, which is `RollingUpdate` or `other`. Returns the `rollingUpdate`
/// field if it is set and applies.
fn rolling_update<'a>(strategy: Field<'a>, other: &str) -> Option<Field<'a>> {
    let kind = strategy
        .get("type")
        .unless_zero()
        .one_of(&["RollingUpdate", other]);
    let rolling = strategy.find("rollingUpdate")?;
    if kind.text() == other {
        rolling.forbidden_given(&[kind], &format!("when `type` is `{other}`"));
        return None;
    }
    Some(rolling)
}

fn reject_standstill<'a>(unavailable: Field<'a>, surge: Field<'a>) {
    unavailable.reject_given(
        &[surge],
        "is 0, and so is `maxSurge`: no pod could be replaced",
        "raise one of them",
    );
}
