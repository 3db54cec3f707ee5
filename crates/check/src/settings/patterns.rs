//! The globs that select files, and the places in them.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet};

use super::Settings;
use crdvet_base::source;

/// Globs for paths or pointers. One that matches a folder, or an object, covers all that is inside
/// it.
#[derive(Clone, Debug, Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    pub fn new(globs: GlobSet) -> Self {
        Self(globs)
    }

    /// Reads one glob. A `./` before it, and a `/` at either end, make no difference.
    pub fn glob(text: &str) -> Result<Glob, globset::Error> {
        let plain = text.trim_start_matches("./").trim_matches('/');
        GlobBuilder::new(plain).literal_separator(true).build()
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.0.is_match(above))
    }
}

impl Settings {
    /// Whether patterns from `crdvet.toml` cover the file.
    pub(super) fn covers_file(&self, patterns: &Patterns, path: &Path) -> bool {
        if patterns.0.is_empty() {
            return false;
        }
        source::absolute(path)
            .strip_prefix(&self.root)
            .is_ok_and(|below| patterns.covers(below))
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.covers_file(&self.exclude, path) || self.is_excluded_by_flag(path)
    }

    /// The glob of a flag may name the path from the working folder, or from the root of the disk.
    fn is_excluded_by_flag(&self, path: &Path) -> bool {
        if self.excluded_by_flag.0.is_empty() {
            return false;
        }
        let spellings = [
            source::display(path),
            source::absolute(path).to_string_lossy().into_owned(),
        ];
        spellings.iter().any(|spelling| {
            self.excluded_by_flag
                .covers(spelling.trim_start_matches('/').as_ref())
        })
    }

    /// Returns what `fixtures` in `crdvet.toml` says of the path, if it says anything.
    pub fn is_fixture(&self, path: &Path) -> Option<bool> {
        if self.covers_file(&self.not_fixtures, path) {
            Some(false)
        } else if self.covers_file(&self.fixtures, path) {
            Some(true)
        } else {
            None
        }
    }
}
