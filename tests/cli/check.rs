//! `crdvet check`, and the other ways in which a command looks at a whole repository.

use crate::support::{CRD, Run, Scratch, VOLUME_CRD, git, volume};

const CSV: &str = "bundle/manifests/widget.clusterserviceversion.yaml";
const MAP: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true, data: {a: b}}";
const PARTIAL_DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager}
spec:
  template:
    spec:
      containers: [{name: manager, args: [--debug]}]
";

/// Has one good thing of each sort.
fn repository() -> Scratch {
    let scratch = Scratch::new(&[("config/crd/widgets.yaml", CRD), ("config/map.yaml", MAP)]);
    scratch.copy("bundle", "bundle");
    scratch.copy("suites", "suites");
    scratch.copy("catalog/good", "catalog");
    scratch
}

fn commit(scratch: &Scratch) {
    git(scratch, ".", &["init", "add .", "commit -m old"]);
}

fn replace(scratch: &Scratch, file: &str, old: &str, new: &str) {
    let text = scratch.read(file);
    assert!(text.contains(old), "{file} lacks `{old}`");
    scratch.write(file, text.replace(old, new));
}

/// Returns "rule file" for each error.
fn errors(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let mut errors = Vec::new();
    for finding in scratch
        .run(&format!("{arguments} --output json"))
        .findings()
    {
        if let Some(error) = finding.strip_prefix("error ") {
            errors.push(error.split(':').next().unwrap().to_owned());
        }
    }
    errors
}

#[test]
fn finds_each_sort_of_thing_and_says_what_it_left_out() {
    insta::assert_snapshot!(repository().run("check").transcript());
}

#[test]
fn finds_a_fault_in_each_sort_of_thing() {
    let scratch = repository();
    replace(&scratch, CSV, "version: 1.1.0", "version: one");
    replace(
        &scratch,
        "catalog/lamp/catalog.yaml",
        "defaultChannel: ",
        "defaultChannel: no-",
    );
    replace(
        &scratch,
        "config/crd/widgets.yaml",
        "type: boolean",
        "type: bool",
    );
    replace(&scratch, "config/map.yaml", "a: b", "a: 1");
    replace(
        &scratch,
        "suites/volumes.crd.yaml",
        "self == oldSelf",
        "self == self",
    );
    scratch.write("volume.yaml", volume("name: a", "colour: red"));
    let files: Vec<_> = errors(&scratch, "check")
        .iter()
        .map(|error| error.split(' ').nth(1).unwrap().to_owned())
        .collect();
    for file in [
        CSV,
        "catalog/lamp/catalog.yaml",
        "config/crd/widgets.yaml",
        "config/map.yaml",
        "suites/volumes.suite.yaml",
        "volume.yaml",
    ] {
        assert!(
            files.iter().any(|found| found == file),
            "{file} is not in {files:?}"
        );
    }
}

#[test]
fn a_fault_in_a_crd_that_a_suite_tests_is_reported_once() {
    let scratch = repository();
    replace(
        &scratch,
        "suites/volumes.crd.yaml",
        "self == oldSelf",
        "self == oldSelve",
    );
    let errors = errors(&scratch, "check");
    assert_eq!(
        errors
            .iter()
            .filter(|error| error.ends_with("volumes.crd.yaml"))
            .count(),
        1,
        "{errors:?}"
    );
}

#[test]
fn against_a_revision_it_checks_crd_changes_updates_and_upgrades() {
    let scratch = repository();
    commit(&scratch);
    assert_eq!(scratch.run("check --against HEAD").status, 0);

    replace(&scratch, "config/map.yaml", "a: b", "a: c");
    for crd in [
        "config/crd/widgets.yaml",
        "bundle/manifests/widgets.crd.yaml",
    ] {
        replace(
            &scratch,
            crd,
            "minimum: 1",
            "minimum: 1\n                maximum: 5",
        );
    }
    assert_eq!(errors(&scratch, "check"), [""; 0]);
    assert_eq!(
        errors(&scratch, "check --against HEAD"),
        [
            "bound-tightened bundle/manifests/widgets.crd.yaml",
            "bound-tightened config/crd/widgets.yaml",
            "builtin-immutable config/map.yaml"
        ]
    );
}

#[test]
fn a_folder_with_nothing_to_check_does_not_pass() {
    let run = Scratch::new(&[("package.json", "{}")]).run("check");
    assert_eq!(run.status, 2, "{}", run.transcript());
}

