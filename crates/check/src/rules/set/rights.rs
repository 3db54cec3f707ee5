//! An operator that lacks a right which it plainly needs.

use std::collections::{HashMap, HashSet};

use super::STREAM;
use crate::bundle::fields::{field, items, text};
use crate::finding::{At, Findings, declare_rules};
use crate::set::{ObjectSet, RBAC_GROUP, Rights, Role, SERVICE_ACCOUNT, ShippedCrd, Workload};
use crdvet_base::wording::{code, series};
use crdvet_kube::rbac::{Request, RequestedObject};
use crdvet_yaml::Node;

declare_rules! {
    /// A container elects a leader, and its account may not get, create and update leases.
    ///
    /// The pod becomes ready, waits for the lease for ever, and reconciles nothing. A rule with
    /// `resourceNames` cannot allow a create.
    LEADER_ELECTION_RIGHTS = Warning "leader-election-rights" in Other(STREAM),
    bad "- kind: Deployment\n  metadata: {name: widget-operator}\n  spec: {template: {spec: {containers: [{name: manager, image: example.com/widget, args: [--leader-elect]}]}}}",
    good "- kind: Deployment\n  metadata: {name: widget-operator}\n  spec: {template: {spec: {containers: [{name: manager, image: example.com/widget, args: [--leader-elect]}]}}}\n- kind: ClusterRole\n  metadata: {name: widget-operator}\n  rules:\n  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}";

    /// No account of the operator may list and watch a kind that it ships.
    ///
    /// A controller's cache needs both, and its manager stops after two minutes without them. In a bundle
    /// this holds for each kind that the CSV owns. Elsewhere it holds if a rule names the kind, or one that it
    /// is named after, as `WidgetBackup` is after `Widget`. A kind that the operator may only `get` is passed
    /// over, and so are templates, internal objects and deprecated kinds.
    OWNED_KIND_RIGHTS = Warning "owned-kind-rights" in Other(STREAM),
    bad "- kind: ClusterRole\n  metadata: {name: widget-operator}\n  rules:\n  - {apiGroups: [example.com], resources: [widgets], verbs: [create, update]}",
    good "- kind: ClusterRole\n  metadata: {name: widget-operator}\n  rules:\n  - {apiGroups: [example.com], resources: [widgets], verbs: [list, watch, update]}";
}

const LEASE_GROUP: &str = "coordination.k8s.io";
const ELECTION_FLAGS: [&str; 4] = [
    "leader-elect",
    "leader-election",
    "enable-leader-election",
    "enable-leader-elect",
];

pub fn check(set: &ObjectSet<'_>, out: &mut Findings) {
    // A lease that is shipped need not be created.
    let ships_lease = set
        .objects
        .iter()
        .any(|object| object.kind == (LEASE_GROUP, "Lease"));
    for workload in &set.workloads.all {
        check_election(set, workload, ships_lease, out);
    }
    check_owned_kinds(set, out);
}

fn words_of(container: &Node) -> impl Iterator<Item = &Node> {
    items(container, "command")
        .iter()
        .chain(items(container, "args"))
}

/// Returns the argument that turns the election on. Of several, the last counts.
fn election_flag(container: &Node) -> Option<&Node> {
    let mut found = None;
    for word in words_of(container) {
        let Some(flag) = word.text().strip_prefix('-') else {
            continue;
        };
        let (name, value) = flag.split_once('=').unwrap_or((flag, "true"));
        let name = name.trim_start_matches('-');
        if ELECTION_FLAGS.contains(&name) {
            found = (value.eq_ignore_ascii_case("true") || value == "1").then_some(word);
        } else if name.contains("leader") && name.contains("lock") && !value.contains("leases") {
            // The lock is another sort of object.
            return None;
        }
    }
    found
}

