//! Every input is checked, or counted as skipped with its reason.

use serde_json::{Value, json};

use crate::support::{BROKEN_CRD, CRD, Run, Scratch};

pub const WIDGET: &str =
    "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\nspec:\n  image: a\n";

/// `lint .` beside the CRD.
fn lint(files: &[(&str, &str)]) -> Run {
    Scratch::new(&[&[("crd.yaml", CRD)], files].concat()).run("lint . -o json")
}

fn skipped(run: &Run) -> Value {
    run.json()["summary"]["skipped"].clone()
}

#[test]
fn each_skip_is_listed_with_its_reason() {
    let scratch = Scratch::new(&[
        ("crd.yaml", CRD),
        (
            "a.yaml",
            "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n---\napiVersion: cert-manager.io/v1\nkind: Issuer\nmetadata: {name: ca}\n",
        ),
        ("broken.yaml", "kind: Other\n a: b: c\n"),
        ("old/a.yaml", BROKEN_CRD),
        ("package.json", "{}"),
    ]);
    insta::assert_snapshot!(scratch.run("lint . --verbose --exclude old").transcript());
    let report = scratch.run("lint . -o json --exclude ol*").json();
    assert_eq!(report["skipped"].as_array().unwrap().len(), 5);
    assert_eq!(
        report["skipped"][1],
        json!({"reason": "withoutCrd", "message": "no CRD is known for its kind", "file": "a.yaml", "line": 5,
            "apiVersion": "cert-manager.io/v1", "kind": "Issuer", "name": "ca"})
    );
    assert_eq!(
        report["summary"]["kindsWithoutCrd"],
        json!(["Issuer.cert-manager.io"])
    );
}

#[test]
fn a_file_that_does_not_parse_is_an_error_if_it_names_a_checked_kind() {
    let json = r#"{"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"image": "a"}"#;
    for text in [
        &format!("{WIDGET}     replicas: 1\n"),
        &WIDGET.replace("  image", "\timage"),
        &WIDGET.replace("kind: Widget", "kind Widget"),
        &format!("{WIDGET}  tags: [a\n").replace('\n', "\r\n"),
        json,
    ] {
        let scratch = Scratch::new(&[("crd.yaml", CRD), ("a.yaml", text)]);
        for command in ["lint .", "lint --skip-unrelated a.yaml --crds crd.yaml"] {
            let found = scratch.run(&format!("{command} -o json")).findings();
            assert!(
                matches!(&found[..], [only] if only.starts_with("error syntax a.yaml")),
                "{text}: {found:?}"
            );
        }
        let run = lint(&[("a.yaml", &text.replace("example.com/v1", ""))]);
        assert_eq!(
            (run.status, skipped(&run)),
            (0, json!({"unparsed": 1})),
            "{text}"
        );
    }
    let patch = [
        ("kustomization.yaml", "patches: [{path: a.yaml}]"),
        ("a.yaml", &format!("{WIDGET} a: b: c")),
    ];
    assert_eq!(lint(&patch).status, 1);
    let scratch = Scratch::new(&[("crd.yaml", CRD)]);
    scratch.write("a.yaml", [WIDGET.as_bytes(), b"# caf\xe9\n"].concat());
    assert_eq!(
        scratch.run("lint . -o json").findings(),
        ["error syntax a.yaml:7"]
    );
}

#[test]
fn a_resource_that_has_yet_to_be_rendered_is_a_template() {
    let run = lint(&[(
        "a.yaml",
        &format!("{WIDGET}  replicas: {{{{ replicas }}}}\n"),
    )]);
    assert_eq!((run.status, skipped(&run)), (0, json!({"templates": 1})));
}

#[test]
fn a_file_past_a_limit_is_always_reported() {
    let deep = format!("  deep: {}{}\n", "[".repeat(300), "]".repeat(300));
    assert_eq!(
        lint(&[("a.yaml", &format!("{WIDGET}{deep}"))]).findings(),
        ["error input-limit a.yaml:7"]
    );
    let other = format!(
        "{}{deep}---\n{WIDGET}  replicas: 0\n",
        WIDGET.replace("Widget", "Other")
    );
    assert_eq!(
        lint(&[("a.yaml", &other)]).findings(),
        [
            "warning input-limit a.yaml:7",
            "error resource-value a.yaml:15"
        ]
    );
}

