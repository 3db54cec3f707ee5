//! Witnesses: small resources that the old CRD accepts and the new one rejects or prunes.

mod edits;
mod text;
mod updates;
mod values;
mod yaml;

use std::cell::Cell;

pub use edits::{Editor, Hints};
pub use text::Found;
pub use updates::{Update, find_update, spares_all_updates};
pub use values::{Builder, Fit, kind_of, list, number, with_field};
pub use yaml::to_yaml;

use super::pair::Pair;
use super::upgrade::Upgrade;
use crdvet_base::names;
use crdvet_cel::Term;
use crdvet_kube::admit::{self, Admitted, Violation, ViolationKind};
use crdvet_kube::schema::{Role, Type};
use crdvet_yaml::{Map, Node, NodeId, Pointer, Step, Value};

/// How much admitting may be done for one finding, in values admitted.
const EFFORT_PER_FINDING: usize = 15_000;
/// The same for one version of a CRD. Once it is spent, each finding still gets `LEAST_EFFORT`.
const EFFORT_PER_VERSION: usize = 600_000;
const LEAST_EFFORT: usize = 200;
/// Admitting takes longer the larger the schema, so a failing example for each of its fields would be quadratic.
const SEARCH_BUDGET: usize = 2_000;
/// Of the largest resource of each search, and the CEL rules on the way to its value. A failing example is
/// as large as the fields that are required, and is kept.
const BULK_BUDGET: usize = 100_000;
/// What one admission costs beyond its values.
const OVERHEAD: usize = 10;
const TRIES_PER_FAULT: usize = 150;

pub struct Witness {
    pub resource: Node,
    /// What the new CRD does to it.
    pub harm: Violation,
    /// A create drops `status`, so the harm shows only when that is written to `/status`.
    pub needs_status_write: bool,
}

/// Picks the violation that a finding is about.
pub type Goal<'g> = &'g dyn Fn(&Violation) -> bool;

/// What has been spent on one version of a CRD.
#[derive(Default)]
pub struct Effort {
    values: Cell<usize>,
    searches: Cell<usize>,
    bulk: Cell<usize>,
}

impl Effort {
    pub fn give_up(&self) {
        self.searches.set(SEARCH_BUDGET);
    }

    pub fn allows_search(&self) -> bool {
        self.searches.get() < SEARCH_BUDGET && self.bulk.get() < BULK_BUDGET
    }
}

/// Puts each value in turn at the pair's place in a resource, until one shows the goal.
pub fn find(
    pair: &Pair<'_, '_>,
    values: impl Iterator<Item = Node>,
    goal: Goal<'_>,
) -> Option<Witness> {
    with_search(pair, |search| {
        let mut resources = values
            .take_while(|_| search.spend(1))
            .filter_map(|value| embed(pair, value));
        resources.find_map(|resource| search.prove(resource, goal))
    })
}

/// Whether some resource that the old CRD accepts has a value at the pair's place.
pub fn is_reachable(pair: &Pair<'_, '_>) -> bool {
    let sample = pair
        .builder()
        .sample(Some(pair.fit()))
        .and_then(|value| embed(pair, value));
    sample.is_some_and(|resource| with_search(pair, |search| search.storable(resource).is_some()))
}

/// Whether the new CRD was seen to run its rules on each value, with none showing the goal.
pub fn spares_all(pair: &Pair<'_, '_>, values: &[Node], goal: Goal<'_>) -> bool {
    pair.version_change.effort.allows_search()
        && with_search(pair, |search| {
            let is_spared = |resource: Node| {
                let before = search.before(&resource);
                // The old rules of this very value may forbid it, and then it does not count.
                before
                    .violations
                    .iter()
                    .any(|fault| is_own_failure(pair, fault))
                    && pair.old_values().is_some()
                    || search
                        .harm(&resource, &before, &|harm| goal(harm) || harm.blocks_cel())
                        .is_none()
            };
            values
                .iter()
                .all(|value| search.spend(1) && embed(pair, value.clone()).is_some_and(is_spared))
        })
}

fn is_own_failure(pair: &Pair<'_, '_>, fault: &Violation) -> bool {
    pair.old
        .schema
        .validations
        .iter()
        .any(|rule| is_failure_of(fault, rule))
}

