//! What `check` builds with Kustomize, and where it shows the findings.

use serde_json::json;

use super::{CONFIG_MAP, DEPLOYMENT, findings, overlay, patch, statuses};
use crate::images::support::has_programs;
use crate::support::{VOLUME_CRD, git, volume};

#[test]
fn a_fault_in_a_shared_base_is_reported_once_and_names_the_overlays() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let scratch = overlay("namePrefix: prod-\n", &[]);
    scratch.write(
        "base/web.yaml",
        format!("{DEPLOYMENT}        imagePullPolicy: never\n"),
    );
    for number in 0..9 {
        // Each overlay renames the Deployment, and puts another container before the faulty one.
        let sidecar = patch("  template: {spec: {containers: [{name: proxy, image: proxy}]}}\n");
        scratch.write(&format!("site{number}/sidecar.yaml"), sidecar);
        let kustomization = format!(
            "resources: [../base]\nnameSuffix: -s{number}\npatches: [{{path: sidecar.yaml}}]\n"
        );
        scratch.write(&format!("site{number}/kustomization.yaml"), kustomization);
    }
    insta::assert_snapshot!(scratch.run("check").transcript());
    let report = scratch.run("check -o json").json();
    assert_eq!(report["diagnostics"][0]["object"], "Deployment/prod-web");
    assert_eq!(
        report["diagnostics"][0]["builds"].as_array().unwrap().len(),
        10
    );
}

#[test]
fn an_item_is_found_by_its_merge_key_although_a_patch_reorders_the_list() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let env = "        env:\n        - {name: A, value: a}\n        - {name: B, value: 2}\n";
    let added = patch(
        "  template:\n    spec:\n      containers:\n      - name: web\n        env:\n        - {name: C, value: 2}\n",
    );
    let scratch = overlay(
        "patches: [{path: env.yaml}]\n",
        &[
            ("base/web.yaml", &format!("{DEPLOYMENT}{env}")),
            ("prod/env.yaml", &added),
        ],
    );
    assert_eq!(
        findings(&scratch),
        [
            "error builtin-value base/web.yaml:15",
            "error builtin-value prod/env.yaml:11"
        ]
    );
}

#[test]
fn each_field_of_a_kustomization_answers_for_what_it_sets() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let replacement = "replacements:\n- source: {kind: ConfigMap, fieldPath: data.a}\n  targets:\n  \
        - select: {kind: Deployment}\n    fieldPaths: [spec.template.spec.dnsPolicy]\n    options: {create: true}\n";
    for (fields, place) in [
        ("namespace: a_b\n", "prod/kustomization.yaml:3"),
        (
            "namePrefix: ok-\nnameSuffix: _x\n",
            "prod/kustomization.yaml:4",
        ),
        (
            "commonLabels:\n  a: b\n  c: d e\n",
            "prod/kustomization.yaml:5",
        ),
        (
            "commonAnnotations:\n  a b: c\n",
            "prod/kustomization.yaml:4",
        ),
        (
            "replicas:\n- name: web\n  count: -1\n",
            "prod/kustomization.yaml:5",
        ),
        (
            "configMapGenerator:\n- name: more\n  envs: [more.env]\n",
            "prod/more.env:2",
        ),
        (
            "configMapGenerator:\n- name: settings\n  behavior: merge\n  literals:\n  - c/d=e\n",
            "prod/kustomization.yaml:7",
        ),
        (replacement, "base/settings.yaml:6"),
    ] {
        let scratch = overlay(fields, &[("prod/more.env", "A=1\nB/C=2\n")]);
        assert_eq!(
            findings(&scratch),
            [format!("error builtin-value {place}")],
            "{fields}"
        );
    }
}

#[test]
fn a_broken_cel_rule_is_shown_at_the_patch_only_if_that_sets_what_the_rule_reads() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    for (base, patched, place) in [
        ("size: 1", "size: 3", "prod/patch.yaml:5"),
        ("size: 3", "zone: a", "base/volume.yaml:5"),
    ] {
        let scratch = overlay(
            "patches: [{path: patch.yaml}]\n",
            &[
                ("crd.yaml", VOLUME_CRD),
                ("base/kustomization.yaml", "resources: [volume.yaml]\n"),
                ("base/volume.yaml", &volume("name: a", base)),
                ("prod/patch.yaml", &volume("name: a", patched)),
            ],
        );
        assert_eq!(findings(&scratch), [format!("error resource-rule {place}")]);
    }
}

#[test]
fn a_sample_may_use_what_an_overlay_adds_to_its_crd() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let loosen = "patches:\n- target: {kind: CustomResourceDefinition}\n  patch: |\n    \
        - {op: remove, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size/maximum}\n";
    let scratch = overlay(
        loosen,
        &[
            ("base/kustomization.yaml", "resources: [crd/volumes.yaml]\n"),
            ("base/crd/volumes.yaml", VOLUME_CRD),
            ("samples/big.yaml", &volume("name: a", "size: 9")),
            ("samples/odd.yaml", &volume("name: a", "size: 3")),
        ],
    );
    assert_eq!(
        findings(&scratch),
        ["error resource-rule samples/odd.yaml:5"]
    );
}

