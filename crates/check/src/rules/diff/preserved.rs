//! What a v1beta1 CRD leaves behind in the cluster for its v1 successor.

use super::CRD;
use super::versions::webhook;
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

const KEY: [&str; 2] = ["spec", "preserveUnknownFields"];

/// `is_converted` says that something outside the new CRD gives it a conversion webhook.
pub fn check(old: &Crd<'_>, new: &Crd<'_>, is_converted: bool, out: &mut Findings) {
    // Applying removes a field that only the old manifest sets.
    let is_written = |crd: &&Crd<'_>| crd.root.at(&KEY).and_then(Node::as_bool).is_some();
    if (old.api, new.api) != (Api::V1beta1, Api::V1) || [old, new].iter().any(is_written) {
        return;
    }
    let mut default = None;
    for schema in new
        .versions
        .iter()
        .filter_map(|version| new.schema(version))
    {
        schema.walk(&mut |site| default = default.or(site.schema.default));
    }
    let (at, what) = match default.map(At::key) {
        Some(at) => (at, "defaults"),
        None if is_converted || webhook(new).is_some() => (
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
