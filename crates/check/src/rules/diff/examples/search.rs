//! One search for a failing example, and the budgets that keep all searches of a version from
//! taking long.

use std::cell::Cell;

use super::{FailingExample, HarmTest};
use crate::rules::diff::pair::SchemaPair;
use crate::rules::diff::upgrade::{UpdateViolations, Upgrade};
use crdvet_kube::admit::{self, Admitted, Violation};
use crdvet_kube::samples::Repair;
use crdvet_yaml::Node;

/// How many values one search may have admitted.
const VALUES_PER_SEARCH: usize = 15_000;
/// The same for all searches of one version. Once that is spent, each search still gets
/// `MIN_VALUES_PER_SEARCH`.
const VALUES_PER_VERSION: usize = 600_000;
const MIN_VALUES_PER_SEARCH: usize = 200;
/// What one admission costs beyond its values.
const VALUES_PER_ADMISSION: usize = 10;
/// Admitting takes longer the larger the schema is, so a failing example for each of its fields
/// would be quadratic.
const MAX_SEARCHES: usize = 2_000;
/// A failing example is as large as the fields that are required, and stays in memory. This limits
/// the sum of each search's largest resource and of the CEL rules on the way to its value.
const MAX_TOTAL_SIZE: usize = 100_000;

/// What has been spent on one version of a CRD.
#[derive(Default)]
pub struct Effort {
    values: Cell<usize>,
    searches: Cell<usize>,
    total_size: Cell<usize>,
}

impl Effort {
    pub fn give_up(&self) {
        self.searches.set(MAX_SEARCHES);
    }

    pub fn allows_search(&self) -> bool {
        self.searches.get() < MAX_SEARCHES && self.total_size.get() < MAX_TOTAL_SIZE
    }
}

/// Dropping a search adds what it has spent to its version's [`Effort`].
pub struct Search<'s, 'p, 'a> {
    pair: &'s SchemaPair<'p, 'a>,
    upgrade: Upgrade<'p, 'a>,
    values_granted: usize,
    values_left: Cell<usize>,
    largest_resource: Cell<usize>,
}

impl<'s, 'p, 'a> Search<'s, 'p, 'a> {
    pub fn start(pair: &'s SchemaPair<'p, 'a>) -> Self {
        let effort = &pair.version_change.effort;
        effort.searches.update(|count| count + 1);
        let values_granted = VALUES_PER_VERSION
            .saturating_sub(effort.values.get())
            .clamp(MIN_VALUES_PER_SEARCH, VALUES_PER_SEARCH);
        Self {
            pair,
            upgrade: pair.version_change.upgrade,
            values_granted,
            values_left: Cell::new(values_granted),
            largest_resource: Cell::new(0),
        }
    }

    /// Returns false if nothing was left to spend.
    pub fn spend(&self, values: usize) -> bool {
        let left = self.values_left.get();
        self.values_left.set(left.saturating_sub(values));
        left > 0
    }

    pub fn admit_to_old(&self, resource: &Node) -> Admitted {
        let weight = resource.weight();
        self.largest_resource.update(|largest| largest.max(weight));
        self.spend(weight + VALUES_PER_ADMISSION);
        self.upgrade.admit_to_old(resource)
    }

    /// `before` is what the old CRD made of the resource.
    pub fn find_harm(
        &self,
        resource: &Node,
        before: &Admitted,
        is_harm: HarmTest<'_>,
    ) -> Option<Violation> {
        self.spend(resource.weight() + VALUES_PER_ADMISSION);
        self.upgrade
            .harms(resource, before)
            .into_iter()
            .find(is_harm)
    }

    pub fn update(&self, stored: &Node, updated: &Node) -> UpdateViolations {
        self.spend(stored.weight() + updated.weight() + VALUES_PER_ADMISSION);
        self.upgrade.update(stored, updated)
    }

    /// Returns the resource, edited if need be so that the old CRD accepts it.
    pub fn make_valid(&self, resource: Node) -> Option<Node> {
        let violations = self.admit_to_old(&resource).violations;
        self.repair(resource, violations, &|_, _| true)
    }

    /// Returns the resource as an example if the new CRD does that harm to it, and it can be made
    /// valid for the old.
    pub fn make_example(
        &self,
        mut resource: Node,
        is_harm: HarmTest<'_>,
    ) -> Option<FailingExample> {
        let before = self.admit_to_old(&resource);
        let mut harm = self.find_harm(&resource, &before, is_harm)?;
        if !before.violations.is_empty() {
            resource = self.repair(resource, before.violations, &|edited, before| {
                self.find_harm(edited, before, is_harm).is_some()
            })?;
            harm = self.find_harm(&resource, &self.admit_to_old(&resource), is_harm)?;
        }

        // So far `status` was written with the rest. The user's example has to get past a plain
        // create too.
        let mut needs_status_write = false;
        if resource.get("status").is_some() {
            let Upgrade { old, new, kube, .. } = self.upgrade;
            if !admit::create(&resource, old, kube).violations.is_empty() {
                return None;
            }
            needs_status_write = self.upgrade.writes_status_apart(&resource)
                && !admit::create(&resource, new, kube)
                    .violations
                    .iter()
                    .any(is_harm);
        }
        Some(FailingExample {
            resource,
            harm,
            needs_status_write,
        })
    }

    fn repair(
        &self,
        resource: Node,
        violations: Vec<Violation>,
        is_still_useful: &dyn Fn(&Node, &Admitted) -> bool,
    ) -> Option<Node> {
        let root = self.pair.ancestry().last().unwrap_or(self.pair);
        let repair = Repair {
            builder: self.pair.builder(),
            root: root.target(),
            may_try: &|| self.spend(1),
            admit: &|resource| self.admit_to_old(resource),
            is_still_useful,
        };
        repair.run(resource, violations)
    }
}

impl Drop for Search<'_, '_, '_> {
    fn drop(&mut self) {
        let effort = &self.pair.version_change.effort;
        effort
            .values
            .update(|spent| spent + self.values_granted - self.values_left.get());
        let mut rules = 0;
        for above in self.pair.ancestry() {
            rules += above.old.schema.validations.len() + above.new.schema.validations.len();
        }
        effort
            .total_size
            .update(|size| size + self.largest_resource.get() + rules / 2);
    }
}
