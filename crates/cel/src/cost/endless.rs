//! Names the value that makes a cost endless, and says how to do without it.

use super::estimator::Estimator;
use super::{ENDLESS, Price};
use crate::error::Span;
use crate::syntax::{Access, Call, Expr, ExprId};
use crate::types::Type;

/// A value that the server can put no bound on, whatever the schema says.
#[derive(Clone, Copy, Debug)]
pub struct Endless {
    pub span: Span,
    pub remedy: &'static str,
}

const UNWRAP: &str = "test with `has(…)`, and read the field without `?`";
const BUILT_LIST: &str =
    "the items of a list that a rule builds have no size, so work on the schema's own list";

impl Estimator<'_> {
    fn is_endless(&mut self, id: ExprId) -> bool {
        self.max_size(id) >= ENDLESS
    }

    /// Notes why a call's cost is endless, unless an earlier cause is known.
    pub fn blame_call(&mut self, id: ExprId, call: &Call) {
        let program = self.program;
        let mut endless_arg = None;
        for &arg in &call.args {
            // The size of a format or a network is in no price.
            if !matches!(program.type_of(arg), Type::Format | Type::Cidr) && self.is_endless(arg) {
                endless_arg = Some(arg);
                break;
            }
        }
        if let Some(arg) = endless_arg
            && !matches!(
                program.type_of(arg),
                Type::Quantity | Type::Ip | Type::Url | Type::Semver
            )
        {
            self.blame(arg);
        } else if matches!(&*call.name, "==" | "!=") {
            self.note(id, "compare with `compareTo`, or compare the strings");
        } else if *program.type_of(call.arg(0)) == Type::Int {
            self.note(id, "give it a literal number");
        } else {
            self.note(id, BUILT_LIST);
        }
    }

    /// Follows a value of endless size back to where its size was lost.
    pub fn blame(&mut self, id: ExprId) {
        let program = self.program;
        let remedy = match program.tree.expr(id) {
            Expr::Call(call) => {
                if passes_size_on(call)
                    && let Some(&arg) = call.args.iter().find(|&&arg| self.is_endless(arg))
                {
                    return self.blame(arg);
                }
                match &*call.name {
                    "string" | "format" => "build the whole text with one `'…%s'.format([…])`",
                    "charAt" => "use `substring(i, i + 1)`",
                    "orValue" | "value" | "or" | "[?]" => UNWRAP,
                    "[]" | "join" | "min" | "max" => BUILT_LIST,
                    _ => "compare it only with literals, or use a field of the schema in its place",
                }
            }
            Expr::Select(select) if select.access == Access::Optional => UNWRAP,
            Expr::Select(select) => match program.type_of(select.operand) {
                Type::Map(..) => "index the map, as in `map['key']`",
                Type::Object(object) if object.field(&select.field).is_none() => {
                    "spell the keyword as `__name__`"
                }
                _ => "read it through `self`, and not from a value that the rule builds",
            },
            Expr::Comprehension(comprehension)
                if !comprehension.is_binding() && self.is_endless(comprehension.range) =>
            {
                return self.blame(comprehension.range);
            }
            _ => BUILT_LIST,
        };
        self.note(id, remedy);
    }

    fn note(&mut self, id: ExprId, remedy: &'static str) {
        self.endless.get_or_insert(Endless {
            span: self.program.tree.span(id),
            remedy,
        });
    }
}

/// Whether the size of the call's result follows from those of its arguments.
fn passes_size_on(call: &Call) -> bool {
    call.overloads.first().is_some_and(|overload| {
        matches!(
            overload.price,
            Price::Conditional
                | Price::Concatenate
                | Price::JoinLists
                | Price::Rewrite
                | Price::Replace
                | Price::Split
                | Price::Find
        )
    })
}
