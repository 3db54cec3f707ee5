//! Fills in a format string, as in `'%s of %d'.format([…])`.

use super::EvalResult;
use super::convert::to_text;
use super::strings::{check_length, quote};
use crate::error::EvalError;
use crate::types::Type;
use crate::value::Value;
use crdvet_base::gostd::time::split_digits;

const DEFAULT_PRECISION: usize = 6;

pub enum Piece<'t> {
    Text(&'t str),
    Clause(Clause),
}

#[derive(Clone, Copy)]
pub struct Clause {
    pub verb: char,
    precision: usize,
}

impl Piece<'_> {
    pub fn clause(&self) -> Option<Clause> {
        match self {
            Self::Text(_) => None,
            Self::Clause(clause) => Some(*clause),
        }
    }
}

pub fn pieces(template: &str) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((text, after)) = rest.split_once('%') {
        pieces.push(Piece::Text(text));
        if let Some(after) = after.strip_prefix('%') {
            pieces.push(Piece::Text("%"));
            rest = after;
            continue;
        }
        let (precision, after) = match after.strip_prefix('.').map(split_digits) {
            Some((digits, after)) => (
                digits
                    .parse()
                    .map_err(|_| "`%.` must be followed by a precision")?,
                after,
            ),
            None => (DEFAULT_PRECISION, after),
        };
        let verb = after
            .chars()
            .next()
            .ok_or("the format string ends in the middle of a `%` clause")?;
        if !"sdfebxXo".contains(verb) {
            return Err(format!(
                "`%{verb}` is not one of the clauses %s, %d, %f, %e, %b, %x, %X and %o"
            ));
        }
        pieces.push(Piece::Clause(Clause { verb, precision }));
        rest = &after[1..];
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

pub fn interpolate(template: &str, args: &[Value]) -> EvalResult {
    let mut text = String::new();
    let mut args = args.iter();
    for piece in pieces(template).map_err(EvalError::new)? {
        match piece {
            Piece::Text(plain) => text.push_str(plain),
            Piece::Clause(clause) => {
                let arg = args
                    .next()
                    .ok_or_else(|| EvalError::new("the format string is given too few values"))?;
                text.push_str(&clause.print(arg)?);
            }
        }
        check_length(text.len())?;
    }
    Ok(text.into())
}

impl Clause {
    pub const PLAIN: Self = Self {
        verb: 's',
        precision: DEFAULT_PRECISION,
    };

    pub fn accepts(self, ty: &Type) -> bool {
        use Type::{
            Bool, Bytes, Double, Duration, Dyn, Int, List, Map, Null, String, Timestamp, TypeOf,
            Uint,
        };
        matches!(
            (self.verb, ty),
            (_, Dyn)
                | ('s' | 'd' | 'b' | 'x' | 'X' | 'o', Int | Uint)
                | ('s' | 'f' | 'e', Double | String)
                | ('s' | 'b', Bool)
                | ('s' | 'x' | 'X', String | Bytes)
                | (
                    's',
                    List(_) | Map(..) | Timestamp | Duration | TypeOf(_) | Null
                )
        )
    }

    fn print(self, value: &Value) -> Result<String, EvalError> {
        let text = match (self.verb, value) {
            ('s', Value::List(_) | Value::Map(_) | Value::Null) => as_literal(value)?,
            ('s', _) => to_text(value)?,
            ('f' | 'e', Value::Double(number)) => self.print_double(*number),
            ('f' | 'e', Value::String(word))
                if matches!(&**word, "NaN" | "Infinity" | "-Infinity") =>
            {
                self.print_double(word.parse().unwrap_or(f64::NAN))
            }
            ('b', Value::Bool(bit)) => u8::from(*bit).to_string(),
            ('x' | 'X', Value::String(text)) => hex(text.as_bytes()),
            ('x' | 'X', Value::Bytes(bytes)) => hex(bytes),
            ('d' | 'b' | 'x' | 'X' | 'o', Value::Int(_) | Value::Uint(_)) => {
                let number = value.as_whole_number().unwrap_or(0);
                let sign = if number < 0 { "-" } else { "" };
                let size = number.unsigned_abs();
                match self.verb {
                    'd' => number.to_string(),
                    'b' => format!("{sign}{size:b}"),
                    'o' => format!("{sign}{size:o}"),
                    _ => format!("{sign}{size:x}"),
                }
            }
            _ => {
                return Err(EvalError::new(format!(
                    "`%{}` cannot print {value}",
                    self.verb
                )));
            }
        };
        Ok(if self.verb == 'X' {
            text.to_ascii_uppercase()
        } else {
            text
        })
    }

    /// Writes a double as American English does, which is the server's locale.
    fn print_double(self, number: f64) -> String {
        let sign = if number < 0.0 { "-" } else { "" };
        if number.is_nan() {
            return "NaN".into();
        }
        if number.is_infinite() {
            return format!("{sign}∞");
        }
        // Rust's formatting panics on a larger precision or width.
        let precision = self.precision.min(u16::MAX.into());
        if self.verb == 'e' {
            // The server takes the precision for a width, so there are always six decimals.
            return format!("{:>precision$}", scientific(number));
        }
        let text = format!("{:.precision$}", number.abs());
        let (whole, fraction) = split_digits(&text);
        let thousands: Vec<_> = whole
            .as_bytes()
            .rchunks(3)
            .rev()
            .map(String::from_utf8_lossy)
            .collect();
        format!("{sign}{}{fraction}", thousands.join(","))
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Returns a text such as `1.500000×10⁻⁰³`.
fn scientific(number: f64) -> String {
    const SUPERSCRIPTS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let plain = format!("{number:.6e}");
    let (digits, exponent) = plain.split_once('e').unwrap_or((&plain, "0"));
    let mut text = format!("{digits}×10");
    if exponent.starts_with('-') {
        text.push('⁻');
    }
    for digit in format!("{:0>2}", exponent.trim_start_matches('-')).bytes() {
        text.extend(SUPERSCRIPTS.get(usize::from(digit - b'0')));
    }
    text
}

/// Writes a value that is inside a list or a map, much as an expression would write it.
fn as_literal(value: &Value) -> Result<String, EvalError> {
    Ok(match value {
        Value::Null => "null".into(),
        Value::String(text) => quote(text),
        Value::Bytes(_) => format!("b{}", quote(&to_text(value)?)),
        Value::Double(number) if number.is_finite() => format!("{number:.DEFAULT_PRECISION$}"),
        Value::Double(_) => quote(&to_text(value)?),
        Value::Duration(_) | Value::Timestamp(_) => {
            format!("{}({})", value.outer_type(), quote(&to_text(value)?))
        }
        Value::List(list) => {
            let mut text = String::new();
            for item in list.items() {
                push_part(&mut text, &as_literal(item)?)?;
            }
            format!("[{text}]")
        }
        Value::Map(map) => {
            let mut entries = Vec::new();
            for (key, value) in map.iter() {
                entries.push((as_literal(&key)?, value));
            }
            entries.sort_by(|(left, _), (right, _)| left.cmp(right));
            let mut text = String::new();
            for (key, value) in entries {
                push_part(&mut text, &format!("{key}:{}", as_literal(value)?))?;
            }
            format!("{{{text}}}")
        }
        _ => to_text(value)?,
    })
}

/// Adds to a text of parts that are separated by commas. No part is empty.
fn push_part(text: &mut String, part: &str) -> Result<(), EvalError> {
    if !text.is_empty() {
        text.push_str(", ");
    }
    text.push_str(part);
    check_length(text.len())
}
