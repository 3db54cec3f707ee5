//! The values of a resource that are filled in or decrypted on its way to a cluster.

use std::collections::HashMap;

use crdvet_yaml::{Node, Span, Text, Value};

/// A write works on copies of the resource, so a value is recognised by its place in its file and by its text.
#[derive(Default)]
pub struct Unknowns {
    /// None while there is no unknown value, which lets `NONE` be a constant.
    texts_by_span: Option<HashMap<Span, Vec<Text>>>,
}

impl Unknowns {
    pub const NONE: &'static Self = &Self {
        texts_by_span: None,
    };

    pub fn insert(&mut self, node: &Node) {
        if let Some(span) = node.span {
            self.texts_by_span
                .get_or_insert_default()
                .entry(span)
                .or_default()
                .push(node.text().into());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.texts_by_span.is_none()
    }

    pub fn contains(&self, node: &Node) -> bool {
        let (Some(texts_by_span), Some(span)) = (&self.texts_by_span, node.span) else {
            return false;
        };
        texts_by_span
            .get(&span)
            .is_some_and(|texts| texts.iter().any(|text| text == node.text()))
    }

    /// Whether the two values are equal, if the unknown values in them turn out to be.
    pub fn may_be_equal(&self, new: &Node, old: &Node) -> bool {
        if self.contains(new) || self.contains(old) {
            return true;
        }
        match (&new.value, &old.value) {
            (Value::Map(_), Value::Map(_)) => {
                new.entries().len() == old.entries().len()
                    && new.entries().iter().all(|entry| {
                        old.get(&entry.key)
                            .is_some_and(|old| self.may_be_equal(&entry.value, old))
                    })
            }
            (Value::List(items), Value::List(old_items)) => {
                items.len() == old_items.len()
                    && items
                        .iter()
                        .zip(old_items)
                        .all(|(new, old)| self.may_be_equal(new, old))
            }
            _ => new == old,
        }
    }
}
