//! Compares two decoded values as the server does: after its defaults, and by what they mean.

use crate::builtin::decode::scalars::{decode_bytes, quantity_in_thousandths};
use crate::builtin::defaults::default_of;
use crate::builtin::tables::{Shape, Struct};
use crate::builtin::values::is_zero;
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::{ABSENT, Node, Pointer, Step};

/// The first place where two values differ, and what each has there.
pub struct Difference {
    /// The steps from that place up to the values that were compared.
    steps_back: Vec<Step>,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

impl Difference {
    fn here(old: Option<&Node>, new: Option<&Node>) -> Self {
        Self {
            steps_back: Vec::new(),
            old: old.cloned(),
            new: new.cloned(),
        }
    }

    /// Returns the path of the place, given that of the values that were compared.
    pub fn path_from(&self, base: &Pointer) -> Pointer {
        base.steps()
            .iter()
            .chain(self.steps_back.iter().rev())
            .cloned()
            .collect()
    }

    fn under(mut self, step: impl Into<Step>) -> Self {
        self.steps_back.push(step.into());
        self
    }
}

/// Compares one field of two structs of the type `holder`. The difference's path starts with the
/// key.
pub fn field(
    old: Option<&Node>,
    new: Option<&Node>,
    holder: Struct,
    key: &str,
    kube: KubeVersion,
) -> Option<Difference> {
    // The server overwrites these two in a StatefulSet's claim templates.
    if holder.title() == "PersistentVolumeClaim" && matches!(key, "apiVersion" | "kind") {
        return None;
    }
    let (shape, _) = holder.field(key, kube)?;
    let old_default = default_of(holder, key, old);
    let new_default = default_of(holder, key, new);
    let old_value = written_value(old, key).or(old_default.as_ref());
    let new_value = written_value(new, key).or(new_default.as_ref());
    Some(value(old_value, new_value, shape, kube)?.under(key))
}

/// The server defaults an empty string as it does an absent field.
fn written_value<'n>(object: Option<&'n Node>, key: &str) -> Option<&'n Node> {
    object?.get(key).filter(|value| value.as_str() != Some(""))
}

fn value(
    old: Option<&Node>,
    new: Option<&Node>,
    shape: Shape,
    kube: KubeVersion,
) -> Option<Difference> {
    if old == new {
        return None;
    }
    let is_same = match shape {
        Shape::Struct(holder) => return structs(old, new, holder, kube),
        Shape::Map(values) => return maps(old, new, Shape::named(values), kube),
        Shape::List(items) => return lists(old, new, Shape::named(items), kube),
        Shape::Quantity => {
            old.and_then(quantity_in_thousandths).unwrap_or(0)
                == new.and_then(quantity_in_thousandths).unwrap_or(0)
        }
        Shape::Bytes => {
            old.and_then(decode_bytes).unwrap_or_default()
                == new.and_then(decode_bytes).unwrap_or_default()
        }
        _ => old.is_none_or(is_zero) && new.is_none_or(is_zero),
    };
    if is_same {
        return None;
    }
    Some(Difference::here(old, new))
}

/// Returns the keys of the new object, and then those that only the old one has.
fn keys_of_both<'n>(old: Option<&'n Node>, new: Option<&'n Node>) -> Vec<&'n str> {
    let old = old.unwrap_or(&ABSENT);
    let new = new.unwrap_or(&ABSENT);
    let mut keys: Vec<&str> = new
        .entries()
        .iter()
        .map(|entry| entry.key.as_str())
        .collect();
    for entry in old.entries() {
        if new.get(&entry.key).is_none() {
            keys.push(&entry.key);
        }
    }
    keys
}

fn structs(
    old: Option<&Node>,
    new: Option<&Node>,
    holder: Struct,
    kube: KubeVersion,
) -> Option<Difference> {
    keys_of_both(old, new)
        .into_iter()
        .find_map(|key| field(old, new, holder, key, kube))
}

/// In a map, unlike a struct, a key with a zero value differs from an absent one.
fn maps(
    old: Option<&Node>,
    new: Option<&Node>,
    value_shape: Shape,
    kube: KubeVersion,
) -> Option<Difference> {
    for key in keys_of_both(old, new) {
        let old_value = old.and_then(|map| map.get(key));
        let new_value = new.and_then(|map| map.get(key));
        if old_value.is_none() || new_value.is_none() {
            return Some(Difference::here(old_value, new_value).under(key));
        }
        if let Some(difference) = value(old_value, new_value, value_shape, kube) {
            return Some(difference.under(key));
        }
    }
    None
}

fn lists(
    old: Option<&Node>,
    new: Option<&Node>,
    item_shape: Shape,
    kube: KubeVersion,
) -> Option<Difference> {
    let old_items = old.unwrap_or(&ABSENT).items();
    let new_items = new.unwrap_or(&ABSENT).items();
    if old_items.len() != new_items.len() {
        return Some(Difference::here(old, new));
    }
    for (index, (old_item, new_item)) in old_items.iter().zip(new_items).enumerate() {
        if let Some(difference) = value(Some(old_item), Some(new_item), item_shape, kube) {
            return Some(difference.under(index));
        }
    }
    None
}
