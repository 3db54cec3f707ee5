//! The roles and the bindings of a set, and what they let each account do.

use std::collections::{HashMap, HashSet};

use super::{RBAC_GROUP, SetObject, Steps};
use crate::bundle::Csv;
use crate::bundle::fields::{at, entries, field, items, strings, text};
use crdvet_kube::rbac::{ALL, PolicyRule, Request, RequestedObject};
use crdvet_yaml::{ABSENT, Node};

const ALL_ACCOUNTS_GROUP: &str = "system:serviceaccounts";
/// Roles of the cluster that many operators bind, and that give nothing which the rules ask about.
const NARROW_ROLES: [&str; 3] = [
    "cluster-monitoring-view",
    "extension-apiserver-authentication-reader",
    "system:auth-delegator",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Account<'s> {
    pub namespace: &'s str,
    pub name: &'s str,
}

#[derive(Clone)]
pub struct WrittenRule<'s> {
    pub node: &'s Node,
    pub policy: PolicyRule<'s>,
}

/// A Role, a ClusterRole, or an entry of the CSV's permissions.
pub struct Role<'s> {
    pub node: &'s Node,
    pub rules: Vec<WrittenRule<'s>>,
    /// The positions of the rules that name each resource. Those with any wildcard are under `*`.
    by_resource: HashMap<&'s str, Vec<usize>>,
    /// The positions of the roles that an aggregated role gets its rules from.
    aggregated: Vec<usize>,
    /// Whether it may have rules that the set does not show.
    is_incomplete: bool,
}

pub struct Binding<'s> {
    pub object: SetObject<'s>,
    /// The role's position, if the set has it.
    role: Option<usize>,
}

/// A role that is given to some accounts.
#[derive(Clone, Copy)]
struct Grant<'s> {
    /// The role's position, or None if the set does not have it.
    role: Option<usize>,
    /// The namespace in which it holds, or None for all.
    scope: Option<&'s str>,
}

/// Who gets a grant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Grantee<'s> {
    Account(Account<'s>),
    /// The account of this name, in whatever namespace. Each grant to an account is listed under this
    /// too, for a pod whose namespace is not known.
    AccountAnywhere(&'s str),
    AccountsOf(&'s str),
    AccountsOfSomeNamespace,
    AllAccounts,
}

pub struct Rbac<'s> {
    pub roles: Vec<Role<'s>>,
    pub bindings: Vec<Binding<'s>>,
    /// The accounts that are given a role by name, in the set's order.
    pub accounts: Vec<Account<'s>>,
    grants: HashMap<Grantee<'s>, Vec<Grant<'s>>>,
    /// Whether a binding is not readable, and so may give anything to anyone.
    has_unreadable_binding: bool,
    steps: &'s Steps,
}

/// The roles that an account has.
pub struct Rights<'r, 's> {
    rbac: &'r Rbac<'s>,
    /// The position of each role.
    pub roles: Vec<usize>,
    /// Whether it may have more, through a role that the set does not show.
    pub is_incomplete: bool,
}

impl<'s> Role<'s> {
    fn empty(node: &'s Node) -> Self {
        Self {
            node,
            rules: Vec::new(),
            by_resource: HashMap::new(),
            aggregated: Vec::new(),
            is_incomplete: false,
        }
    }

    fn new(node: &'s Node) -> Self {
        let mut role = Self::empty(node);
        for node in items(node, "rules") {
            let policy = PolicyRule {
                groups: strings(node, "apiGroups").collect(),
                resources: strings(node, "resources").collect(),
                verbs: strings(node, "verbs").collect(),
                names: strings(node, "resourceNames").collect(),
            };
            role.add_rule(WrittenRule { node, policy });
        }
        role
    }

    /// Returns one role with the rules of all these.
    pub fn joined(roles: &[&Self]) -> Self {
        let mut joined = Self::empty(&ABSENT);
        for rule in roles.iter().flat_map(|role| &role.rules) {
            joined.add_rule(rule.clone());
        }
        joined
    }

    fn add_rule(&mut self, rule: WrittenRule<'s>) {
        for &resource in &rule.policy.resources {
            let key = if resource.starts_with(ALL) {
                ALL
            } else {
                resource
            };
            self.by_resource
                .entry(key)
                .or_default()
                .push(self.rules.len());
        }
        self.rules.push(rule);
    }

    /// Returns a request that the rule allows and this role does not, as `Covers` looks for one.
    pub fn first_not_allowed<'p>(
        &self,
        rule: &PolicyRule<'p>,
        steps: &Steps,
    ) -> Option<Request<'p>> {
        let mut objects: Vec<_> = rule
            .names
            .iter()
            .copied()
            .map(RequestedObject::Named)
            .collect();
        if objects.is_empty() {
            objects.push(RequestedObject::None);
        }
        for &group in &rule.groups {
            for &resource in &rule.resources {
                for &verb in &rule.verbs {
                    if steps.are_used_up() {
                        return None;
                    }
                    let mut requests = objects.iter().map(|&object| Request {
                        verb,
                        group,
                        resource,
                        object,
                    });
                    if let Some(refused) = requests.find(|&request| !self.allows(request, steps)) {
                        return Some(refused);
                    }
                }
            }
        }
        None
    }

    /// Returns the rules that name the resource or a wildcard, whatever their group.
    pub fn rules_for(&self, resource: &str) -> impl Iterator<Item = &WrittenRule<'s>> {
        let lists = [self.by_resource.get(resource), self.by_resource.get(ALL)];
        lists
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|&position| self.rules.get(position))
    }

    /// Past the limit on work, a role allows all.
    pub fn allows(&self, request: Request<'_>, steps: &Steps) -> bool {
        !steps.spend(1)
            || self
                .rules_for(request.resource)
                .any(|WrittenRule { policy, .. }| {
                    let size = policy.groups.len()
                        + policy.resources.len()
                        + policy.verbs.len()
                        + policy.names.len();
                    !steps.spend(size) || policy.allows(request)
                })
    }
}

