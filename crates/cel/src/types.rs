//! Static types, and the declarations that give a variable its type and its largest size.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    List(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Optional(Arc<Type>),
    /// The type of a type's name, and of `type(x)`.
    Of(Arc<Type>),
    Object(Object),
    Url,
    Quantity,
    Ip,
    Cidr,
    Format,
    Semver,
    /// A type that the checker has yet to work out.
    Unknown(usize),
}

/// The fields of an object, by their CEL spelling. Two objects are one type only if they are one
/// declaration: equal fields are not enough for the server.
#[derive(Clone, Debug)]
pub struct Object(Arc<Fields>);

#[derive(Debug)]
struct Fields {
    typed: BTreeMap<String, Arc<Declaration>>,
    untyped: Vec<String>,
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Object {
    pub fn field(&self, name: &str) -> Option<&Arc<Declaration>> {
        self.0.typed.get(name)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.typed.keys().map(String::as_str)
    }

    pub(super) fn has_untyped(&self, name: &str) -> bool {
        self.0.untyped.iter().any(|untyped| untyped == name)
    }
}

/// A type with the sizes that the cost estimate needs.
#[derive(Debug)]
pub struct Declaration {
    pub ty: Type,
    /// The most bytes, items or entries that a value holds.
    pub max_size: u64,
    /// The items of a list, or the values of a map.
    pub element: Option<Arc<Declaration>>,
}

impl Declaration {
    pub fn scalar(ty: Type, max_size: u64) -> Self {
        Self {
            ty,
            max_size,
            element: None,
        }
    }

    pub fn list(items: Arc<Self>, max_size: u64) -> Self {
        Self {
            ty: Type::list(items.ty.clone()),
            max_size,
            element: Some(items),
        }
    }

    pub fn map(values: Arc<Self>, max_size: u64) -> Self {
        Self {
            ty: Type::map(Type::String, values.ty.clone()),
            max_size,
            element: Some(values),
        }
    }

    /// `untyped` names the fields that exist but that no expression may read.
    pub fn object(typed: BTreeMap<String, Arc<Self>>, untyped: Vec<String>) -> Self {
        Self::scalar(Type::Object(Object(Arc::new(Fields { typed, untyped }))), 0)
    }
}

impl Type {
    pub fn list(items: Self) -> Self {
        Self::List(Arc::new(items))
    }

    pub fn map(keys: Self, values: Self) -> Self {
        Self::Map(Arc::new(keys), Arc::new(values))
    }

    pub fn optional(inner: Self) -> Self {
        Self::Optional(Arc::new(inner))
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = &Self> {
        let (first, second) = match self {
            Self::List(inner) | Self::Optional(inner) | Self::Of(inner) => (Some(&**inner), None),
            Self::Map(keys, values) => (Some(&**keys), Some(&**values)),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The same type, with each unknown in it replaced.
    pub(super) fn replace_unknowns(&self, with: &impl Fn(usize) -> Self) -> Self {
        match self {
            Self::Unknown(index) => with(*index),
            Self::List(items) => Self::list(items.replace_unknowns(with)),
            Self::Optional(inner) => Self::optional(inner.replace_unknowns(with)),
            Self::Of(inner) => Self::Of(Arc::new(inner.replace_unknowns(with))),
            Self::Map(keys, values) => {
                Self::map(keys.replace_unknowns(with), values.replace_unknowns(with))
            }
            _ => self.clone(),
        }
    }

    /// The name that `type(x)` gives.
    pub(super) fn runtime_name(&self) -> &'static str {
        match self {
            Self::Dyn | Self::Unknown(_) => "dyn",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::List(_) => "list",
            Self::Map(..) | Self::Object(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Of(_) => "type",
            Self::Url => "kubernetes.URL",
            Self::Quantity => "kubernetes.Quantity",
            Self::Ip => "net.IP",
            Self::Cidr => "net.CIDR",
            Self::Format => "kubernetes.NamedFormat",
            Self::Semver => "kubernetes.Semver",
        }
    }

    /// The type with its article: "an int".
    pub fn described(&self) -> String {
        let name = self.to_string();
        match self {
            Self::Null | Self::Bytes => name,
            Self::Int | Self::Optional(_) | Self::Object(_) | Self::Ip => format!("an {name}"),
            _ => format!("a {name}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::List(items) => return write!(out, "list<{items}>"),
            Self::Map(keys, values) => return write!(out, "map<{keys}, {values}>"),
            Self::Optional(inner) => return write!(out, "optional<{inner}>"),
            Self::Of(inner) => return write!(out, "type<{inner}>"),
            Self::Null => "null",
            Self::Duration => "duration",
            Self::Timestamp => "timestamp",
            Self::Object(_) => "object",
            Self::Format => "Format",
            _ => self.runtime_name().rsplit('.').next().unwrap_or_default(),
        })
    }
}
