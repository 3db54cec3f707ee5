//! A binding that grants nothing, and a pod whose account does not exist.

use super::{Reference, STREAM};
use crate::bundle::Csv;
use crate::bundle::fields::{at, items, non_empty_string, text};
use crate::finding::{Findings, declare_rules};
use crate::rules::bundle::{CSV, MANIFEST};
use crate::set::{Account, Binding, ObjectSet, RBAC_GROUP, Role, SERVICE_ACCOUNT, Workload};
use crdvet_base::wording::code;
use crdvet_yaml::Node;

declare_rules! {
    /// A binding's role or account just misses one that is shipped, so the binding grants nothing.
    BINDING_MISSES = Warning "binding-misses" in Other(STREAM),
    bad "- kind: ClusterRoleBinding\n  metadata: {name: widget-viewer}\n  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}\n  subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]",
    good "- kind: ClusterRoleBinding\n  metadata: {name: widget-viewer}\n  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}\n  subjects: [{kind: ServiceAccount, name: widget-operator, namespace: shop}]";

    /// A binding in a bundle names the operator's account in one fixed namespace.
    ///
    /// OLM does not change a subject, so the binding grants nothing if the operator is installed in another
    /// namespace. This is not reported for the CSV's `suggested-namespace`, or if the CSV gives the same rights.
    BINDING_NAMESPACE = Warning "binding-namespace" in Other(MANIFEST),
    bad "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: widget-viewer}\nroleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}\nsubjects: [{kind: ServiceAccount, name: widget-operator, namespace: shop}]",
    good "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: widget-viewer}\nroleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}\nsubjects: [{kind: ServiceAccount, name: widget-operator}]";

    /// A pod runs as a ServiceAccount that nothing creates, so the pod is never created.
    ///
    /// OLM creates only the accounts under `permissions` and `clusterPermissions`. Outside a bundle, this is
    /// reported only if the name just misses a shipped account.
    ACCOUNT_MISSING = Warning "account-missing" in Other(CSV),
    bad "spec:\n  install:\n    spec:\n      deployments:\n      - name: widget-operator\n        spec:\n          selector: {matchLabels: {app: widget}}\n          template:\n            metadata: {labels: {app: widget}}\n            spec:\n              serviceAccountName: helper\n              containers: [{name: manager, image: example.com/widget}]",
    good "spec:\n  install:\n    spec:\n      deployments:\n      - name: widget-operator\n        spec:\n          selector: {matchLabels: {app: widget}}\n          template:\n            metadata: {labels: {app: widget}}\n            spec:\n              serviceAccountName: widget-operator\n              containers: [{name: manager, image: example.com/widget}]";
}

/// Kubernetes' and OpenShift's own roles, apart from those that start with `system:`.
const ROLES_OF_CLUSTER: [&str; 12] = [
    "admin",
    "basic-user",
    "cluster-admin",
    "cluster-monitoring-view",
    "cluster-reader",
    "cluster-status",
    "edit",
    "extension-apiserver-authentication-reader",
    "monitoring-edit",
    "self-provisioner",
    "storage-admin",
    "view",
];

pub fn check(set: &ObjectSet<'_>, out: &mut Findings) {
    for binding in &set.rbac.bindings {
        check_role(set, binding, out);
        for subject in items(binding.object.node, "subjects") {
            if text(subject, "kind") == "ServiceAccount" {
                check_subject(set, binding, subject, out);
            }
        }
    }
    for workload in &set.workloads.all {
        check_account(set, workload, out);
    }
}

fn check_role<'s>(set: &ObjectSet<'s>, binding: &Binding<'s>, out: &mut Findings) {
    let Some(name) = at(binding.object.node, "roleRef.name") else {
        return;
    };
    if ROLES_OF_CLUSTER.contains(&name.text()) || name.text().starts_with("system:") {
        return;
    }
    let kind = text(binding.object.node, "roleRef.kind");
    let namespace = if kind == "Role" {
        binding.object.namespace
    } else {
        ""
    };
    let miss = set.near_miss((RBAC_GROUP, kind), namespace, name.text());
    if let Some(miss) = miss.filter(|miss| !miss.has_wrong_namespace) {
        let reference = Reference {
            name,
            namespace: None,
        };
        let (place, help) = reference.correction(&miss);
        let message = format!(
            "no {} is shipped, so this binding grants nothing",
            reference.describe(kind, &miss)
        );
        out.add(&BINDING_MISSES, place, message)
            .related(miss.meant.name, "this one is")
            .help(help);
    }
}

