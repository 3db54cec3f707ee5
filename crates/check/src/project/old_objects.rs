//! The objects that a cluster holds already, as `--old` or `--against` gives them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::object::ObjectPosition;
use super::{FileSet, InputFile, Object, ObjectBatch, ProjectFile, WantedKinds};
use crdvet_base::build::Tool;
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_yaml::{Batch, File, Text};

/// So many values of old objects stay in memory as trees, which is about 130 MB. The rest is parsed
/// again when needed.
const VALUES_KEPT: usize = 2_000_000;
/// Neighbouring objects tend to update neighbours, so the last few batches that were parsed again
/// are kept.
const RECENT_BATCHES: usize = 8;

pub struct OldSide {
    pub files: FileSet,
    pub source: OldSource,
    /// Whether an old file that does not parse is only passed over. Otherwise it ends the run.
    pub skips_unreadable_files: bool,
    /// Whether the objects may also go to a cluster that lacks the old ones, so that each has to
    /// pass as a create too.
    pub may_be_absent: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OldSource {
    /// The user named the old files, and they may be laid out in any way.
    Paths,
    /// They are the checked paths, as a git revision has them.
    Revision,
}

#[derive(Default)]
pub struct OldObjects {
    /// Each list is sorted by namespace, and then by file.
    by_name: HashMap<ObjectName, Vec<OldObject>>,
    /// The position of each old file, by its path and by its path below the folder that it was
    /// found in.
    file_by_path: HashMap<PathBuf, usize>,
    files_by_path_in_folder: HashMap<PathBuf, Vec<usize>>,
    is_of_a_revision: bool,
    /// See [`OldSide::may_be_absent`].
    pub may_be_absent: bool,
    recent: Mutex<VecDeque<(Arc<Batch>, File)>>,
}

#[derive(PartialEq, Eq, Hash)]
struct ObjectName {
    group: Text,
    kind: Text,
    name: Text,
}

impl ObjectName {
    fn of(object: Object<'_>) -> Self {
        let (group, kind) = object.group_and_kind();
        Self {
            group: group.into(),
            kind: kind.into(),
            name: object.metadata("name").into(),
        }
    }
}

pub struct OldObject {
    input: Arc<InputFile>,
    /// The position of the file in the old side.
    file_position: usize,
    namespace: Text,
    /// Whether an object in another file may be an update of this one.
    may_have_moved: bool,
    content_hash: u64,
    tree: OldTree,
    position: ObjectPosition,
}

#[derive(Clone)]
enum OldTree {
    Kept(File),
    Dropped(Arc<Batch>),
}

/// An old object with its tree in memory.
pub struct LoadedOldObject<'o> {
    old: &'o OldObject,
    file: File,
}

impl LoadedOldObject<'_> {
    pub fn object(&self) -> Result<Object<'_>, Failure> {
        let input = &self.old.input;
        Object::at(&self.file, self.old.position, &input.role)
            .ok_or_else(|| input.changed_failure())
    }
}

/// Collects the objects of the old files, on several threads.
struct OldReader<'r> {
    side: &'r OldSide,
    wanted: WantedKinds<'r>,
    new_source: &'r dyn Source,
    values_kept: AtomicUsize,
    hasher: RandomState,
}

