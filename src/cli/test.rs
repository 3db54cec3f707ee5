//! `crdvet test`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::download_flags::DownloadFlags;
use super::flags::{CheckFlags, read_stdin_once};
use super::stdin::StdinFlag;
use crate::commands::test::{Request, SUBJECTS, test};
use crate::engine::Engine;
use crdvet_io::DISK;

const EXAMPLES: &str = "\
Examples:
  crdvet test .
  crdvet test tests --crds config/crd/bases --coverage
  crdvet test tests --crds config/crd/bases --filter immutable
  crdvet test --valid examples --invalid hack/invalid-examples --crds config/crd";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("output", |output| output.short('o')))]
pub struct Test {
    /// Test suites, folders that hold suites and CRDs, or `-` for standard input
    #[arg(required_unless_present_any = ["valid", "invalid", "stdin_filename"], value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A file, folder, chart archive, URL or bundle image with the CRDs to test
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// A folder of resources that must be accepted; each file is a test
    #[arg(long, value_name = "DIR")]
    valid: Vec<PathBuf>,
    /// A folder of resources that must be rejected; each file is a test
    #[arg(long, value_name = "DIR")]
    invalid: Vec<PathBuf>,
    /// Run only the tests that have this text in their name
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// List each CEL rule that no test made fail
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
    pub fn run(self) -> ExitCode {
        let Self {
            mut paths,
            crds,
            valid,
            invalid,
            filter,
            coverage,
            fail_under,
            stdin,
            flags,
            downloads,
        } = self;
        flags.run(|mut settings| {
            if !crds.is_empty() {
                settings.crds = crds;
            }
            downloads.apply(&mut settings);
            read_stdin_once(
                paths
                    .iter()
                    .chain(&valid)
                    .chain(&invalid)
                    .chain(&settings.crds),
            )?;
            let source = stdin.source(&mut paths)?;
            let request = Request {
                paths,
                valid,
                invalid,
                filter,
                coverage,
                fail_under,
            };
            test(
                &source,
                &request,
                &Engine::new(&settings, SUBJECTS).reading_go(DISK),
            )
        })
    }
}
