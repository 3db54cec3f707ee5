//! The rules that apply only to a CRD of `apiextensions.k8s.io/v1beta1`.

use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::Context;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_kube::crd::{Api, Crd};
use crdvet_kube::schema::Schema;
use crdvet_yaml::Node;

declare_rules! {
    /// A CRD uses `apiextensions.k8s.io/v1beta1`, which Kubernetes 1.22 removed.
    ///
    /// It is an error when `--kube-version` names 1.22 or later. Either way, the rest of the CRD is
    /// validated as the 1.21 server does.
    V1BETA1_REMOVED = Warning "v1beta1-removed" in Crd,
    bad "apiVersion: apiextensions.k8s.io/v1beta1",
    good "apiVersion: apiextensions.k8s.io/v1";

    /// A v1beta1 CRD's settings for all versions clash with those of one.
    ///
    /// A schema, subresources and printer columns are set either once in `spec`, or in each version
    /// and then not all alike. `spec.version` must name the first of `spec.versions`.
    V1BETA1_SHARED_SETTINGS = Error "v1beta1-shared-settings" in V1beta1,
    bad "spec:\n  versions:\n  - {name: v1, served: true, storage: true, subresources: {status: {}}}",
    good "spec:\n  subresources: {status: {}}\n  versions:\n  - {name: v1, served: true, storage: true}";
}

/// Reports a v1beta1 CRD if the target release no longer serves that API.
pub fn check_removal(crd: &Crd<'_>, target: Context, out: &mut Findings) {
    if crd.api != Api::V1beta1 || target.kube <= KubeVersion::LAST_WITH_V1BETA1 {
        return;
    }
    // If the user named no release, their clusters may still be old enough.
    let severity = if target.kube_is_given {
        Severity::Error
    } else {
        Severity::Warning
    };
    let message = "`apiextensions.k8s.io/v1beta1` was removed in Kubernetes 1.22";
    let finding = out.add(&V1BETA1_REMOVED, At::field(crd.root, "apiVersion"), message);
    finding
        .severity(severity)
        .help("move to `apiextensions.k8s.io/v1`, which needs a structural schema in each version");
    finding.generated_help = Some("run controller-gen with `crd:crdVersions=v1`".to_owned());
}

/// Checks the settings that v1beta1 has both in `spec` and in each version. Mirrors that part of
/// `validateCustomResourceDefinitionSpec`.
pub fn check_shared_settings(crd: &Crd<'_>, spec: &Node, out: &mut Findings) {
    if crd.api != Api::V1beta1 {
        return;
    }
    let Some(first) = crd.versions.first() else {
        return;
    };
    let spec_version = spec.text_of("version");
    if !spec_version.is_empty() && spec_version != first.name {
        let message = "`spec.version` is not the first of `spec.versions`";
        let replacement = code(format!("version: {}", first.name));
        out.add(
            &V1BETA1_SHARED_SETTINGS,
            At::field(spec, "version"),
            message,
        )
        .related(At::field(first.node, "name"), "the first version")
        .help(format!("write {replacement}, or remove it"));
    }
    for (spec_key, version_key) in [
        ("validation", "schema"),
        ("subresources", "subresources"),
        ("additionalPrinterColumns", "additionalPrinterColumns"),
    ] {
        check_setting(crd, spec, spec_key, version_key, out);
    }
}

/// A setting is either in `spec` or in the versions, and it must be in `spec` if all versions agree
/// on it.
fn check_setting(
    crd: &Crd<'_>,
    spec: &Node,
    spec_key: &str,
    version_key: &str,
    out: &mut Findings,
) {
    let per_version: Vec<&Node> = crd
        .versions
        .iter()
        .filter_map(|version| setting(version.node, version_key))
        .collect();
    let Some(&first) = per_version.first() else {
        return;
    };
    if let Some(shared) = setting(spec, spec_key) {
        let message = format!("`spec.{spec_key}` and a version's `{version_key}` are both set");
        out.add(&V1BETA1_SHARED_SETTINGS, shared, message)
            .related(first, "set for one version here")
            .help("keep one of the two");
        return;
    }
    let is_in_every_version = per_version.len() == crd.versions.len();
    if is_in_every_version && per_version.iter().all(|&other| other == first) {
        let message =
            format!("every version has the same `{version_key}`, which v1beta1 wants set once");
        out.add(&V1BETA1_SHARED_SETTINGS, first, message)
            .help(format!("move it to `spec.{spec_key}`"));
    }
}

/// Returns the value under `key`, unless it is null or an empty list.
fn setting<'a>(parent: &'a Node, key: &str) -> Option<&'a Node> {
    parent
        .field(key)
        .filter(|value| !matches!(value.as_list(), Some([])))
}

/// Returns the field that makes the server demand a structural schema of a v1beta1 CRD:
/// `preserveUnknownFields: false`, or the first `x-kubernetes-*` extension. Returns `None` for a v1
/// CRD, which needs no cause.
pub fn structural_cause<'a>(crd: &Crd<'a>) -> Option<&'a Node> {
    if crd.api == Api::V1 {
        return None;
    }
    if !crd.preserves_unknown_fields {
        return crd.root.at(&["spec", "preserveUnknownFields"]);
    }
    crd.version_specs()
        .filter_map(|spec| spec.schema.as_ref())
        .find_map(first_extension)
}

/// Returns the first extension in or below the schema that `schemaHasKubernetesExtensions` counts.
fn first_extension<'a>(schema: &Schema<'a>) -> Option<&'a Node> {
    let extensions = [
        // This one counts even if it is false.
        ("x-kubernetes-preserve-unknown-fields", true),
        ("x-kubernetes-embedded-resource", schema.embedded_resource),
        ("x-kubernetes-int-or-string", schema.int_or_string),
        (
            "x-kubernetes-list-map-keys",
            !schema.list_map_keys.is_empty(),
        ),
        ("x-kubernetes-list-type", schema.list_type.is_some()),
    ];
    for (keyword, counts) in extensions {
        if counts && let Some(value) = schema.keyword(keyword) {
            return Some(value);
        }
    }
    schema
        .subschemas()
        .find_map(|(_, subschema)| first_extension(subschema))
}
