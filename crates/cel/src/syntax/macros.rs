//! Macros, expanded into loops.

use std::sync::Arc;

use super::parser::Parser;
use super::{ACCUMULATOR, Access, Expr, Id, Item, Loop};
use crate::error::{CompileError, Compiled, Mistake, Span};
use crate::value::Value;
use crdvet_base::kube::Feature;

#[derive(Clone, Copy)]
enum Expansion {
    Quantifier { decided_by: bool },
    ExactlyOne,
    Filter,
    ToList,
    ToMap,
    ToMapEntries,
    OptionalMap { wraps: bool },
    SortBy,
}

/// One way to call a macro.
pub struct Macro {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// How many of the parameters name a new variable.
    pub variables: usize,
    needs: Option<Feature>,
    expansion: Expansion,
}

const fn one(
    name: &'static str,
    parameters: &'static [&'static str],
    expansion: Expansion,
) -> Macro {
    Macro {
        name,
        parameters,
        variables: 1,
        needs: None,
        expansion,
    }
}

const fn two(
    name: &'static str,
    parameters: &'static [&'static str],
    expansion: Expansion,
) -> Macro {
    Macro {
        name,
        parameters,
        variables: 2,
        needs: Some(Feature::TwoVariableMacros),
        expansion,
    }
}

impl Macro {
    const fn since(self, feature: Feature) -> Self {
        Self {
            needs: Some(feature),
            ..self
        }
    }
}

pub const MACROS: [Macro; 19] = [
    one(
        "all",
        &["x", "condition"],
        Expansion::Quantifier { decided_by: false },
    ),
    two(
        "all",
        &["key", "value", "condition"],
        Expansion::Quantifier { decided_by: false },
    ),
    one(
        "exists",
        &["x", "condition"],
        Expansion::Quantifier { decided_by: true },
    ),
    two(
        "exists",
        &["key", "value", "condition"],
        Expansion::Quantifier { decided_by: true },
    ),
    one("exists_one", &["x", "condition"], Expansion::ExactlyOne),
    two(
        "exists_one",
        &["key", "value", "condition"],
        Expansion::ExactlyOne,
    ),
    two(
        "existsOne",
        &["key", "value", "condition"],
        Expansion::ExactlyOne,
    ),
    one("filter", &["x", "condition"], Expansion::Filter),
    one("map", &["x", "result"], Expansion::ToList),
    one("map", &["x", "condition", "result"], Expansion::ToList),
    two(
        "transformList",
        &["key", "value", "result"],
        Expansion::ToList,
    ),
    two(
        "transformList",
        &["key", "value", "condition", "result"],
        Expansion::ToList,
    ),
    two(
        "transformMap",
        &["key", "value", "result"],
        Expansion::ToMap,
    ),
    two(
        "transformMap",
        &["key", "value", "condition", "result"],
        Expansion::ToMap,
    ),
    two(
        "transformMapEntry",
        &["key", "value", "entries"],
        Expansion::ToMapEntries,
    ),
    two(
        "transformMapEntry",
        &["key", "value", "condition", "entries"],
        Expansion::ToMapEntries,
    ),
    one(
        "optMap",
        &["x", "result"],
        Expansion::OptionalMap { wraps: true },
    )
    .since(Feature::Optionals),
    one(
        "optFlatMap",
        &["x", "optional"],
        Expansion::OptionalMap { wraps: false },
    )
    .since(Feature::Optionals),
    one("sortBy", &["x", "key"], Expansion::SortBy).since(Feature::ListsExtension),
];

/// The macro that a method call with that many arguments is.
pub fn find_macro(name: &str, arguments: usize) -> Option<&'static Macro> {
    MACROS
        .iter()
        .find(|it| it.name == name && it.parameters.len() == arguments)
}

