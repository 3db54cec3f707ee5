//! Builds a `Schema` over a node.

use super::{Additional, Holds, Schema, Type};
use crdvet_yaml::{Node, Value};

/// How keywords are matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyCase {
    Exact,
    /// The 1.21 server hands `items` and `additionalProperties` to a decoder that ignores letter case.
    AnyInsideCollections,
    Any,
}

/// Those whose spelling has capitals. The rest are found by lowering the key.
const MIXED_CASE: [&str; 13] = [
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
    pub fn read(node: &'a Node) -> Self {
        Self::read_as(node, KeyCase::Exact)
    }

    pub fn read_as(node: &'a Node, case: KeyCase) -> Self {
        let mut schema = Self::empty(node, case);
        for entry in node.entries().iter().filter(|entry| !entry.value.is_null()) {
            if case == KeyCase::Any {
                let mixed = MIXED_CASE
                    .iter()
                    .find(|keyword| keyword.eq_ignore_ascii_case(&entry.key));
                schema.set(
                    mixed.unwrap_or(&&*entry.key.to_ascii_lowercase()),
                    &entry.value,
                );
            } else {
                schema.set(&entry.key, &entry.value);
            }
        }
        schema.holds = schema.find_holds();
        schema
    }

    fn find_holds(&self) -> Holds {
        let own = Holds {
            embedded_resource: self.embedded_resource,
            rule: !self.validations.is_empty(),
        };
        let properties = self.properties.iter().map(|(_, property)| property);
        properties
            .chain(self.items.as_deref())
            .chain(self.values())
            .fold(own, |all, part| Holds {
                embedded_resource: all.embedded_resource || part.holds.embedded_resource,
                rule: all.rule || part.holds.rule,
            })
    }

    fn set(&mut self, keyword: &str, value: &'a Node) {
        let case = self.case;
        let flag = value.as_bool().unwrap_or_default();
        let branches = || {
            value
                .items()
                .iter()
                .map(|branch| Self::read_as(branch, case))
                .collect()
        };
        let boxed = |case| value.as_map().map(|_| Box::new(Self::read_as(value, case)));
        let collection = || {
            boxed(if case == KeyCase::Exact {
                case
            } else {
                KeyCase::Any
            })
        };
        match keyword {
            "type" => self.ty = value.as_str().map_or(Type::Invalid, Type::named),
            "description" => self.description = value.text(),
            "properties" => {
                self.property_map = value.as_map();
                self.properties = value
                    .entries()
                    .iter()
                    .map(|entry| (&*entry.key, Self::read_as(&entry.value, case)))
                    .collect();
                self.property_defaults = self
                    .properties
                    .iter()
                    .filter_map(|(name, property)| Some((*name, property.default?)))
                    .collect();
            }
            "items" => self.items = collection(),
            "additionalProperties" => {
                self.additional = match value.value {
                    Value::Bool(true) => Additional::Allowed,
                    Value::Bool(false) => Additional::Denied,
                    _ => collection().map_or(Additional::Unset, Additional::Schema),
                }
            }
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
            "allOf" => self.all_of = branches(),
            "anyOf" => self.any_of = branches(),
            "oneOf" => self.one_of = branches(),
            "not" => self.not = boxed(case),
            "x-kubernetes-preserve-unknown-fields" => self.preserve_unknown_fields = flag,
            "x-kubernetes-embedded-resource" => self.embedded_resource = flag,
            "x-kubernetes-int-or-string" => self.int_or_string = flag,
            "x-kubernetes-list-type" => self.list_type = value.as_str(),
            "x-kubernetes-list-map-keys" => self.list_map_keys = value.items(),
            "x-kubernetes-map-type" => self.map_type = value.as_str(),
            // Only v1beta1 is read in any case, and it never had CEL.
            "x-kubernetes-validations" if case == KeyCase::Exact => {
                self.validations = value.items()
            }
            _ => {}
        }
    }

    fn empty(node: &'a Node, case: KeyCase) -> Self {
        Self {
            node,
            case,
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
            holds: Holds::default(),
        }
    }
}
