//! Functions on strings, and patterns. Positions count characters.

use super::interpolate::interpolate;
use super::{Args, Body, Library, Offer, Outcome};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::kube::Feature;
use crdvet_base::limits::CEL_STRING_BYTES;

pub fn declare(library: &mut Library) {
    let matches =
        Body::Pattern(|pattern, text, _, steps| pattern.matches(text, steps).map(Value::from));
    library.add_body("string.matches(string) bool", Price::Matches, matches);
    library.add("string.contains(string) bool", Price::Contains, |args| {
        Ok(args.text(0)?.contains(args.text(1)?).into())
    });
    library.add("string.startsWith(string) bool", Price::Affix, |args| {
        Ok(args.text(0)?.starts_with(args.text(1)?).into())
    });
    library.add("string.endsWith(string) bool", Price::Affix, |args| {
        Ok(args.text(0)?.ends_with(args.text(1)?).into())
    });
    library.offer = Offer::Since(Feature::GlobalMatches);
    library.add_body(
        "matches(string, string) bool",
        Price::GlobalMatches,
        matches,
    );

    library.offer = Offer::Kubernetes;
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
            |args| index_of(args, false),
        );
        library.add(
            &format!("string.lastIndexOf(string{extra}) int"),
            Price::Traverse,
            |args| index_of(args, true),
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
        library.add_body(
            &format!("string.findAll(string{extra}) list<string>"),
            Price::Find,
            Body::Pattern(|pattern, text, args, steps| {
                pattern.find(text, limit(args, 2), steps).map(Value::list)
            }),
        );
    }
    let find =
        Body::Pattern(|pattern, text, _, steps| Ok(pattern.find(text, 1, steps)?.concat().into()));
    library.add_body("string.find(string) string", Price::Find, find);
    library.add("list<string>.join() string", Price::Join, join);
    library.add("list<string>.join(string) string", Price::Join, join);

    library.offer = Offer::Since(Feature::StringFormatting);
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

/// The byte at which a character starts. The end of the text counts as one.
fn offset(text: &str, position: i64) -> Result<usize, EvalError> {
    let mut starts = text
        .char_indices()
        .map(|(start, _)| start)
        .chain([text.len()]);
    usize::try_from(position)
        .ok()
        .and_then(|position| starts.nth(position))
        .ok_or_else(|| {
            EvalError::new(format!(
                "position {position} is outside a string of {} characters",
                text.chars().count()
            ))
        })
}

/// A count of pieces, where a negative one means all.
fn limit(args: &Args, index: usize) -> usize {
    args.extra_int(index)
        .and_then(|count| usize::try_from(count).ok())
        .unwrap_or(usize::MAX)
}

fn index_of(args: &Args, is_last: bool) -> Outcome {
    let (text, part, from) = (args.text(0)?, args.text(1)?, args.extra_int(2));
    let length = args.get(0).size().cast_signed();
    if part.is_empty() {
        return Ok(from.unwrap_or(if is_last { length } else { 0 }).into());
    }
    let found = match from {
        Some(from) if from >= length => None,
        None if is_last => text.rfind(part),
        Some(from) if is_last => {
            text[..text.floor_char_boundary(offset(text, from)? + part.len())].rfind(part)
        }
        _ => {
            let start = offset(text, from.unwrap_or(0))?;
            text[start..].find(part).map(|found| start + found)
        }
    };
    Ok(found
        .map_or(-1, |found| text[..found].chars().count() as i64)
        .into())
}

fn substring(args: &mut Args) -> Outcome {
    let text = args.text(0)?;
    let (start, end) = (
        offset(text, args.int(1)?)?,
        args.extra_int(2)
            .map_or(Ok(text.len()), |end| offset(text, end))?,
    );
    text.get(start..end)
        .map(Value::from)
        .ok_or_else(|| EvalError::new("the substring ends before it starts"))
}

fn replace(args: &mut Args) -> Outcome {
    let (text, old, new, limit) = (args.text(0)?, args.text(1)?, args.text(2)?, limit(args, 3));
    check_length(
        text.matches(old)
            .take(limit)
            .count()
            .saturating_mul(new.len()),
    )?;
    Ok(text.replacen(old, new, limit).into())
}

fn split(args: &mut Args) -> Outcome {
    let (text, separator, limit) = (args.text(0)?, args.text(1)?, limit(args, 2));
    if !separator.is_empty() {
        return Ok(Value::list(text.splitn(limit, separator)));
    }
    let piece = |(count, (start, character)): (usize, (usize, char))| {
        if count + 1 == limit {
            &text[start..]
        } else {
            &text[start..start + character.len_utf8()]
        }
    };
    Ok(Value::list(
        text.char_indices().take(limit).enumerate().map(piece),
    ))
}

fn join(args: &mut Args) -> Outcome {
    let (mut joined, separator) = (String::new(), args.text(1).unwrap_or_default());
    for (index, item) in args.items(0)?.iter().enumerate() {
        let Value::String(text) = item else {
            return Err(EvalError::new(format!("`join` does not accept {item}")));
        };
        joined.extend([if index == 0 { "" } else { separator }, text]);
        check_length(joined.len())?;
    }
    Ok(joined.into())
}

pub fn quote(text: &str) -> String {
    const SPECIAL: &str = "\x07\x08\x0c\n\r\t\x0b\\\"";
    const LETTERS: &[u8] = b"abfnrtv\\\"";
    let mut quoted = String::from('"');
    for character in text.chars() {
        match SPECIAL.find(character).and_then(|index| LETTERS.get(index)) {
            Some(&letter) => quoted.extend(['\\', letter.into()]),
            None => quoted.push(character),
        }
    }
    quoted + "\""
}
