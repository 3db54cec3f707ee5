//! Builds the nodes that a macro expands to.
//!
//! Costs depend on the exact nodes, so these mirror cel-go: `makeQuantifier`, `MakeMap` and
//! `MakeFilter` in `parser/macro.go`, `optMap` and `optFlatMap` in `cel/library.go`, and
//! `sortByMacro` in `ext/lists.go`.

use std::sync::Arc;

use super::parser::Parser;
use super::{ACCUMULATOR, Comprehension, Expr, ExprId, LiteralItem, LogicOperator};
use crate::error::Span;
use crate::value::Value;

/// What a macro expands to.
#[derive(Clone, Copy)]
pub(super) enum Expansion {
    All,
    Exists,
    ExistsOne,
    Filter,
    /// `map` and `transformList`.
    ToList,
    /// `transformMap`.
    ToMap,
    /// `transformMapEntry`.
    ToMapEntries,
    OptMap,
    OptFlatMap,
    SortBy,
}

/// The parts of `receiver.macro(variables, filter, body)`.
pub(super) struct MacroCall {
    pub receiver: ExprId,
    pub variables: Vec<Arc<str>>,
    pub filter: Option<ExprId>,
    /// The last argument, which is a condition or a result.
    pub body: ExprId,
}

impl MacroCall {
    #[expect(clippy::indexing_slicing, reason = "every macro declares a variable")]
    fn first_variable(&self) -> &str {
        &self.variables[0]
    }
}

/// Adds the nodes of one expansion. They all get the span of the macro's call, so that errors in
/// them point to text that the author wrote.
pub(super) struct Expander<'p, 's> {
    pub parser: &'p mut Parser<'s>,
    pub name_span: Span,
    pub span: Span,
}

impl Expander<'_, '_> {
    pub fn expand(&mut self, expansion: Expansion, call: MacroCall) -> ExprId {
        // Most macros run `while true`, update the accumulator in each step, and return it.
        let accumulator = self.name(ACCUMULATOR);
        let mut result = self.name(ACCUMULATOR);
        let mut condition = self.literal(true);
        let mut filter = call.filter;
        let initial;
        let mut step;
        match expansion {
            Expansion::OptMap | Expansion::OptFlatMap => {
                return self.optional_map(expansion, &call);
            }
            Expansion::SortBy => return self.sort_by(call),
            Expansion::All => {
                let all_so_far = self.name(ACCUMULATOR);
                condition = self.function("@unlessFalse", &[all_so_far]);
                initial = self.literal(true);
                step = self.logic(LogicOperator::And, accumulator, call.body);
            }
            Expansion::Exists => {
                let any_so_far = self.name(ACCUMULATOR);
                let none_so_far = self.function("!", &[any_so_far]);
                condition = self.function("@unlessFalse", &[none_so_far]);
                initial = self.literal(false);
                step = self.logic(LogicOperator::Or, accumulator, call.body);
            }
            Expansion::ExistsOne => {
                let one = self.literal(1_i64);
                result = self.function("==", &[result, one]);
                initial = self.literal(0_i64);
                step = self.function("+", &[accumulator, one]);
                filter = Some(call.body);
            }
            Expansion::Filter => {
                let item = self.name(call.first_variable());
                initial = self.node(Expr::List(Vec::new()));
                step = self.append(accumulator, item);
                filter = Some(call.body);
            }
            Expansion::ToList => {
                initial = self.node(Expr::List(Vec::new()));
                step = self.append(accumulator, call.body);
            }
            Expansion::ToMap => {
                let key = self.name(call.first_variable());
                initial = self.node(Expr::Map(Vec::new()));
                step = self.function("@insert", &[accumulator, key, call.body]);
            }
            Expansion::ToMapEntries => {
                initial = self.node(Expr::Map(Vec::new()));
                step = self.function("@insert", &[accumulator, call.body]);
            }
        }
        if let Some(filter) = filter {
            let unchanged = self.name(ACCUMULATOR);
            step = self.function("?:", &[filter, step, unchanged]);
        }
        self.comprehension(Comprehension {
            range: call.receiver,
            variables: call.variables,
            accumulator: ACCUMULATOR.into(),
            initial,
            condition,
            step,
            result,
        })
    }

    /// Builds `receiver.hasValue() ? body : optional.none()`, in which the variable is bound to
    /// `receiver.value()`. `optMap` also wraps the body in `optional.of`.
    fn optional_map(&mut self, expansion: Expansion, call: &MacroCall) -> ExprId {
        let has_value = self.method("hasValue", &[call.receiver]);
        let value = self.method("value", &[call.receiver]);
        let mut present = self.bind(call.first_variable(), value, call.body);
        if matches!(expansion, Expansion::OptMap) {
            present = self.function("optional.of", &[present]);
        }
        let absent = self.function("optional.none", &[]);
        self.function("?:", &[has_value, present, absent])
    }

    /// Builds `@input.@sortByKeys(@input.map(x, key))`, in which `@input` is bound to the receiver.
    fn sort_by(&mut self, call: MacroCall) -> ExprId {
        const INPUT: &str = "@input";
        let list = call.receiver;
        let items = self.name(INPUT);
        let receiver = self.name(INPUT);
        let keys = self.expand(Expansion::ToList, MacroCall { receiver, ..call });
        let sorted = self.method("@sortByKeys", &[items, keys]);
        self.bind(INPUT, list, sorted)
    }

    /// Builds what amounts to `let name = value in result`. CEL has no node for that, so it is a
    /// comprehension over an empty list, with `name` as its accumulator.
    fn bind(&mut self, name: &str, value: ExprId, result: ExprId) -> ExprId {
        let range = self.node(Expr::List(Vec::new()));
        let condition = self.literal(false);
        let step = self.name(name);
        self.comprehension(Comprehension {
            range,
            variables: Vec::new(),
            accumulator: name.into(),
            initial: value,
            condition,
            step,
            result,
        })
    }

    /// Builds `list + [value]`.
    fn append(&mut self, list: ExprId, value: ExprId) -> ExprId {
        let addition = self.node(Expr::List(vec![LiteralItem::required(value)]));
        self.function("+", &[list, addition])
    }

    fn node(&mut self, expr: Expr) -> ExprId {
        self.parser.push(expr, self.span)
    }

    fn literal(&mut self, value: impl Into<Value>) -> ExprId {
        self.node(Expr::Literal(value.into()))
    }

    fn name(&mut self, name: &str) -> ExprId {
        self.node(Expr::Name(name.into()))
    }

    fn logic(&mut self, operator: LogicOperator, left: ExprId, right: ExprId) -> ExprId {
        let operands = vec![left, right];
        self.node(Expr::Logic { operator, operands })
    }

    fn comprehension(&mut self, comprehension: Comprehension) -> ExprId {
        self.node(Expr::Comprehension(Box::new(comprehension)))
    }

    fn function(&mut self, name: &str, args: &[ExprId]) -> ExprId {
        self.parser
            .push_function(name, self.name_span, args.to_vec(), self.span)
    }

    fn method(&mut self, name: &str, args: &[ExprId]) -> ExprId {
        self.parser
            .push_method(name, self.name_span, args.to_vec(), self.span)
    }
}
