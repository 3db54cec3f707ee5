//! The evaluator, which counts cost as the server does.

use std::mem;

use super::Program;
use super::cost::{self, LIST_COST, MAP_COST, MESSAGE_COST};
use super::error::EvalError;
use super::library::{self, Args, Body, Form, Outcome, Search, choose};
use super::syntax::{ACCUMULATOR, Access, Call, Expr, Id, Item, Loop, Message, Select};
use super::value::{ListKind, Map, Value};
use crdvet_base::gostd::regexp;
use crdvet_base::limits::{CEL_VALUES, STEPS};

#[derive(Debug)]
pub struct Evaluation {
    pub result: Result<Value, EvalError>,
    pub cost: u64,
}

pub fn evaluate(program: &Program, variables: &[Value], limit: u64) -> Evaluation {
    let slots = variables.iter().map(Value::read).collect();
    let (accumulator, spare_args, cost, turns, held, pattern_steps) = Default::default();
    let mut evaluator = Evaluator {
        program,
        slots,
        accumulator,
        spare_args,
        cost,
        limit,
        turns,
        held,
        pattern_steps,
    };
    let result = evaluator.eval(program.tree.root);
    Evaluation {
        result,
        cost: evaluator.cost,
    }
}

struct Evaluator<'p> {
    program: &'p Program,
    /// An accumulator holds a failure until a later item decides the result without it.
    slots: Vec<Outcome>,
    /// The slot in which the innermost macro gathers a list or a map.
    accumulator: Option<usize>,
    /// Emptied by calls that have returned, so that the next ones allocate nothing.
    spare_args: Vec<Args>,
    cost: u64,
    limit: u64,
    turns: u64,
    /// The items of the lists that were built and may still be in memory.
    held: u64,
    pattern_steps: usize,
}

