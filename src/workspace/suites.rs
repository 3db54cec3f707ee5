//! Finds test suites and samples, and the CRDs that each runs against.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::bundles::read_file;
use super::classify::{Class, objects};
use super::copies::{Candidate, Folders, best};
use super::{Definition, Manifest, Model, Object, Workspace};
use crate::finding::{Outcome, Skip, Skipped};
use crate::suite::{self, Suite, gates};
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, Source, above};
use crdvet_yaml::{Batch, Content, Document, File, Node};

/// Where openshift/api keeps the CRDs of `tests/NAME/SUITE.yaml`, beside `tests`, and its feature gates.
const GENERATED: &str = "zz_generated.crd-manifests";
const FEATURE_GATES: &str = "payload-manifests/featuregates";

/// A file that has suites, or is meant to.
pub struct SuiteFile {
    pub path: PathBuf,
    pub file: File,
    pub is_named: bool,
}

impl SuiteFile {
    /// In a file that was named, whatever is no Kubernetes object must be a suite.
    pub fn suites(&self) -> impl Iterator<Item = &Document> {
        let is_suite =
            |root: &Node| suite::is_suite(root) || self.is_named && root.get("kind").is_none();
        self.file
            .documents
            .iter()
            .filter(move |document| is_suite(&document.root))
    }

    /// Whether it has CRDs or other objects too, and so stays in the workspace.
    pub fn is_mixed(&self) -> bool {
        self.suites().count() < self.file.documents.len()
    }
}

fn generated_folder(suite: &Path) -> PathBuf {
    above(suite, 3).join(GENERATED)
}

impl Manifest<'_> {
    /// A file that cannot be read is left for the passes to report.
    fn as_suites(&self) -> Option<SuiteFile> {
        let (text, is_named) = (self.text().ok()?, !self.surroundings.is_walked);
        if is_named {
            self.keep_text(&text);
        }
        (is_named || suite::may_hold_suites(&text)).then_some(())?;
        let found = SuiteFile {
            path: self.path.clone(),
            file: self.parse_whole(&text),
            is_named,
        };
        let is_broken = !found.file.errors.is_empty()
            && suite::looks_like_suite(&text)
            && self.surroundings.chart.is_none();
        (is_broken || found.suites().next().is_some()).then_some(found)
    }

    pub fn parse(&self) -> Result<File, Failure> {
        Ok(self.parse_whole(&self.text()?))
    }

    /// All documents at once. A text that is rejected has one batch, which says why.
    fn parse_whole(&self, text: &Arc<Content>) -> File {
        match text.refusal.as_ref().and_then(|_| Batch::split(text).pop()) {
            Some(rejected) => File::of_batch(&self.name, text, &rejected),
            None => File::parse(&self.name, text.as_bytes()),
        }
    }

    /// The custom resources of a sample. Its other objects are counted as skipped.
    pub fn resources<'f>(&'f self, file: &'f File, out: &mut Outcome) -> Vec<Object<'f>> {
        let is_resource = |object: &Object<'_>| match object.class() {
            Class::Resource | Class::Skipped(Skip::Fixture) => true,
            Class::Untyped => object.node.get("spec").is_some(),
            _ => false,
        };
        let (resources, others): (Vec<_>, Vec<_>) =
            objects(file, &self.surroundings).partition(is_resource);
        out.skipped.extend(
            others
                .iter()
                .map(|other| Skipped::object(Skip::OtherKind, file, other.node)),
        );
        if file.documents.is_empty() && file.errors.is_empty() {
            out.skip_file(Skip::OtherFile, &file.name);
        }
        resources
    }
}

impl<'s> Workspace<'s> {
    /// Takes out the files that hold only suites, and gives all that hold any.
    pub fn take_suites(&mut self) -> Vec<SuiteFile> {
        let found: Vec<_> = self.manifests.par_iter().map(Manifest::as_suites).collect();
        let mut stays = found
            .iter()
            .map(|file| file.as_ref().is_none_or(SuiteFile::is_mixed));
        self.manifests.retain(|_| stays.next().unwrap_or(true));
        found.into_iter().flatten().collect()
    }

    /// Adds the CRDs that lie where openshift/api keeps those of the suites, unless they are here already.
    pub fn add_generated_crds(&mut self, source: &'s dyn Source, suites: &[SuiteFile]) {
        let mut seen: HashSet<_> = self
            .manifests
            .iter()
            .map(|it| source::absolute(&above(&it.path, 1)))
            .collect();
        let folders = suites.iter().map(|suite| generated_folder(&suite.path));
        let folders: Vec<_> = folders
            .filter(|it| seen.insert(source::absolute(it)) && source.is_folder(it))
            .collect();
        self.add_references(source, &folders);
    }

    /// Takes out the files that the other workspace has.
    pub fn leave_to(&mut self, other: &Workspace<'_>) {
        let taken: HashSet<_> = other
            .manifests
            .iter()
            .map(|it| source::absolute(&it.path))
            .collect();
        self.manifests
            .retain(|manifest| !taken.contains(&source::absolute(&manifest.path)));
    }

    /// What finding the files skipped, or failed at.
    pub fn take_found(&mut self) -> Outcome {
        std::mem::take(&mut self.found)
    }
}

