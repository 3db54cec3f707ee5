//! Reads Go's syntax and writes the same pattern for the `regex` crate.

use std::fmt::Write;
use std::ops::Range;

use super::{Fault, Novelty, PatternError};
use crate::kube::Feature;

const GO_REPEATS: u32 = 1000;
pub const GO_NESTING: usize = 1000;

pub struct Translation {
    pub rust: String,
    pub novelties: Vec<Novelty>,
}

/// Something that can be repeated.
#[derive(Clone, Copy)]
struct Operand {
    /// Where it starts in the output.
    start: usize,
    /// The product of the counted repeats nested in it.
    copies: u32,
}

struct Group {
    opened_at: usize,
    whole: Operand,
}

pub(super) struct Translator<'a> {
    pattern: &'a str,
    pub at: usize,
    pub out: String,
    groups: Vec<Group>,
    operand: Option<Operand>,
    /// Output offset at which the operand ends. Flags may appear between it and its repeat.
    operand_end: usize,
    novelties: Vec<Novelty>,
}

pub fn translate(pattern: &str) -> Result<Translation, PatternError> {
    let mut translator = Translator {
        pattern,
        at: 0,
        out: String::with_capacity(pattern.len() * 2),
        groups: Vec::new(),
        operand: None,
        operand_end: 0,
        novelties: Vec::new(),
    };
    let mut previous_repeat = None;
    while translator.at < pattern.len() {
        let start = translator.at;
        if let Some((min, max)) = translator.repeat_operator() {
            translator.repeat(start, min, max, previous_repeat)?;
            previous_repeat = Some(start);
        } else {
            translator.item()?;
            previous_repeat = None;
        }
    }
    match translator.groups.last() {
        Some(group) => {
            Err(translator.error_in(Fault::UnclosedGroup, group.opened_at..group.opened_at + 1))
        }
        None => Ok(Translation {
            rust: translator.out,
            novelties: translator.novelties,
        }),
    }
}