#[test]
fn a_patch_that_only_a_makefile_lists_is_a_fragment() {
    let scratch = Scratch::new(&[
        ("kustomization.yaml", "resources: [map.yaml]"),
        ("map.yaml", MAP),
        ("debug.yaml", PARTIAL_DEPLOYMENT),
    ]);
    assert_eq!(
        scratch.run("check -o json").json()["summary"]["skipped"]["fragments"],
        1
    );
    assert_eq!(errors(&scratch, "check"), [""; 0]);

    scratch.write("kustomization.yaml", "resources: [map.yaml, debug.yaml]");
    assert!(errors(&scratch, "check").contains(&"builtin-missing-field debug.yaml".to_owned()));
}

#[test]
fn olm_drops_a_repeated_key_in_its_older_package_format_too() {
    let scratch = Scratch::new(&[(
        "1.1.0/map.yaml",
        &MAP.replace("kind:", "apiVersion: v1, kind:"),
    )]);
    scratch.copy("bundle/manifests", "1.1.0");
    assert_eq!(
        scratch.run("check -o json").findings(),
        ["warning duplicate-key 1.1.0/map.yaml:1"]
    );
}

#[test]
fn validate_in_a_folder_with_no_catalog_names_check() {
    let run = Scratch::new(&[("a.yaml", CRD), ("b.yaml", MAP)]).run("validate .");
    assert_eq!(run.status, 2);
    assert!(
        run.stderr.contains("no file-based catalog") && run.stderr.contains("`crdvet check"),
        "{}",
        run.transcript()
    );
}

#[test]
fn find_crds_checks_only_the_named_files_and_the_resources_of_their_crds() {
    let scratch = Scratch::new(&[
        ("crds/volumes.yaml", VOLUME_CRD),
        ("crds/widgets.yaml", CRD),
        ("good.yaml", &volume("name: a", "size: 1")),
        ("bad.yaml", &volume("name: b", "size: 9")),
    ]);
    let hook = |file: &str| {
        errors(
            &scratch,
            &format!("lint --skip-unrelated --find-crds {file}"),
        )
    };
    assert_eq!(hook("good.yaml"), [""; 0]);
    assert_eq!(hook("crds/widgets.yaml"), [""; 0]);
    assert_eq!(hook("bad.yaml"), ["resource-value bad.yaml"]);
    assert_eq!(hook("crds/volumes.yaml"), ["resource-value bad.yaml"]);
}

#[test]
fn in_a_shallow_clone_the_help_is_a_command_that_fetches_the_revision() {
    let scratch = Scratch::new(&[("origin/crd.yaml", CRD)]);
    let history = [
        "init -b main",
        "add .",
        "commit -m one",
        "switch -c next",
        "commit --allow-empty -m two",
    ];
    git(&scratch, "origin", &history);
    for (number, revision) in ["origin/main", "main", "HEAD~1"].into_iter().enumerate() {
        let clone = format!("clone-{number}");
        git(
            &scratch,
            ".",
            &[&format!("clone --depth=1 --no-local origin {clone}")],
        );
        let check = || {
            Run::of(
                scratch
                    .command()
                    .current_dir(scratch.path().join(&clone))
                    .args(["check", "--against", revision]),
            )
        };
        let refused = check();
        assert_eq!(refused.status, 2, "{}", refused.transcript());

        let command = refused
            .stderr
            .split("`git ")
            .nth(1)
            .unwrap()
            .split('`')
            .next()
            .unwrap();
        git(&scratch, &clone, &[command]);
        assert_eq!(check().status, 0, "git {command}");
    }
}

#[test]
fn against_a_revision_an_old_fault_still_counts_and_may_be_repaired() {
    let scratch = Scratch::new(&[
        ("crd.yaml", VOLUME_CRD),
        ("a.yaml", &volume("name: a", "size: 9, zone: east")),
        ("b.yaml", &volume("name: b", "size: 1, zone: east")),
    ]);
    commit(&scratch);
    assert_eq!(
        errors(&scratch, "check --against HEAD"),
        ["resource-value a.yaml"]
    );
    // `lint` asks only about the update, which a server accepts.
    assert_eq!(errors(&scratch, "lint . --against HEAD"), [""; 0]);

    scratch.write("a.yaml", volume("name: a", "size: 1, zone: west"));
    scratch.write("b.yaml", volume("name: b", "size: 1, zone: west"));
    assert_eq!(
        errors(&scratch, "check --against HEAD"),
        ["resource-rule b.yaml"]
    );
}

#[test]
fn a_required_key_with_no_value_is_not_said_to_need_adding() {
    let crd = VOLUME_CRD.replace(
        "properties:\n              size",
        "required: [size]\n            properties:\n              size",
    );
    let scratch = Scratch::new(&[("crd.yaml", &crd), ("a.yaml", &volume("name: a", "size: "))]);
    let report = scratch.run("check").stdout;
    assert!(report.contains("help: fill in `size`"), "{report}");
}
