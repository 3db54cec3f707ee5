//! Adopting crdvet in an old repository: the baseline, and ignores that match nothing.

use std::fs;

use serde_json::json;

use crate::skips::WIDGET;
use crate::support::{BROKEN_CRD, CRD, Run, Scratch};

fn widget(name: &str, more: &str) -> String {
    format!(
        "---\n{}  {more}\n",
        WIDGET.replace("name: a", &format!("name: {name}"))
    )
}

/// Its one error is an array with no `items`.
fn old_crd() -> String {
    BROKEN_CRD.replace("default: 0", "default: 1")
}

/// A repository with these resources, and a baseline of its findings.
fn adopted(resources: &str) -> Scratch {
    let scratch = Scratch::new(&[
        ("crd.yaml", &old_crd()),
        ("a.yaml", resources),
        ("crdvet.toml", "baseline = 'known.json'"),
    ]);
    assert_eq!(scratch.run("lint . --write-baseline known.json").status, 0);
    scratch
}

fn baseline(scratch: &Scratch) -> String {
    fs::read_to_string(scratch.path().join("known.json")).unwrap()
}

#[test]
fn the_stored_format_1_is_written_and_read_whole() {
    let stored = include_str!("../../testdata/baseline/1.json");
    let scratch = adopted(&[widget("b", "replicas: 0"), widget("a", "tags: x")].concat());
    assert_eq!(baseline(&scratch), stored);
    scratch.write(
        "known.json",
        format!("\u{feff}{}", stored.replace('\n', "\r\n")),
    );
    let run = scratch.run("lint . --strict");
    assert!(
        run.status == 0 && run.stderr.is_empty(),
        "{}",
        run.transcript()
    );
    assert!(
        run.stdout.contains("; hid 3 baselined findings"),
        "{}",
        run.stdout
    );
}

#[test]
fn an_entry_survives_moved_lines_reordered_documents_and_another_working_folder() {
    let [a, b] = [widget("a", "replicas: 0"), widget("b", "replicas: -1")];
    let scratch = adopted(&format!("{a}{b}"));
    scratch.write(
        "a.yaml",
        format!("# Two widgets.\n{b}{}{a}", widget("new", "replicas: 1")),
    );
    let older =
        "  versions:\n  - {name: v0, served: true, schema: {openAPIV3Schema: {type: object}}}\n";
    scratch.write("crd.yaml", old_crd().replace("  versions:\n", older));
    scratch.write("below/.keep", "");
    let run = Run::of(
        scratch
            .command()
            .current_dir(scratch.path().join("below"))
            .args(["lint", "..", "-ojson"]),
    );
    assert_eq!(
        (run.findings(), &run.json()["summary"]["baselined"]),
        (vec![], &json!(3))
    );
}

#[test]
fn an_entry_hides_no_new_finding_of_its_rule() {
    let known = widget("a", "replicas: 0");
    let scratch = adopted(&known);
    for (text, line) in [
        (format!("{known}{}", widget("b", "replicas: 0")), 16),
        (format!("{known}{known}"), 16),
        (known.replace("image: a", "image: 1"), 7),
        (widget("a", "replicas: many"), 8),
    ] {
        scratch.write("a.yaml", &text);
        assert_eq!(
            scratch.run("lint . -o json").findings(),
            [format!("error resource-value a.yaml:{line}")],
            "{text}"
        );
    }
}

#[test]
fn an_entry_that_matches_nothing_gets_a_note_only_if_its_file_was_checked() {
    let scratch = adopted(&widget("a", "replicas: 0"));
    scratch.write("a.yaml", WIDGET);
    assert_eq!(scratch.run("lint crd.yaml").stderr, "");
    assert_eq!(
        scratch.run("lint .").stderr,
        "note: known.json: the entry for `resource-value` at `spec.replicas` in `a.yaml` matches nothing; `--write-baseline` removes it\n"
    );
    scratch.run("lint crd.yaml --write-baseline known.json");
    assert!(baseline(&scratch).contains("a.yaml"));
    scratch.run("lint . --write-baseline known.json");
    assert!(!baseline(&scratch).contains("a.yaml"));
}

#[test]
fn commands_share_one_baseline() {
    let scratch = adopted(WIDGET);
    scratch.copy("bundle", "bundle");
    scratch.write(
        "bundle/manifests/extra.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: a}}",
    );
    assert_eq!(scratch.run("bundle validate bundle").status, 1);
    for command in ["bundle validate bundle", "lint ."] {
        assert_eq!(
            scratch
                .run(&format!("{command} --write-baseline known.json"))
                .status,
            0
        );
    }
    let report = scratch.run("bundle validate bundle -o json").json();
    assert_eq!(
        (&report["bundles"][0]["passed"], &report["notes"]),
        (&json!(true), &json!([]))
    );
    assert_eq!(scratch.run("lint .").status, 0);
}

#[test]
fn a_baseline_that_cannot_be_used_stops_the_run_and_is_left_alone() {
    let scratch = Scratch::new(&[
        ("crd.yaml", CRD),
        ("newer.json", r#"{"version": 2}"#),
        ("notes.txt", "mine"),
    ]);
    for (flags, words) in [
        (
            "--baseline gone.json",
            "create it with `--write-baseline gone.json`",
        ),
        ("--baseline newer.json", "has format version 2"),
        ("--write-baseline notes.txt", "is not a baseline"),
        ("gone.yaml --write-baseline known.json", "was not written"),
    ] {
        let run = scratch.run(&format!("lint crd.yaml {flags}"));
        assert!(
            run.status == 2 && run.stderr.contains(words),
            "{}",
            run.transcript()
        );
    }
    assert_eq!(
        fs::read_to_string(scratch.path().join("notes.txt")).unwrap(),
        "mine"
    );
    assert!(!scratch.path().join("known.json").exists());
}

#[test]
fn ignores_are_counted_and_those_that_match_nothing_get_a_note() {
    let crd = BROKEN_CRD.replace(
        "default: 0",
        "default: 0 # crdvet: ignore[invalid-default, unique-items, bound-precison, field-removed]",
    );
    let settings = "[[ignore]]\nrule = 'array-needs-items'\n[[ignore]]\nrule = 'crd-name'\n\
        [[ignore]]\npath = 'elsewhere'\n[[ignore]]\nrule = 'field-removed'\n";
    insta::assert_snapshot!(
        Scratch::new(&[("a.yaml", &crd), ("crdvet.toml", settings)])
            .run("lint .")
            .transcript()
    );
}

#[test]
fn one_cause_is_one_entry_in_the_text_report() {
    let field =
        |index| format!("              f{index}: {{type: string, format: int-or-string}}\n");
    let scratch = Scratch::new(&[(
        "a.yaml",
        &format!("{BROKEN_CRD}{}", (0..200).map(field).collect::<String>()),
    )]);
    let text = scratch.run("lint .").stdout;
    assert_eq!(
        (
            text.matches("warning[").count(),
            text.matches("error[").count()
        ),
        (1, 2)
    );
    assert!(
        text.contains("this is in 200 places; see also lines ") && text.contains("200 warnings"),
        "{text}"
    );
    assert_eq!(scratch.run("lint . -o json").findings().len(), 202);
}
