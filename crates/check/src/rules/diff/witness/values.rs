//! Builds small values that meet a schema's own keywords. Combinators and CEL rules are left to the search.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::text::{self, Found};
use crate::rules::diff::shape::{facets, kinds, lengths, patterns, size_range};
use crdvet_base::format;
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::{Purpose, Violation, validate};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Map, Node, Number, Value};

/// How many values one attempt may build. Nested `minItems` multiply.
const VALUE_BUDGET: usize = 50_000;
const CHARACTER_BUDGET: usize = 1 << 20;

/// A value must fit `old`. Where there is a choice it fits `new` too, so that a failing example shows one change.
#[derive(Clone, Copy)]
pub struct Fit<'s, 'a> {
    pub old: &'s Schema<'a>,
    pub new: Option<&'s Schema<'a>>,
}

impl<'s, 'a> Fit<'s, 'a> {
    pub fn field(self, name: &str) -> Option<Self> {
        Some(Self {
            old: self.old.child(name)?,
            new: self.new.and_then(|new| new.child(name)),
        })
    }

    pub fn items(self) -> Option<Self> {
        Some(Self {
            old: self.old.items.as_deref()?,
            new: self.new.and_then(|new| new.items.as_deref()),
        })
    }

    /// Keys that neither schema names.
    pub fn free_keys(self) -> impl Iterator<Item = String> {
        let keys = (1..).map(|number: usize| {
            if number == 1 {
                "key".to_owned()
            } else {
                format!("key{number}")
            }
        });
        keys.filter(move |key| {
            [Some(self.old), self.new]
                .iter()
                .flatten()
                .all(|side| side.property(key).is_none())
        })
    }
}

type Question = (Vec<String>, Option<String>, RangeInclusive<usize>);

pub struct Builder {
    kube: KubeVersion,
    fuel: Cell<usize>,
    /// Generated CRDs repeat a handful of patterns hundreds of times.
    texts: RefCell<HashMap<Question, Found>>,
    text_steps: Cell<usize>,
}

pub fn number(value: f64) -> Option<Node> {
    Number::from_f64(value).map(|number| Value::Number(number).into())
}

pub fn list(items: Vec<Node>) -> Node {
    Value::List(items).into()
}

/// A copy of the object with that field set or, for None, removed.
pub fn with_field(object: &Node, name: &str, value: Option<Node>) -> Node {
    let mut map = object.as_map().cloned().unwrap_or_default();
    match value {
        Some(value) => map.insert(name, value),
        None => map.retain(|key, _| key != name),
    }
    Value::Map(map).into()
}

impl Builder {
    pub fn new(kube: KubeVersion) -> Self {
        Self {
            kube,
            fuel: Cell::new(VALUE_BUDGET),
            texts: RefCell::default(),
            text_steps: Cell::default(),
        }
    }

    pub fn refuel(&self) {
        self.fuel.set(VALUE_BUDGET);
    }

    fn burn(&self, amount: usize) -> Option<()> {
        self.fuel
            .get()
            .checked_sub(amount)
            .map(|left| self.fuel.set(left))
    }

    pub fn violations(&self, schema: &Schema<'_>, value: &Node) -> Vec<Violation> {
        validate(value, schema, Purpose::Resource, self.kube)
    }

    pub fn accepts(&self, schema: &Schema<'_>, value: &Node) -> bool {
        self.violations(schema, value).is_empty()
    }

    /// Text that the schema's patterns match and `avoiding` does not.
    pub fn text(
        &self,
        schema: &Schema<'_>,
        avoiding: Option<&str>,
        lengths: RangeInclusive<usize>,
    ) -> Found {
        let matching = patterns(schema);
        match *lengths.start() {
            _ if lengths.is_empty() => return Found::Nothing,
            least if least > CHARACTER_BUDGET => return Found::Unknown,
            least if matching.is_empty() && avoiding.is_none() => {
                return Found::Text("a".repeat(least.max(1).min(*lengths.end())));
            }
            _ => {}
        }
        let question = (
            matching.iter().map(|&pattern| pattern.into()).collect(),
            avoiding.map(Into::into),
            lengths.clone(),
        );
        self.texts
            .borrow_mut()
            .entry(question)
            .or_insert_with(|| text::find(&matching, avoiding, lengths, &self.text_steps))
            .clone()
    }

    /// The plainest value. With no schema, anything will do.
    pub fn sample(&self, fit: Option<Fit<'_, '_>>) -> Option<Node> {
        let Some(fit) = fit else {
            return Some("a".into());
        };
        let mut kinds = kinds(fit.old);
        kinds.sort_by_key(|kind| fit.new.is_some_and(|new| !self::kinds(new).contains(kind)));
        kinds.into_iter().find_map(|kind| self.sample_of(fit, kind))
    }

