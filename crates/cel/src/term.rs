//! An expression as it was written, for checks that reason about a rule instead of running it.
//!
//! Unlike the compiler's syntax tree, a [`Term`] keeps its macros unexpanded, needs no types, and
//! can be compared with another.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::Dialect;
use crate::error::Span;
use crate::escape::unescape;
use crate::syntax::{self, Access, Call, Expr, ExprId, LiteralItem, LogicOperator, Message, Tree};
use crate::value::{Key, Value};
use crdvet_base::kube::KubeVersion;

/// [`Term::parse`] rejects deeper expressions, so that its callers may recurse freely.
const MAX_DEPTH: usize = 64;

/// An expression, or a part of one.
///
/// Equality ignores spacing, comments, the style of quotes, parentheses, and the names of macros'
/// variables.
#[derive(Clone, Debug)]
pub struct Term {
    pub form: Form,
    pub span: Span,
}

/// What kind of expression a [`Term`] is, with its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// A bool, number or string.
    Literal(Key),
    Null,
    Bytes(Arc<[u8]>),
    /// `self`, `oldSelf`, a type, or a function's namespace such as `optional`.
    Name(Arc<str>),
    /// A macro's variable, by its position among those of all enclosing macros, outermost first.
    Variable(usize),
    /// `of.name`, `of.?name` or `has(of.name)`. The name is the property's: `a-b`, not
    /// `a__dash__b`.
    Select {
        of: Box<Term>,
        name: Arc<str>,
        access: Access,
    },
    /// A function, a method with its receiver first, or an operator: `==`, `!`, `in`, `[]`, `[?]`,
    /// `?:`…
    Call {
        name: Arc<str>,
        args: Vec<Term>,
    },
    /// `a && b && c`
    And(Vec<Term>),
    /// `a || b || c`
    Or(Vec<Term>),
    /// A macro such as `range.all(x, body)`. `variables` is how many variables it declares.
    Macro {
        name: Arc<str>,
        range: Box<Term>,
        variables: usize,
        body: Vec<Term>,
    },
    /// A list literal. An optional item, `?x`, is a call of `?`.
    List(Vec<Term>),
    /// A map literal, with each key followed by its value. A message literal, `a.B{c: 1}`, is a
    /// call of its name on a map.
    Map(Vec<Term>),
}

impl Term {
    /// Parses an expression with the syntax of the newest release, and checks no types.
    ///
    /// Returns `None` if the expression is malformed or very deep.
    pub fn parse(source: &str) -> Option<Self> {
        let dialect = Dialect::Kubernetes(KubeVersion::NEWEST);
        let tree = syntax::parse_as_written(source, dialect).ok()?;
        if tree.depth > MAX_DEPTH {
            return None;
        }
        let mut builder = TermBuilder {
            tree: &tree,
            variables: Vec::new(),
        };
        Some(builder.term(tree.root))
    }

    /// Returns the terms directly under this one, in written order.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &Self> {
        let (first, rest): (Option<&Self>, &[Self]) = match &self.form {
            Form::Literal(_) | Form::Null | Form::Bytes(_) | Form::Name(_) | Form::Variable(_) => {
                (None, &[])
            }
            Form::Select { of, .. } => (Some(of), &[]),
            Form::Macro { range, body, .. } => (Some(range), body),
            Form::Call { args: terms, .. }
            | Form::And(terms)
            | Form::Or(terms)
            | Form::List(terms)
            | Form::Map(terms) => (None, terms),
        };
        first.into_iter().chain(rest)
    }

    /// Returns this term and all those under it, each before its operands.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let term = pending.pop()?;
            pending.extend(term.operands().rev());
            Some(term)
        })
    }

    /// Returns the arguments if this term calls the given function, method or operator.
    pub fn call_of(&self, function: &str) -> Option<&[Self]> {
        match &self.form {
            Form::Call { name, args } if &**name == function => Some(args),
            _ => None,
        }
    }

    pub fn is_name(&self, wanted: &str) -> bool {
        matches!(&self.form, Form::Name(name) if &**name == wanted)
    }

    /// Whether a declared variable, such as `oldSelf`, appears anywhere in the term.
    pub fn uses(&self, variable: &str) -> bool {
        self.walk().any(|term| term.is_name(variable))
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        self.form == other.form
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.form.hash(state);
    }
}

/// Turns a syntax tree with unexpanded macros into terms.
struct TermBuilder<'t> {
    tree: &'t Tree,
    /// The variables of the macros around the current node, outermost first.
    variables: Vec<&'t str>,
}

/// The arguments of `range.all(x, body)`, or of another macro.
struct MacroArguments<'t> {
    range: ExprId,
    variables: Vec<&'t str>,
    body: &'t [ExprId],
}

