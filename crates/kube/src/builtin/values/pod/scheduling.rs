//! Affinity, tolerations, topology spread and scheduling gates.

use std::collections::HashSet;

use crate::builtin::values::checks::{unique, unique_by};
use crate::builtin::values::field::Field;
use crate::builtin::values::labels;
use crate::builtin::values::shapes::{LABEL, LABEL_VALUE, QUALIFIED, SUBDOMAIN};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn check(spec: Field<'_>) {
    spec.find("affinity").into_iter().for_each(affinity);
    spec.items_of("tolerations").for_each(toleration);
    let constraints = spec.items_of("topologySpreadConstraints");
    constraints.clone().for_each(spread);
    let keyed = constraints.map(|it| {
        (
            it,
            [
                it.node.text_of("topologyKey"),
                it.node.text_of("whenUnsatisfiable"),
            ],
        )
    });
    unique_by(keyed, |_| {
        "the `topologyKey` and `whenUnsatisfiable`".to_owned()
    });
    unique(
        spec.items_of("schedulingGates")
            .map(|gate| gate.get("name").required().named(QUALIFIED)),
    );
}

fn affinity(affinity: Field<'_>) {
    let nodes = affinity.get("nodeAffinity");
    if let Some(required) = nodes.find(REQUIRED) {
        required
            .get("nodeSelectorTerms")
            .required()
            .items()
            .for_each(|term| node_term(term, term.since(33)));
    }
    for weighted in nodes.items_of(PREFERRED) {
        weighted.get("weight").required().within(1..=100);
        node_term(weighted.get("preference"), false);
    }
    for pods in affinity.each(&["podAffinity", "podAntiAffinity"]) {
        pods.items_of(REQUIRED).for_each(pod_term);
        for weighted in pods.items_of(PREFERRED) {
            weighted.get("weight").required().within(1..=100);
            pod_term(weighted.get("podAffinityTerm"));
        }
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
            name.named(SUBDOMAIN);
        }
    }
}

fn pod_term(term: Field<'_>) {
    term.each(&["labelSelector", "namespaceSelector"])
        .for_each(labels::selector);
    for namespace in term.items_of("namespaces") {
        namespace.named(LABEL);
    }
    term.get("topologyKey").required().named(QUALIFIED);
    label_keys(term, "mismatchLabelKeys", &HashSet::new());
    let mut taken = selected_keys(term, true);
    taken.extend(term.items_of("mismatchLabelKeys").map(Field::text));
    label_keys(term, "matchLabelKeys", &taken);
}

/// The keys of the holder's selector. A server that adds `matchLabelKeys` to it sees only the repeated ones.
fn selected_keys(holder: Field<'_>, only_repeated: bool) -> HashSet<&str> {
    let selector = holder.get("labelSelector");
    let mut keys: HashSet<_> = selector
        .get("matchLabels")
        .entries()
        .map(|(key, _)| key)
        .collect();
    let named = selector
        .items_of("matchExpressions")
        .map(|requirement| requirement.node.text_of("key"));
    let repeated = named.filter(|key| !keys.insert(key)).collect();
    if only_repeated { repeated } else { keys }
}

fn label_keys(holder: Field<'_>, list: &str, taken: &HashSet<&str>) {
    let (keys, selector) = (holder.get(list).nonzero(), holder.get("labelSelector"));
    if !selector.is_set() {
        keys.forbidden_given(&[selector], "without `labelSelector`");
    }
    for key in keys
        .items()
        .filter(|key| taken.contains(key.named(QUALIFIED).text()))
    {
        key.reject(
            format!(
                "is {}, a key that is already used to select the pods",
                key.shown()
            ),
            "remove it here",
        );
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
    for policy in constraint.each(&["nodeAffinityPolicy", "nodeTaintsPolicy"]) {
        policy.one_of(&["Honor", "Ignore"]);
    }
    label_keys(
        constraint,
        "matchLabelKeys",
        &selected_keys(constraint, constraint.since(34)),
    );
    if constraint.since(27) {
        labels::selector(constraint.get("labelSelector"));
    }
}

fn toleration(toleration: Field<'_>) {
    let key = toleration.get("key").nonzero().named(QUALIFIED);
    let operator = toleration
        .get("operator")
        .nonzero()
        .one_of(&["Equal", "Exists"]);
    let effect =
        toleration
            .get("effect")
            .nonzero()
            .one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    let value = toleration.get("value").nonzero();
    if operator.text() == "Exists" {
        value.forbidden_given(&[operator], "when `operator` is `Exists`");
    } else {
        key.required_given(operator, "unless `operator` is `Exists`");
        value.named(LABEL_VALUE);
    }
    if effect.text() != "NoExecute" {
        toleration
            .get("tolerationSeconds")
            .forbidden_given(&[effect], "unless `effect` is `NoExecute`");
    }
}
