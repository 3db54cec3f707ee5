//! Meta-schemas: JSON Schemas that say what a Go type can be decoded from.

mod spelling;

use std::fmt;
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::Value as Json;

use super::Type;
use super::meta_tree::Tree;
use crdvet_base::capped;
use crdvet_base::gostd::time;
use crdvet_base::limits::LISTED_ERROR_BYTES;
use crdvet_base::wording::{Help, closest, code, one_of, series, suggest_or};
use crdvet_yaml::{Node, Pointer, Step, Value};
use spelling::Spelling;

/// Built on first use, which takes a few milliseconds.
pub struct MetaSchema {
    source: &'static str,
    built: OnceLock<Option<(Json, Validator<Tree>)>>,
    spelling: OnceLock<Spelling>,
}

/// A part of a document that does not fit.
#[derive(Debug)]
pub struct DecodeError<'a> {
    /// The value at fault. For an unknown key its value, and for a missing key the object.
    pub node: &'a Node,
    pub pointer: Pointer,
    pub kind: DecodeErrorKind<'a>,
}

#[derive(Debug)]
pub enum DecodeErrorKind<'a> {
    UnknownKey {
        key: &'a str,
        parent: &'a Node,
        suggestion: Option<&'static str>,
    },
    BadValue(Expected),
    MissingKey {
        key: String,
    },
    /// Stands at the root, for the decode errors that were not looked for.
    TooLarge,
}

/// What a value must be.
#[derive(Debug)]
pub enum Expected {
    Types(Vec<Type>),
    IntegerIn(Json, Json),
    Time,
    Base64,
    OneOf(Vec<String>),
    /// The only pattern in a meta-schema is that of a quantity.
    Quantity,
}

/// Ends the sentence "it must be …".
impl fmt::Display for Expected {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |ty: &Type| match ty {
            Type::Array => "a list",
            Type::Boolean => "`true` or `false`",
            _ => ty.described(),
        };
        match self {
            Self::Types(types) => out.write_str(&series(types.iter().map(describe), "or")),
            Self::IntegerIn(least, most) => write!(out, "an integer from {least} to {most}"),
            Self::Time => out.write_str("a time such as 2006-01-02T15:04:05Z"),
            Self::Base64 => out.write_str("base64"),
            Self::OneOf(options) => out.write_str(&one_of(options)),
            Self::Quantity => out.write_str("a quantity such as `100m`, `0.5` or `64Mi`"),
        }
    }
}

impl Expected {
    /// What to write in place of the value.
    pub fn help(&self, value: &Node) -> String {
        let types = if let Self::Types(types) = self {
            &types[..]
        } else {
            &[]
        };
        match (types, &value.value) {
            (_, Value::Bool(_) | Value::Number(_)) if types.contains(&Type::String) => {
                "put it in quotes".to_owned()
            }
            ([Type::Boolean, ..], Value::String(text)) if text.parse::<bool>().is_ok() => {
                "remove the quotes".to_owned()
            }
            ([Type::Number | Type::Integer], Value::String(text))
                if text.parse::<f64>().is_ok() =>
            {
                "remove the quotes".to_owned()
            }
            ([Type::Array], Value::String(text)) => format!("write {}", code(format!("[{text}]"))),
            _ => format!("write {self}"),
        }
    }
}

impl DecodeError<'_> {
    /// The value's last key and the indexes after it, in backticks. The excerpt shows the rest.
    pub fn subject(&self) -> String {
        let steps = self.pointer.steps();
        match steps.iter().rposition(|step| matches!(step, Step::Key(_))) {
            Some(last_key) => code(steps.iter().skip(last_key).cloned().collect::<Pointer>()),
            None => "the document".to_owned(),
        }
    }

    /// Ends a sentence that starts with the name of the value at `pointer`.
    pub fn predicate(&self) -> String {
        match &self.kind {
            DecodeErrorKind::UnknownKey { .. } => "is an unknown field".to_owned(),
            DecodeErrorKind::BadValue(expected) => {
                format!("is {}, but must be {expected}", self.node.describe())
            }
            DecodeErrorKind::MissingKey { key } => format!("lacks the required field `{key}`"),
            DecodeErrorKind::TooLarge => format!(
                "is so large that listing all its faulty fields could take more than the limit of {} MiB",
                LISTED_ERROR_BYTES >> 20
            ),
        }
    }

    pub fn help(&self) -> Help {
        match &self.kind {
            DecodeErrorKind::UnknownKey {
                key, suggestion, ..
            } => suggest_or(key, *suggestion, "remove it, or check its indentation"),
            DecodeErrorKind::TooLarge => capped::HELP.into(),
            DecodeErrorKind::MissingKey { key } => format!("add `{key}`").into(),
            DecodeErrorKind::BadValue(expected) => expected.help(self.node).into(),
        }
    }
}

impl MetaSchema {
    pub const fn new(source: &'static str) -> Self {
        Self {
            source,
            built: OnceLock::new(),
            spelling: OnceLock::new(),
        }
    }

    /// None only if the embedded text is broken, which the tests rule out.
    fn built(&self) -> Option<&(Json, Validator<Tree>)> {
        let build = || {
            let json = serde_json::from_str(self.source).ok()?;
            let validator = jsonschema::options_for::<Tree>()
                .with_draft(Draft::Draft7)
                .with_format("go-time", time::is_rfc3339)
                .with_format("go-bytes", is_base64)
                .should_validate_formats(true)
                .build(&json)
                .ok()?;
            Some((json, validator))
        };
        self.built.get_or_init(build).as_ref()
    }

