//! `lint` on CRDs: what it reads, what it skips and what it prints.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{BROKEN_CRD, CRD, Run, Scratch};

const PATCH: &str = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: widgets.example.com\nspec:\n  conversion:\n    strategy: None\n";

#[test]
fn shows_each_mistake_at_its_line() {
    let scratch = Scratch::new(&[("crds/widgets.yaml", BROKEN_CRD)]);
    assert_snapshot!("text", scratch.run("lint crds").transcript());
    assert_snapshot!("json", scratch.run("lint crds --output json").transcript());
}

#[test]
fn help_names_the_marker_for_a_generated_crd() {
    let generated = CRD
        .replace(
            "metadata:\n",
            "metadata:\n  annotations:\n    controller-gen.kubebuilder.io/version: v0.18.0\n",
        )
        .replace(
            "type: array",
            "type: array\n                uniqueItems: true",
        );
    let report = Scratch::new(&[("a.yaml", &generated)])
        .run("lint a.yaml -o json")
        .json();
    assert!(
        report["diagnostics"][0]["help"]
            .as_str()
            .unwrap()
            .contains("`// +listType=set`")
    );
}

#[test]
fn a_repository_root_gives_no_false_error() {
    let scratch = Scratch::new(&[
        ("config/crd/bases/widgets.yaml", CRD),
        ("config/crd/patches/conversion.yaml", PATCH),
        ("config/crd/listed.yaml", BROKEN_CRD),
        (
            "config/crd/kustomization.yaml",
            "patches:\n- path: listed.yaml\n",
        ),
        (
            "config/manager.yaml",
            "apiVersion: apps/v1\nkind: Deployment\n",
        ),
        ("chart/Chart.yaml", "name: widget\n"),
        (
            "chart/templates/quoted.yaml",
            &CRD.replace("group: example.com", "group: '{{ .Values.group }}'"),
        ),
        (
            "chart/templates/guarded.yaml",
            &format!("{{{{- if .Values.crds }}}}\n{CRD}{{{{- end }}}}\n"),
        ),
        (
            "chart/templates/service.yaml",
            "apiVersion: v1\nkind: Service\n{{ include \"x\" . }}\n",
        ),
        (
            "hack/header.yaml",
            &format!("{{{{- if .Values.crds }}}}\n{CRD}"),
        ),
        ("docs/notes.yaml", "apiVersion: [\n"),
        (".cache/a.yaml", BROKEN_CRD),
        ("vendor/a.yaml", BROKEN_CRD),
        ("web/node_modules/a.yaml", BROKEN_CRD),
    ]);
    scratch.copy("bundle", "bundle");
    assert_snapshot!(scratch.run("lint .").transcript());
}

#[test]
fn versions_that_repeat_a_schema_are_each_checked() {
    let twice = |text: &str, from: &str, to: &str| {
        let version = &text[text.find("  - name: v1").unwrap()..];
        let second = version
            .replace("v1", "v2")
            .replace("storage: true", "storage: false");
        Scratch::new(&[("a.yaml", &(text.replace(from, to) + &second))])
            .run("lint . -o json")
            .findings()
    };
    assert_eq!(twice(BROKEN_CRD, "", "").len(), 4);
    // Only the second version has the status subresource, which rules this keyword out.
    let counted = CRD.replace(
        "      openAPIV3Schema:\n",
        "      openAPIV3Schema:\n        minProperties: 1\n",
    );
    assert_eq!(
        twice(&counted, "status: {}", "{}"),
        ["error root-with-status a.yaml:50"]
    );
}

#[test]
fn a_named_file_is_checked_whole() {
    let scratch = Scratch::new(&[("patch.yaml", PATCH), ("notes.yaml", "a: [\n")]);
    assert_eq!(scratch.run("lint patch.yaml").status, 1);
    assert_eq!(
        scratch.run("lint notes.yaml -o json").findings(),
        ["error syntax notes.yaml:1"]
    );
    assert_eq!(scratch.run("lint .").status, 2);
    assert_eq!(
        scratch
            .run("lint --skip-unrelated patch.yaml notes.yaml")
            .status,
        0
    );
}

