//! Character classes. Go's `\d`, `\s` and `\w` are ASCII, and its brackets have no set operators.

use std::fmt::Write;

use super::translate::Translator;
use super::{PatternError, PatternErrorKind};
use crate::kube::Feature;

/// A class that no character is in.
pub const NOTHING: &str = r"[^\x{0}-\x{10ffff}]";

const POSIX: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];
/// The Unicode categories that every Go knows.
const CATEGORIES: &str = "C Cc Cf Co L Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi Po Ps S Sc Sk Sm So Z Zl Zp Zs Any";
/// The scripts whose full name has four letters. Any other such name is an abbreviation, which
/// `regex` knows and Go does not.
const SHORT_SCRIPTS: [&str; 9] = [
    "Ahom", "Cham", "Kawi", "Lisu", "Miao", "Modi", "Newa", "Thai", "Toto",
];

impl Translator<'_> {
    /// Translates what follows the `[` at `start`, up to and including its `]`.
    pub fn bracketed_class(&mut self, start: usize) -> Result<(), PatternError> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        // Without this, each `[:` of a long class would search the rest of the pattern.
        let mut posix_may_follow = true;
        // A `]` in first place is an ordinary character.
        let mut is_first = true;
        while is_first || !self.eat("]") {
            is_first = false;
            let item_start = self.at;
            if posix_may_follow && let Some(after_opening) = self.rest().strip_prefix("[:") {
                if let Some((name, _)) = after_opening.split_once(":]") {
                    self.posix_class(name)?;
                    continue;
                }
                posix_may_follow = false;
            }
            if self.eat("\\") && self.escaped_class(item_start)? {
                continue;
            }
            self.at = item_start;
            let low = self.class_character(start)?;
            let mut high = low;
            let is_range = self.rest().len() > 1 && !self.rest().starts_with("-]") && self.eat("-");
            if is_range {
                high = self.class_character(start)?;
            }
            if high < low {
                return Err(self.error(PatternErrorKind::BackwardRange, item_start));
            }
            self.write_range(low, high);
        }
        self.out.push(']');
        Ok(())
    }

    /// Translates the `[:name:]` that comes next.
    fn posix_class(&mut self, name: &str) -> Result<(), PatternError> {
        let start = self.at;
        self.at += name.len() + "[::]".len();
        if !POSIX.contains(&name.strip_prefix('^').unwrap_or(name)) {
            return Err(self.error(PatternErrorKind::UnknownClass, start));
        }
        let _ = write!(self.out, "[:{name}:]");
        Ok(())
    }

    fn class_character(&mut self, class_start: usize) -> Result<u32, PatternError> {
        let start = self.at;
        match self.next() {
            Some('\\') => self.escaped_character(start),
            Some(plain) => Ok(plain.into()),
            None => Err(self.error_in(
                PatternErrorKind::UnclosedClass,
                class_start..class_start + 1,
            )),
        }
    }

    /// Go lets a range start or end on a surrogate, and `regex` does not. No text holds one, so the
    /// range can shrink to the nearest real character.
    fn write_range(&mut self, low: u32, high: u32) {
        let low = char::from_u32(low).map_or(0xE000, u32::from);
        let high = char::from_u32(high).map_or(0xD7FF, u32::from);
        if low <= high {
            let _ = write!(self.out, r"\x{{{low:x}}}-\x{{{high:x}}}");
        } else {
            self.out.push_str(NOTHING);
        }
    }

    fn write_class(&mut self, members: &str, is_negated: bool) {
        let negation = if is_negated { "^" } else { "" };
        let _ = write!(self.out, "[{negation}{members}]");
    }

    /// Translates what follows a backslash if it names a class, and returns whether it did.
    pub fn escaped_class(&mut self, start: usize) -> Result<bool, PatternError> {
        let Some(letter) = self.rest().chars().next() else {
            return Ok(false);
        };
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9",
            's' => r"\t\n\f\r\x20",
            'w' => "0-9A-Za-z_",
            'p' => {
                self.unicode_class(start)?;
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.at += 1;
        self.write_class(members, letter.is_ascii_uppercase());
        Ok(true)
    }

    /// Translates `\pL`, `\p{Name}` or a negation of either, from the `p` on.
    fn unicode_class(&mut self, start: usize) -> Result<(), PatternError> {
        let mut is_negated = self.next() == Some('P');
        let rest = self.rest();
        let mut name;
        if let Some(after_brace) = rest.strip_prefix('{')
            && let Some((braced_name, _)) = after_brace.split_once('}')
        {
            name = braced_name;
            self.at += name.len() + "{}".len();
        } else {
            let letter_length = self.next().map_or(0, char::len_utf8);
            name = &rest[..letter_length];
        }
        if let Some(after_caret) = name.strip_prefix('^') {
            name = after_caret;
            is_negated = !is_negated;
        }

        if let Some(class) = category(name).or_else(|| script(name)) {
            self.write_class(&class, is_negated);
            return Ok(());
        }
        let Some(class) = alias(name) else {
            return Err(self.error(PatternErrorKind::UnknownClass, start));
        };
        self.note_newer_syntax(
            Feature::ClassAliases,
            start,
            "this name of a character class",
            r"write a category by its short name, as in `\p{L}`, and a script as in `\p{Greek}`",
        );
        self.write_class(&class, is_negated);
        Ok(())
    }
}

/// Translates the short name of a Unicode category, such as `Lu`.
fn category(name: &str) -> Option<String> {
    if name == "Cs" {
        // These are the surrogates, which no text holds.
        return Some(NOTHING.to_owned());
    }
    if CATEGORIES.split(' ').any(|category| category == name) {
        return Some(format!(r"\p{{{name}}}"));
    }
    None
}

/// Translates a name that only Go 1.25 reads. It knows the long names of categories, and ignores
/// letter case and separators.
fn alias(name: &str) -> Option<String> {
    let mut name = name.replace(['_', '-', ' '], "").to_ascii_lowercase();
    if name == "cs" || name == "surrogate" {
        return Some(NOTHING.to_owned());
    }
    // `regex` ignores an `is` before a name, and Go does not.
    if name.starts_with("is") || !name.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return None;
    }
    let category = format!(r"\p{{gc={name}}}");
    if regex_syntax::parse(&category).is_ok() {
        return Some(category);
    }
    name.get_mut(..1)?.make_ascii_uppercase();
    script(&name)
}

/// Translates the name of a script, such as `Greek`.
fn script(name: &str) -> Option<String> {
    let class = format!(r"\p{{sc={name}}}");
    if is_spelt_as_go_script(name) && regex_syntax::parse(&class).is_ok() {
        return Some(class);
    }
    None
}

/// `regex` knows several spellings of each script, and Go knows only one, such as `Old_Italic`.
fn is_spelt_as_go_script(name: &str) -> bool {
    if name == "SignWriting" || SHORT_SCRIPTS.contains(&name) {
        return true;
    }
    name.len() != 4 && !name.starts_with("Is") && name.split('_').all(is_capitalised)
}

fn is_capitalised(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_uppercase())
        && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
}
