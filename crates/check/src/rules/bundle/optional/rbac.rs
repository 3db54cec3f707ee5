//! Reads what an RBAC rule allows.

use crate::bundle::fields::strings;
use crdvet_yaml::Node;

/// Whether the rule's list under `key` has any of the wanted strings.
pub fn lists_any(rule: &Node, key: &str, wanted: &[&str]) -> bool {
    strings(rule, key).any(|listed| wanted.contains(&listed))
}

/// Whether the rule names the group and one of the resources. A `*` in the rule matches only a `*`.
pub fn is_about(rule: &Node, group: &str, resources: &[&str]) -> bool {
    lists_any(rule, "apiGroups", &[group]) && lists_any(rule, "resources", resources)
}

/// Whether the rule allows one of the verbs, by name or through `*`.
pub fn allows_any(rule: &Node, verbs: &[&str]) -> bool {
    lists_any(rule, "verbs", verbs) || lists_any(rule, "verbs", &["*"])
}
