//! Parses JSON that is written inside an annotation, and maps places in it back to the annotation.

use std::collections::HashMap;

use serde::de::IgnoredAny;

use crate::bundle::fields::is_collection;
use crate::finding::At;
use crdvet_yaml::{Node, NodeId, Span, Value, parse};

/// The tree of the JSON in an annotation's value.
pub struct EmbeddedJson<'b> {
    annotation: &'b Node,
    /// A node's id is its address, so the root is boxed to keep its id when this struct moves.
    pub root: Box<Node>,
    spans: HashMap<NodeId, NodeSpans>,
}

/// Why an annotation's value is not JSON.
pub struct JsonError {
    pub at: At,
    pub why: String,
}

/// Where findings about a node are shown, as offsets into the annotation's value.
#[derive(Clone, Copy)]
struct NodeSpans {
    value: Option<Span>,
    key: Option<Span>,
}

impl<'b> EmbeddedJson<'b> {
    pub fn parse(annotation: &'b Node) -> Result<Self, JsonError> {
        // Our parser accepts YAML too, but the programs that read these annotations accept only
        // JSON.
        check_is_json(annotation)?;
        let mut parsed = parse(annotation.text());
        if let Some(error) = parsed.errors.pop() {
            return Err(JsonError {
                at: At::inside(annotation, error.span.range()),
                why: error.message,
            });
        }
        let root = match parsed.documents.pop() {
            Some(document) => Box::new(document.root),
            None => Box::new(Value::Null.into()),
        };
        let mut spans = HashMap::new();
        collect_spans(&root, None, &mut spans);
        Ok(Self {
            annotation,
            root,
            spans,
        })
    }

    /// Turns a place in the JSON tree into one in the annotation. Any other place is returned as it
    /// is.
    pub fn place_in_annotation(&self, at: impl Into<At>) -> At {
        let at = at.into();
        let Some(spans) = at.node().and_then(|id| self.spans.get(&id)) else {
            return at;
        };
        let span = match at {
            At::Key(_) => spans.key.or(spans.value),
            _ => spans.value,
        };
        At::inside(self.annotation, span.map_or(0..0, Span::range))
    }
}

fn check_is_json(annotation: &Node) -> Result<(), JsonError> {
    let text = annotation.text();
    let Err(error) = serde_json::from_str::<IgnoredAny>(text) else {
        return Ok(());
    };
    // serde_json counts lines and columns from 1.
    let lines_before = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let line_start: usize = lines_before.map(str::len).sum();
    let offset = (line_start + error.column()).saturating_sub(1);

    let message = error.to_string();
    let why = if error.is_eof() {
        "it ends too soon"
    } else {
        // The message ends in a line number, which is not that of the file.
        message.split(" at line ").next().unwrap_or_default()
    };
    Err(JsonError {
        at: At::inside(annotation, offset..offset + 1),
        why: why.to_owned(),
    })
}

/// Records the spans of a node and of all nodes below it. `key` is the span of the key that holds
/// the node.
fn collect_spans(node: &Node, key: Option<Span>, spans: &mut HashMap<NodeId, NodeSpans>) {
    // As in a file, a list or an object is shown by its key, or else by its opening bracket.
    let value = if is_collection(node) {
        let opening_bracket = node.span.map(|span| Span {
            end: span.start + 1,
            ..span
        });
        key.or(opening_bracket)
    } else {
        node.span
    };
    spans.insert(node.id(), NodeSpans { value, key });
    for item in node.items() {
        collect_spans(item, None, spans);
    }
    for entry in node.entries() {
        collect_spans(&entry.value, entry.key_span, spans);
    }
}
