//! Versions that start to be served, and the objects that were stored before them.

use super::CRD;
use super::examples::{self, FailingExample};
use super::pair::{SchemaPair, VersionChange};
use super::required::{newly_required, objects_without};
use super::upgrade::Upgrade;
use super::versions::storage_version;
use super::walk::walk;
use crate::finding::{At, Findings, Severity, declare_rules};
use crdvet_base::kube::{KubeVersion, api_priority};
use crdvet_kube::admit::ViolationKind;
use crdvet_kube::crd::{Crd, Version};
use crdvet_kube::samples::to_short_yaml;
use crdvet_kube::schema::Type;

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

/// The first example is shown whole, and the others get a line each.
const MAX_EXAMPLES: usize = 6;

/// This is only for a new CRD that has no conversion webhook.
pub fn check<'a>(old: &Crd<'a>, new: &Crd<'a>, kube: KubeVersion, out: &mut Findings) {
    if !out.wants(RULES) {
        return;
    }
    let Some(stored) = storage_version(old) else {
        return;
    };
    // What the stored version itself has come to reject is reported there, so its new schema is the
    // one to compare.
    let stored_definition = match new.version(stored.name) {
        Some(kept) if kept.served => new.definition(kept),
        _ => old.definition(stored),
    };
    let served: Vec<_> = new
        .versions
        .iter()
        .filter(|version| version.served)
        .collect();
    let preferred = served
        .iter()
        .map(|version| version.name)
        .max_by_key(|name| api_priority(name));
    for added in served {
        let was_served = old.version(added.name).is_some_and(|before| before.served);
        if was_served || added.name == stored.name {
            continue;
        }
        let upgrade = Upgrade::new(stored_definition, new.definition(added), kube);
        let change = VersionChange::new(upgrade, old, stored.name, true);
        let mut examples = Vec::new();
        walk(&change, stored.node, added.node, &mut |pair| {
            if examples.len() < MAX_EXAMPLES && change.seeks_examples() {
                add_examples(pair, &mut examples);
            }
        });
        let severity = if preferred == Some(added.name) {
            Severity::Error
        } else {
            Severity::Warning
        };
        report(old.kind, stored, added, &examples, severity, out);
    }
}

fn report(
    kind: &str,
    stored: &Version<'_>,
    added: &Version<'_>,
    examples: &[FailingExample],
    severity: Severity,
    out: &mut Findings,
) {
    let Some((FailingExample { resource, harm, .. }, others)) = examples.split_first() else {
        return;
    };
    let from = stored.name;
    let to = added.name;
    let at = harm
        .keyword
        .map_or_else(|| At::field(added.node, "name"), At::Node);
    let message = format!(
        "{kind} {to} rejects objects that are stored as {from}, and no webhook converts them"
    );
    let help = format!(
        "add a conversion webhook, or make {to} accept all that {from} does; a required field can get a `default`"
    );
    let note = format!(
        "{from} accepts this resource, but in {to} {}\n{}",
        harm.sentence("it"),
        to_short_yaml(resource)
    );
    let finding = out
        .add(&NEW_VERSION_STRICTER, at, message)
        .related(
            At::field(stored.node, "storage"),
            "objects are stored in this version",
        )
        .severity(severity)
        .help(help)
        .note(note)
        .extra("version", to.into())
        .extra("storedWitness", resource.to_json());
    for other in others {
        finding.note(format!("in another, {}", other.harm.sentence("it")));
    }
}

/// Adds resources that the added version rejects for what they have, or lack, at this place.
fn add_examples(pair: &SchemaPair<'_, '_>, found: &mut Vec<FailingExample>) {
    pair.builder().reset_budget();
    found.extend(example_with_wrong_value(pair));
    if !pair.both_accept(Type::Object) {
        return;
    }
    for entry in newly_required(pair).into_iter().take(MAX_EXAMPLES) {
        if found.len() == MAX_EXAMPLES {
            return;
        }
        let objects = objects_without(pair, entry.text());
        found.extend(examples::find(pair, objects, &|harm| {
            harm.keyword == Some(entry.id())
        }));
    }
}

fn example_with_wrong_value(pair: &SchemaPair<'_, '_>) -> Option<FailingExample> {
    let builder = pair.builder();
    let mut values = Vec::new();
    for ty in pair.lost_types() {
        values.extend(builder.sample_of_type(pair.target(), ty));
    }
    let new_enum = pair.new.schema.enum_values;
    if !new_enum.is_empty() && new_enum != pair.old.schema.enum_values {
        let old_values = pair
            .all_old_values()
            .unwrap_or_else(|| Vec::from_iter(builder.sample(pair.old_target())));
        values.extend(pair.rejected_by("enum", old_values));
    }
    if values.is_empty() {
        return None;
    }
    examples::find(pair, values, &|harm| {
        matches!(harm.kind, ViolationKind::Type | ViolationKind::Enum)
            && harm.path.steps().len() == pair.depth()
    })
}
