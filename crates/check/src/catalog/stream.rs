//! How opm cuts a file into blobs, where that differs from what a reader of YAML expects.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

static SCHEMA_KEY: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?i-u)schema["']?\s*:"#).ok());
static OWN_SCHEMA: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r#"(?im-u)(^|[{,]\s*)["']?schema["']?\s*:\s*["']?olm\.(package|channel|bundle|deprecations)\b"#,
    )
    .ok()
});

pub enum StreamFault {
    /// A document with no value, which opm reads as a blob without a schema.
    Empty,
    /// A `---` line with more on it than a comment.
    Separator,
    /// The same, where the line goes on only because a carriage return alone does not end it.
    LoneReturn,
}

/// Whether the text could hold a blob of any schema.
pub fn may_hold_blobs(text: &str) -> bool {
    SCHEMA_KEY.as_ref().is_some_and(|key| key.is_match(text))
}

/// Whether the text holds one of OLM's own blobs, and is no template that a catalog is rendered
/// from.
pub fn is_catalog(text: &str) -> bool {
    OWN_SCHEMA
        .as_ref()
        .is_some_and(|schema| schema.is_match(text))
        && !text.contains("olm.template.")
}

/// Whether opm reads the text as JSON and not as YAML.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

/// Returns the range of each line that starts with `---`, with its line break.
fn separators(text: &str) -> impl Iterator<Item = Range<usize>> {
    let first = text.starts_with("---").then_some(0);
    let later =
        memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|line_break| line_break + 1);
    first
        .into_iter()
        .chain(later)
        .map(|start| match text[start..].find('\n') {
            Some(length) => start..start + length + 1,
            None => start..text.len(),
        })
}

/// Finds what opm cannot cut into blobs. Each fault comes with the first line that it concerns.
pub fn faults(text: &str) -> Vec<(StreamFault, Range<usize>)> {
    let mut faults = Vec::new();
    let mut document_start = 0;
    for line in separators(text) {
        let after_dashes = &text[line.start + "---".len()..line.end];
        let content = after_dashes.trim();
        if !content.is_empty() && !content.starts_with('#') {
            if after_dashes.trim_start_matches(' ').starts_with('\r') {
                faults.push((StreamFault::LoneReturn, line));
            } else {
                faults.push((StreamFault::Separator, line));
            }
        } else if line.start > document_start {
            // A `---` with nothing before it ends no document, and counts as the start of the next.
            faults.extend(empty_document(text, document_start..line.start));
            document_start = line.end;
        }
    }
    faults.extend(empty_document(text, document_start..text.len()));

    if is_json(text) {
        // `jq` writes a `null` between the blobs for each input in which it found nothing.
        for line_break in memchr::memmem::find_iter(text.as_bytes(), "\nnull") {
            if text[..line_break].trim_end().ends_with('}') {
                let start = line_break + 1;
                faults.push((StreamFault::Empty, start..start + "null".len()));
            }
        }
    }
    faults
}

fn empty_document(text: &str, document: Range<usize>) -> Option<(StreamFault, Range<usize>)> {
    let written = &text[document.clone()];
    let first_line = written.lines().next()?;
    let content = written.strip_prefix("---").unwrap_or(written);
    if !content.lines().all(holds_no_value) {
        return None;
    }
    Some((
        StreamFault::Empty,
        document.start..document.start + first_line.len(),
    ))
}

fn holds_no_value(line: &str) -> bool {
    let value = line.split('#').next().unwrap_or_default().trim();
    matches!(value, "" | "~" | "null" | "Null" | "NULL" | "...") || line.starts_with('%')
}

/// Finds the first syntax error in a stream of JSON values. Returns its offset and its cause.
pub fn json_fault(text: &str) -> Option<(usize, String)> {
    if !is_json(text) || separators(text).next().is_some() {
        return None;
    }
    let error = serde_json::Deserializer::from_str(text)
        .into_iter::<IgnoredAny>()
        .find_map(Result::err)?;
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let offset = (line_start + error.column().saturating_sub(1))
        .min(text.trim_end().len().saturating_sub(1));
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    Some((offset, cause.to_owned()))
}
