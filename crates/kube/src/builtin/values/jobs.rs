//! Job, and the spec that a CronJob shares with it.

use std::collections::HashSet;

use super::checks::unique;
use super::field::Field;
use super::formats::{DOMAIN_PATH, LABEL, QUALIFIED};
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
    let name = root.at(&["metadata", "name"]);
    let spec = root.get("spec");
    let selector = spec.get("selector");
    let manual = spec.get("manualSelector");
    // Only a Job itself gets a default for `completions`, and only without `parallelism`.
    self::spec(spec, (!spec.get("parallelism").is_set()).then_some(1));
    labels::compiled_selector(selector);
    if manual.is_true() {
        if !selector.is_set() {
            selector.report_missing(&[manual], "when `manualSelector` is true", "");
        }
        labels::must_match(selector, spec.get("template"));
    } else if root.is_created() {
        generated_selector(name, spec);
    }
    if spec.node.text_of("completionMode") == "Indexed" && !name.is_zero() {
        let last = spec.get("completions").int().unwrap_or(1).saturating_sub(1);
        let host = format!("{}-{last}", name.text());
        if last >= 0
            && let Err(why) = (LABEL.check)(&host)
        {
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
    for (key, label) in spec.at(&["template", "metadata", "labels"]).entries() {
        if is_generated_label(key, name) && !is_generated_value(key, label.text(), name) {
            label.forbidden_given(
                &[name],
                "to a value of your own, since the server generates it",
            );
        }
    }
    let selector = spec.get("selector");
    if !selects_generated_labels(selector.node, name) {
        let help = "remove `selector`, or set `manualSelector: true`";
        selector.reject_given(
            &[selector, spec.get("manualSelector")],
            "is not the one that the server generates",
            help,
        );
    }
}

/// Whether the server adds the label to the pods of the Job with that name.
fn is_generated_label(key: &str, job_name: Field<'_>) -> bool {
    // The labels with a prefix came in 1.27.
    GENERATED_LABELS.contains(&key) && (job_name.target_is_at_least(27) || !key.contains('/'))
}

/// Whether the value is the one that the server generates. No manifest can know the Job's uid.
fn is_generated_value(key: &str, value: &str, job_name: Field<'_>) -> bool {
    key.ends_with("job-name") && value == job_name.text()
}

/// Whether the selector matches a pod that has only the generated labels.
fn selects_generated_labels(selector: &Node, job_name: Field<'_>) -> bool {
    for entry in selector.entries_of("matchLabels") {
        if !is_generated_label(&entry.key, job_name)
            || !is_generated_value(&entry.key, entry.value.text(), job_name)
        {
            return false;
        }
    }
    for requirement in selector.items_of("matchExpressions") {
        let key = requirement.text_of("key");
        let exists = is_generated_label(key, job_name);
        let values = requirement.items_of("values");
        let is_listed = exists
            && values
                .iter()
                .any(|value| is_generated_value(key, value.text(), job_name));
        if !labels::is_operator_met(requirement.text_of("operator"), exists, is_listed) {
            return false;
        }
    }
    true
}

pub fn spec(spec: Field<'_>, default_completions: Option<i64>) {
    spec.not_negative(&[
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "ttlSecondsAfterFinished",
    ]);
    spec.not_negative(&["backoffLimit", "backoffLimitPerIndex", "maxFailedIndexes"]);
    spec.get("managedBy")
        .has_format(DOMAIN_PATH)
        .at_most_bytes(63);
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
    let per_index = spec.get("backoffLimitPerIndex");
    let most_failed = spec.get("maxFailedIndexes");
    if mode.text() != "Indexed" {
        for field in spec.set_fields(&["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"])
        {
            field.forbidden_given(&[mode], "unless `completionMode` is `Indexed`");
        }
        return;
    }
    let parallelism = spec.get("parallelism").within(0..=MOST_INDEXES);
    if most_failed.is_set() && !per_index.is_set() {
        per_index.report_missing(&[most_failed], "with `maxFailedIndexes`", "");
    }
    let Some(completions) = completions else {
        spec.get("completions")
            .report_missing(&[mode], "when `completionMode` is `Indexed`", "");
        return;
    };
    if completions < 0 {
        return;
    }
    most_failed.within(0..=completions.min(MOST_INDEXES));
    if completions > MOST_INDEXES && per_index.is_set() {
        if !most_failed.is_set() {
            most_failed.report_missing(
                &[per_index],
                "with over 100,000 completions and `backoffLimitPerIndex`",
                "",
            );
        }
        most_failed.within(0..=10_000);
        parallelism.within(0..=10_000);
    }
    if let Some(policy) = spec.find("successPolicy") {
        for rule in policy.get("rules").required().at_most_items(20).items() {
            success_rule(rule, completions);
        }
    }
}

fn success_rule(rule: Field<'_>, completions: i64) {
    let indexes = rule.get("succeededIndexes");
    let count = rule.get("succeededCount");
    if !indexes.is_set() && !count.is_set() {
        rule.exactly_one_of(&["succeededIndexes", "succeededCount"]);
    }
    let mut most_succeeded = completions;
    if indexes.is_set() {
        indexes.at_most_bytes(64 << 10);
        if let Some(listed) = count_indexes(indexes.text(), completions) {
            most_succeeded = listed;
        } else {
            let predicate = format!(
                "is {}, but must list indexes below {completions} in rising order",
                indexes.shown()
            );
            indexes.reject(predicate, "write it like `0,2-4`");
        }
    }
    count.within(0..=most_succeeded);
}

/// Counts the indexes that a text such as `0,2-4` lists. Returns None if it is not valid.
fn count_indexes(text: &str, completions: i64) -> Option<i64> {
    if text.is_empty() {
        return Some(0);
    }
    let mut previous = -1;
    let mut total = 0;
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let first: i64 = first.parse().ok()?;
        let last: i64 = last.parse().ok()?;
        let is_empty_range = part.contains('-') && first >= last;
        if first <= previous || last >= completions || is_empty_range {
            return None;
        }
        total += last - first + 1;
        previous = last;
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
            per_index.report_missing(&[action], "for the action `FailIndex`", "");
        }
        let codes = rule.get("onExitCodes");
        let conditions = rule.get("onPodConditions").unless_zero();
        for condition in conditions.at_most_items(20).items() {
            condition.get("type").required().has_format(QUALIFIED);
            condition
                .get("status")
                .unless_zero()
                .one_of(&["True", "False", "Unknown"]);
        }
        if codes.is_set() {
            conditions.forbidden_given(&[codes], "together with `onExitCodes`");
            exit_codes(codes);
        } else if !conditions.is_set() {
            codes.report_missing(&[rule], "without `onPodConditions`", "");
        }
        if let Some(name) = codes.find("containerName")
            && !names.contains(name.text())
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
