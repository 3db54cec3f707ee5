//! What one file may hold, and how much of that it has used.

use std::ops::Range;

use super::{Cause, SyntaxError};
use crate::wording::grouped;

pub const MAX_DOCUMENTS: usize = 100_000;
/// Keys are not counted.
const MAX_VALUES: usize = 1_000_000;
/// An object costs far more memory than other values, above all as a schema.
const MAX_OBJECTS: usize = 300_000;
/// How much anchors and aliases may copy, by `Node::weight`.
const MAX_COPIED: usize = 1_000_000;
/// Of all the keys on the way to one value, which each finding about it repeats.
const MAX_PATH_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub values: usize,
    pub objects: usize,
    pub copied: usize,
}

impl Usage {
    /// In values. An object takes the memory of about four.
    pub fn size(&self) -> usize {
        self.values + self.copied + 3 * self.objects
    }

    /// `path_bytes` is the length of the keys that lead to the value at `at`.
    pub fn check(&self, path_bytes: usize, at: &Range<usize>) -> Result<(), SyntaxError> {
        let message = if self.copied > MAX_COPIED {
            format!("aliases expand to more than the limit of {MAX_COPIED} values")
        } else if self.values > MAX_VALUES {
            too_many(MAX_VALUES, "values")
        } else if self.objects > MAX_OBJECTS {
            too_many(MAX_OBJECTS, "objects")
        } else if path_bytes > MAX_PATH_BYTES {
            format!("the keys that lead here are longer than the limit of {} KiB", MAX_PATH_BYTES >> 10)
        } else {
            return Ok(());
        };
        Err(SyntaxError::new(Cause::Limit, at.clone(), message))
    }
}

pub fn too_many(limit: usize, things: &str) -> String {
    format!("the file holds more than the limit of {} {things}", grouped(limit as u64))
}

#[cfg(test)]
mod tests {
    use super::super::build::{Builder, Part, Stop};
    use super::*;

    fn refusal(text: &str, mut usage: Usage) -> Option<String> {
        let part = Part { source: text, written: text, offset: 0, is_json: false };
        let Err(Stop::Refused(error)) = Builder::new(part, &mut usage).documents() else { return None };
        Some(error.message)
    }

    #[test]
    fn values_and_objects_are_limited() {
        let nearly = Usage { values: MAX_VALUES - 3, ..Usage::default() };
        assert_eq!(refusal("{a: 1, b: 2}", nearly), None);
        assert!(refusal("{a: 1, b: [2]}", nearly).unwrap().contains("1,000,000 values"));
        let nearly = Usage { objects: MAX_OBJECTS - 2, ..Usage::default() };
        assert_eq!(refusal("[&a {}, *a]", nearly), None);
        assert!(refusal("[&a {}, *a, *a]", nearly).unwrap().contains("300,000 objects"));
    }
}