impl Parser<'_> {
    pub fn expand_has(&mut self, argument: Id, span: Span) -> Compiled<Id> {
        let Some(node) = self.tree.nodes.get_mut(argument) else {
            return Ok(argument);
        };
        let help = match &mut node.expr {
            Expr::Select(select) if select.access != Access::Optional => {
                select.access = Access::Test;
                node.span = span;
                return Ok(argument);
            }
            Expr::Select(_) => "drop the last `?`",
            Expr::Call(call) if &*call.name == "[]" => {
                "to test for a key of a map, write `key in map`"
            }
            _ => "write it as `has(self.name)`",
        };
        Err(CompileError::new(
            Mistake::Syntax,
            node.span,
            "`has` needs a field of something",
        )
        .help(help))
    }

    /// Expands a method call, whose receiver is the first of `args`, if it is a macro.
    pub fn expand_macro(
        &mut self,
        name_span: Span,
        args: &[Id],
        span: Span,
    ) -> Compiled<Option<Id>> {
        let name = self.text(name_span);
        let found = find_macro(name, args.len().saturating_sub(1)).filter(|_| self.expands_macros);
        let (Some(found), &[range, ref between @ .., last]) = (found, args) else {
            return Ok(None);
        };
        if let Some(feature) = found.needs {
            self.dialect.require(
                feature,
                name_span,
                &format!("`{name}({})`", found.parameters.join(", ")),
            )?;
        }
        if matches!(found.expansion, Expansion::OptionalMap { .. })
            && !self.dialect.has(Feature::OptionalMapOfAnything)
            && self.has_open_type(range)
        {
            let what = format!("`{name}` after a macro, `[]`, `{{}}` or `optional.none()`");
            return Err(CompileError::too_new(
                name_span,
                &what,
                Feature::OptionalMapOfAnything,
            ));
        }
        let Some((names, filter)) = between.split_at_checked(found.variables) else {
            return Ok(None);
        };
        let variables = self.variables(found, names)?;
        let mut builder = Builder {
            parser: self,
            name_span,
            span,
        };
        Ok(builder.expand(
            found.expansion,
            range,
            variables,
            filter.first().copied(),
            last,
        ))
    }

    /// Whether some part of the node has a type to infer, which older servers cannot do twice.
    fn has_open_type(&self, id: Id) -> bool {
        let start = self.tree.span(id).start;
        let mut parts = self
            .tree
            .nodes
            .iter()
            .take(id + 1)
            .rev()
            .take_while(|node| node.span.start >= start);
        parts.any(|node| match &node.expr {
            Expr::List(items) => items.is_empty(),
            Expr::Map(entries) => entries.is_empty(),
            Expr::Call(call) => &*call.name == "none",
            _ => false,
        })
    }

    fn variables(&self, found: &Macro, args: &[Id]) -> Compiled<Vec<Arc<str>>> {
        let mut names = Vec::new();
        for &id in args {
            let message = match self.tree.expr(id) {
                Expr::Name(name) if &**name == "__result__" => {
                    "`__result__` is reserved for macros".into()
                }
                Expr::Name(name) if names.contains(name) => {
                    format!("both variables are named `{name}`")
                }
                Expr::Name(name) => {
                    names.push(name.clone());
                    continue;
                }
                _ => format!("`{}` needs the name of a new variable here", found.name),
            };
            let help = format!("write `{}({})`", found.name, found.parameters.join(", "));
            return Err(CompileError::new(Mistake::Syntax, self.tree.span(id), message).help(help));
        }
        Ok(names)
    }
}

/// Makes the nodes of one expansion. They all take the place of the macro's call.
struct Builder<'p, 's> {
    parser: &'p mut Parser<'s>,
    name_span: Span,
    span: Span,
}

impl Builder<'_, '_> {
    fn node(&mut self, expr: Expr) -> Id {
        self.parser.push(expr, self.span)
    }

    fn literal(&mut self, value: impl Into<Value>) -> Id {
        self.node(Expr::Literal(value.into()))
    }

    fn name(&mut self, name: &str) -> Id {
        self.node(Expr::Name(name.into()))
    }

    fn function(&mut self, name: &str, args: &[Id]) -> Id {
        self.parser
            .call(name, self.name_span, false, args.to_vec(), self.span)
    }

    fn method(&mut self, name: &str, args: &[Id]) -> Id {
        self.parser
            .call(name, self.name_span, true, args.to_vec(), self.span)
    }

