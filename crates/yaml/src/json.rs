//! Builds the tree of a JSON document, which is known to be valid and so needs few checks.
//!
//! It gives up on whatever needs a message, such as a duplicate key or a limit, and the YAML reader takes over.

use super::usage::Usage;
use super::{Document, Entry, Map, Node, Text, Value, scalar, yaml};
use crdvet_base::limits::NESTING;

/// `text` is known to be one JSON value, and starts at `offset` in its file.
pub fn document(text: &str, offset: usize, usage: &mut Usage) -> Option<Document> {
    let mut reader = Reader {
        text,
        at: 0,
        offset,
        usage: *usage,
    };
    let root = reader.node(0, 0).filter(|root| !root.is_null())?;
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

/// The tree with its spans and its size, by this reader and by the YAML parser. None unless both build one.
pub fn both_ways(text: &str) -> Option<[String; 2]> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
    let (mut quick, mut slow) = (Usage::default(), Usage::default());
    let built = document(text, 7, &mut quick)?;
    let file = format!("[1, 2]\n{text}");
    let parsed = yaml::documents(&file, 7..file.len(), true, &mut slow)
        .ok()?
        .pop()?;
    Some(
        [(built, quick), (parsed, slow)]
            .map(|(document, usage)| format!("{document:?} {}", usage.size())),
    )
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    offset: usize,
    usage: Usage,
}

impl Reader<'_> {
    /// Moves to the next value or closing bracket. Since the text is valid, separators mean nothing.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' | b',' | b':' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn node(&mut self, depth: usize, path_bytes: usize) -> Option<Node> {
        let (first, start) = (self.peek().filter(|_| depth < NESTING)?, self.at);
        self.usage.values += 1;
        self.usage.objects += usize::from(first == b'{');
        self.usage.check(path_bytes, &(0..0)).ok()?;
        let value = match first {
            b'{' => self.map(depth, path_bytes)?,
            b'[' => self.list(depth, path_bytes)?,
            b'"' => Value::String(self.string()?),
            _ => {
                let rest = self.text.get(start..)?;
                let word = rest
                    .split(|next: char| !next.is_ascii_alphanumeric() && !"+-.".contains(next))
                    .next()?;
                self.at += word.len();
                scalar::plain(word).filter(|_| !word.is_empty())?
            }
        };
        Some(Node::new(
            value,
            Some((self.offset + start..self.offset + self.at).into()),
        ))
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
            let (start, key) = (self.at, self.string()?);
            let key_span = Some((self.offset + start..self.offset + self.at).into());
            let value = self.node(depth + 1, path_bytes + key.len())?;
            if map
                .insert_entry(Entry {
                    key,
                    key_span,
                    value,
                })
                .is_some()
            {
                return None;
            }
        }
        self.at += 1;
        Some(Value::Map(map))
    }

    fn string(&mut self) -> Option<Text> {
        let (start, mut has_escapes) = (self.at, false);
        self.at += 1;
        loop {
            let rest = self.text.as_bytes().get(self.at..)?;
            let found = memchr::memchr2(b'"', b'\\', rest)?;
            self.at += found + 1;
            if rest.get(found) == Some(&b'"') {
                break;
            }
            (self.at, has_escapes) = (self.at + 1, true);
        }
        match has_escapes {
            true => serde_json::from_str::<String>(self.text.get(start..self.at)?)
                .ok()
                .map(Text::from),
            false => self.text.get(start + 1..self.at - 1).map(Text::from),
        }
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
