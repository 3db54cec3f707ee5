//! Reads the lines of text under `|` or `>`, which YAML calls a block scalar.

use std::ops::Range;

use super::strings::{fold, line_breaks};
use super::{Cursor, Mistake, ParseResult};

/// What the first line of a block scalar says, as in `|`, `>-` or `|2+`.
struct Header {
    /// Whether it is `>`, which joins lines with a space.
    is_folded: bool,
    chomping: Chomping,
    /// The column of the text, if a digit gives it.
    indent: Option<usize>,
}

/// What becomes of the line breaks after the last line of text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Chomping {
    /// One is kept. This is the default.
    Clip,
    /// None is kept, as `-` asks.
    Strip,
    /// All are kept, as `+` asks.
    Keep,
}

impl Cursor<'_> {
    /// Reads from a `|` or `>`. Returns the value and the range of its lines, or that of the header
    /// if there are none.
    pub fn block_text(&mut self, min_column: usize) -> ParseResult<(String, Range<usize>)> {
        let header_start = self.at;
        let header = self.block_header(min_column);
        let mut range = header_start..self.at;
        if !self.finish_line() {
            return Err(self.error_at(Mistake::BlockHeader, self.at));
        }
        let mut gap_start = self.at;
        let widest = self.skip_empty_lines(header.indent.unwrap_or(usize::MAX))?;
        let indent = header.indent.unwrap_or(widest.max(min_column).max(1));

        let mut value = String::new();
        let mut has_text = false;
        let mut previous_may_fold = false;
        let mut lacks_final_newline = false;
        while self.column() == indent && self.byte().is_some() {
            let line_start = self.at;
            // Under `>`, a line that is indented further keeps the breaks before and after it.
            let may_fold = header.is_folded && !matches!(self.byte(), Some(b' ' | b'\t'));
            let gap = self.slice(gap_start..self.line_start);
            if previous_may_fold && may_fold {
                fold(gap, &mut value);
            } else {
                value.extend(line_breaks(gap));
            }
            self.skip_to_line_end();
            value.push_str(self.slice(line_start..self.at));

            if !has_text {
                range.start = line_start;
                has_text = true;
            }
            range.end = self.at;
            gap_start = self.at;
            previous_may_fold = may_fold;
            if !self.take_break() {
                lacks_final_newline = true;
                break;
            }
            self.skip_empty_lines(indent)?;
        }

        let kept_breaks = match header.chomping {
            Chomping::Keep => usize::MAX,
            Chomping::Clip if has_text => 1,
            Chomping::Clip | Chomping::Strip => 0,
        };
        // kubectl reads a file line by line, and ends the last line too (`LineReader` in
        // apimachinery).
        let trailing_gap = if lacks_final_newline {
            "\n"
        } else {
            self.slice(gap_start..self.at)
        };
        value.extend(line_breaks(trailing_gap).take(kept_breaks));
        self.token_end = range.end;
        self.may_start_block = true;
        Ok((value, range))
    }

    fn block_header(&mut self, min_column: usize) -> Header {
        let mut header = Header {
            is_folded: self.byte() == Some(b'>'),
            chomping: Chomping::Clip,
            indent: None,
        };
        loop {
            self.at += 1;
            match self.byte() {
                Some(b'+') if header.chomping == Chomping::Clip => header.chomping = Chomping::Keep,
                Some(b'-') if header.chomping == Chomping::Clip => {
                    header.chomping = Chomping::Strip
                }
                Some(digit @ b'1'..=b'9') if header.indent.is_none() => {
                    // The digit counts from the column of the key or the dash.
                    header.indent = Some(min_column.saturating_sub(1) + usize::from(digit - b'0'));
                }
                _ => return header,
            }
        }
    }

    /// Moves to column `indent` of the next line with text. Returns the most spaces that a line
    /// had.
    fn skip_empty_lines(&mut self, indent: usize) -> ParseResult<usize> {
        let mut widest = 0;
        loop {
            self.skip_spaces(indent.saturating_sub(self.column()));
            widest = widest.max(self.column());
            if self.column() < indent && self.byte() == Some(b'\t') {
                return Err(self.error_at(Mistake::Tab, self.at));
            }
            if !self.take_break() {
                return Ok(widest);
            }
        }
    }
}
