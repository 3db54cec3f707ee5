//! All that a unit or a whole run found, ready for any report.

use std::collections::BTreeSet;

use super::{
    BuildSummary, CrdChange, Diagnostic, SchemaCost, Severity, Skip, Skipped, UnitSummary,
};
use crate::suite::{Coverage, Tests};
use crdvet_base::failure::Failure;
use crdvet_base::masking::mask_urls;
use crdvet_kube::admit::RulesNotRun;

#[derive(Debug, Default)]
pub struct Outcome {
    pub diagnostics: Vec<Diagnostic>,
    /// Why the check, or a part of it, could not be done.
    pub failures: Vec<Failure>,
    /// Things that are worth knowing, and are no fault. They go to standard error.
    pub notes: Vec<String>,
    pub counts: Counts,
    pub skipped: Vec<Skipped>,
    pub rules_not_run: RulesNotRun,
    /// The built-in kinds that were met, and for whose values crdvet has no rules.
    pub kinds_checked_for_structure: BTreeSet<String>,

    pub builds: Vec<BuildSummary>,
    pub bundles: Vec<UnitSummary>,
    pub catalogs: Vec<UnitSummary>,
    pub crd_changes: Vec<CrdChange>,
    /// These are gathered only for `--explain-cost`.
    pub costs: Vec<SchemaCost>,
    /// This is set if the run looked for tests.
    pub tests: Option<Tests>,
    pub coverage: Option<Box<Coverage>>,

    /// The answer to the question that the run was asked, with which the text report starts.
    pub headline: Option<String>,
    /// What a command adds to its report.
    pub sections: Vec<Section>,
    /// What a command could have checked with another flag. Each is a phrase that names the flag.
    pub gaps: Vec<String>,
    /// Whether the run is only about tests, so that its summary speaks of nothing else.
    pub is_test_run: bool,
    /// Whether the command has `--fix`, so that its summary may name that flag.
    pub offers_fixes: bool,
    /// Whether the run could write a baseline and does not, so that its summary may name that flag.
    pub offers_baseline: bool,
    /// Whether warnings fail the run.
    pub strict: bool,
    /// Whether standard error lists each skip.
    pub verbose: bool,
}

#[derive(Debug, Default)]
pub struct Counts {
    /// The files in which something was checked. This is set when the run ends.
    pub files: usize,
    /// The Go files whose types were checked. This is set when the run ends.
    pub go_files: usize,
    pub catalogs: usize,
    pub bundles: usize,
    pub crds: usize,
    pub resources: usize,
    /// The Kustomize patches that were checked by themselves.
    pub patches: usize,
    /// How many of the resources had an old object.
    pub updates: usize,
    /// How many of the resources the old CRD accepts, and the new one rejects or prunes.
    pub broken_by_upgrade: usize,
    /// How many of the resources the old CRD already rejects.
    pub broken_before_upgrade: usize,
    /// This includes the errors past the limit on findings, which are not among the diagnostics.
    pub errors: usize,
    pub warnings: usize,
    /// The findings that `--fix` has removed.
    pub fixed: usize,
    /// The findings that an ignore hides.
    pub ignored: usize,
    /// The findings that the baseline hides.
    pub baselined: usize,
    /// The skipped objects that `--builtin` would check.
    pub unchecked_builtins: usize,
    /// The errors that were not reported, since an overlay may cure them.
    pub curable: usize,
    /// The edges of catalogs that were not checked, for lack of their bundles.
    pub unchecked_upgrades: usize,
}

#[derive(Debug)]
pub struct Section {
    /// Its key in the JSON report.
    pub key: &'static str,
    pub json: serde_json::Value,
    /// The lines that come before the text report's summary.
    pub text: String,
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self {
            failures: vec![failure],
            ..Self::default()
        }
    }
}

impl Counts {
    pub fn add_finding(&mut self, severity: Severity) {
        match severity {
            Severity::Error => self.errors += 1,
            Severity::Warning => self.warnings += 1,
        }
    }

    fn absorb(&mut self, other: &Self) {
        self.catalogs += other.catalogs;
        self.bundles += other.bundles;
        self.crds += other.crds;
        self.resources += other.resources;
        self.patches += other.patches;
        self.curable += other.curable;
        self.updates += other.updates;
        self.broken_by_upgrade += other.broken_by_upgrade;
        self.broken_before_upgrade += other.broken_before_upgrade;
        self.errors += other.errors;
        self.warnings += other.warnings;
        self.ignored += other.ignored;
        self.baselined += other.baselined;
        self.unchecked_builtins += other.unchecked_builtins;
        self.unchecked_upgrades += other.unchecked_upgrades;
    }
}

impl Outcome {
    pub fn join(parts: Vec<Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.absorb(part);
        }
        whole
    }

    pub fn absorb(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        self.failures.extend(other.failures);
        self.notes.extend(other.notes);
        self.counts.absorb(&other.counts);
        self.skipped.extend(other.skipped);
        self.rules_not_run.absorb(other.rules_not_run);
        self.kinds_checked_for_structure
            .extend(other.kinds_checked_for_structure);
        self.builds.extend(other.builds);
        self.bundles.extend(other.bundles);
        self.catalogs.extend(other.catalogs);
        self.crd_changes.extend(other.crd_changes);
        self.costs.extend(other.costs);
        if let Some(tests) = other.tests {
            let all_tests = self.tests.get_or_insert_default();
            all_tests.results.extend(tests.results);
            all_tests.filtered_out += tests.filtered_out;
        }
        if other.coverage.is_some() {
            self.coverage = other.coverage;
        }
        self.sections.extend(other.sections);
        self.gaps.extend(other.gaps);
    }

    pub fn skip_file(&mut self, why: Skip, name: &str) {
        self.skipped.push(Skipped::file(why, name));
    }

    /// Masks the password and the query of each URL outside the diagnostics, whose own are masked
    /// already. Any argument may turn out to be a URL, and any message may quote an argument.
    pub fn mask_urls(&mut self) {
        for failure in &mut self.failures {
            failure.mask_urls();
        }
        for note in &mut self.notes {
            mask_urls(note);
        }
        for section in &mut self.sections {
            mask_urls(&mut section.text);
            mask_urls_in_json(&mut section.json);
        }
        for skipped in &mut self.skipped {
            let mut file = skipped.file.to_string();
            mask_urls(&mut file);
            skipped.file = file.into();
        }
    }

    pub fn passed(&self) -> bool {
        self.exit_status() == 0
    }

    /// Returns 0 if no error was found, 1 if some were, and 2 if the check could not be done.
    pub fn exit_status(&self) -> u8 {
        if !self.failures.is_empty() {
            2
        } else if self.counts.errors > 0 || (self.strict && self.counts.warnings > 0) {
            1
        } else {
            0
        }
    }
}

fn mask_urls_in_json(json: &mut serde_json::Value) {
    match json {
        serde_json::Value::String(text) => mask_urls(text),
        serde_json::Value::Array(items) => {
            for item in items {
                mask_urls_in_json(item);
            }
        }
        serde_json::Value::Object(fields) => {
            for field in fields.values_mut() {
                mask_urls_in_json(field);
            }
        }
        _ => {}
    }
}
