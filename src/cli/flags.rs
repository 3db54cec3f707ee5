//! The flags that every check shares.

use std::process::ExitCode;

use super::output;
use crate::config::Settings;
use crate::kube::KubeRange;
use crate::outcome::{Failure, Outcome};
use crate::report::Format;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct CheckFlags {
    /// The Kubernetes version to check for, or a range such as 1.29..1.34 [default: 1.34]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<KubeRange>,
    /// Fail on warnings too
    #[arg(long)]
    pub strict: bool,
    /// The format of the report
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub output: Format,
}

impl CheckFlags {
    /// Runs a check with these settings, reports its outcome and gives the exit status.
    pub fn run(&self, check: impl FnOnce(Settings) -> Result<Outcome, Failure>) -> ExitCode {
        let settings = Settings { kube: self.kube_version, strict: self.strict, ..Settings::default() };
        output::report(self.output, &check(settings).unwrap_or_else(Outcome::from))
    }
}
