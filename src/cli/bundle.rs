//! `crdvet bundle`. The flags of `validate` are spelled as in `opm` and `operator-sdk`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;

use super::flags::CheckFlags;
use super::output;
use super::progress::BundleProgress;
use super::pull_flags::{GoSwitch, PullFlags};
use super::stdin::StdinFlag;
use super::unpack::Unpack;
use crate::commands::bundle::{BundleRequest, validate};
use crate::report::Format;
use crdvet_base::failure::Failure;
use crdvet_base::remote::ExternalValidator;
use crdvet_base::wording::one_of;
use crdvet_check::project::bundles::BundleTarget;
use crdvet_check::rules::bundle::optional::{self, SUITE, VALIDATORS, Validator};
use crdvet_check::settings::Settings;
use crdvet_io::ValidatorProgram;

const EXAMPLES: &str = "\
Examples:
  crdvet bundle validate bundle
  crdvet bundle validate --tag example.com/widget-bundle:v1.1.0
  crdvet bundle validate bundle --select-optional suite=operatorframework --optional-values k8s-version=1.25
  crdvet bundle validate bundle --previous example.com/widget-bundle:v1.0.0
  crdvet bundle validate bundle --submit-to ../community-operators-prod
  crdvet bundle validate operators";

#[derive(clap::Subcommand)]
pub enum Bundle {
    /// Check bundles in folders or images
    Validate(Box<Validate>),
    /// Check a bundle image and write its files to a folder
    Unpack(Box<Unpack>),
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Validate {
    /// A bundle's folder, a folder with bundles below it, or an image
    #[arg(required_unless_present_any = ["tag", "list_optional", "skip_unrelated"], value_name = "DIR|IMAGE")]
    bundles: Vec<PathBuf>,
    /// The bundle image to pull
    #[arg(short, long, value_name = "IMAGE", conflicts_with = "bundles")]
    tag: Option<String>,
    /// Also check that the bundle can upgrade from this one
    #[arg(long, value_name = "DIR|IMAGE")]
    previous: Option<PathBuf>,
    /// Take the upgrade path from this file-based catalog or template, not from the CSV
    #[arg(long, value_name = "DIR", requires = "previous")]
    catalog: Option<PathBuf>,
    /// Also run the tests of a pull request that adds the bundle to this checkout of
    /// community-operators-prod or certified-operators
    #[arg(long, value_name = "CHECKOUT")]
    submit_to: Option<PathBuf>,
    /// Name an image's files as if they were in this folder, so that annotations attach to a
    /// checkout
    #[arg(long, value_name = "DIR")]
    source_dir: Option<PathBuf>,
    /// Check the bundle that holds each named file, and pass if there is none
    #[arg(long)]
    skip_unrelated: bool,
    /// `--output` as in operator-sdk, or `--optional-validators` as in opm
    #[arg(short = 'o', value_name = "FORMAT|NAMES", value_parser = FormatOrNames::parse)]
    format_or_names: Vec<FormatOrNames>,
    #[command(flatten)]
    stdin: StdinFlag,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    optional: OptionalFlags,
    #[command(flatten)]
    pull: PullFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Optional validators")]
struct OptionalFlags {
    /// Run those that match a label selector, such as name=good-practices or
    /// suite=operatorframework
    #[arg(long, value_name = "SELECTOR")]
    select_optional: Vec<String>,
    /// Run those with these names
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    optional_validators: Vec<String>,
    /// Tell them k8s-version, index-path or container-tools
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = key_and_value)]
    optional_values: Vec<(String, String)>,
    /// List them, and check nothing
    #[arg(long, go_switch())]
    list_optional: bool,
    /// Run these programs on each bundle, separated as in PATH
    #[arg(long, value_name = "PROGRAMS")]
    alpha_select_external: Vec<OsString>,
    /// End one of those programs if it takes longer than this on a bundle
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(default_value_t = crdvet_base::limits::PROGRAM_SECONDS)]
    external_timeout: u32,
}

/// The value of `-o`, which the two programs that this command replaces use for different things.
#[derive(Clone)]
enum FormatOrNames {
    Format(Format),
    Names(Vec<String>),
}

