//! Parses operands: names, literals and calls, and the selections and indexes that follow them.

use super::lexer::{TokenKind, parse_digits};
use super::parser::Parser;
use super::{Access, Expr, ExprId, LiteralItem, MapEntry, Message, MessageField, Select};
use crate::error::{CompileError, CompileResult, Span};
use crate::escape::is_reserved;
use crate::value::Value;
use crdvet_base::kube::Feature;

impl Parser<'_> {
    /// Parses an operand with any number of `.field`, `.method()` and `[index]` after it.
    pub fn parse_member(&mut self) -> CompileResult<ExprId> {
        let start = self.peek().span;
        let mut operand = self.parse_primary()?;
        loop {
            if self.next_is(".") {
                operand = self.parse_field_or_method(operand, start)?;
            } else if self.next_is("[") {
                operand = self.parse_index(operand, start)?;
            } else {
                return Ok(operand);
            }
            self.extend_chain(operand)?;
        }
    }

    /// Parses the `[index]` after `operand`, whose first token is at `start`.
    fn parse_index(&mut self, operand: ExprId, start: Span) -> CompileResult<ExprId> {
        let opening = self.advance();
        let is_optional = self.eat_optional_mark()?;
        let index = self.parse_expression()?;
        self.expect_closing(opening, "]")?;

        let name = if is_optional { "[?]" } else { "[]" };
        let name_span = self.span_since(opening);
        let span = self.span_since(start);
        Ok(self.push_function(name, name_span, vec![operand, index], span))
    }

    /// Parses the `.field` or `.method()` after `operand`, whose first token is at `start`.
    fn parse_field_or_method(&mut self, operand: ExprId, start: Span) -> CompileResult<ExprId> {
        self.expect(".")?;
        let is_optional = self.eat_optional_mark()?;
        let is_quoted = matches!(self.peek().kind, TokenKind::QuotedName);
        let name_span = if is_quoted {
            self.advance()
        } else {
            self.expect_word("a field's name")?
        };
        let name = self.text(name_span).trim_matches('`');

        let is_method = !is_quoted && !is_optional && self.next_is("(");
        if !is_method {
            let access = if is_optional {
                Access::Optional
            } else {
                Access::Required
            };
            let select = Select {
                operand,
                field: name.into(),
                field_span: name_span,
                access,
            };
            return Ok(self.push(Expr::Select(select), self.span_since(start)));
        }

        let mut args = vec![operand];
        self.parse_arguments(&mut args)?;
        let span = self.span_since(start);
        if self.expands_macros
            && let Some(expanded) = self.expand_macro(name_span, &args, span)?
        {
            return Ok(expanded);
        }
        Ok(self.push_method(name, name_span, args, span))
    }

    /// Consumes the next token, which must be a word. `wanted` describes it for the error.
    fn expect_word(&mut self, wanted: &str) -> CompileResult<Span> {
        if !matches!(self.peek().kind, TokenKind::Word) {
            return Err(self.unexpected(wanted));
        }
        Ok(self.advance())
    }

    /// Consumes the `?` of `a.?b`, `a[?b]` or `[?a]`, and returns whether there was one.
    fn eat_optional_mark(&mut self) -> CompileResult<bool> {
        if !self.next_is("?") {
            return Ok(false);
        }
        let span = self.advance();
        self.dialect
            .require(Feature::Optionals, span, "the optional syntax `?`")?;
        Ok(true)
    }

    /// Parses `(a, b)`, and appends the arguments to `args`.
    fn parse_arguments(&mut self, args: &mut Vec<ExprId>) -> CompileResult<()> {
        let opening = self.advance();
        if !self.next_is(")") {
            args.push(self.parse_expression()?);
            while self.eat(",") {
                args.push(self.parse_expression()?);
            }
        }
        self.expect_closing(opening, ")")
    }

    /// Whether the next tokens are `-` and an int or a double.
    pub fn next_is_negative_number(&self) -> bool {
        self.next_is("-")
            && matches!(
                self.peek_ahead(1).kind,
                TokenKind::Integer | TokenKind::Literal(Value::Double(_))
            )
    }

    fn parse_primary(&mut self) -> CompileResult<ExprId> {
        let start = self.peek().span;
        let expr = match self.peek().kind {
            TokenKind::Word | TokenKind::Symbol(".") => return self.parse_name_or_call(),
            TokenKind::Symbol("(") => return self.parse_parenthesized(),
            TokenKind::Symbol("[") => Expr::List(self.parse_items("]", Self::parse_list_item)?),
            TokenKind::Symbol("{") => Expr::Map(self.parse_items("}", Self::parse_map_entry)?),
            _ => Expr::Literal(self.parse_scalar()?),
        };
        Ok(self.push(expr, self.span_since(start)))
    }

    fn parse_parenthesized(&mut self) -> CompileResult<ExprId> {
        let opening = self.advance();
        let inner = self.parse_expression()?;
        self.expect_closing(opening, ")")?;
        Ok(inner)
    }

    fn parse_scalar(&mut self) -> CompileResult<Value> {
        let start = self.peek().span;
        let is_negative = self.next_is_negative_number();
        if is_negative {
            self.advance();
        }
        let token = self.peek();
        let value = match &token.kind {
            TokenKind::Literal(Value::Double(number)) if is_negative => Value::Double(-number),
            TokenKind::Literal(value) => value.clone(),
            TokenKind::Integer => {
                let Some(number) = parse_int(self.text(token.span), is_negative) else {
                    let message = "this number is too large for an int";
                    return Err(CompileError::syntax_error(start.to(token.span), message));
                };
                Value::Int(number)
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.advance();
        Ok(value)
    }

    /// Parses the items from an opening bracket to `closing`. A comma may follow the last item.
    fn parse_items<T>(
        &mut self,
        closing: &str,
        parse_item: fn(&mut Self) -> CompileResult<T>,
    ) -> CompileResult<Vec<T>> {
        let opening = self.advance();
        let mut items = Vec::new();
        // CEL allows the final comma even when there are no items: `[,]`.
        let mut has_more = !self.eat(",");
        while has_more && !self.next_is(closing) {
            items.push(parse_item(self)?);
            has_more = self.eat(",");
        }
        self.expect_closing(opening, closing)?;
        Ok(items)
    }

    fn parse_list_item(&mut self) -> CompileResult<LiteralItem> {
        let is_optional = self.eat_optional_mark()?;
        let value = self.parse_expression()?;
        Ok(LiteralItem { value, is_optional })
    }

    fn parse_map_entry(&mut self) -> CompileResult<MapEntry> {
        let is_optional = self.eat_optional_mark()?;
        let key = self.parse_expression()?;
        self.expect(":")?;
        let value = self.parse_expression()?;
        let item = LiteralItem { value, is_optional };
        Ok(MapEntry { key, item })
    }

    fn parse_message_field(&mut self) -> CompileResult<MessageField> {
        let is_optional = self.eat_optional_mark()?;
        let name_span = self.expect_word("a field's name")?;
        self.expect(":")?;
        let value = self.parse_expression()?;
        Ok(MessageField {
            name: self.text(name_span).into(),
            item: LiteralItem { value, is_optional },
        })
    }

    /// Parses what starts with an identifier: a name, a function call, or a message literal.
    fn parse_name_or_call(&mut self) -> CompileResult<ExprId> {
        let start = self.peek().span;
        let has_leading_dot = self.eat(".");
        let name_span = self.expect_word("a name")?;
        let name = self.text(name_span);
        if self.is_at_message_literal() {
            return self.parse_message(name, start);
        }
        if is_reserved(name) {
            let message = format!("`{name}` is a reserved word in CEL");
            let mut error = CompileError::syntax_error(name_span, message);
            if name == "if" {
                error = error.help("write `condition ? this : that`");
            }
            return Err(error);
        }
        if !self.next_is("(") {
            return Ok(self.push(Expr::Name(name.into()), self.span_since(start)));
        }

        let mut args = Vec::new();
        self.parse_arguments(&mut args)?;
        let span = self.span_since(start);
        if name == "has"
            && !has_leading_dot
            && let [argument] = args[..]
        {
            return self.expand_has(argument, span);
        }
        Ok(self.push_function(name, name_span, args, span))
    }

    /// Whether the word just consumed starts a message literal, as `a` does in `a.b.C{`.
    fn is_at_message_literal(&self) -> bool {
        let mut ahead = 0;
        while self.is_ahead(ahead, ".")
            && matches!(self.peek_ahead(ahead + 1).kind, TokenKind::Word)
        {
            ahead += 2;
        }
        self.is_ahead(ahead, "{")
    }

    /// Parses the rest of a message literal, after the first word of its name.
    fn parse_message(&mut self, first_word: &str, start: Span) -> CompileResult<ExprId> {
        let mut name = first_word.to_owned();
        while self.eat(".") {
            let word = self.advance();
            name.push('.');
            name.push_str(self.text(word));
        }
        let fields = self.parse_items("}", Self::parse_message_field)?;
        let message = Box::new(Message { name, fields });
        Ok(self.push(Expr::Message(message), self.span_since(start)))
    }
}

/// Returns the value of an int literal, if it is in range.
fn parse_int(digits: &str, is_negative: bool) -> Option<i64> {
    let magnitude = i128::from(parse_digits(digits)?);
    let number = if is_negative { -magnitude } else { magnitude };
    i64::try_from(number).ok()
}
