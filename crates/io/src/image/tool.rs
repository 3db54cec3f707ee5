//! Pulling with Docker or Podman, for images and logins that only they hold.

use std::io;
use std::process::Command;
use std::time::Duration;

use crdvet_base::image::{ImageError, RegistryReference, excerpt, io_reason};

use super::PullOptions;
use super::archive;
use super::docker_archive::DockerArchive;
use super::filesystem::Filesystem;
use super::limits::Limits;
use crate::process::{Process, ProcessOptions};

const NO_TOOL_HELP: &str = "use `-b none`, which needs no container tool";

/// When the tool pulls. A pull replaces a local build of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum PullPolicy {
    #[default]
    Always,
    Missing,
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ContainerTool {
    #[default]
    None,
    Docker,
    Podman,
}

impl ContainerTool {
    pub(super) fn program(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Docker => Some("docker"),
            Self::Podman => Some("podman"),
        }
    }
}

pub struct SavedImage {
    pub archive: DockerArchive,
    /// This says whether the image is a local build or the registry's.
    pub note: String,
}

/// Has the tool save the image, after pulling it if the policy asks for that.
pub fn save_image(
    program: &str,
    reference: &RegistryReference,
    options: &PullOptions,
    limits: Limits,
) -> Result<SavedImage, ImageError> {
    let tool = Tool {
        program,
        image: reference.exact_name(),
        time_limit: options.timeout * limits.tool_timeouts,
        limits,
    };
    let mut note = format!("used {program}'s local copy of `{}`", tool.image);
    if options.policy != PullPolicy::Always {
        match tool.save()? {
            Reply::Done(files) => {
                return Ok(SavedImage {
                    archive: DockerArchive::open(files, None, limits)?,
                    note,
                });
            }
            Reply::Refused(reason) if options.policy == PullPolicy::Never => {
                let help =
                    format!("give a name that `{program} images` lists, or use `--pull missing`");
                return Err(ImageError::new(reason).with_help(help));
            }
            Reply::Refused(_) => {}
        }
    }

    let is_insecure =
        options.tool == ContainerTool::Podman && (options.use_http || options.skip_tls_verify);
    let pulled = tool.pull(is_insecure)?;
    // An image that was built and never pushed fails only the pull, so it is saved either way.
    let files = match (tool.save()?, &pulled) {
        (Reply::Done(files), _) => files,
        (Reply::Refused(reason), Reply::Done(())) => return Err(ImageError::new(reason)),
        (Reply::Refused(_), Reply::Refused(reason)) => {
            return Err(
                ImageError::new(format!("{reason}, and no local copy could be read")).with_help(
                    format!("check the name, or use `-b none` to pull without {program}"),
                ),
            );
        }
    };
    match pulled {
        Reply::Done(()) => {
            note = format!(
                "used the registry's `{}`, which {program} pulled; `--pull never` checks a local build",
                tool.image
            );
        }
        Reply::Refused(reason) => note += &format!(": {reason}"),
    }
    Ok(SavedImage {
        archive: DockerArchive::open(files, None, limits)?,
        note,
    })
}

struct Tool<'a> {
    program: &'a str,
    image: String,
    time_limit: Duration,
    limits: Limits,
}

/// What came of a tool that ran to its end.
enum Reply<T> {
    Done(T),
    /// It exited with a failure, which this describes.
    Refused(String),
}

impl Tool<'_> {
    fn pull(&self, is_insecure: bool) -> Result<Reply<()>, ImageError> {
        let flags: &[&str] = if is_insecure {
            &["--tls-verify=false"]
        } else {
            &[]
        };
        let process = self.start("pull", flags)?;
        self.finish("pull", process, ())
    }

    fn save(&self) -> Result<Reply<Filesystem>, ImageError> {
        let mut process = self.start("save", &[])?;
        match archive::unpack(&mut process, self.limits) {
            Ok(files) => self.finish("save", process, files),
            Err(error) => {
                // Output that was cut off by a limit looks corrupt, and the limit is the better
                // explanation.
                process
                    .check_limits()
                    .map_err(|limit| self.stopped("save", &limit))?;
                Err(error.context(format!("the output of `{} save`", self.program)))
            }
        }
    }

    fn start(&self, action: &str, flags: &[&str]) -> Result<Process, ImageError> {
        let mut command = Command::new(self.program);
        command.arg(action).args(flags).arg(&self.image);
        let options = ProcessOptions {
            time_limit: self.time_limit,
            stdin: "",
            may_prompt: true,
        };
        Process::start(&mut command, &options).map_err(|error| cannot_run(self.program, &error))
    }

    fn finish<T>(
        &self,
        action: &str,
        mut process: Process,
        result: T,
    ) -> Result<Reply<T>, ImageError> {
        let output = process
            .finish()
            .map_err(|error| self.stopped(action, &error))?;
        if output.status.success() {
            return Ok(Reply::Done(result));
        }
        Ok(Reply::Refused(describe_failure(
            self.program,
            action,
            process.stderr_tail(),
        )))
    }

    fn stopped(&self, action: &str, error: &io::Error) -> ImageError {
        let help = match error.kind() {
            io::ErrorKind::TimedOut => "if it needs longer, raise `--pull-timeout`",
            _ => NO_TOOL_HELP,
        };
        ImageError::new(format!("`{} {action}` {error}", self.program)).with_help(help)
    }
}

fn describe_failure(program: &str, action: &str, stderr: &[u8]) -> String {
    let stderr = String::from_utf8_lossy(stderr);
    let Some(last_line) = stderr.lines().map(str::trim).rfind(|line| !line.is_empty()) else {
        return format!("`{program} {action}` failed");
    };
    let words: Vec<_> = last_line.split(' ').map(without_login_and_query).collect();
    format!(
        "`{program} {action}` failed ({})",
        excerpt(&words.join(" "))
    )
}

/// The tools quote URLs whole, with a proxy's password or a storage signature in them.
fn without_login_and_query(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else {
        return word.to_owned();
    };
    let without_query = rest.split('?').next().unwrap_or(rest);
    let without_login = without_query.rsplit('@').next().unwrap_or(without_query);
    format!("{scheme}://{without_login}")
}

fn cannot_run(program: &str, error: &io::Error) -> ImageError {
    let reason = match error.kind() {
        io::ErrorKind::NotFound => "it is not on `PATH`".to_owned(),
        _ => io_reason(error),
    };
    ImageError::new(format!("cannot run `{program}`: {reason}")).with_help(NO_TOOL_HELP)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_the_last_line_without_secrets() {
        let stderr =
            b"Trying\nError: via http://me:hunter2@proxy:3128 to https://cdn.example/b?sig=hunter2\n\n";
        assert_eq!(
            describe_failure("podman", "pull", stderr),
            "`podman pull` failed (Error: via http://proxy:3128 to https://cdn.example/b)"
        );
    }
}
