//! `crdvet diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{CheckFlags, read_stdin_once};
use super::pull_flags::PullFlags;
use crate::commands::diff::{Sides, diff};
use crdvet_base::failure::Failure;
use crdvet_io::Disk;

const USAGE: &str = "\
crdvet diff [OPTIONS] <OLD> <NEW>
       crdvet diff [OPTIONS] --against <REV> <PATH>...";

const EXAMPLES: &str = "\
Examples:
  crdvet diff released/crds config/crd/bases
  crdvet diff quay.io/example/widget-bundle:v1.0.0 bundle
  crdvet diff --against origin/main config/crd
  kubectl get widgets -A -o yaml | crdvet diff old.yaml new.yaml --resources -";

#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES, mut_arg("output", |output| output.short('o')))]
pub struct Diff {
    /// The old and the new side, each a file, a folder, a bundle, an image or `-`. With
    /// `--against`, files and folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Read the old side of the paths from this git revision
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Name the resources in this file or folder that the old CRDs accept and the new ones reject
    /// or prune
    #[arg(long, value_name = "PATH")]
    resources: Vec<PathBuf>,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    pull: PullFlags,
}

impl Diff {
    pub fn run(self) -> ExitCode {
        self.flags.run(|mut config| {
            read_stdin_once(self.paths.iter().chain(&self.resources))?;
            let sides = match (&self.against, &self.paths[..]) {
                (Some(revision), paths) => Sides::Against { revision, paths },
                (None, [old, new]) => Sides::Named { old, new },
                (None, _) => {
                    return Err(
                        Failure::new("`diff` needs two paths, the old side and the new")
                            .help("to compare with a git revision, add `--against REV`"),
                    );
                }
            };
            config.downloads.pull = self.pull.options();
            diff(config.into_project(Disk), sides, &self.resources)
        })
    }
}