fn with_search<T>(pair: &Pair<'_, '_>, run: impl FnOnce(&Search<'_, '_>) -> T) -> T {
    let Effort {
        values,
        searches,
        bulk,
    } = &pair.version_change.effort;
    searches.update(|count| count + 1);
    let granted = EFFORT_PER_VERSION
        .saturating_sub(values.get())
        .clamp(LEAST_EFFORT, EFFORT_PER_FINDING);
    let root = pair.ancestry().last().unwrap_or(pair).fit();
    let search = Search {
        upgrade: pair.version_change.upgrade,
        builder: pair.builder(),
        root,
        effort: Cell::new(granted),
        largest: Cell::new(0),
    };
    let result = run(&search);
    values.update(|spent| spent + granted - search.effort.get());
    let rules: usize = pair
        .ancestry()
        .map(|it| it.old.schema.validations.len() + it.new.schema.validations.len())
        .sum();
    bulk.update(|spent| spent + search.largest.get() + rules / 2);
    result
}

struct Search<'s, 'a> {
    upgrade: Upgrade<'s, 'a>,
    builder: &'s Builder,
    root: Fit<'s, 'a>,
    effort: Cell<usize>,
    largest: Cell<usize>,
}

impl<'s, 'a> Search<'s, 'a> {
    /// False if nothing was left.
    fn spend(&self, amount: usize) -> bool {
        self.effort
            .replace(self.effort.get().saturating_sub(amount))
            > 0
    }

    fn before(&self, resource: &Node) -> Admitted {
        let weight = resource.weight();
        self.largest.update(|largest| largest.max(weight));
        self.spend(weight + OVERHEAD);
        self.upgrade.before(resource)
    }

    fn harm(&self, resource: &Node, before: &Admitted, goal: Goal<'_>) -> Option<Violation> {
        self.spend(resource.weight() + OVERHEAD);
        self.upgrade.harms(resource, before).into_iter().find(goal)
    }

    /// The resource, edited if need be so that the old CRD accepts it.
    fn storable(&self, resource: Node) -> Option<Node> {
        let faults = self.before(&resource).violations;
        self.fix(resource, faults, &|_, _| true)
    }

    fn prove(&self, mut resource: Node, goal: Goal<'_>) -> Option<Witness> {
        let before = self.before(&resource);
        let mut harm = self.harm(&resource, &before, goal)?;
        if !before.violations.is_empty() {
            let still_harms =
                |edited: &Node, before: &Admitted| self.harm(edited, before, goal).is_some();
            resource = self.fix(resource, before.violations, &still_harms)?;
            harm = self.harm(&resource, &self.before(&resource), goal)?;
        }
        let Upgrade { old, new, kube, .. } = self.upgrade;
        let mut needs_status_write = false;
        if resource.get("status").is_some() {
            admit::create(&resource, old, kube)
                .violations
                .is_empty()
                .then_some(())?;
            needs_status_write = self.upgrade.writes_status_apart(&resource)
                && !admit::create(&resource, new, kube)
                    .violations
                    .iter()
                    .any(goal);
        }
        Some(Witness {
            resource,
            harm,
            needs_status_write,
        })
    }

    /// Edits the resource until the old CRD accepts it, by edits that leave `still_holds` true.
    fn fix(
        &self,
        mut resource: Node,
        mut faults: Vec<Violation>,
        still_holds: &dyn Fn(&Node, &Admitted) -> bool,
    ) -> Option<Node> {
        // While one fault keeps the CEL rules from running, fixing it may bring more to light.
        let badness =
            |faults: &[Violation]| (faults.iter().any(Violation::blocks_cel), faults.len());
        while !faults.is_empty() {
            let (path, fit, hints) = self.owner(&faults)?;
            let value = resource.descend(&path);
            let value = if value.1.is_empty() {
                value.0.clone()
            } else {
                self.builder.sample(Some(fit))?
            };
            let edits = Editor {
                builder: self.builder,
                hints,
                is_root: path.is_root(),
            }
            .around(value, fit);
            let mut best = None;
            for (tries, value) in edits
                .take(TRIES_PER_FAULT)
                .take_while(|_| self.spend(1))
                .enumerate()
            {
                let edited = replaced(&resource, path.steps(), value)?;
                let before = self.before(&edited);
                if badness(&before.violations) < badness(&faults) && still_holds(&edited, &before) {
                    (best, faults) = (Some(edited), before.violations);
                }
                // The first edit that helps may lead to a dead end, where one close by fixes all.
                if faults.is_empty() || best.is_some() && tries >= TRIES_PER_FAULT / 5 {
                    break;
                }
            }
            resource = best?;
        }
        Some(resource)
    }

