//! What a file's place in a repository says about it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::load;
use crate::document::Node;
use crate::source::{self, Input};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Found in a folder. A file that was named is judged whole, whatever lies around it.
    pub is_walked: bool,
    /// A kustomization lists it as a patch.
    pub is_patch: bool,
    /// Under a folder of tests, where resources are partial or bad on purpose.
    pub is_fixture: bool,
    /// A fixture that kuttl or chainsaw matches against a cluster, so that even a CRD is partial.
    pub is_assertion: bool,
    /// Under any folder named `templates`, as in an Ansible role.
    pub is_template: bool,
    /// In a chart's `crds/`, which Helm never renders.
    pub is_never_rendered: bool,
    /// The Helm chart under whose `templates/` it lies.
    pub chart: Option<PathBuf>,
    /// The bundle in whose `manifests/` it lies.
    pub bundle: Option<PathBuf>,
}

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The facts of each input, in the same order.
pub fn survey(inputs: &[Input]) -> Vec<Facts> {
    let patches = patches(inputs);
    let mut folders = HashMap::new();
    let facts_of = |input: &Input| {
        let Some(path) = &input.path else { return Facts::default() };
        let folder = path.parent().unwrap_or(path);
        let (chart, bundle) =
            folders.entry(folder.to_owned()).or_insert_with(|| (chart_of(folder), bundle_of(folder))).clone();
        let below = input.walked.as_deref().unwrap_or(Path::new(""));
        let is_under = |names: &[&str]| {
            below.iter().rev().skip(1).any(|folder| names.iter().any(|name| folder == *name))
        };
        let is_fixture = is_under(&["test", "tests", "testdata", "e2e"]);
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Facts {
            is_walked: input.walked.is_some(),
            is_patch: !patches.is_empty() && patches.contains(&source::absolute(path)),
            is_fixture,
            is_assertion: is_fixture
                && stem.split(['-', '_', '.']).any(|word| matches!(word, "assert" | "asserts" | "errors")),
            is_template: is_under(&["templates"]),
            is_never_rendered: folder.ends_with("crds") && above(folder, 1).join("Chart.yaml").is_file(),
            chart,
            bundle,
        }
    };
    inputs.iter().map(facts_of).collect()
}

/// A folder above, written the way that the user wrote `folder`.
fn above(folder: &Path, levels: usize) -> PathBuf {
    (0..levels).fold(folder.to_owned(), |path, _| match path.parent() {
        Some(parent) if path.file_name().is_some() => parent.to_owned(),
        _ => path.join(".."),
    })
}

fn chart_of(folder: &Path) -> Option<PathBuf> {
    let whole = source::absolute(&folder.join("."));
    let templates = whole.ancestors().enumerate().filter(|(_, above)| above.ends_with("templates"));
    templates.map(|(levels, _)| above(folder, levels + 1)).find(|chart| chart.join("Chart.yaml").is_file())
}

fn bundle_of(folder: &Path) -> Option<PathBuf> {
    let bundle = above(folder, 1);
    (source::absolute(&folder.join(".")).ends_with("manifests")
        && bundle.join("metadata/annotations.yaml").is_file())
    .then_some(bundle)
}

/// The patches that are listed by the kustomizations among the walked files, or in the folders above them.
fn patches(inputs: &[Input]) -> HashSet<PathBuf> {
    const LEVELS_ABOVE: usize = 3;
    let walked =
        inputs.iter().filter(|input| input.walked.is_some()).filter_map(|input| input.path.as_deref());
    let folders: HashSet<_> =
        walked.flat_map(|path| (0..=LEVELS_ABOVE).map(|levels| above(path, levels + 1))).collect();
    let mut patches = HashSet::new();
    for folder in folders {
        let found = KUSTOMIZATIONS.iter().map(|name| folder.join(name)).find(|path| path.is_file());
        let Some(file) = found.and_then(|path| load(&Input::named(&path)).ok()) else { continue };
        let lists = ["patches", "patchesStrategicMerge", "patchesJson6902"];
        let entries = file
            .documents
            .iter()
            .flat_map(|document| lists.iter().flat_map(|key| document.root.items_of(key)));
        patches.extend(
            entries.map(|entry| {
                source::absolute(&folder.join(entry.get("path").map_or(entry.text(), Node::text)))
            }),
        );
    }
    patches
}
