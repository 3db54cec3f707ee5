//! The estimated cost of each rule, and of all in a schema, must be within budget.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::bound_edits::{can_be_marked, offer_bounds};
use super::charges::{Charge, Cost, Limits, RULE_BUDGET, SCHEMA_BUDGET, charges};
use super::name;
use super::proposal::{BoundChange, Proposal, propose};
use crate::finding::{At, Finding, Findings, declare_rules};
use crate::gosource::GoBehindFile;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{code, grouped, series};
use crdvet_cel::ENDLESS;
use crdvet_kube::admit::cel::Sites;
use crdvet_kube::schema::Schema;

declare_rules! {
    /// The estimated cost of a CEL expression is over its budget of 10,000,000.
    ///
    /// The server estimates the worst case. It takes a list, map or string with no `maxItems`,
    /// `maxProperties` or `maxLength` to fill a 3 MiB request, and multiplies a rule's cost by the number
    /// of values that it can run on. `--explain-cost` shows every rule's figures.
    CEL_COST = Error "cel-cost" in Field,
    bad "type: array\nitems: {type: string}\nx-kubernetes-validations:\n- rule: self.all(x, x.contains('-'))",
    good "type: array\nmaxItems: 100\nitems: {type: string, maxLength: 253}\nx-kubernetes-validations:\n- rule: self.all(x, x.contains('-'))";

    /// The CEL expressions of one schema are together over their budget of 100,000,000.
    CEL_TOTAL_COST = Error "cel-total-cost" in Described,
    bad "Eleven rules that cost 9,500,000 each, on the items of a list with no `maxItems`.",
    good "The same rules, with `maxItems: 1000` on the list.";
}

const SHOWN_CHANGES: usize = 12;

/// An expression with what it costs under the bounds that the schema has now.
struct PricedCharge<'p, 'c, 's, 'a> {
    /// Its position among the schema's charges.
    position: usize,
    charge: &'p Charge<'c, 's, 'a>,
    cost: Cost,
}

pub fn check(sites: &Sites<'_, '_>, root: &Schema<'_>, out: &mut Findings) {
    let charges = charges(sites);
    let mut over_budget = Vec::new();
    let mut within_budget = Vec::new();
    for (position, charge) in charges.iter().enumerate() {
        let cost = charge.cost(&Limits::new());
        let group = if cost.total() > RULE_BUDGET {
            &mut over_budget
        } else {
            &mut within_budget
        };
        group.push(PricedCharge {
            position,
            charge,
            cost,
        });
    }
    let rest_is_over_budget = total_of(&within_budget) > SCHEMA_BUDGET;
    if over_budget.is_empty() && !rest_is_over_budget {
        return;
    }

    let unhindered = propose(&charges, root, sites.kube, &|_| true);
    let with_markers = out
        .go
        .as_ref()
        .and_then(|go| propose_for_go(&charges, root, sites.kube, go, &unhindered));
    let proposal = with_markers.as_ref().unwrap_or(&unhindered);
    let first_finding = out.mark();
    report_expressions(&over_budget, proposal, out);

    // The total is a mistake of its own only if the help for the expressions above would not fix
    // it.
    let mut fixed = HashSet::new();
    for priced in &over_budget {
        if proposal.cost(priced.position).is_some() {
            fixed.insert(priced.position);
        }
    }
    let has_further_changes = proposal.changes.iter().any(|change| {
        !change
            .charges
            .iter()
            .any(|position| fixed.contains(position))
    });
    if rest_is_over_budget || has_further_changes {
        report_total(&over_budget, &within_budget, proposal, out);
    }

    // A baseline knows a finding by its related bounds too, which must not depend on the Go.
    if with_markers.is_some() {
        for (index, finding) in out.since(first_finding).iter_mut().enumerate() {
            let position = over_budget.get(index).map(|priced| priced.position);
            finding.related_in_baseline = Some(related_bounds(&unhindered, position));
        }
    }
}

