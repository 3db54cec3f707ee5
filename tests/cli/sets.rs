//! The rules about sets that need a repository, a build or several releases.

use crate::support::Scratch;

const CSV: &str = "manifests/widget.clusterserviceversion.yaml";
const CRD: &str = "manifests/widgets.crd.yaml";

const SECRET_AND_POD: &str = "\
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: hunter2-hunter2}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {runAsUser: 1001}
  containers:
  - name: web
    image: example.com/web
    env:
    - name: PASSWORD
      valueFrom: {secretKeyRef: {name: login, key: pasword}}
";

const RBAC: &str = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager-role}
rules:
- {apiGroups: [apps], resources: [statefulsets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: manager-role}
subjects: [{kind: ServiceAccount, name: operator, namespace: system}]
";

fn edit(scratch: &Scratch, name: &str, from: &str, to: &str) {
    let text = scratch.read(name);
    assert!(text.contains(from), "{from}");
    scratch.write(name, text.replacen(from, to, 1));
}

/// Returns the rule and the message of each finding.
fn messages(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let report = scratch.run(&format!("{arguments} --output json")).json();
    let found = report["diagnostics"].as_array().unwrap().iter();
    found
        .map(|one| {
            format!(
                "{}: {}",
                one["rule"].as_str().unwrap(),
                one["message"].as_str().unwrap()
            )
        })
        .collect()
}

#[test]
fn a_finding_shows_both_ends_and_no_secret() {
    let scratch = Scratch::new(&[("all.yaml", SECRET_AND_POD)]);
    let transcript = scratch.run("check all.yaml").transcript();
    assert!(!transcript.contains("hunter2"));
    insta::assert_snapshot!(transcript);

    scratch.run("check all.yaml --fix");
    assert_eq!(scratch.read("all.yaml"), SECRET_AND_POD);
    scratch.run("check all.yaml --fix --unsafe-fixes");
    assert_eq!(
        scratch.read("all.yaml"),
        SECRET_AND_POD.replace("pasword", "password")
    );
}

#[test]
fn openshift_version_names_the_target() {
    let old_budget =
        "---\napiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: web}\n";
    let stream = SECRET_AND_POD.replace("pasword", "password") + old_budget;
    let scratch = Scratch::new(&[("all.yaml", &stream)]);
    let rules = |arguments: &str| -> Vec<_> {
        let found = messages(&scratch, &format!("check all.yaml {arguments}"));
        found
            .iter()
            .map(|one| one.split(':').next().unwrap().to_owned())
            .collect()
    };
    assert_eq!(
        rules("--openshift-version 4.11"),
        ["openshift-user-id", "builtin-deprecated"]
    );
    assert_eq!(
        rules("--openshift-version v4.11..v4.12"),
        ["openshift-user-id", "builtin-not-served"]
    );
    for wrong in ["1.31", "4.18 --kube-version 1.31", "..", "4.2"] {
        assert_eq!(
            scratch
                .run(&format!("check all.yaml --openshift-version {wrong}"))
                .status,
            2,
            "{wrong}"
        );
    }

    scratch.write("crdvet.toml", "openshift-version = \"4.11\"\n");
    assert_eq!(
        rules("--strict"),
        ["openshift-user-id", "builtin-deprecated"]
    );
    assert_eq!(rules("--kube-version 1.24"), ["builtin-deprecated"]);
    scratch.write(
        "crdvet.toml",
        "kube-version = \"1.24\"\nopenshift-version = \"4.11\"\n",
    );
    assert_eq!(scratch.run("check all.yaml").status, 2);
}

fn project(bundle: &str) -> Scratch {
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", bundle);
    scratch.write(
        "config/crd/bases/widgets.yaml",
        scratch.read(&format!("{bundle}/{CRD}")),
    );
    scratch
}

#[test]
fn a_bundle_is_compared_with_its_config_unless_it_is_released() {
    for (bundle, is_compared) in [
        ("bundle", true),
        ("bundle/openshift", true),
        ("bundles/1.1.0", false),
        ("releases/last", false),
    ] {
        let scratch = project(bundle);
        assert_eq!(messages(&scratch, "check"), [""; 0]);
        edit(
            &scratch,
            "config/crd/bases/widgets.yaml",
            "type: integer",
            "type: number",
        );
        scratch.write("config/rbac/role.yaml", RBAC);
        let mut expected = vec![
            "stale-bundle-role: the CSV is out of date: it lacks the right to `create` `statefulsets.apps`",
            "stale-bundle-crd: the bundle's copy of `widgets.example.com` is out of date: `spec.replicas` has `type: integer` in the bundle, and `number` in its source",
        ];
        expected.retain(|_| is_compared);
        assert_eq!(messages(&scratch, "check"), expected, "{bundle}");
    }
}

#[test]
fn what_a_kustomization_leaves_out_or_patches_is_not_stale() {
    let scratch = project("bundle");
    scratch.write("config/rbac/role.yaml", RBAC);
    scratch.write(
        "config/rbac/kustomization.yaml",
        "resources: []\n# - role.yaml\n",
    );
    edit(
        &scratch,
        "config/crd/bases/widgets.yaml",
        "type: integer",
        "type: number",
    );
    scratch.write(
        "config/crd/kustomization.yaml",
        "resources: [bases/widgets.yaml]\npatches:\n- target: {kind: CustomResourceDefinition}\n  patch: |\n    \
         - {op: replace, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/replicas/type, value: integer}\n",
    );
    assert_eq!(messages(&scratch, "check config/crd bundle"), [""; 0]);
    assert_eq!(messages(&scratch, "check --build=false"), [""; 0]);
}

/// Writes three releases. The first has the version `v1alpha1` with these flags, the second has it
/// turned off, and the third lacks it.
fn releases(first_flags: &str) -> Scratch {
    let scratch = Scratch::new(&[]);
    let mut catalog = "schema: olm.package\nname: widget\ndefaultChannel: stable\n".to_owned();
    let mut entries = String::new();
    for (minor, flags) in [
        (1, first_flags),
        (2, "served: false, storage: false"),
        (3, ""),
    ] {
        let folder = format!("1.{minor}.0");
        scratch.copy("bundle", &folder);
        let csv = scratch.read(&format!("{folder}/{CSV}"));
        let csv = csv
            .replace("1.1.0", &folder)
            .replace("v1.0.0", &format!("v1.{}.0", minor - 1));
        scratch.write(&format!("{folder}/{CSV}"), csv);
        let crd = format!("{folder}/{CRD}");
        if flags.contains("storage: true") {
            edit(&scratch, &crd, "storage: true", "storage: false");
        }
        if !flags.is_empty() {
            let schema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}";
            scratch.write(
                &crd,
                format!(
                    "{}  - {{name: v1alpha1, {flags}, {schema}}}\n",
                    scratch.read(&crd)
                ),
            );
        }
        entries += &format!(
            "- {{name: widget.v{folder}{}}}\n",
            if minor > 1 {
                format!(", replaces: widget.v1.{}.0", minor - 1)
            } else {
                String::new()
            }
        );
        catalog += &format!(
            "---\nschema: olm.bundle\npackage: widget\nname: widget.v{folder}\nimage: example.com/widget:{folder}\n\
             properties: [{{type: olm.package, value: {{packageName: widget, version: {folder}}}}}]\n"
        );
    }
    catalog +=
        &format!("---\nschema: olm.channel\npackage: widget\nname: stable\nentries:\n{entries}");
    scratch.write("catalog/widget/catalog.yaml", catalog);
    scratch
}

