//! Built-in kinds.

mod releases;
mod updates;

use serde_json::{Value, json};

use super::examples::{assert_examples_hold, lint_text, patched};
use super::replay::assert_agrees;
use super::{lint_as_update, lint_files};
use crdvet_base::kube::KubeVersion;
use crdvet_check::finding::Diagnostic;
use crdvet_check::rules;
use crdvet_check::settings::Settings;
use crdvet_kube::admit::ViolationKind;
use crdvet_kube::builtin;
use crdvet_yaml::testing::node;

/// Objects that a real server accepts, which use most of the fields that have rules.
const SEEDS: &str = include_str!("../../../tools/differential/seeds.yaml");

fn settings(minor: u16) -> Settings {
    Settings {
        builtin: true,
        kube: Some(format!("1.{minor}").parse().unwrap()),
        ..Settings::default()
    }
}

fn deployment(patch: &str) -> Value {
    let template = json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}});
    let spec = json!({"selector": {"matchLabels": {"app": "a"}}, "template": template});
    patched(
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": spec}),
        patch,
    )
}

fn with_pod(spec: &str) -> Value {
    deployment(&format!("spec: {{template: {{spec: {spec}}}}}"))
}

fn with_container(fields: &str) -> Value {
    with_pod(&format!(
        "{{containers: [{{name: c, image: i, {fields}}}]}}"
    ))
}

fn object(api_version: &str, kind: &str, fields: &str) -> Value {
    patched(
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}),
        fields,
    )
}

/// "severity rule pointer" for each diagnostic, less what every rule or pod has.
fn brief(found: &[Diagnostic]) -> String {
    let one = |finding: &Diagnostic| {
        assert!(finding.help.is_some(), "{finding:#?}");
        let pointer = finding
            .place
            .as_ref()
            .and_then(|place| place.pointer.as_deref())
            .unwrap_or_default();
        format!("{:?} {} {pointer}", finding.severity, finding.rule)
            .replace("builtin-", "")
            .replace("/spec/template/spec", "…")
    };
    found.iter().map(one).collect::<Vec<_>>().join("; ")
}

fn create(object: &Value, minor: u16) -> String {
    brief(&lint_text(&object.to_string(), &settings(minor)))
}

fn update(old: &Value, new: &Value, minor: u16) -> Vec<Diagnostic> {
    lint_as_update(&[("old.yaml", old), ("new.yaml", new)], &settings(minor)).diagnostics
}

#[test]
fn replays_objects() {
    assert_agrees("objects", |case| {
        lint_text(
            case["files"]["object.yaml"].as_str().unwrap(),
            &settings(34),
        )
    });
}

#[test]
fn the_seeds_of_the_differential_test_are_valid() {
    let outcome = lint_files(&[("a.yaml", SEEDS)], "a.yaml", &settings(34));
    assert_eq!(outcome.counts.errors, 0, "{:#?}", outcome.diagnostics);
    assert_eq!(outcome.counts.resources, SEEDS.matches("\nkind: ").count());
}

#[test]
fn each_rule_s_examples_hold() {
    for rule in rules::members(rules::builtin::FAMILIES) {
        let minor = if rule.id == "builtin-unconfirmed" {
            99
        } else {
            34
        };
        assert_examples_hold(rule, |example| {
            update(&deployment("{}"), &deployment(example), minor)
        });
    }
}

#[test]
fn one_mistake_gives_one_finding_at_its_place() {
    let mounted = |volume| {
        with_pod(&format!(
            "{{volumes: [{volume}], containers: [{{name: c, image: i, volumeMounts: [{{name: data, mountPath: /a}}]}}]}}"
        ))
    };
    for (object, expected) in [
        (deployment("spec: null"), "Error missing-field "),
        (
            deployment("spec: {template: null}"),
            "Error missing-field /spec",
        ),
        (
            deployment("spec: {selector: {matchLabels: {app: a b}}}"),
            "Error value /spec/selector/matchLabels/app",
        ),
        (
            deployment("spec: {selector: {matchLabels: {app: b}}}"),
            "Error value /spec/template/metadata/labels/app",
        ),
        (
            deployment("spec: {selector: {matchLabels: null, app: a}}"),
            "Error unknown-field /spec/selector/app",
        ),
        (
            with_pod("{containers: {name: c}}"),
            "Error value …/containers",
        ),
        (
            with_pod("{containers: [{name: c, imgae: i}]}"),
            "Error unknown-field …/containers/0/imgae",
        ),
        (
            with_container("livenessProbe: {httpget: {port: 1}}"),
            "Error unknown-field …/containers/0/livenessProbe/httpget",
        ),
        (
            with_container("resources: {limits: {cpu: 1 core}, requests: {cpu: 1}}"),
            "Error value …/containers/0/resources/limits/cpu",
        ),
        (mounted("{name: Data}"), "Error value …/volumes/0/name"),
        (
            mounted("{name: date}"),
            "Error value …/containers/0/volumeMounts/0/name",
        ),
        (
            mounted("{name: data, secret: {}}"),
            "Error missing-field …/volumes/0/secret",
        ),
        (
            object(
                "v1",
                "Service",
                "spec: {type: Nodeport, ports: [{port: 1, nodePort: 30000}]}",
            ),
            "Error value /spec/type",
        ),
    ] {
        assert_eq!(create(&object, 34), expected, "{object}");
    }
}

