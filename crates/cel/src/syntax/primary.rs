//! Operands: names, literals, calls, and the selections and indexes that follow them.

use std::sync::Arc;

use super::lexer::{Kind, magnitude};
use super::parser::Parser;
use super::{Access, Expr, Id, Item, Message, Select};
use crate::error::{CompileError, Compiled, Mistake, Span};
use crate::escape::is_reserved;
use crate::value::Value;
use crdvet_base::kube::Feature;

impl Parser<'_> {
    pub fn member(&mut self) -> Compiled<Id> {
        let start = self.peek().span;
        let mut operand = self.primary()?;
        loop {
            let mark = self.peek().span;
            let id = if self.eat(".") {
                self.after_dot(operand, start)?
            } else if self.eat("[") {
                let name = if self.eat_optional_mark()? {
                    "[?]"
                } else {
                    "[]"
                };
                let index = self.expression()?;
                self.close(mark, "]")?;
                self.call(
                    name,
                    self.since(mark),
                    false,
                    vec![operand, index],
                    self.since(start),
                )
            } else {
                return Ok(operand);
            };
            operand = self.link(id)?;
        }
    }

    fn after_dot(&mut self, operand: Id, start: Span) -> Compiled<Id> {
        let access = if self.eat_optional_mark()? {
            Access::Optional
        } else {
            Access::Required
        };
        let is_quoted = matches!(self.peek().kind, Kind::QuotedName);
        let field_span = if is_quoted {
            self.advance()
        } else {
            self.word("a field's name")?
        };
        let name = self.text(field_span).trim_matches('`');
        if is_quoted || access == Access::Optional || !self.sees_ahead(0, "(") {
            let select = Select {
                operand,
                field: name.into(),
                field_span,
                access,
            };
            return Ok(self.push(Expr::Select(select), self.since(start)));
        }
        let args = self.arguments(vec![operand])?;
        let span = self.since(start);
        let expanded = self.expand_macro(field_span, &args, span)?;
        Ok(expanded.unwrap_or_else(|| self.call(name, field_span, true, args, span)))
    }

    fn word(&mut self, wanted: &str) -> Compiled<Span> {
        if matches!(self.peek().kind, Kind::Word) {
            Ok(self.advance())
        } else {
            Err(self.unexpected(wanted))
        }
    }

    fn eat_optional_mark(&mut self) -> Compiled<bool> {
        let mark = self.peek().span;
        let is_optional = self.eat("?");
        if is_optional {
            self.dialect
                .require(Feature::Optionals, mark, "the optional syntax `?`")?;
        }
        Ok(is_optional)
    }

    fn arguments(&mut self, mut args: Vec<Id>) -> Compiled<Vec<Id>> {
        let opening = self.advance();
        let mut has_more = !self.sees_ahead(0, ")");
        while has_more {
            args.push(self.expression()?);
            has_more = self.eat(",");
        }
        self.close(opening, ")")?;
        Ok(args)
    }

    pub fn sees_signed_number(&self) -> bool {
        self.sees_ahead(0, "-")
            && matches!(
                self.ahead(1).kind,
                Kind::Integer | Kind::Literal(Value::Double(_))
            )
    }

    fn primary(&mut self) -> Compiled<Id> {
        let start = self.peek().span;
        let expr = match self.peek().kind {
            Kind::Word | Kind::Symbol(".") => return self.named(),
            Kind::Symbol("(") => {
                self.advance();
                let inner = self.expression()?;
                self.close(start, ")")?;
                return Ok(inner);
            }
            Kind::Symbol("[") => Expr::List(
                self.items("]", |_| Ok(()))?
                    .into_iter()
                    .map(|(_, item)| item)
                    .collect(),
            ),
            Kind::Symbol("{") => Expr::Map(self.items("}", |parser| {
                let key = parser.expression()?;
                parser.expect(":").map(|()| key)
            })?),
            _ => Expr::Literal(self.literal()?),
        };
        Ok(self.push(expr, self.since(start)))
    }

    fn literal(&mut self) -> Compiled<Value> {
        let start = self.peek().span;
        let is_negative = self.sees_signed_number() && self.eat("-");
        let token = self.peek();
        let value = match &token.kind {
            Kind::Literal(Value::Double(number)) if is_negative => Value::Double(-number),
            Kind::Literal(value) => value.clone(),
            Kind::Integer => {
                let number = magnitude(self.text(token.span)).map(i128::from);
                let number =
                    number.and_then(|n| i64::try_from(if is_negative { -n } else { n }).ok());
                Value::Int(number.ok_or_else(|| {
                    CompileError::new(
                        Mistake::Syntax,
                        start.to(token.span),
                        "this number is too large for an int",
                    )
                })?)
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.advance();
        Ok(value)
    }

    /// The items between two brackets, each after whatever `key` reads.
    fn items<K>(
        &mut self,
        closing: &str,
        key: impl Fn(&mut Self) -> Compiled<K>,
    ) -> Compiled<Vec<(K, Item)>> {
        let opening = self.advance();
        let mut items = Vec::new();
        let mut has_more = !self.eat(",");
        while has_more && !self.sees_ahead(0, closing) {
            let is_optional = self.eat_optional_mark()?;
            let key = key(self)?;
            items.push((
                key,
                Item {
                    value: self.expression()?,
                    is_optional,
                },
            ));
            has_more = self.eat(",");
        }
        self.close(opening, closing)?;
        Ok(items)
    }

    fn named(&mut self) -> Compiled<Id> {
        let start = self.peek().span;
        self.eat(".");
        let name_span = self.word("a name")?;
        let name = self.text(name_span);
        let mut qualifiers = 0;
        while self.sees_ahead(qualifiers, ".")
            && matches!(self.ahead(qualifiers + 1).kind, Kind::Word)
        {
            qualifiers += 2;
        }
        if self.sees_ahead(qualifiers, "{") {
            return self.message(name, qualifiers, start);
        }
        if is_reserved(name) {
            let help = (name == "if").then_some("write `condition ? this : that`");
            let message = format!("`{name}` is a reserved word in CEL");
            return Err(CompileError::new(Mistake::Syntax, name_span, message).maybe_help(help));
        }
        if !self.sees_ahead(0, "(") {
            return Ok(self.push(Expr::Name(name.into()), self.since(start)));
        }
        let args = self.arguments(Vec::new())?;
        match (name, args.as_slice()) {
            ("has", &[argument]) if start == name_span => {
                self.expand_has(argument, self.since(start))
            }
            _ => Ok(self.call(name, name_span, false, args, self.since(start))),
        }
    }

    fn message(&mut self, first: &str, qualifiers: usize, start: Span) -> Compiled<Id> {
        let mut name = first.to_owned();
        for _ in 0..qualifiers {
            let part = self.advance();
            name.push_str(self.text(part));
        }
        let fields = self.items("}", |parser| {
            let field = parser.word("a field's name")?;
            parser.expect(":").map(|()| Arc::from(parser.text(field)))
        })?;
        Ok(self.push(
            Expr::Message(Box::new(Message { name, fields })),
            self.since(start),
        ))
    }
}
