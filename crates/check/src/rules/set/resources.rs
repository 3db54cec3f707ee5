//! A rule of a role or of a webhook that names a resource which does not exist.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::{STREAM, write_instead};
use crate::bundle::fields::{at, field, items, strings};
use crate::finding::{At, Findings, declare_rules};
use crate::set::{ObjectSet, Role, ShippedCrd, WrittenRule};
use crdvet_base::wording::{Help, code};
use crdvet_kube::builtin::{self, BuiltIn};
use crdvet_kube::rbac::{ALL, Request, RequestedObject};
use crdvet_yaml::Node;

declare_rules! {
    /// An RBAC rule names a known resource in the wrong group, or in the singular.
    ///
    /// The server takes any name, and the rule grants nothing. This is not reported if another rule gives the
    /// same account that resource.
    RBAC_RESOURCE = Warning "rbac-resource" in Other(STREAM),
    bad "- kind: ClusterRole\n  metadata: {name: widget-operator}\n  rules:\n  - {apiGroups: [apps], resources: [configmaps], verbs: [get]}",
    good "- kind: ClusterRole\n  metadata: {name: widget-operator}\n  rules:\n  - {apiGroups: [''], resources: [configmaps], verbs: [get]}";

    /// An account may write the status of a kind whose CRD has no status subresource.
    ///
    /// Each `Status().Update` then fails with "not found".
    STATUS_NOT_SERVED = Warning "status-not-served" in Other(STREAM),
    bad "- kind: ClusterRole\n  metadata: {name: widget-operator}\n  rules:\n  - {apiGroups: [example.com], resources: [widgets, widgets/status], verbs: [list, watch, update]}",
    good "- kind: ClusterRole\n  metadata: {name: widget-operator}\n  rules:\n  - {apiGroups: [example.com], resources: [widgets], verbs: [list, watch, update]}";

    /// A webhook's rule just misses the plural of a shipped CRD, so the webhook is never called for it.
    WEBHOOK_RESOURCE = Warning "webhook-resource" in Other(STREAM),
    bad "- kind: ValidatingWebhookConfiguration\n  metadata: {name: widgets}\n  webhooks:\n  - name: widgets.example.com\n    admissionReviewVersions: [v1]\n    sideEffects: None\n    clientConfig: {service: {name: widget-operator, namespace: shop}}\n    rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widget]}]",
    good "- kind: ValidatingWebhookConfiguration\n  metadata: {name: widgets}\n  webhooks:\n  - name: widgets.example.com\n    admissionReviewVersions: [v1]\n    sideEffects: None\n    clientConfig: {service: {name: widget-operator, namespace: shop}}\n    rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]";
}

struct BuiltInResource {
    plural: String,
    /// The groups that serve it today.
    groups: Vec<&'static str>,
    /// Those that ever did.
    former_groups: Vec<&'static str>,
}

/// By the plural, and by the singular.
static BUILT_IN: LazyLock<HashMap<String, BuiltInResource>> = LazyLock::new(|| {
    let mut resources = HashMap::new();
    for kind in BuiltIn::all() {
        for name in [kind.resource(), kind.kind.to_ascii_lowercase()] {
            let resource = resources.entry(name).or_insert_with(|| BuiltInResource {
                plural: kind.resource(),
                groups: Vec::new(),
                former_groups: Vec::new(),
            });
            let is_current = kind.served().is_some_and(|served| served.last.is_none());
            let groups = if is_current {
                &mut resource.groups
            } else {
                &mut resource.former_groups
            };
            if !groups.contains(&kind.group()) {
                groups.push(kind.group());
            }
        }
    }
    resources
});

/// The resource that an entry of a rule was meant to name.
struct Meant<'s> {
    groups: Vec<&'s str>,
    plural: &'s str,
    crd: Option<ShippedCrd<'s>>,
}

