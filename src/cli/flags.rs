//! The flags that every check shares.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use globset::{Glob, GlobSet};

use super::output;
use super::pull_flags::GoSwitch;
use crate::config::file::{self, Vocabulary};
use crate::config::{Baseline, Patterns, Settings};
use crate::finding::Outcome;
use crate::report::Format;
use crate::rules;
use crdvet_base::failure::Failure;
use crdvet_base::kube::KubeRange;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct CheckFlags {
    /// The Kubernetes version to check for, `master` for the newest, or a range such as 1.29..1.34 [default: 1.34]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<KubeRange>,
    /// Fail on warnings too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub strict: Option<bool>,
    /// Skip the paths that match, as well as those that crdvet.toml excludes
    #[arg(long, value_name = "GLOB", value_parser = Patterns::glob)]
    pub exclude: Vec<Glob>,
    /// Hide the findings that this file records
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Record today's findings in this file, for `--baseline`
    #[arg(long, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,
    /// List each input that was skipped, with the reason
    #[arg(long, go_switch())]
    pub verbose: bool,
    /// The format of the report
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub output: Format,
    /// Write the report in that format to a file, and keep the text on standard output
    #[arg(long, value_name = "FILE")]
    pub output_file: Option<PathBuf>,
    /// The settings to read [default: the nearest crdvet.toml, from the working folder upward]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Read no crdvet.toml
    #[arg(long, conflicts_with = "config")]
    pub no_config: bool,
}

impl CheckFlags {
    /// Runs a check with the settings of the file and of these flags, reports its outcome and gives the exit status.
    pub fn run(&self, check: impl FnOnce(Settings) -> Result<Outcome, Failure>) -> ExitCode {
        let outcome = self
            .settings()
            .and_then(check)
            .unwrap_or_else(Outcome::from);
        output::report(self.output, self.output_file.as_deref(), outcome)
    }

    pub fn settings(&self) -> Result<Settings, Failure> {
        let vocabulary = || Vocabulary {
            rules: rules::all()
                .map(|rule| rule.id)
                .chain(rules::RETIRED.iter().copied())
                .collect(),
            optional_validators: rules::bundle::optional::VALIDATORS
                .iter()
                .map(|it| it.name)
                .collect(),
        };
        let path = if self.no_config {
            None
        } else {
            self.config.clone().or_else(file::find)
        };
        let stored = path
            .map(|path| file::load(&path, &vocabulary()))
            .transpose()?
            .unwrap_or_default();
        let baseline = self
            .write_baseline
            .as_ref()
            .or(self.baseline.as_ref())
            .or(stored.baseline_path.as_ref());
        let excluded = GlobSet::new(&self.exclude)
            .map_err(|error| Failure::new(format!("`--exclude`: {error}")))?;
        let mut settings = Settings {
            baseline: baseline
                .map(|path| Baseline::load(path.clone(), self.write_baseline.is_some()))
                .transpose()?,
            excluded_by_flag: Patterns::new(excluded),
            verbose: self.verbose,
            kube: self.kube_version.or(stored.kube),
            strict: self.strict.unwrap_or(stored.strict),
            ..stored
        };
        if let Some(kube) = self.kube_version {
            settings.note_flag_in_baseline(format!("--kube-version {kube}"));
        }
        Ok(settings)
    }
}

pub fn read_stdin_once<'p>(paths: impl Iterator<Item = &'p PathBuf>) -> Result<(), Failure> {
    match paths.filter(|path| path.as_os_str() == "-").count() {
        0 | 1 => Ok(()),
        _ => Err(Failure::new("standard input can be read only once")),
    }
}
