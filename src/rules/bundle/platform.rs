//! The oldest cluster that a bundle promises to work on, against what its CRDs need.

use super::promise::{self, Promise};
use super::{BundledCrd, CSV, FILES, Subject};
use crate::bundle::fields::at;
use crate::bundle::openshift;
use crate::bundle::{Bundle, Csv};
use crate::finding::{At, Finding, Findings, Severity, declare_rules};
use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_base::semver::Version;
use crdvet_base::wording::code;
use crdvet_kube::crd::Api;

declare_rules! {
    /// `minKubeVersion` is not a whole version such as `1.25.0`, or is above the `--kube-version`.
    MIN_KUBE_VERSION = Error "min-kube-version" in Other(CSV),
    bad "spec: {minKubeVersion: v1.25}",
    good "spec: {minKubeVersion: 1.25.0}";

    /// A CRD needs a newer Kubernetes than the bundle promises to work on.
    ///
    /// The promise is `minKubeVersion` or the start of `com.redhat.openshift.versions`, whichever is later.
    /// A server of that age rejects the CRD.
    CRD_NEEDS_NEWER_KUBERNETES = Warning "crd-needs-newer-kubernetes" in Other(FILES),
    bad "manifests/widget.clusterserviceversion.yaml:\n  spec: {minKubeVersion: 1.25.0}\nmanifests/widgets.crd.yaml:\n  spec:\n    versions:\n    - name: v1\n      served: true\n      storage: true\n      schema:\n        openAPIV3Schema:\n          type: object\n          x-kubernetes-validations:\n          - rule: isIP(self.metadata.name)",
    good "manifests/widget.clusterserviceversion.yaml:\n  spec: {minKubeVersion: 1.31.0}\nmanifests/widgets.crd.yaml:\n  spec:\n    versions:\n    - name: v1\n      served: true\n      storage: true\n      schema:\n        openAPIV3Schema:\n          type: object\n          x-kubernetes-validations:\n          - rule: isIP(self.metadata.name)";

    /// A bundle has a v1beta1 CRD, yet is only for clusters that no longer serve that API.
    ///
    /// It is an error if `com.redhat.openshift.versions` starts at 4.9 or later, and a warning if only
    /// `minKubeVersion` is past 1.21. With `--kube-version` 1.22 or later, the CRD itself is an error.
    NO_CLUSTER_LEFT = Warning "no-cluster-left" in Other(FILES),
    bad "manifests/widget.clusterserviceversion.yaml:\n  spec: {minKubeVersion: 1.22.0}\nmanifests/widgets.crd.yaml:\n  apiVersion: apiextensions.k8s.io/v1beta1\n  spec: {version: v1, versions: null}",
    good "manifests/widget.clusterserviceversion.yaml:\n  spec: {minKubeVersion: 1.16.0}\nmanifests/widgets.crd.yaml:\n  apiVersion: apiextensions.k8s.io/v1beta1\n  spec: {version: v1, versions: null}";
}

pub fn check(subject: &Subject<'_>, csv: Csv<'_>, out: &mut Findings) {
    check_min_kube_version(csv, out);
    let Some(promise) = promise::strictest(subject.bundle) else {
        return;
    };
    check_v1beta1_crds(subject, &promise, out);
    if let Some(server) = &subject.oldest_server {
        report_age(server, promise, out);
    }
}

fn check_min_kube_version(csv: Csv<'_>, out: &mut Findings) {
    let Some(node) = at(csv.root, "spec.minKubeVersion") else {
        return;
    };
    let text = node.text();
    if text.trim().is_empty() {
        return;
    }
    let Err(why) = Version::parse(text) else {
        return;
    };
    let fixed =
        Version::parse_tolerant(text.trim()).map_or("1.25.0".to_owned(), |it| it.to_string());
    out.add(
        &MIN_KUBE_VERSION,
        node,
        format!("{} is no semantic version: {why}", code(text)),
    )
    .help(format!("write {}", code(fixed)));
}

fn check_v1beta1_crds(subject: &Subject<'_>, promise: &Promise, out: &mut Findings) {
    let Promise { oldest, key, at } = promise;
    if *oldest <= KubeVersion::LAST_WITH_V1BETA1 {
        return;
    }
    let Some(crd) = subject
        .crds
        .iter()
        .find(|crd| crd.model.api == Api::V1beta1)
    else {
        return;
    };
    let message = format!(
        "no cluster can install this bundle: `{key}` asks for Kubernetes {oldest}, and v1beta1 CRDs end with 1.21"
    );
    let finding = out.add(&NO_CLUSTER_LEFT, at.clone(), message);
    finding
        .related(At::field(crd.model.root, "apiVersion"), "a v1beta1 CRD")
        .help("move the CRDs to `apiextensions.k8s.io/v1`");
    if promise::excluding(subject.bundle, KubeVersion::LAST_WITH_V1BETA1).is_some() {
        finding.severity(Severity::Error);
    }
}

/// The oldest Kubernetes that accepts all CRDs of a bundle.
pub struct OldestServer<'b> {
    pub kube: KubeVersion,
    /// A CRD that the release before it rejects, and why.
    pub crd: &'b str,
    pub rejection: Finding,
}

/// The oldest Kubernetes that the bundle promises, and that could reject a CEL rule: older ones drop them.
pub fn first_to_try(bundle: &Bundle) -> Option<KubeVersion> {
    Some(
        promise::strictest(bundle)?
            .oldest
            .max(Feature::ValidationRules.since()),
    )
}

pub fn may_need_newer(crd: &BundledCrd<'_>) -> bool {
    !crd.is_broken && crd.model.api == Api::V1 && crd.file.text.contains("x-kubernetes-validations")
}

/// One warning for the bundle, about the CRD that needs the newest version.
fn report_age(server: &OldestServer<'_>, promise: Promise, out: &mut Findings) {
    let Promise { oldest, key, at } = promise;
    let OldestServer {
        kube: needed,
        crd,
        rejection,
    } = server;
    let advice = match key {
        openshift::VERSIONS => format!("start it at `v4.{}`", needed.minor() - 13),
        _ => format!("write `{needed}.0`"),
    };
    let message = format!(
        "`{key}` allows Kubernetes {oldest}, but {} needs {needed}",
        code(crd)
    );
    out.add(&CRD_NEEDS_NEWER_KUBERNETES, at, message)
        .related(
            rejection.at.clone(),
            format!("rejected by {}", KubeVersion::v1(needed.minor() - 1)),
        )
        .note(&rejection.message)
        .help(format!(
            "{advice}, or see all that older servers reject with `--kube-version {}..`",
            oldest.max(KubeVersion::OLDEST)
        ));
}
