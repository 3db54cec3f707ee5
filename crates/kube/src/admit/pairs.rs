//! Pairs each value of an update with its old self, and says which are unchanged.

use std::collections::HashMap;

use crate::schema::Schema;
use crdvet_yaml::{Node, NodeId, Pointer, Step, Value};

/// Values pair up through objects, maps and lists of type `map`, and only as far as the schema names them.
#[derive(Default)]
pub struct Pairs<'o>(HashMap<NodeId, Pair<'o>>);

#[derive(Clone, Copy)]
pub struct Pair<'o> {
    pub old: &'o Node,
    pub is_unchanged: bool,
    /// Where the old value is in its list.
    pub position: usize,
}

impl<'o> Pairs<'o> {
    /// The new resource must be neither moved nor changed while the pairs are in use.
    pub fn of_resources(new: &Node, old: &'o Node, schema: &Schema<'_>) -> Self {
        let mut pairs = Self::default();
        pairs.add(new, old, 0, schema);
        // On a server, `metadata` has fields that no schema names, so neither it nor the whole is ever unchanged.
        // Conversion hides a change of `apiVersion` or `kind`, so those never count as unchanged either.
        let meta_fields = ["apiVersion", "kind", "metadata"]
            .into_iter()
            .filter_map(|key| new.get(key));
        for node in meta_fields.chain([new]) {
            pairs
                .0
                .entry(node.id())
                .and_modify(|pair| pair.is_unchanged = false);
        }
        pairs
    }

    pub fn get(&self, new: &Node) -> Option<Pair<'o>> {
        self.0.get(&new.id()).copied()
    }

    pub fn is_unchanged(&self, new: &Node) -> bool {
        self.get(new).is_some_and(|pair| pair.is_unchanged)
    }

    /// Follows a path of the new resource in the old one, as far as that goes.
    pub fn old_path(&self, resource: &Node, path: &Pointer) -> Pointer {
        let (mut new, mut old) = (Some(resource), self.get(resource).map(|pair| pair.old));
        let follow = |step: &Step| match step {
            Step::Key(key) => {
                (new, old) = (new.and_then(|it| it.get(key)), old?.get(key));
                old.map(|_| step.clone())
            }
            Step::Index(index) => {
                new = new?.items().get(*index);
                let pair = self.get(new?)?;
                old = Some(pair.old);
                Some(Step::Index(pair.position))
            }
        };
        path.steps().iter().map_while(follow).collect()
    }

    /// Returns whether the value is unchanged. An object with a field that has no schema never is.
    fn add(&mut self, new: &Node, old: &'o Node, position: usize, schema: &Schema<'_>) -> bool {
        let is_unchanged = match (&new.value, &old.value) {
            (Value::Map(fields), Value::Map(old_fields)) => {
                let mut is_same = fields.entries().len() == old_fields.entries().len();
                for entry in fields.entries() {
                    let paired = old_fields.get(&entry.key).zip(schema.child(&entry.key));
                    is_same &=
                        paired.is_some_and(|(old, schema)| self.add(&entry.value, old, 0, schema));
                }
                is_same
            }
            (Value::List(items), Value::List(old_items)) if schema.list_type == Some("map") => {
                self.add_keyed_items(items, old_items, schema)
            }
            _ => new == old,
        };
        self.0.insert(
            new.id(),
            Pair {
                old,
                is_unchanged,
                position,
            },
        );
        is_unchanged
    }

    /// The order of the items makes no difference. Of old items with one key, the first counts.
    fn add_keyed_items(
        &mut self,
        items: &[Node],
        old_items: &'o [Node],
        list: &Schema<'_>,
    ) -> bool {
        let mut by_key = HashMap::new();
        for (position, old) in old_items.iter().enumerate() {
            if let Some(key) = key_of(old, list) {
                by_key.entry(key).or_insert((position, old));
            }
        }
        let mut is_same = items.len() == old_items.len();
        for item in items {
            let paired = key_of(item, list).and_then(|key| by_key.get(&key).copied());
            is_same &= paired
                .zip(list.items.as_deref())
                .is_some_and(|((position, old), schema)| self.add(item, old, position, schema));
        }
        is_same
    }
}

/// None unless the item has every key, and each is a scalar.
fn key_of<'n>(item: &'n Node, list: &Schema<'_>) -> Option<Vec<&'n Node>> {
    let is_scalar = |part: &&Node| {
        matches!(
            part.value,
            Value::Bool(_) | Value::Number(_) | Value::String(_)
        )
    };
    list.list_map_keys
        .iter()
        .map(|key| item.get(key.text()).filter(is_scalar))
        .collect()
}
