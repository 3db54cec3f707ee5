//! `--fix`, `--unsafe-fixes` and `--diff`, which `lint` and `check` share.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::CheckFlags;
use super::output;
use crate::fix::{FixRequest, check_and_fix, unified_diff};
use crate::report::count_fixes;
use crdvet_base::failure::Failure;
use crdvet_base::wording::count;
use crdvet_check::finding::Outcome;
use crdvet_io::{DISK, Unsaved};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("fixing").multiple(true).conflicts_with("write_baseline"))]
pub struct FixFlags {
    /// Apply the safe fixes, which only make a file say what it plainly meant
    #[arg(long, group = "fixing")]
    fix: bool,
    /// Print the fixes as a patch, and write nothing
    #[arg(long, group = "fixing", conflicts_with_all = ["output", "output_file"])]
    diff: bool,
    /// With `--fix` or `--diff`, add the fixes that need a look, such as new bounds
    #[arg(long, requires = "fixing")]
    unsafe_fixes: bool,
}

impl FixFlags {
    /// Runs a check, with fixes if they are asked for, reports it, and returns the exit status.
    /// `inputs` are all paths that it reads, and `files` what it reads them from.
    pub fn run(
        &self,
        flags: &CheckFlags,
        inputs: &[&PathBuf],
        files: Unsaved,
        check: &dyn Fn(Unsaved) -> Result<Outcome, Failure>,
    ) -> ExitCode {
        let is_pipe = |path: &&&PathBuf| {
            path.as_os_str() == "-"
                || (DISK.exists(path) && !DISK.is_file(path) && !DISK.is_folder(path))
        };
        let pipe = inputs.iter().find(is_pipe);
        if !self.fix && !self.diff {
            let mut outcome = check(files).unwrap_or_else(Outcome::from);
            outcome.offers_fixes = pipe.is_none();
            return flags.report(outcome);
        }
        if let Some(pipe) = pipe {
            let message = format!(
                "fixing checks the files again, and `{}` can be read only once",
                DISK.name(pipe)
            );
            return flags.report(Failure::new(message).help("save it as a file first").into());
        }

        let request = FixRequest {
            applies_unsafe: self.unsafe_fixes,
            writes: !self.diff,
        };
        let (mut outcome, changed) = match check_and_fix(request, files, check) {
            Ok(result) => result,
            Err(failure) => return flags.report(failure.into()),
        };
        if !self.diff {
            outcome.offers_fixes = true;
            return flags.report(outcome);
        }

        let mut note = format!(
            "`--fix` would fix {} in {}",
            count(outcome.counts.fixed, "finding"),
            count(changed.len(), "file")
        );
        let needing_a_look = count_fixes(&outcome, false);
        if needing_a_look > 0 && !self.unsafe_fixes {
            note += &format!(", and with `--unsafe-fixes` {needing_a_look} more");
        }
        outcome.notes.push(note);
        // A patch that is not empty fails the run, so that CI can ask for fixed files.
        let status = outcome.exit_status().max(u8::from(!changed.is_empty()));
        let exit_code = output::print(status, |out| {
            out.write_all(unified_diff(&changed).as_bytes())
        });
        output::report_asides(outcome);
        exit_code
    }
}
