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
use crdvet_check::finding::Edit;
use crdvet_check::finding::Place;
use crdvet_check::gosource::is_go;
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
        match &place.excerpt {
            Some(at) => self.find_between(
                &place.file,
                (at.line, at.column),
                (at.end_line, at.end_column),
            ),
            None => self.find_between(&place.file, (1, 1), (1, 1)),
        }
    }

    pub fn find_edit(&self, edit: &Edit) -> Option<FilePart> {
        self.find_between(&edit.file, edit.start, edit.end)
    }

    fn find_between(
        &self,
        file: &str,
        start: (usize, usize),
        end: (usize, usize),
    ) -> Option<FilePart> {
        let path = source::absolute(file.as_ref());
        let uri = self.uri(&path)?;
        let Some(buffer) = self.open.get(&path) else {
            let text = self.saved(&path)?;
            let offsets = text.offsets(start, end);
            return Some(FilePart { uri, text, offsets });
        };
        let text = buffer.text.clone();
        let mut offsets = text.offsets(start, end);
        // Go is read as it is saved, even while it is being edited.
        if is_go(&path) {
            let saved = self.saved(&path)?;
            offsets = text.follow(&saved, saved.offsets(start, end))?;
        }
        Some(FilePart { uri, text, offsets })
    }
}

fn read_from_disk(path: &Path) -> Option<Text> {
    if !DISK.is_file(path) {
        return None;
    }
    DISK.read(path, FILE_BYTES).ok().map(Text::decode)
}
