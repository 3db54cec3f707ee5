//! Words the type errors about variables, fields and conditions, and says what to write instead.

use std::fmt::Display;

use super::Checker;
use super::call_advice::cel_name_for;
use crate::error::{CompileError, Mistake, Span};
use crate::escape::escape;
use crate::library;
use crate::syntax::{ExprId, Select};
use crate::types::{ObjectType, Type};
use crdvet_base::wording::{Help, closest, code, did_you_mean, is_sure_typo, series};

pub const UNWRAP_HELP: &str =
    "unwrap the optional with `.orValue(…)`, or test it with `.hasValue()`";
/// How many words a field's name that needs escaping may have, for the message to find it.
const MAX_WORDS_IN_NAME: usize = 8;

/// Lists names in backticks, with `last_word` before the last.
pub fn list_names(names: impl Iterator<Item = impl Display>, last_word: &str) -> String {
    series(names.map(code).collect::<Vec<_>>(), last_word)
}

impl Checker<'_> {
    /// The variables that an expression can name, which leaves out the macros' accumulators.
    fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.scope
            .iter()
            .map(|variable| &*variable.name)
            .filter(|name| !name.starts_with('@'))
    }

    pub fn unknown_variable(&self, name: &str, span: Span) -> Box<CompileError> {
        let with_field = self
            .scope
            .iter()
            .find(|variable| has_field(&variable.ty, name));
        let help = if let Some(variable) = with_field {
            did_you_mean(name, &format!("{}.{name}", variable.name))
        } else if let Some(known) =
            closest(name, self.variable_names().chain(["true", "false", "null"]))
        {
            did_you_mean(name, known).sure_if(is_sure_typo(name, known, self.variable_names()))
        } else {
            let variables = list_names(self.variable_names(), "and");
            format!("the variables here are {variables}; for a string, write '{name}'").into()
        };
        CompileError::type_error(span, format!("there is no variable `{name}`")).help(help)
    }

    pub fn unknown_field(&self, object: &ObjectType, select: &Select) -> Box<CompileError> {
        let name = &*select.field;
        if object.has_untyped_field(name) {
            let message = format!("`{name}` has no type in the schema, so a rule cannot read it");
            return CompileError::type_error(select.field_span, message)
                .help("give it, and its items or values, a `type`");
        }
        if let Some(error) = self.unescaped_field(object, select.field_span.start) {
            return error;
        }
        let operand = self.excerpt(select.operand);
        let help = if let Some(known) = closest(name, object.field_names()) {
            did_you_mean(name, known).sure_if(is_sure_typo(name, known, object.field_names()))
        } else if operand.ends_with("metadata") && object.field_names().eq(["generateName", "name"])
        {
            "of a resource's metadata, a rule sees only `name` and `generateName`".into()
        } else if object.field_names().next().is_none() {
            "a rule sees only the fields under `properties`".into()
        } else {
            format!("its fields are {}", list_names(object.field_names(), "and")).into()
        };
        let message = format!("`{operand}` has no field `{name}`");
        CompileError::new(Mistake::UnknownField, select.field_span, message).help(help)
    }

    /// Looks for a field whose name runs on past the end of the identifier at `start`.
    /// `self.max-size` parses as a subtraction, and `self.a.b` as two fields.
    fn unescaped_field(&self, object: &ObjectType, start: usize) -> Option<Box<CompileError>> {
        let rest = &self.source[start..];
        let separators = rest.match_indices(|character: char| {
            !character.is_ascii_alphanumeric() && character != '_'
        });
        let word_ends = separators.map(|(end, _)| end).chain([rest.len()]);
        for end in word_ends.take(MAX_WORDS_IN_NAME) {
            let written = &rest[..end];
            if let Some(escaped) = escape(written)
                && object.field(&escaped).is_some()
            {
                let message = format!("the name `{written}` must be escaped in a rule");
                let help = Help::from(format!("write `{escaped}`")).replacing(written, &escaped);
                return Some(
                    CompileError::type_error(
                        Span {
                            start,
                            end: start + end,
                        },
                        message,
                    )
                    .help(help),
                );
            }
        }
        None
    }

    pub fn has_no_fields(&self, select: &Select, ty: &Type) -> Box<CompileError> {
        let operand = self.excerpt(select.operand);
        let name = &*select.field;
        let method = cel_name_for(name).unwrap_or(name);
        let message = format!(
            "`{operand}` is {}, which has no field `{name}`",
            ty.described()
        );
        let error = CompileError::type_error(select.field_span, message);
        if matches!(ty, Type::List(item) if has_field(item, name)) {
            error.help(format!(
                "reach its items with `{operand}.all(x, x.{name} …)`"
            ))
        } else if library::overloads(method)
            .iter()
            .any(|overload| overload.is_method)
        {
            error.help(did_you_mean(name, &format!("{method}()")))
        } else if operand == "self" {
            error.help("`self` is the value on which the rule is set, not its parent")
        } else {
            error
        }
    }

    pub fn not_a_condition(&self, id: ExprId, ty: &Type) -> Box<CompileError> {
        let ty = self.unifier.finish(ty);
        let message = format!(
            "`{}` is {}, but a bool is needed here",
            self.excerpt(id),
            ty.described()
        );
        let help = match ty {
            Type::Optional(_) => UNWRAP_HELP,
            _ => "compare it with something, or test for a field with `has(…)`",
        };
        CompileError::type_error(self.tree.span(id), message).help(help)
    }

    pub fn not_a_range(&self, id: ExprId, ty: &Type) -> Box<CompileError> {
        let message = format!(
            "`{}` is {}, but a macro needs a list or a map",
            self.excerpt(id),
            ty.described()
        );
        let help = matches!(ty, Type::Optional(_)).then_some(UNWRAP_HELP);
        CompileError::type_error(self.tree.span(id), message).maybe_help(help)
    }
}

fn has_field(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Object(object) if object.field(name).is_some())
}
