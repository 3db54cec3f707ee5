//! Labels, and the selectors that match them.

use super::field::Field;
use super::formats::{LABEL_VALUE, QUALIFIED};
use crdvet_base::wording::code;

pub const OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist"];

pub fn labels(map: Field<'_>) {
    for (key, value) in map.entries() {
        value.key_has_format(key, QUALIFIED).has_format(LABEL_VALUE);
    }
}

/// Checks a label selector. The server has checked the values in its expressions since 1.27.
pub fn selector(selector: Field<'_>) {
    check_selector(selector, selector.target_is_at_least(27));
}

/// Checks a selector that the server also compiles, which has always needed valid values.
pub fn compiled_selector(selector: Field<'_>) {
    check_selector(selector, true);
}

fn check_selector(selector: Field<'_>, checks_values: bool) {
    labels(selector.get("matchLabels"));
    for requirement in selector.items_of("matchExpressions") {
        self::requirement(requirement, OPERATORS, checks_values);
    }
}

pub fn requirement(requirement: Field<'_>, operators: &[&str], checks_values: bool) {
    requirement.get("key").required().has_format(QUALIFIED);
    operator_and_values(requirement, operators);
    if checks_values {
        for value in requirement.items_of("values") {
            value.has_format(LABEL_VALUE);
        }
    }
}

/// Requires one of the operators, and as many `values` as it takes.
pub fn operator_and_values(requirement: Field<'_>, operators: &[&str]) {
    let operator = requirement.get("operator").required_one_of(operators);
    let values = requirement.get("values");
    let when = || format!("when `operator` is {}", operator.shown());
    match operator.text() {
        "Exists" | "DoesNotExist" if !values.is_zero() => {
            values.forbidden_given(&[operator], &when())
        }
        "In" | "NotIn" | "Gt" | "Lt" if values.is_zero() => {
            values.report_missing(&[operator], &when(), "")
        }
        "Gt" | "Lt" if values.count() > 1 => {
            values.reject_given(
                &[operator],
                format!("must have one item {}", when()),
                "keep one number",
            );
        }
        _ => {}
    }
}

/// Requires the selector to match the labels of the pod template, and reports the first mismatch.
pub fn must_match<'a>(selector: Field<'a>, template: Field<'a>) {
    let labels = template.at(&["metadata", "labels"]);
    if !must_have_labels(selector.get("matchLabels"), labels) {
        return;
    }
    for requirement in selector.items_of("matchExpressions") {
        let label = labels.node.get(requirement.node.text_of("key"));
        let is_listed =
            label.is_some_and(|label| requirement.node.items_of("values").contains(label));
        if !is_operator_met(
            requirement.node.text_of("operator"),
            label.is_some(),
            is_listed,
        ) {
            let predicate = format!("does not meet `{}`", requirement.path());
            labels.reject_given(
                &[requirement, labels],
                predicate,
                "label the template so that the selector matches it",
            );
            return;
        }
    }
}

/// Requires `labels` to have each of the wanted ones. Reports the first that it lacks, and returns
/// whether it has them all.
pub fn must_have_labels<'a>(wanted: Field<'a>, labels: Field<'a>) -> bool {
    for (key, value) in wanted.entries() {
        if labels.node.get(key) != Some(value.node) {
            report_unmatched_label(labels, key, value);
            return false;
        }
    }
    true
}

/// Evaluates a selector's operator, given whether the label exists and whether its value is listed.
pub fn is_operator_met(operator: &str, exists: bool, is_listed: bool) -> bool {
    match operator {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => exists,
        _ => !exists,
    }
}

fn report_unmatched_label<'a>(labels: Field<'a>, key: &str, wanted: Field<'a>) {
    let found = labels.get(key);
    if found.is_set() {
        let predicate = format!(
            "is {}, but the selector asks for {}",
            found.shown(),
            wanted.shown()
        );
        found.reject_given(
            &[wanted],
            predicate,
            "give the label the same value in both places",
        );
        return;
    }
    let label = code(format!("{key}: {}", wanted.text()));
    labels.reject_given(
        &[wanted, labels],
        format!("lacks {label}, which the selector asks for"),
        format!("add {label} to the template's labels"),
    );
}
