//! The table of macros, and the checks on a call of one. `expansion.rs` builds their nodes.

use std::sync::Arc;

use super::expansion::{Expander, Expansion, MacroCall};
use super::parser::Parser;
use super::{Access, Expr, ExprId};
use crate::error::{CompileError, CompileResult, Span};
use crdvet_base::kube::Feature;

/// One way to call a macro. Macros that share a name differ in their number of parameters.
pub struct Macro {
    pub name: &'static str,
    /// The parameters' names, as messages show them.
    parameters: &'static [&'static str],
    /// How many of the first parameters name a new variable.
    pub variable_count: usize,
    required_feature: Option<Feature>,
    expansion: Expansion,
}

/// Every macro that is called as a method, which is all but `has`.
#[rustfmt::skip]
pub const MACROS: [Macro; 19] = [
    one_variable("all", &["x", "condition"], Expansion::All),
    two_variables("all", &["key", "value", "condition"], Expansion::All),
    one_variable("exists", &["x", "condition"], Expansion::Exists),
    two_variables("exists", &["key", "value", "condition"], Expansion::Exists),
    one_variable("exists_one", &["x", "condition"], Expansion::ExistsOne),
    two_variables("exists_one", &["key", "value", "condition"], Expansion::ExistsOne),
    two_variables("existsOne", &["key", "value", "condition"], Expansion::ExistsOne),
    one_variable("filter", &["x", "condition"], Expansion::Filter),
    one_variable("map", &["x", "result"], Expansion::ToList),
    one_variable("map", &["x", "condition", "result"], Expansion::ToList),
    two_variables("transformList", &["key", "value", "result"], Expansion::ToList),
    two_variables("transformList", &["key", "value", "condition", "result"], Expansion::ToList),
    two_variables("transformMap", &["key", "value", "result"], Expansion::ToMap),
    two_variables("transformMap", &["key", "value", "condition", "result"], Expansion::ToMap),
    two_variables("transformMapEntry", &["key", "value", "entries"], Expansion::ToMapEntries),
    two_variables("transformMapEntry", &["key", "value", "condition", "entries"], Expansion::ToMapEntries),
    one_variable("optMap", &["x", "result"], Expansion::OptMap).since(Feature::Optionals),
    one_variable("optFlatMap", &["x", "optional"], Expansion::OptFlatMap).since(Feature::Optionals),
    one_variable("sortBy", &["x", "key"], Expansion::SortBy).since(Feature::ListsExtension),
];

const fn one_variable(
    name: &'static str,
    parameters: &'static [&'static str],
    expansion: Expansion,
) -> Macro {
    Macro {
        name,
        parameters,
        variable_count: 1,
        required_feature: None,
        expansion,
    }
}

const fn two_variables(
    name: &'static str,
    parameters: &'static [&'static str],
    expansion: Expansion,
) -> Macro {
    Macro {
        name,
        parameters,
        variable_count: 2,
        required_feature: Some(Feature::TwoVariableMacros),
        expansion,
    }
}

impl Macro {
    const fn since(mut self, feature: Feature) -> Self {
        self.required_feature = Some(feature);
        self
    }

    /// Returns how the macro is called, for a message: `all(x, condition)`.
    pub fn usage(&self) -> String {
        format!("{}({})", self.name, self.parameters.join(", "))
    }
}

/// Finds the macro with this name and number of arguments, not counting the receiver.
pub fn find_macro(name: &str, argument_count: usize) -> Option<&'static Macro> {
    MACROS
        .iter()
        .find(|definition| definition.name == name && definition.parameters.len() == argument_count)
}

