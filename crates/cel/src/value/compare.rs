//! The equality and the order of values.

use std::cmp::Ordering;

use super::Value;

impl Value {
    /// Returns the value of an int, a uint, or a double that has no fraction.
    pub(crate) fn as_whole_number(&self) -> Option<i128> {
        match *self {
            Self::Int(number) => Some(number.into()),
            Self::Uint(number) => Some(number.into()),
            Self::Double(number) if number.fract() == 0.0 => Some(number as i128),
            _ => None,
        }
    }

    /// Returns the order of two values, if they have one. Numbers are ordered even across types.
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Double(left), Self::Double(right)) => left.partial_cmp(right),
            (Self::Double(left), Self::Int(right)) => left.partial_cmp(&(*right as f64)),
            (Self::Double(left), Self::Uint(right)) => left.partial_cmp(&(*right as f64)),
            (Self::Int(_) | Self::Uint(_), Self::Double(_)) => {
                other.compare(self).map(Ordering::reverse)
            }
            (Self::Int(_) | Self::Uint(_), _) => {
                Some(self.as_whole_number()?.cmp(&other.as_whole_number()?))
            }
            (Self::Bool(left), Self::Bool(right)) => Some(left.cmp(right)),
            (Self::String(left), Self::String(right)) => Some(left.cmp(right)),
            (Self::Bytes(left), Self::Bytes(right)) => Some(left.cmp(right)),
            (Self::Duration(left), Self::Duration(right)) => Some(left.cmp(right)),
            (Self::Timestamp(left), Self::Timestamp(right)) => Some(left.nanos.cmp(&right.nanos)),
            (Self::Quantity(left), Self::Quantity(right)) => Some(left.compare(right)),
            (Self::Semver(left), Self::Semver(right)) => Some(left.cmp(right)),
            _ => None,
        }
    }

    /// Implements `==`. It is not symmetric, since only a set on the left ignores order.
    pub(crate) fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::Optional(Some(left)), Self::Optional(Some(right))) => left.equals(right),
            (Self::List(left), Self::List(right)) => left.equals(right),
            (Self::Map(left), Self::Map(right)) => left.equals(right),
            (Self::Type(left), Self::Type(right)) => left == right,
            (Self::Url(left), Self::Url(right)) => left == right,
            (Self::Ip(left), Self::Ip(right)) => left == right,
            (Self::Cidr(left), Self::Cidr(right)) => left == right,
            (Self::Format(left), Self::Format(right)) => left.name == right.name,
            (Self::Unreadable(left), Self::Unreadable(right)) => left == right,
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }
}
