//! Reads `crdvet.toml` and the baseline, and makes a project with the settings of a run.

pub mod baseline;
pub mod file;

use std::path::PathBuf;
use std::sync::Arc;

use crdvet_base::source::Source;
use crdvet_check::Project;
use crdvet_check::settings::Settings;
use crdvet_io::{Network, fetch};

#[derive(Clone, Default)]
pub struct Config {
    /// What the checks need to know.
    pub settings: Settings,
    /// How to download files and pull images.
    pub downloads: fetch::Options,
    /// The baseline that `crdvet.toml` names.
    pub baseline_path: Option<PathBuf>,
}

impl Config {
    /// Makes an empty project that reads its files from `source`.
    pub fn into_project(self, source: impl Source + 'static) -> Project {
        Project::new(
            self.settings,
            Arc::new(source),
            Arc::new(Network::new(self.downloads)),
        )
    }
}

impl From<Settings> for Config {
    fn from(settings: Settings) -> Self {
        Self {
            settings,
            ..Self::default()
        }
    }
}
