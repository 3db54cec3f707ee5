//! Corrects the letter case of keys, for programs that use Go's standard JSON decoder. That decoder
//! matches a key to a field in any letter case.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value as Json;

use super::{DecodeError, DecodeErrorKind};
use crdvet_yaml::{Entry, Map, Node, Value};

/// The field names of each type in a meta-schema.
#[derive(Default)]
pub struct FieldNames {
    /// The root's type comes first. Scalar types have no entry.
    types: Vec<GoType>,
}

/// A position in [`FieldNames::types`]. Types refer to each other by it, since one holds itself.
type TypeId = usize;

/// A struct, a slice or a map.
#[derive(Default)]
struct GoType {
    fields: Vec<StructField>,
    /// The type of a slice's items, or of a map's values.
    members: Option<TypeId>,
}

struct StructField {
    name: &'static str,
    type_id: Option<TypeId>,
}

impl GoType {
    fn field_in_any_case(&self, key: &str) -> Option<&StructField> {
        if let Some(exact) = self.fields.iter().find(|field| field.name == key) {
            return Some(exact);
        }
        self.fields
            .iter()
            .find(|field| field.name.eq_ignore_ascii_case(key))
    }
}

impl FieldNames {
    pub fn of(meta_schema: &'static Json) -> Self {
        let mut names = Self::default();
        names.add_type(meta_schema, meta_schema, &mut HashMap::new());
        names
    }

    /// Adds the type that `schema` describes and returns its id, or `None` if it is a scalar.
    fn add_type(
        &mut self,
        schema: &'static Json,
        root: &'static Json,
        ids_by_reference: &mut HashMap<&'static str, TypeId>,
    ) -> Option<TypeId> {
        // For a type that is an object or something else, `then` describes the object.
        let mut schema = schema.get("then").unwrap_or(schema);
        let id = self.types.len();
        if let Some(reference) = schema.get("$ref").and_then(Json::as_str) {
            if let Some(&known) = ids_by_reference.get(reference) {
                return Some(known);
            }
            ids_by_reference.insert(reference, id);
            schema = root.pointer(reference.trim_start_matches('#'))?;
        } else if is_scalar(schema) {
            return None;
        }

        // The type takes its place before the types that it holds, which may refer back to it.
        self.types.push(GoType::default());
        let mut go_type = GoType::default();
        if let Some(properties) = schema.get("properties").and_then(Json::as_object) {
            for (name, field) in properties {
                let type_id = self.add_type(field, root, ids_by_reference);
                go_type.fields.push(StructField { name, type_id });
            }
        }
        if let Some(members) = schema.get("items").or(schema.get("additionalProperties")) {
            go_type.members = self.add_type(members, root, ids_by_reference);
        }
        *self.types.get_mut(id)? = go_type;
        Some(id)
    }

    pub fn respell(&self, root: &mut Node) {
        self.respell_as(root, Some(0));
    }

    fn respell_as(&self, node: &mut Node, type_id: Option<TypeId>) {
        let Some(go_type) = type_id.and_then(|id| self.types.get(id)) else {
            return;
        };
        match &mut node.value {
            Value::List(items) => {
                for item in items {
                    self.respell_as(item, go_type.members);
                }
            }
            Value::Map(map) if go_type.fields.is_empty() => {
                for (_, value) in map.iter_mut() {
                    self.respell_as(value, go_type.members);
                }
            }
            Value::Map(map) => respell_struct(map, |key, value| {
                let field = go_type.field_in_any_case(key)?;
                self.respell_as(value, field.type_id);
                Some(field.name)
            }),
            _ => {}
        }
    }
}

fn is_scalar(schema: &Json) -> bool {
    ["properties", "items", "additionalProperties"]
        .iter()
        .all(|keyword| schema.get(keyword).is_none())
}

/// Moves each value of a struct whose key is in the wrong letter case to its field.
///
/// `visit` is called for each entry. It respells the value, and returns the name of the field that
/// the key matches in any letter case, if there is one.
pub fn respell_struct(map: &mut Map, visit: impl Fn(&str, &mut Node) -> Option<&'static str>) {
    let mut miscased_key_by_field = BTreeMap::<&str, String>::new();
    for (key, value) in map.iter_mut() {
        let Some(field) = visit(key, value) else {
            continue;
        };
        // Go gets the keys in sorted order, and the last spelling of a field wins.
        if key != field
            && miscased_key_by_field
                .get(field)
                .is_none_or(|other| other.as_str() < key)
        {
            miscased_key_by_field.insert(field, key.to_owned());
        }
    }
    for (field, key) in miscased_key_by_field {
        move_value(map, &key, field);
    }
}

/// Moves the value of `miscased_key` to `field`, unless the field has a value that wins over it.
///
/// The miscased key stays, with a null that has no span, so that it can still be reported.
fn move_value(map: &mut Map, miscased_key: &str, field: &str) {
    if let Some(existing) = map.get(field) {
        let is_replaced =
            existing.is_null() || (miscased_key > field && existing.as_map().is_none());
        if !is_replaced {
            return;
        }
    }
    let key_span = find_entry(map, miscased_key).and_then(|entry| entry.key_span);
    let Some(slot) = map.get_mut(miscased_key) else {
        return;
    };
    let value = std::mem::replace(slot, Value::Null.into());
    map.insert_entry(Entry {
        key: field.into(),
        key_span,
        value,
    });
}

fn find_entry<'a>(map: &'a Map, key: &str) -> Option<&'a Entry> {
    map.entries().get(map.position(key)?)
}

impl<'a> DecodeError<'a> {
    /// For a miscased key that `MetaSchema::respell` left behind, returns the field it was read as.
    pub fn read_as(&self) -> Option<&'a str> {
        let DecodeErrorKind::UnknownKey { key, parent, .. } = self.kind else {
            return None;
        };
        // A key whose value was moved holds a null with no span, and the field has the key's span.
        if self.node.span.is_some() {
            return None;
        }
        let key_span = find_entry(parent.as_map()?, key)?.key_span?;
        let field = parent
            .entries()
            .iter()
            .find(|other| other.key != key && other.key_span == Some(key_span))?;
        Some(&field.key)
    }
}
