//! A position in the text, and the skipping of white space and comments between tokens.

use std::collections::HashMap;
use std::ops::Range;

use super::{Mistake, ParseResult};

/// The characters beside CR and LF at which Kubernetes ends a line.
pub const UNICODE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];
const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct Cursor<'a> {
    /// The file, up to the end of the part that is read.
    pub text: &'a str,
    /// The offset of the next byte to read.
    pub at: usize,
    pub line_start: usize,
    /// Where the last token ended.
    pub token_end: usize,
    /// Whether an indented list or object may start here. That is so if only indentation and
    /// indicators such as `- ` come before it on its line.
    pub may_start_block: bool,
    /// How many `[` and `{` are open.
    pub open_brackets: usize,
    pub is_json: bool,
    has_unicode_breaks: bool,
    /// The prefix that each handle in a `%TAG` line stands for.
    pub tag_prefixes: HashMap<&'a str, &'a str>,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, part: Range<usize>, is_json: bool) -> ParseResult<Self> {
        let at = part.start;
        let mut cursor = Self {
            text: text.get(..part.end).unwrap_or_default(),
            at,
            line_start: at,
            token_end: at,
            may_start_block: true,
            open_brackets: 0,
            is_json,
            has_unicode_breaks: false,
            tag_prefixes: HashMap::new(),
        };
        if !is_json {
            cursor.check_characters()?;
        }
        Ok(cursor)
    }

    /// Fails at a character that YAML forbids, and notes whether there is an unusual line break.
    /// Nearly all text is printable ASCII, so only the other chunks are read as characters.
    fn check_characters(&mut self) -> ParseResult<()> {
        const CHUNK_BYTES: usize = 256;
        let written = self.rest();
        for (position, chunk) in written.as_bytes().chunks(CHUNK_BYTES).enumerate() {
            if !has_unusual(chunk) {
                continue;
            }
            let start = written.ceil_char_boundary(position * CHUNK_BYTES);
            let end = written.ceil_char_boundary(position * CHUNK_BYTES + chunk.len());
            for (offset, character) in written[start..end].char_indices() {
                if is_forbidden(character) {
                    return Err(self.error_at(Mistake::ControlCharacter, self.at + start + offset));
                }
                self.has_unicode_breaks |= UNICODE_BREAKS.contains(&character);
            }
        }
        Ok(())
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

    /// Returns the column in bytes. Wherever a column matters, only ASCII comes before it on its
    /// line.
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

    /// Moves past up to `most` spaces. It takes eight at a time, since half of a CRD is
    /// indentation.
    pub fn skip_spaces(&mut self, most: usize) {
        let rest = self.text.as_bytes().get(self.at..).unwrap_or_default();
        let allowed = rest.get(..most).unwrap_or(rest);
        let mut remaining = allowed;
        while let Some(after_spaces) = remaining.strip_prefix(&[b' '; 8]) {
            remaining = after_spaces;
        }
        while let [b' ', after_space @ ..] = remaining {
            remaining = after_space;
        }
        self.at += allowed.len() - remaining.len();
    }

    pub fn skip_blanks(&mut self) {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t'));
    }

    /// Returns the length of the line break at an offset, or 0 if there is none.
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

    /// Moves past a line break if one is next, and returns whether it did.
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
        let found = if self.has_unicode_breaks {
            rest.find(|next| matches!(next, '\n' | '\r') || UNICODE_BREAKS.contains(&next))
        } else {
            memchr::memchr2(b'\n', b'\r', rest.as_bytes())
        };
        self.at += found.unwrap_or(rest.len());
    }

    /// Moves past blanks, a comment and the line break. Returns whether the line ended there.
    pub fn finish_line(&mut self) -> bool {
        self.skip_blanks();
        if self.byte() == Some(b'#') {
            self.skip_to_line_end();
        }
        self.take_break() || self.byte().is_none()
    }

    /// Whether white space or the end of the text is at an offset.
    pub fn is_space_at(&self, at: usize) -> bool {
        matches!(self.byte_at(at), None | Some(b' ' | b'\t')) || self.break_at(at) > 0
    }

    /// Whether the character is next, with white space after it.
    pub fn is_at_indicator(&self, indicator: u8) -> bool {
        self.byte() == Some(indicator) && self.is_space_at(self.at + 1)
    }

    /// Moves past a token of `length` bytes, and records whether a block may start after it.
    pub fn take_token(&mut self, length: usize, may_start_block: bool) {
        self.at += length;
        self.token_end = self.at;
        self.may_start_block = may_start_block;
    }

    pub fn is_at_marker(&self, marker: &str) -> bool {
        self.column() == 0
            && self.rest().starts_with(marker)
            && self.is_space_at(self.at + marker.len())
    }

    /// Whether the text ends here, or a `---` or `...` line starts. Not even a string goes on past
    /// those.
    pub fn is_at_marker_or_end(&self) -> bool {
        self.byte().is_none() || self.is_at_marker("---") || self.is_at_marker("...")
    }

    pub fn is_at_document_end(&self) -> bool {
        self.is_at_marker_or_end() || (self.column() == 0 && self.byte() == Some(b'%'))
    }

    /// Moves to the next token. A tab is no indentation, even on a blank line or before a comment.
    pub fn skip_gap(&mut self) -> ParseResult<()> {
        loop {
            match self.byte() {
                Some(b' ') => self.skip_spaces(usize::MAX),
                Some(b'\t') if self.may_start_block && self.open_brackets == 0 => {
                    return Err(self.error_at(Mistake::Tab, self.at));
                }
                Some(b'\t') => self.at += 1,
                Some(b'#') => self.skip_to_line_end(),
                Some(0xEF) if self.is_at_joined_file() => {
                    self.at += BYTE_ORDER_MARK.len_utf8();
                    self.line_start = self.at;
                }
                _ if self.take_break() => self.may_start_block = true,
                _ => return Ok(()),
            }
        }
    }

    /// Whether a byte order mark follows a `---` line, as it does where files were joined.
    /// `kubectl` allows that, since it cuts the text at those lines first.
    fn is_at_joined_file(&self) -> bool {
        let before = self.slice(0..self.at);
        self.rest().starts_with(BYTE_ORDER_MARK)
            && ["\n---\n", "\n---\r\n"]
                .iter()
                .any(|separator| before.ends_with(separator))
    }
}

/// Whether the bytes have anything but printable ASCII, tabs and line ends.
fn has_unusual(bytes: &[u8]) -> bool {
    // This loop has no early exit and no `&&`, so that the compiler can vectorise it.
    let mut found = false;
    for &byte in bytes {
        let is_control = (byte < 0x20) & (byte != b'\n') & (byte != b'\r') & (byte != b'\t');
        found |= is_control | (byte >= 0x7f);
    }
    found
}

/// Whether YAML forbids the character anywhere in a file.
fn is_forbidden(character: char) -> bool {
    match character {
        '\t' | '\n' | '\r' | '\u{85}' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        _ => character.is_control(),
    }
}
