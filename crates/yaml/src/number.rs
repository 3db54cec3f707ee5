//! Numbers that keep their value.

use std::fmt;
use std::hash::{Hash, Hasher};

/// Each value has one form, so `1.0` is `Int(1)`: Kubernetes' YAML reader and `kubectl` both send it as `1`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    /// Above `i64::MAX`. The server holds these as floats.
    BigInt(u64),
    /// Finite, and fractional or outside the integers above.
    Float(f64),
}

impl Number {
    /// None for infinities and NaN, which JSON cannot hold.
    pub fn from_f64(float: f64) -> Option<Self> {
        if float.fract() == 0.0 && float.abs() < 2e19 {
            // Go writes a float's shortest digits and pads them with zeros, and so does `to_string`.
            if let Some(whole) = float.to_string().parse().ok().and_then(Self::from_i128) {
                return Some(whole);
            }
        }
        float.is_finite().then_some(Self::Float(float))
    }

    pub fn from_i128(whole: i128) -> Option<Self> {
        i64::try_from(whole)
            .map(Self::Int)
            .or_else(|_| u64::try_from(whole).map(Self::BigInt))
            .ok()
    }

    pub fn as_i64(self) -> Option<i64> {
        if let Self::Int(whole) = self {
            Some(whole)
        } else {
            None
        }
    }

    pub fn as_i128(self) -> Option<i128> {
        match self {
            Self::Int(whole) => Some(whole.into()),
            Self::BigInt(whole) => Some(whole.into()),
            Self::Float(_) => None,
        }
    }

    /// The nearest float, which is how the server holds a bound.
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
        self.as_i128()
            .unwrap_or_else(|| self.as_f64().to_bits().into())
            .hash(state);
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
