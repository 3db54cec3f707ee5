//! Notes on the ignores and baseline entries that matched nothing.

use std::collections::BTreeMap;

use super::Engine;
use super::ledger::Ledger;
use crate::finding::Outcome;
use crate::rules;
use crdvet_base::capped::SHOWN;
use crdvet_base::wording::{closest, code, count};

impl Engine<'_> {
    pub(super) fn may_report(&self, rule: &str) -> bool {
        self.runs(rule)
            && self
                .subjects
                .iter()
                .flat_map(|families| rules::members(families))
                .any(|it| it.id == rule)
    }

    pub(super) fn unused_notes(&self, ledger: &Ledger, outcome: &Outcome) -> Vec<String> {
        let mut notes = self.unused_ignores(ledger);
        notes.extend(self.unused_comments(ledger));
        notes.extend(self.unused_entries(ledger, outcome));
        if notes.len() > SHOWN && !self.settings.verbose {
            let more = count(
                notes.split_off(SHOWN).len(),
                "more ignore or baseline entry",
            );
            notes.push(format!("{more} matched nothing; `--verbose` lists all"));
        }
        notes
    }

    fn unused_ignores(&self, ledger: &Ledger) -> Vec<String> {
        let mut idle: BTreeMap<_, _> = self.settings.ignores.iter().enumerate().collect();
        idle.retain(|position, ignore| {
            !ledger.used_ignores.contains(position)
                && ignore.rule.is_none_or(|rule| self.may_report(rule))
        });
        let unused = self.settings.ignores_reaching(idle, ledger.files.keys());
        unused
            .map(|it| {
                format!(
                    "{}: this ignore matches nothing in the files that were checked",
                    it.origin
                )
            })
            .collect()
    }

    fn unused_comments(&self, ledger: &Ledger) -> Vec<String> {
        let mut notes = Vec::new();
        for (file, comments) in &ledger.files {
            for (line, rule) in
                comments.unused(|it| ledger.used_comments.contains(&(file.clone(), it.clone())))
            {
                if self.may_report(rule) {
                    notes.push(format!(
                        "{file}:{line}: this ignore of `{rule}` matches nothing"
                    ));
                } else if rules::find(rule).is_none() && !rules::RETIRED.contains(&rule) {
                    let meant = closest(rule, rules::all().map(|rule| rule.id));
                    let hint = meant
                        .map(|meant| format!("; did you mean `{meant}`?"))
                        .unwrap_or_default();
                    notes.push(format!(
                        "{file}:{line}: this ignore matches nothing, since {} is not a rule{hint}",
                        code(rule)
                    ));
                }
            }
        }
        notes
    }
}
