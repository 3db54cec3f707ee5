//! The output formats other than text and JSON, and what all of them share.

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{BROKEN_CRD, CRD, Run, Scratch};

const FORMATS: [&str; 7] = [
    "text", "json", "sarif", "github", "gitlab", "junit", "short",
];

#[test]
fn each_format_shows_the_same_findings() {
    let scratch = Scratch::new(&[(
        "crds/a b.yaml",
        &BROKEN_CRD.replace("type: boolean", "{type: string, format: url}"),
    )]);
    for format in ["sarif", "github", "gitlab", "junit", "short"] {
        let transcript = scratch
            .run(&format!("lint crds --output {format}"))
            .transcript();
        assert_snapshot!(
            format,
            transcript.replace(env!("CARGO_PKG_VERSION"), "VERSION")
        );
    }
}

#[test]
fn the_exit_status_is_the_same_in_every_format() {
    let scratch = Scratch::new(&[("good.yaml", CRD), ("bad.yaml", BROKEN_CRD)]);
    for format in FORMATS {
        let runs = ["good.yaml", "bad.yaml", "missing.yaml", "--nonsense"]
            .map(|path| scratch.run(&format!("lint {path} --output {format}")));
        assert_eq!(
            runs.each_ref().map(|run| run.status),
            [0, 1, 2, 2],
            "{format}"
        );
        if ["json", "sarif", "gitlab"].contains(&format) {
            assert!(
                runs[2..]
                    .iter()
                    .all(|run| run.json().to_string().contains("missing.yaml")
                        || run.stdout.contains("--nonsense"))
            );
        }
    }
}

#[test]
fn fingerprints_outlast_moved_lines() {
    let fingerprints = |text: &str| -> Vec<Value> {
        let report = Scratch::new(&[("a.yaml", text)])
            .run("lint . -o gitlab")
            .json();
        report
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["fingerprint"].clone())
            .collect()
    };
    let before = fingerprints(BROKEN_CRD);
    assert_eq!(
        before,
        fingerprints(&format!("# A new line.\n{BROKEN_CRD}"))
    );
    assert_ne!(before[0], before[1]);
}

#[test]
fn a_file_gets_the_format_while_the_terminal_keeps_the_text() {
    let scratch = Scratch::new(&[("a.yaml", BROKEN_CRD)]);
    let run = scratch.run("lint a.yaml -o sarif --output-file out/report.sarif");
    assert_eq!(
        (run.status, run.stdout),
        (1, scratch.run("lint a.yaml").stdout)
    );
    assert_eq!(
        std::fs::read_to_string(scratch.path().join("out/report.sarif")).unwrap(),
        scratch.run("lint a.yaml -o sarif").stdout
    );
    assert_eq!(
        scratch
            .run("lint a.yaml --output-file a.yaml/report")
            .status,
        2
    );
}

#[test]
fn paths_are_relative_to_the_working_folder() {
    let scratch = Scratch::new(&[("crds/a.yaml", BROKEN_CRD)]);
    let run = Run::of(
        scratch
            .command()
            .args(["lint", "-o", "short"])
            .arg(scratch.path().canonicalize().unwrap().join("crds")),
    );
    assert!(
        run.stdout
            .starts_with("crds/a.yaml:32:26: error[invalid-default]"),
        "{}",
        run.stdout
    );
}

#[test]
fn users_text_injects_nothing() {
    let scope = r#"scope: "a\n::error::b\r\e[2J##[group]</failure><c>]]>\0[d](e)""#;
    let scratch = Scratch::new(&[(
        "::warning ,%.yaml",
        &CRD.replace("scope: Namespaced", scope),
    )]);
    for format in FORMATS {
        let output = scratch.run(&format!("lint . -o {format}")).stdout;
        let commands = output
            .lines()
            .filter(|line| line.trim_start().starts_with("::"))
            .count();
        assert_eq!(commands, usize::from(format == "github"), "{output}");
        assert!(!output.contains(['\x1b', '\r', '\0']), "{output}");
        assert!(
            !["text", "github", "short"].contains(&format) || !output.contains("##["),
            "{output}"
        );
    }
    assert!(!scratch.run("lint . -o junit").stdout.contains("<c>"));
    assert!(
        scratch
            .run("lint . -o github")
            .stdout
            .contains("file=%3A%3Awarning %2C%25.yaml,line=10")
    );
}

