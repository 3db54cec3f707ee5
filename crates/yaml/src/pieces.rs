//! Cuts a stream that is too large to be one text into pieces, each of which holds whole documents.

use std::io::{self, Read};

use crate::lines::line_ends;
use crdvet_base::limits::{FILE_BYTES, PIECE_BYTES};

/// Where a text starts in its file. The default is the start of the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PieceStart {
    pub lines_before: usize,
    /// Empty documents do not count.
    pub documents_before: usize,
}

/// A part of a stream, not yet decoded.
pub struct RawPiece {
    pub bytes: Vec<u8>,
    /// The offset of `bytes` in the stream.
    pub offset: u64,
    pub lines_before: usize,
}

/// Reads a stream piece by piece. A stream within the limit for a file is one piece, even if it is
/// empty.
///
/// Where no document ends within that limit, the last piece is larger than the limit, and `Content`
/// refuses it.
pub struct Pieces<R> {
    stream: R,
    file_bytes: usize,
    piece_bytes: usize,
    buffer: Vec<u8>,
    /// How much of the buffer has been given out.
    consumed: usize,
    /// The offset in the stream of the next piece.
    offset: u64,
    lines_before: usize,
    has_read_all: bool,
    is_finished: bool,
}

impl<R: Read> Pieces<R> {
    pub fn new(stream: R) -> Self {
        Self::with_sizes(stream, FILE_BYTES, PIECE_BYTES)
    }

    fn with_sizes(stream: R, file_bytes: usize, piece_bytes: usize) -> Self {
        Self {
            stream,
            file_bytes,
            piece_bytes,
            buffer: Vec::new(),
            consumed: 0,
            offset: 0,
            lines_before: 0,
            has_read_all: false,
            is_finished: false,
        }
    }

    /// Whether the last piece has been given out.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub fn next_piece(&mut self) -> io::Result<Option<RawPiece>> {
        if self.is_finished {
            return Ok(None);
        }
        if self.offset == 0 {
            self.read_more(self.file_bytes + 1)?;
            if self.has_read_all {
                return Ok(Some(self.take_rest()));
            }
        }
        loop {
            let pending = self.pending();
            if let Some(length) = next_document_start(pending, self.piece_bytes) {
                return Ok(Some(self.take(length)));
            }
            if self.has_read_all || pending.len() > self.file_bytes {
                return Ok(Some(self.take_rest()));
            }
            // Doubling keeps the search linear, although it starts over each time.
            let wanted = pending.len().max(self.piece_bytes);
            self.read_more(wanted.min(self.file_bytes + 1 - pending.len()))?;
        }
    }

    fn pending(&self) -> &[u8] {
        self.buffer.get(self.consumed..).unwrap_or_default()
    }

    fn read_more(&mut self, wanted: usize) -> io::Result<()> {
        if self.consumed > 0 {
            self.buffer = self.pending().to_vec();
            self.consumed = 0;
        }
        let mut limited = self.stream.by_ref().take(wanted as u64);
        self.has_read_all = limited.read_to_end(&mut self.buffer)? < wanted;
        Ok(())
    }

    fn take(&mut self, length: usize) -> RawPiece {
        let piece = RawPiece {
            bytes: self.pending().get(..length).unwrap_or_default().to_vec(),
            offset: self.offset,
            lines_before: self.lines_before,
        };
        self.consumed += length;
        self.offset += length as u64;
        self.lines_before += line_ends(&piece.bytes).count();
        piece
    }

    fn take_rest(&mut self) -> RawPiece {
        self.is_finished = true;
        let mut bytes = std::mem::take(&mut self.buffer);
        bytes.drain(..self.consumed);
        RawPiece {
            bytes,
            offset: self.offset,
            lines_before: self.lines_before,
        }
    }
}

/// The offset of the first line after `from` that starts a document, whatever else the text holds.
fn next_document_start(text: &[u8], from: usize) -> Option<usize> {
    let is_json = text
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(text)
        .trim_ascii_start()
        .starts_with(b"{");
    for line_end in memchr::memchr_iter(b'\n', text.get(from..)?) {
        let (before, after) = text.split_at(from + line_end + 1);
        // Inside a JSON value, a comma would be between the brackets, and a string cannot hold a
        // line break.
        let starts_json_value =
            is_json && after.starts_with(b"{") && before.trim_ascii_end().ends_with(b"}");
        if starts_json_value || starts_yaml_document(before, after) {
            return Some(before.len());
        }
    }
    None
}

/// Only a bare `---` between two lines of content counts. Next to a comment, a directive or an
/// empty document, the meaning of the line depends on both of its sides.
fn starts_yaml_document(before: &[u8], after: &[u8]) -> bool {
    let after_dashes = after
        .strip_prefix(b"---\n")
        .or_else(|| after.strip_prefix(b"---\r\n"));
    let Some(document) = after_dashes else {
        return false;
    };
    if !matches!(
        document.first(),
        Some(b'a'..=b'z' | b'A'..=b'Z' | b'{' | b'"')
    ) {
        return false;
    }
    let mut lines_above = before.trim_ascii_end().rsplit(|&byte| byte == b'\n');
    lines_above
        .next()
        .is_some_and(|line| !matches!(line, [] | [b'%' | b'#', ..] | [b'-', b'-', b'-', ..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each piece with the number of lines before it, if a file may have 20 bytes and a piece
    /// should have 4.
    fn cut(text: &str) -> Vec<(usize, String)> {
        let mut pieces = Pieces::with_sizes(text.as_bytes(), 20, 4);
        let mut found = Vec::new();
        while let Some(piece) = pieces.next_piece().unwrap() {
            assert!(text.as_bytes()[piece.offset as usize..].starts_with(&piece.bytes));
            found.push((piece.lines_before, String::from_utf8(piece.bytes).unwrap()));
        }
        found
    }

    #[test]
    fn a_small_stream_is_one_piece() {
        for text in ["", "a: 1\n---\nb: 2\n"] {
            assert_eq!(cut(text), [(0, text.into())]);
        }
    }

    #[test]
    fn a_large_stream_is_cut_between_documents() {
        for document in ["---\na: {}\n", "---\r\na: 1\r\n", "{\"a\":\n{}}\n"] {
            let expected: Vec<_> = (0..9).map(|count| (2 * count, document.into())).collect();
            assert_eq!(cut(&document.repeat(9)), expected);
        }
    }

    #[test]
    fn a_directive_stays_with_its_document() {
        let first = "%YAML 1.1\n---\na: 1\n";
        let text = format!("{first}---\nb: 2\n");
        assert_eq!(next_document_start(text.as_bytes(), 4), Some(first.len()));
    }

    #[test]
    fn a_document_with_no_end_stops_the_reading() {
        let mut pieces = Pieces::with_sizes(io::repeat(b'a'), 20, 4);
        assert_eq!(pieces.next_piece().unwrap().unwrap().bytes.len(), 21);
        assert!(pieces.next_piece().unwrap().is_none());
    }
}
