//! `crdvet export`. `.ci/typescript` gives the TypeScript to the real compiler.

use std::fs;

use serde_json::{Value, json};

use crate::support::{BROKEN_CRD, CRD, Run, Scratch};

const WIDGET: &str = "out/example.com/widget_v1.json";

/// The files below a folder of the scratch folder.
fn listing(scratch: &Scratch, folder: &str) -> Vec<String> {
    let root = scratch.path().join(folder);
    let entries = walkdir::WalkDir::new(&root)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files
        .map(|entry| {
            entry
                .path()
                .strip_prefix(&root)
                .unwrap()
                .to_str()
                .unwrap()
                .replace('\\', "/")
        })
        .collect()
}

fn read(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path().join(name)).unwrap()
}

fn samples() -> Scratch {
    let scratch = Scratch::new(&[]);
    scratch.copy("export/crds", "crds");
    scratch
}

#[test]
fn a_validator_accepts_a_good_resource_and_rejects_bad_ones() {
    let scratch = samples();
    assert_eq!(scratch.run("export json-schema crds --out out").status, 0);
    assert_eq!(
        listing(&scratch, "out/tools.example.com"),
        [
            "gadget_v1.json",
            "gadget_v1alpha1.json",
            "old-gadget_v1-old.json"
        ]
    );
    let accepts = |file: &str, spec: Value| {
        let schema =
            serde_json::from_str(&read(&scratch, &format!("out/tools.example.com/{file}")))
                .unwrap();
        jsonschema::is_valid(
            &schema,
            &json!({"kind": "Gadget", "metadata": {"name": "a"}, "spec": spec}),
        )
    };
    let good = json!({"schedule": "a", "port": 80, "owner": null, "serial": 9007199254740993_u64, "plugin": {"b": 1}});
    assert!(accepts("gadget_v1.json", good));
    assert!(!accepts("gadget_v1.json", json!({})));
    assert!(!accepts(
        "gadget_v1.json",
        json!({"schedule": "a", "prot": 80})
    ));
    assert!(!accepts(
        "gadget_v1.json",
        json!({"schedule": "a", "serial": 9007199254740992_u64})
    ));
    assert!(accepts("old-gadget_v1-old.json", json!({"sizes": [1]})));
    assert!(!accepts("old-gadget_v1-old.json", json!({"sizes": ["a"]})));
    assert!(!accepts("old-gadget_v1-old.json", json!({"other": 1})));

    let keeping = read(&scratch, "crds/legacy.yaml") + "  preserveUnknownFields: true\n";
    scratch.write("crds/legacy.yaml", keeping);
    assert_eq!(scratch.run("export json-schema crds --out out").status, 0);
    assert!(accepts("old-gadget_v1-old.json", json!({"other": 1})));
}

#[test]
fn writes_typescript_and_its_declarations() {
    let scratch = samples();
    assert_eq!(scratch.run("export typescript crds --out out").status, 0);
    assert_eq!(
        scratch
            .run("export typescript crds --out out --declarations")
            .status,
        0
    );
    let shown = ["GadgetV1.ts", "GadgetV1alpha1.d.ts", "OldGadgetV1Old.d.ts"].map(|name| {
        format!(
            "--- {name}\n{}",
            read(&scratch, &format!("out/tools.example.com/{name}"))
        )
    });
    assert_eq!(listing(&scratch, "out").len(), 6);
    insta::assert_snapshot!(shown.concat());
}

#[test]
fn gives_the_same_bytes_however_the_crd_is_saved() {
    let scratch = Scratch::new(&[("crd.yaml", CRD)]);
    scratch.run("export json-schema crd.yaml --out out");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [serde_yaml::from_str::<Value>(CRD).unwrap()]});
    for text in [
        format!("\u{feff}{}", CRD.replace('\n', "\r\n")),
        list.to_string(),
    ] {
        let run = Run::of(
            scratch
                .command()
                .args("export json-schema - --out again".split(' '))
                .write_stdin(text),
        );
        assert_eq!(run.status, 0, "{}", run.transcript());
        assert_eq!(
            read(&scratch, "again/example.com/widget_v1.json"),
            read(&scratch, WIDGET)
        );
    }
}

