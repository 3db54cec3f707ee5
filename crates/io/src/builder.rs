//! Runs the user's Kustomize and Helm.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crdvet_base::build::{
    BuildReply, BuildRequest, Builder, FileCopies, HelmOptions, KustomizeOptions, Permission,
    ToolOptions,
};
use crdvet_base::failure::Failure;
use crdvet_base::source;

use crate::interrupt::SignalGuard;
use crate::process::{Process, ProcessOptions};

/// As a kubeconfig, this keeps a tool from learning of the user's clusters.
const NULL_DEVICE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

/// The `kustomize`, `kubectl` and `helm` on `PATH`.
pub struct BuildPrograms {
    pub time_limit: Duration,
}

impl Builder for BuildPrograms {
    fn build(&self, request: &BuildRequest<'_>) -> Result<BuildReply, Failure> {
        let result = match request.copies {
            Some(copies) => self.build_copies(request, copies),
            None => self.build_in(request, None),
        };
        result.map_err(|error| {
            let folder = source::display(request.folder);
            let failure = Failure::new(format!("the build of `{folder}` {error}"));
            if error.kind() == io::ErrorKind::TimedOut {
                return failure.help("if it needs longer, raise `--external-timeout`");
            }
            failure.help("`exclude` in `crdvet.toml` leaves it out")
        })
    }
}

impl BuildPrograms {
    fn build_copies(
        &self,
        request: &BuildRequest<'_>,
        copies: &FileCopies,
    ) -> io::Result<BuildReply> {
        // Ctrl-C would leave the temporary folder behind.
        let _signal_guard = SignalGuard::new();
        let scratch = tempfile::tempdir().map_err(cannot_run)?;
        for (path, content) in copies {
            let copy = place_in(Some(scratch.path()), path);
            std::fs::create_dir_all(source::above(&copy, 1)).map_err(cannot_run)?;
            std::fs::write(copy, content).map_err(cannot_run)?;
        }
        let mut reply = self.build_in(request, Some(scratch.path()))?;
        if let BuildReply::Rejected { stderr, .. } = &mut reply {
            *stderr = stderr.replace(&*scratch.path().to_string_lossy(), "");
        }
        Ok(reply)
    }

    /// `scratch` is the folder that has the copies, if the build runs on copies.
    fn build_in(
        &self,
        request: &BuildRequest<'_>,
        scratch: Option<&Path>,
    ) -> io::Result<BuildReply> {
        let folder = place_in(scratch, request.folder);
        match &request.options {
            ToolOptions::Helm(options) => self.run(helm(&folder, options, scratch)),
            ToolOptions::Kustomize(options) => {
                match self.run(kustomize(["kustomize", "build"], &folder, options))? {
                    BuildReply::ToolMissing => {
                        self.run(kustomize(["kubectl", "kustomize"], &folder, options))
                    }
                    reply => Ok(reply),
                }
            }
        }
    }

    fn run(&self, mut command: Command) -> io::Result<BuildReply> {
        let options = ProcessOptions {
            time_limit: self.time_limit,
            stdin: "",
            may_prompt: false,
        };
        let mut process = match Process::start(command.env("KUBECONFIG", NULL_DEVICE), &options) {
            Ok(process) => process,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(BuildReply::ToolMissing);
            }
            Err(error) => return Err(cannot_run(error)),
        };
        let output = process.finish()?;
        match output.status.code() {
            Some(0) => Ok(BuildReply::Built(output.stdout)),
            Some(_) => Ok(BuildReply::Rejected {
                stdout: output.stdout,
                stderr: String::from_utf8_lossy(process.stderr_tail()).into_owned(),
            }),
            // A signal, as from a lack of memory, says nothing of the files.
            None => Err(io::Error::other(format!("ended with {}", output.status))),
        }
    }
}

fn cannot_run(error: io::Error) -> io::Error {
    io::Error::other(format!("cannot be run: {error}"))
}

/// Returns the path to give to a tool. It is absolute, so that no tool takes it for a flag or for a
/// repository.
fn place_in(scratch: Option<&Path>, path: &Path) -> PathBuf {
    let path = source::absolute(path);
    let Some(scratch) = scratch else {
        return path;
    };
    let mut copy = scratch.to_owned();
    copy.extend(
        path.components()
            .filter(|part| matches!(part, Component::Normal(_))),
    );
    copy
}

fn kustomize(
    [program, subcommand]: [&str; 2],
    folder: &Path,
    options: &KustomizeOptions<'_>,
) -> Command {
    let mut command = Command::new(program);
    command.arg(subcommand).arg(folder);
    if options.loads_any_file {
        command.arg("--load-restrictor=LoadRestrictionsNone");
    }
    if options.permissions.contains(&Permission::HelmCharts) {
        command.arg("--enable-helm");
    }
    if options.permissions.contains(&Permission::Plugins) {
        command.arg("--enable-alpha-plugins");
        // kubectl's copy of Kustomize lacks this flag.
        if program == "kustomize" {
            command.arg("--enable-exec");
        }
    }
    // A kustomization with a remote base never gets here without the permission. This is a second
    // guard, under which git refuses every URL.
    if !options.permissions.contains(&Permission::Remote) {
        command.env("GIT_ALLOW_PROTOCOL", "none");
    }
    command
}

fn helm(folder: &Path, options: &HelmOptions<'_>, scratch: Option<&Path>) -> Command {
    let mut command = Command::new("helm");
    command.arg("template").arg(folder).arg("--include-crds");
    // Helm would otherwise take the namespace from the environment.
    command.arg("--namespace=default");
    command.arg(format!("--kube-version={}.0", options.kube));
    command.arg(format!("--api-versions={}", options.api_versions.join(",")));
    for values in options.values {
        command.arg(values_flag(&place_in(scratch, values)));
    }
    if options.skips_schemas {
        command.arg("--skip-schema-validation");
    }
    if options.prints_invalid_output {
        command.arg("--debug");
    }
    command.env("HELM_NO_PLUGINS", "1").env_remove("HELM_DEBUG");
    command
}

/// Helm reads the flag as a line of CSV, so a path with a comma needs quotes.
fn values_flag(path: &Path) -> OsString {
    let escaped = path.to_string_lossy().replace('"', "\"\"");
    format!("--values=\"{escaped}\"").into()
}
