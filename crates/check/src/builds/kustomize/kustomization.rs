//! Reads one kustomization: its instructions, and the files and folders that they name.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::steps::{Step, steps_of};
use crate::builds::files::SourceFiles;
use crate::builds::snippet::Snippet;
use crdvet_base::build::Permission;
use crdvet_base::limits::COMPONENTS;
use crdvet_base::source;
use crdvet_yaml::File;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Kustomize finds these only on macOS and Windows.
const MISSPELT_FILE_NAMES: [&str; 2] = ["Kustomization.yaml", "Kustomization.yml"];

pub fn is_kustomization(file_name: &OsStr) -> bool {
    let mut names = FILE_NAMES.iter().chain(&MISSPELT_FILE_NAMES);
    names.any(|name| file_name == *name)
}

pub struct Kustomization {
    pub folder: PathBuf,
    /// The absolute path of the folder, with no link in it. Kustomize resolves `..` from there.
    real_folder: PathBuf,
    pub path: PathBuf,
    pub file: File,
    /// This is `None` if the file is empty or does not parse.
    pub root: Option<Snippet>,
    /// These are in the order in which Kustomize runs them.
    pub instructions: Vec<Instruction>,
    /// Only a finding needs these, and making them reads every patch.
    steps: OnceLock<Vec<Arc<Step>>>,
    steps_with_components: OnceLock<Vec<Arc<Step>>>,
    pub references: Vec<Reference>,
    /// What the user has to allow before this is built.
    pub needs: Vec<Permission>,
}

