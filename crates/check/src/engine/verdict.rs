//! What some rules found in one unit, with levels, ignores and the baseline applied.

use std::borrow::Cow;
use std::collections::HashSet;

use super::Engine;
use super::identity::{cause, identity, identity_with_secrets};
use super::place::{Located, Places};
use super::private::PrivateValues;
use crate::finding::{
    At, Diagnostic, Finding, Findings, Place, Related, Severity, Skipped, Withheld,
};
use crate::rules;
use crate::rules::diff::CRD_REMOVED;
use crate::rules::document::INPUT_LIMIT;
use crate::settings::Identity;
use crdvet_base::capped::{self, SHOWN};
use crdvet_base::limits::FINDING_BYTES;
use crdvet_base::wording::Help;
use crdvet_yaml::{File, Ignored};

#[derive(Default)]
pub struct Verdict {
    pub entries: Vec<VerdictEntry>,
    /// The documents that do not parse, and an object that turned out to be a patch.
    pub(super) skipped: Vec<Skipped>,
    /// How many errors were withheld, since an overlay may cure them.
    pub(super) curable: usize,
}

pub struct VerdictEntry {
    pub diagnostic: Diagnostic,
    /// Whether something real rejects the input, whatever level the user gave the rule.
    pub is_rejection: bool,
    /// The comments that ignore the finding, each with the name of its file.
    pub(super) ignore_comments: Vec<(String, Ignored)>,
    /// The positions of the ignores in `crdvet.toml` that cover it.
    pub(super) ignores: Vec<usize>,
    /// This is set if the baseline has the finding, or is to get it.
    pub(super) baseline_identity: Option<Identity>,
    /// This is set for a finding of a build, and is equal for the findings that one edit cures.
    pub(super) mistake: Option<u64>,
}

impl VerdictEntry {
    pub(super) fn is_ignored(&self) -> bool {
        !self.ignore_comments.is_empty() || !self.ignores.is_empty()
    }
}

impl Verdict {
    /// The one meaning of "broken": the input is rejected for a fault that the user has not
    /// lowered, ignored or baselined. What depends on a broken object is skipped, so that one
    /// mistake gives one message.
    pub fn is_broken(&self) -> bool {
        self.entries.iter().any(|entry| {
            let is_accepted = entry.is_ignored() || entry.baseline_identity.is_some();
            entry.is_rejection && entry.diagnostic.severity == Severity::Error && !is_accepted
        })
    }

    /// Whether something real rejects the input, whatever the user makes of that.
    pub fn is_rejected(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_rejection)
    }

    /// Whether the object was not checked after all.
    pub fn has_skipped(&self) -> bool {
        !self.skipped.is_empty()
    }

    pub fn has_findings(&self) -> bool {
        !self.entries.is_empty()
    }

    pub fn absorb(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.skipped.extend(other.skipped);
        self.curable += other.curable;
    }

    /// Adds a second judge's verdict on the same input. Where both have a finding at one place, that
    /// is one mistake: an error stays rather than a warning, and otherwise the finding of `self`.
    pub fn absorb_second_opinion(&mut self, mut other: Self) {
        let own_errors = self.places_of_errors();
        other
            .entries
            .retain(|entry| !own_errors.contains(&entry.diagnostic.place));
        let other_errors = other.places_of_errors();
        self.entries
            .retain(|entry| entry.is_ignored() || !other_errors.contains(&entry.diagnostic.place));
        self.absorb(other);
    }

    fn places_of_errors(&self) -> HashSet<Option<Place>> {
        let mut places = HashSet::new();
        for entry in &self.entries {
            if entry.diagnostic.severity == Severity::Error && !entry.is_ignored() {
                places.insert(entry.diagnostic.place.clone());
            }
        }
        places
    }

    /// Adds a key to each finding in the JSON report.
    pub fn tag(&mut self, key: &'static str, value: &serde_json::Value) {
        for entry in &mut self.entries {
            entry.diagnostic.extra.push((key, value.clone()));
        }
    }

    /// Reports the findings anew, as warnings at another place. This is for objects that are in no
    /// file which a user can open.
    pub fn move_to(self, at: impl Fn() -> At, note: &str, out: &mut Findings) {
        for entry in self.entries {
            let diagnostic = entry.diagnostic;
            let Some(rule) = rules::find(diagnostic.rule) else {
                continue;
            };
            let finding = out
                .add(rule, at(), diagnostic.message)
                .severity(Severity::Warning)
                .note(note);
            finding.notes.extend(diagnostic.notes);
            finding.help = diagnostic.help.map(Into::into);
            finding.extra = diagnostic.extra;
        }
    }
}

impl Engine {
    /// Places the findings that are certain. Their nodes must be in `files`.
    pub(crate) fn verdict(&self, mut findings: Findings, files: &[&File]) -> Verdict {
        let skipped = findings.take_skipped();
        let mut has_overflowed = findings.has_overflowed();
        let mut findings = findings.into_certain();
        let is_curable = |finding: &&Finding| finding.withheld == Some(Withheld::Curable);
        let curable = findings.iter().filter(is_curable).count();
        findings.retain(|finding| finding.withheld.is_none());
        let first_place = findings
            .first()
            .map_or(At::Nowhere, |first| first.at.clone());
        let mut entries = Vec::with_capacity(findings.len());
        let mut pointer_bytes = 0;
        for finding in findings {
            let entry = self.entry(finding, files);
            pointer_bytes += entry.diagnostic.pointer_bytes();
            entries.push(entry);
            if pointer_bytes > FINDING_BYTES && entries.len() > SHOWN {
                entries.truncate(SHOWN - 1);
                has_overflowed = true;
                break;
            }
        }
        if has_overflowed && self.runs(INPUT_LIMIT.id) {
            let mut refusal = Finding::new(
                &INPUT_LIMIT,
                first_place,
                format!("the input {}", capped::refusal()),
            );
            refusal.help(capped::HELP);
            entries.push(self.entry(refusal, files));
        }
        Verdict {
            entries,
            skipped,
            curable,
        }
    }

