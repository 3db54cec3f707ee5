//! The rules' examples, the recorded verdicts, and cases that neither covers.

mod installs;
mod olmv1;
mod removed_apis;
mod stored_objects;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::examples::{assert_examples_hold, patched};
use super::replay::assert_agrees;
use super::run_both_ways;
use crate::commands::bundle::{BundleRequest, validate, validate_image};
use crate::config::Config;
use crdvet_base::image::Image;
use crdvet_check::bundle::{CHANNELS, PACKAGE};
use crdvet_check::finding::{Diagnostic, ExampleOf};
use crdvet_check::project::bundles::BundleTarget;
use crdvet_check::rules;
use crdvet_check::rules::bundle::optional::{VALIDATORS, unchosen};
use crdvet_check::rules::bundle::upgrade::NEXT;
use crdvet_check::rules::bundle::{ANNOTATIONS, CONTAINER, CSV, FAMILIES, FILES, MANIFEST};
use crdvet_check::settings::Settings;
use crdvet_io::Disk;
use crdvet_yaml::testing::node;

const CSV_FILE: &str = "manifests/widget.clusterserviceversion.yaml";
const CRD_FILE: &str = "manifests/widgets.crd.yaml";
const ANNOTATIONS_FILE: &str = "metadata/annotations.yaml";

fn run(files: impl IntoIterator<Item = (String, String)>, validators: &[&str]) -> Vec<Diagnostic> {
    let optional_validators = validators.iter().map(ToString::to_string).collect();
    let files = files.into_iter().collect::<Vec<_>>();
    run_with(
        files,
        ".",
        &Settings {
            optional_validators,
            ..Settings::default()
        },
    )
}

/// The files under `previous/` are the bundle to upgrade from.
fn run_with(files: Vec<(String, String)>, folder: &str, settings: &Settings) -> Vec<Diagnostic> {
    let previous = files
        .iter()
        .any(|(name, _)| name.starts_with("previous/"))
        .then(|| "previous".into());
    let request = BundleRequest {
        targets: vec![BundleTarget::Argument(folder.into())],
        previous,
        ..BundleRequest::default()
    };
    let outcome = run_both_ways(&files, settings, |project| {
        validate(project, &request, &|_| {})
    });
    assert_eq!(outcome.failures, []);
    outcome.diagnostics
}

/// The severity and rule of each, sorted.
fn summary(found: &[Diagnostic]) -> Vec<String> {
    let mut found: Vec<_> = found
        .iter()
        .map(|finding| format!("{} {}", finding.severity.name(), finding.rule))
        .collect();
    found.sort();
    found
}

/// Each case is a setting, a change, and its summary.
fn assert_findings(cases: &[(&str, &str, &[&str])], validators: &[&str]) {
    let mismatches = cases.iter().filter_map(|(setting, change, expected)| {
        let found = summary(&run_example(setting, change, validators));
        (found != *expected).then(|| format!("{change}: {found:?}"))
    });
    assert_eq!(mismatches.collect::<Vec<_>>(), [""; 0]);
}

fn is_optional(id: &str) -> bool {
    unchosen(&[]).any(|optional| optional == id)
}

fn good_file(name: &str) -> String {
    std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("testdata/bundle")
            .join(name),
    )
    .unwrap()
}

/// Checks the good bundle with the example laid over it.
fn run_example(setting: &str, example: &str, validators: &[&str]) -> Vec<Diagnostic> {
    match setting {
        NEXT => run_upgrade("{}", example, validators),
        _ => run(example_files(setting, example), validators),
    }
}

/// From the good bundle with the first changes, as version 1.0.0, to the good bundle with the
/// second.
fn run_upgrade(old: &str, new: &str, validators: &[&str]) -> Vec<Diagnostic> {
    let older = |(name, text): (String, String)| {
        (format!("previous/{name}"), text.replace("1.1.0", "1.0.0"))
    };
    run(
        example_files(FILES, old)
            .into_iter()
            .map(older)
            .chain(example_files(FILES, new)),
        validators,
    )
}

fn example_files(setting: &str, example: &str) -> Vec<(String, String)> {
    let read = |name| (name, node(&good_file(name)).to_json());
    let mut files = json!(BTreeMap::from(
        [CSV_FILE, ANNOTATIONS_FILE, CRD_FILE].map(read)
    ));
    let container = "/spec/install/spec/deployments/0/spec/template/spec/containers/0";
    let changed = match setting {
        CSV => &mut files[CSV_FILE],
        CONTAINER => files[CSV_FILE].pointer_mut(container).unwrap(),
        ANNOTATIONS => &mut files[ANNOTATIONS_FILE]["annotations"],
        MANIFEST => &mut files["manifests/extra.yaml"],
        FILES => &mut files,
        _ => panic!("{setting}"),
    };
    *changed = if setting == MANIFEST {
        json!(example)
    } else {
        patched(changed.take(), example)
    };
    let text = |content: &Value| content.as_str().map_or(content.to_string(), str::to_owned);
    files
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, content)| (name.clone(), text(content)))
        .collect()
}

