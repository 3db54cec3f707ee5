//! Whether a bundle installs and upgrades. The verdicts follow OLM's source, and what a real OLM
//! did with such slips.

use serde_json::{Value, json};

use super::super::lint_files;
use super::super::replay::assert_agrees;
use super::{
    ANNOTATIONS, CONTAINER, CRD_FILE, CSV, CSV_FILE, FILES, MANIFEST, assert_findings,
    example_files, good_file, run, run_example, run_upgrade, run_with, summary,
};
use crdvet_check::settings::Settings;
use crdvet_yaml::testing::node;

const ADMISSION: &str =
    "type: ValidatingAdmissionWebhook, generateName: a.example.com, sideEffects: None";
const CONVERSION: &str =
    "type: ConversionWebhook, sideEffects: None, conversionCRDs: [widgets.example.com]";

/// Changes to the files that give the CSV these webhooks, and the one install mode that suits all.
pub(super) fn with_webhooks(entries: &[(&str, &str)]) -> Value {
    let entry = |(head, rest): &(&str, &str)| {
        let base =
            format!("{{{head}, deploymentName: widget-operator, admissionReviewVersions: [v1]}}");
        super::patched(node(&base).to_json(), &format!("{{{rest}}}"))
    };
    let webhooks = Vec::from_iter(entries.iter().map(entry));
    let modes = [json!({"type": "AllNamespaces", "supported": true})];
    json!({CSV_FILE: {"spec": {"webhookdefinitions": webhooks, "installModes": modes}}})
}

pub(super) fn deployment() -> Value {
    node(&good_file(CSV_FILE)).to_json()["spec"]["install"]["spec"]["deployments"][0].take()
}

/// Changes to the files that give the CSV these Deployments too.
pub(super) fn with_deployments(mut changes: Value, deployments: &[Value]) -> String {
    changes[CSV_FILE]["spec"]["install"]["spec"]["deployments"] = json!(deployments);
    changes.to_string()
}

#[test]
fn replays_installs() {
    assert_agrees("installs", |case| {
        let files = case["files"].as_object().unwrap().iter();
        let files = files.map(|(name, text)| (name.clone(), text.as_str().unwrap().to_owned()));
        run_with(
            files.collect(),
            "bundle",
            &Settings {
                kube: "1.34".parse().ok(),
                ..Settings::default()
            },
        )
    });
}

