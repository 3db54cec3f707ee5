//! Role, ClusterRole and their bindings.

use super::field::Field;
use super::formats::{SEGMENT, SUBDOMAIN};
use super::labels;

const GROUP: &str = "rbac.authorization.k8s.io";

pub fn role(root: Field<'_>) {
    for rule in root.items_of("rules") {
        rule.get("nonResourceURLs")
            .unless_zero()
            .forbidden_given(&[], "in a Role, only in a ClusterRole");
        policy_rule(rule);
    }
}

pub fn cluster_role(root: Field<'_>) {
    for rule in root.items_of("rules") {
        policy_rule(rule);
    }
    if let Some(aggregation) = root.find("aggregationRule") {
        for selector in aggregation.get("clusterRoleSelectors").required().items() {
            labels::compiled_selector(selector);
        }
    }
}

fn policy_rule(rule: Field<'_>) {
    rule.requires(&["verbs"]);
    let urls = rule.get("nonResourceURLs");
    if urls.is_zero() {
        if rule.get("apiGroups").is_zero() {
            rule.get("apiGroups").report_missing(
                &[urls],
                "",
                "the resources' API group, which is `\"\"` for the core one",
            );
        }
        if rule.get("resources").is_zero() {
            rule.get("resources").report_missing(&[urls], "", "");
        }
    } else if let Some(other) = rule
        .set_fields(&["apiGroups", "resources", "resourceNames"])
        .find(|field| !field.is_zero())
    {
        urls.reject(
            format!("may not be in one rule with {}", other.key()),
            "give the URLs a rule of their own",
        );
    }
}

pub fn binding(root: Field<'_>) {
    let is_namespaced = root.node.text_of("kind") == "RoleBinding";
    let role = root.get("roleRef");
    role.get("apiGroup").unless_zero().one_of(&[GROUP]);
    role.get("kind").required_one_of(if is_namespaced {
        &["Role", "ClusterRole"]
    } else {
        &["ClusterRole"]
    });
    role.get("name").required().has_format(SEGMENT);
    for subject in root.items_of("subjects") {
        let name = subject.get("name").required();
        let group = subject.get("apiGroup").unless_zero();
        let kind = subject
            .get("kind")
            .required_one_of(&["ServiceAccount", "User", "Group"]);
        match kind.text() {
            "ServiceAccount" => {
                name.has_format(SUBDOMAIN);
                group.forbidden_given(&[kind], "for a ServiceAccount, which is in the core group");
                if !is_namespaced {
                    subject
                        .get("namespace")
                        .required_given(kind, "for a ServiceAccount in a ClusterRoleBinding");
                }
            }
            "User" | "Group" => {
                group.one_of(&[GROUP]);
            }
            _ => {}
        }
    }
}
