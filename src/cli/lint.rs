//! `crdvet lint`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use globset::{Glob, GlobSet};

use super::download_flags::DownloadFlags;
use super::flags::{CheckFlags, read_stdin_once};
use super::stdin::StdinFlag;
use crate::commands::lint::{Old, SUBJECTS, lint};
use crate::engine::Engine;
use crdvet_base::failure::Failure;
use crdvet_io::DISK;

const EXAMPLES: &str = "\
Examples:
  crdvet lint .
  crdvet lint config/samples --crds config/crd/bases
  crdvet lint --kube-version 1.29..1.34 config/crd
  helm template --include-crds chart | crdvet lint --builtin -
  kustomize build apps | crdvet lint --allow-variables --crds https://example.com/install.yaml -
  kubectl get widgets -A -o yaml | crdvet lint config/samples --crds config/crd --old -";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("output", |output| output.short('o')))]
pub struct Lint {
    /// Files, folders, or `-` for standard input
    #[arg(required_unless_present = "stdin_filename", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A file, folder, chart archive, URL or bundle image with CRDs to check resources against; its own faults are not reported
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// A folder, URL or kubeconform template with JSON Schemas, for the kinds that have no CRD
    #[arg(long, value_name = "TEMPLATE", value_parser = NonEmptyStringValueParser::new())]
    schema_location: Vec<String>,
    /// Treat `${VAR}` as an unknown value in named files and standard input too, as Flux fills it in later
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    allow_variables: Option<bool>,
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
    /// Make it an error if a resource of a matching group, such as '*.example.com', has no known CRD
    #[arg(long, value_name = "GLOB")]
    require_crds: Vec<Glob>,
    /// Treat each named file as if it had been found in a folder, and pass if nothing is left
    #[arg(long)]
    skip_unrelated: bool,
    /// Show each CEL rule's estimated cost and its share of the budget
    #[arg(long)]
    explain_cost: bool,
    #[command(flatten)]
    stdin: StdinFlag,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    downloads: DownloadFlags,
}

impl Lint {
    pub fn run(mut self) -> ExitCode {
        self.flags.run(|mut settings| {
            if !self.crds.is_empty() {
                settings.crds = self.crds;
            }
            if !self.schema_location.is_empty() {
                settings.set_schema_locations(self.schema_location);
            }
            self.downloads.apply(&mut settings);
            settings.allow_variables = self.allow_variables.unwrap_or(settings.allow_variables);
            settings.skip_unrelated = self.skip_unrelated;
            settings.explain_cost = self.explain_cost;
            if !self.require_crds.is_empty() {
                settings.require_crds = GlobSet::new(self.require_crds)
                    .map_err(|error| Failure::new(format!("`--require-crds`: {error}")))?;
            }
            settings.builtin = self.builtin.unwrap_or(settings.builtin);
            if !self.old.is_empty() || self.against.is_some() {
                settings.note_flag_in_baseline("--old");
            }
            if let Some(is_allowed) = self.allow_variables {
                settings.note_flag_in_baseline(format!("--allow-variables={is_allowed}"));
            }
            read_stdin_once(self.paths.iter().chain(&self.old).chain(&settings.crds))?;
            let source = self.stdin.source(&mut self.paths)?;
            let old = match (&self.against, &self.old[..]) {
                (Some(revision), _) => Old::Revision(revision),
                (None, []) => Old::None,
                (None, paths) => Old::Paths(paths),
            };
            lint(
                &source,
                &self.paths,
                old,
                &Engine::new(&settings, SUBJECTS).reading_go(DISK),
            )
        })
    }
}
