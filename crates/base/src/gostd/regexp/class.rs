//! Character classes. Go's `\d`, `\s` and `\w` are ASCII, and its brackets have no set operators.

use std::fmt::Write;

use super::translate::Translator;
use super::{Fault, PatternError};
use crate::kube::Feature;

/// A class that no character is in.
pub const NOTHING: &str = r"[^\x{0}-\x{10ffff}]";

const POSIX: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];
const CATEGORIES: &str = "C Cc Cf Co L Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi Po Ps S Sc Sk Sm So Z Zl Zp Zs Any";
/// Any other name of four letters is an abbreviation, which `regex` knows and Go does not.
const SHORT_SCRIPTS: [&str; 9] = [
    "Ahom", "Cham", "Kawi", "Lisu", "Miao", "Modi", "Newa", "Thai", "Toto",
];

impl Translator<'_> {
    /// Reads what follows a `[`.
    pub fn bracketed_class(&mut self, start: usize) -> Result<(), PatternError> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        // Without this, each `[:` of a long class would search the rest of the pattern.
        let mut posix_may_follow = true;
        let mut first = true;
        while first || !self.eat("]") {
            first = false;
            let item = self.at;
            if posix_may_follow && let Some(named) = self.rest().strip_prefix("[:") {
                if let Some((name, _)) = named.split_once(":]") {
                    self.at += name.len() + 4;
                    if !POSIX.contains(&name.strip_prefix('^').unwrap_or(name)) {
                        return Err(self.error(Fault::UnknownClass, item));
                    }
                    let _ = write!(self.out, "[:{name}:]");
                    continue;
                }
                posix_may_follow = false;
            }
            if self.eat("\\") && self.escaped_class(item)? {
                continue;
            }
            self.at = item;
            let low = self.class_character(start)?;
            let is_range = self.rest().len() > 1 && !self.rest().starts_with("-]") && self.eat("-");
            let high = if is_range {
                self.class_character(start)?
            } else {
                low
            };
            if high < low {
                return Err(self.error(Fault::BackwardRange, item));
            }
            self.range(low, high);
        }
        self.out.push(']');
        Ok(())
    }

    fn class_character(&mut self, class_start: usize) -> Result<u32, PatternError> {
        let start = self.at;
        match self.next() {
            Some('\\') => self.escaped_character(start),
            Some(plain) => Ok(plain.into()),
            None => Err(self.error_in(Fault::UnclosedClass, class_start..class_start + 1)),
        }
    }

    /// Go lets a range end on a surrogate, which no text holds.
    fn range(&mut self, low: u32, high: u32) {
        let low = char::from_u32(low).map_or(0xE000, u32::from);
        let high = char::from_u32(high).map_or(0xD7FF, u32::from);
        let _ = if low <= high {
            write!(self.out, r"\x{{{low:x}}}-\x{{{high:x}}}")
        } else {
            write!(self.out, "{NOTHING}")
        };
    }

    /// Reads what follows a backslash, if it names a class.
    pub fn escaped_class(&mut self, start: usize) -> Result<bool, PatternError> {
        let Some(letter) = self.rest().chars().next() else {
            return Ok(false);
        };
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9",
            's' => r"\t\n\f\r\x20",
            'w' => "0-9A-Za-z_",
            'p' => return self.unicode_class(start).map(|()| true),
            _ => return Ok(false),
        };
        self.at += 1;
        let _ = write!(
            self.out,
            "[{}{members}]",
            if letter.is_ascii_uppercase() { "^" } else { "" }
        );
        Ok(true)
    }

    fn unicode_class(&mut self, start: usize) -> Result<(), PatternError> {
        let mut negated = self.next() == Some('P');
        let rest = self.rest();
        let mut name = if let Some((name, _)) = rest
            .strip_prefix('{')
            .and_then(|braced| braced.split_once('}'))
        {
            self.at += name.len() + 2;
            name
        } else {
            &rest[..self.next().map_or(0, char::len_utf8)]
        };
        if let Some(opposite) = name.strip_prefix('^') {
            (name, negated) = (opposite, !negated);
        }
        let class = if name == "Cs" {
            NOTHING.to_owned()
        } else if CATEGORIES.split(' ').any(|category| category == name) {
            format!(r"\p{{{name}}}")
        } else if let Some(script) = script(name) {
            script
        } else {
            let help = r"write a category by its short name, as in `\p{L}`, and a script as in `\p{Greek}`";
            self.note(
                Feature::ClassAliases,
                start,
                "this name of a character class",
                help,
            );
            alias(name).ok_or_else(|| self.error(Fault::UnknownClass, start))?
        };
        let _ = write!(self.out, "[{}{class}]", if negated { "^" } else { "" });
        Ok(())
    }
}

/// Go 1.25 also reads the long names of categories, and ignores case and separators.
fn alias(name: &str) -> Option<String> {
    let mut name = name.replace(['_', '-', ' '], "").to_ascii_lowercase();
    if matches!(&*name, "cs" | "surrogate") {
        return Some(NOTHING.to_owned());
    }
    // `regex` ignores an `is` before a name.
    let is_word = name.bytes().all(|byte| byte.is_ascii_lowercase()) && !name.starts_with("is");
    let category = format!(r"\p{{gc={name}}}");
    name.get_mut(..1)
        .filter(|_| is_word)?
        .make_ascii_uppercase();
    if regex_syntax::parse(&category).is_ok() {
        Some(category)
    } else {
        script(&name)
    }
}

fn script(name: &str) -> Option<String> {
    let capitalised = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_uppercase())
            && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
    };
    let spelt_as_in_go = name == "SignWriting"
        || (name.split('_').all(capitalised)
            && !name.starts_with("Is")
            && (name.len() != 4 || SHORT_SCRIPTS.contains(&name)));
    let class = format!(r"\p{{sc={name}}}");
    (spelt_as_in_go && regex_syntax::parse(&class).is_ok()).then_some(class)
}
