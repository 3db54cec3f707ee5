//! `lint` on custom resources.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{BROKEN_CRD, CRD, Scratch};

fn widget(spec: &str) -> String {
    format!(
        "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\nspec:\n  {}\n",
        spec.replace('\n', "\n  ")
    )
}

#[test]
fn shows_the_resources_line_and_the_schemas() {
    let scratch = Scratch::new(&[
        ("crd.yaml", CRD),
        ("widget.yaml", &widget("imgae: a\nreplicas: 0\ntags: [1.0]")),
    ]);
    assert_snapshot!(scratch.run("lint .").transcript());
}

#[test]
fn references_are_not_checked_and_win_over_nearer_copies() {
    let loose = CRD.replace("minimum: 1", "minimum: 0");
    let scratch = Scratch::new(&[
        ("other/crd.yaml", BROKEN_CRD),
        ("own/crd.yaml", &loose),
        ("own/a.yaml", &widget("image: a\nreplicas: 0")),
    ]);
    assert_eq!(scratch.run("lint own").status, 0);
    let run = scratch.run("lint own --crds other -o json");
    assert_eq!(run.findings(), ["error resource-value own/a.yaml:7"]);
    assert!(
        run.stderr.contains("`other/crd.yaml` was used"),
        "{}",
        run.stderr
    );
}

#[test]
fn the_nearest_copy_is_used_and_equal_copies_are_one() {
    let old = CRD.replace("tags:", "labels:");
    let tagged = widget("image: a\ntags: [a]");
    let scratch = Scratch::new(&[
        ("config/crd/bases/crd.yaml", CRD),
        ("chart/crds/crd.yaml", CRD),
        ("docs/a.yaml", &tagged),
    ]);
    assert_eq!(
        scratch.run("lint .").transcript(),
        "passed: checked 2 CRDs and 1 resource in 3 files\n--- exit 0"
    );
    scratch.write("releases/1.0/crd.yaml", old);
    scratch.write("releases/1.0/a.yaml", tagged);
    assert_eq!(
        scratch.run("lint . -o json").findings(),
        ["error resource-unknown-field releases/1.0/a.yaml:7"]
    );
}

#[test]
fn a_bundle_serves_as_a_reference() {
    let scratch = Scratch::new(&[("a.yaml", &widget("image: a"))]);
    scratch.copy("bundle", "bundle");
    let summary = &scratch.run("lint a.yaml --crds bundle -o json").json()["summary"];
    assert_eq!(
        (&summary["crds"], &summary["resources"], &summary["errors"]),
        (&json!(0), &json!(1), &json!(0))
    );
}

#[test]
fn a_resource_with_no_crd_is_skipped_unless_its_group_is_required() {
    let scratch = Scratch::new(&[
        ("crd.yaml", CRD),
        ("a.yaml", &widget("image: a").replace("Widget", "Widgit")),
    ]);
    assert_eq!(
        scratch.run("lint . -o json").json()["summary"]["skipped"],
        json!({"withoutCrd": 1})
    );
    assert_eq!(scratch.run("lint a.yaml").status, 2);
    assert_eq!(scratch.run("lint . --require-crds *.org").status, 0);
    let run = scratch.run("lint . --require-crds example.* -o json");
    assert_eq!(run.findings(), ["error crd-not-found a.yaml:2"]);
    assert_eq!(
        run.json()["diagnostics"][0]["help"],
        "did you mean `Widget`?"
    );
}

#[test]
fn walked_patches_fixtures_and_placeholders_give_no_error() {
    let partial = widget("replicas: 2");
    let scratch = Scratch::new(&[
        ("crd.yaml", CRD),
        (
            "overlay/kustomization.yaml",
            "patchesStrategicMerge: [patch.yaml]\n",
        ),
        ("overlay/patch.yaml", &partial),
        ("test/e2e/bad.yaml", &partial),
        ("test/e2e/suite_test.go", ""),
        ("tool.yaml", "apiVersion: example.com/v1\nkind: Widget\n"),
        (
            "cluster-template.yaml",
            &widget("image: a\nreplicas: ${REPLICAS}"),
        ),
    ]);
    let report = scratch.run("lint . -o json").json();
    assert_eq!(
        report["summary"]["skipped"],
        json!({"fixtures": 1, "otherKinds": 1, "otherFiles": 1})
    );
    assert_eq!(report["summary"]["patches"], 1);
    assert_eq!(report["diagnostics"], json!([]));
    assert_eq!(
        scratch
            .run("lint crd.yaml test/e2e/bad.yaml -o json")
            .findings(),
        ["error resource-missing-field test/e2e/bad.yaml:5"]
    );
}