#[test]
fn a_long_stream_is_checked_to_its_end() {
    // More objects than one document may hold, in several batches. Empty documents have no number.
    let filler = format!(
        "---\n{{apiVersion: v1, kind: ConfigMap, l: [{}]}}\n---\n# none\n---\nnull\n",
        "{},".repeat(1000)
    );
    let gadgets = BROKEN_CRD.replace("idget", "adget");
    let text = format!(
        "{WIDGET}  replicas: 0\n{}---\n{gadgets}---\n{CRD}",
        filler.repeat(310)
    );
    let scratch = Scratch::new(&[("all.yaml", &text)]);
    let piped = Run::of(
        scratch
            .command()
            .args(["lint", "-", "-ojson"])
            .write_stdin(text),
    );
    for run in [scratch.run("lint . -o json"), piped] {
        let report = run.json();
        let found = report["diagnostics"].as_array().unwrap().iter();
        let found: Vec<_> = found
            .map(|finding| {
                json!([
                    finding["rule"],
                    finding["document"],
                    finding["related"][0]["document"]
                ])
            })
            .collect();
        assert_eq!(
            json!(found),
            json!([
                ["resource-value", 0, 312],
                ["invalid-default", 311, 311],
                ["array-needs-items", 311, null]
            ])
        );
        assert_eq!(skipped(&run), json!({"otherKinds": 310}));
    }
}

#[test]
fn a_slip_in_what_makes_it_a_resource_is_reported() {
    for (from, to, expected) in [
        (
            "metadata:",
            "metdata:",
            "error resource-unknown-field a.yaml:3",
        ),
        (
            "metadata:",
            "Metadata:",
            "error resource-unknown-field a.yaml:3",
        ),
        (
            "metadata:\n  name: a\n",
            "",
            "warning incomplete-resource a.yaml:1",
        ),
        (
            "apiVersion:",
            "apiversion:",
            "warning incomplete-resource a.yaml:1",
        ),
        (
            "apiVersion:",
            "apiVerison:",
            "warning incomplete-resource a.yaml:1",
        ),
        (
            "apiVersion: example.com/v1\n",
            "",
            "warning incomplete-resource a.yaml:1",
        ),
        ("kind:", "Kind:", "warning incomplete-resource a.yaml:2"),
        ("Widget", "Wdiget", "warning misspelt-kind a.yaml:2"),
        ("Widget", "widget", "warning misspelt-kind a.yaml:2"),
        ("Widget", "Widgets", "warning misspelt-kind a.yaml:2"),
        (
            "example.com",
            "exmaple.com",
            "warning misspelt-kind a.yaml:1",
        ),
        ("Widget", "Gadget", ""),
    ] {
        assert_eq!(
            lint(&[("a.yaml", &WIDGET.replace(from, to))])
                .findings()
                .join(", "),
            expected,
            "{to}"
        );
    }
}

#[test]
fn a_fixture_needs_evidence_of_a_harness() {
    let bad = &format!("{WIDGET}  replicas: 0\n");
    for (file, beside, is_fixture) in [
        (
            "clusters/test/a.yaml",
            "clusters/test/kustomization.yaml",
            false,
        ),
        ("clusters/test/a.yaml", "main_test.go", false),
        ("overlays/e2e/a.yaml", "overlays/e2e/deploy.sh", false),
        ("testdata/a.yaml", "README.md", false),
        ("pkg/testdata/deep/a.yaml", "pkg/load_test.go", true),
        ("test/data/a.yaml", "test/e2e/suite_test.go", true),
        ("tests/data/a.yaml", "tests/test_install.py", true),
        (
            "cases/scale/00-install.yaml",
            "cases/scale/00-assert.yaml",
            true,
        ),
        ("cases/scale/a.yaml", "cases/scale/chainsaw-test.yaml", true),
    ] {
        let run = lint(&[(file, bad), (beside, "")]);
        assert_eq!(
            (run.status, skipped(&run)["fixtures"] == 1),
            (i32::from(!is_fixture), is_fixture),
            "{file}"
        );
    }
}

#[test]
fn the_configuration_says_which_paths_are_fixtures() {
    let bad = &format!("{WIDGET}  replicas: 0\n");
    let run = lint(&[
        (
            "crdvet.toml",
            "fixtures = ['hack/invalid', '!test/samples']",
        ),
        ("hack/invalid/a.yaml", bad),
        ("hack/invalid/crd.yaml", BROKEN_CRD),
        ("test/a_test.go", ""),
        ("test/a.yaml", bad),
        ("test/samples/a.yaml", bad),
    ]);
    assert_eq!(
        run.findings(),
        ["error resource-value test/samples/a.yaml:7"]
    );
    assert_eq!(skipped(&run), json!({"fixtures": 3}));
}

