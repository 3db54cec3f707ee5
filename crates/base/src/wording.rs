//! Small helpers for writing messages.

use std::fmt::Display;
use std::ops::Deref;

use crate::masking::mask_urls;

/// Users' text is cut here, so that one long value cannot flood a report.
const SHOWN_CHARACTERS: usize = 80;

/// What to do about a finding. Any text converts to one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Help {
    pub text: String,
    pub fix: Option<Box<Fix>>,
}

/// An edit that an editor can make: `written`, which is at the finding's place, becomes `meant`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub written: String,
    pub meant: String,
}

impl Help {
    /// Adds the edit that replaces `written` with `meant`.
    #[must_use]
    pub fn replacing(self, written: &str, meant: &str) -> Self {
        Self {
            fix: Some(Box::new(Fix {
                written: written.into(),
                meant: meant.into(),
            })),
            ..self
        }
    }
}

impl<T: Into<String>> From<T> for Help {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            fix: None,
        }
    }
}

impl Deref for Help {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

pub fn did_you_mean(written: &str, meant: &str) -> Help {
    Help::from(format!("did you mean {}?", code(meant))).replacing(written, meant)
}

/// Suggests what was meant if that is known, and gives the other help if not.
pub fn suggest_or(written: &str, meant: Option<&str>, otherwise: impl Into<Help>) -> Help {
    match meant {
        Some(meant) => did_you_mean(written, meant),
        None => otherwise.into(),
    }
}

/// Puts the text in backticks, and cuts it if it is long.
pub fn code(text: impl Display) -> String {
    let mut text = text.to_string();
    // Once it is cut, a URL may have lost the `@` that shows where its password is.
    mask_urls(&mut text);
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((cut, _)) => format!("`{}…`", &text[..cut]),
        None if text.is_empty() => "`\"\"`".to_owned(),
        None => format!("`{text}`"),
    }
}

/// Writes 1234567 as "1,234,567".
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

/// Writes a number with its noun, as in "1 file", "2 files" or "2 entries".
pub fn count(number: usize, noun: &str) -> String {
    if number == 1 {
        return format!("1 {noun}");
    }
    if let Some(stem) = noun.strip_suffix('y')
        && !stem.ends_with('e')
    {
        return format!("{number} {stem}ies");
    }
    if noun.ends_with("ch") {
        return format!("{number} {noun}es");
    }
    format!("{number} {noun}s")
}

/// Writes "a, b or c", with `last_word` before the last item. A long list is cut.
pub fn series<T: Display>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    last_word: &str,
) -> String {
    const SHOWN_ITEMS: usize = 12;
    let items = items.into_iter();
    let total = items.len();
    let mut shown: Vec<String> = items
        .take(SHOWN_ITEMS)
        .map(|item| item.to_string())
        .collect();
    if total > SHOWN_ITEMS {
        shown.push(format!("{} more", total - SHOWN_ITEMS));
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {last_word} {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// Writes "`a`, `b` or `c`".
pub fn one_of<T: Display>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
) -> String {
    series(items.into_iter().map(code), "or")
}

/// Finds the candidate that `written` is most likely a misspelling of.
pub fn closest<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // A comparison costs the product of the two lengths, and is done for each unknown name. So both
    // the length and the number of candidates are bounded.
    const MAX_CANDIDATES: usize = 300;
    // A candidate is measured before its separators are removed, so its length may be off by these.
    const MAX_SEPARATORS: usize = 6;
    if written.len() > SHOWN_CHARACTERS {
        return None;
    }
    let written = without_case_and_separators(written);
    let written_letters = letter_set(&written);
    let max_edits = (written.len() / 3).clamp(1, 3);

    let mut matches = Vec::new();
    for candidate in candidates.into_iter().take(MAX_CANDIDATES) {
        if candidate.len().abs_diff(written.len()) > max_edits + MAX_SEPARATORS {
            continue;
        }
        // An edit adds one letter at most and removes one at most, which rules out most candidates
        // before the slow comparison.
        let letters = letter_set(candidate);
        let added = (letters & !written_letters).count_ones() as usize;
        let removed = (written_letters & !letters).count_ones() as usize;
        if added > max_edits || removed > max_edits {
            continue;
        }
        let edits = strsim::osa_distance(&written, &without_case_and_separators(candidate));
        if edits <= max_edits && edits < written.len() {
            matches.push((edits, candidate));
        }
    }
    let (_, best) = matches.into_iter().min()?;
    Some(best)
}

fn without_case_and_separators(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}

/// Whether the names differ only in letter case, and in one letter that is added, dropped, changed
/// or swapped.
pub fn is_one_typo_from(written: &str, known: &str) -> bool {
    written.len().abs_diff(known.len()) <= 1
        && written.len() <= SHOWN_CHARACTERS
        && strsim::osa_distance(&written.to_lowercase(), &known.to_lowercase()) <= 1
}

/// Returns the set of ASCII letters and digits in a name, with one bit for each.
fn letter_set(name: &str) -> u64 {
    let mut set = 0;
    for character in name.chars() {
        if let Some(position) = character.to_digit(36) {
            set |= 1 << position;
        }
    }
    set
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_names() {
        let names = ["type", "maxLength", "minLength", "x-kubernetes-list-type"];
        assert_eq!(closest("tpye", names), Some("type"));
        assert_eq!(closest("max_length", names), Some("maxLength"));
        assert_eq!(
            closest("x-kubernetes-listtype", names),
            Some("x-kubernetes-list-type")
        );
        assert_eq!(closest("colour", names), None);
    }

    #[test]
    fn words_counts_and_lists() {
        assert_eq!(
            [count(1, "key"), count(2, "key"), count(0, "property")],
            ["1 key", "2 keys", "0 properties"]
        );
        assert_eq!(one_of(["a", "b", "c"]), "`a`, `b` or `c`");
    }
}
