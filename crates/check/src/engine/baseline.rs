//! Hides the findings that the baseline has, and records a run's findings in it.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::Engine;
use super::coverage::Coverage;
use super::ledger::Ledger;
use crate::finding::{Diagnostic, Outcome};
use crate::settings::{Baseline, Identity, Recorded};
use crdvet_base::failure::Failure;
use crdvet_base::wording::count;

/// The findings that one entry of the baseline hides.
#[derive(Default)]
pub struct HiddenFindings {
    count: usize,
    /// Those that may yet have to give way to an earlier one. It is empty while the baseline is
    /// being written.
    diagnostics: BinaryHeap<ByPlace>,
}

/// Orders diagnostics as a report does.
struct ByPlace(Box<Diagnostic>);

impl Ord for ByPlace {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.sort_key().cmp(&other.0.sort_key())
    }
}

impl PartialOrd for ByPlace {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByPlace {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for ByPlace {}

impl Ledger {
    /// Hides a finding. If that is one more than its entry has room for, returns the one to report.
    ///
    /// That is the last in the file, and not the last to arrive, which would depend on the threads.
    pub fn hide(
        &mut self,
        diagnostic: Diagnostic,
        identity: Identity,
        baseline: &Baseline,
    ) -> Option<Diagnostic> {
        let room = baseline
            .entries
            .get(&identity)
            .map_or(0, |recorded| recorded.count);
        let hidden = self.hidden.entry(identity).or_default();
        if !baseline.is_being_written() {
            hidden.diagnostics.push(ByPlace(Box::new(diagnostic)));
            if hidden.count == room {
                return hidden.diagnostics.pop().map(|last| *last.0);
            }
        }
        hidden.count += 1;
        None
    }
}

impl Engine {
    pub(super) fn write_baseline(&self, ledger: &Ledger, outcome: &mut Outcome) {
        let Some(baseline) = &self.settings.baseline else {
            return;
        };
        let Some(writer) = &baseline.writer else {
            return;
        };
        let name = self.source.name(&baseline.path);
        if !outcome.failures.is_empty() {
            outcome.failures.push(Failure::new(format!(
                "`{name}` was not written, since the check is incomplete"
            )));
            return;
        }
        let coverage = Coverage::new(self, baseline, ledger, outcome);
        let written = writer.update(&|entries| {
            entries.retain(|entry, recorded| {
                !coverage.includes(entry, recorded) && !coverage.found_file_gone(entry)
            });
            for (identity, hidden) in &ledger.hidden {
                // If an entry is left, some of its findings may be ones that this run could not
                // meet.
                let count_left = entries.get(identity).map_or(0, |left| left.count);
                let recorded = Recorded {
                    count: hidden.count.max(count_left),
                    flags: baseline.flags_of_run.clone(),
                };
                entries.insert(identity.clone(), recorded);
            }
        });
        match written {
            Ok(()) => {
                let findings = count(outcome.counts.baselined, "finding");
                outcome
                    .notes
                    .push(format!("recorded {findings} in `{name}`"));
            }
            Err(failure) => outcome.failures.push(failure),
        }
    }

    /// Returns a note for each entry that `--write-baseline` would remove, though its file is still
    /// there.
    pub(super) fn unused_entries(&self, ledger: &Ledger, outcome: &Outcome) -> Vec<String> {
        let mut notes = Vec::new();
        let Some(baseline) = &self.settings.baseline else {
            return notes;
        };
        if baseline.is_being_written() {
            return notes;
        }
        let name = self.source.name(&baseline.path);
        let coverage = Coverage::new(self, baseline, ledger, outcome);
        for (entry, recorded) in &baseline.entries {
            if ledger.hidden.contains_key(entry) || !coverage.includes(entry, recorded) {
                continue;
            }
            let at_field = if entry.field.is_empty() {
                String::new()
            } else {
                format!(" at `{}`", entry.field)
            };
            notes.push(format!(
                "{name}: the entry for `{}`{at_field} in `{}` matches nothing; `--write-baseline` removes it",
                entry.rule, entry.file
            ));
        }
        notes
    }
}
