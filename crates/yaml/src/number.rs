//! Numbers, held so that no digit of an integer is lost.

use std::fmt;
use std::hash::{Hash, Hasher};

/// A number in a document. Each value has one form, so `1.0` is `Int(1)`. Kubernetes' YAML reader
/// and `kubectl` both send it as `1`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    /// An integer above `i64::MAX`. The server holds these as floats.
    BigInt(u64),
    /// A finite number that has a fraction, or lies outside the range of the other two.
    Float(f64),
}

impl Number {
    /// Returns None for an infinity or NaN, which JSON cannot hold.
    pub fn from_f64(float: f64) -> Option<Self> {
        if float.fract() == 0.0 && float.abs() < 2e19 {
            // Go writes a float's shortest digits and pads them with zeros, and so does
            // `to_string`.
            if let Some(whole) = float.to_string().parse().ok().and_then(Self::from_i128) {
                return Some(whole);
            }
        }
        float.is_finite().then_some(Self::Float(float))
    }

    pub fn from_i128(whole: i128) -> Option<Self> {
        if let Ok(signed) = i64::try_from(whole) {
            return Some(Self::Int(signed));
        }
        u64::try_from(whole).ok().map(Self::BigInt)
    }

    pub fn as_i64(self) -> Option<i64> {
        match self {
            Self::Int(whole) => Some(whole),
            _ => None,
        }
    }

    pub fn as_i128(self) -> Option<i128> {
        match self {
            Self::Int(whole) => Some(whole.into()),
            Self::BigInt(whole) => Some(whole.into()),
            Self::Float(_) => None,
        }
    }

    /// Returns the nearest float, which is how the server holds a bound.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(whole) => whole as f64,
            Self::BigInt(whole) => whole as f64,
            Self::Float(float) => float,
        }
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.as_i128() {
            Some(whole) => whole.hash(state),
            None => self.as_f64().to_bits().hash(state),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(whole) => write!(out, "{whole}"),
            Self::BigInt(whole) => write!(out, "{whole}"),
            Self::Float(float) => write!(out, "{float:?}"),
        }
    }
}
