//! All that a run found, ready for any report.

use super::{Diagnostic, Severity, Skip, Skipped};
use crate::suite::Tests;
use crdvet_base::failure::Failure;
use crdvet_base::kube::KubeVersion;
use crdvet_base::masking::mask_urls;
use crdvet_kube::admit::RulesNotRun;

#[derive(Debug, Default)]
pub struct Outcome {
    pub diagnostics: Vec<Diagnostic>,
    /// Why the check, or a part of it, could not be done.
    pub failures: Vec<Failure>,
    /// For standard error: things worth knowing that are no fault.
    pub notes: Vec<String>,
    pub counts: Counts,
    pub skipped: Vec<Skipped>,
    pub rules_not_run: RulesNotRun,
    /// Gathered only for `--explain-cost`.
    pub costs: Vec<SchemaCost>,
    /// Set by `test`, on the outcome of the whole run.
    pub tests: Option<Tests>,
    /// What a command adds to its report.
    pub sections: Vec<Section>,
    /// Whether warnings fail the run.
    pub strict: bool,
    /// Whether standard error lists each skip.
    pub verbose: bool,
}

#[derive(Debug, Default)]
pub struct Counts {
    /// Those in which something was checked. It is set when the run ends.
    pub files: usize,
    pub catalogs: usize,
    pub bundles: usize,
    pub crds: usize,
    pub resources: usize,
    /// Those past the limit on findings too, which are not among the diagnostics.
    pub errors: usize,
    pub warnings: usize,
    /// The findings that ignores and the baseline hide.
    pub ignored: usize,
    pub baselined: usize,
    /// Of the skipped objects, those that `--builtin` would check.
    pub unchecked_builtins: usize,
}

#[derive(Debug)]
pub struct Section {
    /// Its key in the JSON report.
    pub key: &'static str,
    pub json: serde_json::Value,
    /// Lines that come before the text report's summary.
    pub text: String,
}

/// The estimated cost of the CEL expressions in one version of a CRD.
#[derive(Debug)]
pub struct SchemaCost {
    pub file: String,
    pub crd: String,
    pub version: String,
    pub kube: KubeVersion,
    pub budget: u64,
    pub expressions: Vec<ExpressionCost>,
}

#[derive(Debug)]
pub struct ExpressionCost {
    /// The path of the field that has the rule.
    pub field: String,
    /// `rule` or `messageExpression`.
    pub key: &'static str,
    pub source: String,
    pub line: Option<usize>,
    pub pointer: Option<String>,
    /// Of one run.
    pub cost: u64,
    pub runs: u64,
    pub budget: u64,
}

impl SchemaCost {
    pub fn total(&self) -> u64 {
        self.expressions
            .iter()
            .map(ExpressionCost::total)
            .fold(0, u64::saturating_add)
    }
}

impl ExpressionCost {
    pub fn total(&self) -> u64 {
        self.cost.saturating_mul(self.runs)
    }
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
    pub fn tally(&mut self, severity: Severity) {
        *if severity == Severity::Error {
            &mut self.errors
        } else {
            &mut self.warnings
        } += 1;
    }
}

impl Outcome {
    pub fn join(parts: Vec<Self>) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.absorb(part));
        whole
    }

    pub fn absorb(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        self.failures.extend(other.failures);
        self.notes.extend(other.notes);
        self.skipped.extend(other.skipped);
        self.rules_not_run.absorb(other.rules_not_run);
        self.costs.extend(other.costs);
        self.sections.extend(other.sections);
        let (total, part) = (&mut self.counts, other.counts);
        total.catalogs += part.catalogs;
        total.bundles += part.bundles;
        total.crds += part.crds;
        total.resources += part.resources;
        total.errors += part.errors;
        total.warnings += part.warnings;
        total.unchecked_builtins += part.unchecked_builtins;
        total.ignored += part.ignored;
        total.baselined += part.baselined;
    }

    pub fn skip_file(&mut self, why: Skip, name: &str) {
        self.skipped.push(Skipped::file(why, name));
    }

    /// Masks the password and the query of each URL outside the diagnostics, whose own are masked already.
    /// Any argument may turn out to be a URL, and any message may quote an argument.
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

    /// 0: no error found. 1: errors found. 2: the check could not be done.
    pub fn exit_status(&self) -> u8 {
        let has_faults = self.counts.errors > 0 || self.strict && self.counts.warnings > 0;
        if self.failures.is_empty() {
            has_faults.into()
        } else {
            2
        }
    }
}

fn mask_urls_in_json(json: &mut serde_json::Value) {
    match json {
        serde_json::Value::String(text) => mask_urls(text),
        serde_json::Value::Array(items) => items.iter_mut().for_each(mask_urls_in_json),
        serde_json::Value::Object(fields) => fields.values_mut().for_each(mask_urls_in_json),
        _ => {}
    }
}
