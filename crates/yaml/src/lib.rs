//! Bytes to a tree, read as Kubernetes reads YAML and JSON.

mod batch;
mod comments;
mod content;
mod file;
pub mod glance;
mod inside;
mod json;
mod lines;
mod list;
mod map;
mod node;
mod node_id;
mod number;
mod parse;
mod pieces;
mod places;
mod pointer;
mod scalar;
mod secrets;
mod syntax;
pub mod testing;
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
pub use node::{ABSENT, Node, Span, Text, Value};
pub use node_id::NodeId;
pub use number::Number;
pub use parse::{Document, Parsed, parse};
pub use pieces::{PieceStart, Pieces, RawPiece};
pub use places::{Link, NodePath};
pub use pointer::{Pointer, Step};
pub use syntax::{Cause, SyntaxError};