impl<'s> Rbac<'s> {
    pub(super) fn new(objects: &[SetObject<'s>], csv: Option<Csv<'s>>, steps: &'s Steps) -> Self {
        let mut rbac = Self {
            roles: Vec::new(),
            bindings: Vec::new(),
            accounts: Vec::new(),
            grants: HashMap::new(),
            has_unreadable_binding: false,
            steps,
        };
        // By the kind, the namespace and the name. A Role is also listed under an empty namespace.
        let mut positions = HashMap::new();
        let mut cluster_roles = Vec::new();
        for object in objects {
            let (RBAC_GROUP, kind @ ("Role" | "ClusterRole")) = object.kind else {
                continue;
            };
            let position = rbac.roles.len();
            if kind == "Role" {
                positions.insert((kind, Some(object.namespace), object.name), position);
            } else {
                cluster_roles.push(position);
            }
            positions.insert((kind, None, object.name), position);
            let mut role = Role::new(object.node);
            if !object.is_readable {
                role.rules.clear();
                role.is_incomplete = true;
            }
            rbac.roles.push(role);
        }
        rbac.aggregate(&cluster_roles);

        for &object in objects {
            if !matches!(
                object.kind,
                (RBAC_GROUP, "RoleBinding" | "ClusterRoleBinding")
            ) {
                continue;
            }
            let kind = text(object.node, "roleRef.kind");
            let name = text(object.node, "roleRef.name");
            let mut role = positions.get(&(kind, None, name));
            if kind == "Role" && !object.namespace.is_empty() {
                role = positions
                    .get(&(kind, Some(object.namespace), name))
                    .or(positions.get(&(kind, Some(""), name)));
            }
            rbac.add_binding(
                Binding {
                    object,
                    role: role.copied(),
                },
                csv.is_some(),
            );
        }
        if let Some(csv) = csv {
            rbac.add_permissions(csv);
        }
        rbac
    }

    /// Follows the controller `clusterroleaggregation`, which replaces the rules that are written.
    fn aggregate(&mut self, cluster_roles: &[usize]) {
        for &position in cluster_roles {
            let Some(node) = self.roles.get(position).map(|role| role.node) else {
                continue;
            };
            let selectors = items(node, "aggregationRule.clusterRoleSelectors");
            if selectors.is_empty() {
                continue;
            }
            let mut sources = Vec::new();
            let mut is_incomplete = false;
            for selector in selectors {
                let labels = entries(selector, "matchLabels");
                let found_before = sources.len();
                if self.steps.spend(cluster_roles.len() * labels.len().max(1)) {
                    sources.extend(cluster_roles.iter().filter(|&&other| {
                        let own_labels = self
                            .roles
                            .get(other)
                            .and_then(|role| at(role.node, "metadata.labels"));
                        labels.iter().all(|label| {
                            own_labels.and_then(|own| own.get(&label.key)) == Some(&label.value)
                        })
                    }));
                }
                // A selector that finds nothing here is meant for the roles of other sets, and Kubernetes'
                // own labels are on roles that every cluster has.
                is_incomplete |= sources.len() == found_before
                    || labels.is_empty()
                    || labels.iter().any(|label| label.key.starts_with(RBAC_GROUP));
            }
            if let Some(role) = self.roles.get_mut(position) {
                role.rules.clear();
                role.aggregated = sources;
                role.is_incomplete |= is_incomplete;
            }
        }
    }

    fn add_binding(&mut self, binding: Binding<'s>, is_in_bundle: bool) {
        let object = binding.object;
        if !object.is_readable {
            self.has_unreadable_binding = true;
            return;
        }
        let grant = Grant {
            role: binding.role,
            scope: (object.kind.1 == "RoleBinding").then_some(object.namespace),
        };
        let gives_nothing =
            grant.role.is_none() && NARROW_ROLES.contains(&text(object.node, "roleRef.name"));
        self.bindings.push(binding);
        if gives_nothing {
            return;
        }
        for subject in items(object.node, "subjects") {
            match grantee_of(subject, object.namespace) {
                // A subject that is tied to one namespace has a finding of its own.
                Some(Grantee::Account(account)) if is_in_bundle => self.grant_to(
                    Account {
                        namespace: "",
                        ..account
                    },
                    grant,
                ),
                Some(Grantee::Account(account)) => self.grant_to(account, grant),
                Some(group) => {
                    self.grants.entry(group).or_default().push(grant);
                    if matches!(group, Grantee::AccountsOf(_)) {
                        self.grants
                            .entry(Grantee::AccountsOfSomeNamespace)
                            .or_default()
                            .push(grant);
                    }
                }
                None => {}
            }
        }
    }

    fn add_permissions(&mut self, csv: Csv<'s>) {
        for path in [
            "spec.install.spec.clusterPermissions",
            "spec.install.spec.permissions",
        ] {
            for entry in items(csv.root, path) {
                let account = Account {
                    namespace: "",
                    name: text(entry, "serviceAccountName"),
                };
                let role = Some(self.roles.len());
                self.roles.push(Role::new(entry));
                self.grant_to(account, Grant { role, scope: None });
            }
        }
    }

    fn grant_to(&mut self, account: Account<'s>, grant: Grant<'s>) {
        let grants = self.grants.entry(Grantee::Account(account)).or_default();
        if grants.is_empty() {
            self.accounts.push(account);
        }
        grants.push(grant);
        self.grants
            .entry(Grantee::AccountAnywhere(account.name))
            .or_default()
            .push(grant);
    }

    pub fn role_of(&self, binding: &Binding<'s>) -> Option<&Role<'s>> {
        self.roles.get(binding.role?)
    }

    /// Returns what the account may do somewhere.
    pub fn rights_of(&self, account: Account<'s>) -> Rights<'_, 's> {
        self.rights_where(account, |_| true)
    }

    /// Returns what the account may do across the cluster, or in a namespace that `counts`.
    pub fn rights_where(
        &self,
        account: Account<'s>,
        counts: impl Fn(&str) -> bool,
    ) -> Rights<'_, 's> {
        let mut grantees = vec![Grantee::AllAccounts];
        if account.namespace.is_empty() {
            grantees.extend([
                Grantee::AccountAnywhere(account.name),
                Grantee::AccountsOfSomeNamespace,
            ]);
        } else {
            grantees.extend([
                Grantee::Account(account),
                Grantee::Account(Account {
                    namespace: "",
                    ..account
                }),
                Grantee::AccountsOf(account.namespace),
            ]);
        }
        let mut rights = Rights {
            rbac: self,
            roles: Vec::new(),
            is_incomplete: self.has_unreadable_binding,
        };
        let mut pending = Vec::new();
        for grants in grantees
            .iter()
            .filter_map(|grantee| self.grants.get(grantee))
        {
            if !self.steps.spend(grants.len()) {
                rights.is_incomplete = true;
                return rights;
            }
            for grant in grants {
                if grant
                    .scope
                    .is_none_or(|namespace| namespace.is_empty() || counts(namespace))
                {
                    rights.is_incomplete |= grant.role.is_none();
                    pending.extend(grant.role);
                }
            }
        }
        pending.reverse();
        let mut seen = HashSet::new();
        while let Some(position) = pending.pop() {
            if let Some(role) = self.roles.get(position).filter(|_| seen.insert(position)) {
                rights.roles.push(position);
                rights.is_incomplete |= role.is_incomplete;
                if self.steps.spend(role.aggregated.len()) {
                    pending.extend(&role.aggregated);
                }
            }
        }
        rights
    }
}

fn grantee_of<'s>(subject: &'s Node, binding_namespace: &'s str) -> Option<Grantee<'s>> {
    let name = text(subject, "name");
    match text(subject, "kind") {
        "ServiceAccount" => {
            let namespace = field(subject, "namespace")
                .map(Node::text)
                .filter(|text| !text.is_empty());
            Some(Grantee::Account(Account {
                namespace: namespace.unwrap_or(binding_namespace),
                name,
            }))
        }
        "User" => {
            let (namespace, name) = name
                .strip_prefix("system:serviceaccount:")?
                .split_once(':')?;
            Some(Grantee::Account(Account { namespace, name }))
        }
        _ if name == ALL_ACCOUNTS_GROUP || name == "system:authenticated" => {
            Some(Grantee::AllAccounts)
        }
        _ => Some(Grantee::AccountsOf(
            name.strip_prefix(ALL_ACCOUNTS_GROUP)?.strip_prefix(':')?,
        )),
    }
}

impl<'r, 's> Rights<'r, 's> {
    pub fn roles(&self) -> impl Iterator<Item = &'r Role<'s>> {
        self.roles
            .iter()
            .filter_map(|&position| self.rbac.roles.get(position))
    }

    /// Whether a role that the set shows allows the request.
    pub fn allows(&self, request: Request<'_>) -> bool {
        self.roles()
            .any(|role| role.allows(request, self.rbac.steps))
    }
}
