//! The Go source that controller-gen wrote a CRD from.
//!
//! [`GoSource`] is the entry point. `repository` finds the Go packages around a CRD, `syntax` parses
//! their files, and `kinds` picks the type of the CRD's kind. A [`GoValue`] is all the Go behind one
//! node of its schema. Three jobs build on that:
//!
//! - [`GoSource::origin`] traces a place in the CRD back to a field or a marker, in `crd_fields` and
//!   `keywords`.
//! - The rules in `rules::go` read the types through [`ReachedTypes`], [`walk_pairs`], [`Expected`]
//!   and [`markers`].
//! - `placement` and `edits` say where a marker goes, and write it there.
//!
//! Nothing is compiled: types are followed by name through the packages of the repository. A wrong
//! line is worse than none, so each step gives up where it cannot be sure.

mod comments;
mod crd_fields;
mod declaration;
mod edits;
pub mod expected;
mod keywords;
mod kinds;
mod marker;
pub mod markers;
mod names;
mod package;
mod pairs;
mod placement;
mod range;
mod reached;
mod repository;
mod span;
mod syntax;
#[cfg(test)]
mod tests;
mod usage;
mod value;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use comments::{Comment, Position};
pub use declaration::{Declaration, DeclarationId, ReadMarker};
pub use expected::Expected;
pub use kinds::{GeneratedCrd, KindType};
pub use names::Named;
pub use package::GoFile;
pub use pairs::{Pair, walk_pairs};
pub use placement::{Obstacle, Placement};
pub use range::GoRange;
pub use reached::ReachedTypes;
pub use repository::Repository;
pub use span::GoSpan;
pub use value::{BaseType, GoValue};

use crdvet_base::limits::GO_FILE_BYTES;
use crdvet_base::source::{self, STDIN, Source};
use crdvet_kube::crd;
use crdvet_yaml::{Content, File, Link, Node, NodePath};
use markers::Generator;
use package::GROUP_MARKER;
use repository::SearchRoot;

pub fn is_go(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "go")
}

/// Returns the folder that holds every CRD which may come from the Go in this one.
pub fn folder_with_crds_of(source: &dyn Source, folder: &Path) -> Option<PathBuf> {
    let root = SearchRoot::of(source, &source::absolute(folder), false)?;
    Some(root.outermost_folder().to_owned())
}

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

impl GoSource {
    pub fn new(source: Arc<dyn Source>, image_folder: Option<PathBuf>) -> Self {
        Self {
            source,
            image_folder,
            repositories: Mutex::default(),
        }
    }

    fn repositories(&self) -> MutexGuard<'_, Repositories> {
        self.repositories
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a change to the Go file at this absolute path makes what was read out of date.
    pub fn depends_on(&self, path: &Path) -> bool {
        let repositories = self.repositories();
        if repositories.by_root.is_empty() {
            return false;
        }
        let folder = source::above(path, 1);
        if repositories
            .by_root
            .values()
            .any(|repository| repository.uses_folder(&folder))
        {
            return true;
        }
        let bytes = self.source.bytes(path, GO_FILE_BYTES).unwrap_or_default();
        Content::decode(bytes, GO_FILE_BYTES).contains(GROUP_MARKER)
    }

    /// Returns the Go text that controller-gen wrote a node from. `path` leads to that node in the
    /// named file.
    pub fn origin(&self, file: &str, path: &NodePath<'_>, focus: Focus<'_>) -> Option<GoRange> {
        let (object, links) = path.object();
        if !crd::is_generated(object) {
            return None;
        }
        let repository = self.repository_around(file)?;
        let span = crd_fields::trace(&self.generated_crd(&repository, file, object), links, focus)?;
        Some(span.into())
    }

    /// `repository` is the one around the named file, which holds the CRD.
    pub fn generated_crd<'r>(
        &'r self,
        repository: &'r Repository,
        file: &str,
        object: &'r Node,
    ) -> GeneratedCrd<'r> {
        let generator = Generator::named(crd::generator_version(object).unwrap_or_default());
        GeneratedCrd {
            reader: repository.reader(&*self.source, generator),
            object,
            path: source::absolute(Path::new(file)),
        }
    }

    pub fn repository_around(&self, file: &str) -> Option<Arc<Repository>> {
        let mut repositories = self.repositories();
        if let Some(known) = repositories.by_file.get(file) {
            return known.clone();
        }
        let mut repository = None;
        if let Some(folder) = self.folder_of(file)
            && let Some(root) =
                SearchRoot::of(&*self.source, &folder, Path::new(file).is_relative())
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

/// The Go source behind the generated CRDs in one file. Nothing is read until it is asked.
#[derive(Clone)]
pub struct GoBehindFile {
    go: Arc<GoSource>,
    file: File,
    /// The name of a file on disk, around which the Go is looked for.
    near: String,
}

impl fmt::Debug for GoBehindFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.file.name)
    }
}

impl GoBehindFile {
    pub fn new(go: Arc<GoSource>, file: File, near: String) -> Self {
        Self { go, file, near }
    }

    /// Calls `read` with the Go behind one of the file's schemas, if that can be found.
    pub fn read_value<T>(&self, schema: &Node, read: impl FnOnce(&GoValue<'_>) -> T) -> Option<T> {
        let path = self.file.locate(schema.id())?;
        let (object, links) = path.object();
        let [_spec, _versions, version, _schema, _root, links @ ..] = links else {
            return None;
        };
        let repository = self.go.repository_around(&self.near)?;
        let crd = self.go.generated_crd(&repository, &self.near, object);
        let mut go_value = crd.kind(version.node())?.root;
        let mut keys = links.iter().map(key_of);
        while let Some(key) = keys.next() {
            go_value = match key {
                "properties" => go_value.property(keys.next()?)?,
                "items" => go_value.items()?,
                "additionalProperties" => go_value.values()?,
                _ => return None,
            };
        }
        Some(read(&go_value))
    }
}

/// Returns the key that a step takes, or an empty one for an item of a list.
fn key_of<'d>(link: &Link<'d>) -> &'d str {
    link.entry().map_or("", |entry| &entry.key)
}
