//! Compares the path in a server's error with the path of a violation.

use super::expectation::ROOT_PATH;
use crdvet_yaml::{Pointer, Step};

/// A path with a dot after each step, as in `spec.ports.0.`. Paths are compared in this form
/// because the server writes the key of a map both as `labels[key]` and as `labels.key`.
#[derive(PartialEq, Eq)]
pub struct FieldPath(String);

impl FieldPath {
    /// Reads a path as the server writes it.
    pub fn parse(path: &str) -> Self {
        let mut field = Self(String::new());
        field.push(path);
        field
    }

    pub fn from_pointer(pointer: &Pointer) -> Self {
        let mut field = Self(String::new());
        for step in pointer.steps() {
            match step {
                Step::Key(key) => field.push(key),
                Step::Index(index) => field.push(&index.to_string()),
            }
        }
        field
    }

    fn push(&mut self, path: &str) {
        for step in path.split(['.', '[', ']']) {
            if !step.is_empty() && step != ROOT_PATH {
                self.0.push_str(step);
                self.0.push('.');
            }
        }
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn starts_with(&self, start: &Self) -> bool {
        self.0.starts_with(&start.0)
    }

    /// Whether the last steps of this path are those of `end`. A part of a step does not count.
    pub fn ends_with(&self, end: &Self) -> bool {
        self.0
            .strip_suffix(&end.0)
            .is_some_and(|start| start.is_empty() || start.ends_with('.'))
    }
}