    /// The value whose CEL rule or combinator the first fault breaks. A rule may blame a field below its own.
    fn owner(&self, faults: &[Violation]) -> Option<(Pointer, Fit<'s, 'a>, Hints)> {
        let fault = faults.first()?;
        let (mut path, mut fit, mut branching) = (Pointer::default(), self.root, None);
        let mut steps = fault.path.steps().iter();
        loop {
            if fit
                .old
                .validations
                .iter()
                .any(|rule| is_failure_of(fault, rule))
            {
                let failed = fit
                    .old
                    .validations
                    .iter()
                    .filter(|rule| faults.iter().any(|fault| is_failure_of(fault, rule)));
                let terms: Vec<_> = failed
                    .filter_map(|rule| Term::parse(rule.text_of("rule")))
                    .collect();
                return Some((path, fit, Hints::of_terms(&terms)));
            }
            if fit.old.branches().next().is_some() {
                branching = Some((path.clone(), fit));
            }
            let below = steps.next().and_then(|step| match step {
                Step::Key(key) => Some((step, fit.field(key)?)),
                Step::Index(_) => Some((step, fit.items()?)),
            });
            let Some((step, child)) = below else { break };
            path.push(step.clone());
            fit = child;
        }
        branching.map(|(path, fit)| (path, fit, Hints::of_branches(fit.old)))
    }
}

/// `rule` is an entry of `x-kubernetes-validations`.
pub fn is_failure_of(violation: &Violation, rule: &Node) -> bool {
    violation.kind == ViolationKind::Cel
        && violation
            .keyword
            .is_some_and(|keyword| holds_node(rule, keyword))
}

pub fn holds_node(tree: &Node, id: NodeId) -> bool {
    tree.id() == id || tree.children().any(|child| holds_node(child, id))
}

/// Objects on the way that only a default supplies are written out.
fn replaced(tree: &Node, steps: &[Step], value: Node) -> Option<Node> {
    match steps {
        [] => Some(value),
        [Step::Key(key), rest @ ..] => {
            let absent = Value::Map(Map::default()).into();
            Some(with_field(
                tree,
                key,
                Some(replaced(tree.get(key).unwrap_or(&absent), rest, value)?),
            ))
        }
        [Step::Index(index), rest @ ..] => {
            let mut items = tree.items().to_vec();
            let item = items.get_mut(*index)?;
            *item = replaced(item, rest, value)?;
            Some(list(items))
        }
    }
}

/// The smallest resource that has the value at the pair's place.
fn embed(pair: &Pair<'_, '_>, value: Node) -> Option<Node> {
    let builder = pair.builder();
    let Some(parent) = pair.parent else {
        return Some(with_identity(pair, &value));
    };
    builder.refuel();
    let fit = parent.fit();
    let holder = match pair.site.role {
        Role::Property(name) => builder.object(fit, Some((name, value)), 0),
        Role::Values => builder.object(fit, Some((&fit.free_keys().next()?, value)), 0),
        _ => builder.list(fit, Some(value), 0),
    };
    embed(parent, holder?)
}

fn with_identity(root: &Pair<'_, '_>, body: &Node) -> Node {
    let mut metadata = body
        .get("metadata")
        .and_then(Node::as_map)
        .cloned()
        .unwrap_or_default();
    if metadata.get("name").is_none() {
        let builder = root.builder();
        let fit = root
            .fit()
            .field("metadata")
            .and_then(|metadata| metadata.field("name"));
        let plain = Node::from("example");
        let is_name = |name: &Node| names::dns_subdomain(name.text()).is_ok();
        let other = fit.filter(|fit| !builder.accepts(fit.old, &plain));
        metadata.insert(
            "name",
            other
                .and_then(|fit| builder.scalars(fit, Type::String, 8).find(is_name))
                .unwrap_or(plain),
        );
    }
    let identity = [
        (
            "apiVersion",
            root.version_change.api_version.as_str().into(),
        ),
        ("kind", root.version_change.kind.into()),
        ("metadata", Value::Map(metadata).into()),
    ];
    let rest = body
        .entries()
        .iter()
        .filter(|entry| !crdvet_kube::schema::is_meta_field(&entry.key));
    Value::Map(
        identity
            .into_iter()
            .chain(rest.map(|entry| (&*entry.key, entry.value.clone())))
            .collect(),
    )
    .into()
}
