//! A build that fails is one error, at the line that causes it.

use std::fmt::Write;

use super::{CONFIG_MAP, chart, overlay, patch, statuses};
use crate::images::support::has_programs;
use crate::support::Scratch;

/// Adds a line for each finding to a snapshot.
fn describe(scratch: &Scratch, snapshot: &mut String) {
    let run = scratch.run("check -o json");
    assert_eq!(run.findings().len(), 1, "{}", run.transcript());
    let found = &run.json()["diagnostics"][0];
    let text = |key: &str| found[key].as_str().unwrap_or("-");
    let line = &found["line"];
    writeln!(
        snapshot,
        "{}:{line}: {}\n  {}",
        text("file"),
        text("message"),
        text("help")
    )
    .unwrap();
}

#[test]
fn the_faults_of_kustomizations() {
    if !has_programs(&["kustomize", "helm"]) {
        return;
    }
    let json_patch = |operation| {
        format!(
            "patches:\n- target: {{kind: Deployment}}\n  patch: |\n    - {{op: add, path: /spec/replicas, value: 1}}\n    - {operation}\n"
        )
    };
    let replacement = |source, target| {
        format!(
            "replacements:\n- source: {source}\n  targets:\n  - select: {{kind: Deployment}}\n    fieldPaths: [{target}]\n"
        )
    };
    let file_patch = "patches:\n- path: other.yaml\n";
    let cases = [
        ("- othre.yaml\n".to_owned(), CONFIG_MAP.to_owned()),
        ("- other.yaml\n".into(), CONFIG_MAP.into()),
        (
            "- other.yaml\n".into(),
            "apiVersion: v1\nmetadata: {name: a}\n".into(),
        ),
        (
            "- other.yaml\n".into(),
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {}\n".into(),
        ),
        (
            "- other.yaml\n".into(),
            CONFIG_MAP.replace("settings", "b") + "  a: c\n",
        ),
        ("- other.yaml\n".into(), CONFIG_MAP.to_owned() + " b: c\n"),
        ("- ../base\n".into(), String::new()),
        ("- ../plain\n".into(), String::new()),
        ("- ../component\n".into(), String::new()),
        ("- ../loop\n".into(), String::new()),
        ("namesapce: a\n".into(), String::new()),
        (
            "images:\n- name: web\n  newTag: 1.5\n".into(),
            String::new(),
        ),
        ("patches:\n- other.yaml\n".into(), String::new()),
        (
            file_patch.into(),
            patch("  replicas: 1\n").replace("web", "wbe"),
        ),
        (
            file_patch.into(),
            patch("  replicas: 1\n").replace("apps/v1", "apps/v1beta1"),
        ),
        (
            file_patch.into(),
            patch("  replicas: 1\n").replace("web", "web\n  namespace: a"),
        ),
        (
            file_patch.into(),
            patch("  template:\n    spec:\n      containers:\n        name: web\n"),
        ),
        (
            file_patch.into(),
            "- {op: add, path: /a, value: 1}\n".into(),
        ),
        (
            json_patch("{op: remove, path: /spec/paused}"),
            String::new(),
        ),
        (
            json_patch("{op: add, path: /spec/template/spec/volumes/-, value: {}}"),
            String::new(),
        ),
        (
            json_patch("{op: set, path: /kind, value: a}"),
            String::new(),
        ),
        (json_patch("{op: add, value: a}"), String::new()),
        (
            replacement("{kind: Service}", "metadata.name"),
            String::new(),
        ),
        (
            replacement("{kind: ConfigMap, fieldPath: data.b}", "metadata.name"),
            String::new(),
        ),
        (replacement("{kind: ConfigMap}", "spec.a.b"), String::new()),
        ("replicas:\n- {name: api, count: 1}\n".into(), String::new()),
        (
            "configMapGenerator:\n- {name: settings}\n".into(),
            String::new(),
        ),
        (
            "configMapGenerator:\n- {name: other, behavior: merge}\n".into(),
            String::new(),
        ),
        (
            "secretGenerator:\n- name: db\n  envs: [db.env]\n".into(),
            String::new(),
        ),
    ];
    let mut snapshot = String::new();
    for (fields, other) in cases {
        let mut files = vec![
            ("prod/other.yaml", other.as_str()),
            ("plain/notes.txt", ""),
            (
                "component/kustomization.yaml",
                "kind: Component\nnamePrefix: a-\n",
            ),
        ];
        if fields.contains("loop") {
            files.push(("loop/kustomization.yaml", "resources: [../prod]\n"));
        }
        describe(&overlay(&fields, &files), &mut snapshot);
    }
    insta::assert_snapshot!(snapshot);
}

