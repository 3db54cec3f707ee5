//! Role, ClusterRole and their bindings.

use super::field::Field;
use super::labels;
use super::shapes::{SEGMENT, SUBDOMAIN};

const GROUP: &str = "rbac.authorization.k8s.io";

pub fn role(root: Field<'_>) {
    for rule in root.items_of("rules") {
        rule.get("nonResourceURLs")
            .nonzero()
            .forbidden_given(&[], "in a Role, only in a ClusterRole");
        policy_rule(rule);
    }
}

pub fn cluster_role(root: Field<'_>) {
    root.items_of("rules").for_each(policy_rule);
    if let Some(aggregation) = root.find("aggregationRule") {
        aggregation
            .get("clusterRoleSelectors")
            .required()
            .items()
            .for_each(labels::compiled_selector);
    }
}

fn policy_rule(rule: Field<'_>) {
    rule.requires(&["verbs"]);
    let urls = rule.get("nonResourceURLs");
    if urls.is_zero() {
        if rule.get("apiGroups").is_zero() {
            rule.get("apiGroups").lack(
                &[urls],
                "",
                "the resources' API group, which is `\"\"` for the core one",
            );
        }
        if rule.get("resources").is_zero() {
            rule.get("resources").lack(&[urls], "", "");
        }
    } else if let Some(other) = rule
        .each(&["apiGroups", "resources", "resourceNames"])
        .find(|it| !it.is_zero())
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
    role.get("apiGroup").nonzero().one_of(&[GROUP]);
    role.get("kind").required_one_of(if is_namespaced {
        &["Role", "ClusterRole"]
    } else {
        &["ClusterRole"]
    });
    role.get("name").required().named(SEGMENT);
    for subject in root.items_of("subjects") {
        let (name, group) = (
            subject.get("name").required(),
            subject.get("apiGroup").nonzero(),
        );
        let kind = subject
            .get("kind")
            .required_one_of(&["ServiceAccount", "User", "Group"]);
        match kind.text() {
            "ServiceAccount" => {
                name.named(SUBDOMAIN);
                group.forbidden_given(&[kind], "for a ServiceAccount, which is in the core group");
                if !is_namespaced {
                    subject
                        .get("namespace")
                        .required_given(kind, "for a ServiceAccount in a ClusterRoleBinding");
                }
            }
            "User" | "Group" => _ = group.one_of(&[GROUP]),
            _ => {}
        }
    }
}
