//! The objects that a cluster holds already, as `--old` or `--against` gives them.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use super::classify::objects;
use super::{Kinds, Manifest, Object, Workspace};
use crdvet_base::failure::Failure;
use crdvet_yaml::{File, Node};

/// The batches that hold an object of a kind that the run checks.
pub struct Stored<'w>(Vec<(&'w Manifest<'w>, File)>);

/// By group, kind and name.
#[derive(Default)]
pub struct StoredIndex<'s>(HashMap<(&'s str, &'s str, &'s str), Namesakes<'s>>);

type Namesakes<'s> = Vec<(&'s Manifest<'s>, Object<'s>)>;

fn meta<'o>(object: Object<'o>, key: &str) -> &'o str {
    object.node.at(&["metadata", key]).map_or("", Node::text)
}

fn key_of(object: Object<'_>) -> (&str, &str, &str) {
    let (group, kind) = object.group_and_kind();
    (group, kind, meta(object, "name"))
}

impl<'w> Stored<'w> {
    pub fn read(workspace: &'w Workspace<'w>, kinds: &Kinds<'_>) -> Result<Self, Failure> {
        let (scan, mut outcome) = workspace.read_crds(|_, _| false);
        let files = Mutex::new(Vec::new());
        outcome.absorb(
            scan.read_rest(Some(&kinds.for_old_objects()), |(), rest, out| {
                out.failures.extend(rest.unusable("old objects"));
                if !rest.resources.is_empty() || !rest.builtins.is_empty() {
                    files
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push(rest.file.clone());
                }
            }),
        );
        let mut files = files.into_inner().unwrap_or_else(PoisonError::into_inner);
        files.sort_by_cached_key(|file| {
            (
                file.name.clone(),
                file.documents.first().map(|first| first.extent.start),
            )
        });
        let homes: HashMap<_, _> = workspace
            .manifests()
            .map(|home| (&home.name, home))
            .collect();
        let files = files
            .into_iter()
            .filter_map(|file| Some((*homes.get(&file.name)?, file)));
        outcome
            .failures
            .into_iter()
            .next()
            .map_or_else(|| Ok(Self(files.collect())), Err)
    }

    pub fn index(&self) -> StoredIndex<'_> {
        let mut index = StoredIndex::default();
        for (home, file) in &self.0 {
            for object in
                objects(file, &home.surroundings).filter(|it| !meta(*it, "name").is_empty())
            {
                index
                    .0
                    .entry(key_of(object))
                    .or_default()
                    .push((home, object));
            }
        }
        index
    }
}

impl<'s> StoredIndex<'s> {
    /// The objects that the new one may replace. There are several if it has no namespace, and its name is in
    /// more than one.
    ///
    /// Overlays repeat names, so those in the same file win. Of those in other files, `may_have_moved` says
    /// which count.
    pub fn replaced_by<'n>(
        &'n self,
        new: Object<'n>,
        home: &Manifest<'_>,
        may_have_moved: impl Fn(&Manifest<'_>) -> bool,
    ) -> Vec<Object<'n>> {
        let index: &HashMap<(&str, &str, &str), _> = &self.0;
        let Some(named) = index.get(&key_of(new)) else {
            return Vec::new();
        };
        let namespace = meta(new, "namespace");
        let mut found: Vec<_> = named
            .iter()
            .filter(|(_, old)| meta(*old, "namespace") == namespace)
            .collect();
        // `kubectl` fills in a namespace that a manifest leaves out, and the server drops one that it has no use for.
        if found.is_empty() {
            found.extend(
                named
                    .iter()
                    .filter(|(_, old)| namespace.is_empty() || meta(*old, "namespace").is_empty()),
            );
        }
        let is_same_file = |old: &Manifest<'_>| {
            old.path == home.path || old.walked.is_some() && old.walked == home.walked
        };
        let has_same_file = found.iter().any(|(old, _)| is_same_file(old));
        found.retain(|(old, _)| {
            if has_same_file {
                is_same_file(old)
            } else {
                may_have_moved(old)
            }
        });
        let mut seen = HashSet::new();
        found
            .into_iter()
            .map(|(_, old)| *old)
            .filter(|old| seen.insert(old.node))
            .collect()
    }
}