impl<'t> TermBuilder<'t> {
    fn term(&mut self, id: ExprId) -> Term {
        let span = self.tree.span(id);
        let form = match self.tree.expr(id) {
            Expr::Literal(value) => literal(value),
            Expr::Name(name) => self.name(name),
            Expr::Select(select) => Form::Select {
                of: Box::new(self.term(select.operand)),
                name: unescape(&select.field).into(),
                access: select.access,
            },
            Expr::Call(call) => self.call(call),
            Expr::Logic { operator, operands } => match operator {
                LogicOperator::And => Form::And(self.terms(operands)),
                LogicOperator::Or => Form::Or(self.terms(operands)),
            },
            Expr::List(items) => Form::List(items.iter().map(|item| self.item(*item)).collect()),
            Expr::Map(entries) => {
                let mut keys_and_values = Vec::new();
                for entry in entries {
                    keys_and_values.push(self.term(entry.key));
                    keys_and_values.push(self.item(entry.item));
                }
                Form::Map(keys_and_values)
            }
            Expr::Message(message) => self.message(message, span),
            // Only the checker and the expansion of macros make these, and neither has run.
            Expr::Variable(_) | Expr::TypeName(_) | Expr::Comprehension(_) => Form::Null,
        };
        Term { form, span }
    }

    fn terms(&mut self, ids: &[ExprId]) -> Vec<Term> {
        ids.iter().map(|&id| self.term(id)).collect()
    }

    fn name(&self, name: &Arc<str>) -> Form {
        match self
            .variables
            .iter()
            .rposition(|variable| *variable == &**name)
        {
            Some(position) => Form::Variable(position),
            None => Form::Name(name.clone()),
        }
    }

    fn item(&mut self, item: LiteralItem) -> Term {
        let value = self.term(item.value);
        if !item.is_optional {
            return value;
        }
        Term {
            span: value.span,
            form: Form::Call {
                name: "?".into(),
                args: vec![value],
            },
        }
    }

    fn message(&mut self, message: &Message, span: Span) -> Form {
        let mut keys_and_values = Vec::new();
        for field in &message.fields {
            let form = Form::Literal(Key::String(field.name.clone()));
            keys_and_values.push(Term { form, span });
            keys_and_values.push(self.item(field.item));
        }
        let form = Form::Map(keys_and_values);
        Form::Call {
            name: message.name.as_str().into(),
            args: vec![Term { form, span }],
        }
    }

    fn call(&mut self, call: &'t Call) -> Form {
        let name = call.name.clone();
        let Some(arguments) = self.macro_arguments(call) else {
            let args = self.terms(&call.args);
            return Form::Call { name, args };
        };
        let range = Box::new(self.term(arguments.range));
        let outer_variables = self.variables.len();
        self.variables.extend(&arguments.variables);
        let body = self.terms(arguments.body);
        self.variables.truncate(outer_variables);
        Form::Macro {
            name,
            range,
            variables: arguments.variables.len(),
            body,
        }
    }

    /// Splits up the call's arguments if it is a well-formed call of a macro.
    fn macro_arguments(&self, call: &'t Call) -> Option<MacroArguments<'t>> {
        let range = call.receiver()?;
        let args = call.args.get(1..)?;
        let definition = syntax::find_macro(&call.name, args.len())?;
        let (variable_ids, body) = args.split_at_checked(definition.variable_count)?;
        let mut variables = Vec::new();
        for &id in variable_ids {
            let Expr::Name(name) = self.tree.expr(id) else {
                return None;
            };
            variables.push(&**name);
        }
        Some(MacroArguments {
            range,
            variables,
            body,
        })
    }
}

fn literal(value: &Value) -> Form {
    Form::Literal(match value {
        Value::Bool(value) => Key::Bool(*value),
        Value::Int(value) => Key::Int(*value),
        Value::Uint(value) => Key::Uint(*value),
        Value::Double(value) => Key::Double(value.to_bits()),
        Value::String(text) => Key::String(text.clone()),
        Value::Bytes(bytes) => return Form::Bytes(bytes.clone()),
        _ => return Form::Null,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(left: &str, right: &str) -> bool {
        Term::parse(left).unwrap() == Term::parse(right).unwrap()
    }

    #[test]
    fn spelling_makes_no_difference() {
        assert!(same("self.a == 'x' // why", "(self.a)==\"x\""));
        assert!(same(
            "self.all(a, a.exists(b, a == b))",
            "self.all(x, x.exists(y, x == y))"
        ));
        assert!(same(
            "self.__namespace__.size() > 0",
            "size(self.namespace) > 0"
        ));
        assert!(!same(
            "self.all(a, a.exists(b, a < b))",
            "self.all(b, b.exists(a, a < b))"
        ));
        assert!(!same("self.a == 'x y'", "self.a == 'xy'"));
        assert!(!same("has(self.a)", "self.a"));
    }

    #[test]
    fn walks_in_written_order_with_spans() {
        let source = "has(self.a) && self.b.all(x, x > 1)";
        let term = Term::parse(source).unwrap();
        let texts: Vec<_> = term.walk().map(|term| &source[term.span.range()]).collect();
        let all = "self.b.all(x, x > 1)";
        assert_eq!(
            texts,
            [
                source,
                "has(self.a)",
                "self",
                all,
                "self.b",
                "self",
                "x > 1",
                "x",
                "1"
            ]
        );
        assert!(
            !Term::parse("self.all(oldSelf, oldSelf > 'oldSelf')")
                .unwrap()
                .uses("oldSelf")
        );
    }

    #[test]
    fn offers_nothing_malformed_or_very_deep() {
        assert!(Term::parse("self.a ==").is_none());
        assert!(Term::parse(&format!("self{}", ".a".repeat(MAX_DEPTH))).is_none());
    }
}
