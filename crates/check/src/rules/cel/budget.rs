//! The estimated cost of each rule, and of all in a schema, must be within budget.

use std::collections::HashMap;

use serde_json::json;

use super::charges::{Charge, Cost, Limits, RULE_BUDGET, SCHEMA_BUDGET, charges};
use super::name;
use super::proposal::{Change, propose};
use crate::finding::{At, Finding, Findings, declare_rules};
use crdvet_base::wording::{code, grouped, series};
use crdvet_cel::ENDLESS;
use crdvet_kube::admit::cel::{Bound, Sites};
use crdvet_kube::schema::{Role, Schema};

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

pub fn check(sites: &Sites<'_, '_>, root: &Schema<'_>, out: &mut Findings) {
    let charges = charges(sites);
    let costs: Vec<Cost> = charges
        .iter()
        .map(|charge| charge.cost(&Limits::new()))
        .collect();
    let is_over = |position: &usize| {
        costs
            .get(*position)
            .is_some_and(|cost| cost.total() > RULE_BUDGET)
    };
    let (over, within): (Vec<_>, Vec<_>) = charges
        .iter()
        .zip(costs.iter().copied())
        .enumerate()
        .partition(|(position, _)| is_over(position));
    let rest: u64 = within.iter().map(|(_, (_, cost))| cost.total()).sum();
    if over.is_empty() && rest <= SCHEMA_BUDGET {
        return;
    }
    let proposal = propose(&charges, root, sites.kube);
    let mut own_changes: HashMap<usize, Vec<_>> = HashMap::new();
    for change in &proposal.changes {
        for &position in &change.charges {
            own_changes.entry(position).or_default().push(change);
        }
    }
    for (position, (charge, cost)) in over {
        let finding = out.add(&CEL_COST, charge.string, describe(charge, cost));
        let after = proposal.cost(position);
        let changes = after
            .and(own_changes.get(&position))
            .map_or(&[][..], Vec::as_slice);
        add_figures(finding, cost.total(), RULE_BUDGET, changes);
        match after {
            Some(after) => advise(finding, changes, after, RULE_BUDGET),
            None => advise_rewriting(finding, charge, cost),
        }
    }
    // The total is a mistake of its own only if fixing the rules above would not fix it.
    let is_fixed = |change: &Change<'_, '_>| {
        change
            .charges
            .iter()
            .any(|it| is_over(it) && proposal.cost(*it).is_some())
    };
    let dearest = within
        .iter()
        .rev()
        .max_by_key(|(_, (_, cost))| cost.total());
    if let Some((_, (dearest, _))) =
        dearest.filter(|_| rest > SCHEMA_BUDGET || !proposal.changes.iter().all(is_fixed))
    {
        let total = costs
            .iter()
            .map(|cost| cost.total())
            .fold(0, u64::saturating_add);
        let message = format!(
            "the {} expressions of this schema together {}",
            costs.len(),
            excess(total, SCHEMA_BUDGET, "cost")
        );
        let finding = out.add(&CEL_TOTAL_COST, dearest.string, message);
        let changes: Vec<_> = proposal.changes.iter().collect();
        add_figures(finding, total, SCHEMA_BUDGET, &changes);
        if changes.is_empty() {
            finding.help(
                "remove or simplify some, starting with this one; `--explain-cost` lists them",
            );
        } else {
            advise(
                finding,
                &changes,
                proposal.costs.iter().flatten().sum(),
                SCHEMA_BUDGET,
            );
        }
    }
}

fn excess(cost: u64, budget: u64, verb: &str) -> String {
    let factor = match cost as f64 / budget as f64 {
        _ if cost >= ENDLESS => {
            return format!(
                "{verb} more than the server can count, against a budget of {}",
                grouped(budget)
            );
        }
        factor if factor < 1.1 => format!("{} over", grouped(cost - budget)),
        factor if factor < 10.0 => format!("{factor:.1} times"),
        _ => format!("{} times", grouped(cost / budget)),
    };
    format!(
        "{verb} an estimated {}, which is {factor} the budget of {}",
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
        "this {subject} {}",
        excess(cost.total(), RULE_BUDGET, "costs")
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

fn add_figures(finding: &mut Finding, cost: u64, budget: u64, changes: &[&Change<'_, '_>]) {
    let bounds = changes
        .iter()
        .map(|it| json!({"field": it.path, "keyword": it.bound.keyword(), "value": it.limit}));
    finding.extra(
        "cost",
        json!({"estimate": cost, "budget": budget, "bounds": bounds.collect::<Vec<_>>()}),
    );
}

fn advise(finding: &mut Finding, changes: &[&Change<'_, '_>], after: u64, budget: u64) {
    for change in changes.iter().take(SHOWN_CHANGES) {
        let (field, keyword) = (name(&change.path), change.bound.keyword());
        let label = match change.written() {
            Some(written) => format!("{field} has `{keyword}: {written}`"),
            None => format!("{field} has no `{keyword}`"),
        };
        finding.related(At::field(change.schema.node, keyword), label);
    }
    let share = match after * 100 / budget {
        0 => "under 1%".to_owned(),
        share => format!("{share}%"),
    };
    let settings = changes.iter().map(|it| {
        format!(
            "`{}: {}` on {}",
            it.bound.keyword(),
            it.limit,
            name(&it.path)
        )
    });
    finding.help(format!(
        "set {}; the cost is then {share} of the budget",
        series(settings, "and")
    ));
    finding.marker(format!(
        "set {}",
        series(changes.iter().map(|change| marker(change)), "and")
    ));
}

fn marker(change: &Change<'_, '_>) -> String {
    let keyword = match change.bound {
        Bound::Items => "MaxItems",
        Bound::Properties => "MaxProperties",
        Bound::Length => "MaxLength",
    };
    let (prefix, holder) = match (change.role, change.path.strip_suffix("[*]")) {
        (Role::Items, Some(list)) if !list.ends_with(['*', ']']) => ("items:", name(list)),
        (Role::Items | Role::Values, _) => ("", format!("a named type for {}", name(&change.path))),
        _ => ("", name(&change.path)),
    };
    format!(
        "`// +kubebuilder:validation:{prefix}{keyword}={}` on {holder}",
        change.limit
    )
}

/// For an expression that is over budget whatever the bounds.
fn advise_rewriting(finding: &mut Finding, charge: &Charge<'_, '_, '_>, cost: Cost) {
    if let Some(endless) = cost.estimate.endless {
        let part = code(endless.span.excerpt(charge.string.text()));
        finding.at = At::inside(charge.string, endless.span.range());
        finding.help(format!(
            "the server finds no size for {part}, so no bound helps: {}",
            endless.remedy
        ));
    } else if charge.inputs().iter().any(Option::is_none) {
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
