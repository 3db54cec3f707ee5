//! Runs the rules that are turned on, for each Kubernetes version, and turns their findings into diagnostics.

mod baseline;
mod bundle;
mod catalog;
mod cost;
mod coverage;
mod excerpt;
mod identity;
mod ledger;
mod objects;
mod origin;
mod place;
mod private;
mod suite;
mod together;
mod unused;
mod verdict;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use bundle::Faultless;
pub use cost::measure_costs;
pub use place::place_of;
pub use verdict::Verdict;

use crate::config::{Level, Settings};
use crate::finding::{Families, Findings, Selection, Severity};
use crate::gosource::GoSource;
use crate::rules::bundle::optional;
use crate::rules::{self, Context};
use crdvet_base::kube::{KubeRange, KubeVersion, describe_versions};
use crdvet_kube::crd::Crd;
use crdvet_yaml::File;
use ledger::Ledger;
use verdict::Entry;

/// One for a run. `assess` has no side effect, `report` adds a verdict to the run, and `finish` ends it.
pub struct Engine<'s> {
    pub settings: &'s Settings,
    selection: Selection,
    /// The rules that the command can report. An ignore of any other is not this run's business.
    subjects: Vec<Families>,
    ledger: Mutex<Ledger>,
    go: Option<GoSource<'s>>,
}

impl<'s> Engine<'s> {
    pub fn new(settings: &'s Settings, subjects: &[Families]) -> Self {
        let off = settings
            .levels
            .iter()
            .filter(|(_, level)| **level == Level::Off)
            .map(|(id, _)| *id);
        let selection =
            Selection::without(off.chain(optional::unchosen(&settings.optional_validators)));
        let subjects = [&[rules::FILES], subjects].concat();
        Self {
            settings,
            selection,
            subjects,
            ledger: Mutex::default(),
            go: None,
        }
    }

    pub fn runs(&self, rule: &str) -> bool {
        self.selection.has(rule)
    }

    pub fn targets(&self) -> KubeRange {
        self.settings.kube.unwrap_or(KubeVersion::DEFAULT.into())
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For rules to which the Kubernetes version makes no difference. The findings' nodes must be in `files`.
    pub fn assess_once(&self, files: &[&File], rules: impl FnOnce(&mut Findings)) -> Verdict {
        let mut findings = self.findings();
        rules(&mut findings);
        self.verdict(findings, files)
    }

    /// For a verdict alone, so the one slow rule that only ever warns does not run.
    fn rejections(&self, crd: &Crd<'_>, context: Context) -> Findings {
        let mut findings = Findings::new(
            self.selection
                .also_without(rules::crd::CEL_UNGUARDED_FIELD.id),
        );
        rules::crd::check(crd, context, &mut findings);
        findings
    }

    fn findings(&self) -> Findings {
        Findings::new(self.selection.clone())
    }

    /// Runs the rules for each target version, and merges what they find.
    pub fn assess(
        &self,
        in_bundle: bool,
        files: &[&File],
        mut rules: impl FnMut(Context, &mut Findings),
    ) -> Verdict {
        let (range, kube_is_given) = (self.targets(), self.settings.kube.is_some());
        let mut run = |kube| {
            self.assess_once(files, |out| {
                rules(
                    Context {
                        kube,
                        kube_is_given,
                        in_bundle,
                    },
                    out,
                )
            })
        };
        if range.oldest() == range.newest() {
            return run(range.newest());
        }
        let mut merged: Vec<(Entry, Vec<KubeVersion>)> = Vec::new();
        let mut positions = HashMap::new();
        let mut skipped = Vec::new();
        // Newest first, so that where the help differs it is the newest version's.
        for kube in range.versions().rev() {
            let verdict = run(kube);
            // What parses is the same for every version.
            skipped = verdict.skipped;
            for entry in verdict.entries {
                let found = &entry.diagnostic;
                let identity = (
                    found.rule,
                    entry.is_rejection,
                    found.message.clone(),
                    found.place.clone(),
                );
                let position = *positions.entry(identity).or_insert(merged.len());
                match merged.get_mut(position) {
                    Some((_, versions)) if versions.first() == Some(&kube) => {}
                    Some((_, versions)) => versions.insert(0, kube),
                    None => merged.push((entry, vec![kube])),
                }
            }
        }
        let name_versions = |(mut entry, versions): (Entry, Vec<KubeVersion>)| {
            if versions.len() < range.versions().count() {
                let verb = if entry.is_rejection {
                    "rejected by"
                } else {
                    "on"
                };
                entry.diagnostic.message += &format!(" ({verb} {})", describe_versions(&versions));
            }
            entry.diagnostic.extra.push((
                "kubeVersions",
                versions.iter().map(ToString::to_string).collect(),
            ));
            entry
        };
        Verdict {
            entries: merged.into_iter().map(name_versions).collect(),
            skipped,
        }
    }

    fn level(&self, rule: &str, own: Severity) -> Severity {
        match self.settings.levels.get(rule) {
            Some(Level::Error) => Severity::Error,
            Some(Level::Warning) => Severity::Warning,
            Some(Level::Off) | None => own,
        }
    }

    /// With each list of checks run from its end.
    #[cfg(test)]
    pub fn reversed(mut self) -> Self {
        self.selection.is_reversed = true;
        self
    }
}
