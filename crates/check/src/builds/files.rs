//! Reads the files that builds are made from, each only once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::kustomize::{Kustomization, Tracking, track_objects};
use crate::project::bundles::{read_file, read_plain};
use crdvet_base::source::{self, Source};
use crdvet_yaml::File;

/// Values by the absolute path that they were read from.
pub struct PathCache<T>(Mutex<HashMap<PathBuf, T>>);

impl<T> Default for PathCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> PathCache<T> {
    /// `read` runs without the lock, so it may use the cache itself.
    pub fn get_or_read(&self, path: &Path, read: impl FnOnce() -> T) -> T {
        let key = source::absolute(path);
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lock().get(&key) {
            return known.clone();
        }
        let value = read();
        lock().entry(key).or_insert(value).clone()
    }

    fn contains(&self, path: &Path) -> bool {
        let values = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        values.contains_key(&source::absolute(path))
    }
}

/// Ten overlays may share a base, and each of them may have findings to trace.
pub struct SourceFiles {
    pub source: Arc<dyn Source>,
    parsed: PathCache<Option<File>>,
    plain: PathCache<Option<File>>,
    kustomizations: PathCache<Option<Arc<Kustomization>>>,
    trackings: PathCache<Arc<Tracking>>,
}

impl SourceFiles {
    pub fn new(source: Arc<dyn Source>) -> Self {
        Self {
            source,
            parsed: PathCache::default(),
            plain: PathCache::default(),
            kustomizations: PathCache::default(),
            trackings: PathCache::default(),
        }
    }

    /// Returns `None` if the path is not a regular file that can be read.
    pub fn parsed(&self, path: &Path) -> Option<File> {
        self.parsed.get_or_read(path, || {
            if !self.source.is_file(path) {
                return None;
            }
            read_file(&*self.source, &source::tidy(path)).ok()
        })
    }

    /// As [`Self::parsed`], for a file that is not YAML.
    pub fn plain(&self, path: &Path) -> Option<File> {
        self.plain.get_or_read(path, || {
            if !self.source.is_file(path) {
                return None;
            }
            read_plain(&*self.source, &source::tidy(path)).ok()
        })
    }

    /// Returns the kustomization in a folder, if it has one.
    pub fn kustomization(&self, folder: &Path) -> Option<Arc<Kustomization>> {
        self.kustomizations.get_or_read(folder, || {
            Kustomization::read(self, &source::tidy(folder)).map(Arc::new)
        })
    }

    /// Returns the objects of a kustomization, each with the steps that apply to it.
    pub fn tracking(&self, root: &Kustomization) -> Arc<Tracking> {
        self.trackings
            .get_or_read(&root.folder, || Arc::new(track_objects(self, root)))
    }

    pub fn has_read(&self, path: &Path) -> bool {
        self.parsed.contains(path)
    }
}