#[test]
fn webhooks_are_checked_as_olm_builds_them() {
    let admission = |rest| with_webhooks(&[(ADMISSION, rest)]).to_string();
    let conversion = |rest| with_webhooks(&[(CONVERSION, rest)]).to_string();
    let two = |rest| with_webhooks(&[(ADMISSION, ""), (ADMISSION, rest)]).to_string();
    let named = |name: &str| {
        let mut renamed = deployment();
        renamed["name"] = name.into();
        with_deployments(
            with_webhooks(&[(ADMISSION, &format!("deploymentName: {name}"))]),
            &[renamed],
        )
    };
    let mounting = |webhooks: &[_], name: &str, path: &str| {
        let mut changed = deployment();
        changed["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
            json!([{"name": name, "mountPath": path}]);
        with_deployments(with_webhooks(webhooks), &[changed])
    };
    let beside = |port: &str| {
        let mut changes = with_webhooks(&[(ADMISSION, "")]);
        let head = "apiVersion: v1, kind: Service, metadata: {name: widget-operator-service}";
        changes["manifests/service.yaml"] = format!("{{{head}, spec: {{ports: [{port}]}}}}").into();
        changes.to_string()
    };
    let error = &["error webhook"][..];
    let long = format!("generateName: {}.example.com", "a".repeat(52));
    let cases: &[(&str, &str, &[&str])] = &[
        (
            FILES,
            &admission(
                "reinvocationPolicy: NEVER, targetPort: 0, conversionCRDs: [other.example.com]",
            ),
            &[],
        ),
        (FILES, &admission("generateName: example.com"), error),
        (FILES, &admission("generateName: A b"), error),
        (FILES, &admission(&long), error),
        (FILES, &admission("deploymentName: null"), error),
        (FILES, &admission("targetPort: Not_A_Port"), error),
        (FILES, &admission("webhookPath: check"), error),
        (
            FILES,
            &admission(
                "rules: [{apiGroups: ['*'], apiVersions: [v1], resources: [a], operations: ['*']}]",
            ),
            error,
        ),
        (FILES, &two(""), error),
        (
            FILES,
            &two("generateName: b.example.com, targetPort: 443"),
            &[],
        ),
        (
            FILES,
            &two("generateName: b.example.com, targetPort: 9443"),
            error,
        ),
        (
            FILES,
            &conversion("generateName: A b, sideEffects: Some"),
            &[],
        ),
        (FILES, &conversion("conversionCRDs: []"), error),
        (FILES, &conversion("webhookPath: convert"), error),
        (FILES, &conversion("admissionReviewVersions: [v2]"), error),
        (FILES, &named(&"a".repeat(55)), &[]),
        (FILES, &named(&"a".repeat(56)), error),
        (FILES, &named("a.b"), error),
        (FILES, &named("A"), &["error install-strategy"]),
        (
            FILES,
            &mounting(&[(ADMISSION, "")], "webhook-cert", "/certs"),
            &[],
        ),
        (
            FILES,
            &mounting(
                &[(ADMISSION, "")],
                "cert",
                "/tmp/k8s-webhook-server/serving-certs",
            ),
            &[],
        ),
        (
            FILES,
            &mounting(&[], "webhook-cert", "/certs"),
            &["error install-strategy"],
        ),
        (FILES, &beside("{port: 443}"), &[]),
        (FILES, &beside("{port: 8443}"), error),
    ];
    assert_findings(cases, &[]);
}

#[test]
fn each_slip_gives_exactly_these_findings() {
    let property = |kind: &str, value: &str| {
        format!("metadata/properties.yaml: {{properties: [{{type: {kind}, value: {value}}}]}}")
    };
    let object = |api: &str, kind: &str, rest: &str| {
        format!("{{apiVersion: {api}, kind: {kind}, metadata: {{name: a}}, {rest}}}")
    };
    let mut scaled = deployment();
    scaled["spec"]["replicas"] = 2.into();
    let cases: &[(&str, &str, &[&str])] = &[
        (CONTAINER, "image: ${IMG}", &["error related-image"]),
        (CONTAINER, "image: ' a'", &["error related-image"]),
        (CONTAINER, "image: null", &["error install-strategy"]),
        (
            CONTAINER,
            "Ports: [{containerPort: 80, Name: metrics-of-the-widget}]",
            &[
                "error install-strategy",
                "warning csv-field-case",
                "warning csv-field-case",
            ],
        ),
        (
            CONTAINER,
            "env: [{name: OPERATOR_CONDITION_NAME, value: a, valueFrom: {}}]",
            &[],
        ),
        (
            CSV,
            "metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/other: runtime/default}}",
            &["error install-strategy"],
        ),
        (
            CSV,
            "spec: {installModes: [{type: AllNamespace, supported: true}]}",
            &["error install-mode-entry"],
        ),
        (
            MANIFEST,
            "{apiVersion: v1, kind: ConfigMap, metadata: {Name: a}}",
            &["warning field-case"],
        ),
        (
            CSV,
            "metadata: {resourceVersion: '5'}",
            &["error object-metadata"],
        ),
        (
            CSV,
            "spec: {version: null, Version: 1.1.0}",
            &["error csv-field-case"],
        ),
        (
            CSV,
            "spec: {installModes: [{type: OwnNamespace, supported: true}, {type: OwnNamespace}]}",
            &["error install-mode-entry"],
        ),
        (
            CSV,
            "spec: {customresourcedefinitions: {required: [{name: gadgets, version: v1, kind: Gadget}]}}",
            &["error owned-crd"],
        ),
        (
            CSV,
            "spec: {nativeAPIs: [{group: policy, version: v1beta1, kind: PodDisruptionBudget}]}",
            &["warning object-api-version"],
        ),
        (
            FILES,
            &with_deployments(json!({}), &[deployment(), deployment()]),
            &[],
        ),
        (
            FILES,
            &with_deployments(json!({}), &[deployment(), scaled]),
            &["error install-strategy"],
        ),
        (
            FILES,
            "metadata/more/notes.txt: a",
            &["error bundle-layout"],
        ),
        (
            FILES,
            &property("olm.constraint", "{cel: {rule: 'true'}, message: a}"),
            &["error constraint"],
        ),
        (
            FILES,
            &property(
                "olm.constraint",
                "{package: {packageName: a, version: 1.0.0}}",
            ),
            &["error constraint"],
        ),
        (
            FILES,
            &property("olm.package.required", "{packageName: a, versionRange: ^1}"),
            &["error property"],
        ),
        (FILES, &property("olm.gvk", "a"), &["error property"]),
        (FILES, &property("olm.label", "a"), &["warning property"]),
        (
            ANNOTATIONS,
            "operators.operatorframework.io.bundle.package.v1: a.b",
            &["error bundle-annotation-value"],
        ),
        (
            MANIFEST,
            &object("monitoring.coreos.com/v1", "PodMonitor", ""),
            &["error unsupported-kind"],
        ),
        (
            MANIFEST,
            &object("rbac.authorization.k8s.io/v1beta1", "ClusterRole", ""),
            &[],
        ),
        (
            MANIFEST,
            &object("v1", "Service", "Spec: {Ports: [{port: 80}]}"),
            &["warning field-case"; 2],
        ),
        (
            MANIFEST,
            &object("v1", "Service", "Spec: {ports: [{port: 0}]}"),
            &["error object-value", "warning field-case"],
        ),
        (
            MANIFEST,
            &object(
                "policy/v1",
                "PodDisruptionBudget",
                "Spec: {minAvailable: x}",
            ),
            &["warning dropped-field"],
        ),
        (
            MANIFEST,
            &object("v1", "ConfigMap", "data: {a: 1}"),
            &["error field-type"],
        ),
        (
            MANIFEST,
            &object("v1", "NetworkPolicy", ""),
            &["error object-api-version"],
        ),
        (
            MANIFEST,
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: A, labels: {a: b c}}}",
            &["error object-metadata"; 2],
        ),
        (
            MANIFEST,
            "{apiVersion: v1, kind: ConfigMap}",
            &["error object-metadata"],
        ),
    ];
    assert_findings(cases, &[]);
}

