//! What a build may do. Scripts stand in for the tools here, and record how they were called.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::{chart, overlay};
use crate::support::{Run, Scratch};

/// Runs `check` with no programs on `PATH` but these scripts. Each first writes its arguments to
/// `calls`.
fn check_with(scratch: &Scratch, programs: &[(&str, &str)], arguments: &[&str]) -> Run {
    let folder = scratch.path().join(".bin");
    scratch.write(".bin/calls", "");
    for (name, script) in programs {
        let text = format!(
            "#!/bin/sh\nPATH=/usr/bin:/bin\necho \"$*\" >>'{}/calls'\n{script}\n",
            folder.display()
        );
        // A file that this process has open for writing cannot be run, and a test on another thread
        // may fork while it is open. So `cp` writes the script.
        scratch.write(".bin/script", text);
        let mut copy = std::process::Command::new("cp");
        assert!(
            copy.arg(folder.join("script"))
                .arg(folder.join(name))
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(folder.join(name), Permissions::from_mode(0o755)).unwrap();
    }
    Run::of(
        scratch
            .command()
            .env("PATH", folder)
            .arg("check")
            .args(arguments),
    )
}

#[test]
fn without_the_tools_nothing_is_built_and_the_files_are_checked_as_they_are() {
    let scratch = overlay(
        "",
        &[(
            "chart/Chart.yaml",
            "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        )],
    );
    insta::assert_snapshot!(check_with(&scratch, &[], &[]).transcript());
}

#[test]
fn kubectl_serves_if_there_is_no_kustomize() {
    let scratch = overlay("", &[]);
    let run = check_with(&scratch, &[("kubectl", "cat base/web.yaml")], &[]);
    assert!(
        run.stdout
            .contains("built 1 kustomization; checked 1 resource"),
        "{}",
        run.transcript()
    );
    assert!(scratch.read(".bin/calls").starts_with("kustomize /"));
}

#[test]
fn the_network_and_plugins_need_a_flag() {
    let remote_patch = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: a}\npath: http://example.invalid/a.yaml\n";
    let plugin = "apiVersion: example.com/v1\nkind: Script\nmetadata: {name: a}\n";
    for (fields, other, permission) in [
        ("- https://example.invalid/a.yaml\n", "", "remote"),
        (
            "- other\n",
            "Resources: [github.com/example/web]\n",
            "remote",
        ),
        (
            "components: ['git@example.invalid:a/b.git']\n",
            "",
            "remote",
        ),
        (
            "patches: [{path: 'https://example.invalid/a.yaml'}]\n",
            "",
            "remote",
        ),
        (
            "configMapGenerator: [{name: a, files: ['a=https://example.invalid/a']}]\n",
            "",
            "remote",
        ),
        (
            "openapi: {path: 'https://example.invalid/a.json'}\n",
            "",
            "remote",
        ),
        ("transformers: [other.yaml]\n", remote_patch, "remote"),
        (
            "transformers: [other]\n",
            "resources: ['https://example.invalid/a.yaml']\n",
            "remote",
        ),
        ("generators: [other.yaml]\n", plugin, "plugins"),
        (
            "helmCharts: [{name: db, repo: 'https://example.invalid'}]\n",
            "",
            "helm-charts",
        ),
    ] {
        let other_file = if other.contains("kind") {
            "prod/other.yaml"
        } else {
            "prod/other/kustomization.yaml"
        };
        let scratch = overlay(fields, &[]);
        if !other.is_empty() {
            scratch.write(other_file, other);
        }
        let run = check_with(&scratch, &[("kustomize", "")], &[]);
        assert_eq!(
            (run.status, &*scratch.read(".bin/calls")),
            (0, ""),
            "{fields}"
        );
        assert!(
            run.stdout
                .contains(&format!("(`--allow-build {permission}`): prod")),
            "{}",
            run.stdout
        );

        check_with(
            &scratch,
            &[("kustomize", "")],
            &["--allow-build", permission],
        );
        assert!(
            scratch.read(".bin/calls").starts_with("build /"),
            "{fields}"
        );
    }
}

#[test]
fn charts_are_pulled_into_a_copy_of_the_kustomization() {
    let scratch = overlay(
        "helmCharts: [{name: db, valuesFile: db.yaml}]\n",
        &[("prod/db.yaml", "a: b\n")],
    );
    let script = "mkdir \"$2/charts\" && test -f \"$2/db.yaml\" && cat \"$2/../base/web.yaml\"";
    let run = check_with(
        &scratch,
        &[("kustomize", script)],
        &["--allow-build=helm-charts"],
    );
    assert!(
        run.stdout
            .contains("built 1 kustomization; checked 1 resource"),
        "{}",
        run.transcript()
    );
    assert!(!scratch.path().join("prod/charts").exists());
}

#[test]
fn helm_does_not_get_to_download_a_schema() {
    let scratch = chart(&[(
        "values.schema.json",
        r#"{"$ref": "https://example.invalid/a.json"}"#,
    )]);
    let run = check_with(&scratch, &[("helm", "")], &[]);
    assert!(
        scratch
            .read(".bin/calls")
            .contains("--skip-schema-validation")
    );
    assert!(
        run.stderr.contains("refers to a URL"),
        "{}",
        run.transcript()
    );
    check_with(&scratch, &[("helm", "")], &["--allow-build=remote"]);
    assert!(
        !scratch
            .read(".bin/calls")
            .contains("--skip-schema-validation")
    );
}

#[test]
fn a_build_that_hangs_floods_or_is_killed_leaves_the_check_incomplete() {
    for (script, seconds, words) in [
        ("sleep 600", "1", "did not finish within 1 s"),
        ("yes", "600", "printed more than the limit of 32 MiB"),
        ("kill -9 $$", "600", "ended with signal"),
    ] {
        let run = check_with(
            &overlay("", &[]),
            &[("kustomize", script)],
            &["--external-timeout", seconds],
        );
        assert_eq!(run.status, 2);
        assert!(
            run.stderr.contains(&format!("the build of `prod` {words}")),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn builds_can_be_turned_off() {
    let scratch = overlay("", &[]);
    let run = check_with(&scratch, &[("kustomize", "")], &["--build=false"]);
    assert_eq!((run.status, &*scratch.read(".bin/calls")), (0, ""));
}

#[test]
fn a_values_schema_whose_references_multiply_is_refused() {
    let mut definitions = serde_json::json!({"d60": {"type": "string"}});
    for depth in 0..60 {
        let next = serde_json::json!({"$ref": format!("#/definitions/d{}", depth + 1)});
        definitions[format!("d{depth}")] = serde_json::json!({"allOf": [next, next]});
    }
    for draft in ["04", "06", "07"] {
        let schema = serde_json::json!({
            "$schema": format!("http://json-schema.org/draft-{draft}/schema#"),
            "properties": {"a": {"$ref": "#/definitions/d0"}},
            "definitions": definitions,
        });
        let scratch = chart(&[
            ("values.yaml", "a: 1"),
            ("values.schema.json", &schema.to_string()),
        ]);
        let run = scratch.run("lint chart --output short");
        assert!(
            run.stdout.contains("error[input-limit]"),
            "{}",
            run.transcript()
        );
    }
}
