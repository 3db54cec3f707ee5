//! The text of a scalar: unquoted, in quotes, or under `|` or `>`.

use std::borrow::Cow;
use std::ops::Range;

use super::{Cursor, Fault, Read};

/// The letters that may follow a backslash, and what each stands for.
const ESCAPES: [&str; 2] = [
    "0abt\tnvfre \"'\\N_LP",
    "\0\x07\x08\t\t\n\x0b\x0c\r\x1b \"'\\\u{85}\u{a0}\u{2028}\u{2029}",
];

/// The line breaks among white space, as a value holds them.
fn breaks(gap: &str) -> impl Iterator<Item = char> {
    gap.char_indices()
        .filter_map(|(at, character)| match character {
            ' ' | '\t' => None,
            '\r' if gap.as_bytes().get(at + 1) == Some(&b'\n') => None,
            '\r' | '\u{85}' => Some('\n'),
            other => Some(other),
        })
}

/// One line break becomes a space, and of several the first is dropped.
fn fold(gap: &str, value: &mut String) {
    let mut breaks = breaks(gap).peekable();
    if breaks.next_if_eq(&'\n').is_some() && breaks.peek().is_none() {
        value.push(' ');
    }
    value.extend(breaks);
}

impl<'a> Cursor<'a> {
    pub fn is_at_plain(&self) -> bool {
        match self.byte() {
            Some(b'-') => !self.is_space_at(self.at + 1),
            Some(b'?' | b':') => self.brackets == 0 && !self.is_space_at(self.at + 1),
            Some(
                b',' | b'[' | b']' | b'{' | b'}' | b'&' | b'*' | b'!' | b'|' | b'>' | b'%' | b'@'
                | b'`',
            ) => false,
            other => other.is_some(),
        }
    }

    /// Outside brackets, it goes on over the lines that start at column `floor` or further right.
    pub fn plain(&mut self, floor: usize) -> Read<Cow<'a, str>> {
        let mut value = Cow::Borrowed(self.plain_line());
        while self.take_break() {
            self.may_open = true;
            loop {
                self.skip_spaces(usize::MAX);
                match self.byte() {
                    Some(b'\t') if self.column() < floor => {
                        return Err(self.fault(Fault::Tab, self.at));
                    }
                    Some(b'\t') => self.at += 1,
                    _ if self.take_break() => {}
                    _ => break,
                }
            }
            if self.brackets == 0 && self.column() < floor || self.is_cut_off() || self.ends_plain()
            {
                break;
            }
            fold(self.slice(self.read_to..self.line_start), value.to_mut());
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
        (self.read_to, self.may_open) = (start + line.len(), false);
        line
    }

    /// Moves past bytes that cannot end an unquoted value. Most of a CRD is such text.
    fn skip_plain_text(&mut self) {
        let rest = self.text.as_bytes().get(self.at..).unwrap_or_default();
        let (chunks, _) = rest.as_chunks::<16>();
        let is_plain = |byte: u8| (b' '..0x80).contains(&byte) & (byte != b':') & (byte != b'#');
        if self.brackets == 0 {
            // Folding a chunk with no early exit lets the compiler vectorise it.
            let is_all_plain =
                |chunk: &&[u8; 16]| chunk.iter().fold(true, |all, &byte| all & is_plain(byte));
            self.at += 16 * chunks.iter().take_while(is_all_plain).count();
            self.skip_while(is_plain);
        }
    }

    fn ends_plain(&self) -> bool {
        match self.byte() {
            None | Some(b'\n' | b'\r') => true,
            Some(b':') => self.is_space_at(self.at + 1),
            Some(b'#') => self.column() == 0 || self.is_space_at(self.at - 1),
            Some(b',' | b'?' | b'[' | b']' | b'{' | b'}') => self.brackets > 0,
            Some(0x80..) => self.break_at(self.at) > 0,
            Some(_) => false,
        }
    }

    pub fn quoted(&mut self, quote: u8) -> Read<Cow<'a, str>> {
        let (opening, mut value) = (self.at, String::new());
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
                    match self.take_break() {
                        true => value.extend(breaks(self.gap_in_quotes(opening)?)),
                        false => value.push(self.escape()?),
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
        self.take_indicator(1, false);
        // A quote that was left open ends at the next one, and a word follows at once.
        if self.line_start > opening && self.byte().is_some_and(|byte| byte.is_ascii_alphanumeric())
        {
            return Err(self.fault(Fault::UnclosedQuote, opening));
        }
        Ok(if value.is_empty() {
            last.into()
        } else {
            (value + last).into()
        })
    }

