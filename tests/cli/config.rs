//! `crdvet.toml`, and comments that ignore a rule.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{BROKEN_CRD, CRD, Run, Scratch};

#[test]
fn the_stored_format_of_0_1_is_read_whole() {
    let gadgets = CRD
        .replace("example.com", "a.example.com")
        .replace("idget", "odget");
    let scratch = Scratch::new(&[
        (
            "crdvet.toml",
            include_str!("../../testdata/config/0.1.toml"),
        ),
        ("old/a.yaml", BROKEN_CRD),
        ("reference/a.yaml", &gadgets),
        ("generated/a.yaml", BROKEN_CRD),
        ("src/a.yaml", BROKEN_CRD),
        (
            "src/b.yaml",
            &CRD.replace("type: boolean", "{type: string, format: url}")
                .replace("default: 1", "maximum: 1e30"),
        ),
        (
            "src/c.yaml",
            "apiVersion: a.example.com/v1\nkind: Wodget\nmetadata: {name: a}\nspec: {}\n",
        ),
        (
            "src/d.yaml",
            "apiVersion: b.example.com/v1\nkind: Other\nmetadata: {name: a}\n",
        ),
    ]);
    let run = Run::of(
        scratch
            .command()
            .current_dir(scratch.path().join("src"))
            .args(["lint", "../old", "../generated", ".", "-o", "json"]),
    );
    let expected = [
        "warning invalid-default ../generated/a.yaml:32",
        "warning invalid-default a.yaml:32",
        "error array-needs-items a.yaml:33",
        "warning int32-bound b.yaml:32",
        "error ignored-format b.yaml:41",
        "error resource-missing-field c.yaml:4",
        "error crd-not-found d.yaml:2",
    ];
    assert_eq!(run.findings(), expected);
    assert_eq!(
        run.json()["diagnostics"][0]["kubeVersions"],
        json!(["1.30", "1.31", "1.32", "1.33", "1.34"])
    );
    assert_eq!(
        scratch.run("lint generated").status,
        1,
        "`strict` fails on the warning"
    );
}

#[test]
fn flags_win_over_the_file() {
    let selectable = CRD.replace(
        "    subresources:",
        "    selectableFields: [{jsonPath: .spec.image}]\n    subresources:",
    );
    let scratch = Scratch::new(&[
        (
            "crdvet.toml",
            "\u{feff}kube-version = '1.30'\r\nstrict = true\r\n",
        ),
        ("other.toml", "kube-version = '1.29'"),
        ("a.yaml", &selectable),
    ]);
    let statuses = [
        "",
        " --strict=false",
        " --kube-version 1.31",
        " --no-config",
        " --config other.toml --strict=false",
        " --config missing.toml",
    ];
    assert_eq!(
        statuses.map(|flags| scratch.run(&format!("lint .{flags}")).status),
        [1, 0, 0, 0, 1, 2]
    );
}

#[test]
fn an_excluded_file_is_still_checked_by_name() {
    let scratch = Scratch::new(&[
        ("crdvet.toml", "exclude = ['old/']"),
        ("old/a.yaml", BROKEN_CRD),
        ("a.yaml", CRD),
    ]);
    let statuses = [
        "lint .",
        "lint old/a.yaml",
        "lint --skip-unrelated old/a.yaml",
    ]
    .map(|line| scratch.run(line).status);
    assert_eq!(statuses, [0, 1, 0]);
}

#[test]
fn a_mistake_in_the_file_is_named_at_its_line() {
    let scratch = Scratch::new(&[("a.yaml", CRD)]);
    let transcripts = [
        "strict = true\nkube_version = '1.30'",
        "kube-version = 1.30",
        "[levels]\narray-need-items = 'off'",
        "[levels]\nsyntax = 'fatal'",
        "[[ignore]]\nrul = 'syntax'",
        "[[ignore]]\nreason = 'all'",
        "exclude = ['a[']",
        "optional-validators = ['operatorhb']",
        "strict =",
    ]
    .map(|text| {
        scratch.write("crdvet.toml", text);
        scratch.run("lint .").transcript()
    });
    assert_snapshot!(transcripts.join("\n\n"));
}

#[test]
fn a_comment_ignores_a_rule_on_its_line_and_below_its_key() {
    let findings = |from: &str, to: &str| {
        Scratch::new(&[("a.yaml", &BROKEN_CRD.replace(from, to))])
            .run("lint . -o json")
            .findings()
    };
    assert_eq!(
        findings("default: 0", "default: 0 # crdvet: ignore[invalid-default]"),
        ["error array-needs-items a.yaml:33"]
    );
    assert_eq!(
        findings(
            "default: 0",
            "default: 0 # crdvet: ignore[array-needs-items]"
        )
        .len(),
        2
    );
    assert_eq!(
        findings(
            "default: 0",
            "default: 0\n# crdvet: ignore[array-needs-items] for now"
        ),
        ["error invalid-default a.yaml:32"]
    );
    assert_eq!(
        findings(
            "schema:",
            "schema: # crdvet: ignore[invalid-default, array-needs-items]"
        ),
        [""; 0]
    );
}

#[test]
fn a_no_break_space_is_named() {
    let run =
        Scratch::new(&[("a.yaml", CRD), ("crdvet.toml", "strict =\u{a0}true")]).run("lint a.yaml");
    assert!(
        run.status == 2 && run.stderr.contains("no-break space"),
        "{}",
        run.transcript()
    );
}
