//! The flags of `opm` and `operator-sdk`, and the validators that read more than the bundle.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::bundle::{CSV_FILE, edit, example};
use crate::support::{Run, Scratch};

const OLD_BUDGET: &str =
    "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n";

/// "severity rule" for each finding.
fn rules(scratch: &Scratch, flags: &str) -> Vec<String> {
    let findings = scratch
        .run(&format!("bundle validate bundle --output json {flags}"))
        .findings();
    findings
        .iter()
        .map(|finding| finding.rsplit_once(' ').unwrap().0.to_owned())
        .collect()
}

#[test]
fn the_command_line_of_operator_sdk() {
    let scratch = example();
    edit(
        &scratch,
        CSV_FILE,
        "minKubeVersion: 1.25.0",
        "minKubeVersion: 1.21.0",
    );
    let command = "bundle validate -o json-alpha1 bundle --select-optional suite=operatorframework --optional-values=k8s-version=1.25";
    assert_eq!(scratch.run(command).status, 0);
    scratch.write("bundle/manifests/budget.yaml", OLD_BUDGET);
    insta::assert_snapshot!(scratch.run(command).transcript());
    assert_eq!(
        scratch.run(&command.replace("1.25", "1.24")).json()["passed"],
        true
    );
    scratch.write(
        "bundle/manifests/budget.yaml",
        OLD_BUDGET.replace("v1beta1", "v1"),
    );
    assert_eq!(
        scratch.run("bundle validate bundle -o json-alpha1").json(),
        json!({"passed": true, "outputs": null})
    );
    let missing = scratch.run("bundle validate gone -o=json-alpha1");
    assert_eq!(
        (missing.status, &missing.json()["outputs"][0]["type"]),
        (2, &json!("error"))
    );
}

#[test]
fn the_short_flag_is_told_apart_by_its_value() {
    let scratch = example();
    scratch.write(
        "bundle/manifests/budget.yaml",
        format!("{OLD_BUDGET}spec: {{maxUnavailable: 0}}"),
    );
    let run =
        scratch.run("alpha bundle validate bundle -o operatorhub,bundle-objects -o json --verbose");
    let expected = [
        "error removed-api bundle/manifests/budget.yaml:1",
        "error disruption-budget bundle/manifests/budget.yaml:4",
    ];
    assert_eq!(run.findings()[..2], expected);
    assert!(
        run.stderr
            .contains("checked `bundle/manifests/budget.yaml` as PodDisruptionBudget `a`")
    );
    assert!(run.stderr.contains("`bundle-objects` and `operatorhub`"));
}

#[test]
fn lists_the_validators() {
    insta::assert_snapshot!(
        Scratch::new(&[])
            .run("bundle validate --list-optional")
            .transcript()
    );
}

#[test]
fn categories_may_come_from_a_file() {
    let scratch = example();
    let run = |content: &str| {
        scratch.write("categories.json", content);
        let arguments = ["bundle", "validate", "bundle", "-o", "categories"];
        Run::of(
            scratch
                .command()
                .args(arguments)
                .env("OPERATOR_BUNDLE_CATEGORIES", "categories.json"),
        )
        .status
    };
    assert_eq!(
        run("\u{feff}{\"categories\": [\"Application Runtime\"]}"),
        0
    );
    assert_eq!(run("{\"categories\": [\"Toys\"]}"), 1);
    assert_eq!(run("Toys"), 2);
}

fn with_v1beta1_crd() -> Scratch {
    let scratch = example();
    let crd = "apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\n\
        spec: {group: example.com, version: v1, names: {kind: Widget, plural: widgets}}";
    scratch.write("bundle/manifests/widgets.crd.yaml", crd);
    edit(
        &scratch,
        CSV_FILE,
        "minKubeVersion: 1.25.0",
        "minKubeVersion: 1.16.0",
    );
    scratch
}

#[test]
fn a_v1beta1_crd_is_reported_once() {
    let scratch = with_v1beta1_crd();
    assert_eq!(
        rules(&scratch, "-o alpha-deprecated-apis"),
        ["warning removed-api"]
    );
    assert_eq!(
        rules(
            &scratch,
            "-o alpha-deprecated-apis --optional-values k8s-version=v1.22.3"
        ),
        ["error removed-api"]
    );
    let both = "-o alpha-deprecated-apis --optional-values k8s-version=1.21 --kube-version 1.22";
    assert_eq!(rules(&scratch, both), ["error v1beta1-removed"]);
}

