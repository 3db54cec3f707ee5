//! Gives a finding's place its file, pointer, line and excerpt.

use super::excerpt::{Language, excerpt};
use crate::finding::{At, Place};
use crdvet_yaml::{File, Ignored, Node, NodePath, Span, Value, source_range};

pub struct Located<'f> {
    pub at: &'f At,
    pub file: Option<&'f File>,
    /// Set if the place is in a tree.
    pub way: Option<NodePath<'f>>,
}

impl<'f> Located<'f> {
    /// List first the files that are most likely to hold it, since each that is searched gets indexed.
    pub fn find(at: &'f At, files: &[&'f File]) -> Self {
        let mut files = files.iter().copied();
        let (file, way) = match (at, at.node()) {
            (_, Some(id)) => files
                .find_map(|file| Some((file, file.locate(id)?)))
                .unzip(),
            (At::Text(name, _), _) => (files.find(|file| file.name == *name), None),
            _ => (None, None),
        };
        Self { at, file, way }
    }

    pub fn place(&self) -> Option<Place> {
        let (file, way) = match self.at {
            At::Place(place) => return Some((**place).clone()),
            At::Text(name, span) => {
                let excerpt = self
                    .file
                    .map(|file| excerpt(&file.text, span.range(), Language::Manifest));
                return Some(Place {
                    excerpt,
                    ..Place::whole(name)
                });
            }
            _ => self.file.zip(self.way.as_ref())?,
        };
        let (node, key_span) = (way.node(), way.key_span());
        let is_scalar = !matches!(node.value, Value::List(_) | Value::Map(_) | Value::Null);
        let own = if is_scalar {
            node.span
        } else {
            key_span.or(node.span)
        };
        let range = match self.at {
            At::Key(_) => key_span.or(own).map(Span::range),
            At::Span(_, span) => Some(span.range()),
            At::Inside(_, part) => {
                source_range(&file.text, node, part.clone()).or(own.map(Span::range))
            }
            _ => own.map(Span::range),
        };
        Some(Place {
            file: file.name.clone(),
            document: Some(way.document.index),
            pointer: Some(way.pointer().to_rfc6901()),
            excerpt: range.map(|range| excerpt(&file.text, range, Language::Manifest)),
        })
    }

    /// The comments that ignore the rule here, or at a key above.
    pub fn comments(&self, rule: &str) -> Vec<Ignored> {
        let Some((file, way)) = self
            .file
            .zip(self.way.as_ref())
            .filter(|(it, _)| !it.text.comments().is_empty())
        else {
            return Vec::new();
        };
        let spans = way
            .links
            .iter()
            .map(|link| link.entry().and_then(|it| it.key_span).or(link.node().span));
        let lines = spans
            .chain([way.document.root.span])
            .flatten()
            .map(|span| file.text.line_of(span.start));
        let mut ignored: Vec<_> = lines
            .filter_map(|line| file.text.comments().find(line, rule))
            .collect();
        ignored.dedup();
        ignored
    }
}

pub fn place_of(node: &Node, file: &File) -> Option<Place> {
    Located::find(&node.into(), &[file]).place()
}
