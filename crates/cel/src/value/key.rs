//! The keys of a map: values in a form that can be ordered and hashed.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Value;
use crate::error::EvalError;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Bool(bool),
    Int(i64),
    Uint(u64),
    /// A double, as [`f64::to_bits`] gives it.
    Double(u64),
    String(Arc<str>),
    Other(OtherKey),
}

/// A key of any other type. Only a map that a rule builds can have one.
#[derive(Clone, Debug)]
pub struct OtherKey {
    value: Arc<Value>,
    /// Two keys are the same key if this text is equal.
    identity: Arc<str>,
}

impl Key {
    pub(crate) fn from_value(value: &Value) -> Result<Self, EvalError> {
        Ok(match value {
            Value::Bool(key) => Self::Bool(*key),
            Value::Int(key) => Self::Int(*key),
            Value::Uint(key) => Self::Uint(*key),
            Value::Double(key) => Self::Double(key.to_bits()),
            Value::String(key) => Self::String(key.clone()),
            Value::Bytes(_) => return Err(EvalError::new("bytes cannot be a map's key")),
            // The server's Go map compares keys of these types by value, and all others by address.
            Value::Null
            | Value::Duration(_)
            | Value::Timestamp(_)
            | Value::Type(_)
            | Value::Ip(_)
            | Value::Cidr(_) => Self::Other(OtherKey::compared_by_value(value)),
            _ => Self::Other(OtherKey::compared_by_address(value)),
        })
    }
}

impl From<Key> for Value {
    fn from(key: Key) -> Self {
        match key {
            Key::Bool(key) => Self::Bool(key),
            Key::Int(key) => Self::Int(key),
            Key::Uint(key) => Self::Uint(key),
            Key::Double(bits) => Self::Double(f64::from_bits(bits)),
            Key::String(key) => Self::String(key),
            Key::Other(key) => Arc::unwrap_or_clone(key.value),
        }
    }
}

impl OtherKey {
    fn compared_by_value(value: &Value) -> Self {
        Self {
            value: Arc::new(value.clone()),
            identity: format!("{value:?}").into(),
        }
    }

    fn compared_by_address(value: &Value) -> Self {
        let value = Arc::new(value.clone());
        let identity = format!("{value:p}").into();
        Self { value, identity }
    }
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
