//! Gives a finding's place its file, pointer, line and excerpt.

use std::ops::Range;

use super::excerpt::{Language, excerpt};
use crate::finding::{At, Place};
use crate::gosource::GoRange;
use crdvet_yaml::{File, Ignored, Node, NodePath, Span, Value, source_range};

/// A place that a rule named, and the file that it turned out to be in.
#[derive(Clone)]
pub struct Located<'f> {
    pub at: &'f At,
    pub file: Option<&'f File>,
    /// The steps from the document's root, if the place is in a tree.
    pub path: Option<NodePath<'f>>,
}

/// All the places of one finding.
pub struct Places<'f> {
    pub own: Located<'f>,
    pub others: Vec<Located<'f>>,
    /// The label of each of the others.
    pub labels: Vec<&'f str>,
}

impl<'f> Places<'f> {
    pub fn all(&self) -> impl Iterator<Item = &Located<'f>> {
        std::iter::once(&self.own).chain(&self.others)
    }
}

impl<'f> Located<'f> {
    /// List first the files that are most likely to hold the place, since each that is searched
    /// gets indexed.
    pub fn find(at: &'f At, files: &[&'f File]) -> Self {
        for &file in files {
            let path = at.node().and_then(|id| file.locate(id));
            if path.is_some() || matches!(at, At::Text(name, _) if *name == file.name) {
                return Self {
                    at,
                    file: Some(file),
                    path,
                };
            }
        }
        Self {
            at,
            file: None,
            path: None,
        }
    }

    pub fn place(&self) -> Option<Place> {
        match self.at {
            At::Place(place) => Some((**place).clone()),
            At::Go(go) => Some(place_in_go(go)),
            At::Text(name, span) => {
                let mut place = Place::whole(name);
                place.excerpt = self
                    .file
                    .map(|file| excerpt(&file.text, span.range(), Language::Manifest));
                Some(place)
            }
            _ => {
                let file = self.file?;
                let path = self.path.as_ref()?;
                let range = self.underlined_range();
                Some(Place {
                    file: file.name.clone(),
                    document: Some(path.document.index),
                    pointer: Some(path.pointer().to_rfc6901()),
                    excerpt: range.map(|range| excerpt(&file.text, range, Language::Manifest)),
                })
            }
        }
    }

    pub fn underlined_range(&self) -> Option<Range<usize>> {
        if let At::Text(_, span) = self.at {
            return Some(span.range());
        }
        let file = self.file?;
        let path = self.path.as_ref()?;
        let node = path.node();
        let key_span = path.key_span();
        // A list or an object may run over many lines, and a null may not be written at all, so its
        // key stands for it.
        let is_shown_by_key = matches!(node.value, Value::List(_) | Value::Map(_) | Value::Null);
        let own_span = if is_shown_by_key {
            key_span.or(node.span)
        } else {
            node.span
        };
        match self.at {
            At::Key(_) => key_span.or(own_span).map(Span::range),
            At::Span(_, span) => Some(span.range()),
            At::Inside(_, part) => {
                source_range(&file.text, node, part.clone()).or(own_span.map(Span::range))
            }
            _ => own_span.map(Span::range),
        }
    }

    /// Returns the comments that ignore the rule at this place, or at a key above it. Each comes with
    /// the name of its file.
    pub fn ignore_comments(&self, rule: &str) -> Vec<(String, Ignored)> {
        if let At::Go(go) = self.at {
            return go.ignore_comments(rule);
        }
        let mut found = Vec::new();
        let (Some(file), Some(path)) = (self.file, &self.path) else {
            return found;
        };
        let comments = file.text.comments();
        if comments.is_empty() {
            return found;
        }
        let mut spans = Vec::new();
        for link in &path.links {
            spans.extend(
                link.entry()
                    .and_then(|entry| entry.key_span)
                    .or(link.node().span),
            );
        }
        spans.extend(path.document.root.span);
        for span in spans {
            let comment = comments.find(file.text.line_of(span.start), rule);
            found.extend(comment.map(|comment| (file.name.clone(), comment)));
        }
        found.dedup();
        found
    }
}

/// Returns the place of a node of the file.
pub fn place_of(node: &Node, file: &File) -> Option<Place> {
    Located::find(&node.into(), &[file]).place()
}

/// Returns the text that a report would underline for a place in the file.
pub fn range_of(at: &At, file: &File) -> Option<Range<usize>> {
    let located = Located::find(at, &[file]);
    located.path.as_ref()?;
    located.underlined_range()
}

pub fn place_in_go(go: &GoRange) -> Place {
    let mut place = Place::whole(&go.file);
    place.excerpt = Some(excerpt(&go.text, go.range.clone(), Language::Go));
    place
}
