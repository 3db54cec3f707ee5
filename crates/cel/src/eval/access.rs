//! Evaluates field selections and indexes: `a.b`, `a.?b`, `has(a.b)`, `a[b]` and `a[?b]`.
//!
//! The server runs a whole chain such as `self.a[0].b` as one step, which cel-go calls an
//! attribute. Starting an attribute costs 1, and so does each selection or index in it.

use super::Evaluator;
use crate::error::EvalError;
use crate::syntax::{Access, Call, Expr, ExprId, Select};
use crate::value::{EvalResult, List, Value};

/// How many selections the fast path follows. The limit keeps a long chain that fails from being
/// walked again at each of its links.
const MAX_PEEK_DEPTH: usize = 6;

/// A field that the fast path reached.
struct PeekedField<'v> {
    /// The field's value, or `None` if it is not set.
    value: Option<&'v Value>,
    /// What reading the field costs. It has not been charged yet.
    cost: u64,
}

impl Evaluator<'_> {
    pub(super) fn eval_select(&mut self, id: ExprId, select: &Select) -> EvalResult {
        // Most of a typical rule is `variable.field.field`. This fast path reads such a chain by
        // reference, without cloning the objects on the way.
        if let Some(PeekedField { value, cost }) = self.peek_field(select, MAX_PEEK_DEPTH)
            && self.cost.saturating_add(cost) <= self.cost_limit
        {
            if select.access == Access::Test {
                let is_set = value.is_some();
                // The last selection in `has()` is free.
                self.charge(cost - 1)?;
                return Ok(Value::Bool(is_set));
            }
            if select.access == Access::Required
                && let Some(value) = value
            {
                let value = value.clone();
                self.charge(cost)?;
                return Ok(value);
            }
        }

        let container = self.eval_container(select.operand)?;
        let key = Value::String(select.field.clone());
        match select.access {
            Access::Required => self.look_up(id, &container, &key, false),
            Access::Optional => self.look_up(id, &container, &key, true),
            Access::Test => {
                self.refund(1);
                self.is_set(id, &container, &key).map(Value::Bool)
            }
        }
    }

    pub(super) fn eval_index(&mut self, id: ExprId, call: &Call, is_optional: bool) -> EvalResult {
        let container = self.eval_container(call.arg(0))?;
        let key = self.eval_within_attribute(call.arg(1))?;
        self.look_up(id, &container, &key, is_optional)
    }

    /// Whether the server runs the node as an attribute.
    fn is_attribute(&self, id: ExprId) -> bool {
        match self.program.tree.expr(id) {
            Expr::Variable(_) => true,
            Expr::Select(select) => select.access != Access::Test,
            Expr::Call(call) => call.is_index() || call.is_conditional(),
            _ => false,
        }
    }

    /// Evaluates the value that a field or an item is read from, and charges for that read.
    fn eval_container(&mut self, id: ExprId) -> EvalResult {
        let container = self.eval(id)?;
        // Reading from anything but an attribute also starts a new attribute.
        let cost = if self.is_attribute(id) { 1 } else { 2 };
        self.charge(cost)?;
        Ok(container)
    }

    /// Evaluates an index, or a branch of `?:`. If it is an attribute, the server makes it part of
    /// the attribute around it, so its own start is free.
    pub(super) fn eval_within_attribute(&mut self, id: ExprId) -> EvalResult {
        let value = self.eval(id)?;
        // A conditional was never charged for its start.
        let is_conditional =
            matches!(self.program.tree.expr(id), Expr::Call(call) if call.is_conditional());
        if self.is_attribute(id) && !is_conditional {
            self.refund(1);
        }
        Ok(value)
    }

    /// Follows `variable.field.field` by reference, through at most `depth` more selections.
    ///
    /// Returns `None` for any other expression and for any failure. The general path then handles
    /// it, and words the error.
    fn peek_field(&self, select: &Select, depth: usize) -> Option<PeekedField<'_>> {
        let (container, container_cost) = match self.program.tree.expr(select.operand) {
            Expr::Variable(slot) if self.collection_slot != Some(*slot) => {
                (self.variables.get(*slot)?.as_ref().ok()?, 1)
            }
            Expr::Select(inner) if inner.access == Access::Required && depth > 0 => {
                let field = self.peek_field(inner, depth - 1)?;
                (field.value?, field.cost)
            }
            _ => return None,
        };
        let Value::Map(map) = container else {
            return None;
        };
        let value = map.field(&select.field);
        if matches!(value, Some(Value::Unreadable(_) | Value::Unknown)) || map.has_possible_keys() {
            return None;
        }
        Some(PeekedField {
            value,
            cost: container_cost + 1,
        })
    }

    /// Implements `has()`.
    fn is_set(&self, id: ExprId, container: &Value, key: &Value) -> Result<bool, EvalError> {
        match self.look_up(id, container, key, true) {
            Ok(field) => Ok(matches!(field, Value::Optional(Some(_)))),
            // A field with an unknown value is set, whatever is filled into it later.
            Err(EvalError::Unknown) if matches!(container, Value::Map(map) if !map.is_possible_key(key)) => {
                Ok(true)
            }
            Err(error) => Err(error),
        }
    }

    /// Reads a field, an entry or an item. With `is_optional`, the result is an optional, which is
    /// empty where the read would otherwise fail for a missing value.
    fn look_up(&self, id: ExprId, container: &Value, key: &Value, is_optional: bool) -> EvalResult {
        let found = match container {
            Value::Optional(None) => return Ok(Value::Optional(None)),
            Value::Optional(Some(inner)) => return self.look_up(id, inner, key, true),
            Value::Unknown => return Err(EvalError::Unknown),
            Value::Map(_) if !key.is_index() => {
                return Err(EvalError::new(format!("{key} cannot be looked up")));
            }
            Value::Map(map) if map.is_possible_key(key) => return Err(EvalError::Unknown),
            Value::Map(map) => map.get(key),
            Value::List(list) => self.list_item(id, list, key, is_optional)?,
            _ => None,
        };
        match found {
            Some(value) if is_optional => Ok(Value::optional(Some(value.read()?))),
            Some(value) => value.read(),
            None if is_optional => Ok(Value::Optional(None)),
            None => Err(EvalError::Missing(self.excerpt(id))),
        }
    }

    /// Returns the item at `key`. An index out of range is an error unless `is_optional`.
    fn list_item<'v>(
        &self,
        id: ExprId,
        list: &'v List,
        key: &Value,
        is_optional: bool,
    ) -> Result<Option<&'v Value>, EvalError> {
        let Some(index) = key.as_whole_number() else {
            return Err(EvalError::new(format!("{key} is no index of a list")));
        };
        let item = usize::try_from(index)
            .ok()
            .and_then(|index| list.items().get(index));
        if item.is_none() && !is_optional {
            let text = self.excerpt(id);
            let size = list.items().len();
            let message = format!("`{text}` asks for item {index} of a list of {size}");
            return Err(EvalError::new(message));
        }
        Ok(item)
    }
}
