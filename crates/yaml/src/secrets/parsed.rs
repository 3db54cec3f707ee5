//! Finds the private parts of a document that parses.

use std::ops::Range;

use super::{
    DATA_PATHS, SECRET_ONLY_KEYS, after_kind, all_except, has_data_key, has_secret_only_key,
    is_secret_kind, may_patch_data, search,
};
use crate::{Batch, Document, Entry, Node, Span, Step, Value, glance, source_range};

/// The fields of a Secret whose values a report needs, and which say nothing of what it holds.
const PUBLIC_FIELDS: [&str; 4] = ["apiVersion", "kind", "type", "immutable"];
const PUBLIC_IN_GENERATOR: [&str; 7] = [
    "name",
    "namespace",
    "behavior",
    "type",
    "env",
    "envs",
    "files",
];
const PUBLIC_METADATA: [&str; 3] = ["name", "generateName", "namespace"];

/// Where an object lies inside a Secret. That decides which of its keys and values may be shown.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Root,
    Metadata,
    /// Anywhere below a field of `metadata`.
    BelowMetadata,
    /// `data`, `stringData`, or whatever else was written beside them.
    Data,
    /// Inside one value of those, where even the keys are a part of that value.
    InsideValue,
}

#[derive(Default)]
struct Search<'t> {
    text: &'t str,
    /// How many strings the text is inside.
    nesting: usize,
    /// The text of each Secret.
    regions: Vec<Range<usize>>,
    public: Vec<Range<usize>>,
    /// An alias's value is written at its anchor, which may be outside the regions.
    values: Vec<Range<usize>>,
}

/// Where a `---` or a `-` is missing, two objects become one, and the tree has lost a part of the
/// first.
pub fn has_two_kinds(document: &Document) -> bool {
    document
        .duplicates
        .iter()
        .any(|duplicate| duplicate.pointer.steps().last() == Some(&Step::from("kind")))
}

pub fn private_ranges(text: &str, documents: &[Document], nesting: usize) -> Vec<Range<usize>> {
    let mut search = Search {
        text,
        nesting,
        ..Search::default()
    };
    for document in documents {
        search.document(document);
    }
    let excepted = [search.public, search.values.clone()].concat();
    [all_except(text, search.regions, excepted), search.values].concat()
}

/// The value of a key in any letter case.
fn field<'n>(object: &'n Node, key: &str) -> Option<&'n Node> {
    object
        .entries()
        .iter()
        .find(|entry| entry.key.eq_ignore_ascii_case(key))
        .map(|entry| &entry.value)
}

fn has_secret_kind(object: &Node) -> bool {
    // Other projects have custom resources of this name, which only say where a secret is.
    let is_custom = object
        .text_of("apiVersion")
        .split_once('/')
        .is_some_and(|(group, _)| group.contains('.'));
    !is_custom && field(object, "kind").is_some_and(|kind| is_secret_kind(kind.text()))
}

/// Whether a document's root or an item of a `List` is a Secret. An object with `data` and no kind
/// may be a Secret that has lost that line.
fn is_secret(object: &Node) -> bool {
    let has_no_type =
        object.text_of("kind").is_empty() && !object.text_of("schema").starts_with("olm.");
    has_secret_kind(object) || (has_no_type && field(object, "data").is_some())
}

/// Inside another object, `kind: Secret` alone is only a reference to one.
fn is_embedded_secret(object: &Node) -> bool {
    has_secret_kind(object)
        && ["data", "stringData", "metadata"]
            .iter()
            .any(|key| field(object, key).is_some())
}

