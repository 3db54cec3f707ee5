//! Words the type errors about calls and operators, and says what to write instead.

use super::Checker;
use super::advice::{UNWRAP_HELP, list_names};
use crate::error::{CompileError, Mistake};
use crate::library::{self, Availability, Overload};
use crate::syntax::{Call, ExprId, MACROS};
use crate::types::Type;
use crdvet_base::wording::{closest, did_you_mean};

/// Names from other languages, with what CEL has for them.
const FOREIGN_NAMES: [(&[&str], &str); 9] = [
    (&["len", "length", "count"], "size"),
    (&["toLowerCase", "toLower", "lower"], "lowerAscii"),
    (&["toUpperCase", "toUpper", "upper"], "upperAscii"),
    (&["includes"], "contains"),
    (&["hasPrefix"], "startsWith"),
    (&["hasSuffix"], "endsWith"),
    (&["any", "some"], "exists"),
    (&["every", "forEach"], "all"),
    (&["str", "toString"], "string"),
];

pub fn cel_name_for(foreign_name: &str) -> Option<&'static str> {
    let (_, own) = FOREIGN_NAMES
        .iter()
        .find(|(foreign, _)| foreign.contains(&foreign_name))?;
    Some(own)
}

impl Checker<'_> {
    /// The dialect has no function of the call's name. `withheld` are the overloads that other
    /// dialects have.
    pub fn unknown_function(&self, call: &Call, withheld: &[Overload]) -> Box<CompileError> {
        if let Some(error) = withheld
            .iter()
            .find_map(|overload| self.too_new(call, overload))
        {
            return error;
        }
        if let Some(usages) = macro_usages(&call.name) {
            let message = format!("the macro `{}` cannot be called this way", call.name);
            return CompileError::type_error(call.name_span, message)
                .help(format!("write {usages}"));
        }
        let name = match self.qualified_name(call) {
            Some(qualified) if self.has_unknown_receiver(call) => qualified,
            _ => call.name.to_string(),
        };
        let functions =
            library::names().filter(|name| self.dialect.offers_any(library::overloads(name)));
        let known = functions
            .chain(MACROS.iter().map(|known| known.name))
            .chain(["has"]);
        let meant = cel_name_for(&name).or_else(|| closest(&name, known));
        let message = format!("{} offers no function `{name}`", self.dialect.name());
        CompileError::type_error(call.name_span, message)
            .maybe_help(meant.map(|meant| did_you_mean(&name, meant)))
    }

    /// Returns an error if the overload came with a later release of Kubernetes.
    fn too_new(&self, call: &Call, overload: &Overload) -> Option<Box<CompileError>> {
        let Availability::Since(feature) = overload.availability else {
            return None;
        };
        if self.dialect.is_olm() || self.dialect.has(feature) {
            return None;
        }
        if is_operator(&call.name)
            && let [left, right] = overload.parameters.as_slice()
        {
            let what = format!(
                "`{}` between {} and {}",
                call.name,
                left.described(),
                right.described()
            );
            return Some(
                CompileError::too_new(call.name_span, &what, feature)
                    .help("convert one side, as in `double(x)`"),
            );
        }
        Some(CompileError::too_new(
            call.name_span,
            &format!("`{}`", overload.usage()),
            feature,
        ))
    }

    /// The dialect has the function, but none of its overloads accepts these arguments.
    pub fn no_overload(
        &mut self,
        id: ExprId,
        call: &Call,
        candidates: &[Overload],
        args: &[Type],
    ) -> Box<CompileError> {
        for overload in candidates {
            if let Some(error) = self.too_new(call, overload)
                && self.result_type(overload, call, args).is_some()
            {
                return error;
            }
        }
        let args: Vec<Type> = args.iter().map(|ty| self.unifier.finish(ty)).collect();
        if call.is_conditional()
            && let Some(condition) = args.first()
            && !matches!(condition, Type::Bool | Type::Dyn)
        {
            return self.not_a_condition(call.arg(0), condition);
        }

        // A call that a macro expands to is reported under the macro's name, which is what the user
        // wrote.
        let written = call.name_span.excerpt(self.source);
        let mut error = if MACROS.iter().any(|known| known.name == written) {
            let culprit = args
                .iter()
                .rfind(|ty| !matches!(ty, Type::Optional(_)))
                .or(args.first());
            let message = format!(
                "`{written}` cannot work with {}",
                culprit.unwrap_or(&Type::Dyn).described()
            );
            CompileError::type_error(self.tree.span(id), message)
        } else if is_operator(&call.name) {
            CompileError::type_error(
                self.tree.span(id),
                describe_operator_mismatch(&call.name, &args),
            )
        } else {
            let usage = library::usage(&call.name, call.is_method, &args);
            CompileError::type_error(call.name_span, format!("there is no `{usage}`"))
        };
        if args
            .iter()
            .all(|ty| matches!(ty, Type::Bool | Type::Int | Type::String))
        {
            error.mistake = Mistake::ScalarOperands;
        }

        if let Some(help) = help_for_mismatch(&call.name, &args) {
            return error.help(help);
        }
        if written != *call.name || is_operator(&written) {
            return error;
        }
        let offered = candidates
            .iter()
            .filter(|overload| self.dialect.offers(overload));
        error.help(format!(
            "it accepts {}",
            list_names(offered.map(Overload::usage), "or")
        ))
    }
}

