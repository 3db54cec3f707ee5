//! What a file's place in a repository says about it: whether it is a patch, a template or a test's
//! fixture.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bundles::{holds_csv, is_bundle};
use super::find::FoundPath;
use super::fixtures::FixtureFinder;
use crate::builds::helm::{CHART_FILE, HelmIgnore, is_subchart};
use crate::builds::kustomize::{Usage, is_kustomization, kustomizations_above};
use crate::builds::{BuildInfo, SourceFiles};
use crate::bundle::MANIFESTS;
use crate::settings::Settings;
use crdvet_base::build::Tool;
use crdvet_base::source::{self, Source, above};

#[derive(Clone, Debug, Default)]
pub struct FileRole {
    /// The file was found in a folder. One that the user named is never skipped for what is around
    /// it.
    pub is_walked: bool,
    /// The file is one that a kustomization could list, as a pipe or a bundle's file is not.
    pub may_be_kustomized: bool,
    /// The file is what Kustomize or Helm built.
    pub built: Option<Arc<BuildInfo>>,
    /// A kustomization nearby lists the file as a patch. One that is far away is looked for only if
    /// the file has an error.
    pub is_patch: bool,
    /// The file lies beside a kustomization, and none lists it. A Makefile may add such a file as a
    /// patch.
    pub is_unlisted: bool,
    /// A test harness uses the file, so its resources may be partial or bad on purpose.
    pub is_fixture: bool,
    /// The file is a fixture that kuttl or chainsaw matches against a cluster, so even a CRD in it
    /// is partial.
    pub is_assertion: bool,
    /// The file is under any folder named `templates`, as in an Ansible role.
    pub is_template: bool,
    /// The file is in a chart's `crds/`, which Helm never renders.
    pub is_never_rendered: bool,
    /// The Helm chart under whose `templates/` the file is.
    pub chart: Option<PathBuf>,
    /// A CSV is beside the file, as in a bundle or in OLM's older package format, so OLM installs
    /// it.
    pub is_for_olm: bool,
    /// The bundle in whose `manifests/` the file is.
    pub bundle: Option<PathBuf>,
}

impl FileRole {
    /// Whether kubectl or a tool like it applies the file. OLM creates objects instead.
    pub fn is_applied(&self) -> bool {
        self.bundle.is_none() && !self.is_for_olm
    }

    pub fn is_built_by(&self, tool: Tool) -> bool {
        let built = self.built.as_ref();
        built.is_some_and(|built| built.target.tool == tool)
    }
}

/// The texts that open and close each sort of placeholder, such as `${` and `}`.
pub type Placeholders = &'static [(&'static str, &'static str)];

pub struct RoleFinder<'s> {
    source: &'s dyn Source,
    settings: &'s Settings,
    /// The absolute paths of the files that a kustomization lists as patches.
    patches: HashSet<PathBuf>,
    /// The absolute paths of the files and folders that a kustomization lists as resources.
    resources: HashSet<PathBuf>,
    /// The absolute paths of the folders that have a kustomization.
    kustomized_folders: HashSet<PathBuf>,
    fixtures: FixtureFinder<'s>,
    /// What holds for all files of a folder.
    by_folder: HashMap<PathBuf, FileRole>,
    ignores_by_chart: HashMap<PathBuf, HelmIgnore>,
}

impl<'s> RoleFinder<'s> {
    pub fn new(source: &'s Arc<dyn Source>, settings: &'s Settings, files: &[FoundPath]) -> Self {
        // A walk has shown each kustomization below its start, which spares a look into every folder.
        let mut folders = HashSet::new();
        for file in files {
            folders.extend(file.walk_start.as_deref().map(Path::to_owned));
            if file.walk_start.is_some() && file.path.file_name().is_some_and(is_kustomization) {
                folders.insert(above(&file.path, 1));
            }
        }
        let mut patches = HashSet::new();
        let mut resources = HashSet::new();
        let mut kustomized_folders = HashSet::new();
        for kustomization in kustomizations_above(&SourceFiles::new(source.clone()), folders) {
            for reference in &kustomization.references {
                let path = source::absolute(&reference.path);
                match reference.usage {
                    Usage::Patch => patches.insert(path),
                    Usage::Resource => resources.insert(path),
                    _ => continue,
                };
            }
            kustomized_folders.insert(source::absolute(&kustomization.folder));
        }
        // One overlay may take as a resource what another takes as a patch.
        patches.retain(|patch| !resources.contains(patch));
        let source = &**source;
        Self {
            source,
            settings,
            patches,
            resources,
            kustomized_folders,
            fixtures: FixtureFinder::new(source),
            by_folder: HashMap::new(),
            ignores_by_chart: HashMap::new(),
        }
    }

    /// Whether the file is under a chart's `templates/` or `crds/`, and Helm does not load it.
    pub fn is_ignored_by_helm(&mut self, path: &Path, role: &FileRole) -> bool {
        let mut chart = match &role.chart {
            Some(chart) => chart.clone(),
            None if role.is_never_rendered => above(path, 2),
            None => return false,
        };
        // Only the outermost chart's patterns count.
        while is_subchart(self.source, &chart) {
            chart = above(&chart, 2);
        }
        let path_in_chart = source::relative(path, &chart);
        let ignore = self.ignores_by_chart.entry(chart);
        ignore
            .or_insert_with_key(|chart| HelmIgnore::read(self.source, chart))
            .ignores_file(&path_in_chart)
    }

    pub fn role_of(&mut self, file: &FoundPath) -> FileRole {
        let path = &file.path;
        if path == Path::new("-") {
            return FileRole::default();
        }
        let mut role = self
            .by_folder
            .entry(above(path, 1))
            .or_insert_with_key(|folder| role_of_folder(self.source, folder))
            .clone();
        role.may_be_kustomized = role.bundle.is_none();
        let Some(path_in_folder) = &file.path_in_folder else {
            return role;
        };
        role.is_walked = true;
        if !self.kustomized_folders.is_empty() {
            let absolute = source::absolute(path);
            role.is_patch = self.patches.contains(&absolute);
            role.is_unlisted = self.kustomized_folders.contains(&above(&absolute, 1))
                && !self.resources.contains(&absolute);
        }
        role.is_fixture = match self.settings.is_fixture(path) {
            Some(configured) => configured,
            None => self.fixtures.is_fixture(path, path_in_folder),
        };
        role.is_assertion = role.is_fixture && is_named_as_assertion(path);
        role.is_template = path_in_folder
            .iter()
            .rev()
            .skip(1)
            .any(|folder| folder == "templates");
        role
    }
}

fn is_named_as_assertion(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.split(['-', '_', '.'])
        .any(|word| matches!(word, "assert" | "asserts" | "errors"))
}

fn role_of_folder(source: &dyn Source, folder: &Path) -> FileRole {
    // Names are compared in the absolute path, since the folder may be written as `.`.
    let absolute = source::absolute(folder);
    let parent = above(folder, 1);
    let mut role = FileRole {
        is_for_olm: holds_csv(source, folder),
        is_never_rendered: absolute.ends_with("crds") && source.is_file(&parent.join(CHART_FILE)),
        ..FileRole::default()
    };
    for (levels, ancestor) in absolute.ancestors().enumerate() {
        if !ancestor.ends_with("templates") {
            continue;
        }
        let chart = above(folder, levels + 1);
        if source.is_file(&chart.join(CHART_FILE)) {
            role.chart = Some(chart);
            break;
        }
    }
    if absolute.ends_with(MANIFESTS) && is_bundle(source, &parent) {
        role.bundle = Some(parent);
    }
    role
}
