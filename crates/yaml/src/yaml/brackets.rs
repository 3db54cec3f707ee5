//! Lists and objects in `[]` and `{}`, which YAML calls flow style. Indentation means nothing
//! inside them.

use super::build::{Key, Leaf, ObjectBuilder};
use super::properties::NodeProperties;
use super::{Builder, Cursor, ItemStyle, Mistake, ParseResult};
use crate::{Node, Value};

impl Cursor<'_> {
    pub fn is_at_bracket(&self) -> bool {
        matches!(self.byte(), Some(b'[' | b'{'))
    }

    /// Moves past the character and the gap after it if it is next, and returns whether it was.
    fn take_punctuation(&mut self, character: u8) -> ParseResult<bool> {
        let is_here = self.byte() == Some(character);
        if is_here {
            self.take_token(1, false);
            self.skip_gap()?;
        }
        Ok(is_here)
    }
}

impl<'a> Builder<'a> {
    /// Reads a list or an object from its opening bracket, and the gap after its closing one.
    pub fn brackets(
        &mut self,
        properties: NodeProperties<'a>,
        min_column: usize,
    ) -> ParseResult<Node> {
        let start = self.cursor.at;
        let is_object = self.cursor.byte() == Some(b'{');
        if self.cursor.rest().starts_with("{{") {
            return Err(self.cursor.error_at(Mistake::KeyType, start));
        }
        self.start_node(properties, start, is_object)?;
        let value = if is_object {
            let mut object = ObjectBuilder::default();
            self.between_brackets(b'{', b'}', |builder| {
                builder.bracketed_entry(&mut object, min_column)
            })?;
            object.into()
        } else {
            let mut items = Vec::new();
            self.between_brackets(b'[', b']', |builder| {
                items.push(builder.item(items.len(), ItemStyle::Bracketed { min_column })?);
                Ok(())
            })?;
            Value::List(items)
        };
        self.finish_node(properties, value, start..self.cursor.token_end)
    }

    /// Moves past a pair of brackets, and calls `read_element` for each element between them.
    fn between_brackets(
        &mut self,
        open: u8,
        close: u8,
        read_element: impl FnMut(&mut Self) -> ParseResult<()>,
    ) -> ParseResult<()> {
        let start = self.cursor.at;
        self.cursor.open_brackets += 1;
        self.cursor.take_punctuation(open)?;
        if let Err(error) = self.elements_until(close, read_element) {
            return Err(self.cursor.blame_bracket(error, start, close));
        }
        self.cursor.open_brackets -= 1;
        self.cursor.take_punctuation(close)?;
        Ok(())
    }

    fn elements_until(
        &mut self,
        close: u8,
        mut read_element: impl FnMut(&mut Self) -> ParseResult<()>,
    ) -> ParseResult<()> {
        while self.cursor.byte() != Some(close) {
            read_element(self)?;
            let has_comma = self.cursor.take_punctuation(b',')?;
            if !has_comma && self.cursor.byte() != Some(close) {
                return Err(self.cursor.error_at(Mistake::NoComma, self.cursor.at));
            }
        }
        Ok(())
    }

    fn bracketed_node(&mut self, min_column: usize) -> ParseResult<Node> {
        let properties = self.cursor.properties()?;
        if self.cursor.is_at_bracket() {
            return self.brackets(properties, min_column);
        }
        let leaf = self.cursor.leaf(properties, min_column)?;
        self.leaf(leaf)
    }

    /// Reads one entry of an object. A key with no colon has the value null.
    fn bracketed_entry(
        &mut self,
        object: &mut ObjectBuilder,
        min_column: usize,
    ) -> ParseResult<()> {
        let key = if self.cursor.take_punctuation(b'?')? {
            self.explicit_key(|builder| builder.bracketed_node(min_column))?
        } else {
            let start = self.cursor.at;
            let properties = self.cursor.properties()?;
            if self.cursor.is_at_bracket() {
                return Err(self.cursor.error_at(Mistake::KeyType, self.cursor.at));
            }
            let leaf = self.cursor.leaf(properties, min_column)?;
            self.bracketed_key(leaf, start)?
        };
        self.bracketed_value(object, key, min_column)
    }

    fn bracketed_key(&mut self, leaf: Leaf<'a>, start: usize) -> ParseResult<Key> {
        if self.cursor.byte() == Some(b':') {
            self.cursor.check_key(start)?;
        }
        self.key(leaf)
    }

    fn bracketed_value(
        &mut self,
        object: &mut ObjectBuilder,
        key: Key,
        min_column: usize,
    ) -> ParseResult<()> {
        let has_colon = self.cursor.take_punctuation(b':')?;
        self.entry(object, key, |builder| match builder.cursor.byte() {
            Some(byte) if has_colon && !b",]}".contains(&byte) => {
                builder.bracketed_node(min_column)
            }
            _ => builder.leaf(builder.cursor.empty_leaf(NodeProperties::default())),
        })
    }

    /// Reads one item of a list. There, `key: value` is an object with that one entry.
    pub fn bracketed_item(&mut self, min_column: usize) -> ParseResult<Node> {
        let start = self.cursor.at;
        let mut object = ObjectBuilder::default();
        if self.cursor.byte() == Some(b'?') {
            self.start_node(NodeProperties::default(), start, true)?;
            self.bracketed_entry(&mut object, min_column)?;
        } else {
            let properties = self.cursor.properties()?;
            if self.cursor.is_at_bracket() {
                return self.brackets(properties, min_column);
            }
            let leaf = self.cursor.leaf(properties, min_column)?;
            if self.cursor.byte() != Some(b':') {
                return self.leaf(leaf);
            }
            self.start_node(NodeProperties::default(), start, true)?;
            let key = self.bracketed_key(leaf, start)?;
            self.bracketed_value(&mut object, key, min_column)?;
        }
        self.finish_node(
            NodeProperties::default(),
            object.into(),
            start..self.cursor.token_end,
        )
    }
}
