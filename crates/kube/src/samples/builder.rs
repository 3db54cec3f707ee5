//! Builds small values that meet a schema's own keywords. Combinators and CEL rules are left to
//! `repair`.

use std::cell::Cell;

use super::nodes::{list_node, with_field};
use super::shape::{has_default, item_counts, key_counts, value_types, with_all_of};
use super::text::TextFinder;
use crate::admit::{Purpose, Violation, validate};
use crate::schema::{Schema, Type};
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::{Map, Node, Value};

/// How many values one attempt may build. Nested `minItems` multiply, so a small schema can demand
/// billions.
const VALUE_BUDGET: usize = 50_000;
/// How many scalars are tried in the hope that the preferred schema accepts one.
const TRIED_SCALARS: usize = 4;
/// How many fields of an object are tried in search of one that can tell the items of a list apart.
const TRIED_FIELDS: usize = 8;

/// The schemas that a sample is built for.
#[derive(Clone, Copy)]
pub struct SampleTarget<'s, 'a> {
    /// The sample must meet this schema.
    pub schema: &'s Schema<'a>,
    /// Where there is a choice, the sample meets this schema too.
    pub preferred: Option<&'s Schema<'a>>,
}

impl<'s, 'a> SampleTarget<'s, 'a> {
    /// Returns a target with no preferred schema.
    pub fn of(schema: &'s Schema<'a>) -> Self {
        Self {
            schema,
            preferred: None,
        }
    }

    /// Returns the target for what an object holds under that key, if the schema describes it.
    pub fn field(self, name: &str) -> Option<Self> {
        Some(Self {
            schema: self.schema.child(name)?,
            preferred: self.preferred.and_then(|preferred| preferred.child(name)),
        })
    }

    /// Returns the target for the items of a list, if the schema describes them.
    pub fn items(self) -> Option<Self> {
        Some(Self {
            schema: self.schema.items.as_deref()?,
            preferred: self.preferred.and_then(|list| list.items.as_deref()),
        })
    }

    /// Returns those of `key`, `key2`, `key3` and so on that neither schema has as a property.
    pub fn unused_keys(self) -> impl Iterator<Item = String> {
        let numbered = (2_usize..).map(|number| format!("key{number}"));
        std::iter::once("key".to_owned())
            .chain(numbered)
            .filter(move |key| !self.has_property(key))
    }

    fn has_property(self, name: &str) -> bool {
        self.schema.property(name).is_some()
            || self
                .preferred
                .is_some_and(|preferred| preferred.property(name).is_some())
    }

    fn prefers_type(self, value_type: Type) -> bool {
        self.preferred
            .is_none_or(|preferred| value_types(preferred).contains(&value_type))
    }
}

/// Builds values for schemas. A method returns None if it finds no value, or if the budget has run
/// out.
///
/// All calls draw on one budget, so call [`Self::reset_budget`] before each independent attempt.
pub struct SampleBuilder {
    kube: KubeVersion,
    values_left: Cell<usize>,
    pub(super) text_finder: TextFinder,
}

impl SampleBuilder {
    pub fn new(kube: KubeVersion) -> Self {
        Self {
            kube,
            values_left: Cell::new(VALUE_BUDGET),
            text_finder: TextFinder::default(),
        }
    }

    pub fn reset_budget(&self) {
        self.values_left.set(VALUE_BUDGET);
    }

    /// Takes that many values from the budget. If fewer are left, it takes none and returns false.
    #[must_use]
    fn spend(&self, values: usize) -> bool {
        let Some(left) = self.values_left.get().checked_sub(values) else {
            return false;
        };
        self.values_left.set(left);
        true
    }

    /// Validates the value against the schema's OpenAPI keywords. It runs no CEL rule.
    pub fn violations(&self, schema: &Schema<'_>, value: &Node) -> Vec<Violation> {
        validate(value, schema, Purpose::Resource, self.kube)
    }

    /// Whether the value meets the schema's OpenAPI keywords. It runs no CEL rule.
    pub fn accepts(&self, schema: &Schema<'_>, value: &Node) -> bool {
        self.violations(schema, value).is_empty()
    }

    /// Builds the plainest value.
    pub fn sample(&self, target: SampleTarget<'_, '_>) -> Option<Node> {
        let mut types = value_types(target.schema).into_owned();
        types.sort_by_key(|&value_type| !target.prefers_type(value_type));
        types
            .into_iter()
            .find_map(|value_type| self.sample_of_type(target, value_type))
    }

    /// Builds the plainest value for that key of an object.
    pub fn sample_field(&self, object: SampleTarget<'_, '_>, name: &str) -> Option<Node> {
        self.sample_or_anything(object.field(name))
    }

    /// Builds the plainest item for a list.
    pub fn sample_item(&self, list: SampleTarget<'_, '_>) -> Option<Node> {
        self.sample_or_anything(list.items())
    }

    fn sample_or_anything(&self, target: Option<SampleTarget<'_, '_>>) -> Option<Node> {
        match target {
            Some(target) => self.sample(target),
            None => Some("a".into()),
        }
    }

    /// Builds the plainest value of that type.
    pub fn sample_of_type(&self, target: SampleTarget<'_, '_>, value_type: Type) -> Option<Node> {
        if !self.spend(1) {
            return None;
        }
        let has_enum = !target.schema.enum_values.is_empty();
        if value_type == Type::Object && !has_enum {
            return self.object(target, 0);
        }
        if value_type == Type::Array && !has_enum {
            return self.list(target, None, 0);
        }
        let value = self.best_scalar(target, value_type)?;
        if !self.spend(value.weight()) {
            return None;
        }
        Some(value)
    }

