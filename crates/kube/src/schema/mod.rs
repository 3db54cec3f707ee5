//! Kubernetes' OpenAPI dialect: a typed view of a schema in a document.

pub mod json_schema;
pub mod meta;
mod meta_tree;
mod path;
mod read;
mod walk;

pub use path::PathError;
pub use read::KeyCase;
pub use walk::{Role, Site};

use crdvet_yaml::{Map, Node, Number};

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
    /// A name that is none of the above, or no string at all.
    Invalid,
}

impl Type {
    pub const NAMES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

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

    /// For messages: "an array".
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

#[derive(Debug, Default)]
pub enum Additional<'a> {
    #[default]
    Unset,
    Allowed,
    Denied,
    Schema(Box<Schema<'a>>),
}

/// As the server decodes it: a keyword that is missing, null or of the wrong type has its zero value.
/// `keyword` gives the node of any keyword, to point at it or to read those that have no field here.
#[derive(Debug)]
pub struct Schema<'a> {
    pub node: &'a Node,
    case: KeyCase,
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
    /// Strings.
    pub required: &'a [Node],
    /// In the order written.
    pub properties: Vec<(&'a str, Schema<'a>)>,
    /// The properties that have a default, with it.
    pub property_defaults: Vec<(&'a str, &'a Node)>,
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
    /// Strings.
    pub list_map_keys: &'a [Node],
    pub map_type: Option<&'a str>,
    /// The entries of `x-kubernetes-validations`.
    pub validations: &'a [Node],
    pub holds: Holds,
}

/// What a schema has, itself or in a field or an item at any depth. It spares walks that would find nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Holds {
    pub embedded_resource: bool,
    pub rule: bool,
}

impl<'a> Schema<'a> {
    /// The keyword's value, unless it is null.
    pub fn keyword(&self, name: &str) -> Option<&'a Node> {
        self.node.field(name).or_else(|| {
            let entries = if self.case == KeyCase::Any {
                self.node.entries()
            } else {
                &[]
            };
            entries
                .iter()
                .find(|entry| entry.key.eq_ignore_ascii_case(name) && !entry.value.is_null())
                .map(|entry| &entry.value)
        })
    }

    pub fn property(&self, name: &str) -> Option<&Schema<'a>> {
        self.properties
            .get(self.property_map?.position(name)?)
            .map(|(_, schema)| schema)
    }

    /// The schema of a map's values.
    pub fn values(&self) -> Option<&Schema<'a>> {
        if let Additional::Schema(values) = &self.additional {
            Some(values)
        } else {
            None
        }
    }

    /// The schema of what an object holds under that key.
    pub fn child(&self, key: &str) -> Option<&Schema<'a>> {
        self.property(key).or_else(|| self.values())
    }

    pub fn has_additional(&self) -> bool {
        !matches!(self.additional, Additional::Unset)
    }

    pub fn property_names(&self) -> impl ExactSizeIterator<Item = &'a str> {
        self.properties.iter().map(|&(name, _)| name)
    }

    /// Scans `required`: build a set to ask for many names.
    pub fn requires(&self, name: &str) -> bool {
        self.required.iter().any(|required| required.text() == name)
    }
}

/// The fields that every Kubernetes object has, whatever its schema says.
pub fn is_meta_field(name: &str) -> bool {
    matches!(name, "apiVersion" | "kind" | "metadata")
}
