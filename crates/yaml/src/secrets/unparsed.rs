//! Finds the private parts of a document that does not parse.
//!
//! Nothing says where a value ends in such a document. If it may hold a Secret, all of it is
//! private but what is plainly a key.

use std::ops::Range;

use super::{after_kind, all_except, has_data_key, has_secret_only_key, is_secret_kind};
use crate::glance::{self, first_word, indentation, is_word_character};

pub fn private_ranges(text: &str, extent: &Range<usize>) -> Vec<Range<usize>> {
    let written = text.get(extent.clone()).unwrap_or_default();
    if !holds_secret(written) {
        return Vec::new();
    }
    let keys = if glance::starts_with_bracket(written) {
        json_keys(written)
    } else {
        yaml_keys(written)
    };
    let mut public = Vec::new();
    for key in keys {
        for range in type_value_after(written, &key).into_iter().chain([key]) {
            public.push(extent.start + range.start..extent.start + range.end);
        }
    }
    all_except(text, vec![extent.clone()], public)
}

fn holds_secret(text: &str) -> bool {
    let own_kinds = glance::top_level_values(text, "kind");
    if own_kinds.iter().any(|kind| is_secret_kind(kind)) {
        return true;
    }
    // A schema may have any key, as the name of a field.
    if own_kinds == ["CustomResourceDefinition"] {
        return false;
    }
    if has_secret_only_key(text) {
        return true;
    }
    if after_kind(text).any(|value| is_secret_kind(first_word(value))) {
        // In an object of another kind that has no `data`, it is only a reference to a Secret.
        let has_other_kind = own_kinds
            .iter()
            .any(|kind| !kind.is_empty() && !kind.ends_with("List"));
        return has_data_key(text) || !has_other_kind;
    }
    // A Secret may have lost its `kind`. A catalog has none either, and keeps its bundles under
    // `data`.
    let has_no_kind = after_kind(text).all(|value| first_word(value).is_empty());
    has_no_kind && has_data_key(text) && !glance::contains(text, "olm.bundle")
}

/// Each `"key"` that a colon follows. The quotes of a key inside a string are escaped, so it is not
/// among them.
fn json_keys(text: &str) -> Vec<Range<usize>> {
    let mut keys = Vec::new();
    for (colon, _) in text.match_indices(':') {
        let through_key = text[..colon].trim_end();
        if let Some(unclosed) = through_key.strip_suffix('"')
            && let Some(before_key) = unclosed
                .trim_end_matches(is_word_character)
                .strip_suffix('"')
        {
            keys.push(before_key.len()..through_key.len());
        }
    }
    keys
}

/// The key at the start of each line, unless the line goes on with the value of one above it.
fn yaml_keys(text: &str) -> Vec<Range<usize>> {
    let mut keys = Vec::new();
    // The column of the key whose value is still open. Lines that are indented further belong to
    // that value.
    let mut open_value = None;
    let mut next_line_start = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        let line_start = next_line_start;
        next_line_start += line.len();
        if line.trim().is_empty() || open_value.is_some_and(|column| indentation(line) > column) {
            continue;
        }
        let content = line.trim_start().trim_start_matches("- ").trim_start();
        let column = line.len() - content.len();
        let key = first_word(content);
        if let Some(value) = content[key.len()..].strip_prefix(':') {
            keys.push(line_start + column..line_start + column + key.len());
            open_value = may_go_on(value.trim()).then_some(column);
        }
    }
    keys
}

/// Whether the value is a block, or opens a bracket or a quote that its line does not close.
fn may_go_on(value: &str) -> bool {
    let mut characters = value.chars();
    match (characters.next(), characters.next_back()) {
        (Some(quote @ ('"' | '\'')), last) => last != Some(quote),
        (Some('{'), last) => last != Some('}'),
        (Some('['), last) => last != Some(']'),
        // A block may follow a tag or an anchor.
        (first, _) => matches!(first, Some('|' | '>' | '!' | '&')),
    }
}

/// The value after a key, with its quotes, if it only says that the object is a Secret or a `List`
/// of them.
fn type_value_after(text: &str, key: &Range<usize>) -> Option<Range<usize>> {
    let value = text.get(key.end..)?.trim_start_matches([' ', ':']);
    let word = first_word(value.trim_start_matches('"'));
    let is_type = match text.get(key.clone())?.trim_matches('"') {
        "apiVersion" => word == "v1",
        "kind" => word == "Secret" || word == "List",
        _ => false,
    };
    let start = text.len() - value.len();
    let quotes = if value.starts_with('"') { 2 } else { 0 };
    is_type.then(|| start..text.floor_char_boundary(start + word.len() + quotes))
}
