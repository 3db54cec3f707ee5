//! A [`Source`] for files in memory, such as those of an image or of a test.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Bound;
use std::path::Path;

use super::{EntryKind, FolderEntry, Source, absolute, display, stream_from};
use crate::remote::Files;

/// A tree of files in memory. Its paths are relative to the working folder.
pub struct Memory<'f> {
    files: Cow<'f, Files>,
    /// What reports put before each path.
    prefix: String,
}

fn key_of(path: &Path) -> String {
    display(&absolute(path))
}

impl<'f> Memory<'f> {
    pub fn new(files: Files) -> Self {
        Self {
            files: Cow::Owned(files),
            prefix: String::new(),
        }
    }

    pub fn borrowed(files: &'f Files) -> Self {
        Self {
            files: Cow::Borrowed(files),
            prefix: String::new(),
        }
    }

    /// Makes reports put the prefix before each path.
    #[must_use]
    pub fn named_under(self, prefix: String) -> Self {
        Self { prefix, ..self }
    }

    fn file(&self, path: &Path) -> io::Result<&[u8]> {
        match self.files.get(&key_of(path)) {
            Some(bytes) => Ok(bytes),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// Returns the rest of each path that leads through the folder.
    fn below(&self, folder: &Path) -> impl Iterator<Item = &str> {
        let key = key_of(folder);
        let start = if key == "." { String::new() } else { key + "/" };
        let later = self
            .files
            .range::<str, _>((Bound::Included(&*start), Bound::Unbounded));
        later.map_while(move |(path, _)| path.strip_prefix(&start))
    }
}

impl Source for Memory<'_> {
    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        if self.files.contains_key(&key_of(path)) {
            return Ok(EntryKind::File);
        }
        if self.below(path).next().is_some() {
            return Ok(EntryKind::Folder);
        }
        Err(io::ErrorKind::NotFound.into())
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let mut entries = Vec::new();
        for rest in self.below(folder) {
            let (name, kind) = match rest.split_once('/') {
                Some((subfolder, _)) => (subfolder, EntryKind::Folder),
                None => (rest, EntryKind::File),
            };
            entries.push(FolderEntry {
                name: name.into(),
                kind,
                is_link: false,
            });
        }
        // The paths are sorted, so those through one subfolder follow each other.
        entries.dedup_by(|one, other| one.name == other.name);
        Ok(entries)
    }

    fn bytes(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let bytes = self.file(path)?;
        Ok(bytes.get(..=limit).unwrap_or(bytes).to_vec())
    }

    fn open(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        Ok(stream_from(self.file(path)?, offset))
    }

    fn name(&self, path: &Path) -> String {
        format!("{}{}", self.prefix, display(path))
    }
}
