//! Go's regular expressions: which are valid, and what they match.

pub mod alphabet;
mod class;
mod pattern;
mod translate;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use regex_syntax::hir::Hir;

use crate::kube::Feature;
use crate::limits::{COMPILED_PATTERN_BYTES, PATTERN_BYTES, STEPS};
use crate::wording::grouped;
pub use pattern::Pattern;

const CACHE_BYTES: usize = 192 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Lookaround,
    Backreference,
    UnknownEscape,
    UnknownGroup,
    BadGroupName,
    UnclosedGroup,
    UnopenedGroup,
    UnclosedClass,
    BackwardRange,
    UnknownClass,
    NothingToRepeat,
    RepeatedRepeat,
    BadRepeatCount,
    TrailingBackslash,
    TooDeep,
    // Go may accept such a pattern, but it is past what crdvet will compile or run.
    TooLong,
    TooLarge,
    TooSlow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatternError {
    pub fault: Fault,
    /// Byte offsets of the faulty part.
    pub range: Range<usize>,
    pub part: String,
}

impl From<Fault> for PatternError {
    fn from(fault: Fault) -> Self {
        Self {
            fault,
            range: 0..0,
            part: String::new(),
        }
    }
}

impl fmt::Display for PatternError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = &self.part;
        match self.fault {
            Fault::Lookaround => write!(out, "Go has no lookahead or lookbehind (`{part}`)"),
            Fault::Backreference => write!(out, "Go has no backreferences (`{part}`)"),
            Fault::UnknownEscape => write!(out, "Go accepts no `{part}` here"),
            Fault::UnknownGroup => write!(out, "Go knows no group or flag that starts `{part}`"),
            Fault::BadGroupName => write!(out, "`{part}` does not name a group"),
            Fault::UnclosedGroup => write!(out, "a `(` is never closed"),
            Fault::UnopenedGroup => write!(out, "a `)` closes nothing"),
            Fault::UnclosedClass => write!(out, "a `[` is never closed"),
            Fault::BackwardRange => write!(out, "the range `{part}` runs backwards"),
            Fault::UnknownClass => write!(out, "Go knows no character class `{part}`"),
            Fault::NothingToRepeat => write!(out, "`{part}` has nothing before it to repeat"),
            Fault::RepeatedRepeat => write!(out, "`{part}` repeats a repetition"),
            Fault::BadRepeatCount => {
                write!(out, "`{part}` counts backwards or past 1000 repeats in all")
            }
            Fault::TrailingBackslash => write!(out, "it ends in a lone backslash"),
            Fault::TooDeep => write!(out, "its groups nest more than 1000 deep"),
            Fault::TooLong => write!(
                out,
                "it is longer than the limit of {} KiB",
                PATTERN_BYTES >> 10
            ),
            Fault::TooLarge => {
                write!(
                    out,
                    "it compiles to more than the limit of {} MiB",
                    COMPILED_PATTERN_BYTES >> 20
                )
            }
            Fault::TooSlow => {
                write!(
                    out,
                    "matching takes more than the limit of {} steps",
                    grouped(STEPS as u64)
                )
            }
        }
    }
}

/// Whether Go accepts the pattern. Far cheaper than `compile`.
pub fn check(pattern: &str) -> Result<(), PatternError> {
    novelties(pattern).map(drop)
}

fn novelties(pattern: &str) -> Result<Vec<Novelty>, PatternError> {
    // Generated CRDs repeat a handful of short patterns hundreds of times.
    const KEPT: usize = 256;
    const KEPT_BYTES: usize = 1024;
    thread_local!(static PLAIN: RefCell<HashSet<Box<str>>> = RefCell::default());
    PLAIN.with_borrow_mut(|plain| {
        if plain.contains(pattern) {
            return Ok(Vec::new());
        }
        let novelties = translate::translate(pattern)?.novelties;
        if plain.len() == KEPT {
            plain.clear();
        }
        plain.extend((novelties.is_empty() && pattern.len() <= KEPT_BYTES).then(|| pattern.into()));
        Ok(novelties)
    })
}

/// Syntax that only servers built with a newer Go read.
#[derive(Clone)]
pub struct Novelty {
    pub feature: Feature,
    pub range: Range<usize>,
    pub what: &'static str,
    pub help: &'static str,
}

/// What the pattern means, as a tree. None if Go rejects it, or if it is past the limit.
pub fn syntax(pattern: &str) -> Option<Hir> {
    (pattern.len() <= PATTERN_BYTES).then(|| tree(pattern).ok())?
}

