//! An API that Kubernetes has removed, against the releases that a bundle promises.

use serde_json::{Value, json};

use super::{ANNOTATIONS_FILE, CRD_FILE, CSV_FILE, FILES, example_files, run, run_with, summary};
use crate::commands::tests::examples::patched;
use crdvet_base::kube::KubeVersion;
use crdvet_check::bundle::openshift::VERSIONS;
use crdvet_check::settings::Settings;

const BUDGET: &str = "manifests/extra.yaml: {apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}";

/// The files of the good bundle with a change, and with no promise but the range, if that is not
/// empty.
fn bundle_for(range: &str, change: &str) -> Vec<(String, String)> {
    let mut changes: Value = patched(json!({}), change);
    changes[CSV_FILE]["spec"]["minKubeVersion"] = Value::Null;
    if !range.is_empty() {
        changes[ANNOTATIONS_FILE] = json!({"annotations": {VERSIONS: range}});
    }
    example_files(FILES, &changes.to_string())
}

#[test]
fn it_is_an_error_if_the_openshift_range_starts_after_the_removal() {
    let class = "manifests/extra.yaml: {apiVersion: scheduling.k8s.io/v1beta1, kind: PriorityClass, metadata: {name: a}, value: 1}";
    let role = "manifests/extra.yaml: {apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: a}}";
    let native = format!(
        "{CSV_FILE}: {{spec: {{nativeAPIs: [{{group: batch, version: v1beta1, kind: CronJob}}]}}}}"
    );
    let error = &["error object-api-version"][..];
    let warning = &["warning object-api-version"][..];
    for (range, change, expected) in [
        ("v4.12", BUDGET, error),
        ("=v4.14", BUDGET, error),
        ("v4.12-v4.16", BUDGET, error),
        ("v4.13,v4.12", BUDGET, error),
        ("v4.11", BUDGET, warning),
        ("v4.11-v4.16", BUDGET, warning),
        ("", BUDGET, warning),
        ("v4.9", class, error),
        ("v4.8", class, warning),
        ("v4.12", &native, error),
        ("v4.11", &native, warning),
        // OLM sends an RBAC object as `v1`.
        ("v4.14", role, &[]),
    ] {
        assert_eq!(
            summary(&run(bundle_for(range, change), &[])),
            expected,
            "{range}: {change}"
        );
    }
}

#[test]
fn a_target_that_serves_the_api_does_not_excuse_the_range() {
    let settings = Settings {
        kube: Some(KubeVersion::v1(24).into()),
        ..Settings::default()
    };
    assert_eq!(
        summary(&run_with(bundle_for("v4.12", BUDGET), ".", &settings)),
        ["error object-api-version"]
    );
    assert_eq!(
        summary(&run_with(bundle_for("v4.11", BUDGET), ".", &settings)),
        [""; 0]
    );
}

#[test]
fn the_label_in_the_dockerfile_counts_if_there_is_no_annotation() {
    let with_label = |range: &str| {
        let mut files = bundle_for(range, BUDGET);
        let dockerfile = format!("COPY manifests /manifests/\nLABEL {VERSIONS}=v4.14\n");
        files.push(("bundle.Dockerfile".to_owned(), dockerfile));
        summary(&run(files, &[]))
    };
    assert_eq!(with_label(""), ["error object-api-version"]);
    assert_eq!(
        with_label("v4.11"),
        ["warning label-mismatch", "warning object-api-version"]
    );
}

#[test]
fn a_v1beta1_crd_is_an_error_from_openshift_4_9() {
    let findings = |range: &str| {
        let mut files = bundle_for(range, "{}");
        let (_, text) = files.iter_mut().find(|(name, _)| name == CRD_FILE).unwrap();
        let change =
            "{apiVersion: apiextensions.k8s.io/v1beta1, spec: {version: v1, versions: null}}";
        *text = patched(serde_json::from_str(text).unwrap(), change).to_string();
        summary(&run(files, &[]))
    };
    assert_eq!(
        findings("v4.9"),
        ["error no-cluster-left", "warning v1beta1-removed"]
    );
    assert_eq!(findings("v4.8"), ["warning v1beta1-removed"]);
}
