//! Recognises the server's errors about schema keywords, such as `should be at least 3 chars long`.
//!
//! The wording differs between releases, and a test may quote any part of it. So a text is accepted
//! if it has only words that the server uses for the keyword, and the keyword's own value.

use super::expectation::{QuotedError, Reason};
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_yaml::Node;

/// The words that the server may use about any keyword.
const COMMON_WORDS: &str = "a at be have may must not of should than to";

/// The further words that the server may use about each keyword.
const KEYWORD_WORDS: [(&str, &str); 13] = [
    ("enum", "supported values"),
    ("format", "type"),
    ("maxItems", "items most"),
    ("maxLength", "byte bytes chars long longer more most"),
    ("maxProperties", "item items most properties"),
    ("maximum", "equal less or"),
    ("minItems", "items least"),
    ("minLength", "chars least long"),
    ("minProperties", "least properties"),
    ("minimum", "equal greater or"),
    ("multipleOf", "multiple"),
    ("pattern", "match"),
    ("type", "type"),
];

/// The keyword of a schema that a value breaks, such as `minimum: 1`.
pub struct Keyword<'n> {
    pub name: &'n str,
    pub value: &'n Node,
}

impl Keyword<'_> {
    /// Whether the server's errors about this keyword can be recognised.
    pub fn has_known_wording(&self) -> bool {
        self.name == "required" || self.own_words().is_some()
    }

    /// Whether the quoted error has no reason, or the one that the server gives for the violation.
    pub fn fits_reason(&self, quoted: &QuotedError<'_>, violation: &Violation) -> bool {
        let Some(reason) = quoted.reason else {
            return true;
        };
        match violation.kind {
            ViolationKind::Required(_) => reason == Reason::Required,
            ViolationKind::Enum => reason == Reason::Unsupported,
            ViolationKind::Duplicate => reason == Reason::Duplicate,
            // Old servers call a value that is too long or has too many items invalid.
            ViolationKind::TooMany if reason == Reason::Invalid => {
                quoted.detail.contains(" in body")
            }
            ViolationKind::TooMany if self.name == "maxLength" => reason == Reason::TooLong,
            ViolationKind::TooMany => reason == Reason::TooMany,
            _ => reason == Reason::Invalid,
        }
    }

    /// Whether the server could say this about a value that breaks the keyword.
    pub fn fits_predicate(&self, predicate: &str) -> bool {
        let argument_start = predicate.find([':', '\'']).unwrap_or(predicate.len());
        let (words, argument) = predicate.split_at(argument_start);
        self.fits_argument(argument)
            && words
                .split([' ', ',', ']'])
                .filter(|word| !word.is_empty())
                .all(|word| self.fits_word(word))
    }

    /// Checks the end of `should match '^a'` or `supported values: "a", "b"`. It may be cut short.
    fn fits_argument(&self, argument: &str) -> bool {
        match self.name {
            "pattern" => {
                let pattern = argument
                    .trim_start_matches('\'')
                    .trim_end_matches([',', ']', '\'']);
                self.value.text().starts_with(pattern)
            }
            // A list with escapes cannot be split at its quotes, so it is not compared.
            "enum" if !argument.contains('\\') => {
                let mut quoted_values = argument.split('"').skip(1).step_by(2);
                quoted_values.all(|quoted| {
                    let mut allowed = self.value.items().iter();
                    allowed.any(|value| value.unquoted().starts_with(quoted))
                })
            }
            _ => true,
        }
    }

    fn fits_word(&self, word: &str) -> bool {
        if let Ok(number) = word.parse::<f64>() {
            let limit = self.value.as_number();
            return limit.is_some_and(|limit| limit.as_f64() == number);
        }
        let Some(own_words) = self.own_words() else {
            return false;
        };
        has_word(COMMON_WORDS, word) || has_word(own_words, word) || word == self.value.text()
    }

    fn own_words(&self) -> Option<&'static str> {
        let (_, words) = KEYWORD_WORDS.iter().find(|(name, _)| *name == self.name)?;
        Some(words)
    }
}

/// Whether a space-separated list has the word or its plural.
fn has_word(list: &str, word: &str) -> bool {
    list.split(' ')
        .any(|known| known == word || known.strip_suffix('s') == Some(word))
}
