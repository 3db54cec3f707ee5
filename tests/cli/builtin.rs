//! `lint --builtin`, as a chart's or a repository's author meets it.

use crate::support::{CRD, Run, Scratch};

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: example.com/web
";

fn misspelt() -> String {
    format!("{DEPLOYMENT}        comand: [serve]\n")
}

#[test]
fn built_in_kinds_are_checked_only_on_request() {
    let scratch = Scratch::new(&[("crd.yaml", CRD), ("a.yaml", &misspelt())]);
    let run = scratch.run("lint .");
    assert!(
        run.status == 0 && run.stdout.contains("`--builtin`"),
        "{}",
        run.transcript()
    );
    assert_eq!(
        scratch.run("lint . --builtin -o json").findings(),
        ["error builtin-unknown-field a.yaml:15"]
    );
    scratch.write("crdvet.toml", "builtin = true\n");
    assert_eq!(
        scratch.run("lint . -o json").findings(),
        ["error builtin-unknown-field a.yaml:15"]
    );
}

#[test]
fn a_rendered_chart_comes_on_standard_input() {
    let chart = format!(
        "---\n# Source: web/templates/none.yaml\n---\n{DEPLOYMENT}---\n{}",
        misspelt()
    );
    let run = Run::of(
        Scratch::new(&[])
            .command()
            .args(["lint", "--builtin", "-"])
            .write_stdin(chart),
    );
    insta::assert_snapshot!(run.transcript());
}

#[test]
fn a_kustomize_patch_stays_a_fragment() {
    let patch =
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 3}\n";
    let kustomization = "resources: [a.yaml]\npatches: [{path: patch.yaml}]\n";
    let scratch = Scratch::new(&[
        ("a.yaml", DEPLOYMENT),
        ("patch.yaml", patch),
        ("kustomization.yaml", kustomization),
    ]);
    assert_eq!(scratch.run("lint . --builtin -o json").findings(), [""; 0]);
}

#[test]
fn an_update_may_not_change_a_selector() {
    let scratch = Scratch::new(&[
        ("old.yaml", DEPLOYMENT),
        ("new.yaml", &DEPLOYMENT.replace("app: web", "app: shop")),
    ]);
    assert_eq!(
        scratch.run("lint new.yaml --builtin -o json").findings(),
        [""; 0]
    );
    let run = scratch.run("lint new.yaml --builtin --old old.yaml -o json");
    assert_eq!(run.findings(), ["error builtin-immutable new.yaml:7"]);
}

#[test]
fn the_summary_names_the_kinds_that_were_checked_for_structure_only() {
    let node = "{apiVersion: v1, kind: Node, metadata: {name: a}}";
    let scratch = Scratch::new(&[("a.yaml", DEPLOYMENT), ("b.yaml", node)]);
    let run = scratch.run("lint --builtin .");
    assert!(
        run.transcript()
            .contains("the values in Node, checked for structure only"),
        "{}",
        run.transcript()
    );
}
