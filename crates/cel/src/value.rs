//! Values at run time. Cloning one is cheap.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::IpAddr;
use std::sync::Arc;

use super::error::EvalError;
use super::escape::{escape, unescape};
use super::library::{Cidr, NamedFormat, Quantity, Timestamp, Url};
use super::types::Type;
use crdvet_base::limits::CEL_VALUES;
use crdvet_base::semver::Version;

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    List(Arc<List>),
    Map(Arc<Map>),
    Optional(Option<Arc<Value>>),
    Type(&'static str),
    Url(Arc<Url>),
    Quantity(Arc<Quantity>),
    Ip(IpAddr),
    Cidr(Cidr),
    Format(&'static NamedFormat),
    Semver(Arc<Version>),
    /// Data that does not fit its declared type. Reading it fails, with this message.
    Unreadable(Arc<str>),
    /// Data that is filled in or decrypted later. Reading it fails with `EvalError::Unknown`.
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct List {
    items: Vec<Value>,
    kind: ListKind,
    weight: u64,
    holds_unknown: bool,
}

/// What `==` and `+` mean for a list on their left.
#[derive(Clone, Debug, Default)]
pub enum ListKind {
    #[default]
    Ordered,
    Set,
    /// Objects, told apart by these fields.
    Keyed(Arc<[Key]>),
}

#[derive(Clone, Debug, Default)]
pub struct Map {
    entries: BTreeMap<Key, Value>,
    /// Present for an object: the fields that count for size and equality, but cannot be read.
    hidden: Option<BTreeMap<Key, Value>>,
    weight: u64,
    holds_unknown: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Bool(bool),
    Int(i64),
    Uint(u64),
    /// By its bits.
    Double(u64),
    String(Arc<str>),
    Other(OtherKey),
}

/// A key of a type that only a rule's own map can have.
#[derive(Clone, Debug)]
pub struct OtherKey {
    value: Arc<Value>,
    identity: Arc<str>,
}

impl Ord for OtherKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity.cmp(&other.identity)
    }
}

