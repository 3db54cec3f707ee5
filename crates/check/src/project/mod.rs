//! All that one run reads: its files, their CRDs, the old side of an update, and what was skipped.
//!
//! A command makes one [`Project`], adds paths to it, and selects units from the files that it gets
//! back.
//!
//! Memory must not grow with the input, so a file is read in two steps, a batch of documents at a
//! time. The *scan* finds its CRDs, which go into the [`CrdIndex`]. Its other objects are read
//! later, once it is known which kinds have a CRD. Trees are dropped in between, and parsed again
//! when they are needed.

mod batch;
mod builds;
pub mod bundles;
pub mod catalogs;
mod conversion;
mod crd_copy;
mod crd_index;
mod crd_model;
mod file_set;
mod find;
mod fixtures;
mod generated;
mod input_file;
mod kinds;
mod object;
mod old_objects;
mod pairing;
mod policies;
mod references;
mod role;
mod scan;
mod schema_comments;
mod schema_file;
mod schemas;
mod sops;
pub mod suites;
mod typos;
mod unparsed;
mod unrendered;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub(crate) use batch::ObjectBatch;
pub use crd_copy::{CrdCopy, CrdId};
pub use crd_index::{Copies, CrdIndex, best as best_copies};
pub use crd_model::{CrdModel, CrdView};
pub use file_set::FileSet;
pub use find::{is_manifest, is_never_walked};
pub(crate) use fixtures::FixtureFinder;
pub(crate) use generated::{Closeness, GeneratedKind, has_release_number};
pub use input_file::InputFile;
pub use kinds::KnownKinds;
pub(crate) use kinds::{BuiltInKinds, RequiredGroups, WantedKinds};
pub(crate) use object::objects_in;
pub use object::{Object, group_and_version};
pub use old_objects::{OldSide, OldSource};
pub use pairing::{CrdPair, Release, pair_crds};
pub(crate) use policies::{POLICY_KIND, PolicySet};
pub use role::{FileRole, Placeholders};
pub use scan::ProjectFile;
pub use typos::Typo;
pub use unparsed::may_hold_crds;

use crate::builds::SourceMap;
use crate::engine::Engine;
use crate::finding::{Findings, Outcome};
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::kube::KubeRange;
use crdvet_base::remote::Remote;
use crdvet_base::source::Source;
use old_objects::OldObjects;
use schemas::FallbackSchemas;

pub struct Project {
    pub(crate) engine: Engine,
    source: Arc<dyn Source>,
    remote: Arc<dyn Remote>,
    files: FileSet,
    old_side: Option<OldSide>,
    /// This is worked out when the first resource is checked, because it needs every file to be
    /// scanned.
    lookup: OnceLock<Result<ResourceLookup, Failure>>,
    policies: OnceLock<PolicySet>,
    /// An editor's project keeps the schemas of the saved one, so that no keystroke downloads
    /// anything.
    inherited_schemas: Option<Arc<FallbackSchemas>>,
}

/// What resources are checked against, apart from the CRDs.
pub(crate) struct ResourceLookup {
    /// The kinds that have a CRD or a fallback schema.
    pub kinds: KnownKinds,
    pub fallback_schemas: Arc<FallbackSchemas>,
    pub old_objects: OldObjects,
}

impl Project {
    /// Makes a project with no files. It reads only through `source` and `remote`.
    pub fn new(settings: Settings, source: Arc<dyn Source>, remote: Arc<dyn Remote>) -> Self {
        Self {
            engine: Engine::new(settings, source.clone()),
            source,
            remote,
            files: FileSet::default(),
            old_side: None,
            lookup: OnceLock::new(),
            policies: OnceLock::new(),
            inherited_schemas: None,
        }
    }

    /// Returns the project as it is once these files have the content that `source` gives them. All
    /// other files keep their scans, which makes this cheap enough for each edit in an editor.
    pub fn with_changed_files(&self, source: Arc<dyn Source>, paths: &[PathBuf]) -> Self {
        let mut changed = self.without_files(source);
        changed.files = self
            .files
            .with_changed_files(&changed.source, paths, self.settings());
        let lookup = self.resource_lookup().ok();
        changed.inherited_schemas = Some(
            lookup
                .map(|lookup| lookup.fallback_schemas.clone())
                .unwrap_or_default(),
        );
        changed
    }