#[test]
fn json_escapes_what_a_log_would_obey_and_keeps_the_text() {
    const TEXT: &str = "###[a]##vso[b]\u{7f}\u{9b}\u{202e}\u{ffff}é";
    let scope = r#"scope: "x###[a]##vso[b]\x7f\x9b\u202e\uffffé""#;
    let scratch = Scratch::new(&[("a.yaml", &CRD.replace("scope: Namespaced", scope))]);
    for format in ["json", "sarif", "gitlab", "json-alpha1", "junit"] {
        let run = scratch.run(&format!("lint . -o {format}"));
        let raw = ["##[", "##vso[", "\u{7f}", "\u{9b}", "\u{202e}", "\u{ffff}"];
        assert!(
            run.stdout.contains('é') && !raw.iter().any(|text| run.stdout.contains(text)),
            "{}",
            run.stdout
        );
        // Those two formats have messages for people, in which such characters are spelled out.
        assert!(
            ["sarif", "junit"].contains(&format) || run.json().to_string().contains(TEXT),
            "{format}"
        );
    }
}

#[test]
fn no_line_of_junit_is_a_workflow_command() {
    let with_field = |most: u8| {
        let field =
            format!(r#"              "a\n::error::b\nc": {{type: integer, maximum: {most}}}"#);
        CRD.replace(
            "              replicas:\n",
            &format!("{field}\n              replicas:\n"),
        )
    };
    let scratch = Scratch::new(&[("old.yaml", &with_field(9)), ("new.yaml", &with_field(5))]);
    let xml = scratch.run("diff old.yaml new.yaml -o junit").stdout;
    assert!(
        xml.contains("\n&#58;:error::b") && !xml.contains("\n::"),
        "{xml}"
    );
}

#[test]
fn junit_cases_have_distinct_names() {
    let test = |name| format!("  - {{name: {name}, initial: {{spec: {{image: a}}}}}}\n");
    let suite = ["a", "a (2)", "a", "a"].map(test).concat();
    let suite = format!("crdName: widgets.example.com\ntests:\n  onCreate:\n{suite}");
    let empty = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {}}";
    let two_missing = CRD.replace("required: [image]", "required: [image, replicas, ports]");
    let names = |files: &[(&str, &str)], command| -> Vec<String> {
        let xml = Scratch::new(files).run(command).stdout;
        xml.split("<testcase name=\"")
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap().to_owned())
            .collect()
    };
    let tests = names(
        &[("crd.yaml", CRD), ("suite.yaml", &suite)],
        "test . -o junit",
    );
    assert_eq!(tests, ["a", "a (2)", "a (3)", "a (4)", "the check ran"]);
    let findings = names(
        &[("crd.yaml", &two_missing), ("a.yaml", empty)],
        "lint . -o junit",
    );
    assert_eq!(findings[1], format!("{} (2)", findings[0]));
}

#[test]
fn a_sarif_result_about_a_whole_file_has_a_region() {
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle/manifests", "bundle/manifests");
    let report = scratch.run("bundle validate bundle -o sarif").json();
    assert_eq!(
        report["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"],
        1
    );
}

#[test]
fn a_warning_that_repeats_is_folded() {
    let fields: String = (0..9)
        .map(|index| format!("              f{index}: {{type: string, format: url{index}}}\n"))
        .collect();
    let scratch = Scratch::new(&[("a.yaml", &format!("{BROKEN_CRD}{fields}"))]);
    let text = scratch.run("lint .").stdout;
    let (findings, ending) = text.split_once("findings by rule:").unwrap();
    assert_eq!(findings.matches("warning[ignored-format]").count(), 3);
    assert_eq!(findings.matches("error[").count(), 2);
    assert_snapshot!(ending.trim_start_matches('\n'));
    let recording = scratch.run("lint . --write-baseline known.json").stdout;
    assert!(!recording.contains("--write-baseline"), "{recording}");
    assert_eq!(scratch.run("lint . -o short").stdout.lines().count(), 11);
}

