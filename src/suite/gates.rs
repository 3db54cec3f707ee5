//! Which variants of a CRD a suite with `featureGates` is for, as openshift/api generates them.

use crdvet_yaml::Node;

const PROFILE_PREFIX: &str = "include.release.openshift.io/";
const FEATURE_SETS: &str = "release.openshift.io/feature-set";
const VERSIONS: &str = "release.openshift.io/major-version";

/// Whether each gate is on in the CRD's variant, or with a leading `-`, off. `manifests` are the `FeatureGate`
/// objects that say so for each cluster profile and feature set. None if they do not tell.
pub fn hold_in(crd: &Node, gates: &[&str], manifests: &[&Node]) -> Option<bool> {
    let mut sets: Vec<_> = listed(crd, FEATURE_SETS).collect();
    // That variant has every gated field.
    if sets.contains(&"CustomNoUpgrade") {
        return Some(gates.iter().all(|gate| !gate.starts_with('-')));
    }
    sets.extend(sets.is_empty().then_some("Default"));
    let annotations = crd
        .at(&["metadata", "annotations"])
        .map_or(&[][..], Node::entries);
    let profiles = annotations
        .iter()
        .filter(|it| it.key.starts_with(PROFILE_PREFIX) && it.value.text() == "true");
    let profile = profiles.map(|entry| &entry.key).min()?;
    let versions: Vec<_> = listed(crd, VERSIONS).collect();
    let manifest = manifests.iter().find(|manifest| {
        manifest.at(&["metadata", "annotations", profile]).is_some()
            && listed(manifest, FEATURE_SETS).any(|set| sets.contains(&set))
            && (versions.is_empty()
                || listed(manifest, VERSIONS).any(|version| versions.contains(&version)))
    })?;
    let state = manifest.at(&["status", "featureGates"])?.items().first()?;
    gates.iter().try_fold(true, |all_hold, gate| {
        let (name, must_be_on) = gate
            .strip_prefix('-')
            .map_or((*gate, true), |name| (name, false));
        let [is_on, is_off] = ["enabled", "disabled"].map(|list| {
            state
                .items_of(list)
                .iter()
                .any(|it| it.text_of("name") == name)
        });
        (is_on || is_off).then_some(all_hold && is_on == must_be_on)
    })
}

/// The items of an annotation that is a list with commas.
fn listed<'n>(object: &'n Node, annotation: &str) -> impl Iterator<Item = &'n str> + use<'n> {
    let text = object
        .at(&["metadata", "annotations", annotation])
        .map_or("", Node::text);
    text.split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}
