//! PodDisruptionBudget and PriorityClass.

use super::field::Field;
use super::labels;

pub const PREEMPTION_POLICIES: &[&str] = &["PreemptLowerPriority", "Never"];

pub fn disruption_budget(root: Field<'_>) {
    let spec = root.get("spec");
    if let Some((_, bound)) = spec.at_most_one_of(&["minAvailable", "maxUnavailable"]) {
        bound.count_or_percent(100);
    }
    labels::selector(spec.get("selector"));
    spec.get("unhealthyPodEvictionPolicy")
        .one_of(&["IfHealthyBudget", "AlwaysAllow"]);
}

pub fn priority_class(root: Field<'_>) {
    let name = root.at(&["metadata", "name"]);
    let value = root.get("value");
    root.get("preemptionPolicy").one_of(PREEMPTION_POLICIES);
    let is_systems_own = !root.get("globalDefault").is_true()
        && matches!(
            (name.text(), value.int()),
            ("system-cluster-critical", Some(2_000_000_000))
                | ("system-node-critical", Some(2_000_001_000))
        );
    let written = name.text_or(root.at(&["metadata", "generateName"]).text());
    if !written.starts_with("system-") {
        value.within(i32::MIN.into()..=1_000_000_000);
    } else if !is_systems_own {
        name.reject(
            "starts with `system-`, which is reserved for Kubernetes' own classes",
            "choose another name",
        );
    }
}