impl OldReader<'_> {
    fn read_file(
        &self,
        file_position: usize,
        file: &ProjectFile,
    ) -> Result<Vec<(ObjectName, OldObject)>, Failure> {
        // With `--against`, an object in another file counts as moved only if that file is gone.
        // Otherwise it is another overlay's object of the same name.
        let is_gone =
            || file.input.role.built.is_none() && !self.new_source.exists(&file.input.path);
        let may_have_moved = self.side.source == OldSource::Paths || is_gone();
        let batches = Mutex::new(Vec::new());
        let outcome = file.visit_objects(Some(&self.wanted), |batch, out| {
            out.failures.extend(batch.syntax_failures("old objects"));
            let objects = self.read_batch(batch, &file.input, file_position, may_have_moved);
            let start = batch.file.documents.first().map(|first| first.extent.start);
            batches
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((start, objects));
        });
        if let Some(failure) = outcome.failures.into_iter().next()
            && !self.side.skips_unreadable_files
        {
            return Err(failure);
        }
        let mut batches = batches.into_inner().unwrap_or_else(PoisonError::into_inner);
        batches.sort_by_key(|(start, _)| *start);
        Ok(batches
            .into_iter()
            .flat_map(|(_, objects)| objects)
            .collect())
    }

    fn read_batch(
        &self,
        batch: &ObjectBatch<'_>,
        input: &Arc<InputFile>,
        file_position: usize,
        may_have_moved: bool,
    ) -> Vec<(ObjectName, OldObject)> {
        let mut objects = Vec::new();
        if batch.positions.is_empty() {
            return objects;
        }
        let tree = self.keep_or_drop(batch);
        for &position in &batch.positions {
            if let Some(object) = Object::at(batch.file, position, &input.role)
                && !object.metadata("name").is_empty()
            {
                let old = OldObject {
                    input: input.clone(),
                    file_position,
                    namespace: object.metadata("namespace").into(),
                    may_have_moved,
                    content_hash: self.hasher.hash_one(object.node),
                    tree: tree.clone(),
                    position,
                };
                objects.push((ObjectName::of(object), old));
            }
        }
        objects
    }

    fn keep_or_drop(&self, batch: &ObjectBatch<'_>) -> OldTree {
        let size = batch.file.size;
        let values_kept = self.values_kept.fetch_add(size, Ordering::Relaxed) + size;
        match batch.parsed_from {
            Some(parsed_from) if values_kept > VALUES_KEPT => {
                batch.input.keep_text(&batch.file.text);
                OldTree::Dropped(Arc::new(parsed_from.clone()))
            }
            _ => OldTree::Kept(batch.file.clone()),
        }
    }
}

impl OldObjects {
    /// Reads the old objects of the wanted kinds. `new_source` has the files as they are now.
    pub(super) fn read(
        side: &OldSide,
        wanted: &WantedKinds<'_>,
        new_source: &dyn Source,
    ) -> Result<Self, Failure> {
        if let Some(failure) = side.files.loading.failures.first() {
            return Err(failure.clone());
        }
        let reader = OldReader {
            side,
            // The old side is only compared with, so only the wanted kinds have to parse there.
            wanted: WantedKinds {
                reports_any_unparsed_object: false,
                checks_patches: false,
                ..*wanted
            },
            new_source,
            values_kept: AtomicUsize::new(0),
            hasher: RandomState::new(),
        };
        let files = side.files.all_files();
        let objects_by_file: Vec<_> = files
            .par_iter()
            .enumerate()
            .map(|(position, file)| reader.read_file(position, file))
            .collect();

        let mut index = Self {
            is_of_a_revision: side.source == OldSource::Revision,
            may_be_absent: side.may_be_absent,
            ..Self::default()
        };
        for (position, (file, objects)) in files.iter().zip(objects_by_file).enumerate() {
            index.file_by_path.insert(file.input.path.clone(), position);
            if let Some(path) = &file.input.path_in_folder {
                index
                    .files_by_path_in_folder
                    .entry(path.clone())
                    .or_default()
                    .push(position);
            }
            for (name, object) in objects? {
                index.by_name.entry(name).or_default().push(object);
            }
        }
        for objects in index.by_name.values_mut() {
            // The sort is stable, so the objects of one namespace stay in the order of the files.
            objects.sort_by(|one, other| one.namespace.cmp(&other.namespace));
        }
        Ok(index)
    }

