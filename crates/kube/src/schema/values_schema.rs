//! A Helm chart's `values.schema.json`.
//!
//! It is validated on the same trees as every other JSON Schema, since each further kind of tree
//! would compile the whole validator once more.

use jsonschema::{ValidationError, Validator};
use serde_json::Value as Json;

use super::meta_tree::YamlTree;
use super::reference_budget;
use crdvet_base::capped::SHOWN;
use crdvet_yaml::Node;

pub struct ValuesSchema {
    validator: Validator<YamlTree>,
    /// The same schema with its `$ref`s guarded, if it has any. This only measures the work, since a
    /// guard makes the keywords beside a `$ref` count, which Helm 3 ignores.
    guarded: Option<Validator<YamlTree>>,
}

impl ValuesSchema {
    /// Returns `None` if the schema is not valid, or cannot be used without a download.
    pub fn compile(schema: &Node) -> Option<Self> {
        let mut json = schema.to_json();
        let validator = build(&json)?;
        let mut guarded = None;
        if reference_budget::guard_references(&mut json) > 0 {
            use_draft_with_if(&mut json);
            guarded = build(&json);
        }
        Some(Self { validator, guarded })
    }

    /// Returns `None` if the schema's `$ref`s take more than the limit of steps.
    pub fn first_errors<'v>(&'v self, values: &'v Node) -> Option<Vec<ValidationError<'v>>> {
        if let Some(guarded) = &self.guarded {
            reference_budget::within_budget(|| guarded.iter_errors(values).count())?;
        }
        Some(self.validator.iter_errors(values).take(SHOWN).collect())
    }
}

fn build(schema: &Json) -> Option<Validator<YamlTree>> {
    // Helm 3 and Helm 4 differ on formats, so those are left to Helm.
    jsonschema::options_for::<YamlTree>()
        .should_validate_formats(false)
        .with_keyword(reference_budget::KEYWORD, |_, _, _| {
            Ok(Box::new(reference_budget::Step))
        })
        .build(schema)
        .ok()
}

/// A guard is an `if`, which drafts 4 and 6 would ignore together with its `$ref`.
fn use_draft_with_if(schema: &mut Json) {
    if let Some(Json::String(draft)) = schema.get_mut("$schema") {
        *draft = draft
            .replace("draft-04", "draft-07")
            .replace("draft-06", "draft-07");
    }
}