#[test]
fn each_bad_example_breaks_its_rule_and_each_good_one_does_not() {
    for rule in rules::members(FAMILIES).chain(rules::members(rules::set::FAMILIES)) {
        let ExampleOf::Other(setting) = rule.examples else {
            continue;
        };
        if setting == rules::set::STREAM {
            continue;
        }
        let validator = VALIDATORS
            .iter()
            .find(|validator| validator.rule_ids().any(|id| id == rule.id))
            .map(|validator| validator.name);
        assert_examples_hold(rule, |example| {
            run_example(setting, example, validator.as_slice())
        });
        if validator.is_some() {
            assert!(
                run_example(setting, rule.bad, &[])
                    .iter()
                    .all(|found| !is_optional(found.rule))
            );
        } else {
            let found = run_example(setting, rule.bad, &[]);
            let errors = found
                .iter()
                .filter(|finding| finding.severity == crdvet_check::finding::Severity::Error);
            assert!(errors.count() <= 1, "{}: {found:#?}", rule.id);
        }
    }
}

#[test]
fn validators_name_rules_that_exist_and_the_manual_lists_them() {
    for validator in VALIDATORS {
        assert!(
            validator.rule_ids().all(|id| rules::find(id).is_some()),
            "{}",
            validator.name
        );
        let ids: Vec<_> = validator.rule_ids().map(|id| format!("`{id}`")).collect();
        let row = format!(
            "| `{}` | {}| {} |",
            validator.name,
            if validator.in_suite { "✓ " } else { "" },
            ids.join(", ")
        );
        assert!(include_str!("../../../docs/olm.md").contains(&row), "{row}");
    }
}

#[test]
fn an_image_is_checked_against_its_labels() {
    let with_labels = |labels: &[(&str, &str)]| {
        let files = [CSV_FILE, ANNOTATIONS_FILE, CRD_FILE]
            .map(|name| (name.to_owned(), good_file(name).into_bytes()));
        let labels = labels
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_string()))
            .collect();
        let image = Image {
            files: files.into(),
            labels,
            ..Image::default()
        };
        summary(&validate_image(&Config::default().into_project(Disk), &image).diagnostics)
    };
    assert_eq!(
        with_labels(&[(PACKAGE, "widget"), (CHANNELS, "stable")]),
        [""; 0]
    );
    assert_eq!(
        with_labels(&[(PACKAGE, "widget"), (CHANNELS, "stable,fast")]),
        ["warning label-mismatch"]
    );
    assert_eq!(
        with_labels(&[(CHANNELS, "stable")]),
        ["warning image-labels"]
    );
    assert_eq!(with_labels(&[]), ["warning image-labels"]);
    let no_bundle = validate_image(&Config::default().into_project(Disk), &Image::default());
    assert!(no_bundle.exit_status() == 2 && no_bundle.failures[0].message.contains("is no bundle"));
}

#[test]
fn a_stub_of_an_example_is_one_finding() {
    let stub = r#"[{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {}}]"#;
    let change = json!({
        CSV_FILE: {"metadata": {"annotations": {"alm-examples": stub}}},
        CRD_FILE: good_file(CRD_FILE).replace("required: [image]", "required: [image, tags]"),
    });
    let found = run_example(FILES, &change.to_string(), &[]);
    let found: Vec<_> = found
        .iter()
        .map(|finding| (&*finding.message, finding.help.as_deref().unwrap()))
        .collect();
    let message = "in the example of `Widget`, `spec` lacks the required field `image`, and 1 more";
    assert_eq!(found, [(message, "add `image`, `tags`")]);
}

fn replay(case: &Value) -> Vec<Diagnostic> {
    let files = case["files"].as_object().unwrap();
    let files = || {
        files
            .iter()
            .map(|(name, text)| (name.clone(), text.as_str().unwrap().to_owned()))
    };
    let found = run(files(), case["select"].as_str().as_slice());
    assert!(
        case["warns"] != true || found.iter().any(|finding| is_optional(finding.rule)),
        "{}",
        case["id"]
    );
    found
}

#[test]
fn replays_bundles() {
    assert_agrees("bundles", replay);
}

#[test]
fn replays_optional() {
    assert_agrees("optional", replay);
}

