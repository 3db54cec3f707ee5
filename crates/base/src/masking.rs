//! Replaces private parts of a text with a mask, and finds the private parts of URLs.
//!
//! A URL's password and query often hold a token, and reports end up in CI logs that many people
//! can read.

use std::ops::Range;

/// What a report shows in place of something private. It does not give away the length.
pub const MASK: &str = "***";

/// Returns the text with a mask in place of each range. The ranges must be in order and must not
/// overlap.
pub fn mask_ranges(text: &str, ranges: &[Range<usize>]) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied_to = 0;
    for range in ranges {
        masked += text.get(copied_to..range.start).unwrap_or_default();
        masked += MASK;
        copied_to = range.end;
    }
    masked + text.get(copied_to..).unwrap_or_default()
}

/// Sorts the ranges, drops the empty ones, and joins those that touch or overlap.
pub fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}

/// Masks the password and the query of each URL in the text.
pub fn mask_urls(text: &mut String) {
    let ranges = private_parts_of_urls(text);
    if !ranges.is_empty() {
        *text = mask_ranges(text, &ranges);
    }
}

/// Finds the password and the query of each URL in the text, in order.
///
/// This reads the text as it is written and not with a URL parser, because the URL that a message
/// quotes is often the one that did not parse.
pub fn private_parts_of_urls(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    if !may_hold_login_or_url(text) {
        return ranges;
    }
    let mut word_start = 0;
    for word in text.split_inclusive(ends_word) {
        for part in private_parts_of_word(word.trim_end_matches(ends_word)) {
            ranges.push(word_start + part.start..word_start + part.end);
        }
        word_start += word.len();
    }
    merge_ranges(ranges)
}

/// Each line and each sentence of each finding is searched, so this test must be fast.
fn may_hold_login_or_url(text: &str) -> bool {
    memchr::memchr2_iter(b'@', b'/', text.as_bytes())
        .any(|offset| text[offset..].starts_with('@') || text[..offset].ends_with(':'))
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || "`\"<>".contains(character)
}

/// One word may hold several URLs, as a comma-separated list does.
fn private_parts_of_word(word: &str) -> Vec<Range<usize>> {
    let last_at_sign = last_login_end(word);
    let mut ranges = Vec::new();
    let mut first_host = None;
    for (colon, _) in word.match_indices(":/") {
        let scheme = word[..colon]
            .rsplit(|character: char| !character.is_ascii_alphanumeric())
            .next();
        let scheme = scheme.unwrap_or_default().to_ascii_lowercase();
        let is_http = matches!(&*scheme, "http" | "https");
        let host_start = if word[colon..].starts_with("://") && !scheme.is_empty() {
            colon + "://".len()
        } else if is_http {
            // A URL that was taken for a path has lost one of its two slashes.
            colon + ":/".len()
        } else {
            continue;
        };
        first_host.get_or_insert(host_start);
        ranges.extend(password(word, host_start, last_at_sign, is_http));
    }
    match first_host {
        Some(host_start) => ranges.extend(query(word, host_start)),
        None => ranges.extend(password_without_scheme(word, last_at_sign)),
    }
    ranges
}

/// Finds the password in an image's name, which has no scheme, as in `me:password@quay.io/widget`.
fn password_without_scheme(word: &str, last_at_sign: Option<usize>) -> Option<Range<usize>> {
    let at_sign = last_at_sign?;
    let (user, _) = word[..at_sign].split_once(':')?;
    let (host, _) = word[at_sign + 1..].split_once('/')?;
    if !is_user_or_host(user) || !is_user_or_host(host) {
        return None;
    }
    Some(user.len() + 1..at_sign)
}

fn is_user_or_host(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|character| character.is_alphanumeric() || "._-+$:".contains(character))
}

/// Finds the last `@` that may end a login. One that starts a digest does not.
fn last_login_end(text: &str) -> Option<usize> {
    for (offset, _) in text.rmatch_indices('@') {
        let rest = &text[offset..];
        if !rest.starts_with("@sha256:") && !rest.starts_with("@sha512:") {
            return Some(offset);
        }
    }
    None
}

