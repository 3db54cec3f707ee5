//! Converts offsets in a text to lines and columns.

use std::ops::Range;

/// Characters are counted from the nearest multiple of this, so that a column in one long line is
/// cheap to find.
const STRIDE: usize = 1024;

/// The line table of a text. Each method must be given the text that the table was built from.
#[derive(Debug)]
pub struct Lines {
    /// The number of the text's first line. It is 1 unless the text is a later piece of a file.
    first: usize,
    starts: Vec<u32>,
    characters_before_stride: Vec<usize>,
}

/// Returns the offset after each line ending, which is LF, CRLF or a lone CR.
pub(crate) fn line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', bytes)
        .filter(|&at| bytes.get(at..at + 2) != Some(b"\r\n"))
        .map(|at| at + 1)
}

fn count_characters(bytes: &[u8]) -> usize {
    if bytes.is_ascii() {
        return bytes.len();
    }
    // In UTF-8, each byte of a character but the first starts with the bits 10.
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

impl Lines {
    pub fn of(text: &str) -> Self {
        Self::starting_at(1, text)
    }

    pub(crate) fn starting_at(first: usize, text: &str) -> Self {
        let mut starts = vec![0];
        starts.extend(line_ends(text.as_bytes()).map(|end| end as u32));
        let mut characters_before_stride = vec![0];
        let mut characters = 0;
        for stride in text.as_bytes().chunks(STRIDE) {
            characters += count_characters(stride);
            characters_before_stride.push(characters);
        }
        Self {
            first,
            starts,
            characters_before_stride,
        }
    }

    /// Returns the number of the text's first line.
    pub fn first(&self) -> usize {
        self.first
    }

    /// Returns the line of an offset, counted from 1 at the start of the file.
    pub fn line(&self, offset: usize) -> usize {
        let lines_started = self
            .starts
            .partition_point(|&start| start as usize <= offset);
        self.first + lines_started - 1
    }

    /// Returns the line and the column of an offset, both from 1. Columns count characters.
    pub fn position(&self, text: &str, offset: usize) -> (usize, usize) {
        let offset = offset.min(text.len());
        let line = self.line(offset);
        let line_start = self.start_of(line).unwrap_or_default();
        let column =
            self.characters_before(text, offset) - self.characters_before(text, line_start) + 1;
        (line, column)
    }

    /// Returns the offsets of a line, without its ending.
    pub fn range(&self, text: &str, line: usize) -> Option<Range<usize>> {
        let start = self.start_of(line)?;
        let end = self.start_of(line + 1).unwrap_or(text.len());
        let content = text.get(start..end)?.trim_end_matches(['\r', '\n']);
        Some(start..start + content.len())
    }

    fn start_of(&self, line: usize) -> Option<usize> {
        let start = self.starts.get(line.checked_sub(self.first)?)?;
        Some(*start as usize)
    }

    fn characters_before(&self, text: &str, offset: usize) -> usize {
        let stride = offset / STRIDE;
        let before_stride = self.characters_before_stride.get(stride).unwrap_or(&0);
        let in_stride = text.as_bytes().get(stride * STRIDE..offset);
        before_stride + count_characters(in_stride.unwrap_or_default())
    }
}
