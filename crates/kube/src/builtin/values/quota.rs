//! ResourceQuota, as in `ValidateResourceQuotaSpec`.

use super::field::Field;
use super::formats::{TextFormat, ensure, text_format};
use super::labels;
use super::pod::resources::{is_extended, is_huge_pages};
use crdvet_base::names::{self, NameCheck};
use crdvet_base::wording::code;

const POD_COMPUTE: &[&str] = &[
    "cpu",
    "memory",
    "requests.cpu",
    "requests.memory",
    "limits.cpu",
    "limits.memory",
];
const STORAGE: &[&str] = &[
    "ephemeral-storage",
    "requests.ephemeral-storage",
    "limits.ephemeral-storage",
    "requests.storage",
];
const OBJECT_COUNTS: &[&str] = &[
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];
const OPPOSITE_SCOPES: [(&str, &str); 2] = [
    ("BestEffort", "NotBestEffort"),
    ("Terminating", "NotTerminating"),
];

const QUOTA_RESOURCE: TextFormat = text_format(
    quota_resource,
    "write it like `requests.cpu`, `limits.memory`, `pods` or `count/deployments.apps`",
);

/// Whether Kubernetes itself defines this name for a quota.
fn is_standard(name: &str) -> bool {
    [POD_COMPUTE, STORAGE, OBJECT_COUNTS]
        .iter()
        .any(|names| names.contains(&name))
        || is_huge_pages(name.strip_prefix("requests.").unwrap_or(name))
}

pub fn quota_resource(name: &str) -> NameCheck {
    names::qualified_name(name)?;
    ensure(
        name.contains('/') || is_standard(name),
        "Kubernetes has no such resource",
    )
}

pub fn resource_quota(root: Field<'_>) {
    let spec = root.get("spec");
    let hard = spec.get("hard");
    for (name, amount) in hard.entries() {
        amount
            .key_has_format(name, QUOTA_RESOURCE)
            .not_negative_amount();
        if OBJECT_COUNTS.contains(&name) || (is_extended(name) && !name.starts_with("requests.")) {
            amount.whole_amount();
        }
    }
    scopes(&spec.items_of("scopes").collect::<Vec<_>>(), hard);

    let mut selected = Vec::new();
    for requirement in spec.get("scopeSelector").items_of("matchExpressions") {
        let scope = requirement.get("scopeName");
        if matches!(scope.text(), "PriorityClass" | "VolumeAttributesClass") {
            labels::operator_and_values(requirement, labels::OPERATORS);
        } else {
            labels::operator_and_values(requirement, &["Exists"]);
        }
        selected.push(scope);
    }
    scopes(&selected, hard);
}

/// Checks the scopes of `scopes` or of `scopeSelector`. The server does not compare the two lists.
fn scopes<'a>(scopes: &[Field<'a>], hard: Field<'a>) {
    let mut known = vec![
        "Terminating",
        "NotTerminating",
        "BestEffort",
        "NotBestEffort",
        "PriorityClass",
    ];
    if hard.target_is_at_least(22) {
        known.push("CrossNamespacePodAffinity");
    }
    if hard.target_is_at_least(33) {
        known.push("VolumeAttributesClass");
    }
    // A valid scope is compared with the resources only once, however often it is repeated.
    for name in &known {
        let Some(&scope) = scopes.iter().find(|scope| scope.text() == *name) else {
            continue;
        };
        for (resource, amount) in hard.entries() {
            if is_standard(resource) && !can_limit(name, resource) {
                amount.reject_given(
                    &[scope],
                    format!("cannot be limited in the scope {}", code(name)),
                    "move it to a quota without that scope",
                );
            }
        }
    }
    for scope in scopes {
        scope.required_one_of(&known);
    }
    for (one, other) in OPPOSITE_SCOPES {
        if let Some(&first) = scopes.iter().find(|scope| scope.text() == one)
            && let Some(second) = scopes.iter().find(|scope| scope.text() == other)
        {
            let predicate = format!("is `{other}`, but no pod is both that and `{one}`");
            second.reject_given(&[first], predicate, "keep one of them");
        }
    }
}

fn can_limit(scope: &str, resource: &str) -> bool {
    match scope {
        "BestEffort" => resource == "pods",
        "VolumeAttributesClass" => {
            matches!(resource, "persistentvolumeclaims" | "requests.storage")
        }
        _ => resource == "pods" || POD_COMPUTE.contains(&resource),
    }
}