fn check_election<'s>(
    set: &ObjectSet<'s>,
    workload: &Workload<'s>,
    ships_lease: bool,
    out: &mut Findings,
) {
    let Some((container, flag)) = workload
        .containers()
        .find_map(|one| Some((one, election_flag(one)?)))
    else {
        return;
    };
    let account = workload.account();
    // An account that the set does not create has a finding of its own, or gets its rights elsewhere.
    let shipped_account = set.find(SERVICE_ACCOUNT, account.namespace, account.name);
    if shipped_account.is_none() && (set.csv.is_none() || account.name != "default") {
        return;
    }
    // A stream that gives the account nothing leaves its rights to another.
    if set.csv.is_none() && set.rbac.rights_of(account).roles.is_empty() {
        return;
    }

    // The lock is in the pod's own namespace or in `kube-system`, unless a flag names another.
    let names_namespace = words_of(container)
        .any(|word| word.text().contains("leader") && word.text().contains("namespace"));
    let rights = set.rbac.rights_where(account, |namespace| {
        names_namespace
            || account.namespace.is_empty()
            || [account.namespace, "kube-system"].contains(&namespace)
    });
    let verbs = missing_lock_verbs(&rights, LEASE_GROUP, "leases", ships_lease);
    // Until 0.7, controller-runtime locked a ConfigMap and not a Lease. The scaffold of that time had
    // another flag than `--leader-elect`, so with any other flag either lock will do.
    let flag_name = flag.text().trim_start_matches('-').split('=').next();
    let may_lock_config_map = flag_name != Some("leader-elect")
        && missing_lock_verbs(&rights, "", "configmaps", ships_lease).is_empty();
    if verbs.is_empty() || rights.is_incomplete || may_lock_config_map {
        return;
    }

    let message = format!(
        "{} elects a leader, and its account {} may not {} leases, so it never starts work",
        workload.title(),
        code(account.name),
        series(verbs, "or")
    );
    let finding = out.add(&LEADER_ELECTION_RIGHTS, flag, message);
    if let Some(shipped) = shipped_account {
        finding.related(shipped.name, "its account");
    }
    finding.help(format!(
        "give the account the rule `{{apiGroups: [{LEASE_GROUP}], resources: [leases], verbs: [get, create, update]}}`"
    ));
}

/// Returns the verbs that an election needs on its lock, and that the account lacks.
fn missing_lock_verbs(
    rights: &Rights<'_, '_>,
    group: &str,
    resource: &str,
    is_lock_shipped: bool,
) -> Vec<&'static str> {
    let mut missing = Vec::new();
    for (verb, object) in [
        ("get", RequestedObject::Unknown),
        ("create", RequestedObject::None),
        ("update", RequestedObject::Unknown),
    ] {
        let is_allowed = rights.allows(Request {
            verb,
            group,
            resource,
            object,
        });
        let is_needless = verb == "create" && is_lock_shipped;
        if !is_allowed && !is_needless {
            missing.push(verb);
        }
    }
    missing
}

/// Returns the roles of all accounts, or None if one may have a role that the set does not show.
fn roles_of_accounts<'r, 's>(set: &'r ObjectSet<'s>) -> Option<Vec<&'r Role<'s>>> {
    let mut positions = Vec::new();
    let pod_accounts = set.workloads.all.iter().map(Workload::account);
    let mut seen = HashSet::new();
    for account in set.rbac.accounts.iter().copied().chain(pod_accounts) {
        if seen.insert(account) {
            let rights = set.rbac.rights_of(account);
            if rights.is_incomplete {
                return None;
            }
            positions.extend(rights.roles);
        }
    }
    positions.sort_unstable();
    positions.dedup();
    Some(
        positions
            .into_iter()
            .filter_map(|position| set.rbac.roles.get(position))
            .collect(),
    )
}

