//! Submissions to a repository of operators, from files in memory to diagnostics.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::examples::{assert_examples_hold, patched};
use super::run_both_ways;
use crate::commands::bundle::{BundleRequest, validate};
use crate::commands::check::{CheckRequest, check};
use crdvet_check::finding::{ExampleOf, Outcome, Severity};
use crdvet_check::project::bundles::BundleTarget;
use crdvet_check::rules::{self, submission};
use crdvet_check::settings::Settings;
use crdvet_yaml::testing::node;

const NEW: &str = "operators/widget/1.1.0";
const CSV: &str = "manifests/widget.clusterserviceversion.yaml";
const ANNOTATIONS: &str = "metadata/annotations.yaml";

fn csv(version: &str) -> Value {
    let mut annotations = json!({});
    for feature in "disconnected fips-compliant proxy-aware tls-profiles token-auth-aws token-auth-azure token-auth-gcp".split(' ') {
        annotations[format!("features.operators.openshift.io/{feature}")] = json!("false");
    }
    let labels = json!({"app": "widget"});
    let container = json!({"name": "manager", "image": format!("example.com/widget@sha256:{}", "0".repeat(64))});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let deployment =
        json!({"name": "widget", "spec": {"selector": {"matchLabels": labels}, "template": pod}});
    json!({
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "ClusterServiceVersion",
        "metadata": {"name": format!("widget.v{version}"), "annotations": annotations},
        "spec": {
            "version": version,
            "displayName": "Widget",
            "description": "Makes widgets and keeps them running.",
            "provider": {"name": "Example"},
            "icon": [{"base64data": "PHN2Zy8+", "mediatype": "image/svg+xml"}],
            "maintainers": [{"name": "Team", "email": "team@example.com"}],
            "links": [{"name": "Docs", "url": "https://example.com"}],
            "installModes": [{"type": "AllNamespaces", "supported": true}],
            "install": {"strategy": "deployment", "spec": {"deployments": [deployment]}},
        },
    })
}

/// The repository that the rules' examples describe, with these files laid over it.
fn repository(organization: &str, changes: &str) -> Vec<(String, String)> {
    let mut files = BTreeMap::new();
    files.insert(
        "config.yaml".to_owned(),
        json!({"organization": organization}),
    );
    for version in ["1.0.0", "1.1.0"] {
        let annotations = json!({"annotations": {
            "operators.operatorframework.io.bundle.mediatype.v1": "registry+v1",
            "operators.operatorframework.io.bundle.manifests.v1": "manifests/",
            "operators.operatorframework.io.bundle.metadata.v1": "metadata/",
            "operators.operatorframework.io.bundle.package.v1": "widget",
            "operators.operatorframework.io.bundle.channels.v1": "stable",
            "com.redhat.openshift.versions": "v4.14",
        }});
        files.insert(
            format!("operators/widget/{version}/{ANNOTATIONS}"),
            annotations,
        );
        files.insert(format!("operators/widget/{version}/{CSV}"), csv(version));
    }
    files.insert(
        format!("{NEW}/{CSV}"),
        patched(csv("1.1.0"), "spec: {replaces: widget.v1.0.0}"),
    );
    for (name, blob) in [
        (
            "package",
            "{schema: olm.package, name: widget, defaultChannel: stable}",
        ),
        (
            "channel",
            "{schema: olm.channel, package: widget, name: stable, entries: [{name: widget.v1.1.0}]}",
        ),
        (
            "bundle",
            "{schema: olm.bundle, package: widget, name: widget.v1.1.0, image: 'example.com/widget:1.1.0', properties: [{type: olm.package, value: {packageName: widget, version: 1.1.0}}]}",
        ),
    ] {
        files.insert(
            format!("catalogs/v4.18/widget/{name}.yaml"),
            node(blob).to_json(),
        );
    }
    let changes = changes
        .replace("NEW", NEW)
        .replace("OLD", "operators/widget/1.0.0")
        .replace("CSV", CSV);
    for change in node(&changes).entries() {
        let file = files.entry(change.key.to_string()).or_default();
        *file = patched(file.take(), &change.value.to_string());
    }
    let as_text = |(name, value)| (name, serde_yaml::to_string(&value).unwrap());
    files.into_iter().map(as_text).collect()
}

