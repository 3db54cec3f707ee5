//! The evaluator. It walks the syntax tree, and counts cost to the unit as the server does.
//!
//! The counting mirrors `Observe` and `costCall` in cel-go's `interpreter/runtimecost.go`.

mod access;
mod calls;
mod comprehension;
mod literals;

use std::mem;

use crate::error::EvalError;
use crate::library::Args;
use crate::program::Program;
use crate::syntax::{Expr, ExprId, LogicOperator};
use crate::value::{EvalResult, Value};

pub use literals::{build_list, build_map};

/// What one run of a program gave, and what it cost.
#[derive(Debug)]
pub struct Evaluation {
    pub result: Result<Value, EvalError>,
    pub cost: u64,
}

pub fn evaluate(program: &Program, variables: &[Value], cost_limit: u64) -> Evaluation {
    let mut evaluator = Evaluator {
        program,
        variables: variables.iter().map(Value::read).collect(),
        collection_slot: None,
        spare_args: Vec::new(),
        cost: 0,
        cost_limit,
        iterations: 0,
        live_items: 0,
        pattern_steps: 0,
    };
    let result = evaluator.eval(program.tree.root);
    Evaluation {
        result,
        cost: evaluator.cost,
    }
}

struct Evaluator<'p> {
    program: &'p Program,
    /// The variables in scope, by the slot that [`Expr::Variable`] holds.
    ///
    /// A slot can hold an error, because `all` and `exists` keep one in their accumulator until a
    /// later item decides the result without it.
    variables: Vec<EvalResult>,
    /// The slot of the innermost macro's accumulator, if that macro is building a list or a map.
    collection_slot: Option<usize>,
    /// Empty argument lists from calls that have returned. Reusing them saves an allocation for
    /// each call, and every operator is a call.
    spare_args: Vec<Args>,
    /// The cost so far, as the server counts it.
    cost: u64,
    cost_limit: u64,

    // Some work is free on the server, so the cost limit alone does not bound time and memory.
    // The counters below are checked against crdvet's own limits.
    /// The iterations of all comprehensions so far.
    iterations: u64,
    /// The items of the lists that were built and may still be in memory.
    live_items: u64,
    /// The work that compiling and running patterns has taken so far.
    pattern_steps: usize,
}

impl Evaluator<'_> {
    /// Adds to the cost, and fails if that takes it over the limit.
    fn charge(&mut self, cost: u64) -> Result<(), EvalError> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > self.cost_limit {
            return Err(EvalError::TooCostly);
        }
        Ok(())
    }

    /// Takes back a cost that was charged for a step that is free in its context.
    fn refund(&mut self, cost: u64) {
        self.cost = self.cost.saturating_sub(cost);
    }

    /// Returns a node's text, for a message.
    fn excerpt(&self, id: ExprId) -> String {
        self.program.tree.span(id).excerpt(&self.program.source)
    }

    fn eval(&mut self, id: ExprId) -> EvalResult {
        if let Some(constant) = self.program.constant(id) {
            return Ok(constant.clone());
        }
        match self.program.tree.expr(id) {
            Expr::Variable(slot) => self.eval_variable(*slot),
            Expr::Select(select) => self.eval_select(id, select),
            Expr::Call(call) => self.eval_call(id, call),
            Expr::Logic { operator, operands } => self.eval_logic(*operator, operands),
            Expr::List(items) => self.eval_list(items),
            Expr::Map(entries) => self.eval_map(entries),
            Expr::Message(message) => self.eval_message(message),
            Expr::Comprehension(comprehension) => self.eval_comprehension(comprehension),
            // These are not reached. Literals and type names are constants, and the checker has
            // resolved every name.
            Expr::Literal(_) | Expr::Name(_) | Expr::TypeName(_) => {
                Err(EvalError::Missing(self.excerpt(id)))
            }
        }
    }

    fn eval_variable(&mut self, slot: usize) -> EvalResult {
        self.charge(1)?;
        let Some(value) = self.variables.get_mut(slot) else {
            return Err(EvalError::new("a variable has no value"));
        };
        if self.collection_slot == Some(slot) {
            // Each iteration reads the accumulator once and then overwrites it. Moving the value
            // out leaves it with one owner, so it can grow in place.
            return mem::replace(value, Ok(Value::Null));
        }
        value.clone()
    }

    /// Evaluates a node that must give a bool.
    fn eval_condition(&mut self, id: ExprId) -> Result<bool, EvalError> {
        match self.eval(id)? {
            Value::Bool(value) => Ok(value),
            other => {
                let message = format!("`{}` is {other}, not a bool", self.excerpt(id));
                Err(EvalError::new(message))
            }
        }
    }

    /// Evaluates `&&` or `||`. An operand that decides the result does so even if an earlier one
    /// failed, so `error || true` is true.
    fn eval_logic(&mut self, operator: LogicOperator, operands: &[ExprId]) -> EvalResult {
        let deciding_value = operator.deciding_value();
        let mut failure = None;
        for &operand in operands {
            match self.eval_condition(operand) {
                Ok(value) if value == deciding_value => return Ok(Value::Bool(value)),
                Ok(_) => {}
                Err(EvalError::TooCostly) => return Err(EvalError::TooCostly),
                // An unknown operand outranks other failures, since it may decide the result once
                // it is known.
                Err(EvalError::Unknown) => failure = Some(EvalError::Unknown),
                Err(error) => {
                    failure.get_or_insert(error);
                }
            }
        }
        match failure {
            Some(error) => Err(error),
            None => Ok(Value::Bool(!deciding_value)),
        }
    }
}