#[test]
fn the_target_version_decides() {
    let budget = object("policy/v1beta1", "PodDisruptionBudget", "{}");
    let armor = with_pod("{securityContext: {appArmorProfile: {type: RuntimeDefault}}}");
    let variable = with_container("env: [{name: 1a}]");
    let users = with_pod("{hostUsers: false, hostPID: true}");
    for (object, minor, expected) in [
        (&budget, 24, "Warning deprecated /apiVersion"),
        (&budget, 25, "Error not-served /apiVersion"),
        (
            &object("resource.k8s.io/v1beta2", "DeviceClass", "{}"),
            34,
            "Warning not-served /apiVersion",
        ),
        (
            &deployment("apiVersion: app/v1"),
            34,
            "Error not-served /apiVersion",
        ),
        (
            &deployment("kind: Deploymnet"),
            34,
            "Error not-served /kind",
        ),
        (
            &armor,
            24,
            "Warning unknown-field …/securityContext/appArmorProfile",
        ),
        (
            &armor,
            29,
            "Error unknown-field …/securityContext/appArmorProfile",
        ),
        (&armor, 30, ""),
        (
            &object("policy/v1", "Eviction", "{}"),
            34,
            "Warning not-served /kind",
        ),
        (
            &object(
                "v1",
                "LimitRange",
                "{metadata: {generation: -1}, spec: {limits: []}}",
            ),
            34,
            "Error value /metadata/generation",
        ),
        (&deployment("metadata: {generation: -1}"), 34, ""),
        (
            &with_pod("{workloadRef: {}}"),
            35,
            "Warning ignored …/workloadRef",
        ),
        (&variable, 31, "Error value …/containers/0/env/0/name"),
        (&variable, 32, ""),
        (&users, 32, "Warning ignored …/hostUsers"),
        (&users, 33, "Error value …/hostPID"),
    ] {
        assert_eq!(create(object, minor), expected, "1.{minor}: {object}");
    }
}

#[test]
fn findings_that_rest_on_a_placeholder_fall() {
    for object in [
        deployment("{metadata: {name: '${NAME}'}, spec: {replicas: '${COUNT}'}}"),
        deployment("spec: {template: {metadata: {labels: {app: null, '${KEY}': a}}}}"),
        deployment("spec: {selector: {matchLabels: {app: '${APP}'}}}"),
        with_container("resources: {limits: {cpu: '${CPU}'}, requests: {cpu: 1}}"),
        with_pod(
            "{volumes: [{name: '${V}'}], containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /a}]}]}",
        ),
        object(
            "v1",
            "Service",
            "spec: {type: '${TYPE}', loadBalancerClass: a/b}",
        ),
        object(
            "v1",
            "Secret",
            "{type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '${AUTH}'}}",
        ),
    ] {
        let walked = lint_files(
            &[("config/a.yaml", &object.to_string())],
            "config",
            &settings(34),
        );
        assert_eq!(
            (walked.counts.resources, brief(&walked.diagnostics)),
            (1, String::new()),
            "{object}"
        );
        assert!(create(&object, 34).starts_with("Error"), "{object}");
    }
}

#[test]
fn built_objects_get_the_same_verdicts() {
    let [old, new] = ["{}", "spec: {selector: {matchLabels: {app: b}}}"]
        .map(|changes| node(&deployment(changes).to_string()));
    let kube = KubeVersion::DEFAULT;
    assert_eq!(
        builtin::immutable_changes(&old, &new, kube)[0]
            .path
            .to_string(),
        "spec.selector.matchLabels.app"
    );
    // Where a misspelt field is dropped, the object also lacks it.
    let misspelt = node(&with_pod("{containers: [{name: c, imgae: i}]}").to_string());
    let kinds: Vec<_> = builtin::create(&misspelt, kube)
        .into_iter()
        .map(|violation| violation.kind)
        .collect();
    assert_eq!(
        kinds,
        [
            ViolationKind::UnknownField,
            ViolationKind::Required("image".into())
        ]
    );
    assert_eq!(
        builtin::served("batch/v1beta1", "CronJob").unwrap().last,
        Some(KubeVersion::v1(24))
    );
}

#[test]
fn large_objects_are_rejected() {
    let many = format!(
        "{{tolerations: [{}]}}",
        "{}, ".repeat(crdvet_base::limits::FINDINGS + 1)
    );
    assert!(create(&with_pod(&many), 34).contains("Error input-limit"));
    for size in [(1 << 20) + 1, 4 << 20] {
        let data = format!("data: {{a: {}}}", "a".repeat(size));
        assert!(create(&object("v1", "ConfigMap", &data), 34).starts_with("Error value "));
    }
}
