//! Reads `.helmignore`, whose patterns differ from git's. See `pkg/ignore` in Helm.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use crate::project::bundles::read_plain;
use crdvet_base::source::Source;

pub const IGNORE_FILE: &str = ".helmignore";
/// Helm adds this to every chart's patterns.
const HIDDEN_TEMPLATES: &str = "templates/.?*";

pub struct HelmIgnore(Vec<Pattern>);

struct Pattern {
    glob: GlobMatcher,
    is_negated: bool,
    is_for_folders: bool,
    /// A pattern with no slash is compared with the last name of a path only.
    is_for_names: bool,
}

impl HelmIgnore {
    pub fn read(source: &dyn Source, chart: &Path) -> Self {
        match read_plain(source, &chart.join(IGNORE_FILE)) {
            Ok(file) => Self::parse(&file.text),
            Err(_) => Self::parse(""),
        }
    }

    fn parse(text: &str) -> Self {
        let lines = text.lines().chain([HIDDEN_TEMPLATES]);
        Self(lines.filter_map(Pattern::parse).collect())
    }

    /// Whether Helm skips this entry of a folder that it has entered.
    pub fn ignores_entry(&self, path_in_chart: &Path, is_folder: bool) -> bool {
        self.0.iter().any(|pattern| {
            let mut subject = path_in_chart;
            if pattern.is_for_names {
                subject = Path::new(path_in_chart.file_name().unwrap_or_default());
            }
            let matches = pattern.glob.is_match(subject) && (is_folder || !pattern.is_for_folders);
            // In Helm, `!` takes nothing back. It ignores all that does not match.
            matches != pattern.is_negated
        })
    }

    /// Whether Helm skips the file, or a folder above it.
    pub fn ignores_file(&self, path_in_chart: &Path) -> bool {
        let mut folders = path_in_chart.ancestors().skip(1);
        self.ignores_entry(path_in_chart, false)
            || folders.any(|folder| folder != Path::new("") && self.ignores_entry(folder, true))
    }
}

impl Pattern {
    /// Returns `None` for a comment, and for a pattern that is not valid.
    fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return None;
        }
        let pattern = line.strip_prefix('!').unwrap_or(line);
        let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
        // Go's patterns have no alternatives in braces.
        let glob = pattern
            .trim_start_matches('/')
            .replace('{', "[{]")
            .replace('}', "[}]");
        let glob = GlobBuilder::new(&glob)
            .literal_separator(true)
            .build()
            .ok()?;
        Some(Self {
            glob: glob.compile_matcher(),
            is_negated: line.starts_with('!'),
            is_for_folders: line.ends_with('/'),
            is_for_names: !pattern.contains('/'),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_helms_patterns() {
        let ignore = HelmIgnore::parse("# a\n*.swp\ndrafts/\n/top.yaml\ntemplates/old*\n");
        for (path, is_ignored) in [
            ("templates/a.swp", true),
            ("templates/drafts/a.yaml", true),
            ("templates/drafts", false),
            ("top.yaml", true),
            ("templates/top.yaml", false),
            ("templates/older/a.yaml", true),
            ("charts/sub/templates/old.yaml", false),
            ("templates/.hidden.yaml", true),
            ("templates/a.yaml", false),
        ] {
            assert_eq!(ignore.ignores_file(path.as_ref()), is_ignored, "{path}");
        }
    }

    #[test]
    fn a_negated_pattern_ignores_all_else() {
        let ignore = HelmIgnore::parse("!*.yaml");
        assert!(ignore.ignores_file("README.md".as_ref()));
        assert!(!ignore.ignores_file("values.yaml".as_ref()));
    }
}
