//! The wording of type errors, and what to write instead.

use super::{Checker, type_error};
use crate::error::{CompileError, Mistake, Span};
use crate::escape::escape;
use crate::library::{self, Offer, Overload};
use crate::syntax::{Call, Id, MACROS, Select};
use crate::types::{Object, Type};
use crdvet_base::wording::{Help, closest, code, did_you_mean, series};

type Error = Box<CompileError>;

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

fn listed<S: std::fmt::Display>(names: impl Iterator<Item = S>, last_word: &str) -> String {
    series(names.map(code).collect::<Vec<_>>(), last_word)
}

impl Checker<'_> {
    fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.scope
            .iter()
            .map(|(name, _)| &**name)
            .filter(|name| !name.starts_with('@'))
    }

    pub fn unknown_variable(&self, name: &str, span: Span) -> Error {
        let has_field =
            |ty: &Type| matches!(ty, Type::Object(object) if object.field(name).is_some());
        let help = if let Some((holder, _)) = self.scope.iter().find(|(_, ty)| has_field(ty)) {
            did_you_mean(name, &format!("{holder}.{name}"))
        } else if let Some(known) =
            closest(name, self.variable_names().chain(["true", "false", "null"]))
        {
            did_you_mean(name, known)
        } else {
            format!(
                "the variables here are {}; for a string, write '{name}'",
                listed(self.variable_names(), "and")
            )
            .into()
        };
        type_error(span, format!("there is no variable `{name}`")).help(help)
    }

    pub fn unknown_field(&self, object: &Object, select: &Select) -> Error {
        let (holder, name) = (self.excerpt(select.operand), &*select.field);
        if object.has_untyped(name) {
            let message = format!("`{name}` has no type in the schema, so a rule cannot read it");
            return type_error(select.field_span, message)
                .help("give it, and its items or values, a `type`");
        }
        // `self.max-size` reads as a subtraction, and `self.a.b` as two fields.
        let rest = &self.source[select.field_span.start..];
        let is_boundary = |at: &(usize, char)| !at.1.is_ascii_alphanumeric() && at.1 != '_';
        let ends = rest
            .char_indices()
            .filter(is_boundary)
            .map(|(end, _)| end)
            .chain([rest.len()]);
        for end in ends.take(8) {
            if let Some(escaped) =
                escape(&rest[..end]).filter(|escaped| object.field(escaped).is_some())
            {
                let span = Span {
                    start: select.field_span.start,
                    end: select.field_span.start + end,
                };
                let message = format!("the name `{}` must be escaped in a rule", &rest[..end]);
                return type_error(span, message).help(
                    Help::from(format!("write `{escaped}`")).replacing(&rest[..end], &escaped),
                );
            }
        }
        let help = match closest(name, object.names()) {
            Some(known) => did_you_mean(name, known),
            None if holder.ends_with("metadata") && object.field("generateName").is_some() => {
                "of a resource's metadata, a rule sees only `name` and `generateName`".into()
            }
            None if object.names().next().is_none() => {
                "a rule sees only the fields under `properties`".into()
            }
            None => format!("its fields are {}", listed(object.names(), "and")).into(),
        };
        type_error(
            select.field_span,
            format!("`{holder}` has no field `{name}`"),
        )
        .help(help)
    }

    pub fn has_no_fields(&self, select: &Select, ty: &Type) -> Error {
        let (holder, name) = (self.excerpt(select.operand), &*select.field);
        let method = foreign_name(name).unwrap_or(name);
        let help = match ty {
            Type::List(items) if matches!(&**items, Type::Object(item) if item.field(name).is_some()) => {
                Some(format!("reach its items with `{holder}.all(x, x.{name} …)`").into())
            }
            _ if library::overloads(method)
                .iter()
                .any(|overload| overload.is_method) =>
            {
                Some(did_you_mean(name, &format!("{method}()")))
            }
            _ if holder == "self" => {
                Some("`self` is the value on which the rule is set, not its parent".into())
            }
            _ => None,
        };
        let message = format!(
            "`{holder}` is {}, which has no field `{name}`",
            ty.described()
        );
        type_error(select.field_span, message).maybe_help(help)
    }

    pub fn not_a_condition(&self, id: Id, ty: &Type) -> Error {
        let ty = self.unifier.finish(ty);
        let message = format!(
            "`{}` is {}, but a bool is needed here",
            self.excerpt(id),
            ty.described()
        );
        let help = optional_help(&ty)
            .unwrap_or("compare it with something, or test for a field with `has(…)`");
        type_error(self.tree.span(id), message).help(help)
    }

    pub fn not_a_range(&self, id: Id, ty: &Type) -> Error {
        let message = format!(
            "`{}` is {}, but a macro needs a list or a map",
            self.excerpt(id),
            ty.described()
        );
        type_error(self.tree.span(id), message).maybe_help(optional_help(ty))
    }

    /// No overload of the call's name is on offer.
    pub fn unknown_function(&self, call: &Call, withheld: &[Overload]) -> Error {
        if let Some(error) = withheld
            .iter()
            .find_map(|overload| self.too_new(call, overload))
        {
            return error;
        }
        let forms = MACROS.iter().filter(|it| it.name == &*call.name);
        let forms = listed(
            forms.map(|it| format!("list.{}({})", it.name, it.parameters.join(", "))),
            "or",
        );
        if !forms.is_empty() || &*call.name == "has" {
            let forms = if forms.is_empty() {
                "`has(self.name)`"
            } else {
                &forms
            };
            let message = format!("the macro `{}` cannot be called this way", call.name);
            return type_error(call.name_span, message).help(format!("write {forms}"));
        }
        let qualified = self
            .qualified_name(call)
            .filter(|_| self.has_unknown_receiver(call));
        let name = qualified.as_deref().unwrap_or(&call.name);
        let offered = library::names().filter(|name| {
            library::overloads(name)
                .iter()
                .any(|it| self.dialect.offers(it))
        });
        let known = offered
            .chain(MACROS.iter().map(|it| it.name))
            .chain(["has"]);
        let help = foreign_name(name)
            .or_else(|| closest(name, known))
            .map(|meant| did_you_mean(name, meant));
        let message = format!("{} offers no function `{name}`", self.dialect.owner());
        type_error(call.name_span, message).maybe_help(help)
    }

    fn too_new(&self, call: &Call, overload: &Overload) -> Option<Error> {
        let Offer::Since(feature) = overload.offer else {
            return None;
        };
        if self.dialect.is_olm() || self.dialect.has(feature) {
            return None;
        }
        Some(match overload.parameters.as_slice() {
            [left, right] if is_operator(&call.name) => {
                let what = format!(
                    "`{}` between {} and {}",
                    call.name,
                    left.described(),
                    right.described()
                );
                CompileError::too_new(call.name_span, &what, feature)
                    .help("convert one side, as in `double(x)`")
            }
            _ => CompileError::too_new(call.name_span, &format!("`{}`", overload.usage()), feature),
        })
    }

    pub fn no_overload(
        &mut self,
        id: Id,
        call: &Call,
        candidates: &[Overload],
        args: &[Type],
    ) -> Error {
        for overload in candidates {
            if let Some(error) = self.too_new(call, overload)
                && self.apply(overload, call, args).is_some()
            {
                return error;
            }
        }
        let args: Vec<Type> = args.iter().map(|ty| self.unifier.finish(ty)).collect();
        if &*call.name == "?:"
            && let Some(condition) = args.first()
            && !matches!(condition, Type::Bool | Type::Dyn)
        {
            return self.not_a_condition(call.arg(0), condition);
        }
        // What a macro expands to goes by the macro's name.
        let written = call.name_span.excerpt(self.source);
        let (span, message) = if MACROS.iter().any(|it| it.name == written) {
            let last = args
                .iter()
                .rfind(|ty| !matches!(ty, Type::Optional(_)))
                .or(args.first());
            let last = last.unwrap_or(&Type::Dyn);
            (
                self.tree.span(id),
                format!("`{written}` cannot work with {}", last.described()),
            )
        } else if is_operator(&call.name) {
            (self.tree.span(id), operator_mismatch(&call.name, &args))
        } else {
            (
                call.name_span,
                format!(
                    "there is no `{}`",
                    library::usage(&call.name, call.is_method, &args)
                ),
            )
        };
        let usages = candidates
            .iter()
            .filter(|it| self.dialect.offers(it))
            .map(Overload::usage);
        let usages = (written == *call.name && !is_operator(&written))
            .then(|| format!("it accepts {}", listed(usages, "or")));
        let help = mismatch_help(&call.name, &args)
            .map(String::from)
            .or(usages);
        CompileError::new(Mistake::Type, span, message).maybe_help(help)
    }
}