/// Returns a proposal of bounds that markers can set, if the `unhindered` one has others and does no
/// more good.
fn propose_for_go<'s, 'a>(
    charges: &[Charge<'_, 's, 'a>],
    root: &Schema<'a>,
    kube: KubeVersion,
    go: &GoBehindFile,
    unhindered: &Proposal<'_, '_>,
) -> Option<Proposal<'s, 'a>> {
    if unhindered
        .changes
        .iter()
        .all(|change| can_be_marked(change, go))
    {
        return None;
    }
    let proposal = propose(charges, root, kube, &|change| can_be_marked(change, go));
    let cured = |proposal: &Proposal<'_, '_>| proposal.costs.iter().flatten().count();
    (cured(&proposal) == cured(unhindered)).then_some(proposal)
}

/// Returns the places that a finding shows for the charge at this position, or else for the total.
fn related_bounds(proposal: &Proposal<'_, '_>, position: Option<usize>) -> Vec<At> {
    if position.is_some_and(|position| proposal.cost(position).is_none()) {
        return Vec::new();
    }
    let changes = proposal.changes.iter();
    let own =
        changes.filter(|change| position.is_none_or(|position| change.charges.contains(&position)));
    own.take(SHOWN_CHANGES)
        .map(|change| At::field(change.schema.node, change.bound.keyword()))
        .collect()
}

fn total_of(charges: &[PricedCharge<'_, '_, '_, '_>]) -> u64 {
    charges
        .iter()
        .map(|priced| priced.cost.total())
        .fold(0, u64::saturating_add)
}

fn report_expressions(
    over_budget: &[PricedCharge<'_, '_, '_, '_>],
    proposal: &Proposal<'_, '_>,
    out: &mut Findings,
) {
    let go = out.go.clone();
    let mut changes_by_charge: HashMap<usize, Vec<_>> = HashMap::new();
    for change in &proposal.changes {
        for &position in &change.charges {
            changes_by_charge.entry(position).or_default().push(change);
        }
    }
    for &PricedCharge {
        position,
        charge,
        cost,
    } in over_budget
    {
        let finding = out.add(&CEL_COST, charge.expression, describe(charge, cost));
        if let Some(cost_after) = proposal.cost(position) {
            let changes = changes_by_charge.remove(&position).unwrap_or_default();
            add_figures(finding, cost.total(), RULE_BUDGET, &changes);
            advise_bounds(finding, &changes, cost_after, RULE_BUDGET);
            offer_bounds(finding, &changes, go.as_ref());
        } else {
            add_figures(finding, cost.total(), RULE_BUDGET, &[]);
            advise_rewriting(finding, charge, cost);
        }
    }
}

/// The finding is shown at the most expensive expression that has none of its own.
fn report_total(
    over_budget: &[PricedCharge<'_, '_, '_, '_>],
    within_budget: &[PricedCharge<'_, '_, '_, '_>],
    proposal: &Proposal<'_, '_>,
    out: &mut Findings,
) {
    let Some(most_expensive) = within_budget
        .iter()
        .min_by_key(|priced| Reverse(priced.cost.total()))
    else {
        return;
    };
    let count = over_budget.len() + within_budget.len();
    let total = total_of(over_budget).saturating_add(total_of(within_budget));
    let message = format!(
        "the {count} expressions of this schema together cost {}",
        describe_excess(total, SCHEMA_BUDGET)
    );
    let go = out.go.clone();
    let finding = out.add(&CEL_TOTAL_COST, most_expensive.charge.expression, message);
    let changes: Vec<_> = proposal.changes.iter().collect();
    add_figures(finding, total, SCHEMA_BUDGET, &changes);
    if changes.is_empty() {
        finding
            .help("remove or simplify some, starting with this one; `--explain-cost` lists them");
    } else {
        advise_bounds(
            finding,
            &changes,
            proposal.costs.iter().flatten().sum(),
            SCHEMA_BUDGET,
        );
        offer_bounds(finding, &changes, go.as_ref());
    }
}

/// Returns the words that follow "costs".
fn describe_excess(cost: u64, budget: u64) -> String {
    if cost >= ENDLESS {
        return format!(
            "more than the server can count, against a budget of {}",
            grouped(budget)
        );
    }
    let factor = cost as f64 / budget as f64;
    let comparison = if factor < 1.1 {
        format!("{} over", grouped(cost - budget))
    } else if factor < 10.0 {
        format!("{factor:.1} times")
    } else {
        format!("{} times", grouped(cost / budget))
    };
    format!(
        "an estimated {}, which is {comparison} the budget of {}",
        grouped(cost),
        grouped(budget)
    )
}

fn describe(charge: &Charge<'_, '_, '_>, cost: Cost) -> String {
    let subject = if charge.key == "rule" {
        "rule"
    } else {
        "`messageExpression`"
    };
    let sentence = format!(
        "this {subject} costs {}",
        describe_excess(cost.total(), RULE_BUDGET)
    );
    if cost.runs == 1 || cost.estimate.cost >= ENDLESS {
        return sentence;
    }
    format!(
        "{sentence}: {} for each of {} values",
        grouped(cost.estimate.cost),
        grouped(cost.runs)
    )
}

/// Adds the figures to the finding's JSON.
fn add_figures(finding: &mut Finding, cost: u64, budget: u64, changes: &[&BoundChange<'_, '_>]) {
    let bounds = changes
        .iter()
        .map(|change| json!({"field": change.path, "keyword": change.bound.keyword(), "value": change.limit}));
    finding.extra(
        "cost",
        json!({"estimate": cost, "budget": budget, "bounds": bounds.collect::<Vec<_>>()}),
    );
}

fn advise_bounds(
    finding: &mut Finding,
    changes: &[&BoundChange<'_, '_>],
    cost_after: u64,
    budget: u64,
) {
    for change in changes.iter().take(SHOWN_CHANGES) {
        let field = name(&change.path);
        let keyword = change.bound.keyword();
        let label = match change.written() {
            Some(written) => format!("{field} has `{keyword}: {written}`"),
            None => format!("{field} has no `{keyword}`"),
        };
        finding.related(At::field(change.schema.node, keyword), label);
    }
    let share = match cost_after * 100 / budget {
        0 => "under 1%".to_owned(),
        share => format!("{share}%"),
    };
    let settings = changes.iter().map(|change| {
        format!(
            "`{}: {}` on {}",
            change.bound.keyword(),
            change.limit,
            name(&change.path)
        )
    });
    finding.help(format!(
        "set {}; the cost is then {share} of the budget",
        series(settings, "and")
    ));
}

/// For an expression that is over budget whatever the bounds.
fn advise_rewriting(finding: &mut Finding, charge: &Charge<'_, '_, '_>, cost: Cost) {
    if let Some(endless) = cost.estimate.endless {
        let part = code(endless.span.excerpt(charge.expression.text()));
        finding.at = At::inside(charge.expression, endless.span.range());
        finding.help(format!(
            "the server finds no size for {part}, so no bound helps: {}",
            endless.remedy
        ));
    } else if charge.inputs().has_implied_field {
        finding.help(
            "a resource's name and kind have no bound unless its schema declares `apiVersion`, `kind`, \
             `metadata.name` and `metadata.generateName` as strings: declare all four, with `maxLength`",
        );
    } else {
        finding.help(
            "no bound brings it within budget: make it simpler, with fewer loops inside loops",
        );
    }
}
