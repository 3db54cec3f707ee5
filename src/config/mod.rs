//! The settings of a run.

mod baseline;
pub mod file;
mod filter;
mod ignores;

use std::collections::BTreeMap;
use std::path::PathBuf;

use globset::GlobSet;

pub use baseline::{Baseline, Identity, Recorded};
pub use filter::{Level, Patterns};
use ignores::{Ignore, Ignores};

use crdvet_base::kube::KubeRange;
use crdvet_io::fetch;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// None unless the user chose.
    pub kube: Option<KubeRange>,
    pub strict: bool,
    /// The folder of `crdvet.toml`, where the paths in `exclude` and `ignores` start.
    pub root: PathBuf,
    /// What a walk skips.
    pub exclude: Patterns,
    /// The same, from the working folder.
    pub excluded_by_flag: Patterns,
    /// What a walk skips as test fixtures, and what it does not whatever is around it.
    pub fixtures: Patterns,
    pub not_fixtures: Patterns,
    /// The baseline that `crdvet.toml` names, and the one that was loaded.
    pub baseline_path: Option<PathBuf>,
    pub baseline: Option<Baseline>,
    pub verbose: bool,
    /// Whether `lint` checks built-in kinds too.
    pub builtin: bool,
    pub levels: BTreeMap<&'static str, Level>,
    pub ignores: Ignores,
    /// CRDs to check resources against: paths, URLs and images. Their own faults are not reported.
    pub crds: Vec<PathBuf>,
    /// Where to look for a JSON Schema, if a kind has no CRD.
    pub schema_locations: Vec<String>,
    pub downloads: fetch::Options,
    /// Whether `${VAR}` is an unknown value in named files too.
    pub allow_variables: bool,
    /// The groups in which every resource must have a known CRD.
    pub require_crds: GlobSet,
    /// Treat each named file as if it had been walked, and pass if nothing is left.
    pub skip_unrelated: bool,
    /// Where that walk would have started. Empty for the working folder.
    pub walked_from: PathBuf,
    /// The names of the optional validators to run on bundles.
    pub optional_validators: Vec<String>,
    /// What those are told, such as `k8s-version`.
    pub optional_values: BTreeMap<String, String>,
    /// Gather the estimated cost of every CEL expression.
    pub explain_cost: bool,
}

impl Settings {
    /// Tells the baseline of a flag that changes what the rules find in an object.
    pub fn note_flag_in_baseline(&mut self, flag: impl Into<String>) {
        if let Some(baseline) = &mut self.baseline {
            baseline.flags_of_run.push(flag.into());
        }
    }

    /// kubeconform's `default` has the built-in kinds, for which crdvet needs no schema.
    pub fn set_schema_locations(&mut self, locations: Vec<String>) {
        self.builtin |= locations.iter().any(|location| location == "default");
        self.schema_locations = locations
            .into_iter()
            .filter(|location| location != "default")
            .collect();
    }
}
