//! Text to tokens.

use crate::Dialect;
use crate::error::{CompileError, Compiled, Mistake, Span};
use crate::value::Value;
use crdvet_base::kube::Feature;

#[derive(Clone, Debug)]
pub enum Kind {
    Word,
    /// A field's name in backticks.
    QuotedName,
    /// Kept as text, because a sign before it decides whether it fits.
    Integer,
    Literal(Value),
    /// Punctuation, or the operator `in`.
    Symbol(&'static str),
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

const SYMBOLS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "(", ")", "[", "]", "{", "}", ".", ",", "-", "!",
    "?", ":", "+", "*", "/", "%",
];

const SPELL_OUT: &str =
    "spell `-`, `.` and `/` in a field's name as `__dash__`, `__dot__` and `__slash__`";

/// The tokens, of which the last is `End`.
pub fn tokens(source: &str, dialect: Dialect) -> Compiled<Vec<Token>> {
    let mut lexer = Lexer {
        source,
        dialect,
        at: 0,
    };
    let mut tokens = Vec::with_capacity(source.len() / 3 + 1);
    loop {
        lexer.skip_blanks();
        let start = lexer.at;
        let kind = lexer.token()?;
        let is_end = matches!(kind, Kind::End);
        tokens.push(Token {
            kind,
            span: Span {
                start,
                end: lexer.at,
            },
        });
        if is_end {
            return Ok(tokens);
        }
    }
}

struct Lexer<'s> {
    source: &'s str,
    dialect: Dialect,
    at: usize,
}

