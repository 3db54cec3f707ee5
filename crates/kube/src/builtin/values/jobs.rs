//! Job, and the spec that a CronJob shares with it.

use std::collections::HashSet;

use super::checks::unique;
use super::field::Field;
use super::shapes::{DOMAIN_PATH, LABEL, QUALIFIED};
use super::{labels, pod};
use crdvet_base::wording::code;
use crdvet_yaml::Node;

/// What the server adds to a Job's pod template, unless `manualSelector` is true.
pub const GENERATED_LABELS: [&str; 4] = [
    "job-name",
    "batch.kubernetes.io/job-name",
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
];
const MOST_INDEXES: i64 = 100_000;

pub fn job(root: Field<'_>) {
    let (name, spec) = (root.at(&["metadata", "name"]), root.get("spec"));
    let (selector, manual) = (spec.get("selector"), spec.get("manualSelector"));
    // Only a Job itself gets a default for `completions`, and only without `parallelism`.
    self::spec(spec, (!spec.get("parallelism").is_set()).then_some(1));
    labels::compiled_selector(selector);
    if manual.is_true() {
        if !selector.is_set() {
            selector.lack(&[manual], "when `manualSelector` is true", "");
        }
        labels::must_match(selector, spec.get("template"));
    } else if root.is_created() {
        generated_selector(name, spec);
    }
    if spec.node.text_of("completionMode") == "Indexed" && !name.is_zero() {
        let last = spec.get("completions").int().unwrap_or(1).saturating_sub(1);
        let host = format!("{}-{last}", name.text());
        if let (0.., Err(why)) = (last, (LABEL.check)(&host)) {
            name.reject(
                format!(
                    "gives a pod the host name {}, which is not valid: {why}",
                    code(host)
                ),
                LABEL.help,
            );
        }
    }
}

fn generated_selector<'a>(name: Field<'a>, spec: Field<'a>) {
    if name.text().len() > 63 {
        let predicate = "is over 63 characters long, so it does not fit the label that the server gives the pods";
        name.reject(predicate, "shorten it to 63 characters");
    }
    let known = || {
        GENERATED_LABELS
            .into_iter()
            .filter(|key| name.since(27) || !key.contains('/'))
    };
    let is_generated = |key: &str, value: &str| key.ends_with("job-name") && value == name.text();
    for (key, label) in spec.at(&["template", "metadata", "labels"]).entries() {
        if known().any(|it| it == key) && !is_generated(key, label.text()) {
            label.forbidden_given(
                &[name],
                "to a value of your own, since the server generates it",
            );
        }
    }
    let selector = spec.get("selector");
    let is_met = |key: &str, operator: &str, values: &[Node]| {
        let (exists, is_listed) = (
            known().any(|it| it == key),
            values.iter().any(|it| is_generated(key, it.text())),
        );
        match operator {
            "In" => exists && is_listed,
            "NotIn" => !(exists && is_listed),
            "Exists" => exists,
            _ => !exists,
        }
    };
    let mut by_label = selector.node.entries_of("matchLabels").iter();
    let mut by_expression = selector.node.items_of("matchExpressions").iter();
    if !by_label.all(|it| is_met(&it.key, "In", std::slice::from_ref(&it.value)))
        || !by_expression.all(|it| {
            is_met(
                it.text_of("key"),
                it.text_of("operator"),
                it.items_of("values"),
            )
        })
    {
        let help = "remove `selector`, or set `manualSelector: true`";
        selector.reject_given(
            &[selector, spec.get("manualSelector")],
            "is not the one that the server generates",
            help,
        );
    }
}

pub fn spec(spec: Field<'_>, default_completions: Option<i64>) {
    spec.not_negative(&[
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "ttlSecondsAfterFinished",
    ]);
    spec.not_negative(&["backoffLimit", "backoffLimitPerIndex", "maxFailedIndexes"]);
    spec.get("managedBy").named(DOMAIN_PATH).at_most_bytes(63);
    let restart = spec
        .at(&["template", "spec", "restartPolicy"])
        .required_one_of(&["Never", "OnFailure"]);
    pod::template(spec.get("template"), None);
    indexes(spec, spec.get("completions").int().or(default_completions));
    let replacement = spec
        .get("podReplacementPolicy")
        .one_of(&["Failed", "TerminatingOrFailed"]);
    if let Some(policy) = spec.find("podFailurePolicy") {
        failure_policy(policy, spec);
        if restart.text() == "OnFailure" {
            restart.reject_given(
                &[policy],
                "must be `Never` when `podFailurePolicy` is set",
                "write `Never`",
            );
        }
        if replacement.text() == "TerminatingOrFailed" {
            replacement.reject_given(
                &[policy],
                "must be `Failed` when `podFailurePolicy` is set",
                "write `Failed`",
            );
        }
    }
}

