//! Runs rules for each Kubernetes version, and turns what they find into diagnostics.
//!
//! A unit calls [`Engine::assess`] to get a [`Verdict`], which has no side effect, so the unit may
//! compare several and drop some. [`Engine::report`] adds a verdict to the run, and
//! [`Engine::finish`] ends the run.

mod baseline;
mod coverage;
mod excerpt;
mod fixes;
mod identity;
mod ledger;
mod origin;
mod overlays;
mod place;
mod private;
mod repeats;
mod traced;
mod unused;
mod verdict;
mod versions;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use excerpt::built_lines;
pub use place::place_of;
pub(crate) use place::range_of;
pub(crate) use verdict::{Verdict, VerdictEntry};

use crate::builds::Sources;
use crate::finding::{Findings, Selection, Severity};
use crate::gosource::GoSource;
use crate::project::{FileRole, Object};
use crate::rules::Context;
use crate::rules::bundle::optional;
use crate::rules::document::mark_placeholders;
use crate::rules::go::conventions;
use crate::settings::{Level, Settings};
use crdvet_base::kube::KubeRange;
use crdvet_base::source::Source;
use crdvet_kube::crd;
use crdvet_yaml::File;
use ledger::Ledger;

pub struct Engine {
    pub(crate) settings: Arc<Settings>,
    source: Arc<dyn Source>,
    selection: Selection,
    pub(crate) go: Arc<GoSource>,
    pub(crate) sources: Arc<Sources>,
    ledger: Mutex<Ledger>,
}

impl Engine {
    pub(crate) fn new(settings: Settings, source: Arc<dyn Source>) -> Self {
        let mut turned_off = rules_turned_off(&settings);
        turned_off.extend(optional::unchosen(&settings.optional_validators));
        if !settings.conventions {
            turned_off.extend(conventions::RULES.iter().map(|rule| rule.id));
        }
        let mut selection = Selection::without(turned_off.into_iter());
        selection.is_reversed = settings.reverses_checks;
        Self {
            go: Arc::new(GoSource::new(source.clone(), settings.source_dir.clone())),
            sources: Arc::new(Sources::new(source.clone())),
            settings: Arc::new(settings),
            source,
            selection,
            ledger: Mutex::default(),
        }
    }

