//! Builds a [`Schema`] from the node that it is written in.

use super::{Additional, Schema, SubtreeSummary, Type};
use crdvet_yaml::{Node, Value};

/// Whether a keyword must be written in its exact letter case to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyCase {
    Exact,
    /// Case counts here, but not below `items` or `additionalProperties`. This is how a v1beta1 CRD
    /// is read, because the 1.21 server hands those two keywords to a decoder that ignores letter
    /// case.
    AnyInsideCollections,
    Any,
}

/// The keywords that have capital letters. Every other keyword is found by turning the key to lower
/// case.
const MIXED_CASE_KEYWORDS: [&str; 13] = [
    "additionalProperties",
    "allOf",
    "anyOf",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxItems",
    "maxLength",
    "maxProperties",
    "minItems",
    "minLength",
    "minProperties",
    "multipleOf",
    "oneOf",
];

impl<'a> Schema<'a> {
    /// Reads a schema and all schemas below it. This never fails: what cannot be decoded is left
    /// unset.
    pub fn read(node: &'a Node) -> Self {
        Self::read_as(node, KeyCase::Exact)
    }

    /// Reads a schema whose keywords may be written in another letter case.
    pub fn read_as(node: &'a Node, key_case: KeyCase) -> Self {
        let mut schema = Self::empty(node, key_case);
        for entry in node.entries() {
            if !entry.value.is_null() {
                schema.set_entry(&entry.key, &entry.value);
            }
        }
        schema.subtree = schema.summarize_subtree();
        schema
    }

    fn summarize_subtree(&self) -> SubtreeSummary {
        let mut summary = SubtreeSummary {
            has_embedded_resource: self.embedded_resource,
            has_cel_rule: !self.validations.is_empty(),
        };
        for (_, child) in self.structural_children() {
            summary.has_embedded_resource |= child.subtree.has_embedded_resource;
            summary.has_cel_rule |= child.subtree.has_cel_rule;
        }
        summary
    }

    /// Sets the keyword that a key stands for, which may differ from the key in letter case.
    fn set_entry(&mut self, key: &str, value: &'a Node) {
        if self.key_case != KeyCase::Any {
            self.set_keyword(key, value);
        } else if let Some(keyword) = MIXED_CASE_KEYWORDS
            .iter()
            .find(|keyword| keyword.eq_ignore_ascii_case(key))
        {
            self.set_keyword(keyword, value);
        } else {
            self.set_keyword(&key.to_ascii_lowercase(), value);
        }
    }

    fn set_keyword(&mut self, keyword: &str, value: &'a Node) {
        let flag = value.as_bool().unwrap_or_default();
        match keyword {
            "type" => self.ty = value.as_str().map_or(Type::Invalid, Type::named),
            "description" => self.description = value.text(),
            "properties" => self.set_properties(value),
            "items" => self.items = self.read_element(value),
            "additionalProperties" => self.additional = self.read_additional(value),
            "required" => self.required = value.items(),
            "format" => self.format = value.text(),
            "nullable" => self.nullable = flag,
            "default" => self.default = Some(value),
            "enum" => self.enum_values = value.items(),
            "minimum" => self.minimum = value.as_number(),
            "maximum" => self.maximum = value.as_number(),
            "exclusiveMinimum" => self.exclusive_minimum = flag,
            "exclusiveMaximum" => self.exclusive_maximum = flag,
            "multipleOf" => self.multiple_of = value.as_number(),
            "minLength" => self.min_length = value.as_i64(),
            "maxLength" => self.max_length = value.as_i64(),
            "pattern" => self.pattern = value.text(),
            "minItems" => self.min_items = value.as_i64(),
            "maxItems" => self.max_items = value.as_i64(),
            "minProperties" => self.min_properties = value.as_i64(),
            "maxProperties" => self.max_properties = value.as_i64(),
            "allOf" => self.all_of = self.read_branches(value),
            "anyOf" => self.any_of = self.read_branches(value),
            "oneOf" => self.one_of = self.read_branches(value),
            "not" => self.not = Self::read_object(value, self.key_case),
            "x-kubernetes-preserve-unknown-fields" => self.preserve_unknown_fields = flag,
            "x-kubernetes-embedded-resource" => self.embedded_resource = flag,
            "x-kubernetes-int-or-string" => self.int_or_string = flag,
            "x-kubernetes-list-type" => self.list_type = value.as_str(),
            "x-kubernetes-list-map-keys" => self.list_map_keys = value.items(),
            "x-kubernetes-map-type" => self.map_type = value.as_str(),
            // Only a v1beta1 CRD is read without regard to case, and v1beta1 never had CEL rules.
            "x-kubernetes-validations" if self.key_case == KeyCase::Exact => {
                self.validations = value.items()
            }
            _ => {}
        }
    }

    fn set_properties(&mut self, properties: &'a Node) {
        self.property_map = properties.as_map();
        self.properties = properties
            .entries()
            .iter()
            .map(|entry| (&*entry.key, Self::read_as(&entry.value, self.key_case)))
            .collect();
        self.property_defaults = self
            .properties
            .iter()
            .filter_map(|(name, property)| Some((*name, property.default?)))
            .collect();
    }

    fn read_additional(&self, value: &'a Node) -> Additional<'a> {
        match value.value {
            Value::Bool(true) => Additional::Allowed,
            Value::Bool(false) => Additional::Denied,
            _ => self
                .read_element(value)
                .map_or(Additional::Unset, Additional::Schema),
        }
    }

    /// Reads the schema of a list's items or of a map's values.
    fn read_element(&self, value: &'a Node) -> Option<Box<Self>> {
        let key_case = match self.key_case {
            KeyCase::Exact => KeyCase::Exact,
            KeyCase::AnyInsideCollections | KeyCase::Any => KeyCase::Any,
        };
        Self::read_object(value, key_case)
    }

    /// Reads the list under `allOf`, `anyOf` or `oneOf`.
    fn read_branches(&self, list: &'a Node) -> Vec<Self> {
        list.items()
            .iter()
            .map(|branch| Self::read_as(branch, self.key_case))
            .collect()
    }

    /// Reads the value as a schema if it is an object, and returns `None` for any other value.
    fn read_object(value: &'a Node, key_case: KeyCase) -> Option<Box<Self>> {
        match value.value {
            Value::Map(_) => Some(Box::new(Self::read_as(value, key_case))),
            _ => None,
        }
    }

    fn empty(node: &'a Node, key_case: KeyCase) -> Self {
        Self {
            node,
            key_case,
            ty: Type::Unset,
            format: "",
            description: "",
            nullable: false,
            default: None,
            enum_values: &[],
            minimum: None,
            maximum: None,
            exclusive_minimum: false,
            exclusive_maximum: false,
            multiple_of: None,
            min_length: None,
            max_length: None,
            pattern: "",
            min_items: None,
            max_items: None,
            items: None,
            min_properties: None,
            max_properties: None,
            required: &[],
            properties: Vec::new(),
            property_defaults: Vec::new(),
            property_map: None,
            additional: Additional::Unset,
            all_of: Vec::new(),
            any_of: Vec::new(),
            one_of: Vec::new(),
            not: None,
            preserve_unknown_fields: false,
            embedded_resource: false,
            int_or_string: false,
            list_type: None,
            list_map_keys: &[],
            map_type: None,
            validations: &[],
            subtree: SubtreeSummary::default(),
        }
    }
}
