//! Compares the oldest cluster that a bundle promises to work on with what its CRDs need.

use super::promise::{self, Promise};
use super::{BundledCrd, CSV, FILES, Subject};
use crate::bundle::fields::at;
use crate::bundle::openshift::{self, Release};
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

/// The oldest Kubernetes that accepts all CRDs of a bundle.
pub struct OldestServer<'b> {
    pub kube: KubeVersion,
    /// The name of a CRD that the release before `kube` rejects.
    pub crd: &'b str,
    /// Why that release rejects the CRD.
    pub rejection: Finding,
}

/// Returns the release at which the search for the [`OldestServer`] starts, or `None` if the bundle
/// promises none. Releases from before CEL rules are not tried, since they drop a rule and reject
/// none.
pub fn first_to_try(bundle: &Bundle) -> Option<KubeVersion> {
    let promise = promise::strictest(bundle)?;
    Some(promise.oldest.max(Feature::ValidationRules.since()))
}

/// Whether the CRD is worth trying on older releases: the target accepts it, and it may have CEL
/// rules.
pub fn may_need_newer(crd: &BundledCrd<'_>) -> bool {
    !crd.is_broken && crd.model.api == Api::V1 && crd.file.text.contains("x-kubernetes-validations")
}

pub fn check(subject: &Subject<'_>, csv: Csv<'_>, out: &mut Findings) {
    check_min_kube_version_syntax(csv, out);
    let Some(promise) = promise::strictest(subject.bundle) else {
        return;
    };
    check_v1beta1_crds(subject, &promise, out);
    if let Some(server) = &subject.oldest_server {
        report_promise_too_old(server, promise, out);
    }
}

fn check_min_kube_version_syntax(csv: Csv<'_>, out: &mut Findings) {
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
    let suggestion = match Version::parse_tolerant(text.trim()) {
        Ok(version) => version.to_string(),
        Err(_) => "1.25.0".to_owned(),
    };
    let message = format!("{} is no semantic version: {why}", code(text));
    out.add(&MIN_KUBE_VERSION, node, message)
        .help(format!("write {}", code(suggestion)));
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
    if promise::starting_after(subject.bundle, KubeVersion::LAST_WITH_V1BETA1).is_some() {
        finding.severity(Severity::Error);
    }
}

/// Reports one warning for the whole bundle, about the CRD that needs the newest release.
fn report_promise_too_old(server: &OldestServer<'_>, promise: Promise, out: &mut Findings) {
    let Promise { oldest, key, at } = promise;
    let needed = server.kube;
    let rejecting = KubeVersion::v1(needed.minor() - 1);

    let message = format!(
        "`{key}` allows Kubernetes {oldest}, but {} needs {needed}",
        code(server.crd)
    );
    let fix = if key == openshift::VERSIONS {
        let Release { major, minor } = Release::built_on(needed);
        format!("start it at `v{major}.{minor}`")
    } else {
        format!("write `{needed}.0`")
    };
    let help = format!(
        "{fix}, or see all that older servers reject with `--kube-version {}..`",
        oldest.max(KubeVersion::OLDEST)
    );
    out.add(&CRD_NEEDS_NEWER_KUBERNETES, at, message)
        .related(
            server.rejection.at.clone(),
            format!("rejected by {rejecting}"),
        )
        .note(&server.rejection.message)
        .help(help);
}
