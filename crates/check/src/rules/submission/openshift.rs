//! The OpenShift releases that a submitted bundle is for.

use super::graph::replaced_release;
use super::{COMMUNITY, Submission};
use crate::bundle::openshift::{Release, ReleaseRange, VERSIONS};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::kube::KubeVersion;
use crdvet_base::semver::Version;
use crdvet_base::wording::code;

declare_rules! {
    /// A submitted bundle is for an OpenShift release whose catalog lacks the bundle that it replaces.
    ///
    /// An operator with file-based catalogs is exempt.
    SUBMISSION_REPLACED_RANGE = Error "submission-replaced-range" in Other(COMMUNITY),
    bad "operators/widget/1.1.0/metadata/annotations.yaml:\n  annotations: {com.redhat.openshift.versions: v4.12}",
    good "operators/widget/1.1.0/metadata/annotations.yaml:\n  annotations: {com.redhat.openshift.versions: v4.16}";

    /// The `minKubeVersion` of a submitted CSV rules out an OpenShift release that the bundle is for.
    ///
    /// The community repository then needs a `com.redhat.openshift.versions` that starts late enough. An
    /// operator with file-based catalogs is exempt.
    SUBMISSION_MIN_KUBE_VERSION = Error "submission-min-kube-version" in Other(COMMUNITY),
    bad "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {minKubeVersion: 1.28.0}",
    good "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {minKubeVersion: 1.27.0}";
}

/// The oldest release that has a catalog for bundles with no range.
const OLDEST_CATALOG: Release = Release { major: 4, minor: 6 };

pub fn check(submission: &Submission<'_>, out: &mut Findings) {
    if !submission.has_graph_in_csvs() {
        return;
    }
    if submission.requires("check_replaces_availability") {
        check_replaced_range(submission, out);
    }
    if submission.community_requires("check_api_version_constraints") {
        check_min_kube_version(submission, out);
    }
}

fn range_place(submission: &Submission<'_>) -> At {
    match submission.bundle.metadata_section("annotations") {
        Some(annotations) => At::field(annotations.value, VERSIONS),
        None => submission.csv.root.into(),
    }
}

/// Returns the oldest and the newest catalog that a bundle with this range goes into. The pipeline
/// asks Red Hat which catalogs exist. Here they end with the newest Kubernetes that crdvet knows.
pub fn catalogs_of(range: &str) -> Option<(Release, Release)> {
    let newest_catalog = Release::built_on(KubeVersion::DEFAULT);
    if range.is_empty() {
        return Some((OLDEST_CATALOG, newest_catalog));
    }
    let range = ReleaseRange::parse(range)?;
    let oldest = range.oldest.max(OLDEST_CATALOG);
    let newest = range.newest.unwrap_or(newest_catalog).min(newest_catalog);
    Some((oldest, newest.max(range.oldest)))
}

fn check_replaced_range(submission: &Submission<'_>, out: &mut Findings) {
    let Some(replaced) = replaced_release(submission) else {
        return;
    };
    let own_range = &submission.release.openshift_versions;
    let replaced_range = &replaced.openshift_versions;
    let Some(((oldest, newest), (replaced_oldest, replaced_newest))) =
        catalogs_of(own_range).zip(catalogs_of(replaced_range))
    else {
        return;
    };
    let is_newer_than_known = newest > Release::built_on(KubeVersion::DEFAULT);
    let uncovered = if oldest < replaced_oldest {
        oldest
    } else if newest > replaced_newest && !is_newer_than_known {
        newest
    } else {
        return;
    };
    let message = format!(
        "the bundle is for OpenShift {}.{}, whose catalog lacks {}, which it replaces",
        uncovered.major,
        uncovered.minor,
        code(&replaced.csv_name)
    );
    out.add(&SUBMISSION_REPLACED_RANGE, range_place(submission), message)
        .related(
            At::path(submission.csv.root, &["spec", "replaces"]),
            "replaced here",
        )
        .help(format!(
            "stay within that release's range, {}, or name it under `skips` and not `replaces`",
            code(replaced_range)
        ));
}

fn check_min_kube_version(submission: &Submission<'_>, out: &mut Findings) {
    // Unlike OLM, the pipeline finds a key only in its exact letter case.
    let Some(written) = submission.csv.root.at(&["spec", "minKubeVersion"]) else {
        return;
    };
    // The bundle's own rules report a version that does not parse.
    let Ok(needed) = Version::parse(written.text().trim()) else {
        return;
    };
    // The pipeline takes each OpenShift release to have the patch number 0 of its Kubernetes.
    let minor = needed.minor.saturating_add(u64::from(needed.patch > 0));
    let first_fit = Release::built_on(KubeVersion::v1(u16::try_from(minor).unwrap_or(u16::MAX)));
    let range = &submission.release.openshift_versions;
    let message = if range.is_empty() {
        format!("the CSV has a `minKubeVersion`, so the pipeline needs `{VERSIONS}`")
    } else {
        match ReleaseRange::parse(range) {
            None => format!("the pipeline cannot read the range {}", code(range)),
            Some(range) if range.oldest < first_fit => format!(
                "the bundle is for OpenShift {}.{}, whose Kubernetes is older than {needed}",
                range.oldest.major, range.oldest.minor
            ),
            Some(_) => return,
        }
    };
    let start = first_fit.max(OLDEST_CATALOG);
    let finding = out.add(
        &SUBMISSION_MIN_KUBE_VERSION,
        range_place(submission),
        message,
    );
    finding
        .related(written, "the oldest Kubernetes")
        .help(format!(
            "write `{VERSIONS}: v{}.{}`, which means that release and all later ones",
            start.major, start.minor
        ));
    if needed.patch > 0 {
        finding.note(format!(
            "the pipeline takes each OpenShift to have a Kubernetes that ends in `.0`, so `{}.{}.0` would allow one more",
            needed.major, needed.minor
        ));
    }
}
