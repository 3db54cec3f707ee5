//! Versions that start to be served, and the objects that were stored before them.

use super::CRD;
use super::pair::{self, Pair, VersionChange};
use super::required::{newly_required, without};
use super::upgrade::Upgrade;
use super::versions::{storage, webhook};
use super::witness::{self, Witness, to_yaml};
use crate::finding::{At, Findings, Severity, declare_rules};
use crdvet_base::kube::{KubeVersion, api_priority};
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::crd::{Crd, Version};
use crdvet_kube::schema::Type;
use crdvet_yaml::Node;

declare_rules! {
    /// A newly served version rejects objects that are stored already, and no webhook converts them.
    ///
    /// It requires a field that they may lack, or has another type or fewer `enum` values. The server serves
    /// them in the new version with only `apiVersion` changed, so what a client reads it cannot edit and write
    /// back. OLM checks stored objects against served versions, and fails this upgrade or the next one. It is
    /// an error if the new version is the one that `kubectl` picks, and otherwise a warning.
    NEW_VERSION_STRICTER = Error "new-version-stricter" in Other(CRD),
    bad "new: {spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}, {name: v2, served: true, schema: {openAPIV3Schema: {type: object, required: [size], properties: {size: {type: integer}}}}}]}}",
    good "new: {spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}, {name: v2, served: true, schema: {openAPIV3Schema: {type: object, required: [size], properties: {size: {type: integer, default: 1}}}}}]}}";
}

const SHOWN_OTHERS: usize = 5;

pub fn check<'a>(old: &Crd<'a>, new: &Crd<'a>, kube: KubeVersion, out: &mut Findings) {
    let (Some(stored), None, true) = (storage(old), webhook(new), out.wants(RULES)) else {
        return;
    };
    // What the stored version itself has come to reject is reported there.
    let kept = new.version(stored.name).filter(|kept| kept.served);
    let was_served = |version: &&Version<'_>| {
        old.version(version.name)
            .is_some_and(|before| before.served)
    };
    let served = || new.versions.iter().filter(|version| version.served);
    let preferred = served()
        .max_by_key(|version| api_priority(version.name))
        .map(|version| version.name);
    for added in served().filter(|version| !was_served(version) && version.name != stored.name) {
        let before = kept.map_or_else(|| old.definition(stored), |kept| new.definition(kept));
        let upgrade = Upgrade {
            old: before,
            new: new.definition(added),
            kube,
            compiled: None,
        };
        let change = VersionChange::new(upgrade, old, stored.name, true);
        let mut found = Vec::new();
        pair::walk(&change, [stored.node, added.node], &mut |pair| {
            if found.len() <= SHOWN_OTHERS && change.seeks_witnesses() {
                found.extend(rejections(pair).take(SHOWN_OTHERS + 1 - found.len()));
            }
        });
        let Some((Witness { resource, harm, .. }, others)) = found.split_first() else {
            continue;
        };
        let (kind, from, to) = (old.kind, stored.name, added.name);
        let at = harm
            .keyword
            .map_or_else(|| At::field(added.node, "name"), At::Node);
        let message = format!(
            "{kind} {to} rejects objects that are stored as {from}, and no webhook converts them"
        );
        let finding = out
            .add(&NEW_VERSION_STRICTER, at, message)
            .related(At::field(stored.node, "storage"), "objects are stored in this version")
            .severity(if preferred == Some(to) { Severity::Error } else { Severity::Warning })
            .help(format!(
                "add a conversion webhook, or make {to} accept all that {from} does; a required field can get a `default`"
            ))
            .note(format!("{from} accepts this resource, but in {to} {}\n{}", harm.sentence("it"), to_yaml(resource)))
            .extra("version", to.into())
            .extra("storedWitness", resource.to_json());
        finding.notes.extend(
            others
                .iter()
                .map(|other| format!("in another, {}", other.harm.sentence("it"))),
        );
    }
}

/// Resources that the added version rejects for what they have, or lack, at this place.
fn rejections(pair: &Pair<'_, '_>) -> impl Iterator<Item = Witness> {
    let (builder, new) = (pair.builder(), pair.new.schema);
    builder.refuel();
    let lost = pair
        .old_kinds()
        .into_iter()
        .filter(|&kind| !pair.new_accepts(kind));
    let mut values: Vec<Node> = lost
        .filter_map(|kind| builder.sample_of(pair.fit(), kind))
        .collect();
    if !new.enum_values.is_empty() && new.enum_values != pair.old.schema.enum_values {
        let unlisted = || {
            Vec::from_iter(builder.sample(Some(witness::Fit {
                new: None,
                ..pair.fit()
            })))
        };
        values.extend(pair.rejected_by("enum", pair.old_values().unwrap_or_else(unlisted)));
    }
    let is_wrong = |harm: &Violation| {
        matches!(harm.kind, ViolationKind::Type | ViolationKind::Enum)
            && harm.path.steps().len() == pair.depth()
    };
    let wrong = (!values.is_empty())
        .then(|| witness::find(pair, values.into_iter(), &is_wrong))
        .flatten();
    let required = if pair.shares(Type::Object) {
        newly_required(pair)
    } else {
        Vec::new()
    };
    let lacking = required
        .into_iter()
        .take(SHOWN_OTHERS + 1)
        .filter_map(|entry| {
            witness::find(pair, without(pair, entry.text()), &|harm| {
                harm.keyword == Some(entry.id())
            })
        });
    wrong.into_iter().chain(lacking)
}
