//! What a run did not check, and why.

use crdvet_yaml::{File, Node, SyntaxError, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    Fragment,
    Template,
    Fixture,
    NoCrd,
    BrokenCrd,
    OtherKind,
    Unparsed,
    Catalog,
    OtherFile,
    Excluded,
    IgnoredByHelm,
    NotFollowed,
    Encrypted,
}

/// A file, a folder, a document or an object that was not checked.
#[derive(Clone, Debug)]
pub struct Skipped {
    pub why: Skip,
    pub file: Text,
    /// This is `None` for a whole file or folder.
    pub line: Option<usize>,
    /// This and the next two are empty where the skipped thing has none.
    pub api_version: Text,
    pub kind: Text,
    pub name: Text,
}

impl Skipped {
    pub fn file(why: Skip, name: &str) -> Self {
        Self {
            why,
            file: name.into(),
            line: None,
            api_version: Text::default(),
            kind: Text::default(),
            name: Text::default(),
        }
    }

    pub fn unparsed(why: Skip, file: &File, error: &SyntaxError) -> Self {
        Self {
            line: Some(file.text.line_of(error.span.start)),
            ..Self::file(why, &file.name)
        }
    }

    pub fn object(why: Skip, file: &File, object: &Node) -> Self {
        Self {
            line: object.span.map(|span| file.text.line_of(span.start)),
            api_version: object.text_of("apiVersion").into(),
            kind: object.text_of("kind").into(),
            name: object
                .at(&["metadata", "name"])
                .map_or("", Node::text)
                .into(),
            ..Self::file(why, &file.name)
        }
    }
}
