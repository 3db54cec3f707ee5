//! A part of a Go file, and the strings that are written in it.

use std::ops::Range;

use super::package::GoFile;

#[derive(Clone, Copy)]
pub struct Spot<'r> {
    pub file: &'r GoFile,
    start: usize,
    end: usize,
}

impl<'r> Spot<'r> {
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

    fn part(self, part: Range<usize>) -> Self {
        Self {
            start: self.start + part.start,
            end: self.start + part.end,
            ..self
        }
    }

    pub fn after(self, prefix: &str) -> Option<Self> {
        self.text().starts_with(prefix).then(|| Self {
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

    /// The pieces between those separators that are in neither quotes nor braces.
    pub fn split(self, separators: &[char]) -> Vec<Self> {
        let mut pieces = Vec::new();
        let mut start = 0;
        let mut depth = 0_usize;
        for (at, token) in tokens(self.text()) {
            match token {
                "{" => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                _ if depth == 0 && token.starts_with(separators) => {
                    pieces.push(self.part(start..at).trim());
                    start = at + token.len();
                }
                _ => {}
            }
        }
        pieces.push(self.part(start..self.text().len()).trim());
        pieces
    }

    /// Those of a marker's list, which is written `a;b` or `{a,b}`.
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

    pub fn string(self) -> String {
        unquote(self.text())
    }

    /// Where a byte range of `string` is written.
    pub fn inside(self, part: &Range<usize>) -> Option<Self> {
        let mut offset = 0;
        let mut covered = characters(self.text()).filter_map(|(character, written)| {
            offset += character.len_utf8();
            (offset > part.start && offset - character.len_utf8() < part.end).then_some(written)
        });
        let first = covered.next()?;
        Some(self.part(first.start..covered.last().map_or(first.end, |last| last.end)))
    }
}

/// Each Go string literal and each other character, with its offset.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text.get(at..)?;
        let first = rest.chars().next()?;
        let mut is_escaped = false;
        let closes = |&(_, next): &(usize, char)| {
            let closes = next == first && !is_escaped;
            is_escaped = first == '"' && next == '\\' && !is_escaped;
            closes
        };
        let length = match first {
            '"' | '`' => rest
                .char_indices()
                .skip(1)
                .find(closes)
                .map_or(rest.len(), |(end, _)| end + 1),
            _ => first.len_utf8(),
        };
        at += length;
        Some((at - length, rest.get(..length)?))
    })
}

/// The value of a Go string literal. Other text is its own value, as it is in a marker.
pub fn unquote(text: &str) -> String {
    characters(text).map(|(character, _)| character).collect()
}

/// Each character of that value, and where it is written.
fn characters(text: &str) -> impl Iterator<Item = (char, Range<usize>)> {
    let is_in = |quote: &char| text.len() > 1 && text.starts_with(*quote) && text.ends_with(*quote);
    let quote = ['"', '`'].into_iter().find(is_in);
    let mut at = usize::from(quote.is_some());
    let end = text.len() - at;
    std::iter::from_fn(move || {
        let rest = text.get(at..end)?;
        let first = rest.chars().next()?;
        let escaped = rest
            .strip_prefix('\\')
            .filter(|_| quote == Some('"'))
            .and_then(escape);
        let (character, length) =
            escaped.map_or((first, first.len_utf8()), |(it, length)| (it, 1 + length));
        at += length;
        Some((character, at - length..at))
    })
}

/// The character that the text after a backslash stands for, and how many bytes say so.
fn escape(text: &str) -> Option<(char, usize)> {
    let letter = text.chars().next()?;
    let (digits, radix) = match letter {
        'x' => (1..3, 16),
        'u' => (1..5, 16),
        'U' => (1..9, 16),
        '0'..='7' => (0..3, 8),
        _ => {
            return Some((
                "\x07\x08\x0c\n\r\t\x0b\\\"/"
                    .chars()
                    .nth("abfnrtv\\\"/".find(letter)?)?,
                1,
            ));
        }
    };
    let code = u32::from_str_radix(text.get(digits.clone())?, radix).ok()?;
    Some((char::from_u32(code)?, digits.end))
}