    /// Makes each finding a warning with this note, unless the user has given its rule another
    /// level.
    pub(crate) fn lower_to_warnings(&self, verdict: &mut Verdict, note: &str) {
        for entry in &mut verdict.entries {
            entry.is_rejection = false;
            entry.diagnostic.severity = self.level(entry.diagnostic.rule, Severity::Warning);
            entry.diagnostic.notes.insert(0, note.to_owned());
        }
    }

    fn entry(&self, mut finding: Finding, files: &[&File]) -> VerdictEntry {
        let at = std::mem::replace(&mut finding.at, At::Nowhere);
        let related = std::mem::take(&mut finding.related);
        let mut places = Places {
            own: Located::find(&at, files),
            others: Vec::with_capacity(related.len()),
            labels: Vec::with_capacity(related.len()),
        };
        for (at, label) in &related {
            places.others.push(Located::find(at, files));
            places.labels.push(label);
        }
        if self.has_built_place(&places) {
            return self.traced_entry(finding, &places);
        }
        let mut entry = self.entry_at(finding, &places, &places, &places);
        self.hide_other_values(&mut entry.diagnostic);
        entry
    }

    /// The rule saw the `checked` places, the report shows the `shown` ones, and the baseline knows
    /// the finding by the `recorded` ones. They differ only for what a tool built.
    pub(super) fn entry_at(
        &self,
        finding: Finding,
        checked: &Places<'_>,
        shown: &Places<'_>,
        recorded: &Places<'_>,
    ) -> VerdictEntry {
        let rule = finding.rule.id;
        // A vector that grows by itself makes room for four, which would double the size of a
        // diagnostic.
        let mut related = Vec::with_capacity(shown.others.len());
        for (other, &label) in shown.others.iter().zip(&shown.labels) {
            if let Some(place) = other.place() {
                related.push(Related {
                    label: label.to_owned(),
                    place,
                    origins: Vec::new(),
                });
            }
        }
        let Help { text: help, repair } = finding.help.unwrap_or_default();
        let diagnostic = Diagnostic {
            rule,
            severity: self.level(rule, finding.severity),
            place: shown.own.place(),
            origins: Vec::new(),
            context: None,
            related,
            cause: cause(&checked.own, &checked.others),
            message: finding.message,
            fix: finding.fix,
            help: Some(help).filter(|help| !help.is_empty()),
            notes: finding.notes,
            extra: finding.extra,
        };
        let private = PrivateValues::at(checked.all());
        let mut recorded_others = Cow::Borrowed(&recorded.others[..]);
        if let Some(places) = &finding.related_in_baseline {
            let own_file = checked.own.file.as_slice();
            recorded_others = places
                .iter()
                .map(|at| Located::find(at, own_file))
                .collect();
        }
        let mut entry = VerdictEntry {
            is_rejection: finding.severity == Severity::Error,
            ignore_comments: shown.own.ignore_comments(rule),
            ignores: self.settings.ignores_of(&diagnostic),
            baseline_identity: self.identity_in_baseline(
                &diagnostic,
                &recorded.own,
                &recorded_others,
                &private,
            ),
            mistake: None,
            diagnostic,
        };
        private.mask_diagnostic(&mut entry.diagnostic);
        // Reading Go source is slow, and nobody sees an ignored finding.
        if entry.is_ignored() {
            return entry;
        }

        // A removed CRD is shown on the old side, which today's Go did not write.
        let mut go = finding.go_origin.map(|origin| *origin);
        if go.is_none() && rule != CRD_REMOVED.id {
            go = self.go_behind(&shown.own);
        }
        match &go {
            Some(go) => {
                entry.ignore_comments = go.ignore_comments(rule);
                self.add_origins(&mut entry.diagnostic, go, shown);
            }
            // The Go has changed since it gave this CRD, so edits that rest on the CRD may not fit.
            None if shown.own.path.is_some() => entry.diagnostic.fix = None,
            None => {}
        }
        if let Some(repair) = repair.filter(|repair| !private.is_shown_by(repair)) {
            let fix = self.fix_at(&repair, &shown.own, go.as_ref());
            entry.diagnostic.fix = fix.map(Box::new);
        }
        if !finding.keywords_to_set.is_empty() {
            let fix = self.fix_with_keywords(&finding.keywords_to_set, &checked.own);
            entry.diagnostic.fix = fix.map(Box::new);
        }
        entry
            .diagnostic
            .fix
            .take_if(|fix| fix.edits.iter().any(|edit| edit.is_in_generated_file));
        entry
    }

    /// Returns the entry that the baseline has for the finding, or is to get.
    fn identity_in_baseline(
        &self,
        diagnostic: &Diagnostic,
        own: &Located<'_>,
        others: &[Located<'_>],
        private: &PrivateValues,
    ) -> Option<Identity> {
        let baseline = self.settings.baseline.as_ref()?;
        let file = match &diagnostic.place {
            Some(place) => baseline.stored_name(&place.file),
            None => String::new(),
        };
        let current = identity(diagnostic.rule, file, own, others, private);
        if baseline.is_being_written() || baseline.entries.contains_key(&current) {
            return Some(current);
        }
        let with_secrets = identity_with_secrets(diagnostic.rule, current.file, own, others);
        if baseline.entries.contains_key(&with_secrets) {
            Some(with_secrets)
        } else {
            None
        }
    }
}
