//! The Helm charts that a workspace has files of, as Helm loads them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;

use super::Workspace;
use super::bundles::read_plain;
use crdvet_base::limits::DOCUMENT_BYTES;
use crdvet_base::source::{self, EntryKind, Source};

pub const CHART_FILE: &str = "Chart.yaml";

pub struct Chart {
    /// Its `Chart.yaml`, as reports show it.
    pub name: String,
    /// By their paths in the chart. Subcharts are not among them.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Workspace<'_> {
    /// The folders of the charts among the walked files. A subchart has no release of its own.
    pub fn charts(&self, source: &dyn Source) -> BTreeSet<PathBuf> {
        let walked = self
            .manifests()
            .filter(|it| it.walked.is_some() && !it.surroundings.is_fixture);
        let mut charts: BTreeSet<_> = walked
            .filter_map(|it| match &it.surroundings.chart {
                None if it.path.ends_with(CHART_FILE) => Some(source::above(&it.path, 1)),
                None => it
                    .surroundings
                    .is_never_rendered
                    .then(|| source::above(&it.path, 2)),
                chart => chart.clone(),
            })
            .collect();
        charts.retain(|chart| {
            !source::above(chart, 1).ends_with("charts")
                || !source.is_file(&source::above(chart, 2).join(CHART_FILE))
        });
        charts
    }
}

impl Chart {
    /// Reading stops far past what a release can hold. A file that cannot be read is left out.
    pub fn read(source: &dyn Source, folder: &Path) -> Self {
        let mut ignored = GitignoreBuilder::new("");
        if let Ok(file) = read_plain(source, &folder.join(".helmignore")) {
            file.text
                .lines()
                .for_each(|line| drop(ignored.add_line(None, line)));
        }
        let (ignored, mut files, mut room) = (ignored.build().ok(), Vec::new(), DOCUMENT_BYTES);
        source.walk(folder, |path, entry| {
            let below = path.strip_prefix(folder).unwrap_or(path);
            let is_ignored = ignored.as_ref().is_some_and(|it| {
                it.matched(below, entry.kind == EntryKind::Folder)
                    .is_ignore()
            });
            // A published chart has no `.git`, though the root of a repository may be one.
            if is_ignored || room == 0 || below == Path::new("charts") || entry.name == ".git" {
                return false;
            }
            if let Some(Ok(bytes)) =
                (entry.kind == EntryKind::File).then(|| source.bytes(path, room))
            {
                room = room.saturating_sub(bytes.len());
                files.push((source::display(below), bytes));
            }
            !entry.is_link
        });
        Self {
            name: source.name(&folder.join(CHART_FILE)),
            files,
        }
    }
}
