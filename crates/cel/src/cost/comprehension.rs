//! The estimated cost of a macro's loop, and the sizes of its variables and its result.

use super::ENDLESS;
use super::estimator::{Estimator, KnownSizes, Variable};
use super::paths::Step;
use super::size::Size;
use crate::syntax::{Comprehension, Expr, ExprId};
use crate::types::Type;
use crdvet_base::kube::Feature;

impl<'a> Estimator<'a> {
    pub fn cost_of_comprehension(&mut self, id: ExprId, comprehension: &Comprehension) -> u64 {
        let outer_scope = self.scope.len();
        let setup_cost = self.cost_of_all([comprehension.range, comprehension.initial]);
        if self.tracks_sizes {
            self.declare_with_sizes(comprehension);
        } else {
            self.declare_without_sizes(comprehension);
        }
        // Older servers price a binding like any other loop.
        let is_binding = self.tracks_sizes && comprehension.is_binding();
        let mut cost_per_iteration = 0;
        if !is_binding {
            cost_per_iteration = self.cost_of_all([comprehension.condition, comprehension.step]);
        }
        self.scope.truncate(outer_scope + 1);
        let fixed_cost = setup_cost.saturating_add(self.cost(comprehension.result));
        self.scope.truncate(outer_scope);
        if is_binding {
            self.copy_sizes(comprehension.result, id);
            return fixed_cost;
        }

        let iterations = self.size_or_endless(comprehension.range);
        if iterations.max >= ENDLESS {
            self.blame(comprehension.range);
        }
        self.set_result_size(id, comprehension, iterations);
        fixed_cost.saturating_add(iterations.max.saturating_mul(cost_per_iteration))
    }

    fn set_result_size(&mut self, id: ExprId, comprehension: &Comprehension, iterations: Size) {
        if !self.tracks_sizes {
            self.set_size(
                id,
                self.has(Feature::CostMacroResultSize).then_some(iterations),
            );
        } else if matches!(
            self.program.tree.expr(comprehension.initial),
            Expr::Literal(_)
        ) {
            // `all` and `exists` start from a literal, and give a scalar.
            self.set_size(id, Some(Size::exactly(1)));
        } else {
            self.set_size(id, Some(iterations));
            self.set_entry_sizes(id, self.entry_sizes(comprehension.step));
        }
    }

    fn declare_without_sizes(&mut self, comprehension: &Comprehension) {
        let accumulator = if comprehension.is_binding() {
            Variable::Named
        } else {
            Variable::Local(KnownSizes::default())
        };
        self.scope.push(accumulator);
        for _ in &comprehension.variables {
            self.scope.push(Variable::RunsOver(comprehension.range));
        }
    }

    fn declare_with_sizes(&mut self, comprehension: &Comprehension) {
        let &Comprehension { range, initial, .. } = comprehension;
        let accumulator = KnownSizes {
            size: self.size(initial),
            entries: self.entry_sizes(initial),
            path: self.known(initial).path,
        };
        self.scope.push(Variable::Local(accumulator));

        let entries = self.entry_sizes(range);
        let is_list = match entries {
            Some(entries) => entries.is_list,
            None => matches!(self.program.type_of(range), Type::List(_)),
        };
        // A single variable gets the items of a list, or the keys of a map.
        let (has_keys, has_values) = match comprehension.variables.len() {
            0 => (false, false),
            1 => (!is_list, is_list),
            _ => (true, true),
        };
        if has_keys {
            let step = if is_list { Step::Other } else { Step::Key };
            self.declare_loop_variable(range, step, entries.map(|entries| entries.keys));
        }
        if has_values {
            self.declare_loop_variable(range, Step::Element, entries.map(|entries| entries.values));
        }
    }

    fn declare_loop_variable(&mut self, range: ExprId, step: Step<'a>, size: Option<Size>) {
        let path = self.path_below(range, step);
        self.scope.push(Variable::Local(KnownSizes {
            path,
            size,
            entries: None,
        }));
    }
}
