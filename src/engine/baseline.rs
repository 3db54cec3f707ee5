//! Hides the findings that the baseline has, and records a run's findings in it.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::Engine;
use super::coverage::Coverage;
use super::ledger::Ledger;
use crate::config::{Baseline, Identity, Recorded};
use crate::finding::{Diagnostic, Outcome};
use crdvet_base::failure::Failure;
use crdvet_base::wording::count;
use crdvet_io::DISK;

/// The findings that one entry of the baseline hides.
#[derive(Default)]
pub struct Hidden {
    count: usize,
    /// Those that may yet have to give way to an earlier one. None does while the baseline is being written.
    diagnostics: BinaryHeap<ByPlace>,
}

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
    /// Hides a finding. If that is one more than its entry has room for, gives back the one to report.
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
        if !baseline.is_being_written {
            hidden.diagnostics.push(ByPlace(Box::new(diagnostic)));
            if hidden.count == room {
                return hidden.diagnostics.pop().map(|last| *last.0);
            }
        }
        hidden.count += 1;
        None
    }
}

impl Engine<'_> {
    pub(super) fn write_baseline(&self, ledger: &Ledger, outcome: &mut Outcome) {
        let Some(baseline) = self
            .settings
            .baseline
            .as_ref()
            .filter(|it| it.is_being_written)
        else {
            return;
        };
        let name = DISK.name(&baseline.path);
        if !outcome.failures.is_empty() {
            outcome.failures.push(Failure::new(format!(
                "`{name}` was not written, since the check is incomplete"
            )));
            return;
        }
        let coverage = Coverage::new(self, baseline, ledger, outcome);
        let written = baseline.update(|entries| {
            entries.retain(|entry, recorded| {
                !coverage.includes(entry, recorded) && !coverage.found_file_gone(entry)
            });
            for (identity, hidden) in &ledger.hidden {
                // If an entry is left, some of its findings may be ones that this run could not meet.
                let count = entries
                    .get(identity)
                    .map_or(0, |left| left.count)
                    .max(hidden.count);
                entries.insert(
                    identity.clone(),
                    Recorded {
                        count,
                        flags: baseline.flags_of_run.clone(),
                    },
                );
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

    /// A note for each entry that `--write-baseline` would remove, though its file is still there.
    pub(super) fn unused_entries(&self, ledger: &Ledger, outcome: &Outcome) -> Vec<String> {
        let mut notes = Vec::new();
        let Some(baseline) = self
            .settings
            .baseline
            .as_ref()
            .filter(|it| !it.is_being_written)
        else {
            return notes;
        };
        let name = DISK.name(&baseline.path);
        let coverage = Coverage::new(self, baseline, ledger, outcome);
        for (entry, recorded) in &baseline.entries {
            if ledger.hidden.contains_key(entry) || !coverage.includes(entry, recorded) {
                continue;
            }
            let Identity {
                file, rule, field, ..
            } = entry;
            let field = if field.is_empty() {
                String::new()
            } else {
                format!(" at `{field}`")
            };
            notes.push(format!(
                "{name}: the entry for `{rule}`{field} in `{file}` matches nothing; `--write-baseline` removes it"
            ));
        }
        notes
    }
}
