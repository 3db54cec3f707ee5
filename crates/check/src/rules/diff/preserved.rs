//! What a v1beta1 CRD leaves behind in the cluster for its v1 successor.

use super::CRD;
use crate::finding::{At, Findings, declare_rules};
use crdvet_kube::crd::{Api, Crd};
use crdvet_yaml::Node;

declare_rules! {
    /// A v1 CRD with a default or a conversion webhook follows a v1beta1 CRD that kept unknown fields.
    ///
    /// The server gave the old CRD `spec.preserveUnknownFields: true`. `kubectl apply`, Helm and server-side
    /// apply leave a field that neither manifest sets, and the server rejects defaults and webhooks beside
    /// that one. `kubectl replace` and OLM replace the whole CRD, so a bundle gets no finding.
    PRESERVE_UNKNOWN_FIELDS_INHERITED = Warning "preserve-unknown-fields-inherited" in Other(CRD),
    bad "old: {apiVersion: apiextensions.k8s.io/v1beta1}\nnew: {spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {size: {type: integer, default: 1}}}}}]}}",
    good "old: {apiVersion: apiextensions.k8s.io/v1beta1}\nnew: {spec: {preserveUnknownFields: false, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {size: {type: integer, default: 1}}}}}]}}";
}

/// `has_webhook` says whether the new CRD has a conversion webhook once it is installed.
pub fn check(old: &Crd<'_>, new: &Crd<'_>, has_webhook: bool, out: &mut Findings) {
    if old.api != Api::V1beta1 || new.api != Api::V1 {
        return;
    }
    // Applying sets a field that the new manifest has, and removes one that only the old manifest
    // has.
    if sets_preserve_unknown_fields(old) || sets_preserve_unknown_fields(new) {
        return;
    }
    let (at, what) = match first_default(new) {
        Some(default) => (At::key(default), "defaults"),
        None if has_webhook => (
            At::path(new.root, &["spec", "conversion", "strategy"]),
            "a conversion webhook",
        ),
        None => return,
    };
    let message = format!(
        "applying {} over the v1beta1 CRD fails: it has {what}, and inherits `preserveUnknownFields: true`",
        new.kind
    );
    out.add(&PRESERVE_UNKNOWN_FIELDS_INHERITED, at, message)
        .related(
            At::field(old.root, "apiVersion"),
            "v1beta1 turns it on by default",
        )
        .help("write `preserveUnknownFields: false` under `spec`")
        .extra("crd", old.name.into());
}

fn sets_preserve_unknown_fields(crd: &Crd<'_>) -> bool {
    crd.root
        .at(&["spec", "preserveUnknownFields"])
        .and_then(Node::as_bool)
        .is_some()
}

fn first_default<'a>(crd: &Crd<'a>) -> Option<&'a Node> {
    let mut first = None;
    for version in &crd.versions {
        if let Some(schema) = crd.schema(version) {
            schema.walk(&mut |site| first = first.or(site.schema.default));
        }
    }
    first
}