    pub fn sample_of(&self, fit: Fit<'_, '_>, kind: Type) -> Option<Node> {
        const CHOICES: usize = 4;
        self.burn(1)?;
        match kind {
            Type::Object if fit.old.enum_values.is_empty() => self.object(fit, None, 0),
            Type::Array if fit.old.enum_values.is_empty() => self.list(fit, None, 0),
            _ => {
                let mut values = self.scalars(fit, kind, CHOICES);
                let suits = |value: &Node| fit.new.is_none_or(|new| self.accepts(new, value));
                let first = values.next()?;
                let value = if suits(&first) {
                    first
                } else {
                    values.find(suits).unwrap_or(first)
                };
                self.burn(value.weight()).map(|()| value)
            }
        }
    }

    /// An object with what is required, with the given field, and with at least `size` keys.
    pub fn object(
        &self,
        fit: Fit<'_, '_>,
        given: Option<(&str, Node)>,
        size: usize,
    ) -> Option<Node> {
        let mut map = Map::default();
        if fit.old.embedded_resource {
            map.insert("apiVersion", "v1".into());
            map.insert("kind", "ConfigMap".into());
        }
        given
            .into_iter()
            .for_each(|(name, value)| map.insert(name, value));
        let required = facets(fit.old).into_iter().flat_map(|facet| facet.required);
        for name in required.map(Node::text) {
            if map.get(name).is_none()
                && fit
                    .old
                    .property(name)
                    .is_none_or(|field| field.default.is_none())
            {
                map.insert(name, self.sample(fit.field(name))?);
            }
        }
        for (new, name) in fit
            .new
            .iter()
            .flat_map(|new| new.required.iter().map(move |name| (new, name.text())))
        {
            let is_wanted = map.get(name).is_none()
                && new
                    .property(name)
                    .is_none_or(|field| field.default.is_none());
            if let Some(value) = fit
                .field(name)
                .filter(|_| is_wanted)
                .and_then(|field| self.sample(Some(field)))
            {
                map.insert(name, value);
            }
        }
        let size = size.max(*size_range(fit.old, |schema| [schema.min_properties, None]).start());
        self.burn(size)?;
        let mut spare = fit
            .old
            .property_names()
            .map(str::to_owned)
            .chain(fit.free_keys());
        while map.entries().len() < size {
            let name = spare.find(|name| map.get(name).is_none())?;
            map.insert(&name, self.sample(fit.field(&name))?);
        }
        Some(Value::Map(map).into())
    }

    /// A list that starts with the given item, and has at least `size`.
    pub fn list(&self, fit: Fit<'_, '_>, first: Option<Node>, size: usize) -> Option<Node> {
        let size = size.max(*size_range(fit.old, |schema| [schema.min_items, None]).start());
        let mut items = Vec::from_iter(first);
        if items.len() < size {
            self.burn(size)?;
            let base = self.sample(fit.items())?;
            self.burn(size.saturating_mul(base.weight() - 1))?;
            let keys: Vec<_> = fit.old.list_map_keys.iter().map(Node::text).collect();
            let identity = |item: &Node| {
                keys.iter()
                    .map(|key| item.get(key).cloned())
                    .collect::<Vec<_>>()
            };
            let given = items.first().cloned();
            let is_given = |item: &Node| {
                given.as_ref().is_some_and(|given| {
                    given == item || !keys.is_empty() && identity(given) == identity(item)
                })
            };
            let others = fit
                .items()
                .map(|item| self.distinct(item, &base, &keys, size + 1))
                .unwrap_or_default();
            items.extend(others.into_iter().filter(|item| !is_given(item)));
            items.resize(size, base);
        }
        Some(list(items))
    }

    /// Up to `count` values that differ from each other. Objects are `base` with one of `keys` varied.
    pub fn distinct(
        &self,
        fit: Fit<'_, '_>,
        base: &Node,
        keys: &[&str],
        count: usize,
    ) -> Vec<Node> {
        let scalars = |fit: Fit<'_, '_>| {
            let kinds = kinds(fit.old).into_iter();
            kinds
                .flat_map(|kind| self.scalars(fit, kind, count))
                .take(count)
                .collect::<Vec<_>>()
        };
        if base.as_map().is_none() {
            return scalars(fit);
        }
        let names = if keys.is_empty() {
            fit.old.property_names().take(8).collect()
        } else {
            keys.to_vec()
        };
        let mut best = Vec::new();
        for name in names {
            let values = fit.field(name).map(scalars).unwrap_or_default();
            if values.len() > best.len() {
                best = values
                    .into_iter()
                    .map(|value| with_field(base, name, Some(value)))
                    .collect();
            }
            if best.len() >= count {
                break;
            }
        }
        best
    }

