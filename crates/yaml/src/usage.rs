//! Counts what the documents that are parsed together hold, and refuses them past the limits.

use std::ops::Range;

use super::{Cause, SyntaxError};
use crdvet_base::limits::{KEY_PATH_BYTES, OBJECTS, VALUES};
use crdvet_base::wording::grouped;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub values: usize,
    pub objects: usize,
    /// The weight of what anchors and aliases have copied.
    pub copied: usize,
}

impl Usage {
    pub const HELP: &str = "split it; a `List` can be written as a document for each item";

    /// Whether no further document fits.
    pub fn is_spent(&self) -> bool {
        self.copied.max(self.values) > VALUES || self.objects > OBJECTS
    }

    /// Returns the size of the trees, counted in values. An object needs the memory of about four.
    pub fn size(&self) -> usize {
        self.values + self.copied + 3 * self.objects
    }

    /// Fails if a limit is passed. `path_bytes` is the length of the keys that lead to the value at
    /// `at`.
    pub fn check(&self, path_bytes: usize, at: &Range<usize>) -> Result<(), SyntaxError> {
        let message = if self.copied > VALUES {
            format!("aliases expand to more than the limit of {VALUES} values")
        } else if self.values > VALUES {
            too_many("document", VALUES, "values")
        } else if self.objects > OBJECTS {
            too_many("document", OBJECTS, "objects")
        } else if path_bytes > KEY_PATH_BYTES {
            format!(
                "the keys that lead here are longer than the limit of {} KiB",
                KEY_PATH_BYTES >> 10
            )
        } else {
            return Ok(());
        };
        let error = SyntaxError::new(Cause::Limit, at.clone(), message);
        if self.values > VALUES || self.objects > OBJECTS {
            return Err(error.help(Self::HELP));
        }
        Err(error)
    }
}

pub fn too_many(holder: &str, limit: usize, things: &str) -> String {
    format!(
        "the {holder} holds more than the limit of {} {things}",
        grouped(limit as u64)
    )
}

#[cfg(test)]
mod tests {
    use super::super::yaml;
    use super::*;

    fn refusal(text: &str, mut usage: Usage) -> Option<String> {
        yaml::documents(text, 0..text.len(), false, &mut usage)
            .err()
            .map(|error| error.message)
    }

    #[test]
    fn values_and_objects_are_limited() {
        let nearly = Usage {
            values: VALUES - 3,
            ..Usage::default()
        };
        assert_eq!(refusal("{a: 1, b: 2}", nearly), None);
        assert!(
            refusal("{a: 1, b: [2]}", nearly)
                .unwrap()
                .contains("1,000,000 values")
        );
        let nearly = Usage {
            objects: OBJECTS - 2,
            ..Usage::default()
        };
        assert_eq!(refusal("[&a {}, *a]", nearly), None);
        assert!(
            refusal("[&a {}, *a, *a]", nearly)
                .unwrap()
                .contains("300,000 objects")
        );
    }
}
