//! Finds bounds under which a whole schema is within budget. Each step is checked with the estimator.

use std::collections::{BTreeSet, HashMap};

use super::charges::{Charge, Limits, RULE_BUDGET, SCHEMA_BUDGET};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::{self, cel::Bound};
use crdvet_kube::schema::{Role, Schema};
use crdvet_yaml::{Node, NodeId, Pointer};

/// Counts of items and lengths of strings that people write, from generous to tight.
const LADDER: [(u64, u64); 13] = [
    (1000, 4096),
    (500, 2048),
    (250, 1024),
    (100, 1024),
    (100, 253),
    (64, 253),
    (32, 253),
    (16, 253),
    (16, 63),
    (8, 63),
    (4, 32),
    (2, 16),
    (1, 1),
];
/// Down to this rung, the bounds that the author wrote are left alone.
const POLITE_RUNGS: usize = 9;
/// In bytes of expressions estimated. Past it, bounds stay tighter than they need be.
const EFFORT: usize = 5_000_000;

/// A bound to add or to lower.
pub struct Change<'s, 'a> {
    pub schema: &'s Schema<'a>,
    pub path: String,
    pub role: Role<'a>,
    pub bound: Bound,
    pub limit: u64,
    /// The positions of the charges that it bears on.
    pub charges: BTreeSet<usize>,
    /// What `minItems` and its like, the defaults and the `enum` need.
    floor: u64,
}

impl Change<'_, '_> {
    pub fn written(&self) -> Option<u64> {
        self.bound.written(self.schema)
    }

    fn at_rung(&self, (items, length): (u64, u64)) -> u64 {
        let wanted = if self.bound == Bound::Length {
            length
        } else {
            items
        };
        wanted
            .max(self.floor)
            .min(self.written().unwrap_or(u64::MAX))
    }
}

pub struct Proposal<'s, 'a> {
    pub changes: Vec<Change<'s, 'a>>,
    /// For each charge, its cost after the changes, unless no bound brings it within budget.
    pub costs: Vec<Option<u64>>,
}

impl Proposal<'_, '_> {
    pub fn cost(&self, position: usize) -> Option<u64> {
        *self.costs.get(position)?
    }
}

