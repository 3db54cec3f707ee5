//! `crdvet server`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::CheckFlags;
use super::threads;
use crate::server::{Host, serve};

#[derive(clap::Args)]
#[command(
    after_help = "An editor starts this command. Its settings are those of the nearest crdvet.toml."
)]
pub struct Server {
    /// Many clients pass this, and there is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Server {
    pub fn run(self) -> ExitCode {
        let settings = |config: Option<PathBuf>| {
            CheckFlags {
                no_config: config.is_none(),
                config,
                ..CheckFlags::default()
            }
            .settings()
        };
        serve(Host {
            settings,
            pool: threads::pool,
        })
    }
}
