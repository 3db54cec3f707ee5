//! Finds bounds under which a whole schema is within budget. Each step is checked with the
//! estimator.
//!
//! The search first gives all fields the most generous of some usual bounds that fits. It then
//! drops each bound that turns out not to be needed, and raises the rest as far as they go.

use std::collections::{BTreeSet, HashMap};

use super::charges::{Charge, Limits, RULE_BUDGET, SCHEMA_BUDGET};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::{self, cel::Bound};
use crdvet_kube::schema::{Role, Schema};
use crdvet_yaml::{Node, NodeId, Pointer};

/// A count of items and a length of strings to try together.
#[derive(Clone, Copy)]
struct UsualBounds {
    items: u64,
    length: u64,
}

const fn usual(items: u64, length: u64) -> UsualBounds {
    UsualBounds { items, length }
}

/// The bounds that people write, from generous to tight.
const USUAL_BOUNDS: [UsualBounds; 13] = [
    usual(1000, 4096),
    usual(500, 2048),
    usual(250, 1024),
    usual(100, 1024),
    usual(100, 253),
    usual(64, 253),
    usual(32, 253),
    usual(16, 253),
    usual(16, 63),
    usual(8, 63),
    usual(4, 32),
    usual(2, 16),
    usual(1, 1),
];
/// This many of those are tried for the unbounded fields alone, before a bound that the author
/// wrote is lowered.
const TRIES_BEFORE_LOWERING: usize = 9;
/// How many bytes of expressions are estimated in one search. Past that, bounds stay tighter than
/// they need be.
const MAX_ESTIMATED_BYTES: usize = 5_000_000;

/// A bound to add or to lower.
pub struct BoundChange<'s, 'a> {
    pub schema: &'s Schema<'a>,
    pub path: String,
    pub role: Role<'a>,
    pub bound: Bound,
    pub limit: u64,
    /// The positions of the charges that it bears on.
    pub charges: BTreeSet<usize>,
    /// The lowest limit that `minItems` and its like, the defaults and the `enum` allow.
    lowest_limit: u64,
}

impl BoundChange<'_, '_> {
    /// Returns the bound that the schema has now.
    pub fn written(&self) -> Option<u64> {
        self.bound.written(self.schema)
    }

    fn id(&self) -> NodeId {
        self.schema.node.id()
    }

    fn limit_for(&self, usual: UsualBounds) -> u64 {
        let wanted = if self.bound == Bound::Length {
            usual.length
        } else {
            usual.items
        };
        wanted
            .max(self.lowest_limit)
            .min(self.written().unwrap_or(u64::MAX))
    }

    /// Returns the limits that are worth proposing, the highest first.
    fn limits_to_try(&self) -> Vec<u64> {
        let Some(written) = self.written() else {
            return USUAL_BOUNDS
                .iter()
                .map(|&usual| self.limit_for(usual))
                .collect();
        };
        let mut round_numbers = Vec::new();
        for zeros in (0..9).rev() {
            for start in [90, 80, 70, 60, 50, 40, 30, 25, 20, 15, 10] {
                round_numbers.push(start * 10_u64.pow(zeros));
            }
        }
        round_numbers.extend((1..10).rev());
        round_numbers.retain(|&limit| limit < written);
        round_numbers
    }
}

pub struct Proposal<'s, 'a> {
    pub changes: Vec<BoundChange<'s, 'a>>,
    /// For each charge, its cost after the changes, unless no bound brings it within budget.
    pub costs: Vec<Option<u64>>,
}

impl Proposal<'_, '_> {
    pub fn cost(&self, position: usize) -> Option<u64> {
        *self.costs.get(position)?
    }
}