    /// Returns an empty project with the same settings, for a run of its own.
    pub fn without_files(&self, source: Arc<dyn Source>) -> Self {
        Self {
            engine: self.engine.for_another_run(),
            source,
            remote: self.remote.clone(),
            files: FileSet::default(),
            old_side: None,
            lookup: OnceLock::new(),
            policies: OnceLock::new(),
            inherited_schemas: None,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.engine.settings
    }

    pub fn source(&self) -> &Arc<dyn Source> {
        &self.source
    }

    pub fn remote(&self) -> &dyn Remote {
        &*self.remote
    }

    /// The Kubernetes versions that the run checks for.
    pub fn targets(&self) -> KubeRange {
        self.engine.targets()
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn files(&self) -> &FileSet {
        &self.files
    }

    pub fn files_mut(&mut self) -> &mut FileSet {
        self.lookup.take();
        &mut self.files
    }

    /// Adds the files that the paths name or hold, and returns them.
    pub fn add_paths(&mut self, paths: &[PathBuf]) -> Vec<Arc<ProjectFile>> {
        self.lookup.take();
        self.engine.mark_walked(paths);
        let added = self.files.add(&self.source, paths, &self.engine.settings);
        for pipe in added.iter().filter(|file| file.input.is_pipe()) {
            self.engine
                .sources
                .add_map(&pipe.input.name, SourceMap::Pipe);
        }
        added
    }

    /// Adds the other files in a folder, so that their CRDs are known, and returns them. Nothing
    /// that the walk skips is reported, since the user did not ask for the folder to be checked.
    pub fn add_surrounding_files(&mut self, folder: PathBuf) -> Vec<Arc<ProjectFile>> {
        self.lookup.take();
        self.files
            .add_surrounding(&self.source, folder, &self.engine.settings)
    }

    /// Adds CRDs to check resources against, as `--crds` does. Their own faults are not reported.
    pub fn add_references(&mut self, paths: &[PathBuf]) {
        self.lookup.take();
        references::add(&mut self.files, &self.source, &*self.remote, paths);
    }

    /// Gives the objects that the project's objects are updates of.
    pub fn set_old_side(&mut self, old_side: OldSide) {
        self.lookup.take();
        self.old_side = Some(old_side);
    }

    /// Returns the CRDs of the revision that `--against` names.
    pub(crate) fn crds_of_revision(&self) -> Option<&CrdIndex> {
        let old_side = self
            .old_side
            .as_ref()
            .filter(|old| old.source == OldSource::Revision)?;
        Some(old_side.files.crds())
    }

    /// Returns the files at some paths as a set apart from the project's own, whose CRDs do not
    /// count in the index.
    pub fn load_apart(&self, paths: &[PathBuf]) -> FileSet {
        let mut files = FileSet::default();
        files.add(&self.source, paths, self.settings());
        files
    }

    /// The only index of the project's CRDs.
    pub fn crds(&self) -> &CrdIndex {
        self.files.crds()
    }

    /// Returns what finding the files skipped or failed at. A command's outcome starts with this.
    pub fn loading_outcome(&self) -> Outcome {
        self.files.loading_outcome()
    }

    /// Returns why resources cannot be checked, if the fallback schemas or the old objects cannot
    /// be read.
    pub fn lookup_failure(&self) -> Option<Failure> {
        self.resource_lookup().err()
    }

    pub(crate) fn resource_lookup(&self) -> Result<&ResourceLookup, Failure> {
        let lookup = once_without_blocking(&self.lookup, || self.build_resource_lookup());
        lookup.as_ref().map_err(Clone::clone)
    }

    /// Returns the policies of `--policies`, or `None` if the run has no such flag.
    pub(crate) fn policies(&self) -> Option<&PolicySet> {
        if self.settings().policies.is_empty() {
            return None;
        }
        Some(once_without_blocking(&self.policies, || {
            PolicySet::load(self)
        }))
    }

    fn build_resource_lookup(&self) -> Result<ResourceLookup, Failure> {
        let mut kinds = KnownKinds::from_iter(self.crds().kinds());
        let fallback_schemas = match &self.inherited_schemas {
            Some(schemas) => schemas.clone(),
            None => Arc::new(FallbackSchemas::find(self, &kinds)?),
        };
        kinds.extend(fallback_schemas.kinds());
        let mut old_objects = OldObjects::default();
        if let Some(old_side) = &self.old_side {
            let wanted = WantedKinds::by_settings(&kinds, self.settings());
            old_objects = OldObjects::read(old_side, &wanted, &*self.source)?;
        }
        Ok(ResourceLookup {
            kinds,
            fallback_schemas,
            old_objects,
        })
    }

    /// Adds findings that rest on no file's tree, such as those about exported files, with levels
    /// and ignores applied.
    pub fn report(&self, out: &mut Outcome, rules: impl FnOnce(&mut Findings)) {
        self.engine.report(self.engine.assess_once(&[], rules), out);
    }

    /// Ends the run: sorts the outcome, adds the notes on unused ignores, and writes the baseline
    /// if it was asked for.
    pub fn finish(&self, mut outcome: Outcome) -> Outcome {
        if let Some(Ok(lookup)) = self.lookup.get() {
            outcome
                .notes
                .extend(lookup.fallback_schemas.notes.iter().cloned());
        }
        self.engine.finish(outcome)
    }
}

/// As `OnceLock::get_or_init`, for work that runs in parallel.
///
/// A thread that waits inside a parallel iterator takes on other tasks. If one of those asked for
/// the same value, `get_or_init` would wait for itself. Here the value is at worst computed twice.
pub(crate) fn once_without_blocking<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    if let Some(value) = cell.get() {
        return value;
    }
    let value = compute();
    cell.get_or_init(|| value)
}