    /// Returns the first scalar that the preferred schema accepts too, or else the first of all.
    fn best_scalar(&self, target: SampleTarget<'_, '_>, value_type: Type) -> Option<Node> {
        let mut values = self.scalars(target, value_type, TRIED_SCALARS);
        let first = values.next()?;
        let Some(preferred) = target.preferred else {
            return Some(first);
        };
        if self.accepts(preferred, &first) {
            return Some(first);
        }
        let better = values.find(|value| self.accepts(preferred, value));
        Some(better.unwrap_or(first))
    }

    /// Builds an object that has its required fields, and at least `min_keys` keys.
    pub fn object(&self, target: SampleTarget<'_, '_>, min_keys: usize) -> Option<Node> {
        self.complete_object(target, embedded_identity(target.schema), min_keys)
    }

    /// Builds an object that has the given field, and its required ones.
    pub fn object_with(
        &self,
        target: SampleTarget<'_, '_>,
        name: &str,
        value: Node,
    ) -> Option<Node> {
        let mut map = embedded_identity(target.schema);
        map.insert(name, value);
        self.complete_object(target, map, 0)
    }

    fn complete_object(
        &self,
        target: SampleTarget<'_, '_>,
        mut map: Map,
        min_keys: usize,
    ) -> Option<Node> {
        for part in with_all_of(target.schema) {
            for name in part.required.iter().map(Node::text) {
                if map.get(name).is_none() && !has_default(target.schema, name) {
                    map.insert(name, self.sample_field(target, name)?);
                }
            }
        }

        // What only the preferred schema requires is added if it can be built, and is otherwise
        // left out.
        if let Some(preferred) = target.preferred {
            for name in preferred.required.iter().map(Node::text) {
                if map.get(name).is_none()
                    && !has_default(preferred, name)
                    && let Some(field) = target.field(name)
                    && let Some(value) = self.sample(field)
                {
                    map.insert(name, value);
                }
            }
        }

        let size = min_keys.max(*key_counts(target.schema).start());
        if !self.spend(size) {
            return None;
        }
        let properties = target.schema.property_names().map(str::to_owned);
        let mut spare_names = properties.chain(target.unused_keys());
        while map.entries().len() < size {
            let name = spare_names.find(|name| map.get(name).is_none())?;
            map.insert(&name, self.sample_field(target, &name)?);
        }
        Some(Value::Map(map).into())
    }

    /// Builds a list that starts with `first`, and has at least `min_items` items. They differ if
    /// they can.
    pub fn list(
        &self,
        target: SampleTarget<'_, '_>,
        first: Option<Node>,
        min_items: usize,
    ) -> Option<Node> {
        let size = min_items.max(*item_counts(target.schema).start());
        let mut items = Vec::from_iter(first);
        if items.len() >= size {
            return Some(list_node(items));
        }

        if !self.spend(size) {
            return None;
        }
        let plain_item = self.sample_item(target)?;
        if !self.spend(size.saturating_mul(plain_item.weight() - 1)) {
            return None;
        }
        if let Some(item_target) = target.items() {
            let keys: Vec<&str> = target.schema.list_map_keys.iter().map(Node::text).collect();
            // One more than the size, since one of them may repeat the given item.
            let mut others = self.distinct_values(item_target, &plain_item, &keys, size + 1);
            if let Some(first) = items.first() {
                others.retain(|other| !are_duplicates(first, other, &keys));
            }
            items.extend(others);
        }
        items.resize(size, plain_item);
        Some(list_node(items))
    }

    /// Builds up to `count` values that differ from each other.
    ///
    /// If `base` is an object, they are copies of it in which one field varies: one of `keys`, if
    /// any are given.
    pub fn distinct_values(
        &self,
        target: SampleTarget<'_, '_>,
        base: &Node,
        keys: &[&str],
        count: usize,
    ) -> Vec<Node> {
        if base.as_map().is_none() {
            return self.scalars_of_any_type(target, count);
        }
        let names = if keys.is_empty() {
            target.schema.property_names().take(TRIED_FIELDS).collect()
        } else {
            keys.to_vec()
        };
        let mut best = Vec::new();
        for name in names {
            let Some(field) = target.field(name) else {
                continue;
            };
            let values = self.scalars_of_any_type(field, count);
            if values.len() > best.len() {
                best = values
                    .into_iter()
                    .map(|value| with_field(base, name, value))
                    .collect();
            }
            if best.len() >= count {
                break;
            }
        }
        best
    }

    fn scalars_of_any_type(&self, target: SampleTarget<'_, '_>, count: usize) -> Vec<Node> {
        value_types(target.schema)
            .iter()
            .flat_map(|&value_type| self.scalars(target, value_type, count))
            .take(count)
            .collect()
    }
}

/// Returns the `apiVersion` and `kind` that an embedded resource needs, and no fields for another
/// object.
fn embedded_identity(schema: &Schema<'_>) -> Map {
    let mut map = Map::default();
    if schema.embedded_resource {
        map.insert("apiVersion", "v1".into());
        map.insert("kind", "ConfigMap".into());
    }
    map
}

/// Whether two items are equal, or have the same values under all of the list's map keys.
fn are_duplicates(one: &Node, other: &Node, keys: &[&str]) -> bool {
    if one == other {
        return true;
    }
    !keys.is_empty() && keys.iter().all(|key| one.get(key) == other.get(key))
}
