//! Decides which variants of a CRD a suite with `featureGates` is for.
//!
//! openshift/api generates a variant of a CRD for each cluster profile and feature set, and names
//! both in annotations. A `FeatureGate` manifest with the same annotations lists the gates that are
//! on and off there.

use crdvet_yaml::Node;

const PROFILE_PREFIX: &str = "include.release.openshift.io/";
const FEATURE_SETS: &str = "release.openshift.io/feature-set";
const MAJOR_VERSIONS: &str = "release.openshift.io/major-version";

/// Whether each gate is on in the CRD's variant, or off if it has a leading `-`. Returns `None` if
/// the `FeatureGate` objects in `manifests` do not tell.
pub fn hold_in(crd: &Node, gates: &[&str], manifests: &[&Node]) -> Option<bool> {
    // The `CustomNoUpgrade` variant has every gated field, as if all gates were on.
    if annotation_items(crd, FEATURE_SETS).any(|set| set == "CustomNoUpgrade") {
        return Some(gates.iter().all(|gate| !gate.starts_with('-')));
    }
    let manifest = manifest_for(crd, manifests)?;
    let lists = manifest.at(&["status", "featureGates"])?.items().first()?;
    let mut all_hold = true;
    for gate in gates {
        let (name, must_be_on) = match gate.strip_prefix('-') {
            Some(name) => (name, false),
            None => (*gate, true),
        };
        let is_on = has_gate(lists.items_of("enabled"), name);
        if !is_on && !has_gate(lists.items_of("disabled"), name) {
            return None;
        }
        if is_on != must_be_on {
            all_hold = false;
        }
    }
    Some(all_hold)
}

/// Finds the `FeatureGate` manifest for the CRD's cluster profile, feature set and major version.
fn manifest_for<'m>(crd: &Node, manifests: &[&'m Node]) -> Option<&'m Node> {
    let profile = first_profile(crd)?;
    let versions: Vec<_> = annotation_items(crd, MAJOR_VERSIONS).collect();
    let mut feature_sets: Vec<_> = annotation_items(crd, FEATURE_SETS).collect();
    if feature_sets.is_empty() {
        feature_sets.push("Default");
    }
    manifests.iter().copied().find(|manifest| {
        manifest.at(&["metadata", "annotations", profile]).is_some()
            && lists_any(manifest, FEATURE_SETS, &feature_sets)
            && (versions.is_empty() || lists_any(manifest, MAJOR_VERSIONS, &versions))
    })
}

/// Returns the annotation key of the CRD's first cluster profile in alphabetical order.
fn first_profile(crd: &Node) -> Option<&str> {
    let annotations = crd.at(&["metadata", "annotations"])?.entries();
    annotations
        .iter()
        .filter(|entry| entry.key.starts_with(PROFILE_PREFIX) && entry.value.text() == "true")
        .map(|entry| &*entry.key)
        .min()
}

fn has_gate(gates: &[Node], name: &str) -> bool {
    gates.iter().any(|gate| gate.text_of("name") == name)
}

fn lists_any(object: &Node, annotation: &str, wanted: &[&str]) -> bool {
    annotation_items(object, annotation).any(|item| wanted.contains(&item))
}

/// Returns the items of an annotation that is a comma-separated list.
fn annotation_items<'n>(
    object: &'n Node,
    annotation: &str,
) -> impl Iterator<Item = &'n str> + use<'n> {
    let text = object
        .at(&["metadata", "annotations", annotation])
        .map_or("", Node::text);
    text.split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}
