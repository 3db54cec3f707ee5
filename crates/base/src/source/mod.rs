//! One interface to files, wherever they are: on disk, on standard input, in a git revision, in the
//! buffers of an editor, or in memory.

mod memory;
mod paths;

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use memory::Memory;
pub use paths::{STDIN, above, absolute, display, relative, tidy};

use crate::failure::Failure;
use crate::limits::{CATALOG_FILE_BYTES, PATH_STEPS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    /// A pipe, a device, or a link that leads nowhere.
    Other,
}

/// What a folder holds under one name.
#[derive(Clone, Debug)]
pub struct FolderEntry {
    pub name: OsString,
    /// For a link, this is the kind of its target.
    pub kind: EntryKind,
    pub is_link: bool,
}

/// A tree of files. Paths are as the user wrote them, and links in them are followed.
pub trait Source: Send + Sync {
    fn kind(&self, path: &Path) -> io::Result<EntryKind>;

    /// Lists a folder, in any order.
    fn entries(&self, folder: &Path) -> io::Result<Vec<FolderEntry>>;

    /// Reads a file, up to one byte past the limit. The caller can thus tell that the file is too
    /// large, and an endless stream ends.
    fn bytes(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>>;

    /// Opens a file to read it from `offset` on, without holding all of it. A pipe can be opened
    /// only once, at 0.
    ///
    /// The default is for a source that has no streams, and does hold the file.
    fn open(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        let limit = usize::try_from(CATALOG_FILE_BYTES).unwrap_or(usize::MAX - 1);
        Ok(stream_from(self.bytes(path, limit)?, offset))
    }

    /// Returns the target of the path, if it is a symbolic link.
    fn link(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// Returns the path as reports show it.
    fn name(&self, path: &Path) -> String {
        display(path)
    }
}

/// Makes a stream of bytes that are in memory, from `offset` on.
pub fn stream_from<'b>(bytes: impl AsRef<[u8]> + 'b, offset: u64) -> Box<dyn Read + 'b> {
    let mut stream = io::Cursor::new(bytes);
    stream.set_position(offset);
    Box::new(stream)
}

impl dyn Source + '_ {
    pub fn is_file(&self, path: &Path) -> bool {
        self.kind(path).is_ok_and(|kind| kind == EntryKind::File)
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.kind(path).is_ok_and(|kind| kind == EntryKind::Folder)
    }

    pub fn exists(&self, path: &Path) -> bool {
        !self
            .kind(path)
            .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    pub fn read(&self, path: &Path, limit: usize) -> Result<Vec<u8>, Failure> {
        self.bytes(path, limit)
            .map_err(|error| self.unreadable(path, &error))
    }

    /// Returns the absolute path with each link in it replaced by its target.
    pub fn without_links(&self, path: &Path) -> PathBuf {
        let mut path = absolute(path);
        // Links may form a loop.
        for _ in 0..PATH_STEPS {
            let mut ancestors: Vec<_> = path.ancestors().collect();
            ancestors.reverse();
            let outermost_link = ancestors
                .into_iter()
                .find_map(|ancestor| Some((ancestor, self.link(ancestor)?)));
            let Some((link, target)) = outermost_link else {
                break;
            };
            let rest = path.strip_prefix(link).unwrap_or(Path::new(""));
            path = absolute(&above(link, 1).join(target).join(rest));
        }
        path
    }

    /// Lists a folder, sorted by name.
    pub fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>, Failure> {
        let mut entries = self
            .entries(folder)
            .map_err(|error| self.unreadable(folder, &error))?;
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Visits everything under a folder, sorted by name and with each folder before its content.
    /// `visit` returns whether to enter a folder. The result names the folders that could not be
    /// listed.
    pub fn walk(
        &self,
        root: &Path,
        mut visit: impl FnMut(&Path, &FolderEntry) -> bool,
    ) -> Vec<Failure> {
        let mut failures = Vec::new();
        let mut pending = Vec::new();
        if let Err(failure) = self.push_entries(root, &mut pending) {
            failures.push(failure);
        }
        while let Some((path, entry)) = pending.pop() {
            let enters = visit(&path, &entry) && entry.kind == EntryKind::Folder;
            if enters && let Err(failure) = self.push_entries(&path, &mut pending) {
                failures.push(failure);
            }
        }
        failures
    }

    /// Pushes a folder's entries in reverse, so that the first one is popped first.
    fn push_entries(
        &self,
        folder: &Path,
        pending: &mut Vec<(PathBuf, FolderEntry)>,
    ) -> Result<(), Failure> {
        for entry in self.list(folder)?.into_iter().rev() {
            pending.push((folder.join(&entry.name), entry));
        }
        Ok(())
    }

    /// Explains an error from reading the path.
    pub fn unreadable(&self, path: &Path, error: &io::Error) -> Failure {
        let name = self.name(path);
        let written = path.to_string_lossy();
        match error.kind() {
            io::ErrorKind::NotFound
                if written.starts_with("http://") || written.starts_with("https://") =>
            {
                Failure::new(format!(
                    "`{written}` is a URL, where a file or a folder is needed"
                ))
                .help("download it first; only `--crds` and `--schema-location` take a URL")
            }
            io::ErrorKind::NotFound => Failure::new(format!("`{name}` does not exist")),
            io::ErrorKind::UnexpectedEof
                if self.kind(path).is_ok_and(|kind| kind == EntryKind::Other) =>
            {
                Failure::new(format!("`{name}` is empty"))
                    .help("check whether the command before the pipe failed")
            }
            _ => Failure::new(format!("cannot read `{name}`: {error}")),
        }
    }
}
