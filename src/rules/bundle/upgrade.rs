//! What keeps OLM from replacing one bundle with the next.

use std::collections::HashMap;

use super::server::{origin_of, sentence, serving};
use super::{place, place_of_steps};
use crate::bundle::built::{self, Built};
use crate::bundle::fields::text;
use crate::bundle::{Bundle, Csv};
use crate::finding::{Findings, Severity, declare_rules};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{code, series};

/// Ends the sentence "The examples show …".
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
    if let Some((old, new)) = old.csv().zip(new.csv()) {
        check_version(old, new, out);
        check_modes(old, new, out);
    }
    if !out.wants(&[&UPGRADE_IMMUTABLE]) {
        return;
    }
    let (before, after) = (updated(old), updated(new));
    let before: HashMap<_, _> = before
        .iter()
        .map(|it| ((it.kind(), it.name()), it))
        .collect();
    for new in after.iter().filter(|it| !it.name().is_empty()) {
        if let Some(old) = before.get(&(new.kind(), new.name())) {
            check_update(old, new, kube, out);
        }
    }
}

/// OLM gives its roles and webhook configurations new names in each release.
fn updated(bundle: &Bundle) -> Vec<Built<'_>> {
    let deployments = bundle.csv().into_iter().flat_map(built::deployments);
    deployments
        .chain(super::objects::installed(bundle).filter_map(Built::from_manifest))
        .collect()
}

fn check_update(old: &Built<'_>, new: &Built<'_>, kube: KubeVersion, out: &mut Findings) {
    let help = match new.kind() {
        "Deployment" => {
            "restore it, or rename the Deployment, so that OLM creates it anew and removes the old one".into()
        }
        kind => {
            format!("restore it, or rename the {kind} and what refers to it, so that OLM creates it anew")
        }
    };
    for violation in new.immutable_changes(old, serving(new, kube)) {
        let [before, after] = [old, new].map(|built| origin_of(built, &violation));
        let message = format!(
            "OLM cannot update {} {}: {}",
            new.title,
            code(new.name()),
            sentence(&violation, &after)
        );
        out.add(
            &UPGRADE_IMMUTABLE,
            place_of_steps(after.holder, &after.path),
            message,
        )
        .related(
            place_of_steps(before.holder, &before.path),
            "in the previous bundle",
        )
        .help(&help);
    }
}

fn check_version(old: Csv<'_>, new: Csv<'_>, out: &mut Findings) {
    // A catalog compares the text, so build metadata and `release` tell two versions apart.
    let version = |csv: Csv<'_>| match text(csv.root, "spec.release") {
        "" => text(csv.root, "spec.version").to_owned(),
        release => format!("{}-{release}", text(csv.root, "spec.version")),
    };
    let has_same_version = version(old) == version(new) && !version(new).is_empty();
    let has_same_name = old.name() == new.name() && !new.name().is_empty();
    let (path, noun, value, help) = match (has_same_version, has_same_name) {
        (true, _) => (
            "spec.version",
            "version",
            version(new),
            "raise `spec.version`, and name the CSV for it",
        ),
        (_, true) => (
            "metadata.name",
            "name",
            new.name().to_owned(),
            "put the new version in the CSV's name",
        ),
        _ => return,
    };
    let message = format!(
        "the previous bundle has the {noun} {} too, so no catalog can hold both",
        code(value)
    );
    out.add(&UPGRADE_SAME_VERSION, place(new.root, path), message)
        .severity(if has_same_version && has_same_name {
            Severity::Warning
        } else {
            Severity::Error
        })
        .related(place(old.root, path), "in the previous bundle")
        .help(help);
}

fn check_modes(old: Csv<'_>, new: Csv<'_>, out: &mut Findings) {
    let (before, after) = (old.supported_modes(), new.supported_modes());
    let lost: Vec<_> = before.iter().filter(|mode| !after.contains(mode)).collect();
    // A CSV with no mode at all is reported on its own.
    if lost.is_empty() || after.is_empty() {
        return;
    }
    let modes = series(lost.iter().map(code), "or");
    let message = format!(
        "an operator that was installed for {modes} cannot upgrade, since the CSV drops that"
    );
    out.add(
        &UPGRADE_INSTALL_MODE,
        place(new.root, "spec.installModes"),
        message,
    )
    .severity(if lost.len() == before.len() {
        Severity::Error
    } else {
        Severity::Warning
    })
    .related(
        place(old.root, "spec.installModes"),
        "in the previous bundle",
    )
    .help("keep supporting it, or tell users to change their OperatorGroup when they upgrade");
}
