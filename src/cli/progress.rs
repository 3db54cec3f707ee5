//! The progress bar of a run with several bundles.

use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The bar appears when the first bundle is done, and only on a terminal. It is cleared when it is
/// dropped.
#[derive(Default)]
pub struct BundleProgress(OnceLock<ProgressBar>);

impl BundleProgress {
    /// Counts one more of `total` bundles as done.
    pub fn advance(&self, total: usize) {
        self.0.get_or_init(|| new_bar(total)).inc(1);
    }
}

fn new_bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} bundles")
        .unwrap_or(ProgressStyle::default_bar());
    ProgressBar::new(total as u64)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}
