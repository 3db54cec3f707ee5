//! Keeps a Secret's values, and the passwords and queries of URLs, out of the words of a
//! diagnostic.
//!
//! Rules quote values freely. Every finding passes through here on its way to becoming a
//! diagnostic, so no rule and no format has to remember anything. `excerpt.rs` does the same for
//! the lines that are shown.

use std::ops::Range;

use super::place::Located;
use crate::finding::{At, Diagnostic};
use crdvet_base::masking::{MASK, mask_ranges, mask_urls};
use crdvet_base::wording::Repair;
use crdvet_base::wording::code;
use crdvet_yaml::{Content, Entry, Node, Span, Value, source_range};

/// A shorter string is masked only where a message puts it in backticks. Elsewhere, `a` is likely
/// just a word.
const SHORTEST_BARE_STRING: usize = 4;

/// The private values at a finding's places, which its words may quote.
#[derive(Default)]
pub struct PrivateValues {
    values: Vec<PrivateValue>,
    /// The keys on the way to those places. They stay, even where a password is the word
    /// `password`.
    public_keys: Vec<String>,
}

struct PrivateValue {
    text: String,
    is_number: bool,
}

impl PrivateValues {
    pub fn at<'l, 'f: 'l>(places: impl IntoIterator<Item = &'l Located<'f>>) -> Self {
        let mut found = Self::default();
        for place in places {
            let (Some(file), Some(path)) = (place.file, &place.path) else {
                continue;
            };
            let source = &*file.text;
            let node = path.node();
            if !source.has_secret_near(&node.span.unwrap_or(path.document.extent).range()) {
                continue;
            }
            for entry in path.links.iter().filter_map(|link| link.entry()) {
                if !found.add_key(source, entry) {
                    found.public_keys.push(entry.key.to_string());
                }
            }
            found.add_tree(source, node);
            if let At::Inside(_, part) = place.at
                && is_private(source, source_range(source, node, part.clone()))
            {
                let quoted = node.text().get(part.clone()).unwrap_or_default();
                found.add(quoted.trim_matches(['"', '\'']), false);
            }
        }
        // A value may be the start of a longer one, whose end would then be left to read.
        found
            .values
            .sort_by_key(|value| std::cmp::Reverse(value.text.len()));
        found
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    fn add(&mut self, text: &str, is_number: bool) {
        if !text.is_empty() {
            self.values.push(PrivateValue {
                text: text.to_owned(),
                is_number,
            });
        }
    }

    /// Returns whether any part of the key is private.
    fn add_key(&mut self, source: &Content, entry: &Entry) -> bool {
        let Some(span) = entry.key_span.map(Span::range) else {
            return false;
        };
        let Some(private) = source.secret_ranges(&span).into_iter().next() else {
            return false;
        };
        match entry.key.split_once([':', '=']) {
            Some((_, value)) if private.start > span.start => self.add(value, false),
            _ => self.add(&entry.key, false),
        }
        true
    }

    fn add_tree(&mut self, source: &Content, node: &Node) {
        for entry in node.entries() {
            self.add_key(source, entry);
        }
        for child in node.children() {
            self.add_tree(source, child);
        }
        let is_scalar = matches!(
            node.value,
            Value::String(_) | Value::Number(_) | Value::Bool(_)
        );
        if is_scalar && is_private(source, node.span.map(Span::range)) {
            match node.as_number() {
                Some(number) => self.add(&number.to_string(), true),
                None => self.add(&node.unquoted(), false),
            }
        }
    }

    /// Masks all the words of a diagnostic.
    pub fn mask_diagnostic(&self, diagnostic: &mut Diagnostic) {
        let labels = diagnostic
            .related
            .iter_mut()
            .map(|related| &mut related.label);
        let sentences = [&mut diagnostic.message]
            .into_iter()
            .chain(&mut diagnostic.help);
        for sentence in sentences.chain(&mut diagnostic.notes).chain(labels) {
            self.mask(sentence);
            mask_urls(sentence);
        }
        if self.is_empty() {
            return;
        }
        let related_places = diagnostic
            .related
            .iter_mut()
            .map(|related| &mut related.place);
        for place in diagnostic.place.iter_mut().chain(related_places) {
            if let Some(pointer) = &mut place.pointer {
                self.mask(pointer);
            }
        }
        for (_, data) in &mut diagnostic.extra {
            self.mask_json(data);
        }
    }

    /// Whether a fix would show a private value, in its title or in its new text.
    pub fn is_shown_by(&self, repair: &Repair) -> bool {
        match repair {
            Repair::Replace { written, .. } => self
                .values
                .iter()
                .any(|value| written.contains(&value.text)),
            Repair::Quote => false,
        }
    }

    fn mask_json(&self, json: &mut serde_json::Value) {
        match json {
            serde_json::Value::String(text) => self.mask(text),
            serde_json::Value::Array(items) => {
                for item in items {
                    self.mask_json(item);
                }
            }
            serde_json::Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.mask_json(field);
                }
            }
            _ => {}
        }
    }

    pub fn mask(&self, text: &mut String) {
        for value in &self.values {
            *text = text.replace(&code(&value.text), &code(MASK));
            let is_too_short = !value.is_number && value.text.len() < SHORTEST_BARE_STRING;
            if is_too_short || self.public_keys.contains(&value.text) {
                continue;
            }
            for spelling in spellings(&value.text) {
                *text = mask_ranges(text, &occurrences(text, &spelling));
            }
        }
    }
}

fn is_private(source: &Content, range: Option<Range<usize>>) -> bool {
    range.is_some_and(|range| !source.secret_ranges(&range).is_empty())
}

/// Returns the value as it is, in JSON, in a field's path, and in a JSON pointer.
fn spellings(value: &str) -> Vec<String> {
    let without_quotes = |quoted: String| {
        quoted
            .get(1..quoted.len() - 1)
            .unwrap_or_default()
            .to_owned()
    };
    let mut spellings = vec![
        value.to_owned(),
        without_quotes(serde_json::Value::from(value).to_string()),
        without_quotes(format!("{value:?}")),
        value.replace('~', "~0").replace('/', "~1"),
    ];
    spellings.dedup();
    spellings
}

/// Returns where the text has the value as a word of its own, or has the start of it and is cut
/// with `…`.
fn occurrences(text: &str, value: &str) -> Vec<Range<usize>> {
    let head = &value[..value.ceil_char_boundary(SHORTEST_BARE_STRING.min(value.len()))];
    let mut found: Vec<Range<usize>> = Vec::new();
    for (start, _) in text.match_indices(head) {
        let is_inside_last = found.last().is_some_and(|last| start < last.end);
        if is_inside_last
            || text[..start].ends_with(char::is_alphanumeric)
                && head.starts_with(char::is_alphanumeric)
        {
            continue;
        }
        let shared = text[start..]
            .chars()
            .zip(value.chars())
            .take_while(|(shown, own)| shown == own);
        let end = start + shared.map(|(shown, _)| shown.len_utf8()).sum::<usize>();
        let is_whole =
            end - start == value.len() && !text[end..].starts_with(char::is_alphanumeric);
        if is_whole || text[end..].starts_with('…') {
            found.push(start..end);
        }
    }
    found
}
