//! Compares two decoded values as the server does: after its defaults, and by what they mean.

use super::defaults::default_of;
use crate::builtin::decode::scalars::{decode_bytes, quantity_in_thousandths};
use crate::builtin::tables::{Shape, Struct};
use crate::builtin::values::is_zero;
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::{Node, Pointer, Step};

/// The first place where two values differ, and what each has there.
pub struct Difference {
    /// From the place up to the compared values.
    steps_back: Vec<Step>,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

impl Difference {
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

/// Compares one field of two structs. The difference's path starts with the key.
pub fn field(
    old: Option<&Node>,
    new: Option<&Node>,
    holder: Struct,
    key: &str,
    kube: KubeVersion,
) -> Option<Difference> {
    let (shape, _) = holder.field(key, kube)?;
    let [old_default, new_default] = [old, new].map(|object| default_of(holder, key, object));
    let written = |object: Option<&Node>| {
        object
            .and_then(|it| it.get(key))
            .is_some_and(|it| it.as_str() != Some(""))
    };
    let old = if written(old) {
        old?.get(key)
    } else {
        old_default.as_ref()
    };
    let new = if written(new) {
        new?.get(key)
    } else {
        new_default.as_ref()
    };
    Some(value(old, new, shape, kube)?.under(key))
}

fn value(
    old: Option<&Node>,
    new: Option<&Node>,
    shape: Shape,
    kube: KubeVersion,
) -> Option<Difference> {
    let here = || {
        Some(Difference {
            steps_back: Vec::new(),
            old: old.cloned(),
            new: new.cloned(),
        })
    };
    let keys = || {
        [new, old]
            .into_iter()
            .flatten()
            .flat_map(Node::entries)
            .map(|entry| &*entry.key)
    };
    let is_same = match shape {
        _ if old == new => true,
        Shape::Struct(holder) => {
            let only_old = old
                .into_iter()
                .flat_map(Node::entries)
                .filter(|it| new.is_none_or(|new| new.get(&it.key).is_none()));
            let mut keys = new.into_iter().flat_map(Node::entries).chain(only_old);
            return keys.find_map(|entry| field(old, new, holder, &entry.key, kube));
        }
        Shape::Map(inner) => {
            return keys().find_map(|key| {
                let found = match [old, new].map(|map| map?.get(key)) {
                    [old @ Some(_), new @ Some(_)] => value(old, new, Shape::named(inner), kube)?,
                    [old, new] => Difference {
                        steps_back: Vec::new(),
                        old: old.cloned(),
                        new: new.cloned(),
                    },
                };
                Some(found.under(key))
            });
        }
        Shape::List(inner) => {
            let [old, new] = [old, new].map(|list| list.map_or(&[][..], Node::items));
            let mut pairs = old.iter().zip(new).enumerate();
            return match old.len() == new.len() {
                true => pairs.find_map(|(index, (old, new))| {
                    Some(value(Some(old), Some(new), Shape::named(inner), kube)?.under(index))
                }),
                false => here(),
            };
        }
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
    if is_same { None } else { here() }
}
