//! Finds the charts among a project's files, and reads each as Helm loads it.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use flate2::read::GzDecoder;
use regex::bytes::Regex;

use super::HelmIgnore;
use crate::builds::files::SourceFiles;
use crate::project::{InputFile, ProjectFile};
use crate::settings::Settings;
use crdvet_base::limits::{DOCUMENT_BYTES, DOWNLOAD_BYTES};
use crdvet_base::source::{self, EntryKind, Source, above};

pub const CHART_FILE: &str = "Chart.yaml";
pub const VALUES_FILE: &str = "values.yaml";
pub const SCHEMA_FILE: &str = "values.schema.json";

pub struct Chart {
    pub folder: PathBuf,
    /// The name of its `Chart.yaml`, as reports show it.
    pub name: String,
    /// These include the files of its subcharts.
    pub files: Vec<ChartFile>,
}

pub struct ChartFile {
    pub path_in_chart: String,
    pub content: Vec<u8>,
}

/// What a search of a chart's text shows, including that of its packaged subcharts.
#[derive(Default)]
pub struct ChartHints {
    /// Whether a schema refers to another document, which Helm would download.
    pub has_remote_schema: bool,
    /// Each `apiVersion` that a template looks for in `.Capabilities.APIVersions`.
    pub probed_apis: BTreeSet<String>,
}

/// Returns the folders of the charts that the walked files belong to. A subchart has no release of
/// its own, and so is left out.
pub fn find_charts(source: &dyn Source, files: &[Arc<ProjectFile>]) -> BTreeSet<PathBuf> {
    let mut charts: BTreeSet<_> = files
        .iter()
        .filter_map(|file| chart_of(&file.input))
        .collect();
    charts.retain(|chart| !is_subchart(source, chart));
    charts.iter().map(|chart| source::tidy(chart)).collect()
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

pub fn is_subchart(source: &dyn Source, chart: &Path) -> bool {
    source::absolute(&above(chart, 1)).ends_with("charts")
        && source.is_file(&above(chart, 2).join(CHART_FILE))
}

pub fn is_library(files: &SourceFiles, chart: &Path) -> bool {
    let metadata = files.parsed(&chart.join(CHART_FILE));
    metadata.is_some_and(|file| {
        let mut documents = file.documents.iter();
        documents.any(|document| document.root.text_of("type") == "library")
    })
}

/// Returns each list of values files that the chart is built with. The first is empty, for the
/// chart's own values, and the others are those that chart-testing installs it with.
pub fn values_choices(source: &dyn Source, settings: &Settings, chart: &Path) -> Vec<Vec<PathBuf>> {
    let mut choices = vec![Vec::new()];
    let folder = chart.join("ci");
    for entry in source.list(&folder).unwrap_or_default() {
        let path = source::tidy(&folder.join(&entry.name));
        if entry.kind == EntryKind::File
            && entry.name.to_string_lossy().ends_with("-values.yaml")
            && !settings.excludes(&path)
        {
            choices.push(vec![path]);
        }
    }
    choices
}

impl Chart {
    /// Reading stops far past what a release can hold. A file that cannot be read is left out.
    pub fn read(source: &dyn Source, folder: &Path) -> Self {
        let ignored = HelmIgnore::read(source, folder);
        let mut files = Vec::new();
        let mut bytes_left = DOWNLOAD_BYTES;
        let mut linked_folders = BTreeSet::new();
        source.walk(folder, |path, entry| {
            let path_in_chart = path.strip_prefix(folder).unwrap_or(path);
            // A published chart has no `.git`, though the root of a repository may be a chart.
            if ignored.ignores_entry(path_in_chart, entry.kind == EntryKind::Folder)
                || bytes_left == 0
                || entry.name == ".git"
            {
                return false;
            }
            if entry.kind == EntryKind::File
                && let Ok(content) = source.bytes(path, bytes_left.min(DOCUMENT_BYTES))
            {
                bytes_left = bytes_left.saturating_sub(content.len());
                files.push(ChartFile {
                    path_in_chart: source::display(path_in_chart),
                    content,
                });
            }
            // Helm follows links. Each target is entered once, so that a loop ends.
            !entry.is_link || linked_folders.insert(source.without_links(path))
        });
        Self {
            folder: folder.to_owned(),
            name: source.name(&folder.join(CHART_FILE)),
            files,
        }
    }

    pub fn path_of(&self, file: &ChartFile) -> PathBuf {
        source::tidy(&self.folder.join(&file.path_in_chart))
    }

    /// Returns the absolute paths of its files.
    pub fn paths(&self) -> BTreeSet<PathBuf> {
        let paths = self.files.iter().map(|file| self.path_of(file));
        paths.map(|path| source::absolute(&path)).collect()
    }

    pub fn hints(&self) -> ChartHints {
        let mut hints = ChartHints::default();
        for file in &self.files {
            let path = &file.path_in_chart;
            if path.ends_with(SCHEMA_FILE) {
                hints.add_schema(&file.content);
            } else if path.contains("templates/") {
                hints.add_template(&file.content);
            } else if path.contains("charts/") && path.ends_with(".tgz") {
                // A tar file holds its members' text as it is, so it can be searched whole.
                let mut archive = Vec::new();
                let mut reader = GzDecoder::new(&*file.content).take(DOWNLOAD_BYTES as u64);
                let _ = reader.read_to_end(&mut archive);
                hints.add_schema(&archive);
                hints.add_template(&archive);
                // An archive inside it cannot be searched. A name in a tar header ends with a zero.
                hints.has_remote_schema |= memchr::memmem::find(&archive, b".tgz\0").is_some();
            }
        }
        hints
    }
}

impl ChartHints {
    fn add_schema(&mut self, text: &[u8]) {
        static LINK: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r#""\$(ref|dynamicRef|recursiveRef|schema)"\s*:\s*"([^"]*)""#).ok()
        });
        for link in LINK.iter().flat_map(|link| link.captures_iter(text)) {
            let (_, [_, target]) = link.extract();
            // Helm has the drafts of JSON Schema built in.
            let local_starts = ["#", "http://json-schema.org/", "https://json-schema.org/"];
            self.has_remote_schema |= !local_starts
                .iter()
                .any(|start| target.starts_with(start.as_bytes()));
        }
    }

    fn add_template(&mut self, text: &[u8]) {
        static PROBE: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"APIVersions\.Has\s+"([^"]+)""#).ok());
        for probe in PROBE.iter().flat_map(|probe| probe.captures_iter(text)) {
            let (_, [api]) = probe.extract();
            self.probed_apis
                .insert(String::from_utf8_lossy(api).into_owned());
        }
    }
}
