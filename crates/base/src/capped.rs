//! A list of findings that stops growing, since a small file can have any number of faults.

use crate::limits::{FINDING_BYTES, FINDINGS};
use crate::wording::grouped;

/// The number of items that are kept of a list that overflowed. Nobody reads more.
pub const SHOWN: usize = 20;

/// A list that takes items until it reaches the limit on findings or on their text.
#[derive(Debug)]
pub struct Capped<T> {
    items: Vec<T>,
    /// The total size of the text of all items that were pushed.
    bytes: usize,
    /// The latest item that found no room. It is kept because `push` returns a reference, through
    /// which the caller may still add a help text.
    spilled: Option<T>,
}

impl<T> Default for Capped<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            bytes: 0,
            spilled: None,
        }
    }
}

impl<T> Capped<T> {
    /// Adds an item if there is room. `bytes` is the size of the item's text.
    pub fn push(&mut self, item: T, bytes: usize) -> &mut T {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.items.len() < FINDINGS && self.bytes <= FINDING_BYTES {
            self.items.push_mut(item)
        } else {
            self.spilled.insert(item)
        }
    }

    pub fn has_overflowed(&self) -> bool {
        self.spilled.is_some()
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }

    /// Returns all items, or only the first few if the list overflowed.
    pub fn into_items(mut self) -> Vec<T> {
        if self.has_overflowed() {
            self.items.truncate(SHOWN);
            self.items.shrink_to_fit();
        }
        self.items
    }
}

/// The message for an overflow. It ends a sentence that starts with what was checked.
pub fn refusal() -> String {
    format!(
        "has more findings than the limit of {}, or of {} MiB of text",
        grouped(FINDINGS as u64),
        FINDING_BYTES >> 20
    )
}

/// The help that goes with [`refusal`].
pub const HELP: &str = "fix those that are shown, and check again";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overflows_just_past_either_limit() {
        let kept = |count, bytes| {
            let mut list = Capped::default();
            for item in 0..count {
                assert_eq!(*list.push(item, bytes), item);
            }
            (list.has_overflowed(), list.into_items().len())
        };
        assert_eq!(
            [kept(FINDINGS, 1), kept(FINDINGS + 1, 1)],
            [(false, FINDINGS), (true, SHOWN)]
        );
        assert_eq!(
            [kept(32, 1 << 20), kept(33, 1 << 20)],
            [(false, 32), (true, SHOWN)]
        );
    }
}
