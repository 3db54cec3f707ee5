//! Finds the parts of a file that hold a Secret's values, so that no report shows them.
//!
//! The mistake that is being reported may have put a value anywhere: under a misspelt key, in a
//! comment, or on a line of its own. So everything in a Secret is private, except what is known to
//! be harmless: its keys, its name and its type.

mod parsed;
mod unparsed;

use std::ops::Range;
use std::sync::OnceLock;

use super::list::{self, Plan};
use super::parse::parse_part;
use super::usage::Usage;
use super::{Batch, Document, glance};
use crdvet_base::masking::merge_ranges;
use crdvet_base::wording::closest;

/// The documents of a text. Each is searched when a finding first needs it, since most never do.
#[derive(Debug)]
pub struct Secrets {
    documents: Vec<SearchedDocument>,
    is_json: bool,
}

#[derive(Debug)]
struct SearchedDocument {
    extent: Range<usize>,
    private: OnceLock<Vec<Range<usize>>>,
}

impl Secrets {
    pub fn of(text: &str) -> Self {
        let batch = Batch::of_text(text);
        let past_the_limit = batch.refusal.map(|refusal| refusal.lost.range());
        let extents = batch.parts.into_iter().chain(past_the_limit);
        let documents = extents
            .map(|extent| SearchedDocument {
                extent,
                private: OnceLock::new(),
            })
            .collect();
        Self {
            documents,
            is_json: batch.is_json,
        }
    }

    /// Returns the private ranges that overlap `within`, in order. `text` is the one that `of` was
    /// given.
    pub fn overlapping(&self, text: &str, within: &Range<usize>) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for document in self.documents_at(within) {
            found.extend_from_slice(ranges_overlapping(
                self.private_ranges(text, document),
                within,
            ));
        }
        found
    }

    /// Whether a document that overlaps `within` has any private range.
    pub fn are_near(&self, text: &str, within: &Range<usize>) -> bool {
        self.documents_at(within)
            .any(|document| !self.private_ranges(text, document).is_empty())
    }

    /// Returns the documents that overlap or touch `within`.
    fn documents_at(&self, within: &Range<usize>) -> impl Iterator<Item = &SearchedDocument> {
        let first = self
            .documents
            .partition_point(|document| document.extent.end < within.start);
        let later = self.documents.iter().skip(first);
        later.take_while(|document| document.extent.start <= within.end)
    }

    fn private_ranges<'d>(&self, text: &str, document: &'d SearchedDocument) -> &'d [Range<usize>] {
        document
            .private
            .get_or_init(|| search(text, &document.extent, self.is_json, 0))
    }
}

/// Returns those of the sorted ranges that overlap `within`.
fn ranges_overlapping<'r>(ranges: &'r [Range<usize>], within: &Range<usize>) -> &'r [Range<usize>] {
    let first = ranges.partition_point(|range| range.end <= within.start);
    let end = ranges.partition_point(|range| range.start < within.end);
    ranges.get(first..end).unwrap_or_default()
}

/// Finds the private ranges of one document. `nesting` counts the strings that the text is inside.
fn search(text: &str, extent: &Range<usize>, is_json: bool, nesting: usize) -> Vec<Range<usize>> {
    let written = text.get(extent.clone()).unwrap_or_default();
    let mut private = encoded_secrets(written, extent.start);
    if may_hold_secret(written) {
        match search_trees(text, extent, is_json, nesting) {
            Some(ranges) => private.extend(ranges),
            None => private.extend(unparsed::private_ranges(text, extent)),
        }
    }
    merge_ranges(private)
}

/// Returns `None` if the document does not parse, or if its tree has lost a part of the text.
fn search_trees(
    text: &str,
    extent: &Range<usize>,
    is_json: bool,
    nesting: usize,
) -> Option<Vec<Range<usize>>> {
    match list::plan(text, extent, is_json) {
        Plan::Whole => {
            let documents = parse_part(text, extent, is_json, &mut Usage::default()).ok()?;
            search_documents(text, &documents, nesting)
        }
        Plan::Slices(slices) => {
            let mut private = Vec::new();
            for slice in slices {
                let list = slice.parse(text, &mut Usage::default()).ok()?;
                private.extend(search_documents(text, &[list], nesting)?);
            }
            Some(private)
        }
        Plan::Broken(_) => None,
    }
}