impl<'a> Translator<'a> {
    pub fn rest(&self) -> &'a str {
        self.pattern.get(self.at..).unwrap_or_default()
    }

    pub fn next(&mut self) -> Option<char> {
        self.rest()
            .chars()
            .next()
            .inspect(|next| self.at += next.len_utf8())
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    pub fn error(&self, fault: Fault, start: usize) -> PatternError {
        self.error_in(fault, start..self.at)
    }

    pub fn error_in(&self, fault: Fault, range: Range<usize>) -> PatternError {
        PatternError {
            fault,
            part: self
                .pattern
                .get(range.clone())
                .unwrap_or_default()
                .to_owned(),
            range,
        }
    }

    pub fn note(&mut self, feature: Feature, start: usize, what: &'static str, help: &'static str) {
        self.novelties.push(Novelty {
            feature,
            range: start..self.at,
            what,
            help,
        });
    }

    fn item(&mut self) -> Result<(), PatternError> {
        let (start, out_start) = (self.at, self.out.len());
        if self.eat(r"\Q") {
            let quoted = self.rest().split(r"\E").next().unwrap_or_default();
            self.at += quoted.len();
            self.eat(r"\E");
            for character in quoted.chars() {
                let start = self.out.len();
                self.literal(character.into());
                self.finish(Operand { start, copies: 1 });
            }
            return Ok(());
        }
        match self.next() {
            Some('(') => return self.open_group(start),
            Some(')') => {
                let group = self
                    .groups
                    .pop()
                    .ok_or_else(|| self.error(Fault::UnopenedGroup, start))?;
                self.out.push(')');
                self.finish(group.whole);
                return Ok(());
            }
            Some('|') => {
                self.out.push('|');
                self.operand = None;
                return Ok(());
            }
            Some('[') => self.bracketed_class(start)?,
            Some('\\') => self.escape(start)?,
            Some(special @ ('.' | '^' | '$')) => self.out.push(special),
            Some(other) => self.literal(other.into()),
            None => {}
        }
        self.finish(Operand {
            start: out_start,
            copies: 1,
        });
        Ok(())
    }

    fn finish(&mut self, operand: Operand) {
        if let Some(group) = self.groups.last_mut() {
            group.whole.copies = group.whole.copies.max(operand.copies);
        }
        self.operand = Some(operand);
        self.operand_end = self.out.len();
    }

    fn literal(&mut self, code: u32) {
        match char::from_u32(code) {
            Some(plain) if plain.is_ascii_alphanumeric() => self.out.push(plain),
            Some(_) => drop(write!(self.out, r"\x{{{code:x}}}")),
            None => self.out.push_str(super::class::NOTHING),
        }
    }

    fn escape(&mut self, start: usize) -> Result<(), PatternError> {
        for (letter, assertion) in [
            ("A", r"\A"),
            ("z", r"\z"),
            ("b", r"(?-u:\b)"),
            ("B", r"(?-u:\B)"),
        ] {
            if self.eat(letter) {
                self.out.push_str(assertion);
                return Ok(());
            }
        }
        if !self.escaped_class(start)? {
            let code = self.escaped_character(start)?;
            self.literal(code);
        }
        Ok(())
    }

    /// Reads what follows a backslash as one code point.
    pub fn escaped_character(&mut self, start: usize) -> Result<u32, PatternError> {
        let first = self
            .next()
            .ok_or_else(|| self.error(Fault::TrailingBackslash, start))?;
        let octal = |translator: &Self| {
            translator
                .rest()
                .chars()
                .next()
                .and_then(|digit| digit.to_digit(8))
        };
        let code = match first {
            '1'..='9' if first > '7' || octal(self).is_none() => {
                return Err(self.error(Fault::Backreference, start));
            }
            '0'..='7' => {
                let mut code = u32::from(first) - u32::from('0');
                for _ in 0..2 {
                    let Some(digit) = octal(self) else { break };
                    code = code * 8 + digit;
                    self.at += 1;
                }
                Some(code)
            }
            'x' => self.hexadecimal(),
            'a' => Some(7),
            'f' => Some(12),
            'n' => Some(10),
            'r' => Some(13),
            't' => Some(9),
            'v' => Some(11),
            _ => (first.is_ascii() && !first.is_ascii_alphanumeric()).then_some(first.into()),
        };
        code.ok_or_else(|| self.error(Fault::UnknownEscape, start))
    }

    fn hexadecimal(&mut self) -> Option<u32> {
        let (digits, length) = match self.rest().strip_prefix('{') {
            Some(braced) => braced
                .split_once('}')
                .map(|(digits, _)| (digits, digits.len() + 2))?,
            None => (self.rest().get(..2)?, 2),
        };
        let code = u32::from_str_radix(digits, 16)
            .ok()
            .filter(|_| !digits.starts_with('+'))?;
        self.at += length;
        (code <= char::MAX.into()).then_some(code)
    }

    fn open_group(&mut self, start: usize) -> Result<(), PatternError> {
        if ["?=", "?!", "?<=", "?<!"]
            .iter()
            .any(|opening| self.eat(opening))
        {
            return Err(self.error(Fault::Lookaround, start));
        }
        let mut flags = String::new();
        let short_name = self.eat("?<");
        if short_name || self.eat("?P<") {
            let (name, _) = self
                .rest()
                .split_once('>')
                .ok_or_else(|| self.error(Fault::BadGroupName, start))?;
            self.at += name.len() + 1;
            if name.is_empty()
                || !name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            {
                return Err(self.error(Fault::BadGroupName, start));
            }
            if short_name {
                self.note(
                    Feature::ShortGroupNames,
                    start,
                    "`(?<name>`",
                    "write `(?P<name>`",
                );
            }
        } else if self.eat("?") {
            flags = self.flags(start)?;
            if self.eat(")") {
                if !flags.is_empty() {
                    let _ = write!(self.out, "(?{flags})");
                }
                return Ok(());
            }
            self.eat(":");
        }
        if self.groups.len() >= GO_NESTING {
            return Err(self.error(Fault::TooDeep, start));
        }
        self.groups.push(Group {
            opened_at: start,
            whole: Operand {
                start: self.out.len(),
                copies: 1,
            },
        });
        let _ = write!(self.out, "(?{flags}:");
        self.operand = None;
        Ok(())
    }

    /// Reads flags up to `:` or `)`. Go lets them repeat, and `regex` does not.
    fn flags(&mut self, start: usize) -> Result<String, PatternError> {
        let rest = self.rest();
        let written = rest
            .split(|flag| !"imsU-".contains(flag))
            .next()
            .unwrap_or_default();
        self.at += written.len();
        let (on, off) = written.split_once('-').unwrap_or((written, ""));
        if !self.rest().starts_with([':', ')']) || off.contains('-') || written.ends_with('-') {
            self.next();
            return Err(self.error(Fault::UnknownGroup, start));
        }
        let mut flags: String = "imsU"
            .chars()
            .filter(|&flag| on.contains(flag) && !off.contains(flag))
            .collect();
        if !off.is_empty() {
            flags.push('-');
            flags.extend("imsU".chars().filter(|&flag| off.contains(flag)));
        }
        Ok(flags)
    }

    /// A `{` that does not open a well-formed count is an ordinary character.
    fn repeat_operator(&mut self) -> Option<(u32, Option<u32>)> {
        for (operator, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(operator) {
                return Some(bounds);
            }
        }
        let braced = self.rest().strip_prefix('{')?;
        let (counts, after) =
            braced.split_at(braced.find(|next: char| !next.is_ascii_digit() && next != ',')?);
        let count = |digits: &str| {
            let well_formed = digits == "0"
                || !(digits.is_empty() || digits.starts_with('0') || digits.contains(','));
            well_formed.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let bounds = match counts.split_once(',') {
            _ if !after.starts_with('}') => return None,
            None => (count(counts)?, count(counts)),
            Some((min, "")) => (count(min)?, None),
            Some((min, max)) => (count(min)?, Some(count(max)?)),
        };
        self.at += counts.len() + 2;
        Some(bounds)
    }

    fn repeat(
        &mut self,
        start: usize,
        min: u32,
        max: Option<u32>,
        previous: Option<usize>,
    ) -> Result<(), PatternError> {
        let most = max.unwrap_or(min);
        if min > most || most > GO_REPEATS {
            return Err(self.error(Fault::BadRepeatCount, start));
        }
        let lazy = if self.eat("?") { "?" } else { "" };
        if let Some(previous) = previous {
            return Err(self.error(Fault::RepeatedRepeat, previous));
        }
        let operand = self
            .operand
            .ok_or_else(|| self.error(Fault::NothingToRepeat, start))?;
        let copies = if max == Some(0) {
            1
        } else {
            operand.copies * most.max(1)
        };
        if copies > GO_REPEATS {
            return Err(self.error(Fault::BadRepeatCount, start));
        }
        let flags_after = self.out.split_off(self.operand_end);
        if !flags_after.is_empty() {
            self.out.insert_str(operand.start, "(?:");
            self.out.push(')');
        }
        let max = max.map(|max| max.to_string()).unwrap_or_default();
        let _ = write!(self.out, "{{{min},{max}}}{lazy}");
        self.finish(Operand {
            start: operand.start,
            copies,
        });
        self.out.push_str(&flags_after);
        Ok(())
    }
}
