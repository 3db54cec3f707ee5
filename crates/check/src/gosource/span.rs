//! A part of a Go file, and the strings that are written in it.

use std::ops::Range;

use super::package::GoFile;

/// A range of a Go file's text.
#[derive(Clone, Copy)]
pub struct GoSpan<'r> {
    pub file: &'r GoFile,
    start: usize,
    end: usize,
}

impl<'r> GoSpan<'r> {
    pub fn new(file: &'r GoFile, range: &Range<usize>) -> Self {
        Self {
            file,
            start: range.start,
            end: range.end,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn text(self) -> &'r str {
        self.file.text.get(self.range()).unwrap_or_default()
    }

    pub fn part(self, part: Range<usize>) -> Self {
        Self {
            start: self.start + part.start,
            end: self.start + part.end,
            ..self
        }
    }

    /// Returns the rest of the span, if it starts with the prefix.
    pub fn after(self, prefix: &str) -> Option<Self> {
        if !self.text().starts_with(prefix) {
            return None;
        }
        Some(Self {
            start: self.start + prefix.len(),
            ..self
        })
    }

    pub fn trim(self) -> Self {
        let start = self.end - self.text().trim_start().len();
        Self {
            start,
            end: start + self.text().trim().len(),
            ..self
        }
    }

    /// Splits the span at those separators that are in neither quotes nor braces.
    pub fn split(self, separators: &[char]) -> Vec<Self> {
        let ranges = pieces(self.text(), separators).into_iter();
        ranges.map(|range| self.part(range).trim()).collect()
    }

    /// Returns the items of a marker's list, which is written `a;b` or `{a,b}`.
    pub fn items(self) -> Vec<Self> {
        match self
            .text()
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'))
        {
            Some(inner) => self.part(1..1 + inner.len()).split(&[',']),
            None => self.split(&[';']),
        }
    }

    /// Returns the value of the span as a string, without its quotes and escapes.
    pub fn string(self) -> String {
        unquote(self.text())
    }

    /// Finds where a byte range of [`Self::string`] is written.
    pub fn inside(self, part: &Range<usize>) -> Option<Self> {
        let mut covered: Option<Range<usize>> = None;
        let mut value_offset = 0;
        for (character, written) in characters(self.text()) {
            let character_end = value_offset + character.len_utf8();
            if character_end > part.start && value_offset < part.end {
                covered.get_or_insert(written.clone()).end = written.end;
            }
            value_offset = character_end;
        }
        Some(self.part(covered?))
    }
}

/// Returns the ranges between those separators that are in neither quotes nor braces.
pub fn pieces(text: &str, separators: &[char]) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for (at, token) in tokens(text) {
        match token {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ if depth == 0 && token.starts_with(separators) => {
                pieces.push(start..at);
                start = at + token.len();
            }
            _ => {}
        }
    }
    pieces.push(start..text.len());
    pieces
}

/// Returns each Go string literal and each other character, with its offset.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next_start = 0;
    std::iter::from_fn(move || {
        let start = next_start;
        let rest = text.get(start..)?;
        let length = match rest.chars().next()? {
            quote @ ('"' | '`') => literal_length(rest, quote),
            other => other.len_utf8(),
        };
        next_start += length;
        Some((start, rest.get(..length)?))
    })
}

/// Measures the string literal that the text starts with. One that is never closed takes all of it.
fn literal_length(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((offset, character)) = characters.next() {
        if character == quote {
            return offset + 1;
        }
        if character == '\\' && quote == '"' {
            characters.next();
        }
    }
    text.len()
}

/// Returns the value of a Go string literal. Other text is its own value, as it is in a marker.
pub fn unquote(text: &str) -> String {
    characters(text).map(|(character, _)| character).collect()
}

/// Returns each character of that value, and where it is written.
fn characters(text: &str) -> impl Iterator<Item = (char, Range<usize>)> {
    let has_escapes = is_enclosed_in(text, '"');
    let quote_length = usize::from(has_escapes || is_enclosed_in(text, '`'));
    let end = text.len() - quote_length;
    let mut next_start = quote_length;
    std::iter::from_fn(move || {
        let start = next_start;
        let rest = text.get(start..end)?;
        let mut character = rest.chars().next()?;
        next_start += character.len_utf8();
        if has_escapes
            && let Some(after_backslash) = rest.strip_prefix('\\')
            && let Some((escaped, length)) = escape(after_backslash)
        {
            character = escaped;
            next_start += length;
        }
        Some((character, start..next_start))
    })
}

fn is_enclosed_in(text: &str, quote: char) -> bool {
    text.len() > 1 && text.starts_with(quote) && text.ends_with(quote)
}

/// Reads what follows a backslash. Returns the character that it stands for, and its length in
/// bytes.
fn escape(text: &str) -> Option<(char, usize)> {
    let letter = text.chars().next()?;
    let (digits, radix) = match letter {
        'x' => (1..3, 16),
        'u' => (1..5, 16),
        'U' => (1..9, 16),
        '0'..='7' => (0..3, 8),
        _ => return Some((letter_escape(letter)?, 1)),
    };
    let code = u32::from_str_radix(text.get(digits.clone())?, radix).ok()?;
    Some((char::from_u32(code)?, digits.end))
}

fn letter_escape(letter: char) -> Option<char> {
    match letter {
        'a' => Some('\x07'),
        'b' => Some('\x08'),
        'f' => Some('\x0c'),
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'v' => Some('\x0b'),
        '\\' | '"' | '/' => Some(letter),
        _ => None,
    }
}
