//! Functions on strings, and patterns. Positions count characters.

use super::interpolate::interpolate;
use super::{Args, Availability, EvalResult, Implementation, Library};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::kube::Feature;
use crdvet_base::limits::CEL_STRING_BYTES;

pub fn declare(library: &mut Library) {
    let matches = Implementation::Pattern(|pattern, text, _, steps| {
        pattern.matches(text, steps).map(Value::from)
    });
    library.add_with("string.matches(string) bool", Price::Matches, matches);
    library.add("string.contains(string) bool", Price::Contains, |args| {
        Ok(args.text(0)?.contains(args.text(1)?).into())
    });
    library.add("string.startsWith(string) bool", Price::Affix, |args| {
        Ok(args.text(0)?.starts_with(args.text(1)?).into())
    });
    library.add("string.endsWith(string) bool", Price::Affix, |args| {
        Ok(args.text(0)?.ends_with(args.text(1)?).into())
    });
    library.availability = Availability::Since(Feature::GlobalMatches);
    library.add_with(
        "matches(string, string) bool",
        Price::GlobalMatches,
        matches,
    );

    library.availability = Availability::Kubernetes;
    library.add("string.charAt(int) string", Price::Unit, |args| {
        let text = args.text(0)?;
        Ok(text[offset(text, args.int(1)?)?..]
            .chars()
            .take(1)
            .collect::<String>()
            .into())
    });
    library.add("string.lowerAscii() string", Price::Rewrite, |args| {
        Ok(args.text(0)?.to_ascii_lowercase().into())
    });
    library.add("string.upperAscii() string", Price::Rewrite, |args| {
        Ok(args.text(0)?.to_ascii_uppercase().into())
    });
    library.add("string.trim() string", Price::Rewrite, |args| {
        Ok(args.text(0)?.trim().into())
    });
    for extra in ["", ", int"] {
        library.add(
            &format!("string.indexOf(string{extra}) int"),
            Price::Traverse,
            index_of,
        );
        library.add(
            &format!("string.lastIndexOf(string{extra}) int"),
            Price::Traverse,
            last_index_of,
        );
        library.add(
            &format!("string.substring(int{extra}) string"),
            Price::Rewrite,
            substring,
        );
        library.add(
            &format!("string.replace(string, string{extra}) string"),
            Price::Replace,
            replace,
        );
        library.add(
            &format!("string.split(string{extra}) list<string>"),
            Price::Split,
            split,
        );
        library.add_with(
            &format!("string.findAll(string{extra}) list<string>"),
            Price::Find,
            Implementation::Pattern(|pattern, text, args, steps| {
                pattern.find(text, limit(args, 2), steps).map(Value::list)
            }),
        );
    }
    let find = Implementation::Pattern(|pattern, text, _, steps| {
        Ok(pattern.find(text, 1, steps)?.concat().into())
    });
    library.add_with("string.find(string) string", Price::Find, find);
    library.add("list<string>.join() string", Price::Join, join);
    library.add("list<string>.join(string) string", Price::Join, join);

    library.availability = Availability::Since(Feature::StringFormatting);
    library.add("string.format(list<dyn>) string", Price::Scan, |args| {
        interpolate(args.text(0)?, args.items(1)?)
    });
    library.add("strings.quote(string) string", Price::Quote, |args| {
        Ok(quote(args.text(0)?).into())
    });
}

pub fn check_length(bytes: usize) -> Result<(), EvalError> {
    if bytes > CEL_STRING_BYTES {
        Err(EvalError::TooCostly)
    } else {
        Ok(())
    }
}

/// Returns the byte at which the character at a position starts. The end of the text counts as a
/// position.
fn offset(text: &str, position: i64) -> Result<usize, EvalError> {
    let mut starts = text
        .char_indices()
        .map(|(start, _)| start)
        .chain([text.len()]);
    if let Ok(index) = usize::try_from(position)
        && let Some(start) = starts.nth(index)
    {
        return Ok(start);
    }
    let length = text.chars().count();
    Err(EvalError::new(format!(
        "position {position} is outside a string of {length} characters"
    )))
}