#[test]
fn community_reads_the_property_and_the_label() {
    let found = |max: &str, label: &str| {
        let scratch = with_v1beta1_crd();
        let property = format!(
            "    olm.properties: '[{{\"type\": \"olm.maxOpenShiftVersion\", \"value\": \"{max}\"}}]'\n"
        );
        edit(
            &scratch,
            CSV_FILE,
            "    capabilities:",
            &format!("{property}    capabilities:"),
        );
        scratch.write("index.Dockerfile", format!("FROM scratch\nLABEL {label}\n"));
        let mut found = rules(
            &scratch,
            "--select-optional name=community --optional-values index-path=index.Dockerfile",
        );
        found.retain(|rule| rule != "warning v1beta1-removed");
        found.join(", ")
    };
    let versions = |range: &str| format!("com.redhat.openshift.versions=\"{range}\"");
    assert_eq!(found("4.8", &versions("v4.6-v4.8")), "");
    assert_eq!(found("4.8", &versions("=v4.8")), "");
    assert_eq!(
        found("4.8.1", &versions("=v4.8")),
        "warning max-openshift-version"
    );
    assert_eq!(
        found("4.9", &versions("=v4.8")),
        "error max-openshift-version"
    );
    for label in [
        versions("v4.6"),
        versions("v4.6-v4.9"),
        versions("=v4.10"),
        versions("soon"),
        "a=b".to_owned(),
    ] {
        assert_eq!(
            found("4.8", &label),
            "error openshift-versions-label",
            "{label}"
        );
    }
}

/// An image in a folder whose index lists these architectures.
fn write_index(scratch: &Scratch, folder: &str, architectures: &[&str]) {
    let describe = |kind: &str, bytes: &str| {
        let hash: String = Sha256::digest(bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        scratch.write(&format!("{folder}/blobs/sha256/{hash}"), bytes);
        let media_type = format!("application/vnd.oci.image.{kind}.v1+json");
        json!({"mediaType": media_type, "digest": format!("sha256:{hash}"), "size": bytes.len()})
    };
    let entry = |architecture: &&str| {
        let mut entry = describe("manifest", architecture);
        entry["platform"] = json!({"os": "linux", "architecture": architecture});
        entry
    };
    let index = |entries: Vec<_>| json!({"schemaVersion": 2, "manifests": entries}).to_string();
    let inner = describe("index", &index(architectures.iter().map(entry).collect()));
    scratch.write(&format!("{folder}/index.json"), index(vec![inner]));
    scratch.write(
        &format!("{folder}/oci-layout"),
        r#"{"imageLayoutVersion": "1.0.0"}"#,
    );
}

#[test]
fn multiarch_compares_labels_with_images() {
    let found = |labelled: &[&str], manager: &[&str], helper: &[&str]| {
        let scratch = example();
        edit(
            &scratch,
            CSV_FILE,
            "example.com/widget-operator:1.1.0",
            "oci:manager",
        );
        edit(
            &scratch,
            CSV_FILE,
            "  installModes:",
            "  relatedImages: [{name: a, image: 'oci:helper'}]\n  installModes:",
        );
        let labels: Vec<_> = labelled
            .iter()
            .map(|architecture| format!("operatorframework.io/arch.{architecture}: supported"))
            .collect();
        edit(
            &scratch,
            CSV_FILE,
            "  annotations:",
            &format!("  labels: {{{}}}\n  annotations:", labels.join(", ")),
        );
        write_index(&scratch, "manager", manager);
        if !helper.is_empty() {
            write_index(&scratch, "helper", helper);
        }
        rules(
            &scratch,
            "--select-optional name=multiarch --optional-values container-tools=podman",
        )
        .join(", ")
    };
    let one = &["amd64"][..];
    let two = &["amd64", "arm64"][..];
    assert_eq!(found(&[], one, two), "");
    assert_eq!(found(two, two, two), "");
    assert_eq!(found(two, two, one), "error image-platform-missing");
    assert_eq!(
        found(&[], &["arm64"], one),
        "warning image-platform-unlabelled, error image-platform-missing"
    );
    assert_eq!(found(&[], one, &[]), "warning image-not-inspected");
}

#[cfg(unix)]
#[test]
fn external_validators_get_the_folder() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = example();
    for (name, script) in [
        (
            "quiet",
            r#"echo '{"Name": "a", "Errors": null, "Warnings": null}'"#,
        ),
        (
            "lists",
            r#"echo "{\"warnings\": [{\"detail\": \"$(ls "$1/metadata")\"}], \"errors\": [{\"Field\": \"a\", \"Detail\": \"b\"}]}""#,
        ),
        ("chatty", "echo all is well"),
        ("fails", "exit 3"),
        ("floods", "exec yes"),
        ("hangs", "sleep 600"),
    ] {
        scratch.write(name, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(scratch.path().join(name), PermissionsExt::from_mode(0o755))
            .unwrap();
    }
    let run = |programs| {
        scratch.run(&format!(
            "bundle validate bundle -o short --alpha-select-external {programs}"
        ))
    };
    let programs = ["./quiet:./lists", "./chatty", "./fails", "./missing"];
    assert!(
        run("./floods")
            .stderr
            .contains("`floods` printed more than the limit of 32 MiB")
    );
    scratch.copy("bundle", "second");
    let line = "bundle validate bundle second --alpha-select-external ./hangs --external-timeout 1";
    let hung = Run::of(
        scratch
            .command()
            .env("RAYON_NUM_THREADS", "1")
            .args(line.split(' ')),
    );
    let says = |words| hung.stderr.contains(words);
    assert!(
        hung.status == 2 && says("did not finish within 1 s") && says("was skipped"),
        "{}",
        hung.transcript()
    );
    insta::assert_snapshot!(
        programs
            .map(|programs| run(programs).transcript())
            .join("\n")
    );
}
