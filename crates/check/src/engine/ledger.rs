//! Records what a run has checked and reported so far, and ends the run.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::baseline::HiddenFindings;
use super::coverage::CoverageLog;
use super::repeats::BuildFindings;
use super::{Engine, Verdict, VerdictEntry};
use crate::finding::{Diagnostic, Families, Outcome, Place, Severity, Skip, Skipped, bulk_bytes};
use crate::project::CrdId;
use crate::rules::document::INPUT_LIMIT;
use crate::settings::Identity;
use crdvet_base::capped::{self, SHOWN};
use crdvet_base::limits::{FINDING_BYTES, FINDINGS};
use crdvet_yaml::{Comments, File, Ignored};

#[derive(Default)]
pub struct Ledger {
    /// The files that were checked, each with its ignore comments.
    pub files: BTreeMap<String, Comments>,
    /// How many of those are Go files.
    pub go_files: usize,
    /// The rules that the run's units can report. An ignore of any other rule is not this run's
    /// business.
    pub families: Vec<Families>,
    /// The files that hold something which another run may check.
    pub partly_checked_files: HashSet<String>,
    /// The files whose objects were not compared with each other, although the run does that.
    pub files_that_are_no_set: HashSet<String>,
    pub used_comments: BTreeSet<(String, Ignored)>,
    pub used_ignores: HashSet<usize>,
    /// What each entry of the baseline has hidden.
    pub hidden: BTreeMap<Identity, HiddenFindings>,
    pub coverage: CoverageLog,
    checked_crds: HashSet<CrdId>,
    /// The file and the line of each suite that shares its file with other objects.
    suites_among_objects: HashSet<(String, usize)>,
    /// The rule, place and message of each finding, if repeats are to be merged.
    seen: HashSet<(&'static str, Place, String)>,
    build_findings: BuildFindings,
    size: ReportSize,
    /// Of the findings past the limit, those that could still be among the first.
    past_limit: Vec<Diagnostic>,
}

/// The size of the diagnostics so far.
#[derive(Default)]
struct ReportSize {
    findings: usize,
    message_bytes: usize,
    pointer_bytes: usize,
}

impl ReportSize {
    fn add(&mut self, diagnostic: &Diagnostic) {
        self.findings += 1;
        self.message_bytes +=
            diagnostic.message.len() + bulk_bytes(&diagnostic.notes, &diagnostic.extra);
        self.pointer_bytes += diagnostic.pointer_bytes();
    }

    fn is_past_limit(&self) -> bool {
        self.findings > FINDINGS
            || self.message_bytes > FINDING_BYTES
            || self.pointer_bytes > FINDING_BYTES
    }
}

impl Ledger {
    /// Whether another unit has made the same finding.
    fn is_repeat(&mut self, diagnostic: &Diagnostic) -> bool {
        match &diagnostic.place {
            Some(place) if !self.size.is_past_limit() => {
                !self
                    .seen
                    .insert((diagnostic.rule, place.clone(), diagnostic.message.clone()))
            }
            _ => false,
        }
    }

    fn record_ignored(&mut self, entry: VerdictEntry) {
        self.used_comments.extend(entry.ignore_comments);
        self.used_ignores.extend(entry.ignores);
    }

    fn list(&mut self, diagnostic: Diagnostic, out: &mut Outcome) {
        out.counts.add_finding(diagnostic.severity);
        self.size.add(&diagnostic);
        if !self.size.is_past_limit() {
            out.diagnostics.push(diagnostic);
            return;
        }
        self.past_limit.push(diagnostic);
        if self.past_limit.len() > 10 * SHOWN {
            keep_first(&mut self.past_limit);
        }
    }

    /// Whether a skip is wrong after all, because another unit checked the same thing.
    fn has_checked(&self, skipped: &Skipped) -> bool {
        match (skipped.why, skipped.line) {
            // A batch may hold only comments, though the rest of its file was checked.
            (Skip::OtherFile, _) => self.files.contains_key(&*skipped.file),
            (Skip::OtherKind, Some(line)) if !self.suites_among_objects.is_empty() => self
                .suites_among_objects
                .contains(&(skipped.file.to_string(), line)),
            _ => false,
        }
    }
}

/// Keeps the first few, errors before warnings. The choice does not depend on the order in which
/// threads found them.
fn keep_first(diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.sort_by(|one, other| {
        other
            .severity
            .cmp(&one.severity)
            .then(one.sort_key().cmp(&other.sort_key()))
    });
    diagnostics.truncate(SHOWN - 1);
}

impl Engine {
    /// Counts the file in the summary, and holds its ignores and baseline entries to account.
    pub(crate) fn mark_checked(&self, file: &File) {
        // Built output is in no file. Its sources count in its place.
        let map = self.sources.map_of(&file.name);
        if map.is_none_or(|map| map.build().is_none()) {
            self.mark_text_checked(&file.name, file.text.comments());
        }
    }

    pub(crate) fn mark_text_checked(&self, name: &str, comments: &Comments) {
        let mut ledger = self.ledger();
        if !ledger.files.contains_key(name) {
            ledger.files.insert(name.to_owned(), comments.clone());
        }
    }

    /// Says that the types in a Go file were checked, apart from those that are named.
    pub(crate) fn mark_go_checked(
        &self,
        name: &str,
        comments: &Comments,
        unchecked_types: &BTreeSet<String>,
    ) {
        let mut ledger = self.ledger();
        if ledger
            .files
            .insert(name.to_owned(), comments.clone())
            .is_none()
        {
            ledger.go_files += 1;
        }
        for type_name in unchecked_types {
            ledger.coverage.mark_unchecked(name, type_name);
        }
        // A comment in a type that was not checked may be in use.
        if !unchecked_types.is_empty() {
            ledger.partly_checked_files.insert(name.to_owned());
        }
    }