impl FormatOrNames {
    fn parse(text: &str) -> Result<Self, String> {
        if let Ok(format) = Format::from_str(text, false) {
            return Ok(Self::Format(format));
        }
        let names: Vec<_> = text
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
        if names.iter().all(|name| Validator::named(name).is_some()) {
            return Ok(Self::Names(names));
        }
        let formats: Vec<_> = Format::value_variants()
            .iter()
            .filter_map(Format::to_possible_value)
            .collect();
        let formats = one_of(formats.iter().map(|format| format.get_name()));
        Err(format!(
            "give a format ({formats}), or validators that `--list-optional` lists"
        ))
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("write it like k8s-version=1.25")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}

impl Bundle {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Validate(command) => command.run(),
            Self::Unpack(command) => command.run(),
        }
    }
}

impl Validate {
    fn run(mut self) -> ExitCode {
        for value in self.format_or_names {
            match value {
                FormatOrNames::Format(format) => self.flags.output = format,
                FormatOrNames::Names(names) => self.optional.optional_validators.extend(names),
            }
        }
        if self.optional.list_optional {
            return output::print(0, list_optional);
        }

        self.flags.run(|mut config| {
            let source = self.stdin.source(&mut self.bundles)?;
            let mut targets = Vec::from_iter(self.tag.map(BundleTarget::Image));
            targets.extend(self.bundles.into_iter().map(BundleTarget::Argument));
            if targets.is_empty() && !self.skip_unrelated {
                return Err(Failure::new("there is nothing to check")
                    .help("name a bundle's folder or image"));
            }
            config.downloads.pull = self.pull.options();
            let settings = &mut config.settings;
            settings.skip_unrelated = self.skip_unrelated;
            settings.source_dir = self.source_dir;
            if self.catalog.is_some() {
                settings.note_flag_in_baseline("--catalog");
            }
            self.optional.apply(settings)?;

            let request = BundleRequest {
                targets,
                external: self.optional.external_validators(),
                previous: self.previous,
                catalog: self.catalog,
                submit_to: self.submit_to,
            };
            let progress = BundleProgress::default();
            validate(config.into_project(source), &request, &|total| {
                progress.advance(total)
            })
        })
    }
}

impl OptionalFlags {
    fn apply(&self, settings: &mut Settings) -> Result<(), Failure> {
        for (key, value) in &self.optional_values {
            settings.optional_values.insert(key.clone(), value.clone());
            settings.note_flag_in_baseline(format!("--optional-values {key}={value}"));
        }
        let mut names: Vec<_> = self
            .optional_validators
            .iter()
            .map(|name| name.trim())
            .collect();
        for selector in &self.select_optional {
            let selected = optional::select(selector).map_err(|why| {
                Failure::new(why).help("write `name=NAME`, `name in (A,B)` or `suite=SUITE`; `--list-optional` lists them")
            })?;
            names.extend(selected.iter().map(|validator| validator.name));
        }
        names.retain(|name| !name.is_empty());
        names.sort_unstable();
        names.dedup();
        // If no flag chooses any, those of `crdvet.toml` stay.
        if !names.is_empty() {
            settings.optional_validators = names.into_iter().map(str::to_owned).collect();
        }
        Ok(())
    }

    fn external_validators(&self) -> Vec<Arc<dyn ExternalValidator>> {
        let timeout = Duration::from_secs(self.external_timeout.into());
        let mut validators: Vec<Arc<dyn ExternalValidator>> = Vec::new();
        for program in self
            .alpha_select_external
            .iter()
            .flat_map(std::env::split_paths)
        {
            if !program.as_os_str().is_empty() {
                validators.push(Arc::new(ValidatorProgram::new(program, timeout)));
            }
        }
        validators
    }
}

fn list_optional(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{:23}{:28}DESCRIPTION", "NAME", "LABELS")?;
    for Validator {
        name,
        in_suite,
        summary,
        ..
    } in VALIDATORS
    {
        writeln!(out, "{name:23}name={name:23}{summary}")?;
        if *in_suite {
            writeln!(out, "{:23}suite={SUITE}", "")?;
        }
    }
    Ok(())
}