#[test]
fn only_the_last_entry_of_an_owned_crd_must_be_served() {
    let owning = |versions: [&str; 2]| {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let defined = ["v1", "v2"].map(
            |version| json!({"name": version, "served": version == "v1", "storage": version == "v1", "schema": schema}),
        );
        let owned = versions.map(
            |version| json!({"name": "widgets.example.com", "version": version, "kind": "Widget"}),
        );
        let changes = json!({
            CSV_FILE: {"spec": {"customresourcedefinitions": {"owned": owned}}},
            CRD_FILE: {"spec": {"versions": defined}},
        });
        summary(&run_example(FILES, &changes.to_string(), &[]))
            .contains(&"error owned-crd".to_owned())
    };
    assert!(owning(["v1", "v2"]) && !owning(["v2", "v1"]));
}

#[test]
fn a_missing_api_is_an_error_only_for_a_version_that_was_named() {
    let budget = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}";
    let changes =
        json!({CSV_FILE: {"spec": {"minKubeVersion": "1.22.0"}}, "manifests/budget.yaml": budget});
    let on = |kube: &str| {
        let settings = Settings {
            kube: kube.parse().ok(),
            ..Settings::default()
        };
        summary(&run_with(
            example_files(FILES, &changes.to_string()),
            ".",
            &settings,
        ))
    };
    assert_eq!(on("none"), ["warning object-api-version"]);
    assert_eq!(on("1.25"), ["error object-api-version"]);
    assert_eq!(on("1.24"), [""; 0]);
    assert_eq!(on("1.21"), ["error min-kube-version"]);
}

