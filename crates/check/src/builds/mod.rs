//! Kustomize overlays and Helm charts: building them with the real tools, and leading each finding
//! in what they build back to the line that a person edits.
//!
//! - `plan` chooses what to build, and `run` builds it. Each output becomes a file of the project,
//!   and is checked like any other.
//! - [`Sources`] holds a [`SourceMap`] for each such file and for each pipe. The engine asks it for
//!   the source of a finding's place.
//! - [`kustomize`] and [`helm`] know each tool's files. They read them only to explain a result,
//!   and never to produce one.

mod diagnosis;
mod files;
pub mod helm;
pub mod kustomize;
mod matching;
mod plan;
mod repository;
mod run;
mod snippet;
mod source_map;
mod sources;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use diagnosis::{BuildFault, Diagnosis};
pub use diagnosis::{NotBuilt, NotBuiltReason};
pub(crate) use files::SourceFiles;
pub(crate) use plan::plan_builds;
pub(crate) use run::{Output, run_build, run_build_in_revision};
pub(crate) use snippet::{Snippet, Spot};
pub(crate) use source_map::{SourceMap, Traced};
pub(crate) use sources::Sources;

use crate::project::ProjectFile;
use crdvet_base::build::Tool;
use crdvet_base::failure::Failure;
use crdvet_base::kube::KubeRange;
use crdvet_base::source;

/// One kustomization, or one chart with one choice of values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BuildTarget {
    pub tool: Tool,
    pub folder: PathBuf,
    /// The values files that are laid over a chart's own.
    pub values: Vec<PathBuf>,
}

/// What is known of one run of a tool, whatever came of it.
#[derive(Clone, Debug)]
pub struct BuildInfo {
    pub target: BuildTarget,
    /// This is set if the run has several Kubernetes versions, and this output is for only some.
    pub kube: Option<KubeRange>,
    /// The absolute paths of the files that the output is made from.
    pub inputs: BTreeSet<PathBuf>,
    /// Each `apiVersion` that a chart uses only if the cluster serves it.
    pub probed_apis: BTreeSet<String>,
    /// Whether Helm was kept from checking the values, since a schema refers to a URL.
    pub skips_schemas: bool,
}

pub struct Build {
    pub info: Arc<BuildInfo>,
    pub(crate) result: BuildResult<Arc<ProjectFile>>,
}

pub(crate) enum BuildResult<T> {
    Built(T),
    /// The tool did not build it, for this reason.
    Stopped(Diagnosis),
    /// The tool passed a limit, or could not be started.
    Incomplete(Failure),
}

impl<T> BuildResult<T> {
    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> BuildResult<U> {
        match self {
            Self::Built(output) => BuildResult::Built(change(output)),
            Self::Stopped(diagnosis) => BuildResult::Stopped(diagnosis),
            Self::Incomplete(failure) => BuildResult::Incomplete(failure),
        }
    }
}

impl Build {
    /// Returns the file that holds what was built.
    pub fn output(&self) -> Option<&Arc<ProjectFile>> {
        match &self.result {
            BuildResult::Built(file) => Some(file),
            BuildResult::Stopped(_) | BuildResult::Incomplete(_) => None,
        }
    }
}

impl BuildTarget {
    /// Names the target as in `config/default` or `chart with chart/ci/ha-values.yaml`.
    pub fn name(&self) -> String {
        let mut name = source::display(&self.folder);
        for (position, values) in self.values.iter().enumerate() {
            name += if position == 0 { " with " } else { " and " };
            name += &source::display(values);
        }
        name
    }
}

impl BuildInfo {
    fn of(target: &BuildTarget) -> Self {
        Self {
            target: target.clone(),
            kube: None,
            inputs: BTreeSet::new(),
            probed_apis: BTreeSet::new(),
            skips_schemas: false,
        }
    }

    pub fn name(&self) -> String {
        match self.kube {
            Some(kube) => format!("{} for Kubernetes {kube}", self.target.name()),
            None => self.target.name(),
        }
    }
}
