//! Reads the text of a scalar that is unquoted or in quotes.

use std::borrow::Cow;

use super::{Cursor, Mistake, ParseResult};

/// Returns the character that a backslash and one more letter stand for.
fn simple_escape(letter: u8) -> Option<char> {
    let character = match letter {
        b'0' => '\0',
        b'a' => '\x07',
        b'b' => '\x08',
        b't' | b'\t' => '\t',
        b'n' => '\n',
        b'v' => '\x0b',
        b'f' => '\x0c',
        b'r' => '\r',
        b'e' => '\x1b',
        b'N' => '\u{85}',
        b'_' => '\u{a0}',
        b'L' => '\u{2028}',
        b'P' => '\u{2029}',
        b' ' | b'"' | b'\'' | b'\\' => char::from(letter),
        _ => return None,
    };
    Some(character)
}

/// Returns the line breaks in a run of white space, as a value holds them.
pub fn line_breaks(gap: &str) -> impl Iterator<Item = char> {
    gap.char_indices()
        .filter_map(|(at, character)| match character {
            ' ' | '\t' => None,
            '\r' if gap.as_bytes().get(at + 1) == Some(&b'\n') => None,
            '\r' | '\u{85}' => Some('\n'),
            other => Some(other),
        })
}

/// Adds the white space between two lines of a value. A single line break becomes a space, and of
/// several the first is dropped.
pub fn fold(gap: &str, value: &mut String) {
    let mut breaks = line_breaks(gap).peekable();
    if breaks.next_if_eq(&'\n').is_some() && breaks.peek().is_none() {
        value.push(' ');
    }
    value.extend(breaks);
}

/// Whether the byte cannot end an unquoted value outside brackets. It uses `&` and not `&&`, so
/// that the compiler can vectorise a loop over it.
fn is_ordinary(byte: u8) -> bool {
    (b' '..0x80).contains(&byte) & (byte != b':') & (byte != b'#')
}

impl<'a> Cursor<'a> {
    /// Whether an unquoted scalar, which YAML calls plain, can start here.
    pub fn is_at_plain(&self) -> bool {
        match self.byte() {
            Some(b'-') => !self.is_space_at(self.at + 1),
            Some(b'?' | b':') => self.open_brackets == 0 && !self.is_space_at(self.at + 1),
            Some(
                b',' | b'[' | b']' | b'{' | b'}' | b'&' | b'*' | b'!' | b'|' | b'>' | b'%' | b'@'
                | b'`',
            ) => false,
            other => other.is_some(),
        }
    }

