//! Finds where a node is in its document, given its id.
//!
//! Nodes have no link to their parent, which would cost memory in every file. The index that stands
//! in for it is built only for a file with a finding.

use super::{Document, Entry, Node, NodeId, Pointer, Span, Step};

/// The parent of every node in a file.
#[derive(Debug)]
pub struct NodeIndex {
    /// These are sorted by id.
    nodes: Vec<IndexedNode>,
}

#[derive(Debug)]
struct IndexedNode {
    id: NodeId,
    /// The root of a document is its own parent.
    parent: NodeId,
    /// The node's position among its parent's children. For a root, it is that of the document.
    position: usize,
}

/// One step down a tree.
#[derive(Clone, Copy)]
pub enum Link<'d> {
    Field(&'d Entry),
    Item(usize, &'d Node),
}

/// The steps from a document's root to one of its nodes.
#[derive(Clone)]
pub struct NodePath<'d> {
    pub document: &'d Document,
    pub links: Vec<Link<'d>>,
}

impl NodeIndex {
    pub fn of(documents: &[Document]) -> Self {
        let mut index = Self { nodes: Vec::new() };
        for (position, document) in documents.iter().enumerate() {
            index.add_tree(&document.root, document.root.id(), position);
        }
        index.nodes.sort_unstable_by_key(|node| node.id);
        index
    }

    fn add_tree(&mut self, node: &Node, parent: NodeId, position: usize) {
        self.nodes.push(IndexedNode {
            id: node.id(),
            parent,
            position,
        });
        for (position, child) in node.children().enumerate() {
            self.add_tree(child, node.id(), position);
        }
    }

    fn get(&self, id: NodeId) -> Option<&IndexedNode> {
        let position = self.nodes.binary_search_by_key(&id, |node| node.id).ok()?;
        self.nodes.get(position)
    }

    /// Climbs from the node to its root, and then follows the same positions down the tree.
    pub fn path_to<'d>(&self, id: NodeId, documents: &'d [Document]) -> Option<NodePath<'d>> {
        let mut positions = Vec::new();
        let mut current = self.get(id)?;
        while current.parent != current.id {
            positions.push(current.position);
            current = self.get(current.parent)?;
        }

        let mut path = NodePath {
            document: documents.get(current.position)?,
            links: Vec::new(),
        };
        for position in positions.into_iter().rev() {
            let parent = path.node();
            let link = match parent.entries().get(position) {
                Some(entry) => Link::Field(entry),
                None => Link::Item(position, parent.items().get(position)?),
            };
            path.links.push(link);
        }
        Some(path)
    }
}

impl<'d> Link<'d> {
    pub fn node(self) -> &'d Node {
        match self {
            Self::Field(entry) => &entry.value,
            Self::Item(_, item) => item,
        }
    }

    pub fn entry(self) -> Option<&'d Entry> {
        match self {
            Self::Field(entry) => Some(entry),
            Self::Item(..) => None,
        }
    }
}

impl<'d> NodePath<'d> {
    pub fn node(&self) -> &'d Node {
        self.links
            .last()
            .map_or(&self.document.root, |link| link.node())
    }

    pub fn key_span(&self) -> Option<Span> {
        self.links.last()?.entry()?.key_span
    }

    /// Returns the path in the document as it is written, even if the tree has only a slice of a
    /// List.
    pub fn pointer(&self) -> Pointer {
        let mut pointer = Pointer::default();
        for link in &self.links {
            let is_in_items = matches!(pointer.steps(), [Step::Key(key)] if key == "items");
            match *link {
                Link::Field(entry) => pointer.push(Step::Key(entry.key.clone())),
                Link::Item(index, _) if is_in_items => {
                    pointer.push(self.document.items_before() + index)
                }
                Link::Item(index, _) => pointer.push(index),
            }
        }
        pointer
    }

    /// Returns the Kubernetes object that the node is in, and the steps from there to the node.
    /// That is the root, or an item of a List.
    pub fn object(&self) -> (&'d Node, &[Link<'d>]) {
        match &self.links[..] {
            [Link::Field(items), Link::Item(_, item), rest @ ..]
                if items.key == "items" && self.document.list_items().is_some() =>
            {
                (item, rest)
            }
            all => (&self.document.root, all),
        }
    }
}
