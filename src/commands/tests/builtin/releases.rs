//! What differs between releases for built-in kinds, and what the server only warns of.

use super::{create, deployment, lint_text, object, settings, with_container, with_pod};
use crdvet_check::settings::Settings;

fn messages(object: &serde_json::Value, range: &str) -> Vec<String> {
    let settings = Settings {
        kube: Some(range.parse().unwrap()),
        ..settings(34)
    };
    let found = lint_text(&object.to_string(), &settings);
    found
        .into_iter()
        .map(|finding| format!("{} | {}", finding.message, finding.help.unwrap()))
        .collect()
}

#[test]
fn a_deprecated_api_is_a_warning_until_it_is_removed() {
    let budget = object(
        "policy/v1beta1",
        "PodDisruptionBudget",
        "spec: {minAvailable: 1}",
    );
    assert_eq!(create(&budget, 20), "");
    assert_eq!(
        messages(&budget, "1.21..1.24"),
        [
            "`PodDisruptionBudget` of `policy/v1beta1` is deprecated since Kubernetes 1.21, and 1.25 removes it | use `policy/v1`"
        ]
    );
    assert_eq!(
        messages(&budget, "1.21..1.30"),
        [
            "`PodDisruptionBudget` of `policy/v1beta1` is not served: it was removed in Kubernetes 1.25 (rejected by 1.25 to 1.30) | use `policy/v1`"
        ]
    );
}

#[test]
fn the_help_names_the_release_of_a_newer_kind_or_field() {
    let policy = object(
        "admissionregistration.k8s.io/v1",
        "MutatingAdmissionPolicyBinding",
        "spec: {policyName: a}",
    );
    assert!(messages(&policy, "1.34")[0].contains("`--kube-version 1.36`"));
    assert_eq!(create(&policy, 36), "");
    let driver = object(
        "storage.k8s.io/v1",
        "CSIDriver",
        "spec: {serviceAccountTokenInSecrets: true, tokenRequests: [{audience: a}]}",
    );
    assert!(messages(&driver, "1.34")[0].contains("`--kube-version 1.35`"));
    assert_eq!(create(&driver, 35), "");
}

#[test]
fn only_a_release_that_is_not_known_may_have_a_field_that_is_not() {
    let misplaced = with_pod("{readinessProbe: {}, containers: [{name: c, image: i}]}");
    assert_eq!(
        create(&misplaced, 37),
        "Error unknown-field …/readinessProbe"
    );
    let misspelt = deployment("spec: {replica: 1}");
    assert_eq!(create(&misspelt, 38), "Error unknown-field /spec/replica");
    let novel = deployment("spec: {teleport: true}");
    assert_eq!(create(&novel, 37), "Error unknown-field /spec/teleport");
    assert_eq!(create(&novel, 38), "Warning unconfirmed /spec/teleport");
}

#[test]
fn gates_open_in_their_own_release() {
    let autoscaler = object(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, minReplicas: 0, maxReplicas: 1, \
         metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: 1}}}]}",
    );
    assert_eq!(create(&autoscaler, 36), "Error value /spec/minReplicas");
    assert_eq!(create(&autoscaler, 37), "");

    let renamed = with_pod("{hostnameOverride: A_b, containers: [{name: c, image: i}]}");
    assert_eq!(create(&renamed, 34), "Warning ignored …/hostnameOverride");
    assert_eq!(create(&renamed, 35), "Error value …/hostnameOverride");

    for address in ["010.0.0.1", "'::ffff:192.0.2.1'"] {
        let service = object(
            "v1",
            "Service",
            &format!("spec: {{ports: [{{port: 80}}], clusterIP: {address}}}"),
        );
        assert_eq!(create(&service, 35), "Warning deprecated /spec/clusterIP");
        assert_eq!(create(&service, 36), "Error value /spec/clusterIP");
    }
}

#[test]
fn warns_of_what_the_server_warns_of() {
    for (object, expected) in [
        (
            with_container("ports: [{containerPort: 80}, {containerPort: 80, protocol: TCP}]"),
            "Warning repeated …/containers/0/ports/1",
        ),
        (
            with_container("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"),
            "",
        ),
        (
            with_pod(
                "{volumes: [{name: a, cephfs: {monitors: [a]}}], containers: [{name: c, image: i}]}",
            ),
            "Warning deprecated …/volumes/0/cephfs",
        ),
        (
            object(
                "v1",
                "Service",
                "spec: {clusterIP: None, sessionAffinity: ClientIP}",
            ),
            "Warning ignored /spec/sessionAffinity",
        ),
        (
            object(
                "v1",
                "Service",
                "spec: {clusterIP: None, sessionAffinity: None}",
            ),
            "",
        ),
    ] {
        assert_eq!(create(&object, 34), expected, "{object}");
    }
}

#[test]
fn a_kind_without_rules_on_values_has_its_required_fields_checked() {
    let attachment = object(
        "storage.k8s.io/v1",
        "VolumeAttachment",
        "spec: {nodeName: a, source: {persistentVolumeName: a}}",
    );
    assert_eq!(create(&attachment, 34), "Error missing-field /spec");
    // A review may have a selector with any operator, or with none.
    let review = object(
        "authorization.k8s.io/v1",
        "SelfSubjectAccessReview",
        "spec: {resourceAttributes: {labelSelector: {requirements: [{key: a}]}}}",
    );
    assert_eq!(create(&review, 34), "");
    assert_eq!(
        create(&object("lifecycle.k8s.io/v1alpha1", "Eviction", "{}"), 36),
        "Error not-served /apiVersion"
    );
    let mut limits = object("v1", "LimitRange", "spec: {}");
    limits["metadata"] = serde_json::json!({});
    assert_eq!(create(&limits, 34), "");
}
