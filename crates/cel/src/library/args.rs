//! The arguments of a call, read by position and type.

use std::mem;
use std::net::IpAddr;

use super::{Cidr, NamedFormat, Quantity, Timestamp, Url};
use crate::error::EvalError;
use crate::value::{Map, Value};
use crdvet_base::semver::Version;

#[derive(Default)]
pub struct Args {
    pub values: Vec<Value>,
}

/// Defines a method for each line, which returns the argument at an index if it matches the
/// pattern.
macro_rules! readers {
    ($($name:ident -> $result:ty { $pattern:pat => $value:expr })*) => {$(
        pub fn $name(&self, index: usize) -> Result<$result, EvalError> {
            match self.get(index) {
                $pattern => Ok($value),
                _ => Err(self.wrong_type(index)),
            }
        }
    )*};
}

impl Args {
    pub fn get(&self, index: usize) -> &Value {
        self.values.get(index).unwrap_or(&Value::Null)
    }

    /// Moves an argument out, so that a list or a map with no other owner can grow in place.
    pub fn take(&mut self, index: usize) -> Value {
        self.values
            .get_mut(index)
            .map_or(Value::Null, |arg| mem::replace(arg, Value::Null))
    }

    /// Returns an int that only some overloads have.
    pub fn optional_int(&self, index: usize) -> Option<i64> {
        if let Value::Int(number) = self.get(index) {
            Some(*number)
        } else {
            None
        }
    }

    pub fn wrong_type(&self, index: usize) -> EvalError {
        EvalError::new(format!("{} does not fit here", self.get(index)))
    }

    /// Makes the error for a first argument that cannot be read as `what`, such as "a bool".
    pub fn conversion_error(&self, what: &str) -> EvalError {
        EvalError::new(format!("{} is not {what}", self.get(0)))
    }

    readers! {
        bool -> bool { Value::Bool(value) => *value }
        int -> i64 { Value::Int(number) => *number }
        double -> f64 { Value::Double(number) => *number }
        text -> &str { Value::String(text) => text }
        bytes -> &[u8] { Value::Bytes(bytes) => bytes }
        duration -> i64 { Value::Duration(nanos) => *nanos }
        timestamp -> Timestamp { Value::Timestamp(time) => *time }
        items -> &[Value] { Value::List(list) => list.items() }
        map -> &Map { Value::Map(map) => map }
        optional -> Option<&Value> { Value::Optional(inner) => inner.as_deref() }
        url -> &Url { Value::Url(url) => url }
        quantity -> &Quantity { Value::Quantity(quantity) => quantity }
        ip -> IpAddr { Value::Ip(address) => *address }
        cidr -> Cidr { Value::Cidr(network) => *network }
        format -> &NamedFormat { Value::Format(format) => format }
        semver -> &Version { Value::Semver(version) => version }
    }
}