    /// Returns an engine that has reported nothing yet. It shares the settings with this one, and
    /// all that was read of Go source and of kustomizations.
    pub(crate) fn for_another_run(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            source: self.source.clone(),
            selection: self.selection.clone(),
            go: self.go.clone(),
            sources: self.sources.clone(),
            ledger: Mutex::default(),
        }
    }

    /// Whether the rule with that id is turned on.
    pub fn runs(&self, rule: &str) -> bool {
        self.selection.has(rule)
    }

    pub fn targets(&self) -> KubeRange {
        self.settings.targets()
    }

    /// Whether a change to this Go file may change the findings.
    pub fn findings_depend_on_go_file(&self, path: &Path) -> bool {
        self.go.depends_on(path)
    }

    /// Whether a change to this file may change what an overlay is known to cure.
    pub fn overlays_depend_on(&self, path: &Path) -> bool {
        self.sources.depends_on(path)
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns an empty list of findings that knows which rules are turned on.
    pub(crate) fn new_findings(&self) -> Findings {
        Findings::new(self.selection.clone())
    }

    /// Returns an empty list of findings for which these optional validators are turned on too. The
    /// optional rules that the user has chosen are left off, since they run on every bundle anyway.
    pub(crate) fn new_findings_with(&self, validators: &[String]) -> Findings {
        let mut turned_off = rules_turned_off(&self.settings);
        turned_off.extend(optional::unchosen(validators));
        turned_off.extend(optional::unchosen(&[]).filter(|id| self.runs(id)));
        let mut selection = Selection::without(turned_off.into_iter());
        selection.is_reversed = self.settings.reverses_checks;
        Findings::new(selection)
    }

    /// Runs rules to which the Kubernetes version makes no difference. The findings' nodes must be
    /// in `files`.
    pub(crate) fn assess_once(
        &self,
        files: &[&File],
        rules: impl FnOnce(&mut Findings),
    ) -> Verdict {
        let mut findings = self.new_findings();
        rules(&mut findings);
        self.verdict(findings, files)
    }

    /// Runs the rules for each target version, and merges what they find.
    pub(crate) fn assess(
        &self,
        in_bundle: bool,
        files: &[&File],
        rules: impl FnMut(Context, &mut Findings),
    ) -> Verdict {
        self.assess_for(self.targets(), in_bundle, files, rules)
    }

    fn assess_for(
        &self,
        targets: KubeRange,
        in_bundle: bool,
        files: &[&File],
        mut rules: impl FnMut(Context, &mut Findings),
    ) -> Verdict {
        let kube_is_given = self.settings.kube.is_some();
        versions::merge(targets, |kube| {
            let context = Context {
                kube,
                kube_is_given,
                in_bundle,
            };
            self.assess_once(files, |out| rules(context, out))
        })
    }

    /// As [`Self::assess`], for the objects of a file that has this role.
    pub(crate) fn assess_in_role(
        &self,
        role: &FileRole,
        files: &[&File],
        rules: impl FnMut(Context, &mut Findings),
    ) -> Verdict {
        // What a chart renders for some versions says nothing of the others.
        let own_targets = role.built.as_ref().and_then(|built| built.kube);
        let targets = own_targets.unwrap_or(self.targets());
        self.assess_for(targets, !role.is_applied(), files, rules)
    }

    /// As [`Self::assess`], with the object's placeholders marked as unknown. Findings may rest on
    /// `others` too.
    pub(crate) fn assess_object(
        &self,
        object: Object<'_>,
        others: &[Object<'_>],
        rules: impl FnMut(Context, &mut Findings),
    ) -> Verdict {
        self.assess_object_beside(object, others, &[], rules)
    }

    /// As [`Self::assess_object`], with more files that findings may point into.
    pub(crate) fn assess_object_beside(
        &self,
        object: Object<'_>,
        others: &[Object<'_>],
        more_files: &[&File],
        mut rules: impl FnMut(Context, &mut Findings),
    ) -> Verdict {
        let mut files = vec![object.file];
        files.extend(more_files);
        files.extend(others.iter().map(|other| other.file));
        self.assess_in_role(object.role, &files, |context, out| {
            self.mark_unknown_values(object, out);
            if crd::is_generated(object.node) {
                out.go = Some(self.go_behind_file(object));
            }
            rules(context, out);
            // This walks a whole CRD, which matters only if there is a finding that may rest on it.
            if out.mark() > 0 {
                for &other in others {
                    self.mark_unknown_values(other, out);
                }
                self.withhold_uncertain(object, out);
            }
        })
    }

    /// Marks the values that are filled in or decrypted on the way to a cluster.
    pub(crate) fn mark_unknown_values(&self, object: Object<'_>, out: &mut Findings) {
        mark_placeholders(
            object.node,
            object.placeholders(self.settings.allow_variables),
            out,
        );
        if let Some(sops) = object.sops() {
            out.mark_unknown_with_key(sops);
            for value in object.encrypted_values() {
                out.mark_unknown(value);
            }
        }
    }

    /// Returns the severity that the user has given the rule, or else the finding's own.
    fn level(&self, rule: &str, own: Severity) -> Severity {
        match self.settings.levels.get(rule) {
            Some(Level::Error) => Severity::Error,
            Some(Level::Warning) => Severity::Warning,
            Some(Level::Off) | None => own,
        }
    }
}

/// Returns the ids of the rules that the user has turned off.
fn rules_turned_off(settings: &Settings) -> Vec<&'static str> {
    let mut ids = Vec::new();
    for (id, level) in &settings.levels {
        if *level == Level::Off {
            ids.push(*id);
        }
    }
    ids
}
