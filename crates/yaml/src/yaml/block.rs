//! Lists and objects that are written by indentation.
//!
//! A `floor` is the first column that lies inside the list or object around a value.

use super::build::{Form, Leaf, Object};
use super::labels::Labels;
use super::{Builder, Cursor, Fault, ItemStyle, Read};
use crate::{Node, SyntaxError, Value};

/// From the start of a key to its colon.
const KEY_CHARACTERS: usize = 1024;

impl<'a> Cursor<'a> {
    /// A scalar or an alias, and the gap after it. With neither, labels stand for an empty value.
    pub fn leaf(&mut self, labels: Labels<'a>, floor: usize) -> Read<Leaf<'a>> {
        let start = self.at;
        let form = match self.byte() {
            Some(b'*') => Form::Alias(self.anchor_name()?),
            Some(quote @ (b'"' | b'\'')) => Form::Text(self.quoted(quote)?),
            _ if self.is_at_plain() && !self.is_cut_off() => Form::Plain(self.plain(floor)?),
            _ if labels.is_empty() => return Err(self.fault(Fault::NoValue, start)),
            _ => return Ok(self.empty(labels)),
        };
        let range = start..self.read_to;
        self.skip_gap()?;
        Ok(Leaf {
            labels,
            form,
            range,
        })
    }

    pub fn empty(&self, labels: Labels<'a>) -> Leaf<'a> {
        Leaf {
            labels,
            form: Form::Plain("".into()),
            range: self.read_to..self.read_to,
        }
    }

    /// The colon of a key is on the line on which the key starts, and not far from there.
    pub fn check_key(&self, start: usize) -> Read<()> {
        let is_long = self.at - start > KEY_CHARACTERS
            && self
                .slice(start..self.at)
                .chars()
                .nth(KEY_CHARACTERS)
                .is_some();
        match self.line_start > start {
            _ if self.is_json => Ok(()),
            true if self.brackets > 0 => Err(self.fault(Fault::KeyOverLines, self.at)),
            true => Err(self.fault(Fault::ColonInValue, self.at)),
            false if is_long => Err(self.fault(Fault::LongKey, start)),
            false => Ok(()),
        }
    }

    /// Whether a colon follows the last token on its line.
    fn is_at_colon(&self) -> bool {
        !self.may_open && self.is_at_indicator(b':')
    }

    /// Whether the next token starts a line at that column. If not, the list or object there has ended.
    fn is_in_line_with(&mut self, column: usize) -> Read<bool> {
        self.skip_gap()?;
        match self.is_at_document_end() {
            false if !self.may_open || self.column() > column => Err(self.misplaced()),
            has_ended => Ok(!has_ended && self.column() == column),
        }
    }

    /// The next token belongs to nothing that is open.
    pub fn misplaced(&self) -> Box<SyntaxError> {
        let fault = match self.may_open {
            true => Fault::Indentation,
            false if self.is_at_colon() => Fault::ColonInValue,
            false => Fault::AfterValue,
        };
        self.fault(fault, self.at)
    }
}

impl<'a> Builder<'a> {
    /// The value after an indicator. Under a key, a list need not be indented.
    pub fn block_node(&mut self, floor: usize, is_under_key: bool) -> Read<Node> {
        let mut labels = Labels::default();
        loop {
            let cursor = &mut self.cursor;
            cursor.skip_gap()?;
            let (start, column, may_open) = (cursor.at, cursor.column(), cursor.may_open);
            let (is_list, is_object) = (cursor.is_at_indicator(b'-'), cursor.is_at_indicator(b'?'));
            let may_be_flush =
                is_list && is_under_key || matches!(cursor.byte(), Some(b'|' | b'>'));
            if cursor.is_at_document_end() || column + usize::from(may_be_flush) < floor {
                return self.leaf(self.cursor.empty(labels));
            }
            match may_open {
                true if is_list => return self.block_list(labels),
                true if is_object => return self.block_object(labels, start, column, None),
                _ => {}
            }
            // They belong to a key, if one follows on their line.
            let nearest = cursor.labels()?;
            let joined = cursor.join(labels, nearest, start);
            match cursor.byte() {
                _ if cursor.may_open && !nearest.is_empty() => labels = joined?,
                Some(b'[' | b'{') => return self.brackets_in_block(joined?, floor),
                Some(b'|' | b'>') => {
                    let (text, range) = cursor.block_text(floor)?;
                    return self.leaf(Leaf {
                        labels: joined?,
                        form: Form::Text(text.into()),
                        range,
                    });
                }
                _ => {
                    let leaf = cursor.leaf(nearest, floor)?;
                    if !may_open || !cursor.is_at_colon() {
                        return self.leaf(Leaf {
                            labels: joined?,
                            ..leaf
                        });
                    }
                    cursor.check_key(start)?;
                    return self.block_object(labels, start, column, Some(leaf));
                }
            }
        }
    }

    fn brackets_in_block(&mut self, labels: Labels<'a>, floor: usize) -> Read<Node> {
        let (start, may_be_key) = (self.cursor.at, self.cursor.may_open);
        let node = self.brackets(labels, floor)?;
        if may_be_key && self.cursor.is_at_colon() {
            return Err(self
                .cursor
                .fault_in(Fault::KeyType, start..self.cursor.read_to));
        }
        Ok(node)
    }

    fn block_list(&mut self, labels: Labels<'a>) -> Read<Node> {
        let (start, column, mut items) = (self.cursor.at, self.cursor.column(), Vec::new());
        self.open(labels, start, false)?;
        loop {
            self.cursor.take_indicator(1, true);
            items.push(self.item(items.len(), ItemStyle::Block { floor: column + 1 })?);
            if !self.cursor.is_in_line_with(column)? || !self.cursor.is_at_indicator(b'-') {
                return self.close(labels, Value::List(items), start..self.cursor.read_to);
            }
        }
    }

    /// `first` is its first key, if that has been read.
    fn block_object(
        &mut self,
        labels: Labels<'a>,
        start: usize,
        column: usize,
        mut first: Option<Leaf<'a>>,
    ) -> Read<Node> {
        let mut object = Object::default();
        self.open(labels, start, true)?;
        loop {
            if first.is_none() && self.cursor.is_at_indicator(b'?') {
                self.explicit_entry(&mut object, column)?;
            } else {
                let key = first.take().map_or_else(|| self.block_key(column), Ok)?;
                let key = self.key(key)?;
                self.cursor.take_indicator(1, false);
                self.entry(&mut object, key, |builder| {
                    builder.block_node(column + 1, true)
                })?;
            }
            if !self.cursor.is_in_line_with(column)? {
                return self.close(labels, object.into(), start..self.cursor.read_to);
            }
        }
    }

    /// Reads up to the colon.
    fn block_key(&mut self, column: usize) -> Read<Leaf<'a>> {
        let (start, cursor) = (self.cursor.at, &mut self.cursor);
        let labels = cursor.labels()?;
        match cursor.byte() {
            _ if cursor.may_open && !labels.is_empty() => {
                return Err(cursor.fault(Fault::NoColon, start));
            }
            Some(b'[' | b'{') => return Err(cursor.fault(Fault::KeyType, cursor.at)),
            _ if cursor.is_at_indicator(b'-') => return Err(cursor.misplaced()),
            _ => {}
        }
        let key = cursor.leaf(labels, column + 1)?;
        if !cursor.is_at_colon() || cursor.line_start > start {
            return Err(cursor.fault(Fault::NoColon, start));
        }
        cursor.check_key(start).map(|()| key)
    }

    /// `? key`, and on a later line `: value`.
    fn explicit_entry(&mut self, object: &mut Object, column: usize) -> Read<()> {
        self.cursor.take_indicator(1, true);
        let key = self.explicit_key(|builder| builder.block_node(column + 1, true))?;
        self.entry(object, key, |builder| {
            if builder.cursor.is_in_line_with(column)? && builder.cursor.is_at_indicator(b':') {
                builder.cursor.take_indicator(1, true);
                return builder.block_node(column + 1, true);
            }
            builder.leaf(builder.cursor.empty(Labels::default()))
        })
    }
}