#[test]
fn outside_a_chart_braces_are_text() {
    let scratch = Scratch::new(&[(
        "a.yaml",
        &CRD.replace("group: example.com", "group: '{{ .Values.group }}'"),
    )]);
    assert_eq!(
        scratch.run("lint . -o json").findings(),
        ["error crd-group a.yaml:6"]
    );
    let unrendered = Scratch::new(&[
        ("Chart.yaml", ""),
        ("crds/a.yaml", &format!("{{{{- if .Values.crds }}}}\n{CRD}")),
    ]);
    assert_eq!(
        unrendered.run("lint . -o json").findings(),
        ["error syntax crds/a.yaml:1"]
    );
}

#[test]
fn one_bad_file_hides_no_other() {
    let scratch = Scratch::new(&[
        ("a.yaml", &CRD.replace("  scope:", "\tscope:")),
        ("b.yaml", BROKEN_CRD),
    ]);
    let run = scratch.run("lint . missing.yaml -o json");
    assert_eq!(
        run.findings(),
        [
            "error syntax a.yaml:10",
            "error invalid-default b.yaml:32",
            "error array-needs-items b.yaml:33"
        ]
    );
    assert_eq!(
        (run.status, run.json()["failures"][0]["message"].clone()),
        (2, json!("`missing.yaml` does not exist"))
    );
}

#[test]
fn bad_input_gets_one_message_and_the_right_status() {
    let scratch = Scratch::new(&[
        ("empty.yaml", "# nothing\n"),
        ("pod.yaml", "apiVersion: v1\nkind: Pod\n"),
        ("none/a.txt", ""),
    ]);
    scratch.write("binary.yaml", b"\x7fELF\0\0");
    scratch.write("latin1.yaml", b"a: 1\nb: caf\xe9\n");
    let names = [
        "missing.yaml",
        "empty.yaml",
        "pod.yaml",
        "none",
        "binary.yaml",
        "latin1.yaml",
    ];
    assert_snapshot!(
        names
            .map(|name| scratch.run(&format!("lint {name}")).transcript())
            .join("\n\n")
    );
}

#[test]
fn a_usage_error_still_gives_one_json_document() {
    let run = Scratch::new(&[]).run("lint . --output json --kube-version latest");
    assert_eq!(
        (run.status, run.json()["passed"].clone()),
        (2, json!(false))
    );
}

#[test]
fn reads_lists_and_several_documents_from_standard_input() {
    let item = BROKEN_CRD.replace('\n', "\n  ");
    let text = format!("{CRD}---\napiVersion: v1\nkind: List\nitems:\n- {item}");
    let report = Run::of(
        Scratch::new(&[])
            .command()
            .args(["lint", "-", "-o", "json"])
            .write_stdin(text),
    )
    .json();
    let found = &report["diagnostics"][1];
    assert_eq!(
        (
            &found["file"],
            &found["document"],
            &report["summary"]["crds"]
        ),
        (&json!("<stdin>"), &json!(1), &json!(2))
    );
    assert_eq!(
        found["pointer"],
        "/items/0/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/tags"
    );
}

#[test]
fn files_as_people_save_them_give_the_same_findings() {
    let utf16 = |encode: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{BROKEN_CRD}")
            .encode_utf16()
            .flat_map(encode)
            .collect::<Vec<_>>()
    };
    let scratch = Scratch::new(&[]);
    for bytes in [
        format!("\u{feff}{BROKEN_CRD}").into_bytes(),
        BROKEN_CRD.replace('\n', "\r\n").into_bytes(),
        BROKEN_CRD.replace('\n', "  \n").into_bytes(),
        BROKEN_CRD.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        scratch.write("a.YML", bytes);
        assert_eq!(
            scratch.run("lint . -o json").findings(),
            [
                "error invalid-default a.YML:32",
                "error array-needs-items a.YML:33"
            ]
        );
    }
}

