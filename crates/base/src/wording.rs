//! Small helpers for writing messages.

use std::fmt::Display;
use std::ops::Deref;

use crate::masking::mask_urls;

/// Users' text is cut here, so that one long value cannot flood a report.
const SHOWN_CHARACTERS: usize = 80;

/// Comparing two names costs the product of their lengths, and is done for each unknown name. So
/// both the length and the number of candidates are bounded.
const MAX_CANDIDATES: usize = 300;

/// What to do about a finding. Any text converts to one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Help {
    pub text: String,
    pub repair: Option<Box<Repair>>,
}

/// A change to the text at a finding's place. The engine turns it into edits, since a rule does not
/// know how its input is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Repair {
    Replace {
        written: String,
        meant: String,
        /// Whether nothing else can have been meant, so that `--fix` may apply it unasked.
        is_sure: bool,
    },
    /// Puts a number or a boolean in quotes.
    Quote,
}

impl Help {
    /// The help for a number or a boolean that must be a string.
    pub fn quote() -> Self {
        Self {
            text: "put it in quotes".to_owned(),
            repair: Some(Box::new(Repair::Quote)),
        }
    }

    /// Adds the repair that replaces `written` with `meant`. It is sure if the two differ only in
    /// letter case and separators.
    #[must_use]
    pub fn replacing(self, written: &str, meant: &str) -> Self {
        let repair = Repair::Replace {
            written: written.into(),
            meant: meant.into(),
            is_sure: without_case_and_separators(written) == without_case_and_separators(meant),
        };
        Self {
            repair: Some(Box::new(repair)),
            ..self
        }
    }

    /// Says whether the replacement is sure. [`is_sure_typo`] usually decides that.
    #[must_use]
    pub fn sure_if(mut self, condition: bool) -> Self {
        if let Some(Repair::Replace { is_sure, .. }) = self.repair.as_deref_mut() {
            *is_sure = condition;
        }
        self
    }
}

impl<T: Into<String>> From<T> for Help {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            repair: None,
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

/// Whether `written` is a slip of the finger for `meant`, and for none of the other candidates.
pub fn is_sure_typo<'a>(
    written: &str,
    meant: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> bool {
    // One letter makes another word of a short name, and one digit another version or size.
    const SHORTEST_NAME: usize = 4;
    let digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
    let plain = without_case_and_separators(written);
    let is_respelling = plain == without_case_and_separators(meant);
    let is_typo = meant.len() >= SHORTEST_NAME
        && digits(written) == digits(meant)
        && is_one_typo_from(written, meant);
    if !is_respelling && !is_typo {
        return false;
    }
    for (position, other) in candidates.into_iter().enumerate() {
        if position == MAX_CANDIDATES {
            return false;
        }
        let is_as_close = without_case_and_separators(other) == plain
            || (!is_respelling && is_one_typo_from(written, other));
        if is_as_close && other != meant {
            return false;
        }
    }
    true
}

/// As [`is_sure_typo`], for a value. One that only has another end, as `https` has beside `http`,
/// may well be meant.
pub fn is_sure_typo_in_value<'a>(
    written: &str,
    meant: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> bool {
    !written.starts_with(meant)
        && !meant.starts_with(written)
        && is_sure_typo(written, meant, candidates)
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
    fn a_typo_is_sure_only_with_one_candidate() {
        let names = ["maxLength", "minLength", "replicas", "ip", "tls12"];
        let is_sure = |written, meant| is_sure_typo(written, meant, names);
        assert!(is_sure("maxLenght", "maxLength") && is_sure("replica", "replicas"));
        assert!(is_sure("max_length", "maxLength") && is_sure("IP", "ip"));
        assert!(!is_sure("mixLength", "maxLength") && !is_sure("rplica", "replicas"));
        assert!(!is_sure("id", "ip") && !is_sure("tls13", "tls12"));
        assert!(!is_sure_typo_in_value("https", "http", ["http"]));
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
