//! The part of a report that gives each bundle or catalog its verdict.

use serde_json::json;

use super::describe_faults;
use crdvet_base::wording::series;
use crdvet_check::finding::{Section, UnitSummary};

pub fn of_bundles(bundles: &[UnitSummary]) -> Section {
    section("bundles", "bundle", bundles)
}

pub fn of_catalogs(catalogs: &[UnitSummary]) -> Section {
    section("catalogs", "catalog", catalogs)
}

/// The text report has this number among its gaps.
pub fn unchecked_upgrades(number: usize) -> Section {
    Section {
        key: "uncheckedUpgrades",
        json: number.into(),
        text: String::new(),
    }
}

pub(super) fn word_for(exit_status: u8) -> &'static str {
    match exit_status {
        0 => "passed",
        1 => "failed",
        _ => "incomplete",
    }
}

/// `key` names the list in JSON, and `name_key` the name of each unit in it.
fn section(key: &'static str, name_key: &str, units: &[UnitSummary]) -> Section {
    let mut entries = Vec::new();
    for unit in units {
        entries.push(json!({
            name_key: unit.name,
            "passed": unit.exit_status == 0,
            "complete": unit.exit_status < 2,
            "errors": unit.errors,
            "warnings": unit.warnings,
        }));
    }
    // The summary of the run says all there is to say of a single unit.
    let text = if units.len() > 1 {
        table(units)
    } else {
        String::new()
    };
    Section {
        key,
        json: entries.into(),
        text,
    }
}

fn table(units: &[UnitSummary]) -> String {
    let mut text = String::new();
    for unit in units {
        text += &format!(
            "{}  {}",
            word_for(unit.exit_status),
            unit.name.replace(char::is_control, " ")
        );
        let faults = describe_faults(unit.errors, unit.warnings);
        if !faults.is_empty() {
            text += &format!(": {faults}");
        }
        text.push('\n');
    }
    let mut totals = Vec::new();
    for exit_status in 0..=2 {
        let number = units
            .iter()
            .filter(|unit| unit.exit_status == exit_status)
            .count();
        if number > 0 {
            totals.push(format!("{number} {}", word_for(exit_status)));
        }
    }
    text + &series(totals, "and")
}