fn check_subject<'s>(
    set: &ObjectSet<'s>,
    binding: &Binding<'s>,
    subject: &'s Node,
    out: &mut Findings,
) {
    let Some(name) = non_empty_string(subject, "name").filter(|name| name.text() != "default")
    else {
        return;
    };
    let reference = Reference {
        name,
        namespace: non_empty_string(subject, "namespace"),
    };
    let namespace = reference
        .namespace
        .map_or(binding.object.namespace, Node::text);
    if let Some(miss) = set.near_miss(SERVICE_ACCOUNT, namespace, name.text()) {
        let (place, help) = reference.correction(&miss);
        let message = format!(
            "no {} is shipped, so this binding grants it nothing",
            reference.describe("ServiceAccount", &miss)
        );
        out.add(&BINDING_MISSES, place, message)
            .related(miss.meant.name, "this one is")
            .help(help);
    } else if let Some(csv) = set.csv {
        check_fixed_namespace(set, csv, binding, reference, out);
    }
}

fn check_fixed_namespace<'s>(
    set: &ObjectSet<'s>,
    csv: Csv<'s>,
    binding: &Binding<'s>,
    subject: Reference<'s>,
    out: &mut Findings,
) {
    let name = subject.name.text();
    let (Some(namespace), Some(account)) = (subject.namespace, set.find(SERVICE_ACCOUNT, "", name))
    else {
        return;
    };
    if suggests_namespace(csv, namespace.text()) || is_given_by_csv(set, binding, name) {
        return;
    }
    let message = format!(
        "this binding grants the operator nothing unless it is installed in {}",
        code(namespace.text())
    );
    let help = if binding.object.kind.1 == "RoleBinding" {
        "remove this `namespace`, so that the binding's own is used"
    } else {
        "move the role's rules to `clusterPermissions` in the CSV, which OLM binds in any namespace"
    };
    out.add(&BINDING_NAMESPACE, namespace, message)
        .related(account.name, "the operator's account")
        .help(help);
}

fn suggests_namespace(csv: Csv<'_>, namespace: &str) -> bool {
    let annotation = |key| csv.annotation(key).map_or("", Node::text);
    annotation("operatorframework.io/suggested-namespace") == namespace
        || annotation("operatorframework.io/suggested-namespace-template")
            .contains(&format!("\"{namespace}\""))
}

/// `operator-sdk` may leave a binding in `manifests/` after it has copied the role into the CSV.
fn is_given_by_csv<'s>(set: &ObjectSet<'s>, binding: &Binding<'s>, name: &'s str) -> bool {
    let Some(bound) = set
        .rbac
        .role_of(binding)
        .filter(|role| !role.rules.is_empty())
    else {
        return false;
    };
    let rights = set.rbac.rights_of(Account {
        namespace: "",
        name,
    });
    // A manifest has a `kind`, and an entry of the CSV has none.
    let of_csv: Vec<_> = rights
        .roles()
        .filter(|role| role.node.get("kind").is_none())
        .collect();
    let of_csv = Role::joined(&of_csv);
    !set.steps.spend(of_csv.rules.len())
        || bound
            .rules
            .iter()
            .all(|rule| of_csv.first_not_allowed(&rule.policy, set.steps).is_none())
}

fn check_account<'s>(set: &ObjectSet<'s>, workload: &Workload<'s>, out: &mut Findings) {
    let Some(name) = workload
        .account_name()
        .filter(|name| name.text() != "default")
    else {
        return;
    };
    if set
        .find(SERVICE_ACCOUNT, workload.namespace, name.text())
        .is_some()
    {
        return;
    }
    let miss = set
        .near_miss(SERVICE_ACCOUNT, workload.namespace, name.text())
        .filter(|miss| !miss.has_wrong_namespace);
    if miss.is_none() && set.csv.is_none() {
        return;
    }
    let message = format!(
        "nothing creates the ServiceAccount {}, so {} gets no pod",
        code(name.text()),
        workload.title()
    );
    let finding = out.add(&ACCOUNT_MISSING, name, message);
    match miss {
        Some(miss) => {
            let (_, help) = Reference {
                name,
                namespace: None,
            }
            .correction(&miss);
            finding
                .related(miss.meant.name, "this one is created")
                .help(help)
        }
        None => {
            finding.help("add an entry with this `serviceAccountName` to the CSV's `permissions`")
        }
    };
}
