//! The Kubernetes releases that a bundle promises to work on.

use crate::bundle::fields::at;
use crate::bundle::openshift::{self, Releases};
use crate::bundle::{Bundle, Csv, dockerfile};
use crate::finding::At;
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::Node;

pub const MIN_KUBE_VERSION_KEY: &str = "minKubeVersion";

/// One statement of the oldest release that a bundle is for.
pub struct Promise {
    pub oldest: KubeVersion,
    /// `minKubeVersion` or `com.redhat.openshift.versions`.
    pub key: &'static str,
    /// Where it is written.
    pub at: At,
}

/// The promise that starts latest, since a cluster has to meet them all.
pub fn strictest(bundle: &Bundle) -> Option<Promise> {
    let promises = by_openshift_versions(bundle)
        .into_iter()
        .chain(by_min_kube_version(bundle));
    promises.max_by_key(|promise| promise.oldest)
}

/// The promise that leaves no cluster for an API whose last release is `last_served`.
///
/// `minKubeVersion` is not looked at here. It makes a removed API an error only through the optional rule
/// `removed-api`, as it does in `operator-sdk`.
pub fn excluding(bundle: &Bundle, last_served: KubeVersion) -> Option<Promise> {
    by_openshift_versions(bundle).filter(|promise| promise.oldest > last_served)
}

pub fn min_kube_version(csv: Csv<'_>) -> Option<(KubeVersion, &Node)> {
    let node = at(csv.root, "spec.minKubeVersion")?;
    Some((node.text().parse().ok()?, node))
}

fn by_min_kube_version(bundle: &Bundle) -> Option<Promise> {
    let (oldest, node) = min_kube_version(bundle.csv()?)?;
    Some(Promise {
        oldest,
        key: MIN_KUBE_VERSION_KEY,
        at: node.into(),
    })
}

/// The annotation counts if there is one, and `label-mismatch` reports a label that differs from it.
fn by_openshift_versions(bundle: &Bundle) -> Option<Promise> {
    if let Some(annotation) = bundle.annotation(openshift::VERSIONS) {
        return from_openshift_range(&annotation.unquoted(), annotation.into());
    }
    if let Some(label) = bundle
        .labels
        .as_ref()
        .and_then(|labels| labels.get(openshift::VERSIONS))
    {
        // An image's label is in no file, so a finding about it is shown at the CSV.
        return from_openshift_range(label, At::field(bundle.csv()?.root, "kind"));
    }
    let file = bundle.dockerfile.as_ref()?;
    let label = dockerfile::labels(&file.text).remove(openshift::VERSIONS)?;
    from_openshift_range(&label.value, At::Text(file.name.clone(), label.span.into()))
}

fn from_openshift_range(range: &str, at: At) -> Option<Promise> {
    let oldest = Releases::parse(range)?.oldest.kubernetes()?;
    Some(Promise {
        oldest,
        key: openshift::VERSIONS,
        at,
    })
}