#[test]
fn a_base_is_judged_as_its_overlays_build_it_even_if_it_is_named_alone() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let no_image = DEPLOYMENT.replace("        image: example.com/web:1\n", "");
    let image = patch("  template: {spec: {containers: [{name: web, image: web}]}}\n");
    let scratch = overlay(
        "patches: [{path: image.yaml}]\n",
        &[("base/web.yaml", &no_image), ("prod/image.yaml", &image)],
    );
    assert_eq!(statuses(&scratch, "base"), ["prod: built"]);
    assert_eq!(scratch.run("check base").status, 0);

    scratch.write("crdvet.toml", "[[build]]\npath = 'base'\n");
    assert_eq!(statuses(&scratch, ""), ["base: built", "prod: built"]);
    assert_eq!(
        findings(&scratch),
        ["error builtin-missing-field base/web.yaml:11"]
    );

    scratch.write("crdvet.toml", "[[build]]\npath = 'bsae'\n");
    let run = scratch.run("check");
    assert_eq!(run.status, 2);
    assert!(
        run.stderr
            .contains("crdvet.toml:1: there is no kustomization or chart in `bsae`")
    );
}

#[test]
fn ignores_and_the_baseline_know_a_finding_by_its_source() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let faulty = format!("{DEPLOYMENT}        comand: [serve]");
    let scratch = overlay("namePrefix: prod-\n", &[("base/web.yaml", &faulty)]);
    assert_eq!(
        scratch
            .run("lint --builtin . --write-baseline known.json")
            .status,
        0
    );
    let report = scratch.run("check --baseline known.json -o json").json();
    assert_eq!(report["summary"]["baselined"], 1);

    scratch.write(
        "base/web.yaml",
        faulty + " # crdvet: ignore[builtin-unknown-field]\n",
    );
    let report = scratch.run("check -o json").json();
    assert_eq!(
        (&report["summary"]["ignored"], &report["notes"]),
        (&json!(1), &json!([]))
    );
}

#[test]
fn the_baseline_keeps_the_entries_of_an_overlay_that_no_longer_builds() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let scratch = overlay("namespace: a_b\n", &[]);
    scratch.run("check --write-baseline known.json");
    scratch.write(
        "prod/kustomization.yaml",
        "resources: [../base, https://example.invalid/a.yaml]\nnamespace: a_b\n",
    );
    scratch.run("check --write-baseline known.json");
    assert!(scratch.read("known.json").contains("builtin-value"));
}

#[test]
fn an_update_is_that_of_the_built_object() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let scratch = overlay("namePrefix: prod-\n", &[]);
    git(&scratch, ".", &["init -q", "add .", "commit -qm first"]);
    assert_eq!(scratch.run("check --against HEAD").status, 0);
    scratch.write(
        "prod/kustomization.yaml",
        "resources: [../base]\nnamePrefix: prod-\ncommonLabels: {team: a}\n",
    );
    let found = scratch.run("check --against HEAD -o json").findings();
    assert_eq!(found, ["error builtin-immutable prod/kustomization.yaml:3"]);
}

#[test]
fn what_feeds_a_bundle_must_build_and_is_not_sent_to_a_server() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let csv = "apiVersion: operators.coreos.com/v1alpha1\nkind: ClusterServiceVersion\nmetadata: {name: web}\n";
    let scratch = overlay(
        "",
        &[
            (
                "olm/kustomization.yaml",
                "resources: [../prod]\npatches: [{path: port.yaml}]\n",
            ),
            ("olm/port.yaml", &patch("  onlyForTheSdk: true\n")),
            (
                "manifests/kustomization.yaml",
                "resources: [web.clusterserviceversion.yaml, ../olm]\n",
            ),
        ],
    );
    assert_eq!(
        statuses(&scratch, ""),
        ["manifests: generatedFile", "prod: built"]
    );
    scratch.write("manifests/web.clusterserviceversion.yaml", csv);
    assert_eq!(statuses(&scratch, ""), ["manifests: built", "prod: built"]);
    assert_eq!(findings(&scratch), [""; 0]);
}

#[test]
fn flux_is_one_more_overlay() {
    if !has_programs(&["kustomize"]) {
        return;
    }
    let binding = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: web}\n\
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}\n\
        subjects: [{kind: ServiceAccount, name: web}]\n";
    let scratch = overlay(
        "- binding.yaml\n- ../shared.yaml\n",
        &[
            ("prod/binding.yaml", binding),
            ("shared.yaml", &CONFIG_MAP.replace("settings", "shared")),
        ],
    );
    assert!(
        findings(&scratch).contains(&"error build-failed prod/kustomization.yaml:4".to_owned())
    );
    scratch.write("crdvet.toml", "load-restrictor = false\n");
    assert_eq!(
        findings(&scratch),
        ["error builtin-missing-field prod/binding.yaml:5"]
    );

    scratch.write("crdvet.toml", "");
    scratch.write(
        "clusters/apps.yaml",
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps}\n\
         spec: {path: ./prod, targetNamespace: shop}\n",
    );
    let run = scratch.run("check");
    assert_eq!(run.status, 0, "{}", run.transcript());
    assert!(
        run.stdout
            .contains("not checked: 1 fault that may be cured")
    );
    assert_eq!(scratch.run("lint --builtin .").status, 0);
}