    /// Says that the rules about sets did not run on this file.
    pub(crate) fn mark_set_not_checked(&self, name: &str) {
        self.ledger().files_that_are_no_set.insert(name.to_owned());
    }

    /// Says that the run can report these rules.
    pub fn mark_families_run(&self, families: &[Families]) {
        let mut ledger = self.ledger();
        for &family in families {
            if !ledger
                .families
                .iter()
                .any(|&known| std::ptr::eq(known, family))
            {
                ledger.families.push(family);
            }
        }
    }

    /// Says that a CRD's own faults are reported. Returns false if another unit has said so before.
    pub(crate) fn mark_crd_checked(&self, crd: CrdId) -> bool {
        self.ledger().checked_crds.insert(crd)
    }

    pub(crate) fn is_crd_checked(&self, crd: CrdId) -> bool {
        self.ledger().checked_crds.contains(&crd)
    }

    /// Says that the document at this line is a suite which runs, although it counted as skipped
    /// among the objects.
    pub(crate) fn mark_suite_among_objects(&self, file: &File, line: usize) {
        self.ledger()
            .suites_among_objects
            .insert((file.name.clone(), line));
    }

    /// Adds a verdict to the run.
    pub(crate) fn report(&self, verdict: Verdict, out: &mut Outcome) {
        out.skipped.extend(verdict.skipped);
        out.counts.curable += verdict.curable;
        if verdict.entries.is_empty() {
            return;
        }
        let mut ledger = self.ledger();
        for entry in verdict.entries {
            if entry.mistake.is_some() {
                // Each repeat may have a comment of its own, and all of those are in use.
                ledger
                    .used_comments
                    .extend(entry.ignore_comments.iter().cloned());
            }
            if let Some(entry) = ledger.build_findings.hold(entry) {
                self.report_entry(entry, &mut ledger, out);
            }
        }
    }

    fn report_entry(&self, entry: VerdictEntry, ledger: &mut Ledger, out: &mut Outcome) {
        if self.settings.merges_repeated_findings && ledger.is_repeat(&entry.diagnostic) {
            return;
        }
        if entry.is_ignored() {
            ledger.record_ignored(entry);
            out.counts.ignored += 1;
            return;
        }
        let shown = match (entry.baseline_identity, &self.settings.baseline) {
            (Some(identity), Some(baseline)) => ledger.hide(entry.diagnostic, identity, baseline),
            _ => Some(entry.diagnostic),
        };
        match shown {
            Some(diagnostic) => ledger.list(diagnostic, out),
            None => out.counts.baselined += 1,
        }
    }

    /// The last step of every run. The engine is then ready for another.
    pub(crate) fn finish(&self, mut outcome: Outcome) -> Outcome {
        let mut ledger = std::mem::take(&mut *self.ledger());
        for entry in ledger.build_findings.take(&outcome.diagnostics) {
            self.report_entry(entry, &mut ledger, &mut outcome);
        }
        if ledger.size.is_past_limit() {
            outcome.diagnostics.append(&mut ledger.past_limit);
            cut_to_limit(&mut outcome);
        }
        outcome
            .diagnostics
            .sort_by(|one, other| one.sort_key().cmp(&other.sort_key()));
        tidy_skips(&mut outcome.skipped, &ledger);
        if let Some(tests) = &mut outcome.tests {
            tests
                .results
                .sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
        }
        // Each unit that needs something unreadable gives the same failure.
        let mut seen_failures = HashSet::new();
        outcome
            .failures
            .retain(|failure| seen_failures.insert(failure.message.clone()));

        outcome.counts.files = ledger.files.len() - ledger.go_files;
        outcome.counts.go_files = ledger.go_files;
        outcome.notes.extend(self.targets().note());
        let unused = self.notes_on_unused(&ledger, &outcome);
        outcome.notes.extend(unused);
        self.write_baseline(&ledger, &mut outcome);
        let mut seen_notes = HashSet::new();
        outcome.notes.retain(|note| seen_notes.insert(note.clone()));
        outcome.strict = self.settings.strict;
        outcome.verbose = self.settings.verbose;
        outcome
    }
}

/// Keeps only the first diagnostics, and adds one that says so.
fn cut_to_limit(outcome: &mut Outcome) {
    keep_first(&mut outcome.diagnostics);
    // Every finding was counted, so the verdict is known.
    let severity = if outcome.counts.errors > 0 {
        Severity::Error
    } else {
        Severity::Warning
    };
    let mut refusal = Diagnostic::new(
        INPUT_LIMIT.id,
        severity,
        format!("the run {}", capped::refusal()),
    );
    refusal.help = Some(capped::HELP.to_owned());
    outcome.diagnostics.push(refusal);
    outcome.counts.add_finding(severity);
}

fn tidy_skips(skipped: &mut Vec<Skipped>, ledger: &Ledger) {
    skipped.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
    skipped.retain(|skip| !ledger.has_checked(skip));
    // Each batch of a file, and each side of a comparison, may have skipped the whole file.
    skipped.dedup_by(|one, other| {
        let may_repeat = one.line.is_none() || one.why == Skip::Unparsed;
        may_repeat && (one.why, &one.file, one.line) == (other.why, &other.file, other.line)
    });
}
