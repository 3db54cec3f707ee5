//! `crdvet diff`: its sides, its reports and its exit status.

use std::process::Command;

use serde_json::json;

use crate::support::{BROKEN_CRD, CRD, Run, Scratch};

const OLD: &str = include_str!("../../testdata/diff/old.yaml");
const NEW: &str = include_str!("../../testdata/diff/new.yaml");

fn both() -> Scratch {
    Scratch::new(&[("old.yaml", OLD), ("new.yaml", NEW)])
}

fn rules(run: &Run) -> Vec<String> {
    run.findings()
        .iter()
        .map(|finding| finding.split(' ').nth(1).unwrap().to_owned())
        .collect()
}

const BREAKS: [&str; 3] = ["field-removed", "bound-tightened", "enum-tightened"];

#[test]
fn text() {
    insta::assert_snapshot!(both().run("diff old.yaml new.yaml").transcript());
}

#[test]
fn json_has_both_lines_the_witness_and_the_counts() {
    let scratch = both();
    let report = scratch.run("diff -o json old.yaml new.yaml").json();
    let bound = &report["diagnostics"][1];
    assert_eq!(
        (&bound["file"], &bound["line"]),
        (&json!("new.yaml"), &json!(25))
    );
    assert_eq!(
        (&bound["related"][0]["file"], &bound["related"][0]["line"]),
        (&json!("old.yaml"), &json!(26))
    );
    assert_eq!(
        report["diagnostics"][2]["statusWitness"]["status"],
        json!({"phase": "Failed"})
    );
    assert_eq!(
        report["crds"],
        json!([{"name": "widgets.example.com", "change": "changed", "compared": true, "errors": 3, "warnings": 0}])
    );
    scratch.write("witness.json", bound["witness"].to_string());
    assert_eq!(
        ["old", "new"].map(|side| scratch
            .run(&format!("lint witness.json --crds {side}.yaml"))
            .status),
        [0, 1]
    );
    assert_eq!(scratch.run("diff new.yaml old.yaml").status, 0);
}

#[test]
fn folders_pair_crds_by_name_and_report_each_change_once() {
    let gadgets = OLD.replace("idget", "adget");
    let scratch = Scratch::new(&[
        ("old/all.yaml", &format!("{OLD}---\n{gadgets}")),
        ("new/a/widgets.yaml", NEW),
        ("new/b/widgets.yaml", NEW),
        (
            "new/things.yaml",
            &OLD.replace("widget", "thing").replace("Widget", "Thing"),
        ),
        ("new/notes.yaml", "not: [a manifest"),
    ]);
    let run = scratch.run("diff -o json old new");
    assert_eq!(rules(&run), [&BREAKS[..], &["crd-removed"]].concat());
    let changes: Vec<_> = run.json()["crds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|crd| crd["change"].clone())
        .collect();
    assert_eq!(changes, ["added", "removed", "changed"]);
}

#[test]
fn a_crd_that_cannot_be_read_is_not_called_removed() {
    let scratch = Scratch::new(&[
        ("old/a.yaml", OLD),
        ("new/a.yaml", &format!("{OLD}  oops: [")),
        ("typo.yaml", &OLD.replace("k8s.io/v1", "k8s.io/v2")),
    ]);
    assert_eq!(rules(&scratch.run("diff -o json old new")), ["syntax"]);
    assert_eq!(
        rules(&scratch.run("diff -o json old typo.yaml")),
        ["crd-api-version"]
    );
}

#[test]
fn an_invalid_side_is_named() {
    let scratch = both();
    scratch.write("quoted.yaml", OLD.replace("maximum: 10", "maximum: '5'"));
    assert!(
        scratch
            .run("diff quoted.yaml old.yaml")
            .stderr
            .contains("in `quoted.yaml` is not valid")
    );
    assert_eq!(scratch.run("diff old.yaml quoted.yaml").status, 1);
}

#[test]
fn a_file_as_windows_saves_it_and_standard_input_are_sides_like_any() {
    let scratch = both();
    let utf16 = format!("\u{feff}{}", OLD.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    scratch.write("saved.yaml", utf16);
    assert_eq!(
        rules(&Run::of(
            scratch
                .command()
                .args(["diff", "-ojson", "saved.yaml", "-"])
                .write_stdin(NEW)
        )),
        BREAKS
    );
}

#[test]
fn a_csv_can_supply_the_conversion_webhook() {
    const ANYTHING: &str = "{type: object, x-kubernetes-preserve-unknown-fields: true}";
    let scratch = Scratch::new(&[]);
    let moved = format!(
        "{}    - {{name: v2, served: true, storage: true, schema: {{openAPIV3Schema: {ANYTHING}}}}}\n",
        OLD.replace("storage: true", "storage: false")
    );
    for (side, crd) in [("old", OLD), ("new", &moved)] {
        scratch.copy("bundle", side);
        scratch.write(&format!("{side}/manifests/widgets.crd.yaml"), crd);
    }
    assert_eq!(
        rules(&scratch.run("diff -o json old new")),
        ["conversion-missing"]
    );
    let csv = json!({"apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion",
        "spec": {"webhookdefinitions": [{"conversionCRDs": ["widgets.example.com"]}]}});
    scratch.write(
        "new/manifests/widget.clusterserviceversion.yaml",
        csv.to_string(),
    );
    assert_eq!(scratch.run("diff --strict old new").status, 0);
}

#[test]
fn an_image_is_a_side() {
    let tar = |files: &[(&str, &[u8])]| {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, bytes) in files {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            archive.append_data(&mut header, name, *bytes).unwrap();
        }
        archive.into_inner().unwrap()
    };
    let layer = tar(&[("manifests/widgets.yaml", OLD.as_bytes())]);
    let digest: String = <sha2::Sha256 as sha2::Digest>::digest(&layer)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let config = json!({"os": "linux", "architecture": "amd64", "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{digest}")]}}).to_string();
    let manifest = br#"[{"Config": "config.json", "Layers": ["layer.tar"]}]"#;
    let scratch = both();
    scratch.write(
        "old.tar",
        tar(&[
            ("manifest.json", manifest),
            ("config.json", config.as_bytes()),
            ("layer.tar", &layer),
        ]),
    );
    let run = scratch.run("diff -o json docker-archive:old.tar new.yaml");
    assert_eq!(rules(&run), BREAKS, "{}", run.transcript());
}

