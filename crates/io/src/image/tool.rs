//! Pulling with Docker or Podman, for images and logins that only they hold.

use std::io;
use std::process::Command;
use std::time::Duration;

use super::archive::{self, Saved};
use super::error::{excerpt, reason};
use super::filesystem::Filesystem;
use super::limits::Limits;
use super::reference::Remote;
use super::{ImageError, PullOptions};
use crate::child::{Child, Terms};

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

/// What the tool holds, and a note that says whose image that is.
pub fn read(
    program: &str,
    remote: &Remote,
    options: &PullOptions,
    limits: Limits,
) -> Result<(Saved, String), ImageError> {
    let time = options.timeout * limits.tool_timeouts;
    let tool = Tool {
        program,
        name: remote.exact_name(),
        time,
        limits,
    };
    let local = format!("used {program}'s local copy of `{}`", tool.name);
    let opened = |files, note| Ok((Saved::open(files, None, limits)?, note));
    if options.policy != PullPolicy::Always {
        match tool.save()? {
            Ok(files) => return opened(files, local),
            Err(failure) if options.policy == PullPolicy::Never => {
                return Err(ImageError::new(failure).with_help(format_args!(
                    "give a name that `{program} images` lists, or use `--pull missing`"
                )));
            }
            Err(_) => {}
        }
    }
    let is_insecure =
        options.tool == ContainerTool::Podman && (options.use_http || options.skip_tls_verify);
    // An image that was built and never pushed fails only the pull.
    match (tool.pull(is_insecure)?, tool.save()?) {
        (Ok(()), Ok(files)) => {
            let note = format!(
                "used the registry's `{}`, which {program} pulled; `--pull never` checks a local build",
                tool.name
            );
            opened(files, note)
        }
        (Err(failure), Ok(files)) => opened(files, format!("{local}: {failure}")),
        (Ok(()), Err(failure)) => Err(ImageError::new(failure)),
        (Err(failure), Err(_)) => Err(ImageError::new(format_args!(
            "{failure}, and no local copy could be read"
        ))
        .with_help(format_args!(
            "check the name, or use `-b none` to pull without {program}"
        ))),
    }
}

struct Tool<'a> {
    program: &'a str,
    name: String,
    time: Duration,
    limits: Limits,
}

/// The inner error is the tool's own refusal.
type Answer<T> = Result<Result<T, String>, ImageError>;

impl Tool<'_> {
    fn pull(&self, is_insecure: bool) -> Answer<()> {
        self.finish(
            "pull",
            self.start("pull", is_insecure.then_some("--tls-verify=false"))?,
        )
    }

    fn save(&self) -> Answer<Filesystem> {
        let mut child = self.start("save", None)?;
        let files =
            archive::unpack(&mut child, self.limits).map_err(|error| match child.check() {
                Ok(()) => error.context(format_args!("the output of `{} save`", self.program)),
                Err(error) => self.stopped("save", &error),
            })?;
        Ok(self.finish("save", child)?.map(|()| files))
    }

    fn start(&self, action: &str, flag: Option<&str>) -> Result<Child, ImageError> {
        let terms = Terms {
            time: self.time,
            input: "",
            may_prompt: true,
        };
        Child::start(
            Command::new(self.program)
                .arg(action)
                .args(flag)
                .arg(&self.name),
            &terms,
        )
        .map_err(|error| cannot_run(self.program, &error))
    }

    fn finish(&self, action: &str, mut child: Child) -> Answer<()> {
        let (status, _) = child
            .finish()
            .map_err(|error| self.stopped(action, &error))?;
        Ok(if status.success() {
            Ok(())
        } else {
            Err(failure(self.program, action, child.errors()))
        })
    }

    fn stopped(&self, action: &str, error: &io::Error) -> ImageError {
        let help = match error.kind() {
            io::ErrorKind::TimedOut => "if it needs longer, raise `--pull-timeout`",
            _ => "use `-b none`, which needs no container tool",
        };
        ImageError::new(format_args!("`{} {action}` {error}", self.program)).with_help(help)
    }
}

fn failure(program: &str, action: &str, stderr: &[u8]) -> String {
    match String::from_utf8_lossy(stderr)
        .lines()
        .map(str::trim)
        .rfind(|line| !line.is_empty())
    {
        Some(line) => format!(
            "`{program} {action}` failed ({})",
            excerpt(&without_urls_secrets(line))
        ),
        None => format!("`{program} {action}` failed"),
    }
}

/// The tools quote URLs whole, with a proxy's password or a storage signature in them.
fn without_urls_secrets(line: &str) -> String {
    let clean = |word: &str| match word.split_once("://") {
        Some((scheme, rest)) => {
            let rest = rest.split('?').next().unwrap_or(rest);
            format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or(rest))
        }
        None => word.to_owned(),
    };
    line.split(' ').map(clean).collect::<Vec<_>>().join(" ")
}

fn cannot_run(program: &str, error: &io::Error) -> ImageError {
    let cause = if error.kind() == io::ErrorKind::NotFound {
        "it is not on `PATH`".to_owned()
    } else {
        reason(error)
    };
    ImageError::new(format_args!("cannot run `{program}`: {cause}"))
        .with_help("use `-b none`, which needs no container tool")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_the_last_line_without_secrets() {
        let stderr =
            b"Trying\nError: via http://me:hunter2@proxy:3128 to https://cdn.example/b?sig=hunter2\n\n";
        assert_eq!(
            failure("podman", "pull", stderr),
            "`podman pull` failed (Error: via http://proxy:3128 to https://cdn.example/b)"
        );
    }
}
