//! A CRD that the server accepts, and then does not serve.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::finding::{Findings, declare_rules};
use crate::rules::Context;
use crdvet_base::wording::code;
use crdvet_kube::crd::{Api, Crd};
use crdvet_yaml::Node;

declare_rules! {
    /// A short name repeats the CRD's own singular or plural.
    ///
    /// A fresh install works. A cluster that has the CRD from before rejects the new names, though it accepts
    /// the update, and tools that wait for `NamesAccepted` then hang. It is not reported in a bundle.
    SHORT_NAME_REPEATED = Warning "short-name-repeated" in Crd,
    bad "spec:\n  names: {shortNames: [widget]}",
    good "spec:\n  names: {shortNames: [wg]}";

    /// A conversion webhook's `caBundle` holds no certificate.
    ///
    /// From Kubernetes 1.31 such a CRD is not served until something overwrites the value, and applying it
    /// again after that is rejected. Old scaffolds write `Cg==`, which is a line end.
    CA_BUNDLE_PLACEHOLDER = Warning "ca-bundle-placeholder" in Crd,
    bad "spec:\n  conversion:\n    strategy: Webhook\n    webhook:\n      conversionReviewVersions: [v1]\n      clientConfig: {url: 'https://example.com', caBundle: Cg==}",
    good "spec:\n  conversion:\n    strategy: Webhook\n    webhook:\n      conversionReviewVersions: [v1]\n      clientConfig: {url: 'https://example.com'}";
}

pub fn check(crd: &Crd<'_>, context: Context, out: &mut Findings) {
    let Some(spec) = crd.root.get("spec") else {
        return;
    };
    if let Some(names) = spec.get("names").filter(|_| !context.in_bundle) {
        check_short_names(crd, names, out);
    }
    // No server that minds has v1beta1.
    let bundle = spec
        .at(&["conversion", "webhook", "clientConfig", "caBundle"])
        .filter(|_| crd.api == Api::V1);
    if let Some(bundle) = bundle.filter(|bundle| is_placeholder(bundle.text())) {
        out.add(
            &CA_BUNDLE_PLACEHOLDER,
            bundle,
            "`caBundle` holds no certificate, so from Kubernetes 1.31 the CRD is not served",
        )
        .help("remove `caBundle`; cert-manager and OLM add it without a placeholder");
    }
}

fn check_short_names(crd: &Crd<'_>, names: &Node, out: &mut Findings) {
    let singular = Some(names.text_of("singular"))
        .filter(|it| !it.is_empty())
        .map_or(crd.kind.to_lowercase(), str::to_owned);
    for short in names
        .items_of("shortNames")
        .iter()
        .filter(|short| !short.text().is_empty())
    {
        let which = match short.text() {
            name if name == singular => "singular",
            name if name == crd.plural => "plural",
            _ => continue,
        };
        let message = format!(
            "the short name {} is also the {which}, so a cluster that has the CRD cannot gain it",
            code(short.text())
        );
        out.add(&SHORT_NAME_REPEATED, short, message)
            .help(format!("remove it; `kubectl` knows the {which} anyway"))
            .marker("remove it from `// +kubebuilder:resource:shortName=`");
    }
}

fn is_placeholder(base64: &str) -> bool {
    let has_certificate =
        |pem: &[u8]| memchr::memmem::find(pem, b"-----BEGIN CERTIFICATE-----").is_some();
    STANDARD
        .decode(base64.replace(['\r', '\n'], ""))
        .is_ok_and(|pem| !pem.is_empty() && !has_certificate(&pem))
}
