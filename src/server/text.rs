//! A file's text, and the editor's positions in it. The editor counts lines from 0, and columns in
//! UTF-16 units.

use std::ops::Range;
use std::sync::Arc;

use lsp_types::Position;

use crdvet_base::limits::FILE_BYTES;
use crdvet_yaml::Content;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone)]
pub struct Text {
    pub content: Arc<Content>,
    /// The content has no byte order mark, but an editor that sends one counts it as a column.
    editor_sent_mark: bool,
}

struct Line<'t> {
    start: usize,
    text: &'t str,
}

impl Text {
    /// Makes the text that an editor sent.
    pub fn new(text: &str) -> Self {
        Self {
            content: Content::decode(text.into(), FILE_BYTES),
            editor_sent_mark: text.starts_with(BYTE_ORDER_MARK),
        }
    }

    /// Makes the text of a file on disk.
    pub fn decode(bytes: Vec<u8>) -> Self {
        Self {
            content: Content::decode(bytes, FILE_BYTES),
            editor_sent_mark: false,
        }
    }

    /// `index` counts from 0. Past the last line, this returns an empty line at the end of the
    /// text.
    fn line(&self, index: usize) -> Line<'_> {
        let content = &self.content;
        let range = content
            .line_table()
            .range(content, index + 1)
            .unwrap_or(content.len()..content.len());
        Line {
            start: range.start,
            text: content.get(range).unwrap_or_default(),
        }
    }

    fn line_index(&self, offset: usize) -> usize {
        self.content.line_table().line(offset) - 1
    }

    fn units_of_mark(&self, line_index: usize) -> usize {
        usize::from(self.editor_sent_mark && line_index == 0)
    }

    /// A position past the end of its line counts as that end.
    pub fn offset(&self, position: Position) -> usize {
        let line = self.line(position.line as usize);
        let mut units = self.units_of_mark(position.line as usize);
        for (offset, character) in line.text.char_indices() {
            units += character.len_utf16();
            if units > position.character as usize {
                return line.start + offset;
            }
        }
        line.start + line.text.len()
    }

    pub fn position(&self, offset: usize) -> Position {
        let index = self.line_index(offset);
        let before = self
            .content
            .get(self.line(index).start..offset)
            .unwrap_or_default();
        // A whole JSON file may be one line, and the test for ASCII is much faster than counting
        // units.
        let units = if before.is_ascii() {
            before.len()
        } else {
            before.encode_utf16().count()
        };
        Position::new(index as u32, (units + self.units_of_mark(index)) as u32)
    }

    pub fn range(&self, offsets: Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(offsets.start), self.position(offsets.end))
    }

    /// Returns the part of the text between two positions of a report, each a line and a column.
    pub fn offsets(&self, start: (usize, usize), end: (usize, usize)) -> Range<usize> {
        self.offset_in_report(start.0, start.1)..self.offset_in_report(end.0, end.1)
    }

    /// A report counts lines and characters from 1.
    fn offset_in_report(&self, line: usize, column: usize) -> usize {
        let line = self.line(line.saturating_sub(1));
        match line.text.char_indices().nth(column.saturating_sub(1)) {
            Some((offset, _)) => line.start + offset,
            None => line.start + line.text.len(),
        }
    }

    /// Returns where a part of an earlier state of this text is now, unless its line has changed or
    /// is in doubt.
    pub fn follow(&self, earlier: &Self, part: Range<usize>) -> Option<Range<usize>> {
        let old_index = earlier.line_index(part.start);
        let old_line = earlier.line(old_index);
        let old_lines: Vec<_> = earlier.content.lines().collect();
        let new_lines: Vec<_> = self.content.lines().collect();
        let new_index = follow_line(&old_lines, &new_lines, old_index, old_line.text)?;
        let start = self.line(new_index).start + part.start - old_line.start;
        Some(start..self.content.floor_char_boundary(start + part.len()))
    }
}

/// Returns the index among the new lines of the old line at `index`, whose text is `line`.
fn follow_line(old: &[&str], new: &[&str], index: usize, line: &str) -> Option<usize> {
    let same_at_start = old
        .iter()
        .zip(new)
        .take_while(|(old, new)| old == new)
        .count();
    if index < same_at_start {
        return Some(index);
    }
    let same_at_end = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    if index + same_at_end >= old.len() {
        return (index + new.len()).checked_sub(old.len());
    }
    // The line lies between two edits. If as many lines as before have its text, it keeps its turn
    // among them.
    let old_indexes = indexes_of(old, line);
    let new_indexes = indexes_of(new, line);
    if old_indexes.len() != new_indexes.len() {
        return None;
    }
    new_indexes
        .get(old_indexes.binary_search(&index).ok()?)
        .copied()
}

fn indexes_of(lines: &[&str], wanted: &str) -> Vec<usize> {
    (0..lines.len())
        .filter(|&index| lines.get(index) == Some(&wanted))
        .collect()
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
