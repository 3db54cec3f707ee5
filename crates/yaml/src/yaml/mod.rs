//! Parses YAML as Kubernetes does.
//!
//! Kubernetes uses go-yaml v2, which is older than YAML 1.2 and has rules of its own for tabs,
//! brackets, anchors and escapes. A parser of the standard disagrees with it in both directions.
//!
//! This is a recursive-descent parser with no separate tokens. A `Cursor` moves through the text
//! and reads scalars, and a `Builder` drives it and makes the tree. Each file adds the methods for
//! one part of the grammar to those two types.

mod block;
mod block_text;
mod brackets;
mod build;
mod cursor;
mod mistake;
mod properties;
mod skim;
mod strings;

use std::ops::Range;

use super::usage::Usage;
use super::{Document, SyntaxError};
use build::Builder;
use cursor::Cursor;
use mistake::Mistake;
use skim::ItemStyle;
pub use skim::{ItemPlace, list_item, skim_list};

/// The error is boxed, since every result is passed up through many frames.
type ParseResult<T> = Result<T, Box<SyntaxError>>;

/// Parses the documents in a part of the text, and leaves out empty ones. There is usually one.
pub fn documents(
    text: &str,
    part: Range<usize>,
    is_json: bool,
    usage: &mut Usage,
) -> ParseResult<Vec<Document>> {
    Builder::new(Cursor::new(text, part.clone(), is_json)?, usage).documents(part)
}

impl Builder<'_> {
    fn documents(&mut self, part: Range<usize>) -> ParseResult<Vec<Document>> {
        let mut documents = Vec::new();
        let mut is_first = true;
        loop {
            let has_start_marker = self.cursor.start_document()?;
            if self.cursor.byte().is_none() {
                return Ok(documents);
            }
            let root = self.block_node(0, false)?;
            self.cursor.end_document()?;
            let duplicates = self.finish_document();
            if !root.is_null() {
                documents.push(Document {
                    index: 0,
                    root,
                    duplicates,
                    extent: part.clone().into(),
                    lacks_separator: !is_first && !has_start_marker,
                    is_json: self.cursor.is_json,
                    list_slice: None,
                });
            }
            is_first = false;
        }
    }
}

impl Cursor<'_> {
    /// Moves past directives and `---`, and says whether there was a `---`.
    fn start_document(&mut self) -> ParseResult<bool> {
        let first_directive = self.directives()?;
        if self.is_at_marker("---") {
            self.take_token(3, false);
            return Ok(true);
        }
        match first_directive {
            Some(at) => Err(self.error_at(Mistake::LoneDirective, at)),
            None => Ok(false),
        }
    }

    fn end_document(&mut self) -> ParseResult<()> {
        self.skip_gap()?;
        if !self.is_at_document_end() {
            return Err(self.misplaced_error());
        }
        if self.is_at_marker("...") {
            self.take_token(3, false);
        }
        Ok(())
    }
}
