//! The flags that every check shares.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use globset::{Glob, GlobSet};

use super::output;
use super::pull_flags::GoSwitch;
use crate::config::{Config, baseline, file};
use crate::report::Format;
use crdvet_base::failure::Failure;
use crdvet_base::kube::KubeRange;
use crdvet_check::bundle::openshift;
use crdvet_check::finding::Outcome;
use crdvet_check::settings::Patterns;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct CheckFlags {
    /// The Kubernetes version to check for, `master` for the newest, or a range such as 1.29..1.34
    /// [default: 1.34]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<KubeRange>,
    /// The OpenShift release to check for, such as 4.18, or a range; it stands for its Kubernetes version
    #[arg(long, value_name = "VERSION", value_parser = openshift::parse_target, conflicts_with = "kube_version")]
    pub openshift_version: Option<KubeRange>,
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
    /// Whether the command checks built-in kinds unless it is told not to.
    #[arg(skip)]
    pub checks_built_in_kinds: bool,
}

impl CheckFlags {
    /// Runs a check with the configuration of the file and of these flags, reports its outcome, and
    /// returns the exit status.
    pub fn run(&self, check: impl FnOnce(Config) -> Result<Outcome, Failure>) -> ExitCode {
        let outcome = self
            .load_config()
            .and_then(check)
            .unwrap_or_else(Outcome::from);
        self.report(outcome)
    }

    pub fn report(&self, mut outcome: Outcome) -> ExitCode {
        outcome.offers_baseline = self.write_baseline.is_none();
        output::report(self.output, self.output_file.as_deref(), outcome)
    }

    pub fn load_config(&self) -> Result<Config, Failure> {
        let mut config = Config::default();
        config.settings.builtin = self.checks_built_in_kinds;
        if !self.no_config
            && let Some(path) = self.config.clone().or_else(file::find)
        {
            config = file::load(&path, self.checks_built_in_kinds)?;
        }

        let settings = &mut config.settings;
        if let Some(path) = &self.write_baseline {
            settings.baseline = Some(baseline::load_for_writing(path)?);
        } else if let Some(path) = self.baseline.as_ref().or(config.baseline_path.as_ref()) {
            settings.baseline = Some(baseline::load(path)?);
        }
        let excluded = GlobSet::new(&self.exclude)
            .map_err(|error| Failure::new(format!("`--exclude`: {error}")))?;
        settings.excluded_by_flag = Patterns::new(excluded);
        settings.verbose = self.verbose;
        settings.strict = self.strict.unwrap_or(settings.strict);
        if let Some(kube) = self.kube_version.or(self.openshift_version) {
            settings.kube = Some(kube);
            settings.is_openshift = self.openshift_version.is_some();
            if settings.is_openshift {
                settings.note_flag_in_baseline("--openshift-version");
            }
            settings.note_flag_in_baseline(format!("--kube-version {kube}"));
        }
        Ok(config)
    }
}

/// Fails if more than one of the paths is `-`.
pub fn read_stdin_once<'p>(paths: impl Iterator<Item = &'p PathBuf>) -> Result<(), Failure> {
    if paths.filter(|path| path.as_os_str() == "-").count() > 1 {
        return Err(Failure::new("standard input can be read only once"));
    }
    Ok(())
}
