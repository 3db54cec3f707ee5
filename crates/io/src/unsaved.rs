//! The disk, with files laid over it that an editor has not saved.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::DISK;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::{EntryKind, FolderEntry, Source, absolute, stream_from};

/// The keys are absolute paths. A clone shares the bytes.
#[derive(Clone, Default)]
pub struct Unsaved(BTreeMap<PathBuf, Arc<Vec<u8>>>);

impl Unsaved {
    /// Neither the file nor its folder need exist.
    pub fn insert(&mut self, path: &Path, bytes: Vec<u8>) {
        self.0.insert(absolute(path), bytes.into());
    }

    pub fn remove(&mut self, path: &Path) {
        self.0.remove(&absolute(path));
    }

    /// Returns the entries that the unsaved files add to the folder.
    fn unsaved_entries(&self, folder: &Path) -> Vec<FolderEntry> {
        let folder = absolute(folder);
        let mut entries = Vec::new();
        for path in self.0.keys() {
            let Ok(below) = path.strip_prefix(&folder) else {
                continue;
            };
            let mut names = below.iter();
            if let Some(name) = names.next() {
                let kind = if names.next().is_some() {
                    EntryKind::Folder
                } else {
                    EntryKind::File
                };
                entries.push(FolderEntry {
                    name: name.to_owned(),
                    kind,
                    is_link: false,
                });
            }
        }
        entries
    }
}

impl Source for Unsaved {
    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        if self.0.contains_key(&absolute(path)) {
            return Ok(EntryKind::File);
        }
        let on_disk = DISK.kind(path);
        if on_disk.is_err() && !self.unsaved_entries(path).is_empty() {
            return Ok(EntryKind::Folder);
        }
        on_disk
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let unsaved = self.unsaved_entries(folder);
        let mut entries = match DISK.entries(folder) {
            Ok(entries) => entries,
            Err(error) if unsaved.is_empty() => return Err(error),
            Err(_) => Vec::new(),
        };
        for entry in unsaved {
            if entries.iter().all(|known| known.name != entry.name) {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    fn bytes(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        match self.0.get(&absolute(path)) {
            Some(bytes) => Ok(bytes.get(..=limit).unwrap_or(bytes).to_vec()),
            None => DISK.bytes(path, limit),
        }
    }

    fn open(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        match self.0.get(&absolute(path)) {
            // `--stdin-filename` stops reading at the limit, and the start of a file must not pass
            // for all of it.
            Some(bytes) if bytes.len() > FILE_BYTES => Err(io::Error::other(format!(
                "an unsaved file may have at most {} MiB",
                FILE_BYTES >> 20
            ))),
            Some(bytes) => Ok(stream_from(bytes.as_slice(), offset)),
            None => DISK.open(path, offset),
        }
    }

    fn link(&self, path: &Path) -> Option<PathBuf> {
        DISK.link(path)
    }

    fn name(&self, path: &Path) -> String {
        DISK.name(path)
    }
}
