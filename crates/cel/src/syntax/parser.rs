//! The parser's state: how it moves through the tokens, adds nodes, and limits their number.
//!
//! The grammar is in `operators.rs` and `operands.rs`.

use std::sync::OnceLock;

use super::lexer::{self, Token, TokenKind};
use super::{Call, Expr, ExprId, Node, Tree};
use crate::dialect::Dialect;
use crate::error::{CompileError, CompileResult, Span};
use crate::stack::with_stack_for;
use crdvet_base::kube::limits::{CEL_LENGTH, CEL_NESTING};
use crdvet_base::limits::CEL_TERMS;

/// Parses an expression and expands its macros.
pub fn parse(source: &str, dialect: Dialect) -> CompileResult<Tree> {
    parse_source(source, dialect, true)
}

/// Parses an expression, and leaves each macro but `has` as the method call that it looks like.
pub fn parse_as_written(source: &str, dialect: Dialect) -> CompileResult<Tree> {
    parse_source(source, dialect, false)
}

fn parse_source(source: &str, dialect: Dialect, expands_macros: bool) -> CompileResult<Tree> {
    if source.len() > CEL_LENGTH && source.chars().count() > CEL_LENGTH {
        let message = format!("the expression is longer than the limit of {CEL_LENGTH} characters");
        let error = CompileError::syntax_error(Span::default(), message);
        return Err(error.help("split it into several"));
    }
    let tokens = lexer::tokenize(source, dialect)?;
    with_stack_for(bracket_depth(&tokens), || {
        let mut parser = Parser {
            source,
            dialect,
            expands_macros,
            tokens: &tokens,
            position: 0,
            tree: Tree::default(),
            subtree_sizes: Vec::new(),
            nesting: Nesting::default(),
        };
        let root = parser.parse_expression()?;
        if !matches!(parser.peek().kind, TokenKind::End) {
            return Err(parser.unexpected("an operator"));
        }
        Ok(Tree {
            root,
            depth: parser.subtree_size(root).depth,
            nodes: parser.tree.nodes,
        })
    })
}

