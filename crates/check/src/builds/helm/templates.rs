//! Finds the file that one of Helm's `# Source:` comments names, and reads templates only once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::chart::{CHART_FILE, Chart, VALUES_FILE};
use super::outline::{Definitions, Part, outline};
use super::scan::scan;
use crate::builds::files::{PathCache, SourceFiles};
use crate::builds::{BuildTarget, Sources};
use crdvet_base::source;
use crdvet_yaml::{Content, File, Node};

const SOURCE_COMMENT: &str = "# Source: ";

/// The offset of each `# Source:` comment of a stream, with the name in it.
type SourceComments = Vec<(usize, String)>;

#[derive(Default)]
pub struct Charts {
    /// By the folder of the outermost chart, since its subcharts share their named templates.
    definitions: PathCache<Arc<Definitions>>,
    outlines: PathCache<Arc<Vec<Part>>>,
    /// By the name of the stream.
    comments: PathCache<Arc<SourceComments>>,
}

/// The file that Helm rendered a document from.
pub struct TemplateSource {
    /// The file, or the packaged subchart that holds it.
    pub path: PathBuf,
    pub is_packaged: bool,
    /// Whether it is in `crds/`, which Helm copies as it is.
    pub is_verbatim: bool,
    /// The folders of the charts from the outermost to the file's own.
    pub charts: Vec<PathBuf>,
    /// For each subchart among those, its key in the values of the chart before it.
    pub values_keys: Vec<String>,
}

impl Charts {
    /// Returns the name in the last `# Source:` comment before an offset. A file in `crds/` has one
    /// comment for all its documents.
    pub fn source_comment_before(&self, stream: &File, offset: usize) -> Option<String> {
        let comments = self.comments.get_or_read(stream.name.as_ref(), || {
            Arc::new(source_comments(&stream.text))
        });
        let count = comments.partition_point(|(start, _)| *start <= offset);
        let (_, name) = comments.get(count.checked_sub(1)?)?;
        Some(name.clone())
    }

    /// Returns the documents of a template of the chart in that folder.
    pub fn outline(&self, files: &SourceFiles, chart: &Path, template: &File) -> Arc<Vec<Part>> {
        self.outlines.get_or_read(template.name.as_ref(), || {
            let definitions = self
                .definitions
                .get_or_read(chart, || Arc::new(read_definitions(files, chart)));
            Arc::new(outline(template, &scan(&template.text).lines, &definitions))
        })
    }
}

/// Helm writes the comment right after a `---`. One anywhere else is the author's.
pub fn source_comments(text: &str) -> SourceComments {
    let mut comments = Vec::new();
    for (offset, _) in text.match_indices(SOURCE_COMMENT) {
        let before = text[..offset].trim_end_matches(['\r', '\n']);
        let name = text[offset + SOURCE_COMMENT.len()..].lines().next();
        let name = name.unwrap_or_default().trim();
        let is_of_a_chart = name.contains("templates/") || name.contains("crds/");
        if is_of_a_chart && (before == "---" || before.ends_with("\n---")) {
            comments.push((offset, name.to_owned()));
        }
    }
    comments
}

fn read_definitions(files: &SourceFiles, folder: &Path) -> Definitions {
    let chart = Chart::read(&*files.source, folder);
    let mut templates: Vec<_> = chart.files.iter().collect();
    templates.retain(|file| file.path_in_chart.contains("templates/"));
    // A parent's definition takes the place of a subchart's, so the deepest files come first.
    templates.sort_by_key(|file| std::cmp::Reverse(file.path_in_chart.matches('/').count()));
    let mut definitions = Definitions::new();
    for template in templates {
        if let Some(file) = files.plain(&chart.path_of(template))
            && file.text.contains("define ")
        {
            for (name, lines) in scan(&file.text).definitions {
                definitions.insert(name, (file.clone(), lines));
            }
        }
    }
    definitions
}

