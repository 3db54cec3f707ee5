//! What a run has checked and reported so far, and how it ends.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::baseline::Hidden;
use super::coverage::CoverageLog;
use super::{Engine, Verdict};
use crate::config::Identity;
use crate::finding::{Diagnostic, Outcome, Severity, Skip, bulk_bytes};
use crate::rules::document::INPUT_LIMIT;
use crdvet_base::capped::{self, SHOWN};
use crdvet_base::limits::{FINDING_BYTES, FINDINGS};
use crdvet_yaml::{Comments, File, Ignored};

#[derive(Default)]
pub struct Ledger {
    /// The files that were checked, each with its ignore comments.
    pub files: BTreeMap<String, Comments>,
    pub used_comments: BTreeSet<(String, Ignored)>,
    pub used_ignores: HashSet<usize>,
    /// What each entry of the baseline has hidden.
    pub hidden: BTreeMap<Identity, Hidden>,
    pub coverage: CoverageLog,
    listed: usize,
    message_bytes: usize,
    pointer_bytes: usize,
    /// Of the findings past the limit, those that could still be among the first.
    spilled: Vec<Diagnostic>,
}

impl Ledger {
    fn has_overflowed(&self) -> bool {
        self.listed > FINDINGS || self.message_bytes.max(self.pointer_bytes) > FINDING_BYTES
    }
}

/// Errors first. The choice does not depend on the order in which threads found them.
fn keep_first(diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.sort_by(|a, b| (b.severity, a.sort_key()).cmp(&(a.severity, b.sort_key())));
    diagnostics.truncate(SHOWN - 1);
}

impl Engine<'_> {
    /// Counts the file in the summary, and holds its ignores and baseline entries to account.
    pub fn mark_checked(&self, file: &File) {
        let (comments, files) = (file.text.comments(), &mut self.ledger().files);
        if !files.contains_key(&file.name) {
            files.insert(file.name.clone(), comments.clone());
        }
    }

    pub fn report(&self, verdict: Verdict, out: &mut Outcome) {
        out.skipped.extend(verdict.skipped);
        if verdict.entries.is_empty() {
            return;
        }
        let mut ledger = self.ledger();
        for entry in verdict.entries {
            if entry.is_ignored() {
                let file = entry
                    .diagnostic
                    .place
                    .map(|place| place.file)
                    .unwrap_or_default();
                ledger
                    .used_comments
                    .extend(entry.comments.into_iter().map(|it| (file.clone(), it)));
                ledger.used_ignores.extend(entry.ignores);
                out.counts.ignored += 1;
                continue;
            }
            let reported = match (entry.identity, &self.settings.baseline) {
                (Some(identity), Some(baseline)) => {
                    ledger.hide(entry.diagnostic, identity, baseline)
                }
                _ => Some(entry.diagnostic),
            };
            let Some(diagnostic) = reported else {
                out.counts.baselined += 1;
                continue;
            };
            out.counts.tally(diagnostic.severity);
            ledger.listed += 1;
            ledger.message_bytes +=
                diagnostic.message.len() + bulk_bytes(&diagnostic.notes, &diagnostic.extra);
            ledger.pointer_bytes += diagnostic.pointer_bytes();
            if !ledger.has_overflowed() {
                out.diagnostics.push(diagnostic);
            } else {
                ledger.spilled.push(diagnostic);
                if ledger.spilled.len() > 10 * SHOWN {
                    keep_first(&mut ledger.spilled);
                }
            }
        }
    }

    /// The last step of every check.
    pub fn finish(&self, mut outcome: Outcome) -> Outcome {
        let mut ledger = std::mem::take(&mut *self.ledger());
        if ledger.has_overflowed() {
            outcome.diagnostics.append(&mut ledger.spilled);
            keep_first(&mut outcome.diagnostics);
            // All of them were counted, so the verdict is known.
            let severity = if outcome.counts.errors > 0 {
                Severity::Error
            } else {
                Severity::Warning
            };
            let refusal = Diagnostic::new(
                INPUT_LIMIT.id,
                severity,
                format!("the run {}", capped::refusal()),
            );
            outcome.diagnostics.push(Diagnostic {
                help: Some(capped::HELP.to_owned()),
                ..refusal
            });
            outcome.counts.tally(severity);
        }
        outcome
            .diagnostics
            .sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        outcome
            .skipped
            .sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        // A batch may hold only comments, though the rest of its file was checked.
        outcome
            .skipped
            .retain(|it| it.why != Skip::OtherFile || !ledger.files.contains_key(&*it.file));
        // Each batch of a file, and each side of a comparison, may have skipped the whole file.
        outcome.skipped.dedup_by(|a, b| {
            let may_repeat = a.line.is_none() || a.why == Skip::Unparsed;
            may_repeat && (a.why, &a.file, a.line) == (b.why, &b.file, b.line)
        });
        outcome.counts.files = ledger.files.len();
        outcome.notes.extend(self.targets().note());
        let unused = self.unused_notes(&ledger, &outcome);
        outcome.notes.extend(unused);
        self.write_baseline(&ledger, &mut outcome);
        let mut seen = HashSet::new();
        outcome.notes.retain(|note| seen.insert(note.clone()));
        outcome.strict = self.settings.strict;
        outcome.verbose = self.settings.verbose;
        outcome
    }
}
