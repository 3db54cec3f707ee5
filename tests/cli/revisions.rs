//! `--against`: the old side as git has it, behind links and in submodules.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use crate::skips::WIDGET;
use crate::support::{CRD, Run, Scratch, git};

fn tighter() -> String {
    CRD.replace("minimum: 1", "minimum: 1\n                maximum: 5")
}

const START: [&str; 3] = ["init", "add .", "commit -m old"];

fn against(scratch: &Scratch, path: &str) -> Run {
    Run::of(
        scratch
            .command()
            .current_dir(scratch.path().join("repo"))
            .args(["diff", "--against", "HEAD", path]),
    )
}

#[track_caller]
fn assert_says(run: &Run, status: i32, words: &str) {
    assert!(
        run.status == status && run.transcript().contains(words),
        "{}",
        run.transcript()
    );
}

#[test]
fn a_retargeted_link_is_followed() {
    let scratch = Scratch::new(&[
        ("repo/v1/a.yaml", CRD),
        ("repo/v2/a.yaml", &tighter()),
        ("repo/config/.keep", ""),
    ]);
    let links = |version: &str| {
        for (link, target) in [
            ("crds", format!("../{version}")),
            ("../a.yaml", format!("{version}/a.yaml")),
        ] {
            let link = scratch.path().join("repo/config").join(link);
            let _ = fs::remove_file(&link);
            symlink(target, link).unwrap();
        }
    };
    links("v1");
    git(&scratch, "repo", &START);
    assert_says(&against(&scratch, "config/crds"), 0, "unchanged");
    links("v2");
    for path in ["config/crds", "config/crds/a.yaml", "config", "a.yaml", "."] {
        assert_says(&against(&scratch, path), 1, "bound-tightened");
    }
}

#[test]
fn a_link_that_led_out_of_the_repository_cannot_be_followed() {
    let scratch = Scratch::new(&[("outside/a.yaml", CRD), ("repo/v2/a.yaml", &tighter())]);
    let link = scratch.path().join("repo/crds");
    symlink("../outside", &link).unwrap();
    git(&scratch, "repo", &START);
    fs::remove_file(&link)
        .and_then(|()| symlink("v2", &link))
        .unwrap();
    assert_says(
        &against(&scratch, "crds"),
        2,
        "a link leads out of the repository",
    );
}

#[test]
fn a_submodule_is_read_at_the_commit_that_the_revision_pins() {
    let scratch = Scratch::new(&[("api/a.yaml", CRD), ("repo/README.md", "")]);
    git(&scratch, "api", &START);
    git(
        &scratch,
        "repo",
        &["init", "submodule add ../api deps/api", "commit -m old"],
    );
    scratch.write("repo/deps/api/a.yaml", tighter());
    git(&scratch, "repo/deps/api", &["commit -am new"]);
    for path in ["deps/api/a.yaml", "deps/api", "deps"] {
        assert_says(&against(&scratch, path), 1, "bound-tightened");
    }
    git(&scratch, "repo", &["mv deps/api deps/moved"]);
    assert_says(&against(&scratch, "deps"), 1, "bound-tightened");
    git(&scratch, "repo", &["add .", "commit -m new"]);
    // This clone of the submodule never had the pinned commit.
    fs::remove_dir_all(scratch.path().join("repo/deps/moved")).unwrap();
    fs::remove_dir_all(scratch.path().join("repo/.git/modules")).unwrap();
    git(&scratch, "repo", &["clone ../api deps/moved"]);
    assert_says(
        &against(&scratch, "deps"),
        2,
        "the submodule `deps/moved` lacks its commit",
    );
}

#[test]
fn the_revision_says_which_of_its_files_are_patches() {
    let scratch = Scratch::new(&[
        ("repo/a.yaml", CRD),
        ("repo/patch.yaml", &CRD.replace("idget", "adget")),
    ]);
    scratch.write("repo/kustomization.yaml", "patches: [{path: patch.yaml}]");
    git(&scratch, "repo", &START);
    git(&scratch, "repo", &["rm patch.yaml kustomization.yaml"]);
    assert_says(&against(&scratch, "."), 0, "passed");
}

#[test]
fn lint_pairs_a_resource_with_its_own_old_self() {
    let rule = "              image:\n                x-kubernetes-validations: [{rule: self == oldSelf}]\n";
    let other = &WIDGET.replace("image: a", "image: b");
    let scratch = Scratch::new(&[
        ("crd.yaml", &CRD.replace("              image:\n", rule)),
        ("dev/a.yaml", WIDGET),
    ]);
    git(&scratch, ".", &START);
    let findings = || scratch.run("lint . --against HEAD -o json").findings();
    scratch.write("prod/a.yaml", other);
    assert_eq!(findings(), [""; 0], "another overlay has a namesake");
    scratch.write("dev/a.yaml", other);
    assert_eq!(findings(), ["error resource-rule dev/a.yaml:6"]);
    fs::remove_file(scratch.path().join("dev/a.yaml")).unwrap();
    assert_eq!(
        findings(),
        ["error resource-rule prod/a.yaml:6"],
        "the file has moved"
    );
}
