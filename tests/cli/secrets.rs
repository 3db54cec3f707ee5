//! No report, baseline or editor message holds a Secret's value, or a URL's password or query.

use crate::support::{Scratch, VOLUME_CRD};

/// Each value that is planted holds one of these: a word, its base64, and a number.
pub const MARKERS: [&str; 3] = ["hunter2", "aHVudGVyMmh1bnRlcjIh", "83749261"];
const FORMATS: [&str; 8] = [
    "text",
    "json",
    "short",
    "github",
    "gitlab",
    "sarif",
    "junit",
    "json-alpha1",
];
const HEAD: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n";

/// Secrets with one mistake each.
pub fn mistaken_secrets() -> Vec<String> {
    let mut secrets: Vec<String> = [
        // A mistake in the value itself.
        "data:\n  password: hunter2!\n",
        "stringData:\n  pin: 83749261\n",
        "stringData:\n  password: [hunter2]\n",
        "stringData:\n  password: {hunter2: hunter2}\n",
        "stringData: hunter2\n",
        "stringData:\n- password: hunter2\n",
        "stringData:\n  password=hunter2\n",
        "stringData: {password:hunter2, port: 1}\n",
        "type: kubernetes.io/dockerconfigjson\nstringData:\n  .dockerconfigjson: '{\"auth\": hunter2'\n",
        // A mistake beside it.
        "stringData:\n  password: hunter2\n  port: 5432\n  token: hunter2\n",
        "stringData:\n  pass word: hunter2\n",
        "stringData:\n  key: |\n    hunter2\n  port: 5432 # hunter2\n",
        "stringData:\n  password: hunter2\n  password: hunter2hunter2\n",
        "stringData:\n  a: &shared hunter2\n  b: [*shared]\n",
        // Under another key.
        "stringdata:\n  password: hunter2\n",
        "datas: {password: aHVudGVyMmh1bnRlcjIh}\n",
        "spec:\n  password: hunter2\n",
        "stringData:\npassword: hunter2\n",
        "  stringData:\n    password: hunter2\n",
        "  annotations:\n    kubectl.kubernetes.io/last-applied-configuration: |\n      {\"data\":{\"a\":\"aHVudGVyMmh1bnRlcjIh\"}}\n    port: 5432\n",
        // It does not parse.
        "stringData:\n  password: @hunter2\n",
        "stringData:\n  password: *hunter2\n",
        "stringData:\n  password: !hunter2!x y\n",
        "stringData:\n  password: !!int hunter2\n",
        "stringData:\n  password: \"hunter2\\q\"\n",
        "stringData:\n  password: 'hunter2\n  user: a\n",
        "stringData:\n  password: hunter2: x\n",
        "stringData:\n  password: hunter2\n\tuser: a\n",
        "stringData:\n  key: |\n    hunter2\nhunter2\n  user: a\n",
    ]
    .iter()
    .map(|body| format!("{HEAD}{body}"))
    .collect();
    let json = r#"{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db"},"stringData":{"a":"hunter2","b":1}}"#;
    secrets.extend([
        json.to_owned(),
        json.replace(":1}", ":1"),
        format!(r#"{{"apiVersion":"v1","kind":"List","items":[{json}]}}"#),
        "data: {a: aHVudGVyMmh1bnRlcjIh}\nkind: Secrte\napiVersion: v1\nmetadata: {name: db}\n"
            .to_owned(),
        "data: {a: aHVudGVyMmh1bnRlcjIh}\napiVersion: v2\nkind: Secret\nmetadata: {name: db}\n"
            .to_owned(),
        format!("{HEAD}data: {{a: aHVudGVyMmh1bnRlcjIh}}\napiVersion: v1\nkind: ConfigMap\n"),
        // The line above another document's first.
        format!(
            "{HEAD}data: {{a: aHVudGVyMmh1bnRlcjIh}}\n--- {{apiVersion: v1, kind: Pod, a: b}}\n"
        ),
        format!("{HEAD}stringData:\n  password: hunter2\n  port: 5432\n").replace('\n', "\r\n"),
    ]);
    secrets
}

pub fn assert_has_no_marker(text: &str) {
    assert!(
        !MARKERS.iter().any(|marker| text.contains(marker)),
        "a value is shown in:\n{text}"
    );
}

/// Each Secret is in a file of its own: loose, in a bundle, and in a catalog.
fn planted() -> (Scratch, String) {
    let scratch = Scratch::new(&[("crd.yaml", VOLUME_CRD)]);
    scratch.copy("bundle", "bundle");
    scratch.copy("bundle", "previous");
    scratch.copy("catalog/good", "catalog");
    let mut names = Vec::new();
    for (number, secret) in mistaken_secrets().iter().enumerate() {
        for folder in ["loose", "bundle/manifests", "catalog/lamp"] {
            scratch.write(&format!("{folder}/{number}.yaml"), secret);
        }
        names.push(format!("loose/{number}.yaml"));
    }
    let immutable = |value: &str| {
        HEAD.replace("db", "fixed") + &format!("immutable: true\ndata:\n  a: {value}\n")
    };
    scratch.write("old.yaml", immutable("aHVudGVyMmh1bnRlcjIh"));
    scratch.write(
        "previous/manifests/fixed.yaml",
        immutable("aHVudGVyMmh1bnRlcjIh"),
    );
    scratch.write("new.yaml", immutable("aHVudGVyMmh1bnRlcjIhISEh"));
    scratch.write(
        "bundle/manifests/fixed.yaml",
        immutable("aHVudGVyMmh1bnRlcjIhISEh"),
    );
    (scratch, names.join(" "))
}

#[test]
fn each_mistake_is_reported_with_its_line_and_help() {
    let (scratch, files) = planted();
    let report = scratch
        .run(&format!("lint --builtin {files} -o json"))
        .json();
    for file in files.split(' ') {
        let found = report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .find(|found| found["file"] == file);
        let found = found.unwrap_or_else(|| panic!("nothing is found in {}", scratch.read(file)));
        assert!(
            found["line"].is_number() && found["help"].is_string(),
            "{found}"
        );
    }
}

#[test]
fn no_format_of_any_command_shows_a_value() {
    let (scratch, files) = planted();
    for command in [
        format!("lint --builtin {files}"),
        "lint --builtin loose".to_owned(),
        "lint --builtin new.yaml --old old.yaml".to_owned(),
        format!(
            "lint --builtin new.yaml --old {}",
            files.replace(' ', " --old ")
        ),
        format!("lint crd.yaml --crds {}", files.replace(' ', " --crds ")),
        format!("test crd.yaml {files}"),
        "test crd.yaml --valid loose".to_owned(),
        format!(
            "diff crd.yaml crd.yaml --resources {}",
            files.replace(' ', " --resources ")
        ),
        "diff previous bundle".to_owned(),
        "bundle validate bundle --previous previous".to_owned(),
        "catalog validate catalog".to_owned(),
        format!("export json-schema crd.yaml {files} --out schemas"),
    ] {
        for format in FORMATS {
            let run = scratch.run(&format!("{command} --verbose --output {format}"));
            assert!(
                run.status != 0 && !run.stderr.contains("Usage:"),
                "{command}: {}",
                run.transcript()
            );
            assert_has_no_marker(&run.transcript());
        }
    }
}

#[test]
fn a_baseline_is_the_same_whatever_the_values_are() {
    let (scratch, files) = planted();
    let write = |name: &str| {
        assert_eq!(
            scratch
                .run(&format!("lint --builtin {files} --write-baseline {name}"))
                .status,
            0
        );
        scratch.read(name)
    };
    let baseline = write("first.json");
    assert_has_no_marker(&baseline);
    // Not even a digest may depend on a value, since a short one could be guessed from it.
    for file in files.split(' ') {
        scratch.write(
            file,
            scratch
                .read(file)
                .replace("hunter2", "hunter3")
                .replace("83749261", "83749262"),
        );
    }
    assert_eq!(write("second.json"), baseline);
}

#[test]
fn a_stored_baseline_with_the_digest_of_a_value_still_hides_its_finding() {
    let secret = format!("{HEAD}stringData:\n  pin: 83749261\n");
    let stored = include_str!("../../testdata/baseline/1-secret.json");
    let scratch = Scratch::new(&[("a.yaml", &secret), ("b.json", stored)]);
    assert_eq!(
        scratch
            .run("lint --builtin a.yaml --baseline b.json")
            .status,
        0
    );
    scratch.run("lint --builtin a.yaml --write-baseline b.json");
    assert!(stored.contains("digest") && !scratch.read("b.json").contains("digest"));
}

#[test]
fn the_key_the_line_and_the_help_stay() {
    let secret = format!(
        "{HEAD}stringData:\n  password: hunter2\n  pin: 83749261 # hunter2\n  user: hunter2\n"
    );
    insta::assert_snapshot!(
        Scratch::new(&[])
            .pipe(&secret, "lint --builtin -")
            .transcript()
    );
}

#[test]
fn no_message_shows_the_password_or_the_query_of_a_url() {
    let scratch = Scratch::new(&[("a.yaml", VOLUME_CRD)]);
    // `--offline` and the mistakes themselves keep these from being fetched.
    for url in [
        "http://127.0.0.1:1/c.yaml?token=hunter2",
        "https://me:hunter2@127.0.0.1:1/c.yaml",
    ] {
        scratch.write("c.toml", format!("crds = \"{url}\"\n"));
        scratch.write("b.yaml", VOLUME_CRD.replace("Namespaced", url));
        for command in [
            "lint a.yaml --config c.toml",
            "lint b.yaml",
            "lint URL",
            "lint a.yaml --old URL",
            "lint a.yaml --offline --crds URL",
            "lint a.yaml --baseline URL",
            "lint a.yaml --kube-version URL",
            "test URL",
            "diff URL a.yaml",
            "catalog validate URL",
            "bundle validate URL",
            "bundle validate --tag me:hunter2@127.0.0.1:1/bundle:v1",
        ] {
            for format in ["text", "json", "junit"] {
                let run = scratch.run(&format!(
                    "{} --verbose --output {format}",
                    command.replace("URL", url)
                ));
                assert_ne!(run.status, 0, "{command}");
                assert_has_no_marker(&run.transcript());
            }
        }
    }
}
