//! Parses an `expectedError` that was written for a real API server.
//!
//! A server rejects a write with a text such as `Widget "a" is invalid: [spec.size: Invalid value:
//! 0: must be positive, spec.name: Required value]`. Each error in the list has the form `path:
//! reason: value: detail`. A test may quote any stretch of that text, so any part may be missing or
//! cut short.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Invalid,
    Required,
    Unsupported,
    Duplicate,
    TooLong,
    TooMany,
    Forbidden,
}

const REASONS: [(&str, Reason); 7] = [
    ("Invalid value", Reason::Invalid),
    ("Required value", Reason::Required),
    ("Unsupported value", Reason::Unsupported),
    ("Duplicate value", Reason::Duplicate),
    ("Too long", Reason::TooLong),
    ("Too many", Reason::TooMany),
    ("Forbidden", Reason::Forbidden),
];

/// The server's name for the path of the whole resource.
pub const ROOT_PATH: &str = "<nil>";

/// Matches a path such as `spec.ports[0].name`. A key in brackets may hold any character but `]`.
const PATH_PATTERN: &str = r#"(?:[^ \t\n\[,:"]|\[[^\]]*\])+"#;

/// As much of one error as a test quotes.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct QuotedError<'t> {
    pub path: Option<&'t str>,
    /// Whether the text shows where the path starts. Otherwise `path` may be only the end of one.
    pub is_whole_path: bool,
    pub reason: Option<Reason>,
    pub value: Option<&'t str>,
    pub detail: &'t str,
    /// The text of both parts, since a rule's message may start with what looks like a value.
    pub value_and_detail: &'t str,
}

struct Patterns {
    /// Matches any end of `Widget "a" is invalid: [`.
    preamble: Regex,
    /// Matches the comma between two errors, with the start of the second.
    next_error: Regex,
    /// Matches a path and its colon at the start of a text.
    path: Regex,
    /// Matches a string, number, boolean, null, list or map and its colon at the start of a text.
    value: Regex,
    /// Matches the start of a detail such as `spec.size in body should be at least 1`.
    subject: Regex,
}

static PATTERNS: LazyLock<Option<Patterns>> = LazyLock::new(|| Patterns::compile().ok());

impl Patterns {
    fn compile() -> Result<Self, regex::Error> {
        let reasons = REASONS.map(|(words, _)| words).join("|");
        Ok(Self {
            preamble: Regex::new(
                r#"^(?:(?:[A-Za-z0-9.-]* ?"[^"]*" )?is invalid(?:: ?\[?|$)|invalid: \[?|\[)"#,
            )?,
            next_error: Regex::new(&format!(", (?:{ROOT_PATH}|{PATH_PATTERN}: (?:{reasons}))"))?,
            path: Regex::new(&format!("^({PATH_PATTERN})(?:: |:?$)"))?,
            value: Regex::new(
                r#"^("(?:[^"\\]|\\.)*"?|-?[0-9][0-9.e+-]*|true|false|null|(?:map)?[{\[].*?[}\]])(?:: |[:,\]]?$)"#,
            )?,
            subject: Regex::new(&format!("^({PATH_PATTERN})? ?in body ?"))?,
        })
    }
}

/// Splits an `expectedError` into the errors that it quotes.
pub fn quoted_errors(text: &str) -> Option<Vec<QuotedError<'_>>> {
    let patterns = PATTERNS.as_ref()?;
    let preamble = patterns.preamble.find(text);
    let list_start = preamble.map_or(0, |preamble| preamble.end());

    let mut ranges = Vec::new();
    let mut start = list_start;
    for separator in patterns.next_error.find_iter(text) {
        if separator.start() >= list_start {
            ranges.push(start..separator.start());
            start = separator.start() + ", ".len();
        }
    }
    ranges.push(start..text.len());

    let mut errors = Vec::new();
    for range in ranges {
        if range.is_empty() {
            continue;
        }
        let is_whole_path = range.start > 0;
        errors.push(parse_error(text.get(range)?, is_whole_path, patterns));
    }
    Some(errors)
}

fn parse_error<'t>(text: &'t str, is_whole_path: bool, patterns: &Patterns) -> QuotedError<'t> {
    let mut error = QuotedError {
        is_whole_path,
        ..QuotedError::default()
    };
    let mut rest = text.trim_start_matches([':', ' ']);
    error.reason = take_reason(&mut rest);
    if error.reason.is_none() && !patterns.value.is_match(rest) {
        error.path = take_match(&patterns.path, &mut rest);
        error.reason = take_reason(&mut rest);
    }
    let has_value = match error.reason {
        Some(Reason::Duplicate) => {
            // No detail follows a duplicate, and the text may end in the middle of the value.
            error.value = Some(rest);
            return error;
        }
        Some(Reason::Required | Reason::TooLong | Reason::Forbidden) => false,
        Some(Reason::Invalid | Reason::Unsupported | Reason::TooMany) => true,
        None => rest.contains(": "),
    };
    error.value_and_detail = rest;
    if has_value {
        error.value = take_match(&patterns.value, &mut rest);
    }
    error.detail = rest;
    error
}

/// The detail of an error about a schema keyword, such as `spec.size in body should be at least 1`.
pub struct KeywordDetail<'t> {
    /// The path before `in body`, if the test quotes it.
    pub subject: Option<&'t str>,
    /// What the server says about the field.
    pub predicate: &'t str,
}

impl<'t> KeywordDetail<'t> {
    pub fn parse(detail: &'t str) -> Self {
        let mut predicate = detail;
        let mut subject = None;
        if detail.contains("in body")
            && let Some(patterns) = PATTERNS.as_ref()
        {
            subject = take_match(&patterns.subject, &mut predicate);
        }
        Self { subject, predicate }
    }
}

/// Removes a match of the pattern from the start of `text`, and returns its first group.
fn take_match<'t>(pattern: &Regex, text: &mut &'t str) -> Option<&'t str> {
    let captures = pattern.captures(text)?;
    *text = text.get(captures.get_match().end()..).unwrap_or_default();
    captures.get(1).map(|group| group.as_str())
}

/// Removes a reason and the punctuation after it from the start of `text`.
fn take_reason(text: &mut &str) -> Option<Reason> {
    for (words, reason) in REASONS {
        if let Some(rest) = text.strip_prefix(words)
            && (rest.is_empty() || rest.starts_with([':', ',', ']']))
        {
            *text = rest.trim_start_matches([':', ',', ']', ' ']);
            return Some(reason);
        }
    }
    None
}
