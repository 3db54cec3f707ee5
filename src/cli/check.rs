//! `crdvet check`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::BoolishValueParser;

use super::download_flags::DownloadFlags;
use super::fix_flags::FixFlags;
use super::flags::{CheckFlags, read_stdin_once};
use super::progress::BundleProgress;
use super::pull_flags::also_for_templates;
use super::resource_flags::ResourceFlags;
use crate::commands::check::{CheckRequest, check};
use crate::config::Config;
use crdvet_base::build::{Builder, Permission};
use crdvet_base::failure::Failure;
use crdvet_base::limits::PROGRAM_SECONDS;
use crdvet_base::wording::one_of;
use crdvet_io::{BuildPrograms, Unsaved};

const EXAMPLES: &str = "\
Examples:
  crdvet check
  crdvet check --fix
  crdvet check --against origin/main
  crdvet check config bundle --kube-version 1.29..1.34
  crdvet check --allow-build remote
  helm template chart --set replicas=3 | crdvet check -";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("output", |output| output.short('o')))]
#[command(mut_arg("pull", also_for_templates))]
pub struct Check {
    /// Files, folders, or `-` for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Also check what changed since this git revision: CRD changes, updates and bundle upgrades
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Check each resource that is also in this file or folder, or `-`, as an update of it
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Compare the entries of catalogs with the bundles below this folder, and check each upgrade
    /// between them
    #[arg(long, value_name = "DIR")]
    bundles: Vec<PathBuf>,
    /// Check built-in kinds, such as Deployment and Service [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    builtin: Option<bool>,
    /// Build kustomizations and charts with the `kustomize` and `helm` on PATH [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    build: Option<bool>,
    /// Let builds fetch `remote` bases and schemas, run `plugins`, or pull `helm-charts`
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = parse_permission)]
    allow_build: Vec<Permission>,
    /// End a build if it takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(default_value_t = PROGRAM_SECONDS)]
    external_timeout: u32,
    #[command(flatten)]
    resources: ResourceFlags,
    #[command(flatten)]
    fixes: FixFlags,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    downloads: DownloadFlags,
}

fn parse_permission(word: &str) -> Result<Permission, String> {
    let known = Permission::ALL
        .into_iter()
        .find(|known| known.name() == word);
    known.ok_or_else(|| format!("write {}", one_of(Permission::ALL.map(Permission::name))))
}

impl Check {
    pub fn run(mut self) -> ExitCode {
        self.flags.checks_built_in_kinds = true;
        let config = match self.load_config() {
            Ok(config) => config,
            Err(failure) => return self.flags.report(failure.into()),
        };
        let programs = BuildPrograms {
            time_limit: Duration::from_secs(self.external_timeout.into()),
        };
        let mut builder = None::<&dyn Builder>;
        if config.settings.builds.is_on {
            builder = Some(&programs);
        }
        let request = CheckRequest {
            paths: &self.paths,
            against: self.against.as_deref(),
            old: &self.old,
            bundles: &self.bundles,
            pulls: self.downloads.pull.is_asked_for() && !config.downloads.offline,
            builder,
        };
        let inputs: Vec<_> = self
            .paths
            .iter()
            .chain(&self.old)
            .chain(&config.settings.crds)
            .chain(&config.settings.policies)
            .collect();
        self.fixes
            .run(&self.flags, &inputs, Unsaved::default(), &|files| {
                let progress = BundleProgress::default();
                check(config.clone().into_project(files), &request, &|total| {
                    progress.advance(total)
                })
            })
    }

    fn load_config(&self) -> Result<Config, Failure> {
        let mut config = self.flags.load_config()?;
        self.downloads.apply(&mut config.downloads);
        let settings = &mut config.settings;
        // This command runs other rules on a bundle's files than `lint` does, so neither may remove the
        // other's entries from a baseline that they share.
        settings.note_flag_in_baseline("check");
        if self.against.is_some() {
            settings.note_flag_in_baseline("--against");
        }
        if !self.old.is_empty() {
            settings.note_flag_in_baseline("--old");
        }
        self.resources.clone().apply(settings)?;
        settings.builtin = self.builtin.unwrap_or(settings.builtin);
        settings.merges_repeated_findings = true;
        settings.builds.is_on = self.build.unwrap_or(true);
        settings.builds.permissions = self.allow_build.clone();
        if !settings.builds.is_on {
            settings.note_flag_in_baseline("--build=false");
        }
        read_stdin_once(
            self.paths
                .iter()
                .chain(&self.old)
                .chain(&settings.crds)
                .chain(&settings.policies),
        )?;
        Ok(config)
    }
}
