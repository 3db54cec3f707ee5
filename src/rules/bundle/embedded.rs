//! JSON that is written inside an annotation.

use std::collections::HashMap;
use std::ops::Range;

use serde::de::IgnoredAny;

use crate::finding::At;
use crdvet_yaml::{Node, NodeId, Span, Value, parse};

pub struct Embedded<'b> {
    annotation: &'b Node,
    /// Boxed, so that its id stays when this moves.
    pub root: Box<Node>,
    /// Each node's span and its key's, as offsets into the annotation's value.
    spans: HashMap<NodeId, (Option<Span>, Option<Span>)>,
}

impl<'b> Embedded<'b> {
    /// The error has the place and the reason.
    pub fn parse(annotation: &'b Node) -> Result<Self, (At, String)> {
        let text = annotation.text();
        // The tree's reader takes YAML too, which the readers of annotations do not.
        if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
            let line: usize = text
                .split_inclusive('\n')
                .take(error.line().saturating_sub(1))
                .map(str::len)
                .sum();
            let at = (line + error.column()).saturating_sub(1);
            let why = error.to_string();
            let why = why.split(" at line ").next().unwrap_or_default();
            let why = if error.is_eof() {
                "it ends too soon"
            } else {
                why
            };
            return Err((At::inside(annotation, at..at + 1), why.to_owned()));
        }
        let mut parsed = parse(text);
        if let Some(error) = parsed.errors.pop() {
            return Err((At::inside(annotation, error.span.range()), error.message));
        }
        let root = Box::new(
            parsed
                .documents
                .pop()
                .map_or(Value::Null.into(), |document| document.root),
        );
        let mut spans = HashMap::new();
        index(&root, None, &mut spans);
        Ok(Self {
            annotation,
            root,
            spans,
        })
    }

    /// Turns a place in the embedded tree into one in the annotation. Any other place stays.
    pub fn outward(&self, at: impl Into<At>) -> At {
        let at = at.into();
        let Some(&(own, key)) = at.node().and_then(|id| self.spans.get(&id)) else {
            return at;
        };
        let span = if matches!(at, At::Key(_)) {
            key.or(own)
        } else {
            own
        };
        At::inside(self.annotation, span.map_or(Range::default(), Span::range))
    }
}

/// As in a file, a list or an object is shown by the key that holds it.
fn index(
    node: &Node,
    key: Option<Span>,
    spans: &mut HashMap<NodeId, (Option<Span>, Option<Span>)>,
) {
    let opening = node.span.map(|span| Span {
        end: span.start + 1,
        ..span
    });
    let is_collection = matches!(node.value, Value::List(_) | Value::Map(_));
    spans.insert(
        node.id(),
        (
            if is_collection {
                key.or(opening)
            } else {
                node.span
            },
            key,
        ),
    );
    node.items()
        .iter()
        .for_each(|item| index(item, None, spans));
    node.entries()
        .iter()
        .for_each(|entry| index(&entry.value, entry.key_span, spans));
}
