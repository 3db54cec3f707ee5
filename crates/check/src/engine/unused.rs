//! Words the notes on the ignores and baseline entries that matched nothing.

use std::collections::BTreeMap;

use super::Engine;
use super::ledger::Ledger;
use crate::finding::Outcome;
use crate::rules;
use crdvet_base::capped::SHOWN;
use crdvet_base::wording::{closest, code, count};

impl Engine {
    /// Whether the rule is turned on, and belongs to one of the run's units.
    pub(super) fn may_report(&self, ledger: &Ledger, rule: &str) -> bool {
        let families = ledger.families.iter().chain([&rules::FILES]);
        self.runs(rule)
            && families
                .flat_map(|families| rules::members(families))
                .any(|member| member.id == rule)
    }

    pub(super) fn notes_on_unused(&self, ledger: &Ledger, outcome: &Outcome) -> Vec<String> {
        let mut notes = self.unused_ignores(ledger);
        notes.extend(self.unused_comments(ledger));
        notes.extend(self.unused_entries(ledger, outcome));
        if notes.len() > SHOWN && !self.settings.verbose {
            let more = count(notes.len() - SHOWN, "more ignore or baseline entry");
            notes.truncate(SHOWN);
            notes.push(format!("{more} matched nothing; `--verbose` lists all"));
        }
        notes
    }

    fn unused_ignores(&self, ledger: &Ledger) -> Vec<String> {
        let mut unused = BTreeMap::new();
        for (position, ignore) in self.settings.ignores.iter().enumerate() {
            let could_match = ignore.rule.is_none_or(|rule| self.may_report(ledger, rule));
            if could_match && !ledger.used_ignores.contains(&position) {
                unused.insert(position, ignore);
            }
        }
        let mut notes = Vec::new();
        for ignore in self.settings.ignores_for_files(unused, ledger.files.keys()) {
            notes.push(format!(
                "{}: this ignore matches nothing in the files that were checked",
                ignore.origin
            ));
        }
        notes
    }

    fn unused_comments(&self, ledger: &Ledger) -> Vec<String> {
        let mut notes = Vec::new();
        for (file, comments) in &ledger.files {
            let unused = comments.unused(|comment| {
                ledger
                    .used_comments
                    .contains(&(file.clone(), comment.clone()))
            });
            for (line, rule) in unused {
                let may_be_in_use = ledger.partly_checked_files.contains(file)
                    || (ledger.files_that_are_no_set.contains(file) && rules::set::has_rule(rule));
                if self.may_report(ledger, rule) && !may_be_in_use {
                    notes.push(format!(
                        "{file}:{line}: this ignore of `{rule}` matches nothing"
                    ));
                } else if rules::find(rule).is_none() && !rules::RETIRED.contains(&rule) {
                    let mut note = format!(
                        "{file}:{line}: this ignore matches nothing, since {} is not a rule",
                        code(rule)
                    );
                    if let Some(meant) = closest(rule, rules::all().map(|rule| rule.id)) {
                        note += &format!("; did you mean `{meant}`?");
                    }
                    notes.push(note);
                }
            }
        }
        notes
    }
}
