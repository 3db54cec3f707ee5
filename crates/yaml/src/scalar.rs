//! Decides what a scalar means, as `resolve` in go-yaml v2 does.
//!
//! Kubernetes reads YAML 1.1, so `yes` and `on` are booleans and `010` is octal. Unlike that
//! standard, it has no base-60 numbers, and it keeps a date as text.

use base64::Engine;

use super::{Number, Text, Value};

/// Returns the value of an unquoted scalar, or None for `.inf` and `.nan`, which have no JSON form.
pub fn plain(text: &str) -> Option<Value> {
    let value = match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Value::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Value::Bool(false)
        }
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        ".nan" | ".NaN" | ".NAN" => return None,
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            Value::String(text.into())
        }
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => return None,
        _ => match number(text) {
            Some(number) => Value::Number(number),
            None => Value::String(text.into()),
        },
    };
    Some(value)
}

/// Returns the value of a scalar under a `!!` tag, or None if it does not fit the tag.
pub fn tagged(tag: &str, text: &str) -> Option<Value> {
    match tag {
        "binary" => {
            let bytes = base64::engine::general_purpose::STANDARD
                .decode(text.replace(['\n', '\r'], ""))
                .ok()?;
            Some(Value::String(Text::from_utf8_lossy(&bytes)))
        }
        "null" | "bool" | "int" | "float" => plain(text).filter(|value| match value {
            Value::Null => tag == "null",
            Value::Bool(_) => tag == "bool",
            Value::Number(_) => {
                tag == "float" || (tag == "int" && integer(&text.replace('_', "")).is_some())
            }
            _ => false,
        }),
        "timestamp" if !is_timestamp(text) => None,
        _ => Some(Value::String(text.into())),
    }
}

/// A date, which a time may follow: `2001-12-14`, `2001-12-14 21:59:43.1` or
/// `2001-12-14T21:59:43-05:00`.
///
/// Mirrors `parseTimestamp` in go-yaml, which allows one digit for all but the year.
fn is_timestamp(text: &str) -> bool {
    let Some((date, rest)) = text.split_once(['T', 't', ' ']) else {
        return is_date(text);
    };
    if !is_date(date) {
        return false;
    }
    if text[date.len()..].starts_with(' ') {
        return is_time_of_day(rest.trim_start_matches(' '));
    }
    if let Some(time) = rest.strip_suffix('Z') {
        return is_time_of_day(time);
    }
    let Some((time, offset)) = rest.split_once(['+', '-']) else {
        return false;
    };
    is_time_of_day(time)
        && offset.len() == 5
        && matches!(small_numbers(offset, ':')[..], [0..=24, 0..=60])
}

fn is_date(text: &str) -> bool {
    let Some((year, rest)) = text.split_once('-').filter(|(year, _)| year.len() == 4) else {
        return false;
    };
    match (year.parse(), &small_numbers(rest, '-')[..]) {
        (Ok(number), &[month, day]) if is_digits(year) => {
            jiff::civil::Date::new(number, month, day).is_ok()
        }
        _ => false,
    }
}

fn is_time_of_day(text: &str) -> bool {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    is_digits(fraction) && matches!(small_numbers(whole, ':')[..], [0..=23, 0..=59, 0..=59])
}

/// Returns the numbers between the separators. The result is empty unless each has one or two
/// digits.
fn small_numbers(text: &str, separator: char) -> Vec<i8> {
    let mut numbers = Vec::new();
    for digits in text.split(separator) {
        match digits.parse() {
            Ok(number) if digits.len() <= 2 && is_digits(digits) => numbers.push(number),
            _ => return Vec::new(),
        }
    }
    numbers
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Turns a key into the string that it becomes in JSON. So `on` is `"true"` and `0x10` is `"16"`.
pub fn key(value: Value) -> Option<Text> {
    match value {
        Value::String(text) => Some(text),
        Value::Bool(flag) => Some(flag.to_string().into()),
        Value::Number(Number::Float(float)) => Some((float as f32).to_string().into()),
        Value::Number(whole) => Some(whole.to_string().into()),
        Value::Null | Value::List(_) | Value::Map(_) => None,
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Number> {
    let digits = if text.starts_with('.') {
        text.into()
    } else {
        text.replace('_', "")
    };
    if let Some(whole) = integer(&digits) {
        return Some(whole);
    }
    // Rust would also read `inf` and `nan` as floats.
    if !digits
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte))
    {
        return None;
    }
    Number::from_f64(digits.parse().ok()?)
}

fn integer(text: &str) -> Option<Number> {
    let digits = unsigned(text);
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => (16, rest),
        Some(("0o" | "0O", rest)) => (8, rest),
        Some(("0b" | "0B", rest)) => (2, rest),
        _ if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    // Rust would read a second sign here.
    if digits.starts_with('+') {
        return None;
    }
    let mut whole = i128::from(u64::from_str_radix(digits, radix).ok()?);
    if text.starts_with('-') {
        whole = -whole;
    }
    Number::from_i128(whole)
}
