//! The texts of the open files and of the saved ones, in which the places of findings are looked
//! up.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use lsp_types::{Location, Url};

use super::text::Text;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source;
use crdvet_check::finding::Place;
use crdvet_io::DISK;

/// A file as the editor has it open.
pub struct Buffer {
    pub uri: Url,
    pub version: i32,
    pub text: Text,
}

/// The keys are absolute paths.
#[derive(Default)]
pub struct Texts {
    pub open: BTreeMap<PathBuf, Buffer>,
    /// A thousand findings may point into one closed CRD, so each saved file is read once.
    saved: RefCell<HashMap<PathBuf, Option<Text>>>,
}

/// A part of a file that an editor can open.
pub struct FilePart {
    pub uri: Url,
    pub text: Text,
    pub offsets: Range<usize>,
}

impl FilePart {
    pub fn location(&self) -> Location {
        Location::new(self.uri.clone(), self.text.range(self.offsets.clone()))
    }
}

impl Texts {
    pub fn forget_saved(&mut self) {
        self.saved.get_mut().clear();
    }

    fn saved(&self, path: &Path) -> Option<Text> {
        self.saved
            .borrow_mut()
            .entry(path.to_owned())
            .or_insert_with(|| read_from_disk(path))
            .clone()
    }

    /// For an open file, this is the editor's own spelling, since editors differ in what they
    /// escape.
    pub fn uri(&self, path: &Path) -> Option<Url> {
        match self.open.get(path) {
            Some(buffer) => Some(buffer.uri.clone()),
            None => Url::from_file_path(path).ok(),
        }
    }

    /// Returns `None` for a place that is in no file which an editor can open, such as a folder or
    /// a download.
    pub fn find(&self, place: &Place) -> Option<FilePart> {
        let path = source::absolute(place.file.as_ref());
        let text = match self.open.get(&path) {
            Some(buffer) => buffer.text.clone(),
            None => self.saved(&path)?,
        };
        let offsets = place
            .excerpt
            .as_ref()
            .map_or(0..0, |excerpt| text.offsets(excerpt));
        Some(FilePart {
            uri: self.uri(&path)?,
            text,
            offsets,
        })
    }

    /// Finds a place that was worked out from the saved file, as those in Go are, even if the file
    /// is being edited.
    pub fn find_saved(&self, place: &Place) -> Option<FilePart> {
        let path = source::absolute(place.file.as_ref());
        let uri = self.uri(&path)?;
        let saved = self.saved(&path)?;
        let offsets = saved.offsets(place.excerpt.as_ref()?);
        match self.open.get(&path) {
            Some(Buffer { text, .. }) => Some(FilePart {
                uri,
                text: text.clone(),
                offsets: text.follow(&saved, offsets)?,
            }),
            None => Some(FilePart {
                uri,
                text: saved,
                offsets,
            }),
        }
    }
}

fn read_from_disk(path: &Path) -> Option<Text> {
    if !DISK.is_file(path) {
        return None;
    }
    DISK.read(path, FILE_BYTES).ok().map(Text::decode)
}