/// Finds the password of the URL whose login or host starts at `host_start`.
fn password(
    word: &str,
    host_start: usize,
    last_at_sign: Option<usize>,
    is_http: bool,
) -> Option<Range<usize>> {
    let authority = word[host_start..].split('/').next()?;
    let user = authority.split([':', '@']).next()?;
    // These characters show that the text is a regular expression, such as `https://[^:]+:[^@]+@`.
    if user.contains(['[', '(', '\\', '*', '?']) {
        return None;
    }
    let after_user = host_start + user.len();
    let has_password = word[after_user..].starts_with(':');
    match last_login_end(authority) {
        Some(at) if has_password => Some(after_user + 1..host_start + at),
        // Git hosts take a token in place of the user's name.
        Some(at) if is_http => Some(host_start..host_start + at),
        // A password may hold a `/`. It differs from a port in that it is no number.
        None if has_password && !is_port(&authority[user.len() + 1..]) => {
            let end = last_at_sign.filter(|&at| at > after_user)?;
            Some(after_user + 1..end)
        }
        _ => None,
    }
}

fn is_port(text: &str) -> bool {
    let port = text.split(['?', '#', ',', '\'']).next().unwrap_or_default();
    !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit())
}

/// Finds the query of the URL whose login or host starts at `host_start`.
fn query(word: &str, host_start: usize) -> Option<Range<usize>> {
    let question_mark = host_start + word[host_start..].find('?')?;
    let before = &word[host_start..question_mark];
    let query =
        word[question_mark + 1..].trim_end_matches([',', '.', ';', ':', '\'', ')', ']', '}']);
    // In a regular expression or a CEL rule, `?` is an operator. It follows a bracket or a quote
    // there, or comes before punctuation.
    let follows_bracket = before.ends_with(['(', ')', ']', '\'']);
    let has_parameter = query.contains('=');
    let starts_with_word =
        query.starts_with(|first: char| first.is_alphanumeric() || "_%-".contains(first));
    if has_parameter || (starts_with_word && !follows_bracket) {
        Some(question_mark + 1..question_mark + 1 + query.len())
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        let mut text = text.to_owned();
        mask_urls(&mut text);
        text
    }

    #[test]
    fn masks_the_password_and_the_query() {
        for (written, shown) in [
            (
                "`https://a.example/b?token=x&y` is gone",
                "`https://a.example/b?***` is gone",
            ),
            ("http:/a.example/b?x", "http:/a.example/b?***"),
            (
                "see HTTPS://a.example?x=1, or not",
                "see HTTPS://a.example?***, or not",
            ),
            (
                "https://me:x@a.example:8443/b",
                "https://me:***@a.example:8443/b",
            ),
            ("https://me:x/y?z@a.example/b", "https://me:***"),
            ("https://me:x@y@a.example", "https://me:***@a.example"),
            (
                "`me:x/y@a.example:5000/b:v1`",
                "`me:***@a.example:5000/b:v1`",
            ),
            ("https://token@a.example/b", "https://***@a.example/b"),
            ("redis://:x@a,redis://:y@b", "redis://:***@a,redis://:***@b"),
            (
                "{url: 'https://é.example/?é'}",
                "{url: 'https://é.example/?***'}",
            ),
        ] {
            assert_eq!(masked(written), shown);
        }
    }

    #[test]
    fn leaves_what_is_not_private() {
        for text in [
            "https://a.example:8443/b@v1",
            "a.example:5000/b:v1@sha256:0123",
            "^[^:]+:[^@]+@[^/]+/",
            "ssh://git@a.example/b",
            "docker://ubuntu:latest@sha256:0123",
            "^https?://[^:]+:[^@]+@(www\\.)?example/?$",
            "^https://(www)?a(?i)b",
            "self.startsWith('https://')?a:b",
            "did you mean `https://a.example`?",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