/// Only the bounds for which `may_change` is true are proposed.
pub fn propose<'s, 'a>(
    charges: &[Charge<'_, 's, 'a>],
    root: &Schema<'a>,
    kube: KubeVersion,
    may_change: &dyn Fn(&BoundChange<'_, '_>) -> bool,
) -> Proposal<'s, 'a> {
    let mut candidates = find_candidates(charges, root, kube);
    candidates.retain(may_change);
    let mut search = Search::new(charges, &candidates);
    if !search.find_first_fit(&candidates) {
        return Proposal {
            changes: Vec::new(),
            costs: vec![None; charges.len()],
        };
    }

    // A bound that was written, or that bears only on cheap rules, has the first claim to stay as
    // it is.
    let present_costs: Vec<u64> = charges
        .iter()
        .map(|charge| charge.cost(&Limits::new()).total())
        .collect();
    candidates.sort_by_cached_key(|change| {
        let highest_cost = change
            .charges
            .iter()
            .filter_map(|&position| present_costs.get(position))
            .max()
            .copied();
        (
            change.written().is_none(),
            highest_cost,
            change.written(),
            change.bound != Bound::Length,
        )
    });
    let mut changes = Vec::new();
    for change in candidates {
        if search.limits.contains_key(&change.id()) && !search.try_limit(&change, None) {
            changes.push(change);
        }
    }
    for change in &mut changes {
        change.limit = search.raise_limit(change);
    }
    changes.retain(|change| Some(change.limit) != change.written());
    changes.sort_by(|left, right| left.path.cmp(&right.path));
    Proposal {
        changes,
        costs: search.costs,
    }
}

/// Returns a change for each schema whose bound bears on a charge, in the order written. It has no
/// limit yet.
fn find_candidates<'s, 'a>(
    charges: &[Charge<'_, 's, 'a>],
    root: &Schema<'a>,
    kube: KubeVersion,
) -> Vec<BoundChange<'s, 'a>> {
    let mut inputs: HashMap<NodeId, (&'s Schema<'a>, BTreeSet<usize>)> = HashMap::new();
    for (position, charge) in charges.iter().enumerate() {
        for schema in charge.inputs().schemas {
            let (_, positions) = inputs
                .entry(schema.node.id())
                .or_insert((schema, BTreeSet::new()));
            positions.insert(position);
        }
    }
    let mut candidates = Vec::new();
    let mut sizes_in_use = Limits::new();
    root.walk(&mut |site| {
        // Parents come first, so every default that reaches this schema has been seen.
        note_sizes_of_values(site.schema, &mut sizes_in_use);
        let id = site.schema.node.id();
        if let Some((schema, charges)) = inputs.remove(&id)
            && let Some(bound) = Bound::of(schema, kube)
        {
            let minimum = schema
                .min_items
                .max(schema.min_properties)
                .max(schema.min_length)
                .unwrap_or(0);
            let size_in_use = sizes_in_use.get(&id).copied().unwrap_or(0);
            let lowest_limit = size_in_use.max(u64::try_from(minimum).unwrap_or(0));
            candidates.push(BoundChange {
                schema,
                path: site.path(),
                role: site.role,
                bound,
                limit: 0,
                charges,
                lowest_limit,
            });
        }
    });
    candidates
}

/// Records the largest part of the schema's default and `enum` that each schema at or below it has
/// to accept.
fn note_sizes_of_values(schema: &Schema<'_>, sizes: &mut Limits) {
    for value in schema.default.into_iter().chain(schema.enum_values) {
        admit::walk(
            value,
            schema,
            &mut Pointer::default(),
            &mut |part, schema_of_part, _| {
                let largest = sizes.entry(schema_of_part.node.id()).or_default();
                *largest = size(part).max(*largest);
            },
        );
    }
}

fn size(value: &Node) -> u64 {
    (value.text().chars().count() + value.children().count()) as u64
}

/// A set of limits, and the costs under the last set that was within budget.
struct Search<'p, 'c, 's, 'a> {
    charges: &'p [Charge<'c, 's, 'a>],
    limits: Limits,
    /// This is `None` for a charge that is over budget even under the tightest bounds. The search
    /// leaves those out.
    costs: Vec<Option<u64>>,
    total: u64,
    estimated_bytes: usize,
}

impl<'p, 'c, 's, 'a> Search<'p, 'c, 's, 'a> {
    fn new(charges: &'p [Charge<'c, 's, 'a>], candidates: &[BoundChange<'_, '_>]) -> Self {
        let [.., tightest] = USUAL_BOUNDS;
        let limits = limits_for(candidates.iter(), tightest);
        let mut costs = Vec::new();
        for charge in charges {
            let cost = charge.cost(&limits).total();
            costs.push((cost <= RULE_BUDGET).then_some(cost));
        }
        let total = costs.iter().flatten().sum();
        Self {
            charges,
            limits,
            costs,
            total,
            estimated_bytes: 0,
        }
    }

    fn find_first_fit(&mut self, candidates: &[BoundChange<'_, '_>]) -> bool {
        for usual in USUAL_BOUNDS.into_iter().take(TRIES_BEFORE_LOWERING) {
            let unbounded = candidates
                .iter()
                .filter(|change| change.written().is_none());
            self.limits = limits_for(unbounded, usual);
            if self.keep_if_within_budget(0..self.charges.len()) {
                return true;
            }
        }
        for usual in USUAL_BOUNDS {
            self.limits = limits_for(candidates.iter(), usual);
            if self.keep_if_within_budget(0..self.charges.len()) {
                return true;
            }
        }
        false
    }

    /// Estimates the charges at these positions again, and keeps their new costs if all is then
    /// within budget.
    fn keep_if_within_budget(&mut self, positions: impl Iterator<Item = usize>) -> bool {
        let mut total = self.total;
        let mut new_costs = Vec::new();
        for position in positions {
            let (Some(charge), Some(&Some(earlier))) =
                (self.charges.get(position), self.costs.get(position))
            else {
                continue;
            };
            self.estimated_bytes += charge.expression.text().len();
            let cost = charge.cost(&self.limits).total();
            if cost > RULE_BUDGET {
                return false;
            }
            total = total - earlier + cost;
            new_costs.push((position, cost));
        }
        if total > SCHEMA_BUDGET {
            return false;
        }
        self.total = total;
        for (position, cost) in new_costs {
            if let Some(kept) = self.costs.get_mut(position) {
                *kept = Some(cost);
            }
        }
        true
    }

    /// Tries a limit, or with `None` the schema as it is written, and keeps it if all is then
    /// within budget.
    fn try_limit(&mut self, change: &BoundChange<'_, '_>, limit: Option<u64>) -> bool {
        if self.estimated_bytes >= MAX_ESTIMATED_BYTES {
            return false;
        }
        let earlier = match limit {
            Some(limit) => self.limits.insert(change.id(), limit),
            None => self.limits.remove(&change.id()),
        };
        if self.keep_if_within_budget(change.charges.iter().copied()) {
            return true;
        }
        if let Some(earlier) = earlier {
            self.limits.insert(change.id(), earlier);
        }
        false
    }

    /// Raises a limit as far as the budget allows, and returns it.
    fn raise_limit(&mut self, change: &BoundChange<'_, '_>) -> u64 {
        let present = self.limits.get(&change.id()).copied().unwrap_or(0);
        for limit in change.limits_to_try() {
            if limit <= present {
                break;
            }
            if self.try_limit(change, Some(limit)) {
                return limit;
            }
        }
        present
    }
}

fn limits_for<'c, 's: 'c, 'a: 's>(
    changes: impl Iterator<Item = &'c BoundChange<'s, 'a>>,
    usual: UsualBounds,
) -> Limits {
    changes
        .map(|change| (change.id(), change.limit_for(usual)))
        .collect()
}
