//! A command only chooses what is checked. The same input gets the same findings from each command
//! that covers it.

use lsp_types::{DiagnosticSeverity, NumberOrString};

use crate::editor::client::Client;
use crate::support::{BROKEN_CRD, Scratch, VOLUME_CRD, volume};

/// Returns "severity rule line: message" for each finding of the command in the file.
fn by_command(scratch: &Scratch, arguments: &str, file: &str) -> Vec<String> {
    let report = scratch.run(&format!("{arguments} --output json")).json();
    let mut findings = Vec::new();
    for found in report["diagnostics"].as_array().unwrap() {
        if found["file"] == file {
            let [severity, rule, message] =
                ["severity", "rule", "message"].map(|key| found[key].as_str().unwrap());
            findings.push(format!("{severity} {rule} {}: {message}", found["line"]));
        }
    }
    findings.sort();
    findings
}

fn by_editor(scratch: &Scratch, file: &str) -> Vec<String> {
    let mut client = Client::start(&scratch.path().canonicalize().unwrap());
    let mut findings = Vec::new();
    for found in client.edit(file, &scratch.read(file)) {
        let Some(NumberOrString::String(rule)) = &found.code else {
            panic!("{found:?} is no finding");
        };
        let severity = if found.severity == Some(DiagnosticSeverity::ERROR) {
            "error"
        } else {
            "warning"
        };
        let message = found.message.lines().next().unwrap();
        findings.push(format!(
            "{severity} {rule} {}: {message}",
            found.range.start.line + 1
        ));
    }
    findings.sort();
    findings
}

/// `check` and the editor cover every input, so they are always compared.
#[track_caller]
fn assert_same(scratch: &Scratch, file: &str, rules: &[&str], commands: &[&str]) {
    let expected = by_command(scratch, "check", file);
    let mut found_rules: Vec<_> = expected
        .iter()
        .map(|finding| finding.split(' ').nth(1).unwrap())
        .collect();
    found_rules.sort_unstable();
    assert_eq!(found_rules, rules, "{expected:#?}");
    for command in commands {
        assert_eq!(
            by_command(scratch, command, file),
            expected,
            "crdvet {command}"
        );
    }
    assert_eq!(by_editor(scratch, file), expected, "the editor");
}

#[test]
fn a_broken_crd() {
    let scratch = Scratch::new(&[("new/crd.yaml", BROKEN_CRD), (".old/crd.yaml", VOLUME_CRD)]);
    let commands = [
        "lint .",
        "lint new/crd.yaml",
        "lint --skip-unrelated --find-crds new/crd.yaml",
        "diff .old new",
        "export json-schema new --out .out",
    ];
    assert_same(
        &scratch,
        "new/crd.yaml",
        &["array-needs-items", "invalid-default"],
        &commands,
    );
}

#[test]
fn a_rejected_resource() {
    let too_large = format!("name: a, annotations: {{a: {}}}", "x".repeat(200_000));
    for (metadata, spec, rules) in [
        ("name: a", "size: 9", &["resource-value"][..]),
        ("name: a", "size: 3", &["resource-rule"]),
        ("name: a", "sise: 1", &["resource-unknown-field"]),
        ("name: a", "size: 1, size: 2", &["duplicate-key"]),
        ("name: A_", "size: 1", &["resource-metadata"]),
        (&too_large, "size: 1", &["too-large-to-apply"]),
    ] {
        let scratch = Scratch::new(&[
            ("crds/volumes.yaml", VOLUME_CRD),
            ("samples/a.yaml", &volume(metadata, spec)),
        ]);
        let commands = [
            "lint .",
            "lint samples --crds crds",
            "lint --skip-unrelated --find-crds samples/a.yaml",
            "lint --skip-unrelated --find-crds crds/volumes.yaml",
            "test --valid samples --crds crds",
        ];
        assert_same(&scratch, "samples/a.yaml", rules, &commands);
    }
}

#[test]
fn a_built_in_object() {
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {port: 80}\n";
    let scratch = Scratch::new(&[("crdvet.toml", "builtin = true"), ("a.yaml", map)]);
    assert_same(
        &scratch,
        "a.yaml",
        &["builtin-value"],
        &["lint .", "lint a.yaml"],
    );
}

#[test]
fn a_crd_in_a_bundle() {
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", "bundle");
    let file = "bundle/manifests/widgets.crd.yaml";
    scratch.write(file, scratch.read(file).replace("minimum: 1", "minimun: 1"));
    assert_same(
        &scratch,
        file,
        &["dropped-field"],
        &["lint .", "bundle validate bundle"],
    );
}

#[test]
fn a_csv() {
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", "bundle");
    let file = "bundle/manifests/widget.clusterserviceversion.yaml";
    scratch.write(
        file,
        scratch.read(file).replace("version: 1.1.0", "version: one"),
    );
    let hook = format!("bundle validate --skip-unrelated {file}");
    assert_same(
        &scratch,
        file,
        &["csv-version"],
        &["bundle validate bundle", &hook],
    );
}

#[test]
fn a_catalog() {
    let scratch = Scratch::new(&[]);
    scratch.copy("catalog/two-heads", "catalog");
    let file = "catalog/lamp/catalog.yaml";
    let hook = format!("catalog validate --skip-unrelated {file}");
    assert_same(
        &scratch,
        file,
        &["channel-heads"],
        &["catalog validate catalog", &hook],
    );
}

#[test]
fn a_failing_test() {
    let scratch = Scratch::new(&[]);
    scratch.copy("suites", "suites");
    let crd = "suites/volumes.crd.yaml";
    scratch.write(
        crd,
        scratch.read(crd).replace("self == oldSelf", "self == self"),
    );
    assert_same(
        &scratch,
        "suites/volumes.suite.yaml",
        &["test-failed"],
        &["test suites"],
    );
}
