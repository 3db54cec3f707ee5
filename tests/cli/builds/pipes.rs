//! Output that the user has built, and pipes in.

use super::{CONFIG_MAP, chart, overlay, patch};

#[test]
fn helms_comments_lead_to_the_template_and_the_values() {
    let template = format!("{CONFIG_MAP}  retries: 3\n  timeout: {{{{ .Values.timeout }}}}\n");
    let scratch = chart(&[
        ("templates/settings.yaml", &template),
        ("values.yaml", "timeout: 5\n"),
    ]);
    let output = |timeout| {
        format!(
            "---\n# Source: web/templates/settings.yaml\n{CONFIG_MAP}  retries: 3\n  timeout: {timeout}\n"
        )
    };
    insta::assert_snapshot!(scratch.pipe(&output(5), "lint --builtin -").transcript());

    // This value came from `--set`, so the values file is not its source.
    let run = scratch.pipe(&output(7), "check - -o short");
    assert!(
        run.stdout.contains("chart/templates/settings.yaml:8:3: "),
        "{}",
        run.stdout
    );
    assert!(
        run.stdout.ends_with("(in ConfigMap/settings)\n"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_comment_cannot_lead_out_of_the_chart() {
    let scratch = chart(&[]);
    scratch.write("private.yaml", format!("{CONFIG_MAP}  retries: 3\n"));
    let output =
        format!("---\n# Source: web/templates/../../private.yaml\n{CONFIG_MAP}  retries: 3\n");
    let report = scratch.pipe(&output, "check - -o json").json();
    assert_eq!(report["diagnostics"][0]["object"], "ConfigMap/settings");
    assert!(report["diagnostics"][0].get("source").is_none());
}

#[test]
fn kustomizes_annotation_leads_to_the_patch() {
    let scratch = overlay(
        "buildMetadata: [originAnnotations]\npatches: [{path: scale.yaml}]\n",
        &[("prod/scale.yaml", &patch("  replica: 3\n"))],
    );
    let annotation = "  annotations: {config.kubernetes.io/origin: \"path: ../base/web.yaml\\n\"}\nspec:\n  replica: 3\n";
    let output = super::DEPLOYMENT.replacen("spec:\n", annotation, 1);
    let report = scratch.pipe(&output, "check - -o json").json();
    let found = &report["diagnostics"][0];
    assert_eq!(found["file"], "<stdin>");
    assert_eq!(
        found["source"],
        serde_json::json!({"file": "prod/scale.yaml", "line": 6, "column": 3})
    );
}