#[test]
fn each_change_gives_exactly_these_findings() {
    let examples =
        |text: &str| json!({"metadata": {"annotations": {"alm-examples": text}}}).to_string();
    let dependency =
        |entry: &str| format!("metadata/dependencies.yaml: {{dependencies: [{entry}]}}");
    let owned = |entry: &str| format!("spec: {{customresourcedefinitions: {{owned: [{entry}]}}}}");
    let webhook = |rest: &str| {
        let head =
            "type: MutatingAdmissionWebhook, generateName: a.b.c, deploymentName: widget-operator";
        format!("spec: {{webhookdefinitions: [{{{head}, admissionReviewVersions: [v1], {rest}}}]}}")
    };
    let cases: &[(&str, &str, &[&str])] = &[
        (CSV, "{}", &[]),
        (CSV, "spec: null", &["error csv-missing-field"]),
        (CSV, "spec: {install: null}", &["error csv-missing-field"]),
        (CSV, "spec: {install: 1}", &["error field-type"]),
        (
            CSV,
            "spec: {displayName: null, DisplayName: a}",
            &["warning csv-field-case"],
        ),
        (
            CSV,
            "spec: {Links: [{URL: 1, size: 2}]}",
            &[
                "error field-type",
                "warning csv-field-case",
                "warning csv-field-case",
                "warning dropped-field",
            ],
        ),
        (CSV, "spec: {release: '01'}", &["error csv-release"]),
        (
            CSV,
            "{metadata: {name: widget-v1.1.0-aaaaaaaaaaaaaaaaaaaaa}, spec: {release: aaaaaaaaaaaaaaaaaaaaa}}",
            &["error csv-value"],
        ),
        (
            CSV,
            "spec: {skips: [Widget.v1, widget.v1.1.0]}",
            &["warning csv-name", "warning replaces-itself"],
        ),
        (
            CSV,
            "spec: {relatedImages: [{image: Host/app}, {image: 'oci:1'}]}",
            &[],
        ),
        (
            CSV,
            "kind: ClusterServiceversion",
            &["error unsupported-kind"],
        ),
        (
            CSV,
            &owned("{name: widget.example.com, version: v1, kind: Widget}"),
            &["error owned-crd"],
        ),
        (
            CSV,
            &owned("{name: widgets.example.com, version: v1, kind: widget}"),
            &["error owned-crd"],
        ),
        (
            CSV,
            &owned("{name: widgets.example.com, version: 1, kind: Widget}"),
            &["error field-type"],
        ),
        (CSV, &webhook("sideEffects: None, containerPort: 0"), &[]),
        (
            CSV,
            &webhook("sideEffects: null"),
            &["error csv-missing-field"],
        ),
        (
            CSV,
            &examples("- {kind: Widget}"),
            &["error examples-syntax"],
        ),
        (
            CSV,
            "spec: {links: [{name: a, href: a}, {name: b, href: b}]}",
            &["warning dropped-field"],
        ),
        (
            FILES,
            "metadata/properties.yaml: {dependencies: [{type: olm.label, value: {label: a}}]}",
            &[],
        ),
        (
            FILES,
            "metadata/properties.yaml: [{type: a, value: b}]",
            &["warning metadata-ignored"],
        ),
        (CSV, &examples("[null]"), &["error examples-syntax"]),
        (CSV, &examples("null"), &["warning example-missing"]),
        (
            CONTAINER,
            "env: [{name: A}, {name: A}]",
            &["error csv-value"],
        ),
        (
            CONTAINER,
            "ports: [{containerPort: 1, protocol: ''}, {containerPort: 1, protocol: TCP}]",
            &["error csv-value"],
        ),
        (
            CONTAINER,
            "resources: {limits: {cpu: .5, memory: 1Gi, a.io/b: '1e3'}}",
            &[],
        ),
        (
            ANNOTATIONS,
            "com.redhat.openshift.versions: '>=4.12'",
            &["warning bundle-annotation-value"],
        ),
        (
            ANNOTATIONS,
            "operators.operatorframework.io.bundle.manifests.v1: deploy/",
            &["error bundle-annotation"],
        ),
        (
            MANIFEST,
            "---\n{apiVersion: v1, kind: Secret, metadata: {name: a}}\n---\n[",
            &["warning extra-document"],
        ),
        (
            MANIFEST,
            "[\n---\n{apiVersion: v1, kind: Secret, metadata: {name: a}}",
            &["error syntax"],
        ),
        (
            MANIFEST,
            "{apiVersion: v1, kind: Secret, metadata: {name: 1}}",
            &["error object-metadata"],
        ),
        (
            FILES,
            "manifests/widgets.crd.yaml: 'apiVersion: apiextensions.k8s.io/v1: a'",
            &["error syntax"],
        ),
        (
            FILES,
            "manifests/widgets.crd.yaml: {metadata: {name: widget.example.com}}",
            &["error crd-name"],
        ),
        (
            FILES,
            "metadata/dependencies.yaml: '['",
            &["warning metadata-ignored"],
        ),
        (
            FILES,
            &dependency(
                "{type: olm.constraint, value: {any: {constraints: [{gvk: {version: v1, kind: A}}]}}}",
            ),
            &["warning constraint"],
        ),
        (
            FILES,
            &dependency("{type: olm.constraint, value: {cel: {rule: '1 + 1'}}}"),
            &["error cel-type"],
        ),
        (
            FILES,
            &dependency("{type: olm.package, value: {packageName: a, version: 1.x.x}}"),
            &["warning dependency"],
        ),
    ];
    assert_findings(cases, &[]);
}
