//! Groups the documents of a text into batches, so that a long stream is never in memory as trees.

use std::ops::Range;
use std::sync::Arc;

use serde::de::IgnoredAny;

use crate::list::{self, ListSlice, Plan};
use crate::parse::count_documents;
use crate::usage::{Usage, too_many};
use crate::{Cause, Content, Document, SyntaxError};
use crdvet_base::limits::{BATCH_BYTES, DOCUMENTS};

/// Documents that follow each other and are parsed together, or some of the items of a large List.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The text between one `---` line and the next. A part has several documents only if it has
    /// `...` lines.
    pub(crate) parts: Vec<Range<usize>>,
    /// How many documents come before the batch in its file. Empty ones do not count.
    pub(crate) first_index: usize,
    pub(crate) is_json: bool,
    /// Why the text after the parts is not parsed.
    pub(crate) refusal: Option<SyntaxError>,
    /// If this is set, the batch's only part is the range of the slice.
    pub(crate) list_slice: Option<Arc<ListSlice>>,
}

impl Batch {
    /// One batch with all documents of a file.
    pub(crate) fn whole(text: &Content) -> Self {
        let batch = match &text.refusal {
            Some(refusal) => Self {
                refusal: Some(refusal.clone()),
                ..Self::default()
            },
            None => Self::of_text(text),
        };
        Self {
            first_index: text.start().documents_before,
            ..batch
        }
    }

    /// One batch with all documents of a string.
    pub(crate) fn of_text(text: &str) -> Self {
        let json = json_values(text);
        let is_json = json.is_some();
        let mut parts = json.unwrap_or_else(|| yaml_documents(text));
        let mut refusal = None;
        if let Some(&Range { start, .. }) = parts.get(DOCUMENTS) {
            let message = too_many("file", DOCUMENTS, "documents");
            let error = SyntaxError::new(Cause::Limit, start..start, message);
            refusal = Some(error.losing(start..text.len()));
            parts.truncate(DOCUMENTS);
        }
        Self {
            parts,
            is_json,
            refusal,
            ..Self::default()
        }
    }

    /// A batch that parses one document again. The document must be the only one in its extent.
    pub fn of_document(document: &Document) -> Self {
        Self {
            parts: Vec::from([document.extent.range()]),
            first_index: document.index,
            is_json: document.is_json,
            refusal: None,
            list_slice: document.list_slice.clone(),
        }
    }

    /// Cuts a text into batches, of which there is at least one.
    ///
    /// A large List becomes several batches. Each parses to a List with the same `Document::index`,
    /// which has all the other fields and some of the items.
    pub fn split(text: &Content) -> Vec<Self> {
        Self::split_with(text, list::plan)
    }

    /// As `split`, for a file in which a List has no special meaning and so stays one document.
    pub fn split_between_documents(text: &Content) -> Vec<Self> {
        Self::split_with(text, |_, _, _| Plan::Whole)
    }

    fn split_with(text: &Content, plan: fn(&str, &Range<usize>, bool) -> Plan) -> Vec<Self> {
        let whole = Self::whole(text);
        let mut splitter = Splitter {
            text,
            finished: Vec::new(),
            open: whole.empty_at(whole.first_index),
            usage: Usage::default(),
        };
        for part in whole.parts {
            match plan(text, &part, whole.is_json) {
                Plan::Whole => splitter.add_part(part),
                Plan::Slices(slices) => splitter.add_list(slices),
                Plan::Broken(error) => splitter.add_broken_list(error),
            }
        }
        splitter.finish(whole.refusal)
    }

    /// An empty batch of the same text.
    fn empty_at(&self, first_index: usize) -> Self {
        Self {
            first_index,
            is_json: self.is_json,
            ..Self::default()
        }
    }

    /// The text that the batch covers, with what it refuses to parse.
    pub fn range(&self) -> Range<usize> {
        let refused = self.refusal.as_ref().map(|refusal| refusal.lost.range());
        let first = self.parts.first().or(refused.as_ref());
        let last = refused.as_ref().or(self.parts.last());
        match (first, last) {
            (Some(first), Some(last)) => first.start..last.end,
            _ => 0..0,
        }
    }

    pub fn is_rejected(&self) -> bool {
        self.refusal.is_some()
    }
}

/// Collects the parts of a text into batches, and numbers their documents.
struct Splitter<'t> {
    text: &'t str,
    finished: Vec<Batch>,
    open: Batch,
    /// Limits the parsing that counting documents may need.
    usage: Usage,
}

impl Splitter<'_> {
    /// A part that is larger than a batch gets one of its own.
    fn add_part(&mut self, part: Range<usize>) {
        if let Some(first) = self.open.parts.first()
            && part.end - first.start > BATCH_BYTES
        {
            self.close_batch();
        }
        self.open.parts.push(part);
    }

    fn add_list(&mut self, slices: Vec<Arc<ListSlice>>) {
        self.close_batch();
        for slice in slices {
            self.finished.push(Batch {
                parts: Vec::from([slice.range()]),
                list_slice: Some(slice),
                ..self.open.clone()
            });
        }
        self.open.first_index += 1;
    }

    fn add_broken_list(&mut self, error: SyntaxError) {
        self.close_batch();
        self.finished.push(Batch {
            refusal: Some(error),
            ..self.open.clone()
        });
        self.open.first_index += 1;
    }

    fn close_batch(&mut self) {
        if self.open.parts.is_empty() {
            return;
        }
        let count = count_documents(self.text, &self.open, &mut self.usage);
        let next = self.open.empty_at(self.open.first_index + count);
        self.finished.push(std::mem::replace(&mut self.open, next));
    }

    fn finish(mut self, refusal: Option<SyntaxError>) -> Vec<Batch> {
        if !self.open.parts.is_empty() || refusal.is_some() || self.finished.is_empty() {
            self.finished.push(Batch {
                refusal,
                ..self.open
            });
        }
        self.finished
    }
}

/// The range of each value, if the text is JSON. `jq` writes several values with nothing between
/// them.
fn json_values(text: &str) -> Option<Vec<Range<usize>>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut values = Vec::new();
    let mut previous_end = 0;
    while values.len() <= DOCUMENTS
        && let Some(value) = stream.next()
    {
        value.ok()?;
        let start = text.len() - text[previous_end..].trim_start().len();
        previous_end = stream.byte_offset();
        values.push(start..previous_end);
    }
    Some(values)
}

/// Cuts the text before each `---` line.
fn yaml_documents(text: &str) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for line_break in memchr::memmem::find_iter(text.as_bytes(), "\n---") {
        let after_dashes = text[line_break + "\n---".len()..].chars().next();
        if after_dashes.is_none_or(char::is_whitespace)
            && !ends_with_directive(&text[start..line_break])
        {
            parts.push(start..line_break + 1);
            start = line_break + 1;
        }
        if parts.len() > DOCUMENTS {
            break;
        }
    }
    parts.push(start..text.len());
    parts
}

/// A directive such as `%YAML 1.1` belongs to the document after it.
fn ends_with_directive(text: &str) -> bool {
    text.lines()
        .rfind(|line| !line.trim().is_empty() && !line.starts_with('#'))
        .is_some_and(|line| line.starts_with("%YAML") || line.starts_with("%TAG"))
}
