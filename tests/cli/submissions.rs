//! Submissions and catalog templates, where they need git, a pipe or a hook.

use crate::support::{Scratch, git, testdata};

const CSV: &str = "manifests/widget.clusterserviceversion.yaml";

fn template() -> String {
    std::fs::read_to_string(testdata("catalog-templates/basic.yaml")).unwrap()
}

fn errors(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let mut findings = scratch
        .run(&format!("{arguments} --output json"))
        .findings();
    findings.retain(|finding| finding.starts_with("error"));
    findings
}

#[test]
fn against_judges_only_what_changed() {
    let scratch = Scratch::new(&[("config.yaml", "organization: certified-operators\n")]);
    scratch.copy("bundle", "operators/widget/merged");
    scratch.write("operators/lamp/catalog-templates/basic.yaml", template());
    git(&scratch, ".", &["init -q", "add .", "commit -qm first"]);
    let unchanged = scratch.run("check --against HEAD");
    assert_eq!(unchanged.status, 0, "{}", unchanged.transcript());
    assert!(unchanged.transcript().contains("differs from `HEAD`"));

    scratch.write("operators/widget/ci.yaml", "merge: 'no'\n");
    let two_heads = template().replace("    replaces: lamp.v1.0.0\n", "");
    scratch.write("operators/lamp/catalog-templates/basic.yaml", two_heads);
    let expected = [
        "error channel-heads operators/lamp/catalog-templates/basic.yaml:10",
        "error submission-ci operators/widget/ci.yaml:1",
    ];
    assert_eq!(errors(&scratch, "check --against HEAD"), expected);

    scratch.copy("bundle", "operators/widget/new");
    let found = errors(&scratch, "check --against HEAD");
    let wrong_folder = format!("error submission-layout operators/widget/new/{CSV}");
    assert!(
        found.iter().any(|error| error.starts_with(&wrong_folder)),
        "{found:?}"
    );
    assert!(
        !found.iter().any(|error| error.contains("merged")),
        "{found:?}"
    );
}

#[test]
fn what_others_merged_since_is_not_submitted() {
    let scratch = Scratch::new(&[
        ("config.yaml", "organization: certified-operators\n"),
        ("operators/widget/ci.yaml", "merge: 'no'\n"),
    ]);
    git(
        &scratch,
        ".",
        &[
            "init -q -b main",
            "add .",
            "commit -qm first",
            "branch mine",
        ],
    );
    scratch.write("operators/widget/ci.yaml", "merge: false\n");
    git(&scratch, ".", &["commit -qam second", "checkout -q mine"]);
    assert_eq!(errors(&scratch, "check --against main"), [""; 0]);
}

#[test]
fn submit_to_needs_a_checkout() {
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", "bundle");
    let run = scratch.run("bundle validate bundle --submit-to .");
    assert_eq!(run.status, 2);
    assert!(
        run.stderr.contains("an `organization`"),
        "{}",
        run.transcript()
    );
}

#[test]
fn each_way_to_name_a_template_finds_its_fault() {
    let two_heads = template().replace("    replaces: lamp.v1.0.0\n", "");
    let scratch = Scratch::new(&[("templates/basic.yaml", &two_heads)]);
    for command in [
        "check",
        "catalog validate templates",
        "catalog validate templates/basic.yaml",
        "catalog validate --skip-unrelated templates/basic.yaml",
    ] {
        assert_eq!(
            errors(&scratch, command),
            ["error channel-heads templates/basic.yaml:10"],
            "{command}"
        );
    }
    let piped = scratch.pipe(&two_heads, "catalog validate - --output json");
    assert_eq!(piped.findings(), ["error channel-heads <stdin>:10"]);
}

#[test]
fn a_template_gives_the_upgrade_path() {
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", "old");
    scratch.copy("bundle", "new");
    let old_csv = scratch.read(&format!("old/{CSV}"));
    let name_line = old_csv
        .lines()
        .find(|line| line.contains("name: widget.v"))
        .unwrap();
    let version = name_line.rsplit_once(".v").unwrap().1;
    scratch.write(&format!("new/{CSV}"), old_csv.replace(version, "9.0.0"));
    let linked = template()
        .replace("lamp", "widget")
        .replace("1.1.0", "9.0.0")
        .replace("1.0.0", version);
    let command = "bundle validate new --previous old --catalog basic.yaml";

    scratch.write("basic.yaml", &linked);
    assert_eq!(errors(&scratch, command), [""; 0]);
    scratch.write(
        "basic.yaml",
        linked.replace("replaces: widget.v", "replaces: gadget.v"),
    );
    assert_eq!(
        errors(&scratch, command),
        ["error no-upgrade-path basic.yaml:11"]
    );
}
