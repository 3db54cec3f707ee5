//! Splits an expression's text into tokens.

use crate::Dialect;
use crate::error::{CompileError, CompileResult, Span};
use crate::value::Value;
use crdvet_base::kube::Feature;

#[derive(Clone, Debug)]
pub enum TokenKind {
    /// An identifier or a reserved word.
    Word,
    /// A field's name in backticks.
    QuotedName,
    /// The digits of an int. The parser reads its value, because a `-` before it decides whether
    /// it is in range.
    Integer,
    Literal(Value),
    /// Punctuation, or the operator `in`.
    Symbol(&'static str),
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

/// A symbol comes before any that is a prefix of it, so that the longest one matches.
const SYMBOLS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "(", ")", "[", "]", "{", "}", ".", ",", "-", "!",
    "?", ":", "+", "*", "/", "%",
];

const ESCAPE_FIELD_HELP: &str =
    "spell `-`, `.` and `/` in a field's name as `__dash__`, `__dot__` and `__slash__`";

/// Returns the expression's tokens. The last one is always [`TokenKind::End`].
pub fn tokenize(source: &str, dialect: Dialect) -> CompileResult<Vec<Token>> {
    let mut lexer = Lexer {
        source,
        dialect,
        position: 0,
    };
    let mut tokens = Vec::with_capacity(source.len() / 3 + 1);
    loop {
        lexer.skip_blanks_and_comments();
        let start = lexer.position;
        let kind = lexer.read_token()?;
        let is_end = matches!(kind, TokenKind::End);
        let span = lexer.span_since(start);
        tokens.push(Token { kind, span });
        if is_end {
            return Ok(tokens);
        }
    }
}

/// The letters before a string's opening quote.
#[derive(Clone, Copy)]
struct StringPrefix {
    /// `b'…'` is a bytes literal.
    is_bytes: bool,
    /// `r'…'` has no escapes.
    is_raw: bool,
}

impl StringPrefix {
    fn length(self) -> usize {
        usize::from(self.is_bytes) + usize::from(self.is_raw)
    }
}

struct Lexer<'s> {
    source: &'s str,
    dialect: Dialect,
    /// The offset of the next byte to read. It is always at the start of a character.
    position: usize,
}

