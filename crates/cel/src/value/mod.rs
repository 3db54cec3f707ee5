//! The values that an expression works with at run time.

mod compare;
mod key;
mod list;
mod map;

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use crate::error::EvalError;
use crate::library::{Cidr, NamedFormat, Quantity, Timestamp, Url};
use crate::types::Type;
use crdvet_base::limits::CEL_VALUES;
use crdvet_base::semver::Version;

pub use key::Key;
pub use list::{List, ListKind};
pub use map::Map;

/// The result of evaluating an expression or a part of one.
pub type EvalResult = Result<Value, EvalError>;

/// A CEL value. Cloning one is cheap, because anything large is behind an `Arc`.
#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    /// A duration in nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    List(Arc<List>),
    Map(Arc<Map>),
    Optional(Option<Arc<Value>>),
    /// A type as a value, by the name that `type(x)` gives.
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

impl Value {
    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Arc::new))
    }

    /// Makes an ordered list.
    pub(crate) fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let items = items.into_iter().map(Into::into).collect();
        Self::from(List::new(items, ListKind::Ordered))
    }

    /// Returns the value's type without looking inside it, so every list is a `list<dyn>`.
    pub(crate) fn outer_type(&self) -> Type {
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
            Self::Type(_) => Type::TypeOf(Arc::new(Type::Dyn)),
            Self::Url(_) => Type::Url,
            Self::Quantity(_) => Type::Quantity,
            Self::Ip(_) => Type::Ip,
            Self::Cidr(_) => Type::Cidr,
            Self::Format(_) => Type::Format,
            Self::Semver(_) => Type::Semver,
            Self::Unreadable(_) | Self::Unknown => Type::Dyn,
        }
    }

    /// Whether a parameter of type `ty` accepts the value. Of a list, only the first item is
    /// checked.
    pub(crate) fn fits(&self, ty: &Type) -> bool {
        match (self, ty) {
            (_, Type::Dyn | Type::Variable(_))
            | (Self::Bool(_), Type::Bool)
            | (Self::Int(_), Type::Int)
            | (Self::String(_), Type::String) => true,
            (Self::List(list), Type::List(items)) => {
                list.items().first().is_none_or(|first| first.fits(items))
            }
            (Self::Map(_), Type::Map(..) | Type::Object(_))
            | (Self::Optional(_), Type::Optional(_))
            | (Self::Type(_), Type::TypeOf(_)) => true,
            _ => self.outer_type() == *ty,
        }
    }

    /// Whether the value may be the `key` in `container[key]`.
    pub(crate) fn is_index(&self) -> bool {
        matches!(
            self,
            Self::Bool(_) | Self::Int(_) | Self::Uint(_) | Self::Double(_) | Self::String(_)
        )
    }

    /// Returns a copy of a value that is read from a variable or a container. This is the point at
    /// which unreadable and unknown data turn into errors.
    pub(crate) fn read(&self) -> Result<Self, EvalError> {
        match self {
            Self::Unreadable(reason) => Err(EvalError::new(&**reason)),
            Self::Unknown => Err(EvalError::Unknown),
            _ => Ok(self.clone()),
        }
    }

    /// Whether the value is unknown, or any value inside it is.
    pub(crate) fn holds_unknown(&self) -> bool {
        match self {
            Self::Unknown => true,
            Self::List(list) => list.holds_unknown,
            Self::Map(map) => map.holds_unknown,
            Self::Optional(Some(inner)) => inner.holds_unknown(),
            _ => false,
        }
    }

    /// Returns what `size()` gives. Run-time costs are computed from it too, so every value has
    /// one.
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::String(text) => text.chars().count() as u64,
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::List(list) => list.items().len() as u64,
            Self::Map(map) => map.len() as u64,
            Self::Optional(Some(inner)) => inner.size(),
            Self::Ip(IpAddr::V4(_)) => 4,
            Self::Ip(IpAddr::V6(_)) => 16,
            Self::Cidr(network) => u64::from(network.prefix_length.div_ceil(8)),
            _ => 1,
        }
    }

    /// Returns how many values this one is made of, at any depth and including itself.
    pub(crate) fn weight(&self) -> u64 {
        match self {
            Self::List(list) => list.weight.saturating_add(1),
            Self::Map(map) => map.weight.saturating_add(1),
            Self::Optional(Some(inner)) => inner.weight(),
            _ => 1,
        }
    }

    /// Returns the value, or fails if it is larger than crdvet lets a rule build.
    pub(crate) fn within_limits(self) -> Result<Self, EvalError> {
        if self.weight() > CEL_VALUES {
            Err(EvalError::TooCostly)
        } else {
            Ok(self)
        }
    }
}

/// Implements `From<source>` for [`Value`], for each `source => Variant`.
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

/// Writes a short form for messages: a scalar's value, or else only the type.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_CHARACTERS: usize = 60;
        match self {
            Self::Bool(value) => value.fmt(out),
            Self::Int(number) => number.fmt(out),
            Self::Uint(number) => number.fmt(out),
            Self::Double(number) => write!(out, "{number:?}"),
            Self::String(text) => match text.char_indices().nth(MAX_CHARACTERS) {
                Some((cut, _)) => write!(out, "{:?}…", &text[..cut]),
                None => write!(out, "{text:?}"),
            },
            _ => out.write_str(&self.outer_type().described()),
        }
    }
}