fn indexes(spec: Field<'_>, completions: Option<i64>) {
    let mode = spec
        .get("completionMode")
        .one_of(&["NonIndexed", "Indexed"]);
    let (per_index, most_failed) = (
        spec.get("backoffLimitPerIndex"),
        spec.get("maxFailedIndexes"),
    );
    if mode.text() != "Indexed" {
        for field in spec.each(&["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"]) {
            field.forbidden_given(&[mode], "unless `completionMode` is `Indexed`");
        }
        return;
    }
    let parallelism = spec.get("parallelism").within(0..=MOST_INDEXES);
    if most_failed.is_set() && !per_index.is_set() {
        per_index.lack(&[most_failed], "with `maxFailedIndexes`", "");
    }
    let Some(completions) = completions else {
        return spec
            .get("completions")
            .lack(&[mode], "when `completionMode` is `Indexed`", "");
    };
    if completions < 0 {
        return;
    }
    most_failed.within(0..=completions.min(MOST_INDEXES));
    if completions > MOST_INDEXES && per_index.is_set() {
        if !most_failed.is_set() {
            most_failed.lack(
                &[per_index],
                "with over 100,000 completions and `backoffLimitPerIndex`",
                "",
            );
        }
        most_failed.within(0..=10_000);
        parallelism.within(0..=10_000);
    }
    if let Some(policy) = spec.find("successPolicy") {
        policy
            .get("rules")
            .required()
            .at_most_items(20)
            .items()
            .for_each(|it| success_rule(it, completions));
    }
}

fn success_rule(rule: Field<'_>, completions: i64) {
    let (indexes, count) = (rule.get("succeededIndexes"), rule.get("succeededCount"));
    if !indexes.is_set() && !count.is_set() {
        rule.exactly_one_of(&["succeededIndexes", "succeededCount"]);
    }
    let listed = indexes
        .is_set()
        .then(|| count_indexes(indexes.at_most_bytes(64 << 10).text(), completions));
    if listed == Some(None) {
        let predicate = format!(
            "is {}, but must list indexes below {completions} in rising order",
            indexes.shown()
        );
        indexes.reject(predicate, "write it like `0,2-4`");
    }
    count.within(0..=listed.flatten().unwrap_or(completions));
}

/// How many indexes a text such as `0,2-4` lists, if it is valid.
fn count_indexes(text: &str, completions: i64) -> Option<i64> {
    let (mut previous, mut total) = (-1, 0);
    for part in text.split(',').filter(|_| !text.is_empty()) {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last): (i64, i64) = (first.parse().ok()?, last.parse().ok()?);
        if first <= previous || last >= completions || part.contains('-') && first >= last {
            return None;
        }
        (previous, total) = (last, total + last - first + 1);
    }
    Some(total)
}

fn failure_policy<'a>(policy: Field<'a>, spec: Field<'a>) {
    let pod = spec.at(&["template", "spec"]);
    let names: HashSet<_> = pod::containers(pod)
        .map(|container| container.node.text_of("name"))
        .collect();
    for rule in policy.get("rules").at_most_items(20).items() {
        let action =
            rule.get("action")
                .required_one_of(&["FailJob", "FailIndex", "Ignore", "Count"]);
        let per_index = spec.get("backoffLimitPerIndex");
        if action.text() == "FailIndex" && !per_index.is_set() {
            per_index.lack(&[action], "for the action `FailIndex`", "");
        }
        let (codes, conditions) = (
            rule.get("onExitCodes"),
            rule.get("onPodConditions").nonzero(),
        );
        for condition in conditions.at_most_items(20).items() {
            condition.get("type").required().named(QUALIFIED);
            condition
                .get("status")
                .nonzero()
                .one_of(&["True", "False", "Unknown"]);
        }
        if codes.is_set() {
            conditions.forbidden_given(&[codes], "together with `onExitCodes`");
            exit_codes(codes);
        } else if !conditions.is_set() {
            codes.lack(&[rule], "without `onPodConditions`", "");
        }
        if let Some(name) = codes
            .find("containerName")
            .filter(|name| !names.contains(name.text()))
        {
            let predicate = format!("is {}, but the pod has no such container", name.shown());
            name.reject_given(
                &[pod],
                predicate,
                "name one of its containers or init containers",
            );
        }
    }
}

fn exit_codes(codes: Field<'_>) {
    let operator = codes.get("operator").required_one_of(&["In", "NotIn"]);
    let values = codes.get("values").required().at_most_items(255);
    unique(values.items());
    let mut previous = None;
    for value in values.items() {
        if operator.text() == "In" && value.is_zero() {
            value.reject_given(&[operator], "is 0, which is no failure", "remove it");
        } else if value.int() <= previous {
            value.reject("is out of order", "list the exit codes in rising order");
        }
        previous = value.int();
    }
}
