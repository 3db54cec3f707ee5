//! A place in the text, and the white space and comments between tokens.

use std::collections::HashMap;
use std::ops::Range;

use super::{Fault, Read};

/// Kubernetes ends a line at these too.
pub const UNICODE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];
const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct Cursor<'a> {
    /// The file, up to the end of the part that is read.
    pub text: &'a str,
    pub at: usize,
    pub line_start: usize,
    /// Where the last token ended.
    pub read_to: usize,
    /// Whether a list or an object may start here: only indentation, `- ` and its like are before it.
    pub may_open: bool,
    /// How many `[` and `{` are open.
    pub brackets: usize,
    pub is_json: bool,
    has_unicode_breaks: bool,
    /// What `%TAG` lines declare.
    pub tag_prefixes: HashMap<&'a str, &'a str>,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, part: Range<usize>, is_json: bool) -> Read<Self> {
        let (at, written) = (part.start, text.get(part.clone()).unwrap_or_default());
        let is_unusual = !is_json && has_unusual(written);
        let cursor = Self {
            text: text.get(..part.end).unwrap_or_default(),
            at,
            line_start: at,
            read_to: at,
            may_open: true,
            brackets: 0,
            is_json,
            has_unicode_breaks: is_unusual && written.contains(UNICODE_BREAKS),
            tag_prefixes: HashMap::new(),
        };
        match is_unusual.then(|| written.find(is_forbidden)).flatten() {
            Some(found) => Err(cursor.fault(Fault::ControlCharacter, at + found)),
            None => Ok(cursor),
        }
    }

    pub fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    pub fn rest(&self) -> &'a str {
        self.slice(self.at..self.text.len())
    }

    pub fn byte_at(&self, at: usize) -> Option<u8> {
        self.text.as_bytes().get(at).copied()
    }

    pub fn byte(&self) -> Option<u8> {
        self.byte_at(self.at)
    }

    /// In bytes, which will do: where it counts, only indentation and indicators come before.
    pub fn column(&self) -> usize {
        self.at - self.line_start
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.skip_while(is_wanted);
        self.slice(start..self.at)
    }

    pub fn skip_while(&mut self, is_wanted: impl Fn(u8) -> bool) {
        let rest = self.text.as_bytes().get(self.at..).unwrap_or_default();
        self.at += rest
            .iter()
            .position(|&byte| !is_wanted(byte))
            .unwrap_or(rest.len());
    }

    /// Eight at a time, since half of a CRD is indentation.
    pub fn skip_spaces(&mut self, most: usize) {
        let rest = self.text.as_bytes().get(self.at..).unwrap_or_default();
        let (words, _) = rest.as_chunks::<8>();
        let whole = 8 * words
            .iter()
            .take(most / 8)
            .take_while(|word| **word == [b' '; 8])
            .count();
        self.at += whole
            + rest
                .iter()
                .take(most)
                .skip(whole)
                .take_while(|&&byte| byte == b' ')
                .count();
    }

    pub fn skip_blanks(&mut self) {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t'));
    }

    /// The length of the line break there, or 0.
    pub fn break_at(&self, at: usize) -> usize {
        match self.byte_at(at) {
            Some(b'\r') if self.byte_at(at + 1) == Some(b'\n') => 2,
            Some(b'\n' | b'\r') => 1,
            Some(0x80..) if self.has_unicode_breaks => {
                let next = self.slice(at..self.text.len()).chars().next();
                next.filter(|next| UNICODE_BREAKS.contains(next))
                    .map_or(0, char::len_utf8)
            }
            _ => 0,
        }
    }

    pub fn take_break(&mut self) -> bool {
        let length = self.break_at(self.at);
        if length > 0 {
            self.at += length;
            self.line_start = self.at;
        }
        length > 0
    }

    pub fn skip_to_line_end(&mut self) {
        let rest = self.rest();
        let found = match self.has_unicode_breaks {
            true => rest.find(|next| matches!(next, '\n' | '\r') || UNICODE_BREAKS.contains(&next)),
            false => memchr::memchr2(b'\n', b'\r', rest.as_bytes()),
        };
        self.at += found.unwrap_or(rest.len());
    }

    /// Moves past blanks and a comment. Whether the line then ends.
    pub fn finish_line(&mut self) -> bool {
        self.skip_blanks();
        if self.byte() == Some(b'#') {
            self.skip_to_line_end();
        }
        self.take_break() || self.byte().is_none()
    }

    /// Whether white space is there, or the end of the text.
    pub fn is_space_at(&self, at: usize) -> bool {
        matches!(self.byte_at(at), None | Some(b' ' | b'\t')) || self.break_at(at) > 0
    }

    /// Whether that character is here, with white space after it.
    pub fn is_at_indicator(&self, indicator: u8) -> bool {
        self.byte() == Some(indicator) && self.is_space_at(self.at + 1)
    }

    pub fn take_indicator(&mut self, length: usize, may_open: bool) {
        self.at += length;
        (self.read_to, self.may_open) = (self.at, may_open);
    }

    pub fn is_at_marker(&self, marker: &str) -> bool {
        self.column() == 0
            && self.rest().starts_with(marker)
            && self.is_space_at(self.at + marker.len())
    }

    /// Whether not even a string goes on here.
    pub fn is_cut_off(&self) -> bool {
        self.byte().is_none() || self.is_at_marker("---") || self.is_at_marker("...")
    }

    pub fn is_at_document_end(&self) -> bool {
        self.is_cut_off() || self.column() == 0 && self.byte() == Some(b'%')
    }

    /// Moves to the next token. A tab is no indentation, even on a blank line or before a comment.
    pub fn skip_gap(&mut self) -> Read<()> {
        loop {
            match self.byte() {
                Some(b' ') => self.skip_spaces(usize::MAX),
                Some(b'\t') if self.may_open && self.brackets == 0 => {
                    return Err(self.fault(Fault::Tab, self.at));
                }
                Some(b'\t') => self.at += 1,
                Some(b'#') => self.skip_to_line_end(),
                Some(0xEF) if self.is_at_joined_file() => {
                    self.at += BYTE_ORDER_MARK.len_utf8();
                    self.line_start = self.at;
                }
                _ if self.take_break() => self.may_open = true,
                _ => return Ok(()),
            }
        }
    }

    /// `kubectl` cuts a text at `---`, and each piece may start with a byte order mark.
    fn is_at_joined_file(&self) -> bool {
        let before = self.slice(0..self.at);
        self.rest().starts_with(BYTE_ORDER_MARK)
            && ["\n---\n", "\n---\r\n"]
                .iter()
                .any(|separator| before.ends_with(separator))
    }
}

/// Whether the text has anything but printable ASCII and line ends. Most files do not.
fn has_unusual(text: &str) -> bool {
    let unusual = |byte: u8| {
        (byte >= 0x7f) | ((byte < 0x20) & (byte != b'\n') & (byte != b'\r') & (byte != b'\t'))
    };
    // Folding a chunk with no early exit lets the compiler vectorise it.
    text.as_bytes().chunks(256).any(|chunk| {
        chunk
            .iter()
            .fold(false, |found, &byte| found | unusual(byte))
    })
}

fn is_forbidden(character: char) -> bool {
    character.is_control() && !matches!(character, '\t' | '\n' | '\r' | '\u{85}')
        || matches!(character, '\u{fffe}' | '\u{ffff}')
}
