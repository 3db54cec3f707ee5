//! Finds what keeps OLM from replacing one bundle with the next. Changes to CRDs are left to
//! `diff`.

use std::collections::HashMap;

use super::server::{origin_of, sentence, serving};
use super::{objects, place, place_of_steps};
use crate::bundle::built::{self, Built};
use crate::bundle::fields::text;
use crate::bundle::{Bundle, Csv};
use crate::finding::{Findings, Severity, declare_rules};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{code, series};

/// What the examples of these rules stand for. In the manual, it ends the sentence "The examples
/// show …".
pub const NEXT: &str =
    "changes to the files of a bundle since `widget.v1.0.0`, which is given with `--previous`";

declare_rules! {
    /// An object keeps its name from the previous bundle, and changes a field that cannot be updated.
    ///
    /// OLM updates objects in place, so the upgrade fails for ever. Such fields are a Deployment's selector,
    /// a binding's `roleRef`, a Secret's type, the data of an immutable ConfigMap or Secret, a Service's
    /// cluster IP, and a PriorityClass's value. An object with a new name is created afresh.
    UPGRADE_IMMUTABLE = Error "upgrade-immutable-field" in Other(NEXT),
    bad "manifests/widget.clusterserviceversion.yaml:\n  spec:\n    install:\n      spec:\n        deployments:\n        - name: widget-operator\n          spec:\n            selector: {matchLabels: {app: widget}}\n            template:\n              metadata: {labels: {app: widget}}\n              spec: {containers: [{name: manager, image: example.com/widget}]}",
    good "manifests/widget.clusterserviceversion.yaml:\n  spec:\n    install:\n      spec:\n        deployments:\n        - name: widget-manager\n          spec:\n            selector: {matchLabels: {app: widget}}\n            template:\n              metadata: {labels: {app: widget}}\n              spec: {containers: [{name: manager, image: example.com/widget}]}";

    /// A bundle has the version or the name of the previous one, so no catalog can hold both.
    ///
    /// If it has both, it is read as a later draft of that release, and this is a warning.
    UPGRADE_SAME_VERSION = Error "upgrade-same-version" in Other(NEXT),
    bad "manifests/widget.clusterserviceversion.yaml:\n  spec: {version: 1.0.0}",
    good "manifests/widget.clusterserviceversion.yaml:\n  spec: {version: 1.1.0}";

    /// A bundle no longer supports an install mode that the previous one did.
    ///
    /// The upgrade fails wherever the operator was installed in that mode. If no mode is left, this is an error.
    UPGRADE_INSTALL_MODE = Warning "upgrade-install-mode" in Other(NEXT),
    bad "manifests/widget.clusterserviceversion.yaml:\n  spec:\n    installModes:\n    - {type: AllNamespaces, supported: true}",
    good "manifests/widget.clusterserviceversion.yaml:\n  spec:\n    installModes:\n    - {type: OwnNamespace, supported: true}\n    - {type: SingleNamespace, supported: true}\n    - {type: AllNamespaces, supported: true}";
}

pub fn check(old: &Bundle, new: &Bundle, kube: KubeVersion, out: &mut Findings) {
    if let Some(old_csv) = old.csv()
        && let Some(new_csv) = new.csv()
    {
        check_version_and_name(old_csv, new_csv, out);
        check_install_modes(old_csv, new_csv, out);
    }
    if out.wants(&[&UPGRADE_IMMUTABLE]) {
        check_updated_objects(old, new, kube, out);
    }
}

fn check_version_and_name(old: Csv<'_>, new: Csv<'_>, out: &mut Findings) {
    let version = version_in_catalog(new);
    let has_same_version = !version.is_empty() && version == version_in_catalog(old);
    let has_same_name = !new.name().is_empty() && new.name() == old.name();

    if has_same_version {
        // With the same name too, the new bundle is read as a later draft of the same release.
        let severity = if has_same_name {
            Severity::Warning
        } else {
            Severity::Error
        };
        let message = format!(
            "the previous bundle has the version {} too, so no catalog can hold both",
            code(version)
        );
        out.add(
            &UPGRADE_SAME_VERSION,
            place(new.root, "spec.version"),
            message,
        )
        .severity(severity)
        .related(place(old.root, "spec.version"), "in the previous bundle")
        .help("raise `spec.version`, and name the CSV for it");
    } else if has_same_name {
        let message = format!(
            "the previous bundle has the name {} too, so no catalog can hold both",
            code(new.name())
        );
        out.add(
            &UPGRADE_SAME_VERSION,
            place(new.root, "metadata.name"),
            message,
        )
        .related(place(old.root, "metadata.name"), "in the previous bundle")
        .help("put the new version in the CSV's name");
    }
}

