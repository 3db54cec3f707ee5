//! `bundle validate` on folders: its arguments, its reports, and what takes more than a small
//! example.

use std::fs;

use serde_json::json;

use crate::support::{CRD, Run, Scratch};

pub const CSV_FILE: &str = "bundle/manifests/widget.clusterserviceversion.yaml";
const CRD_FILE: &str = "bundle/manifests/widgets.crd.yaml";

/// A scratch folder with the example in `bundle`.
pub fn example() -> Scratch {
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", "bundle");
    scratch
}

pub fn edit(scratch: &Scratch, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(scratch.path().join(file)).unwrap();
    assert!(text.contains(old), "{old}");
    scratch.write(file, text.replacen(old, new, 1));
}

#[test]
fn the_example_has_no_finding() {
    let scratch = example();
    for command in [
        "bundle validate --strict bundle",
        "alpha bundle validate --strict ./bundle/",
    ] {
        assert_eq!(
            scratch.run(command).transcript(),
            "passed: checked 1 bundle and 1 CRD in 3 files\n--- exit 0"
        );
    }
}

#[test]
fn one_run_shows_each_mistake_at_its_line() {
    let scratch = example();
    edit(&scratch, CSV_FILE, "\"replicas\": 2", "\"replicas\": 0");
    edit(
        &scratch,
        CSV_FILE,
        "    capabilities:",
        "    olm.skipRange: '>=1.0.0 <v1.1.0'\n    capabilities:",
    );
    edit(
        &scratch,
        CSV_FILE,
        "operator:1.1.0\n",
        "operator:1.1.0\n                resources: {limits: {memory: 64MB}}\n",
    );
    edit(
        &scratch,
        CSV_FILE,
        "          selector:\n",
        "          selectors:\n",
    );
    scratch.write(
        "bundle/manifests/account.yaml",
        "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: widget-operator\n",
    );
    scratch.write(
        "bundle.Dockerfile",
        "FROM scratch\nLABEL operators.operatorframework.io.bundle.package.v1=gadget\nCOPY bundle/metadata /metadata/\n",
    );
    insta::assert_snapshot!(scratch.run("bundle validate bundle").transcript());
}

#[test]
fn a_csv_that_does_not_parse_is_not_called_missing() {
    let scratch = example();
    edit(
        &scratch,
        CSV_FILE,
        "  displayName: Widget\n",
        "  displayName: Widget: the operator\n",
    );
    assert_eq!(
        scratch.run("bundle validate bundle -o json").findings(),
        [format!("error syntax {CSV_FILE}:18")]
    );
}

#[test]
fn files_as_people_save_them_give_the_same_findings() {
    let scratch = example();
    edit(&scratch, CSV_FILE, "\"replicas\": 2", "\"replicas\": 0");
    let text = fs::read_to_string(scratch.path().join(CSV_FILE)).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), windows.as_bytes(), &wide] {
        scratch.write(CSV_FILE, bytes);
        let run = scratch.run("bundle validate bundle -o json");
        assert_eq!(
            run.findings(),
            [format!("warning example-invalid {CSV_FILE}:12")]
        );
        let found = &run.json()["diagnostics"][0];
        assert_eq!(
            (&found["column"], &found["pointer"]),
            (&json!(65), &json!("/metadata/annotations/alm-examples"))
        );
        assert_eq!(
            (&found["related"][0]["file"], &found["related"][0]["line"]),
            (&json!(CRD_FILE), &json!(31))
        );
    }
}

#[test]
fn the_size_is_that_of_the_packed_manifests() {
    let scratch = example();
    let rules = |kib: usize, is_random: bool| {
        // Each letter holds six bits, so base64 undoes what gzip gains.
        let mut state = 1u64;
        let letter = |_| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            char::from(b'?' + if is_random { (state >> 58) as u8 } else { 0 })
        };
        let data: String = (0..kib << 10).map(letter).collect();
        // One ConfigMap holds at most 1 MiB.
        let (first, second) = data.split_at(data.len() / 2);
        for (name, data) in [("a", first), ("b", second)] {
            let map = format!(
                "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  a: '{data}'\n"
            );
            scratch.write(&format!("bundle/manifests/{name}.yaml"), map);
        }
        scratch.run("bundle validate bundle -o json").findings()
    };
    assert_eq!(rules(1100, false), [""; 0]);
    assert_eq!(rules(840, true), [""; 0]);
    assert_eq!(
        rules(890, true),
        ["warning bundle-size bundle/manifests:null"]
    );
    assert_eq!(
        rules(1030, true),
        ["error bundle-size bundle/manifests:null"]
    );
}

#[test]
fn openshift_versions_are_a_promise_too() {
    let scratch = example();
    let ruled = "              image:\n                x-kubernetes-validations: [{rule: isIP(self) || true}]\n";
    edit(&scratch, CRD_FILE, "              image:\n", ruled);
    let annotations = "bundle/metadata/annotations.yaml";
    edit(
        &scratch,
        annotations,
        "annotations:\n",
        "annotations:\n  com.redhat.openshift.versions: v4.14\n",
    );
    let run = scratch.run("bundle validate bundle -o json");
    assert_eq!(
        run.findings(),
        [format!(
            "warning crd-needs-newer-kubernetes {annotations}:2"
        )]
    );
    assert!(
        run.stdout
            .contains("allows Kubernetes 1.27, but `widgets.example.com` needs 1.31")
    );
    edit(&scratch, annotations, "v4.14", "v4.18");
    assert_eq!(scratch.run("bundle validate bundle --strict").status, 0);
}

