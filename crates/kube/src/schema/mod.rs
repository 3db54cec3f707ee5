//! The OpenAPI schemas of CRDs, as typed views of the documents that hold them.
//!
//! [`Schema::read`] builds the view, [`Schema::walk`] visits its subschemas, and
//! [`Schema::resolve`] follows a field path through it. [`json_schema`] turns other people's JSON
//! Schemas into this dialect, and [`meta`] checks that a document decodes into the server's Go
//! types.

mod full_schema;
pub mod json_schema;
pub mod meta;
mod meta_tree;
mod path;
mod read;
mod reference_budget;
mod values_schema;
mod walk;

pub use full_schema::FullSchema;
pub use path::PathError;
pub use read::KeyCase;
pub use values_schema::ValuesSchema;
pub use walk::{Role, Site};

use crdvet_yaml::{Map, Node, Number};

/// The value of a schema's `type` keyword.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Type {
    #[default]
    Unset,
    Array,
    Boolean,
    Integer,
    Number,
    Object,
    String,
    /// `type` names none of the types above, or is not a string.
    Invalid,
}

impl Type {
    /// The names that `type` may have.
    pub const NAMES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

    /// Returns the type that has this name in a schema.
    pub fn named(name: &str) -> Self {
        match name {
            "" => Self::Unset,
            "array" => Self::Array,
            "boolean" => Self::Boolean,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "object" => Self::Object,
            "string" => Self::String,
            _ => Self::Invalid,
        }
    }

    /// Returns the type as a message words it, such as "an array".
    pub fn described(self) -> &'static str {
        match self {
            Self::Array => "an array",
            Self::Boolean => "a boolean",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::Object => "an object",
            Self::String => "a string",
            Self::Unset | Self::Invalid => "of no known type",
        }
    }
}

/// The value of a schema's `additionalProperties` keyword.
#[derive(Debug, Default)]
pub enum Additional<'a> {
    #[default]
    Unset,
    /// `additionalProperties: true`.
    Allowed,
    /// `additionalProperties: false`.
    Denied,
    /// The object is a map, and this is the schema of its values.
    Schema(Box<Schema<'a>>),
}

/// One schema, as the server decodes it into `JSONSchemaProps`.
///
/// The field for a keyword that is missing, null or of the wrong type has its zero value. Use
/// [`Schema::keyword`] to point a finding at a keyword, or to read one that has no field here.
#[derive(Debug)]
pub struct Schema<'a> {
    /// The object in the document that this schema was read from.
    pub node: &'a Node,
    key_case: KeyCase,
    pub ty: Type,
    pub format: &'a str,
    pub description: &'a str,
    pub nullable: bool,
    pub default: Option<&'a Node>,
    pub enum_values: &'a [Node],
    pub minimum: Option<Number>,
    pub maximum: Option<Number>,
    pub exclusive_minimum: bool,
    pub exclusive_maximum: bool,
    pub multiple_of: Option<Number>,
    pub min_length: Option<i64>,
    pub max_length: Option<i64>,
    pub pattern: &'a str,
    pub min_items: Option<i64>,
    pub max_items: Option<i64>,
    pub items: Option<Box<Schema<'a>>>,
    pub min_properties: Option<i64>,
    pub max_properties: Option<i64>,
    /// The names of the required fields, as string nodes.
    pub required: &'a [Node],
    /// The name and schema of each property, in the order in which they are written.
    pub properties: Vec<(&'a str, Schema<'a>)>,
    /// The name and default of each property that has one, so that defaulting need not scan all
    /// properties.
    pub property_defaults: Vec<(&'a str, &'a Node)>,
    /// The `properties` object in the document. Its index finds a name's position in `properties`.
    property_map: Option<&'a Map>,
    pub additional: Additional<'a>,
    pub all_of: Vec<Schema<'a>>,
    pub any_of: Vec<Schema<'a>>,
    pub one_of: Vec<Schema<'a>>,
    pub not: Option<Box<Schema<'a>>>,
    pub preserve_unknown_fields: bool,
    pub embedded_resource: bool,
    pub int_or_string: bool,
    pub list_type: Option<&'a str>,
    /// The names in `x-kubernetes-list-map-keys`, as string nodes.
    pub list_map_keys: &'a [Node],
    pub map_type: Option<&'a str>,
    /// The entries of `x-kubernetes-validations`.
    pub validations: &'a [Node],
    pub subtree: SubtreeSummary,
}

/// What a schema has, either itself or in a field, an item or a map's value at any depth.
///
/// Each write of a resource uses it to skip the walks that would find nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct SubtreeSummary {
    pub has_embedded_resource: bool,
    pub has_cel_rule: bool,
}

impl<'a> Schema<'a> {
    /// Returns the node of a keyword's value, or `None` if the keyword is missing or null.
    pub fn keyword(&self, name: &str) -> Option<&'a Node> {
        if let Some(value) = self.node.field(name) {
            return Some(value);
        }
        if self.key_case != KeyCase::Any {
            return None;
        }
        self.node
            .entries()
            .iter()
            .find(|entry| entry.key.eq_ignore_ascii_case(name) && !entry.value.is_null())
            .map(|entry| &entry.value)
    }

    /// Whether the two were read from equal text, and in the same way.
    pub fn is_written_like(&self, other: &Self) -> bool {
        self.key_case == other.key_case && self.node == other.node
    }

    /// Returns the schema that `properties` has for the name.
    pub fn property(&self, name: &str) -> Option<&Schema<'a>> {
        let position = self.property_map?.position(name)?;
        let (_, schema) = self.properties.get(position)?;
        Some(schema)
    }

    /// Returns the schema of a map's values, which `additionalProperties` gives.
    pub fn values(&self) -> Option<&Schema<'a>> {
        match &self.additional {
            Additional::Schema(values) => Some(values),
            _ => None,
        }
    }

    /// Returns the schema of what an object holds under the key: a property, or else a map's value.
    pub fn child(&self, key: &str) -> Option<&Schema<'a>> {
        self.property(key).or_else(|| self.values())
    }

    /// Whether `additionalProperties` is set to anything, even `false`.
    pub fn has_additional(&self) -> bool {
        !matches!(self.additional, Additional::Unset)
    }

    pub fn property_names(&self) -> impl ExactSizeIterator<Item = &'a str> {
        self.properties.iter().map(|&(name, _)| name)
    }

    /// Whether `required` lists the name. This scans the list, so build a set to ask about many
    /// names.
    pub fn requires(&self, name: &str) -> bool {
        self.required.iter().any(|required| required.text() == name)
    }
}

/// The fields that every Kubernetes object has, whatever its schema says.
pub(crate) const META_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// Whether the name is `apiVersion`, `kind` or `metadata`.
pub fn is_meta_field(name: &str) -> bool {
    META_FIELDS.contains(&name)
}
