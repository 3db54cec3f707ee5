//! A list of findings that stops growing, since a small file can have any number of faults.

use crate::limits::{FINDING_BYTES, FINDINGS};
use crate::wording::grouped;

/// Of a list that overflowed, so many are worth reading.
pub const SHOWN: usize = 20;

#[derive(Debug)]
pub struct Capped<T> {
    items: Vec<T>,
    bytes: usize,
    /// The latest item that found no room. Its maker may still write to it.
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
    /// `bytes` is the size of the item's text.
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

    /// All items, or after an overflow the first few.
    pub fn into_items(mut self) -> Vec<T> {
        if self.has_overflowed() {
            self.items.truncate(SHOWN);
            self.items.shrink_to_fit();
        }
        self.items
    }
}

/// Ends a sentence that starts with what was checked.
pub fn refusal() -> String {
    format!(
        "has more findings than the limit of {}, or of {} MiB of text",
        grouped(FINDINGS as u64),
        FINDING_BYTES >> 20
    )
}

pub const HELP: &str = "fix those that are shown, and check again";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overflows_just_past_either_limit() {
        let kept = |count, bytes| {
            let mut list = Capped::default();
            (0..count).for_each(|item| assert_eq!(*list.push(item, bytes), item));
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
