//! Inputs that must not pass, though no rule about their content finds anything.

use serde_json::json;

use crate::support::{Scratch, VOLUME_CRD, volume};

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
const NONE: [&str; 0] = [];

#[test]
fn empty_standard_input_stops_every_command() {
    let scratch = Scratch::new(&[
        ("crd.yaml", VOLUME_CRD),
        ("a.yaml", &volume("name: a", "zone: b")),
    ]);
    scratch.copy("suites", "suites");
    for command in [
        "lint -",
        "lint crd.yaml -",
        "lint crd.yaml --skip-unrelated -",
        "lint a.yaml crd.yaml --crds -",
        "lint a.yaml --crds crd.yaml --old -",
        "lint crd.yaml --baseline -",
        "lint crd.yaml a.yaml --stdin-filename a.yaml",
        "test suites -",
        "test suites --valid -",
        "diff crd.yaml -",
        "diff - crd.yaml",
        "diff crd.yaml crd.yaml --resources -",
        "catalog validate -",
        "catalog graph -",
    ] {
        for input in ["", "\n", "\u{feff}\r\n"] {
            let run = scratch.pipe(input, command);
            assert!(
                run.status == 2 && run.stderr.contains("`<stdin>` is empty"),
                "{command}: {}",
                run.transcript()
            );
        }
    }
    let no_objects = "apiVersion: v1\nkind: List\nitems: []\n";
    assert_eq!(
        scratch
            .pipe(no_objects, "lint a.yaml --crds crd.yaml --old -")
            .status,
        0
    );
}

#[test]
fn a_walked_object_that_does_not_parse_is_an_error_with_no_crd_at_hand() {
    let release = |value: &str| {
        format!(
            "apiVersion: helm.example.com/v2\nkind: Release\nmetadata: {{name: a}}\nspec:\n  chart: {value}\n"
        )
    };
    let lint = |files: &[(&str, &str)], flags: &str| {
        Scratch::new(&[&[("crd.yaml", VOLUME_CRD)], files].concat())
            .run(&format!("lint {flags} -o json"))
    };
    assert_eq!(
        lint(&[("a.yaml", &release("a: b"))], ".").findings(),
        ["error syntax a.yaml:5"]
    );
    for placeholder in [
        "{{ .Chart }}: b",
        "${CHART}: b: c",
        "@CHART@",
        "%CHART%",
        "{PREFIX}.16",
    ] {
        assert_eq!(
            lint(&[("a.yaml", &release(placeholder))], ".").findings(),
            NONE,
            "{placeholder}"
        );
    }
    let fixture = [("e2e/01-assert.yaml", &*release("a: b"))];
    assert_eq!(lint(&fixture, ".").findings(), NONE);
    assert_eq!(
        lint(&[("old/a.yaml", &release("a: b"))], "crd.yaml --old old").status,
        0
    );
}

#[test]
fn a_walked_built_in_object_needs_its_metadata() {
    let scratch = Scratch::new(&[
        ("a.yaml", "apiVersion: v1\nkind: ConfigMap\ndata: {a: b}\n"),
        (
            "kubeconfig.yaml",
            "apiVersion: v1\nkind: Config\nclusters: []\n",
        ),
    ]);
    assert_eq!(
        scratch.run("lint . --builtin -o json").findings(),
        ["error builtin-missing-field a.yaml:1"]
    );
}

#[test]
fn a_file_is_read_as_kubectl_reads_it() {
    let lint = |text: String| {
        Scratch::new(&[])
            .pipe(&text, "lint --builtin - -o json")
            .findings()
    };
    assert_eq!(
        lint(format!("{CONFIG_MAP}  labels:\n    a: |\n      x")),
        ["error builtin-value <stdin>:7"]
    );
    assert_eq!(
        lint(format!("{CONFIG_MAP}data:\n  a: !!timestamp soon\n")),
        ["error syntax <stdin>:6"]
    );
    assert_eq!(
        lint(format!("{CONFIG_MAP}...\n{CONFIG_MAP}")),
        ["warning document-dropped <stdin>:7"]
    );
    assert_eq!(
        lint(format!("{CONFIG_MAP}...\n---\n{CONFIG_MAP}...\n")),
        NONE
    );
}

#[test]
fn a_resource_with_no_namespace_is_checked_against_each_old_namesake() {
    let scratch = Scratch::new(&[
        ("crd.yaml", VOLUME_CRD),
        ("a.yaml", &volume("name: cache", "zone: b")),
    ]);
    let lint = |zones: &[&str]| {
        let mut old = String::new();
        for (number, zone) in zones.iter().enumerate() {
            old += &volume(
                &format!("name: cache, namespace: n{number}"),
                &format!("zone: {zone}"),
            );
        }
        scratch
            .pipe(&old, "lint a.yaml --crds crd.yaml --old - -o json")
            .findings()
    };
    assert_eq!(lint(&["a", "c"]), ["error resource-rule a.yaml:5"]);
    assert_eq!(lint(&["a", "b"]), ["warning old-ambiguous a.yaml:4"]);
    assert_eq!(lint(&["b", "b"]), NONE);
    assert_eq!(lint(&["b"; 101]), ["warning old-ambiguous a.yaml:4"]);
}

#[test]
fn diff_calls_a_change_safe_only_if_it_compared_both_sides_and_found_nothing() {
    let raised = VOLUME_CRD.replace("maximum: 5", "maximum: 6");
    let unstored = |crd: &str| crd.replace("storage: true", "storage: false");
    let diff = |old: &str, new: &str, settings: &str| {
        let scratch = Scratch::new(&[
            ("old.yaml", old),
            ("new.yaml", new),
            ("crdvet.toml", settings),
        ]);
        let run = scratch.run("diff old.yaml new.yaml");
        let line = run
            .stdout
            .lines()
            .find_map(|line| line.strip_prefix("volumes.example.com  "))
            .unwrap();
        let compared =
            scratch.run("diff old.yaml new.yaml -o json").json()["crds"][0]["compared"].clone();
        json!([run.status, line, compared])
    };
    assert_eq!(
        diff(VOLUME_CRD, &raised, ""),
        json!([0, "changed safely", true])
    );
    assert_eq!(
        diff(&unstored(VOLUME_CRD), &unstored(&raised), ""),
        json!([1, "changed, and not compared in full: 1 error", false])
    );
    assert_eq!(
        diff(&unstored(VOLUME_CRD), &raised, ""),
        json!([0, "changed, and not compared in full", false])
    );
    assert_eq!(
        diff(&raised, VOLUME_CRD, "[[ignore]]\npath = 'new.yaml'"),
        json!([0, "changed, with ignored or baselined findings", true])
    );
}

#[test]
fn diff_reports_an_added_crd_that_the_server_rejects() {
    let added = VOLUME_CRD
        .replace("volumes", "disks")
        .replace("Volume", "Disk")
        .replace("Namespaced", "Global");
    let scratch = Scratch::new(&[
        ("old/a.yaml", VOLUME_CRD),
        ("new/a.yaml", VOLUME_CRD),
        ("new/b.yaml", &added),
    ]);
    let run = scratch.run("diff old new");
    assert!(
        run.status == 1 && run.stdout.contains("disks.example.com    added: 1 error"),
        "{}",
        run.transcript()
    );
}