#[test]
fn check_writes_nothing_and_names_what_is_stale() {
    let scratch = Scratch::new(&[("crd.yaml", CRD)]);
    let check = || scratch.run("export json-schema crd.yaml --out out --check --output json");
    let run = check();
    assert_eq!(
        (run.status, run.findings()),
        (1, vec![format!("error export-stale {WIDGET}:null")])
    );
    assert_eq!(
        run.json()["exports"],
        json!([{"file": WIDGET, "status": "missing", "source": "crd.yaml"}])
    );
    assert!(!scratch.path().join("out").exists());

    scratch.run("export json-schema crd.yaml --out out");
    scratch.write(WIDGET, read(&scratch, WIDGET).replace('\n', "\r\n"));
    scratch.write("out/example.com/other_v1.json", "{}");
    assert_eq!(check().status, 0);

    let before = read(&scratch, WIDGET);
    scratch.write("crd.yaml", CRD.replace("minimum: 1", "minimum: 0"));
    let run = check();
    assert_eq!(
        (run.status, &run.json()["exports"][0]["status"]),
        (1, &json!("stale"))
    );
    assert_eq!(read(&scratch, WIDGET), before);
}

#[test]
fn reports_the_file_of_a_removed_version_and_keeps_it() {
    let scratch = Scratch::new(&[("crd.yaml", &CRD.replace("name: v1", "name: v1beta1"))]);
    for (format, old) in [
        ("json-schema", "widget_v1beta1.json"),
        ("typescript", "WidgetV1beta1.ts"),
    ] {
        scratch.run(&format!("export {format} crd.yaml --out out"));
        scratch.write("new.yaml", CRD);
        for (flag, status, severity) in [("", 0, "warning"), (" --check", 1, "error")] {
            let run = scratch.run(&format!(
                "export {format} new.yaml --out out --output json{flag}"
            ));
            let finding = format!("{severity} export-leftover out/example.com/{old}:null");
            assert_eq!((run.status, run.findings()), (status, vec![finding]));
        }
    }
}

#[test]
fn rejects_an_invalid_crd_with_the_diagnostics_of_lint() {
    let scratch = Scratch::new(&[("bad.yaml", BROKEN_CRD)]);
    for format in ["json-schema", "typescript"] {
        let run = scratch.run(&format!("export {format} bad.yaml --out out --output json"));
        assert_eq!(
            (run.status, run.findings()),
            (1, scratch.run("lint bad.yaml -o json").findings())
        );
        assert!(!scratch.path().join("out").exists());
    }
}

#[test]
fn exports_the_valid_crds_beside_an_invalid_one() {
    let bad = CRD
        .replace("example.com", "example.org")
        .replace("type: boolean", "type: bool");
    let items = [&*bad, CRD].map(|text| serde_yaml::from_str::<Value>(text).unwrap());
    for text in [
        format!("{bad}---\n{CRD}"),
        json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string(),
    ] {
        let scratch = Scratch::new(&[("both.yaml", &text)]);
        assert_eq!(
            scratch.run("export json-schema both.yaml --out out").status,
            1
        );
        assert_eq!(listing(&scratch, "out"), ["example.com/widget_v1.json"]);
    }
}

#[test]
fn equal_copies_are_one_and_differing_ones_conflict() {
    let reordered = CRD.replace(
        "format: int32\n                minimum: 1",
        "minimum: 1\n                format: int32",
    );
    assert_ne!(reordered, CRD);
    let scratch = Scratch::new(&[("a.yaml", CRD), ("b.yaml", &reordered)]);
    let equal = scratch.run("export json-schema b.yaml a.yaml --out out");
    let again = scratch.run("export json-schema a.yaml b.yaml --out out");
    scratch.write("b.yaml", CRD.replace("minimum: 1", "minimum: 0"));
    let differing = scratch.run("export json-schema a.yaml b.yaml --out none");
    scratch.write("b.yaml", CRD.replace("example.com", "example.org"));
    let colliding =
        scratch.run("export typescript a.yaml b.yaml --out none --filename-format {Kind}");
    assert!(!scratch.path().join("none").exists());
    insta::assert_snapshot!(
        [equal, again, differing, colliding]
            .map(|run| run.transcript())
            .join("\n\n")
    );
}

