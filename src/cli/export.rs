//! `crdvet export`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::CheckFlags;
use crate::commands::export::{ExportRequest, export};
use crate::export::{Format, Layout};
use crdvet_io::Disk;

const JSON_SCHEMA_EXAMPLES: &str = "\
Files are named {group}/{kind}_{version}.json by default.

Examples:
  crdvet export json-schema config/crd --out schemas
  crdvet export json-schema config/crd --out schemas --check
  kubectl get crds -o yaml | crdvet export json-schema - --out schemas";

const TYPESCRIPT_EXAMPLES: &str = "\
Files are named {group}/{Kind}{Version}.ts by default.

Examples:
  crdvet export typescript config/crd --out src/crds
  crdvet export typescript config/crd --out types --declarations --filename-format '{Kind}{Version}'";

#[derive(clap::Subcommand)]
pub enum Export {
    /// Write a JSON Schema for each kind and version, for editors and kubeconform
    #[command(after_help = JSON_SCHEMA_EXAMPLES)]
    JsonSchema(Arguments),
    /// Write a cdktf Manifest class and its config interface for each kind and version
    #[command(after_help = TYPESCRIPT_EXAMPLES)]
    Typescript {
        #[command(flatten)]
        arguments: Arguments,
        /// Write .d.ts files in place of .ts files
        #[arg(long)]
        declarations: bool,
    },
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, folders or bundles that hold CRDs, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A file's path in that folder, from {group}, {shortgroup}, {kind}, {Kind}, {plural},
    /// {version} and {Version}
    #[arg(long, value_name = "PATTERN")]
    filename_format: Option<String>,
    /// Write nothing, and fail if the files in the folder are out of date
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    flags: CheckFlags,
}

impl Export {
    pub fn run(self) -> ExitCode {
        match self {
            Self::JsonSchema(arguments) => arguments.run(Format::JsonSchema),
            Self::Typescript {
                arguments,
                declarations,
            } => arguments.run(if declarations {
                Format::Declarations
            } else {
                Format::TypeScript
            }),
        }
    }
}

impl Arguments {
    fn run(self, format: Format) -> ExitCode {
        self.flags.run(|config| {
            let layout = Layout::new(format, self.filename_format.as_deref())?;
            let request = ExportRequest {
                format,
                layout,
                out: self.out,
                check: self.check,
            };
            Ok(export(config.into_project(Disk), &self.paths, &request))
        })
    }
}
