//! What the user has chosen for a run, by flags or in `crdvet.toml`. Reading those is the root
//! package's job.

mod baseline;
mod builds;
mod ignores;
mod patterns;

use std::collections::BTreeMap;
use std::path::PathBuf;

use globset::GlobSet;

pub use baseline::{Baseline, BaselineEntries, BaselineWriter, Identity, Recorded};
pub use builds::{BuildSettings, NamedBuild};
pub use ignores::{Ignore, Ignores};
pub use patterns::Patterns;

use crdvet_base::kube::{KubeRange, KubeVersion};

/// The level that the user gives a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Off,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The Kubernetes versions to check for. It is `None` unless the user chose.
    pub kube: Option<KubeRange>,
    /// Whether those versions were named as releases of OpenShift.
    pub is_openshift: bool,
    /// Whether warnings fail the run.
    pub strict: bool,
    pub verbose: bool,
    pub levels: BTreeMap<&'static str, Level>,
    pub ignores: Ignores,
    pub baseline: Option<Baseline>,

    /// The folder of `crdvet.toml`, where the paths in that file start.
    pub root: PathBuf,
    /// What a walk skips.
    pub exclude: Patterns,
    /// What `--exclude` adds to that. These paths start at the working folder.
    pub excluded_by_flag: Patterns,
    /// What a walk skips as test fixtures.
    pub fixtures: Patterns,
    /// What is never a fixture, whatever is around it.
    pub not_fixtures: Patterns,
    /// Whether each named file is treated as if a walk had found it, as a hook needs.
    pub skip_unrelated: bool,
    /// Where that walk would have started. It is empty for the working folder.
    pub walked_from: PathBuf,

    /// Whether objects of built-in kinds are checked too.
    pub builtin: bool,
    /// The paths, URLs and images of CRDs to check resources against. Their own faults are not
    /// reported.
    pub crds: Vec<PathBuf>,
    /// The files and folders with the admission policies that are applied to each write.
    pub policies: Vec<PathBuf>,
    /// Whether the run only runs tests. Policies then see an object without a namespace as being in
    /// `default`, where any other run takes its namespace as unknown.
    pub is_test_run: bool,
    /// Where to look for a JSON Schema, if a kind has no CRD.
    pub schema_locations: Vec<String>,
    /// The prefixes of the URLs that are fetched if a comment names them as a schema.
    pub allowed_schema_urls: Vec<String>,
    /// Whether `${VAR}` is an unknown value in named files too.
    pub allow_variables: bool,
    /// The groups in which every resource must have a known CRD.
    pub require_crds: GlobSet,
    /// Whether the Go types of generated CRDs must follow the Kubernetes API conventions.
    pub conventions: bool,
    /// Whether to gather the estimated cost of every CEL expression.
    pub explain_cost: bool,
    pub builds: BuildSettings,

    /// The names of the optional validators to run on bundles.
    pub optional_validators: Vec<String>,
    /// What those validators are told, such as `k8s-version`.
    pub optional_values: BTreeMap<String, String>,
    /// The folder that a bundle image was built from. Its files are named as if they were there.
    pub source_dir: Option<PathBuf>,

    /// Whether a finding that two units make is reported only once. Only `check` has units that
    /// overlap.
    pub merges_repeated_findings: bool,
    /// Runs each list of checks from its end. Tests set this, to show that the order makes no
    /// difference.
    pub reverses_checks: bool,
}

impl Settings {
    /// The Kubernetes versions that the run checks for.
    pub fn targets(&self) -> KubeRange {
        self.kube.unwrap_or(KubeVersion::DEFAULT.into())
    }

    /// Tells the baseline of a flag that changes what the rules find in an object.
    pub fn note_flag_in_baseline(&mut self, flag: impl Into<String>) {
        if let Some(baseline) = &mut self.baseline {
            baseline.flags_of_run.push(flag.into());
        }
    }

    /// kubeconform's location `default` has the built-in kinds, for which crdvet needs no schema.
    pub fn set_schema_locations(&mut self, mut locations: Vec<String>) {
        self.builtin |= locations.iter().any(|location| location == "default");
        locations.retain(|location| location != "default");
        self.schema_locations = locations;
    }
}
