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

/// Boxed in `Map`, so that the many small maps stay small.
#[derive(Clone, Debug)]
struct Index(HashMap<Text, usize>);

impl Map {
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

    /// Returns the entry that the new one replaces.
    pub fn insert_entry(&mut self, entry: Entry) -> Option<Entry> {
        if let Some(old) = self
            .position(&entry.key)
            .and_then(|position| self.entries.get_mut(position))
        {
            return Some(std::mem::replace(old, entry));
        }
        if let Some(index) = &mut self.index {
            index.0.insert(entry.key.clone(), self.entries.len());
        }
        self.entries.push(entry);
        if self.index.is_none() {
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
        let positions = || {
            self.entries
                .iter()
                .map(|entry| entry.key.clone())
                .zip(0..)
                .collect()
        };
        self.index =
            (self.entries.len() > KEYS_WITHOUT_INDEX).then(|| Box::new(Index(positions())));
    }
}

impl<'a> FromIterator<(&'a str, Node)> for Map {
    fn from_iter<I: IntoIterator<Item = (&'a str, Node)>>(pairs: I) -> Self {
        let mut map = Self::default();
        pairs
            .into_iter()
            .for_each(|(key, value)| map.insert(key, value));
        map
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.entries.len() == other.entries.len()
            && self
                .entries
                .iter()
                .all(|entry| other.get(&entry.key) == Some(&entry.value))
    }
}

impl Eq for Map {}

impl Hash for Map {
    /// A sum, since equal maps may order their keys differently.
    fn hash<H: Hasher>(&self, state: &mut H) {
        let hash = |entry: &Entry| {
            let mut hasher = DefaultHasher::new();
            (&entry.key, &entry.value).hash(&mut hasher);
            hasher.finish()
        };
        state.write_u64(self.entries.iter().map(hash).fold(0, u64::wrapping_add));
    }
}
