//! Go's regular expressions: which are valid, and what they match.
//!
//! Go's syntax differs from that of Rust's `regex` in many small ways. So a pattern is first
//! translated, which also finds what Go rejects, and the translation is then compiled.
//! [`check`] does only the first step, and [`compile`] does both.

pub mod alphabet;
mod cache;
mod class;
mod error;
mod pattern;
mod translate;

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use regex_syntax::hir::Hir;

use crate::kube::Feature;
use crate::limits::PATTERN_BYTES;
use cache::PatternCache;
pub use error::{PatternError, PatternErrorKind};
pub use pattern::Pattern;

/// A part of a pattern that only a server built with a newer Go can read.
#[derive(Clone)]
pub struct NewerSyntax {
    pub feature: Feature,
    pub range: Range<usize>,
    /// The name of the syntax, for a message.
    pub what: &'static str,
    pub help: &'static str,
}

/// Checks that the newest Go accepts the pattern. This is far cheaper than [`compile`].
pub fn check(pattern: &str) -> Result<(), PatternError> {
    newer_syntax(pattern)?;
    Ok(())
}

/// Finds the first part of the pattern that needs a feature which the server lacks.
pub fn too_new(pattern: &str, has: impl Fn(Feature) -> bool) -> Option<NewerSyntax> {
    if has(Feature::ShortGroupNames) && has(Feature::ClassAliases) {
        return None;
    }
    newer_syntax(pattern)
        .ok()?
        .into_iter()
        .find(|syntax| !has(syntax.feature))
}

fn newer_syntax(pattern: &str) -> Result<Vec<NewerSyntax>, PatternError> {
    // Generated CRDs repeat a handful of short patterns hundreds of times, so each thread remembers
    // those that every release accepts.
    const MAX_REMEMBERED: usize = 256;
    const MAX_REMEMBERED_LENGTH: usize = 1024;
    thread_local!(static ACCEPTED: RefCell<HashSet<Box<str>>> = RefCell::default());

    ACCEPTED.with_borrow_mut(|accepted| {
        if accepted.contains(pattern) {
            return Ok(Vec::new());
        }
        let found = translate::translate(pattern)?.newer_syntax;
        if found.is_empty() && pattern.len() <= MAX_REMEMBERED_LENGTH {
            if accepted.len() == MAX_REMEMBERED {
                accepted.clear();
            }
            accepted.insert(pattern.into());
        }
        Ok(found)
    })
}

/// Parses the pattern into a tree. Returns None if Go rejects it, or if it is past the limit.
pub fn syntax(pattern: &str) -> Option<Hir> {
    if pattern.len() > PATTERN_BYTES {
        return None;
    }
    parse(pattern).ok()
}

fn parse(pattern: &str) -> Result<Hir, PatternError> {
    let translation = translate::translate(pattern)?;
    // One level of nesting in Go is several for this parser, which counts a repeat, a group, its
    // alternatives and their sequences.
    let nest_limit = 5 * translate::GO_NESTING as u32;
    let mut parser = regex_syntax::ParserBuilder::new()
        .nest_limit(nest_limit)
        .build();
    parser
        .parse(&translation.rust)
        .map_err(|_| PatternErrorKind::TooLarge.into())
}

