//! Reads Go's syntax, as `regexp/syntax.Parse` does, and writes the same pattern for the `regex`
//! crate.

use std::fmt::Write;
use std::ops::Range;

use super::{NewerSyntax, PatternError, PatternErrorKind};
use crate::kube::Feature;

/// Go's limit on a counted repeat, and on the product of nested ones.
const GO_REPEATS: u32 = 1000;
/// Go's limit on the depth of groups.
pub const GO_NESTING: usize = 1000;

pub struct Translation {
    /// The pattern in the syntax of the `regex` crate.
    pub rust: String,
    pub newer_syntax: Vec<NewerSyntax>,
}

/// Something that can be repeated.
#[derive(Clone, Copy)]
struct Operand {
    /// Where it starts in the output.
    start: usize,
    /// The product of the counted repeats nested in it.
    copies: u32,
}

/// The bounds of a repeat operator, such as `+` or `{2,5}`.
struct Repeat {
    min: u32,
    max: Option<u32>,
}

struct Group {
    /// The offset of its `(` in the pattern.
    opened_at: usize,
    /// The group as something to repeat, once it is closed.
    whole: Operand,
}

pub(super) struct Translator<'a> {
    pattern: &'a str,
    /// The offset in the pattern of the next character to read.
    pub at: usize,
    /// The translation so far.
    pub out: String,
    /// The groups that are open, innermost last.
    groups: Vec<Group>,
    /// What a repeat operator would apply to, if one came next.
    operand: Option<Operand>,
    /// The offset in the output at which the operand ends. Flags may stand between it and its
    /// repeat.
    operand_end: usize,
    newer_syntax: Vec<NewerSyntax>,
}

pub fn translate(pattern: &str) -> Result<Translation, PatternError> {
    let mut translator = Translator {
        pattern,
        at: 0,
        out: String::with_capacity(pattern.len() * 2),
        groups: Vec::new(),
        operand: None,
        operand_end: 0,
        newer_syntax: Vec::new(),
    };
    let mut previous_repeat = None;
    while translator.at < pattern.len() {
        let start = translator.at;
        if let Some(repeat) = translator.repeat_operator() {
            translator.repeat(start, repeat, previous_repeat)?;
            previous_repeat = Some(start);
        } else {
            translator.item()?;
            previous_repeat = None;
        }
    }
    match translator.groups.last() {
        Some(group) => Err(translator.error_in(
            PatternErrorKind::UnclosedGroup,
            group.opened_at..group.opened_at + 1,
        )),
        None => Ok(Translation {
            rust: translator.out,
            newer_syntax: translator.newer_syntax,
        }),
    }
}