#[test]
fn against_reads_the_old_side_from_git() {
    let gadgets = OLD.replace("idget", "adget");
    let scratch = Scratch::new(&[
        ("config/crd/my widgets.yaml", OLD),
        ("config/crd/gadgets.yaml", &gadgets),
        ("vendor/a.yaml", BROKEN_CRD),
    ]);
    for arguments in [
        "init -q",
        "add .",
        "-c user.name=a -c user.email=a@example.com commit -qm first",
    ] {
        let mut git = Command::new("git");
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(scratch.path());
        assert!(git.args(arguments.split(' ')).status().unwrap().success());
    }
    assert_eq!(scratch.run("diff --against HEAD .").status, 0);
    scratch.write("config/crd/my widgets.yaml", NEW);
    scratch.write(
        "config/crd/things.yaml",
        CRD.replace("widget", "thing").replace("Widget", "Thing"),
    );
    std::fs::remove_file(scratch.path().join("config/crd/gadgets.yaml")).unwrap();
    let run = scratch.run("diff -o json --against HEAD config");
    assert_eq!(rules(&run), [&["crd-removed"], &BREAKS[..]].concat());
    assert_eq!(
        run.json()["diagnostics"][1]["related"][0]["file"],
        "HEAD:config/crd/my widgets.yaml"
    );
    assert_eq!(
        rules(&scratch.run("diff -o json --against HEAD config/crd/gadgets.yaml")),
        ["crd-removed"]
    );
    assert_eq!(
        scratch
            .run("diff --against HEAD config/crd/things.yaml")
            .status,
        0
    );
    let below = Run::of(
        scratch
            .command()
            .current_dir(scratch.path().join("vendor"))
            .args([
                "diff",
                "-ojson",
                "--against",
                "HEAD",
                "../config/crd/my widgets.yaml",
            ]),
    );
    assert_eq!(rules(&below), BREAKS);
    for (arguments, message) in [
        ("nope config", "git knows no revision `nope`"),
        ("HEAD nope", "does not exist, here or in `HEAD`"),
    ] {
        let run = scratch.run(&format!("diff --against {arguments}"));
        assert!(
            run.status == 2 && run.stderr.contains(message),
            "{}",
            run.transcript()
        );
    }
}

#[test]
fn resources_names_those_that_break() {
    let scratch = both();
    let widget = |name, spec, phase| {
        let metadata = json!({"name": name, "namespace": "shop", "resourceVersion": "7"});
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec, "status": {"phase": phase}})
    };
    let items = [
        widget("fine", json!({"image": "a", "unknown": 1}), "Ready"),
        widget("large", json!({"image": "a", "replicas": 8}), "Ready"),
        widget("red", json!({"image": "a", "colour": "red"}), "Ready"),
        widget("failed", json!({"image": "a"}), "Failed"),
        widget("already-bad", json!({"replicas": 8}), "Ready"),
    ];
    scratch.write(
        "dump.json",
        format!(
            "{:#}",
            json!({"apiVersion": "v1", "kind": "List", "items": items})
        ),
    );
    let run = scratch.run("diff -o json old.yaml new.yaml --resources dump.json");
    let report = run.json();
    let broken = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["rule"] == "resource-breaks");
    assert_eq!(
        broken
            .map(|found| found["message"].as_str().unwrap())
            .collect::<Vec<_>>(),
        [
            "Widget `shop/large` will be rejected: `spec.replicas` is 8, but must be at most 5",
            "Widget `shop/red` will lose `spec.colour`",
            "Widget `shop/failed` will be rejected: `status.phase` is `Failed`, but must be `Ready`",
        ]
    );
    assert!(
        run.stderr.contains("already reject 1 resource"),
        "{}",
        run.stderr
    );

    let text = scratch
        .run("diff old.yaml new.yaml --resources dump.json")
        .stdout;
    let start = "resources: the upgrade breaks 3 of 4 resources that the old CRDs accept\n\nerror[resource-breaks]";
    assert!(text.starts_with(start), "{text}");
    scratch.write("fine.json", items[0].to_string());
    let text = scratch
        .run("diff old.yaml new.yaml --resources fine.json")
        .stdout;
    assert!(
        text.starts_with("resources: the upgrade breaks none of 1 "),
        "{text}"
    );
}

#[test]
fn what_cannot_be_compared_exits_with_2() {
    let scratch = both();
    scratch.write("empty.yaml", "");
    for (arguments, message) in [
        ("old.yaml", "needs two paths"),
        ("old.yaml gone/new.yaml", "`gone/new.yaml` does not exist"),
        ("empty.yaml new.yaml", "there is no CRD in `empty.yaml`"),
        ("- -", "only once"),
        (
            "old.yaml new.yaml --resources gone",
            "`gone` does not exist",
        ),
    ] {
        let run = scratch.run(&format!("diff -o json {arguments}"));
        assert!(
            run.status == 2 && run.stderr.contains(message) && run.json()["passed"] == false,
            "{}",
            run.transcript()
        );
    }
}