    fn gap_in_quotes(&mut self, opening: usize) -> Read<&'a str> {
        let start = self.at;
        self.skip_blanks();
        while self.take_break() {
            self.skip_blanks();
        }
        match self.is_cut_off() {
            true => Err(self.fault(Fault::UnclosedQuote, opening)),
            false => Ok(self.slice(start..self.line_start)),
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Read<char> {
        let (start, letter) = (self.at - 1, self.byte().unwrap_or_default());
        self.at += 1;
        let digits = match letter {
            b'x' => 2,
            b'u' => 4,
            b'U' => 8,
            b'/' if self.is_json => return Ok('/'),
            b'/' => return Err(self.fault_in(Fault::EscapedSlash, start..self.at)),
            _ => {
                let [letters, meanings] = ESCAPES;
                let known = letters
                    .bytes()
                    .zip(meanings.chars())
                    .find(|&(known, _)| known == letter);
                return known
                    .map(|(_, meaning)| meaning)
                    .ok_or_else(|| self.fault(Fault::Escape, start));
            }
        };
        let code = self
            .hexadecimal(self.at, digits)
            .ok_or_else(|| self.fault(Fault::Escape, start))?;
        self.at += digits;
        match char::from_u32(code) {
            Some(character) => Ok(character),
            None if self.is_json => Ok(self
                .complete_pair(code)
                .unwrap_or(char::REPLACEMENT_CHARACTER)),
            None if letter == b'u' => Err(self.fault_in(Fault::EscapedSurrogate, start..self.at)),
            None => Err(self.fault(Fault::Escape, start)),
        }
    }

    fn complete_pair(&mut self, first: u32) -> Option<char> {
        let second = self
            .hexadecimal(self.at + 2, 4)
            .filter(|_| self.rest().starts_with("\\u"))?;
        let character = char::decode_utf16([first as u16, second as u16])
            .next()?
            .ok()?;
        self.at += 6;
        Some(character)
    }

    pub fn hexadecimal(&self, at: usize, digits: usize) -> Option<u32> {
        let written = self.slice(at..at + digits);
        u32::from_str_radix(written, 16)
            .ok()
            .filter(|_| !written.starts_with('+'))
    }

    /// Reads from a `|` or `>`. Gives the value, and where its lines are.
    pub fn block_text(&mut self, floor: usize) -> Read<(String, Range<usize>)> {
        let (header, folds) = (self.at, self.byte() == Some(b'>'));
        self.at += 1;
        let (mut ending, mut indent) = (None, None);
        loop {
            match self.byte() {
                Some(sign @ (b'+' | b'-')) if ending.is_none() => ending = Some(sign),
                Some(digit @ b'1'..=b'9') if indent.is_none() => {
                    indent = Some(floor.saturating_sub(1) + usize::from(digit - b'0'));
                }
                _ => break,
            }
            self.at += 1;
        }
        let mut lines = header..self.at;
        if !self.finish_line() {
            return Err(self.fault(Fault::BlockHeader, self.at));
        }
        let (mut value, mut gap_start) = (String::new(), self.at);
        let widest = self.skip_empty_lines(indent.unwrap_or(usize::MAX))?;
        let indent = indent.unwrap_or(widest.max(floor).max(1));
        let mut was_flush = false;
        let mut lacks_final_newline = false;
        while self.column() == indent && self.byte().is_some() {
            let (start, is_flush) = (self.at, !matches!(self.byte(), Some(b' ' | b'\t')));
            let gap = self.slice(gap_start..self.line_start);
            if folds && was_flush && is_flush {
                fold(gap, &mut value)
            } else {
                value.extend(breaks(gap))
            }
            self.skip_to_line_end();
            value.push_str(self.slice(start..self.at));
            lines = if lines.start == header {
                start
            } else {
                lines.start
            }..self.at;
            (gap_start, was_flush) = (self.at, is_flush);
            if !self.take_break() {
                lacks_final_newline = true;
                break;
            }
            self.skip_empty_lines(indent)?;
        }
        let kept = match ending {
            Some(b'+') => usize::MAX,
            None if lines.start != header => 1,
            _ => 0,
        };
        // kubectl reads a file line by line, and ends the last line too (`LineReader` in apimachinery).
        let trailing_gap = if lacks_final_newline {
            "\n"
        } else {
            self.slice(gap_start..self.at)
        };
        value.extend(breaks(trailing_gap).take(kept));
        (self.read_to, self.may_open) = (lines.end, true);
        Ok((value, lines))
    }

    /// Moves on to column `indent` of the next line with text. Gives the most spaces that a line had.
    fn skip_empty_lines(&mut self, indent: usize) -> Read<usize> {
        let mut widest = 0;
        loop {
            self.skip_spaces(indent.saturating_sub(self.column()));
            widest = widest.max(self.column());
            if self.column() < indent && self.byte() == Some(b'\t') {
                return Err(self.fault(Fault::Tab, self.at));
            }
            if !self.take_break() {
                return Ok(widest);
            }
        }
    }
}
