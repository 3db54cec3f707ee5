//! The part of a report that says what became of each CRD between two releases.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::{describe_faults, printable};
use crdvet_base::wording::count;
use crdvet_check::finding::{Counts, CrdChange, CrdFate, Diagnostic, Section, Severity};

/// A longer name does not widen the column for all the others.
const NAME_WIDTH: usize = 80;

/// One CRD, however many copies it has.
struct Row<'r> {
    name: &'r str,
    fate: CrdFate,
    errors: usize,
    warnings: usize,
}

pub fn section(changes: &[CrdChange], diagnostics: &[Diagnostic]) -> Section {
    let rows = rows(changes, diagnostics);
    let mut entries = Vec::new();
    for row in &rows {
        entries.push(json!({
            "name": row.name,
            "change": word_for(row.fate),
            "compared": row.fate != CrdFate::ChangedAndInvalid,
            "errors": row.errors,
            "warnings": row.warnings,
        }));
    }
    Section {
        key: "crds",
        json: entries.into(),
        text: table(&rows),
    }
}

/// Says whether the upgrade breaks any of the resources of `--resources`.
pub fn describe_resources(counts: &Counts) -> String {
    let accepted = counts
        .resources
        .saturating_sub(counts.broken_before_upgrade);
    if accepted == 0 {
        return "resources: none was given that the old CRDs accept".to_owned();
    }
    let broken = match counts.broken_by_upgrade {
        0 => "none".to_owned(),
        number => number.to_string(),
    };
    let accepted = count(accepted, "resource");
    format!("resources: the upgrade breaks {broken} of {accepted} that the old CRDs accept")
}

/// Returns the section's text without the CRDs that are unchanged.
pub fn changes_only(changes: &[CrdChange], diagnostics: &[Diagnostic]) -> String {
    let mut rows = rows(changes, diagnostics);
    rows.retain(|row| row.fate != CrdFate::Unchanged);
    table(&rows)
}

/// A diagnostic belongs to the CRD that its `crd` key names.
fn rows<'r>(changes: &'r [CrdChange], diagnostics: &[Diagnostic]) -> Vec<Row<'r>> {
    let mut counts: HashMap<(&str, Severity), usize> = HashMap::new();
    for diagnostic in diagnostics {
        if let Some(name) = diagnostic.extra("crd").and_then(|name| name.as_str()) {
            *counts.entry((name, diagnostic.severity)).or_default() += 1;
        }
    }
    let mut fates = BTreeMap::new();
    for change in changes {
        let greatest = fates.entry(change.name.as_str()).or_insert(change.fate);
        *greatest = change.fate.max(*greatest);
    }
    let mut rows = Vec::new();
    for (name, fate) in fates {
        let count = |severity| counts.get(&(name, severity)).copied().unwrap_or_default();
        rows.push(Row {
            name,
            fate,
            errors: count(Severity::Error),
            warnings: count(Severity::Warning),
        });
    }
    rows
}

fn word_for(fate: CrdFate) -> &'static str {
    match fate {
        CrdFate::Added => "added",
        CrdFate::Removed => "removed",
        CrdFate::ChangedSafely | CrdFate::ChangedWithFindings | CrdFate::ChangedAndInvalid => {
            "changed"
        }
        CrdFate::Unchanged => "unchanged",
    }
}

fn table(rows: &[Row<'_>]) -> String {
    let longest_name = rows.iter().map(|row| row.name.chars().count()).max();
    let width = longest_name.unwrap_or_default().min(NAME_WIDTH);
    let lines: Vec<_> = rows
        .iter()
        .map(|row| format!("{:width$}  {}", printable(row.name), describe(row)))
        .collect();
    lines.join("\n")
}

fn describe(row: &Row<'_>) -> String {
    let faults = describe_faults(row.errors, row.warnings);
    let fate = match row.fate {
        CrdFate::ChangedAndInvalid => "changed, and not compared in full",
        CrdFate::ChangedSafely if faults.is_empty() => "changed safely",
        CrdFate::ChangedWithFindings if faults.is_empty() => {
            "changed, with ignored or baselined findings"
        }
        fate => word_for(fate),
    };
    if faults.is_empty() {
        fate.to_owned()
    } else {
        format!("{fate}: {faults}")
    }
}
