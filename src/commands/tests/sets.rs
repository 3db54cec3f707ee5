//! The rules about objects that must fit each other, on streams.

use serde_json::{Value, json};

use super::examples::{assert_examples_hold, crd, patched, version};
use super::lint_files;
use crdvet_base::kube::KubeVersion;
use crdvet_check::finding::{Diagnostic, ExampleOf, Outcome};
use crdvet_check::rules;
use crdvet_check::rules::set::STREAM;
use crdvet_check::settings::Settings;
use crdvet_yaml::testing::node;

const GOOD_OBJECTS: &str = "
- {kind: ServiceAccount, metadata: {name: widget-operator}}
- kind: ClusterRole
  metadata: {name: widget-operator}
  rules: [{apiGroups: [example.com], resources: [widgets], verbs: [list, watch]}]
- kind: ClusterRoleBinding
  metadata: {name: widget-operator}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widget-operator}
  subjects: [{kind: ServiceAccount, name: widget-operator, namespace: shop}]
- kind: Deployment
  metadata: {name: widget-operator}
  spec:
    selector: {matchLabels: {app: widget-operator}}
    template:
      metadata: {labels: {app: widget-operator}}
      spec:
        serviceAccountName: widget-operator
        containers:
        - {name: manager, image: example.com/widget, ports: [{name: webhook-server, containerPort: 9443}]}
- kind: Service
  metadata: {name: widget-operator}
  spec: {selector: {app: widget-operator}, ports: [{port: 443, targetPort: 9443}]}
";

const ELECTS: &str = "- {kind: Deployment, metadata: {name: widget-operator}, spec: {template: {spec: {containers: [{name: a, image: a, args: [--leader-elect]}]}}}}\n";

fn complete(mut object: Value) -> Value {
    let kind = object["kind"].as_str().unwrap().to_owned();
    let api_version = match &*kind {
        "Deployment" => "apps/v1",
        "HorizontalPodAutoscaler" => "autoscaling/v2",
        "Ingress" => "networking.k8s.io/v1",
        "ValidatingWebhookConfiguration" => "admissionregistration.k8s.io/v1",
        "Widget" => "example.com/v1",
        _ if kind.contains("Role") => "rbac.authorization.k8s.io/v1",
        _ => "v1",
    };
    object["apiVersion"] = api_version.into();
    let is_namespaced =
        !kind.starts_with("Cluster") && kind != "Namespace" && !kind.contains("Webhook");
    if is_namespaced && object["metadata"].get("namespace").is_none() {
        object["metadata"]["namespace"] = "shop".into();
    }
    object
}

/// Returns the good objects with these, each of which changes the one of its kind and name, or else
/// is added.
fn objects_with(changes: &str) -> Vec<Value> {
    let list = |text: &str| node(text).to_json().as_array().unwrap().clone();
    let mut objects = list(GOOD_OBJECTS);
    let mut added = Vec::new();
    for change in list(changes) {
        let is_same = |object: &&mut Value| {
            object["kind"] == change["kind"]
                && object["metadata"]["name"] == change["metadata"]["name"]
        };
        match objects.iter_mut().find(is_same) {
            Some(object) => *object = patched(object.take(), &change.to_string()),
            None => added.push(change),
        }
    }
    let schema = json!({"type": "object", "properties": {"status": {"type": "object"}}});
    let others = objects.into_iter().chain(added).map(complete);
    [crd(json!([version(schema)]))]
        .into_iter()
        .chain(others)
        .collect()
}

fn as_stream(objects: &[Value]) -> String {
    let documents: Vec<_> = objects
        .iter()
        .map(|object| serde_yaml::to_string(object).unwrap())
        .collect();
    documents.join("---\n")
}

fn with_built_in_kinds() -> Settings {
    Settings {
        builtin: true,
        ..Settings::default()
    }
}

fn lint(text: &str, settings: &Settings) -> Outcome {
    lint_files(&[("a.yaml", text)], "a.yaml", settings)
}

fn run(changes: &str) -> Vec<Diagnostic> {
    lint(&as_stream(&objects_with(changes)), &with_built_in_kinds()).diagnostics
}

fn rules_of(found: &[Diagnostic]) -> Vec<&str> {
    found.iter().map(|one| one.rule).collect()
}

