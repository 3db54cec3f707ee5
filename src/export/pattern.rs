//! Rewrites a Go pattern so that JavaScript reads it the same way.
//!
//! Editors run an exported pattern in JavaScript and kubeconform runs it in Go, so both must read
//! the result.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Look};

use crdvet_base::gostd::regexp;
use crdvet_base::limits::PATTERN_BYTES;

/// The general categories that both languages spell alike, each before those that it holds.
const CATEGORIES: &str =
    "L M N P S Z Cf Co Ll Lm Lo Lt Lu Mc Me Mn Nd Nl No Pc Pd Pe Pf Pi Po Ps Sc Sk Sm So Zs";
/// JavaScript's `u` flag allows a backslash before no other punctuation.
const SPECIAL: &str = r"^$\.*+?()[]{}|";

/// Returns a pattern that means the same in both languages, or None if they share no way to write
/// it.
pub fn portable(pattern: &str) -> Option<Cow<'_, str>> {
    // A pattern that Go rejects is exported only if the user turned that rule off.
    if is_shared_syntax(pattern) || regexp::check(pattern).is_err() {
        return Some(pattern.into());
    }
    let mut out = String::new();
    write_part(&regexp::syntax(pattern)?, &mut out)?;
    Some(out.into())
}

/// Whether JavaScript reads this pattern of Go's as it is, even under the `u` flag.
fn is_shared_syntax(pattern: &str) -> bool {
    static SHARED: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        let escaped = r"\\(?:[$^\\.*+?()\[\]{}|/fnrtv]|x[0-9a-fA-F]{2})";
        let set = format!(
            r"\\(?:[dDsSwW]|[pP]\{{(?:{})\}})",
            CATEGORIES.replace(' ', "|")
        );
        // In brackets, a set cannot come before a `-` that is not the last character.
        let member = format!(r"(?:[^\\\]-]|\\-|{escaped})");
        let members = format!(r"(?:-|(?:{set})*{member})*(?:(?:{set})+-?)?");
        let count = r"(?:[*+?]|\{(?:0|[1-9][0-9]*)(?:,(?:0|[1-9][0-9]*)?)?\})\??";
        let atom = format!(r"[^$^\\*+?(\[\]{{}}|]|{escaped}|{set}|\[{members}\]");
        Regex::new(&format!(
            r"^(?:(?:{atom})(?:{count})?|[$^|]|\\[bB]|\((?:\?:)?)*$"
        ))
    });
    // A `]` that comes first in brackets, and a class such as `[:alpha:]`.
    static MISREAD: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"(?s)(?:^|[^\\])(?:\\\\)*\[\^?\]|\[:.*:\]"));
    SHARED.as_ref().is_ok_and(|shared| shared.is_match(pattern))
        && MISREAD
            .as_ref()
            .is_ok_and(|misread| !misread.is_match(pattern))
}

/// Writes one part of a pattern. Returns None if it cannot be written, or if the result is too
/// long.
fn write_part(part: &Hir, out: &mut String) -> Option<()> {
    match part.kind() {
        HirKind::Empty => {}
        HirKind::Literal(text) => {
            for character in str::from_utf8(&text.0).ok()?.chars() {
                write_character(character, SPECIAL, out);
            }
        }
        HirKind::Class(Class::Unicode(class)) => write_class(class, out),
        HirKind::Class(Class::Bytes(class)) => write_class(&class.to_unicode_class()?, out),
        HirKind::Look(Look::Start) => out.push('^'),
        HirKind::Look(Look::End) => out.push('$'),
        HirKind::Look(Look::WordAscii) => out.push_str(r"\b"),
        HirKind::Look(Look::WordAsciiNegate) => out.push_str(r"\B"),
        // The ends of lines, under `(?m)`, would need a lookaround.
        HirKind::Look(_) => return None,
        HirKind::Capture(group) => write_part(&group.sub, out)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| write_part(part, out))?,
        HirKind::Alternation(choices) => {
            for (position, choice) in choices.iter().enumerate() {
                out.push_str(if position == 0 { "(?:" } else { "|" });
                write_part(choice, out)?;
            }
            out.push(')');
        }
        HirKind::Repetition(repeat) => {
            let is_atom = match repeat.sub.kind() {
                HirKind::Literal(text) => text.0.len() == 1,
                kind => matches!(kind, HirKind::Class(_) | HirKind::Alternation(_)),
            };
            out.push_str(if is_atom { "" } else { "(?:" });
            write_part(&repeat.sub, out)?;
            out.push_str(if is_atom { "" } else { ")" });
            let _ = match (repeat.min, repeat.max) {
                (0, None) => write!(out, "*"),
                (1, None) => write!(out, "+"),
                (0, Some(1)) => write!(out, "?"),
                (least, None) => write!(out, "{{{least},}}"),
                (least, Some(most)) if least == most => write!(out, "{{{least}}}"),
                (least, Some(most)) => write!(out, "{{{least},{most}}}"),
            };
        }
    }
    (out.len() <= PATTERN_BYTES).then_some(())
}