fn tree(pattern: &str) -> Result<Hir, PatternError> {
    // Each of Go's levels may be a repeat of a group of alternatives of sequences.
    let mut parser = regex_syntax::ParserBuilder::new()
        .nest_limit(5 * translate::GO_NESTING as u32)
        .build();
    parser
        .parse(&translate::translate(pattern)?.rust)
        .map_err(|_| Fault::TooLarge.into())
}

/// The first part of the pattern that needs a feature which the server lacks.
pub fn too_new(pattern: &str, has: impl Fn(Feature) -> bool) -> Option<Novelty> {
    if [Feature::ShortGroupNames, Feature::ClassAliases]
        .into_iter()
        .all(&has)
    {
        return None;
    }
    novelties(pattern)
        .ok()?
        .into_iter()
        .find(|novelty| !has(novelty.feature))
}

/// A matcher with Go's meaning. It is shared, since it keeps the states that matching has built.
pub fn compile(pattern: &str) -> Result<Arc<Pattern>, PatternError> {
    // Generated CRDs repeat a handful of patterns hundreds of times.
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    if pattern.len() > PATTERN_BYTES {
        return Err(Fault::TooLong.into());
    }
    if let Some((known, _)) = CACHE
        .lock()
        .ok()
        .and_then(|cache| cache.known.get(pattern).cloned())
    {
        return known;
    }
    let compiled = Pattern::build(pattern).map(Arc::new);
    if let Ok(mut cache) = CACHE.lock() {
        cache.insert(pattern, compiled.clone());
    }
    compiled
}

type Compiled = Result<Arc<Pattern>, PatternError>;

#[derive(Default)]
struct Cache {
    /// With the bytes of each.
    known: HashMap<String, (Compiled, usize)>,
    bytes: usize,
}

impl Cache {
    /// Room is made at random. Each resource asks for its patterns in the same order, so dropping all of them, or
    /// the oldest, would drop just those that are needed next.
    fn insert(&mut self, pattern: &str, compiled: Compiled) {
        let bytes = compiled
            .as_ref()
            .map_or(PATTERN_BYTES, |compiled| compiled.memory());
        let mut dropped = self.known.extract_if(|_, _| true);
        while self.bytes + bytes > CACHE_BYTES
            && let Some((_, (_, freed))) = dropped.next()
        {
            self.bytes -= freed;
        }
        let replaced = self.known.insert(pattern.to_owned(), (compiled, bytes));
        self.bytes = self.bytes + bytes - replaced.map_or(0, |(_, freed)| freed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_what_go_rejects() {
        for (pattern, fault, part) in [
            ("a(?!b)", Fault::Lookaround, "(?!"),
            ("(?<=a)b", Fault::Lookaround, "(?<="),
            (r"(a)\1", Fault::Backreference, r"\1"),
            (r"\u0041", Fault::UnknownEscape, r"\u"),
            (r"[a-\d]", Fault::UnknownEscape, r"\d"),
            (r"[\b]", Fault::UnknownEscape, r"\b"),
            ("(?x)a", Fault::UnknownGroup, "(?x"),
            ("(?i-)a", Fault::UnknownGroup, "(?i-)"),
            ("(?P<a-b>c)", Fault::BadGroupName, "(?P<a-b>"),
            ("a(b", Fault::UnclosedGroup, "("),
            ("a)", Fault::UnopenedGroup, ")"),
            ("[]", Fault::UnclosedClass, "["),
            ("[z-a]", Fault::BackwardRange, "z-a"),
            ("[[:nope:]]", Fault::UnknownClass, "[:nope:]"),
            (r"\p{IsLetter}", Fault::UnknownClass, r"\p{IsLetter}"),
            (r"\p{Alphabetic}", Fault::UnknownClass, r"\p{Alphabetic}"),
            (r"\p{Latn}", Fault::UnknownClass, r"\p{Latn}"),
            ("(*a)", Fault::NothingToRepeat, "*"),
            ("a++", Fault::RepeatedRepeat, "++"),
            ("a{1001}", Fault::BadRepeatCount, "{1001}"),
            ("a{2,1}", Fault::BadRepeatCount, "{2,1}"),
            ("(a{40}){40}", Fault::BadRepeatCount, "{40}"),
            ("a\\", Fault::TrailingBackslash, "\\"),
        ] {
            let error = check(pattern).unwrap_err();
            assert_eq!(
                (error.fault, error.part.as_str()),
                (fault, part),
                "{pattern}"
            );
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
    fn a_full_cache_keeps_most_of_what_it_holds() {
        let (mut cache, room) = (Cache::default(), CACHE_BYTES / PATTERN_BYTES);
        for index in 0..room + 10 {
            cache.insert(&index.to_string(), Err(Fault::TooLarge.into()));
        }
        assert_eq!((cache.known.len(), cache.bytes), (room, CACHE_BYTES));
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
