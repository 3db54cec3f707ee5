//! Runs the loops that macros expand to, as cel-go's `evalFold` does.

use super::Evaluator;
use crate::error::EvalError;
use crate::syntax::{ACCUMULATOR, Comprehension};
use crate::value::{EvalResult, Value};
use crdvet_base::limits::STEPS;

impl Evaluator<'_> {
    pub(super) fn eval_comprehension(&mut self, comprehension: &Comprehension) -> EvalResult {
        let range = self.eval(comprehension.range)?;
        let initial = self.eval(comprehension.initial)?;

        let accumulator_slot = self.variables.len();
        let outer_collection_slot = self.collection_slot.take();
        if &*comprehension.accumulator == ACCUMULATOR
            && matches!(initial, Value::List(_) | Value::Map(_))
        {
            self.collection_slot = Some(accumulator_slot);
        }
        self.variables.push(Ok(initial));

        // The scope is restored after a failure too, because `&&` or `||` may carry on from it.
        let iterated = self.iterate_range(comprehension, &range);
        self.variables.truncate(accumulator_slot + 1);
        let result = iterated.and_then(|()| self.eval(comprehension.result));
        self.variables.truncate(accumulator_slot);
        self.collection_slot = outer_collection_slot;
        result
    }

    fn iterate_range(
        &mut self,
        comprehension: &Comprehension,
        range: &Value,
    ) -> Result<(), EvalError> {
        match range {
            Value::List(list) if comprehension.variables.len() == 2 => {
                let indexes = (0_i64..).map(Value::Int);
                self.iterate(comprehension, indexes.zip(list.items()))
            }
            Value::List(list) => {
                // The only variable gets the item, and the pair's second half goes unused.
                let items = list.items().iter().map(|item| (item.clone(), item));
                self.iterate(comprehension, items)
            }
            Value::Map(map) if map.has_possible_keys() => Err(EvalError::Unknown),
            Value::Map(map) => self.iterate(comprehension, map.iter()),
            other => {
                let text = self.excerpt(comprehension.range);
                Err(EvalError::new(format!(
                    "`{text}` is {other}, not a list or a map"
                )))
            }
        }
    }

    /// Runs the step for each pair of values of the first and second loop variable. The
    /// accumulator must be the last variable in scope.
    fn iterate<'v>(
        &mut self,
        comprehension: &Comprehension,
        pairs: impl Iterator<Item = (Value, &'v Value)>,
    ) -> Result<(), EvalError> {
        let accumulator_slot = self.variables.len() - 1;
        let live_items_before = self.live_items;
        for (first, second) in pairs {
            self.iterations += 1;
            self.variables.truncate(accumulator_slot + 1);
            if !comprehension.variables.is_empty() {
                self.variables.push(first.read());
            }
            if comprehension.variables.len() == 2 {
                self.variables.push(second.read());
            }
            if !self.eval_condition(comprehension.condition)? {
                break;
            }

            let accumulated = self.eval(comprehension.step);
            let is_too_costly = matches!(accumulated, Err(EvalError::TooCostly));
            // Of the lists that this iteration built, only those in the accumulator stay in memory.
            let kept_items = accumulated.as_ref().map_or(0, Value::weight);
            self.live_items = self
                .live_items
                .min(live_items_before.saturating_add(kept_items));
            if let Some(accumulator) = self.variables.get_mut(accumulator_slot) {
                *accumulator = accumulated;
            }
            if is_too_costly || self.iterations > STEPS as u64 {
                return Err(EvalError::TooCostly);
            }
        }
        Ok(())
    }
}