    /// `last` is the macro's last argument, and `filter` the condition before it. It needs a variable.
    fn expand(
        &mut self,
        expansion: Expansion,
        range: Id,
        variables: Vec<Arc<str>>,
        filter: Option<Id>,
        last: Id,
    ) -> Option<Id> {
        let variable = variables.first()?;
        let (so_far, mut result) = (self.name(ACCUMULATOR), self.name(ACCUMULATOR));
        let mut condition = self.literal(true);
        let (start, step, filter) = match expansion {
            Expansion::OptionalMap { wraps } => {
                return Some(self.optional_map(range, variable, last, wraps));
            }
            Expansion::SortBy => return self.sort_by(range, variables, last),
            Expansion::Quantifier { decided_by } => {
                let undecided = self.name(ACCUMULATOR);
                let undecided = if decided_by {
                    self.function("!", &[undecided])
                } else {
                    undecided
                };
                condition = self.function("@unlessFalse", &[undecided]);
                (
                    self.literal(!decided_by),
                    self.node(Expr::Logic {
                        decided_by,
                        terms: vec![so_far, last],
                    }),
                    None,
                )
            }
            Expansion::ExactlyOne => {
                let one = self.literal(1_i64);
                result = self.function("==", &[result, one]);
                (
                    self.literal(0_i64),
                    self.function("+", &[so_far, one]),
                    Some(last),
                )
            }
            Expansion::Filter => {
                let item = self.name(variable);
                (
                    self.node(Expr::List(Vec::new())),
                    self.append(so_far, item),
                    Some(last),
                )
            }
            Expansion::ToList => (
                self.node(Expr::List(Vec::new())),
                self.append(so_far, last),
                filter,
            ),
            Expansion::ToMap => {
                let key = self.name(variable);
                (
                    self.node(Expr::Map(Vec::new())),
                    self.function("@insert", &[so_far, key, last]),
                    filter,
                )
            }
            Expansion::ToMapEntries => (
                self.node(Expr::Map(Vec::new())),
                self.function("@insert", &[so_far, last]),
                filter,
            ),
        };
        let step = filter.map_or(step, |filter| {
            let unchanged = self.name(ACCUMULATOR);
            self.function("?:", &[filter, step, unchanged])
        });
        Some(self.fold(
            variables,
            ACCUMULATOR,
            [range, start, condition, step, result],
        ))
    }

    fn fold(&mut self, variables: Vec<Arc<str>>, accumulator: &str, parts: [Id; 5]) -> Id {
        let ([range, start, condition, step, result], accumulator) = (parts, accumulator.into());
        let fold = Loop {
            range,
            variables,
            accumulator,
            start,
            condition,
            step,
            result,
        };
        self.node(Expr::Loop(Box::new(fold)))
    }

    fn append(&mut self, list: Id, value: Id) -> Id {
        let item = self.node(Expr::List(vec![Item {
            value,
            is_optional: false,
        }]));
        self.function("+", &[list, item])
    }

    fn bind(&mut self, name: &str, start: Id, result: Id) -> Id {
        let (range, condition, step) = (
            self.node(Expr::List(Vec::new())),
            self.literal(false),
            self.name(name),
        );
        self.fold(Vec::new(), name, [range, start, condition, step, result])
    }

    fn optional_map(&mut self, optional: Id, variable: &str, body: Id, wraps: bool) -> Id {
        let (is_present, value) = (
            self.method("hasValue", &[optional]),
            self.method("value", &[optional]),
        );
        let mapped = self.bind(variable, value, body);
        let present = if wraps {
            self.function("optional.of", &[mapped])
        } else {
            mapped
        };
        let absent = self.function("optional.none", &[]);
        self.function("?:", &[is_present, present, absent])
    }

    fn sort_by(&mut self, list: Id, variables: Vec<Arc<str>>, key: Id) -> Option<Id> {
        const INPUT: &str = "@input";
        let (items, range) = (self.name(INPUT), self.name(INPUT));
        let keys = self.expand(Expansion::ToList, range, variables, None, key)?;
        let sorted = self.method("@sortByKeys", &[items, keys]);
        Some(self.bind(INPUT, list, sorted))
    }
}
