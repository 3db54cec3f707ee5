//! Admission policies: `--policies` on `lint`, `check` and `test`, and the checks of a policy itself.

use crate::support::Scratch;

/// A policy for Deployments, Secrets and Widgets, with its binding. `spec` has lines of its `spec`.
fn policy(spec: &str, action: &str) -> String {
    format!(
        "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: house}}
spec:
  matchConstraints:
    resourceRules:
    - {{apiGroups: ['', apps, example.com], apiVersions: ['*'], operations: ['*'], resources: [deployments, secrets, widgets]}}
  {spec}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{name: house}}
spec: {{policyName: house, validationActions: [{action}]}}
"
    )
}

fn denying(expression: &str) -> String {
    policy(
        &format!("validations: [{{expression: \"{expression}\", message: against the rules}}]"),
        "Deny",
    )
}

fn deployment(replicas: &str) -> String {
    format!(
        "\
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  replicas: {replicas}
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec: {{containers: [{{name: web, image: web}}]}}
"
    )
}

const WIDGETS: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties: {replicas: {type: integer, default: 9}, colour: {type: string}}
";

const AT_MOST_FIVE: &str = "object.spec.replicas <= 5";

fn assert_says(scratch: &Scratch, arguments: &str, status: i32, text: &str) {
    let run = scratch.run(arguments);
    let transcript = run.transcript();
    assert!(
        run.status == status && transcript.contains(text),
        "{transcript}"
    );
}

#[test]
fn a_denial_is_shown_at_the_object_and_at_the_expression() {
    let spec = "validations:\n  - expression: object.spec.replicas <= 5\n    messageExpression: \"'%d is too many'.format([object.spec.replicas])\"";
    let scratch = Scratch::new(&[
        ("policy.yaml", &policy(spec, "Deny")),
        ("web.yaml", &deployment("9")),
    ]);
    insta::assert_snapshot!(
        scratch
            .run("lint web.yaml --policies policy.yaml")
            .transcript()
    );
}

#[test]
fn each_command_and_the_settings_file_apply_policies() {
    let scratch = Scratch::new(&[
        ("rules/policy.yaml", &denying(AT_MOST_FIVE)),
        ("app/web.yaml", &deployment("9")),
    ]);
    for command in ["lint app", "check app", "test --valid app"] {
        let run = scratch.run(&format!("{command} --policies rules -o json"));
        assert_eq!(
            run.findings(),
            ["error policy-denied app/web.yaml:3"],
            "{command}"
        );
    }
    scratch.write("crdvet.toml", "policies = [\"rules\"]\n");
    assert_says(&scratch, "lint app", 1, "against the rules");
}

#[test]
fn what_only_a_cluster_knows_is_counted_and_never_denies() {
    for expression in [
        "request.userInfo.username == 'admin'",
        "authorizer.group('').resource('pods').check('get').allowed()",
        "object.metadata.namespace != 'default'",
        "namespaceObject.metadata.labels.team == 'a'",
        "object.metadata.uid == ''",
    ] {
        let scratch = Scratch::new(&[
            ("policy.yaml", &denying(expression)),
            ("web.yaml", &deployment("1")),
        ]);
        assert_says(
            &scratch,
            "lint web.yaml --policies policy.yaml",
            0,
            "1 policy expression on what only a cluster knows",
        );
    }
}

#[test]
fn a_value_that_is_filled_in_later_never_denies() {
    let scratch = Scratch::new(&[
        ("policy.yaml", &denying("object.spec.replicas >= 2")),
        ("web.yaml", &deployment("${COUNT}")),
    ]);
    assert_says(
        &scratch,
        "lint web.yaml --allow-variables --policies policy.yaml",
        0,
        "1 policy expression",
    );
}

#[test]
fn a_missing_field_of_a_kind_with_unknown_defaults_never_denies() {
    let for_nodes = |expression| denying(expression).replace("deployments", "nodes");
    let node = "{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {providerID: b}}";
    let scratch = Scratch::new(&[
        ("policy.yaml", &for_nodes("has(object.spec.podCIDR)")),
        ("node.yaml", node),
    ]);
    assert_says(
        &scratch,
        "lint node.yaml --policies policy.yaml",
        0,
        "1 policy expression",
    );
    scratch.write("policy.yaml", for_nodes("object.spec.providerID == 'c'"));
    assert_says(
        &scratch,
        "lint node.yaml --policies policy.yaml",
        1,
        "against the rules",
    );
}

#[test]
fn a_policy_does_not_see_a_restart_policy_that_the_server_drops() {
    let rule = denying("!has(object.spec.template.spec.containers[0].restartPolicy)");
    let web = deployment("1").replace("image: web", "image: web, restartPolicy: Always");
    let scratch = Scratch::new(&[("policy.yaml", &rule), ("web.yaml", &web)]);
    let lint = "lint web.yaml --policies policy.yaml --kube-version";
    assert_says(&scratch, &format!("{lint} 1.34"), 0, "passed");
    assert_says(&scratch, &format!("{lint} 1.35"), 1, "against the rules");
}

#[test]
fn a_policy_sees_a_crd_too() {
    let for_crds = denying("object.spec.names.singular != 'widget'")
        .replace("apps", "apiextensions.k8s.io")
        .replace("deployments", "customresourcedefinitions");
    let scratch = Scratch::new(&[("policy.yaml", &for_crds), ("crd.yaml", WIDGETS)]);
    assert_says(
        &scratch,
        "lint crd.yaml --policies policy.yaml",
        1,
        "denies this CustomResourceDefinition",
    );
}

