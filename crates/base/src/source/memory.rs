//! Files in memory: an image's, or a test's.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Bound;
use std::path::Path;

use super::{EntryKind, FolderEntry, Source, absolute, display, stream_from};

/// The tree lies in the working folder.
pub struct Memory<'f> {
    /// By relative path, with forward slashes.
    pub files: &'f BTreeMap<String, Vec<u8>>,
    /// What reports put before each path.
    pub prefix: &'f str,
}

fn key_of(path: &Path) -> String {
    display(&absolute(path))
}

impl Memory<'_> {
    fn file(&self, path: &Path) -> io::Result<&[u8]> {
        match self.files.get(&key_of(path)) {
            Some(bytes) => Ok(bytes),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// The rest of each path that leads through the folder.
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
        self.below(path)
            .next()
            .map(|_| EntryKind::Folder)
            .ok_or(io::ErrorKind::NotFound.into())
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let entry = |rest: &str| {
            let (name, kind) = rest
                .split_once('/')
                .map_or((rest, EntryKind::File), |(name, _)| {
                    (name, EntryKind::Folder)
                });
            FolderEntry {
                name: name.into(),
                kind,
                is_link: false,
            }
        };
        let mut entries: Vec<_> = self.below(folder).map(entry).collect();
        entries.dedup_by(|a, b| a.name == b.name);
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
