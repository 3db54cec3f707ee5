//! `'%s of %d'.format([…])`.

use super::Outcome;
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
    let (mut pieces, mut rest) = (Vec::new(), template);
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

pub fn interpolate(template: &str, args: &[Value]) -> Outcome {
    let (mut text, mut args) = (String::new(), args.iter());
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
            Bool, Bytes, Double, Duration, Dyn, Int, List, Map, Null, Of, String, Timestamp, Uint,
        };
        matches!(
            (self.verb, ty),
            (_, Dyn)
                | ('s' | 'd' | 'b' | 'x' | 'X' | 'o', Int | Uint)
                | ('s' | 'f' | 'e', Double | String)
                | ('s' | 'b', Bool)
                | ('s' | 'x' | 'X', String | Bytes)
                | ('s', List(_) | Map(..) | Timestamp | Duration | Of(_) | Null)
        )
    }

    fn print(self, value: &Value) -> Result<String, EvalError> {
        let hex = |bytes: &[u8]| {
            bytes
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()
        };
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
                let (sign, size) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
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

    /// As American English writes it, which is the server's locale.
    fn print_double(self, number: f64) -> String {
        let sign = if number < 0.0 { "-" } else { "" };
        if !number.is_finite() {
            return if number.is_nan() {
                "NaN".into()
            } else {
                format!("{sign}∞")
            };
        }
        if self.verb == 'e' {
            // The server takes the precision for a width, so there are always six decimals.
            let text = format!("{number:.6e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            let exponent = exponent
                .strip_prefix('-')
                .map_or_else(|| format!("{exponent:0>2}"), |it| format!("-{it:0>2}"));
            let raised = |digit| {
                "-0123456789"
                    .find(digit)
                    .and_then(|index| "⁻⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(index))
            };
            let text = format!(
                "{digits}×10{}",
                exponent.chars().filter_map(raised).collect::<String>()
            );
            return format!("{text:>0$}", self.precision.min(u16::MAX.into()));
        }
        let text = format!("{:.*}", self.precision.min(u16::MAX.into()), number.abs());
        let (whole, fraction) = split_digits(&text);
        let groups = whole
            .as_bytes()
            .rchunks(3)
            .rev()
            .map(String::from_utf8_lossy);
        format!("{sign}{}{fraction}", groups.collect::<Vec<_>>().join(","))
    }
}

/// A value inside a list or a map, written much as an expression would write it.
fn as_literal(value: &Value) -> Result<String, EvalError> {
    let joined = |parts: &mut dyn Iterator<Item = Result<String, EvalError>>| {
        let mut length = 0;
        let checked = parts.map(|part| {
            length += part.as_ref().map_or(0, String::len);
            check_length(length).and(part)
        });
        checked
            .collect::<Result<Vec<_>, _>>()
            .map(|parts| parts.join(", "))
    };
    Ok(match value {
        Value::Null => "null".into(),
        Value::String(text) => quote(text),
        Value::Bytes(_) => format!("b{}", quote(&to_text(value)?)),
        Value::Double(number) if number.is_finite() => format!("{number:.DEFAULT_PRECISION$}"),
        Value::Double(_) => quote(&to_text(value)?),
        Value::Duration(_) | Value::Timestamp(_) => {
            format!("{}({})", value.outer_type(), quote(&to_text(value)?))
        }
        Value::List(list) => format!("[{}]", joined(&mut list.items().iter().map(as_literal))?),
        Value::Map(map) => {
            let entries = map
                .iter()
                .map(|(key, value)| Ok((as_literal(&key)?, value)));
            let mut entries = entries.collect::<Result<Vec<_>, EvalError>>()?;
            entries.sort_by(|left, right| left.0.cmp(&right.0));
            let mut entries = entries
                .into_iter()
                .map(|(key, value)| Ok(format!("{key}:{}", as_literal(value)?)));
            format!("{{{}}}", joined(&mut entries)?)
        }
        _ => to_text(value)?,
    })
}