fn check_paths(files: &[(String, String)], paths: &[&str]) -> Outcome {
    let request = CheckRequest {
        paths: &paths.iter().map(PathBuf::from).collect::<Vec<_>>(),
        ..CheckRequest::default()
    };
    run_both_ways(files, &Settings::default(), |project| {
        check(project, &request, &|_| {})
    })
}

fn errors(outcome: &Outcome) -> Vec<&'static str> {
    assert_eq!(outcome.failures, []);
    let errors = outcome
        .diagnostics
        .iter()
        .filter(|found| found.severity == Severity::Error);
    errors.map(|found| found.rule).collect()
}

fn errors_in_community(changes: &str) -> Vec<&'static str> {
    errors(&check_paths(
        &repository("community-operators", changes),
        &[NEW],
    ))
}

#[test]
fn each_bad_example_breaks_its_rule_and_each_good_one_does_not() {
    for rule in rules::members(submission::FAMILIES) {
        let organization = match rule.examples {
            ExampleOf::Other(submission::CERTIFIED) => "certified-operators",
            _ => "community-operators",
        };
        assert_examples_hold(rule, |example| {
            check_paths(
                &repository(organization, example),
                &[NEW, "catalogs/v4.18/widget"],
            )
            .diagnostics
        });
    }
}

#[test]
fn one_mistake_gives_one_error() {
    for (change, rule) in [
        (
            "NEW/CSV: {metadata: {name: gadget.v1.1.0}}",
            "submission-name",
        ),
        (
            "NEW/CSV: {spec: {replaces: widget.v1.1.0}}",
            "submission-replaces",
        ),
        ("NEW/CSV: {spec: {provider: null}}", "submission-listing"),
        (
            "NEW/CSV: {spec: {maintainers: [{name: Team}]}}",
            "submission-listing",
        ),
        ("NEW/CSV: {spec: {icon: []}}", "submission-listing"),
        (
            "NEW/CSV: {spec: {minKubeVersion: '1.25'}}",
            "min-kube-version",
        ),
        ("NEW/CSV: {spec: {skips: [widget]}}", "submission-graph"),
        (
            "NEW/CSV: {metadata: {annotations: {olm.skipRange: '<=1.1.0'}}}",
            "submission-graph",
        ),
        (
            "NEW/CSV: {metadata: {annotations: {capabilities: Basic}}}",
            "hub-capability",
        ),
        (
            "operators/widget/ci.yml: {fbc: {enable: true}}",
            "submission-ci",
        ),
    ] {
        assert_eq!(errors_in_community(change), [rule], "{change}");
    }
}

#[test]
fn a_skip_range_is_read_as_npm_reads_it() {
    let errors_with = |range: &str, old_version: &str| {
        errors_in_community(&format!(
            "NEW/CSV: {{spec: {{replaces: null}}, metadata: {{annotations: {{olm.skipRange: '{range}'}}}}}}\n\
             OLD/CSV: {{metadata: {{name: widget.v{old_version}}}}}"
        ))
    };
    assert!(errors_with(">=0.1.0 <1.1.0", "1.0.0").is_empty());
    assert!(errors_with(">=1.0.0-0 <1.1.0", "1.0.0-rc.1").is_empty());
    assert_eq!(
        errors_with(">= 0.1.0 < 1.1.0", "1.0.0"),
        ["submission-graph"]
    );
    assert_eq!(
        errors_with(">=0.1.0 <1.1.0", "1.0.0-rc.1"),
        ["submission-graph"]
    );
}

