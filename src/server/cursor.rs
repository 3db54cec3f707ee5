//! What the cursor is on. A line that is unfinished is first completed with a stand-in, so that the one
//! parser can say where it belongs.

use std::ops::Range;

use crdvet_yaml::{Document, File, Node, Span, Step};

const STAND_IN: &str = "crdvet0cursor";
/// What an unfinished line may lack.
const ENDINGS: [&str; 6] = ["", ",", "]", "}", "}]", "]}"];

/// The document that the cursor is in.
pub struct Cursor {
    pub file: File,
    /// Of the document in the file.
    start: usize,
    /// In the document.
    offset: usize,
}

/// A key or a scalar.
pub struct Token<'f> {
    pub document: &'f Document,
    pub object: &'f Node,
    /// From the object to `node`.
    pub path: Vec<Step>,
    /// The scalar, or the key's value.
    pub node: &'f Node,
    pub holder: &'f Node,
    pub is_key: bool,
    /// In the file.
    pub offsets: Range<usize>,
}

/// The word that is being typed.
pub struct Word {
    pub offsets: Range<usize>,
    pub is_quoted: bool,
    pub has_colon: bool,
    pub is_json: bool,
}

/// The offsets of the document around the offset.
fn document_around(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind("\n---").map_or(0, |at| at + 1);
    start
        ..text[offset..]
            .find("\n---")
            .map_or(text.len(), |at| offset + at + 1)
}

fn rest_of_line(text: &str) -> &str {
    text.split(['\n', '\r']).next().unwrap_or_default()
}

impl Cursor {
    /// If what follows the cursor's line does not parse, it is left out.
    pub fn at(text: &str, offset: usize) -> Option<Self> {
        let Range { start, end } = document_around(text, offset);
        let ends = [end, offset + rest_of_line(&text[offset..]).len()];
        ends.into_iter()
            .find_map(|end| Self::parse(text[start..end].to_owned(), start, offset))
    }

    /// With a stand-in for the word at the offset.
    pub fn typing(text: &str, offset: usize) -> Option<(Self, Word)> {
        let Range { start, end } = document_around(text, offset);
        let is_word = |it: char| !it.is_whitespace() && !":,[]{}\"'#".contains(it);
        let before = text[start..offset].trim_end_matches(is_word);
        let after = text[offset..end].trim_start_matches(is_word);
        let quote = before.chars().next_back().filter(|it| "\"'".contains(*it));
        let (closing, after_word) = (String::from_iter(quote), after);
        let after = after.strip_prefix(&closing).unwrap_or(after);
        let word = Word {
            offsets: start + before.len()..end - after_word.len(),
            is_quoted: quote.is_some(),
            has_colon: after.trim_start_matches(' ').starts_with(':'),
            is_json: before.trim_start().starts_with('{'),
        };
        let line_so_far = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let starts_line = line_so_far.trim_matches([' ', '-', '"', '\'']).is_empty();
        let colons: &[_] = if starts_line && !word.has_colon {
            &[": ", ""]
        } else {
            &[""]
        };
        for rest in [after, rest_of_line(after)] {
            for (colon, ending) in colons
                .iter()
                .flat_map(|colon| ENDINGS.map(|ending| (colon, ending)))
            {
                let whole = [before, STAND_IN, &closing, colon, ending, rest].concat();
                if let Some(cursor) = Self::parse(whole, start, word.offsets.start) {
                    return cursor.is_on_stand_in().then_some((cursor, word));
                }
            }
        }
        None
    }

    fn parse(document: String, start: usize, offset: usize) -> Option<Self> {
        let file = File::parse("", document);
        file.errors.is_empty().then(|| Self {
            file,
            start,
            offset: offset - start,
        })
    }

    /// It is not, in a comment or inside a longer string.
    fn is_on_stand_in(&self) -> bool {
        self.token().is_some_and(|token| match token.is_key {
            true => token.path.last() == Some(&STAND_IN.into()),
            false => token.node.text() == STAND_IN,
        })
    }

    pub fn token(&self) -> Option<Token<'_>> {
        let mut objects = self
            .file
            .documents
            .iter()
            .flat_map(|it| it.objects().iter().map(move |object| (it, object)));
        objects.find_map(|(document, object)| self.search(document, object, object))
    }

    fn search<'f>(
        &self,
        document: &'f Document,
        object: &'f Node,
        holder: &'f Node,
    ) -> Option<Token<'f>> {
        let covers = |span: &Span| (span.start as usize..=span.end as usize).contains(&self.offset);
        let entries = holder
            .entries()
            .iter()
            .map(|it| (Step::Key(it.key.clone()), it.key_span, &it.value));
        let items = holder
            .items()
            .iter()
            .enumerate()
            .map(|(index, item)| (Step::Index(index), None, item));
        entries.chain(items).find_map(|(step, key, node)| {
            let is_scalar = node.as_map().is_none() && node.as_list().is_none();
            let key = key.filter(covers);
            let mut token = match key
                .or(node.span.filter(|span| is_scalar && covers(span)))
                .map(Span::range)
            {
                Some(Range { start, end }) => {
                    let offsets = self.start + start..self.start + end;
                    Token {
                        document,
                        object,
                        path: Vec::new(),
                        node,
                        holder,
                        is_key: key.is_some(),
                        offsets,
                    }
                }
                None => self.search(document, object, node)?,
            };
            token.path.insert(0, step);
            Some(token)
        })
    }
}
