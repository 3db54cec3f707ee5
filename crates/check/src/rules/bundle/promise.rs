//! Finds the oldest Kubernetes release that a bundle promises to work on.
//!
//! A bundle can say that in two places: the CSV's `minKubeVersion`, and
//! `com.redhat.openshift.versions`.

use crate::bundle::fields::at;
use crate::bundle::openshift::{self, ReleaseRange};
use crate::bundle::{Bundle, Csv, dockerfile};
use crate::finding::At;
use crdvet_base::kube::KubeVersion;

/// One statement of the oldest release that a bundle is for.
pub struct Promise {
    pub oldest: KubeVersion,
    /// `minKubeVersion` or `com.redhat.openshift.versions`.
    pub key: &'static str,
    /// Where the statement is written.
    pub at: At,
}

/// Returns the promise that starts latest, since a cluster has to meet them all.
pub fn strictest(bundle: &Bundle) -> Option<Promise> {
    let promises = [
        from_openshift_versions(bundle),
        bundle.csv().and_then(from_min_kube_version),
    ];
    promises
        .into_iter()
        .flatten()
        .max_by_key(|promise| promise.oldest)
}

/// Returns the promise, if any, that leaves no cluster for an API whose last release is
/// `last_served`.
///
/// `minKubeVersion` is not looked at here. It makes a removed API an error only through the
/// optional rule `removed-api`, as it does in `operator-sdk`.
pub fn starting_after(bundle: &Bundle, last_served: KubeVersion) -> Option<Promise> {
    from_openshift_versions(bundle).filter(|promise| promise.oldest > last_served)
}

pub fn is_for_openshift(bundle: &Bundle) -> bool {
    from_openshift_versions(bundle).is_some()
}

/// Reads the CSV's `minKubeVersion`. Returns `None` if it is missing or does not parse.
pub fn from_min_kube_version(csv: Csv<'_>) -> Option<Promise> {
    let node = at(csv.root, "spec.minKubeVersion")?;
    Some(Promise {
        oldest: node.text().parse().ok()?,
        key: "minKubeVersion",
        at: node.into(),
    })
}

/// Reads `com.redhat.openshift.versions` from the annotations, or else from the label of the image
/// or the Dockerfile. `label-mismatch` reports a label that differs from the annotation.
fn from_openshift_versions(bundle: &Bundle) -> Option<Promise> {
    if let Some(annotation) = bundle.annotation(openshift::VERSIONS) {
        return from_openshift_range(&annotation.unquoted(), annotation.into());
    }
    if let Some(label) = bundle.image_label(openshift::VERSIONS) {
        // An image's label is in no file, so a finding about it is shown at the CSV.
        return from_openshift_range(label, At::field(bundle.csv()?.root, "kind"));
    }
    let file = bundle.dockerfile.as_ref()?;
    let label = dockerfile::labels(&file.text).remove(openshift::VERSIONS)?;
    from_openshift_range(&label.value, At::Text(file.name.clone(), label.span.into()))
}

fn from_openshift_range(range: &str, at: At) -> Option<Promise> {
    let oldest = ReleaseRange::parse(range)?.oldest.kubernetes()?;
    Some(Promise {
        oldest,
        key: openshift::VERSIONS,
        at,
    })
}
