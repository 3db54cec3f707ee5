//! Findings in a generated CRD, shown at their Go lines by each command and in each format.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Run, Scratch, testdata};

const CRD: &str = "config/crd/example.com_gadgets.yaml";
const TYPES: &str = "api/v1/gadget_types.go";
const SHARED: &str = "api/common/types.go";

/// Its CRD is what controller-gen writes from its types, with one mistake in a CEL rule.
fn operator() -> Scratch {
    let scratch = Scratch::new(&[]);
    scratch.copy("operator", ".");
    scratch
}

fn read(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path().join(name)).unwrap()
}

#[track_caller]
fn edit(scratch: &Scratch, name: &str, from: &str, to: &str) {
    assert!(read(scratch, name).contains(from), "{from}");
    scratch.write(name, read(scratch, name).replace(from, to));
}

fn fixed() -> Scratch {
    let scratch = operator();
    for name in [CRD, TYPES] {
        edit(&scratch, name, "replica ==", "replicas ==");
    }
    scratch
}

fn at(file: &str, line: usize, column: usize) -> Value {
    json!({"file": file, "line": line, "column": column})
}

fn typo() -> Value {
    at(TYPES, 20, 75)
}

fn source_of(run: &Run, rule: &str) -> Value {
    let report = run.json();
    let found = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["rule"] == rule);
    found.unwrap_or_else(|| panic!("no {rule} in {report:#}"))["source"].clone()
}

#[test]
fn lint_shows_the_go_line_in_each_format() {
    let scratch = operator();
    let transcripts = ["text", "github", "gitlab", "junit", "short"]
        .map(|format| scratch.run(&format!("lint . -o {format}")).transcript());
    assert_snapshot!(transcripts.join("\n\n"));

    let found = &scratch.run("lint . -o json").json()["diagnostics"][0];
    assert_eq!(
        (&found["file"], &found["line"], &found["source"]),
        (&json!(CRD), &json!(101), &typo())
    );
    let result = &scratch.run("lint . -o sarif").json()["runs"][0]["results"][0];
    for (key, file, line) in [("locations", TYPES, 20), ("relatedLocations", CRD, 101)] {
        let place = &result[key][0]["physicalLocation"];
        assert_eq!(
            (
                &place["artifactLocation"]["uri"],
                &place["region"]["startLine"]
            ),
            (&json!(file), &json!(line))
        );
    }
}

#[test]
fn fingerprints_do_not_rest_on_the_go() {
    let scratch = operator();
    let fingerprints = || {
        let [gitlab, sarif] =
            ["gitlab", "sarif"].map(|format| scratch.run(&format!("lint . -o {format}")).json());
        [
            gitlab[0]["fingerprint"].to_string(),
            sarif["runs"][0]["results"][0]["partialFingerprints"].to_string(),
        ]
    };
    let with_go = fingerprints();
    fs::remove_dir_all(scratch.path().join("api")).unwrap();
    assert_eq!(
        source_of(&scratch.run("lint . -o json"), "cel-type"),
        Value::Null
    );
    assert_eq!(with_go, fingerprints());
}

#[test]
fn the_go_file_is_named_from_the_working_folder() {
    let scratch = operator();
    let below = Run::of(
        scratch
            .command()
            .current_dir(scratch.path().join("config"))
            .args(["lint", ".", "-ojson"]),
    );
    assert_eq!(source_of(&below, "cel-type")["file"], format!("../{TYPES}"));
    let piped = Run::of(
        scratch
            .command()
            .args(["lint", "-", "-ojson"])
            .write_stdin(read(&scratch, CRD)),
    );
    assert_eq!(source_of(&piped, "cel-type"), typo());
}

#[test]
fn a_related_place_has_its_own_go_line() {
    let scratch = fixed();
    edit(&scratch, SHARED, "default=1", "default=0");
    edit(&scratch, CRD, "default: 1", "default: 0");
    let found = &scratch.run("lint . -o json").json()["diagnostics"][0];
    assert_eq!(
        [&found["source"], &found["related"][0]["source"]],
        [&at(SHARED, 11, 5), &at(SHARED, 10, 5)]
    );
}

#[test]
fn diff_shows_the_new_sides_go_line() {
    let scratch = fixed();
    let old = read(&scratch, CRD).replace("maxLength: 15", "maxLength: 63");
    scratch.write(
        "old.yaml",
        old.replace(
            "              mode:\n",
            "              gone: {type: string}\n              mode:\n",
        ),
    );
    let run = scratch.run("diff old.yaml config -o json");
    let found = run.json()["diagnostics"].as_array().unwrap().clone();
    assert_eq!(
        Vec::from_iter(found.iter().map(|finding| &finding["source"])),
        [&at(TYPES, 17, 2), &at(SHARED, 16, 5)]
    );
    assert!(
        found
            .iter()
            .all(|finding| finding["related"][0].get("source").is_none())
    );

    scratch.write("other.yaml", old.replace("example.com", "example.org"));
    assert_eq!(
        source_of(
            &scratch.run("diff config other.yaml -o json"),
            "crd-removed"
        ),
        Value::Null
    );
}

#[test]
fn coverage_lists_the_markers_of_untested_rules() {
    let scratch = fixed();
    let sample = "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}, spec: {mode: 'on', replicas: 1}}";
    scratch.write("valid/a.yaml", sample);
    let command = "test config --valid valid --coverage";
    assert!(
        scratch
            .run(command)
            .stdout
            .starts_with(&format!("{TYPES}:20: no test fails"))
    );
    let untested = &scratch.run(&format!("{command} -o json")).json()["coverage"]["untested"][0];
    assert_eq!(
        (&untested["file"], &untested["source"]),
        (&json!(CRD), &at(TYPES, 20, 45))
    );
}

fn bundle_files() -> [(&'static str, String); 4] {
    let example = |path| {
        (
            path,
            fs::read_to_string(testdata("bundle").join(path)).unwrap(),
        )
    };
    [
        example("manifests/widget.clusterserviceversion.yaml"),
        example("manifests/widgets.crd.yaml"),
        example("metadata/annotations.yaml"),
        ("manifests/gadgets.yaml", read(&operator(), CRD)),
    ]
}

#[test]
fn a_bundle_in_the_repository_has_go_lines() {
    let scratch = operator();
    for (name, text) in bundle_files().iter() {
        scratch.write(&format!("bundle/{name}"), text);
    }
    assert_eq!(
        source_of(&scratch.run("bundle validate bundle -o json"), "cel-type"),
        typo()
    );
}

#[cfg(unix)]
#[test]
fn an_image_has_go_lines_only_with_a_source_folder() {
    use crate::images::support::{TestImage, tar};
    let scratch = operator();
    scratch.write(
        "image.tar",
        TestImage::new(&[tar(&bundle_files())], &Value::Null).saved("gadget:v1"),
    );
    let command = "bundle validate --tag docker-archive:image.tar -o json";
    assert_eq!(source_of(&scratch.run(command), "cel-type"), Value::Null);
    assert_eq!(
        source_of(
            &scratch.run(&format!("{command} --source-dir bundle")),
            "cel-type"
        ),
        typo()
    );
}

#[test]
fn a_go_file_past_the_limit_leaves_the_finding_at_its_yaml_line() {
    let scratch = operator();
    scratch.write(TYPES, read(&scratch, TYPES) + &"\n".repeat(2 << 20));
    let run = scratch.run("lint . -o json");
    assert_eq!((run.status, source_of(&run, "cel-type")), (1, Value::Null));
}