/// The `FeatureGate` objects of the repository that holds the suites with `featureGates`.
pub fn read_feature_gates<'p>(
    source: &dyn Source,
    mut suites: impl Iterator<Item = &'p Path>,
) -> Vec<File> {
    let nearest = |suite: &Path| {
        let mut folders = (1..source::absolute(suite).iter().count())
            .map(|levels| above(suite, levels).join(FEATURE_GATES));
        folders.find(|folder| source.is_folder(folder))
    };
    let Some(folder) = suites.find_map(nearest) else {
        return Vec::new();
    };
    let entries = source.list(&folder).unwrap_or_default();
    entries
        .iter()
        .filter_map(|entry| read_file(source, &folder.join(&entry.name)).ok())
        .collect()
}

/// Every copy of every CRD. A copy is known by its position.
pub struct Crds<'d> {
    copies: Vec<(Candidate<'d>, OnceLock<Option<u64>>)>,
    by_name: HashMap<&'d str, Folders<()>>,
    by_kind: HashMap<(&'d str, &'d str), Folders<Vec<usize>>>,
}

/// The copies that a suite runs against. They differ from each other.
#[derive(Default)]
pub struct Choice {
    pub copies: Vec<usize>,
    /// Whether it is for only one of them, and nothing says which.
    pub is_for_one: bool,
}

impl<'d> Crds<'d> {
    pub fn new(definitions: impl IntoIterator<Item = &'d Definition<'d>>) -> Self {
        let mut crds = Self {
            copies: Vec::new(),
            by_name: HashMap::new(),
            by_kind: HashMap::new(),
        };
        for (position, definition) in definitions
            .into_iter()
            .filter(|it| it.api.is_some())
            .enumerate()
        {
            crds.copies
                .push((Candidate::new(definition), OnceLock::new()));
            crds.by_name
                .entry(&definition.name)
                .or_default()
                .add(position, definition);
            crds.by_kind
                .entry((&definition.group, &definition.kind))
                .or_default()
                .add(position, definition);
        }
        crds
    }

    pub fn definition(&self, copy: usize) -> Option<&'d Definition<'d>> {
        self.copies
            .get(copy)
            .map(|(candidate, _)| candidate.definition)
    }

    pub fn model(&self, copy: usize) -> Result<&Model<'d>, Failure> {
        self.copies
            .get(copy)
            .ok_or_else(|| Failure::new("a CRD was lost"))?
            .0
            .model()
    }

    /// In the order found.
    pub fn definitions(&self) -> impl Iterator<Item = &'d Definition<'d>> {
        self.copies
            .iter()
            .map(|(candidate, _)| candidate.definition)
    }

    /// The best copies for a resource in the file at `near`.
    pub fn of_kind(&self, group: &str, kind: &str, near: Option<&Path>) -> Vec<usize> {
        let by_kind: &HashMap<(&str, &str), _> = &self.by_kind;
        let Some(folders) = by_kind.get(&(group, kind)) else {
            return Vec::new();
        };
        let choose = |copies| self.distinct(self.best(copies, near));
        match near.and_then(|near| folders.nearest(near)) {
            Some((nearest, chosen)) => chosen.get_or_init(|| choose(nearest)).clone(),
            None => choose(folders.all()),
        }
    }

    /// `has_given` says whether the user named CRDs, which then win. `feature_gates` are `FeatureGate` objects.
    pub fn of_suite(
        &self,
        suite: &Suite<'_>,
        path: &Path,
        has_given: bool,
        feature_gates: &[&Node],
    ) -> Choice {
        let candidates = self
            .by_name
            .get(suite.crd_name.map_or("", Node::text))
            .and_then(|folders| {
                folders
                    .below(&generated_folder(path), has_given)
                    .or_else(|| Some(&folders.nearest(path)?.0))
            });
        let copies = self.best(candidates.unwrap_or_default(), Some(path));
        if suite.feature_gates.is_empty() || copies.len() < 2 {
            return Choice {
                copies: self.distinct(copies),
                is_for_one: false,
            };
        }
        let holds = |copy: &usize| {
            gates::hold_in(
                self.model(*copy).ok()?.crd.root,
                &suite.feature_gates,
                feature_gates,
            )
        };
        let verdicts: Option<Vec<_>> = copies.iter().map(holds).collect();
        let gated = copies
            .iter()
            .zip(verdicts.unwrap_or_default())
            .filter_map(|(copy, holds)| holds.then_some(*copy));
        let gated: Vec<_> = gated.collect();
        let is_for_one = gated.is_empty();
        Choice {
            copies: self.distinct(if is_for_one { copies } else { gated }),
            is_for_one,
        }
    }

    fn best(&self, copies: &[usize], near: Option<&Path>) -> Vec<usize> {
        let copies: Vec<_> = copies
            .iter()
            .filter_map(|&copy| Some((copy, self.definition(copy)?)))
            .collect();
        best(&copies, |(_, definition)| *definition, near)
            .into_iter()
            .map(|(copy, _)| *copy)
            .collect()
    }

    fn distinct(&self, mut copies: Vec<usize>) -> Vec<usize> {
        let mut seen = HashSet::new();
        if copies.len() > 1 {
            copies.retain(|&copy| self.spec_hash(copy).is_none_or(|hash| seen.insert(hash)));
        }
        copies
    }

    /// Kustomize and OLM add `conversion` to their copies.
    fn spec_hash(&self, copy: usize) -> Option<u64> {
        *self.copies.get(copy)?.1.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            let spec = self.model(copy).ok()?.crd.root.get("spec")?;
            for key in [
                "scope",
                "versions",
                "validation",
                "subresources",
                "preserveUnknownFields",
            ] {
                spec.get(key).hash(&mut hasher);
            }
            Some(hasher.finish())
        })
    }
}
