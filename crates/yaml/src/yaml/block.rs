//! Lists and objects that are written by indentation, which YAML calls block style.
//!
//! Throughout the parser, `min_column` is the first column that lies inside the list or object
//! around a value. A line that starts further left ends the value.

use super::build::{Leaf, LeafKind, ObjectBuilder};
use super::properties::NodeProperties;
use super::{Builder, Cursor, ItemStyle, Mistake, ParseResult};
use crate::{Node, SyntaxError, Value};

/// The greatest distance from the start of a key to its colon.
const KEY_CHARACTERS: usize = 1024;

impl<'a> Cursor<'a> {
    /// Reads a scalar or an alias, and the gap after it. If there is neither, properties alone
    /// stand for an empty value.
    pub fn leaf(
        &mut self,
        properties: NodeProperties<'a>,
        min_column: usize,
    ) -> ParseResult<Leaf<'a>> {
        let start = self.at;
        let kind = match self.byte() {
            Some(b'*') => LeafKind::Alias(self.anchor_name()?),
            Some(quote @ (b'"' | b'\'')) => LeafKind::Text(self.quoted(quote)?),
            _ if self.is_at_plain() && !self.is_at_marker_or_end() => {
                LeafKind::Plain(self.plain(min_column)?)
            }
            _ if properties.is_empty() => return Err(self.error_at(Mistake::NoValue, start)),
            _ => return Ok(self.empty_leaf(properties)),
        };
        let range = start..self.token_end;
        self.skip_gap()?;
        Ok(Leaf {
            properties,
            kind,
            range,
        })
    }

    pub fn empty_leaf(&self, properties: NodeProperties<'a>) -> Leaf<'a> {
        Leaf {
            properties,
            kind: LeafKind::Plain("".into()),
            range: self.token_end..self.token_end,
        }
    }

    /// Checks that the colon at the cursor is on the line where its key starts, and not far from
    /// there.
    pub fn check_key(&self, key_start: usize) -> ParseResult<()> {
        if self.is_json {
            return Ok(());
        }
        if self.line_start > key_start {
            let mistake = if self.open_brackets > 0 {
                Mistake::KeyOverLines
            } else {
                Mistake::ColonInValue
            };
            return Err(self.error_at(mistake, self.at));
        }
        // Bytes are quicker to count than characters, and there are never fewer.
        if self.at - key_start > KEY_CHARACTERS
            && self.slice(key_start..self.at).chars().count() > KEY_CHARACTERS
        {
            return Err(self.error_at(Mistake::LongKey, key_start));
        }
        Ok(())
    }

    /// Whether a colon follows the last token on its line.
    fn is_at_colon(&self) -> bool {
        !self.may_start_block && self.is_at_indicator(b':')
    }

    /// Moves to the next token, and returns whether it starts a line at that column. If it does
    /// not, the list or object at that column has ended.
    fn is_in_line_with(&mut self, column: usize) -> ParseResult<bool> {
        self.skip_gap()?;
        if self.is_at_document_end() {
            return Ok(false);
        }
        if !self.may_start_block || self.column() > column {
            return Err(self.misplaced_error());
        }
        Ok(self.column() == column)
    }

    /// Makes the error for a token that belongs to no open list or object.
    pub fn misplaced_error(&self) -> Box<SyntaxError> {
        let mistake = if self.may_start_block {
            Mistake::Indentation
        } else if self.is_at_colon() {
            Mistake::ColonInValue
        } else {
            Mistake::AfterValue
        };
        self.error_at(mistake, self.at)
    }

    /// Whether the next token lies outside the value that was to start at `min_column`.
    fn is_past_value(&self, min_column: usize, is_under_key: bool) -> bool {
        // These may start one column further left, in line with the key or the dash above them.
        let is_list_under_key = is_under_key && self.is_at_indicator(b'-');
        let may_be_unindented = is_list_under_key || matches!(self.byte(), Some(b'|' | b'>'));
        self.is_at_document_end() || self.column() + usize::from(may_be_unindented) < min_column
    }
}

