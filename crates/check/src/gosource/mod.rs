//! Traces a place in a CRD that controller-gen wrote back to the Go field or marker that it came
//! from.
//!
//! [`GoSource::origin`] is the entry point. `repository` finds the Go packages around the CRD, and
//! `syntax` parses their files. `kinds` picks the type of the CRD's kind. From there, `crd_fields`
//! traces the names, columns and subresources, and `keywords` traces a schema, with a `GoValue` for
//! each of its nodes.
//!
//! Nothing is compiled: types are followed by name through the packages of the repository. A wrong
//! line is worse than none, so each step gives up where the Go source and the CRD disagree.

mod crd_fields;
mod keywords;
mod kinds;
mod marker;
mod package;
mod repository;
mod span;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crdvet_base::source::{self, STDIN, Source};
use crdvet_kube::crd;
use crdvet_yaml::{Content, Link, NodePath};
use repository::{Repository, SearchRoot};

/// The Go source around the CRDs of one run. It is read when it is first asked for.
pub struct GoSource {
    source: Arc<dyn Source>,
    /// The folder under which an image's files are named. They need not be in it.
    image_folder: Option<PathBuf>,
    repositories: Mutex<Repositories>,
}

/// The Go code that has been found so far.
#[derive(Default)]
struct Repositories {
    /// The keys are the names of files with CRDs. `None` says that there is no Go code around the
    /// file.
    by_file: HashMap<String, Option<Arc<Repository>>>,
    by_root: HashMap<SearchRoot, Arc<Repository>>,
}

/// What a finding means of the node that it names.
#[derive(Clone, Copy)]
pub enum Focus<'f> {
    Whole,
    /// A byte range of a string.
    Part(&'f Range<usize>),
    /// A key that the object lacks.
    Missing(&'f str),
}

/// A byte range of a Go file.
pub struct GoRange {
    pub file: String,
    pub text: Arc<Content>,
    pub range: Range<usize>,
}

impl GoSource {
    pub fn new(source: Arc<dyn Source>, image_folder: Option<PathBuf>) -> Self {
        Self {
            source,
            image_folder,
            repositories: Mutex::default(),
        }
    }

    /// Whether any Go code has been read, so that a change to it makes this out of date.
    pub fn has_read_code(&self) -> bool {
        !self
            .repositories
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .by_root
            .is_empty()
    }

    /// Returns the Go text that controller-gen wrote a node from. `path` leads to that node in the
    /// named file.
    pub fn origin(&self, file: &str, path: &NodePath<'_>, focus: Focus<'_>) -> Option<GoRange> {
        let (object, links) = path.object();
        if !crd::is_generated(object) {
            return None;
        }
        let repository = self.repository_around(file)?;
        let generated = kinds::GeneratedCrd {
            reader: repository.reader(&*self.source),
            object,
            path: &source::absolute(Path::new(file)),
        };
        let span = crd_fields::trace(&generated, links, focus)?;
        // The Go file is named in the way that the CRD's file is.
        let mut go_path = span.file.path.clone();
        if !Path::new(file).is_absolute() {
            go_path = source::relative(&go_path, Path::new("."));
        }
        Some(GoRange {
            file: self.source.name(&go_path),
            text: span.file.text.clone(),
            range: span.range(),
        })
    }

    fn repository_around(&self, file: &str) -> Option<Arc<Repository>> {
        let mut repositories = self
            .repositories
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = repositories.by_file.get(file) {
            return known.clone();
        }
        let mut repository = None;
        if let Some(folder) = self.folder_of(file)
            && let Some(root) = SearchRoot::of(&*self.source, &folder)
        {
            let scanned = repositories.by_root.entry(root);
            repository = Some(
                scanned
                    .or_insert_with_key(|root| Arc::new(Repository::scan(&*self.source, root)))
                    .clone(),
            );
        }
        repositories
            .by_file
            .insert(file.to_owned(), repository.clone());
        repository
    }

    /// Returns `None` for a file of a revision, or of an image that has no folder. Today's Go did
    /// not write those.
    fn folder_of(&self, file: &str) -> Option<PathBuf> {
        let path = source::absolute(Path::new(file));
        let is_in_image_folder = self
            .image_folder
            .as_ref()
            .is_some_and(|folder| path.starts_with(source::absolute(folder)));
        if file != STDIN && !is_in_image_folder && !self.source.is_file(Path::new(file)) {
            return None;
        }
        path.parent().map(Path::to_owned)
    }
}

/// Returns the key that a step takes, or an empty one for an item of a list.
fn key_of<'d>(link: &Link<'d>) -> &'d str {
    link.entry().map_or("", |entry| &entry.key)
}