/// Reads an argument that limits the number of pieces. If it is absent or negative, there is no
/// limit.
fn limit(args: &Args, index: usize) -> usize {
    args.optional_int(index)
        .and_then(|count| usize::try_from(count).ok())
        .unwrap_or(usize::MAX)
}

fn index_of(args: &mut Args) -> EvalResult {
    let text = args.text(0)?;
    let part = args.text(1)?;
    let from = args.optional_int(2).unwrap_or(0);
    if part.is_empty() {
        return Ok(Value::Int(from));
    }
    if from >= args.get(0).size().cast_signed() {
        return Ok(Value::Int(-1));
    }
    let start = offset(text, from)?;
    Ok(position_of(
        text,
        text[start..].find(part).map(|found| start + found),
    ))
}

fn last_index_of(args: &mut Args) -> EvalResult {
    let text = args.text(0)?;
    let part = args.text(1)?;
    let from = args.optional_int(2);
    let length = args.get(0).size().cast_signed();
    if part.is_empty() {
        return Ok(Value::Int(from.unwrap_or(length)));
    }
    let end = match from {
        Some(from) if from >= length => return Ok(Value::Int(-1)),
        Some(from) => text.floor_char_boundary(offset(text, from)? + part.len()),
        None => text.len(),
    };
    Ok(position_of(text, text[..end].rfind(part)))
}

/// Turns the byte at which something was found into a count of characters, or into -1.
fn position_of(text: &str, found: Option<usize>) -> Value {
    Value::Int(found.map_or(-1, |found| text[..found].chars().count() as i64))
}

fn substring(args: &mut Args) -> EvalResult {
    let text = args.text(0)?;
    let start = offset(text, args.int(1)?)?;
    let end = match args.optional_int(2) {
        Some(end) => offset(text, end)?,
        None => text.len(),
    };
    text.get(start..end)
        .map(Value::from)
        .ok_or_else(|| EvalError::new("the substring ends before it starts"))
}

fn replace(args: &mut Args) -> EvalResult {
    let text = args.text(0)?;
    let old = args.text(1)?;
    let new = args.text(2)?;
    let limit = limit(args, 3);
    let replacements = text.matches(old).take(limit).count();
    check_length(replacements.saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, limit).into())
}

fn split(args: &mut Args) -> EvalResult {
    let text = args.text(0)?;
    let separator = args.text(1)?;
    let limit = limit(args, 2);
    if !separator.is_empty() {
        return Ok(Value::list(text.splitn(limit, separator)));
    }
    // With an empty separator, Go gives each character, and no empty piece at either end as Rust
    // does.
    let mut pieces = Vec::new();
    for (start, character) in text.char_indices().take(limit) {
        let is_last = pieces.len() + 1 == limit;
        let end = if is_last {
            text.len()
        } else {
            start + character.len_utf8()
        };
        pieces.push(&text[start..end]);
    }
    Ok(Value::list(pieces))
}

fn join(args: &mut Args) -> EvalResult {
    let separator = args.text(1).unwrap_or_default();
    let mut joined = String::new();
    for (index, item) in args.items(0)?.iter().enumerate() {
        let Value::String(text) = item else {
            return Err(EvalError::new(format!("`join` does not accept {item}")));
        };
        if index > 0 {
            joined.push_str(separator);
        }
        joined.push_str(text);
        check_length(joined.len())?;
    }
    Ok(joined.into())
}

pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '\x07' => quoted.push_str("\\a"),
            '\x08' => quoted.push_str("\\b"),
            '\x0c' => quoted.push_str("\\f"),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            '\x0b' => quoted.push_str("\\v"),
            '\\' | '"' => quoted.extend(['\\', character]),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
