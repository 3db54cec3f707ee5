//! `crdvet catalog`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{CheckFlags, read_stdin_once};
use super::output;
use super::pull_flags::{PullFlags, also_for_templates};
use super::stdin::StdinFlag;
use crate::commands::catalog::{CatalogTarget, find_package, validate};
use crate::report::graph::GraphFormat;
use crate::report::{self, Format};
use crdvet_check::finding::Outcome;
use crdvet_io::DISK;

const EXAMPLES: &str = "\
Examples:
  crdvet catalog validate catalog
  crdvet catalog validate catalogs --bundles operators
  crdvet catalog validate catalog-templates/basic.yaml --pull
  crdvet catalog validate --tag example.com/widget-catalog:latest";

#[derive(clap::Subcommand)]
pub enum Catalog {
    /// Check file-based catalogs in folders or an image, and their templates
    Validate(Box<Validate>),
    /// Draw the upgrade graph of a package
    Graph(Graph),
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("pull", also_for_templates))]
pub struct Validate {
    /// A catalog's folder, a folder with a catalog for each OpenShift version, one file, a template, or `-`
    #[arg(required_unless_present_any = ["tag", "skip_unrelated"], value_name = "DIR")]
    catalogs: Vec<PathBuf>,
    /// The catalog image to pull
    #[arg(short, long, value_name = "IMAGE", conflicts_with = "catalogs")]
    tag: Option<String>,
    /// Compare the entries with the bundles below this folder, and check each upgrade between them
    #[arg(long, value_name = "DIR")]
    bundles: Vec<PathBuf>,
    /// Check the catalog that holds each named file, and pass if there is none
    #[arg(long)]
    skip_unrelated: bool,
    /// opm's spelling of `--output`
    #[arg(short = 'o', value_name = "FORMAT", value_enum, hide = true)]
    format: Option<Format>,
    #[command(flatten)]
    stdin: StdinFlag,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    pull: PullFlags,
}

#[derive(clap::Args)]
pub struct Graph {
    /// A catalog's folder, one file, a template, or `-`
    #[arg(value_name = "DIR")]
    catalog: PathBuf,
    /// The package to draw, if the catalog has several
    #[arg(long, value_name = "NAME")]
    package: Option<String>,
    /// How to draw it
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    format: GraphFormat,
}

impl Catalog {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Validate(command) => command.run(),
            Self::Graph(command) => command.run(),
        }
    }
}

impl Validate {
    pub fn run(mut self) -> ExitCode {
        self.flags.output = self.format.unwrap_or(self.flags.output);
        self.flags.run(|mut config| {
            read_stdin_once(self.catalogs.iter())?;
            let source = self.stdin.source(&mut self.catalogs)?;
            let target = match &self.tag {
                Some(tag) => CatalogTarget::Image(tag),
                None => CatalogTarget::Paths(&self.catalogs),
            };
            config.downloads.pull = self.pull.options();
            config.settings.skip_unrelated = self.skip_unrelated;
            validate(
                config.into_project(source),
                target,
                &self.bundles,
                self.pull.is_asked_for(),
            )
        })
    }
}

impl Graph {
    fn run(self) -> ExitCode {
        let found = match find_package(DISK, &self.catalog, self.package.as_deref()) {
            Ok(found) => found,
            Err(failure) => return output::fail(failure),
        };
        output::report_asides(Outcome {
            notes: Vec::from_iter(found.note),
            ..Outcome::default()
        });
        output::print(0, |out| {
            report::graph::write(&found.package, self.format, out)
        })
    }
}
