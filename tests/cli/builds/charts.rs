//! What `check` builds with Helm, and where it shows the findings.

use super::{CONFIG_MAP, DEPLOYMENT, chart, findings, statuses};
use crate::images::support::has_programs;
use crate::support::{Run, git};

#[test]
fn a_chart_is_built_with_its_own_values_and_with_each_values_file() {
    if !has_programs(&["helm"]) {
        return;
    }
    let template = format!("{DEPLOYMENT}        imagePullPolicy: {{{{ .Values.policy }}}}\n");
    let scratch = chart(&[
        ("templates/web.yaml", &template),
        ("values.yaml", "policy: Always\n"),
        ("ci/edge-values.yaml", "# For the edge.\npolicy: never\n"),
        ("ci/notes.yaml", "policy: unused\n"),
    ]);
    scratch.write("sites/a,b.yaml", "policy: sometimes\n");
    scratch.write(
        "crdvet.toml",
        "[[build]]\npath = 'chart'\nvalues = ['sites/a,b.yaml']\n",
    );
    insta::assert_snapshot!(scratch.run("check --verbose").transcript());
}

#[test]
fn literal_lines_tell_containers_and_documents_apart() {
    if !has_programs(&["helm"]) {
        return;
    }
    let container = |name| {
        format!(
            "      - name: {name}\n        image: a\n        imagePullPolicy: {{{{ lower .Values.{name} }}}}\n"
        )
    };
    let containers =
        container("first") + "{{- if .Values.second }}\n" + &container("second") + "{{- end }}\n";
    let other = DEPLOYMENT.replace("  name: web\nspec", "  name: other\nspec");
    let template = format!("{other}{}---\n{DEPLOYMENT}{containers}", container("first"));
    let scratch = chart(&[
        ("templates/web.yaml", &template),
        ("values.yaml", "first: ''\nsecond: Never\n"),
    ]);
    assert_eq!(
        findings(&scratch),
        ["error builtin-value chart/templates/web.yaml:35"]
    );
}