impl<'s> Lexer<'s> {
    fn rest(&self) -> &'s str {
        &self.source[self.position..]
    }

    /// Returns the byte that lies `ahead` bytes further on, or 0 past the end of the text.
    fn peek(&self, ahead: usize) -> u8 {
        let bytes = self.source.as_bytes();
        bytes.get(self.position + ahead).copied().unwrap_or(0)
    }

    fn span_since(&self, start: usize) -> Span {
        Span {
            start,
            end: self.position,
        }
    }

    fn text_since(&self, start: usize) -> &'s str {
        &self.source[start..self.position]
    }

    fn error_since(&self, start: usize, message: impl Into<String>) -> Box<CompileError> {
        CompileError::syntax_error(self.span_since(start), message)
    }

    fn skip_while(&mut self, wanted: impl Fn(&u8) -> bool) {
        self.position += self.rest().bytes().take_while(wanted).count();
    }

    fn skip_blanks_and_comments(&mut self) {
        self.skip_while(u8::is_ascii_whitespace);
        while self.rest().starts_with("//") {
            self.skip_while(|&byte| byte != b'\n');
            self.skip_while(u8::is_ascii_whitespace);
        }
    }

    fn read_token(&mut self) -> CompileResult<TokenKind> {
        let Some(first) = self.rest().chars().next() else {
            return Ok(TokenKind::End);
        };
        if let Some(prefix) = self.peek_string_prefix() {
            return self.read_string(prefix).map(TokenKind::Literal);
        }
        if first.is_ascii_digit() || (first == '.' && self.peek(1).is_ascii_digit()) {
            return self.read_number();
        }
        if first.is_ascii_alphabetic() || first == '_' {
            return Ok(self.read_word());
        }
        if first == '`'
            && let Some(length) = self.quoted_name_length()
        {
            return self.read_quoted_name(length);
        }
        for symbol in SYMBOLS {
            if self.rest().starts_with(symbol) {
                self.position += symbol.len();
                return Ok(TokenKind::Symbol(symbol));
            }
        }
        Err(self.stray_character(first))
    }

    /// Returns the length of the name in backticks that starts here, including the backticks.
    fn quoted_name_length(&self) -> Option<usize> {
        let (name, _) = self.rest().strip_prefix('`')?.split_once('`')?;
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-/ ".contains(&byte);
        if name.is_empty() || !name.bytes().all(is_allowed) {
            return None;
        }
        Some(name.len() + 2)
    }

    fn read_quoted_name(&mut self, length: usize) -> CompileResult<TokenKind> {
        let start = self.position;
        self.position += length;
        let span = self.span_since(start);
        self.dialect
            .require(Feature::QuotedFields, span, "a name in backticks")
            .map_err(|error| error.help(ESCAPE_FIELD_HELP))?;
        Ok(TokenKind::QuotedName)
    }

    /// Makes the error for a character that starts no token.
    fn stray_character(&self, character: char) -> Box<CompileError> {
        let help = match character {
            '=' => Some("compare with `==`"),
            '&' => Some("write `&&`"),
            '|' => Some("write `||`"),
            '#' => Some("a comment starts with `//`"),
            '`' => Some(ESCAPE_FIELD_HELP),
            '‘' | '’' | '“' | '”' => Some("use plain quotes: ' or \""),
            _ => None,
        };
        let span = Span {
            start: self.position,
            end: self.position + character.len_utf8(),
        };
        let message = format!("CEL has no use for {character:?} outside a string");
        CompileError::syntax_error(span, message).maybe_help(help)
    }

    fn read_word(&mut self) -> TokenKind {
        let start = self.position;
        self.skip_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match self.text_since(start) {
            "true" => TokenKind::Literal(Value::Bool(true)),
            "false" => TokenKind::Literal(Value::Bool(false)),
            "null" => TokenKind::Literal(Value::Null),
            "in" => TokenKind::Symbol("in"),
            _ => TokenKind::Word,
        }
    }

    fn read_number(&mut self) -> CompileResult<TokenKind> {
        let start = self.position;
        if self.rest().starts_with("0x") && self.peek(2).is_ascii_hexdigit() {
            self.position += 2;
            self.skip_while(u8::is_ascii_hexdigit);
        } else {
            self.skip_while(u8::is_ascii_digit);
            if self.skip_fraction_and_exponent() {
                return match self.text_since(start).parse::<f64>() {
                    Ok(number) if number.is_finite() => {
                        Ok(TokenKind::Literal(Value::Double(number)))
                    }
                    _ => Err(self.error_since(start, "this number is too large for a double")),
                };
            }
        }

        let is_unsigned = matches!(self.peek(0), b'u' | b'U');
        if !is_unsigned {
            return Ok(TokenKind::Integer);
        }
        let digits = self.text_since(start);
        self.position += 1;
        match parse_digits(digits) {
            Some(number) => Ok(TokenKind::Literal(Value::Uint(number))),
            None => Err(self.error_since(start, "this number is too large for a uint")),
        }
    }

    /// Skips the `.5` and the `e-3` of a double, and returns whether there was either.
    fn skip_fraction_and_exponent(&mut self) -> bool {
        let start = self.position;
        if self.peek(0) == b'.' && self.peek(1).is_ascii_digit() {
            self.position += 1;
            self.skip_while(u8::is_ascii_digit);
        }
        if matches!(self.peek(0), b'e' | b'E') {
            let has_sign = matches!(self.peek(1), b'+' | b'-');
            let first_digit = if has_sign { 2 } else { 1 };
            if self.peek(first_digit).is_ascii_digit() {
                self.position += first_digit;
                self.skip_while(u8::is_ascii_digit);
            }
        }
        self.position > start
    }

    /// Returns the prefix of the string or bytes literal that starts here, if one does.
    fn peek_string_prefix(&self) -> Option<StringPrefix> {
        let is_bytes = matches!(self.peek(0), b'b' | b'B');
        let is_raw = matches!(self.peek(usize::from(is_bytes)), b'r' | b'R');
        let prefix = StringPrefix { is_bytes, is_raw };
        match self.peek(prefix.length()) {
            b'"' | b'\'' => Some(prefix),
            _ => None,
        }
    }

    fn read_string(&mut self, prefix: StringPrefix) -> CompileResult<Value> {
        let start = self.position;
        self.position += prefix.length();
        let is_triple_quoted = self.peek(1) == self.peek(0) && self.peek(2) == self.peek(0);
        let quote_length = if is_triple_quoted { 3 } else { 1 };
        let quote = &self.rest()[..quote_length];
        self.position += quote_length;

        let mut content = Vec::new();
        while !self.rest().starts_with(quote) {
            match self.rest().chars().next() {
                Some('\\') if !prefix.is_raw => self.read_escape(prefix.is_bytes, &mut content)?,
                // Every style of line ending is read as `\n`.
                Some('\r' | '\n') if is_triple_quoted => {
                    if self.rest().starts_with("\r\n") {
                        self.position += 1;
                    }
                    self.position += 1;
                    content.push(b'\n');
                }
                None | Some('\r' | '\n') => {
                    let error = self.error_since(start, "this string is not closed");
                    return Err(error.help(format!("end it with {quote}")));
                }
                Some(character) => {
                    self.position += character.len_utf8();
                    push_character(&mut content, character);
                }
            }
        }
        self.position += quote_length;

        if prefix.is_bytes {
            return Ok(Value::Bytes(content.into()));
        }
        Ok(Value::from(&*String::from_utf8_lossy(&content)))
    }

    /// Reads the escape that starts at the next backslash, and adds what it stands for to
    /// `content`.
    fn read_escape(&mut self, is_bytes: bool, content: &mut Vec<u8>) -> CompileResult<()> {
        let letter = self.peek(1);
        if let Some(byte) = single_letter_escape(letter) {
            content.push(byte);
            self.position += 2;
            return Ok(());
        }

        // The range of the digits is counted from the backslash.
        let (digits, radix) = match letter {
            b'x' | b'X' => (2..4, 16),
            b'u' if !is_bytes => (2..6, 16),
            b'U' if !is_bytes => (2..10, 16),
            b'0'..=b'3' => (1..4, 8),
            _ => return Err(self.invalid_escape()),
        };
        let length = digits.end;
        let digits = self.rest().get(digits).unwrap_or_default();
        let Some(character) = self.character_with_code(digits, radix) else {
            return Err(self.invalid_escape());
        };
        match u8::try_from(character) {
            Ok(byte) if is_bytes => content.push(byte),
            _ => push_character(content, character),
        }
        self.position += length;
        Ok(())
    }

    /// Returns the character that the digits of an escape stand for, if they are valid.
    fn character_with_code(&self, digits: &str, radix: u32) -> Option<char> {
        // Rust's parser accepts a sign, and CEL does not.
        if digits.starts_with('+') {
            return None;
        }
        let code = u32::from_str_radix(digits, radix).ok()?;
        let character = char::from_u32(code);
        // Older servers accept a code that is no character, such as half of a UTF-16 pair.
        if character.is_none() && !self.dialect.has(Feature::SurrogateCheck) {
            return Some(char::REPLACEMENT_CHARACTER);
        }
        character
    }

    /// Makes the error for the next backslash and the character after it.
    fn invalid_escape(&self) -> Box<CompileError> {
        let length: usize = self.rest().chars().take(2).map(char::len_utf8).sum();
        let span = Span {
            start: self.position,
            end: self.position + length,
        };
        let escape = self.source[span.range()].trim_end();
        let message = format!("`{escape}` does not make an escape that CEL knows");
        let help = format!(
            "for a backslash, as in a pattern, write `\\{escape}` or use a raw string: r'…'"
        );
        CompileError::syntax_error(span, message).help(help)
    }
}

/// Returns the byte that a backslash followed by `letter` stands for, as in `\n`.
fn single_letter_escape(letter: u8) -> Option<u8> {
    match letter {
        b'a' => Some(0x07),
        b'b' => Some(0x08),
        b'f' => Some(0x0c),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'v' => Some(0x0b),
        b'\\' | b'\'' | b'"' | b'`' | b'?' => Some(letter),
        _ => None,
    }
}

fn push_character(content: &mut Vec<u8>, character: char) {
    content.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// Returns the value of decimal digits, or of hexadecimal ones after `0x`, if it fits 64 bits.
pub fn parse_digits(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
