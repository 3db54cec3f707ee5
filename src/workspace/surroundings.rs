//! What a file's place in a repository says about it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::bundles::{holds_csv, is_bundle, read_file};
use super::charts::CHART_FILE;
use super::fixtures::Harnesses;
use super::inputs::Input;
use crate::bundle::MANIFESTS;
use crate::config::Settings;
use crdvet_base::source::{self, Source, above};
use crdvet_yaml::Node;

#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// Found in a folder. A file that was named is checked whole, whatever is around it.
    pub is_walked: bool,
    /// A kustomization lists it as a patch.
    pub is_patch: bool,
    /// A test harness uses it, so its resources may be partial or bad on purpose.
    pub is_fixture: bool,
    /// A fixture that kuttl or chainsaw matches against a cluster, so that even a CRD is partial.
    pub is_assertion: bool,
    /// Under any folder named `templates`, as in an Ansible role.
    pub is_template: bool,
    /// In a chart's `crds/`, which Helm never renders.
    pub is_never_rendered: bool,
    /// The Helm chart under whose `templates/` it is.
    pub chart: Option<PathBuf>,
    /// A CSV is beside it, as in a bundle or in OLM's older package format, so OLM installs it.
    pub is_for_olm: bool,
    /// The bundle in whose `manifests/` it is.
    pub bundle: Option<PathBuf>,
}

/// How the placeholders in a string open and close.
pub type Placeholders = &'static [(&'static str, &'static str)];

pub struct Surveyor<'s> {
    source: &'s dyn Source,
    settings: &'s Settings,
    patches: HashSet<PathBuf>,
    harnesses: Harnesses<'s>,
    /// What holds for all files of a folder.
    folders: HashMap<PathBuf, Surroundings>,
}

impl<'s> Surveyor<'s> {
    pub fn new(source: &'s dyn Source, settings: &'s Settings, inputs: &[Input]) -> Self {
        let (patches, harnesses) = (patches(source, inputs), Harnesses::new(source));
        Self {
            source,
            settings,
            patches,
            harnesses,
            folders: HashMap::new(),
        }
    }

    pub fn survey(&mut self, Input { path, walked }: &Input) -> Surroundings {
        if path == Path::new("-") {
            return Surroundings::default();
        }
        let of_folder = |folder: &PathBuf| of_folder(self.source, folder);
        let shared = self
            .folders
            .entry(above(path, 1))
            .or_insert_with_key(of_folder)
            .clone();
        let Some(below) = walked else { return shared };
        let is_fixture = self
            .settings
            .is_fixture(path)
            .unwrap_or_else(|| self.harnesses.uses(path, below));
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Surroundings {
            is_walked: true,
            is_patch: !self.patches.is_empty() && self.patches.contains(&source::absolute(path)),
            is_fixture,
            is_assertion: is_fixture
                && stem
                    .split(['-', '_', '.'])
                    .any(|word| matches!(word, "assert" | "asserts" | "errors")),
            is_template: below
                .iter()
                .rev()
                .skip(1)
                .any(|folder| folder == "templates"),
            ..shared
        }
    }
}

fn of_folder(source: &dyn Source, folder: &Path) -> Surroundings {
    let whole = source::absolute(folder);
    let is_chart = |folder: &PathBuf| source.is_file(&folder.join(CHART_FILE));
    let templates = whole
        .ancestors()
        .enumerate()
        .filter(|(_, above)| above.ends_with("templates"));
    Surroundings {
        is_for_olm: holds_csv(source, folder),
        is_never_rendered: whole.ends_with("crds") && is_chart(&above(folder, 1)),
        chart: templates
            .map(|(levels, _)| above(folder, levels + 1))
            .find(is_chart),
        bundle: Some(above(folder, 1))
            .filter(|bundle| whole.ends_with(MANIFESTS) && is_bundle(source, bundle)),
        ..Surroundings::default()
    }
}

/// The patches that are listed by the kustomizations among the walked files, or in the folders above them.
fn patches(source: &dyn Source, inputs: &[Input]) -> HashSet<PathBuf> {
    const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
    const LISTS: [&str; 3] = ["patches", "patchesStrategicMerge", "patchesJson6902"];
    const LEVELS_ABOVE: usize = 3;
    let walked = inputs.iter().filter(|input| input.walked.is_some());
    let folders: HashSet<_> = walked.map(|input| above(&input.path, 1)).collect();
    let folders: HashSet<_> = folders
        .iter()
        .flat_map(|folder| (0..=LEVELS_ABOVE).map(|levels| above(folder, levels)))
        .collect();
    let mut patches = HashSet::new();
    for folder in folders {
        let found = NAMES
            .iter()
            .map(|name| folder.join(name))
            .find(|path| source.is_file(path));
        let Some(file) = found.and_then(|path| read_file(source, &path).ok()) else {
            continue;
        };
        let entries = file
            .documents
            .iter()
            .flat_map(|it| LISTS.iter().flat_map(|key| it.root.items_of(key)));
        let paths = entries.map(|entry| entry.get("path").map_or(entry.text(), Node::text));
        patches.extend(paths.map(|path| source::absolute(&folder.join(path))));
    }
    patches
}