    /// Reads an unquoted scalar. Outside brackets, it goes on over the lines that start at
    /// `min_column` or further right.
    pub fn plain(&mut self, min_column: usize) -> ParseResult<Cow<'a, str>> {
        let mut value = Cow::Borrowed(self.plain_line());
        while self.take_break() {
            self.may_start_block = true;
            loop {
                self.skip_spaces(usize::MAX);
                match self.byte() {
                    Some(b'\t') if self.column() < min_column => {
                        return Err(self.error_at(Mistake::Tab, self.at));
                    }
                    Some(b'\t') => self.at += 1,
                    _ if self.take_break() => {}
                    _ => break,
                }
            }
            let is_outdented = self.open_brackets == 0 && self.column() < min_column;
            if is_outdented || self.is_at_marker_or_end() || self.ends_plain() {
                break;
            }
            fold(self.slice(self.token_end..self.line_start), value.to_mut());
            value.to_mut().push_str(self.plain_line());
        }
        Ok(value)
    }

    fn plain_line(&mut self) -> &'a str {
        let start = self.at;
        loop {
            self.at += 1;
            self.skip_plain_text();
            if self.ends_plain() {
                break;
            }
        }
        let line = self.slice(start..self.at).trim_end_matches([' ', '\t']);
        self.token_end = start + line.len();
        self.may_start_block = false;
        line
    }

    /// Moves past bytes that cannot end an unquoted value. Most of a CRD is such text, so this
    /// takes sixteen bytes at a time.
    fn skip_plain_text(&mut self) {
        if self.open_brackets > 0 {
            return;
        }
        let rest = self.text.as_bytes().get(self.at..).unwrap_or_default();
        let (chunks, _) = rest.as_chunks::<16>();
        for chunk in chunks {
            let mut is_all_ordinary = true;
            for &byte in chunk {
                is_all_ordinary &= is_ordinary(byte);
            }
            if !is_all_ordinary {
                break;
            }
            self.at += chunk.len();
        }
        self.skip_while(is_ordinary);
    }

    fn ends_plain(&self) -> bool {
        match self.byte() {
            None | Some(b'\n' | b'\r') => true,
            Some(b':') => self.is_space_at(self.at + 1),
            Some(b'#') => self.column() == 0 || self.is_space_at(self.at - 1),
            Some(b',' | b'?' | b'[' | b']' | b'{' | b'}') => self.open_brackets > 0,
            Some(0x80..) => self.break_at(self.at) > 0,
            Some(_) => false,
        }
    }

    /// Reads a scalar in single or double quotes.
    pub fn quoted(&mut self, quote: u8) -> ParseResult<Cow<'a, str>> {
        let opening = self.at;
        let mut value = String::new();
        self.at += 1;
        // The text from here on is not yet in `value`.
        let mut pending = self.at;
        loop {
            let piece = pending..self.at;
            match self.byte() {
                Some(b'\'') if quote == b'\'' && self.byte_at(self.at + 1) == Some(quote) => {
                    value.extend([self.slice(piece), "'"]);
                    self.at += 2;
                }
                Some(byte) if byte == quote => break,
                Some(b'\\') if quote == b'"' => {
                    value.push_str(self.slice(piece));
                    self.at += 1;
                    // A backslash at the end of a line joins it to the next with no space.
                    if self.take_break() {
                        value.extend(line_breaks(self.gap_in_quotes(opening)?));
                    } else {
                        value.push(self.escape()?);
                    }
                }
                Some(_) if self.break_at(self.at) == 0 => {
                    self.at += 1;
                    continue;
                }
                _ => {
                    value.push_str(self.slice(piece).trim_end_matches([' ', '\t']));
                    fold(self.gap_in_quotes(opening)?, &mut value);
                }
            }
            pending = self.at;
        }
        let last = self.slice(pending..self.at);
        self.take_token(1, false);
        // A quote that was left open ends at the next one, and a word follows at once.
        if self.line_start > opening && self.byte().is_some_and(|byte| byte.is_ascii_alphanumeric())
        {
            return Err(self.error_at(Mistake::UnclosedQuote, opening));
        }
        if value.is_empty() {
            return Ok(Cow::Borrowed(last));
        }
        Ok(Cow::Owned(value + last))
    }

    /// Moves past the white space around line breaks in a quoted scalar, and returns it up to the
    /// last break.
    fn gap_in_quotes(&mut self, opening: usize) -> ParseResult<&'a str> {
        let start = self.at;
        self.skip_blanks();
        while self.take_break() {
            self.skip_blanks();
        }
        if self.is_at_marker_or_end() {
            return Err(self.error_at(Mistake::UnclosedQuote, opening));
        }
        Ok(self.slice(start..self.line_start))
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> ParseResult<char> {
        let start = self.at - 1;
        let letter = self.byte().unwrap_or_default();
        self.at += 1;
        let digits = match letter {
            b'x' => 2,
            b'u' => 4,
            b'U' => 8,
            b'/' if self.is_json => return Ok('/'),
            b'/' => return Err(self.error_in(Mistake::EscapedSlash, start..self.at)),
            _ => return simple_escape(letter).ok_or_else(|| self.error_at(Mistake::Escape, start)),
        };
        let code = self
            .hexadecimal(self.at, digits)
            .ok_or_else(|| self.error_at(Mistake::Escape, start))?;
        self.at += digits;
        match char::from_u32(code) {
            Some(character) => Ok(character),
            None if self.is_json => Ok(self
                .complete_pair(code)
                .unwrap_or(char::REPLACEMENT_CHARACTER)),
            None if letter == b'u' => Err(self.error_in(Mistake::EscapedSurrogate, start..self.at)),
            None => Err(self.error_at(Mistake::Escape, start)),
        }
    }

    /// Reads the escape for the second half of a UTF-16 surrogate pair, which only JSON allows.
    fn complete_pair(&mut self, first: u32) -> Option<char> {
        if !self.rest().starts_with(r"\u") {
            return None;
        }
        let second = self.hexadecimal(self.at + 2, 4)?;
        let character = char::decode_utf16([first as u16, second as u16])
            .next()?
            .ok()?;
        self.at += r"\u0000".len();
        Some(character)
    }

    /// Reads a number of exactly that many digits at an offset, without moving.
    pub fn hexadecimal(&self, at: usize, digits: usize) -> Option<u32> {
        let written = self.slice(at..at + digits);
        if written.starts_with('+') {
            return None;
        }
        u32::from_str_radix(written, 16).ok()
    }
}
