//! A helper for the tests of this package and of those that depend on it.

use crate::{Node, Value, parse};

/// The first document of a text that is known to be good.
pub fn node(text: &str) -> Node {
    let parsed = parse(text);
    assert!(parsed.errors.is_empty(), "{:?} in {text}", parsed.errors);
    match parsed.documents.into_iter().next() {
        Some(document) => document.root,
        None => Value::Null.into(),
    }
}
