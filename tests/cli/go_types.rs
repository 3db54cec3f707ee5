//! The checks of Go types, as the commands and the hook run them.

use crate::support::{Scratch, git};

const CRD: &str = "config/crd/example.com_gadgets.yaml";
const TYPES: &str = "api/v1/gadget_types.go";

fn edit(scratch: &Scratch, name: &str, from: &str, to: &str) {
    let text = scratch.read(name);
    assert!(text.contains(from), "{from}");
    scratch.write(name, text.replace(from, to));
}

/// A module with no finding.
fn operator() -> Scratch {
    let scratch = Scratch::new(&[("main.go", "package main\n\ntype Options struct{}\n")]);
    scratch.copy("operator", ".");
    for name in [CRD, TYPES] {
        edit(&scratch, name, "self.replica ", "self.replicas ");
    }
    scratch
}

fn with_dead_marker() -> Scratch {
    let scratch = operator();
    edit(
        &scratch,
        TYPES,
        "Maximum=9\n",
        "Maximum=9\n\t// +kubebuilder:validation:minimum=1\n",
    );
    scratch
}

#[test]
fn a_go_file_or_folder_stands_for_its_crds() {
    let scratch = with_dead_marker();
    for arguments in [
        "lint .",
        "lint config",
        "lint api",
        "lint api/common/types.go",
        "check api/v1/gadget_types.go",
        "lint --skip-unrelated --find-crds main.go api/v1/gadget_types.go",
    ] {
        let run = scratch.run(&format!("{arguments} --output json"));
        assert_eq!(
            run.findings(),
            [format!("warning marker-unknown {TYPES}:25")],
            "{arguments}"
        );
        assert_eq!(run.json()["summary"]["crds"], 1);
    }
    assert_eq!(
        scratch
            .run("lint --skip-unrelated --find-crds main.go")
            .status,
        0
    );
    let unrelated = scratch.run("lint main.go");
    assert!(
        unrelated.status == 2
            && unrelated
                .stderr
                .contains("no CRD in the repository is generated from")
    );
}

#[test]
fn fix_edits_the_go_and_leaves_the_crd_to_controller_gen() {
    let scratch = Scratch::new(&[]);
    scratch.copy("operator", ".");
    let crd = scratch.read(CRD);
    let run = scratch.run("lint --fix .");
    assert!(
        run.stderr.contains("run controller-gen again"),
        "{}",
        run.transcript()
    );
    assert!(scratch.read(TYPES).contains("self.replicas == 0"));
    assert_eq!(scratch.read(CRD), crd);
    assert!(run.stdout.contains("warning[stale-crd]"), "{}", run.stdout);
}

#[test]
fn a_stale_crd_gets_one_finding_with_all_differences() {
    let scratch = operator();
    edit(&scratch, TYPES, "Maximum=9", "Maximum=10");
    edit(&scratch, TYPES, "Enum=on;off", "Enum=on;off;auto");
    edit(&scratch, TYPES, "json:\"selector,", "json:\"podSelector,");
    insta::assert_snapshot!(scratch.run("lint .").transcript());
}

#[test]
fn an_ignore_in_go_hides_a_finding_in_the_crd() {
    let scratch = Scratch::new(&[]);
    scratch.copy("operator", ".");
    edit(
        &scratch,
        TYPES,
        "type GadgetSpec struct {",
        "type GadgetSpec struct { // crdvet: ignore[cel-type, marker-unknown]",
    );
    let run = scratch.run("lint .");
    assert!(
        run.status == 0 && run.stdout.contains("hid 1 ignored finding"),
        "{}",
        run.transcript()
    );
    assert_eq!(
        run.stderr,
        format!("note: {TYPES}:21: this ignore of `marker-unknown` matches nothing\n")
    );
}

#[test]
fn a_baseline_hides_a_finding_in_go_wherever_its_line_moves() {
    let scratch = with_dead_marker();
    assert_eq!(scratch.run("lint . --write-baseline b.json").status, 0);
    edit(&scratch, TYPES, "package v1\n", "package v1\n\n\n");
    assert_eq!(scratch.run("lint . --strict --baseline b.json").status, 0);
    edit(
        &scratch,
        TYPES,
        "\t// +listType=map\n",
        "\t// +listType=map\n\t// +kubebuilder:validation:minimum=1\n",
    );
    assert_eq!(scratch.run("lint . --strict --baseline b.json").status, 1);
}

#[test]
fn conventions_apply_by_choice_and_with_a_revision_to_new_fields_only() {
    let scratch = operator();
    git(&scratch, ".", &["init -q", "add .", "commit -qm first"]);
    edit(
        &scratch,
        TYPES,
        "\tMode Mode",
        "\t// +optional\n\tWeight uint `json:\"weight\"`\n\n\tMode Mode",
    );
    let conventions = |arguments: &str| {
        let mut found = scratch
            .run(&format!("{arguments} --output json"))
            .findings();
        found.retain(|finding| finding.contains("convention"));
        found
    };
    assert_eq!(conventions("check"), [""; 0]);
    assert!(conventions("check --conventions").len() > 5);

    scratch.write("crdvet.toml", "conventions = true\n");
    let of_new_field = [format!("warning convention-number-type {TYPES}:28")];
    assert_eq!(conventions("check --against HEAD"), of_new_field);
    assert_eq!(
        conventions(&format!("lint --against HEAD {TYPES}")),
        of_new_field
    );
    assert_eq!(conventions("check --conventions=false"), [""; 0]);
}

/// With the Go, the help lowers the list's bound. Without it, it bounds a part of the selector.
#[test]
fn a_baseline_knows_a_cost_finding_with_the_go_and_without() {
    let scratch = operator();
    let rule = "self.all(s, !has(s.matchExpressions) || s.matchExpressions.all(e, has(e.values)))";
    let field = format!(
        "\t// +kubebuilder:validation:MaxItems=5000\n\t// +kubebuilder:validation:XValidation:rule=\"{rule}\"\n\
         \tAll []metav1.LabelSelector `json:\"all,omitempty\"`\n\n\tMode Mode"
    );
    edit(&scratch, TYPES, "\tMode Mode", &field);
    let expression = "{type: object, properties: {values: {type: array, items: {type: string}}}}";
    let selector = format!(
        "{{type: object, properties: {{matchExpressions: {{type: array, items: {expression}}}}}}}"
    );
    let property = format!(
        "all: {{type: array, maxItems: 5000, items: {selector}, x-kubernetes-validations: [{{rule: '{rule}'}}]}}"
    );
    edit(
        &scratch,
        CRD,
        "              mode:\n",
        &format!("              {property}\n              mode:\n"),
    );
    assert!(
        scratch
            .run("lint .")
            .stdout
            .contains("has `maxItems: 5000`")
    );

    scratch.write("go.mod.away", scratch.read("go.mod"));
    std::fs::remove_file(scratch.path().join("go.mod")).unwrap();
    assert!(
        !scratch
            .run("lint .")
            .stdout
            .contains("has `maxItems: 5000`")
    );
    assert_eq!(scratch.run("lint . --write-baseline b.json").status, 0);
    scratch.write("go.mod", scratch.read("go.mod.away"));
    assert_eq!(scratch.run("lint . --baseline b.json").status, 0);
}
