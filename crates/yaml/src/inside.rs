//! Maps a part of a string's value back to the file, whatever the string's quoting and folding.
//!
//! Folding and indentation change only white space. So the visible characters of the value and
//! those of its source pair up in order.

use std::ops::Range;

use super::Node;

/// Finds where `part`, a byte range of the node's string value, is written in `text`. Returns None
/// if the node was not read from that text.
pub fn source_range(text: &str, node: &Node, part: Range<usize>) -> Option<Range<usize>> {
    let span = node.span?.range();
    let value = node.as_str()?;
    let source = text.get(span.clone())?;
    let mut characters = VisibleCharacters {
        source,
        at: 0,
        quote: None,
    };
    if !visible(source).eq(visible(value)) {
        let quote = source.chars().next()?;
        if quote != '"' && quote != '\'' {
            return None;
        }
        characters.quote = Some(quote);
        characters.at = 1;
    }

    let before_start = visible(&value[..value.floor_char_boundary(part.start)]).count();
    let before_end = visible(&value[..value.floor_char_boundary(part.end)]).count();
    // An empty part gets the character after it, and a part past the end gets the last character.
    let first = characters.by_ref().take(before_start + 1).last()?;
    let further_count = before_end.saturating_sub(before_start + 1);
    let last = characters
        .take(further_count)
        .last()
        .unwrap_or(first.clone());
    Some(span.start + first.start..span.start + last.end)
}

fn visible(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|character| !character.is_whitespace())
}

/// Yields the range in the source of each character of the value that is not white space.
struct VisibleCharacters<'a> {
    source: &'a str,
    at: usize,
    quote: Option<char>,
}

/// How one character of the value is written in the source.
struct WrittenCharacter {
    length: usize,
    is_visible: bool,
}

impl Iterator for VisibleCharacters<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            let start = self.at;
            let rest = self.source.get(start..)?;
            let first = rest.chars().next()?;
            let written = match (self.quote, first) {
                (Some('\''), '\'') if rest.starts_with("''") => WrittenCharacter {
                    length: 2,
                    is_visible: true,
                },
                (Some(quote), _) if quote == first => return None,
                (Some('"'), '\\') => read_escape(rest)?,
                _ => WrittenCharacter {
                    length: first.len_utf8(),
                    is_visible: !first.is_whitespace(),
                },
            };
            self.at += written.length;
            if written.is_visible {
                return Some(start..self.at);
            }
        }
    }
}

/// Reads the escape that the text starts with.
fn read_escape(text: &str) -> Option<WrittenCharacter> {
    let letter = text[1..].chars().next()?;
    let digits = match letter {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => {
            let is_white_space = letter.is_whitespace() || "tnvfrNLP_".contains(letter);
            return Some(WrittenCharacter {
                length: 1 + letter.len_utf8(),
                is_visible: !is_white_space,
            });
        }
    };
    let code = u32::from_str_radix(text.get(2..2 + digits)?, 16).ok()?;
    let written = match char::from_u32(code) {
        Some(character) => WrittenCharacter {
            length: 2 + digits,
            is_visible: !character.is_whitespace(),
        },
        // A code that is no character is the first half of a surrogate pair in JSON.
        None => WrittenCharacter {
            length: r"\ud83d\ude00".len(),
            is_visible: true,
        },
    };
    Some(written)
}
