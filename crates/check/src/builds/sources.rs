//! All that a run knows of the sources of its objects.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use super::files::{PathCache, SourceFiles};
use super::helm::Charts;
use super::kustomize::is_kustomization;
use super::repository::{Repository, SearchRoot};
use super::source_map::SourceMap;
use crdvet_base::source::Source;

pub struct Sources {
    pub files: SourceFiles,
    pub charts: Charts,
    repositories_by_root: PathCache<Arc<Repository>>,
    repositories_by_folder: PathCache<Arc<Repository>>,
    /// By the name of the built file or the pipe.
    maps: RwLock<HashMap<String, Arc<SourceMap>>>,
    /// The names of the files whose other lines may hold a password, although they show no Secret.
    values_files: RwLock<HashSet<String>>,
}

impl Sources {
    pub fn new(source: Arc<dyn Source>) -> Self {
        Self {
            files: SourceFiles::new(source),
            charts: Charts::default(),
            repositories_by_root: PathCache::default(),
            repositories_by_folder: PathCache::default(),
            maps: RwLock::default(),
            values_files: RwLock::default(),
        }
    }

    /// The first call for a repository searches it.
    pub fn repository_around(&self, folder: &Path) -> Arc<Repository> {
        self.repositories_by_folder.get_or_read(folder, || {
            let root = SearchRoot::around(&*self.files.source, folder);
            self.repositories_by_root.get_or_read(&root.folder, || {
                Arc::new(Repository::search(&self.files, &root))
            })
        })
    }

    pub fn add_map(&self, file_name: &str, map: SourceMap) {
        let mut maps = self.maps.write().unwrap_or_else(PoisonError::into_inner);
        maps.insert(file_name.to_owned(), Arc::new(map));
    }

    /// Returns `None` for a file that a person edits.
    pub fn map_of(&self, file_name: &str) -> Option<Arc<SourceMap>> {
        let maps = self.maps.read().unwrap_or_else(PoisonError::into_inner);
        maps.get(file_name).cloned()
    }

    pub fn mark_values_file(&self, name: &str) {
        let names = self.values_files.write();
        names
            .unwrap_or_else(PoisonError::into_inner)
            .insert(name.to_owned());
    }

    pub fn is_values_file(&self, name: &str) -> bool {
        let names = self.values_files.read();
        names.unwrap_or_else(PoisonError::into_inner).contains(name)
    }

    /// Whether a change to the file may make what was learned so far untrue.
    pub fn depends_on(&self, path: &Path) -> bool {
        path.file_name().is_some_and(is_kustomization) || self.files.has_read(path)
    }
}
