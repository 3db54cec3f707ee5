//! `crdvet server`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::CheckFlags;
use super::threads;
use crate::config::Config;
use crate::server::{Host, serve};
use crdvet_base::failure::Failure;

#[derive(clap::Args)]
#[command(
    after_help = "An editor starts this command. Its settings are those of the nearest crdvet.toml."
)]
pub struct Server {
    /// Many clients pass this, and there is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
    /// Many clients pass this too. The server ends when its input does, so it need not watch the
    /// process
    #[arg(long = "clientProcessId", hide = true, value_name = "PID")]
    client_process_id: Option<u32>,
}

impl Server {
    pub fn run(self) -> ExitCode {
        serve(Host {
            load_config,
            pool: threads::pool,
        })
    }
}

/// Loads the given `crdvet.toml`, and never looks for another from the working folder.
fn load_config(file: Option<PathBuf>) -> Result<Config, Failure> {
    let flags = CheckFlags {
        no_config: file.is_none(),
        config: file,
        ..CheckFlags::default()
    };
    flags.load_config()
}
