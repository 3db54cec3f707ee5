//! The flags of every command that has `--crds`.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;

use super::pull_flags::PullFlags;
use crdvet_io::fetch;

#[derive(clap::Args)]
#[command(next_help_heading = "Downloads")]
pub struct DownloadFlags {
    /// Use only the cache for URLs and images, and never the network
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    offline: Option<bool>,
    /// Download again what is not pinned by a digest, and never fall back on a cached copy
    #[arg(long, conflicts_with = "offline")]
    refresh: bool,
    /// Where to keep downloads [default: $XDG_CACHE_HOME/crdvet, or ~/.cache/crdvet]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    #[command(flatten)]
    pub pull: PullFlags,
}

impl DownloadFlags {
    pub fn apply(&self, downloads: &mut fetch::Options) {
        downloads.pull = self.pull.options();
        downloads.refresh = self.refresh;
        downloads.offline = self.offline.unwrap_or(downloads.offline && !self.refresh);
        downloads.cache_dir = self.cache_dir.clone().or(downloads.cache_dir.take());
    }
}
