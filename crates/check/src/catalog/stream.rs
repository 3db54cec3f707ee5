//! Where opm cuts a file into blobs differently from what a reader of YAML expects.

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

pub enum Fault {
    /// A document with no value, which opm reads as a blob without a schema.
    Empty,
    /// A `---` line with more on it than a comment.
    Separator,
    /// The same, where the line goes on only because a carriage return alone does not end it.
    LoneReturn,
}

/// Whether it could hold a blob of any schema.
pub fn may_hold_blobs(text: &str) -> bool {
    SCHEMA_KEY.as_ref().is_some_and(|key| key.is_match(text))
}

/// Whether it holds one of OLM's own blobs, and is no template that a catalog is rendered from.
pub fn is_catalog(text: &str) -> bool {
    OWN_SCHEMA
        .as_ref()
        .is_some_and(|schema| schema.is_match(text))
        && !text.contains("olm.template.")
}

/// How opm tells JSON from YAML.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

fn separators(text: &str) -> impl Iterator<Item = Range<usize>> {
    let later = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1);
    let line = |start: usize| {
        start
            ..text[start..]
                .find('\n')
                .map_or(text.len(), |end| start + end + 1)
    };
    text.starts_with("---")
        .then_some(0)
        .into_iter()
        .chain(later)
        .map(line)
}

/// Each with the first line that it concerns.
pub fn faults(text: &str) -> Vec<(Fault, Range<usize>)> {
    let mut faults = Vec::new();
    let mut start = 0;
    let empty = |part: Range<usize>| {
        let written = &text[part.clone()];
        let is_empty = !written.is_empty()
            && written
                .strip_prefix("---")
                .unwrap_or(written)
                .lines()
                .all(is_void);
        is_empty.then(|| {
            (
                Fault::Empty,
                part.start..part.start + written.lines().next().map_or(0, str::len),
            )
        })
    };
    for line in separators(text) {
        let rest = text[line.start + 3..line.end].trim();
        if !rest.is_empty() && !rest.starts_with('#') {
            let has_lone_return = text[line.start + 3..line.end]
                .trim_start_matches(' ')
                .starts_with('\r');
            faults.push((
                if has_lone_return {
                    Fault::LoneReturn
                } else {
                    Fault::Separator
                },
                line,
            ));
        } else if line.start > start {
            // A `---` with nothing before it ends no document, and counts as the start of the next.
            faults.extend(empty(start..line.start));
            start = line.end;
        }
    }
    faults.extend(empty(start..text.len()));
    // As `jq` writes for what it did not find.
    let nulls =
        memchr::memmem::find_iter(if is_json(text) { text.as_bytes() } else { &[] }, "\nnull");
    faults.extend(
        nulls
            .filter(|&at| text[..at].trim_end().ends_with('}'))
            .map(|at| (Fault::Empty, at + 1..at + 5)),
    );
    faults
}

fn is_void(line: &str) -> bool {
    let value = line.split('#').next().unwrap_or_default().trim();
    matches!(value, "" | "~" | "null" | "Null" | "NULL" | "...") || line.starts_with('%')
}

/// The offset and cause of the first fault in a stream of JSON values.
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
    let cause = error.to_string();
    Some((
        offset,
        cause
            .split(" at line ")
            .next()
            .unwrap_or_default()
            .to_owned(),
    ))
}
