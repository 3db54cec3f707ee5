//! Failing examples for rules that read `oldSelf`: a stored resource, and an update of it.

use super::{Goal, OVERHEAD, Search, embed, is_own_failure, with_search};
use crate::rules::diff::pair::Pair;
use crdvet_kube::admit::Violation;
use crdvet_yaml::Node;

/// Each of so many resources is tried as an update of each other.
const TRIED_RESOURCES: usize = 24;

pub struct Update {
    pub stored: Node,
    pub updated: Node,
    /// What the new CRD does to it.
    pub harm: Violation,
}

/// The first pair of the values whose update shows the goal. Earlier values are plainer.
pub fn find_update(
    pair: &Pair<'_, '_>,
    values: impl Iterator<Item = Node>,
    goal: Goal<'_>,
) -> Option<Update> {
    with_search(pair, |search| {
        let resources = values
            .take_while(|_| search.spend(1))
            .filter_map(|value| embed(pair, value));
        let mut tried: Vec<Node> = Vec::new();
        for resource in resources
            .filter_map(|resource| search.storable(resource))
            .take(TRIED_RESOURCES)
        {
            let both_ways = tried
                .iter()
                .flat_map(|earlier| [[earlier, &resource], [&resource, earlier]]);
            let found = both_ways
                .chain([[&resource; 2]])
                .take_while(|_| search.spend(1))
                .find_map(|[stored, updated]| {
                    let [before, after] = search.update(stored, updated);
                    let harm = after.into_iter().find(goal).filter(|_| before.is_empty())?;
                    Some(Update {
                        stored: stored.clone(),
                        updated: updated.clone(),
                        harm,
                    })
                });
            if found.is_some() {
                return found;
            }
            tried.push(resource);
        }
        None
    })
}

/// Whether the new CRD was seen to run its rules on each update among the values, with none showing the goal.
pub fn spares_all_updates(pair: &Pair<'_, '_>, values: &[Node], goal: Goal<'_>) -> bool {
    let spares = |search: &Search<'_, '_>, resources: Vec<Node>| {
        let is_spared = |stored: &Node, updated: &Node| {
            let [before, after] = search.update(stored, updated);
            // The old rules of this very value may forbid it, and then it does not count.
            before.iter().any(|fault| is_own_failure(pair, fault)) && pair.old_values().is_some()
                || !after.iter().any(|harm| goal(harm) || harm.blocks_cel())
        };
        let mut updates = resources
            .iter()
            .flat_map(|stored| resources.iter().map(move |it| (stored, it)));
        updates.all(|(stored, updated)| search.spend(1) && is_spared(stored, updated))
    };
    let resources = || {
        values
            .iter()
            .map(|value| embed(pair, value.clone()))
            .collect::<Option<_>>()
    };
    values.len() <= TRIED_RESOURCES
        && pair.version_change.effort.allows_search()
        && with_search(pair, |search| {
            resources().is_some_and(|resources| spares(search, resources))
        })
}

impl Search<'_, '_> {
    fn update(&self, stored: &Node, updated: &Node) -> [Vec<Violation>; 2] {
        self.spend(stored.weight() + updated.weight() + OVERHEAD);
        self.upgrade.update(stored, updated)
    }
}