/// Compiles a matcher with Go's meaning. All callers share it, since compiling is slow and every
/// resource of a kind asks for the same patterns.
pub fn compile(pattern: &str) -> Result<Arc<Pattern>, PatternError> {
    static CACHE: LazyLock<Mutex<PatternCache>> = LazyLock::new(Mutex::default);
    if pattern.len() > PATTERN_BYTES {
        return Err(PatternErrorKind::TooLong.into());
    }
    if let Ok(cache) = CACHE.lock()
        && let Some(compiled) = cache.get(pattern)
    {
        return compiled;
    }
    let compiled = Pattern::build(pattern).map(Arc::new);
    if let Ok(mut cache) = CACHE.lock() {
        cache.insert(pattern, compiled.clone());
    }
    compiled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_what_go_rejects() {
        for (pattern, kind, part) in [
            ("a(?!b)", PatternErrorKind::Lookaround, "(?!"),
            ("(?<=a)b", PatternErrorKind::Lookaround, "(?<="),
            (r"(a)\1", PatternErrorKind::Backreference, r"\1"),
            (r"\u0041", PatternErrorKind::UnknownEscape, r"\u"),
            (r"[a-\d]", PatternErrorKind::UnknownEscape, r"\d"),
            (r"[\b]", PatternErrorKind::UnknownEscape, r"\b"),
            ("(?x)a", PatternErrorKind::UnknownGroup, "(?x"),
            ("(?i-)a", PatternErrorKind::UnknownGroup, "(?i-)"),
            ("(?P<a-b>c)", PatternErrorKind::BadGroupName, "(?P<a-b>"),
            ("a(b", PatternErrorKind::UnclosedGroup, "("),
            ("a)", PatternErrorKind::UnopenedGroup, ")"),
            ("[]", PatternErrorKind::UnclosedClass, "["),
            ("[z-a]", PatternErrorKind::BackwardRange, "z-a"),
            ("[[:nope:]]", PatternErrorKind::UnknownClass, "[:nope:]"),
            (
                r"\p{IsLetter}",
                PatternErrorKind::UnknownClass,
                r"\p{IsLetter}",
            ),
            (
                r"\p{Alphabetic}",
                PatternErrorKind::UnknownClass,
                r"\p{Alphabetic}",
            ),
            (r"\p{Latn}", PatternErrorKind::UnknownClass, r"\p{Latn}"),
            ("(*a)", PatternErrorKind::NothingToRepeat, "*"),
            ("a++", PatternErrorKind::RepeatedRepeat, "++"),
            ("a{1001}", PatternErrorKind::BadRepeatCount, "{1001}"),
            ("a{2,1}", PatternErrorKind::BadRepeatCount, "{2,1}"),
            ("(a{40}){40}", PatternErrorKind::BadRepeatCount, "{40}"),
            ("a\\", PatternErrorKind::TrailingBackslash, "\\"),
        ] {
            let error = check(pattern).unwrap_err();
            assert_eq!((error.kind, error.part.as_str()), (kind, part), "{pattern}");
        }
    }

    #[test]
    fn names_what_an_older_go_lacks() {
        let lacking = |pattern, minor| {
            let kube = crate::kube::KubeVersion::v1(minor);
            too_new(pattern, |feature| kube.has(feature)).map(|novelty| novelty.range)
        };
        let both = r"(?<a>\pL)\p{Letter}";
        assert_eq!(
            [29, 33, 34].map(|minor| lacking(both, minor)),
            [Some(0..5), Some(9..19), None]
        );
        assert_eq!(lacking(r"\p{Greek}\p{Lu}\p{Any}", 16), None);
    }

    #[test]
    fn matches_as_go_does() {
        for (pattern, text, expected) in [
            (r"^\d+$", "٣", false),
            (r"^\w+$", "é", false),
            (r"^\W$", "é", true),
            (r"^[\w-.]+$", "a-.", true),
            (r"^[^\S\n]$", " ", true),
            ("^a{,2}$", "a{,2}", true),
            ("^{a}$", "{a}", true),
            (r"^\Qa.b\E+$", "a.bb", true),
            ("^[]a]+$", "]a", true),
            ("^[a&&b[]+$", "&[", true),
            ("^[[:alpha:][:^ascii:]]+$", "aé", true),
            (r"^\p{Greek}\PL\p{^Lu}$", "α1a", true),
            (r"^\101\x42\x{43}\<$", "ABC<", true),
            ("(?i)^AB(?-i:c)$", "abc", true),
            ("^a$", "a\n", false),
            (r"é\b", "é ", false),
            (r"^[\x{0}-\x{DFFF}]$", "a", true),
            ("^(?P<n>a)(?P<n>b)$", "ab", true),
            ("^a(?i)*$", "aa", true),
        ] {
            assert_eq!(
                compile(pattern).unwrap().is_match(text),
                expected,
                "{pattern} on {text}"
            );
        }
    }
}
