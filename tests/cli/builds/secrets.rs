//! A Secret's value may be written in files that do not look like a Secret, and no report shows it.

use super::{CONFIG_MAP, chart, overlay};
use crate::images::support::has_programs;
use crate::support::Scratch;

const MARKER: &str = "hunter2hunter2";
const SECRET: &str =
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  user: a\n";

fn assert_fails_in_silence(scratch: &Scratch) {
    for format in ["text", "json", "sarif"] {
        let run = scratch.run(&format!("check --verbose -o {format}"));
        assert_eq!(run.status, 1, "{}", run.transcript());
        assert!(!run.transcript().contains(MARKER), "{}", run.transcript());
    }
}

#[test]
fn no_report_shows_a_value_from_a_generator_or_a_patch() {
    if !has_programs(&["kustomize", "helm"]) {
        return;
    }
    let operation = |operation: &str| {
        format!("- db.yaml\npatches:\n- target: {{kind: Secret}}\n  patch: |\n    - {operation}\n")
    };
    for fields in [
        format!("secretGenerator:\n- name: db\n  literals:\n  - a b={MARKER}\n"),
        format!("secretGenerator:\n- name: db\n  literals:\n  - a={MARKER}\n  - {MARKER}\n"),
        format!("secretGenerator:\n- name: db\n  files:\n  - a={MARKER}\n"),
        format!("secretGenerator:\n- name: db\n  literal:\n  - a={MARKER}\n"),
        "secretGenerator:\n- name: db\n  envs: [db.env]\n".to_owned(),
        operation(&format!(
            "{{op: add, path: /stringData/a b, value: {MARKER}}}"
        )),
        operation(&format!("{{op: add, path: /data/a, value: {MARKER}}}")),
        operation(&format!(
            "{{op: add, path: /data, value: {{a: {MARKER}!}}}}"
        )),
    ] {
        let env = format!("A={MARKER}\nB/C={MARKER}\nD={MARKER}\n");
        assert_fails_in_silence(&overlay(
            &fields,
            &[("prod/db.yaml", SECRET), ("prod/db.env", &env)],
        ));
    }
}

#[test]
fn no_report_shows_a_value_from_a_values_file() {
    if !has_programs(&["kustomize", "helm"]) {
        return;
    }
    let values = format!("dsn: {MARKER}!\nretries: 3\nlogin: {MARKER}\npassword: {MARKER}\n");
    let helper = format!("{{{{ define \"data\" }}}}\na b: {MARKER}\n{{{{ end }}}}\n");
    for (name, text) in [
        (
            "templates/a.yaml",
            format!("{SECRET}data:\n  dsn: {{{{ .Values.dsn }}}}\n"),
        ),
        (
            "templates/a.yaml",
            format!("{SECRET}  {{{{- include \"data\" . | nindent 2 }}}}\n"),
        ),
        (
            "templates/a.yaml",
            format!("{SECRET}  a: {{{{ .Values.login }}}}: b\n"),
        ),
        (
            "templates/a.yaml",
            format!("{CONFIG_MAP}  retries: {{{{ .Values.retries }}}}\n"),
        ),
        (
            "values.schema.json",
            r#"{"properties": {"password": {"pattern": "^x"}}}"#.to_owned(),
        ),
    ] {
        assert_fails_in_silence(&chart(&[
            ("values.yaml", &values),
            ("templates/_a.tpl", &helper),
            (name, &text),
        ]));
    }
}
