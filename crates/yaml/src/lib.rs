//! Reads YAML and JSON as Kubernetes does, into trees that know where each value was written.
//!
//! - [`File::parse`] reads a small file at once, and [`parse`] does the same for a string.
//! - A large file is decoded once as [`Content`], cut with [`Batch::split`], and parsed one batch
//!   at a time with [`File::of_batch`]. A stream too large for memory is first cut into [`Pieces`].
//! - A tree is made of [`Node`]s. A finding refers to one by its [`NodeId`], and [`File::locate`]
//!   turns that back into a path and a position.
//! - [`Content`] also answers what a report asks of the text: lines and columns, ignore comments,
//!   and the ranges that hold a Secret's values.
//! - [`edit`] changes a text, and encodes it as it was.
//! - [`glance`] searches text that does not parse, or that may not be worth parsing.

mod batch;
mod comments;
mod content;
pub mod edit;
mod file;
pub mod glance;
mod inside;
mod json;
mod lines;
mod list;
mod map;
mod node;
mod node_id;
mod node_path;
mod number;
mod parse;
mod pieces;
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
pub use edit::Stamp;
pub use file::File;
pub use inside::source_range;
pub use json::both_ways as json_both_ways;
pub use lines::Lines;
pub use map::{Entry, Map};
pub use node::{ABSENT, Node, Span, Text, Value};
pub use node_id::NodeId;
pub use node_path::{Link, NodePath};
pub use number::Number;
pub use parse::{Document, Parsed, parse};
pub use pieces::{PieceStart, Pieces, RawPiece};
pub use pointer::{Pointer, Step};
pub use syntax::{Cause, SyntaxError};