impl<'s> Lexer<'s> {
    fn rest(&self) -> &'s str {
        &self.source[self.at..]
    }

    fn byte(&self, ahead: usize) -> u8 {
        self.source
            .as_bytes()
            .get(self.at + ahead)
            .copied()
            .unwrap_or(0)
    }

    fn skip_while(&mut self, wanted: impl Fn(&u8) -> bool) {
        self.at += self.rest().bytes().take_while(wanted).count();
    }

    fn skip_blanks(&mut self) {
        self.skip_while(u8::is_ascii_whitespace);
        while self.rest().starts_with("//") {
            self.skip_while(|&byte| byte != b'\n');
            self.skip_while(u8::is_ascii_whitespace);
        }
    }

    fn error(&self, start: usize, message: impl Into<String>) -> Box<CompileError> {
        CompileError::new(
            Mistake::Syntax,
            Span {
                start,
                end: self.at,
            },
            message,
        )
    }

    fn token(&mut self) -> Compiled<Kind> {
        let Some(first) = self.rest().chars().next() else {
            return Ok(Kind::End);
        };
        let is_bytes = matches!(first, 'b' | 'B');
        let is_raw = matches!(self.byte(usize::from(is_bytes)), b'r' | b'R');
        if matches!(
            self.byte(usize::from(is_bytes) + usize::from(is_raw)),
            b'"' | b'\''
        ) {
            return self.quoted(is_bytes, is_raw).map(Kind::Literal);
        }
        if first.is_ascii_digit() || (first == '.' && self.byte(1).is_ascii_digit()) {
            return self.number();
        }
        if first.is_ascii_alphabetic() || first == '_' {
            return Ok(self.word());
        }
        if first == '`'
            && let Some(name) = self.quoted_name()
        {
            let span = Span {
                start: self.at,
                end: self.at + name.len() + 2,
            };
            self.at = span.end;
            let offered = self
                .dialect
                .require(Feature::QuotedFields, span, "a name in backticks");
            return offered
                .map(|()| Kind::QuotedName)
                .map_err(|error| error.help(SPELL_OUT));
        }
        let symbol = SYMBOLS
            .into_iter()
            .find(|symbol| self.rest().starts_with(symbol));
        let symbol = symbol.ok_or_else(|| self.stray(first))?;
        self.at += symbol.len();
        Ok(Kind::Symbol(symbol))
    }

    fn quoted_name(&self) -> Option<&'s str> {
        let (name, _) = self.rest().strip_prefix('`')?.split_once('`')?;
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-/ ".contains(&byte);
        (!name.is_empty() && name.bytes().all(is_allowed)).then_some(name)
    }

    fn stray(&self, character: char) -> Box<CompileError> {
        let help = match character {
            '=' => Some("compare with `==`"),
            '&' => Some("write `&&`"),
            '|' => Some("write `||`"),
            '#' => Some("a comment starts with `//`"),
            '`' => Some(SPELL_OUT),
            '‘' | '’' | '“' | '”' => Some("use plain quotes: ' or \""),
            _ => None,
        };
        let span = Span {
            start: self.at,
            end: self.at + character.len_utf8(),
        };
        let message = format!("CEL has no use for {character:?} outside a string");
        CompileError::new(Mistake::Syntax, span, message).maybe_help(help.map(String::from))
    }

    fn word(&mut self) -> Kind {
        let start = self.at;
        self.skip_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match &self.source[start..self.at] {
            "true" => Kind::Literal(Value::Bool(true)),
            "false" => Kind::Literal(Value::Bool(false)),
            "null" => Kind::Literal(Value::Null),
            "in" => Kind::Symbol("in"),
            _ => Kind::Word,
        }
    }

    fn number(&mut self) -> Compiled<Kind> {
        let start = self.at;
        if self.rest().starts_with("0x") && self.byte(2).is_ascii_hexdigit() {
            self.at += 2;
            self.skip_while(u8::is_ascii_hexdigit);
        } else {
            self.skip_while(u8::is_ascii_digit);
            if self.skip_fraction_and_exponent() {
                let number = self.source[start..self.at]
                    .parse()
                    .ok()
                    .filter(|n: &f64| n.is_finite());
                let number = number
                    .ok_or_else(|| self.error(start, "this number is too large for a double"))?;
                return Ok(Kind::Literal(Value::Double(number)));
            }
        }
        if !matches!(self.byte(0), b'u' | b'U') {
            return Ok(Kind::Integer);
        }
        let number = magnitude(&self.source[start..self.at]);
        self.at += 1;
        let number =
            number.ok_or_else(|| self.error(start, "this number is too large for a uint"))?;
        Ok(Kind::Literal(Value::Uint(number)))
    }

    fn skip_fraction_and_exponent(&mut self) -> bool {
        let start = self.at;
        if self.byte(0) == b'.' && self.byte(1).is_ascii_digit() {
            self.at += 1;
            self.skip_while(u8::is_ascii_digit);
        }
        let digits = 1 + usize::from(matches!(self.byte(1), b'+' | b'-'));
        if matches!(self.byte(0), b'e' | b'E') && self.byte(digits).is_ascii_digit() {
            self.at += digits;
            self.skip_while(u8::is_ascii_digit);
        }
        self.at > start
    }

    fn quoted(&mut self, is_bytes: bool, is_raw: bool) -> Compiled<Value> {
        let start = self.at;
        self.at += usize::from(is_bytes) + usize::from(is_raw);
        let is_triple = self.byte(1) == self.byte(0) && self.byte(2) == self.byte(0);
        let quote = &self.rest()[..if is_triple { 3 } else { 1 }];
        self.at += quote.len();
        let mut content = Vec::new();
        while !self.rest().starts_with(quote) {
            match self.rest().chars().next() {
                Some('\\') if !is_raw => self.escape(is_bytes, &mut content)?,
                Some('\r' | '\n') if is_triple => {
                    self.at += if self.rest().starts_with("\r\n") {
                        2
                    } else {
                        1
                    };
                    content.push(b'\n');
                }
                None | Some('\r' | '\n') => {
                    return Err(self
                        .error(start, "this string is not closed")
                        .help(format!("end it with {quote}")));
                }
                Some(character) => {
                    self.at += character.len_utf8();
                    push_character(&mut content, character);
                }
            }
        }
        self.at += quote.len();
        Ok(if is_bytes {
            Value::Bytes(content.into())
        } else {
            String::from_utf8_lossy(&content).as_ref().into()
        })
    }

    fn escape(&mut self, is_bytes: bool, content: &mut Vec<u8>) -> Compiled<()> {
        const NAMED: &[u8] = b"abfnrtv\\'\"`?";
        const MEANINGS: &[u8] = b"\x07\x08\x0c\n\r\t\x0b\\'\"`?";
        let (start, letter) = (self.at, self.byte(1));
        if let Some((_, &meaning)) = NAMED
            .iter()
            .zip(MEANINGS)
            .find(|&(&name, _)| name == letter)
        {
            content.push(meaning);
            self.at += 2;
            return Ok(());
        }
        let (digits, radix) = match letter {
            b'x' | b'X' => (2..4, 16),
            b'u' if !is_bytes => (2..6, 16),
            b'U' if !is_bytes => (2..10, 16),
            b'0'..=b'3' => (1..4, 8),
            _ => (0..0, 16),
        };
        let text = self
            .rest()
            .get(digits.clone())
            .filter(|text| !text.starts_with('+'));
        let code = text.and_then(|text| u32::from_str_radix(text, radix).ok());
        let stand_in =
            (!self.dialect.has(Feature::SurrogateCheck)).then_some(char::REPLACEMENT_CHARACTER);
        let Some(character) = code.and_then(|code| char::from_u32(code).or(stand_in)) else {
            self.at += self
                .rest()
                .chars()
                .take(2)
                .map(char::len_utf8)
                .sum::<usize>();
            let escape = self.source[start..self.at].trim_end();
            let help = format!(
                "for a backslash, as in a pattern, write `\\{escape}` or use a raw string: r'…'"
            );
            return Err(self
                .error(
                    start,
                    format!("`{escape}` does not make an escape that CEL knows"),
                )
                .help(help));
        };
        match u8::try_from(character) {
            Ok(byte) if is_bytes => content.push(byte),
            _ => push_character(content, character),
        }
        self.at += digits.end;
        Ok(())
    }
}

fn push_character(content: &mut Vec<u8>, character: char) {
    content.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// The value of an integer token.
pub fn magnitude(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