#[test]
fn writes_completions_and_a_man_page() {
    let scratch = Scratch::new(&[]);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            scratch
                .run(&format!("completions {shell}"))
                .stdout
                .contains("kube-version"),
            "{shell}"
        );
    }
    assert!(
        scratch
            .run("man")
            .stdout
            .contains(".SH \"CRDVET BUNDLE VALIDATE\"")
    );
}

#[test]
fn places_that_are_near_each_other_share_a_snippet() {
    let text = Scratch::new(&[("a.yaml", BROKEN_CRD)])
        .run("lint a.yaml")
        .stdout;
    let first = text.split("\n\n").next().unwrap();
    assert_eq!(first.matches("╭─[").count(), 1, "{first}");
    assert_eq!(first.matches("minimum: 1").count(), 1, "{first}");
    assert!(
        first.contains("a.yaml:32:26") && first.contains("rejected by this"),
        "{first}"
    );
}

#[test]
fn a_long_line_that_is_cut_at_two_places_gets_two_snippets() {
    let padding = "x".repeat(400);
    let field = format!("{{type: integer, minimum: 1, description: {padding}, default: 0}}");
    let crd = CRD.replace("type: boolean", &field);
    let text = Scratch::new(&[("a.yaml", &crd)]).run("lint a.yaml").stdout;
    assert_eq!(text.matches("╭─[").count(), 2, "{text}");
    assert!(
        text.contains("minimum: 1") && text.contains("default: 0"),
        "{text}"
    );
}

#[test]
fn a_code_host_gets_paths_from_the_top_of_the_repository() {
    let scratch = Scratch::new(&[
        (".git/HEAD", ""),
        ("operator/crds/a.yaml", BROKEN_CRD),
        ("other/b.yaml", &BROKEN_CRD.replace("idget", "adget")),
    ]);
    let in_folder = |arguments: &str| {
        let mut command = scratch.command();
        command.current_dir(scratch.path().join("operator"));
        Run::of(command.args(arguments.split(' ')))
    };
    for format in ["github", "gitlab", "sarif"] {
        assert_eq!(
            in_folder(&format!("lint crds --output {format}")).stdout,
            scratch
                .run(&format!("lint operator/crds --output {format}"))
                .stdout
        );
    }
    let outside = in_folder("lint ../other --output github").stdout;
    assert!(outside.contains("file=other/b.yaml,"), "{outside}");

    let log = in_folder("lint crds --output sarif --output-file report.sarif").stdout;
    assert!(log.contains("[crds/a.yaml:"), "{log}");
    assert!(
        scratch
            .read("operator/report.sarif")
            .contains("\"operator/crds/a.yaml\"")
    );
}

#[test]
fn sarif_keeps_the_errors_when_there_are_too_many_results() {
    let fields: String = (0..2600)
        .map(|index| format!("              f{index}: {{type: string, format: url}}\n"))
        .collect();
    let scratch = Scratch::new(&[("z.yaml", BROKEN_CRD)]);
    for copy in 0..10 {
        let crd = CRD.replace("example.com", &format!("example{copy}.com"));
        scratch.write(&format!("{copy}.yaml"), format!("{crd}{fields}"));
    }
    let log = scratch.run("lint . --output sarif").json();
    let run = &log["runs"][0];
    let results = run["results"].as_array().unwrap();
    assert_eq!(results.len(), 25_000);
    assert_eq!(results[1]["level"], "error");
    assert_eq!(results[2]["level"], "warning");
    let notice = &run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"];
    assert!(
        notice.as_str().unwrap().contains("1002 findings"),
        "{notice}"
    );
}
