//! Mistakes in a CRD that the server accepts, but that keep it from being served.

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
    if !context.in_bundle
        && let Some(names) = spec.get("names")
    {
        check_short_names(crd, names, out);
    }
    // The releases that look into `caBundle` no longer accept a v1beta1 CRD at all.
    if crd.api == Api::V1 {
        check_ca_bundle(spec, out);
    }
}

fn check_short_names(crd: &Crd<'_>, names: &Node, out: &mut Findings) {
    let singular = match names.text_of("singular") {
        // The server defaults the singular to the kind in lower case.
        "" => crd.kind.to_lowercase(),
        written => written.to_owned(),
    };
    for short_name in names.items_of("shortNames") {
        let name = short_name.text();
        if name.is_empty() {
            continue;
        }
        let repeated = if name == singular {
            "singular"
        } else if name == crd.plural {
            "plural"
        } else {
            continue;
        };
        let message = format!(
            "the short name {} is also the {repeated}, so a cluster that has the CRD cannot gain it",
            code(name)
        );
        out.add(&SHORT_NAME_REPEATED, short_name, message)
            .help(format!("remove it; `kubectl` knows the {repeated} anyway"))
            .marker("remove it from `// +kubebuilder:resource:shortName=`");
    }
}

fn check_ca_bundle(spec: &Node, out: &mut Findings) {
    let Some(ca_bundle) = spec.at(&["conversion", "webhook", "clientConfig", "caBundle"]) else {
        return;
    };
    if is_placeholder(ca_bundle.text()) {
        let message =
            "`caBundle` holds no certificate, so from Kubernetes 1.31 the CRD is not served";
        out.add(&CA_BUNDLE_PLACEHOLDER, ca_bundle, message)
            .help("remove `caBundle`; cert-manager and OLM add it without a placeholder");
    }
}

/// Whether the text is valid base64 of something that is not empty, but holds no certificate.
fn is_placeholder(base64: &str) -> bool {
    let Ok(pem) = STANDARD.decode(base64.replace(['\r', '\n'], "")) else {
        return false;
    };
    let has_certificate = memchr::memmem::find(&pem, b"-----BEGIN CERTIFICATE-----").is_some();
    !pem.is_empty() && !has_certificate
}
