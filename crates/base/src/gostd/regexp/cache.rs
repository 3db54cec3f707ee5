//! Keeps compiled patterns, within a fixed amount of memory.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Pattern, PatternError};
use crate::limits::PATTERN_BYTES;

const CACHE_BYTES: usize = 192 << 20;

type Compiled = Result<Arc<Pattern>, PatternError>;

#[derive(Default)]
pub struct PatternCache {
    by_pattern: HashMap<String, Compiled>,
    /// The estimated memory of all entries.
    bytes: usize,
}

impl PatternCache {
    pub fn get(&self, pattern: &str) -> Option<Compiled> {
        self.by_pattern.get(pattern).cloned()
    }

    /// Adds a pattern, and drops others at random if room is needed.
    ///
    /// Each resource asks for its patterns in the same order. Dropping the oldest would thus drop
    /// just those that are needed next.
    pub fn insert(&mut self, pattern: &str, compiled: Compiled) {
        let needed = memory_of(&compiled);
        // This removes only the entries that are taken from it.
        let mut removable = self.by_pattern.extract_if(|_, _| true);
        while self.bytes + needed > CACHE_BYTES
            && let Some((_, removed)) = removable.next()
        {
            self.bytes -= memory_of(&removed);
        }
        self.bytes += needed;
        if let Some(replaced) = self.by_pattern.insert(pattern.to_owned(), compiled) {
            self.bytes -= memory_of(&replaced);
        }
    }
}

fn memory_of(compiled: &Compiled) -> usize {
    match compiled {
        Ok(pattern) => pattern.memory(),
        // An error holds no more than the text of its pattern.
        Err(_) => PATTERN_BYTES,
    }
}

#[cfg(test)]
mod tests {
    use super::super::PatternErrorKind;
    use super::*;

    #[test]
    fn a_full_cache_keeps_most_of_what_it_holds() {
        let mut cache = PatternCache::default();
        let room = CACHE_BYTES / PATTERN_BYTES;
        for index in 0..room + 10 {
            cache.insert(&index.to_string(), Err(PatternErrorKind::TooLarge.into()));
        }
        assert_eq!((cache.by_pattern.len(), cache.bytes), (room, CACHE_BYTES));
    }
}