#[test]
fn every_integer_is_a_good_bound() {
    for bound in ["1", "1.0", "-9223372036854775808"] {
        let scratch = Scratch::new(&[(
            "a.yaml",
            &CRD.replace("int32", "int64")
                .replace("minimum: 1", &format!("minimum: {bound}")),
        )]);
        assert_eq!(scratch.run("lint --strict a.yaml").status, 0, "{bound}");
    }
    let scratch = Scratch::new(&[(
        "a.yaml",
        &CRD.replace("default: 1", "maximum: 18446744073709551615"),
    )]);
    let run = scratch.run("lint a.yaml");
    assert!(
        run.status == 0 && run.stdout.contains("`maximum: 18446744073709551615`"),
        "{}",
        run.stdout
    );
    assert_eq!(scratch.run("lint --strict a.yaml").status, 1);
}

#[test]
fn v1beta1_is_an_error_only_for_a_chosen_newer_version() {
    let beta = "apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\nspec: {group: example.com, version: v1, names: {kind: Widget, plural: widgets}}\n";
    let scratch = Scratch::new(&[("a.yaml", beta)]);
    assert_eq!(
        scratch.run("lint . -o json").findings(),
        ["warning v1beta1-removed a.yaml:1"]
    );
    assert_eq!(
        scratch.run("lint . -o json --kube-version 1.22").findings(),
        ["error v1beta1-removed a.yaml:1"]
    );
    assert_eq!(scratch.run("lint . --strict --kube-version 1.21").status, 0);
}

#[test]
fn a_range_says_which_versions_a_finding_holds_on() {
    let selectable = CRD.replace(
        "    subresources:",
        "    selectableFields:\n    - jsonPath: .spec.image\n    subresources:",
    );
    assert_snapshot!(
        Scratch::new(&[("a.yaml", &selectable)])
            .run("lint . --kube-version 1.28..1.34")
            .transcript()
    );
}

#[test]
fn a_crd_past_the_servers_size_is_rejected() {
    let sized = |bytes: usize| CRD.replace("The widget that is wanted.", &"a".repeat(bytes));
    let scratch = Scratch::new(&[
        ("a.yaml", &sized(1 << 20)),
        ("b.yaml", &sized(2 << 20)),
        ("c.yaml", &sized(3 << 20)),
    ]);
    assert_eq!(
        scratch.run("lint . -o json").findings(),
        [
            "warning too-large-to-apply a.yaml:4",
            "warning crd-too-large b.yaml:4",
            "error crd-too-large c.yaml:4"
        ]
    );
}

#[test]
fn colour_is_for_terminals_and_users_text_stays_text() {
    let scratch = Scratch::new(&[(
        "a.yaml",
        &CRD.replace(
            "scope: Namespaced",
            "scope: \"\\e[2J\\n::error\" # \u{202e}",
        ),
    )]);
    let plain = scratch.run("lint .").stdout;
    assert!(
        plain.contains(r"\u{1b}[2J\n::error") && !plain.contains(['\x1b', '\u{202e}']),
        "{plain}"
    );
    let forced = || {
        scratch
            .command()
            .args(["lint", "."])
            .env("CLICOLOR_FORCE", "1")
            .output()
            .unwrap()
            .stdout
    };
    assert!(forced().contains(&0x1b));
    assert!(
        !Run::of(
            scratch
                .command()
                .args(["lint", "."])
                .env("CLICOLOR_FORCE", "1")
                .env("NO_COLOR", "1")
        )
        .stdout
        .contains('\x1b')
    );
}

#[test]
fn explains_rules() {
    let scratch = Scratch::new(&[]);
    assert!(scratch.run("rules").stdout.contains("array-needs-items"));
    assert_snapshot!(
        ["explain unique-items", "explain uniqe-items"]
            .map(|line| scratch.run(line).transcript())
            .join("\n\n")
    );
}
