//! Reads a catalog's blobs again, to place a finding or to unpack a bundle.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Loaded;
use super::load::decode;
use crate::catalog::Home;
use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_yaml::{Content, File};

/// It keeps each text that it has read, so there is one for each package.
pub struct Reader<'l> {
    loaded: &'l Loaded<'l>,
    texts: RefCell<BTreeMap<usize, Result<Arc<Content>, Failure>>>,
}

impl<'l> Reader<'l> {
    pub(super) fn new(loaded: &'l Loaded<'l>) -> Self {
        Self {
            loaded,
            texts: RefCell::default(),
        }
    }

    /// Of the blob's whole file.
    pub(super) fn text(&self, home: &Home) -> Option<Arc<Content>> {
        let file = self.loaded.files.get(home.file)?;
        let read = || self.loaded.source.read(&file.path, FILE_BYTES).map(decode);
        file.kept_text.clone().or_else(|| {
            self.texts
                .borrow_mut()
                .entry(home.file)
                .or_insert_with(read)
                .clone()
                .ok()
        })
    }

    /// With that blob as its only document.
    pub fn parse(&self, home: &Home) -> Option<File> {
        let name = self
            .loaded
            .source
            .name(&self.loaded.files.get(home.file)?.path);
        Some(File::of_batch(name, &self.text(home)?, &home.batch))
    }

    /// For the files that could not be read a second time.
    pub fn into_failures(self) -> impl Iterator<Item = Failure> {
        self.texts
            .into_inner()
            .into_values()
            .filter_map(Result::err)
    }
}
