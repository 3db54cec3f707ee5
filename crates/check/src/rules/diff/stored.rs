//! What becomes of the objects that are stored already, when a CRD comes to reject or prune them.

use super::pair::SchemaPair;
use super::versions::own_webhook;
use crate::rules::Context;
use crdvet_base::kube::Feature;
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::crd::{Api, Crd};
use crdvet_kube::schema::Role;
use crdvet_yaml::Node;

const OLM_BLOCKS: &str = "OLM validates every stored object against the new schema, with no ratcheting and \
    none of the new defaults, so one object like it blocks the upgrade";

/// What happens before the CRD is replaced, if a stored object does not fit the new schema.
///
/// This mirrors `validateExistingCRs` in OLM's catalog operator, and its callers in `step.go`. OLM
/// lists the objects through the old CRD, and runs only the OpenAPI validator on them. So it runs
/// no CEL rule, does not check that the items of a set or a map list are unique, and neither prunes
/// nor applies the new defaults.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StoredObjectCheck {
    /// The CRD is applied without OLM, and the API server does not look at stored objects.
    NotRun,
    BlocksUpgrade,
    /// OLM trusts a v1 CRD's conversion webhook to repair the objects.
    OnlyWarns,
}

impl StoredObjectCheck {
    pub fn of(new: &Crd<'_>, context: Context) -> Self {
        if !context.in_bundle {
            return Self::NotRun;
        }
        // Only the CRD's own `spec.conversion` counts. A webhook of the CSV is added to the CRD
        // later.
        if new.api == Api::V1 && own_webhook(new).is_some() {
            Self::OnlyWarns
        } else {
            Self::BlocksUpgrade
        }
    }
}

/// The notes for a failing example: a `resource` that the old CRD accepts, and to which the new one
/// does `harm`.
pub fn notes(pair: &SchemaPair<'_, '_>, resource: &Node, harm: &Violation) -> Vec<String> {
    let check = pair.version_change.stored_object_check;
    let mut notes = Vec::new();
    if check != StoredObjectCheck::NotRun {
        if fails_olm_validation(pair, resource) {
            if check == StoredObjectCheck::BlocksUpgrade {
                return vec![OLM_BLOCKS.to_owned()];
            }
            let note =
                "OLM only warns of a stored object like it, since the CRD has a conversion webhook";
            notes.push(note.to_owned());
        } else if matches!(harm.kind, ViolationKind::Cel | ViolationKind::Duplicate) {
            let note = "OLM checks neither CEL rules nor list types on stored objects, so the upgrade goes on";
            notes.push(note.to_owned());
        }
    }
    notes.extend(ratcheting_note(pair, harm));
    notes
}

fn fails_olm_validation(pair: &SchemaPair<'_, '_>, resource: &Node) -> bool {
    let upgrade = pair.version_change.upgrade;
    let Some(schema) = upgrade.new.schema else {
        return false;
    };
    !pair
        .builder()
        .accepts(schema, &upgrade.admit_to_old(resource).stored)
}

/// What the API server does with the stored object once the new CRD is in place.
fn ratcheting_note(pair: &SchemaPair<'_, '_>, harm: &Violation) -> Option<String> {
    match harm.kind {
        ViolationKind::UnknownField => {
            return Some(
                "stored objects lose the value too, and ratcheting does not spare them".to_owned(),
            );
        }
        ViolationKind::Duplicate => {
            return Some("a stored object that has such items can still be updated".to_owned());
        }
        ViolationKind::Metadata | ViolationKind::Scale => return None,
        _ => {}
    }
    let kube = pair.version_change.upgrade.kube;
    let since = Feature::Ratcheting.since();
    if !kube.has(Feature::Ratcheting) {
        return Some(format!(
            "a stored object like it cannot be updated until it is fixed: ratcheting starts with {since}, and the target is {kube}"
        ));
    }
    let compared = value_that_ratcheting_compares(pair);
    if compared.is_root() {
        let note = "ratcheting does not spare a stored object like it, since any update changes the object";
        return Some(note.to_owned());
    }
    let caveat = if harm.kind == ViolationKind::Type {
        ", but server-side apply may fail on it"
    } else {
        ""
    };
    Some(format!(
        "from {since}, ratcheting spares a stored object like it as long as updates leave {} unchanged{caveat}",
        compared.site.name()
    ))
}

/// The server cannot match old items with new ones unless a list has keys. So it compares the
/// outermost list without keys as a whole, or else the value itself.
fn value_that_ratcheting_compares<'r, 'p, 'a>(
    pair: &'r SchemaPair<'p, 'a>,
) -> &'r SchemaPair<'p, 'a> {
    let mut compared = pair;
    for above in pair.ancestry() {
        if above.site.role == Role::Items
            && let Some(list) = above.parent
            && list.new.schema.list_type != Some("map")
        {
            compared = list;
        }
    }
    compared
}
