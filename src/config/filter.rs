//! Levels, and the globs that select files.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet};

use super::Settings;
use crdvet_base::source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Off,
}

/// Globs for paths or pointers. One that matches a folder, or an object, covers all that is inside it.
#[derive(Clone, Debug, Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    pub fn new(globs: GlobSet) -> Self {
        Self(globs)
    }

    pub fn glob(text: &str) -> Result<Glob, globset::Error> {
        let plain = text.trim_start_matches("./").trim_matches('/');
        GlobBuilder::new(plain).literal_separator(true).build()
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.0.is_match(above))
    }
}

impl Settings {
    pub(super) fn covers_file(&self, patterns: &Patterns, path: &Path) -> bool {
        !patterns.0.is_empty()
            && source::absolute(path)
                .strip_prefix(&self.root)
                .is_ok_and(|below| patterns.covers(below))
    }

    pub fn excludes(&self, path: &Path) -> bool {
        let by_flag = &self.excluded_by_flag;
        // A glob may name the path from the working folder, or from the root.
        let spellings = || {
            [
                source::display(path),
                source::absolute(path).to_string_lossy().into_owned(),
            ]
        };
        self.covers_file(&self.exclude, path)
            || !by_flag.0.is_empty()
                && spellings()
                    .iter()
                    .any(|it| by_flag.covers(it.trim_start_matches('/').as_ref()))
    }

    /// None unless `fixtures` speaks of the path.
    pub fn is_fixture(&self, path: &Path) -> Option<bool> {
        let covers = |patterns| self.covers_file(patterns, path);
        if covers(&self.not_fixtures) {
            Some(false)
        } else {
            covers(&self.fixtures).then_some(true)
        }
    }
}
