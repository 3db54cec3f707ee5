//! A finding as the reports show it. It holds all that they need, so its file's text and trees can
//! be freed.

use std::ops::Range;

use super::Fix;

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
    /// The edits that do what the help says, if crdvet can make them.
    pub fix: Option<Box<Fix>>,
    /// Longer texts, each of any number of lines.
    pub notes: Vec<String>,
    /// Where the checked value is.
    pub place: Option<Place>,
    /// The chain from `place` back to the text that a person edits. It is empty if that is `place`
    /// itself.
    pub origins: Vec<Origin>,
    /// This is set for a finding in what a tool built, and in a pipe.
    pub context: Option<Box<ObjectContext>>,
    pub related: Vec<Related>,
    /// Further keys of the JSON report, such as `witness`.
    pub extra: Vec<(&'static str, serde_json::Value)>,
    /// This is equal for the places at which one mistake is repeated.
    pub cause: Option<u64>,
}

/// Says which object a finding is in, where its file and line do not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObjectContext {
    /// The object, as in `Deployment/web`. It is empty if a build failed.
    pub object: String,
    /// The names of the builds that have the finding, in order. A pipe has none.
    pub builds: Vec<String>,
}

/// Another place that a diagnostic points to, such as the keyword that a value breaks.
#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    pub label: String,
    pub place: Place,
    pub origins: Vec<Origin>,
}

/// One link in the chain from a checked value back to its source: the text that the link before was
/// made from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub kind: OriginKind,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OriginKind {
    /// The Go field or marker that controller-gen wrote a part of a CRD from. It has an excerpt,
    /// and no pointer.
    GoSource,
    /// The base, patch, template or values file that a piped object was built from.
    BuildSource,
}

impl Related {
    /// Returns the end of the chain of origins, if there is a chain.
    pub fn source(&self) -> Option<&Place> {
        self.origins.last().map(|origin| &origin.place)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: String,
    /// The position of the document in the file, from 0.
    pub document: Option<usize>,
    /// A JSON pointer (RFC 6901) into that document.
    pub pointer: Option<String>,
    /// This is `None` if the place is a whole file or folder.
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

    /// Returns `file:line:column`, or as much of it as there is.
    pub fn location(&self) -> String {
        match &self.excerpt {
            Some(excerpt) => format!("{}:{}:{}", self.file, excerpt.line, excerpt.column),
            None => self.file.clone(),
        }
    }
}

/// Returns roughly how much larger than usual a finding's notes and data are. A failing example may
/// take megabytes.
pub fn bulk_bytes(notes: &[String], extra: &[(&str, serde_json::Value)]) -> usize {
    const USUAL_BYTES: usize = 2 << 10;
    let note_bytes: usize = notes.iter().map(String::len).sum();
    let extra_bytes: usize = extra.iter().map(|(_, value)| json_bytes(value)).sum();
    (note_bytes + extra_bytes).saturating_sub(USUAL_BYTES)
}

fn json_bytes(value: &serde_json::Value) -> usize {
    const BYTES_PER_VALUE: usize = 16;
    let content_bytes = match value {
        serde_json::Value::String(text) => text.len(),
        serde_json::Value::Array(items) => items.iter().map(json_bytes).sum(),
        serde_json::Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| key.len() + json_bytes(value))
            .sum(),
        _ => 0,
    };
    BYTES_PER_VALUE + content_bytes
}

impl Diagnostic {
    /// Makes a diagnostic that has no place.
    pub fn new(rule: &'static str, severity: Severity, message: String) -> Self {
        Self {
            rule,
            severity,
            message,
            help: None,
            fix: None,
            notes: Vec::new(),
            place: None,
            origins: Vec::new(),
            context: None,
            related: Vec::new(),
            extra: Vec::new(),
            cause: None,
        }
    }

    /// The length of all its pointers together. Deep nesting with long keys can make that large.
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
        match &self.place {
            Some(place) => place.location(),
            None => "crdvet".to_owned(),
        }
    }

    /// Returns the end of the chain of origins, if there is a chain.
    pub fn source(&self) -> Option<&Place> {
        self.origins.last().map(|origin| &origin.place)
    }

    pub fn origin_of_kind(&self, kind: OriginKind) -> Option<&Place> {
        let origin = self.origins.iter().find(|origin| origin.kind == kind)?;
        Some(&origin.place)
    }

    /// Returns the text that a person edits.
    pub fn place_to_edit(&self) -> Option<&Place> {
        self.source().or(self.place.as_ref())
    }

    /// Returns the value of one of the further keys of the JSON report.
    pub fn extra(&self, key: &str) -> Option<&serde_json::Value> {
        let (_, value) = self.extra.iter().find(|(other, _)| *other == key)?;
        Some(value)
    }

    /// Reports are in this order: by place, then by rule.
    pub fn sort_key(&self) -> impl Ord + '_ {
        let file = self.place.as_ref().map(|place| &place.file);
        let position = self.excerpt().map(|excerpt| (excerpt.line, excerpt.column));
        (file, position, self.rule, &self.message)
    }
}
