//! A handle on one value in a source file, and the place at which a finding about it is shown.

use std::ops::Range;
use std::sync::Arc;

use crate::engine::range_of;
use crate::finding::At;
use crdvet_yaml::{ABSENT, File, Node, Pointer, Step};

/// A value in a file. Unlike a `&Node`, it keeps its file alive and can be stored.
#[derive(Clone)]
pub struct Snippet {
    file: File,
    document: usize,
    pointer: Pointer,
    /// The string that holds this YAML, if it is written inline, as a patch may be.
    host: Option<Arc<Snippet>>,
}

/// A place in a source file.
#[derive(Clone)]
pub struct Spot {
    pub file: File,
    pub at: At,
}

impl Snippet {
    /// Returns the root of each document in the file.
    pub fn documents(file: &File) -> Vec<Self> {
        let mut documents = Vec::new();
        for document in 0..file.documents.len() {
            documents.push(Self {
                file: file.clone(),
                document,
                pointer: Pointer::default(),
                host: None,
            });
        }
        documents
    }

    /// Returns each object in the file. Those are the documents, with each `List` replaced by its
    /// items.
    pub fn objects(file: &File) -> Vec<Self> {
        let mut objects = Vec::new();
        for (root, document) in Self::documents(file).into_iter().zip(&file.documents) {
            if document.list_items().is_some() {
                objects.extend(root.items_of("items"));
            } else {
                objects.push(root);
            }
        }
        objects
    }

    /// Parses this string as YAML, and returns its documents.
    pub fn inline_documents(&self) -> Vec<Self> {
        let host = Arc::new(self.clone());
        let mut documents = Self::documents(&File::parse("", self.text()));
        for document in &mut documents {
            document.host = Some(host.clone());
        }
        documents
    }

    /// The file on disk that the value is written in.
    pub fn file(&self) -> &File {
        match &self.host {
            Some(host) => host.file(),
            None => &self.file,
        }
    }

    pub fn node(&self) -> &Node {
        match self.file.documents.get(self.document) {
            Some(document) => document.root.descend(&self.pointer).0,
            None => &ABSENT,
        }
    }

    pub fn text(&self) -> &str {
        self.node().text()
    }

    pub fn child(&self, step: impl Into<Step>) -> Self {
        Self {
            pointer: self.pointer.join(step),
            ..self.clone()
        }
    }

    /// Returns the values under a key in any letter case, which is how Go decodes JSON. Nulls are
    /// left out.
    fn fields(&self, key: &str) -> Vec<Self> {
        let mut fields = Vec::new();
        for entry in self.node().entries() {
            if entry.key.eq_ignore_ascii_case(key) && !entry.value.is_null() {
                fields.push(self.child(&*entry.key));
            }
        }
        fields
    }

    pub fn field(&self, key: &str) -> Option<Self> {
        self.fields(key).pop()
    }

    pub fn text_of(&self, key: &str) -> &str {
        field_of(self.node(), key).text()
    }

    pub fn items(&self) -> Vec<Self> {
        (0..self.node().items().len())
            .map(|index| self.child(index))
            .collect()
    }

    pub fn items_of(&self, key: &str) -> Vec<Self> {
        self.fields(key).iter().flat_map(Self::items).collect()
    }

    /// Returns the place of the value itself.
    pub fn spot(&self) -> Spot {
        self.spot_at(self.node().into())
    }

    /// Returns the place of the value under a key, or of this value if it has no such key.
    pub fn spot_of(&self, key: &str) -> Spot {
        self.field(key).as_ref().unwrap_or(self).spot()
    }

    /// `at` names a node of the same document.
    pub fn spot_at(&self, at: At) -> Spot {
        let Some(host) = &self.host else {
            return Spot {
                file: self.file.clone(),
                at,
            };
        };
        match range_of(&at, &self.file) {
            Some(range) => host.spot_at(At::inside(host.node(), range)),
            None => host.spot(),
        }
    }
}

/// Returns the value under a key in any letter case, or null.
pub fn field_of<'n>(node: &'n Node, key: &str) -> &'n Node {
    let mut entries = node.entries().iter().rev();
    match entries.find(|entry| entry.key.eq_ignore_ascii_case(key)) {
        Some(entry) => &entry.value,
        None => &ABSENT,
    }
}

impl Spot {
    pub fn whole(file: &File) -> Self {
        Self {
            file: file.clone(),
            at: At::file(&file.name),
        }
    }

    /// Returns a place in a file that has no tree, such as a template.
    pub fn in_text(file: &File, range: Range<usize>) -> Self {
        Self {
            file: file.clone(),
            at: At::Text(file.name.clone(), range.into()),
        }
    }

    /// Returns the place of a line's content. Lines count from 1.
    pub fn on_line(file: &File, line: usize) -> Self {
        let Some(range) = file.text.line_table().range(&file.text, line) else {
            return Self::whole(file);
        };
        let written = file.text.get(range.clone()).unwrap_or_default();
        let indentation = written.len() - written.trim_start().len();
        Self::in_text(file, range.start + indentation..range.end)
    }
}
