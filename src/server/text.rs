//! The texts of files, and the editor's positions in them, whose columns count UTF-16 units.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::{Location, Position, Url};

use crate::finding::{Excerpt, Place};
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::{self};
use crdvet_io::DISK;
use crdvet_yaml::Content;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone)]
pub struct Text {
    pub content: Arc<Content>,
    /// The content has none, but an editor that sends one counts it.
    has_mark: bool,
}

impl Text {
    pub fn new(text: &str) -> Self {
        Self {
            content: Content::decode(text.into(), FILE_BYTES),
            has_mark: text.starts_with(BYTE_ORDER_MARK),
        }
    }

    /// From 0. Past the last line, it is the end of the text.
    fn line(&self, line: usize) -> (usize, &str) {
        let text = &self.content;
        let range = text
            .line_table()
            .range(text, line + 1)
            .unwrap_or(text.len()..text.len());
        (range.start, text.get(range).unwrap_or_default())
    }

    fn hidden_units(&self, line: usize) -> usize {
        usize::from(self.has_mark && line == 0)
    }

    /// Past the end of a line, it is that end.
    pub fn offset(&self, position: Position) -> usize {
        let (start, line) = self.line(position.line as usize);
        let mut units = self.hidden_units(position.line as usize);
        let passes = |(_, character): &(usize, char)| {
            units += character.len_utf16();
            units > position.character as usize
        };
        start
            + line
                .char_indices()
                .find(passes)
                .map_or(line.len(), |(at, _)| at)
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.content.line_table().line(offset) - 1;
        let before = self
            .content
            .get(self.line(line).0..offset)
            .unwrap_or_default();
        let units = if before.is_ascii() {
            before.len()
        } else {
            before.encode_utf16().count()
        };
        Position::new(line as u32, (units + self.hidden_units(line)) as u32)
    }

    pub fn range(&self, offsets: Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(offsets.start), self.position(offsets.end))
    }

    pub fn offsets(&self, at: &Excerpt) -> Range<usize> {
        let offset = |line: usize, column: usize| {
            let (start, line) = self.line(line.saturating_sub(1));
            start
                + line
                    .char_indices()
                    .nth(column.saturating_sub(1))
                    .map_or(line.len(), |(at, _)| at)
        };
        offset(at.line, at.column)..offset(at.end_line, at.end_column)
    }

    /// Where a part of an earlier state of this text is now. None if its line has changed, or is in doubt.
    fn follow(&self, earlier: &Self, part: Range<usize>) -> Option<Range<usize>> {
        let (old, new) = (&**earlier.content, &**self.content);
        let number = earlier.content.line_table().line(part.start) - 1;
        let (old_start, line) = earlier.line(number);
        let (old_lines, new_lines): (Vec<_>, Vec<_>) =
            (old.lines().collect(), new.lines().collect());
        let same_before = old_lines
            .iter()
            .zip(&new_lines)
            .take_while(|(a, b)| a == b)
            .count();
        let same_after = old_lines
            .iter()
            .rev()
            .zip(new_lines.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let twins = |lines: &[&str]| -> Vec<_> {
            (0..lines.len())
                .filter(|&at| lines.get(at) == Some(&line))
                .collect()
        };
        let now = if number < same_before {
            number
        } else if number + same_after >= old_lines.len() {
            (number + new_lines.len()).checked_sub(old_lines.len())?
        } else {
            let (before, after) = (twins(&old_lines), twins(&new_lines));
            *after
                .get(before.binary_search(&number).ok()?)
                .filter(|_| before.len() == after.len())?
        };
        let start = self.line(now).0 + part.start - old_start;
        Some(start..new.floor_char_boundary(start + part.len()))
    }
}

pub struct Buffer {
    pub uri: Url,
    pub version: i32,
    pub text: Text,
}

/// By whole path.
#[derive(Default)]
pub struct Texts {
    pub open: BTreeMap<PathBuf, Buffer>,
    saved: RefCell<HashMap<PathBuf, Option<Text>>>,
}

impl Texts {
    pub fn forget_saved(&mut self) {
        self.saved.get_mut().clear();
    }

    fn saved(&self, path: &Path) -> Option<Text> {
        let read = |path: &PathBuf| {
            let bytes = DISK
                .is_file(path)
                .then(|| DISK.read(path, FILE_BYTES).ok())??;
            Some(Text {
                content: Content::decode(bytes, FILE_BYTES),
                has_mark: false,
            })
        };
        self.saved
            .borrow_mut()
            .entry(path.to_owned())
            .or_insert_with_key(read)
            .clone()
    }

    /// As the editor spells it, if it has the file open.
    pub fn uri(&self, path: &Path) -> Option<Url> {
        self.open
            .get(path)
            .map(|buffer| buffer.uri.clone())
            .or_else(|| Url::from_file_path(path).ok())
    }

    /// None for a place that is in no file which an editor can open, such as a folder or a download.
    pub fn find(&self, place: &Place) -> Option<Found> {
        let path = source::absolute(place.file.as_ref());
        let text = self
            .open
            .get(&path)
            .map(|buffer| buffer.text.clone())
            .or_else(|| self.saved(&path))?;
        let offsets = place.excerpt.as_ref().map_or(0..0, |at| text.offsets(at));
        Some(Found {
            uri: self.uri(&path)?,
            text,
            offsets,
        })
    }

    /// For a place that was read from disk, as Go is, whatever the editor has open.
    pub fn find_saved(&self, place: &Place) -> Option<Found> {
        let path = source::absolute(place.file.as_ref());
        let (uri, saved) = (self.uri(&path)?, self.saved(&path)?);
        let offsets = saved.offsets(place.excerpt.as_ref()?);
        Some(match self.open.get(&path) {
            Some(Buffer { text, .. }) => Found {
                uri,
                offsets: text.follow(&saved, offsets)?,
                text: text.clone(),
            },
            None => Found {
                uri,
                text: saved,
                offsets,
            },
        })
    }
}

/// A part of a file.
pub struct Found {
    pub uri: Url,
    pub text: Text,
    pub offsets: Range<usize>,
}

impl Found {
    pub fn location(&self) -> Location {
        Location::new(self.uri.clone(), self.text.range(self.offsets.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_utf_16_units() {
        let text = Text::new("\u{feff}a\r\né😀x\rlast");
        for (offset, line, column) in [
            (0, 0, 1),
            (1, 0, 2),
            (5, 1, 1),
            (9, 1, 3),
            (11, 2, 0),
            (15, 2, 4),
        ] {
            assert_eq!(text.position(offset), Position::new(line, column));
            assert_eq!(text.offset(Position::new(line, column)), offset);
        }
        // Inside a pair of surrogates, past a line's end, and past the last line.
        let outside = [(1, 2), (1, 99), (u32::MAX, 0)];
        assert_eq!(
            outside.map(|(line, column)| text.offset(Position::new(line, column))),
            [5, 10, 15]
        );
    }

    #[test]
    fn a_part_follows_its_line_through_edits() {
        let follow = |now: &str| Text::new(now).follow(&Text::new("a\nxy\nb\n"), 3..4);
        assert_eq!(follow("a\nxy\n"), Some(3..4));
        assert_eq!(follow("new\na\nxy\nb\n"), Some(7..8));
        assert_eq!(follow("aa\nxy\nbb\n"), Some(4..5));
        assert_eq!(
            [follow("a\nxz\nb\n"), follow("c\nxy\nxy\nc\n"), follow("")],
            [None, None, None]
        );
    }
}
