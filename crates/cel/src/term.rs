//! An expression as it was written, for checks that reason about a rule instead of running it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Dialect;
use super::error::Span;
use super::escape::unescape;
use super::syntax::{self, Access, Call, Expr, Id, Item, Tree};
use super::value::{Key, Value};
use crdvet_base::kube::KubeVersion;

/// Deeper expressions are not offered, so that callers may recurse freely.
const DEEPEST: usize = 64;

/// Two terms are equal whatever their spacing, comments, quotes, brackets and names of macro variables.
#[derive(Clone, Debug)]
pub struct Term {
    pub form: Form,
    pub span: Span,
}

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
    /// `of.name`, `of.?name` or `has(of.name)`. The name is the property's: `a-b`, not `a__dash__b`.
    Select {
        of: Box<Term>,
        name: Arc<str>,
        access: Access,
    },
    /// A function, a method with its receiver first, or an operator: `==`, `!`, `in`, `[]`, `[?]`, `?:`…
    Call {
        name: Arc<str>,
        args: Vec<Term>,
    },
    /// `a && b && c`
    And(Vec<Term>),
    /// `a || b || c`
    Or(Vec<Term>),
    /// `range.all(x, body)`, with that many variables.
    Macro {
        name: Arc<str>,
        range: Box<Term>,
        variables: usize,
        body: Vec<Term>,
    },
    /// An optional item, `?x`, is a call of `?`.
    List(Vec<Term>),
    /// Each key, then its value. A message, `a.B{c: 1}`, is a call of its name on a map.
    Map(Vec<Term>),
}

impl Term {
    /// Reads the syntax of the newest release, with no check of types. None if it is malformed or very deep.
    pub fn parse(source: &str) -> Option<Self> {
        let tree =
            syntax::parse_as_written(source, Dialect::Kubernetes(KubeVersion::NEWEST)).ok()?;
        (tree.depth <= DEEPEST).then(|| {
            Reader {
                tree: &tree,
                variables: Vec::new(),
            }
            .term(tree.root)
        })
    }

    /// The terms directly under this one, in written order.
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

    /// This term and all those under it, each before its operands.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            pending
                .pop()
                .inspect(|term| pending.extend(term.operands().rev()))
        })
    }

    /// The arguments, if this is a call of that function, method or operator.
    pub fn call_of(&self, function: &str) -> Option<&[Self]> {
        match &self.form {
            Form::Call { name, args } if &**name == function => Some(args),
            _ => None,
        }
    }

    pub fn is_name(&self, wanted: &str) -> bool {
        matches!(&self.form, Form::Name(name) if &**name == wanted)
    }

    /// Whether `self` or `oldSelf` appears anywhere in it.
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

struct Reader<'t> {
    tree: &'t Tree,
    /// Those of the enclosing macros.
    variables: Vec<&'t str>,
}

impl<'t> Reader<'t> {
    fn term(&mut self, id: Id) -> Term {
        let span = self.tree.span(id);
        let form = match self.tree.expr(id) {
            Expr::Literal(value) => literal(value),
            Expr::Name(name) => {
                let position = self
                    .variables
                    .iter()
                    .rposition(|variable| *variable == &**name);
                position.map_or_else(|| Form::Name(name.clone()), Form::Variable)
            }
            Expr::Select(select) => Form::Select {
                of: Box::new(self.term(select.operand)),
                name: unescape(&select.field).into(),
                access: select.access,
            },
            Expr::Call(call) => self.call(call),
            Expr::Logic {
                decided_by: false,
                terms,
            } => Form::And(self.terms(terms)),
            Expr::Logic {
                decided_by: true,
                terms,
            } => Form::Or(self.terms(terms)),
            Expr::List(items) => Form::List(items.iter().map(|item| self.item(*item)).collect()),
            Expr::Map(entries) => Form::Map(
                entries
                    .iter()
                    .flat_map(|(key, item)| [self.term(*key), self.item(*item)])
                    .collect(),
            ),
            Expr::Message(message) => {
                let key = |name: &Arc<str>| Term {
                    form: Form::Literal(Key::String(name.clone())),
                    span,
                };
                let fields = message
                    .fields
                    .iter()
                    .flat_map(|(name, item)| [key(name), self.item(*item)]);
                let fields = Term {
                    form: Form::Map(fields.collect()),
                    span,
                };
                Form::Call {
                    name: message.name.as_str().into(),
                    args: vec![fields],
                }
            }
            // Only the checker and the expansion of macros make these.
            Expr::Variable(_) | Expr::TypeName(_) | Expr::Loop(_) => Form::Null,
        };
        Term { form, span }
    }

    fn terms(&mut self, ids: &[Id]) -> Vec<Term> {
        ids.iter().map(|&id| self.term(id)).collect()
    }

    fn item(&mut self, item: Item) -> Term {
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

    fn call(&mut self, call: &Call) -> Form {
        let name = call.name.clone();
        let Some((range, variables, body)) = self.macro_parts(call) else {
            return Form::Call {
                name,
                args: self.terms(&call.args),
            };
        };
        let (range, outer) = (Box::new(self.term(range)), self.variables.len());
        self.variables.extend(&variables);
        let body = self.terms(body);
        self.variables.truncate(outer);
        Form::Macro {
            name,
            range,
            variables: variables.len(),
            body,
        }
    }

    fn macro_parts<'c>(&self, call: &'c Call) -> Option<(Id, Vec<&'t str>, &'c [Id])> {
        let (range, rest) = call.args.split_first().filter(|_| call.is_method)?;
        let (names, body) =
            rest.split_at_checked(syntax::find_macro(&call.name, rest.len())?.variables)?;
        let name = |&id| {
            if let Expr::Name(name) = self.tree.expr(id) {
                Some(&**name)
            } else {
                None
            }
        };
        Some((*range, names.iter().map(name).collect::<Option<_>>()?, body))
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
        assert!(Term::parse(&format!("self{}", ".a".repeat(DEEPEST))).is_none());
    }
}
