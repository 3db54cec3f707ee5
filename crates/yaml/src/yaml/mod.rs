//! Reads YAML as Kubernetes does.
//!
//! Its reader is older than YAML 1.2, and has rules of its own for tabs, brackets, anchors and escapes.
//! A parser of the standard disagrees with it in both directions.

mod block;
mod brackets;
mod build;
mod cursor;
mod fault;
mod labels;
mod skim;
mod strings;

use std::ops::Range;

use super::usage::Usage;
use super::{Document, SyntaxError};
use build::Builder;
use cursor::Cursor;
use fault::Fault;
use skim::ItemStyle;
pub use skim::{ItemPlace, list_item, skim_list};

/// The error is boxed, since every value is handed up through many frames.
type Read<T> = Result<T, Box<SyntaxError>>;

/// Those in a part of the text that are not empty. As a rule there is one.
pub fn documents(
    text: &str,
    part: Range<usize>,
    is_json: bool,
    usage: &mut Usage,
) -> Read<Vec<Document>> {
    Builder::new(Cursor::new(text, part.clone(), is_json)?, usage).documents(part)
}

impl Builder<'_> {
    fn documents(&mut self, part: Range<usize>) -> Read<Vec<Document>> {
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
    fn start_document(&mut self) -> Read<bool> {
        let first_directive = self.directives()?;
        if self.is_at_marker("---") {
            self.take_indicator(3, false);
            return Ok(true);
        }
        match first_directive {
            Some(at) => Err(self.fault(Fault::LoneDirective, at)),
            None => Ok(false),
        }
    }

    fn end_document(&mut self) -> Read<()> {
        self.skip_gap()?;
        if !self.is_at_document_end() {
            return Err(self.misplaced());
        }
        if self.is_at_marker("...") {
            self.take_indicator(3, false);
        }
        Ok(())
    }
}
