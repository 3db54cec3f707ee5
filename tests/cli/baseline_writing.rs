//! `--write-baseline` removes only what the run could have reported, and damages nothing.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Run, Scratch, VOLUME_CRD, volume};

const BAD_SERVICE: &str =
    "---\n{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 99999}]}}\n";

fn entries(scratch: &Scratch) -> Vec<Value> {
    let baseline: Value = serde_json::from_str(&scratch.read("b.json")).unwrap();
    baseline["findings"].as_array().unwrap().clone()
}

fn repository() -> Scratch {
    let test = |name: &str, size: u32| json!({"name": name, "initial": {"spec": {"size": size}}});
    let suite = json!({"crdName": "volumes.example.com", "tests": {"onCreate": [test("first", 9), test("second", 1)]}});
    let config_map = |value: &str| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, immutable: true, data: {{a: {value}}}}}"
        )
    };
    let scratch = Scratch::new(&[
        ("crd.yaml", VOLUME_CRD),
        (
            "twice.yaml",
            &VOLUME_CRD.replace("  scope:", "  group: example.com\n  scope:"),
        ),
        ("mixed.yaml", &(volume("name: a", "size: 9") + BAD_SERVICE)),
        ("old.yaml", &volume("name: a", "zone: a")),
        ("new.yaml", &volume("name: a", "zone: b")),
        ("old-map.yaml", &config_map("a")),
        ("new-map.yaml", &config_map("b")),
        ("suite.yaml", &suite.to_string()),
        (
            "job.yaml",
            "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}",
        ),
    ]);
    for (bundle, value) in [("previous", "a"), ("bundle", "b")] {
        scratch.copy("bundle", bundle);
        scratch.write(&format!("{bundle}/manifests/map.yaml"), config_map(value));
    }
    scratch
}

