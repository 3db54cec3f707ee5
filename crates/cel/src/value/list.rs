//! List values, and how `x-kubernetes-list-type` changes `==` and `+` on them.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Key, Value};

#[derive(Clone, Debug, Default)]
pub struct List {
    items: Vec<Value>,
    kind: ListKind,
    /// The sum of the items' [`Value::weight`]. It is stored because each call checks it.
    pub(super) weight: u64,
    /// Whether [`Value::holds_unknown`] is true of any item. It is stored for the same reason.
    pub(super) holds_unknown: bool,
}

/// A list's `x-kubernetes-list-type`. The kind of the left operand decides what `==` and `+` do.
#[derive(Clone, Debug, Default)]
pub enum ListKind {
    /// An `atomic` list, or one that a rule builds.
    #[default]
    Ordered,
    /// A `set`, whose order does not matter.
    Set,
    /// A `map` list, whose order does not matter. These fields identify an item.
    Keyed(Arc<[Key]>),
}

impl List {
    pub fn new(items: Vec<Value>, kind: ListKind) -> Self {
        Self {
            weight: items.iter().map(Value::weight).fold(0, u64::saturating_add),
            holds_unknown: items.iter().any(Value::holds_unknown),
            items,
            kind,
        }
    }

    pub fn items(&self) -> &[Value] {
        &self.items
    }

    pub(crate) fn is_ordered(&self) -> bool {
        matches!(self.kind, ListKind::Ordered)
    }

    fn push(&mut self, item: Value) {
        self.weight = self.weight.saturating_add(item.weight());
        self.holds_unknown |= item.holds_unknown();
        self.items.push(item);
    }

    /// Implements `==`. The order of the items matters only if this list is ordered.
    pub(super) fn equals(&self, other: &Self) -> bool {
        if self.items.len() != other.items.len() {
            return false;
        }
        if self.is_ordered() {
            let mut pairs = self.items.iter().zip(&other.items);
            return pairs.all(|(left, right)| left.equals(right));
        }
        let positions = self.positions_by_identity();
        other.items.iter().all(|item| {
            positions
                .get(&self.identity_of(item))
                .and_then(|&position| self.items.get(position))
                .is_some_and(|own_item| own_item.equals(item))
        })
    }

    /// Implements `+`.
    pub(crate) fn concatenate(mut left: Arc<Self>, right: &Self) -> Arc<Self> {
        if !left.is_ordered() {
            return Arc::new(left.merge(right));
        }
        // `map` and `filter` add one item at a time to a list that has no other owner. Growing it
        // in place keeps them linear.
        if let Some(unshared) = Arc::get_mut(&mut left) {
            for item in &right.items {
                unshared.push(item.clone());
            }
            return left;
        }
        let items = [left.items(), right.items()].concat();
        Arc::new(Self::new(items, ListKind::Ordered))
    }

    /// Adds to a set or a keyed list. An item of `other` replaces the one with the same identity.
    fn merge(&self, other: &Self) -> Self {
        let mut positions = self.positions_by_identity();
        let mut items = self.items.clone();
        for item in &other.items {
            let position = *positions
                .entry(self.identity_of(item))
                .or_insert(items.len());
            match items.get_mut(position) {
                Some(existing) => *existing = item.clone(),
                None => items.push(item.clone()),
            }
        }
        Self::new(items, self.kind.clone())
    }

    /// Returns a text that two items share if this set or keyed list takes them for the same item.
    fn identity_of(&self, item: &Value) -> String {
        if let ListKind::Keyed(keys) = &self.kind
            && let Value::Map(object) = item
        {
            let key_values: Vec<_> = keys.iter().map(|key| object.entries().get(key)).collect();
            return format!("{key_values:?}");
        }
        format!("{item:?}")
    }

    fn positions_by_identity(&self) -> HashMap<String, usize> {
        self.items
            .iter()
            .enumerate()
            .map(|(position, item)| (self.identity_of(item), position))
            .collect()
    }
}
