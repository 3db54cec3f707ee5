//! Parses the documents of a batch, with the JSON reader where it can and with the YAML parser
//! otherwise.

use std::ops::Range;
use std::sync::Arc;

use crate::glance::contains;
use crate::list::ListSlice;
use crate::usage::Usage;
use crate::{Batch, Cause, Node, Pointer, Span, SyntaxError, json, yaml};
use crdvet_base::limits::DOCUMENT_BYTES;

#[derive(Debug, Default)]
pub struct Parsed {
    /// Empty documents are left out.
    pub documents: Vec<Document>,
    /// A document has at most one error.
    pub errors: Vec<SyntaxError>,
    /// The size of all trees, as `Usage::size` counts it.
    pub size: usize,
}

#[derive(Debug)]
pub struct Document {
    /// The position of the document in its file, from 0. Empty documents do not count.
    pub index: usize,
    pub root: Node,
    pub duplicates: Vec<Duplicate>,
    /// The text between the `---` lines around the document. For a slice of a List, the text of its
    /// items.
    pub extent: Span,
    /// Whether only a `...` line separates this document from the one before it.
    pub lacks_separator: bool,
    pub(crate) is_json: bool,
    /// This is set if the document is a large List, and the tree has only some of its items.
    pub(crate) list_slice: Option<Arc<ListSlice>>,
}

/// A key that is written twice. The tree holds the later value.
#[derive(Debug)]
pub struct Duplicate {
    /// The path to the value in the document's tree.
    pub pointer: Pointer,
    pub earlier: Span,
    pub later: Span,
    /// Where the later value ends. A document's duplicates are sorted by this.
    pub found_at: u32,
}

impl Document {
    /// The objects in the document, if it is a `List` such as `kubectl get` prints.
    pub fn list_items(&self) -> Option<&[Node]> {
        if !self.root.text_of("kind").ends_with("List") || self.root.get("spec").is_some() {
            return None;
        }
        self.root.get("items")?.as_list()
    }

    /// The items of a `List`, or else the root.
    pub fn objects(&self) -> &[Node] {
        self.list_items()
            .unwrap_or(std::slice::from_ref(&self.root))
    }

    /// How many items the file has before those in `list_items`. It is 0 unless a large List was
    /// cut into slices.
    pub fn items_before(&self) -> usize {
        self.list_slice.as_ref().map_or(0, |slice| slice.first_item)
    }
}

/// Parses all documents of a string at once.
pub fn parse(text: &str) -> Parsed {
    parse_batch(text, &Batch::of_text(text))
}

/// A broken document does not hide those after it, because `kubectl` cuts a file at its `---` lines
/// first.
pub(crate) fn parse_batch(text: &str, batch: &Batch) -> Parsed {
    let mut parsed = Parsed::default();
    let mut usage = Usage::default();
    for part in &batch.parts {
        let documents = match &batch.list_slice {
            Some(slice) => slice.parse(text, &mut usage).map(|list| vec![list]),
            None => parse_part(text, part, batch.is_json, &mut usage),
        };
        match documents {
            Ok(documents) => {
                for document in documents {
                    let index = batch.first_index + parsed.documents.len() + parsed.errors.len();
                    parsed.documents.push(Document { index, ..document });
                }
            }
            Err(error) if usage.is_spent() => {
                let batch_end = batch.parts.last().map_or(part.end, |last| last.end);
                parsed.errors.push(error.losing(part.start..batch_end));
                break;
            }
            Err(error) => parsed.errors.push(error.losing(part.clone())),
        }
    }
    parsed.errors.extend(batch.refusal.clone());
    parsed.size = usage.size();
    parsed
}

/// Parses the text between two `---` lines.
pub(crate) fn parse_part(
    text: &str,
    part: &Range<usize>,
    is_json: bool,
    usage: &mut Usage,
) -> Result<Vec<Document>, SyntaxError> {
    check_size(part)?;
    let written = text.get(part.clone()).unwrap_or_default();
    if is_json && let Some(document) = json::document(written, part.start, usage) {
        return Ok(vec![document]);
    }
    yaml::documents(text, part.clone(), is_json, usage).map_err(|error| *error)
}

pub(crate) fn check_size(document: &Range<usize>) -> Result<(), SyntaxError> {
    if document.len() <= DOCUMENT_BYTES {
        return Ok(());
    }
    let message = format!(
        "the document is larger than the limit of {} MiB",
        DOCUMENT_BYTES >> 20
    );
    let start = document.start;
    Err(SyntaxError::new(Cause::Limit, start..start, message).help(Usage::HELP))
}

/// How many documents `parse_batch` would number, broken ones included.
pub(crate) fn count_documents(text: &str, batch: &Batch, usage: &mut Usage) -> usize {
    let mut count = 0;
    for part in &batch.parts {
        let written = text.get(part.clone()).unwrap_or_default();
        count += match count_without_parsing(written) {
            Some(count) => count,
            None => parse_part(text, part, batch.is_json, usage).map_or(1, |all| all.len()),
        };
    }
    count
}

/// Returns `None` in the rare case that a part may be a null, or may hold several documents.
fn count_without_parsing(part: &str) -> Option<usize> {
    let first_line = part
        .strip_prefix("---")
        .unwrap_or(part)
        .split(['\n', '\r'])
        .map(str::trim_start)
        .find(|line| !line.is_empty() && !line.starts_with('#'));
    let Some(first_line) = first_line else {
        return Some(0);
    };
    let before_comment = first_line.split('#').next().unwrap_or_default();
    let opens_collection = first_line.starts_with(['{', '[', '-']) || before_comment.contains(':');
    let has_inner_marker = ["\n...", "\r...", "\r---"]
        .iter()
        .any(|marker| contains(part, marker));
    if opens_collection && !has_inner_marker {
        Some(1)
    } else {
        None
    }
}