#[test]
fn a_catalog_tells_whether_a_removed_version_was_ever_stored() {
    let removals = |scratch: &Scratch, arguments: &str| {
        let mut found = messages(scratch, arguments);
        found.retain(|one| one.starts_with("stored-version-removed"));
        found
    };
    let stored = releases("served: true, storage: true");
    let found = removals(&stored, "catalog validate catalog --bundles .");
    assert!(
        found.len() == 1 && found[0].contains("`widget.v1.1.0` stored it"),
        "{found:?}"
    );

    let only_served = releases("served: true, storage: false");
    assert_eq!(
        removals(&only_served, "catalog validate catalog --bundles ."),
        [""; 0]
    );
    for arguments in ["--previous 1.2.0", "--previous 1.2.0 --catalog catalog"] {
        let found = removals(&only_served, &format!("bundle validate 1.3.0 {arguments}"));
        assert!(
            found.len() == 1 && found[0].contains("ever stored it"),
            "{found:?}"
        );
    }
}

#[test]
fn a_release_from_before_an_image_was_withdrawn_gets_a_note() {
    for (created, is_warned) in [
        ("2024-06-01T10:00:00Z", false),
        ("2026-06-01T10:00:00Z", true),
    ] {
        let scratch = Scratch::new(&[]);
        scratch.copy("bundle", ".");
        edit(
            &scratch,
            CSV,
            "  annotations:\n",
            &format!("  annotations:\n    createdAt: '{created}'\n"),
        );
        edit(&scratch, CSV, "image: ", "image: gcr.io/kubebuilder/");
        let transcript = scratch.run("bundle validate .").transcript();
        assert_eq!(transcript.contains("warning[withdrawn-image]"), is_warned);
        assert_eq!(transcript.contains("can no longer be pulled"), !is_warned);
    }
}