#[test]
fn a_crd_whose_error_is_accepted_still_checks_its_resources() {
    let crd = CRD.replace("format: int32", "formt: int32");
    let commented = crd.replace("int32", "int32 # crdvet: ignore[unknown-field]");
    for (crd, settings) in [
        (&crd, "[levels]\nunknown-field = 'off'"),
        (&crd, "[levels]\nunknown-field = 'warning'"),
        (&crd, "[[ignore]]\nrule = 'unknown-field'"),
        (&commented, ""),
    ] {
        let files = [
            ("crd.yaml", &**crd),
            ("crdvet.toml", settings),
            ("a.yaml", &format!("{WIDGET}  replicas: 0\n")),
        ];
        assert_eq!(
            Scratch::new(&files).run("lint . -o json").findings()[0],
            "error resource-value a.yaml:7"
        );
    }
}

#[test]
fn one_broken_item_of_a_list_breaks_no_other() {
    let items =
        [BROKEN_CRD.replace("idget", "adget"), CRD.to_owned()].map(|crd| crd.replace('\n', "\n  "));
    let list = format!(
        "apiVersion: v1\nkind: List\nitems:\n- {}",
        items.join("\n- ")
    );
    let run = Scratch::new(&[("crds.yaml", &list), ("a.yaml", WIDGET)]).run("lint . -o json");
    assert_eq!(run.json()["summary"]["resources"], 1);
}

#[test]
fn a_resource_that_one_of_equal_ranking_copies_accepts_is_no_error() {
    let experimental = CRD.replace("tags:", "labels:");
    for [first, last] in [[CRD, &experimental], [&experimental, CRD]] {
        let scratch = Scratch::new(&[
            ("crd/a/crd.yaml", first),
            ("crd/b/crd.yaml", last),
            ("tags.yaml", &format!("{WIDGET}  tags: [a]\n")),
            ("labels.yaml", &format!("{WIDGET}  labels: [a]\n")),
            ("neither.yaml", &format!("{WIDGET}  colour: red\n")),
        ]);
        let run = scratch.run("lint . -o json");
        assert_eq!(
            run.findings(),
            ["error resource-unknown-field neither.yaml:7"]
        );
        assert!(
            run.stderr
                .contains("passes if `crd/b/crd.yaml` or `crd/a/crd.yaml` accepts it"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn annotations_yml_makes_a_bundle_for_every_command() {
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", "bundle");
    let metadata = scratch.path().join("bundle/metadata");
    std::fs::rename(
        metadata.join("annotations.yaml"),
        metadata.join("annotations.yml"),
    )
    .unwrap();
    // Only in a bundle is an unknown field no error, and is a manifest read whatever its name.
    scratch.write(
        "bundle/manifests/widgets.crd.yaml",
        CRD.replace("format: int32", "formt: int32"),
    );
    for command in [
        "lint .",
        "bundle validate .",
        "export json-schema . --out out",
    ] {
        assert_eq!(
            scratch.run(&format!("{command} --output json")).findings(),
            ["warning dropped-field bundle/manifests/widgets.crd.yaml:30"]
        );
    }
    scratch.write("bundle/manifests/gadgets", CRD.replace("idget", "adget"));
    assert_eq!(
        scratch.run("diff bundle bundle -o json").json()["summary"]["crds"],
        2
    );
}

#[test]
fn resources_for_diff_obey_exclude() {
    let tighter = CRD.replace("minimum: 1", "minimum: 1\n                maximum: 5");
    let large = &format!("{WIDGET}  replicas: 9\n");
    let scratch = Scratch::new(&[
        ("old.yaml", CRD),
        ("new.yaml", &tighter),
        ("live/a.yaml", large),
        ("live/b.yaml", large),
    ]);
    scratch.write("crdvet.toml", "exclude = ['live/a.yaml']");
    let run = scratch.run("diff old.yaml new.yaml --resources live -o json");
    assert_eq!(run.findings()[0], "error resource-breaks live/b.yaml:7");
    assert_eq!(
        (run.findings().len(), skipped(&run)),
        (2, json!({"excluded": 1}))
    );
}

#[test]
fn a_catalog_file_is_skipped_with_the_name_of_its_command() {
    let run = lint(&[(
        "catalog/a.yaml",
        "name: a\nschema: olm.package\n---\nname: stable\nschema: olm.channel\n",
    )]);
    assert_eq!(skipped(&run), json!({"catalogFiles": 1}));
    assert!(
        run.stderr.contains("`crdvet catalog validate DIR`"),
        "{}",
        run.stderr
    );
}

#[test]
fn comments_between_the_large_documents_of_a_stream_are_no_skip() {
    let large = format!("{CRD}# {}\n", "x".repeat(300_000));
    let run = Scratch::new(&[("a.yaml", &format!("{large}---\n# The end.\n"))]).run("lint a.yaml");
    assert_eq!(run.stdout, "passed: checked 1 CRD in 1 file\n");
}