#[test]
fn a_narrower_run_keeps_the_entries_of_a_wider_one() {
    let mixed = "lint mixed.yaml --crds crd.yaml --builtin";
    for (wider, narrower) in [
        (mixed, "lint mixed.yaml --crds crd.yaml"),
        (mixed, "lint mixed.yaml --builtin"),
        (
            mixed,
            "lint mixed.yaml --builtin --require-crds example.com",
        ),
        (
            "lint new.yaml --crds crd.yaml --old old.yaml",
            "lint new.yaml --crds crd.yaml",
        ),
        (
            "lint new-map.yaml --builtin --old old-map.yaml",
            "lint new-map.yaml --builtin",
        ),
        (
            "test suite.yaml --crds crd.yaml",
            "test suite.yaml --crds crd.yaml --filter second",
        ),
        ("lint twice.yaml", "diff twice.yaml twice.yaml"),
        (
            "bundle validate bundle --previous previous",
            "bundle validate bundle",
        ),
    ] {
        // An entry need not say which flags it was written with.
        for keeps_flags in [true, false] {
            let scratch = repository();
            assert_eq!(scratch.run(wider).status, 1, "{wider}");
            scratch.run(&format!("{wider} --write-baseline b.json"));
            if !keeps_flags {
                scratch.write(
                    "b.json",
                    scratch.read("b.json").replace(r#","with":["--old"]"#, ""),
                );
            }
            assert_eq!(
                scratch
                    .run(&format!("{narrower} --write-baseline b.json"))
                    .status,
                0,
                "{narrower}"
            );
            let run = scratch.run(&format!("{wider} --baseline b.json"));
            assert_eq!(run.status, 0, "after `{narrower}`: {}", run.transcript());
        }
    }
}

#[test]
fn an_entry_is_removed_only_by_a_run_for_the_same_kubernetes_version() {
    let scratch = repository();
    scratch.run("lint job.yaml --builtin --kube-version 1.30 --write-baseline b.json");
    assert_eq!(entries(&scratch)[0]["with"], json!(["--kube-version 1.30"]));
    scratch.write(
        "job.yaml",
        scratch.read("job.yaml").replace("v1beta1", "v1"),
    );
    scratch.run("lint job.yaml --builtin --kube-version 1.24 --write-baseline b.json");
    assert_eq!(entries(&scratch).len(), 1);
    scratch.run("lint job.yaml --builtin --kube-version 1.30 --write-baseline b.json");
    assert_eq!(entries(&scratch).len(), 0);
}

#[test]
fn a_pipe_removes_only_the_entries_of_its_own_objects() {
    let scratch = repository();
    let write = |name: &str, size: u32| {
        let resource = volume(&format!("name: {name}"), &format!("size: {size}"));
        scratch.pipe(&resource, "lint - --crds crd.yaml --write-baseline b.json");
        entries(&scratch)
            .iter()
            .map(|entry| entry["object"].clone())
            .collect::<Vec<_>>()
    };
    write("a", 9);
    assert_eq!(write("b", 8), ["Volume/a", "Volume/b"]);
    assert_eq!(write("a", 1), ["Volume/b"]);
}

#[test]
fn the_entries_of_a_deleted_object_or_file_go_once_a_run_has_looked_for_it() {
    let [a, b] = ["name: a", "name: b"].map(|name| volume(name, "size: 9"));
    let scratch = Scratch::new(&[
        ("crd.yaml", VOLUME_CRD),
        ("apps/a.yaml", &format!("{a}{b}")),
    ]);
    let write = |paths: &str| {
        scratch.run(&format!("lint {paths} --write-baseline b.json"));
        entries(&scratch).len()
    };
    assert_eq!(write("."), 2);
    // The object may still be in the document that does not parse. The syntax error is a third
    // entry.
    scratch.write("apps/a.yaml", format!("{a}{b} x: y: z\n"));
    assert_eq!(write("."), 3);
    scratch.write("apps/a.yaml", &a);
    assert_eq!(write("."), 1);
    fs::remove_dir_all(scratch.path().join("apps")).unwrap();
    assert_eq!(write("crd.yaml"), 1);
    assert_eq!(write("."), 0);
}

#[test]
fn runs_that_write_at_once_lose_nothing() {
    const RUNS: usize = 6;
    let scratch = Scratch::new(&[("crd.yaml", VOLUME_CRD)]);
    let resources: String = (0..100)
        .map(|number| volume(&format!("name: r{number}"), "size: 9"))
        .collect();
    let mut children = Vec::new();
    for part in 0..RUNS {
        scratch.write(&format!("{part}.yaml"), &resources);
        let mut command = Command::new(env!("CARGO_BIN_EXE_crdvet"));
        command
            .args(format!("lint {part}.yaml --crds crd.yaml --write-baseline b.json").split(' '));
        children.push(
            command
                .current_dir(scratch.path())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
    }
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(entries(&scratch).len(), RUNS * 100);
    assert_eq!(
        fs::read_dir(scratch.path()).unwrap().count(),
        RUNS + 2,
        "no other file is left behind"
    );
}

#[cfg(unix)]
#[test]
fn the_file_keeps_its_mode_and_nothing_but_a_file_is_replaced() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    let scratch = repository();
    let path = |name: &str| scratch.path().join(name);
    let write =
        |name: &str| scratch.run(&format!("lint crd.yaml mixed.yaml --write-baseline {name}"));
    scratch.write("b.json", "");
    fs::set_permissions(path("b.json"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("b.json", path("link.json")).unwrap();
    assert_eq!(write("link.json").status, 0);
    assert_eq!(entries(&scratch).len(), 1);
    assert_eq!(
        fs::metadata(path("b.json")).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert!(path("link.json").is_symlink());

    assert!(
        Command::new("mkfifo")
            .arg(path("pipe"))
            .status()
            .unwrap()
            .success()
    );
    for name in ["pipe", "bundle", "-"] {
        let run = write(name);
        assert!(
            run.status == 2 && run.stderr.contains("not a regular file"),
            "{}",
            run.transcript()
        );
    }
    assert!(fs::metadata(path("pipe")).unwrap().file_type().is_fifo());
}

#[test]
fn of_more_findings_than_an_entry_hides_the_last_is_reported_on_any_number_of_threads() {
    // The padding spreads the documents over several batches.
    let one = volume(
        &format!(
            "generateName: a-, annotations: {{pad: {}}}",
            "x".repeat(4000)
        ),
        "size: 9",
    );
    let scratch = Scratch::new(&[("crd.yaml", VOLUME_CRD), ("a.yaml", &one.repeat(300))]);
    scratch.run("lint a.yaml --crds crd.yaml --write-baseline b.json");
    scratch.write("a.yaml", one.repeat(301));
    for threads in ["1", "4", "8"] {
        let arguments = "lint a.yaml --crds crd.yaml --baseline b.json -o json".split(' ');
        let run = Run::of(
            scratch
                .command()
                .env("RAYON_NUM_THREADS", threads)
                .args(arguments),
        );
        assert_eq!(run.findings(), ["error resource-value a.yaml:1505"]);
    }
}

#[test]
fn a_document_whose_syntax_error_is_hidden_still_counts_as_skipped() {
    let scratch = Scratch::new(&[
        ("crd.yaml", VOLUME_CRD),
        ("a.yaml", &volume("name: a", "zone: \"x")),
    ]);
    scratch.run("lint . --write-baseline b.json");
    scratch.write("off.toml", "[levels]\nsyntax = 'off'");
    for flags in [
        "--baseline b.json",
        "--config off.toml",
        "--baseline b.json --kube-version 1.30..1.34",
    ] {
        let run = scratch.run(&format!("lint . {flags}"));
        assert!(
            run.status == 0 && run.stdout.contains("skipped 1 unparsable document"),
            "{}",
            run.transcript()
        );
    }
}
