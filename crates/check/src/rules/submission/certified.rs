//! What Red Hat's certification needs of a CSV, as far as the files decide it.

use super::{CERTIFIED, Submission};
use crate::bundle::Csv;
use crate::bundle::fields::{items, non_empty_string};
use crate::finding::{At, Findings, declare_rules};
use crate::rules::bundle::place;
use crdvet_base::wording::{code, series};

declare_rules! {
    /// A CSV that is submitted for certification lacks an annotation that Red Hat requires.
    ///
    /// openshift-preflight needs seven `features.operators.openshift.io/` annotations, each `"true"` or
    /// `"false"`. The marketplace's repository also needs its two links.
    CERTIFIED_ANNOTATION = Error "certified-annotation" in Other(CERTIFIED),
    bad "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  metadata:\n    annotations: {features.operators.openshift.io/disconnected: unknown}",
    good "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  metadata:\n    annotations: {features.operators.openshift.io/disconnected: 'true'}";

    /// A CSV that is submitted for certification names an image by its tag.
    ///
    /// Red Hat asks for digests, and a cluster with no internet can mirror only those. openshift-preflight
    /// reports this without failing, so it is a warning.
    CERTIFIED_IMAGE_TAG = Warning "certified-image-tag" in Other(CERTIFIED),
    bad "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec:\n    relatedImages:\n    - {name: helper, image: 'example.com/helper:1.0'}",
    good "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec:\n    relatedImages:\n    - {name: helper, image: 'example.com/helper@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef'}";
}

const FEATURE_PREFIX: &str = "features.operators.openshift.io/";
const REQUIRED_FEATURES: [&str; 7] = [
    "disconnected",
    "fips-compliant",
    "proxy-aware",
    "tls-profiles",
    "token-auth-aws",
    "token-auth-azure",
    "token-auth-gcp",
];
const OPTIONAL_FEATURES: [&str; 3] = ["cnf", "cni", "csi"];

pub fn check(submission: &Submission<'_>, out: &mut Findings) {
    if submission.repository.is_community() {
        return;
    }
    check_features(submission.csv, out);
    check_digests(submission.csv, out);
    if submission.repository.is_marketplace() && submission.requires("check_marketplace_annotation")
    {
        check_marketplace_link(submission, "remote-workflow", "pricing", out);
        check_marketplace_link(submission, "support-workflow", "support", out);
    }
}

fn check_features(csv: Csv<'_>, out: &mut Findings) {
    let mut missing = Vec::new();
    for feature in REQUIRED_FEATURES.iter().chain(&OPTIONAL_FEATURES) {
        let key = format!("{FEATURE_PREFIX}{feature}");
        match csv.annotation(&key) {
            Some(value) if !matches!(value.text(), "true" | "false") => {
                let message = format!("`{key}` must be the string `true` or `false`");
                out.add(&CERTIFIED_ANNOTATION, value, message)
                    .help("write `\"true\"` or `\"false\"`, with the quotes");
            }
            None if REQUIRED_FEATURES.contains(feature) => missing.push(code(feature)),
            _ => {}
        }
    }
    if let Some(first) = missing.first() {
        let message = format!(
            "certification needs the CSV to say whether the operator has these features: {}",
            missing.join(", ")
        );
        let first = first.trim_matches('`');
        out.add(
            &CERTIFIED_ANNOTATION,
            place(csv.root, "metadata.annotations"),
            message,
        )
        .help(format!(
            "add an annotation for each, as in `{FEATURE_PREFIX}{first}: \"false\"`"
        ));
    }
}

fn check_digests(csv: Csv<'_>, out: &mut Findings) {
    let mut holders: Vec<_> = csv.containers().collect();
    for deployment in csv.deployments() {
        holders.extend(items(deployment, "spec.template.spec.initContainers"));
    }
    holders.extend(items(csv.root, "spec.relatedImages"));
    let images = holders
        .iter()
        .filter_map(|holder| non_empty_string(holder, "image"));
    let tagged: Vec<_> = images.filter(|image| !image.text().contains('@')).collect();
    // One command pins them all, so they are one finding.
    let Some((first, others)) = tagged.split_first() else {
        return;
    };
    let message = format!("{} is not pinned by its digest", code(first.text()));
    let finding = out.add(&CERTIFIED_IMAGE_TAG, *first, message);
    finding
        .help("write `NAME@sha256:…`; `make bundle USE_IMAGE_DIGESTS=true` does so for all images");
    if !others.is_empty() {
        let names = series(others.iter().map(|image| code(image.text())), "and");
        finding.note(format!("the same goes for {names}"));
    }
}

fn check_marketplace_link(submission: &Submission<'_>, name: &str, page: &str, out: &mut Findings) {
    let key = format!("marketplace.openshift.io/{name}");
    let wanted = format!(
        "https://marketplace.redhat.com/en-us/operators/{}/{page}?utm_source=openshift_console",
        submission.release.package
    );
    let message = match submission.csv.annotation(&key) {
        Some(link) if link.text() == wanted => return,
        Some(_) => format!("`{key}` is not this package's page in the marketplace"),
        None => format!("the marketplace needs the annotation `{key}`"),
    };
    let at = At::path(submission.csv.root, &["metadata", "annotations", &key]);
    out.add(&CERTIFIED_ANNOTATION, at, message)
        .help(format!("write `{key}: {wanted}`"));
}