    /// Returns the old objects that a new one may replace, without repeats. There are several if it
    /// has no namespace, and its name is in more than one.
    pub fn replaced_by(&self, new: Object<'_>, new_file: &InputFile) -> Vec<&OldObject> {
        if self.by_name.is_empty() || is_made_anew_by_helm(new) {
            return Vec::new();
        }
        let Some(named) = self.by_name.get(&ObjectName::of(new)) else {
            return Vec::new();
        };
        let namespace = new.metadata("namespace");
        let mut candidates = in_namespace(named, namespace);
        // kubectl fills in a namespace that a manifest leaves out, and the server drops one that it
        // has no use for.
        if candidates.is_empty() {
            candidates = if namespace.is_empty() {
                named
            } else {
                in_namespace(named, "")
            };
        }

        // Overlays repeat names, so the objects in the same file win.
        let mut found = in_files(candidates, &self.old_files_at(new_file));
        // A built object is no update of a part that it was once built from.
        let is_only_comparable_as_built = self.is_of_a_revision && new.role.built.is_some();
        if found.is_empty() && !is_only_comparable_as_built {
            found.extend(candidates.iter().filter(|old| old.may_have_moved));
        }
        let mut seen = HashSet::new();
        found.retain(|old| seen.insert(old.content_hash));
        found
    }

    /// Returns the positions of the old files that are where the new file is.
    fn old_files_at(&self, new_file: &InputFile) -> Vec<usize> {
        let mut positions = Vec::from_iter(self.file_by_path.get(&new_file.path).copied());
        if let Some(path) = &new_file.path_in_folder
            && let Some(same_below_folder) = self.files_by_path_in_folder.get(path)
        {
            positions.extend(same_below_folder);
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    pub fn load<'o>(&self, old: &'o OldObject) -> Result<LoadedOldObject<'o>, Failure> {
        let file = match &old.tree {
            OldTree::Kept(file) => file.clone(),
            OldTree::Dropped(batch) => self.parse_again(&old.input, batch)?,
        };
        Ok(LoadedOldObject { old, file })
    }

    fn parse_again(&self, input: &InputFile, batch: &Arc<Batch>) -> Result<File, Failure> {
        let lock_recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, file)) = lock_recent()
            .iter()
            .find(|(recent, _)| Arc::ptr_eq(recent, batch))
        {
            return Ok(file.clone());
        }
        let file = File::of_batch(&input.name, &input.text()?, batch);
        let mut recent = lock_recent();
        recent.push_front((batch.clone(), file.clone()));
        recent.truncate(RECENT_BATCHES);
        Ok(file)
    }
}

/// Helm deletes a hook before it creates it again. A chart's Secret often has random values, which
/// the chart would take from the cluster if there were one.
fn is_made_anew_by_helm(object: Object<'_>) -> bool {
    let hook = object.node.at(&["metadata", "annotations", "helm.sh/hook"]);
    object.role.is_built_by(Tool::Helm)
        && (hook.is_some() || object.node.text_of("kind") == "Secret")
}

/// `objects` are sorted by namespace.
fn in_namespace<'o>(objects: &'o [OldObject], namespace: &str) -> &'o [OldObject] {
    let start = objects.partition_point(|old| old.namespace.as_str() < namespace);
    let end = objects.partition_point(|old| old.namespace.as_str() <= namespace);
    objects.get(start..end).unwrap_or_default()
}

/// `objects` are sorted by namespace and then by file, and `files` are sorted too.
fn in_files<'o>(objects: &'o [OldObject], files: &[usize]) -> Vec<&'o OldObject> {
    let is_one_namespace =
        objects.first().map(|old| &old.namespace) == objects.last().map(|old| &old.namespace);
    if !is_one_namespace {
        return objects
            .iter()
            .filter(|old| files.binary_search(&old.file_position).is_ok())
            .collect();
    }
    // Thousands of overlays may have an object of one name, so each file is found without a scan of
    // them all.
    let mut found = Vec::new();
    for &file in files {
        let start = objects.partition_point(|old| old.file_position < file);
        found.extend(
            objects
                .iter()
                .skip(start)
                .take_while(|old| old.file_position == file),
        );
    }
    found
}
