//! The sizes that the estimate works out for values.

/// The least and the most that a value can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub min: u64,
    pub max: u64,
}

impl Size {
    pub const ENDLESS: Self = Self::up_to(u64::MAX);

    pub const fn exactly(size: u64) -> Self {
        Self {
            min: size,
            max: size,
        }
    }

    pub const fn up_to(max: u64) -> Self {
        Self { min: 0, max }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            min: self.min.saturating_add(other.min),
            max: self.max.saturating_add(other.max),
        }
    }

    pub fn times(self, other: Self) -> Self {
        Self {
            min: self.min.saturating_mul(other.min),
            max: self.max.saturating_mul(other.max),
        }
    }
}

/// The sizes of the keys and of the values in a list or a map that an expression builds.
#[derive(Clone, Copy)]
pub struct EntrySizes {
    pub is_list: bool,
    pub keys: Size,
    pub values: Size,
}

impl EntrySizes {
    /// Nothing is known of the union unless both sides are known.
    pub fn union(left: Option<Self>, right: Option<Self>) -> Option<Self> {
        let left = left?;
        let right = right?;
        Some(Self {
            is_list: left.is_list,
            keys: left.keys.union(right.keys),
            values: left.values.union(right.values),
        })
    }
}

/// Returns the size that covers what is known so far, and one more value.
pub fn widen(known: Option<Size>, size: Size) -> Size {
    known.map_or(size, |known| known.union(size))
}