/// Returns the text by which a catalog tells versions apart (`validateUniqueBundleVersions` in
/// `opm`). Build metadata and `release` are part of it.
fn version_in_catalog(csv: Csv<'_>) -> String {
    let version = text(csv.root, "spec.version");
    let release = text(csv.root, "spec.release");
    if release.is_empty() {
        version.to_owned()
    } else {
        format!("{version}-{release}")
    }
}

fn check_install_modes(old: Csv<'_>, new: Csv<'_>, out: &mut Findings) {
    let old_modes = old.supported_modes();
    let new_modes = new.supported_modes();
    let dropped: Vec<_> = old_modes
        .iter()
        .filter(|mode| !new_modes.contains(mode))
        .collect();
    // `install-modes` reports a CSV with no mode at all.
    if dropped.is_empty() || new_modes.is_empty() {
        return;
    }
    let severity = if dropped.len() == old_modes.len() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let modes = series(dropped.iter().map(code), "or");
    let message = format!(
        "an operator that was installed for {modes} cannot upgrade, since the CSV drops that"
    );
    out.add(
        &UPGRADE_INSTALL_MODE,
        place(new.root, "spec.installModes"),
        message,
    )
    .severity(severity)
    .related(
        place(old.root, "spec.installModes"),
        "in the previous bundle",
    )
    .help("keep supporting it, or tell users to change their OperatorGroup when they upgrade");
}

/// Checks each object that has the same kind and name in both bundles, since OLM updates it in
/// place.
fn check_updated_objects(old: &Bundle, new: &Bundle, kube: KubeVersion, out: &mut Findings) {
    let old_objects = objects_with_fixed_names(old);
    let old_by_name: HashMap<_, _> = old_objects
        .iter()
        .map(|object| ((object.kind(), object.name()), object))
        .collect();
    for new_object in &objects_with_fixed_names(new) {
        if new_object.name().is_empty() {
            continue;
        }
        if let Some(old_object) = old_by_name.get(&(new_object.kind(), new_object.name())) {
            check_update(old_object, new_object, kube, out);
        }
    }
}

/// Builds the CSV's Deployments and the manifests. The CSV's roles and webhook configurations are
/// left out, since OLM gives them new names in each release.
fn objects_with_fixed_names(bundle: &Bundle) -> Vec<Built<'_>> {
    let mut built = bundle.csv().map(built::deployments).unwrap_or_default();
    built.extend(objects::extra_objects(bundle).filter_map(Built::from_manifest));
    built
}

fn check_update(old: &Built<'_>, new: &Built<'_>, kube: KubeVersion, out: &mut Findings) {
    for violation in new.immutable_changes(old, serving(new, kube)) {
        let old_origin = origin_of(old, &violation);
        let new_origin = origin_of(new, &violation);
        let at = place_of_steps(new_origin.holder, &new_origin.path);
        let old_at = place_of_steps(old_origin.holder, &old_origin.path);
        let message = format!(
            "OLM cannot update {} {}: {}",
            new.title,
            code(new.name()),
            sentence(&violation, &new_origin)
        );
        out.add(&UPGRADE_IMMUTABLE, at, message)
            .related(old_at, "in the previous bundle")
            .help(immutable_field_help(new.kind()));
    }
}

fn immutable_field_help(kind: &str) -> String {
    if kind == "Deployment" {
        "restore it, or rename the Deployment, so that OLM creates it anew and removes the old one"
            .to_owned()
    } else {
        format!(
            "restore it, or rename the {kind} and what refers to it, so that OLM creates it anew"
        )
    }
}
