//! Finds where the items of a List are without keeping them, and parses one item from such a place.

use std::ops::Range;

use super::{Builder, Cursor, ParseResult};
use crate::parse::Duplicate;
use crate::usage::{Usage, too_many};
use crate::{Cause, Document, Node, Step, SyntaxError, Value};
use crdvet_base::limits::{BATCH_BYTES, DOCUMENTS};

/// How the items of a list are written, with the first column that lies inside the list.
#[derive(Clone, Copy, Debug)]
pub enum ItemStyle {
    Block { min_column: usize },
    Bracketed { min_column: usize },
}

/// What the parser needs to start at one item.
#[derive(Debug)]
pub struct ItemPlace {
    /// The item without its `-`, and the white space and comments after it.
    pub range: Range<usize>,
    line_start: usize,
    style: ItemStyle,
}

/// The state of a `Builder` that is skimming.
#[derive(Default)]
pub struct Skim {
    items: Vec<ItemPlace>,
    has_reached_items: bool,
    /// How many values the aliases of the items have copied since the offset `copied_since`.
    copied: usize,
    copied_since: usize,
}

pub struct SkimmedList {
    /// The document, with null for each item. It is `None` if the items cannot be parsed alone.
    pub document: Result<Option<Document>, SyntaxError>,
    pub items: Vec<ItemPlace>,
    pub has_reached_items: bool,
}

pub struct ListItem {
    pub node: Node,
    pub duplicates: Vec<Duplicate>,
}

/// Parses a document, but keeps only the places of the items under its top-level `items` key.
pub fn skim_list(text: &str, extent: Range<usize>, is_json: bool) -> SkimmedList {
    let mut skim = Skim::default();
    let document = skim_document(text, extent, is_json, &mut skim).map_err(|error| *error);
    SkimmedList {
        document,
        items: skim.items,
        has_reached_items: skim.has_reached_items,
    }
}

fn skim_document(
    text: &str,
    extent: Range<usize>,
    is_json: bool,
    skim: &mut Skim,
) -> ParseResult<Option<Document>> {
    let mut usage = Usage::default();
    let mut builder = Builder::new(Cursor::new(text, extent.clone(), is_json)?, &mut usage);
    builder.skim = Some(skim);
    let mut documents = builder.documents(extent)?;
    if documents.len() > 1 {
        return Ok(None);
    }
    Ok(documents.pop())
}

/// Parses one item as the one at `position` in its List. `text` ends where the List's document
/// does.
pub fn list_item(
    text: &str,
    place: &ItemPlace,
    position: usize,
    is_json: bool,
    usage: &mut Usage,
) -> ParseResult<ListItem> {
    let mut cursor = Cursor::new(text, place.range.clone(), is_json)?;
    // What follows the item decides where its last scalar ends.
    cursor.text = text;
    cursor.line_start = place.line_start;
    cursor.open_brackets = usize::from(matches!(place.style, ItemStyle::Bracketed { .. }));
    let mut builder = Builder::new(cursor, usage);
    builder.path.push(Step::from("items"));
    let node = builder.item(position, place.style)?;
    Ok(ListItem {
        node,
        duplicates: builder.finish_document(),
    })
}

impl Builder<'_> {
    /// Reads the item at `position` in the list that is being built.
    pub fn item(&mut self, position: usize, style: ItemStyle) -> ParseResult<Node> {
        // An item could not be parsed alone if it used a prefix that a `%TAG` line declares.
        if self.skim.is_some()
            && matches!(&self.path[..], [Step::Key(key)] if key == "items")
            && self.cursor.tag_prefixes.is_empty()
            && let Some(skim) = self.skim.take()
        {
            let skimmed = self.skim_item(position, style, skim);
            self.skim = Some(skim);
            return skimmed.map(|()| Value::Null.into());
        }
        self.at_index(position, |builder| match style {
            ItemStyle::Block { min_column } => builder.block_node(min_column, false),
            ItemStyle::Bracketed { min_column } => builder.bracketed_item(min_column),
        })
    }

    /// Reads an item as if it were a document, with its own limits and anchors, and records its
    /// place.
    fn skim_item(&mut self, position: usize, style: ItemStyle, skim: &mut Skim) -> ParseResult<()> {
        skim.has_reached_items = true;
        let start = self.cursor.at;
        let line_start = self.cursor.line_start;
        if skim.items.len() >= DOCUMENTS {
            let message = too_many("List", DOCUMENTS, "items");
            return Err(SyntaxError::new(Cause::Limit, start..start, message).into());
        }
        // Small items share the limit on copies, as small documents do. Otherwise each could take
        // that long.
        if start - skim.copied_since > BATCH_BYTES {
            skim.copied = 0;
            skim.copied_since = start;
        }
        let item_usage = Usage {
            copied: skim.copied,
            ..Usage::default()
        };
        let list_usage = std::mem::replace(self.usage, item_usage);
        let list_duplicates = self.finish_document();

        self.item(position, style)?;

        self.finish_document();
        self.duplicates = list_duplicates;
        skim.copied = std::mem::replace(self.usage, list_usage).copied;
        skim.items.push(ItemPlace {
            range: start..self.cursor.at,
            line_start,
            style,
        });
        Ok(())
    }
}
