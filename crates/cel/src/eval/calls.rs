//! Evaluates calls of functions, methods and operators.

use std::sync::Arc;

use super::Evaluator;
use crate::cost;
use crate::error::EvalError;
use crate::library::{Args, Implementation, PatternFunction, SpecialForm, choose_overload};
use crate::syntax::{Call, Expr, ExprId};
use crate::value::{EvalResult, Value};
use crdvet_base::gostd::regexp::{self, Pattern, PatternError};
use crdvet_base::limits::{CEL_VALUES, STEPS};

/// Copying this many items of a list counts as one iteration of a comprehension.
const COPIED_ITEMS_PER_ITERATION: u64 = 16;

impl Evaluator<'_> {
    pub(super) fn eval_call(&mut self, id: ExprId, call: &Call) -> EvalResult {
        if let Some(overload) = call.overloads.first()
            && let Implementation::Special(form) = overload.implementation
        {
            return self.eval_special_form(id, form, call);
        }

        let mut args = self.spare_args.pop().unwrap_or_default();
        for &arg in &call.args {
            args.values.push(self.eval(arg)?);
        }
        if args.values.iter().any(Value::holds_unknown) && reads_contents(&call.name, &args.values)
        {
            return Err(EvalError::Unknown);
        }

        let overload = choose_overload(call, &args)?;
        // The server turns a constant list after `in` into a set, and looking in that is free.
        // See `maybeOptimizeSetMembership` in cel-go.
        let is_free = &*call.name == "in" && self.program.constant(call.arg(1)).is_some();
        let cost = if is_free {
            0
        } else {
            cost::before_call(overload.price, &args.values)
        };
        self.charge(cost)?;

        let result = match overload.implementation {
            Implementation::Plain(function) => function(&mut args)?,
            Implementation::Pattern(function) => self.call_with_pattern(call, &args, function)?,
            Implementation::Format(format) => Value::Format(format),
            Implementation::Special(form) => self.eval_special_form(id, form, call)?,
        };
        args.values.clear();
        self.spare_args.push(args);

        self.charge(cost::after_call(overload.price, &result))?;
        if let Value::List(list) = &result {
            self.count_new_list(call, list.items().len() as u64)?;
        }
        result.within_limits()
    }

    /// Counts a list that a call returned against crdvet's limits on memory and time.
    ///
    /// The server joins lists without copying them and charges almost nothing for it, so the cost
    /// limit does not bound the copies that are made here.
    fn count_new_list(&mut self, call: &Call, length: u64) -> Result<(), EvalError> {
        let grew_in_place = matches!(
            self.program.tree.expr(call.arg(0)),
            Expr::Variable(slot) if self.collection_slot == Some(*slot)
        );
        if !grew_in_place {
            self.live_items += length;
            self.iterations += length / COPIED_ITEMS_PER_ITERATION;
        }
        if self.live_items > CEL_VALUES || self.iterations > STEPS as u64 {
            return Err(EvalError::TooCostly);
        }
        Ok(())
    }

    /// Calls a function whose arguments start with a text and a pattern.
    fn call_with_pattern(
        &mut self,
        call: &Call,
        args: &Args,
        function: PatternFunction,
    ) -> EvalResult {
        let text = args.text(0)?;
        let source = args.text(1)?;
        self.compile_pattern(call, source)
            .and_then(|pattern| function(&pattern, text, args, &mut self.pattern_steps))
            .map_err(|error| {
                let pattern = args.get(1);
                EvalError::new(format!("the pattern {pattern} cannot be used: {error}"))
            })
    }

    fn compile_pattern(&mut self, call: &Call, source: &str) -> Result<Arc<Pattern>, PatternError> {
        if self.pattern_steps > STEPS {
            return Err(regexp::PatternErrorKind::TooSlow.into());
        }
        if self.program.constant(call.arg(1)).is_some() {
            return call.pattern.get_or_init(|| regexp::compile(source)).clone();
        }
        // The server charges by a pattern's length, which says little of the work to compile it.
        let pattern = regexp::compile(source)?;
        self.pattern_steps += pattern.size();
        Ok(pattern)
    }

    /// Evaluates a call that decides for itself which of its arguments are evaluated.
    fn eval_special_form(&mut self, id: ExprId, form: SpecialForm, call: &Call) -> EvalResult {
        match form {
            SpecialForm::Conditional => {
                let condition = self.eval_condition(call.arg(0))?;
                let branch = if condition { call.arg(1) } else { call.arg(2) };
                self.eval_within_attribute(branch)
            }
            SpecialForm::UnlessFalse => {
                let is_false = self.eval_condition(call.arg(0)) == Ok(false);
                self.charge(1)?;
                Ok(Value::Bool(!is_false))
            }
            SpecialForm::Index => self.eval_index(id, call, false),
            SpecialForm::OptionalIndex => self.eval_index(id, call, true),
            SpecialForm::Or | SpecialForm::OrValue => match self.eval(call.arg(0))? {
                Value::Optional(None) => self.eval(call.arg(1)),
                Value::Optional(Some(value)) if form == SpecialForm::OrValue => value.read(),
                other => Ok(other),
            },
        }
    }
}

/// Whether a function's result may depend on the values inside its arguments. If it does not, an
/// unknown value in there does not make the result unknown.
fn reads_contents(function: &str, args: &[Value]) -> bool {
    match (function, args) {
        ("size", [Value::Map(map)]) => map.has_possible_keys(),
        ("size" | "hasValue" | "dyn" | "type" | "optional.of", _) => false,
        ("==" | "!=", [Value::Null, _] | [_, Value::Null]) => false,
        ("value", [Value::Optional(Some(inner))]) => matches!(**inner, Value::Unknown),
        ("in", [key, Value::Map(map)]) => key.holds_unknown() || map.is_possible_key(key),
        // `map` and `filter` collect their results with `+`, which compares items only for sets
        // and keyed lists.
        ("+", [Value::List(left), _]) => !left.is_ordered(),
        _ => true,
    }
}
