//! Parses operators, from the loosest to the tightest: `?:`, `||`, `&&`, comparisons, arithmetic,
//! and `!` and `-` before an operand.

use super::lexer::TokenKind;
use super::parser::{Nesting, Parser, too_deep};
use super::{Expr, ExprId, LogicOperator};
use crate::error::{CompileResult, Span};
use crdvet_base::kube::limits::CEL_NESTING;

/// Binary operators that have the same precedence.
struct PrecedenceLevel {
    symbols: &'static [&'static str],
    nesting: Nesting,
}

/// The levels, from the loosest to the tightest.
const PRECEDENCE_LEVELS: [PrecedenceLevel; 3] = [
    PrecedenceLevel {
        symbols: &["==", "!=", "<", "<=", ">", ">=", "in"],
        nesting: Nesting::COMPARISON,
    },
    PrecedenceLevel {
        symbols: &["+", "-"],
        nesting: Nesting::ARITHMETIC,
    },
    PrecedenceLevel {
        symbols: &["*", "/", "%"],
        nesting: Nesting::ARITHMETIC,
    },
];

/// A `condition ? then :` whose last operand is still to be parsed.
struct OpenConditional {
    start: Span,
    question_mark: Span,
    condition: ExprId,
    then: ExprId,
}

impl Parser<'_> {
    pub fn parse_expression(&mut self) -> CompileResult<ExprId> {
        self.nested(Nesting::EXPRESSION, Self::parse_conditional)
    }

    /// Parses `a ? b : c ? d : e`. It loops and does not recurse, because the length of such a
    /// chain has a limit of its own, apart from the nesting.
    fn parse_conditional(&mut self) -> CompileResult<ExprId> {
        let mut open_conditionals = Vec::new();
        let mut otherwise = loop {
            let start = self.peek().span;
            let operand = self.parse_logic(LogicOperator::Or)?;
            let question_mark = self.peek().span;
            if !self.eat("?") {
                break operand;
            }
            if open_conditionals.len() + 1 >= CEL_NESTING {
                return Err(too_deep(question_mark));
            }
            let then = self.parse_logic(LogicOperator::Or)?;
            self.expect(":")?;
            open_conditionals.push(OpenConditional {
                start,
                question_mark,
                condition: operand,
                then,
            });
        };

        // Each conditional is the last operand of the one before it.
        while let Some(open) = open_conditionals.pop() {
            let args = vec![open.condition, open.then, otherwise];
            let span = self.span_since(open.start);
            otherwise = self.push_function("?:", open.question_mark, args, span);
            self.extend_chain(otherwise)?;
        }
        Ok(otherwise)
    }

    /// Parses operands that are joined by `operator` into one node.
    fn parse_logic(&mut self, operator: LogicOperator) -> CompileResult<ExprId> {
        let start = self.peek().span;
        let first = self.parse_logic_operand(operator)?;
        if !self.next_is(operator.symbol()) {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat(operator.symbol()) {
            operands.push(self.parse_logic_operand(operator)?);
        }
        Ok(self.push(Expr::Logic { operator, operands }, self.span_since(start)))
    }

    fn parse_logic_operand(&mut self, operator: LogicOperator) -> CompileResult<ExprId> {
        match operator {
            LogicOperator::Or => self.parse_logic(LogicOperator::And),
            LogicOperator::And => self.parse_binary(0),
        }
    }

    /// Parses the operators from the given index of [`PRECEDENCE_LEVELS`] on.
    fn parse_binary(&mut self, level_index: usize) -> CompileResult<ExprId> {
        let Some(level) = PRECEDENCE_LEVELS.get(level_index) else {
            return self.parse_unary();
        };
        let start = self.peek().span;
        let mut left = self.parse_binary(level_index + 1)?;
        while let TokenKind::Symbol(symbol) = self.peek().kind
            && level.symbols.contains(&symbol)
        {
            let symbol_span = self.advance();
            let right =
                self.nested(level.nesting, |parser| parser.parse_binary(level_index + 1))?;
            let span = self.span_since(start);
            left = self.push_function(symbol, symbol_span, vec![left, right], span);
            self.extend_chain(left)?;
        }
        Ok(left)
    }

    fn parse_unary(&mut self) -> CompileResult<ExprId> {
        let start = self.peek().span;
        let TokenKind::Symbol(symbol @ ("!" | "-")) = self.peek().kind else {
            return self.parse_member();
        };
        // The sign of `-1` is part of the literal.
        if self.next_is_negative_number() {
            return self.parse_member();
        }

        let mut count = 0_usize;
        while self.eat(symbol) {
            count += 1;
        }
        let operand = self.parse_member()?;
        // The operators cancel out in pairs, so `!!a` is just `a`.
        if count.is_multiple_of(2) {
            return Ok(operand);
        }
        Ok(self.push_function(symbol, start, vec![operand], self.span_since(start)))
    }
}
