//! `lint` and the hook report a fault in a base or a patch only if no overlay can cure it.

use super::{CONFIG_MAP, DEPLOYMENT, overlay, patch};
use crate::support::{Run, Scratch, VOLUME_CRD};

/// Returns the findings in one file, which a walk, the hook and a run on the file alone must agree on.
fn findings_in(scratch: &Scratch, file: &str) -> Vec<String> {
    let mut walked = scratch.run("lint --builtin . -o json").findings();
    walked.retain(|found| found.contains(file));
    for flags in ["--builtin", "--builtin --skip-unrelated --find-crds"] {
        let named = scratch
            .run(&format!("lint {flags} {file} -o json"))
            .findings();
        assert_eq!(named, walked, "{flags}");
    }
    walked
}

#[test]
fn a_base_keeps_the_faults_that_no_overlay_touches() {
    let no_image = DEPLOYMENT.replace("image: example.com/web:1", "comand: [serve]");
    let image = patch("  template: {spec: {containers: [{name: web, image: web}]}}\n");
    let scratch = overlay(
        "PatchesStrategicMerge: [../common/image.yaml]\n",
        &[
            ("base/web.yaml", &no_image),
            ("base/settings.yaml", &format!("{CONFIG_MAP}  c/d: e\n")),
            ("common/image.yaml", &image),
        ],
    );
    assert_eq!(
        findings_in(&scratch, "base/web.yaml"),
        ["error builtin-unknown-field base/web.yaml:12"]
    );
    assert_eq!(
        findings_in(&scratch, "base/settings.yaml"),
        ["error builtin-value base/settings.yaml:7"]
    );
    assert_eq!(findings_in(&scratch, "common/image.yaml"), [""; 0]);
    let gap = "not checked: 1 fault that an overlay may cure (`crdvet check` builds it)";
    assert!(scratch.run("lint --builtin .").stdout.contains(gap));

    let mut from_the_base = scratch.command();
    from_the_base.current_dir(scratch.path().join("base"));
    let run = Run::of(from_the_base.args(["lint", "--builtin", "web.yaml", "-o", "json"]));
    assert_eq!(run.findings(), ["error builtin-unknown-field web.yaml:12"]);
}

#[test]
fn a_wrong_type_is_a_fault_unless_a_step_writes_that_very_field() {
    let placeholder = DEPLOYMENT.replacen("spec:\n", "spec:\n  replicas: REPLICAS\n", 1);
    let files = [("base/web.yaml", placeholder.as_str())];
    let scratch = overlay("namespace: shop\n", &files);
    assert_eq!(
        findings_in(&scratch, "base/web.yaml"),
        ["error builtin-value base/web.yaml:6"]
    );
    let scratch = overlay("replicas: [{name: web, count: 2}]\n", &files);
    assert_eq!(findings_in(&scratch, "base/web.yaml"), [""; 0]);
}

#[test]
fn a_patch_is_checked_for_unknown_fields_and_wrong_types() {
    let directives = "  gone: null\n  template:\n    spec:\n      containers:\n      - {name: old, $patch: delete}\n";
    let text = patch(&format!("  replica: 3\n  paused: 1\n{directives}"));
    let scratch = overlay(
        "patches: [{path: scale.yaml}]\n",
        &[("prod/scale.yaml", &text)],
    );
    assert_eq!(
        findings_in(&scratch, "prod/scale.yaml"),
        [
            "error builtin-unknown-field prod/scale.yaml:6",
            "error builtin-value prod/scale.yaml:7"
        ]
    );
    // No server ever gets the fields of these two.
    for unused in [
        "patches: [{path: scale.yaml, target: {kind: StatefulSet}}]\n",
        "#patches:\n#- path: scale.yaml\n",
    ] {
        let scratch = overlay(
            unused,
            &[
                ("prod/scale.yaml", &text),
                ("prod/settings.yaml", CONFIG_MAP),
            ],
        );
        let found = scratch.run("lint --builtin . -o json").findings();
        assert_eq!(found, [""; 0], "{unused}");
    }
}

#[test]
fn a_crd_keeps_the_faults_of_its_schema_under_a_conversion_patch() {
    let webhook = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
        metadata: {name: volumes.example.com}\nspec:\n  conversion: {strategy: Webhook, wehbook: {}}\n";
    let scratch = overlay(
        "patches: [{path: webhook.yaml}]\n",
        &[
            ("base/kustomization.yaml", "resources: [crd.yaml]\n"),
            (
                "base/crd.yaml",
                &VOLUME_CRD.replace("type: integer", "type: array"),
            ),
            ("prod/webhook.yaml", webhook),
        ],
    );
    assert!(
        findings_in(&scratch, "base/crd.yaml")
            .contains(&"error array-needs-items base/crd.yaml:20".to_owned())
    );
    assert_eq!(
        findings_in(&scratch, "prod/webhook.yaml"),
        ["error unknown-field prod/webhook.yaml:5"]
    );
}

#[test]
fn a_name_with_patch_in_it_says_nothing() {
    let faulty = format!("{CONFIG_MAP}  retries: 3\n");
    let scratch = Scratch::new(&[("patches/os-patch.yaml", &faulty)]);
    assert_eq!(
        findings_in(&scratch, "patches/os-patch.yaml"),
        ["error builtin-value patches/os-patch.yaml:7"]
    );
}