    /// Whether the type of that name under `definitions` has the field.
    pub fn defines(&self, definition: &str, field: &str) -> bool {
        let path = ["definitions", definition, "properties", field];
        self.built()
            .and_then(|(json, _)| path.iter().try_fold(json, |value, key| value.get(key)))
            .is_some()
    }

    /// Moves each value whose key is in the wrong letter case to the field that Go's own decoder gives it to.
    pub fn respell(&'static self, root: &mut Node) {
        let spelling = || {
            self.built()
                .map(|(json, _)| Spelling::of(json))
                .unwrap_or_default()
        };
        self.spelling.get_or_init(spelling).respell(root);
    }

    pub fn check<'a>(&'static self, root: &'a Node) -> Vec<DecodeError<'a>> {
        let mut faults = Vec::new();
        if let Some((json, validator)) = self
            .built()
            .filter(|(_, validator)| !validator.is_valid(root))
        {
            // The validator gives either the first error or all of them at once.
            if listed_bytes(root, 0) <= LISTED_ERROR_BYTES {
                validator
                    .iter_errors(root)
                    .for_each(|error| explain(&error, json, root, usize::MAX, &mut faults));
            } else if let Err(first) = validator.validate(root) {
                explain(&first, json, root, capped::SHOWN, &mut faults);
                faults.push(DecodeError {
                    node: root,
                    pointer: Pointer::default(),
                    kind: DecodeErrorKind::TooLarge,
                });
            }
        }
        // A value can break both its type and its range.
        faults.dedup_by(|a, b| {
            a.node.id() == b.node.id() && matches!(a.kind, DecodeErrorKind::BadValue(_))
        });
        faults
    }
}

/// Each error holds the way to its value, which is `above` bytes long for this node.
fn listed_bytes(node: &Node, above: usize) -> usize {
    const ERROR_BYTES: usize = 400;
    let fields = node
        .entries()
        .iter()
        .map(|entry| (&entry.value, entry.key.len()));
    let parts = fields.chain(node.items().iter().map(|item| (item, 0)));
    let below = parts.map(|(part, key)| listed_bytes(part, above + size_of::<Step>() + key));
    below.fold(ERROR_BYTES + above, usize::saturating_add)
}

/// Go skips line breaks, and does not mind stray bits in the last character.
fn is_base64(text: &str) -> bool {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, config)
        .decode(text.replace(['\r', '\n'], ""))
        .is_ok()
}

fn explain<'a>(
    error: &ValidationError<'_>,
    json: &'static Json,
    root: &'a Node,
    most: usize,
    faults: &mut Vec<DecodeError<'a>>,
) {
    let Some((node, pointer)) = find(root, error.instance_path().as_str()) else {
        return;
    };
    let keyword = error.schema_path().as_str();
    let schema = keyword
        .rsplit_once('/')
        .and_then(|(parent, _)| json.pointer(parent))
        .unwrap_or(&Json::Null);
    match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected } => {
            let unexpected = unexpected.iter().take(most);
            for entry in
                unexpected.filter_map(|key| node.entries().get(node.as_map()?.position(key)?))
            {
                let known = schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| name.as_str());
                let suggestion = closest(&entry.key, known.filter(|name| node.get(name).is_none()));
                let kind = DecodeErrorKind::UnknownKey {
                    key: &entry.key,
                    parent: node,
                    suggestion,
                };
                faults.push(DecodeError {
                    node: &entry.value,
                    pointer: pointer.join(&*entry.key),
                    kind,
                });
            }
        }
        ValidationErrorKind::Required { property } => {
            let kind = DecodeErrorKind::MissingKey {
                key: property.as_str().unwrap_or_default().to_owned(),
            };
            faults.push(DecodeError {
                node,
                pointer,
                kind,
            });
        }
        kind => faults.push(DecodeError {
            node,
            pointer,
            kind: DecodeErrorKind::BadValue(expectation(kind, schema)),
        }),
    }
}

fn expectation(kind: &ValidationErrorKind, schema: &Json) -> Expected {
    let keyword = |name| schema.get(name).unwrap_or(&Json::Null);
    let strings = |value: &Json| {
        let listed = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        listed
            .iter()
            .filter_map(Json::as_str)
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    match kind {
        ValidationErrorKind::Minimum { .. } | ValidationErrorKind::Maximum { .. } => {
            Expected::IntegerIn(keyword("minimum").clone(), keyword("maximum").clone())
        }
        ValidationErrorKind::Format { format } if format == "go-time" => Expected::Time,
        ValidationErrorKind::Format { .. } => Expected::Base64,
        ValidationErrorKind::Enum { options } => Expected::OneOf(strings(options)),
        ValidationErrorKind::Pattern { .. } => Expected::Quantity,
        _ => {
            let names = strings(keyword("type"));
            Expected::Types(
                names
                    .iter()
                    .filter(|&name| name != "null")
                    .map(|name| Type::named(name))
                    .collect(),
            )
        }
    }
}

fn find<'a>(root: &'a Node, rfc6901: &str) -> Option<(&'a Node, Pointer)> {
    let mut pointer = Pointer::default();
    let mut node = root;
    for token in rfc6901.split('/').skip(1) {
        let step = match node.as_list() {
            Some(_) => Step::Index(token.parse().ok()?),
            None => Step::Key(token.replace("~1", "/").replace("~0", "~").into()),
        };
        node = match &step {
            Step::Index(index) => node.items().get(*index),
            Step::Key(key) => node.get(key),
        }?;
        pointer.push(step);
    }
    Some((node, pointer))
}
