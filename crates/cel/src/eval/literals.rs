//! Evaluates list, map and message literals.

use super::Evaluator;
use crate::cost::{LIST_COST, MAP_COST, MESSAGE_COST};
use crate::error::EvalError;
use crate::library;
use crate::syntax::{LiteralItem, MapEntry, Message};
use crate::value::{EvalResult, Map, Value};

impl Evaluator<'_> {
    pub(super) fn eval_list(&mut self, items: &[LiteralItem]) -> EvalResult {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            values.push(self.eval(item.value)?);
        }
        self.charge(LIST_COST)?;
        build_list(items, values)
    }

    pub(super) fn eval_map(&mut self, entries: &[MapEntry]) -> EvalResult {
        let mut pairs = Vec::with_capacity(entries.len());
        for entry in entries {
            let key = self.eval(entry.key)?;
            let value = self.eval(entry.item.value)?;
            pairs.push((key, value));
        }
        self.charge(MAP_COST)?;
        build_map(entries, pairs)
    }

    pub(super) fn eval_message(&mut self, message: &Message) -> EvalResult {
        let mut fields = Map::default();
        for field in &message.fields {
            let value = self.eval(field.item.value)?;
            if let Some(value) = value_to_store(field.item, value)? {
                fields.insert(&Value::String(field.name.clone()), value)?;
            }
        }
        self.charge(MESSAGE_COST)?;
        library::build_message(&message.name, &fields)
    }
}

/// Builds the list for a literal, given the value of each of its items.
pub fn build_list(items: &[LiteralItem], values: Vec<Value>) -> EvalResult {
    let mut list = Vec::with_capacity(values.len());
    for (item, value) in items.iter().zip(values) {
        if let Some(value) = value_to_store(*item, value)? {
            list.push(value);
        }
    }
    Value::list(list).within_limits()
}

/// Builds the map for a literal, given the key and the value of each of its entries.
pub fn build_map(entries: &[MapEntry], pairs: Vec<(Value, Value)>) -> EvalResult {
    let mut map = Map::default();
    for (entry, (key, value)) in entries.iter().zip(pairs) {
        if let Some(value) = value_to_store(entry.item, value)? {
            map.insert(&key, value)?;
        }
    }
    Value::from(map).within_limits()
}

/// Returns what a literal stores for an item. An item marked `?` is unwrapped, and is left out if
/// it is empty.
fn value_to_store(item: LiteralItem, value: Value) -> Result<Option<Value>, EvalError> {
    if !item.is_optional {
        return Ok(Some(value));
    }
    let Value::Optional(inner) = value else {
        return Err(EvalError::new(format!(
            "`?` needs an optional, but got {value}"
        )));
    };
    Ok(inner.as_deref().cloned())
}
