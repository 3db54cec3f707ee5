//! Finds test suites and samples, and the copies of the CRD that each suite runs against.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::bundles::read_file;
use super::crd_index::{IsBroken, best, distinct};
use super::object::{ObjectClass, objects_in};
use super::{CrdCopy, CrdIndex, InputFile, Object, Project, ProjectFile};
use crate::finding::{Outcome, Skip, Skipped};
use crate::suite::{self, Suite, gates};
use crdvet_base::source::{self, Source, above};
use crdvet_yaml::{Document, File, Node};

/// The folder beside `tests` in which openshift/api keeps the CRDs of `tests/NAME/SUITE.yaml`.
const GENERATED_CRDS: &str = "zz_generated.crd-manifests";
/// The folder in which openshift/api keeps its feature gates.
const FEATURE_GATES: &str = "payload-manifests/featuregates";

/// A file that has suites, or is meant to.
pub struct SuiteFile {
    pub input: Arc<InputFile>,
    pub file: File,
    /// Whether the user named the file as one with tests.
    is_named_as_suite: bool,
}

impl SuiteFile {
    /// Returns `None` if the file holds no suite. One that cannot be read is left for the other
    /// units to report.
    fn read(input: &Arc<InputFile>, expects_suites: bool) -> Option<Self> {
        let is_named_as_suite = expects_suites && !input.role.is_walked;
        let text = input.text().ok()?;
        if !is_named_as_suite && !suite::may_hold_suites(&text) {
            return None;
        }
        let found = Self {
            input: input.clone(),
            file: input.parse_text(&text),
            is_named_as_suite,
        };
        let is_broken_suite = !found.file.errors.is_empty()
            && suite::looks_like_suite(&found.file.text)
            && input.role.chart.is_none();
        if is_broken_suite || found.suites().next().is_some() {
            Some(found)
        } else {
            None
        }
    }

    /// In a file that was named as a suite, whatever is not a Kubernetes object must be a suite.
    pub fn suites(&self) -> impl Iterator<Item = &Document> {
        self.file.documents.iter().filter(move |document| {
            suite::is_suite(&document.root)
                || (self.is_named_as_suite && document.root.get("kind").is_none())
        })
    }

    /// Whether the file has CRDs or other objects too.
    pub fn is_mixed(&self) -> bool {
        self.suites().count() < self.file.documents.len()
    }
}

/// Returns the files that hold suites. `expects_suites` says that the user names files in order to
/// run their tests.
pub fn find_suites(files: &[Arc<ProjectFile>], expects_suites: bool) -> Vec<SuiteFile> {
    files
        .par_iter()
        .filter_map(|file| SuiteFile::read(&file.input, expects_suites))
        .collect()
}

/// Returns the absolute paths of the files that hold nothing but suites.
pub fn paths_of_pure_suites(suites: &[SuiteFile]) -> HashSet<PathBuf> {
    let pure = suites.iter().filter(|suite| !suite.is_mixed());
    pure.map(|suite| source::absolute(&suite.input.path))
        .collect()
}

fn generated_crds_folder(suite: &Path) -> PathBuf {
    above(suite, 3).join(GENERATED_CRDS)
}

impl Project {
    /// Adds the CRDs that lie where openshift/api keeps those of the suites, unless the project has
    /// them already.
    pub fn add_generated_crds(&mut self, suites: &[SuiteFile]) {
        let files = self.files().all_files().iter();
        let mut seen: HashSet<_> = files
            .map(|file| source::absolute(&above(&file.input.path, 1)))
            .collect();
        let mut folders = Vec::new();
        for suite in suites {
            let folder = generated_crds_folder(&suite.input.path);
            if seen.insert(source::absolute(&folder)) && self.source().is_folder(&folder) {
                folders.push(folder);
            }
        }
        self.add_references(&folders);
    }
}

/// Returns the custom resources of a sample, and its built-in objects if those are wanted. Its other
/// objects are counted as skipped.
pub(crate) fn resources_of_sample<'f>(
    input: &'f InputFile,
    file: &'f File,
    wants_built_in: bool,
    out: &mut Outcome,
) -> Vec<Object<'f>> {
    let mut resources = Vec::new();
    for (_, object) in objects_in(file, &input.role) {
        let is_resource = match object.class() {
            // The user has said that these files are tests, wherever they lie.
            ObjectClass::Resource | ObjectClass::Skipped(Skip::Fixture) => true,
            ObjectClass::BuiltIn => wants_built_in,
            ObjectClass::Untyped => object.node.get("spec").is_some(),
            _ => false,
        };
        if is_resource {
            resources.push(object);
        } else {
            out.skipped
                .push(Skipped::object(Skip::OtherKind, file, object.node));
        }
    }
    if file.documents.is_empty() && file.errors.is_empty() {
        out.skip_file(Skip::OtherFile, &file.name);
    }
    resources
}

/// Returns the folder with the `FeatureGate` objects of the repository that holds the suite.
pub(crate) fn find_feature_gates(source: &dyn Source, suite: &Path) -> Option<PathBuf> {
    let depth = source::absolute(suite).iter().count();
    (1..depth)
        .map(|levels| above(suite, levels).join(FEATURE_GATES))
        .find(|folder| source.is_folder(folder))
}

pub(crate) fn read_feature_gates(source: &dyn Source, folder: &Path) -> Vec<File> {
    let entries = source.list(folder).unwrap_or_default();
    entries
        .iter()
        .filter_map(|entry| read_file(source, &folder.join(&entry.name)).ok())
        .collect()
}

/// The copies of a CRD that a suite runs against. They differ from each other.
pub(crate) struct SuiteCrds {
    pub copies: Vec<Arc<CrdCopy>>,
    /// Whether the suite is for only one of them, and nothing says which.
    pub is_for_unknown_one: bool,
}

impl SuiteCrds {
    /// `has_given_crds` says that the user named CRDs, which then win. `feature_gates` returns the
    /// repository's `FeatureGate` objects, and is called only if they are needed.
    pub fn choose(
        crds: &CrdIndex,
        suite: &Suite<'_>,
        path: &Path,
        has_given_crds: bool,
        feature_gates: impl FnOnce() -> Arc<Vec<File>>,
        is_broken: IsBroken<'_>,
    ) -> Self {
        let mut copies = Vec::new();
        if let Some(named) = crds.named(suite.crd_name.map_or("", Node::text)) {
            copies = match named.below(&generated_crds_folder(path), has_given_crds) {
                Some(generated) => best(generated, Some(path)),
                None => named.best_near(path),
            };
        }
        let mut is_for_unknown_one = false;
        if !suite.feature_gates.is_empty() && copies.len() > 1 {
            match copies_with_gates(&copies, suite, &feature_gates()) {
                Some(gated) if !gated.is_empty() => copies = gated,
                _ => is_for_unknown_one = true,
            }
        }
        Self {
            copies: distinct(copies, is_broken),
            is_for_unknown_one,
        }
    }
}

/// Returns the copies for which the suite's feature gates hold, or `None` if that is unknown for
/// any of them.
fn copies_with_gates(
    copies: &[Arc<CrdCopy>],
    suite: &Suite<'_>,
    gate_files: &[File],
) -> Option<Vec<Arc<CrdCopy>>> {
    let documents = gate_files.iter().flat_map(|file| &file.documents);
    let gate_objects: Vec<_> = documents.map(|document| &document.root).collect();
    let mut gated = Vec::new();
    for copy in copies {
        if gates::hold_in(
            copy.model().ok()?.crd().root,
            &suite.feature_gates,
            &gate_objects,
        )? {
            gated.push(copy.clone());
        }
    }
    Some(gated)
}
