//! A fix is data: edits to named files, and whether they are safe. `--fix`, the JSON and SARIF
//! reports and the editor all use it.

use std::ops::Range;

use crdvet_yaml::{Content, NodeId, Stamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// What the fix does, as in "Replace `replica` with `replicas`".
    pub title: String,
    /// Whether it only makes the file say what it plainly meant. Any other fix needs a look.
    pub is_safe: bool,
    /// These are applied together or not at all. They do not overlap.
    pub edits: Vec<Edit>,
}

/// Replaces a range of a file. An empty range inserts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub file: String,
    /// The text that `range` is an offset into.
    pub stamp: Stamp,
    pub range: Range<usize>,
    /// The line and the column of the range's start. Both count from 1, columns in characters.
    pub start: (usize, usize),
    pub end: (usize, usize),
    pub new_text: String,
    /// Whether the lines around the edit may hold passwords that nothing marks as such, as those of
    /// a chart's values do.
    pub has_private_neighbours: bool,
    /// Whether the file says that a program writes it. The engine drops a fix that has such an edit.
    pub(crate) is_in_generated_file: bool,
}

/// A bound to write into a schema, in place of the one that it may have.
#[derive(Clone, Debug)]
pub struct Keyword {
    pub schema: NodeId,
    pub name: &'static str,
    pub value: u64,
}

impl Keyword {
    pub const FIX_TITLE: &str = "Set the bounds that the rule needs";
}

impl Fix {
    pub fn safe(title: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self {
            title: title.into(),
            is_safe: true,
            edits,
        }
    }

    pub fn needing_a_look(title: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self {
            is_safe: false,
            ..Self::safe(title, edits)
        }
    }
}

impl Edit {
    pub fn new(
        file: &str,
        text: &Content,
        range: Range<usize>,
        new_text: impl Into<String>,
    ) -> Self {
        let lines = text.line_table();
        Self {
            file: file.to_owned(),
            stamp: text.stamp(),
            start: lines.position(text, range.start),
            end: lines.position(text, range.end),
            range,
            new_text: new_text.into(),
            has_private_neighbours: false,
            is_in_generated_file: says_it_is_generated(text),
        }
    }

    pub fn is_in_go(&self) -> bool {
        self.file.ends_with(".go")
    }
}

/// Go's convention for such files is common in YAML too. The line may follow a licence.
fn says_it_is_generated(text: &str) -> bool {
    const HEADER_BYTES: usize = 4096;
    let header = &text[..text.floor_char_boundary(HEADER_BYTES)];
    header.lines().any(|line| {
        let comment = line.strip_prefix("// ").or(line.strip_prefix("# "));
        comment.is_some_and(|comment| {
            comment.starts_with("Code generated") && comment.contains("DO NOT EDIT")
        })
    })
}