fn check_owned_kinds(set: &ObjectSet<'_>, out: &mut Findings) {
    if set.crds.is_empty() || set.workloads.all.is_empty() {
        return;
    }
    let Some(roles) = roles_of_accounts(set) else {
        return;
    };
    let all_rights = Role::joined(&roles);
    let allows = |verb, group, resource| {
        let object = RequestedObject::None;
        all_rights.allows(
            Request {
                verb,
                group,
                resource,
                object,
            },
            set.steps,
        )
    };
    // Such an operator can give itself and its operands whatever they need.
    if ["roles", "clusterroles"]
        .into_iter()
        .any(|resource| allows("escalate", RBAC_GROUP, resource))
    {
        return;
    }

    let mut rules_by_group = HashMap::new();
    // A rule that misnames the kind has a finding of its own.
    let mut misnamed = HashSet::new();
    let mut named = HashSet::new();
    for rule in &all_rights.rules {
        for &group in rule
            .policy
            .groups
            .iter()
            .filter(|group| set.has_group(group))
        {
            rules_by_group.entry(group).or_insert(rule.node);
            if set.steps.spend(rule.policy.resources.len()) {
                let plurals = rule
                    .policy
                    .resources
                    .iter()
                    .filter_map(|resource| resource.split('/').next());
                named.extend(plurals.map(|plural| (group, plural)));
                let meant = rule
                    .policy
                    .resources
                    .iter()
                    .filter_map(|resource| set.crd_meant_by(group, resource));
                misnamed.extend(meant.map(|crd| (crd.group, crd.plural)));
            }
        }
    }
    let mut owned_entries = HashMap::new();
    for entry in set.csv.iter().flat_map(|csv| csv.owned_crds()) {
        owned_entries.entry(text(entry, "name")).or_insert(entry);
    }

    for crd in &set.crds {
        let rule_of_group = rules_by_group.get(crd.group).copied();
        let owned_entry = owned_entries.get(crd.object.name).copied();
        let is_operators_own = if set.csv.is_some() {
            owned_entry.is_some()
        } else {
            seems_owned(set, crd, &named)
        };
        if !is_operators_own || misnamed.contains(&(crd.group, crd.plural)) {
            continue;
        }
        let mut verbs = vec!["list", "watch"];
        verbs.retain(|verb| !allows(verb, crd.group, crd.plural));
        // An operator that may only get a kind reads it by name, with no cache.
        let is_read_by_name = verbs.len() == 2 && allows("get", crd.group, crd.plural);
        if !verbs.is_empty() && !is_read_by_name && !is_only_data(set, crd) {
            report_unwatched(crd, &verbs, owned_entry, rule_of_group, out);
        }
    }
}

/// A stream may ship CRDs that other controllers look after. `named` has the group and the plural of each
/// kind that a rule names.
fn seems_owned(set: &ObjectSet<'_>, crd: &ShippedCrd<'_>, named: &HashSet<(&str, &str)>) -> bool {
    if named.contains(&(crd.group, crd.plural)) {
        return true;
    }
    let mut siblings = set.crds_of_group(crd.group);
    siblings.any(|other| {
        crd.kind.starts_with(other.kind) && named.contains(&(other.group, other.plural))
    })
}

/// Whether the set says that the kind is not one which users create for this operator to act on.
fn is_only_data(set: &ObjectSet<'_>, crd: &ShippedCrd<'_>) -> bool {
    let internal = set
        .csv
        .and_then(|csv| csv.annotation("operators.operatorframework.io/internal-objects"));
    let versions = items(crd.object.node, "spec.versions");
    crd.kind.ends_with("Template")
        || internal.is_some_and(|list| {
            !set.steps.spend(list.text().len()) || list.text().contains(crd.object.name)
        })
        || (!versions.is_empty() && versions.iter().all(|version| version.flag_of("deprecated")))
}

fn report_unwatched(
    crd: &ShippedCrd<'_>,
    verbs: &[&str],
    owned_entry: Option<&Node>,
    rule_of_group: Option<&Node>,
    out: &mut Findings,
) {
    let message = format!(
        "no account may {} {}, so no controller can reconcile them",
        series(verbs, "or"),
        code(format!("{}.{}", crd.plural, crd.group))
    );
    let at = match owned_entry.and_then(|entry| field(entry, "name")) {
        Some(name) => name.into(),
        None => At::path(crd.object.node, &["metadata", "name"]),
    };
    let finding = out.add(&OWNED_KIND_RIGHTS, at, message);
    if let Some(resources) = rule_of_group.and_then(|rule| field(rule, "resources")) {
        finding.related(resources, "a rule for its group");
    }
    finding.help(format!(
        "give the operator `get`, `list` and `watch` on {} in the group {}",
        code(crd.plural),
        code(crd.group)
    ));
}
