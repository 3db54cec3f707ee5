//! From a node's id back to where it is in its document.

use super::{Document, Entry, Node, NodeId, Pointer, Span, Step};

/// Sorted by id.
#[derive(Debug)]
pub struct Places(Vec<Slot>);

#[derive(Debug)]
struct Slot {
    id: NodeId,
    /// Its own id, for the root of a document.
    parent: NodeId,
    /// Among its parent's children, or among the documents.
    position: usize,
}

/// One step down a tree.
#[derive(Clone, Copy)]
pub enum Link<'d> {
    Field(&'d Entry),
    Item(usize, &'d Node),
}

/// The steps from a document's root to one of its nodes.
pub struct NodePath<'d> {
    pub document: &'d Document,
    pub links: Vec<Link<'d>>,
}

impl Places {
    pub fn of(documents: &[Document]) -> Self {
        fn add(node: &Node, parent: NodeId, position: usize, slots: &mut Vec<Slot>) {
            slots.push(Slot {
                id: node.id(),
                parent,
                position,
            });
            node.children()
                .enumerate()
                .for_each(|(position, child)| add(child, node.id(), position, slots));
        }
        let mut slots = Vec::new();
        for (position, Document { root, .. }) in documents.iter().enumerate() {
            add(root, root.id(), position, &mut slots);
        }
        slots.sort_unstable_by_key(|slot| slot.id);
        Self(slots)
    }

    pub fn way<'d>(&self, id: NodeId, documents: &'d [Document]) -> Option<NodePath<'d>> {
        let slot = |id| {
            self.0
                .get(self.0.binary_search_by_key(&id, |slot| slot.id).ok()?)
        };
        let upward = std::iter::successors(slot(id), |it| {
            slot(it.parent).filter(|_| it.parent != it.id)
        });
        let mut positions: Vec<_> = upward.map(|slot| slot.position).collect();
        let mut way = NodePath {
            document: documents.get(positions.pop()?)?,
            links: Vec::new(),
        };
        for position in positions.into_iter().rev() {
            let node = way.node();
            let item = || Some(Link::Item(position, node.items().get(position)?));
            way.links.push(
                node.entries()
                    .get(position)
                    .map(Link::Field)
                    .or_else(item)?,
            );
        }
        Some(way)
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
        if let Self::Field(entry) = self {
            Some(entry)
        } else {
            None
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

    /// The path to the node in the document as it is written, even if the tree has only a slice of a List.
    pub fn pointer(&self) -> Pointer {
        let mut pointer = Pointer::default();
        for link in &self.links {
            match *link {
                Link::Field(entry) => pointer.push(Step::Key(entry.key.clone())),
                Link::Item(index, _) if matches!(pointer.steps(), [Step::Key(key)] if key == "items") =>
                {
                    pointer.push(self.document.items_before() + index);
                }
                Link::Item(index, _) => pointer.push(index),
            }
        }
        pointer
    }

    /// The Kubernetes object that the node is in, and the steps from there.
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