#[test]
fn the_faults_of_charts() {
    if !has_programs(&["kustomize", "helm"]) {
        return;
    }
    let template = |text| vec![("templates/a.yaml", text)];
    let schema = r#"{"properties": {"tag": {"type": "string"}, "mode": {"enum": ["a", "b"]}}, "additionalProperties": false}"#;
    let cases = [
        template("a: b\nc: {{ .Values.metrics.port }}\n"),
        template("{{ with .Chart }}\nc: {{ uppercase .Name }}\n{{ end }}\n"),
        template("a: b\n{{ if true }}\n{{ with 1 }}\nc: d\n{{ end }}\n"),
        template("{{ define \"web.name\" }}a{{ end }}\nc: {{ include \"web.nmae\" . }}\n"),
        template("kind: A\ndata:\n  a: b\n  {{- \"c: d\" | indent 2 }}\n"),
        template("# A comment.\n{{- if true -}}\napiVersion: v1\nkind: Service\n{{- end }}\n"),
        vec![("values.yaml", "a: b\nc: d: e\n")],
        vec![("Chart.yaml", "apiVersion: v2\nname: web\nversion: latest\n")],
        vec![(".helmignore", "*.swp\n**/old\n")],
        vec![
            ("values.schema.json", schema),
            ("values.yaml", "mode: a\ntag: 1.5\n"),
        ],
        vec![("values.schema.json", schema), ("values.yaml", "tga: a\n")],
        vec![
            ("values.schema.json", schema),
            ("ci/c-values.yaml", "mode: c\n"),
        ],
        vec![
            ("values.yaml", "agent:\n  tag: 5\n"),
            (
                "charts/agent/Chart.yaml",
                "apiVersion: v2\nname: agent\nversion: 1.0.0\n",
            ),
            (
                "charts/agent/values.schema.json",
                r#"{"properties": {"tag": {"type": "string"}}}"#,
            ),
        ],
    ];
    let mut snapshot = String::new();
    for files in cases {
        describe(&chart(&files), &mut snapshot);
    }
    insta::assert_snapshot!(snapshot);
}

#[test]
fn what_is_lacking_is_no_error() {
    if !has_programs(&["kustomize", "helm"]) {
        return;
    }
    let required = r#"{"required": ["host"], "properties": {"name": {"minLength": 1}}}"#;
    let metadata = |more| format!("apiVersion: v2\nname: web\nversion: 1.0.0\n{more}\n");
    for (files, reason) in [
        (
            vec![(
                "templates/a.yaml",
                "{{ required \"Set host\" .Values.host }}",
            )],
            "requiredValue",
        ),
        (
            vec![("templates/a.yaml", "{{ fail \"Set host\" }}")],
            "requiredValue",
        ),
        (
            vec![
                ("values.schema.json", required),
                ("values.yaml", "name: ''\n"),
            ],
            "requiredValue",
        ),
        (vec![("Chart.yaml", &*metadata("type: library"))], "library"),
        (
            vec![(
                "Chart.yaml",
                &*metadata("dependencies: [{name: db, version: 1.0.0}]"),
            )],
            "dependencies",
        ),
        (
            vec![("Chart.yaml", &*metadata("kubeVersion: '>=1.90'"))],
            "otherKubeVersion",
        ),
        (
            vec![(
                "Chart.yaml",
                "apiVersion: v2\nname: web\nversion: $VERSION\n",
            )],
            "placeholder",
        ),
    ] {
        let scratch = chart(&files);
        assert_eq!(statuses(&scratch, ""), [format!("chart: {reason}")]);
        let run = scratch.run("check");
        assert_eq!(run.status, 0, "{}", run.transcript());
        assert!(
            run.stdout.starts_with("not checked: 1 chart, "),
            "{}",
            run.stdout
        );
    }

    let scratch = overlay(
        "secretGenerator: [{name: db, envs: [db.env]}]\n",
        &[(".gitignore", "*.env\n")],
    );
    assert_eq!(statuses(&scratch, ""), ["prod: generatedFile"]);
    let scratch = overlay("{{ if .Monitoring }}\n- monitor.yaml\n{{ end }}\n", &[]);
    assert_eq!(statuses(&scratch, ""), ["prod: placeholder"]);
}
