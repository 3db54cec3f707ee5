//! Bounds the work that the `$ref`s of a JSON Schema can cause.
//!
//! Sixty definitions that each refer twice to the next take 2⁶⁰ steps to validate against, and the
//! `jsonschema` crate has no limit of its own. So each `$ref` is put behind an `if` with a keyword
//! of ours, which counts the steps and turns false when they run out.

use std::cell::Cell;

use jsonschema::{Keyword, ValidationError};
use serde_json::{Map, Value as Json, json};

use super::meta_tree::YamlTree;
use crdvet_base::limits::REFERENCE_STEPS;
use crdvet_yaml::Node;

pub const KEYWORD: &str = "x-crdvet-step";

thread_local! {
    /// One validator serves all threads, and each validation runs on only one of them.
    static STEPS_LEFT: Cell<usize> = const { Cell::new(0) };
}

/// Guards each `$ref` at any depth, and returns how many there are.
pub fn guard_references(json: &mut Json) -> usize {
    match json {
        Json::Array(items) => items.iter_mut().map(guard_references).sum(),
        Json::Object(schema) => {
            // A guard holds a `$ref` itself, so it is added after the search below this schema.
            let references_below: usize = schema.values_mut().map(guard_references).sum();
            references_below + usize::from(guard_reference(schema))
        }
        _ => 0,
    }
}

/// Puts the schema's `$ref` behind the keyword. Returns whether it has one.
fn guard_reference(schema: &mut Map<String, Json>) -> bool {
    let Some(target) = schema
        .get("$ref")
        .filter(|target| target.is_string())
        .cloned()
    else {
        return false;
    };
    schema.remove("$ref");
    let guarded = json!({"if": {KEYWORD: true}, "then": {"$ref": target}});
    match schema.get_mut("allOf") {
        Some(Json::Array(branches)) => branches.push(guarded),
        _ => {
            schema.insert("allOf".to_owned(), json!([guarded]));
        }
    }
    true
}

/// Runs one validation. Returns `None` if it ran out of steps, which leaves its result meaningless.
pub fn within_budget<T>(validate: impl FnOnce() -> T) -> Option<T> {
    STEPS_LEFT.set(REFERENCE_STEPS);
    let result = validate();
    (STEPS_LEFT.get() > 0).then_some(result)
}

pub struct Step;

impl<'i> Keyword<'i, YamlTree> for Step {
    fn is_valid(&self, _: &'i Node) -> bool {
        STEPS_LEFT.set(STEPS_LEFT.get().saturating_sub(1));
        STEPS_LEFT.get() > 0
    }

    fn validate(&self, instance: &'i Node) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) {
            Ok(())
        } else {
            Err(ValidationError::custom("no steps are left"))
        }
    }
}