/// Returns the ways to call the macro of this name, if there is one.
fn macro_usages(name: &str) -> Option<String> {
    if name == "has" {
        return Some("`has(self.name)`".to_owned());
    }
    let mut usages = Vec::new();
    for known in &MACROS {
        if known.name == name {
            usages.push(format!("list.{}", known.usage()));
        }
    }
    if usages.is_empty() {
        return None;
    }
    Some(list_names(usages.into_iter(), "or"))
}

/// The names that start with `@` are the functions that macros expand to.
fn is_operator(name: &str) -> bool {
    name == "in" || !name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '@')
}

fn describe_operator_mismatch(operator: &str, args: &[Type]) -> String {
    let described: Vec<String> = args.iter().map(Type::described).collect();
    match (operator, described.as_slice()) {
        ("==" | "!=", [left, right]) if left == right => {
            format!("`{operator}` cannot compare objects from two places in the schema")
        }
        ("==" | "!=" | "<" | "<=" | ">" | ">=", [left, right]) => {
            format!("`{operator}` cannot compare {left} with {right}")
        }
        ("?:", [_, then, otherwise]) => {
            format!("the branches of `?:` differ in type: {then} and {otherwise}")
        }
        ("[]" | "[?]", [container, index]) => format!("{container} cannot be indexed by {index}"),
        ("in", [item, container]) => format!("`in` cannot look for {item} in {container}"),
        _ => format!("`{operator}` does not accept {}", described.join(" and ")),
    }
}

fn help_for_mismatch(name: &str, args: &[Type]) -> Option<&'static str> {
    let help = match (name, args) {
        ("contains", [Type::List(_) | Type::Map(..), _]) => "write `item in list`, or `key in map`",
        ("in", [_, Type::String]) => "write `text.contains(part)`",
        ("in", [_, Type::Object(_)]) => "test for a field with `has(self.name)`",
        ("[]" | "[?]", [Type::Object(_), _]) => "read an object's field with a dot: `self.name`",
        ("==" | "!=", [Type::Object(_), Type::Object(_)]) => {
            "compare their fields, or wrap one side in `dyn(…)`"
        }
        ("==" | "!=", _) if args.contains(&Type::Null) => {
            "test whether a field is set with `has(…)`"
        }
        ("or" | "orValue" | "value" | "hasValue", [receiver, ..])
            if !matches!(receiver, Type::Optional(_)) =>
        {
            "read a field as an optional with `self.?name`; `oldSelf` is one only with `optionalOldSelf: true`"
        }
        ("or" | "orValue", _) => return None,
        _ if args.iter().any(|ty| matches!(ty, Type::Optional(_))) => UNWRAP_HELP,
        (_, [_, _]) if is_operator(name) => help_for_operands(name, args)?,
        _ => return None,
    };
    Some(help)
}

fn help_for_operands(operator: &str, operands: &[Type]) -> Option<&'static str> {
    let has_string = operands.contains(&Type::String);
    if operands
        .iter()
        .all(|ty| matches!(ty, Type::Int | Type::Uint | Type::Double))
    {
        Some("convert one side with `double(…)` or `int(…)`")
    } else if has_string && operator == "+" {
        Some("convert the other side with `string(…)`")
    } else if has_string && operands.contains(&Type::Duration) {
        Some("write a duration as `duration('1h')`")
    } else if has_string && operands.contains(&Type::Timestamp) {
        Some("write a time as `timestamp('2025-01-31T12:00:00Z')`")
    } else if operands.contains(&Type::Quantity) {
        Some("use `isLessThan`, `isGreaterThan` or `compareTo` with `quantity('1Gi')`")
    } else {
        None
    }
}