impl Parser<'_> {
    /// Expands `has(a.b)`, by turning its argument into a test for the field.
    pub fn expand_has(&mut self, argument: ExprId, span: Span) -> CompileResult<ExprId> {
        let Some(node) = self.tree.nodes.get_mut(argument) else {
            return Ok(argument);
        };
        if let Expr::Select(select) = &mut node.expr
            && select.access != Access::Optional
        {
            select.access = Access::Test;
            node.span = span;
            return Ok(argument);
        }

        let help = match &node.expr {
            Expr::Select(_) => "drop the last `?`",
            Expr::Call(call) if &*call.name == "[]" => {
                "to test for a key of a map, write `key in map`"
            }
            _ => "write it as `has(self.name)`",
        };
        let message = "`has` needs a field of something";
        Err(CompileError::syntax_error(node.span, message).help(help))
    }

    /// Expands a method call whose receiver is the first of `args`. Returns `None` if the method
    /// is not a macro.
    pub fn expand_macro(
        &mut self,
        name_span: Span,
        args: &[ExprId],
        span: Span,
    ) -> CompileResult<Option<ExprId>> {
        let &[receiver, ref middle @ .., body] = args else {
            return Ok(None);
        };
        let Some(definition) = find_macro(self.text(name_span), args.len() - 1) else {
            return Ok(None);
        };
        self.require_macro(definition, receiver, name_span)?;

        // A macro with an argument between its variables and its body uses that as a filter.
        let Some((variables, filter)) = middle.split_at_checked(definition.variable_count) else {
            return Ok(None);
        };
        let call = MacroCall {
            receiver,
            variables: self.variable_names(definition, variables)?,
            filter: filter.first().copied(),
            body,
        };
        let mut expander = Expander {
            parser: self,
            name_span,
            span,
        };
        Ok(Some(expander.expand(definition.expansion, call)))
    }

    /// Fails if the dialect lacks the macro, or cannot call it on this receiver.
    fn require_macro(
        &self,
        definition: &Macro,
        receiver: ExprId,
        name_span: Span,
    ) -> CompileResult<()> {
        if let Some(feature) = definition.required_feature {
            let what = format!("`{}`", definition.usage());
            self.dialect.require(feature, name_span, &what)?;
        }
        // These two macros use their receiver twice, and older servers cannot infer a type twice.
        let feature = Feature::OptionalMapOfAnything;
        if matches!(
            definition.expansion,
            Expansion::OptMap | Expansion::OptFlatMap
        ) && !self.dialect.has(feature)
            && self.needs_type_inference(receiver)
        {
            let name = definition.name;
            let what = format!("`{name}` after a macro, `[]`, `{{}}` or `optional.none()`");
            return Err(CompileError::too_new(name_span, &what, feature));
        }
        Ok(())
    }

    /// Whether some part of the node has a type that must be inferred, as that of `[]` must.
    fn needs_type_inference(&self, id: ExprId) -> bool {
        // A node's parts lie directly before it in the tree, and start no earlier in the text.
        let start = self.tree.span(id).start;
        let backwards = self.tree.nodes.iter().take(id + 1).rev();
        let mut parts = backwards.take_while(|node| node.span.start >= start);
        parts.any(|node| match &node.expr {
            Expr::List(items) => items.is_empty(),
            Expr::Map(entries) => entries.is_empty(),
            Expr::Call(call) => &*call.name == "none",
            _ => false,
        })
    }

    /// Returns the names of the variables that `args` declare, or fails if one is not allowed.
    fn variable_names(&self, definition: &Macro, args: &[ExprId]) -> CompileResult<Vec<Arc<str>>> {
        let mut names = Vec::new();
        for &id in args {
            let Expr::Name(name) = self.tree.expr(id) else {
                let message = format!(
                    "`{}` needs the name of a new variable here",
                    definition.name
                );
                return Err(self.invalid_variable(definition, id, &message));
            };
            if &**name == "__result__" {
                let message = "`__result__` is reserved for macros";
                return Err(self.invalid_variable(definition, id, message));
            }
            if names.contains(name) {
                let message = format!("both variables are named `{name}`");
                return Err(self.invalid_variable(definition, id, &message));
            }
            names.push(name.clone());
        }
        Ok(names)
    }

    fn invalid_variable(&self, definition: &Macro, id: ExprId, message: &str) -> Box<CompileError> {
        let help = format!("write `{}`", definition.usage());
        CompileError::syntax_error(self.tree.span(id), message).help(help)
    }
}
