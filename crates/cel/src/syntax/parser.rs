//! Operators, by precedence, and the limits on an expression's size.

use super::lexer::{self, Kind, Token};
use super::{Call, Expr, Id, Node, Tree};
use crate::error::{CompileError, Compiled, Mistake, Span};
use crate::{Dialect, with_stack_for};
use crdvet_base::kube::limits::{CEL_LENGTH, CEL_NESTING};
use crdvet_base::limits::CEL_TERMS;

/// From loosest to tightest.
const BINARY_OPERATORS: [&[&str]; 3] = [
    &["==", "!=", "<", "<=", ">", ">=", "in"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub fn parse(source: &str, dialect: Dialect) -> Compiled<Tree> {
    read(source, dialect, true)
}

/// Leaves each macro but `has` as the method call that it looks like.
pub fn parse_as_written(source: &str, dialect: Dialect) -> Compiled<Tree> {
    read(source, dialect, false)
}

fn read(source: &str, dialect: Dialect, expands_macros: bool) -> Compiled<Tree> {
    if source.len() > CEL_LENGTH && source.chars().count() > CEL_LENGTH {
        let message = format!("the expression is longer than the limit of {CEL_LENGTH} characters");
        return Err(CompileError::new(Mistake::Syntax, Span::default(), message)
            .help("split it into several"));
    }
    let tokens = lexer::tokens(source, dialect)?;
    with_stack_for(nesting(&tokens), || {
        let (tree, extents) = Default::default();
        let mut parser = Parser {
            source,
            dialect,
            expands_macros,
            tokens: &tokens,
            at: 0,
            tree,
            extents,
            open: [0; 2],
        };
        let root = parser.expression()?;
        if !matches!(parser.peek().kind, Kind::End) {
            return Err(parser.unexpected("an operator"));
        }
        Ok(Tree {
            root,
            depth: parser.extent(root).depth,
            ..parser.tree
        })
    })
}

/// How deep the brackets go, and so the parser.
fn nesting(tokens: &[Token]) -> usize {
    let (mut open, mut deepest) = (0_usize, 0);
    for token in tokens {
        match token.kind {
            Kind::Symbol("(" | "[" | "{") => open += 1,
            Kind::Symbol(")" | "]" | "}") => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}

/// How large the tree under a node is.
#[derive(Clone, Copy, Default)]
struct Extent {
    /// The longest chain of operators, selections and methods, which the server limits.
    chain: usize,
    depth: usize,
    nodes: usize,
}

pub(super) struct Parser<'s> {
    pub source: &'s str,
    pub dialect: Dialect,
    pub expands_macros: bool,
    tokens: &'s [Token],
    at: usize,
    pub tree: Tree,
    extents: Vec<Extent>,
    /// Open comparisons and open sums. The server limits each, and a bracket opens one of both.
    open: [usize; 2],
}

impl<'s> Parser<'s> {
    pub fn ahead(&self, count: usize) -> &'s Token {
        static END: Token = Token {
            kind: Kind::End,
            span: Span { start: 0, end: 0 },
        };
        self.tokens
            .get(self.at + count)
            .or(self.tokens.last())
            .unwrap_or(&END)
    }

    pub fn peek(&self) -> &'s Token {
        self.ahead(0)
    }

    pub fn advance(&mut self) -> Span {
        let span = self.peek().span;
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        span
    }

    fn previous(&self) -> Span {
        self.tokens
            .get(self.at.saturating_sub(1))
            .map_or_else(Span::default, |token| token.span)
    }

    /// From `start` to the end of the last token that was read.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.previous())
    }

    pub fn text(&self, span: Span) -> &'s str {
        &self.source[span.range()]
    }

    pub fn sees_ahead(&self, count: usize, symbol: &str) -> bool {
        matches!(self.ahead(count).kind, Kind::Symbol(found) if found == symbol)
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let is_next = self.sees_ahead(0, symbol);
        self.at += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, symbol: &str) -> Compiled<()> {
        if self.eat(symbol) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{symbol}`")))
        }
    }

    pub fn close(&mut self, opening: Span, symbol: &str) -> Compiled<()> {
        if matches!(self.peek().kind, Kind::End) {
            let message = format!("this `{}` is not closed", self.text(opening));
            return Err(CompileError::new(Mistake::Syntax, opening, message)
                .help(format!("add `{symbol}`")));
        }
        self.expect(symbol)
    }

    pub fn unexpected(&self, wanted: &str) -> Box<CompileError> {
        let previous = self.previous();
        let Token { kind, span } = self.peek();
        if matches!(kind, Kind::End) {
            return CompileError::new(
                Mistake::Syntax,
                previous,
                format!("the expression ends before {wanted}"),
            );
        }
        let help = match (self.text(previous), self.text(*span)) {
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
        let message = format!("expected {wanted}, found `{}`", span.excerpt(self.source));
        CompileError::new(Mistake::Syntax, *span, message).maybe_help(help)
    }

    fn extent(&self, id: Id) -> Extent {
        self.extents.get(id).copied().unwrap_or_default()
    }

    pub fn push(&mut self, expr: Expr, span: Span) -> Id {
        let mut extent = Extent {
            chain: 0,
            depth: 1,
            nodes: 1,
        };
        expr.for_each_operand(|operand| {
            let below = self.extent(operand);
            extent.chain = extent.chain.max(below.chain);
            extent.depth = extent.depth.max(below.depth + 1);
            extent.nodes = extent.nodes.saturating_add(below.nodes);
        });
        self.extents.push(extent);
        self.tree.nodes.push(Node { expr, span });
        self.extents.len() - 1
    }

    pub fn call(
        &mut self,
        name: &str,
        name_span: Span,
        is_method: bool,
        args: Vec<Id>,
        span: Span,
    ) -> Id {
        let (overloads, pattern) = Default::default();
        let call = Call {
            name: name.into(),
            name_span,
            is_method,
            args,
            overloads,
            pattern,
        };
        self.push(Expr::Call(Box::new(call)), span)
    }

    /// Counts a node as one more link of its chain.
    pub fn link(&mut self, id: Id) -> Compiled<Id> {
        let Some(extent) = self.extents.get_mut(id) else {
            return Ok(id);
        };
        extent.chain += 1;
        if extent.chain > CEL_NESTING {
            return Err(too_deep(self.tree.span(id)));
        }
        if extent.nodes > CEL_TERMS {
            let message =
                format!("these macros expand to more than the limit of {CEL_TERMS} terms");
            return Err(CompileError::new(
                Mistake::Syntax,
                self.tree.span(id),
                message,
            ));
        }
        Ok(id)
    }

    fn nested(
        &mut self,
        opens: [usize; 2],
        parse: impl FnOnce(&mut Self) -> Compiled<Id>,
    ) -> Compiled<Id> {
        let outer = self.open;
        self.open = [outer[0] + opens[0], outer[1] + opens[1]];
        if self.open.iter().any(|&open| open > CEL_NESTING) {
            return Err(too_deep(self.peek().span));
        }
        let id = parse(self);
        self.open = outer;
        id
    }

    pub fn expression(&mut self) -> Compiled<Id> {
        self.nested([1, 1], Self::conditional)
    }

    fn conditional(&mut self) -> Compiled<Id> {
        // A chain of conditionals is read in a loop, since its length has a limit of its own.
        let mut branches = Vec::new();
        let mut last = loop {
            let start = self.peek().span;
            let condition = self.logic(true)?;
            let mark = self.peek().span;
            if !self.eat("?") {
                break condition;
            }
            if branches.len() + 1 >= CEL_NESTING {
                return Err(too_deep(mark));
            }
            branches.push((start, mark, condition, self.logic(true)?));
            self.expect(":")?;
        };
        for (start, mark, condition, then) in branches.into_iter().rev() {
            let id = self.call(
                "?:",
                mark,
                false,
                vec![condition, then, last],
                self.since(start),
            );
            last = self.link(id)?;
        }
        Ok(last)
    }

    fn logic(&mut self, decided_by: bool) -> Compiled<Id> {
        let start = self.peek().span;
        let term = |parser: &mut Self| {
            if decided_by {
                parser.logic(false)
            } else {
                parser.binary(0)
            }
        };
        let symbol = if decided_by { "||" } else { "&&" };
        let first = term(self)?;
        if !self.sees_ahead(0, symbol) {
            return Ok(first);
        }
        let mut terms = vec![first];
        while self.eat(symbol) {
            terms.push(term(self)?);
        }
        Ok(self.push(Expr::Logic { decided_by, terms }, self.since(start)))
    }

    fn binary(&mut self, level: usize) -> Compiled<Id> {
        let Some(operators) = BINARY_OPERATORS.get(level) else {
            return self.unary();
        };
        let start = self.peek().span;
        let mut left = self.binary(level + 1)?;
        while let Kind::Symbol(symbol) = self.peek().kind
            && operators.contains(&symbol)
        {
            let mark = self.advance();
            let opens = if level == 0 { [1, 0] } else { [0, 1] };
            let right = self.nested(opens, |parser| parser.binary(level + 1))?;
            let id = self.call(symbol, mark, false, vec![left, right], self.since(start));
            left = self.link(id)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Compiled<Id> {
        let Token {
            kind: Kind::Symbol(symbol @ ("!" | "-")),
            span: start,
        } = *self.peek()
        else {
            return self.member();
        };
        if self.sees_signed_number() {
            return self.member();
        }
        let mut is_applied = false;
        while self.eat(symbol) {
            is_applied = !is_applied;
        }
        let operand = self.member()?;
        Ok(if is_applied {
            self.call(symbol, start, false, vec![operand], self.since(start))
        } else {
            operand
        })
    }
}

fn too_deep(span: Span) -> Box<CompileError> {
    let message = format!("the expression nests deeper than the limit of {CEL_NESTING} levels");
    CompileError::new(Mistake::Syntax, span, message).help("split it into several")
}
