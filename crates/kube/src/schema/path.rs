//! Follows the simple JSON paths of selectable fields and of a CEL rule's `fieldPath` through a
//! schema.
//!
//! A path is a series of names, each written as `.name` or as `['name']`. This mirrors
//! `ValidFieldPath` in apiextensions-apiserver.

use std::fmt;

use super::Schema;
use crdvet_base::wording::{closest, code};
use crdvet_yaml::Pointer;

/// Why a path names no field of the schema.
#[derive(Debug, PartialEq, Eq)]
pub enum PathError {
    /// The path is not well formed, for this reason.
    Malformed(&'static str),
    NoSuchField {
        name: String,
        /// The property that `name` is likely a misspelling of.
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
    /// Returns the keys that the path names, and the schema of the field at its end.
    ///
    /// That schema is `None` if the path ends in a map whose `additionalProperties` is only `true`
    /// or `false`.
    pub fn resolve(
        &self,
        path: &str,
        allow_brackets: bool,
    ) -> Result<(Pointer, Option<&Schema<'a>>), PathError> {
        let mut keys = Pointer::default();
        let mut current = Some(self);
        let mut rest = path;
        while !rest.is_empty() {
            let name = take_name(&mut rest, allow_brackets).map_err(PathError::Malformed)?;
            keys.push(&*name);
            let Some(parent) = current else {
                return Err(PathError::NoSuchField {
                    name,
                    suggestion: None,
                });
            };
            current = parent.resolve_name(name)?;
        }
        Ok((keys, current))
    }

    /// Takes one step of a path. A map has every key, and any other object only its properties.
    fn resolve_name(&self, name: String) -> Result<Option<&Schema<'a>>, PathError> {
        let is_map = self.properties.is_empty() && self.has_additional();
        if is_map {
            return Ok(self.values());
        }
        if let Some(property) = self.property(&name) {
            return Ok(Some(property));
        }
        let suggestion = closest(&name, self.property_names()).map(str::to_owned);
        Err(PathError::NoSuchField { name, suggestion })
    }
}

/// Removes `.name` or `['name']` from the start of the path, and returns the name.
fn take_name(path: &mut &str, allow_brackets: bool) -> Result<String, &'static str> {
    if let Some(after_dot) = path.strip_prefix('.') {
        if after_dot.is_empty() {
            return Err("it ends in a dot");
        }
        let (name, rest) = after_dot.split_at(token_length(after_dot));
        *path = rest;
        return Ok(name.to_owned());
    }
    let Some(after_bracket) = path.strip_prefix('[') else {
        return Err("each name needs a `.` before it");
    };
    if !allow_brackets {
        return Err("brackets are not allowed here");
    }
    let (token, rest) = after_bracket.split_at(token_length(after_bracket));
    let (Some(quoted), Some(rest)) = (strip_quotes(token), rest.strip_prefix(']')) else {
        return Err("brackets may hold only a name in single quotes, and no index");
    };
    *path = rest;
    unescape(quoted).ok_or("it holds an unknown escape")
}

/// Returns the length of the first token: a quoted string, a lone delimiter, or all up to the next
/// delimiter.
fn token_length(text: &str) -> usize {
    if text.starts_with('\'') {
        for (position, _) in text.match_indices('\'').skip(1) {
            let is_escaped = text[..position].ends_with('\\');
            if !is_escaped {
                return position + 1;
            }
        }
        return text.len();
    }
    match text.find(['.', '[', ']']) {
        Some(0) => 1,
        Some(delimiter) => delimiter,
        None => text.len(),
    }
}

fn strip_quotes(token: &str) -> Option<&str> {
    token.strip_prefix('\'')?.strip_suffix('\'')
}

/// Replaces each backslash escape with its character. Returns `None` if the server knows no such
/// escape.
fn unescape(quoted: &str) -> Option<String> {
    let mut name = String::new();
    let mut characters = quoted.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            name.push(character);
            continue;
        }
        name.push(match characters.next()? {
            'a' => '\x07',
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            '\'' => '\'',
            '\\' => '\\',
            _ => return None,
        });
    }
    Some(name)
}
