//! Reads a catalog's blobs again, to place a finding or to unpack a bundle.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::LoadedCatalog;
use super::load::{StoredPiece, decode};
use crate::catalog::BlobLocation;
use crdvet_base::failure::Failure;
use crdvet_yaml::{Content, File};

/// A reader keeps each text that it has read, so each package gets a reader of its own.
pub struct BlobReader<'l> {
    loaded: &'l LoadedCatalog<'l>,
    texts: RefCell<BTreeMap<PieceId, Result<Arc<Content>, Failure>>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PieceId {
    file: usize,
    piece: usize,
}

impl<'l> BlobReader<'l> {
    pub(super) fn new(loaded: &'l LoadedCatalog<'l>) -> Self {
        Self {
            loaded,
            texts: RefCell::default(),
        }
    }

    /// The text that the blob's spans refer to: its whole file, or its piece of a very large file.
    pub(super) fn text(&self, location: &BlobLocation) -> Option<Arc<Content>> {
        let file = self.loaded.files.get(location.file)?;
        let piece = file.pieces.get(location.piece)?;
        if let Some(text) = &piece.kept_text {
            return Some(text.clone());
        }
        let id = PieceId {
            file: location.file,
            piece: location.piece,
        };
        let mut texts = self.texts.borrow_mut();
        let text = texts.entry(id).or_insert_with(|| {
            self.read_again(&file.path, piece)
                .map_err(|error| self.loaded.source.unreadable(&file.path, &error))
        });
        text.as_ref().ok().cloned()
    }

    fn read_again(&self, path: &Path, piece: &StoredPiece) -> io::Result<Arc<Content>> {
        let stream = self.loaded.source.open(path, piece.offset)?;
        let mut bytes = Vec::with_capacity(piece.length);
        stream.take(piece.length as u64).read_to_end(&mut bytes)?;
        Ok(decode(bytes, piece.start))
    }

    /// Parses a blob into a file that has it as its only document.
    pub fn parse(&self, location: &BlobLocation) -> Option<File> {
        let path = &self.loaded.files.get(location.file)?.path;
        let name = self.loaded.source.name(path);
        Some(File::of_batch(name, &self.text(location)?, &location.batch))
    }

    /// A failure for each file that could not be read a second time.
    pub fn into_failures(self) -> impl Iterator<Item = Failure> {
        self.texts
            .into_inner()
            .into_values()
            .filter_map(Result::err)
    }
}