#[test]
fn no_message_quotes_a_secret() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: aHVudGVyMg==}}";
    for spec in [
        "validations: [{expression: 'false', messageExpression: \"'has ' + object.data.key\"}]",
        "validations: [{expression: 'int(object.data.key) > 0'}]",
    ] {
        let scratch = Scratch::new(&[
            ("policy.yaml", &policy(spec, "Deny")),
            ("secret.yaml", secret),
        ]);
        let run = scratch.run("lint secret.yaml --policies policy.yaml");
        assert!(
            run.status == 1 && !run.transcript().contains("aHVudGVy"),
            "{}",
            run.transcript()
        );
    }
}

#[test]
fn policies_that_cannot_be_applied_do_not_pass_in_silence() {
    let scratch = Scratch::new(&[
        ("policy.yaml", &denying("object.spec.replicas <=")),
        ("web.yaml", &deployment("9")),
    ]);
    assert_says(
        &scratch,
        "lint web.yaml --policies policy.yaml",
        1,
        "does not compile",
    );
    assert_says(
        &scratch,
        "lint . --policies policy.yaml",
        1,
        "failed with 1 error",
    );
    assert_says(
        &scratch,
        "lint web.yaml --policies web.yaml",
        2,
        "names no ValidatingAdmissionPolicy",
    );
    assert_says(&scratch, "lint web.yaml --policies gone", 2, "gone");
    scratch.write(
        "policy.yaml",
        denying(AT_MOST_FIVE).replace("policyName: house", "policyName: mouse"),
    );
    assert_says(
        &scratch,
        "lint web.yaml --policies policy.yaml",
        0,
        "since no binding names it",
    );
}

#[test]
fn a_field_that_no_matched_kind_has_is_a_warning() {
    for (expression, expected) in [
        (
            "object.spec.replica <= 5",
            vec!["warning policy-field policy.yaml:8"],
        ),
        (
            "object.spec.replicas == '5'",
            vec!["warning policy-field policy.yaml:8"],
        ),
        (
            "object.kind != 'Widget' || object.spec.colour == 'red'",
            vec![],
        ),
        (
            "object.spec.template.spec.containers.all(c, c.image != '')",
            vec![],
        ),
    ] {
        let scratch = Scratch::new(&[("policy.yaml", &denying(expression)), ("crd.yaml", WIDGETS)]);
        assert_eq!(
            scratch.run("lint --builtin . -o json").findings(),
            expected,
            "{expression}"
        );
    }
    // Without the CRD, a Widget may have any field.
    let scratch = Scratch::new(&[("policy.yaml", &denying("object.spec.replica <= 5"))]);
    assert_eq!(scratch.run("lint --builtin . -o json").findings(), [""; 0]);
}

#[test]
fn samples_of_built_in_kinds_are_tests_and_count_for_coverage() {
    let spec = format!(
        "validations: [{{expression: '{AT_MOST_FIVE}'}}, {{expression: 'object.spec.replicas > 0'}}]"
    );
    let scratch = Scratch::new(&[
        ("policy.yaml", &policy(&spec, "Deny")),
        ("allowed/web.yaml", &deployment("2")),
        ("denied/web.yaml", &deployment("9")),
    ]);
    let test = "test --valid allowed --invalid denied --policies policy.yaml --coverage";
    assert_says(
        &scratch,
        test,
        0,
        "policy.yaml:8: no test fails `object.spec.replicas > 0` in the policy `house`",
    );
    assert_says(&scratch, test, 0, "coverage: 50%");
    assert_says(
        &scratch,
        "test --invalid allowed --policies policy.yaml",
        1,
        "is under `--invalid`, but is accepted",
    );
    scratch.write(
        "policy.yaml",
        denying("request.userInfo.username == 'admin'"),
    );
    assert_says(&scratch, test, 0, "1 other test could not run");
}

#[test]
fn suites_run_against_policies() {
    let indented = |replicas| deployment(replicas).replace('\n', "\n      ");
    let of_deployments = format!(
        "crdName: deployments.apps\ntests:\n  onUpdate:\n  - initial: |\n      {}\n    updated: |\n      {}\n    expectedError: against the rules\n",
        indented("2"),
        indented("9")
    );
    let of_widgets = "\
crdName: widgets.example.com
tests:
  onCreate:
  - {initial: {spec: {replicas: 1}}}
  - {name: by default, initial: {spec: {}}, expectedError: 'with binding house denied request: against the rules'}
";
    let scratch = Scratch::new(&[
        ("policy.yaml", &denying(AT_MOST_FIVE)),
        ("tests/crd.yaml", WIDGETS),
        ("tests/deployments.yaml", &of_deployments),
        ("tests/widgets.yaml", of_widgets),
    ]);
    assert_says(
        &scratch,
        "test tests --policies policy.yaml --fail-under 100",
        0,
        "ran 3 tests",
    );
    scratch.write(
        "policy.yaml",
        denying(AT_MOST_FIVE).replace("against the rules", "too many"),
    );
    assert_says(&scratch, "test tests --policies policy.yaml", 1, "2 failed");
}
