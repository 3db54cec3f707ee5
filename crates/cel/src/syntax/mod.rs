//! Parses an expression's text into a syntax tree.
//!
//! Macros are expanded into the same nodes as on the server, because an expression's cost follows
//! from those nodes.

mod expansion;
mod lexer;
mod macros;
mod operands;
mod operators;
mod parser;
mod tree;

pub use macros::{MACROS, find_macro};
pub use parser::{parse, parse_as_written};
pub use tree::{
    ACCUMULATOR, Access, Call, Comprehension, Expr, ExprId, LiteralItem, LogicOperator, MapEntry,
    Message, MessageField, Node, Select, Tree,
};
