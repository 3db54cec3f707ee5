//! Failing examples for rules that read `oldSelf`: a stored resource, and an update of it.

use super::embed::embed;
use super::search::Search;
use super::{HarmTest, was_forbidden};
use crate::rules::diff::pair::SchemaPair;
use crdvet_kube::admit::Violation;
use crdvet_yaml::Node;

/// Each of this many resources is tried as an update of each other one.
const TRIED_RESOURCES: usize = 24;

pub struct FailingUpdate {
    pub stored: Node,
    pub updated: Node,
    /// What the new CRD does to the update.
    pub harm: Violation,
}

/// Returns the first update between two of the values to which the new CRD does that harm. Earlier
/// values are plainer.
pub fn find_update(
    pair: &SchemaPair<'_, '_>,
    values: impl Iterator<Item = Node>,
    is_harm: HarmTest<'_>,
) -> Option<FailingUpdate> {
    let search = Search::start(pair);
    let mut tried: Vec<Node> = Vec::new();
    for value in values {
        if !search.spend(1) {
            break;
        }
        let Some(resource) = embed(pair, value).and_then(|resource| search.make_valid(resource))
        else {
            continue;
        };
        let mut updates = Vec::new();
        for earlier in &tried {
            updates.extend([(earlier, &resource), (&resource, earlier)]);
        }
        updates.push((&resource, &resource));
        for (stored, updated) in updates {
            if !search.spend(1) {
                return None;
            }
            let violations = search.update(stored, updated);
            if violations.by_old.is_empty()
                && let Some(harm) = violations.by_new.into_iter().find(is_harm)
            {
                return Some(FailingUpdate {
                    stored: stored.clone(),
                    updated: updated.clone(),
                    harm,
                });
            }
        }
        tried.push(resource);
        if tried.len() == TRIED_RESOURCES {
            break;
        }
    }
    None
}

/// Whether the new CRD was seen to run its rules on each update among the values, and to do that
/// harm to none.
pub fn spares_all_updates(
    pair: &SchemaPair<'_, '_>,
    values: &[Node],
    is_harm: HarmTest<'_>,
) -> bool {
    if values.len() > TRIED_RESOURCES || !pair.version_change.effort.allows_search() {
        return false;
    }
    let search = Search::start(pair);
    let resources: Option<Vec<Node>> = values
        .iter()
        .map(|value| embed(pair, value.clone()))
        .collect();
    let Some(resources) = resources else {
        return false;
    };
    for stored in &resources {
        for updated in &resources {
            if !search.spend(1) {
                return false;
            }
            let violations = search.update(stored, updated);
            let may_be_harmed = violations
                .by_new
                .iter()
                .any(|harm| is_harm(harm) || harm.blocks_cel());
            if may_be_harmed && !was_forbidden(pair, &violations.by_old) {
                return false;
            }
        }
    }
    true
}
