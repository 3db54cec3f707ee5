//! Lists and objects in `[]` and `{}`, inside which indentation means nothing.

use super::build::{Key, Leaf, Object};
use super::labels::Labels;
use super::{Builder, Cursor, Fault, ItemStyle, Read};
use crate::{Node, Value};

impl Cursor<'_> {
    fn is_at_bracket(&self) -> bool {
        matches!(self.byte(), Some(b'[' | b'{'))
    }

    /// Moves past the character and the gap after it, if it is here.
    fn take_punctuation(&mut self, character: u8) -> Read<bool> {
        let is_here = self.byte() == Some(character);
        if is_here {
            self.take_indicator(1, false);
            self.skip_gap()?;
        }
        Ok(is_here)
    }
}

impl<'a> Builder<'a> {
    /// Reads from a `[` or `{`, and the gap after the closing one.
    pub fn brackets(&mut self, labels: Labels<'a>, floor: usize) -> Read<Node> {
        let (start, is_object) = (self.cursor.at, self.cursor.byte() == Some(b'{'));
        if self.cursor.rest().starts_with("{{") {
            return Err(self.cursor.fault(Fault::KeyType, start));
        }
        self.open(labels, start, is_object)?;
        let value = if is_object {
            let mut object = Object::default();
            self.separated(*b"{}", |builder| {
                builder.bracketed_entry(&mut object, floor)
            })?;
            object.into()
        } else {
            let mut items = Vec::new();
            self.separated(*b"[]", |builder| {
                items.push(builder.item(items.len(), ItemStyle::Bracketed { floor })?);
                Ok(())
            })?;
            Value::List(items)
        };
        self.close(labels, value, start..self.cursor.read_to)
    }

    fn separated(
        &mut self,
        [open, close]: [u8; 2],
        mut read: impl FnMut(&mut Self) -> Read<()>,
    ) -> Read<()> {
        let start = self.cursor.at;
        self.cursor.brackets += 1;
        self.cursor.take_punctuation(open)?;
        let mut read_all = |builder: &mut Self| {
            while builder.cursor.byte() != Some(close) {
                read(builder)?;
                if !builder.cursor.take_punctuation(b',')? && builder.cursor.byte() != Some(close) {
                    return Err(builder.cursor.fault(Fault::NoComma, builder.cursor.at));
                }
            }
            Ok(())
        };
        read_all(self).map_err(|error| self.cursor.blame_bracket(error, start, close))?;
        self.cursor.brackets -= 1;
        self.cursor.take_punctuation(close).map(drop)
    }

    fn bracketed_node(&mut self, floor: usize) -> Read<Node> {
        let labels = self.cursor.labels()?;
        if self.cursor.is_at_bracket() {
            return self.brackets(labels, floor);
        }
        let leaf = self.cursor.leaf(labels, floor)?;
        self.leaf(leaf)
    }

    /// A key with no colon has the value null.
    fn bracketed_entry(&mut self, object: &mut Object, floor: usize) -> Read<()> {
        let key = if self.cursor.take_punctuation(b'?')? {
            self.explicit_key(|builder| builder.bracketed_node(floor))?
        } else {
            let (start, labels) = (self.cursor.at, self.cursor.labels()?);
            if self.cursor.is_at_bracket() {
                return Err(self.cursor.fault(Fault::KeyType, self.cursor.at));
            }
            let leaf = self.cursor.leaf(labels, floor)?;
            self.bracketed_key(leaf, start)?
        };
        self.bracketed_value(object, key, floor)
    }

    fn bracketed_key(&mut self, leaf: Leaf<'a>, start: usize) -> Read<Key> {
        if self.cursor.byte() == Some(b':') {
            self.cursor.check_key(start)?;
        }
        self.key(leaf)
    }

    fn bracketed_value(&mut self, object: &mut Object, key: Key, floor: usize) -> Read<()> {
        let has_colon = self.cursor.take_punctuation(b':')?;
        self.entry(object, key, |builder| match builder.cursor.byte() {
            Some(byte) if has_colon && !b",]}".contains(&byte) => builder.bracketed_node(floor),
            _ => builder.leaf(builder.cursor.empty(Labels::default())),
        })
    }

    /// In a list, `key: value` is an object with that one entry.
    pub fn bracketed_item(&mut self, floor: usize) -> Read<Node> {
        let (start, mut object) = (self.cursor.at, Object::default());
        if self.cursor.byte() == Some(b'?') {
            self.open(Labels::default(), start, true)?;
            self.bracketed_entry(&mut object, floor)?;
        } else {
            let labels = self.cursor.labels()?;
            if self.cursor.is_at_bracket() {
                return self.brackets(labels, floor);
            }
            let leaf = self.cursor.leaf(labels, floor)?;
            if self.cursor.byte() != Some(b':') {
                return self.leaf(leaf);
            }
            self.open(Labels::default(), start, true)?;
            let key = self.bracketed_key(leaf, start)?;
            self.bracketed_value(&mut object, key, floor)?;
        }
        self.close(Labels::default(), object.into(), start..self.cursor.read_to)
    }
}
