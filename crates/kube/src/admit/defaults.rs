//! Fills in defaults, and drops the nulls that a schema does not allow.

use crate::schema::Schema;
use crdvet_base::limits::VALUES;
use crdvet_yaml::{Node, Value};

/// Returns false if it stopped at the limit, by when the result is far past what a server stores.
pub fn apply_defaults(value: &mut Node, schema: &Schema<'_>) -> bool {
    fill(value, schema, &mut { VALUES }).is_some()
}

fn fill(value: &mut Node, schema: &Schema<'_>, budget: &mut usize) -> Option<()> {
    if let Some(default) = schema
        .default
        .filter(|_| value.is_null() && !schema.nullable)
    {
        *value = copy(default, budget)?;
    }
    match &mut value.value {
        Value::Map(map) => {
            map.retain(|key, child| {
                !child.is_null()
                    || schema
                        .child(key)
                        .is_none_or(|field| field.nullable || field.default.is_some())
            });
            for (name, default) in &schema.property_defaults {
                if map.get(name).is_none() {
                    map.insert(name, copy(default, budget)?);
                }
            }
            map.iter_mut().try_for_each(|(key, child)| {
                schema
                    .child(key)
                    .map_or(Some(()), |field| fill(child, field, budget))
            })
        }
        Value::List(items) => match &schema.items {
            Some(item_schema) => items
                .iter_mut()
                .try_for_each(|item| fill(item, item_schema, budget)),
            None => Some(()),
        },
        _ => Some(()),
    }
}

fn copy(default: &Node, budget: &mut usize) -> Option<Node> {
    *budget = budget.checked_sub(default.weight())?;
    Some(default.clone())
}
