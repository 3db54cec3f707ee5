//! A finding as the reports show it. It needs its source no more.

use crdvet_base::wording::Fix;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The input is accepted, but will likely hurt.
    Warning,
    /// Something real rejects the input.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    /// Set if the help is one edit.
    pub fix: Option<Box<Fix>>,
    /// Longer text, each of any number of lines.
    pub notes: Vec<String>,
    pub place: Option<Place>,
    /// The Go field or marker that controller-gen wrote the place from. It has an excerpt, and no pointer.
    pub source: Option<Place>,
    pub related: Vec<Related>,
    /// Further keys of the JSON report, such as `witness`.
    pub extra: Vec<(&'static str, serde_json::Value)>,
    /// Equal for the places at which one mistake is repeated.
    pub cause: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    pub label: String,
    pub place: Place,
    /// As for the diagnostic itself.
    pub source: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: String,
    /// Which of the file's documents, from 0.
    pub document: Option<usize>,
    /// RFC 6901, into that document.
    pub pointer: Option<String>,
    /// None when the place is a whole file or folder.
    pub excerpt: Option<Excerpt>,
}

/// Lines and columns count from 1, columns in characters. The end is exclusive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Excerpt {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    /// The first line of the place and those next to it, each cut to a readable width.
    pub text: String,
    pub first_line: usize,
    /// The part of `text` to underline.
    pub underline: Range<usize>,
}

impl Place {
    pub fn whole(file: impl Into<String>) -> Self {
        Self {
            file: file.into(),
            document: None,
            pointer: None,
            excerpt: None,
        }
    }

    /// `file:line:column`, or as much of it as there is.
    pub fn location(&self) -> String {
        let file = &self.file;
        self.excerpt.as_ref().map_or_else(
            || file.clone(),
            |at| format!("{file}:{}:{}", at.line, at.column),
        )
    }
}

/// About the size of a finding's notes and data, if that is unusual. A failing example may take megabytes.
pub fn bulk_bytes(notes: &[String], extra: &[(&str, serde_json::Value)]) -> usize {
    const USUAL: usize = 2 << 10;
    fn size(value: &serde_json::Value) -> usize {
        let items = value.as_array().into_iter().flatten().map(size);
        let entries = value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| key.len() + size(value));
        16 + value.as_str().map_or(0, str::len) + items.chain(entries).sum::<usize>()
    }
    let sizes = notes
        .iter()
        .map(String::len)
        .chain(extra.iter().map(|(_, value)| size(value)));
    sizes.sum::<usize>().saturating_sub(USUAL)
}

impl Diagnostic {
    /// One with no place.
    pub fn new(rule: &'static str, severity: Severity, message: String) -> Self {
        let (help, place, source, cause) = (None, None, None, None);
        Self {
            rule,
            severity,
            message,
            help,
            fix: None,
            notes: Vec::new(),
            place,
            source,
            related: Vec::new(),
            extra: Vec::new(),
            cause,
        }
    }

    pub fn pointer_bytes(&self) -> usize {
        let places = self
            .place
            .iter()
            .chain(self.related.iter().map(|related| &related.place));
        places
            .filter_map(|place| place.pointer.as_ref())
            .map(String::len)
            .sum()
    }

    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.place.as_ref()?.excerpt.as_ref()
    }

    pub fn location(&self) -> String {
        self.place
            .as_ref()
            .map_or_else(|| "crdvet".to_owned(), Place::location)
    }

    /// Where the fix goes: the Go line if there is one.
    pub fn place_to_edit(&self) -> Option<&Place> {
        self.source.as_ref().or(self.place.as_ref())
    }

    /// Reports are in this order: by place, then by rule.
    pub fn sort_key(&self) -> (Option<&String>, Option<(usize, usize)>, &str, &str) {
        let position = self.excerpt().map(|at| (at.line, at.column));
        (
            self.place.as_ref().map(|place| &place.file),
            position,
            self.rule,
            &self.message,
        )
    }
}
