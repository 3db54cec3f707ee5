//! Map values. An object is a map at run time, whose keys an expression sees escaped.

use std::collections::BTreeMap;

use super::{Key, Value};
use crate::error::EvalError;
use crate::escape::{escape, unescape};

/// Up to this many entries, a scan finds a name faster than a search of the tree, because most
/// names differ in length.
const MAX_SCANNED_ENTRIES: usize = 12;

/// A map, or an object with the fields that a schema declares.
#[derive(Clone, Debug, Default)]
pub struct Map {
    entries: BTreeMap<Key, Value>,
    /// An object's fields that count for size and equality, but that no expression can read.
    /// This is `None` for a map that is not an object.
    hidden_fields: Option<BTreeMap<Key, Value>>,
    /// The keys that are not set here, though the data that this map stands for may have them.
    possible_keys: Vec<&'static str>,
    /// The sum of the entries' [`Value::weight`]. It is stored because each call checks it.
    pub(super) weight: u64,
    /// Whether [`Value::holds_unknown`] is true of any entry. It is stored for the same reason.
    pub(super) holds_unknown: bool,
}

impl Map {
    pub fn new(entries: BTreeMap<Key, Value>) -> Self {
        Self {
            weight: entries
                .values()
                .map(Value::weight)
                .fold(0, u64::saturating_add),
            holds_unknown: entries.values().any(Value::holds_unknown),
            entries,
            hidden_fields: None,
            possible_keys: Vec::new(),
        }
    }

    /// Names keys that may or may not be set. Any result that depends on one is unknown.
    #[must_use]
    pub fn with_possible_keys(mut self, keys: Vec<&'static str>) -> Self {
        self.holds_unknown |= !keys.is_empty();
        self.possible_keys = keys;
        self
    }

    pub(crate) fn has_possible_keys(&self) -> bool {
        !self.possible_keys.is_empty()
    }

    /// Whether it is not known if the map has this key.
    pub(crate) fn is_possible_key(&self, key: &Value) -> bool {
        matches!(key, Value::String(name) if self.possible_keys.contains(&&**name))
    }

    /// Makes an object from fields with unescaped names. A field that is null counts as not set.
    ///
    /// The `hidden` fields count for size and equality, but no expression can read them.
    pub fn object(fields: BTreeMap<Key, Value>, hidden: BTreeMap<Key, Value>) -> Self {
        let mut object = Self::new(fields);
        object.holds_unknown |= hidden.values().any(Value::holds_unknown);
        object.hidden_fields = Some(hidden);
        object
    }

    fn is_object(&self) -> bool {
        self.hidden_fields.is_some()
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len() + self.hidden_fields.as_ref().map_or(0, BTreeMap::len)
    }

    /// Returns the entries as they are stored, so an object's names are unescaped.
    pub fn entries(&self) -> &BTreeMap<Key, Value> {
        &self.entries
    }

    /// Returns the entries as an expression sees them, so an object's names are escaped.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Value, &Value)> {
        self.entries
            .iter()
            .map(|(key, value)| (self.visible_key(key), value))
    }

    fn visible_key(&self, key: &Key) -> Value {
        if self.is_object()
            && let Key::String(name) = key
            && let Some(escaped) = escape(name)
        {
            return Value::from(&*escaped);
        }
        Value::from(key.clone())
    }

    /// Looks up a value by its unescaped name.
    pub fn entry(&self, name: &str) -> Option<&Value> {
        if self.entries.len() > MAX_SCANNED_ENTRIES {
            return self.entries.get(&Key::String(name.into()));
        }
        for (key, value) in &self.entries {
            if matches!(key, Key::String(key) if **key == *name) {
                return Some(value);
            }
        }
        None
    }

    /// Looks up `map.name`, where `name` is spelt as in an expression.
    pub(crate) fn field(&self, name: &str) -> Option<&Value> {
        if !self.is_object() {
            return self.entry(name);
        }
        match self.entry(&unescape(name))? {
            Value::Null => None,
            value => Some(value),
        }
    }

    /// Looks up `map[key]`.
    pub(crate) fn get(&self, key: &Value) -> Option<&Value> {
        if self.is_object()
            && let Value::String(name) = key
        {
            return self.field(name);
        }
        if let Some(value) = self.entries.get(&Key::from_value(key).ok()?) {
            return Some(value);
        }

        // A number also finds an equal key of another numeric type.
        let number = key.as_whole_number()?;
        if let Ok(signed) = i64::try_from(number)
            && let Some(value) = self.entries.get(&Key::Int(signed))
        {
            return Some(value);
        }
        let unsigned = u64::try_from(number).ok()?;
        self.entries.get(&Key::Uint(unsigned))
    }

    /// Sets an entry, and returns whether its key is new.
    pub(crate) fn insert(&mut self, key: &Value, value: Value) -> Result<bool, EvalError> {
        // A key adds weight only for the values inside it.
        self.weight = self
            .weight
            .saturating_add(value.weight())
            .saturating_add(key.weight() - 1);
        self.holds_unknown |= key.holds_unknown() || value.holds_unknown();
        let replaced = self.entries.insert(Key::from_value(key)?, value);
        Ok(replaced.is_none())
    }

    /// Implements `==`.
    pub(super) fn equals(&self, other: &Self) -> bool {
        if self.len() != other.len() {
            return false;
        }
        for (key, value) in &self.entries {
            // The second look-up finds a numeric key of another type.
            let other_value = other
                .entries
                .get(key)
                .or_else(|| other.get(&Value::from(key.clone())));
            if !other_value.is_some_and(|other_value| value.equals(other_value)) {
                return false;
            }
        }

        let (Some(hidden), Some(other_hidden)) = (&self.hidden_fields, &other.hidden_fields) else {
            return true;
        };
        for ((key, value), (other_key, other_value)) in hidden.iter().zip(other_hidden) {
            if key != other_key || !value.equals(other_value) {
                return false;
            }
        }
        true
    }
}
