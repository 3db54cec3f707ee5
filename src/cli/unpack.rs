//! `crdvet bundle unpack`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::CheckFlags;
use super::output;
use super::pull_flags::{GoSwitch, PullFlags};
use crate::commands::bundle::validate_image;
use crate::config::Config;
use crate::report::Format;
use crdvet_base::failure::Failure;
use crdvet_base::image::Image;
use crdvet_base::source;
use crdvet_base::wording::{code, count};
use crdvet_check::finding::Outcome;
use crdvet_io::Disk;
use crdvet_io::folder::{Written, write_files};

#[derive(clap::Args)]
pub struct Unpack {
    /// The bundle image to pull
    image: String,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Write the files without checking them
    #[arg(short = 'v', long, go_switch())]
    skip_validation: bool,
    /// Taken so that opm's command lines run. There is no log to turn on
    #[arg(short = 'd', long = "debug", hide = true, go_switch())]
    _debug: bool,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    pull: PullFlags,
}

impl Unpack {
    pub fn run(self) -> ExitCode {
        if !self.skip_validation || self.flags.output != Format::Text {
            return self.flags.run(|config| self.unpack(config));
        }
        // Nothing is checked, so there is no verdict to print.
        output::report_asides(self.unpack(Config::default()).unwrap_or_else(Outcome::from))
    }

    fn unpack(&self, mut config: Config) -> Result<Outcome, Failure> {
        config.downloads.pull = self.pull.options();
        let project = config.into_project(Disk);
        let image = project.remote().pull_bundle(&self.image, true)?;
        let mut outcome = if self.skip_validation {
            Outcome {
                notes: image.notes.clone(),
                ..Outcome::default()
            }
        } else {
            validate_image(&project, &image)
        };
        if outcome.passed() {
            match write_files(&image.files, &self.out) {
                Ok(written) => outcome.notes.extend(self.describe(&image, &written)),
                Err(failure) => outcome.failures.push(failure),
            }
        } else {
            outcome.notes.push(
                "nothing was written; `--skip-validation` unpacks the image as it is".to_owned(),
            );
        }
        Ok(outcome)
    }

    /// Every file that was replaced is named, since a second run could not tell.
    fn describe(&self, image: &Image, Written { replaced, in_git }: &Written<'_>) -> Vec<String> {
        let name = |path| format!("replaced `{}`", source::display(&self.out.join(path)));
        let mut notes: Vec<_> = replaced.iter().map(name).collect();
        if let Some(first) = in_git.first() {
            notes.push(format!(
                "skipped {} in the image's `.git`, such as {}",
                count(in_git.len(), "file"),
                code(first)
            ));
        }
        let files = count(image.files.len() - in_git.len(), "file");
        notes.push(format!(
            "wrote {files} of {} to `{}`",
            image.digest,
            self.out.display()
        ));
        notes
    }
}