pub fn propose<'s, 'a>(
    charges: &[Charge<'_, 's, 'a>],
    root: &Schema<'a>,
    kube: KubeVersion,
) -> Proposal<'s, 'a> {
    let mut changes = candidates(charges, root, kube);
    let limits_at = |changes: &[Change<'_, '_>], rung, is_polite: bool| -> Limits {
        let free = changes
            .iter()
            .filter(|change| !is_polite || change.written().is_none());
        free.map(|change| (change.schema.node.id(), change.at_rung(rung)))
            .collect()
    };
    let [.., tightest] = LADDER;
    let mut search = Search {
        charges,
        limits: limits_at(&changes, tightest, false),
        costs: Vec::new(),
        total: 0,
        effort: EFFORT,
    };
    search.costs = charges
        .iter()
        .map(|it| Some(it.cost(&search.limits).total()).filter(|&cost| cost <= RULE_BUDGET))
        .collect();
    search.total = search.costs.iter().flatten().sum();
    let polite = LADDER[..POLITE_RUNGS].iter().map(|&rung| (rung, true));
    let fits = polite
        .chain(LADDER.map(|rung| (rung, false)))
        .any(|(rung, is_polite)| {
            search.limits = limits_at(&changes, rung, is_polite);
            search.accept(0..charges.len())
        });
    if !fits {
        return Proposal {
            changes: Vec::new(),
            costs: vec![None; charges.len()],
        };
    }
    // What was written, and what bears only on cheap rules, has the first claim to stay as it is.
    let before: Vec<u64> = charges
        .iter()
        .map(|charge| charge.cost(&Limits::new()).total())
        .collect();
    changes.sort_by_cached_key(|change| {
        let dearest = change
            .charges
            .iter()
            .filter_map(|&charge| before.get(charge).copied())
            .max();
        (
            change.written().is_none(),
            dearest,
            change.written(),
            change.bound != Bound::Length,
        )
    });
    changes.retain(|change| {
        search.limits.contains_key(&change.schema.node.id()) && !search.set(change, None)
    });
    changes
        .iter_mut()
        .for_each(|change| change.limit = search.loosen(change));
    changes.retain(|change| Some(change.limit) != change.written());
    changes.sort_by(|left, right| left.path.cmp(&right.path));
    Proposal {
        changes,
        costs: search.costs,
    }
}

/// Each schema whose bound bears on a charge, in the order written.
fn candidates<'s, 'a>(
    charges: &[Charge<'_, 's, 'a>],
    root: &Schema<'a>,
    kube: KubeVersion,
) -> Vec<Change<'s, 'a>> {
    let mut inputs: HashMap<NodeId, (&'s Schema<'a>, BTreeSet<usize>)> = HashMap::new();
    for (position, charge) in charges.iter().enumerate() {
        for schema in charge.inputs().into_iter().flatten() {
            inputs
                .entry(schema.node.id())
                .or_insert((schema, BTreeSet::new()))
                .1
                .insert(position);
        }
    }
    let (mut changes, mut floors) = (Vec::new(), Limits::new());
    root.walk(&mut |site| {
        // Parents come first, so every default that reaches this schema has been seen.
        for value in site
            .schema
            .default
            .into_iter()
            .chain(site.schema.enum_values)
        {
            admit::walk(
                value,
                site.schema,
                &mut Pointer::default(),
                &mut |value, schema, _| {
                    let floor = floors.entry(schema.node.id()).or_default();
                    *floor = size(value).max(*floor);
                },
            );
        }
        let id = site.schema.node.id();
        if let Some(((schema, charges), bound)) =
            inputs.remove(&id).zip(Bound::of(site.schema, kube))
        {
            let least = [schema.min_items, schema.min_properties, schema.min_length]
                .into_iter()
                .flatten()
                .max();
            let floor = u64::try_from(least.unwrap_or(0))
                .unwrap_or(0)
                .max(floors.get(&id).copied().unwrap_or(0));
            changes.push(Change {
                schema,
                path: site.path(),
                role: site.role,
                bound,
                limit: 0,
                charges,
                floor,
            });
        }
    });
    changes
}

fn size(value: &Node) -> u64 {
    (value.text().chars().count() + value.children().count()) as u64
}

struct Search<'p, 'c, 's, 'a> {
    charges: &'p [Charge<'c, 's, 'a>],
    limits: Limits,
    costs: Vec<Option<u64>>,
    total: u64,
    effort: usize,
}

impl Search<'_, '_, '_, '_> {
    /// Estimates these charges again, and keeps their costs if all is then within budget.
    fn accept(&mut self, positions: impl Iterator<Item = usize>) -> bool {
        let (mut total, mut costs) = (self.total, Vec::new());
        for position in positions {
            let (Some(charge), Some(&Some(earlier))) =
                (self.charges.get(position), self.costs.get(position))
            else {
                continue;
            };
            self.effort = self.effort.saturating_sub(charge.string.text().len());
            let cost = charge.cost(&self.limits).total();
            if cost > RULE_BUDGET {
                return false;
            }
            total = total - earlier + cost;
            costs.push((position, cost));
        }
        if total <= SCHEMA_BUDGET {
            self.total = total;
            for (position, cost) in costs {
                if let Some(kept) = self.costs.get_mut(position) {
                    *kept = Some(cost);
                }
            }
        }
        total <= SCHEMA_BUDGET
    }

    /// Tries a limit, or with None the schema as written, and keeps it if it fits.
    fn set(&mut self, change: &Change<'_, '_>, limit: Option<u64>) -> bool {
        let id = change.schema.node.id();
        let earlier = match limit {
            Some(limit) => self.limits.insert(id, limit),
            None => self.limits.remove(&id),
        };
        let fits = self.effort > 0 && self.accept(change.charges.iter().copied());
        self.limits
            .extend(earlier.filter(|_| !fits).map(|earlier| (id, earlier)));
        fits
    }

    /// Raises a limit as far as it fits: up the ladder or, from what was written, down by round numbers.
    fn loosen(&mut self, change: &Change<'_, '_>) -> u64 {
        let present = self
            .limits
            .get(&change.schema.node.id())
            .copied()
            .unwrap_or(0);
        let looser: Vec<u64> = match change.written() {
            None => LADDER.iter().map(|&rung| change.at_rung(rung)).collect(),
            Some(written) => {
                let round = (0..9).rev().flat_map(|zeros| {
                    [90, 80, 70, 60, 50, 40, 30, 25, 20, 15, 10].map(|it| it * 10_u64.pow(zeros))
                });
                round
                    .chain((1..10).rev())
                    .filter(|&limit| limit < written)
                    .collect()
            }
        };
        let mut looser = looser.into_iter().take_while(|&limit| limit > present);
        looser
            .find(|&limit| self.set(change, Some(limit)))
            .unwrap_or(present)
    }
}