#[test]
fn openshift_releases_past_the_table_of_the_pipeline_have_their_own_kubernetes() {
    let errors_with = |range: &str, kube: &str| {
        errors_in_community(&format!(
            "NEW/CSV: {{spec: {{minKubeVersion: {kube}}}}}\n\
             NEW/{ANNOTATIONS}: {{annotations: {{com.redhat.openshift.versions: '{range}'}}}}"
        ))
    };
    assert!(errors_with("=v4.18", "1.31.0").is_empty());
    assert_eq!(
        errors_with("v4.18", "1.32.0"),
        ["submission-min-kube-version"]
    );
    assert_eq!(
        errors_with("v4.18", "1.31.2"),
        ["submission-min-kube-version"]
    );
}

#[test]
fn a_key_in_another_letter_case_is_none_to_the_pipeline() {
    assert!(errors_in_community("NEW/CSV: {spec: {MinKubeVersion: 1.30.0}}").is_empty());
}

#[test]
fn an_empty_release_config_is_none() {
    assert!(errors_in_community("NEW/release-config.yaml: {}").is_empty());
}

#[test]
fn a_manifest_that_ends_with_a_separator_is_refused() {
    let mut files = repository("certified-operators", "{}");
    let manifest = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    files.push((format!("{NEW}/manifests/a.yaml"), manifest.to_owned()));
    assert!(errors(&check_paths(&files, &[NEW])).is_empty());
    files.push((
        format!("{NEW}/manifests/b.yaml"),
        format!("{}---\n", manifest.replace(": a}", ": b}")),
    ));
    assert_eq!(errors(&check_paths(&files, &[NEW])), ["submission-layout"]);
}

#[test]
fn only_what_is_named_is_a_submission() {
    let files = repository("community-operators", "OLD/CSV: {spec: {links: null}}");
    let of_all = check_paths(&files, &["."]);
    assert!(errors(&of_all).is_empty());
    assert!(
        of_all
            .gaps
            .iter()
            .any(|gap| gap.contains("name `operators/NAME/VERSION`"))
    );
    let of_old = check_paths(&files, &["operators/widget/1.0.0"]);
    assert_eq!(errors(&of_old), ["submission-listing"]);
    assert!(of_old.gaps.iter().any(|gap| gap.contains("a real install")));

    let files = repository(
        "community-operators",
        "operators/widget/ci.yaml: {reviewers: []}",
    );
    assert_eq!(
        errors(&check_paths(&files, &["operators/widget/ci.yaml"])),
        ["submission-ci"]
    );
}

#[test]
fn a_bundle_from_elsewhere_is_judged_as_a_part_of_the_checkout() {
    let errors_with = |change: &str| {
        let mut files = repository("community-operators", change);
        for (name, _) in &mut files {
            *name = match name.strip_prefix(NEW) {
                Some(in_bundle) => format!("bundle{in_bundle}"),
                None => format!("checkout/{name}"),
            };
        }
        let request = BundleRequest {
            targets: vec![BundleTarget::Argument("bundle".into())],
            submit_to: Some("checkout".into()),
            ..BundleRequest::default()
        };
        errors(&run_both_ways(&files, &Settings::default(), |project| {
            validate(project, &request, &|_| {})
        }))
    };
    assert!(errors_with("{}").is_empty());
    assert_eq!(
        errors_with("NEW/CSV: {spec: {replaces: null}}"),
        ["submission-graph"]
    );
}

#[test]
fn previous_needs_no_edge_in_semver_mode() {
    let errors_in = |mode: &str| {
        let change = format!(
            "NEW/CSV: {{spec: {{replaces: widget.v0.9.0}}}}\noperators/widget/ci.yaml: {{updateGraph: {mode}}}"
        );
        let request = BundleRequest {
            targets: vec![BundleTarget::Argument(NEW.into())],
            previous: Some("operators/widget/1.0.0".into()),
            ..BundleRequest::default()
        };
        let files = repository("community-operators", &change);
        errors(&run_both_ways(&files, &Settings::default(), |project| {
            validate(project, &request, &|_| {})
        }))
    };
    assert_eq!(errors_in("replaces-mode"), ["no-upgrade-path"]);
    assert!(errors_in("semver-mode").is_empty());
}
