//! Reads the documents of a batch.

use std::ops::Range;

use super::usage::Usage;
use super::{Batch, Cause, Node, Pointer, Span, SyntaxError, json, yaml};
use crdvet_base::limits::DOCUMENT_BYTES;

#[derive(Debug, Default)]
pub struct Parsed {
    /// Empty documents are left out.
    pub documents: Vec<Document>,
    /// At most one for each document.
    pub errors: Vec<SyntaxError>,
    /// What was built, by `Usage::size`.
    pub size: usize,
}

#[derive(Debug)]
pub struct Document {
    /// Its place among the file's documents that are not empty, from 0.
    pub index: usize,
    pub root: Node,
    pub duplicates: Vec<Duplicate>,
    /// The text between the `---` lines around it.
    pub extent: Span,
    /// Whether only a `...` line parts it from the document before it.
    pub lacks_separator: bool,
    pub(super) is_json: bool,
}

/// A key written twice. The tree holds the later value.
#[derive(Debug)]
pub struct Duplicate {
    pub pointer: Pointer,
    pub earlier: Span,
    pub later: Span,
    /// Where the later value ends. A document's duplicates are in this order.
    pub found_at: u32,
}

impl Document {
    /// The objects in it, if it is a `List`, as `kubectl get` prints.
    pub fn list_items(&self) -> Option<&[Node]> {
        let is_list =
            self.root.text_of("kind").ends_with("List") && self.root.get("spec").is_none();
        self.root.get("items")?.as_list().filter(|_| is_list)
    }

    /// The items of a `List`, or else the root.
    pub fn objects(&self) -> &[Node] {
        self.list_items()
            .unwrap_or(std::slice::from_ref(&self.root))
    }
}

pub fn parse(text: &str) -> Parsed {
    parse_batch(text, &Batch::of_text(text))
}

/// A broken document does not hide those after it: `kubectl` cuts a file at its `---` lines first.
pub(super) fn parse_batch(text: &str, batch: &Batch) -> Parsed {
    let mut parsed = Parsed::default();
    let mut usage = Usage::default();
    for range in &batch.parts {
        match parse_part(text, range, batch.is_json, &mut usage) {
            Ok(documents) => {
                let indexes = batch.first_index + parsed.documents.len() + parsed.errors.len()..;
                let numbered = documents.into_iter().zip(indexes);
                parsed
                    .documents
                    .extend(numbered.map(|(document, index)| Document { index, ..document }));
            }
            Err(error) if usage.is_spent() => {
                let end = batch.parts.last().map_or(range.end, |last| last.end);
                parsed.errors.push(SyntaxError {
                    lost: (range.start..end).into(),
                    ..error
                });
                break;
            }
            Err(error) => parsed.errors.push(SyntaxError {
                lost: range.clone().into(),
                ..error
            }),
        }
    }
    parsed.errors.extend(batch.refusal.clone());
    Parsed {
        size: usage.size(),
        ..parsed
    }
}

pub(super) fn parse_part(
    text: &str,
    range: &Range<usize>,
    is_json: bool,
    usage: &mut Usage,
) -> Result<Vec<Document>, SyntaxError> {
    let (written, offset) = (text.get(range.clone()).unwrap_or_default(), range.start);
    if written.len() > DOCUMENT_BYTES {
        let message = format!(
            "the document is larger than the limit of {} MiB",
            DOCUMENT_BYTES >> 20
        );
        return Err(SyntaxError::new(Cause::Limit, offset..offset, message).help(Usage::HELP));
    }
    if is_json && let Some(document) = json::document(written, offset, usage) {
        return Ok(vec![document]);
    }
    yaml::documents(text, range.clone(), is_json, usage).map_err(|error| *error)
}

/// How many documents parsing the batch would number. Nearly always that shows without parsing.
pub(super) fn count_documents(text: &str, batch: &Batch, usage: &mut Usage) -> usize {
    let count = |range: &Range<usize>| {
        let written = text.get(range.clone()).unwrap_or_default();
        let has =
            |marker: &&str| memchr::memmem::find(written.as_bytes(), marker.as_bytes()).is_some();
        let mut lines = written
            .strip_prefix("---")
            .unwrap_or(written)
            .split(['\n', '\r'])
            .map(str::trim_start);
        let opens_collection = |line: &str| {
            line.starts_with(['{', '[', '-'])
                || line.split('#').next().is_some_and(|it| it.contains(':'))
        };
        match lines.find(|line| !line.is_empty() && !line.starts_with('#')) {
            None => 0,
            Some(line)
                if opens_collection(line) && !["\n...", "\r...", "\r---"].iter().any(has) =>
            {
                1
            }
            Some(_) => {
                parse_part(text, range, batch.is_json, usage).map_or(1, |documents| documents.len())
            }
        }
    };
    batch.parts.iter().map(count).sum()
}