fn assert_rules(cases: &[(&str, &[&str])]) {
    for (changes, expected) in cases {
        assert_eq!(rules_of(&run(changes)), *expected, "{changes}");
    }
}

fn binding(kind: &str, namespace: &str, role: &str, subject: &str) -> String {
    let (role_kind, role_name) = role.split_once('/').unwrap();
    format!(
        "- {{kind: {kind}, metadata: {{name: extra, namespace: {namespace}}}, subjects: [{subject}], \
         roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: {role_kind}, name: '{role_name}'}}}}\n"
    )
}

#[test]
fn each_bad_example_breaks_only_its_rule_and_each_good_one_none() {
    assert_eq!(run("[]"), []);
    for rule in rules::members(rules::set::FAMILIES) {
        if matches!(rule.examples, ExampleOf::Other(STREAM)) {
            assert_examples_hold(rule, run);
            let found = run(rule.bad);
            assert_eq!(rules_of(&found), [rule.id]);
            assert_eq!(found[0].related.len(), 1, "{} shows both ends", rule.id);
            assert_eq!(run(rule.good), [], "{}", rule.id);
        }
    }
}

#[test]
fn leases_count_only_where_the_server_would_grant_them() {
    let account = "{kind: ServiceAccount, name: widget-operator, namespace: shop}";
    let leases = "- {kind: ClusterRole, metadata: {name: leases}, rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: ['*']}]}\n";
    for (namespace, role, subject, is_granted) in [
        ("shop", "ClusterRole/leases", account, true),
        ("other", "ClusterRole/leases", account, false),
        (
            "shop",
            "ClusterRole/leases",
            "{kind: ServiceAccount, name: widget-operator}",
            true,
        ),
        (
            "shop",
            "ClusterRole/leases",
            "{kind: User, name: 'system:serviceaccount:shop:widget-operator'}",
            true,
        ),
        (
            "shop",
            "ClusterRole/leases",
            "{kind: Group, name: 'system:serviceaccounts:other'}",
            false,
        ),
        ("shop", "ClusterRole/system:auth-delegator", account, false),
        // Nothing is known of a role that the cluster has.
        ("shop", "ClusterRole/platform-operators", account, true),
    ] {
        let changes = format!(
            "{ELECTS}{leases}{}",
            binding("RoleBinding", namespace, role, subject)
        );
        assert_eq!(run(&changes).is_empty(), is_granted, "{changes}");
    }
}

#[test]
fn a_name_misses_only_by_a_typo_or_by_the_prefix_of_the_set() {
    let webhook = |service: &str| {
        format!(
            "- {{kind: ValidatingWebhookConfiguration, metadata: {{name: a}}, webhooks: [{{name: a.example.com, \
             admissionReviewVersions: [v1], sideEffects: None, clientConfig: {{service: {service}}}}}]}}\n"
        )
    };
    let lone = "- {kind: Service, metadata: {name: legacy-portal}, spec: {ports: [{port: 443}]}}\n";
    assert_rules(&[
        (
            &webhook("{name: widget-opertor, namespace: shop}"),
            &["reference-misses"],
        ),
        (
            &webhook("{name: operator, namespace: shop}"),
            &["reference-misses"],
        ),
        (&webhook("{name: operator, namespace: platform}"), &[]),
        (&webhook("{name: widget-operator2, namespace: shop}"), &[]),
        (&(webhook("{name: portal, namespace: shop}") + lone), &[]),
    ]);
}

#[test]
fn an_object_with_an_error_causes_no_warning_in_others() {
    let misspelt_port = "- {kind: Deployment, metadata: {name: widget-operator}, spec: {template: {spec: {containers: [{name: a, image: a, port: []}]}}}}\n\
        - {kind: Service, metadata: {name: widget-operator}, spec: {ports: [{port: 443, targetPort: https}]}}";
    let misspelt_rules =
        format!("{ELECTS}- {{kind: ClusterRole, metadata: {{name: widget-operator}}, rule: []}}");
    assert_rules(&[
        (misspelt_port, &["builtin-unknown-field"]),
        (&misspelt_rules, &["builtin-unknown-field"]),
    ]);

    let unparsed =
        as_stream(&objects_with(ELECTS)) + "---\napiVersion: v1\nkind: ConfigMap\na: b: c\n";
    let found = lint(&unparsed, &with_built_in_kinds()).diagnostics;
    assert!(
        found.len() == 1 && !rules::set::has_rule(found[0].rule),
        "{found:#?}"
    );
}

