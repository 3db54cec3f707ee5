//! A named file, or a batch of its documents, with its text and trees.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::parse::parse_batch;
use super::places::{NodePath, Places};
use super::{Batch, Content, Document, Node, NodeId, Parsed, SyntaxError};
use crdvet_base::limits::DOCUMENT_BYTES;

/// A clone shares the trees, so their nodes keep their ids.
#[derive(Clone, Debug)]
pub struct File {
    /// As the user would write it.
    pub name: String,
    trees: Arc<Trees>,
}

#[derive(Debug)]
pub struct Trees {
    /// Of the whole file.
    pub text: Arc<Content>,
    pub documents: Vec<Document>,
    pub errors: Vec<SyntaxError>,
    /// What the trees took, in values.
    pub size: usize,
    places: OnceLock<Places>,
}

impl File {
    /// All documents at once, so that the limits of one hold for them together.
    pub fn parse(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let text = Content::decode(bytes.into(), DOCUMENT_BYTES);
        Self::of_batch(name, &text, &Batch::whole(&text))
    }

    pub fn of_batch(name: impl Into<String>, text: &Arc<Content>, batch: &Batch) -> Self {
        Self::new(name.into(), text.clone(), parse_batch(text, batch))
    }

    /// A file that is neither YAML nor JSON. It has no trees.
    pub fn plain(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self::new(
            name.into(),
            Content::decode(bytes, DOCUMENT_BYTES),
            Parsed::default(),
        )
    }

    fn new(
        name: String,
        text: Arc<Content>,
        Parsed {
            documents,
            errors,
            size,
        }: Parsed,
    ) -> Self {
        Self {
            name,
            trees: Arc::new(Trees {
                text,
                documents,
                errors,
                size,
                places: OnceLock::new(),
            }),
        }
    }

    /// The same trees under another name.
    pub fn renamed(&self, name: String) -> Self {
        Self {
            name,
            trees: self.trees.clone(),
        }
    }

    /// Changes each document's tree. Only for a file that was just parsed, and so has no clone yet.
    #[must_use]
    pub fn edited(mut self, edit: impl Fn(&mut Node)) -> Self {
        let documents = Arc::get_mut(&mut self.trees)
            .into_iter()
            .flat_map(|trees| &mut trees.documents);
        documents.for_each(|document| edit(&mut document.root));
        self
    }

    /// The way to a node, if it is one of this file's. The first call indexes them all.
    pub fn locate(&self, id: NodeId) -> Option<NodePath<'_>> {
        self.places
            .get_or_init(|| Places::of(&self.documents))
            .way(id, &self.documents)
    }
}

impl Deref for File {
    type Target = Trees;

    fn deref(&self) -> &Trees {
        &self.trees
    }
}
