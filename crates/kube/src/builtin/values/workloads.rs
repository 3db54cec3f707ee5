//! Deployment, ReplicaSet, StatefulSet and DaemonSet.

use super::field::Field;
use super::shapes::LABEL;
use super::{claims, labels, metadata, pod};

pub fn deployment(root: Field<'_>) {
    let spec = root.get("spec");
    replica_set(root);
    spec.not_negative(&["revisionHistoryLimit", "progressDeadlineSeconds"]);
    if let Some(rolling) = rolling_update(spec.get("strategy"), "Recreate") {
        let (unavailable, surge) = (rolling.get("maxUnavailable"), rolling.get("maxSurge"));
        if [
            unavailable.count_or_percent(100),
            surge.count_or_percent(i64::MAX),
        ] == [Some(0); 2]
        {
            reject_standstill(unavailable, surge);
        }
    }
    let (ready, deadline) = (
        spec.get("minReadySeconds"),
        spec.get("progressDeadlineSeconds"),
    );
    let (least, seconds) = (ready.int().unwrap_or(0), deadline.int().unwrap_or(600));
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

pub fn stateful_set(root: Field<'_>) {
    let spec = root.get("spec");
    controller(spec);
    spec.get("podManagementPolicy")
        .nonzero()
        .one_of(&["OrderedReady", "Parallel"]);
    rolling_update(spec.get("updateStrategy"), "OnDelete")
        .inspect(|it| it.not_negative(&["partition"]));
    for policy in spec
        .get("persistentVolumeClaimRetentionPolicy")
        .each(&["whenDeleted", "whenScaled"])
    {
        policy.nonzero().one_of(&["Retain", "Delete"]);
    }
    spec.get("ordinals").not_negative(&["start"]);
    let (template, claim_templates) = (spec.get("template"), spec.get("volumeClaimTemplates"));
    // Older servers leave the pod to fail when the controller creates it.
    if root.since(33) {
        spec.get("serviceName").nonzero().named(LABEL);
    }
    if root.since(34) {
        pod::template(template, Some(claim_templates));
        claim_templates
            .items()
            .for_each(|claim| claims::spec(claim.get("spec")));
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
    if strategy
        .get("type")
        .nonzero()
        .one_of(&["RollingUpdate", "OnDelete"])
        .text_or("RollingUpdate")
        == "RollingUpdate"
    {
        let [unavailable, surge] =
            ["maxUnavailable", "maxSurge"].map(|key| strategy.at(&["rollingUpdate", key]));
        let number = |field: Field<'_>, default| {
            if field.is_set() {
                field.count_or_percent(100)
            } else {
                Some(default)
            }
        };
        match (number(unavailable, 1), number(surge, 0)) {
            (Some(0), Some(0)) => reject_standstill(unavailable, surge),
            (Some(1..), Some(1..)) => surge.reject_given(
                &[unavailable],
                "must be 0 unless `maxUnavailable` is, which is 1 by default",
                "set `maxUnavailable: 0`, or remove `maxSurge`",
            ),
            _ => {}
        }
    }
}

/// What every kind has that keeps pods running.
fn controller(spec: Field<'_>) {
    spec.not_negative(&["replicas", "minReadySeconds"]);
    let (selector, template) = (spec.get("selector"), spec.get("template"));
    if !selector.is_set() {
        selector.lack(&[], "", "`matchLabels` that the pod template has");
    } else if selector.node.children().all(super::is_zero) {
        selector.reject_given(
            &[selector],
            "selects every pod",
            "add `matchLabels` that the pod template has",
        );
    }
    labels::compiled_selector(selector);
    labels::must_match(selector, template);
    let pod = template.get("spec");
    pod.get("restartPolicy").nonzero().one_of(&["Always"]);
    pod.get("activeDeadlineSeconds")
        .forbidden_given(&[], "for pods that a controller keeps running");
}

/// Gives `rollingUpdate`, if that is the strategy.
fn rolling_update<'a>(strategy: Field<'a>, other: &str) -> Option<Field<'a>> {
    let kind = strategy
        .get("type")
        .nonzero()
        .one_of(&["RollingUpdate", other]);
    let rolling = strategy.find("rollingUpdate")?;
    if kind.text() == other {
        rolling.forbidden_given(&[kind], &format!("when `type` is `{other}`"));
    }
    (kind.text() != other).then_some(rolling)
}

fn reject_standstill<'a>(unavailable: Field<'a>, surge: Field<'a>) {
    unavailable.reject_given(
        &[surge],
        "is 0, and so is `maxSurge`: no pod could be replaced",
        "raise one of them",
    );
}