fn write_class(class: &ClassUnicode, out: &mut String) {
    /// A class with more ranges is worth searching for categories.
    const FEW_RANGES: usize = 12;
    static NAMED: LazyLock<Vec<(String, ClassUnicode)>> = LazyLock::new(|| {
        let read = |name: String| match regex_syntax::parse(&name).ok()?.into_kind() {
            HirKind::Class(Class::Unicode(class)) => Some((name, class)),
            _ => None,
        };
        CATEGORIES
            .split(' ')
            .filter_map(|name| read(format!(r"\p{{{name}}}")))
            .collect()
    });
    let mut rest = class.clone();
    let is_negated = class.iter().any(|range| range.end() == char::MAX);
    if is_negated {
        rest.negate();
    }
    if rest.ranges().is_empty() {
        out.push_str(if is_negated { r"[\s\S]" } else { r"[^\s\S]" });
        return;
    }
    out.push_str(if is_negated { "[^" } else { "[" });
    if rest.iter().filter(|range| !range.end().is_ascii()).count() > FEW_RANGES {
        for (name, category) in NAMED.iter() {
            let mut lacking = category.clone();
            lacking.difference(&rest);
            if lacking.ranges().is_empty() {
                out.push_str(name);
                rest.difference(category);
            }
        }
    }
    for range in rest.iter() {
        write_character(range.start(), r"^\[]-", out);
        if range.len() > 1 {
            out.push_str(if range.len() > 2 { "-" } else { "" });
            write_character(range.end(), r"^\[]-", out);
        }
    }
    out.push(']');
}

/// Past `\xff` the two languages share no escape.
fn write_character(character: char, special: &str, out: &mut String) {
    let _ = match character {
        '\n' => write!(out, r"\n"),
        '\t' => write!(out, r"\t"),
        _ if character.is_control() => write!(out, r"\x{:02x}", u32::from(character)),
        _ if special.contains(character) => write!(out, r"\{character}"),
        _ => write!(out, "{character}"),
    };
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn keeps_what_javascript_reads() {
        for pattern in [
            r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$",
            r"^(\+|-)?(?:\d+|[\w.\-/\x41]{1,3}?)\b.*\/$",
            r"^[\p{L}\d-]+[^\s]$",
            "(?!not Go)",
        ] {
            assert_eq!(portable(pattern).as_deref(), Some(pattern));
        }
    }

    #[test]
    fn rewrites_what_it_rejects_or_misreads() {
        for (pattern, expected) in [
            (r"\A[[:alnum:]]+\z", "^[0-9A-Za-z]+$"),
            (r"^(?P<unit>ms|h)(?<n>\d{2,})$", "^(?:ms|h)[0-9]{2,}$"),
            (r"^a\-\_\:[\w-.]$", r"^a-_:[\-.0-9A-Z_a-z]$"),
            ("(?i)^ok$", "^[Oo][Kk\u{212a}]$"),
            (r"(?s:.).\Q.*\E", r"[\s\S][^\n]\.\*"),
            ("^{a}]x{,2}y{01}", r"^\{a\}\]x\{,2\}y\{01\}"),
            ("[]a][^]]", r"[\]a][^\]]"),
            (r"\x{41}\101\a", r"AA\x07"),
            (r"[\pL\pN\@]\PL", r"[\p{L}\p{N}@][^\p{L}]"),
            (r"\p{Ogham}", "[\u{1680}-\u{169c}]"),
            ("^*a", "(?:^)?a"),
        ] {
            assert_eq!(portable(pattern).as_deref(), Some(expected), "{pattern}");
        }
        assert_eq!(portable("(?m)^a$"), None);
        assert_eq!(portable(&r"\p{Han}".repeat(1000)), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn go_reads_the_result_as_the_same_pattern(
            pattern in r"(\(\?[is]\)|\\[Az_.-]|\[\^?(\[:digit:\]|\\w|[a\]^-]){1,3}\]|\((\?P<n>)?[ab|]{0,3}\)|[ab.{}|$^]|[*?]|\{2\}){1,6}",
            texts in prop::collection::vec("[abA1_.{\n-]{0,3}", 20),
        ) {
            if let Ok(original) = regexp::compile(&pattern) {
                let rewritten = portable(&pattern).unwrap();
                let matcher = regexp::compile(&rewritten).unwrap();
                for text in texts {
                    prop_assert_eq!(matcher.is_match(&text), original.is_match(&text), "{} on {:?}", rewritten, text);
                }
            }
        }
    }
}