pub fn check(set: &ObjectSet<'_>, out: &mut Findings) {
    let mut checked = HashSet::new();
    let mut with_status = HashSet::new();
    for &account in &set.rbac.accounts {
        let rights = set.rbac.rights_of(account);
        for role in rights.roles() {
            if !checked.insert(role.node.id()) {
                continue;
            }
            check_status_rules(set, role, &mut with_status, out);
            if !rights.is_incomplete {
                check_role(set, role, &|request| rights.allows(request), out);
            }
        }
    }
    for role in &set.rbac.roles {
        if checked.insert(role.node.id()) {
            check_role(set, role, &|request| role.allows(request, set.steps), out);
        }
    }
    check_webhook_rules(set, out);
}

/// `is_allowed` asks the role, and the others of its account.
fn check_role<'s>(
    set: &ObjectSet<'s>,
    role: &Role<'s>,
    is_allowed: &dyn Fn(Request<'_>) -> bool,
    out: &mut Findings,
) {
    for rule in &role.rules {
        if !set
            .steps
            .spend(rule.policy.groups.len() * rule.policy.resources.len())
        {
            return;
        }
        for written in items(rule.node, "resources") {
            // Many rules list `deployments/finalizers` in several groups, to be sure.
            if written.text().contains('/') {
                continue;
            }
            let Some(meant) = find_meant(set, &rule.policy.groups, written.text()) else {
                continue;
            };
            let mut verbs = rule.policy.verbs.iter().copied().chain(["get", "create"]);
            let is_given_anyway = verbs.any(|verb| {
                meant.groups.iter().any(|group| {
                    is_allowed(Request {
                        verb,
                        group,
                        resource: meant.plural,
                        object: RequestedObject::Unknown,
                    })
                })
            });
            if !is_given_anyway {
                report_resource(rule, written, &meant, out);
            }
        }
    }
}

/// Returns None if one of the groups has the resource, or may have it.
fn find_meant<'s>(set: &ObjectSet<'s>, groups: &[&'s str], resource: &str) -> Option<Meant<'s>> {
    let is_known =
        |group: &&str| builtin::is_group(group) || set.has_group(group) || *group == "v1";
    if groups.is_empty()
        || !groups.iter().all(is_known)
        || groups
            .iter()
            .any(|group| set.crd(group, resource).is_some())
    {
        return None;
    }
    if let Some(built_in) = BUILT_IN.get(&resource.to_ascii_lowercase()) {
        let is_in = |known: &[&str]| groups.iter().any(|group| known.contains(group));
        if built_in.plural == resource
            && (is_in(&built_in.groups) || is_in(&built_in.former_groups))
        {
            return None;
        }
        // Another operator may ship a kind of that name in the same group.
        let is_about_built_in =
            groups.iter().all(|group| !set.has_group(group)) || is_in(&built_in.groups);
        if is_about_built_in && !built_in.groups.is_empty() {
            return Some(Meant {
                groups: built_in.groups.clone(),
                plural: &built_in.plural,
                crd: None,
            });
        }
    }
    let crd = groups
        .iter()
        .find_map(|group| set.crd_meant_by(group, resource))?;
    Some(Meant {
        groups: vec![crd.group],
        plural: crd.plural,
        crd: Some(crd),
    })
}

fn report_resource(rule: &WrittenRule<'_>, written: &Node, meant: &Meant<'_>, out: &mut Findings) {
    let name = code(written.text());
    if meant
        .groups
        .iter()
        .any(|group| rule.policy.groups.contains(group))
    {
        let message = format!(
            "there is no resource {name}, so the rule does not grant {}",
            code(meant.plural)
        );
        let finding = out.add(&RBAC_RESOURCE, written, message);
        finding.help(write_instead(written, meant.plural));
        if let Some(crd) = meant.crd {
            finding.related(
                At::path(crd.object.node, &["spec", "names", "plural"]),
                "the plural",
            );
        }
        return;
    }
    let group = match meant.groups.iter().min() {
        Some(&"") | None => "''",
        Some(group) => group,
    };
    let message = format!("none of the rule's groups has {name}, so the rule does not grant it");
    let mut help = Help::from(format!(
        "list {} in a rule with `apiGroups: [{group}]`",
        code(meant.plural)
    ));
    if group == "''" {
        help.text += "; the core group's name is empty";
    }
    out.add(&RBAC_RESOURCE, written, message)
        .related(At::field(rule.node, "apiGroups"), "its groups")
        .help(help);
}

/// `reported` has the names of the CRDs that have this finding already.
fn check_status_rules<'s>(
    set: &ObjectSet<'s>,
    role: &Role<'s>,
    reported: &mut HashSet<&'s str>,
    out: &mut Findings,
) {
    for rule in &role.rules {
        let writes = rule
            .policy
            .verbs
            .iter()
            .any(|verb| matches!(*verb, "update" | "patch" | ALL));
        if !writes
            || !set
                .steps
                .spend(rule.policy.groups.len() * rule.policy.resources.len())
        {
            continue;
        }
        for written in items(rule.node, "resources") {
            let Some(plural) = written.text().strip_suffix("/status") else {
                continue;
            };
            for crd in rule
                .policy
                .groups
                .iter()
                .filter_map(|group| set.crd(group, plural))
            {
                if crd.object.is_readable
                    && reported.insert(crd.object.name)
                    && let Some(version) = version_without_status_subresource(crd.object.node)
                {
                    let message = format!(
                        "{} has a `status` and no status subresource, so each write to {} fails",
                        code(crd.kind),
                        code(written.text())
                    );
                    out.add(&STATUS_NOT_SERVED, written, message)
                        .related(At::field(version, "name"), "this version has none")
                        .help("add `subresources: {status: {}}` to the version, as `// +kubebuilder:subresource:status` does");
                }
            }
        }
    }
}

