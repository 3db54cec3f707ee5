//! Equality and order of values, and joining lists, which depends on what counts as the same item.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use super::value::{List, ListKind, Map, Value};

impl Value {
    pub(super) fn as_whole_number(&self) -> Option<i128> {
        match *self {
            Self::Int(number) => Some(number.into()),
            Self::Uint(number) => Some(number.into()),
            Self::Double(number) if number.fract() == 0.0 => Some(number as i128),
            _ => None,
        }
    }

    /// The order of two values, if they have one. Numbers of any two types do.
    pub(super) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Double(left), Self::Double(right)) => left.partial_cmp(right),
            (Self::Double(left), Self::Int(right)) => left.partial_cmp(&(*right as f64)),
            (Self::Double(left), Self::Uint(right)) => left.partial_cmp(&(*right as f64)),
            (Self::Int(_) | Self::Uint(_), Self::Double(_)) => {
                other.compare(self).map(Ordering::reverse)
            }
            (Self::Int(_) | Self::Uint(_), _) => {
                Some(self.as_whole_number()?.cmp(&other.as_whole_number()?))
            }
            (Self::Bool(left), Self::Bool(right)) => Some(left.cmp(right)),
            (Self::String(left), Self::String(right)) => Some(left.cmp(right)),
            (Self::Bytes(left), Self::Bytes(right)) => Some(left.cmp(right)),
            (Self::Duration(left), Self::Duration(right)) => Some(left.cmp(right)),
            (Self::Timestamp(left), Self::Timestamp(right)) => Some(left.nanos.cmp(&right.nanos)),
            (Self::Quantity(left), Self::Quantity(right)) => Some(left.compare(right)),
            (Self::Semver(left), Self::Semver(right)) => Some(left.cmp(right)),
            _ => None,
        }
    }

    /// CEL's `==`. It is not symmetric: a set on the left ignores order.
    pub(super) fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::Optional(Some(left)), Self::Optional(Some(right))) => left.equals(right),
            (Self::List(left), Self::List(right)) => lists_are_equal(left, right),
            (Self::Map(left), Self::Map(right)) => maps_are_equal(left, right),
            (Self::Type(left), Self::Type(right)) => left == right,
            (Self::Url(left), Self::Url(right)) => left == right,
            (Self::Ip(left), Self::Ip(right)) => left == right,
            (Self::Cidr(left), Self::Cidr(right)) => left == right,
            (Self::Format(left), Self::Format(right)) => left.name == right.name,
            (Self::Unreadable(left), Self::Unreadable(right)) => left == right,
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }
}

/// What tells an item of a set or a keyed list from the others.
fn identity(kind: &ListKind, item: &Value) -> String {
    match (kind, item) {
        (ListKind::Keyed(keys), Value::Map(object)) => {
            format!(
                "{:?}",
                keys.iter()
                    .map(|key| object.entries().get(key))
                    .collect::<Vec<_>>()
            )
        }
        _ => format!("{item:?}"),
    }
}

fn positions(list: &List) -> HashMap<String, usize> {
    list.items()
        .iter()
        .enumerate()
        .map(|(index, item)| (identity(list.kind(), item), index))
        .collect()
}

fn lists_are_equal(left: &List, right: &List) -> bool {
    if left.items().len() != right.items().len() {
        return false;
    }
    if matches!(left.kind(), ListKind::Ordered) {
        return left
            .items()
            .iter()
            .zip(right.items())
            .all(|(left, right)| left.equals(right));
    }
    let positions = positions(left);
    right.items().iter().all(|item| {
        positions
            .get(&identity(left.kind(), item))
            .and_then(|&index| left.items().get(index))
            .is_some_and(|found| found.equals(item))
    })
}

fn maps_are_equal(left: &Map, right: &Map) -> bool {
    let has_entry = |(key, value): (&_, &Value)| {
        let other = right
            .entries()
            .get(key)
            .or_else(|| right.get(&Clone::clone(key).into()));
        other.is_some_and(|other| value.equals(other))
    };
    left.len() == right.len()
        && left.entries().iter().all(has_entry)
        && left
            .hidden()
            .zip(right.hidden())
            .all(|(left, right)| left.0 == right.0 && left.1.equals(right.1))
}

/// CEL's `+`. In a set or a keyed list, an item on the right replaces its like on the left.
pub(super) fn join_lists(mut left: Arc<List>, right: &List) -> Arc<List> {
    if matches!(left.kind(), ListKind::Ordered) {
        // An accumulator is not shared, and grows in place.
        let Some(joined) = Arc::get_mut(&mut left) else {
            return Arc::new(List::new(
                [left.items(), right.items()].concat(),
                ListKind::Ordered,
            ));
        };
        right
            .items()
            .iter()
            .for_each(|item| joined.push(item.clone()));
        return left;
    }
    let (mut positions, mut items) = (positions(&left), left.items().to_vec());
    for item in right.items() {
        let index = *positions
            .entry(identity(left.kind(), item))
            .or_insert(items.len());
        match items.get_mut(index) {
            Some(like) => *like = item.clone(),
            None => items.push(item.clone()),
        }
    }
    Arc::new(List::new(items, left.kind().clone()))
}
