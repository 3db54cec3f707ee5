//! `crdvet lint`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::BoolishValueParser;

use super::download_flags::DownloadFlags;
use super::fix_flags::FixFlags;
use super::flags::{CheckFlags, read_stdin_once};
use super::resource_flags::ResourceFlags;
use super::stdin::StdinFlag;
use crate::commands::Old;
use crate::commands::lint::{LintRequest, lint};
use crate::config::Config;
use crdvet_base::failure::Failure;
use crdvet_io::Unsaved;

const EXAMPLES: &str = "\
Examples:
  crdvet lint .
  crdvet lint config/samples --crds config/crd/bases
  crdvet lint --fix api/v1/widget_types.go
  crdvet lint --kube-version 1.29..1.34 config/crd
  helm template --include-crds chart | crdvet lint --builtin -
  kustomize build apps | crdvet lint --allow-variables --crds https://example.com/install.yaml -
  kubectl get widgets -A -o yaml | crdvet lint config/samples --crds config/crd --old -";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("output", |output| output.short('o')))]
#[command(mut_arg("stdin_filename", |name| name.conflicts_with("fixing")))]
pub struct Lint {
    /// Files, folders, or `-` for standard input; a Go file stands for the CRDs generated from it
    #[arg(required_unless_present = "stdin_filename", value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    resources: ResourceFlags,
    /// Check built-in kinds too, such as Deployment and Service
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    builtin: Option<bool>,
    /// Check each resource that is also in this file or folder, or `-`, as an update of it
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Check each resource that is also in this git revision as an update of it
    #[arg(long, value_name = "REV", conflicts_with = "old")]
    against: Option<String>,
    /// Treat each named file as if it had been found in a folder, and pass if nothing is left
    #[arg(long)]
    skip_unrelated: bool,
    /// Also use the CRDs below the working folder, and check the resources there of each named CRD
    #[arg(long)]
    find_crds: bool,
    /// Show each CEL rule's estimated cost and its share of the budget
    #[arg(long)]
    explain_cost: bool,
    #[command(flatten)]
    fixes: FixFlags,
    #[command(flatten)]
    stdin: StdinFlag,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    downloads: DownloadFlags,
}

impl Lint {
    pub fn run(mut self) -> ExitCode {
        let (config, files) = match self.prepare() {
            Ok(prepared) => prepared,
            Err(failure) => return self.flags.report(failure.into()),
        };
        let request = LintRequest {
            paths: &self.paths,
            old: self.old(),
            finds_crds: self.find_crds,
        };
        let inputs: Vec<_> = self
            .paths
            .iter()
            .chain(&self.old)
            .chain(&config.settings.crds)
            .chain(&config.settings.policies)
            .collect();
        self.fixes.run(&self.flags, &inputs, files, &|files| {
            lint(config.clone().into_project(files), &request)
        })
    }

    fn old(&self) -> Old<'_> {
        match (&self.against, &self.old[..]) {
            (Some(revision), _) => Old::Revision(revision),
            (None, []) => Old::None,
            (None, paths) => Old::Paths(paths),
        }
    }

    /// Returns the configuration of the run, and the files that it reads.
    fn prepare(&mut self) -> Result<(Config, Unsaved), Failure> {
        let mut config = self.flags.load_config()?;
        self.downloads.apply(&mut config.downloads);
        let settings = &mut config.settings;
        if !matches!(self.old(), Old::None) {
            settings.note_flag_in_baseline("--old");
        }
        self.resources.clone().apply(settings)?;
        settings.builtin = self.builtin.unwrap_or(settings.builtin);
        settings.skip_unrelated = self.skip_unrelated;
        settings.explain_cost = self.explain_cost;

        read_stdin_once(
            self.paths
                .iter()
                .chain(&self.old)
                .chain(&settings.crds)
                .chain(&settings.policies),
        )?;
        let files = self.stdin.source(&mut self.paths)?;
        Ok((config, files))
    }
}
