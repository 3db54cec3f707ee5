//! Text to a tree, with macros expanded as the server expands them, since cost follows that shape.

mod lexer;
mod macros;
mod parser;
mod primary;

use std::mem;
use std::sync::{Arc, OnceLock};

use super::error::Span;
use super::library::Overload;
use super::value::Value;
use crdvet_base::gostd::regexp::{Pattern, PatternError};

pub use macros::{MACROS, find_macro};
pub use parser::{parse, parse_as_written};

/// The variable in which a macro gathers its result. No expression can spell it.
pub const ACCUMULATOR: &str = "@result";

/// An index into [`Tree::nodes`].
pub type Id = usize;

/// Operands come before the node that uses them.
#[derive(Debug, Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    pub root: Id,
    pub depth: usize,
}

#[derive(Debug)]
pub struct Node {
    pub expr: Expr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Literal(Value),
    /// The checker turns each into a `Variable` or a `TypeName`.
    Name(Arc<str>),
    /// A position in the stack of variables: the caller's, then those of enclosing macros.
    Variable(usize),
    TypeName(&'static str),
    Select(Select),
    Call(Box<Call>),
    /// `&&` is decided by a false term, `||` by a true one.
    Logic {
        decided_by: bool,
        terms: Vec<Id>,
    },
    List(Vec<Item>),
    Map(Vec<(Id, Item)>),
    Message(Box<Message>),
    Loop(Box<Loop>),
}

#[derive(Clone, Debug)]
pub struct Select {
    pub operand: Id,
    pub field: Arc<str>,
    pub field_span: Span,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// `a.b`
    Required,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Test,
}

/// A function, a method or an operator. A method's receiver is its first argument.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: Arc<str>,
    pub name_span: Span,
    pub is_method: bool,
    pub args: Vec<Id>,
    /// Those that fit the arguments, filled in by the checker.
    pub overloads: Vec<&'static Overload>,
    /// A constant pattern, compiled when it is first needed.
    pub pattern: OnceLock<Result<Arc<Pattern>, PatternError>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub value: Id,
    pub is_optional: bool,
}

/// `google.protobuf.Duration{seconds: 1}`
#[derive(Clone, Debug)]
pub struct Message {
    pub name: String,
    pub fields: Vec<(Arc<str>, Item)>,
}

/// What every macro but `has` expands to: a fold over a list or a map.
#[derive(Clone, Debug)]
pub struct Loop {
    pub range: Id,
    /// One or two names. With none, the loop only binds `accumulator` for `result`.
    pub variables: Vec<Arc<str>>,
    pub accumulator: Arc<str>,
    pub start: Id,
    pub condition: Id,
    pub step: Id,
    pub result: Id,
}

impl Expr {
    fn for_each_operand(&self, mut visit: impl FnMut(Id)) {
        match self {
            Self::Literal(_) | Self::Name(_) | Self::Variable(_) | Self::TypeName(_) => {}
            Self::Select(select) => visit(select.operand),
            Self::Call(call) => call.args.iter().copied().for_each(visit),
            Self::Logic { terms, .. } => terms.iter().copied().for_each(visit),
            Self::List(items) => items.iter().map(|item| item.value).for_each(visit),
            Self::Map(entries) => entries
                .iter()
                .flat_map(|(key, item)| [*key, item.value])
                .for_each(visit),
            Self::Message(message) => message
                .fields
                .iter()
                .map(|(_, item)| item.value)
                .for_each(visit),
            Self::Loop(fold) => {
                [
                    fold.range,
                    fold.start,
                    fold.condition,
                    fold.step,
                    fold.result,
                ]
                .into_iter()
                .for_each(visit);
            }
        }
    }
}

impl Call {
    /// The checker has matched the count to an overload. Past it comes an id that names no node.
    pub fn arg(&self, position: usize) -> Id {
        self.args.get(position).copied().unwrap_or(Id::MAX)
    }
}

impl Tree {
    /// An id that names no node reads as `null`, which has no operands to follow.
    pub fn expr(&self, id: Id) -> &Expr {
        static NULL: Expr = Expr::Literal(Value::Null);
        self.nodes.get(id).map_or(&NULL, |node| &node.expr)
    }

    pub fn replace(&mut self, id: Id, expr: Expr) -> Option<Expr> {
        self.nodes
            .get_mut(id)
            .map(|node| mem::replace(&mut node.expr, expr))
    }

    pub fn span(&self, id: Id) -> Span {
        self.nodes
            .get(id)
            .map_or_else(Span::default, |node| node.span)
    }

    pub fn literal(&self, id: Id) -> Option<&Value> {
        match self.expr(id) {
            Expr::Literal(value) => Some(value),
            _ => None,
        }
    }
}
