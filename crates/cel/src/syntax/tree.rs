//! The syntax tree. Its nodes lie in one vector, and refer to each other by index.

use std::mem;
use std::sync::{Arc, OnceLock};

use crate::error::Span;
use crate::library::Overload;
use crate::value::Value;
use crdvet_base::gostd::regexp::{Pattern, PatternError};

/// The variable in which a macro builds its result. No expression can spell this name.
pub const ACCUMULATOR: &str = "@result";

/// An index into [`Tree::nodes`].
pub type ExprId = usize;

#[derive(Debug, Default)]
pub struct Tree {
    /// The nodes, with each one after its operands.
    pub nodes: Vec<Node>,
    pub root: ExprId,
    /// The number of nodes on the longest way from the root to a leaf.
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
    /// An identifier. The checker replaces it with a `Variable` or a `TypeName`.
    Name(Arc<str>),
    /// A variable, by its slot. The declared variables have the first slots, and those of the
    /// enclosing macros follow.
    Variable(usize),
    TypeName(&'static str),
    Select(Select),
    Call(Box<Call>),
    /// `a && b && c`, or `a || b || c`.
    Logic {
        operator: LogicOperator,
        operands: Vec<ExprId>,
    },
    List(Vec<LiteralItem>),
    Map(Vec<MapEntry>),
    Message(Box<Message>),
    Comprehension(Box<Comprehension>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogicOperator {
    And,
    Or,
}

/// `operand.field`
#[derive(Clone, Debug)]
pub struct Select {
    pub operand: ExprId,
    pub field: Arc<str>,
    pub field_span: Span,
    pub access: Access,
}

/// How a field is selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// `a.b`
    Required,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Test,
}

/// A call of a function, a method or an operator.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function's name, or an operator's symbol such as `==`, `[]`, `[?]` or `?:`.
    pub name: Arc<str>,
    pub name_span: Span,
    pub is_method: bool,
    /// The arguments, starting with a method's receiver.
    pub args: Vec<ExprId>,
    /// The overloads that accept the arguments' types. The checker fills this in.
    pub overloads: Vec<&'static Overload>,
    /// The call's pattern, if that is a constant. It is compiled on first use and then kept, so
    /// that a rule on the items of a list does not compile it for each item.
    pub pattern: OnceLock<Result<Arc<Pattern>, PatternError>>,
}

/// A value in a list, map or message literal.
#[derive(Clone, Copy, Debug)]
pub struct LiteralItem {
    pub value: ExprId,
    /// Whether it is marked with `?`, as in `[?x]` or `{?'key': x}`.
    pub is_optional: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct MapEntry {
    pub key: ExprId,
    pub item: LiteralItem,
}

/// A literal of a protobuf message, such as `google.protobuf.Duration{seconds: 1}`.
#[derive(Clone, Debug)]
pub struct Message {
    pub name: String,
    pub fields: Vec<MessageField>,
}

#[derive(Clone, Debug)]
pub struct MessageField {
    pub name: Arc<str>,
    pub item: LiteralItem,
}

/// The loop that every macro but `has` expands to. It runs as:
///
/// ```text
/// accumulator = initial
/// for variables in range:
///     if not condition: break
///     accumulator = step
/// return result
/// ```
#[derive(Clone, Debug)]
pub struct Comprehension {
    pub range: ExprId,
    /// The names of the one or two loop variables. A binding has none.
    pub variables: Vec<Arc<str>>,
    pub accumulator: Arc<str>,
    pub initial: ExprId,
    pub condition: ExprId,
    pub step: ExprId,
    pub result: ExprId,
}

impl Tree {
    /// Returns a node's expression. An id that names no node gives `null`, which has no operands,
    /// so a pass stops there and does not panic.
    pub fn expr(&self, id: ExprId) -> &Expr {
        static NULL: Expr = Expr::Literal(Value::Null);
        self.nodes.get(id).map_or(&NULL, |node| &node.expr)
    }

    /// Replaces a node's expression, and returns the old one.
    pub fn replace(&mut self, id: ExprId, expr: Expr) -> Option<Expr> {
        let node = self.nodes.get_mut(id)?;
        Some(mem::replace(&mut node.expr, expr))
    }

    pub fn span(&self, id: ExprId) -> Span {
        self.nodes.get(id).map(|node| node.span).unwrap_or_default()
    }

    /// Returns the node's value if the node is a literal.
    pub fn literal(&self, id: ExprId) -> Option<&Value> {
        match self.expr(id) {
            Expr::Literal(value) => Some(value),
            _ => None,
        }
    }
}

impl Expr {
    pub(super) fn visit_operands(&self, mut visit: impl FnMut(ExprId)) {
        match self {
            Self::Literal(_) | Self::Name(_) | Self::Variable(_) | Self::TypeName(_) => {}
            Self::Select(select) => visit(select.operand),
            Self::Call(call) => {
                for &arg in &call.args {
                    visit(arg);
                }
            }
            Self::Logic { operands, .. } => {
                for &operand in operands {
                    visit(operand);
                }
            }
            Self::List(items) => {
                for item in items {
                    visit(item.value);
                }
            }
            Self::Map(entries) => {
                for entry in entries {
                    visit(entry.key);
                    visit(entry.item.value);
                }
            }
            Self::Message(message) => {
                for field in &message.fields {
                    visit(field.item.value);
                }
            }
            Self::Comprehension(comprehension) => {
                visit(comprehension.range);
                visit(comprehension.initial);
                visit(comprehension.condition);
                visit(comprehension.step);
                visit(comprehension.result);
            }
        }
    }
}

impl LogicOperator {
    /// Returns the value with which one operand decides the result: false for `&&`, true for `||`.
    pub fn deciding_value(self) -> bool {
        self == Self::Or
    }

    pub(super) fn symbol(self) -> &'static str {
        match self {
            Self::And => "&&",
            Self::Or => "||",
        }
    }
}

impl Call {
    /// Returns the argument at a position, where a method's receiver is at 0.
    ///
    /// The checker has matched the number of arguments to an overload, so callers know which
    /// exist. A position past the end gives an id that names no node.
    pub fn arg(&self, position: usize) -> ExprId {
        self.args.get(position).copied().unwrap_or(ExprId::MAX)
    }

    /// Returns the `a` of `a.method()`, or `None` for a function or an operator.
    pub fn receiver(&self) -> Option<ExprId> {
        if !self.is_method {
            return None;
        }
        self.args.first().copied()
    }

    /// Whether this is `a[b]` or `a[?b]`.
    pub fn is_index(&self) -> bool {
        matches!(&*self.name, "[]" | "[?]")
    }

    /// Whether this is `a ? b : c`.
    pub fn is_conditional(&self) -> bool {
        &*self.name == "?:"
    }
}

impl LiteralItem {
    /// Makes an item that is not marked with `?`.
    pub fn required(value: ExprId) -> Self {
        Self {
            value,
            is_optional: false,
        }
    }
}

impl Comprehension {
    /// Whether this never loops, and only gives `initial` a name for `result` to use.
    pub fn is_binding(&self) -> bool {
        self.variables.is_empty()
    }
}
