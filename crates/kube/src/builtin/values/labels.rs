//! Labels, and the selectors that match them.

use super::field::Field;
use super::shapes::{LABEL_VALUE, QUALIFIED};
use crdvet_base::wording::code;

pub fn labels(map: Field<'_>) {
    for (key, value) in map.entries() {
        value.keyed(key, QUALIFIED).named(LABEL_VALUE);
    }
}

pub fn selector(selector: Field<'_>) {
    check_selector(selector, selector.since(27));
}

/// A selector that the server also compiles, which has always needed valid values.
pub fn compiled_selector(selector: Field<'_>) {
    check_selector(selector, true);
}

fn check_selector(selector: Field<'_>, checks_values: bool) {
    selector.find("matchLabels").into_iter().for_each(labels);
    for requirement in selector.items_of("matchExpressions") {
        self::requirement(
            requirement,
            &["In", "NotIn", "Exists", "DoesNotExist"],
            checks_values,
        );
    }
}

pub fn requirement(requirement: Field<'_>, operators: &[&str], checks_values: bool) {
    requirement.get("key").required().named(QUALIFIED);
    let (operator, values) = (
        requirement.get("operator").required_one_of(operators),
        requirement.get("values"),
    );
    let when = || format!("when `operator` is {}", operator.shown());
    match operator.text() {
        "Exists" | "DoesNotExist" if !values.is_zero() => {
            values.forbidden_given(&[operator], &when())
        }
        "In" | "NotIn" | "Gt" | "Lt" if values.is_zero() => values.lack(&[operator], &when(), ""),
        "Gt" | "Lt" if values.count() > 1 => {
            values.reject_given(
                &[operator],
                format!("must have one item {}", when()),
                "keep one number",
            );
        }
        _ => {}
    }
    for value in values.items().filter(|_| checks_values) {
        value.named(LABEL_VALUE);
    }
}

/// The selector must match the labels of the pod template.
pub fn must_match<'a>(selector: Field<'a>, template: Field<'a>) {
    let labels = template.at(&["metadata", "labels"]);
    let unmet = selector
        .get("matchLabels")
        .entries()
        .find(|(key, wanted)| labels.node.get(key) != Some(wanted.node));
    if let Some((key, wanted)) = unmet {
        let (label, found) = (code(format!("{key}: {}", wanted.text())), labels.get(key));
        return match found.is_set() {
            true => found.reject_given(
                &[wanted],
                format!(
                    "is {}, but the selector asks for {}",
                    found.shown(),
                    wanted.shown()
                ),
                "give the label the same value in both places",
            ),
            false => labels.reject_given(
                &[wanted, labels],
                format!("lacks {label}, which the selector asks for"),
                format!("add {label} to the template's labels"),
            ),
        };
    }
    let is_met = |requirement: &Field<'_>| {
        let label = labels.node.get(requirement.node.text_of("key"));
        let is_listed =
            label.is_some_and(|label| requirement.node.items_of("values").contains(label));
        match requirement.node.text_of("operator") {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => label.is_some(),
            _ => label.is_none(),
        }
    };
    if let Some(unmet) = selector
        .items_of("matchExpressions")
        .find(|requirement| !is_met(requirement))
    {
        let predicate = format!("does not meet `{}`", unmet.path());
        labels.reject_given(
            &[unmet, labels],
            predicate,
            "label the template so that the selector matches it",
        );
    }
}
