//! Finds the Helm charts among a project's files, and reads each as Helm loads it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::bundles::read_plain;
use super::{InputFile, ProjectFile};
use crdvet_base::limits::DOCUMENT_BYTES;
use crdvet_base::source::{self, EntryKind, Source, above};

pub const CHART_FILE: &str = "Chart.yaml";

pub struct Chart {
    /// The name of its `Chart.yaml`, as reports show it.
    pub name: String,
    /// Each file's path in the chart, and its content. The files of subcharts are not among them.
    pub files: Vec<(String, Vec<u8>)>,
}

/// Returns the folders of the charts that the walked files belong to. A subchart has no release of
/// its own, and so is left out.
pub fn find_charts(source: &dyn Source, files: &[Arc<ProjectFile>]) -> BTreeSet<PathBuf> {
    let mut charts: BTreeSet<_> = files
        .iter()
        .filter_map(|file| chart_of(&file.input))
        .collect();
    charts.retain(|chart| !is_subchart(source, chart));
    charts
}

fn chart_of(file: &InputFile) -> Option<PathBuf> {
    if !file.role.is_walked || file.role.is_fixture {
        return None;
    }
    if file.role.chart.is_some() {
        file.role.chart.clone()
    } else if file.path.ends_with(CHART_FILE) {
        Some(above(&file.path, 1))
    } else if file.role.is_never_rendered {
        Some(above(&file.path, 2))
    } else {
        None
    }
}

fn is_subchart(source: &dyn Source, chart: &Path) -> bool {
    above(chart, 1).ends_with("charts") && source.is_file(&above(chart, 2).join(CHART_FILE))
}

impl Chart {
    /// Reading stops far past what a release can hold. A file that cannot be read is left out.
    pub fn read(source: &dyn Source, folder: &Path) -> Self {
        let ignored = read_helmignore(source, folder);
        let mut files = Vec::new();
        let mut bytes_left = DOCUMENT_BYTES;
        source.walk(folder, |path, entry| {
            let path_in_chart = path.strip_prefix(folder).unwrap_or(path);
            if ignored
                .matched(path_in_chart, entry.kind == EntryKind::Folder)
                .is_ignore()
            {
                return false;
            }
            // A published chart has no `.git`, though the root of a repository may be a chart.
            if bytes_left == 0 || path_in_chart == Path::new("charts") || entry.name == ".git" {
                return false;
            }
            if entry.kind == EntryKind::File
                && let Ok(bytes) = source.bytes(path, bytes_left)
            {
                bytes_left = bytes_left.saturating_sub(bytes.len());
                files.push((source::display(path_in_chart), bytes));
            }
            !entry.is_link
        });
        Self {
            name: source.name(&folder.join(CHART_FILE)),
            files,
        }
    }
}

fn read_helmignore(source: &dyn Source, folder: &Path) -> Gitignore {
    let mut patterns = GitignoreBuilder::new("");
    if let Ok(file) = read_plain(source, &folder.join(".helmignore")) {
        for line in file.text.lines() {
            // A pattern that is not valid ignores nothing.
            let _ = patterns.add_line(None, line);
        }
    }
    patterns.build().unwrap_or_else(|_| Gitignore::empty())
}
