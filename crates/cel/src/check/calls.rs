//! Chooses the overloads of a call.

use super::Checker;
use crate::error::CompileResult;
use crate::library::{self, Availability, Overload};
use crate::syntax::{Call, Expr, ExprId};
use crate::types::Type;
use crdvet_base::kube::Feature;

impl Checker<'_> {
    pub fn check_call(&mut self, id: ExprId, call: &mut Call) -> CompileResult<Type> {
        self.resolve_qualified_function(call);
        let candidates = library::overloads(&call.name);
        if !self.dialect.offers_any(candidates) {
            return Err(self.unknown_function(call, candidates));
        }
        let args = self.check_arguments(call)?;

        let mut result = None;
        for overload in candidates {
            if !self.may_use(overload) {
                continue;
            }
            let Some(ty) = self.result_type(overload, call, &args) else {
                continue;
            };
            call.overloads.push(overload);
            // If overloads with different results fit, the choice is made at run time.
            result = match result {
                Some(earlier) if earlier != ty => Some(Type::Dyn),
                _ => Some(ty),
            };
        }
        result.ok_or_else(|| self.no_overload(id, call, candidates, &args))
    }

    fn check_arguments(&mut self, call: &Call) -> CompileResult<Vec<Type>> {
        let open_before = self.open_format_calls;
        if &*call.name == "format" {
            self.open_format_calls += 1;
        }
        let mut types = Vec::with_capacity(call.args.len());
        for &arg in &call.args {
            types.push(self.check(arg)?);
        }
        self.open_format_calls = open_before;
        Ok(types)
    }

    fn may_use(&self, overload: &Overload) -> bool {
        let compares_mixed_numbers =
            overload.availability == Availability::Since(Feature::MixedNumberComparisons);
        self.dialect.offers(overload) || (self.has_seen_loop && compares_mixed_numbers)
    }

    /// Returns `None` if the overload does not accept the call.
    pub fn result_type(&mut self, overload: &Overload, call: &Call, args: &[Type]) -> Option<Type> {
        if overload.is_method != call.is_method {
            return None;
        }
        self.unifier
            .apply(&overload.parameters, &overload.result, args)
    }

    /// The parser reads `sets.contains(a, b)` as a method of `sets`. This turns it into the
    /// function that it is.
    fn resolve_qualified_function(&self, call: &mut Call) {
        let Some(name) = self.qualified_name(call) else {
            return;
        };
        let overloads = library::overloads(&name);
        // A function of a later release is resolved too, so that the message can name that release.
        if self.dialect.offers_any(overloads)
            || (!overloads.is_empty() && self.has_unknown_receiver(call))
        {
            call.name_span = self.tree.span(call.args.remove(0)).to(call.name_span);
            call.name = name.into();
            call.is_method = false;
        }
    }

    /// Returns `a.b` for the call `a.b(…)`, if `a` is a plain name.
    pub fn qualified_name(&self, call: &Call) -> Option<String> {
        Some(format!("{}.{}", self.receiver_name(call)?, call.name))
    }

    pub fn has_unknown_receiver(&self, call: &Call) -> bool {
        let Some(name) = self.receiver_name(call) else {
            return false;
        };
        self.scope.iter().all(|variable| *variable.name != *name)
    }

    fn receiver_name(&self, call: &Call) -> Option<&str> {
        match self.tree.expr(call.receiver()?) {
            Expr::Name(name) => Some(name),
            _ => None,
        }
    }
}
