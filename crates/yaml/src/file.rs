//! A named file, or a batch of its documents, with its text and trees.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::node_path::{NodeIndex, NodePath};
use super::parse::parse_batch;
use super::{Batch, Content, Document, Map, Node, NodeId, Parsed, SyntaxError, Value};
use crdvet_base::limits::DOCUMENT_BYTES;

/// A parsed file, or a batch of its documents. A clone shares the trees, so their nodes keep their
/// ids.
#[derive(Clone, Debug)]
pub struct File {
    /// The file's name, as reports show it.
    pub name: String,
    trees: Arc<Trees>,
}

/// What the clones of a [`File`] share.
#[derive(Debug)]
pub struct Trees {
    /// The text of the whole file, even if the trees are those of one batch.
    pub text: Arc<Content>,
    pub documents: Vec<Document>,
    pub errors: Vec<SyntaxError>,
    /// The size of the trees, counted in values.
    pub size: usize,
    node_index: OnceLock<NodeIndex>,
}

impl File {
    /// Parses all documents at once. The limits of one document then apply to all of them together.
    pub fn parse(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let text = Content::decode(bytes.into(), DOCUMENT_BYTES);
        Self::of_batch(name, &text, &Batch::whole(&text))
    }

    /// Parses one batch of a text.
    pub fn of_batch(name: impl Into<String>, text: &Arc<Content>, batch: &Batch) -> Self {
        Self::new(name.into(), text.clone(), parse_batch(text, batch))
    }

    /// Decodes a file that is neither YAML nor JSON. It has no trees.
    pub fn plain(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self::new(
            name.into(),
            Content::decode(bytes, DOCUMENT_BYTES),
            Parsed::default(),
        )
    }

    fn new(name: String, text: Arc<Content>, parsed: Parsed) -> Self {
        let trees = Trees {
            text,
            documents: parsed.documents,
            errors: parsed.errors,
            size: parsed.size,
            node_index: OnceLock::new(),
        };
        Self {
            name,
            trees: Arc::new(trees),
        }
    }

    /// Returns the same trees under another name.
    pub fn renamed(&self, name: String) -> Self {
        Self {
            name,
            trees: self.trees.clone(),
        }
    }

    /// Returns a file with some of this one's documents, in which each object is what `copy` makes of
    /// it. It shares the text, and so has the same lines.
    pub fn with_copies_of_objects(
        &self,
        documents: &[Document],
        mut copy: impl FnMut(&Node) -> Node,
    ) -> Self {
        let mut parsed = Parsed::default();
        for document in documents {
            let root = match document.list_items() {
                Some(items) => {
                    let mut list = Map::default();
                    list.insert("kind", "List".into());
                    list.insert(
                        "items",
                        Value::List(items.iter().map(&mut copy).collect()).into(),
                    );
                    Node::new(Value::Map(list), document.root.span)
                }
                None => copy(&document.root),
            };
            parsed.size += count_values(&root);
            parsed.documents.push(Document {
                root,
                duplicates: Vec::new(),
                list_slice: document.list_slice.clone(),
                ..*document
            });
        }
        Self::new(self.name.clone(), self.text.clone(), parsed)
    }

    /// Changes each document's tree. This works only on a file that was just parsed, and so has no
    /// clone.
    #[must_use]
    pub fn edited(mut self, edit: impl Fn(&mut Node)) -> Self {
        if let Some(trees) = Arc::get_mut(&mut self.trees) {
            for document in &mut trees.documents {
                edit(&mut document.root);
            }
        }
        self
    }

    /// Finds the path to a node, if it is one of this file's. The first call indexes them all.
    pub fn locate(&self, id: NodeId) -> Option<NodePath<'_>> {
        self.node_index
            .get_or_init(|| NodeIndex::of(&self.documents))
            .path_to(id, &self.documents)
    }
}

fn count_values(node: &Node) -> usize {
    1 + node.children().map(count_values).sum::<usize>()
}

impl Deref for File {
    type Target = Trees;

    fn deref(&self) -> &Trees {
        &self.trees
    }
}
