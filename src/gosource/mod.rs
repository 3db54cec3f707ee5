//! From a place in a CRD that controller-gen wrote, back to the Go field or marker that it came from.
//!
//! Nothing is compiled: types are followed by name through the packages of the repository. A wrong line is
//! worse than none, so each step gives up where the Go source and the CRD disagree.

mod keywords;
mod kinds;
mod marker;
mod package;
mod repository;
mod settings;
mod site;
mod spot;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crdvet_base::source::{self, STDIN, Source};
use crdvet_kube::crd;
use crdvet_yaml::{Content, Link, NodePath};
use repository::{Repository, Root};

/// The Go source around the CRDs of one run. It is read when it is first asked for.
pub struct GoSource<'s> {
    source: &'s dyn Source,
    /// The folder under which an image's files are named. They need not be in it.
    image_folder: Option<PathBuf>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    by_file: HashMap<String, Option<Arc<Repository>>>,
    by_root: HashMap<Root, Arc<Repository>>,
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
pub struct Origin {
    pub file: String,
    pub text: Arc<Content>,
    pub range: Range<usize>,
}

impl<'s> GoSource<'s> {
    pub fn new(source: &'s dyn Source, image_folder: Option<PathBuf>) -> Self {
        Self {
            source,
            image_folder,
            known: Mutex::default(),
        }
    }

    /// `way` leads to a node of the file with that name.
    pub fn origin(&self, file: &str, way: &NodePath<'_>, focus: Focus<'_>) -> Option<Origin> {
        let (object, links) = way.object();
        crd::is_generated(object).then_some(())?;
        let repository = self.repository(file)?;
        let near = source::absolute(Path::new(file));
        let generated = kinds::Generated {
            reader: repository.reader(self.source),
            object,
            path: &near,
        };
        let spot = settings::trace(&generated, links, focus)?;
        let path = match Path::new(file).is_absolute() {
            true => spot.file.path.clone(),
            false => source::relative(&spot.file.path, Path::new(".")),
        };
        Some(Origin {
            file: self.source.name(&path),
            text: spot.file.text.clone(),
            range: spot.range(),
        })
    }

    fn repository(&self, file: &str) -> Option<Arc<Repository>> {
        let Known { by_file, by_root } =
            &mut *self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let find = || {
            let root = Root::of(self.source, &self.folder_of(file)?)?;
            let scan = |root: &Root| Arc::new(Repository::scan(self.source, root));
            Some(by_root.entry(root).or_insert_with_key(scan).clone())
        };
        by_file.entry(file.to_owned()).or_insert_with(find).clone()
    }

    /// None for a file of a revision, or of an image that has no folder: today's Go did not write those.
    fn folder_of(&self, file: &str) -> Option<PathBuf> {
        let (path, image) = (
            Path::new(file),
            self.image_folder.as_deref().map(source::absolute),
        );
        let whole = source::absolute(path);
        let is_here = file == STDIN
            || self.source.is_file(path)
            || image.is_some_and(|it| whole.starts_with(it));
        whole.parent().filter(|_| is_here).map(Path::to_owned)
    }
}

/// The key that a step takes, or nothing for an item of a list.
fn key_of<'d>(link: &Link<'d>) -> &'d str {
    link.entry().map_or("", |entry| &entry.key)
}