/// Returns how deeply the brackets nest, which is how deeply the parser will recurse.
fn bracket_depth(tokens: &[Token]) -> usize {
    let mut open = 0_usize;
    let mut deepest = 0;
    for token in tokens {
        match token.kind {
            TokenKind::Symbol("(" | "[" | "{") => open += 1,
            TokenKind::Symbol(")" | "]" | "}") => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}

/// How large the tree under a node is, including that node.
#[derive(Clone, Copy, Default)]
struct SubtreeSize {
    /// The longest chain of operators, selections and methods. The server limits this.
    chain_length: usize,
    depth: usize,
    /// The number of nodes. One that a macro uses twice counts twice.
    nodes: usize,
}

/// How many comparisons and arithmetic operations are open around the current token. The server
/// limits each count separately.
#[derive(Clone, Copy, Default)]
pub(super) struct Nesting {
    comparisons: usize,
    arithmetic: usize,
}

impl Nesting {
    /// What the right operand of a comparison adds.
    pub const COMPARISON: Self = Self {
        comparisons: 1,
        arithmetic: 0,
    };
    /// What the right operand of an arithmetic operator adds.
    pub const ARITHMETIC: Self = Self {
        comparisons: 0,
        arithmetic: 1,
    };
    /// What a whole expression adds, such as one in brackets.
    pub const EXPRESSION: Self = Self {
        comparisons: 1,
        arithmetic: 1,
    };
}

pub(super) struct Parser<'s> {
    source: &'s str,
    pub dialect: Dialect,
    pub expands_macros: bool,
    tokens: &'s [Token],
    /// The index of the next token.
    position: usize,
    pub tree: Tree,
    /// One entry for each node of `tree`.
    subtree_sizes: Vec<SubtreeSize>,
    nesting: Nesting,
}

impl<'s> Parser<'s> {
    /// Returns the next token without consuming it.
    pub fn peek(&self) -> &'s Token {
        self.peek_ahead(0)
    }

    /// Returns the token `count` places after the next one, or the `End` token if there is none.
    #[expect(clippy::indexing_slicing, reason = "the tokens always include `End`")]
    pub fn peek_ahead(&self, count: usize) -> &'s Token {
        let last = self.tokens.len() - 1;
        &self.tokens[last.min(self.position + count)]
    }

    pub fn next_is(&self, symbol: &str) -> bool {
        self.is_ahead(0, symbol)
    }

    /// Whether the token `count` places after the next one is `symbol`.
    pub fn is_ahead(&self, count: usize, symbol: &str) -> bool {
        matches!(self.peek_ahead(count).kind, TokenKind::Symbol(found) if found == symbol)
    }

    /// Consumes the next token, and returns its span.
    pub fn advance(&mut self) -> Span {
        let span = self.peek().span;
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        span
    }

    /// Consumes the next token if it is `symbol`, and returns whether it was.
    pub fn eat(&mut self, symbol: &str) -> bool {
        if !self.next_is(symbol) {
            return false;
        }
        self.position += 1;
        true
    }

    /// Consumes the next token, which must be `symbol`.
    pub fn expect(&mut self, symbol: &str) -> CompileResult<()> {
        if !self.eat(symbol) {
            return Err(self.unexpected(&format!("`{symbol}`")));
        }
        Ok(())
    }

    /// Consumes the bracket `symbol` that closes the one at `opening`.
    pub fn expect_closing(&mut self, opening: Span, symbol: &str) -> CompileResult<()> {
        if matches!(self.peek().kind, TokenKind::End) {
            let message = format!("this `{}` is not closed", self.text(opening));
            let help = format!("add `{symbol}`");
            return Err(CompileError::syntax_error(opening, message).help(help));
        }
        self.expect(symbol)
    }

    fn previous_span(&self) -> Span {
        let previous = self.tokens.get(self.position.saturating_sub(1));
        previous.map(|token| token.span).unwrap_or_default()
    }

    /// Returns the span from `start` to the end of the last token that was consumed.
    pub fn span_since(&self, start: Span) -> Span {
        start.to(self.previous_span())
    }

    pub fn text(&self, span: Span) -> &'s str {
        &self.source[span.range()]
    }

    /// Makes the error for a next token that is not what `wanted` describes.
    pub fn unexpected(&self, wanted: &str) -> Box<CompileError> {
        let previous = self.previous_span();
        let next = self.peek();
        if matches!(next.kind, TokenKind::End) {
            let message = format!("the expression ends before {wanted}");
            return CompileError::syntax_error(previous, message);
        }
        let help = match (self.text(previous), self.text(next.span)) {
            (".", word @ ("in" | "true" | "false" | "null")) => {
                Some(format!("spell this field `__{word}__`"))
            }
            (_, "and" | "AND") => Some("write `&&`".into()),
            (_, "or" | "OR") => Some("write `||`".into()),
            (_, "not") => Some("write `!(a in b)`".into()),
            ("not", _) => Some("negate with `!`".into()),
            ("if", _) | (_, "if" | "then") => Some("write `condition ? this : that`".into()),
            _ => None,
        };
        let found = next.span.excerpt(self.source);
        let message = format!("expected {wanted}, found `{found}`");
        CompileError::syntax_error(next.span, message).maybe_help(help)
    }

    fn subtree_size(&self, id: ExprId) -> SubtreeSize {
        self.subtree_sizes.get(id).copied().unwrap_or_default()
    }

    /// Adds a node to the tree.
    pub fn push(&mut self, expr: Expr, span: Span) -> ExprId {
        let mut size = SubtreeSize {
            chain_length: 0,
            depth: 1,
            nodes: 1,
        };
        expr.visit_operands(|operand| {
            let below = self.subtree_size(operand);
            size.chain_length = size.chain_length.max(below.chain_length);
            size.depth = size.depth.max(below.depth + 1);
            size.nodes = size.nodes.saturating_add(below.nodes);
        });
        let id = self.tree.nodes.len();
        self.subtree_sizes.push(size);
        self.tree.nodes.push(Node { expr, span });
        id
    }

    /// Adds a call of a function or an operator.
    pub fn push_function(
        &mut self,
        name: &str,
        name_span: Span,
        args: Vec<ExprId>,
        span: Span,
    ) -> ExprId {
        let call = function_call(name, name_span, args);
        self.push(Expr::Call(call), span)
    }

    /// Adds a call of a method, whose receiver is the first of `args`.
    pub fn push_method(
        &mut self,
        name: &str,
        name_span: Span,
        args: Vec<ExprId>,
        span: Span,
    ) -> ExprId {
        let mut call = function_call(name, name_span, args);
        call.is_method = true;
        self.push(Expr::Call(call), span)
    }

    /// Counts a node as one more link in a chain such as `a.b.c` or `a + b + c`. Fails if the chain
    /// is then too long, or its macros have expanded to too many nodes.
    pub fn extend_chain(&mut self, id: ExprId) -> CompileResult<()> {
        let Some(size) = self.subtree_sizes.get_mut(id) else {
            return Ok(());
        };
        size.chain_length += 1;
        if size.chain_length > CEL_NESTING {
            return Err(too_deep(self.tree.span(id)));
        }
        if size.nodes > CEL_TERMS {
            let message =
                format!("these macros expand to more than the limit of {CEL_TERMS} terms");
            return Err(CompileError::syntax_error(self.tree.span(id), message));
        }
        Ok(())
    }

    /// Runs `parse` one level deeper, or fails if that is past the server's limit.
    pub fn nested(
        &mut self,
        added: Nesting,
        parse: impl FnOnce(&mut Self) -> CompileResult<ExprId>,
    ) -> CompileResult<ExprId> {
        let outer = self.nesting;
        self.nesting.comparisons += added.comparisons;
        self.nesting.arithmetic += added.arithmetic;
        if self.nesting.comparisons > CEL_NESTING || self.nesting.arithmetic > CEL_NESTING {
            return Err(too_deep(self.peek().span));
        }
        let result = parse(self);
        self.nesting = outer;
        result
    }
}

fn function_call(name: &str, name_span: Span, args: Vec<ExprId>) -> Box<Call> {
    Box::new(Call {
        name: name.into(),
        name_span,
        is_method: false,
        args,
        overloads: Vec::new(),
        pattern: OnceLock::new(),
    })
}

pub(super) fn too_deep(span: Span) -> Box<CompileError> {
    let message = format!("the expression nests deeper than the limit of {CEL_NESTING} levels");
    CompileError::syntax_error(span, message).help("split it into several")
}
