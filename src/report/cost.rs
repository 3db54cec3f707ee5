//! `--explain-cost`: each CEL expression's estimated cost, and its share of the budget.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crdvet_base::wording::grouped;
use crdvet_cel::{ENDLESS, one_line};
use crdvet_check::finding::{ExpressionCost, SchemaCost, Section};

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
    json!({
        "file": schema.file,
        "crd": schema.crd,
        "version": schema.version,
        "kubeVersion": schema.kube.to_string(),
        "total": schema.total(),
        "budget": schema.budget,
        "expressions": schema.expressions.iter().map(expression_json).collect::<Value>(),
    })
}

fn expression_json(expression: &ExpressionCost) -> Value {
    json!({
        "field": expression.field,
        "kind": expression.key,
        "expression": expression.source,
        "line": expression.line,
        "pointer": expression.pointer,
        "cost": expression.cost,
        "runs": expression.runs,
        "total": expression.total(),
        "budget": expression.budget,
    })
}

struct Row {
    /// These are aligned to the right.
    figures: [String; 6],
    label: String,
}

/// The most expensive expression comes first.
fn table(schema: &SchemaCost) -> String {
    let mut expressions: Vec<&ExpressionCost> = schema.expressions.iter().collect();
    expressions.sort_by_key(|expression| Reverse(expression.total()));

    let headings = ["line", "one run", "runs", "total", "budget", ""];
    let mut rows = vec![Row {
        figures: headings.map(String::from),
        label: "expression".into(),
    }];
    for expression in expressions {
        let total = expression.total();
        let figures = [
            expression
                .line
                .map(|line| line.to_string())
                .unwrap_or_default(),
            figure(expression.cost),
            figure(expression.runs),
            figure(total),
            share(total, expression.budget),
            bar(total, expression.budget),
        ];
        rows.push(Row {
            figures,
            label: label(expression),
        });
    }
    let total = schema.total();
    rows.push(Row {
        figures: [
            String::new(),
            String::new(),
            String::new(),
            figure(total),
            share(total, schema.budget),
            bar(total, schema.budget),
        ],
        label: format!("all together, of {}", grouped(schema.budget)),
    });

    let title = format!(
        "{} {} in {}, on Kubernetes {}",
        schema.crd, schema.version, schema.file, schema.kube
    );
    format!("{title}\n{}", align(&rows))
}

fn align(rows: &[Row]) -> String {
    let mut widths = [0; 6];
    for row in rows {
        for (width, figure) in widths.iter_mut().zip(&row.figures) {
            *width = figure.chars().count().max(*width);
        }
    }
    let mut text = String::new();
    for row in rows {
        for (figure, width) in row.figures.iter().zip(widths) {
            text += &format!("  {figure:>width$}");
        }
        text += &format!("  {}\n", row.label);
    }
    text
}

/// Describes the cost of one expression, for an editor to show beside it.
pub fn of_one(expression: &ExpressionCost, schema: &SchemaCost) -> String {
    [
        format!(
            "Estimated cost on Kubernetes {}: {}",
            schema.kube,
            against_budget(expression.total(), expression.budget)
        ),
        format!("one run: {}", figure(expression.cost)),
        format!("runs: {}", figure(expression.runs)),
        format!(
            "all rules of {}: {}",
            schema.version,
            against_budget(schema.total(), schema.budget)
        ),
    ]
    .join("\n")
}

fn against_budget(cost: u64, budget: u64) -> String {
    format!(
        "{} of {} ({}) {}",
        figure(cost),
        grouped(budget),
        share(cost, budget),
        bar(cost, budget)
    )
}

fn figure(number: u64) -> String {
    if number >= ENDLESS {
        "endless".into()
    } else {
        grouped(number)
    }
}

fn share(cost: u64, budget: u64) -> String {
    if cost >= ENDLESS {
        "over".into()
    } else if cost / budget >= 10 {
        format!("{}x", grouped(cost / budget))
    } else if cost == 0 {
        "0%".into()
    } else if cost < budget / 100 {
        "<1%".into()
    } else {
        format!("{}%", (cost * 100).div_ceil(budget))
    }
}

fn bar(cost: u64, budget: u64) -> String {
    let filled = if cost < budget / 100 {
        0
    } else {
        cost.div_ceil(budget / BAR_CELLS).min(BAR_CELLS)
    };
    "█".repeat(filled as usize) + &"░".repeat((BAR_CELLS - filled) as usize)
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
    if expression.key == "rule" {
        format!("{field}: {source}")
    } else {
        format!("{field} (message): {source}")
    }
}
