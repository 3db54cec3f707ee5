//! Conversions between types, and the few messages that an expression can build.

use super::time::NANOS_PER_SECOND;
use super::{Args, EvalResult, Library, Timestamp};
use crate::cost::Price;
use crate::error::EvalError;
use crate::types::Type;
use crate::value::{Map, Value};
use crdvet_base::gostd::time::parse_duration;

pub fn declare(library: &mut Library) {
    for ty in [
        "bool",
        "int",
        "uint",
        "double",
        "string",
        "bytes",
        "duration",
        "timestamp",
    ] {
        library.add(&format!("{ty}({ty}) {ty}"), Price::Unit, |args| {
            Ok(args.take(0))
        });
    }
    library.add("dyn(A) dyn", Price::Dyn, |args| Ok(args.take(0)));
    library.add("type(A) type<A>", Price::Unit, |args| {
        Ok(Value::Type(args.get(0).outer_type().runtime_name()))
    });
    library.add("bool(string) bool", Price::Unit, |args| {
        match args.text(0)? {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true.into()),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false.into()),
            _ => Err(args.conversion_error("a bool")),
        }
    });
    for from in ["uint", "double", "string", "duration", "timestamp"] {
        library.add(&format!("int({from}) int"), Price::Unit, to_int);
    }
    for from in ["int", "double", "string"] {
        library.add(&format!("uint({from}) uint"), Price::Unit, to_uint);
    }
    for from in ["int", "uint", "string"] {
        library.add(&format!("double({from}) double"), Price::Unit, to_double);
    }
    for from in [
        "bool",
        "int",
        "uint",
        "double",
        "bytes",
        "duration",
        "timestamp",
    ] {
        let price = if from == "bytes" {
            Price::FromBytes
        } else {
            Price::Unit
        };
        library.add(&format!("string({from}) string"), price, |args| {
            to_text(args.get(0)).map(Value::from)
        });
    }
    library.add("bytes(string) bytes", Price::ToBytes, |args| {
        Ok(Value::Bytes(args.text(0)?.as_bytes().into()))
    });
    library.add("duration(string) duration", Price::Unit, |args| {
        parse_duration(args.text(0)?)
            .map(Value::Duration)
            .ok_or_else(|| args.conversion_error("a duration"))
    });
    // The server declares this one, and has no code behind it.
    library.add("duration(int) duration", Price::Unit, |args| {
        Err(args.conversion_error("a duration"))
    });
    library.add("timestamp(string) timestamp", Price::Unit, |args| {
        let time = Timestamp::parse(args.text(0)?).and_then(Timestamp::in_range);
        time.map(Value::from)
            .ok_or_else(|| args.conversion_error("a timestamp"))
    });
    library.add("timestamp(int) timestamp", Price::Unit, |args| {
        let time = Timestamp::utc(i128::from(args.int(0)?) * NANOS_PER_SECOND).in_range();
        time.map(Value::from)
            .ok_or_else(|| args.conversion_error("a timestamp"))
    });
}

fn to_int(args: &mut Args) -> EvalResult {
    let value = args.get(0);
    match whole_number(value).map(i64::try_from) {
        // The server's test for a double leaves out both ends of the range.
        Some(Ok(i64::MIN)) if matches!(value, Value::Double(_)) => {
            Err(args.conversion_error("an int"))
        }
        Some(Ok(number)) => Ok(Value::Int(number)),
        _ => Err(args.conversion_error("an int")),
    }
}

fn to_uint(args: &mut Args) -> EvalResult {
    let value = args.get(0);
    let has_sign = match value {
        Value::String(text) => text.starts_with(['+', '-']),
        Value::Double(number) => *number < 0.0,
        _ => false,
    };
    match whole_number(value).map(u64::try_from) {
        Some(Ok(number)) if !has_sign => Ok(Value::Uint(number)),
        _ => Err(args.conversion_error("a uint")),
    }
}

fn whole_number(value: &Value) -> Option<i128> {
    match value {
        Value::Double(number) => Value::Double(number.trunc()).as_whole_number(),
        Value::String(text) => text.parse().ok(),
        Value::Duration(nanos) => Some((*nanos).into()),
        Value::Timestamp(time) => Some(time.nanos.div_euclid(NANOS_PER_SECOND)),
        _ => value.as_whole_number(),
    }
}

fn to_double(args: &mut Args) -> EvalResult {
    let number = match args.get(0) {
        // Go reads `Inf` and `NaN`, but fails on digits that are too large for a double.
        Value::String(text) => text
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite() || text.ends_with(char::is_alphabetic)),
        other => other.as_whole_number().map(|number| number as f64),
    };
    number
        .map(Value::Double)
        .ok_or_else(|| args.conversion_error("a double"))
}

/// What `string(value)` gives.
pub fn to_text(value: &Value) -> Result<String, EvalError> {
    Ok(match value {
        Value::Bool(_) | Value::Int(_) | Value::Uint(_) => value.to_string(),
        Value::Double(number) => shortest(*number),
        Value::String(text) => text.to_string(),
        Value::Bytes(bytes) => str::from_utf8(bytes)
            .map_err(|_| EvalError::new("the bytes are not UTF-8"))?
            .into(),
        Value::Duration(nanos) => {
            format!(
                "{}s",
                (nanos / 1_000_000_000) as f64 + (nanos % 1_000_000_000) as f64 / 1e9
            )
        }
        Value::Timestamp(time) => time.to_rfc3339()?,
        Value::Type(name) => (*name).into(),
        _ => {
            return Err(EvalError::new(format!(
                "{value} cannot be written as a string"
            )));
        }
    })
}

/// Writes a double as Go's `%g` does.
fn shortest(number: f64) -> String {
    if number.is_nan() {
        return "NaN".into();
    }
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.into();
    }
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        -4..=5 => number.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

fn empty_message(name: &str) -> Option<Value> {
    Some(match name.strip_prefix("google.protobuf.")? {
        "Duration" => Value::Duration(0),
        "Timestamp" => Timestamp::utc(0).into(),
        "BoolValue" => false.into(),
        "Int32Value" | "Int64Value" => 0_i64.into(),
        "UInt32Value" | "UInt64Value" => 0_u64.into(),
        "FloatValue" | "DoubleValue" => 0.0.into(),
        "StringValue" => "".into(),
        "BytesValue" => Value::Bytes([].into()),
        _ => return None,
    })
}

pub fn message_type(name: &str) -> Option<Type> {
    empty_message(name).map(|empty| empty.outer_type())
}

pub fn build_message(name: &str, fields: &Map) -> EvalResult {
    let part = |field: &str| {
        fields
            .get(&field.into())
            .and_then(Value::as_whole_number)
            .unwrap_or(0)
    };
    let nanos = part("seconds")
        .saturating_mul(NANOS_PER_SECOND)
        .saturating_add(part("nanos"));
    let built = empty_message(name).and_then(|empty| match empty {
        Value::Duration(_) => i64::try_from(nanos).ok().map(Value::Duration),
        Value::Timestamp(_) => Timestamp::utc(nanos).in_range().map(Value::from),
        _ => Some(fields.get(&"value".into()).cloned().unwrap_or(empty)),
    });
    built.ok_or_else(|| EvalError::new(format!("the fields are out of range for `{name}`")))
}
