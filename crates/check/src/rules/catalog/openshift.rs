//! What the catalog of an older OpenShift release cannot use.

use super::{FOR_OPENSHIFT, PackageSubject};
use crate::bundle::openshift::Release;
use crate::finding::{Findings, declare_rules};
use crdvet_base::wording::count;

declare_rules! {
    /// A catalog for OpenShift before 4.17 describes a bundle with `olm.csv.metadata`.
    ///
    /// Red Hat's release pipelines want `olm.bundle.object` in those catalogs. The release is taken from the
    /// name of the catalog's folder.
    CSV_METADATA_TOO_EARLY = Warning "csv-metadata-too-early" in Other(FOR_OPENSHIFT),
    bad "schema: olm.bundle\nname: lamp.v1.2.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.2.0}}\n- {type: olm.csv.metadata, value: {displayName: Lamp}}",
    good "schema: olm.bundle\nname: lamp.v1.2.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.2.0}}";
}

/// The whole catalog is rendered again to mend this, so it is one finding for a package.
pub fn check(subject: &PackageSubject<'_>, out: &mut Findings) {
    let Some(release) = subject.openshift else {
        return;
    };
    if release >= Release::FIRST_WITH_CSV_METADATA {
        return;
    }
    let mut places = Vec::new();
    for bundle in &subject.package.bundles {
        if let Some((property, _)) = &bundle.install_modes {
            places.push((&bundle.location, property));
        }
    }
    let Some((location, property)) = places.first() else {
        return;
    };
    let message = format!(
        "`olm.csv.metadata` is for OpenShift 4.17 and later, and this catalog for {}.{} has it in {}",
        release.major,
        release.minor,
        count(places.len(), "bundle")
    );
    let at = subject.at(location, &format!("properties/{property}/type"));
    out.add(&CSV_METADATA_TOO_EARLY, at, message)
        .help("render this catalog again, without `--migrate-level`");
}
