//! Runs another project's bundle validator, as `operator-sdk` does for `--alpha-select-external`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crdvet_base::failure::Failure;
use crdvet_base::remote::{ExternalValidator, Files};
use crdvet_base::source;

use crate::folder::write_files;
use crate::interrupt::SignalGuard;
use crate::process::{Process, ProcessOptions};

pub struct ValidatorProgram {
    program: PathBuf,
    time_limit: Duration,
    /// A program that has timed out is not run again, or a tree of bundles would wait for it once
    /// for each.
    has_timed_out: AtomicBool,
}

impl ValidatorProgram {
    pub fn new(program: PathBuf, time_limit: Duration) -> Self {
        Self {
            program,
            time_limit,
            has_timed_out: AtomicBool::new(false),
        }
    }
}

impl ExternalValidator for ValidatorProgram {
    fn name(&self) -> String {
        source::display(&self.program)
    }

    fn run_on_folder(&self, folder: &Path) -> Result<Vec<u8>, Failure> {
        if self.has_timed_out.load(Ordering::Relaxed) {
            return Err(self.failure("was skipped, since it timed out on another bundle"));
        }
        let options = ProcessOptions {
            time_limit: self.time_limit,
            stdin: "",
            may_prompt: false,
        };
        let mut process = Process::start(Command::new(&self.program).arg(folder), &options)
            .map_err(|error| self.failure(&format!("cannot be run: {error}")))?;
        let result = process.finish();
        let _ = io::stderr().write_all(process.stderr_tail());
        match result {
            Ok(output) if output.status.success() => Ok(output.stdout),
            Ok(output) => Err(self.failure(&format!("ended with {}", output.status))),
            Err(error) => {
                if error.kind() == io::ErrorKind::TimedOut {
                    self.has_timed_out.store(true, Ordering::Relaxed);
                }
                Err(self.failure(&error.to_string()))
            }
        }
    }

    fn run_on_files(&self, files: &Files) -> Result<Vec<u8>, Failure> {
        // Ctrl-C would leave the temporary folder behind.
        let _signal_guard = SignalGuard::new();
        let scratch = tempfile::tempdir()
            .map_err(|error| Failure::new(format!("cannot make a folder: {error}")))?;
        let folder = scratch.path().join("bundle");
        write_files(files, &folder)?;
        self.run_on_folder(&folder)
    }

    fn failure(&self, why: &str) -> Failure {
        let help = if self.has_timed_out.load(Ordering::Relaxed) {
            "if it needs longer, raise `--external-timeout`"
        } else {
            "it gets the bundle's folder, and must exit with 0 and print `{\"errors\": […], \"warnings\": […]}`"
        };
        Failure::new(format!("the external validator `{}` {why}", self.name())).help(help)
    }
}
