//! What units have to tell beside their findings. The root package makes the sections of a report
//! from these.

use super::Outcome;
use crate::builds::NotBuilt;
use crdvet_base::build::Tool;
use crdvet_base::kube::KubeVersion;

/// The verdict on one bundle or catalog.
#[derive(Debug)]
pub struct UnitSummary {
    pub name: String,
    pub errors: usize,
    pub warnings: usize,
    /// The exit status that a run of this unit alone would have.
    pub exit_status: u8,
}

impl UnitSummary {
    pub(crate) fn of(name: String, outcome: &Outcome) -> Self {
        Self {
            name,
            errors: outcome.counts.errors,
            warnings: outcome.counts.warnings,
            exit_status: outcome.exit_status(),
        }
    }
}

/// What became of one kustomization, or of one chart with one choice of values.
#[derive(Debug)]
pub struct BuildSummary {
    pub tool: Tool,
    /// The folder, as reports show it.
    pub path: String,
    /// The values files that were laid over a chart's own.
    pub values: Vec<String>,
    /// The folder, with the values files and the Kubernetes versions if there are any.
    pub name: String,
    pub status: BuildStatus,
}

#[derive(Debug)]
pub enum BuildStatus {
    Built,
    /// A finding or a failure says why.
    Failed,
    NotBuilt(NotBuilt),
}

/// What became of one copy of a CRD between two releases.
#[derive(Debug)]
pub struct CrdChange {
    /// A CRD whose plural changed goes by its old name.
    pub name: String,
    pub fate: CrdFate,
}

/// Of the fates of a CRD's copies, the greatest is the CRD's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CrdFate {
    Added,
    Unchanged,
    Removed,
    ChangedSafely,
    /// Ignores and the baseline may hide those findings.
    ChangedWithFindings,
    /// One side is not valid, so the comparison may have missed anything.
    ChangedAndInvalid,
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
    /// This is `rule` or `messageExpression`.
    pub key: &'static str,
    pub source: String,
    pub line: Option<usize>,
    pub pointer: Option<String>,
    /// The cost of one run.
    pub cost: u64,
    /// How often the expression may run for one resource.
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
