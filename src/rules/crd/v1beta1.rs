//! What holds only for `apiextensions.k8s.io/v1beta1`.

use std::cell::Cell;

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

pub fn check_removal(crd: &Crd<'_>, target: Context, out: &mut Findings) {
    if crd.api == Api::V1beta1 && target.kube > KubeVersion::LAST_WITH_V1BETA1 {
        out.add(
            &V1BETA1_REMOVED,
            At::field(crd.root, "apiVersion"),
            "`apiextensions.k8s.io/v1beta1` was removed in Kubernetes 1.22",
        )
        .severity(if target.kube_is_given {
            Severity::Error
        } else {
            Severity::Warning
        })
        .help("move to `apiextensions.k8s.io/v1`, which needs a structural schema in each version")
        .generated_help = Some("run controller-gen with `crd:crdVersions=v1`".to_owned());
    }
}

pub fn check_shared_settings(crd: &Crd<'_>, spec: &Node, out: &mut Findings) {
    let Some(first) = crd.versions.first().filter(|_| crd.api == Api::V1beta1) else {
        return;
    };
    if !["", first.name].contains(&spec.text_of("version")) {
        out.add(
            &V1BETA1_SHARED_SETTINGS,
            At::field(spec, "version"),
            "`spec.version` is not the first of `spec.versions`",
        )
        .related(At::field(first.node, "name"), "the first version")
        .help(format!(
            "write {}, or remove it",
            code(format!("version: {}", first.name))
        ));
    }
    for (shared_key, own_key) in [
        ("validation", "schema"),
        ("subresources", "subresources"),
        ("additionalPrinterColumns", "additionalPrinterColumns"),
    ] {
        let is_set = |value: &&Node| value.as_list().is_none_or(|items| !items.is_empty());
        let own: Vec<_> = crd
            .versions
            .iter()
            .filter_map(|version| version.node.field(own_key).filter(is_set))
            .collect();
        let Some(&one) = own.first() else { continue };
        if let Some(shared) = spec.field(shared_key).filter(is_set) {
            out.add(
                &V1BETA1_SHARED_SETTINGS,
                shared,
                format!("`spec.{shared_key}` and a version's `{own_key}` are both set"),
            )
            .related(one, "set for one version here")
            .help("keep one of the two");
        } else if own.len() == crd.versions.len() && own.iter().all(|&other| other == one) {
            out.add(
                &V1BETA1_SHARED_SETTINGS,
                one,
                format!("every version has the same `{own_key}`, which v1beta1 wants set once"),
            )
            .help(format!("move it to `spec.{shared_key}`"));
        }
    }
}

/// The field that makes the server demand a structural schema of a v1beta1 CRD.
pub fn structural_because<'a>(crd: &Crd<'a>) -> Option<&'a Node> {
    if crd.api == Api::V1 {
        return None;
    }
    if !crd.preserves_unknown_fields {
        return crd.root.at(&["spec", "preserveUnknownFields"]);
    }
    let found = Cell::new(None);
    let has_extension = |schema: &Schema<'a>| {
        let extensions = [
            ("x-kubernetes-preserve-unknown-fields", true),
            ("x-kubernetes-embedded-resource", schema.embedded_resource),
            ("x-kubernetes-int-or-string", schema.int_or_string),
            (
                "x-kubernetes-list-map-keys",
                !schema.list_map_keys.is_empty(),
            ),
            ("x-kubernetes-list-type", schema.list_type.is_some()),
        ];
        found.set(
            extensions
                .iter()
                .filter(|(_, counts)| *counts)
                .find_map(|(keyword, _)| schema.keyword(keyword)),
        );
        found.get().is_some()
    };
    let any = crd
        .version_specs()
        .filter_map(|settings| settings.schema.as_ref())
        .any(|schema| schema.any(&has_extension));
    found.get().filter(|_| any)
}
