//! Reads files as they were in a git revision, for `--against`.

mod changes;
mod command;
mod locate;
mod objects;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crdvet_base::failure::Failure;
use crdvet_base::source::{EntryKind, FolderEntry, Source, absolute, display, relative};

pub use self::changes::changed_files;
use self::locate::{cannot_run_git, find_root_tree};
use self::objects::{GitObject, ObjectKind, ObjectReader};

/// The files of a revision, under the paths that they would have on disk.
pub struct Revision {
    name: String,
    mount: Mount,
    reader: Arc<Mutex<ObjectReader>>,
}

/// One place under two names, by which paths on disk are turned into paths in the repository.
struct Mount {
    /// The absolute path as the user spells it, which may lead through links.
    on_disk: PathBuf,
    /// The path from the top of the repository.
    in_repository: PathBuf,
}

impl Mount {
    /// `resolved` is `spelled` with its links resolved.
    fn new(spelled: &Path, resolved: &Path, top: &Path) -> Self {
        // Links inside the repository may have changed since the revision, so they must be followed
        // in the revision and not on disk. The mount is therefore at the top, if the path passes
        // it.
        let spelled_top = spelled
            .ancestors()
            .filter(|ancestor| {
                ancestor
                    .canonicalize()
                    .is_ok_and(|ancestor| ancestor == top)
            })
            .last();
        match spelled_top {
            Some(spelled_top) => Self {
                on_disk: spelled_top.to_owned(),
                in_repository: PathBuf::new(),
            },
            None => Self {
                on_disk: spelled.to_owned(),
                in_repository: relative(resolved, top),
            },
        }
    }
}

impl Revision {
    /// Opens the revision for each path, in the repository that the path belongs to. A path need
    /// not exist any more.
    pub fn open_all(name: &str, paths: &[PathBuf]) -> Result<Vec<Self>, Failure> {
        // Paths in one repository share a reader, and so one `git` process.
        let mut readers_by_top = HashMap::new();
        let mut revisions = Vec::new();
        for path in paths {
            revisions.push(Self::open(name, path, &mut readers_by_top)?);
        }
        Ok(revisions)
    }

    fn open(
        name: &str,
        path: &Path,
        readers_by_top: &mut HashMap<PathBuf, Arc<Mutex<ObjectReader>>>,
    ) -> Result<Self, Failure> {
        if path == Path::new("-") {
            return Err(Failure::new("standard input has no revision in git")
                .help("name the old side, as in `crdvet diff OLD -`"));
        }
        let spelled = absolute(path);
        let resolved = spelled.canonicalize().unwrap_or_else(|_| spelled.clone());
        let root = find_root_tree(name, path, &resolved)?;
        let mount = Mount::new(&spelled, &resolved, &root.top);
        let reader = match readers_by_top.entry(root.top.clone()) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let reader = ObjectReader::open(root.top, root.id).map_err(cannot_run_git)?;
                entry.insert(Arc::new(Mutex::new(reader))).clone()
            }
        };
        Ok(Self {
            name: name.to_owned(),
            mount,
            reader,
        })
    }

    fn reader(&self) -> MutexGuard<'_, ObjectReader> {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn resolve(&self, path: &Path) -> io::Result<GitObject> {
        let below_mount = relative(path, &self.mount.on_disk);
        self.reader()
            .resolve(&self.mount.in_repository.join(below_mount))
    }
}

/// Returns the kind of an object that is not a link.
fn entry_kind(object: &GitObject) -> EntryKind {
    if object.kind == ObjectKind::File {
        EntryKind::File
    } else {
        EntryKind::Folder
    }
}

impl Source for Revision {
    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        Ok(entry_kind(&self.resolve(path)?))
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let folder_object = self.resolve(folder)?;
        let tree = self.reader().tree(&folder_object)?;
        let mut entries = Vec::new();
        for (name, object) in tree.iter() {
            let is_link = object.kind == ObjectKind::Link;
            let kind = if is_link {
                self.kind(&folder.join(name)).unwrap_or(EntryKind::Other)
            } else {
                entry_kind(object)
            };
            entries.push(FolderEntry {
                name: name.into(),
                kind,
                is_link,
            });
        }
        Ok(entries)
    }

    fn bytes(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let object = self.resolve(path)?;
        if object.kind != ObjectKind::File {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        self.reader().read(&object, limit)
    }

    fn link(&self, path: &Path) -> Option<PathBuf> {
        let folder = self.resolve(path.parent()?).ok()?;
        let mut reader = self.reader();
        let tree = reader.tree(&folder).ok()?;
        let object = tree.get(path.file_name()?.to_str()?)?;
        if object.kind != ObjectKind::Link {
            return None;
        }
        reader.link_target(object).ok()
    }

    fn name(&self, path: &Path) -> String {
        format!("{}:{}", self.name, display(path))
    }
}
