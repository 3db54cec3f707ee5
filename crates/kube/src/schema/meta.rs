//! Meta-schemas: JSON Schemas that say what decodes into the Go types of a CRD or of `metadata`.
//!
//! `tools/meta_schema.py` writes them, and the `jsonschema` crate checks documents against them.

mod error;
mod explain;
mod spelling;

pub(crate) use error::is_too_large_to_list_errors;
pub use error::{DecodeError, DecodeErrorKind, Expected};
pub(crate) use spelling::respell_struct;

use std::sync::OnceLock;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use jsonschema::{Draft, Validator};
use serde_json::Value as Json;

use super::meta_tree::YamlTree;
use crdvet_base::capped;
use crdvet_base::gostd::time;
use crdvet_yaml::Node;
use explain::explain;
use spelling::FieldNames;

/// A meta-schema that is compiled on first use, which takes a few milliseconds.
pub struct MetaSchema {
    source: &'static str,
    compiled: OnceLock<Option<CompiledSchema>>,
    field_names: OnceLock<FieldNames>,
}

struct CompiledSchema {
    json: Json,
    validator: Validator<YamlTree>,
}

impl MetaSchema {
    pub const fn new(source: &'static str) -> Self {
        Self {
            source,
            compiled: OnceLock::new(),
            field_names: OnceLock::new(),
        }
    }

    /// Returns the compiled schema, or `None` if the embedded text is broken, which tests rule out.
    fn compiled(&self) -> Option<&CompiledSchema> {
        self.compiled.get_or_init(|| compile(self.source)).as_ref()
    }

    /// Whether the type of that name under `definitions` has the field.
    pub fn defines(&self, definition: &str, field: &str) -> bool {
        self.properties_of(definition)
            .is_some_and(|properties| properties.get(field).is_some())
    }

    fn properties_of(&self, definition: &str) -> Option<&Json> {
        let definitions = self.compiled()?.json.get("definitions")?;
        definitions.get(definition)?.get("properties")
    }

    /// Moves each value whose key is in the wrong letter case to the field that Go's standard
    /// decoder reads it as.
    pub fn respell(&'static self, root: &mut Node) {
        if let Some(schema) = self.compiled() {
            let field_names = self
                .field_names
                .get_or_init(|| FieldNames::of(&schema.json));
            field_names.respell(root);
        }
    }

    /// Returns each part of the document that does not decode.
    pub fn check<'a>(&'static self, root: &'a Node) -> Vec<DecodeError<'a>> {
        let Some(CompiledSchema { json, validator }) = self.compiled() else {
            return Vec::new();
        };
        if validator.is_valid(root) {
            return Vec::new();
        }

        // The validator gives either its first error or all of them at once.
        let mut errors = Vec::new();
        if !is_too_large_to_list_errors(root) {
            for error in validator.iter_errors(root) {
                errors.extend(explain(&error, json, root, usize::MAX));
            }
        } else if let Err(first) = validator.validate(root) {
            errors.extend(explain(&first, json, root, capped::SHOWN));
            errors.push(DecodeError::too_large(root));
        }

        // A value that breaks both its type and its range is one mistake.
        errors.dedup_by(|later, earlier| {
            later.node.id() == earlier.node.id()
                && matches!(later.kind, DecodeErrorKind::BadValue(_))
        });
        errors
    }
}

fn compile(source: &str) -> Option<CompiledSchema> {
    let json = serde_json::from_str(source).ok()?;
    let validator = jsonschema::options_for::<YamlTree>()
        .with_draft(Draft::Draft7)
        .with_format("go-time", time::is_rfc3339)
        .with_format("go-bytes", |text: &str| decode_base64(text).is_some())
        .should_validate_formats(true)
        .build(&json)
        .ok()?;
    Some(CompiledSchema { json, validator })
}

/// Decodes base64 as Go does, which skips line breaks and allows stray bits in the last character.
pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurposeConfig =
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    static BASE64: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT);
    BASE64.decode(text.replace(['\r', '\n'], "")).ok()
}
