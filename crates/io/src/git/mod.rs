//! Files as a git revision has them.

mod objects;
mod repository;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crdvet_base::failure::Failure;
use crdvet_base::source::{EntryKind, FolderEntry, Source, absolute, display, relative};
use objects::{Mode, Object, Objects};
use repository::{answer, ask};

pub struct Revision {
    name: String,
    /// A path as the user wrote it, made absolute, and the same place from the top of the repository.
    mount: (PathBuf, PathBuf),
    objects: Arc<Mutex<Objects>>,
}

fn cannot_run(error: io::Error) -> Failure {
    Failure::new(format!("cannot run `git`: {error}"))
        .help("`--against` needs git; without it, name both sides")
}

impl Revision {
    /// For each path, the revision of the repository that it belongs to. A path need not exist any more.
    pub fn open_all(name: &str, paths: &[PathBuf]) -> Result<Vec<Self>, Failure> {
        let mut opened = HashMap::new();
        paths
            .iter()
            .map(|path| Self::open(name, path, &mut opened))
            .collect()
    }

    fn open(
        name: &str,
        path: &Path,
        opened: &mut HashMap<PathBuf, Arc<Mutex<Objects>>>,
    ) -> Result<Self, Failure> {
        if path == Path::new("-") {
            return Err(Failure::new("standard input has no revision in git")
                .help("name the old side, as in `crdvet diff OLD -`"));
        }
        let written = absolute(path);
        let real = written.canonicalize().unwrap_or_else(|_| written.clone());
        let folder = real
            .ancestors()
            .find(|above| above.is_dir())
            .unwrap_or(&real);
        let own = ask(folder, &["rev-parse", "--show-toplevel"]).map_err(cannot_run)?;
        let own = own.map_err(|why| {
            Failure::new(format!("cannot read `{}` from git: {why}", display(path)))
        })?;
        // In a submodule, `HEAD` is the new side. The user means the revision of the repository that they are in.
        let here = absolute(Path::new("."));
        let outer = |inner: &PathBuf| {
            let is_inside = here.starts_with(inner);
            answer(inner, &["rev-parse", "--show-superproject-working-tree"])
                .filter(|_| !is_inside)
                .map(PathBuf::from)
        };
        let mut tops: Vec<_> = std::iter::successors(Some(PathBuf::from(own)), outer).collect();
        if !tops.last().is_some_and(|top| here.starts_with(top)) {
            tops.truncate(1);
        }
        let wanted = format!("{name}^{{tree}}");
        let tree_in = |top: &Path| {
            answer(
                top,
                &[
                    "rev-parse",
                    "--verify",
                    "--quiet",
                    "--end-of-options",
                    &wanted,
                ],
            )
        };
        let (tree, top) = tops
            .into_iter()
            .rev()
            .find_map(|top| Some((tree_in(&top)?, top)))
            .ok_or_else(|| {
                Failure::new(format!("git knows no revision `{name}`"))
                    .help("a shallow clone may lack it: fetch it first")
            })?;
        // Links inside the repository are left for the revision to follow, since they may have changed.
        let top = top.canonicalize().unwrap_or(top);
        let is_top = |above: &&Path| above.canonicalize().is_ok_and(|above| above == top);
        let mount = match written.ancestors().filter(is_top).last() {
            Some(above) => (above.to_owned(), PathBuf::new()),
            None => (written.clone(), relative(&real, &top)),
        };
        let objects = match opened.get(&top) {
            Some(objects) => objects.clone(),
            None => Arc::new(Objects::open(top.clone(), tree).map_err(cannot_run)?.into()),
        };
        opened.insert(top, objects.clone());
        Ok(Self {
            name: name.to_owned(),
            mount,
            objects,
        })
    }

    fn objects(&self) -> MutexGuard<'_, Objects> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn resolve(&self, path: &Path) -> io::Result<Object> {
        self.objects()
            .resolve(&self.mount.1.join(relative(path, &self.mount.0)))
    }
}

fn kind_of(object: &Object) -> EntryKind {
    if object.mode == Mode::File {
        EntryKind::File
    } else {
        EntryKind::Folder
    }
}

impl Source for Revision {
    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        self.resolve(path).map(|object| kind_of(&object))
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let object = self.resolve(folder)?;
        let tree = self.objects().tree(&object)?;
        let entry = |(name, object): (&String, &Object)| {
            let is_link = object.mode == Mode::Link;
            let kind = if is_link {
                self.kind(&folder.join(name)).unwrap_or(EntryKind::Other)
            } else {
                kind_of(object)
            };
            FolderEntry {
                name: name.into(),
                kind,
                is_link,
            }
        };
        Ok(tree.iter().map(entry).collect())
    }

    fn bytes(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        match self.resolve(path)? {
            object if object.mode == Mode::File => self.objects().read(&object, limit),
            _ => Err(io::ErrorKind::IsADirectory.into()),
        }
    }

    fn link(&self, path: &Path) -> Option<PathBuf> {
        let folder = self.resolve(path.parent()?).ok()?;
        let mut objects = self.objects();
        let tree = objects.tree(&folder).ok()?;
        let link = tree
            .get(path.file_name()?.to_str()?)
            .filter(|object| object.mode == Mode::Link)?;
        objects.target(link).ok()
    }

    fn name(&self, path: &Path) -> String {
        format!("{}:{}", self.name, display(path))
    }
}
