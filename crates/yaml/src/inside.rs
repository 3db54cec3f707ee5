//! Maps a part of a string's value back to the file, whatever its quoting and folding.
//!
//! Folding and indentation change only white space, so the other characters of the value and of the
//! source pair up in order.

use std::ops::Range;

use super::Node;

/// Where `part`, a byte range of the string's value, is in `text`. None if the node was not read from it.
pub fn source_range(text: &str, node: &Node, part: Range<usize>) -> Option<Range<usize>> {
    let (span, value) = (node.span?.range(), node.as_str()?);
    let source = text.get(span.clone())?;
    let is_mark = |next: &char| !next.is_whitespace();
    let count = |end: usize| {
        value[..value.floor_char_boundary(end)]
            .chars()
            .filter(is_mark)
            .count()
    };
    let unquoted = source
        .chars()
        .filter(is_mark)
        .eq(value.chars().filter(is_mark));
    let quote = source
        .chars()
        .next()
        .filter(|first| !unquoted && "'\"".contains(*first));
    if !unquoted && quote.is_none() {
        return None;
    }
    let (skipped, wanted) = (count(part.start), count(part.end));
    let mut marks = Marks {
        source,
        at: quote.map_or(0, |_| 1),
        quote,
    };
    let mut found: Option<Range<usize>> = None;
    for (index, mark) in marks.by_ref().take(wanted.max(skipped + 1)).enumerate() {
        // A part that starts past the last character gets that character.
        found = Some(
            found
                .filter(|_| index > skipped)
                .map_or(mark.start, |found| found.start)..mark.end,
        );
    }
    found.map(|found| span.start + found.start..span.start + found.end)
}

/// The source of each character of the value that is not white space.
struct Marks<'a> {
    source: &'a str,
    at: usize,
    quote: Option<char>,
}

impl Iterator for Marks<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            let rest = self.source.get(self.at..)?;
            let first = rest.chars().next()?;
            let (length, is_blank) = match (self.quote, first) {
                (Some('\''), '\'') if rest.starts_with("''") => (2, false),
                (Some(quote), _) if quote == first => return None,
                (Some('"'), '\\') => escape(rest)?,
                _ => (first.len_utf8(), first.is_whitespace()),
            };
            self.at += length;
            if !is_blank {
                return Some(self.at - length..self.at);
            }
        }
    }
}

/// The length of the escape at the start of the text, and whether it stands for white space or nothing.
fn escape(text: &str) -> Option<(usize, bool)> {
    let letter = text[1..].chars().next()?;
    let digits = match letter {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => {
            return Some((
                1 + letter.len_utf8(),
                letter.is_whitespace() || "tnvfrNLP_".contains(letter),
            ));
        }
    };
    let code = u32::from_str_radix(text.get(2..2 + digits)?, 16).ok()?;
    // What is no character is the first half of a JSON surrogate pair.
    Some(char::from_u32(code).map_or((12, false), |character| {
        (2 + digits, character.is_whitespace())
    }))
}
