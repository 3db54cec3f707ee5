//! Choosing the overloads of a call.

use super::Checker;
use crate::error::Compiled;
use crate::library::{self, Offer, Overload};
use crate::syntax::{Call, Id};
use crate::types::Type;
use crdvet_base::kube::Feature;

impl Checker<'_> {
    pub fn check_call(&mut self, id: Id, call: &mut Call) -> Compiled<Type> {
        self.qualify(call);
        let candidates = library::overloads(&call.name);
        if !candidates
            .iter()
            .any(|overload| self.dialect.offers(overload))
        {
            return Err(self.unknown_function(call, candidates));
        }
        let is_format = usize::from(&*call.name == "format");
        self.open_formats += is_format;
        let mut args = Vec::with_capacity(call.args.len());
        for &arg in &call.args {
            args.push(self.check(arg)?);
        }
        self.open_formats -= is_format;

        let mut result: Option<Type> = None;
        for overload in candidates {
            let is_let_through = self.has_seen_loop
                && overload.offer == Offer::Since(Feature::MixedNumberComparisons);
            if (is_let_through || self.dialect.offers(overload))
                && let Some(ty) = self.apply(overload, call, &args)
            {
                call.overloads.push(overload);
                result = Some(if result.is_none_or(|earlier| earlier == ty) {
                    ty
                } else {
                    Type::Dyn
                });
            }
        }
        result.ok_or_else(|| self.no_overload(id, call, candidates, &args))
    }

    pub fn apply(&mut self, overload: &Overload, call: &Call, args: &[Type]) -> Option<Type> {
        if overload.is_method != call.is_method {
            return None;
        }
        self.unifier
            .apply(&overload.parameters, &overload.result, args)
    }

    /// Turns `sets.contains(a, b)` from a method of `sets` into the function that it is.
    fn qualify(&self, call: &mut Call) {
        let Some(name) = self.qualified_name(call) else {
            return;
        };
        let overloads = library::overloads(&name);
        let is_offered = overloads
            .iter()
            .any(|overload| self.dialect.offers(overload));
        if is_offered || (!overloads.is_empty() && self.has_unknown_receiver(call)) {
            call.name_span = self.tree.span(call.args.remove(0)).to(call.name_span);
            call.name = name.into();
            call.is_method = false;
        }
    }

    pub fn qualified_name(&self, call: &Call) -> Option<String> {
        let receiver = call.args.first().filter(|_| call.is_method)?;
        Some(format!(
            "{}.{}",
            self.dotted_name(self.tree.expr(*receiver), 0)?,
            call.name
        ))
    }

    pub fn has_unknown_receiver(&self, call: &Call) -> bool {
        let receiver = call.args.first().filter(|_| call.is_method);
        let name = receiver.and_then(|&receiver| self.dotted_name(self.tree.expr(receiver), 0));
        name.is_some_and(|name| self.scope.iter().all(|(declared, _)| **declared != name))
    }
}