impl TemplateSource {
    /// `name` is as in `web/charts/agent/templates/service.yaml`. Its parts are the names of
    /// charts, which need not be those of their folders.
    pub fn find(files: &SourceFiles, chart: &Path, name: &str) -> Option<Self> {
        // Helm 3 leaves out the chart's name before `crds/`.
        let mut rest = name;
        if !name.starts_with("crds/")
            || name.starts_with("crds/crds/")
            || name.contains("templates/")
        {
            rest = name.split_once('/')?.1;
        }
        let mut found = Self {
            path: chart.to_owned(),
            is_packaged: false,
            is_verbatim: false,
            charts: vec![chart.to_owned()],
            values_keys: Vec::new(),
        };
        while let Some(below) = rest.strip_prefix("charts/") {
            let (alias, below) = below.split_once('/')?;
            found.path = find_subchart(files, &found.path, alias)?;
            found.values_keys.push(alias.to_owned());
            if files.source.is_file(&found.path) {
                found.is_packaged = true;
                return Some(found);
            }
            found.charts.push(found.path.clone());
            rest = below;
        }
        // The name may come from a pipe, and must not lead out of the chart.
        if rest
            .split(['/', '\\'])
            .any(|part| part == ".." || part.is_empty())
        {
            return None;
        }
        found.is_verbatim = rest.starts_with("crds/");
        found.path = source::tidy(&found.path.join(rest));
        files.source.is_file(&found.path).then_some(found)
    }
}

/// Returns the `name` in a folder's `Chart.yaml`.
pub fn chart_name(files: &SourceFiles, folder: &Path) -> Option<String> {
    let metadata = files.parsed(&folder.join(CHART_FILE))?;
    Some(metadata.documents.first()?.root.text_of("name").to_owned())
}

/// Returns the folder or the archive of a subchart.
pub fn find_subchart(files: &SourceFiles, parent: &Path, alias: &str) -> Option<PathBuf> {
    let mut name = alias.to_owned();
    for list in [CHART_FILE, "requirements.yaml"] {
        let Some(file) = files.parsed(&parent.join(list)) else {
            continue;
        };
        let roots = file.documents.iter().map(|document| &document.root);
        let mut dependencies = roots.flat_map(|root| root.items_of("dependencies"));
        let has_alias = |dependency: &&Node| dependency.text_of("alias") == alias;
        if let Some(dependency) = dependencies.find(has_alias) {
            name = dependency.text_of("name").to_owned();
        }
    }
    let folder = parent.join("charts");
    for entry in files.source.list(&folder).ok()? {
        let path = source::tidy(&folder.join(&entry.name));
        let file_name = entry.name.to_string_lossy();
        let version = file_name.strip_prefix(&format!("{name}-"));
        let is_archive = version.is_some_and(|version| {
            let version = version.trim_start_matches('v');
            version.starts_with(|first: char| first.is_ascii_digit()) && version.ends_with(".tgz")
        });
        if is_archive || chart_name(files, &path).as_ref() == Some(&name) {
            return Some(path);
        }
    }
    None
}

/// Returns the absolute paths of the files that had a part in a chart's output.
pub fn rendered_files(
    sources: &Sources,
    target: &BuildTarget,
    output: &Content,
) -> BTreeSet<PathBuf> {
    let mut paths = target.values.clone();
    let mut charts = BTreeSet::from([target.folder.clone()]);
    let names: BTreeSet<_> = source_comments(output)
        .into_iter()
        .map(|(_, name)| name)
        .collect();
    for name in names {
        if let Some(found) = TemplateSource::find(&sources.files, &target.folder, &name) {
            paths.push(found.path);
            charts.extend(found.charts);
        }
    }
    for chart in charts {
        paths.extend([chart.join(CHART_FILE), chart.join(VALUES_FILE)]);
    }
    paths.iter().map(|path| source::absolute(path)).collect()
}
