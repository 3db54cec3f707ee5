//! Where a finding is. A rule names a node, and the engine finds its file, pointer and line.

use std::ops::Range;

use super::Place;
use crate::gosource::{GoRange, GoSpan};
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_yaml::{Node, NodeId, Span, Step, Text};

/// A place. Nodes must be those of a parsed file, never of a copy.
#[derive(Clone, Debug, PartialEq)]
pub enum At {
    /// A scalar, or the key that holds a list or an object.
    Node(NodeId),
    /// The key that holds the node.
    Key(NodeId),
    /// A byte range of a string's value.
    Inside(NodeId, Range<usize>),
    /// An object that lacks this key.
    Missing(NodeId, Text),
    /// Another span than the node's own, in the same file and under its pointer.
    Span(NodeId, Span),
    /// A part of the named file that is in no tree.
    Text(String, Span),
    /// A part of a Go file.
    Go(Box<GoRange>),
    /// A place that is already worked out, or a whole file or folder.
    Place(Box<Place>),
    Nowhere,
}

impl At {
    pub fn key(node: &Node) -> Self {
        Self::Key(node.id())
    }

    pub fn inside(string: &Node, part: Range<usize>) -> Self {
        Self::Inside(string.id(), part)
    }

    pub fn file(name: impl Into<String>) -> Self {
        Self::Place(Box::new(Place::whole(name)))
    }

    /// The value under the key, or the object if it lacks one.
    pub fn field(object: &Node, key: &str) -> Self {
        Self::path(object, &[key])
    }

    /// The value under a chain of keys, or the last object on the way.
    pub fn path(mut node: &Node, keys: &[&str]) -> Self {
        for key in keys {
            match node.get(key) {
                Some(child) => node = child,
                None => return Self::Missing(node.id(), (*key).into()),
            }
        }
        node.into()
    }

    /// Where a violation lies in the value as written, which lacks what defaults added.
    pub fn violation(value: &Node, violation: &Violation) -> Self {
        match (value.descend(&violation.path), &violation.kind) {
            ((node, []), ViolationKind::UnknownField | ViolationKind::Denied) => Self::key(node),
            ((node, []), ViolationKind::Required(key)) | ((node, [Step::Key(key), ..]), _) => {
                Self::Missing(node.id(), key.clone())
            }
            ((node, _), _) => node.into(),
        }
    }

    pub fn node(&self) -> Option<NodeId> {
        match self {
            Self::Node(id)
            | Self::Key(id)
            | Self::Inside(id, _)
            | Self::Missing(id, _)
            | Self::Span(id, _) => Some(*id),
            Self::Text(..) | Self::Go(_) | Self::Place(_) | Self::Nowhere => None,
        }
    }
}

impl From<&Node> for At {
    fn from(node: &Node) -> Self {
        Self::Node(node.id())
    }
}

impl From<GoSpan<'_>> for At {
    fn from(span: GoSpan<'_>) -> Self {
        Self::Go(Box::new(span.into()))
    }
}
