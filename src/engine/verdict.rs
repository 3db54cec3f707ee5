//! What the rules found in one object or bundle, with levels, ignores and the baseline applied.

use super::Engine;
use super::identity::{cause, identity, identity_with_secrets};
use super::place::Located;
use super::private::PrivateValues;
use crate::config::Identity;
use crate::finding::{At, Diagnostic, Finding, Findings, Related, Severity, Skipped};
use crate::rules::document::INPUT_LIMIT;
use crdvet_base::capped::{self, SHOWN};
use crdvet_base::limits::FINDING_BYTES;
use crdvet_yaml::{File, Ignored};

#[derive(Default)]
pub struct Verdict {
    pub(super) entries: Vec<Entry>,
    /// The documents that do not parse.
    pub(super) skipped: Vec<Skipped>,
}

pub(super) struct Entry {
    pub diagnostic: Diagnostic,
    /// Whether something real rejects the input, whatever level the user gave the rule.
    pub is_rejection: bool,
    /// The comments that ignore it, and the positions of the ignores in `crdvet.toml` that do.
    pub comments: Vec<Ignored>,
    pub ignores: Vec<usize>,
    /// Set if the baseline has it, or is to get it.
    pub identity: Option<Identity>,
}

impl Entry {
    pub fn is_ignored(&self) -> bool {
        !self.comments.is_empty() || !self.ignores.is_empty()
    }
}

impl Verdict {
    /// The one meaning of "broken": it is rejected for a fault that the user has not lowered, ignored or
    /// baselined. What depends on a broken object is skipped, so that one mistake gives one message.
    pub fn is_broken(&self) -> bool {
        self.entries.iter().any(|entry| {
            let is_accepted = entry.is_ignored() || entry.identity.is_some();
            entry.is_rejection && entry.diagnostic.severity == Severity::Error && !is_accepted
        })
    }

    /// Whether something real rejects it, whatever the user makes of that.
    pub fn is_rejected(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_rejection)
    }

    pub fn absorb(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.skipped.extend(other.skipped);
    }

    pub fn has_findings(&self) -> bool {
        !self.entries.is_empty()
    }

    /// Adds a key to each finding in the JSON report.
    pub fn tag(&mut self, key: &'static str, value: &serde_json::Value) {
        for entry in &mut self.entries {
            entry.diagnostic.extra.push((key, value.clone()));
        }
    }
}

impl Engine<'_> {
    pub(super) fn verdict(&self, mut findings: Findings, files: &[&File]) -> Verdict {
        let skipped = findings.take_skipped();
        let mut has_overflowed = findings.has_overflowed();
        let findings = findings.into_certain();
        let first = findings
            .first()
            .map_or(At::Nowhere, |first| first.at.clone());
        let (mut entries, mut pointer_bytes) = (Vec::with_capacity(findings.len()), 0);
        for finding in findings {
            pointer_bytes += entries
                .push_mut(self.entry(finding, files))
                .diagnostic
                .pointer_bytes();
            if pointer_bytes > FINDING_BYTES && entries.len() > SHOWN {
                entries.truncate(SHOWN - 1);
                has_overflowed = true;
                break;
            }
        }
        if has_overflowed {
            let mut refusal = Finding::new(
                &INPUT_LIMIT,
                first,
                format!("the input {}", capped::refusal()),
            );
            refusal.help(capped::HELP);
            entries.extend(
                self.runs(INPUT_LIMIT.id)
                    .then(|| self.entry(refusal, files)),
            );
        }
        Verdict { entries, skipped }
    }

    fn entry(&self, finding: Finding, files: &[&File]) -> Entry {
        let rule = finding.rule.id;
        let own = Located::find(&finding.at, files);
        let others: Vec<_> = finding
            .related
            .iter()
            .map(|(at, _)| Located::find(at, files))
            .collect();
        // `collect` would make room for four, which doubles the size of a diagnostic.
        let mut related = Vec::with_capacity(others.len());
        related.extend(
            others
                .iter()
                .zip(&finding.related)
                .filter_map(|(it, (_, label))| {
                    Some(Related {
                        label: label.clone(),
                        place: it.place()?,
                        source: None,
                    })
                }),
        );
        let diagnostic = Diagnostic {
            rule,
            severity: self.level(rule, finding.severity),
            place: own.place(),
            source: None,
            related,
            cause: cause(&own, &others),
            message: finding.message,
            fix: finding.help.as_ref().and_then(|help| help.fix.clone()),
            help: finding.help.map(|help| help.text),
            notes: finding.notes,
            extra: finding.extra,
        };
        let private = PrivateValues::at([&own].into_iter().chain(&others));
        let mut entry = Entry {
            is_rejection: finding.severity == Severity::Error,
            comments: own.comments(rule),
            ignores: self.settings.ignores_of(&diagnostic),
            identity: self.identity_in_baseline(&diagnostic, &own, &others, &private),
            diagnostic,
        };
        private.mask_diagnostic(&mut entry.diagnostic);
        self.add_go_places(&mut entry, &own, &others);
        entry
    }

    /// The entry that the baseline has for the finding, or is to get.
    fn identity_in_baseline(
        &self,
        diagnostic: &Diagnostic,
        own: &Located<'_>,
        others: &[Located<'_>],
        private: &PrivateValues,
    ) -> Option<Identity> {
        let baseline = self.settings.baseline.as_ref()?;
        let file = diagnostic
            .place
            .as_ref()
            .map(|place| baseline.stored_name(&place.file))
            .unwrap_or_default();
        let current = identity(diagnostic.rule, file, own, others, private);
        if baseline.is_being_written || baseline.entries.contains_key(&current) {
            return Some(current);
        }
        let with_secrets = identity_with_secrets(diagnostic.rule, current.file, own, others);
        baseline
            .entries
            .contains_key(&with_secrets)
            .then_some(with_secrets)
    }
}