impl Evaluator<'_> {
    fn charge(&mut self, cost: u64) -> Result<(), EvalError> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > self.limit {
            Err(EvalError::TooCostly)
        } else {
            Ok(())
        }
    }

    fn excerpt(&self, id: Id) -> String {
        self.program.tree.span(id).excerpt(&self.program.source)
    }

    fn eval(&mut self, id: Id) -> Outcome {
        if let Some(constant) = self.program.constant(id) {
            return Ok(constant.clone());
        }
        match self.program.tree.expr(id) {
            Expr::Variable(slot) => self.charge(1).and_then(|()| self.variable(*slot)),
            Expr::Select(select) => self.select(id, select),
            Expr::Call(call) => self.call(id, call),
            Expr::Logic { decided_by, terms } => self.logic(*decided_by, terms),
            Expr::List(items) => self.list(items),
            Expr::Map(entries) => self.map(entries),
            Expr::Message(message) => self.message(message),
            Expr::Loop(fold) => self.fold(fold),
            Expr::Literal(_) | Expr::Name(_) | Expr::TypeName(_) => {
                Err(EvalError::Missing(self.excerpt(id)))
            }
        }
    }

    fn variable(&mut self, slot: usize) -> Outcome {
        match self.slots.get_mut(slot) {
            // It is read once in each turn, and moving it out lets it grow in place.
            Some(gathered) if self.accumulator == Some(slot) => {
                mem::replace(gathered, Ok(Value::Null))
            }
            Some(value) => value.clone(),
            None => Err(EvalError::new("a variable has no value")),
        }
    }

    /// Whether the node is a variable with selections and indexes, which the server runs as one step.
    fn is_path(&self, id: Id) -> bool {
        match self.program.tree.expr(id) {
            Expr::Variable(_) => true,
            Expr::Select(select) => select.access != Access::Test,
            Expr::Call(call) => matches!(&*call.name, "[]" | "[?]" | "?:"),
            _ => false,
        }
    }

    /// Evaluates what a field or an item is read from, which starts a path unless it is in one.
    fn holder(&mut self, id: Id) -> Outcome {
        let holder = self.eval(id)?;
        self.charge(if self.is_path(id) { 1 } else { 2 })?;
        Ok(holder)
    }

    /// Evaluates a node that is folded into the path around it, so that its own start is free.
    fn within_path(&mut self, id: Id) -> Outcome {
        let is_conditional =
            matches!(self.program.tree.expr(id), Expr::Call(call) if &*call.name == "?:");
        let value = self.eval(id)?;
        self.cost = self
            .cost
            .saturating_sub(u64::from(self.is_path(id) && !is_conditional));
        Ok(value)
    }

    /// What a short `variable.field.field` leads to, and its cost. It copies nothing, and gives up on any fault.
    fn peek(&self, id: Id, depth: usize) -> Option<(&Value, u64)> {
        match self.program.tree.expr(id) {
            Expr::Variable(slot) if self.accumulator != Some(*slot) => {
                Some((self.slots.get(*slot)?.as_ref().ok()?, 1))
            }
            Expr::Select(select) if select.access == Access::Required => {
                let (field, cost) = self.peek_field(select, depth.checked_sub(1)?)?;
                Some((field?, cost))
            }
            _ => None,
        }
    }

    fn peek_field(&self, select: &Select, depth: usize) -> Option<(Option<&Value>, u64)> {
        let (Value::Map(map), cost) = self.peek(select.operand, depth)? else {
            return None;
        };
        let field = map.field(&select.field);
        (!matches!(field, Some(Value::Unreadable(_) | Value::Unknown))).then_some((field, cost + 1))
    }

    fn select(&mut self, id: Id, select: &Select) -> Outcome {
        const PEEK_DEPTH: usize = 6;
        let is_affordable = |(_, cost): &(_, u64)| self.cost.saturating_add(*cost) <= self.limit;
        match (
            select.access,
            self.peek_field(select, PEEK_DEPTH).filter(is_affordable),
        ) {
            (Access::Test, Some((field, cost))) => {
                let is_set = field.is_some();
                return self.charge(cost - 1).map(|()| is_set.into());
            }
            (Access::Required, Some((Some(field), cost))) => {
                let field = field.clone();
                return self.charge(cost).map(|()| field);
            }
            _ => {}
        }
        let (holder, key) = (
            self.holder(select.operand)?,
            Value::String(select.field.clone()),
        );
        if select.access != Access::Test {
            return self.look_up(id, &holder, &key, select.access == Access::Optional);
        }
        self.cost = self.cost.saturating_sub(1);
        match self.look_up(id, &holder, &key, true) {
            // A field is set, whatever is filled into it.
            Err(EvalError::Unknown) if matches!(holder, Value::Map(_)) => Ok(true.into()),
            found => Ok(matches!(found?, Value::Optional(Some(_))).into()),
        }
    }

    fn look_up(&self, id: Id, holder: &Value, key: &Value, is_optional: bool) -> Outcome {
        let found = match holder {
            Value::Optional(None) => return Ok(holder.clone()),
            Value::Optional(Some(inner)) => return self.look_up(id, inner, key, true),
            Value::Unknown => return Err(EvalError::Unknown),
            Value::Map(_) if !key.is_index() => {
                return Err(EvalError::new(format!("{key} cannot be looked up")));
            }
            Value::Map(map) => map.get(key),
            Value::List(list) => {
                let index = key
                    .as_whole_number()
                    .ok_or_else(|| EvalError::new(format!("{key} is no index of a list")))?;
                let item = usize::try_from(index)
                    .ok()
                    .and_then(|index| list.items().get(index));
                if item.is_none() && !is_optional {
                    let (text, size) = (self.excerpt(id), list.items().len());
                    return Err(EvalError::new(format!(
                        "`{text}` asks for item {index} of a list of {size}"
                    )));
                }
                item
            }
            _ => None,
        };
        match found.map(Value::read).transpose()? {
            found if is_optional => Ok(Value::optional(found)),
            found => found.ok_or_else(|| EvalError::Missing(self.excerpt(id))),
        }
    }

    fn condition(&mut self, id: Id) -> Result<bool, EvalError> {
        match self.eval(id)? {
            Value::Bool(holds) => Ok(holds),
            other => Err(EvalError::new(format!(
                "`{}` is {other}, not a bool",
                self.excerpt(id)
            ))),
        }
    }

    /// A term that decides the result does so even after one that failed.
    fn logic(&mut self, decided_by: bool, terms: &[Id]) -> Outcome {
        let mut failure = None;
        for &term in terms {
            match self.condition(term) {
                Ok(holds) if holds == decided_by => return Ok(holds.into()),
                Ok(_) => {}
                Err(EvalError::TooCostly) => return Err(EvalError::TooCostly),
                // Once it is known, this term may decide the result in spite of any other failure.
                Err(EvalError::Unknown) => failure = Some(EvalError::Unknown),
                Err(fault) => failure = failure.or(Some(fault)),
            }
        }
        failure.map_or(Ok((!decided_by).into()), Err)
    }

    fn call(&mut self, id: Id, call: &Call) -> Outcome {
        if let Some(Body::Form(form)) = call.overloads.first().map(|overload| overload.body) {
            return self.form(id, form, call);
        }
        let mut args = self.spare_args.pop().unwrap_or_default();
        for &arg in &call.args {
            args.0.push(self.eval(arg)?);
        }
        if args.0.iter().any(Value::holds_unknown) && reads_contents(&call.name, &args.0) {
            return Err(EvalError::Unknown);
        }
        let overload = choose(call, &args)?;
        // The server makes a set of a constant list, and looking in it is free.
        let is_free = &*call.name == "in" && self.program.constant(call.arg(1)).is_some();
        self.charge(if is_free {
            0
        } else {
            cost::of_arguments(overload.price, &args.0)
        })?;
        let result = match overload.body {
            Body::Plain(run) => run(&mut args),
            Body::Pattern(run) => self.with_pattern(call, &args, run),
            Body::Format(format) => Ok(Value::Format(format)),
            Body::Form(form) => self.form(id, form, call),
        }?;
        args.0.clear();
        self.spare_args.push(args);
        self.charge(cost::of_result(overload.price, &result))?;
        self.count_copy(call, &result)?;
        result.within_limits()
    }

    /// The server joins lists without a copy, so cost bounds neither the memory nor the time that it takes here.
    fn count_copy(&mut self, call: &Call, result: &Value) -> Result<(), EvalError> {
        const COPIES_IN_A_TURN: u64 = 16;
        let Value::List(_) = result else {
            return Ok(());
        };
        let is_accumulator = |&id| matches!(self.program.tree.expr(id), Expr::Variable(it) if Some(*it) == self.accumulator);
        if !call.args.first().is_some_and(is_accumulator) {
            self.held += result.size();
            self.turns += result.size() / COPIES_IN_A_TURN;
        }
        if self.held > CEL_VALUES || self.turns > STEPS as u64 {
            Err(EvalError::TooCostly)
        } else {
            Ok(())
        }
    }

    fn with_pattern(&mut self, call: &Call, args: &Args, run: Search) -> Outcome {
        let (text, source) = (args.text(0)?, args.text(1)?);
        let steps = &mut self.pattern_steps;
        let pattern = match self.program.constant(call.arg(1)) {
            _ if *steps > STEPS => Err(regexp::Fault::TooSlow.into()),
            Some(_) => call.pattern.get_or_init(|| regexp::compile(source)).clone(),
            // The server's price goes by a pattern's length, which says little of the work to compile it.
            None => regexp::compile(source).inspect(|pattern| *steps += pattern.size()),
        };
        pattern
            .and_then(|pattern| run(&pattern, text, args, steps))
            .map_err(|error| {
                EvalError::new(format!(
                    "the pattern {} cannot be used: {error}",
                    args.get(1)
                ))
            })
    }

    /// The calls that do not simply evaluate all their arguments.
    fn form(&mut self, id: Id, form: Form, call: &Call) -> Outcome {
        match form {
            Form::Conditional => {
                let branch = if self.condition(call.arg(0))? {
                    call.arg(1)
                } else {
                    call.arg(2)
                };
                self.within_path(branch)
            }
            Form::UnlessFalse => {
                let is_false = self.condition(call.arg(0)) == Ok(false);
                self.charge(1).map(|()| (!is_false).into())
            }
            Form::Index { is_optional } => {
                let (holder, key) = (self.holder(call.arg(0))?, self.within_path(call.arg(1))?);
                self.look_up(id, &holder, &key, is_optional)
            }
            Form::Or { unwraps } => match self.eval(call.arg(0))? {
                Value::Optional(None) => self.eval(call.arg(1)),
                Value::Optional(Some(value)) if unwraps => value.read(),
                other => Ok(other),
            },
        }
    }

    fn list(&mut self, items: &[Item]) -> Outcome {
        let items = items.iter().map(|item| Ok((*item, self.eval(item.value)?)));
        let list = build_list(items.collect::<Result<_, EvalError>>()?);
        self.charge(LIST_COST).and(list)
    }

    fn map(&mut self, entries: &[(Id, Item)]) -> Outcome {
        let entries = entries
            .iter()
            .map(|&(key, item)| Ok((self.eval(key)?, item, self.eval(item.value)?)));
        let map = build_map(entries.collect::<Result<_, EvalError>>()?);
        self.charge(MAP_COST).and(map)
    }

    fn message(&mut self, message: &Message) -> Outcome {
        let mut fields = Map::default();
        for (name, item) in &message.fields {
            if let Some(value) = present(*item, self.eval(item.value)?)? {
                fields.insert(&Value::String(name.clone()), value)?;
            }
        }
        self.charge(MESSAGE_COST)?;
        library::build_message(&message.name, &fields)
    }

    fn fold(&mut self, fold: &Loop) -> Outcome {
        let range = self.eval(fold.range)?;
        let start = self.eval(fold.start)?;
        let (slot, outer) = (self.slots.len(), self.accumulator);
        let is_gathering =
            &*fold.accumulator == ACCUMULATOR && matches!(start, Value::List(_) | Value::Map(_));
        self.accumulator = is_gathering.then_some(slot);
        self.slots.push(Ok(start));
        let has_two = fold.variables.len() == 2;
        let turns = match &range {
            Value::List(list) if has_two => {
                self.turns(fold, (0_i64..).map(Value::Int).zip(list.items()))
            }
            Value::List(list) => {
                self.turns(fold, list.items().iter().map(|item| (item.clone(), item)))
            }
            Value::Map(map) => self.turns(fold, map.iter()),
            other => Err(EvalError::new(format!(
                "`{}` is {other}, not a list or a map",
                self.excerpt(fold.range)
            ))),
        };
        self.slots.truncate(slot + 1);
        let result = turns.and_then(|()| self.eval(fold.result));
        self.slots.truncate(slot);
        self.accumulator = outer;
        result
    }

    fn turns<'v>(
        &mut self,
        fold: &Loop,
        entries: impl Iterator<Item = (Value, &'v Value)>,
    ) -> Result<(), EvalError> {
        let (slot, held) = (self.slots.len() - 1, self.held);
        for (first, second) in entries {
            self.turns += 1;
            self.slots.truncate(slot + 1);
            self.slots.extend(
                [&first, second]
                    .into_iter()
                    .take(fold.variables.len())
                    .map(Value::read),
            );
            if !self.condition(fold.condition)? {
                break;
            }
            let gathered = self.eval(fold.step);
            let is_too_costly = matches!(gathered, Err(EvalError::TooCostly));
            // Of what a turn built, only what it gathered stays.
            self.held = self
                .held
                .min(held.saturating_add(gathered.as_ref().map_or(0, Value::weight)));
            if let Some(accumulator) = self.slots.get_mut(slot) {
                *accumulator = gathered;
            }
            if self.turns > STEPS as u64 || is_too_costly {
                return Err(EvalError::TooCostly);
            }
        }
        Ok(())
    }
}

