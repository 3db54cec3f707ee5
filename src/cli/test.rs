//! `crdvet test`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::download_flags::DownloadFlags;
use super::flags::{CheckFlags, read_stdin_once};
use super::policy_flag::PolicyFlag;
use super::stdin::StdinFlag;
use crate::commands::test::{TestRequest, test};

const EXAMPLES: &str = "\
Examples:
  crdvet test .
  crdvet test tests --crds config/crd/bases --coverage
  crdvet test tests --crds config/crd/bases --filter immutable
  crdvet test --valid examples --invalid hack/invalid-examples --crds config/crd
  crdvet test --valid allowed --invalid denied --policies config/policies --coverage";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("output", |output| output.short('o')))]
pub struct Test {
    /// Test suites, folders that hold suites and CRDs, or `-` for standard input
    #[arg(required_unless_present_any = ["valid", "invalid", "stdin_filename"], value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A file, folder, chart archive, URL or bundle image with the CRDs to test
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    #[command(flatten)]
    policies: PolicyFlag,
    /// A folder of resources that must be accepted; each file is a test
    #[arg(long, value_name = "DIR")]
    valid: Vec<PathBuf>,
    /// A folder of resources that must be rejected; each file is a test
    #[arg(long, value_name = "DIR")]
    invalid: Vec<PathBuf>,
    /// Run only the tests that have this text in their name
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// List each CEL rule, and each validation of a policy, that no test made fail
    #[arg(long)]
    coverage: bool,
    /// Fail if the tests make less than this percentage of the CEL rules fail; implies --coverage
    #[arg(long, value_name = "N", value_parser = percentage)]
    fail_under: Option<f64>,
    #[command(flatten)]
    stdin: StdinFlag,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    downloads: DownloadFlags,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("give a number from 0 to 100")
}

impl Test {
    pub fn run(mut self) -> ExitCode {
        self.flags.run(|mut config| {
            if !self.crds.is_empty() {
                config.settings.crds = self.crds;
            }
            self.policies.apply(&mut config.settings);
            config.settings.is_test_run = true;
            self.downloads.apply(&mut config.downloads);
            read_stdin_once(
                self.paths
                    .iter()
                    .chain(&self.valid)
                    .chain(&self.invalid)
                    .chain(&config.settings.crds)
                    .chain(&config.settings.policies),
            )?;
            let source = self.stdin.source(&mut self.paths)?;
            let request = TestRequest {
                paths: self.paths,
                valid: self.valid,
                invalid: self.invalid,
                filter: self.filter,
                coverage: self.coverage,
                fail_under: self.fail_under,
            };
            test(config.into_project(source), &request)
        })
    }
}