impl<'a> Builder<'a> {
    /// Reads the value after a colon or a dash, or the root of a document.
    pub fn block_node(&mut self, min_column: usize, is_under_key: bool) -> ParseResult<Node> {
        // These are the properties on lines of their own, above the value.
        let mut properties_above = NodeProperties::default();
        loop {
            let cursor = &mut self.cursor;
            cursor.skip_gap()?;
            if cursor.is_past_value(min_column, is_under_key) {
                return self.leaf(self.cursor.empty_leaf(properties_above));
            }
            let start = cursor.at;
            let column = cursor.column();
            let may_start_block = cursor.may_start_block;
            if may_start_block && cursor.is_at_indicator(b'-') {
                return self.block_list(properties_above);
            }
            if may_start_block && cursor.is_at_indicator(b'?') {
                return self.block_object(properties_above, start, column, None);
            }

            // If a key follows on this line, its properties are its own and those above are the
            // object's. So a clash between the two is an error only once that is ruled out.
            let line_properties = cursor.properties()?;
            let all_properties = cursor.join_properties(properties_above, line_properties, start);
            let line_has_ended = cursor.may_start_block;
            if line_has_ended && !line_properties.is_empty() {
                properties_above = all_properties?;
                continue;
            }
            if cursor.is_at_bracket() {
                return self.brackets_in_block(all_properties?, min_column);
            }
            if matches!(cursor.byte(), Some(b'|' | b'>')) {
                let (text, range) = cursor.block_text(min_column)?;
                return self.leaf(Leaf {
                    properties: all_properties?,
                    kind: LeafKind::Text(text.into()),
                    range,
                });
            }
            let leaf = cursor.leaf(line_properties, min_column)?;
            if may_start_block && cursor.is_at_colon() {
                cursor.check_key(start)?;
                return self.block_object(properties_above, start, column, Some(leaf));
            }
            return self.leaf(Leaf {
                properties: all_properties?,
                ..leaf
            });
        }
    }

    fn brackets_in_block(
        &mut self,
        properties: NodeProperties<'a>,
        min_column: usize,
    ) -> ParseResult<Node> {
        let start = self.cursor.at;
        let may_be_key = self.cursor.may_start_block;
        let node = self.brackets(properties, min_column)?;
        if may_be_key && self.cursor.is_at_colon() {
            return Err(self
                .cursor
                .error_in(Mistake::KeyType, start..self.cursor.token_end));
        }
        Ok(node)
    }

    fn block_list(&mut self, properties: NodeProperties<'a>) -> ParseResult<Node> {
        let start = self.cursor.at;
        let column = self.cursor.column();
        let mut items = Vec::new();
        self.start_node(properties, start, false)?;
        loop {
            self.cursor.take_token(1, true);
            items.push(self.item(
                items.len(),
                ItemStyle::Block {
                    min_column: column + 1,
                },
            )?);
            if !self.cursor.is_in_line_with(column)? || !self.cursor.is_at_indicator(b'-') {
                return self.finish_node(
                    properties,
                    Value::List(items),
                    start..self.cursor.token_end,
                );
            }
        }
    }

    /// Reads an object whose keys are at `column`. The caller may have read the first key already.
    fn block_object(
        &mut self,
        properties: NodeProperties<'a>,
        start: usize,
        column: usize,
        mut first_key: Option<Leaf<'a>>,
    ) -> ParseResult<Node> {
        let mut object = ObjectBuilder::default();
        self.start_node(properties, start, true)?;
        loop {
            if first_key.is_none() && self.cursor.is_at_indicator(b'?') {
                self.explicit_entry(&mut object, column)?;
            } else {
                let key = match first_key.take() {
                    Some(key) => key,
                    None => self.block_key(column)?,
                };
                let key = self.key(key)?;
                self.cursor.take_token(1, false);
                self.entry(&mut object, key, |builder| {
                    builder.block_node(column + 1, true)
                })?;
            }
            if !self.cursor.is_in_line_with(column)? {
                return self.finish_node(properties, object.into(), start..self.cursor.token_end);
            }
        }
    }

    /// Reads a key, up to its colon.
    fn block_key(&mut self, column: usize) -> ParseResult<Leaf<'a>> {
        let cursor = &mut self.cursor;
        let start = cursor.at;
        let properties = cursor.properties()?;
        let line_has_ended = cursor.may_start_block;
        if line_has_ended && !properties.is_empty() {
            return Err(cursor.error_at(Mistake::NoColon, start));
        }
        if cursor.is_at_bracket() {
            return Err(cursor.error_at(Mistake::KeyType, cursor.at));
        }
        if cursor.is_at_indicator(b'-') {
            return Err(cursor.misplaced_error());
        }
        let key = cursor.leaf(properties, column + 1)?;
        if !cursor.is_at_colon() || cursor.line_start > start {
            return Err(cursor.error_at(Mistake::NoColon, start));
        }
        cursor.check_key(start)?;
        Ok(key)
    }

    /// Reads `? key`, and `: value` on a later line if that is there.
    fn explicit_entry(&mut self, object: &mut ObjectBuilder, column: usize) -> ParseResult<()> {
        self.cursor.take_token(1, true);
        let key = self.explicit_key(|builder| builder.block_node(column + 1, true))?;
        self.entry(object, key, |builder| {
            if builder.cursor.is_in_line_with(column)? && builder.cursor.is_at_indicator(b':') {
                builder.cursor.take_token(1, true);
                return builder.block_node(column + 1, true);
            }
            builder.leaf(builder.cursor.empty_leaf(NodeProperties::default()))
        })
    }
}
