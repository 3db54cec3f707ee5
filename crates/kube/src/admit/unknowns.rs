//! The values of a resource that are not known yet, because they are filled in or decrypted on the
//! way to a cluster.

use std::collections::HashMap;

use crdvet_yaml::{Node, Span, Text, Value};

/// A set of nodes whose real values are not known.
///
/// A write works on copies of the resource, and a copy of a node has another id. So a node is
/// recognised by its span in its file together with its text.
#[derive(Default)]
pub struct Unknowns {
    /// This is `None` while the set is empty. A `HashMap` cannot be built in a constant, and `NONE`
    /// is one.
    texts_by_span: Option<HashMap<Span, Vec<Text>>>,
}

impl Unknowns {
    /// The empty set.
    pub const NONE: &'static Self = &Self {
        texts_by_span: None,
    };

    /// Marks the node's value as unknown. A node without a span cannot be recognised again, and is
    /// ignored.
    pub fn insert(&mut self, node: &Node) {
        let Some(span) = node.span else {
            return;
        };
        let texts_by_span = self.texts_by_span.get_or_insert_default();
        texts_by_span
            .entry(span)
            .or_default()
            .push(node.text().into());
    }

    pub fn is_empty(&self) -> bool {
        self.texts_by_span.is_none()
    }

    /// Whether the node, or the node that it is a copy of, was marked as unknown.
    pub fn contains(&self, node: &Node) -> bool {
        if let Some(texts_by_span) = &self.texts_by_span
            && let Some(span) = node.span
            && let Some(texts) = texts_by_span.get(&span)
        {
            return texts.iter().any(|text| text == node.text());
        }
        false
    }

    /// Whether the two values are equal everywhere except where one of them is unknown.
    pub fn may_be_equal(&self, new: &Node, old: &Node) -> bool {
        if self.contains(new) || self.contains(old) {
            return true;
        }
        match (&new.value, &old.value) {
            (Value::Map(fields), Value::Map(old_fields)) => {
                if fields.entries().len() != old_fields.entries().len() {
                    return false;
                }
                fields
                    .entries()
                    .iter()
                    .all(|entry| match old_fields.get(&entry.key) {
                        Some(old_value) => self.may_be_equal(&entry.value, old_value),
                        None => false,
                    })
            }
            (Value::List(items), Value::List(old_items)) => {
                if items.len() != old_items.len() {
                    return false;
                }
                let mut pairs = items.iter().zip(old_items);
                pairs.all(|(item, old_item)| self.may_be_equal(item, old_item))
            }
            _ => new == old,
        }
    }
}