fn foreign_name(name: &str) -> Option<&'static str> {
    FOREIGN_NAMES
        .iter()
        .find(|(foreign, _)| foreign.contains(&name))
        .map(|(_, own)| *own)
}

fn is_operator(name: &str) -> bool {
    name == "in" || !name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '@')
}

fn operator_mismatch(operator: &str, args: &[Type]) -> String {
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
        ("[]" | "[?]", [holder, index]) => format!("{holder} cannot be indexed by {index}"),
        ("in", [item, holder]) => format!("`in` cannot look for {item} in {holder}"),
        _ => format!("`{operator}` does not accept {}", described.join(" and ")),
    }
}

fn optional_help(ty: &Type) -> Option<&'static str> {
    matches!(ty, Type::Optional(_))
        .then_some("unwrap the optional with `.orValue(…)`, or test it with `.hasValue()`")
}

fn mismatch_help(name: &str, args: &[Type]) -> Option<&'static str> {
    let is_number = |ty: &Type| matches!(ty, Type::Int | Type::Uint | Type::Double);
    let has = |ty: &Type| args.contains(ty);
    Some(match (name, args) {
        ("contains", [Type::List(_) | Type::Map(..), _]) => "write `item in list`, or `key in map`",
        ("in", [_, Type::String]) => "write `text.contains(part)`",
        ("in", [_, Type::Object(_)]) => "test for a field with `has(self.name)`",
        ("[]" | "[?]", [Type::Object(_), _]) => "read an object's field with a dot: `self.name`",
        ("==" | "!=", [Type::Object(_), Type::Object(_)]) => {
            "compare their fields, or wrap one side in `dyn(…)`"
        }
        ("==" | "!=", _) if has(&Type::Null) => "test whether a field is set with `has(…)`",
        ("or" | "orValue" | "value" | "hasValue", [receiver, ..])
            if !matches!(receiver, Type::Optional(_)) =>
        {
            "read a field as an optional with `self.?name`; `oldSelf` is one only with `optionalOldSelf: true`"
        }
        ("or" | "orValue", _) => return None,
        _ if args.iter().any(|ty| matches!(ty, Type::Optional(_))) => {
            return args.iter().find_map(optional_help);
        }
        (_, [_, _]) if is_operator(name) => match () {
            () if args.iter().all(is_number) => "convert one side with `double(…)` or `int(…)`",
            () if name == "+" && has(&Type::String) => "convert the other side with `string(…)`",
            () if has(&Type::String) && has(&Type::Duration) => {
                "write a duration as `duration('1h')`"
            }
            () if has(&Type::String) && has(&Type::Timestamp) => {
                "write a time as `timestamp('2025-01-31T12:00:00Z')`"
            }
            () if has(&Type::Quantity) => {
                "use `isLessThan`, `isGreaterThan` or `compareTo` with `quantity('1Gi')`"
            }
            () => return None,
        },
        _ => return None,
    })
}
