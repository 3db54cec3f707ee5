//! Edits to the text of a file, which leave all else as it is: layout, line ends and encoding.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::{Content, Node, parse};

/// Tells whether a file still has the text that was read from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    hash: u64,
    length: usize,
    first_line: usize,
    is_of_whole_file: bool,
}

impl Stamp {
    pub(super) fn of(text: &str, first_line: usize, is_of_whole_file: bool) -> Self {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        Self {
            hash: hasher.finish(),
            length: text.len(),
            first_line,
            is_of_whole_file,
        }
    }

    /// Returns the offset at which the file has the stamped text, or None if that has changed. It is
    /// 0 unless the text was a piece of a large file.
    pub fn find_in(self, file: &Content) -> Option<usize> {
        if self.is_of_whole_file {
            return (file.stamp() == self).then_some(0);
        }
        let line = file.line_table().range(file, self.first_line)?;
        let piece = file.get(line.start..line.start + self.length)?;
        (Self::of(piece, self.first_line, false) == self).then_some(line.start)
    }
}

/// Replaces each range with its text. The ranges must be in order, and must not overlap.
pub fn apply<'e>(text: &str, edits: impl IntoIterator<Item = (Range<usize>, &'e str)>) -> String {
    let mut edited = String::with_capacity(text.len());
    let mut copied_to = 0;
    for (range, new_text) in edits {
        edited += text.get(copied_to..range.start).unwrap_or_default();
        edited += new_text;
        copied_to = range.end;
    }
    edited + text.get(copied_to..).unwrap_or_default()
}

/// Encodes a text in the way that the original bytes are, with their byte order mark.
pub fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark_length) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let mut bytes = original.get(..mark_length).unwrap_or_default().to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.bytes());
    }
    bytes
}

/// Returns the edit that gives a map's key this number. A new key goes before `type`, or else before
/// the first key, and is written as that one is.
pub fn set_number(
    text: &str,
    map: &Node,
    key: &str,
    number: u64,
) -> Option<(Range<usize>, String)> {
    if let Some(present) = map.get(key) {
        present.as_number()?;
        return Some((present.span?.range(), number.to_string()));
    }
    let position = map.as_map()?.position("type").unwrap_or(0);
    let start = map.entries().get(position)?.key_span?.range().start;
    let quote = if text.get(start..)?.starts_with('"') {
        "\""
    } else {
        ""
    };
    let is_in_braces = text.get(map.span?.range())?.starts_with('{');
    let above = text.get(..start)?.trim_end_matches([' ', '\t']);
    let mut separator = String::from(if is_in_braces { "," } else { "" });
    if above.ends_with('\n') {
        separator += if above.ends_with("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        separator += text.get(above.len()..start)?;
    } else if is_in_braces {
        separator += " ";
    } else {
        return None;
    }
    Some((
        start..start,
        format!("{quote}{key}{quote}: {number}{separator}"),
    ))
}

/// Puts the text in quotes if Kubernetes would not read it as this string, as with `On` and `1.0`.
pub fn as_scalar(text: &str) -> String {
    let parsed = parse(&format!("[{text}]"));
    let reads_as_itself = parsed
        .documents
        .first()
        .is_some_and(|document| document.root.items() == [text.into()]);
    if reads_as_itself {
        text.to_owned()
    } else {
        Node::from(text).to_string()
    }
}
