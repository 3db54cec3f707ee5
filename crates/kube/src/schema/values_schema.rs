//! A Helm chart's `values.schema.json`.
//!
//! It is validated on the same trees as every other JSON Schema, since each further kind of tree
//! would compile the whole validator once more.

use jsonschema::{ValidationError, Validator};

use super::meta_tree::YamlTree;
use crdvet_base::capped::SHOWN;
use crdvet_yaml::Node;

pub struct ValuesSchema(Validator<YamlTree>);

impl ValuesSchema {
    /// Returns `None` if the schema is not valid, or cannot be used without a download.
    pub fn compile(schema: &Node) -> Option<Self> {
        // Helm 3 and Helm 4 differ on formats, so those are left to Helm.
        let options = jsonschema::options_for::<YamlTree>().should_validate_formats(false);
        options.build(&schema.to_json()).ok().map(Self)
    }

    pub fn first_errors<'v>(&'v self, values: &'v Node) -> Vec<ValidationError<'v>> {
        self.0.iter_errors(values).take(SHOWN).collect()
    }
}
