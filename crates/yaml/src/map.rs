//! A map that keeps its keys in the order written.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Node, Span, Text};

/// Up to this many keys, a scan is faster than hashing.
const KEYS_WITHOUT_INDEX: usize = 24;

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Text,
    pub key_span: Option<Span>,
    pub value: Node,
}

#[derive(Clone, Debug, Default)]
pub struct Map {
    entries: Vec<Entry>,
    index: Option<Box<Index>>,
}

/// The position of each key. `Map` boxes it, so that the many small maps stay small.
#[derive(Clone, Debug)]
struct Index(HashMap<Text, usize>);

impl Map {
    pub fn with_capacity(entries: usize) -> Self {
        Self {
            entries: Vec::with_capacity(entries),
            index: None,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.0.get(key).copied(),
            None => self.entries.iter().position(|entry| entry.key == key),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries
            .get(self.position(key)?)
            .map(|entry| &entry.value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let position = self.position(key)?;
        self.entries.get_mut(position).map(|entry| &mut entry.value)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Node)> {
        self.entries
            .iter_mut()
            .map(|entry| (&*entry.key, &mut entry.value))
    }

    pub fn insert(&mut self, key: &str, value: Node) {
        self.insert_entry(Entry {
            key: key.into(),
            key_span: None,
            value,
        });
    }

    /// Adds an entry, and returns the one with the same key that it replaces.
    pub fn insert_entry(&mut self, entry: Entry) -> Option<Entry> {
        if let Some(position) = self.position(&entry.key)
            && let Some(old) = self.entries.get_mut(position)
        {
            return Some(std::mem::replace(old, entry));
        }
        if let Some(index) = &mut self.index {
            index.0.insert(entry.key.clone(), self.entries.len());
        }
        self.entries.push(entry);
        if self.index.is_none() && self.entries.len() > KEYS_WITHOUT_INDEX {
            self.reindex();
        }
        None
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Node) -> bool) {
        let before = self.entries.len();
        self.entries
            .retain_mut(|entry| keep(&entry.key, &mut entry.value));
        if self.entries.len() < before {
            self.reindex();
        }
    }

    pub fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    fn reindex(&mut self) {
        if self.entries.len() <= KEYS_WITHOUT_INDEX {
            self.index = None;
            return;
        }
        let mut positions = HashMap::with_capacity(self.entries.len());
        for (position, entry) in self.entries.iter().enumerate() {
            positions.insert(entry.key.clone(), position);
        }
        self.index = Some(Box::new(Index(positions)));
    }
}

impl<'a> FromIterator<(&'a str, Node)> for Map {
    fn from_iter<I: IntoIterator<Item = (&'a str, Node)>>(pairs: I) -> Self {
        let mut map = Self::default();
        for (key, value) in pairs {
            map.insert(key, value);
        }
        map
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        if self.entries.len() != other.entries.len() {
            return false;
        }
        for (entry, opposite) in self.entries.iter().zip(&other.entries) {
            // Equal maps mostly have their keys in the same order, which saves the search.
            let other_value = if entry.key == opposite.key {
                Some(&opposite.value)
            } else {
                other.get(&entry.key)
            };
            if other_value != Some(&entry.value) {
                return false;
            }
        }
        true
    }
}

impl Eq for Map {}

impl Hash for Map {
    /// Equal maps may order their keys differently, so the hashes of the entries are added up.
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut sum: u64 = 0;
        for entry in &self.entries {
            let mut hasher = DefaultHasher::new();
            entry.key.hash(&mut hasher);
            entry.value.hash(&mut hasher);
            sum = sum.wrapping_add(hasher.finish());
        }
        state.write_u64(sum);
    }
}
