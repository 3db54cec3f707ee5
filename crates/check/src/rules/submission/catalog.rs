//! What the pipeline refuses in a submitted catalog, although opm accepts it.

use super::COMMUNITY;
use crate::bundle::openshift::Release;
use crate::finding::{Findings, declare_rules};
use crate::rules::catalog::PackageSubject;
use crate::submission::Repository;
use crdvet_base::wording::{code, count, one_of};

declare_rules! {
    /// A submitted catalog has a bundle image from a registry that the repository does not allow.
    ///
    /// The repository's `config.yaml` lists them under `allowed_bundle_registries`.
    SUBMISSION_REGISTRY = Error "submission-registry" in Other(COMMUNITY),
    bad "config.yaml:\n  allowed_bundle_registries: [registry.example.org/]",
    good "config.yaml:\n  allowed_bundle_registries: [example.com/]";

    /// A submitted catalog for OpenShift 4.17 or later has `olm.bundle.object` properties.
    SUBMISSION_BUNDLE_OBJECT = Error "submission-bundle-object" in Other(COMMUNITY),
    bad "catalogs/v4.18/widget/bundle.yaml:\n  properties:\n  - {type: olm.package, value: {packageName: widget, version: 1.1.0}}\n  - {type: olm.bundle.object, value: {data: e30=}}",
    good "catalogs/v4.18/widget/bundle.yaml:\n  properties:\n  - {type: olm.package, value: {packageName: widget, version: 1.1.0}}\n  - {type: olm.csv.metadata, value: {displayName: Widget}}";
}

pub fn check(repository: &Repository, subject: &PackageSubject<'_>, out: &mut Findings) {
    let operator = &subject.package.name;
    if repository.requires("check_bundle_images_in_fbc", operator) {
        check_registries(&repository.allowed_registries, subject, out);
    }
    if subject.openshift >= Some(Release::FIRST_WITH_CSV_METADATA)
        && repository.requires("check_olm_bundle_object_in_fbc", operator)
    {
        check_bundle_objects(subject, out);
    }
}

fn check_registries(allowed: &[String], subject: &PackageSubject<'_>, out: &mut Findings) {
    if allowed.is_empty() {
        return;
    }
    for bundle in &subject.package.bundles {
        if bundle.image.is_empty()
            || allowed
                .iter()
                .any(|prefix| bundle.image.starts_with(prefix.as_str()))
        {
            continue;
        }
        let message = format!(
            "the image of {} is in no registry that the repository allows",
            code(&bundle.name)
        );
        out.add(
            &SUBMISSION_REGISTRY,
            subject.at(&bundle.location, "image"),
            message,
        )
        .help(format!(
            "use the image that the pipeline built, which starts with {}",
            one_of(allowed)
        ));
    }
}

/// The whole catalog is rendered again to mend this, so it is one finding.
fn check_bundle_objects(subject: &PackageSubject<'_>, out: &mut Findings) {
    let mut places = Vec::new();
    for bundle in &subject.package.bundles {
        if let Some((property, _)) = bundle.objects.first() {
            places.push((&bundle.location, property));
        }
    }
    let Some((location, property)) = places.first() else {
        return;
    };
    let message = format!(
        "the pipeline refuses `olm.bundle.object` from OpenShift 4.17 on, and it is in {}",
        count(places.len(), "bundle")
    );
    let at = subject.at(location, &format!("properties/{property}/type"));
    out.add(&SUBMISSION_BUNDLE_OBJECT, at, message)
        .help("render the catalog again, with `--migrate-level bundle-object-to-csv-metadata`");
}
