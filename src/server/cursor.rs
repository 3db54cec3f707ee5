//! Finds the key or value that the cursor is on.
//!
//! A line that is being typed seldom parses. Its word is first replaced with a placeholder and the
//! line is completed, so that the ordinary parser can say where in the object the word belongs.

use std::ops::Range;

use crdvet_yaml::{Document, File, Node, Span, Step};

const PLACEHOLDER: &str = "crdvet0cursor";
/// What an unfinished line of flow style or JSON may lack.
const LINE_ENDINGS: [&str; 6] = ["", ",", "]", "}", "}]", "]}"];

/// A position in a document that parses.
pub struct Cursor {
    /// The document alone, without the rest of its file.
    pub file: File,
    /// The offset of the document in the whole text.
    document_start: usize,
    offset_in_document: usize,
}

/// A key or a scalar.
pub struct Token<'f> {
    pub document: &'f Document,
    pub object: &'f Node,
    /// The steps from the object to `node`.
    pub path: Vec<Step>,
    /// The scalar, or the key's value.
    pub node: &'f Node,
    pub parent: &'f Node,
    pub is_key: bool,
    /// The offsets in the whole text.
    pub offsets: Range<usize>,
}

/// The word that is being typed.
pub struct Word {
    pub offsets: Range<usize>,
    pub is_quoted: bool,
    pub has_colon: bool,
    pub is_json: bool,
}

fn document_around(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset]
        .rfind("\n---")
        .map_or(0, |newline| newline + 1);
    let end = text[offset..]
        .find("\n---")
        .map_or(text.len(), |newline| offset + newline + 1);
    start..end
}

fn first_line(text: &str) -> &str {
    text.split(['\n', '\r']).next().unwrap_or_default()
}

fn is_word_character(character: char) -> bool {
    !character.is_whitespace() && !":,[]{}\"'#".contains(character)
}

impl Cursor {
    /// If the text after the cursor's line does not parse, it is left out.
    pub fn at(text: &str, offset: usize) -> Option<Self> {
        let Range { start, end } = document_around(text, offset);
        let line_end = offset + first_line(&text[offset..]).len();
        Self::parse(text[start..end].to_owned(), start, offset)
            .or_else(|| Self::parse(text[start..line_end].to_owned(), start, offset))
    }

    /// Returns the word at the offset, and a cursor on the placeholder that stands for it.
    pub fn typing(text: &str, offset: usize) -> Option<(Self, Word)> {
        let Range { start, end } = document_around(text, offset);
        let before = text[start..offset].trim_end_matches(is_word_character);
        let after_word = text[offset..end].trim_start_matches(is_word_character);
        let quote = match before.chars().next_back() {
            Some('"') => "\"",
            Some('\'') => "'",
            _ => "",
        };
        let after = after_word.strip_prefix(quote).unwrap_or(after_word);
        let word = Word {
            offsets: start + before.len()..end - after_word.len(),
            is_quoted: !quote.is_empty(),
            has_colon: after.trim_start_matches(' ').starts_with(':'),
            is_json: before.trim_start().starts_with('{'),
        };

        // A word at the start of its line is most likely a key whose colon is yet to come.
        let line_so_far = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let starts_line = line_so_far.trim_matches([' ', '-', '"', '\'']).is_empty();
        let colons: &[&str] = if starts_line && !word.has_colon {
            &[": ", ""]
        } else {
            &[""]
        };
        for rest in [after, first_line(after)] {
            for colon in colons {
                for ending in LINE_ENDINGS {
                    let completed = [before, PLACEHOLDER, quote, colon, ending, rest].concat();
                    if let Some(cursor) = Self::parse(completed, start, word.offsets.start) {
                        return cursor.is_on_placeholder().then_some((cursor, word));
                    }
                }
            }
        }
        None
    }

    fn parse(document: String, document_start: usize, offset: usize) -> Option<Self> {
        let file = File::parse("", document);
        if !file.errors.is_empty() {
            return None;
        }
        Some(Self {
            file,
            document_start,
            offset_in_document: offset - document_start,
        })
    }

    /// This is false if the word is in a comment, or inside a longer string.
    fn is_on_placeholder(&self) -> bool {
        let Some(token) = self.token() else {
            return false;
        };
        if token.is_key {
            token.path.last() == Some(&PLACEHOLDER.into())
        } else {
            token.node.text() == PLACEHOLDER
        }
    }

    pub fn token(&self) -> Option<Token<'_>> {
        for document in self.file.documents.iter() {
            for object in document.objects() {
                if let Some(token) = self.find_below(object, object, document) {
                    return Some(token);
                }
            }
        }
        None
    }

    /// The path of the token that this returns starts at `parent`.
    fn find_below<'f>(
        &self,
        parent: &'f Node,
        object: &'f Node,
        document: &'f Document,
    ) -> Option<Token<'f>> {
        let entries = parent
            .entries()
            .iter()
            .map(|entry| (Step::Key(entry.key.clone()), entry.key_span, &entry.value));
        let items = parent
            .items()
            .iter()
            .enumerate()
            .map(|(index, item)| (Step::Index(index), None, item));
        for (step, key_span, node) in entries.chain(items) {
            let is_key = self.is_in(key_span);
            let is_scalar = node.as_map().is_none() && node.as_list().is_none();
            if is_key || (is_scalar && self.is_in(node.span)) {
                let range = if is_key {
                    key_span?.range()
                } else {
                    node.span?.range()
                };
                let offsets = self.document_start + range.start..self.document_start + range.end;
                return Some(Token {
                    document,
                    object,
                    path: vec![step],
                    node,
                    parent,
                    is_key,
                    offsets,
                });
            }
            if let Some(mut token) = self.find_below(node, object, document) {
                token.path.insert(0, step);
                return Some(token);
            }
        }
        None
    }

    /// A cursor just after a word counts as on it.
    fn is_in(&self, span: Option<Span>) -> bool {
        span.is_some_and(|span| {
            (span.start as usize..=span.end as usize).contains(&self.offset_in_document)
        })
    }
}
