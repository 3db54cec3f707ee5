//! Looks for failing examples: small resources that the old CRD accepts and the new one rejects or
//! prunes.

mod embed;
mod search;
mod updates;

pub use search::Effort;
pub use updates::{FailingUpdate, find_update, spares_all_updates};

use super::pair::SchemaPair;
use crdvet_kube::admit::Violation;
use crdvet_kube::samples::is_failure_of;
use crdvet_yaml::Node;
use embed::embed;
use search::Search;

pub struct FailingExample {
    pub resource: Node,
    /// What the new CRD does to it.
    pub harm: Violation,
    /// A create drops `status`, so the harm shows only when that is written to `/status`.
    pub needs_status_write: bool,
}

/// Picks the violation that a finding is about.
pub type HarmTest<'t> = &'t dyn Fn(&Violation) -> bool;

/// Puts each value in turn at the pair's place in a resource, until the new CRD does that harm to
/// one.
pub fn find(
    pair: &SchemaPair<'_, '_>,
    values: impl IntoIterator<Item = Node>,
    is_harm: HarmTest<'_>,
) -> Option<FailingExample> {
    let search = Search::start(pair);
    for value in values {
        if !search.spend(1) {
            break;
        }
        if let Some(resource) = embed(pair, value)
            && let Some(example) = search.make_example(resource, is_harm)
        {
            return Some(example);
        }
    }
    None
}

/// Whether some resource that the old CRD accepts has a value at the pair's place.
pub fn is_reachable(pair: &SchemaPair<'_, '_>) -> bool {
    if let Some(value) = pair.builder().sample(pair.target())
        && let Some(resource) = embed(pair, value)
    {
        return Search::start(pair).make_valid(resource).is_some();
    }
    false
}

/// Whether the new CRD was seen to run its rules on each value, and to do that harm to none.
pub fn spares_all(pair: &SchemaPair<'_, '_>, values: &[Node], is_harm: HarmTest<'_>) -> bool {
    if !pair.version_change.effort.allows_search() {
        return false;
    }
    let search = Search::start(pair);
    for value in values {
        if !search.spend(1) {
            return false;
        }
        let Some(resource) = embed(pair, value.clone()) else {
            return false;
        };
        let before = search.admit_to_old(&resource);
        if was_forbidden(pair, &before.violations) {
            continue;
        }
        // A violation that keeps the rules from running leaves it open what they would say.
        if search
            .find_harm(&resource, &before, &|harm| {
                is_harm(harm) || harm.blocks_cel()
            })
            .is_some()
        {
            return false;
        }
    }
    true
}

/// Whether the old rules at this very place forbade one of its few values, so that the value does
/// not count.
fn was_forbidden(pair: &SchemaPair<'_, '_>, old_violations: &[Violation]) -> bool {
    let rules = pair.old.schema.validations;
    let has_failed = old_violations
        .iter()
        .any(|violation| rules.iter().any(|rule| is_failure_of(violation, rule)));
    has_failed && pair.all_old_values().is_some()
}