#[test]
fn named_templates_are_followed_to_any_depth() {
    if !has_programs(&["helm"]) {
        return;
    }
    let helpers = "\
{{- define \"pod\" -}}
metadata:
  labels:
    {{- toYaml .Values.labels | nindent 4 }}
spec:
  containers:
    {{- include \"container\" . | nindent 2 }}
{{- end }}
{{- define \"container\" -}}
- name: web
  image: web
  comand: [serve]
  {{- with .Values.resources }}
  resources: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
";
    let (head, _) = DEPLOYMENT.split_once("    metadata:").unwrap();
    let scratch = chart(&[
        ("templates/_pod.tpl", helpers),
        (
            "templates/web.yaml",
            &format!("{head}    {{{{- include \"pod\" . | nindent 4 }}}}\n"),
        ),
        (
            "values.yaml",
            "labels: {app: web}\nunused:\n  limit: {}\nresources:\n  limit: {cpu: 1}\n",
        ),
    ]);
    assert_eq!(
        findings(&scratch),
        [
            "error builtin-unknown-field chart/templates/_pod.tpl:12",
            "error builtin-unknown-field chart/values.yaml:5"
        ]
    );
}

#[test]
fn without_a_sure_line_the_template_is_named_and_the_rendered_lines_are_shown() {
    if !has_programs(&["helm"]) {
        return;
    }
    let branches = "{{- if .Values.a }}\n        imagePullPolicy: {{ lower \"A\" }}\n{{- else }}\n        imagePullPolicy: {{ lower \"B\" }}\n{{- end }}\n";
    let scratch = chart(&[("templates/web.yaml", &format!("{DEPLOYMENT}{branches}"))]);
    insta::assert_snapshot!(scratch.run("check").transcript());
}

#[test]
fn a_chart_is_built_for_each_target_version_as_its_cluster_would_be() {
    if !has_programs(&["helm"]) {
        return;
    }
    let budget = "{{- if .Capabilities.APIVersions.Has \"policy/v1/PodDisruptionBudget\" }}\napiVersion: policy/v1\n{{- else }}\n\
        apiVersion: policy/v1beta1\n{{- end }}\nkind: PodDisruptionBudget\nmetadata: {name: web}\nspec: {minAvailable: 1}\n";
    let probed = "{{- if .Capabilities.APIVersions.Has \"batch/v1beta1\" }}\napiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: web}\n{{- end }}\n";
    let versioned = format!(
        "{CONFIG_MAP}{{{{- if semverCompare \"<1.32\" .Capabilities.KubeVersion.Version }}}}\n  old: 1\n{{{{- end }}}}\n"
    );
    let scratch = chart(&[
        ("templates/budget.yaml", budget),
        ("templates/job.yaml", probed),
        ("templates/settings.yaml", &versioned),
    ]);
    assert_eq!(findings(&scratch), [""; 0]);
    let report = scratch
        .run("check --kube-version 1.30..1.34 -o json")
        .json();
    assert_eq!(report["summary"]["errors"], 1);
    assert_eq!(
        report["diagnostics"][0]["builds"][0],
        "chart for Kubernetes 1.30..1.31"
    );
}

#[test]
fn a_comment_in_a_template_ignores_a_finding() {
    if !has_programs(&["helm"]) {
        return;
    }
    let template = format!("{CONFIG_MAP}  # crdvet: ignore[builtin-value]\n  retries: 3\n");
    let run = chart(&[("templates/settings.yaml", &template)]).run("check");
    assert!(
        run.stdout.contains("hid 1 ignored finding") && run.stderr.is_empty(),
        "{}",
        run.transcript()
    );
}

#[test]
fn a_packaged_subchart_is_named_whole() {
    if !has_programs(&["helm"]) {
        return;
    }
    let scratch = chart(&[]);
    scratch.write(
        "agent/Chart.yaml",
        "apiVersion: v2\nname: agent\nversion: 1.0.0\n",
    );
    scratch.write(
        "agent/templates/a.yaml",
        format!("{CONFIG_MAP}  retries: 3\n"),
    );
    let mut package = assert_cmd::Command::new("helm");
    package
        .current_dir(scratch.path())
        .args(["package", "agent", "-d", "chart/charts"]);
    assert_eq!(Run::of(&mut package).status, 0);
    let found = scratch.run("check chart -o json").findings();
    assert_eq!(
        found,
        ["error builtin-value chart/charts/agent-1.0.0.tgz:null"]
    );
}

#[test]
fn a_file_past_helms_limit_is_an_error_unless_helm_ignores_it() {
    if !has_programs(&["helm"]) {
        return;
    }
    let scratch = chart(&[("files/big.txt", &"a".repeat((5 << 20) + 1))]);
    let error = ["error chart-file-too-large chart/files/big.txt:null"];
    assert_eq!(findings(&scratch), error);
    assert_eq!(scratch.run("lint . -o json").findings(), error);
    scratch.write("chart/.helmignore", "big.*\n");
    assert_eq!(findings(&scratch), [""; 0]);
    assert_eq!(statuses(&scratch, ""), ["chart: built"]);
}

#[test]
fn an_upgrade_may_replace_a_hook_and_not_a_selector() {
    if !has_programs(&["helm"]) {
        return;
    }
    let hook = |image| {
        format!(
            "apiVersion: batch/v1\nkind: Job\nmetadata: {{name: a, annotations: {{helm.sh/hook: pre-upgrade}}}}\n\
         spec: {{template: {{spec: {{restartPolicy: Never, containers: [{{name: a, image: {image}}}]}}}}}}\n"
        )
    };
    let scratch = chart(&[
        ("templates/web.yaml", DEPLOYMENT),
        ("templates/hook.yaml", &hook("a")),
    ]);
    git(&scratch, ".", &["init -q", "add .", "commit -qm first"]);
    scratch.write("chart/templates/hook.yaml", hook("b"));
    scratch.write(
        "chart/templates/web.yaml",
        DEPLOYMENT.replace("app: web", "app: api"),
    );
    let found = scratch.run("check --against HEAD -o json").findings();
    assert_eq!(
        found,
        ["error builtin-immutable chart/templates/web.yaml:6"]
    );
}
