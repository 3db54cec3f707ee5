//! Cuts a text into documents, and those into batches, so that a long stream is never in memory as trees.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::parse::count_documents;
use super::usage::{Usage, too_many};
use super::{Cause, Content, Document, SyntaxError};
use crdvet_base::limits::{BATCH_BYTES, DOCUMENTS};

/// Documents that follow each other and are parsed together.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Each is one document, as a rule.
    pub(super) parts: Vec<Range<usize>>,
    /// How many documents that are not empty come before it.
    pub(super) first_index: usize,
    pub(super) is_json: bool,
    /// Why the text after the parts is not parsed.
    pub(super) refusal: Option<SyntaxError>,
}

impl Batch {
    pub(super) fn whole(text: &Content) -> Self {
        match &text.refusal {
            Some(refusal) => Self {
                refusal: Some(refusal.clone()),
                ..Self::default()
            },
            None => Self::of_text(text),
        }
    }

    pub(super) fn of_text(text: &str) -> Self {
        let json = json_values(text);
        let is_json = json.is_some();
        let mut parts = json.unwrap_or_else(|| yaml_documents(text));
        let refusal = parts
            .get(DOCUMENTS)
            .map(|&Range { start, .. }| SyntaxError {
                lost: (start..text.len()).into(),
                ..SyntaxError::new(
                    Cause::Limit,
                    start..start,
                    too_many("file", DOCUMENTS, "documents"),
                )
            });
        parts.truncate(DOCUMENTS);
        Self {
            parts,
            first_index: 0,
            is_json,
            refusal,
        }
    }

    /// To parse one document again. It must be the only one in its extent.
    pub fn of_document(document: &Document) -> Self {
        let parts = Vec::from([document.extent.range()]);
        Self {
            parts,
            first_index: document.index,
            is_json: document.is_json,
            refusal: None,
        }
    }

    /// All of a text. A document that is larger than a batch gets one of its own.
    pub fn split(text: &Content) -> Vec<Self> {
        let whole = Self::whole(text);
        let (mut batches, mut batch) = (
            Vec::new(),
            Self {
                is_json: whole.is_json,
                ..Self::default()
            },
        );
        let mut usage = Usage::default();
        for part in whole.parts {
            if batch
                .parts
                .first()
                .is_some_and(|first| part.end - first.start > BATCH_BYTES)
            {
                let first_index = batch.first_index + count_documents(text, &batch, &mut usage);
                let next = Self {
                    first_index,
                    is_json: whole.is_json,
                    ..Self::default()
                };
                batches.push(std::mem::replace(&mut batch, next));
            }
            batch.parts.push(part);
        }
        batches.push(Self {
            refusal: whole.refusal,
            ..batch
        });
        batches
    }

    pub fn range(&self) -> Range<usize> {
        let lost = self.refusal.as_ref().map(|refusal| refusal.lost.range());
        let start = self
            .parts
            .first()
            .or(lost.as_ref())
            .map_or(0, |first| first.start);
        start
            ..lost
                .as_ref()
                .or(self.parts.last())
                .map_or(0, |last| last.end)
    }

    pub fn is_rejected(&self) -> bool {
        self.refusal.is_some()
    }
}

/// The values of a text that is JSON. `jq` writes several with nothing between them.
fn json_values(text: &str) -> Option<Vec<Range<usize>>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut values = Vec::new();
    let mut start = 0;
    while let Some(value) = stream.next().filter(|_| values.len() <= DOCUMENTS) {
        value.ok()?;
        start = text.len() - text[start..].trim_start().len();
        values.push(start..stream.byte_offset());
        start = stream.byte_offset();
    }
    Some(values)
}

fn yaml_documents(text: &str) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for at in memchr::memmem::find_iter(text.as_bytes(), "\n---") {
        let is_marker = text[at + 4..]
            .chars()
            .next()
            .is_none_or(char::is_whitespace);
        // A directive such as `%YAML 1.1` belongs to the document after it.
        let last_line = || {
            text[start..at]
                .lines()
                .rev()
                .find(|line| !line.trim().is_empty() && !line.starts_with('#'))
        };
        if is_marker
            && !last_line()
                .is_some_and(|line| line.starts_with("%YAML") || line.starts_with("%TAG"))
        {
            parts.push(start..at + 1);
            start = at + 1;
        }
        if parts.len() > DOCUMENTS {
            break;
        }
    }
    parts.push(start..text.len());
    parts
}
