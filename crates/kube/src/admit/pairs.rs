//! Pairs each value of an update with the value that it replaces, and says which values are
//! unchanged.
//!
//! Transition rules take `oldSelf` from these pairs, and ratcheting excuses the unchanged values.
//! This mirrors `CorrelatedObject` in k8s.io/apiserver.

use std::collections::HashMap;

use crate::schema::{META_FIELDS, Schema};
use crdvet_yaml::{Map, Node, NodeId, Pointer, Step, Value};

/// The old value of each node in the new resource that has one.
///
/// Values pair up through objects, maps and lists of type `map`, and only as far as the schema
/// names them.
#[derive(Default)]
pub struct Pairs<'o> {
    by_new_node: HashMap<NodeId, Pair<'o>>,
}

/// What a value of the new resource replaces.
#[derive(Clone, Copy)]
pub struct Pair<'o> {
    pub old: &'o Node,
    pub is_unchanged: bool,
    /// The index of the old value in its list, or 0 if it is not an item of a list.
    pub old_index: usize,
}

impl<'o> Pairs<'o> {
    /// Pairs the values of two resources. The pairs hold only for this copy of `new`, and only
    /// until it is changed.
    pub fn of_resources(new: &Node, old: &'o Node, schema: &Schema<'_>) -> Self {
        let mut pairs = Self::default();
        pairs.add(new, old, 0, schema);
        // On a server, `metadata` has fields that no schema names, so neither it nor the whole
        // resource is ever unchanged. Conversion hides a change of `apiVersion` or `kind`, so those
        // never count as unchanged either.
        pairs.mark_changed(new);
        for key in META_FIELDS {
            if let Some(field) = new.get(key) {
                pairs.mark_changed(field);
            }
        }
        pairs
    }

    pub fn get(&self, new: &Node) -> Option<Pair<'o>> {
        self.by_new_node.get(&new.id()).copied()
    }

    pub fn is_unchanged(&self, new: &Node) -> bool {
        self.get(new).is_some_and(|pair| pair.is_unchanged)
    }

    /// Translates a path in the new resource to the old one, where an item of a list may have
    /// another index.
    ///
    /// The result ends early, at the last value on the way that the old resource has.
    pub fn old_path(&self, resource: &Node, path: &Pointer) -> Pointer {
        let mut old_path = Pointer::default();
        let Some(root_pair) = self.get(resource) else {
            return old_path;
        };
        let mut old = root_pair.old;
        // The path may name a field that the update removed, so the new resource can end before the
        // old one does.
        let mut new = Some(resource);
        for step in path.steps() {
            match step {
                Step::Key(key) => {
                    let Some(old_field) = old.get(key) else {
                        break;
                    };
                    old = old_field;
                    new = new.and_then(|object| object.get(key));
                    old_path.push(step.clone());
                }
                Step::Index(index) => {
                    new = new.and_then(|list| list.items().get(*index));
                    let Some(pair) = new.and_then(|item| self.get(item)) else {
                        break;
                    };
                    old = pair.old;
                    old_path.push(pair.old_index);
                }
            }
        }
        old_path
    }

    fn mark_changed(&mut self, new: &Node) {
        if let Some(pair) = self.by_new_node.get_mut(&new.id()) {
            pair.is_unchanged = false;
        }
    }

    /// Pairs two values and all that is below them. Returns whether the value is unchanged.
    fn add(&mut self, new: &Node, old: &'o Node, old_index: usize, schema: &Schema<'_>) -> bool {
        let is_unchanged = match (&new.value, &old.value) {
            (Value::Map(fields), Value::Map(old_fields)) => {
                self.add_fields(fields, old_fields, schema)
            }
            (Value::List(items), Value::List(old_items)) if schema.list_type == Some("map") => {
                self.add_keyed_items(items, old_items, schema)
            }
            _ => new == old,
        };
        self.by_new_node.insert(
            new.id(),
            Pair {
                old,
                is_unchanged,
                old_index,
            },
        );
        is_unchanged
    }

    /// Pairs the fields of two objects, and returns whether the object is unchanged. An object with
    /// a field that has no schema always counts as changed.
    fn add_fields(&mut self, fields: &Map, old_fields: &'o Map, schema: &Schema<'_>) -> bool {
        let mut is_unchanged = fields.entries().len() == old_fields.entries().len();
        for entry in fields.entries() {
            if let Some(old) = old_fields.get(&entry.key)
                && let Some(field_schema) = schema.child(&entry.key)
            {
                is_unchanged &= self.add(&entry.value, old, 0, field_schema);
            } else {
                is_unchanged = false;
            }
        }
        is_unchanged
    }

    /// Pairs the items of two lists of type `map` by their keys, and returns whether the list is
    /// unchanged. The order of the items makes no difference. If several old items have one key,
    /// the first of them counts.
    fn add_keyed_items(
        &mut self,
        items: &[Node],
        old_items: &'o [Node],
        list_schema: &Schema<'_>,
    ) -> bool {
        let mut old_by_key = HashMap::new();
        for (old_index, old) in old_items.iter().enumerate() {
            if let Some(key) = key_of(old, list_schema) {
                old_by_key.entry(key).or_insert((old_index, old));
            }
        }
        let mut is_unchanged = items.len() == old_items.len();
        for item in items {
            if let Some(key) = key_of(item, list_schema)
                && let Some(&(old_index, old)) = old_by_key.get(&key)
                && let Some(item_schema) = &list_schema.items
            {
                is_unchanged &= self.add(item, old, old_index, item_schema);
            } else {
                is_unchanged = false;
            }
        }
        is_unchanged
    }
}

/// Returns the values of an item's key fields, or `None` if one of them is missing or not a scalar.
fn key_of<'n>(item: &'n Node, list_schema: &Schema<'_>) -> Option<Vec<&'n Node>> {
    let mut key = Vec::new();
    for name in list_schema.list_map_keys {
        let field = item.get(name.text())?;
        if !matches!(
            field.value,
            Value::Bool(_) | Value::Number(_) | Value::String(_)
        ) {
            return None;
        }
        key.push(field);
    }
    Some(key)
}
