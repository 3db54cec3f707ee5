//! `crdvet test`.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Run, Scratch};

const SUITE: &str = include_str!("../../testdata/suites/volumes.suite.yaml");
const CRD: &str = include_str!("../../testdata/suites/volumes.crd.yaml");

fn project() -> Scratch {
    let scratch = Scratch::new(&[]);
    scratch.copy("suites", ".");
    scratch
}

/// With a rule turned around, another default, and a misspelt key.
fn failing_project() -> Scratch {
    let crd = CRD
        .replace("self >= oldSelf", "self <= oldSelf")
        .replace("default: standard", "default: fast");
    let suite = SUITE
        .replace("spec.size: Required", "spec.limit: Required")
        .replace("expectedStatusError", "expectStatusError");
    Scratch::new(&[("crd.yaml", &crd), ("suite.yaml", &suite)])
}

#[test]
fn the_stored_suite_passes_in_any_encoding() {
    let scratch = project();
    let run = scratch.run("test . --valid valid --invalid invalid --fail-under 100");
    assert_eq!(
        run.transcript(),
        "coverage: 100%; the tests made 4 of 4 CEL rules fail\n\npassed: ran 11 tests in 3 files\n--- exit 0"
    );
    let windows = format!("\u{feff}{}", SUITE.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let as_json =
        serde_json::to_vec(&serde_yaml::from_str::<serde_json::Value>(SUITE).unwrap()).unwrap();
    for bytes in [windows.into_bytes(), utf16, as_json] {
        let run = Run::of(
            scratch
                .command()
                .args(["test", "-", "--crds", "volumes.crd.yaml"])
                .write_stdin(bytes),
        );
        assert_eq!(
            run.transcript(),
            "passed: ran 9 tests in 1 file\n--- exit 0"
        );
    }
}

#[test]
fn failures_are_shown_at_their_lines() {
    assert_snapshot!(failing_project().run("test .").transcript());
}

#[test]
fn junit_has_a_case_for_each_test() {
    assert_snapshot!(failing_project().run("test . -o junit").stdout);
}

#[test]
fn every_format_names_the_line_of_a_failing_test() {
    let scratch = failing_project();
    let line = SUITE
        .lines()
        .position(|line| line.contains("name: size can grow"))
        .unwrap()
        + 1;
    let report = scratch.run("test . --filter grow -o json").json();
    assert_eq!(
        report["tests"],
        json!([{"name": "size can grow", "file": "suite.yaml", "line": line, "status": "failed", "rejectionOnly": false}])
    );
    let summary = &report["summary"];
    assert_eq!(
        ["tests", "testsPassed", "testsFailed", "testsFilteredOut"].map(|key| &summary[key]),
        [1, 0, 1, 8]
    );
    for (format, place) in [
        ("short", format!("suite.yaml:{line}:")),
        ("github", format!("file=suite.yaml,line={line},")),
        ("gitlab", format!("\"begin\": {line}")),
        ("sarif", format!("\"startLine\": {line}")),
        ("json-alpha1", format!("suite.yaml:{line}:")),
    ] {
        let run = scratch.run(&format!("test . --filter grow -o {format}"));
        assert!(
            run.status == 1 && run.stdout.contains(&place),
            "{}",
            run.transcript()
        );
    }
}

#[test]
fn coverage_lists_the_rules_that_never_failed() {
    let scratch = project();
    assert_snapshot!(
        scratch
            .run("test volumes.suite.yaml --crds . --filter size --fail-under 75")
            .transcript()
    );
    let run = scratch.run("test . --filter size --fail-under 50 -o json");
    let coverage = &run.json()["coverage"];
    assert_eq!(
        (
            run.status,
            &coverage["percent"],
            &coverage["untested"][0]["line"]
        ),
        (0, &json!(50.0), &json!(39))
    );
}

#[test]
fn a_run_with_no_test_is_no_pass() {
    let scratch = project();
    let runs = [
        "test volumes.crd.yaml",
        "test valid --crds volumes.crd.yaml",
        "test . --filter nothing",
        "test --valid valid",
        "test --invalid invalid -o short",
        "test volumes.suite.yaml -o short",
        "test missing.yaml",
        "test . --fail-under 101",
    ];
    assert_snapshot!(
        runs.map(|arguments| format!("$ {arguments}\n{}\n", scratch.run(arguments).transcript()))
            .concat()
    );
}

#[test]
fn lint_finds_nothing_in_a_suite() {
    let scratch = project();
    scratch.write("in-place.yaml", "crdName: volumes.example.com\ntests:\n  onCreate:\n  - initial: {apiVersion: example.com/v1, kind: Volume, metadata: {}}\n");
    for arguments in [
        "lint . --exclude invalid --builtin",
        "lint volumes.suite.yaml in-place.yaml volumes.crd.yaml --builtin --require-crds *",
    ] {
        let run = scratch.run(&format!("{arguments} -o json"));
        let is_in_suite =
            |finding: &&String| finding.contains("suite.yaml") || finding.contains("in-place");
        assert_eq!(
            (run.status, run.findings().iter().find(is_in_suite)),
            (0, None),
            "{arguments}"
        );
    }
}
