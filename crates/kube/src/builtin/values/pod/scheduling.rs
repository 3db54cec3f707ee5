//! Affinity, tolerations, topology spread and scheduling gates.

use std::collections::HashSet;

use crate::builtin::values::checks::{unique, unique_by};
use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{LABEL, LABEL_VALUE, QUALIFIED, SUBDOMAIN};
use crate::builtin::values::labels;

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn check(spec: Field<'_>) {
    if let Some(field) = spec.find("affinity") {
        affinity(field);
    }
    for field in spec.items_of("tolerations") {
        toleration(field);
    }
    let mut constraints = Vec::new();
    for constraint in spec.items_of("topologySpreadConstraints") {
        spread(constraint);
        let identity = (
            constraint.node.text_of("topologyKey"),
            constraint.node.text_of("whenUnsatisfiable"),
        );
        constraints.push((constraint, identity));
    }
    unique_by(constraints.into_iter(), |_| {
        "the `topologyKey` and `whenUnsatisfiable`".to_owned()
    });
    unique(
        spec.items_of("schedulingGates")
            .map(|gate| gate.get("name").required().has_format(QUALIFIED)),
    );
}

fn affinity(affinity: Field<'_>) {
    let nodes = affinity.get("nodeAffinity");
    if let Some(required) = nodes.find(REQUIRED) {
        node_selector(required);
    }
    for weighted in nodes.items_of(PREFERRED) {
        weighted.get("weight").required().within(1..=100);
        node_term(weighted.get("preference"), false);
    }
    for pods in affinity.set_fields(&["podAffinity", "podAntiAffinity"]) {
        for term in pods.items_of(REQUIRED) {
            pod_term(term);
        }
        for weighted in pods.items_of(PREFERRED) {
            weighted.get("weight").required().within(1..=100);
            pod_term(weighted.get("podAffinityTerm"));
        }
    }
}

pub fn node_selector(selector: Field<'_>) {
    for term in selector.get("nodeSelectorTerms").required().items() {
        node_term(term, term.target_is_at_least(33));
    }
}

fn node_term(term: Field<'_>, checks_values: bool) {
    for requirement in term.items_of("matchExpressions") {
        labels::requirement(
            requirement,
            &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"],
            checks_values,
        );
    }
    for requirement in term.items_of("matchFields") {
        requirement.get("key").required_one_of(&["metadata.name"]);
        requirement
            .get("operator")
            .required_one_of(&["In", "NotIn"]);
        for name in requirement
            .get("values")
            .required()
            .at_most_items(1)
            .items()
        {
            name.has_format(SUBDOMAIN);
        }
    }
}

fn pod_term(term: Field<'_>) {
    for selector in term.set_fields(&["labelSelector", "namespaceSelector"]) {
        labels::selector(selector);
    }
    for namespace in term.items_of("namespaces") {
        namespace.has_format(LABEL);
    }
    term.get("topologyKey").required().has_format(QUALIFIED);
    label_keys(term, "mismatchLabelKeys", &HashSet::new());
    let mut taken = SelectorKeys::of(term).repeated;
    taken.extend(term.items_of("mismatchLabelKeys").map(Field::text));
    label_keys(term, "matchLabelKeys", &taken);
}

/// The keys in a `labelSelector`, which `matchLabelKeys` may not name again.
///
/// A server that merges `matchLabelKeys` into the selector before it validates expects to find each
/// of them there once. So it rejects only a key that the selector itself repeats.
struct SelectorKeys<'a> {
    all: HashSet<&'a str>,
    repeated: HashSet<&'a str>,
}

impl<'a> SelectorKeys<'a> {
    fn of(holder: Field<'a>) -> Self {
        let selector = holder.get("labelSelector");
        let mut all: HashSet<_> = selector
            .get("matchLabels")
            .entries()
            .map(|(key, _)| key)
            .collect();
        let mut repeated = HashSet::new();
        for requirement in selector.items_of("matchExpressions") {
            let key = requirement.node.text_of("key");
            if !all.insert(key) {
                repeated.insert(key);
            }
        }
        Self { all, repeated }
    }
}

fn label_keys(holder: Field<'_>, list: &str, taken: &HashSet<&str>) {
    let keys = holder.get(list).unless_zero();
    let selector = holder.get("labelSelector");
    if !selector.is_set() {
        keys.forbidden_given(&[selector], "without `labelSelector`");
    }
    for key in keys.items() {
        key.has_format(QUALIFIED);
        if taken.contains(key.text()) {
            key.reject(
                format!(
                    "is {}, a key that is already used to select the pods",
                    key.shown()
                ),
                "remove it here",
            );
        }
    }
}

fn spread(constraint: Field<'_>) {
    constraint.get("maxSkew").required().at_least(1);
    constraint.requires(&["topologyKey"]);
    let action = constraint
        .get("whenUnsatisfiable")
        .required_one_of(&["DoNotSchedule", "ScheduleAnyway"]);
    let domains = constraint.get("minDomains").at_least(1);
    if action.text() == "ScheduleAnyway" {
        domains.forbidden_given(&[action], "when `whenUnsatisfiable` is `ScheduleAnyway`");
    }
    for policy in constraint.set_fields(&["nodeAffinityPolicy", "nodeTaintsPolicy"]) {
        policy.one_of(&["Honor", "Ignore"]);
    }
    let keys = SelectorKeys::of(constraint);
    let taken = if constraint.target_is_at_least(34) {
        keys.repeated
    } else {
        keys.all
    };
    label_keys(constraint, "matchLabelKeys", &taken);
    if constraint.target_is_at_least(27) {
        labels::selector(constraint.get("labelSelector"));
    }
}

pub fn toleration(toleration: Field<'_>) {
    let key = toleration.get("key").unless_zero().has_format(QUALIFIED);
    let operator = toleration
        .get("operator")
        .unless_zero()
        .one_of(&["Equal", "Exists"]);
    let effect = toleration.get("effect").unless_zero().one_of(&[
        "NoSchedule",
        "PreferNoSchedule",
        "NoExecute",
    ]);
    let value = toleration.get("value").unless_zero();
    if operator.text() == "Exists" {
        value.forbidden_given(&[operator], "when `operator` is `Exists`");
    } else {
        key.required_given(operator, "unless `operator` is `Exists`");
        value.has_format(LABEL_VALUE);
    }
    if effect.text() != "NoExecute" {
        toleration
            .get("tolerationSeconds")
            .forbidden_given(&[effect], "unless `effect` is `NoExecute`");
    }
}
