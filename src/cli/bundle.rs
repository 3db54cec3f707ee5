//! `crdvet bundle`. The flags of `validate` are spelled as in `opm` and `operator-sdk`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::flags::CheckFlags;
use super::output;
use super::pull_flags::{GoSwitch, PullFlags};
use super::stdin::StdinFlag;
use super::unpack::Unpack;
use crate::commands::bundle::{External, Options, engine, validate};
use crate::report::Format;
use crate::rules::bundle::optional::{self, SUITE, VALIDATORS, Validator};
use crdvet_base::failure::Failure;

use crate::workspace::bundles::Target;
use crdvet_base::wording::one_of;
use crdvet_io::DISK;

const EXAMPLES: &str = "\
Examples:
  crdvet bundle validate bundle
  crdvet bundle validate --tag example.com/widget-bundle:v1.1.0
  crdvet bundle validate bundle --select-optional suite=operatorframework --optional-values k8s-version=1.25
  crdvet bundle validate bundle --previous example.com/widget-bundle:v1.0.0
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
    /// Take the upgrade path from this file-based catalog, not from the CSV
    #[arg(long, value_name = "DIR", requires = "previous")]
    catalog: Option<PathBuf>,
    /// Name an image's files as if they were in this folder, so that annotations attach to a checkout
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
    /// Run those that match a label selector, such as name=good-practices or suite=operatorframework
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
    #[arg(default_value_t = crdvet_base::limits::VALIDATOR_SECONDS)]
    external_timeout: u32,
}

#[derive(Clone)]
enum FormatOrNames {
    Format(Format),
    Names(Vec<String>),
}

impl FormatOrNames {
    fn parse(text: &str) -> Result<Self, String> {
        let names = || {
            text.split(',')
                .map(str::trim)
                .filter(|name| !name.is_empty())
        };
        match Format::from_str(text, false) {
            Ok(format) => Ok(Self::Format(format)),
            Err(_) if names().all(|name| Validator::named(name).is_some()) => {
                Ok(Self::Names(names().map(str::to_owned).collect()))
            }
            Err(_) => {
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

        let programs = self
            .optional
            .alpha_select_external
            .iter()
            .flat_map(std::env::split_paths);
        let options = Options {
            pull: self.pull.options(),
            external: programs
                .filter(|program| !program.as_os_str().is_empty())
                .map(|program| {
                    std::sync::Arc::new(crdvet_io::ValidatorProgram::new(
                        program,
                        std::time::Duration::from_secs(self.optional.external_timeout.into()),
                    )) as External
                })
                .collect(),
            previous: self.previous,
            catalog: self.catalog,
            source_dir: self.source_dir,
        };
        self.flags.run(|mut settings| {
            let source = self.stdin.source(&mut self.bundles)?;
            let arguments = self.bundles.into_iter().map(Target::Argument);
            let targets: Vec<_> = self
                .tag
                .map(Target::Image)
                .into_iter()
                .chain(arguments)
                .collect();
            if targets.is_empty() && !self.skip_unrelated {
                return Err(Failure::new("there is nothing to check")
                    .help("name a bundle's folder or image"));
            }
            settings.skip_unrelated = self.skip_unrelated;
            settings
                .optional_values
                .extend(self.optional.optional_values.iter().cloned());
            if options.catalog.is_some() {
                settings.note_flag_in_baseline("--catalog");
            }
            for (key, value) in &self.optional.optional_values {
                settings.note_flag_in_baseline(format!("--optional-values {key}={value}"));
            }
            if let Some(names) = self.optional.names()? {
                settings.optional_validators = names;
            }
            let bar = OnceLock::new();
            let progress = |total| bar.get_or_init(|| progress_bar(total)).inc(1);
            let engine =
                engine(&options, &settings).reading_go_for_image(DISK, options.source_dir.clone());
            validate(&source, &targets, &options, &engine, &progress)
        })
    }
}

impl OptionalFlags {
    /// None if no flag chooses any.
    fn names(&self) -> Result<Option<Vec<String>>, Failure> {
        let mut names: Vec<_> = self
            .optional_validators
            .iter()
            .map(|name| name.trim())
            .collect();
        for selector in &self.select_optional {
            let selected = optional::select(selector).map_err(|why| {
                Failure::new(why)
                    .help("write `name=NAME`, `name in (A,B)` or `suite=SUITE`; `--list-optional` lists them")
            })?;
            names.extend(selected.iter().map(|validator| validator.name));
        }
        names.retain(|name| !name.is_empty());
        names.sort_unstable();
        names.dedup();
        Ok((!names.is_empty()).then(|| names.into_iter().map(str::to_owned).collect()))
    }
}

/// It is drawn only on a terminal, and is cleared when it is dropped.
fn progress_bar(bundles: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} bundles")
        .unwrap_or(ProgressStyle::default_bar());
    ProgressBar::new(bundles as u64)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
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