#[test]
fn a_set_is_checked_only_with_built_in_kinds_and_never_as_a_part_of_an_overlay() {
    let stream = as_stream(&objects_with(ELECTS));
    assert_eq!(lint(&stream, &Settings::default()).diagnostics, []);
    let commented = format!("# crdvet: ignore[key-missing]\n{stream}");
    let files = [
        ("base/all.yaml", &*commented),
        ("base/kustomization.yaml", "resources: [all.yaml]\n"),
    ];
    let outcome = lint_files(&files, "base", &with_built_in_kinds());
    assert_eq!((outcome.diagnostics, outcome.notes), (vec![], vec![]));
}

#[test]
fn a_list_and_a_long_stream_give_the_same_findings() {
    let objects = objects_with(&format!(
        "{ELECTS}- {{kind: Service, metadata: {{name: widget-operator}}, spec: {{selector: {{app: widget-opreator}}}}}}"
    ));
    let messages = |text: &str| -> Vec<_> {
        let found = lint(text, &with_built_in_kinds()).diagnostics;
        found
            .into_iter()
            .map(|one| (one.message, one.related.len()))
            .collect()
    };
    let expected = messages(&as_stream(&objects));
    assert_eq!(expected.len(), 2);
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    assert_eq!(messages(&list.to_string()), expected);

    // Each object is then in a batch of its own.
    let padding = format!("# {}\n---\n", "-".repeat(crdvet_base::limits::BATCH_BYTES));
    assert_eq!(
        messages(&as_stream(&objects).replace("---\n", &padding)),
        expected
    );
}

#[test]
fn pod_security_follows_the_version_of_the_target_and_of_the_namespace() {
    let is_refused = |minor, pinned: &str, pod: &str| {
        let changes = format!(
            "- {{kind: Namespace, metadata: {{name: shop, labels: {{pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: {pinned}}}}}}}\n\
             - {{kind: Deployment, metadata: {{name: widget-operator}}, spec: {{template: {{spec: {pod}}}}}}}"
        );
        let settings = Settings {
            kube: Some(KubeVersion::v1(minor).into()),
            ..with_built_in_kinds()
        };
        rules_of(&lint(&as_stream(&objects_with(&changes)), &settings).diagnostics)
            == ["pod-security"]
    };
    let sysctl = "{securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: a}]}}";
    assert!(is_refused(31, "latest", sysctl) && !is_refused(32, "latest", sysctl));
    assert!(is_refused(34, "v1.31", sysctl) && is_refused(31, "v1.34", sysctl));
    assert!(
        is_refused(23, "latest", "{hostPID: true}") && !is_refused(22, "latest", "{hostPID: true}")
    );
}

#[test]
fn openshift_takes_a_user_id_only_with_a_constraint() {
    let settings = Settings {
        is_openshift: true,
        ..with_built_in_kinds()
    };
    let pod = "- {kind: Deployment, metadata: {name: widget-operator}, spec: {template: {spec: {securityContext: {runAsUser: 65532}}}}}\n";
    let account = "{kind: ServiceAccount, name: widget-operator}";
    let uses = |name: &str| {
        format!(
            "- {{kind: Role, metadata: {{name: scc}}, rules: [{{apiGroups: [security.openshift.io], \
             resources: [securitycontextconstraints], resourceNames: [{name}], verbs: [use]}}]}}\n{}",
            binding("RoleBinding", "shop", "Role/scc", account)
        )
    };
    for (more, expected) in [
        (String::new(), &["openshift-user-id"][..]),
        (uses("restricted-v2"), &["openshift-user-id"]),
        (uses("nonroot-v2"), &[]),
        (
            binding(
                "RoleBinding",
                "shop",
                "ClusterRole/system:openshift:scc:anyuid",
                account,
            ),
            &[],
        ),
        // OpenShift fills in what this level asks for.
        (
            uses("nonroot-v2")
                + "- {kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}",
            &[],
        ),
    ] {
        let stream = as_stream(&objects_with(&format!("{pod}{more}")));
        assert_eq!(
            rules_of(&lint(&stream, &settings).diagnostics),
            expected,
            "{more}"
        );
    }
    assert_eq!(run(pod), []);
}
