//! Bytes to a tree, read as Kubernetes reads YAML and JSON.

mod batch;
mod comments;
mod content;
mod file;
pub mod glance;
mod inside;
mod json;
mod lines;
mod map;
mod node;
mod number;
mod parse;
mod places;
mod pointer;
mod scalar;
mod secrets;
mod syntax;
#[cfg(test)]
mod tests;
mod usage;
mod yaml;

pub use batch::Batch;
pub use comments::{Comments, Ignored};
pub use content::Content;
pub use file::File;
pub use inside::source_range;
pub use json::both_ways as json_both_ways;
pub use lines::Lines;
pub use map::{Entry, Map};
pub use node::{Node, NodeId, Span, Text, Value};
pub use number::Number;
pub use parse::{Document, Parsed, parse};
pub use places::{Link, Way};
pub use pointer::{Pointer, Step};
pub use syntax::{Cause, SyntaxError};

/// The first document of a text that is known to be good.
#[cfg(test)]
pub fn node(text: &str) -> Node {
    let parsed = parse(text);
    assert!(parsed.errors.is_empty(), "{:?} in {text}", parsed.errors);
    parsed
        .documents
        .into_iter()
        .next()
        .map_or(Value::Null.into(), |document| document.root)
}