#[test]
fn no_name_leads_out_of_the_folder() {
    for (from, to) in [
        ("example.com", "../x.com"),
        ("kind: Widget", "kind: ../../W"),
        ("name: v1", "name: ../../v1"),
    ] {
        let scratch = Scratch::new(&[("crd.yaml", &CRD.replace(from, to))]);
        assert_eq!(
            scratch.run("export json-schema crd.yaml --out out").status,
            1
        );
        assert_eq!(listing(&scratch, ""), ["crd.yaml"]);
    }
    let scratch = Scratch::new(&[("crd.yaml", CRD)]);
    for flags in ["--out . --filename-format .git/{kind}", "--out .git"] {
        assert_eq!(
            scratch
                .run(&format!("export json-schema crd.yaml {flags}"))
                .status,
            2
        );
        assert_eq!(listing(&scratch, ""), ["crd.yaml"]);
    }
    // No rule checks a chart's placeholder.
    let templated = CRD.replace("name: v1", "name: '../../../{{ .Values.version }}'");
    let scratch = Scratch::new(&[
        ("Chart.yaml", "name: a"),
        ("templates/crd.yaml", &templated),
    ]);
    let run = scratch.run("export json-schema . --out out --filename-format {version}");
    assert!(
        run.status == 2 && run.stderr.contains("cannot be part of a file's name"),
        "{}",
        run.transcript()
    );
}

#[cfg(unix)]
#[test]
fn no_link_leads_out_of_the_folder() {
    let scratch = Scratch::new(&[
        ("crd.yaml", CRD),
        ("mine/widget.json", "mine"),
        ("out/keep", ""),
    ]);
    std::os::unix::fs::symlink("../mine", scratch.path().join("out/example.com")).unwrap();
    std::os::unix::fs::symlink(
        "../mine/widget.json",
        scratch.path().join("out/widget.json"),
    )
    .unwrap();
    let run = scratch.run("export json-schema crd.yaml --out out");
    assert!(
        run.status == 2 && run.stderr.contains("is a link"),
        "{}",
        run.transcript()
    );
    assert_eq!(
        scratch
            .run("export json-schema crd.yaml --out out --filename-format {kind}")
            .status,
        0
    );
    assert!(read(&scratch, "out/widget.json").contains("replicas"));
    assert_eq!(listing(&scratch, "mine"), ["widget.json"]);
    assert_eq!(read(&scratch, "mine/widget.json"), "mine");
}

#[test]
fn says_why_it_cannot_export() {
    let scratch = Scratch::new(&[("crd.yaml", CRD), ("pod.yaml", "apiVersion: v1\nkind: Pod")]);
    let runs = [
        "pod.yaml --out out",
        "crd.yaml gone.yaml --out out",
        "crd.yaml --out pod.yaml",
        "crd.yaml --out out --filename-format ../{kind}",
        "crd.yaml --out out --filename-format {name}",
    ];
    let transcripts = runs.map(|arguments| {
        scratch
            .run(&format!("export json-schema {arguments}"))
            .transcript()
    });
    assert_eq!(listing(&scratch, ""), ["crd.yaml", "pod.yaml"]);
    insta::assert_snapshot!(transcripts.join("\n\n"));
}

#[test]
fn follows_the_configuration() {
    let old = CRD.replace("minimum: 1", "minimum: 0");
    let scratch = Scratch::new(&[
        ("crd.yaml", &format!("{CRD}extra: 1\n")),
        ("old/crd.yaml", &old),
    ]);
    scratch.write(
        "crdvet.toml",
        "exclude = ['old']\n[levels]\nunknown-field = 'off'",
    );
    let run = scratch.run("export json-schema . --out out");
    assert_eq!(run.status, 0, "{}", run.transcript());
    assert!(read(&scratch, WIDGET).contains("\"minimum\": 1"));
}
