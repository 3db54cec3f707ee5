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

/// Suggests what was meant, if that is known.
pub fn suggest_or(written: &str, meant: Option<&str>, otherwise: impl Into<Help>) -> Help {
    meant.map_or_else(|| otherwise.into(), |meant| did_you_mean(written, meant))
}

/// The text in backticks, cut if it is long.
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

/// 1234567 as "1,234,567".
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    match (
        number,
        noun.strip_suffix('y').filter(|stem| !stem.ends_with('e')),
    ) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        (_, None) => format!("{number} {noun}s"),
    }
}

/// "a, b or c", with the given last word. A long list is cut.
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

/// "`a`, `b` or `c`".
pub fn one_of<T: Display>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
) -> String {
    series(items.into_iter().map(code), "or")
}

/// The candidate that `written` is most likely a misspelling of.
pub fn closest<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // Comparing costs the product of the lengths and is done for each unknown name, so both are bounded.
    const COMPARED_NAMES: usize = 300;
    if written.len() > SHOWN_CHARACTERS {
        return None;
    }
    let fold = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    let written = fold(written);
    let most = (written.len() / 3).clamp(1, 3);
    let written_letters = letters(&written);
    // An edit takes away one letter at most, and adds one at most.
    let could_be_near = |name: &&str| {
        name.len().abs_diff(written.len()) <= most + 6 && {
            let own = letters(name);
            (own & !written_letters)
                .count_ones()
                .max((written_letters & !own).count_ones()) as usize
                <= most
        }
    };
    let near = candidates
        .into_iter()
        .take(COMPARED_NAMES)
        .filter(could_be_near);
    let scored = near.map(|name| (strsim::osa_distance(&written, &fold(name)), name));
    scored
        .filter(|&(distance, _)| distance <= most && distance < written.len())
        .min()
        .map(|(_, name)| name)
}

/// Whether the names differ only in letter case, and in one letter that is added, dropped, changed or swapped.
pub fn is_one_typo_from(written: &str, known: &str) -> bool {
    written.len().abs_diff(known.len()) <= 1
        && written.len() <= SHOWN_CHARACTERS
        && strsim::osa_distance(&written.to_lowercase(), &known.to_lowercase()) <= 1
}

/// The ASCII letters and digits in a name, a bit for each.
fn letters(name: &str) -> u64 {
    name.chars()
        .filter_map(|letter| letter.to_digit(36))
        .fold(0, |set, letter| set | 1 << letter)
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