impl<'a> Translator<'a> {
    pub fn rest(&self) -> &'a str {
        self.pattern.get(self.at..).unwrap_or_default()
    }

    pub fn next(&mut self) -> Option<char> {
        let next = self.rest().chars().next()?;
        self.at += next.len_utf8();
        Some(next)
    }

    /// Moves past the prefix if it comes next, and returns whether it did.
    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        if found {
            self.at += prefix.len();
        }
        found
    }

    /// Makes an error about the part of the pattern from `start` to the current offset.
    pub fn error(&self, kind: PatternErrorKind, start: usize) -> PatternError {
        self.error_in(kind, start..self.at)
    }

    pub fn error_in(&self, kind: PatternErrorKind, range: Range<usize>) -> PatternError {
        PatternError {
            kind,
            part: self
                .pattern
                .get(range.clone())
                .unwrap_or_default()
                .to_owned(),
            range,
        }
    }

    pub fn note_newer_syntax(
        &mut self,
        feature: Feature,
        start: usize,
        what: &'static str,
        help: &'static str,
    ) {
        self.newer_syntax.push(NewerSyntax {
            feature,
            range: start..self.at,
            what,
            help,
        });
    }

    /// Translates the next thing that is not a repeat operator.
    fn item(&mut self) -> Result<(), PatternError> {
        let start = self.at;
        let out_start = self.out.len();
        if self.eat(r"\Q") {
            let quoted = self.rest().split(r"\E").next().unwrap_or_default();
            self.at += quoted.len();
            self.eat(r"\E");
            for character in quoted.chars() {
                let start = self.out.len();
                self.write_literal(character.into());
                self.finish_operand(Operand { start, copies: 1 });
            }
            return Ok(());
        }
        match self.next() {
            Some('(') => return self.open_group(start),
            Some(')') => {
                let group = self
                    .groups
                    .pop()
                    .ok_or_else(|| self.error(PatternErrorKind::UnopenedGroup, start))?;
                self.out.push(')');
                self.finish_operand(group.whole);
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
            Some(other) => self.write_literal(other.into()),
            None => {}
        }
        self.finish_operand(Operand {
            start: out_start,
            copies: 1,
        });
        Ok(())
    }

    /// Records that the output now ends with something that can be repeated.
    fn finish_operand(&mut self, operand: Operand) {
        if let Some(group) = self.groups.last_mut() {
            group.whole.copies = group.whole.copies.max(operand.copies);
        }
        self.operand = Some(operand);
        self.operand_end = self.out.len();
    }

    fn write_literal(&mut self, code: u32) {
        match char::from_u32(code) {
            Some(plain) if plain.is_ascii_alphanumeric() => self.out.push(plain),
            Some(_) => {
                let _ = write!(self.out, r"\x{{{code:x}}}");
            }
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
            self.write_literal(code);
        }
        Ok(())
    }

    /// Reads what follows a backslash as one code point.
    pub fn escaped_character(&mut self, start: usize) -> Result<u32, PatternError> {
        let first = self
            .next()
            .ok_or_else(|| self.error(PatternErrorKind::TrailingBackslash, start))?;
        let code = match first {
            // A single digit would be a backreference, and more digits are an octal number.
            '1'..='9' if first > '7' || self.peek_octal_digit().is_none() => {
                return Err(self.error(PatternErrorKind::Backreference, start));
            }
            '0'..='7' => {
                let mut code = u32::from(first) - u32::from('0');
                for _ in 0..2 {
                    let Some(digit) = self.peek_octal_digit() else {
                        break;
                    };
                    code = code * 8 + digit;
                    self.at += 1;
                }
                Some(code)
            }
            'x' => self.hexadecimal(),
            'a' => Some(0x07),
            'f' => Some(0x0c),
            'n' => Some(0x0a),
            'r' => Some(0x0d),
            't' => Some(0x09),
            'v' => Some(0x0b),
            _ if first.is_ascii() && !first.is_ascii_alphanumeric() => Some(first.into()),
            _ => None,
        };
        code.ok_or_else(|| self.error(PatternErrorKind::UnknownEscape, start))
    }

    /// Reads what follows `\x`: two digits, or any number of them in braces.
    fn hexadecimal(&mut self) -> Option<u32> {
        let (digits, length) = match self.rest().strip_prefix('{') {
            Some(after_brace) => {
                let (digits, _) = after_brace.split_once('}')?;
                (digits, digits.len() + "{}".len())
            }
            None => (self.rest().get(..2)?, 2),
        };
        // Rust reads a plus sign as part of a number, and Go does not.
        if digits.starts_with('+') {
            return None;
        }
        let code = u32::from_str_radix(digits, 16).ok()?;
        self.at += length;
        if code > u32::from(char::MAX) {
            return None;
        }
        Some(code)
    }

    fn peek_octal_digit(&self) -> Option<u32> {
        self.rest().chars().next()?.to_digit(8)
    }

    /// Translates what follows the `(` at `start`: a group's name or flags, if it has any.
    fn open_group(&mut self, start: usize) -> Result<(), PatternError> {
        for lookaround in ["?=", "?!", "?<=", "?<!"] {
            if self.eat(lookaround) {
                return Err(self.error(PatternErrorKind::Lookaround, start));
            }
        }
        let mut flags = String::new();
        if self.eat("?<") {
            self.skip_group_name(start)?;
            self.note_newer_syntax(
                Feature::ShortGroupNames,
                start,
                "`(?<name>`",
                "write `(?P<name>`",
            );
        } else if self.eat("?P<") {
            self.skip_group_name(start)?;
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
            return Err(self.error(PatternErrorKind::TooDeep, start));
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

    /// Checks a group's name and moves past its `>`. Nothing reads groups by name, so it is
    /// dropped.
    fn skip_group_name(&mut self, group_start: usize) -> Result<(), PatternError> {
        let Some((name, _)) = self.rest().split_once('>') else {
            return Err(self.error(PatternErrorKind::BadGroupName, group_start));
        };
        self.at += name.len() + ">".len();
        let is_word = name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if name.is_empty() || !is_word {
            return Err(self.error(PatternErrorKind::BadGroupName, group_start));
        }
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
            return Err(self.error(PatternErrorKind::UnknownGroup, start));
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

    /// Reads a repeat operator if one comes next. A `{` that does not open a well-formed count is
    /// an ordinary character.
    fn repeat_operator(&mut self) -> Option<Repeat> {
        for (operator, min, max) in [("*", 0, None), ("+", 1, None), ("?", 0, Some(1))] {
            if self.eat(operator) {
                return Some(Repeat { min, max });
            }
        }
        let after_brace = self.rest().strip_prefix('{')?;
        let counts_end = after_brace.find(|next: char| !next.is_ascii_digit() && next != ',')?;
        let (counts, after_counts) = after_brace.split_at(counts_end);
        if !after_counts.starts_with('}') {
            return None;
        }
        let (min, max) = counts.split_once(',').unwrap_or((counts, counts));
        let mut repeat = Repeat {
            min: parse_count(min)?,
            max: None,
        };
        if !max.is_empty() {
            repeat.max = Some(parse_count(max)?);
        }
        self.at += counts.len() + "{}".len();
        Some(repeat)
    }

    /// Applies the repeat operator at `start` to the last operand. `previous` is the offset of a
    /// repeat operator that came just before, which Go does not allow.
    fn repeat(
        &mut self,
        start: usize,
        repeat: Repeat,
        previous: Option<usize>,
    ) -> Result<(), PatternError> {
        let Repeat { min, max } = repeat;
        let most = max.unwrap_or(min);
        if min > most || most > GO_REPEATS {
            return Err(self.error(PatternErrorKind::BadRepeatCount, start));
        }
        let lazy = if self.eat("?") { "?" } else { "" };
        if let Some(previous) = previous {
            return Err(self.error(PatternErrorKind::RepeatedRepeat, previous));
        }
        let operand = self
            .operand
            .ok_or_else(|| self.error(PatternErrorKind::NothingToRepeat, start))?;
        let copies = if max == Some(0) {
            1
        } else {
            operand.copies * most.max(1)
        };
        if copies > GO_REPEATS {
            return Err(self.error(PatternErrorKind::BadRepeatCount, start));
        }
        // In `a(?i)*`, Go repeats the `a`. For `regex`, the flags must move behind the repeat.
        let flags_after = self.out.split_off(self.operand_end);
        if !flags_after.is_empty() {
            self.out.insert_str(operand.start, "(?:");
            self.out.push(')');
        }
        let max = max.map(|max| max.to_string()).unwrap_or_default();
        let _ = write!(self.out, "{{{min},{max}}}{lazy}");
        self.finish_operand(Operand {
            start: operand.start,
            copies,
        });
        self.out.push_str(&flags_after);
        Ok(())
    }
}

/// Reads one bound of a counted repeat. A number too large to read is past Go's limit anyway.
fn parse_count(digits: &str) -> Option<u32> {
    let has_leading_zero = digits.len() > 1 && digits.starts_with('0');
    if digits.is_empty() || has_leading_zero || digits.contains(',') {
        return None;
    }
    Some(digits.parse().unwrap_or(u32::MAX))
}
