//! A part of a Go file, as a finding keeps it.

use std::ops::Range;
use std::sync::Arc;

use super::span::GoSpan;
use crdvet_yaml::{Comments, Content, Ignored};

#[derive(Clone, Debug)]
pub struct GoRange {
    /// The file's name in reports.
    pub file: String,
    pub text: Arc<Content>,
    pub range: Range<usize>,
    /// The type and the field that the range is in or above. Either may be empty.
    pub type_name: String,
    pub field_name: String,
    comments: Arc<Comments>,
    /// The lines of that type and that field.
    declaration_lines: Vec<usize>,
}

impl PartialEq for GoRange {
    fn eq(&self, other: &Self) -> bool {
        self.file == other.file && self.range == other.range
    }
}

impl From<GoSpan<'_>> for GoRange {
    fn from(span: GoSpan<'_>) -> Self {
        let file = span.file;
        let declarations = file.syntax().declarations_at(span.range().start);
        let mut names = declarations
            .iter()
            .map(|declaration| GoSpan::new(file, &declaration.name).text().to_owned());
        let lines = file.text.line_table();
        Self {
            file: file.name.clone(),
            text: file.text.clone(),
            range: span.range(),
            type_name: names.next().unwrap_or_default(),
            field_name: names.next().unwrap_or_default(),
            comments: file.comments().clone(),
            declaration_lines: declarations
                .iter()
                .map(|one| lines.line(one.start))
                .collect(),
        }
    }
}

impl GoRange {
    pub fn is_in_comment(&self) -> bool {
        self.is_comment_line(self.text.line_table().line(self.range.start))
    }

    fn is_comment_line(&self, line: usize) -> bool {
        self.trimmed_line(line)
            .is_some_and(|text| text.starts_with("//"))
    }

    fn trimmed_line(&self, line: usize) -> Option<&str> {
        let range = self.text.line_table().range(&self.text, line)?;
        Some(self.text.get(range)?.trim())
    }

    /// Returns the comments that ignore the rule here, on the field or on the type. Each comes with
    /// the name of its file.
    pub fn ignore_comments(&self, rule: &str) -> Vec<(String, Ignored)> {
        let mut found = Vec::new();
        if self.comments.is_empty() {
            return found;
        }
        // A comment covers the next line of code, and so does one among the markers of that line.
        let mut own_line = self.text.line_table().line(self.range.start);
        while self.is_comment_line(own_line) || self.trimmed_line(own_line) == Some("") {
            own_line += 1;
        }
        if self.trimmed_line(own_line).is_none() {
            own_line = usize::MAX;
        }
        for &line in self.declaration_lines.iter().chain([&own_line]) {
            found.extend(
                self.comments
                    .find(line, rule)
                    .map(|comment| (self.file.clone(), comment)),
            );
        }
        found.dedup();
        found
    }
}
