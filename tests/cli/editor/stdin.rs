//! `--stdin-filename`.

use super::{CRD, lamp};
use crate::support::{Run, Scratch};

fn findings(folder: &Scratch, arguments: &str, input: &str) -> Vec<String> {
    let run = Run::of(
        folder
            .command()
            .args(arguments.split(' '))
            .args(["--output", "json"])
            .write_stdin(input),
    );
    assert_ne!(run.status, 2, "{}", run.transcript());
    run.findings()
}

#[test]
fn standard_input_stands_for_the_file() {
    let config = "crds = ['crds']\nexclude = ['old']\n[[ignore]]\npath = 'legacy.yaml'";
    let folder = Scratch::new(&[
        ("crds/a.yaml", CRD),
        ("a.yaml", &lamp("  mode: Blink")),
        ("crdvet.toml", config),
    ]);
    let lint = |rest: &str| {
        findings(
            &folder,
            &format!("lint --stdin-filename {rest}"),
            &lamp("  mode: Nope"),
        )
    };
    for rest in ["a.yaml", "a.yaml -", "a.yaml ."] {
        assert_eq!(lint(rest), ["error resource-value a.yaml:5"]);
    }
    assert_eq!(lint("new/b.yaml ."), ["error resource-value new/b.yaml:5"]);
    assert_eq!(
        [lint("legacy.yaml"), lint("old/a.yaml --skip-unrelated")].concat(),
        [""; 0]
    );
    assert_eq!(folder.run("lint --stdin-filename crds").status, 2);
}

#[test]
fn it_replaces_a_file_of_a_bundle_a_catalog_or_a_suite() {
    let folder = Scratch::new(&[]);
    for (from, command, file) in [
        (
            "bundle",
            "bundle validate it",
            "it/manifests/widgets.crd.yaml",
        ),
        (
            "catalog/good",
            "catalog validate it",
            "it/lamp/catalog.yaml",
        ),
        ("suites", "test it", "it/volumes.suite.yaml"),
    ] {
        let _ = std::fs::remove_dir_all(folder.path().join("it"));
        folder.copy(from, "it");
        let saved = std::fs::read_to_string(folder.path().join(file)).unwrap();
        let arguments = format!("{command} --stdin-filename {file}");
        assert_eq!(findings(&folder, &arguments, &saved), [""; 0]);
        let found = findings(&folder, &arguments, &format!("{saved}\n a: 'unclosed"));
        assert!(
            found
                .iter()
                .any(|line| line.starts_with("error") && line.contains(file)),
            "{command}: {found:?}"
        );
    }
}
