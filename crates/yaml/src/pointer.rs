//! Paths into a tree.

use std::fmt::{self, Write};

use super::{Node, Text};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    Key(Text),
    Index(usize),
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// A path from a node to a value below it. It displays as people write it: `spec.ports[0].name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pointer(Vec<Step>);

impl Pointer {
    /// Parses a JSON Pointer into `root`, which tells an index from a key that is a number.
    pub fn from_rfc6901(text: &str, root: &Node) -> Self {
        let mut pointer = Self::default();
        let mut node = Some(root);
        for part in text.split('/').skip(1) {
            let key = part.replace("~1", "/").replace("~0", "~");
            if let Some(items) = node.and_then(Node::as_list)
                && let Ok(index) = key.parse::<usize>()
            {
                node = items.get(index);
                pointer.push(index);
            } else {
                node = node.and_then(|object| object.get(&key));
                pointer.push(key.as_str());
            }
        }
        pointer
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, step: impl Into<Step>) {
        self.0.push(step.into());
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }

    #[must_use]
    pub fn join(&self, step: impl Into<Step>) -> Self {
        self.0.iter().cloned().chain([step.into()]).collect()
    }

    /// Writes the path as a JSON Pointer, such as `/spec/ports/0/name`.
    pub fn to_rfc6901(&self) -> String {
        let mut text = String::new();
        for step in &self.0 {
            let _ = match step {
                Step::Key(key) if key.contains(['~', '/']) => {
                    write!(text, "/{}", key.replace('~', "~0").replace('/', "~1"))
                }
                Step::Key(key) => write!(text, "/{key}"),
                Step::Index(index) => write!(text, "/{index}"),
            };
        }
        text
    }
}

impl FromIterator<Step> for Pointer {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Key(key) if key.is_empty() || key.contains(['.', '[', ' ']) => {
                    write!(out, "[{key:?}]")?
                }
                Step::Key(key) if position == 0 => write!(out, "{key}")?,
                Step::Key(key) => write!(out, ".{key}")?,
            }
        }
        Ok(())
    }
}
