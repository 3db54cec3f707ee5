//! A fast reader for JSON, of which catalogs hold hundreds of megabytes.
//!
//! The text is already known to be valid, so the reader needs few checks. It gives up on whatever
//! needs a message, such as a duplicate key or a limit, and the YAML parser then reads the
//! document.

use super::usage::Usage;
use super::{Document, Entry, Map, Node, Span, Text, Value, scalar, yaml};
use crdvet_base::limits::NESTING;

/// Builds the tree of `text`, which is known to be one JSON value and starts at `offset` in its
/// file.
pub fn document(text: &str, offset: usize, usage: &mut Usage) -> Option<Document> {
    let mut reader = Reader {
        text,
        at: 0,
        offset,
        usage: *usage,
    };
    let root = reader.node(0, 0)?;
    if root.is_null() {
        return None;
    }
    *usage = reader.usage;
    let extent = (offset..offset + text.len()).into();
    Some(Document {
        index: 0,
        root,
        duplicates: Vec::new(),
        extent,
        lacks_separator: false,
        is_json: true,
        list_slice: None,
    })
}

/// Reads the text with this reader and with the YAML parser, so that tests and the fuzzer can
/// compare them. Each result describes the tree, its spans and its size. Returns None unless both
/// build a tree.
pub fn both_ways(text: &str) -> Option<[String; 2]> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
    // Another document comes first, so that a wrong offset would show.
    let earlier = "[1, 2]\n";
    let file = format!("{earlier}{text}");
    let mut json_usage = Usage::default();
    let as_json = document(text, earlier.len(), &mut json_usage)?;
    let mut yaml_usage = Usage::default();
    let as_yaml = yaml::documents(&file, earlier.len()..file.len(), true, &mut yaml_usage)
        .ok()?
        .pop()?;
    Some([
        format!("{as_json:?} {}", json_usage.size()),
        format!("{as_yaml:?} {}", yaml_usage.size()),
    ])
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    offset: usize,
    usage: Usage,
}

impl Reader<'_> {
    /// Moves to the next value or closing bracket. Since the text is valid, separators mean
    /// nothing.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' | b',' | b':' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Reads the next value. `path_bytes` is the length of the keys that lead to it.
    fn node(&mut self, depth: usize, path_bytes: usize) -> Option<Node> {
        if depth >= NESTING {
            return None;
        }
        let first = self.peek()?;
        let start = self.at;
        self.usage.values += 1;
        if first == b'{' {
            self.usage.objects += 1;
        }
        self.usage.check(path_bytes, &(0..0)).ok()?;
        let value = match first {
            b'{' => self.map(depth, path_bytes)?,
            b'[' => self.list(depth, path_bytes)?,
            b'"' => Value::String(self.string()?),
            _ => self.word()?,
        };
        Some(Node::new(value, Some(self.span_from(start))))
    }

    fn span_from(&self, start: usize) -> Span {
        Span::from(self.offset + start..self.offset + self.at)
    }

    /// Reads a number, `true`, `false` or `null`.
    fn word(&mut self) -> Option<Value> {
        let rest = self.text.get(self.at..)?;
        let word = rest
            .split(|next: char| !next.is_ascii_alphanumeric() && !"+-.".contains(next))
            .next()?;
        if word.is_empty() {
            return None;
        }
        self.at += word.len();
        scalar::plain(word)
    }

    fn list(&mut self, depth: usize, path_bytes: usize) -> Option<Value> {
        let mut items = Vec::new();
        self.at += 1;
        while self.peek()? != b']' {
            items.push(self.node(depth + 1, path_bytes)?);
        }
        self.at += 1;
        Some(Value::List(items))
    }

    fn map(&mut self, depth: usize, path_bytes: usize) -> Option<Value> {
        let mut map = Map::default();
        self.at += 1;
        while self.peek()? != b'}' {
            let start = self.at;
            let key = self.string()?;
            let key_span = Some(self.span_from(start));
            let value = self.node(depth + 1, path_bytes + key.len())?;
            let duplicate = map.insert_entry(Entry {
                key,
                key_span,
                value,
            });
            if duplicate.is_some() {
                return None;
            }
        }
        self.at += 1;
        Some(Value::Map(map))
    }

    fn string(&mut self) -> Option<Text> {
        let start = self.at;
        let mut has_escapes = false;
        self.at += 1;
        loop {
            let rest = self.text.as_bytes().get(self.at..)?;
            let found = memchr::memchr2(b'"', b'\\', rest)?;
            self.at += found + 1;
            if rest.get(found) == Some(&b'"') {
                break;
            }
            // The character after a backslash cannot end the string.
            self.at += 1;
            has_escapes = true;
        }
        if has_escapes {
            let value: String = serde_json::from_str(self.text.get(start..self.at)?).ok()?;
            return Some(value.into());
        }
        self.text.get(start + 1..self.at - 1).map(Text::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builds_what_the_yaml_parser_builds() {
        let crd = crate::testing::node(include_str!(
            "../../../testdata/bundle/manifests/widgets.crd.yaml"
        ))
        .to_json();
        let odd = r#"{ "a\"\\" :[1,-0, 1.50e+3 ,1e999,18446744073709551616, true,null,[],{}], "<<":{"": "é\u00e9\n\/"} }"#;
        for text in [
            odd,
            &crd.to_string(),
            &format!("{crd:#}").replace('\n', "\r\n"),
        ] {
            let [quick, slow] = both_ways(text).unwrap();
            assert_eq!(quick, slow);
        }
    }

    #[test]
    fn leaves_what_needs_a_message() {
        let deep = format!("{}{}", "[".repeat(NESTING + 1), "]".repeat(NESTING + 1));
        for text in [r#"{"a": 1, "a": 2}"#, r#"["\ud800"]"#, &deep] {
            let mut usage = Usage::default();
            assert!(
                document(text, 0, &mut usage).is_none() && usage.size() == 0,
                "{text}"
            );
        }
    }
}
