//! What OLM makes of a bundle.

use crate::bundle::{CSV_FILE, edit, example};

const WEBHOOK: &str = "  webhookdefinitions:
  - type: ValidatingAdmissionWebhook
    generateName: widgets.example.com
    deploymentName: widget.operator
    webhookPath: validate
    sideEffects: None
    admissionReviewVersions: [v1]
  install:
";

#[test]
fn what_olm_builds_is_reported_where_it_was_written() {
    let scratch = example();
    edit(&scratch, CSV_FILE, "  install:\n", WEBHOOK);
    edit(
        &scratch,
        CSV_FILE,
        "- name: widget-operator",
        "- name: widget.operator",
    );
    edit(
        &scratch,
        CSV_FILE,
        "- apiGroups: [example.com]\n          resources",
        "- resources",
    );
    let mounts = "                volumeMounts:
                - {name: webhook-cert, mountPath: /certs}
                - {name: data, mountPath: /data}\n";
    edit(
        &scratch,
        CSV_FILE,
        "operator:1.1.0\n",
        &format!("operator:1.1.0\n{mounts}"),
    );
    scratch.write(
        "bundle/manifests/service.yaml",
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: metrics\n",
    );
    insta::assert_snapshot!(scratch.run("bundle validate bundle").transcript());
}

#[test]
fn an_upgrade_shows_both_bundles() {
    let scratch = example();
    scratch.copy("bundle", "old");
    let old_csv = &CSV_FILE.replace("bundle/", "old/");
    edit(
        &scratch,
        old_csv,
        "name: widget.v1.1.0",
        "name: widget.v1.0.0",
    );
    edit(&scratch, old_csv, "version: 1.1.0", "version: 1.0.0");
    edit(&scratch, old_csv, "app: widget-operator", "app: widget");
    edit(&scratch, old_csv, "app: widget-operator", "app: widget");
    edit(
        &scratch,
        "old/manifests/widgets.crd.yaml",
        "type: string",
        "type: string\n                format: uri",
    );
    let run = scratch.run("bundle validate bundle --previous old --optional-validators olmv1");
    insta::assert_snapshot!(run.transcript());
}

#[test]
fn diff_reads_a_bundled_crd_in_any_letter_case() {
    let scratch = example();
    scratch.copy("bundle", "old");
    edit(
        &scratch,
        "bundle/manifests/widgets.crd.yaml",
        "openAPIV3Schema",
        "OpenAPIV3Schema",
    );
    assert_eq!(scratch.run("diff old bundle --strict").status, 0);
    edit(
        &scratch,
        "bundle/manifests/widgets.crd.yaml",
        "scope: Namespaced",
        "Scope: Cluster",
    );
    assert_eq!(scratch.run("diff old bundle").status, 1);
}

#[test]
fn metadata_counts_toward_the_size() {
    let scratch = example();
    // Letters that gzip cannot shorten by much.
    let next = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
    let noise = std::iter::successors(Some(1), next).map(|state| b'a' + (state >> 33) as u8 % 26);
    scratch.write(
        "bundle/metadata/notes.txt",
        noise.take(1_500_000).collect::<Vec<_>>(),
    );
    let run = scratch.run("bundle validate bundle -o json");
    assert_eq!(
        (run.status, &run.json()["diagnostics"][0]["rule"]),
        (1, &"bundle-size".into())
    );
}
