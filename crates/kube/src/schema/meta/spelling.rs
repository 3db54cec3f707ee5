//! The field names of a meta-schema, for decoders that match keys in any letter case, as Go's own does.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value as Json;

use super::{DecodeError, DecodeErrorKind};
use crdvet_yaml::{Entry, Map, Node, Value};

/// The root's type comes first. Types refer to each other by position.
#[derive(Default)]
pub struct Spelling(Vec<GoType>);

#[derive(Default)]
struct GoType {
    fields: Vec<(&'static str, Option<usize>)>,
    /// The type of a list's items, or of a map's values.
    members: Option<usize>,
}

impl Spelling {
    pub fn of(root: &'static Json) -> Self {
        let mut spelling = Self::default();
        spelling.add(root, root, &mut HashMap::new());
        spelling
    }

    /// None for a scalar.
    fn add(
        &mut self,
        schema: &'static Json,
        root: &'static Json,
        named: &mut HashMap<&'static str, usize>,
    ) -> Option<usize> {
        let mut schema = schema.get("then").unwrap_or(schema);
        let position = self.0.len();
        if let Some(name) = schema.get("$ref").and_then(Json::as_str) {
            if let Some(&known) = named.get(name) {
                return Some(known);
            }
            named.insert(name, position);
            schema = root.pointer(name.trim_start_matches('#'))?;
        } else if ["properties", "items", "additionalProperties"]
            .iter()
            .all(|key| schema.get(key).is_none())
        {
            return None;
        }
        self.0.push(GoType::default());
        let fields = schema
            .get("properties")
            .and_then(Json::as_object)
            .into_iter()
            .flatten();
        let fields = fields
            .map(|(name, field)| (name.as_str(), self.add(field, root, named)))
            .collect();
        let members = schema.get("items").or(schema.get("additionalProperties"));
        let members = members.and_then(|members| self.add(members, root, named));
        *self.0.get_mut(position)? = GoType { fields, members };
        Some(position)
    }

    pub fn respell(&self, root: &mut Node) {
        self.respell_as(root, Some(0));
    }

    fn respell_as(&self, node: &mut Node, ty: Option<usize>) {
        let Some(GoType { fields, members }) = ty.and_then(|position| self.0.get(position)) else {
            return;
        };
        match &mut node.value {
            Value::List(items) => items
                .iter_mut()
                .for_each(|item| self.respell_as(item, *members)),
            Value::Map(map) if fields.is_empty() => {
                map.iter_mut()
                    .for_each(|(_, value)| self.respell_as(value, *members));
            }
            Value::Map(map) => {
                // Go gets the keys sorted, and the last spelling of a field wins.
                let mut miscased = BTreeMap::<&str, String>::new();
                for (key, value) in map.iter_mut() {
                    let exact = fields.iter().find(|(name, _)| *name == key);
                    let in_any_case = || {
                        fields
                            .iter()
                            .find(|(name, _)| name.eq_ignore_ascii_case(key))
                    };
                    let Some(&(name, ty)) = exact.or_else(in_any_case) else {
                        continue;
                    };
                    self.respell_as(value, ty);
                    if exact.is_none() && miscased.get(name).is_none_or(|other| **other < *key) {
                        miscased.insert(name, key.to_owned());
                    }
                }
                for (name, written) in miscased {
                    move_value(map, &written, name);
                }
            }
            _ => {}
        }
    }
}

/// The written key stays, with a null that has no span, so that it can be reported.
fn move_value(map: &mut Map, written: &str, name: &str) -> Option<()> {
    let entry = map.entries().get(map.position(written)?)?;
    let wins = |other: &Node| other.is_null() || written > name && other.as_map().is_none();
    let key_span = map.get(name).is_none_or(wins).then_some(entry.key_span)?;
    let value = std::mem::replace(map.get_mut(written)?, Value::Null.into());
    map.insert_entry(Entry {
        key: name.into(),
        key_span,
        value,
    });
    Some(())
}

impl<'a> DecodeError<'a> {
    /// For a key that `MetaSchema::respell` left behind, the field that it was read as.
    pub fn read_as(&self) -> Option<&'a str> {
        let DecodeErrorKind::UnknownKey { key, parent, .. } = self.kind else {
            return None;
        };
        let entries = self.node.span.is_none().then(|| parent.entries())?;
        let span = entries.get(parent.as_map()?.position(key)?)?.key_span?;
        entries
            .iter()
            .find(|other| other.key != key && other.key_span == Some(span))
            .map(|other| &*other.key)
    }
}
