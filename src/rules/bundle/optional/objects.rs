//! Objects in a bundle that could harm the cluster.

use crate::bundle::Bundle;
use crate::bundle::fields::{at, items, strings};
use crate::finding::{Findings, Severity, declare_rules};
use crate::rules::bundle::{MANIFEST, place};
use crdvet_yaml::Node;

const DEFAULT_CONSTRAINTS: [&str; 8] = [
    "anyuid",
    "hostaccess",
    "hostmount-anyuid",
    "hostnetwork",
    "node-exporter",
    "nonroot",
    "privileged",
    "restricted",
];

declare_rules! {
    /// A PodDisruptionBudget allows no disruption, so a node with such a pod can never be drained.
    DISRUPTION_BUDGET = Error "disruption-budget" in Other(MANIFEST),
    bad "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: widget}\nspec: {maxUnavailable: 0}",
    good "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: widget}\nspec: {maxUnavailable: 25%}";

    /// A PriorityClass makes itself the default of every pod in the cluster.
    GLOBAL_PRIORITY = Error "global-priority" in Other(MANIFEST),
    bad "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: widget}\nvalue: 100\nglobalDefault: true",
    good "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: widget}\nvalue: 100";

    /// A role may change OpenShift's default security context constraints.
    ///
    /// One that may write PodDisruptionBudgets is a warning.
    RISKY_ROLE = Error "risky-role" in Other(MANIFEST),
    bad "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: widget}\nrules:\n- apiGroups: [security.openshift.io]\n  resources: [securitycontextconstraints]\n  resourceNames: [anyuid]\n  verbs: ['*']",
    good "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: widget}\nrules:\n- apiGroups: [security.openshift.io]\n  resources: [securitycontextconstraints]\n  resourceNames: [anyuid]\n  verbs: [use]";
}

pub fn check(bundle: &Bundle, out: &mut Findings) {
    for object in bundle.objects() {
        match object.kind() {
            "PodDisruptionBudget" => check_budget(object.root, out),
            "PriorityClass"
                if at(object.root, "globalDefault").and_then(Node::as_bool) == Some(true) =>
            {
                out.add(
                    &GLOBAL_PRIORITY,
                    place(object.root, "globalDefault"),
                    "the class is the default of every pod",
                )
                .help("remove `globalDefault`, and name the class in the pods that need it");
            }
            "Role" | "ClusterRole" => items(object.root, "rules")
                .iter()
                .for_each(|rule| check_rule(rule, out)),
            _ => {}
        }
    }
}

fn check_budget(budget: &Node, out: &mut Findings) {
    for (path, blocking) in [
        ("spec.maxUnavailable", &["0", "0%"][..]),
        ("spec.minAvailable", &["100%"]),
    ] {
        if let Some(value) = at(budget, path).filter(|value| blocking.contains(&&*value.unquoted()))
        {
            out.add(
                &DISRUPTION_BUDGET,
                value,
                "the budget lets no pod be evicted, so nodes cannot be drained",
            )
            .help("allow one, as with `maxUnavailable: 1`");
        }
    }
}

fn check_rule(rule: &Node, out: &mut Findings) {
    if grants(
        rule,
        "policy",
        &["poddisruptionbudgets"],
        &["create", "update", "patch"],
    ) {
        out.add(
            &RISKY_ROLE,
            place(rule, "verbs"),
            "the role may write disruption budgets, which can block upgrades",
        )
        .severity(Severity::Warning)
        .help("ship the budget in the bundle, and keep only the verbs that read");
    }
    if grants(
        rule,
        "security.openshift.io",
        &["securitycontextconstraints"],
        &["delete", "update", "patch"],
    ) && lists(rule, "resourceNames", &DEFAULT_CONSTRAINTS)
    {
        out.add(
            &RISKY_ROLE,
            place(rule, "verbs"),
            "the role may change a default security context constraint",
        )
        .help("grant only `use`");
    }
}

/// Whether the list under the key has any of these.
pub fn lists(rule: &Node, key: &str, wanted: &[&str]) -> bool {
    strings(rule, key).any(|found| wanted.contains(&found))
}

/// Whether an RBAC rule names the group and one of the resources, and allows one of the verbs.
pub fn grants(rule: &Node, group: &str, resources: &[&str], verbs: &[&str]) -> bool {
    lists(rule, "apiGroups", &[group])
        && lists(rule, "resources", resources)
        && (lists(rule, "verbs", verbs) || lists(rule, "verbs", &["*"]))
}
