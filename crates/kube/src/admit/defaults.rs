//! Fills in a schema's defaults, and drops the nulls that the schema does not allow.
//!
//! This mirrors `PruneNonNullableNullsWithoutDefaults` and `Default` in apiextensions-apiserver's
//! `defaulting` package, which the server calls one after the other.

use crate::schema::Schema;
use crdvet_base::limits::VALUES;
use crdvet_yaml::{Map, Node, Value};

/// Applies the defaults to the value and to all that is below it.
///
/// Returns false if it stopped at the limit on added values. The value is then far larger than a
/// server stores.
pub fn apply_defaults(value: &mut Node, schema: &Schema<'_>) -> bool {
    let mut defaulter = Defaulter {
        values_left: VALUES,
    };
    defaulter.fill(value, schema).is_ok()
}

/// The defaults would add more values than the limit allows.
struct TooManyValues;

struct Defaulter {
    values_left: usize,
}

impl Defaulter {
    fn fill(&mut self, value: &mut Node, schema: &Schema<'_>) -> Result<(), TooManyValues> {
        if value.is_null()
            && !schema.nullable
            && let Some(default) = schema.default
        {
            *value = self.copy(default)?;
        }
        match &mut value.value {
            Value::Map(fields) => self.fill_object(fields, schema)?,
            Value::List(items) => {
                if let Some(item_schema) = &schema.items {
                    for item in items {
                        self.fill(item, item_schema)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn fill_object(&mut self, fields: &mut Map, schema: &Schema<'_>) -> Result<(), TooManyValues> {
        fields.retain(|key, value| !value.is_null() || keeps_null_field(schema, key));
        for (name, default) in &schema.property_defaults {
            if fields.get(name).is_none() {
                fields.insert(name, self.copy(default)?);
            }
        }
        for (key, value) in fields.iter_mut() {
            if let Some(field_schema) = schema.child(key) {
                self.fill(value, field_schema)?;
            }
        }
        Ok(())
    }

    fn copy(&mut self, default: &Node) -> Result<Node, TooManyValues> {
        self.values_left = self
            .values_left
            .checked_sub(default.weight())
            .ok_or(TooManyValues)?;
        Ok(default.clone())
    }
}

/// Whether an object keeps a field that is null: it has no schema, may be null, or is about to get
/// its default.
fn keeps_null_field(object_schema: &Schema<'_>, key: &str) -> bool {
    match object_schema.child(key) {
        Some(field) => field.nullable || field.default.is_some(),
        None => true,
    }
}