fn search_documents(
    text: &str,
    documents: &[Document],
    nesting: usize,
) -> Option<Vec<Range<usize>>> {
    if documents.iter().any(parsed::has_two_kinds) {
        return None;
    }
    Some(parsed::private_ranges(text, documents, nesting))
}

/// A quick test that spares nearly all documents a second parse.
fn may_hold_secret(text: &str) -> bool {
    let mut has_kind = false;
    for value in after_kind(text) {
        has_kind = true;
        // A tag, an anchor or an alias hides the word. The `&&` of a CEL rule is no anchor.
        let is_hidden = value.starts_with(['!', '&', '*']) && !value.starts_with("&&");
        if is_hidden || is_secret_kind(glance::first_word(value)) {
            return true;
        }
    }
    has_secret_only_key(text) || may_patch_data(text) || (!has_kind && has_data_key(text))
}

/// The text after each `kind:`, even if the value is on the next line.
fn after_kind(text: &str) -> impl Iterator<Item = &str> {
    glance::after_key(text, "kind")
        .chain(glance::after_key(text, "Kind"))
        .map(str::trim_start)
}

/// A misspelt kind counts too.
fn is_secret_kind(kind: &str) -> bool {
    closest(kind, ["Secret"]).is_some() || kind == "SecretList"
}

/// The keys whose values are private in whatever object they are. The last is Kustomize's.
const SECRET_ONLY_KEYS: [&str; 3] = ["stringData", "stringdata", "secretGenerator"];

fn has_secret_only_key(text: &str) -> bool {
    SECRET_ONLY_KEYS
        .iter()
        .any(|key| glance::has_key(text, key))
}

/// The paths at which a JSON patch writes a Secret's values. The patch does not show the kind of
/// its target, so a ConfigMap's values are masked too.
const DATA_PATHS: [&str; 2] = ["/data", "/stringData"];

fn may_patch_data(text: &str) -> bool {
    DATA_PATHS.iter().any(|path| glance::contains(text, path)) && glance::has_key(text, "path")
}

fn has_data_key(text: &str) -> bool {
    glance::has_key(text, "data") || glance::has_key(text, "Data")
}

/// The runs of base64 that decode to a Secret, as a catalog's `olm.bundle.object` may.
fn encoded_secrets(text: &str, offset: usize) -> Vec<Range<usize>> {
    // `"kind":"Secret"` encodes in three ways, by its position among base64's groups of three
    // bytes.
    const ENCODED_KIND: [&str; 3] = [
        "ImtpbmQiOiJTZWNyZXQi",
        "a2luZCI6IlNlY3Jl",
        "aW5kIjoiU2VjcmV0",
    ];
    let mut runs = Vec::new();
    for encoded_kind in ENCODED_KIND {
        let mut searched_to = 0;
        for at in glance::occurrences(text, encoded_kind) {
            if at >= searched_to {
                let start = text[..at].trim_end_matches(is_base64).len();
                searched_to = text.len() - text[at..].trim_start_matches(is_base64).len();
                runs.push(offset + start..offset + searched_to);
            }
        }
    }
    runs
}

/// What is left of the regions without the `excepted` ranges. The punctuation around each piece is
/// left out too, so that a snippet keeps its shape.
fn all_except(
    text: &str,
    regions: Vec<Range<usize>>,
    excepted: Vec<Range<usize>>,
) -> Vec<Range<usize>> {
    let excepted = merge_ranges(excepted);
    let mut pieces = Vec::new();
    for region in merge_ranges(regions) {
        let mut start = region.start;
        for range in ranges_overlapping(&excepted, &region) {
            add_lines(text, start..range.start, &mut pieces);
            start = range.end;
        }
        add_lines(text, start..region.end, &mut pieces);
    }
    pieces
}

