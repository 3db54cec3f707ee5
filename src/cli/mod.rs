//! The command line. Each command has a file that turns its flags into a call of
//! [`crate::commands`].

mod bundle;
mod catalog;
mod check;
mod diff;
mod download_flags;
mod explain;
mod export;
mod fix_flags;
mod flags;
mod lint;
mod output;
mod output_file;
mod policy_flag;
mod progress;
mod pull_flags;
mod repository_paths;
mod resource_flags;
mod server;
mod shell;
mod stdin;
mod test;
mod threads;
mod unpack;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crdvet_base::failure::Failure;

/// Tells you, with no cluster, whether CRDs and OLM bundles will install, and if not, at which line
/// and why
#[derive(Parser)]
#[command(
    name = "crdvet",
    version,
    after_help = "Exit status: 0 no error found, 1 errors found, 2 the check could not be done."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check all that a repository holds: CRDs, resources, tests, bundles and catalogs
    Check(check::Check),
    /// Check CRDs and custom resources in files, folders or standard input
    Lint(lint::Lint),
    /// Test what a CRD accepts and rejects, on create and on update
    Test(test::Test),
    /// Work with OLM bundles
    #[command(subcommand)]
    Bundle(bundle::Bundle),
    /// Work with file-based catalogs
    #[command(subcommand)]
    Catalog(catalog::Catalog),
    /// opm's spelling of `catalog validate`
    #[command(hide = true)]
    Validate(catalog::Validate),
    /// Find CRD changes that break existing resources or clients
    Diff(diff::Diff),
    /// opm's spelling of `bundle`
    #[command(subcommand, hide = true)]
    Alpha(Alpha),
    /// Turn CRDs into editor schemas or cdktf types
    #[command(subcommand)]
    Export(export::Export),
    /// Run a language server over standard input and output, for an editor
    Server(server::Server),
    /// List the rules
    Rules(explain::Rules),
    /// Explain a rule, with a bad and a good example
    Explain(explain::Explain),
    /// Print completions for a shell
    Completions(shell::Completions),
    /// Print the manual page
    Man,
}

#[derive(Subcommand)]
enum Alpha {
    /// Work with OLM bundles
    #[command(subcommand)]
    Bundle(bundle::Bundle),
}

/// Runs crdvet as its binary does. The first argument is the program's name.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let matches = match Cli::command().try_get_matches_from(&arguments) {
        Ok(matches) => matches,
        Err(error) => return output::usage(&error, &arguments),
    };
    if let Err(failure) = output_file::refuse_to_overwrite_input(&matches) {
        return output::report(output::format_asked_for(&arguments), None, failure.into());
    }
    let command = match Cli::from_arg_matches(&matches) {
        Ok(cli) => cli.command,
        Err(error) => return output::usage(&error, &arguments),
    };
    match threads::pool() {
        Ok(pool) => pool.install(|| command.run()),
        Err(error) => output::fail(Failure::new(format!("cannot start threads: {error}"))),
    }
}

impl Command {
    fn run(self) -> ExitCode {
        match self {
            Self::Check(command) => command.run(),
            Self::Lint(command) => command.run(),
            Self::Bundle(command) | Self::Alpha(Alpha::Bundle(command)) => command.run(),
            Self::Test(command) => command.run(),
            Self::Catalog(command) => command.run(),
            Self::Validate(command) => command.run(),
            Self::Diff(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Server(command) => command.run(),
            Self::Rules(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Man => shell::man(),
        }
    }
}
