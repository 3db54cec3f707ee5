//! What the checks may ask of Kustomize and Helm.
//!
//! `crdvet-io` implements [`Builder`] by running the user's own programs, since their output is
//! what gets applied.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::failure::Failure;
use crate::kube::KubeVersion;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Kustomize,
    Helm,
}

impl Tool {
    /// The name of the program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kustomize => "kustomize",
            Self::Helm => "helm",
        }
    }

    /// What the tool builds, as messages call it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Kustomize => "kustomization",
            Self::Helm => "chart",
        }
    }
}

/// What a build may do only if the user allows it, because the files under check would choose what
/// is fetched or run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Remote,
    Plugins,
    HelmCharts,
}

impl Permission {
    pub const ALL: [Self; 3] = [Self::Remote, Self::Plugins, Self::HelmCharts];

    /// The word that `--allow-build` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Remote => "remote",
            Self::Plugins => "plugins",
            Self::HelmCharts => "helm-charts",
        }
    }
}

/// The contents of files, by their absolute paths.
pub type FileCopies = BTreeMap<PathBuf, Vec<u8>>;

pub struct BuildRequest<'r> {
    /// The folder of the kustomization or the chart.
    pub folder: &'r Path,
    pub options: ToolOptions<'r>,
    /// If this is set, the build runs in a temporary folder that has only these files.
    pub copies: Option<&'r FileCopies>,
}

pub enum ToolOptions<'r> {
    Kustomize(KustomizeOptions<'r>),
    Helm(HelmOptions<'r>),
}

pub struct KustomizeOptions<'r> {
    pub permissions: &'r [Permission],
    /// Whether a kustomization may load a file from outside its own folder.
    pub loads_any_file: bool,
}

pub struct HelmOptions<'r> {
    pub kube: KubeVersion,
    /// What `.Capabilities.APIVersions` is to have, as in `policy/v1/PodDisruptionBudget`.
    pub api_versions: &'r [String],
    /// The values files to lay over the chart's own. A later one wins.
    pub values: &'r [PathBuf],
    pub skips_schemas: bool,
    /// Whether Helm prints what it rendered even if that is not YAML.
    pub prints_invalid_output: bool,
}

pub enum BuildReply {
    Built(Vec<u8>),
    /// The tool ended with an error.
    Rejected {
        stdout: Vec<u8>,
        stderr: String,
    },
    ToolMissing,
}

pub trait Builder: Send + Sync {
    /// Fails only if the tool could not give a verdict, as when it passes a limit.
    fn build(&self, request: &BuildRequest<'_>) -> Result<BuildReply, Failure>;
}