fn is_base64(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/=".contains(character)
}

fn is_punctuation(character: char) -> bool {
    character.is_whitespace() || ":,-{}[]|>#".contains(character)
}

/// Adds each line of the gap to `pieces`, without the punctuation at its ends.
fn add_lines(text: &str, gap: Range<usize>, pieces: &mut Vec<Range<usize>>) {
    let mut line_start = gap.start;
    for line in text
        .get(gap)
        .unwrap_or_default()
        .split_inclusive(['\n', '\r'])
    {
        let start = line.len() - line.trim_start_matches(is_punctuation).len();
        let end = line.trim_end_matches(is_punctuation).len();
        if start < end {
            pieces.push(line_start + start..line_start + end);
        }
        line_start += line.len();
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;

    use super::*;
    use crdvet_base::masking::mask_ranges;

    fn masked(text: &str) -> String {
        mask_ranges(text, &Secrets::of(text).overlapping(text, &(0..text.len())))
    }

    #[test]
    fn only_the_keys_and_the_identity_of_a_secret_stay() {
        assert_eq!(
            masked(
                "data:\n  name: a # b\n  c: |\n    d: e\nkind: Secret\nmetadata: {name: db, labels: {f: g}}"
            ),
            "data:\n  name: *** # ***\n  c: |\n    ***\nkind: Secret\nmetadata: {name: db, labels: {f: ***}}"
        );
        assert_eq!(
            masked("kind: Secret\nstringData: {a:b, c, d: {e: f}}"),
            "kind: Secret\nstringData: {a:***, d: {***: ***}}"
        );
    }

    #[test]
    fn a_document_that_does_not_parse_keeps_its_keys() {
        assert_eq!(
            masked("kind: Secret\ndata:\n  a: @b\n   c: |\n    d: e\n---\nkind: Pod\nf: g: h"),
            "kind: Secret\ndata:\n  a: ***\n   c: |\n    ***\n---\nkind: Pod\nf: g: h"
        );
        assert_eq!(
            masked(r#"{"kind": "Secret", "data": {"a": "{\"b\": 1}" "c": 2}}"#),
            r#"{"kind": "Secret", "data": {"a": *** "c": ***}}"#
        );
    }

    #[test]
    fn a_secret_is_found_inside_other_objects() {
        assert_eq!(
            masked(
                "kind: List\nitems:\n- {kind: ConfigMap, data: {a: b}}\n- {kind: Secret, data: {a: b}}"
            ),
            "kind: List\nitems:\n- {kind: ConfigMap, data: {a: b}}\n- {kind: Secret, data: {a: ***}}"
        );
        assert_eq!(
            masked(
                r#"{kind: A, examples: '[{"kind": "B", "a": 1}, {"kind": "Secret", "data": {"a": "b"}}]'}"#
            ),
            r#"{kind: A, examples: '[{"kind": "B", "a": 1}, {"kind": "Secret", "data": {"a": ***}}]'}"#
        );
        for key in ["a", "ab", "abc"] {
            let secret = format!(r#"{{"data":{{"{key}":"b"}},"kind":"Secret"}}"#);
            let encoded = base64::engine::general_purpose::STANDARD.encode(secret);
            assert_eq!(
                masked(&format!("schema: olm.bundle\ndata: {encoded}\n")),
                "schema: olm.bundle\ndata: ***\n"
            );
        }
    }

    #[test]
    fn what_only_mentions_a_secret_is_left_alone() {
        for text in [
            "kind: Gateway\nspec:\n  certificateRefs: [{kind: Secret, name: a, group: b}]",
            "kind: Gateway\nspec:\n  certificateRefs:\n  - kind: Secret\n   name: a",
            "kind: CustomResourceDefinition\nproperties:\n  stringData: {type: object}",
            "apiVersion: vault.example.com/v1\nkind: Secret\nspec: {path: a}",
            "kind: ConfigMap\ndata: {a: b}",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
