//! Conversions between types, and the few messages that an expression can build.

use super::time::NANOS_PER_SECOND;
use super::{Args, Library, Outcome, Timestamp};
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
            _ => Err(args.is_not("a bool")),
        }
    });
    for from in ["uint", "double", "string", "duration", "timestamp"] {
        library.add(&format!("int({from}) int"), Price::Unit, |args| {
            let number = whole_number(args.get(0)).and_then(|number| i64::try_from(number).ok());
            let is_edge = matches!(args.get(0), Value::Double(_)) && number == Some(i64::MIN);
            number
                .filter(|_| !is_edge)
                .map(Value::Int)
                .ok_or_else(|| args.is_not("an int"))
        });
    }
    for from in ["int", "double", "string"] {
        library.add(&format!("uint({from}) uint"), Price::Unit, |args| {
            let is_signed = args.text(0).is_ok_and(|text| text.starts_with(['+', '-']))
                || args.double(0).is_ok_and(|number| number < 0.0);
            let number = whole_number(args.get(0)).and_then(|number| u64::try_from(number).ok());
            number
                .filter(|_| !is_signed)
                .map(Value::Uint)
                .ok_or_else(|| args.is_not("a uint"))
        });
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
            .ok_or_else(|| args.is_not("a duration"))
    });
    // The server declares this one, and has no code behind it.
    library.add("duration(int) duration", Price::Unit, |args| {
        Err(args.is_not("a duration"))
    });
    library.add("timestamp(string) timestamp", Price::Unit, |args| {
        let time = Timestamp::parse(args.text(0)?).and_then(Timestamp::in_range);
        time.map(Value::from)
            .ok_or_else(|| args.is_not("a timestamp"))
    });
    library.add("timestamp(int) timestamp", Price::Unit, |args| {
        let time = Timestamp::utc(i128::from(args.int(0)?) * NANOS_PER_SECOND).in_range();
        time.map(Value::from)
            .ok_or_else(|| args.is_not("a timestamp"))
    });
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

fn to_double(args: &mut Args) -> Outcome {
    let number = match args.get(0) {
        // A word may be infinite, and digits may not.
        Value::String(text) => text
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite() || text.ends_with(char::is_alphabetic)),
        other => other.as_whole_number().map(|number| number as f64),
    };
    number
        .map(Value::Double)
        .ok_or_else(|| args.is_not("a double"))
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

/// Go's `%g`.
fn shortest(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((_, -4..=5)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if number.is_nan() => "NaN".into(),
        None => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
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

pub fn build_message(name: &str, fields: &Map) -> Outcome {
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