/// Whether a function's result may depend on the values inside its arguments.
fn reads_contents(function: &str, args: &[Value]) -> bool {
    match (function, args) {
        ("size" | "hasValue", _) => false,
        ("value", [Value::Optional(Some(inner))]) => matches!(**inner, Value::Unknown),
        ("in", [key, Value::Map(_)]) => key.holds_unknown(),
        // `map` and `filter` gather their results with `+`. Only sets and keyed lists compare items for it.
        ("+", [Value::List(left), _]) => !matches!(left.kind(), ListKind::Ordered),
        _ => true,
    }
}

/// The value of a literal's item, unless it is marked `?` and empty.
fn present(item: Item, value: Value) -> Result<Option<Value>, EvalError> {
    match value {
        value if !item.is_optional => Ok(Some(value)),
        Value::Optional(inner) => Ok(inner.as_deref().cloned()),
        other => Err(EvalError::new(format!(
            "`?` needs an optional, but got {other}"
        ))),
    }
}

pub fn build_list(items: Vec<(Item, Value)>) -> Outcome {
    let items = items
        .into_iter()
        .filter_map(|(item, value)| present(item, value).transpose());
    Value::list(items.collect::<Result<Vec<_>, _>>()?).within_limits()
}

pub fn build_map(entries: Vec<(Value, Item, Value)>) -> Outcome {
    let mut map = Map::default();
    for (key, item, value) in entries {
        if let Some(value) = present(item, value)? {
            map.insert(&key, value)?;
        }
    }
    Value::from(map).within_limits()
}