/// Returns the stored version, if its schema has a `status` that is no subresource.
fn version_without_status_subresource(crd: &Node) -> Option<&Node> {
    let version = items(crd, "spec.versions")
        .iter()
        .find(|version| version.flag_of("storage"))?;
    let has_status = at(version, "schema.openAPIV3Schema.properties.status").is_some()
        || at(crd, "spec.validation.openAPIV3Schema.properties.status").is_some();
    let is_served = at(version, "subresources.status")
        .or(at(crd, "spec.subresources.status"))
        .is_some();
    (has_status && !is_served).then_some(version)
}

fn check_webhook_rules(set: &ObjectSet<'_>, out: &mut Findings) {
    let mut webhooks: Vec<_> = set.csv.iter().flat_map(|csv| csv.webhooks()).collect();
    for kind in [
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
    ] {
        for configuration in set.of_kind(("admissionregistration.k8s.io", kind)) {
            webhooks.extend(items(configuration.node, "webhooks"));
        }
    }
    for rule in webhooks
        .into_iter()
        .flat_map(|webhook| items(webhook, "rules"))
    {
        let groups: Vec<_> = strings(rule, "apiGroups").collect();
        let resources = field(rule, "resources").map_or(&[][..], Node::items);
        if !groups.iter().all(|group| set.has_group(group))
            || !set.steps.spend(groups.len() * resources.len())
        {
            continue;
        }
        let listed: HashSet<_> = resources.iter().map(Node::text).collect();
        for written in resources {
            let name = written.text().split('/').next().unwrap_or_default();
            if listed.contains(ALL) || groups.iter().any(|group| set.crd(group, name).is_some()) {
                continue;
            }
            let Some(crd) = groups
                .iter()
                .find_map(|group| set.crd_meant_by(group, name))
            else {
                continue;
            };
            let meant = written.text().replacen(name, crd.plural, 1);
            if !listed.contains(&*meant) {
                let message = format!(
                    "there is no resource {}, so the webhook is never called for {}",
                    code(name),
                    code(crd.kind)
                );
                out.add(&WEBHOOK_RESOURCE, written, message)
                    .related(
                        At::path(crd.object.node, &["spec", "names", "plural"]),
                        "the plural",
                    )
                    .help(write_instead(written, &meant));
            }
        }
    }
}
