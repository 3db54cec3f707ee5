//! The part of a report that gives each bundle or catalog its verdict.

use serde_json::json;

use super::describe_faults;
use crate::finding::{Outcome, Section};
use crdvet_base::wording::series;

const VERDICTS: [&str; 3] = ["passed", "failed", "incomplete"];

pub fn section<'o>(bundles: impl Iterator<Item = (String, &'o Outcome)>) -> Section {
    verdicts("bundles", "bundle", bundles)
}

/// `key` names the list in JSON, and `noun` the key of each name in it.
pub fn verdicts<'o>(
    key: &'static str,
    noun: &str,
    units: impl Iterator<Item = (String, &'o Outcome)>,
) -> Section {
    let (mut json, mut text, mut verdicts) = (Vec::new(), String::new(), Vec::new());
    for (name, outcome) in units {
        let (errors, warnings) = (outcome.counts.errors, outcome.counts.warnings);
        let verdict = VERDICTS
            .get(usize::from(outcome.exit_status()))
            .copied()
            .unwrap_or_default();
        let faults = describe_faults(errors, warnings);
        let colon = if faults.is_empty() { "" } else { ": " };
        text += &format!(
            "{verdict}  {}{colon}{faults}\n",
            name.replace(char::is_control, " ")
        );
        verdicts.push(verdict);
        json.push(json!({
            noun: name,
            "passed": outcome.passed(),
            "complete": outcome.failures.is_empty(),
            "errors": errors,
            "warnings": warnings,
        }));
    }
    let totals = VERDICTS.map(|word| (verdicts.iter().filter(|it| **it == word).count(), word));
    let totals = totals.into_iter().filter(|(number, _)| *number > 0);
    text += &series(
        totals
            .map(|(number, word)| format!("{number} {word}"))
            .collect::<Vec<_>>(),
        "and",
    );
    Section {
        key,
        json: json.into(),
        text: if verdicts.len() > 1 {
            text
        } else {
            String::new()
        },
    }
}