fn is_operation_on_data(operation: &Node) -> bool {
    let path = operation.text_of("path");
    let rest = DATA_PATHS.iter().find_map(|data| path.strip_prefix(data));
    operation.get("op").is_some()
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Search<'_> {
    fn document(&mut self, document: &Document) {
        let root = &document.root;
        if let Some(items) = document.list_items() {
            for item in items {
                if is_secret(item) || root.text_of("kind") == "SecretList" {
                    self.add_secret(item, item.span);
                } else {
                    self.look_inside(item, "items");
                }
            }
            // Whatever else a `List` has was meant to be in an item, and is indented too little.
            for entry in root.entries() {
                if !["apiVersion", "kind", "metadata", "items"].contains(&&*entry.key) {
                    self.add_field(entry);
                }
            }
        } else if is_secret(root) {
            self.add_secret(root, Some(document.extent));
        } else {
            self.look_inside(root, "");
        }
        // The tree has lost the first of two equal keys. It is as public as the second.
        self.public.sort_unstable_by_key(|range| range.start);
        let mut first_keys = Vec::new();
        for duplicate in &document.duplicates {
            let later = duplicate.later.range();
            if self
                .public
                .binary_search_by_key(&later.start, |range| range.start)
                .is_ok()
            {
                first_keys.push(duplicate.earlier.range());
            }
        }
        self.public.extend(first_keys);
    }

    /// Searches a value that is not a Secret itself. `key` is the key that holds it.
    fn look_inside(&mut self, node: &Node, key: &str) {
        if is_embedded_secret(node) {
            self.add_secret(node, node.span);
            return;
        }
        for entry in node.entries() {
            // Under `properties`, the key is the name of a field in a schema.
            let is_secret_field = SECRET_ONLY_KEYS.contains(&&*entry.key) && key != "properties";
            if entry.key == "secretGenerator" && is_secret_field {
                self.add_generators(entry);
            } else if is_secret_field || (entry.key == "value" && is_operation_on_data(node)) {
                self.add_field(entry);
            } else {
                self.look_inside(&entry.value, &entry.key);
            }
        }
        for item in node.items() {
            self.look_inside(item, key);
        }
        if let Some(string) = node.as_str() {
            self.look_inside_string(node, string);
        }
    }

    /// A string may hold manifests, as a CSV's `alm-examples` does.
    fn look_inside_string(&mut self, node: &Node, string: &str) {
        // Finding a range of a string in its file takes a pass over the string.
        const MAPPED_RANGES: usize = 100;
        // Each key that holds a Secret's values has a colon after it. This spares most strings the
        // searches below.
        if !string.contains(':') {
            return;
        }
        let names_secret =
            after_kind(string).any(|value| is_secret_kind(glance::first_word(value)));
        let holds_secret = (names_secret && has_data_key(string))
            || has_secret_only_key(string)
            || may_patch_data(string);
        if !holds_secret {
            return;
        }
        let Some(span) = node.span else {
            return;
        };
        // A string inside a string is masked as a whole, which bounds the recursion.
        if self.nesting > 0 {
            self.values.push(span.range());
            return;
        }
        let batch = Batch::of_text(string);
        let mut private = Vec::new();
        for extent in &batch.parts {
            private.extend(search(string, extent, batch.is_json, self.nesting + 1));
        }
        if private.len() > MAPPED_RANGES {
            self.values.push(span.range());
            return;
        }
        for range in private {
            self.values
                .push(source_range(self.text, node, range).unwrap_or(span.range()));
        }
    }

    fn add_secret(&mut self, secret: &Node, extent: Option<Span>) {
        self.add_region(extent);
        self.add_contents(secret, Level::Root);
    }

    /// Adds a field that holds a Secret's values, though the object around it is no Secret.
    fn add_field(&mut self, entry: &Entry) {
        self.add_region(entry.value.span);
        self.add_contents(&entry.value, Level::Data);
    }

    /// A report has to show the name of one of Kustomize's generators, and the files that it reads.
    fn add_generators(&mut self, entry: &Entry) {
        self.add_region(entry.value.span);
        for generator in entry.value.items() {
            for field in generator.entries() {
                let mut values = field.value.items().iter().chain([&field.value]);
                // A value with `=` is a literal, even if it is under the wrong key.
                let is_public = PUBLIC_IN_GENERATOR.contains(&&*field.key)
                    && field.value.as_map().is_none()
                    && values.all(|value| {
                        value.as_map().is_none() && !value.text().contains(['=', ' '])
                    });
                if is_public {
                    let mut spans = vec![field.key_span];
                    spans.extend(field.value.items().iter().map(|item| item.span));
                    if field.value.as_list().is_none() {
                        spans.push(field.value.span);
                    }
                    self.public
                        .extend(spans.into_iter().flatten().map(Span::range));
                } else {
                    self.add_entry(field, Level::Data);
                }
            }
            if generator.as_map().is_none() {
                self.add_contents(generator, Level::Data);
            }
        }
        if entry.value.as_list().is_none() {
            self.add_contents(&entry.value, Level::Data);
        }
    }

    fn add_region(&mut self, span: Option<Span>) {
        let Some(Range { start, mut end }) = span.map(Span::range) else {
            return;
        };
        // A span ends at its last value, and leaves out a comment on that line.
        let rest = self.text.get(end..).unwrap_or_default();
        if rest.trim_start_matches([' ', '\t']).starts_with('#') {
            end += rest.find(['\n', '\r']).unwrap_or(rest.len());
        }
        self.regions.push(start..end);
    }

    fn add_contents(&mut self, node: &Node, level: Level) {
        match &node.value {
            Value::Map(map) => {
                for entry in map.entries() {
                    self.add_entry(entry, level);
                }
            }
            Value::List(items) => {
                for item in items {
                    self.add_contents(item, level);
                }
            }
            Value::Null => self.public.extend(node.span.map(Span::range)),
            _ => self.values.extend(node.span.map(Span::range)),
        }
    }

    fn add_entry(&mut self, entry: &Entry, level: Level) {
        let key = &*entry.key;
        if level != Level::InsideValue
            && let Some(key_span) = entry.key_span
            && let Some(public_part) = self.public_part_of_key(key_span.range())
        {
            self.public.push(public_part);
        }
        let (is_public, below) = match level {
            Level::Root if key == "metadata" => (false, Level::Metadata),
            Level::Root => (PUBLIC_FIELDS.contains(&key), Level::Data),
            Level::Metadata => (PUBLIC_METADATA.contains(&key), Level::BelowMetadata),
            Level::BelowMetadata => (false, Level::BelowMetadata),
            Level::Data | Level::InsideValue => (false, Level::InsideValue),
        };
        match entry.value.span {
            Some(span) if is_public && self.is_scalar_on_one_line(&entry.value, span) => {
                self.public.push(span.range());
            }
            _ => self.add_contents(&entry.value, below),
        }
    }

    /// A further line may be a value that has lost its key.
    fn is_scalar_on_one_line(&self, node: &Node, span: Span) -> bool {
        let written = self.text.get(span.range()).unwrap_or_default();
        node.children().next().is_none() && !written.contains(['\n', '\r'])
    }

    /// YAML reads `{password:abc}` and `{abc}` as keys with no value, so a key may hold a value or
    /// be one.
    fn public_part_of_key(&self, key: Range<usize>) -> Option<Range<usize>> {
        if let Some(separator) = self.text.get(key.clone())?.find([':', '=']) {
            return Some(key.start..key.start + separator + 1);
        }
        let has_colon = self.text.get(key.end..)?.trim_start().starts_with(':');
        has_colon.then_some(key)
    }
}
