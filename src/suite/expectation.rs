//! Takes apart an `expectedError` that was written for a real server.
//!
//! A server lists its errors as `path: Reason: value: detail`, and a test may quote any stretch of that list.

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
pub const ROOT: &str = "<nil>";
const PATH: &str = r#"(?:[^ \t\n\[,:"]|\[[^\]]*\])+"#;

/// As much of one error as the text quotes.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Clause<'t> {
    pub path: Option<&'t str>,
    /// Whether the text shows where the path starts. Otherwise it may be only the end of one.
    pub is_whole_path: bool,
    pub reason: Option<Reason>,
    pub value: Option<&'t str>,
    pub detail: &'t str,
    /// The value and the detail together, since a rule's message may start with what looks like a value.
    pub remainder: &'t str,
}

struct Patterns {
    preamble: Regex,
    next_error: Regex,
    path: Regex,
    value: Regex,
    subject: Regex,
}

static PATTERNS: LazyLock<Option<Patterns>> = LazyLock::new(|| {
    let reasons = REASONS.map(|(words, _)| words).join("|");
    let compile = |pattern: &str| Regex::new(pattern).ok();
    Some(Patterns {
        preamble: compile(
            r#"^(?:(?:[A-Za-z0-9.-]* ?"[^"]*" )?is invalid(?:: ?\[?|$)|invalid: \[?|\[)"#,
        )?,
        next_error: compile(&format!(", (?:{ROOT}|{PATH}: (?:{reasons}))"))?,
        path: compile(&format!("^({PATH})(?:: |:?$)"))?,
        value: compile(
            r#"^("(?:[^"\\]|\\.)*"?|-?[0-9][0-9.e+-]*|true|false|null|(?:map)?[{\[].*?[}\]])(?:: |[:,\]]?$)"#,
        )?,
        subject: compile(&format!("^({PATH})? ?in body ?"))?,
    })
});

pub fn clauses(text: &str) -> Option<Vec<Clause<'_>>> {
    let patterns = PATTERNS.as_ref()?;
    let start = patterns
        .preamble
        .find(text)
        .map_or(0, |preamble| preamble.end());
    let (mut pieces, mut from) = (Vec::new(), start);
    for next in patterns
        .next_error
        .find_iter(text)
        .filter(|next| next.start() >= start)
    {
        pieces.push((from, next.start()));
        from = next.start() + ", ".len();
    }
    pieces.push((from, text.len()));
    let pieces = pieces.into_iter().filter(|(from, to)| from < to);
    pieces
        .map(|(from, to)| {
            Some(Clause {
                is_whole_path: from > 0,
                ..clause(text.get(from..to)?, patterns)
            })
        })
        .collect()
}

fn clause<'t>(text: &'t str, patterns: &Patterns) -> Clause<'t> {
    let text = text.trim_start_matches([':', ' ']);
    let (path, text) = match take_reason(text) {
        (None, _) if !patterns.value.is_match(text) => take(&patterns.path, text),
        _ => (None, text),
    };
    let (reason, remainder) = take_reason(text);
    let has_value = match reason {
        Some(Reason::Required | Reason::TooLong | Reason::Forbidden) => false,
        // No detail follows, and the text may end in the middle of the value.
        Some(Reason::Duplicate) => {
            return Clause {
                path,
                reason,
                value: Some(remainder),
                ..Clause::default()
            };
        }
        Some(_) => true,
        None => remainder.contains(": "),
    };
    let (value, detail) = if has_value {
        take(&patterns.value, remainder)
    } else {
        (None, remainder)
    };
    Clause {
        path,
        reason,
        value,
        detail,
        remainder,
        ..Clause::default()
    }
}

/// The field that the detail of a schema's error starts with, if it does, and what is said of it.
pub fn split_subject(detail: &str) -> (Option<&str>, &str) {
    PATTERNS
        .as_ref()
        .filter(|_| detail.contains("in body"))
        .map_or((None, detail), |patterns| take(&patterns.subject, detail))
}

/// The first group of a match at the start, and the text after the match.
fn take<'t>(pattern: &Regex, text: &'t str) -> (Option<&'t str>, &'t str) {
    let Some(found) = pattern.captures(text) else {
        return (None, text);
    };
    (
        found.get(1).map(|group| group.as_str()),
        text.get(found.get_match().end()..).unwrap_or_default(),
    )
}

fn take_reason(text: &str) -> (Option<Reason>, &str) {
    let found = REASONS.iter().find_map(|(words, reason)| {
        let rest = text
            .strip_prefix(words)
            .filter(|rest| rest.is_empty() || rest.starts_with([':', ',', ']']))?;
        Some((Some(*reason), rest.trim_start_matches([':', ',', ']', ' '])))
    });
    found.unwrap_or((None, text))
}
