//! `--output-file` overwrites the last report, and never an input.

use crate::support::{Scratch, VOLUME_CRD, volume};

#[test]
fn an_input_is_not_overwritten() {
    let scratch = Scratch::new(&[
        ("crds/crd.yaml", VOLUME_CRD),
        ("apps/a.yaml", &volume("name: a", "size: 9")),
        ("apps/broken.yaml", &volume("name: b", "size: [")),
        ("notes.txt", "not YAML: at: all"),
        ("crdvet.toml", "crds = ['crds']"),
    ]);
    scratch.copy("bundle", "bundle");
    scratch.copy("catalog/good", "catalog");
    scratch.copy("suites", "suites");
    scratch.run("lint apps --write-baseline known.json");
    for (command, input) in [
        ("lint apps/a.yaml", "apps/../apps/a.yaml"),
        ("lint notes.txt", "notes.txt"),
        ("lint apps", "apps/a.yaml"),
        ("lint apps", "apps/broken.yaml"),
        ("lint apps", "crds/crd.yaml"),
        ("lint apps", "crdvet.toml"),
        ("lint apps --baseline known.json", "known.json"),
        ("lint gone.yaml apps", "apps/a.yaml"),
        ("diff crds crds", "crds/crd.yaml"),
        ("test suites", "suites/volumes.suite.yaml"),
        ("bundle validate bundle", "bundle/metadata/annotations.yaml"),
        ("catalog validate catalog", "catalog/lamp/catalog.yaml"),
    ] {
        let before = scratch.read(input);
        let run = scratch.run(&format!("{command} --output json --output-file {input}"));
        assert!(
            run.status == 2 && run.stderr.contains("would overwrite the input"),
            "{}",
            run.transcript()
        );
        assert_eq!(run.json()["passed"], false);
        assert_eq!(scratch.read(input), before);
    }
    assert_eq!(
        scratch
            .run("lint apps --write-baseline new.json --output-file new.json")
            .status,
        2
    );
}

#[test]
fn the_last_report_is_overwritten_though_it_lies_among_the_inputs() {
    let scratch = Scratch::new(&[
        ("crd.yaml", VOLUME_CRD),
        ("a.yaml", &volume("name: a", "size: 9")),
    ]);
    for format in [
        "json",
        "sarif",
        "gitlab",
        "json-alpha1",
        "junit",
        "github",
        "short",
        "text",
        "json",
    ] {
        let run = scratch.run(&format!(
            "lint . --output {format} --output-file report.json"
        ));
        assert!(
            run.stdout.contains("failed with 1 error:"),
            "{format}: {}",
            run.transcript()
        );
    }
}
