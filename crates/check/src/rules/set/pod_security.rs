//! A workload that is created, and whose pods admission then refuses.

use super::{STREAM, Target};
use crate::bundle::fields::at;
use crate::finding::{At, Findings, declare_rules};
use crate::set::{ObjectSet, Workload};
use crdvet_base::wording::{code, count};
use crdvet_kube::pod_security::{ENFORCE_LABEL, Policy, breaches};
use crdvet_kube::rbac::ALL;
use crdvet_yaml::Node;

declare_rules! {
    /// A pod breaks the Pod Security level that its shipped Namespace enforces.
    ///
    /// The server accepts the workload, and refuses each of its pods. The Namespace's `enforce-version` and the
    /// target version decide which controls apply.
    POD_SECURITY = Warning "pod-security" in Other(STREAM),
    bad "- kind: Namespace\n  metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}",
    good "- kind: Namespace\n  metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}";

    /// On OpenShift, a pod names a user id, and its account may use no SCC that allows one.
    ///
    /// The default constraint gives each namespace a range of ids, and refuses a pod that asks for another. This
    /// rule runs with `--openshift-version`, and on a bundle that has `com.redhat.openshift.versions`.
    OPENSHIFT_USER_ID = Warning "openshift-user-id" in Described,
    bad "A bundle for OpenShift whose pod has `runAsUser: 65532`.",
    good "The same pod with only `runAsNonRoot: true`.";
}

const SHOWN_BREACHES: usize = 10;
const SCC_GROUP: &str = "security.openshift.io";
/// OpenShift hands out the ranges of namespaces from here up, so such an id may have been looked up.
const FIRST_ID_OF_A_NAMESPACE: i64 = 1_000_000_000;

pub fn check(set: &ObjectSet<'_>, target: Target, out: &mut Findings) {
    // A shipped SCC may name its users itself.
    let checks_users =
        target.is_openshift && !set.objects.iter().any(|object| object.kind.0 == SCC_GROUP);
    for workload in &set.workloads.all {
        check_level(set, workload, target, out);
        if checks_users {
            check_user_id(set, workload, out);
        }
    }
}

fn labels_of_namespace<'s>(set: &ObjectSet<'s>, name: &str) -> Option<&'s Node> {
    let namespace = set.find(("", "Namespace"), "", name)?.object?;
    at(namespace.node, "metadata.labels").filter(|_| namespace.is_readable)
}

fn check_level<'s>(
    set: &ObjectSet<'s>,
    workload: &Workload<'s>,
    target: Target,
    out: &mut Findings,
) {
    let Some(labels) = labels_of_namespace(set, workload.namespace) else {
        return;
    };
    let Some(policy) = Policy::of(labels, target.kube) else {
        return;
    };
    let mut found = breaches(workload.template, policy);
    // OpenShift's SCC admission fills in what a pod leaves out, before the level is enforced.
    found.retain(|breach| !target.is_openshift || breach.missing.is_empty());
    let Some((first, others)) = found.split_first() else {
        return;
    };
    let message = format!(
        "the level {} of the namespace {} refuses the pods of {}: {}",
        code(labels.text_of(ENFORCE_LABEL)),
        code(workload.namespace),
        workload.title(),
        first.problem
    );
    let finding = out.add(&POD_SECURITY, At::path(first.node, first.missing), message);
    finding
        .related(At::field(labels, ENFORCE_LABEL), "the level")
        .help(first.remedy.clone());
    if !others.is_empty() {
        let mut lines = vec!["it refuses these too:".to_owned()];
        lines.extend(
            others
                .iter()
                .take(SHOWN_BREACHES)
                .map(|breach| breach.problem.clone()),
        );
        if others.len() > SHOWN_BREACHES {
            lines.push(format!(
                "and {}",
                count(others.len() - SHOWN_BREACHES, "more setting")
            ));
        }
        finding.note(lines.join("\n"));
    }
}

fn check_user_id<'s>(set: &ObjectSet<'s>, workload: &Workload<'s>, out: &mut Findings) {
    let of_pod = at(workload.pod, "securityContext.runAsUser");
    let mut ids = workload
        .containers()
        .filter_map(|container| at(container, "securityContext.runAsUser").or(of_pod));
    let Some(id) = ids.find(|id| id.as_i64().is_some_and(|id| id < FIRST_ID_OF_A_NAMESPACE)) else {
        return;
    };
    // No SCC applies in a namespace with a run level, and one for user namespaces takes fixed ids.
    let has_run_level = ["default", "kube-public", "kube-system"].contains(&workload.namespace)
        || labels_of_namespace(set, workload.namespace)
            .is_some_and(|labels| labels.get("openshift.io/run-level").is_some());
    let has_own_users = at(workload.pod, "hostUsers").and_then(Node::as_bool) == Some(false);
    if has_run_level || has_own_users || may_use_wider_constraint(set, workload) {
        return;
    }
    let message = format!(
        "OpenShift refuses the pods of {}, since its account may use no SCC that allows the user id {}",
        workload.title(),
        id.unquoted()
    );
    let finding = out.add(&OPENSHIFT_USER_ID, id, message);
    if let Some(account) = workload.account_name() {
        finding.related(account, "its account");
    }
    let constraint = if id.as_i64() == Some(0) {
        "anyuid"
    } else {
        "nonroot-v2"
    };
    finding.help(format!(
        "remove `runAsUser`, or let the account `use` the SCC `{constraint}`"
    ));
}

fn may_use_wider_constraint<'s>(set: &ObjectSet<'s>, workload: &Workload<'s>) -> bool {
    let rights = set.rbac.rights_of(workload.account());
    let mut rules = rights
        .roles()
        .flat_map(|role| role.rules_for("securitycontextconstraints"));
    rights.is_incomplete
        || rules.any(|rule| {
            let policy = &rule.policy;
            let is_wider =
                |name: &&str| !name.starts_with("restricted") && !name.starts_with("hostnetwork");
            // OpenShift also asks under the empty group, where SCCs once were.
            !set.steps.spend(1)
                || (policy
                    .groups
                    .iter()
                    .any(|group| matches!(*group, SCC_GROUP | ALL | ""))
                    && policy.verbs.iter().any(|verb| matches!(*verb, "use" | ALL))
                    && (policy.names.is_empty() || policy.names.iter().any(is_wider)))
        })
}
