//! Finds objects in a bundle that could harm the cluster.

use super::rbac;
use crate::bundle::Bundle;
use crate::bundle::fields::{at, is_true, items};
use crate::finding::{Findings, Severity, declare_rules};
use crate::rules::bundle::{MANIFEST, place};
use crdvet_yaml::Node;

/// The security context constraints that OpenShift comes with.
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
            "PodDisruptionBudget" => check_disruption_budget(object.root, out),
            "PriorityClass" => check_priority_class(object.root, out),
            "Role" | "ClusterRole" => {
                for rule in items(object.root, "rules") {
                    check_rbac_rule(rule, out);
                }
            }
            _ => {}
        }
    }
}

fn check_disruption_budget(budget: &Node, out: &mut Findings) {
    check_budget_limit(budget, "spec.maxUnavailable", &["0", "0%"], out);
    check_budget_limit(budget, "spec.minAvailable", &["100%"], out);
}

fn check_budget_limit(budget: &Node, path: &str, blocking_values: &[&str], out: &mut Findings) {
    if let Some(limit) = at(budget, path)
        && blocking_values.contains(&&*limit.unquoted())
    {
        let message = "the budget lets no pod be evicted, so nodes cannot be drained";
        out.add(&DISRUPTION_BUDGET, limit, message)
            .help("allow one, as with `maxUnavailable: 1`");
    }
}

fn check_priority_class(class: &Node, out: &mut Findings) {
    if is_true(class, "globalDefault") {
        let message = "the class is the default of every pod";
        out.add(&GLOBAL_PRIORITY, place(class, "globalDefault"), message)
            .help("remove `globalDefault`, and name the class in the pods that need it");
    }
}

fn check_rbac_rule(rule: &Node, out: &mut Findings) {
    if rbac::is_about(rule, "policy", &["poddisruptionbudgets"])
        && rbac::allows_any(rule, &["create", "update", "patch"])
    {
        let message = "the role may write disruption budgets, which can block upgrades";
        out.add(&RISKY_ROLE, place(rule, "verbs"), message)
            .severity(Severity::Warning)
            .help("ship the budget in the bundle, and keep only the verbs that read");
    }
    if rbac::is_about(
        rule,
        "security.openshift.io",
        &["securitycontextconstraints"],
    ) && rbac::allows_any(rule, &["delete", "update", "patch"])
        && rbac::lists_any(rule, "resourceNames", &DEFAULT_CONSTRAINTS)
    {
        let message = "the role may change a default security context constraint";
        out.add(&RISKY_ROLE, place(rule, "verbs"), message)
            .help("grant only `use`");
    }
}
