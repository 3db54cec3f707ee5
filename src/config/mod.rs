//! The settings of a run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use globset::GlobSet;

use crate::kube::KubeRange;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// None unless the user chose.
    pub kube: Option<KubeRange>,
    pub strict: bool,
    /// CRDs to check resources against. Their own faults are not reported.
    pub crds: Vec<PathBuf>,
    /// The groups in which every resource must have a known CRD.
    pub require_crds: GlobSet,
    /// Treat each named file as if it had been walked, and pass if nothing is left.
    pub skip_unrelated: bool,
    /// The names of the optional validators to run on bundles.
    pub optional_validators: Vec<String>,
    /// What those are told, such as `k8s-version`.
    pub optional_values: BTreeMap<String, String>,
    /// Gather the estimated cost of every CEL expression.
    pub explain_cost: bool,
}