#[test]
fn a_broken_crd_is_one_mistake() {
    let scratch = Scratch::new(&[
        ("crd.yaml", &CRD.replace("minimum:", "minimun:")),
        ("a.yaml", &widget("replicas: 0")),
    ]);
    let run = scratch.run("lint . -o json");
    assert_eq!(run.findings(), ["error unknown-field crd.yaml:31"]);
    assert_eq!(
        run.json()["summary"]["skipped"],
        json!({"withBrokenCrd": 1})
    );
}

#[test]
fn integers_compare_exactly() {
    let crd = CRD.replace("format: int32", "enum: [1, 9007199254740993]");
    let scratch = Scratch::new(&[
        ("crd.yaml", &crd),
        ("a.yaml", &widget("image: a\nreplicas: 9007199254740993")),
        ("b.yaml", &widget("image: a\nreplicas: 9007199254740992")),
    ]);
    assert_eq!(
        scratch.run("lint . -o json").findings(),
        ["error resource-value b.yaml:7"]
    );
}

#[test]
fn says_why_nothing_meets_the_given_crds() {
    for (kind, words) in [
        ("kind: widget", "defines `widget` in `example.com`"),
        ("", "needs `apiVersion` and `kind`"),
    ] {
        let resource = format!("apiVersion: example.com/v1\n{kind}");
        let run = Scratch::new(&[("crd.yaml", CRD), ("a.yaml", &resource)])
            .run("lint a.yaml --crds crd.yaml");
        assert!(
            run.status == 2 && run.stderr.contains(words),
            "{}",
            run.transcript()
        );
    }
}

#[test]
fn built_in_kinds_alone_leave_nothing_to_check() {
    let scratch = Scratch::new(&[
        ("crd.yaml", CRD),
        ("a.yaml", "apiVersion: v1\nkind: Namespace\n"),
    ]);
    let run = scratch.run("lint a.yaml --crds crd.yaml");
    assert_eq!(
        (run.status, run.stderr.trim()),
        (
            2,
            "error: there is no custom resource in `a.yaml`, only objects of other kinds\n  help: `--builtin` checks built-in kinds"
        )
    );
}

#[test]
fn an_update_shows_the_old_value_and_a_create_counts_the_rules_that_need_one() {
    let volume = |size| {
        format!(
            "apiVersion: example.com/v1\nkind: Volume\nmetadata:\n  name: a\nspec:\n  size: {size}\n"
        )
    };
    let crd = include_str!("../../testdata/suites/volumes.crd.yaml");
    let scratch = Scratch::new(&[
        ("crd.yaml", crd),
        ("old.yaml", &volume(2)),
        ("new.yaml", &volume(1)),
    ]);
    let runs = [
        "lint new.yaml --crds crd.yaml --old old.yaml",
        "lint new.yaml --crds crd.yaml",
    ];
    insta::assert_snapshot!(
        runs.map(|arguments| scratch.run(arguments).transcript())
            .join("\n")
    );
}

#[test]
fn labels_that_an_embedded_metadata_loses_name_the_option_of_controller_gen() {
    let crd = include_str!("../../testdata/suites/volumes.crd.yaml").replace(
        "              limit:\n",
        "              metadata: {type: object}\n              limit:\n",
    );
    let volume = "{apiVersion: example.com/v1, kind: Volume, metadata: {name: a}, spec: {size: 1, metadata: {labels: {}, a: 1}}}";
    let report = Scratch::new(&[("crd.yaml", &crd), ("a.yaml", volume)])
        .run("lint a.yaml --crds crd.yaml -o json")
        .json();
    let names_it = [0, 1].map(|at| {
        report["diagnostics"][at]["help"]
            .as_str()
            .unwrap()
            .contains("generateEmbeddedObjectMeta")
    });
    assert_eq!(names_it, [true, false]);
}
