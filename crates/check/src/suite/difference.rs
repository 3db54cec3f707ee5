//! Finds how a stored object differs from the one that a test expects.

use crdvet_yaml::{Map, Node, Pointer, Value};

/// The fields of `metadata` that are not compared, because the server or the harness sets them.
const GENERATED_METADATA: [&str; 11] = [
    "name",
    "generateName",
    "namespace",
    "uid",
    "generation",
    "resourceVersion",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

/// Drops the generated fields of `metadata`, and the empty ones, which the server does not store.
pub fn drop_generated_metadata(resource: &mut Node) {
    if let Some(fields) = resource.as_map_mut()
        && let Some(metadata) = fields.get_mut("metadata").and_then(Node::as_map_mut)
    {
        metadata.retain(|key, value| {
            !GENERATED_METADATA.contains(&key) && value.children().next().is_some()
        });
    }
}

/// One value that differs. A side that lacks the value has `None`.
pub struct Difference<'n> {
    pub path: Pointer,
    pub stored: Option<&'n Node>,
    pub expected: Option<&'n Node>,
}

pub struct Differences<'n> {
    /// The first `max_listed` differences.
    pub listed: Vec<Difference<'n>>,
    /// The number of differences, listed or not.
    pub total: usize,
    max_listed: usize,
}

impl<'n> Differences<'n> {
    pub fn between(stored: &'n Node, expected: &'n Node, max_listed: usize) -> Self {
        let mut differences = Self {
            listed: Vec::new(),
            total: 0,
            max_listed,
        };
        differences.compare(Some(stored), Some(expected), &mut Pointer::default());
        differences
    }

    fn compare(
        &mut self,
        stored: Option<&'n Node>,
        expected: Option<&'n Node>,
        path: &mut Pointer,
    ) {
        let stored_value = stored.map(|node| &node.value);
        let expected_value = expected.map(|node| &node.value);
        match (stored_value, expected_value) {
            (Some(Value::Map(stored)), Some(Value::Map(expected))) => {
                self.compare_maps(stored, expected, path);
            }
            (Some(Value::List(stored)), Some(Value::List(expected))) => {
                for index in 0..stored.len().max(expected.len()) {
                    path.push(index);
                    self.compare(stored.get(index), expected.get(index), path);
                    path.pop();
                }
            }
            _ if stored == expected => {}
            _ => self.record(stored, expected, path),
        }
    }

    /// Compares the expected fields in the order of the test, and then lists the unexpected ones.
    fn compare_maps(&mut self, stored: &'n Map, expected: &'n Map, path: &mut Pointer) {
        for entry in expected.entries() {
            path.push(&*entry.key);
            self.compare(stored.get(&entry.key), Some(&entry.value), path);
            path.pop();
        }
        for entry in stored.entries() {
            if expected.get(&entry.key).is_none() {
                path.push(&*entry.key);
                self.record(Some(&entry.value), None, path);
                path.pop();
            }
        }
    }

    fn record(&mut self, stored: Option<&'n Node>, expected: Option<&'n Node>, path: &Pointer) {
        self.total += 1;
        if self.listed.len() < self.max_listed {
            self.listed.push(Difference {
                path: path.clone(),
                stored,
                expected,
            });
        }
    }
}