    /// Up to `count` different values of that kind which the old schema accepts, the plainest first.
    pub fn scalars<'s>(
        &'s self,
        fit: Fit<'s, '_>,
        kind: Type,
        count: usize,
    ) -> impl Iterator<Item = Node> {
        let schema = fit.old;
        let listed = facets(schema)
            .into_iter()
            .map(|facet| facet.enum_values)
            .find(|values| !values.is_empty());
        let offered = fit
            .new
            .map_or(&[][..], |new| new.enum_values)
            .iter()
            .take(8)
            .cloned();
        let ideas: Box<dyn Iterator<Item = Node> + 's> = match (listed, kind) {
            (Some(values), _) => Box::new(values.iter().cloned()),
            (_, Type::Boolean) => Box::new(
                [true, false]
                    .into_iter()
                    .map(|flag| Value::Bool(flag).into()),
            ),
            (_, Type::Integer | Type::Number) => {
                Box::new(offered.chain(numbers(schema, kind, count)))
            }
            (_, Type::String) => Box::new(offered.chain(self.strings(schema, count))),
            _ => Box::new(std::iter::empty()),
        };
        let mut seen = HashSet::new();
        let is_good = move |value: &Node| {
            kind_of(value) == kind && self.accepts(schema, value) && seen.insert(value.clone())
        };
        ideas.filter(is_good).take(count)
    }

    fn strings<'s>(&'s self, schema: &'s Schema<'_>, count: usize) -> impl Iterator<Item = Node> {
        let example = format::named(schema.format).map(|format| format.example.to_owned());
        let of = move |branch: &Schema<'_>| self.text(branch, None, lengths(schema)).text();
        let bases = example.into_iter().chain(
            [schema]
                .into_iter()
                .chain(&schema.any_of)
                .chain(&schema.one_of)
                .filter_map(of),
        );
        let variations = move |base: String| {
            let count = count.min(CHARACTER_BUDGET / (base.len() + 1));
            let first = base.clone();
            std::iter::once(first).chain((1..=count).flat_map(move |index| {
                let letters = std::iter::successors(Some(index), |rest| {
                    Some(rest / 26).filter(|&rest| rest > 0)
                });
                let letters: String = letters
                    .map(|rest| char::from(b'a' + (rest % 26) as u8))
                    .collect();
                [letters, index.to_string()]
                    .into_iter()
                    .flat_map(|mark| {
                        let stem = &base
                            [..base.floor_char_boundary(base.len().saturating_sub(mark.len()))];
                        [
                            format!("{stem}{mark}"),
                            format!("{base}{mark}"),
                            format!("{mark}{base}"),
                        ]
                    })
                    .collect::<Vec<_>>()
            }))
        };
        bases.flat_map(variations).map(|text| text.as_str().into())
    }
}

/// `Type::Number` stands for a number with a fraction.
pub fn kind_of(value: &Node) -> Type {
    match value.value {
        Value::Null => Type::Unset,
        Value::Bool(_) => Type::Boolean,
        Value::Number(Number::Int(_)) => Type::Integer,
        Value::Number(_) => Type::Number,
        Value::String(_) => Type::String,
        Value::List(_) => Type::Array,
        Value::Map(_) => Type::Object,
    }
}

/// Steps away from 1 and from each bound, then what lies between the bounds.
fn numbers(schema: &Schema<'_>, kind: Type, count: usize) -> impl Iterator<Item = Node> + use<> {
    let all = facets(schema);
    let step = all
        .iter()
        .find_map(|facet| facet.multiple_of)
        .map(Number::as_f64)
        .filter(|&step| step > 0.0);
    let step = step.unwrap_or(if kind == Type::Integer { 1.0 } else { 0.5 });
    let bounds: Vec<_> = all
        .iter()
        .flat_map(|facet| [facet.minimum, facet.maximum])
        .flatten()
        .map(Number::as_f64)
        .collect();
    let between = [0.5, 0.25].map(|share| {
        bounds
            .first()
            .zip(bounds.get(1))
            .map(|(low, high)| low + (high - low) * share)
    });
    let walk = move |start: f64| {
        let steps = (0..count.saturating_mul(2) + 8).map(|index| index as f64);
        steps
            .clone()
            .chain(steps.map(|index| -index))
            .map(move |index| ((start / step).ceil() + index) * step)
    };
    [1.0]
        .into_iter()
        .chain(bounds)
        .flat_map(walk)
        .chain(between.into_iter().flatten())
        .filter_map(number)
}
