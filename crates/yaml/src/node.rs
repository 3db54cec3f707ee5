//! The tree that a document is parsed into, and the ways to read it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use serde::{Serialize, Serializer};

use super::{Entry, Map, NodeId, Number, Pointer, Step};

/// A string that is stored inline if it is short, as most keys and values are.
pub type Text = compact_str::CompactString;

/// Byte offsets into the decoded text of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    /// The limit on a file's size keeps offsets far inside `u32`.
    fn from(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
        }
    }
}

/// One value in a tree. Equality and hashing look at values alone, and never at spans or the order
/// of keys.
pub struct Node {
    pub value: Value,
    /// Where the value is written, or None if crdvet built it. What an alias copies keeps the span
    /// of its anchor.
    pub span: Option<Span>,
    id: NodeId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    List(Vec<Node>),
    Map(Map),
}

/// A node that stands for a field which an object lacks. Go decodes that as it does `null`.
pub static ABSENT: Node = Node {
    value: Value::Null,
    span: None,
    id: NodeId::ABSENT,
};

/// The id is left out, so that two reads of one text print alike.
impl fmt::Debug for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut node = out.debug_struct("Node");
        node.field("value", &self.value)
            .field("span", &self.span)
            .finish()
    }
}

impl Clone for Node {
    /// A copy has an id of its own, since it may be changed or put in another place.
    fn clone(&self) -> Self {
        Self::new(self.value.clone(), self.span)
    }
}

impl Node {
    #[inline]
    pub fn new(value: Value, span: Option<Span>) -> Self {
        Self {
            value,
            span,
            id: NodeId::next(),
        }
    }

    pub fn id(&self) -> NodeId {
        self.id
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.value {
            Value::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<Number> {
        match self.value {
            Value::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        match &self.value {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match &self.value {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    /// Returns the value under a chain of keys, to change it.
    pub fn at_mut(&mut self, keys: &[&str]) -> Option<&mut Self> {
        keys.iter()
            .try_fold(self, |node, key| node.as_map_mut()?.get_mut(key))
    }

    /// Sets the value under a chain of keys, and adds the objects on the way that are missing. If
    /// something on the way is no object, nothing changes.
    pub fn set_at(&mut self, keys: &[&str], value: Self) {
        let (Some(map), Some((key, rest))) = (self.as_map_mut(), keys.split_first()) else {
            return;
        };
        if rest.is_empty() {
            map.insert(key, value);
            return;
        }
        if map.get(key).is_none() {
            map.insert(key, Value::Map(Map::default()).into());
        }
        if let Some(child) = map.get_mut(key) {
            child.set_at(rest, value);
        }
    }

    /// Removes the value under a chain of keys, if there is one.
    pub fn remove_at(&mut self, keys: &[&str]) {
        if let Some((last, holder)) = keys.split_last()
            && let Some(map) = self.at_mut(holder).and_then(Self::as_map_mut)
        {
            map.retain(|key, _| key != *last);
        }
    }

    /// Returns the items of a list, to change them. Any other value has none.
    pub fn items_mut(&mut self) -> &mut [Self] {
        match &mut self.value {
            Value::List(items) => items,
            _ => &mut [],
        }
    }

    /// Returns the items of the list under a chain of keys, to change them.
    pub fn items_at_mut(&mut self, keys: &[&str]) -> &mut [Self] {
        self.at_mut(keys).map(Self::items_mut).unwrap_or_default()
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        match &mut self.value {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    /// Returns the value under a key, even if it is `null`.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key)
    }

    // The accessors below read as Go decodes: what is missing, null or of another type is the zero
    // value.

    /// Returns the value under a key, unless it is `null`.
    pub fn field(&self, key: &str) -> Option<&Node> {
        self.get(key).filter(|value| !value.is_null())
    }

    /// Returns the value under a chain of keys, unless it is `null`.
    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.field(key))
    }

    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    pub fn items(&self) -> &[Node] {
        self.as_list().unwrap_or_default()
    }

    pub fn entries(&self) -> &[Entry] {
        self.as_map().map_or(&[], Map::entries)
    }

    pub fn text_of(&self, key: &str) -> &str {
        self.get(key).map_or("", Node::text)
    }

    pub fn flag_of(&self, key: &str) -> bool {
        self.get(key).and_then(Node::as_bool).unwrap_or_default()
    }

    pub fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Node::items)
    }

    pub fn entries_of(&self, key: &str) -> &[Entry] {
        self.get(key).map_or(&[], Node::entries)
    }

    /// Returns the items of a list, or the values of a map.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.items()
            .iter()
            .chain(self.entries().iter().map(|entry| &entry.value))
    }

    /// Follows a pointer as far as the tree goes. Returns the last node reached and the steps left
    /// over.
    pub fn descend<'p>(&self, pointer: &'p Pointer) -> (&Node, &'p [Step]) {
        let mut node = self;
        let mut steps = pointer.steps();
        while let [step, rest @ ..] = steps {
            let child = match step {
                Step::Key(key) => node.get(key),
                Step::Index(index) => node.items().get(*index),
            };
            let Some(child) = child else { break };
            node = child;
            steps = rest;
        }
        (node, steps)
    }

    /// Describes the value for a message, as in "the string `a`" or "a list".
    pub fn describe(&self) -> String {
        match &self.value {
            Value::Null => "null".to_owned(),
            Value::Bool(flag) => format!("the boolean `{flag}`"),
            Value::Number(number) => format!("the number {number}"),
            Value::String(text) => format!("the string {}", crdvet_base::wording::code(text)),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "an object".to_owned(),
        }
    }

    /// Returns a string as it is, and any other value as JSON.
    pub fn unquoted(&self) -> String {
        self.as_str()
            .map_or_else(|| self.to_string(), str::to_owned)
    }

    /// Measures what a copy of the tree costs: one for each value, and one for each 64 bytes of
    /// text.
    pub fn weight(&self) -> usize {
        let key_bytes: usize = self.entries().iter().map(|entry| entry.key.len()).sum();
        let children: usize = self.children().map(Node::weight).sum();
        1 + (self.text().len() + key_bytes) / 64 + children
    }

    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self::new(value, None)
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Value::String(text.into()).into()
    }
}

impl From<i64> for Node {
    fn from(number: i64) -> Self {
        Value::Number(Number::Int(number)).into()
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Number(Number::Int(number)) => serializer.serialize_i64(*number),
            Value::Number(Number::BigInt(number)) => serializer.serialize_u64(*number),
            Value::Number(Number::Float(number)) => serializer.serialize_f64(*number),
            Value::String(text) => serializer.serialize_str(text),
            Value::List(items) => serializer.collect_seq(items),
            Value::Map(map) => serializer.collect_map(
                map.entries()
                    .iter()
                    .map(|entry| (&*entry.key, &entry.value)),
            ),
        }
    }
}

/// Writes JSON on one line.
impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
