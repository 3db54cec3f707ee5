//! The simple JSON paths of selectable fields and of a CEL rule's `fieldPath`: `.spec.a`, `.spec['a.b']`.

use std::fmt;

use super::Schema;
use crdvet_base::wording::{closest, code};
use crdvet_yaml::Pointer;

#[derive(Debug, PartialEq, Eq)]
pub enum PathError {
    Malformed(&'static str),
    NoSuchField {
        name: String,
        suggestion: Option<String>,
    },
}

impl fmt::Display for PathError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(why) => out.write_str(why),
            Self::NoSuchField { name, .. } => {
                write!(out, "the schema has no field {} there", code(name))
            }
        }
    }
}

impl<'a> Schema<'a> {
    /// The keys that a path names, and the schema at its end, unless a map there has none for its values.
    pub fn resolve(
        &self,
        path: &str,
        allow_brackets: bool,
    ) -> Result<(Pointer, Option<&Schema<'a>>), PathError> {
        let (mut keys, mut current, mut rest) = (Pointer::default(), Some(self), path);
        while !rest.is_empty() {
            let name;
            (name, rest) = next_name(rest, allow_brackets).map_err(PathError::Malformed)?;
            current = match current {
                Some(map) if map.properties.is_empty() && map.has_additional() => map.values(),
                _ => Some(
                    current
                        .and_then(|object| object.property(&name))
                        .ok_or_else(|| PathError::NoSuchField {
                            suggestion: current
                                .and_then(|object| closest(&name, object.property_names()))
                                .map(str::to_owned),
                            name: name.clone(),
                        })?,
                ),
            };
            keys.push(&*name);
        }
        Ok((keys, current))
    }
}

fn next_name(path: &str, allow_brackets: bool) -> Result<(String, &str), &'static str> {
    if let Some(rest) = path.strip_prefix('.') {
        let (name, rest) = token(rest).ok_or("it ends in a dot")?;
        return Ok((name.to_owned(), rest));
    }
    let rest = path
        .strip_prefix('[')
        .ok_or("each name needs a `.` before it")?;
    if !allow_brackets {
        return Err("brackets are not allowed here");
    }
    let quoted = token(rest).and_then(|(quoted, rest)| {
        Some((
            quoted.strip_prefix('\'')?.strip_suffix('\'')?,
            rest.strip_prefix(']')?,
        ))
    });
    let (quoted, rest) =
        quoted.ok_or("brackets may hold only a name in single quotes, and no index")?;
    let mut name = String::new();
    let mut characters = quoted.chars();
    while let Some(character) = characters.next() {
        let escaped = |letter| {
            "abfnrtv'\\"
                .chars()
                .zip("\x07\x08\x0c\n\r\t\x0b'\\".chars())
                .find(|&(known, _)| known == letter)
        };
        name.push(match character {
            '\\' => {
                characters
                    .next()
                    .and_then(escaped)
                    .ok_or("it holds an unknown escape")?
                    .1
            }
            plain => plain,
        });
    }
    Ok((name, rest))
}

/// A quoted string, a lone delimiter, or all up to the next delimiter.
fn token(text: &str) -> Option<(&str, &str)> {
    let end = if text.starts_with('\'') {
        text.match_indices('\'')
            .skip(1)
            .find(|&(at, _)| !text[..at].ends_with('\\'))
            .map(|(at, _)| at + 1)
    } else {
        text.find(['.', '[', ']']).map(|at| at.max(1))
    };
    (!text.is_empty()).then(|| text.split_at(end.unwrap_or(text.len())))
}