/// One thing that a kustomization does. A field of its own and the configuration of a built-in
/// plugin give the same instruction.
pub struct Instruction {
    pub kind: InstructionKind,
    /// The value that configures it. Each kind says what that is.
    pub config: Snippet,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstructionKind {
    /// An entry with `name`, `literals`, `files` and `envs`. The text is the kind that it makes.
    Generator(&'static str),
    /// An entry with `path` or `patch`, or a string that is one of the two.
    Patch,
    /// A string.
    Namespace,
    /// A string.
    Prefix,
    /// A string.
    Suffix,
    /// A map of labels.
    Labels,
    /// A map of annotations.
    Annotations,
    /// An entry with `name` and `count`.
    Replicas,
    /// An entry with `name`, and with `newName`, `newTag` or `digest`.
    Image,
    /// An entry with `source` and `targets`, or with the `path` of a file of those.
    Replacement,
    /// An entry of `vars`.
    Variable,
    /// The configuration of a plugin whose effect is unknown.
    Unknown,
}

/// A file or a folder that a kustomization names.
pub struct Reference {
    pub usage: Usage,
    pub written: Snippet,
    pub path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Resource,
    Component,
    /// A file or a folder with the configurations of generators or transformers.
    Plugin,
    Patch,
    /// Any other file, such as one that a generator reads.
    Data,
    /// A folder of charts, for `helmCharts`. It need not exist.
    ChartHome,
}

impl Kustomization {
    /// Returns `None` if the folder has no kustomization.
    pub(in crate::builds) fn read(files: &SourceFiles, folder: &Path) -> Option<Self> {
        let path = find_file(files, folder)?;
        let file = files.parsed(&path)?;
        let mut kustomization = Self::empty(files, folder, path, &file);
        kustomization.guard_against_unread_urls(&file);
        if let Some(root) = Snippet::documents(&file).into_iter().next() {
            kustomization.read_fields(files, &root);
            kustomization.root = Some(root);
        }
        Some(kustomization)
    }

    /// Returns what the `spec` of one of Flux's objects adds to the kustomization in a folder.
    pub(super) fn of_flux(files: &SourceFiles, folder: &Path, spec: &Snippet) -> Self {
        let mut overlay = Self::empty(files, folder, spec.file().name.clone().into(), spec.file());
        overlay.read_fields(files, spec);
        overlay.add_field(files, InstructionKind::Namespace, spec, "targetNamespace");
        if let Some(metadata) = spec.field("commonMetadata") {
            overlay.add_field(files, InstructionKind::Labels, &metadata, "labels");
            overlay.add_field(
                files,
                InstructionKind::Annotations,
                &metadata,
                "annotations",
            );
        }
        overlay
    }

    fn empty(files: &SourceFiles, folder: &Path, path: PathBuf, file: &File) -> Self {
        Self {
            folder: folder.to_owned(),
            real_folder: files.source.without_links(folder),
            path,
            file: file.clone(),
            root: None,
            instructions: Vec::new(),
            steps: OnceLock::new(),
            steps_with_components: OnceLock::new(),
            references: Vec::new(),
            needs: Vec::new(),
        }
    }

    /// Whether it has the base of a CSV, as operator-sdk's `config/manifests` does.
    pub fn has_csv(&self) -> bool {
        let mut resources = self.references_of(Usage::Resource);
        resources.any(|resource| is_csv_base(&resource.path))
    }

    pub fn is_component(&self) -> bool {
        self.root
            .as_ref()
            .is_some_and(|root| root.text_of("kind") == "Component")
    }

    /// Whether Kustomize finds the file on this system.
    pub fn has_usable_name(&self, files: &SourceFiles) -> bool {
        FILE_NAMES
            .iter()
            .any(|name| files.source.is_file(&self.folder.join(name)))
    }

    /// Returns the steps of all its instructions, in order.
    pub fn steps(&self, files: &SourceFiles) -> &[Arc<Step>] {
        self.steps.get_or_init(|| {
            let mut steps = Vec::new();
            for instruction in &self.instructions {
                steps.extend(steps_of(files, self, instruction).into_iter().map(Arc::new));
            }
            steps
        })
    }

    /// Returns all the steps that its resources go through: those of its components, and then its own.
    pub fn steps_with_components(&self, files: &SourceFiles) -> &[Arc<Step>] {
        self.steps_with_components.get_or_init(|| {
            let mut steps = Vec::new();
            self.collect_steps(files, &mut HashSet::new(), &mut steps);
            steps
        })
    }

    fn collect_steps(
        &self,
        files: &SourceFiles,
        seen: &mut HashSet<PathBuf>,
        steps: &mut Vec<Arc<Step>>,
    ) {
        for reference in self.references_of(Usage::Component) {
            if let Some(component) = files.kustomization(&reference.path)
                && seen.len() < COMPONENTS
                && seen.insert(component.real_folder.clone())
            {
                component.collect_steps(files, seen, steps);
            }
        }
        steps.extend(self.steps(files).iter().cloned());
    }

    pub fn references_of(&self, usage: Usage) -> impl Iterator<Item = &Reference> {
        self.references
            .iter()
            .filter(move |reference| reference.usage == usage)
    }

    /// Returns the path that an entry of this kustomization names.
    pub fn resolve(&self, files: &SourceFiles, written: &str) -> PathBuf {
        let path = source::tidy(&self.folder.join(written));
        if written.contains("..") && self.real_folder != source::absolute(&self.folder) {
            let real_path = files.source.without_links(&self.real_folder.join(written));
            if real_path != files.source.without_links(&path) {
                return real_path;
            }
        }
        path
    }

    /// Returns the documents of a patch, from its file or from its inline text.
    pub fn patch_documents(&self, files: &SourceFiles, entry: &Snippet) -> Vec<Snippet> {
        match PatchContent::of(entry) {
            Some(PatchContent::Inline(text)) => text.inline_documents(),
            Some(PatchContent::File(path)) => self.documents_at(files, &path),
            None => Vec::new(),
        }
    }

    /// Returns the documents of the file that a string names.
    pub fn documents_at(&self, files: &SourceFiles, path: &Snippet) -> Vec<Snippet> {
        match files.parsed(&self.resolve(files, path.text())) {
            Some(file) => Snippet::objects(&file),
            None => Vec::new(),
        }
    }

    /// The order is that of `accumulateTarget` and `configureBuiltinTransformers` in Kustomize.
    fn read_fields(&mut self, files: &SourceFiles, root: &Snippet) {
        use InstructionKind::*;
        for (list, usage) in [
            ("resources", Usage::Resource),
            ("bases", Usage::Resource),
            ("components", Usage::Component),
            ("configurations", Usage::Data),
            ("crds", Usage::Data),
        ] {
            for entry in root.items_of(list) {
                self.refer(files, usage, &entry, entry.text());
            }
        }
        if let Some(path) = root.field("openapi").and_then(|api| api.field("path")) {
            self.refer(files, Usage::Data, &path, path.text());
        }
        self.add_each(files, Generator("ConfigMap"), root, "configMapGenerator");
        self.add_each(files, Generator("Secret"), root, "secretGenerator");
        self.read_helm_charts(files, root);
        self.read_plugins(files, root, "generators");

        self.add_each(files, Patch, root, "patchesStrategicMerge");
        self.add_each(files, Patch, root, "patches");
        self.add_field(files, Namespace, root, "namespace");
        self.add_field(files, Prefix, root, "namePrefix");
        self.add_field(files, Suffix, root, "nameSuffix");
        for entry in root.items_of("labels") {
            self.add_field(files, Labels, &entry, "pairs");
        }
        self.add_field(files, Labels, root, "commonLabels");
        self.add_field(files, Annotations, root, "commonAnnotations");
        self.add_each(files, Patch, root, "patchesJson6902");
        self.add_each(files, Replicas, root, "replicas");
        self.add_each(files, Image, root, "images");
        self.add_each(files, Image, root, "imageTags");
        self.add_each(files, Replacement, root, "replacements");
        self.read_plugins(files, root, "transformers");
        self.read_plugins(files, root, "validators");
        self.add_each(files, Variable, root, "vars");
    }

    fn add_each(&mut self, files: &SourceFiles, kind: InstructionKind, of: &Snippet, list: &str) {
        for entry in of.items_of(list) {
            self.add(files, kind, entry);
        }
    }

    fn add_field(&mut self, files: &SourceFiles, kind: InstructionKind, of: &Snippet, key: &str) {
        if let Some(value) = of.field(key) {
            self.add(files, kind, value);
        }
    }

    fn add(&mut self, files: &SourceFiles, kind: InstructionKind, config: Snippet) {
        match kind {
            InstructionKind::Patch => {
                if let Some(PatchContent::File(path)) = PatchContent::of(&config) {
                    self.refer(files, Usage::Patch, &path, path.text());
                }
            }
            InstructionKind::Replacement => {
                if let Some(path) = config.field("path") {
                    self.refer(files, Usage::Data, &path, path.text());
                }
            }
            InstructionKind::Generator(_) => {
                for entry in config.items_of("files") {
                    // An entry is a path, or `key=path`.
                    let written = entry.text();
                    let path = written.split_once('=').map_or(written, |(_, path)| path);
                    self.refer(files, Usage::Data, &entry, path);
                }
                for entry in env_files(&config) {
                    self.refer(files, Usage::Data, &entry, entry.text());
                }
            }
            _ => {}
        }
        self.instructions.push(Instruction { kind, config });
    }

    fn refer(&mut self, files: &SourceFiles, usage: Usage, written: &Snippet, path: &str) {
        if path.is_empty() {
            return;
        }
        let resolved = self.resolve(files, path);
        // Kustomize tries a local file before it tries git, but not before it tries HTTP.
        if may_be_remote(path) && (path.contains(':') || !files.source.is_file(&resolved)) {
            self.needs.push(Permission::Remote);
            return;
        }
        self.references.push(Reference {
            usage,
            written: written.clone(),
            path: resolved,
        });
    }

    /// Kustomize may be able to read what crdvet cannot, and must not then reach the network.
    fn guard_against_unread_urls(&mut self, file: &File) {
        let is_comment = |line: &&str| line.trim_start().starts_with('#');
        let mut lines = file.text.lines().filter(|line| !is_comment(line));
        if !file.errors.is_empty() && lines.any(|line| line.contains("://")) {
            self.needs.push(Permission::Remote);
        }
    }

    fn read_helm_charts(&mut self, files: &SourceFiles, root: &Snippet) {
        let globals = root.field("helmGlobals");
        for list in ["helmCharts", "helmChartInflationGenerator"] {
            for chart in root.items_of(list) {
                self.read_helm_chart(files, &chart, globals.as_ref().unwrap_or(&chart));
            }
        }
    }

    /// `globals` is the map that may have `chartHome`.
    fn read_helm_chart(&mut self, files: &SourceFiles, chart: &Snippet, globals: &Snippet) {
        self.needs.push(Permission::HelmCharts);
        let chart_home = match globals.text_of("chartHome") {
            "" => "charts",
            written => written,
        };
        self.refer(files, Usage::ChartHome, globals, chart_home);
        let mut values_files = chart.items_of("additionalValuesFiles");
        values_files.extend(chart.field("valuesFile"));
        for values in values_files {
            self.refer(files, Usage::Data, &values, values.text());
        }
    }

    fn read_plugins(&mut self, files: &SourceFiles, root: &Snippet, list: &str) {
        for entry in root.items_of(list) {
            let mut configs = entry.inline_documents();
            configs.retain(|config| config.node().as_map().is_some());
            if configs.is_empty() {
                self.refer(files, Usage::Plugin, &entry, entry.text());
                let path = self.resolve(files, entry.text());
                configs = self.plugin_configs_at(files, path);
            }
            for config in configs {
                self.read_plugin(files, config);
            }
        }
    }

    /// The path is a file, or a kustomization whose resources are the configurations.
    fn plugin_configs_at(&mut self, files: &SourceFiles, path: PathBuf) -> Vec<Snippet> {
        let mut configs = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![path];
        while let Some(path) = pending.pop() {
            if !seen.insert(files.source.without_links(&path)) {
                continue;
            }
            if let Some(file) = files.parsed(&path) {
                self.guard_against_unread_urls(&file);
                configs.extend(Snippet::objects(&file));
                continue;
            }
            // This does not go through the cache of kustomizations, which a cycle would enter
            // without end.
            let file = find_file(files, &path).and_then(|path| files.parsed(&path));
            for root in file.iter().flat_map(Snippet::documents) {
                let mut entries = root.items_of("resources");
                entries.extend(root.items_of("bases"));
                for entry in entries.iter().rev() {
                    if may_be_remote(entry.text()) {
                        self.needs.push(Permission::Remote);
                    }
                    pending.push(path.join(entry.text()));
                }
                // A patch could turn a harmless configuration into any other.
                let only_lists = root.node().entries().iter().all(|entry| {
                    matches!(&*entry.key, "apiVersion" | "kind" | "resources" | "bases")
                });
                if !only_lists {
                    self.needs.push(Permission::Plugins);
                }
            }
        }
        configs
    }

    fn read_plugin(&mut self, files: &SourceFiles, config: Snippet) {
        use InstructionKind::*;
        if config.text_of("apiVersion") != "builtin" {
            if !config.text_of("apiVersion").is_empty() {
                self.needs.push(Permission::Plugins);
            }
            return self.add(files, Unknown, config);
        }
        match config.text_of("kind") {
            "ConfigMapGenerator" => self.add(files, Generator("ConfigMap"), config),
            "SecretGenerator" => self.add(files, Generator("Secret"), config),
            "HelmChartInflationGenerator" => self.read_helm_chart(files, &config, &config),
            "PatchTransformer" | "PatchJson6902Transformer" => self.add(files, Patch, config),
            "PatchStrategicMergeTransformer" => {
                self.add_each(files, Patch, &config, "paths");
                self.add_field(files, Patch, &config, "patches");
            }
            "NamespaceTransformer" => {
                if let Some(metadata) = config.field("metadata") {
                    self.add_field(files, Namespace, &metadata, "namespace");
                }
            }
            "PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer" => {
                self.add_field(files, Prefix, &config, "prefix");
                self.add_field(files, Suffix, &config, "suffix");
            }
            "LabelTransformer" => self.add_field(files, Labels, &config, "labels"),
            "AnnotationsTransformer" => self.add_field(files, Annotations, &config, "annotations"),
            "ReplicaCountTransformer" => self.add_field(files, Replicas, &config, "replica"),
            "ImageTagTransformer" => self.add_field(files, Image, &config, "imageTag"),
            "ReplacementTransformer" => self.add_each(files, Replacement, &config, "replacements"),
            _ => {
                if let Some(path) = config.field("targetFilePath") {
                    self.refer(files, Usage::Data, &path, path.text());
                }
                self.add(files, Unknown, config);
            }
        }
    }
}

pub fn is_csv_base(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy()
        .ends_with(".clusterserviceversion.yaml")
}

/// Where the text of a patch is. Each variant holds a string.
pub enum PatchContent {
    File(Snippet),
    Inline(Snippet),
}

impl PatchContent {
    pub fn of(entry: &Snippet) -> Option<Self> {
        if let Some(text) = entry.field("patch").or_else(|| entry.field("jsonOp")) {
            return Some(Self::Inline(text));
        }
        if let Some(path) = entry.field("path") {
            return Some(Self::File(path));
        }
        // An entry of `patchesStrategicMerge` is a plain string, which may be a path or the patch
        // itself.
        let text = entry.node().as_str()?.trim();
        if text.contains('\n') || text.starts_with('{') {
            Some(Self::Inline(entry.clone()))
        } else {
            Some(Self::File(entry.clone()))
        }
    }
}

/// Returns the strings that name a generator's files of `KEY=value` lines.
pub fn env_files(generator: &Snippet) -> Vec<Snippet> {
    let mut entries = generator.items_of("envs");
    entries.extend(generator.field("env"));
    entries
}

fn find_file(files: &SourceFiles, folder: &Path) -> Option<PathBuf> {
    if !files.source.is_folder(folder) {
        return None;
    }
    let names = FILE_NAMES.iter().chain(&MISSPELT_FILE_NAMES);
    let mut paths = names.map(|name| source::tidy(&folder.join(name)));
    paths.find(|path| files.source.is_file(path))
}

/// Whether Kustomize may take the text for a URL or a git repository. This errs towards yes. See
/// `IsRemoteFile` and `NewRepoSpecFromURL` there.
fn may_be_remote(written: &str) -> bool {
    let lower = written.to_ascii_lowercase();
    let first_name = lower.split('/').next().unwrap_or_default();
    let has_drive_letter = cfg!(windows) && Path::new(written).is_absolute();
    (first_name.contains(':') && !has_drive_letter)
        || first_name.contains('@')
        || first_name == "github.com"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_remote_entries_from_local_ones() {
        for remote in [
            "https://example.com/a.yaml",
            "HTTP://example.com/a.yaml",
            "github.com/a/b/config?ref=v1",
            "GitHub.com:a/b",
            "git@example.com:a/b.git",
            "git::ssh://example.com/a/b",
            "file:///tmp/a",
        ] {
            assert!(may_be_remote(remote), "{remote}");
        }
        for local in ["../base", "a.yaml", "vendor/github.com/a/b", "./a@b.yaml"] {
            assert!(!may_be_remote(local), "{local}");
        }
    }
}