impl PartialOrd for OtherKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for OtherKey {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for OtherKey {}

impl Hash for OtherKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

impl Value {
    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Arc::new))
    }

    pub(super) fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        List::new(
            items.into_iter().map(Into::into).collect(),
            ListKind::Ordered,
        )
        .into()
    }

    /// The value's type, without looking inside it.
    pub(super) fn outer_type(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int,
            Self::Uint(_) => Type::Uint,
            Self::Double(_) => Type::Double,
            Self::String(_) => Type::String,
            Self::Bytes(_) => Type::Bytes,
            Self::Duration(_) => Type::Duration,
            Self::Timestamp(_) => Type::Timestamp,
            Self::List(_) => Type::list(Type::Dyn),
            Self::Map(_) => Type::map(Type::Dyn, Type::Dyn),
            Self::Optional(_) => Type::optional(Type::Dyn),
            Self::Type(_) => Type::Of(Arc::new(Type::Dyn)),
            Self::Url(_) => Type::Url,
            Self::Quantity(_) => Type::Quantity,
            Self::Ip(_) => Type::Ip,
            Self::Cidr(_) => Type::Cidr,
            Self::Format(_) => Type::Format,
            Self::Semver(_) => Type::Semver,
            Self::Unreadable(_) | Self::Unknown => Type::Dyn,
        }
    }

    /// Whether a parameter of this type accepts the value. A list goes by its first item.
    pub(super) fn fits(&self, ty: &Type) -> bool {
        match (self, ty) {
            (_, Type::Dyn | Type::Unknown(_))
            | (Self::Bool(_), Type::Bool)
            | (Self::Int(_), Type::Int)
            | (Self::String(_), Type::String) => true,
            (Self::List(list), Type::List(items)) => {
                list.items.first().is_none_or(|first| first.fits(items))
            }
            (Self::Map(_), Type::Map(..) | Type::Object(_))
            | (Self::Optional(_), Type::Optional(_))
            | (Self::Type(_), Type::Of(_)) => true,
            _ => self.outer_type() == *ty,
        }
    }

    /// Whether it may be written between `[` and `]`.
    pub(super) fn is_index(&self) -> bool {
        matches!(
            self,
            Self::Bool(_) | Self::Int(_) | Self::Uint(_) | Self::Double(_) | Self::String(_)
        )
    }

    /// A copy, as when the value is read out of a variable or a container.
    pub(super) fn read(&self) -> Result<Self, EvalError> {
        match self {
            Self::Unreadable(reason) => Err(EvalError::new(&**reason)),
            Self::Unknown => Err(EvalError::Unknown),
            _ => Ok(self.clone()),
        }
    }

    /// Whether the value is unknown, or any value inside it is.
    pub(super) fn holds_unknown(&self) -> bool {
        match self {
            Self::Unknown => true,
            Self::List(list) => list.holds_unknown,
            Self::Map(map) => map.holds_unknown,
            Self::Optional(Some(inner)) => inner.holds_unknown(),
            _ => false,
        }
    }

    /// What `size()` gives, and what costs are reckoned in.
    pub(super) fn size(&self) -> u64 {
        let size = match self {
            Self::String(text) => text.chars().count(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(list) => list.items.len(),
            Self::Map(map) => map.len(),
            Self::Optional(Some(inner)) => return inner.size(),
            Self::Ip(address) => {
                if address.is_ipv4() {
                    4
                } else {
                    16
                }
            }
            Self::Cidr(network) => usize::from(network.prefix_length.div_ceil(8)),
            _ => 1,
        };
        size as u64
    }

    /// How many values this one is made of.
    pub(super) fn weight(&self) -> u64 {
        match self {
            Self::List(list) => list.weight.saturating_add(1),
            Self::Map(map) => map.weight.saturating_add(1),
            Self::Optional(Some(inner)) => inner.weight(),
            _ => 1,
        }
    }

    pub(super) fn within_limits(self) -> Result<Self, EvalError> {
        if self.weight() > CEL_VALUES {
            Err(EvalError::TooCostly)
        } else {
            Ok(self)
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i64 => Int, u64 => Uint, f64 => Double, &str => String, String => String);
value_from!(List => List, Map => Map, Timestamp => Timestamp, Quantity => Quantity, Version => Semver);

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

    pub(super) fn kind(&self) -> &ListKind {
        &self.kind
    }

    pub(super) fn push(&mut self, item: Value) {
        self.weight = self.weight.saturating_add(item.weight());
        self.holds_unknown |= item.holds_unknown();
        self.items.push(item);
    }
}

impl Map {
    /// An object, by its fields' plain names. A field that is null counts as not set.
    pub fn object(fields: BTreeMap<Key, Value>, hidden: BTreeMap<Key, Value>) -> Self {
        let mut object = Self::new(fields);
        object.holds_unknown |= hidden.values().any(Value::holds_unknown);
        object.hidden = Some(hidden);
        object
    }

    pub fn new(entries: BTreeMap<Key, Value>) -> Self {
        Self {
            weight: entries
                .values()
                .map(Value::weight)
                .fold(0, u64::saturating_add),
            holds_unknown: entries.values().any(Value::holds_unknown),
            entries,
            hidden: None,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len() + self.hidden.as_ref().map_or(0, BTreeMap::len)
    }

    /// The entries as stored, which for an object means by plain names.
    pub fn entries(&self) -> &BTreeMap<Key, Value> {
        &self.entries
    }

    pub(super) fn hidden(&self) -> impl Iterator<Item = (&Key, &Value)> {
        self.hidden.iter().flatten()
    }

    /// The entries as an expression sees them.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Value, &Value)> {
        self.entries.iter().map(|(key, value)| match key {
            Key::String(name) if self.hidden.is_some() => {
                (escape(name).as_deref().unwrap_or(name).into(), value)
            }
            _ => (key.clone().into(), value),
        })
    }

    /// By its plain name.
    pub fn entry(&self, name: &str) -> Option<&Value> {
        // Most names differ in length, so a short scan is faster than a search.
        const SCANNED: usize = 12;
        if self.entries.len() > SCANNED {
            return self.entries.get(&Key::String(name.into()));
        }
        let is_named = |key: &Key| matches!(key, Key::String(key) if **key == *name);
        self.entries
            .iter()
            .find(|(key, _)| is_named(key))
            .map(|(_, value)| value)
    }

    /// By its name in an expression.
    pub(super) fn field(&self, name: &str) -> Option<&Value> {
        match self.hidden {
            Some(_) => self
                .entry(&unescape(name))
                .filter(|value| !matches!(value, Value::Null)),
            None => self.entry(name),
        }
    }

    pub(super) fn get(&self, key: &Value) -> Option<&Value> {
        match key {
            Value::String(name) if self.hidden.is_some() => self.field(name),
            // Numbers that are equal find one another, whatever their types.
            _ => self.entries.get(&Key::of(key).ok()?).or_else(|| {
                let whole = key.as_whole_number()?;
                let signed = i64::try_from(whole)
                    .ok()
                    .and_then(|key| self.entries.get(&Key::Int(key)));
                signed.or_else(|| self.entries.get(&Key::Uint(u64::try_from(whole).ok()?)))
            }),
        }
    }

    /// Whether the key is new.
    pub(super) fn insert(&mut self, key: &Value, value: Value) -> Result<bool, EvalError> {
        self.weight = self
            .weight
            .saturating_add(value.weight())
            .saturating_add(key.weight() - 1);
        self.holds_unknown |= key.holds_unknown() || value.holds_unknown();
        Ok(self.entries.insert(Key::of(key)?, value).is_none())
    }
}

impl Key {
    pub(super) fn of(value: &Value) -> Result<Self, EvalError> {
        Ok(match value {
            Value::Bool(key) => Self::Bool(*key),
            Value::Int(key) => Self::Int(*key),
            Value::Uint(key) => Self::Uint(*key),
            Value::Double(key) => Self::Double(key.to_bits()),
            Value::String(key) => Self::String(key.clone()),
            Value::Bytes(_) => return Err(EvalError::new("bytes cannot be a map's key")),
            // The server compares these by value, and all others by their address.
            Value::Null
            | Value::Duration(_)
            | Value::Timestamp(_)
            | Value::Type(_)
            | Value::Ip(_)
            | Value::Cidr(_) => Self::Other(OtherKey {
                value: Arc::new(value.clone()),
                identity: format!("{value:?}").into(),
            }),
            _ => {
                let value = Arc::new(value.clone());
                Self::Other(OtherKey {
                    identity: format!("{value:p}").into(),
                    value,
                })
            }
        })
    }
}

impl From<Key> for Value {
    fn from(key: Key) -> Self {
        match key {
            Key::Bool(key) => key.into(),
            Key::Int(key) => key.into(),
            Key::Uint(key) => key.into(),
            Key::Double(bits) => f64::from_bits(bits).into(),
            Key::String(key) => Self::String(key),
            Key::Other(key) => Arc::unwrap_or_clone(key.value),
        }
    }
}

/// A short form, for messages.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 60;
        match self {
            Self::Bool(value) => value.fmt(out),
            Self::Int(number) => number.fmt(out),
            Self::Uint(number) => number.fmt(out),
            Self::Double(number) => write!(out, "{number:?}"),
            Self::String(text) => match text.char_indices().nth(LONGEST) {
                Some((cut, _)) => write!(out, "{:?}…", &text[..cut]),
                None => write!(out, "{text:?}"),
            },
            _ => out.write_str(&self.outer_type().described()),
        }
    }
}
