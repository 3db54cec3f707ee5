//! `--explain-cost`: each CEL expression's estimated cost, and its share of the budget.

use serde_json::{Value, json};

use crate::finding::{ExpressionCost, SchemaCost, Section};
use crdvet_base::wording::grouped;
use crdvet_cel::{ENDLESS, one_line};

const BAR_CELLS: u64 = 10;
const SHOWN_CHARACTERS: usize = 50;

pub fn section(schemas: &[SchemaCost]) -> Section {
    let tables: Vec<String> = schemas.iter().map(table).collect();
    let text = if tables.is_empty() {
        "no CEL rule has a cost to explain".into()
    } else {
        tables.join("\n")
    };
    Section {
        key: "costs",
        json: schemas.iter().map(schema_json).collect(),
        text,
    }
}

fn schema_json(schema: &SchemaCost) -> Value {
    let expressions = schema.expressions.iter().map(|it| {
        json!({
            "field": it.field, "kind": it.key, "expression": it.source, "line": it.line, "pointer": it.pointer,
            "cost": it.cost, "runs": it.runs, "total": it.total(), "budget": it.budget,
        })
    });
    json!({
        "file": schema.file, "crd": schema.crd, "version": schema.version, "kubeVersion": schema.kube.to_string(),
        "total": schema.total(), "budget": schema.budget, "expressions": expressions.collect::<Vec<_>>(),
    })
}

/// The dearest expression first.
fn table(schema: &SchemaCost) -> String {
    let mut expressions: Vec<&ExpressionCost> = schema.expressions.iter().collect();
    expressions.sort_by_key(|expression| std::cmp::Reverse(expression.total()));
    let mut rows = vec![
        [
            "line",
            "one run",
            "runs",
            "total",
            "budget",
            "",
            "expression",
        ]
        .map(String::from),
    ];
    rows.extend(expressions.into_iter().map(|it| {
        let line = it.line.map(|line| line.to_string()).unwrap_or_default();
        let (share, bar) = share(it.total(), it.budget);
        [
            line,
            figure(it.cost),
            figure(it.runs),
            figure(it.total()),
            share,
            bar,
            label(it),
        ]
    }));
    let (share, bar) = share(schema.total(), schema.budget);
    let all = format!("all together, of {}", grouped(schema.budget));
    rows.push([
        String::new(),
        String::new(),
        String::new(),
        figure(schema.total()),
        share,
        bar,
        all,
    ]);

    let widths: Vec<usize> = (0..6)
        .map(|column| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.chars().count())
                .fold(0, usize::max)
        })
        .collect();
    let mut text = format!(
        "{} {} in {}, on Kubernetes {}\n",
        schema.crd, schema.version, schema.file, schema.kube
    );
    for row in &rows {
        text.extend(
            row.iter()
                .zip(&widths)
                .map(|(cell, width)| format!("  {cell:>width$}")),
        );
        text += &format!("  {}\n", row[6]);
    }
    text
}

/// For an editor to show beside the expression.
pub fn of_one(expression: &ExpressionCost, schema: &SchemaCost) -> String {
    let against = |cost, budget| {
        let (share, bar) = share(cost, budget);
        format!("{} of {} ({share}) {bar}", figure(cost), grouped(budget))
    };
    format!(
        "Estimated cost on Kubernetes {}: {}\none run: {}\nruns: {}\nall rules of {}: {}",
        schema.kube,
        against(expression.total(), expression.budget),
        figure(expression.cost),
        figure(expression.runs),
        schema.version,
        against(schema.total(), schema.budget)
    )
}

fn figure(number: u64) -> String {
    if number >= ENDLESS {
        "endless".into()
    } else {
        grouped(number)
    }
}

fn share(cost: u64, budget: u64) -> (String, String) {
    let filled = cost.div_ceil(budget / BAR_CELLS).min(BAR_CELLS) as usize;
    let share = match cost {
        ENDLESS.. => "over".into(),
        _ if cost / budget >= 10 => format!("{}x", grouped(cost / budget)),
        0 => "0%".into(),
        _ if cost < budget / 100 => "<1%".into(),
        _ => format!("{}%", (cost * 100).div_ceil(budget)),
    };
    let filled = if cost < budget / 100 { 0 } else { filled };
    (
        share,
        "█".repeat(filled) + &"░".repeat(BAR_CELLS as usize - filled),
    )
}

fn label(expression: &ExpressionCost) -> String {
    let mut source = one_line(&expression.source);
    if let Some((cut, _)) = source.char_indices().nth(SHOWN_CHARACTERS) {
        source.replace_range(cut.., "…");
    }
    let field = if expression.field.is_empty() {
        "(root)"
    } else {
        &expression.field
    };
    format!(
        "{field}{}: {source}",
        if expression.key == "rule" {
            ""
        } else {
            " (message)"
        }
    )
}
