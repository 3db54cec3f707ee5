//! A bundle that drops a version which is no longer served, and which clusters may still have stored.

use std::collections::{HashMap, HashSet};

use crate::bundle::Bundle;
use crate::bundle::fields::{at, is_true, items, text};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_yaml::Node;

declare_rules! {
    /// A bundle removes a version that is no longer served, and that may once have been the storage version.
    ///
    /// A cluster lists each such version in the CRD's `status.storedVersions` until someone removes it there.
    /// OLM then fails the upgrade with "risk of data loss". Where a catalog has the earlier bundles, this is
    /// reported only if one of them stored the version.
    STORED_VERSION_REMOVED = Warning "stored-version-removed" in Described,
    bad "1.0.0 stores `v1alpha1`, 1.1.0 has it with `served: false`, and 1.2.0 removes it.",
    good "1.2.0 keeps it with `served: false`, or 1.1.0's operator migrates the objects and prunes `storedVersions`.";
}

/// A version that the old bundle neither serves nor stores, and that the new one lacks.
/// `version-removed` is about the others.
pub struct DroppedVersion<'b> {
    pub crd: &'b str,
    pub name: &'b str,
    old_entry: &'b Node,
    new_crd: &'b Node,
}

/// What the releases before the old bundle did with a version.
pub enum History {
    /// The CSV of this name had it as its storage version.
    StoredBy(String),
    NeverStored,
    Unknown,
}

pub fn dropped_versions<'b>(old: &'b Bundle, new: &'b Bundle) -> Vec<DroppedVersion<'b>> {
    let new_crds: HashMap<_, _> = new.crds().map(|crd| (crd.name(), crd.root)).collect();
    let mut dropped = Vec::new();
    for crd in old.crds() {
        let Some(&new_crd) = new_crds.get(crd.name()) else {
            continue;
        };
        let kept: HashSet<_> = items(new_crd, "spec.versions")
            .iter()
            .map(|entry| text(entry, "name"))
            .collect();
        for old_entry in items(crd.root, "spec.versions") {
            let name = text(old_entry, "name");
            let is_in_use = is_true(old_entry, "served") || is_true(old_entry, "storage");
            if !is_in_use && !kept.contains(name) && name != text(new_crd, "spec.version") {
                dropped.push(DroppedVersion {
                    crd: crd.name(),
                    name,
                    old_entry,
                    new_crd,
                });
            }
        }
    }
    dropped
}

/// Returns the name of each of a bundle's CRDs, with its storage version.
pub fn storage_versions(bundle: &Bundle) -> HashMap<String, String> {
    let mut versions = HashMap::new();
    for crd in bundle.crds() {
        let stored = items(crd.root, "spec.versions")
            .iter()
            .find(|entry| is_true(entry, "storage"));
        if let Some(name) = stored
            .and_then(|entry| entry.field("name"))
            .or(at(crd.root, "spec.version"))
        {
            versions.insert(crd.name().to_owned(), name.text().to_owned());
        }
    }
    versions
}

pub fn report(version: &DroppedVersion<'_>, history: &History, out: &mut Findings) {
    let subject = format!("{} of {}", code(version.name), code(version.crd));
    let message = match history {
        History::NeverStored => return,
        History::StoredBy(release) => {
            format!(
                "{subject} was removed, and {} stored it, so OLM fails the upgrade on each cluster that ran that release",
                code(release)
            )
        }
        History::Unknown => format!(
            "{subject} was removed, so OLM fails the upgrade on each cluster that ever stored it"
        ),
    };
    out.add(&STORED_VERSION_REMOVED, At::path(version.new_crd, &["spec", "versions"]), message)
        .related(At::field(version.old_entry, "name"), "it was here")
        .help("keep it with `served: false`, until a release has rewritten each object and removed the version from the CRD's `status.storedVersions`")
        .extra("crd", version.crd.into())
        .extra("version", version.name.into());
}