fn catalog() -> Scratch {
    let scratch = Scratch::new(&[
        ("config/manifests/kustomization.yaml", ""),
        ("README.md", ""),
    ]);
    for version in ["1.0.0", "1.1.0", "1.2.0"] {
        scratch.copy("bundle", &format!("operators/widget/{version}"));
    }
    fs::remove_dir_all(scratch.path().join("operators/widget/1.1.0/metadata")).unwrap();
    scratch
}

#[test]
fn a_tree_gives_a_verdict_for_each_bundle() {
    let scratch = catalog();
    insta::assert_snapshot!(scratch.run("bundle validate .").transcript());
    let report = scratch
        .run("bundle validate operators/widget/1.2.0 operators -o json")
        .json();
    let verdicts = report["bundles"]
        .as_array()
        .unwrap()
        .iter()
        .map(|verdict| format!("{} {}", verdict["bundle"], verdict["passed"]));
    assert_eq!(
        verdicts.collect::<Vec<_>>(),
        [
            r#""operators/widget/1.2.0" true"#,
            r#""operators/widget/1.0.0" true"#,
            r#""operators/widget/1.1.0" false"#
        ]
    );
}

#[test]
fn a_release_gets_its_own_findings_whatever_it_shares_with_the_one_before() {
    let scratch = Scratch::new(&[]);
    let mut expected = Vec::new();
    for release in 10..74 {
        let folder = format!("widget/{release}");
        scratch.copy("bundle", &folder);
        // Runs of equal CRDs, good and bad, of one name and length.
        if release / 3 % 2 == 0 {
            edit(
                &scratch,
                &format!("{folder}/manifests/widgets.crd.yaml"),
                "Namespaced",
                "Namespacex",
            );
            expected.push(format!("{folder}/manifests/widgets.crd.yaml"));
        }
    }
    let report = scratch.run("bundle validate widget -o json").json();
    let files = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["file"].as_str().unwrap());
    assert_eq!(Vec::from_iter(files), expected);
}

#[test]
fn the_configuration_shapes_each_verdict() {
    let scratch = catalog();
    let summary = |settings: &str| {
        scratch.write("crdvet.toml", settings);
        let report = scratch.run("bundle validate operators -o json").json();
        let passed = report["bundles"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|verdict| verdict["passed"] == true)
            .count();
        (passed, report["summary"]["bundles"].as_u64().unwrap())
    };
    assert_eq!(summary(""), (2, 3));
    assert_eq!(summary("exclude = ['operators/*/1.1.0']"), (2, 2));
    assert_eq!(summary("[levels]\nbundle-layout = 'warning'"), (3, 3));
    assert_eq!(
        summary("strict = true\noptional-validators = ['good-practices']"),
        (0, 3)
    );
}

#[test]
fn a_changed_file_stands_for_its_bundle() {
    let scratch = catalog();
    let checked = |files: &str| {
        let run = scratch.run(format!("bundle validate -o json --skip-unrelated {files}").trim());
        (
            run.status,
            run.json()["summary"]["bundles"].as_u64().unwrap(),
        )
    };
    let [good, bad] = ["1.0.0", "1.1.0"].map(|version| format!("operators/widget/{version}"));
    assert_eq!(
        checked(&format!(
            "{good}/manifests/widgets.crd.yaml README.md {good}/metadata/annotations.yaml"
        )),
        (0, 1)
    );
    assert_eq!(
        checked(&format!(
            "{good}/manifests/widgets.crd.yaml {bad}/manifests/widgets.crd.yaml"
        )),
        (1, 2)
    );
    assert_eq!(
        checked("README.md config/manifests/kustomization.yaml example.com/gone:1"),
        (0, 0)
    );
    assert_eq!(checked(""), (0, 0));
    let mut inside = scratch.command();
    inside.current_dir(scratch.path().join(bad).join("manifests"));
    assert_eq!(
        Run::of(inside.args(["bundle", "validate", "--skip-unrelated", "widgets.crd.yaml"])).status,
        1
    );
}

#[test]
fn previous_compares_with_the_release_before() {
    let scratch = example();
    scratch.copy("bundle", "old");
    let old_csv = CSV_FILE.replace("bundle/", "old/");
    edit(&scratch, &old_csv, "  replaces: widget.v1.0.0\n", "");
    edit(
        &scratch,
        &old_csv,
        "name: widget.v1.1.0",
        "name: widget.v1.0.0",
    );
    edit(&scratch, &old_csv, "version: 1.1.0", "version: 1.0.0");
    assert_eq!(
        scratch
            .run("bundle validate bundle --previous old --strict")
            .status,
        0
    );
    scratch.write(
        CRD_FILE,
        CRD.replace("minimum: 1", "minimum: 1\n                maximum: 5"),
    );
    let run = scratch.run("bundle validate bundle --previous old -o json");
    assert_eq!(
        (run.status, &run.json()["diagnostics"][0]["file"]),
        (1, &json!(CRD_FILE))
    );
    assert_eq!(
        scratch
            .run("bundle validate bundle old --previous old")
            .status,
        2
    );
}

#[test]
fn bad_arguments_get_one_message() {
    let scratch = example();
    scratch.write("empty/notes.txt", "");
    let arguments = [
        "bundel",
        "empty",
        "bundle/manifests",
        CSV_FILE,
        "bundle --select-optional name=hub",
        "bundle --optional-validators operator-hub",
        "bundle --optional-values k8s-version=latest",
        "bundle -o yaml",
    ];
    let transcript = |arguments| {
        format!(
            "$ {arguments}\n{}\n",
            scratch
                .run(&format!("bundle validate {arguments}"))
                .transcript()
        )
    };
    insta::assert_snapshot!(arguments.map(transcript).concat());
}