#[test]
fn a_crd_is_read_in_any_letter_case_only_in_a_bundle() {
    let check = |from: &str, to: &str| {
        let mut files = example_files(FILES, "{}");
        let crd = files.iter_mut().find(|(name, _)| name == CRD_FILE).unwrap();
        crd.1 = crd.1.replacen(from, to, 1);
        let borrowed: Vec<_> = files
            .iter()
            .map(|(name, text)| (&**name, &**text))
            .collect();
        let found = summary(&run(files.clone(), &[]));
        assert_eq!(
            summary(&lint_files(&borrowed, CRD_FILE, &Settings::default()).diagnostics),
            found
        );
        found
    };
    let column = |path: &str| {
        format!(r#""additionalPrinterColumns":[{{"name":"A","type":"string",{path}}}],"served""#)
    };
    assert_eq!(
        check(r#""served""#, &column(r#""JSONPath":".spec.image""#)),
        ["warning field-case"]
    );
    assert_eq!(
        check(r#""served""#, &column(r#""JSONPath":"a""#)),
        ["error printer-column", "warning field-case"]
    );
    assert_eq!(
        check(
            r#""served""#,
            &column(r#""JSONPath":"a","jsonPath":".spec.image""#)
        ),
        ["warning dropped-field"]
    );
    assert_eq!(
        check("openAPIV3Schema", "OpenAPIv3Schema"),
        ["warning field-case"]
    );
    assert_eq!(check(r#""group""#, r#""Group""#), ["error field-case"]);
    let files =
        json!({CRD_FILE: good_file(CRD_FILE).replace("- name: v1", "- Name: v1")}).to_string();
    assert_eq!(
        summary(&run_example(FILES, &files, &[])),
        ["error owned-crd", "warning field-case"]
    );
    let loose = good_file(CRD_FILE).replace("scope:", "Scope:");
    let found = lint_files(&[("a.yaml", &loose)], "a.yaml", &Settings::default()).diagnostics;
    assert_eq!(summary(&found), ["error unknown-field"]);
}

#[test]
fn upgrades() {
    let between = |kind: &str, old: &str, new: &str| {
        let [old, new] = [old, new].map(|rest| {
            format!(
                "manifests/a.yaml: {{apiVersion: v1, kind: {kind}, metadata: {{name: a}}, {rest}}}"
            )
        });
        summary(&run_upgrade(&old, &new, &[]))
    };
    assert_eq!(between("Secret", "", "type: Opaque"), [""; 0]);
    assert_eq!(
        between("Secret", "type: a/b", ""),
        ["error upgrade-immutable-field"]
    );
    assert_eq!(
        between("ConfigMap", "data: {a: b}", "data: {a: c}, immutable: true"),
        [""; 0]
    );
    assert_eq!(
        between(
            "ConfigMap",
            "immutable: true",
            "immutable: true, data: {a: c}"
        ),
        ["error upgrade-immutable-field"]
    );
    let to = |csv: &str| summary(&run_upgrade("{}", &format!("{CSV_FILE}: {csv}"), &[]));
    assert_eq!(to("{}"), [""; 0]);
    assert_eq!(to("{spec: {version: 1.0.0+b}}"), [""; 0]);
    assert_eq!(
        to("{metadata: {name: widget.v1.0.0}, spec: {replaces: null}}"),
        ["error upgrade-same-version"]
    );
    let draft = "{metadata: {name: widget.v1.0.0}, spec: {replaces: null, version: 1.0.0}}";
    assert_eq!(to(draft), ["warning upgrade-same-version"]);
    assert_eq!(
        to("{spec: {installModes: [{type: MultiNamespace, supported: true}]}}"),
        ["error upgrade-install-mode"]
    );
}

#[test]
fn a_name_may_spell_build_metadata_in_its_own_way() {
    let warns = |name: &str, version: &str| {
        let change = format!("{{metadata: {{name: {name}}}, spec: {{version: {version}}}}}");
        run_example(CSV, &change, &["good-practices"])
            .iter()
            .any(|finding| finding.rule == "csv-name-version")
    };
    assert!(
        !warns("widget.v1.1.0", "1.1.0+b")
            && !warns("widget.v1.1.0-b", "1.1.0+B")
            && !warns("widget", "1.1.0")
    );
    assert!(warns("widget.v11.1.0", "1.1.0") && warns("widget-1.1.0-rc.1", "1.1.0"));
}
