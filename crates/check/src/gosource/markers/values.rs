//! Reads the value or the arguments of a marker, as `Argument.Parse` does.
//!
//! Each function returns None for text that controller-gen rejects, and for the few spellings that
//! its scanner reads in a surprising way. A caller then says nothing of the value.

use std::collections::HashSet;

use super::ParsedMarker;
use crate::gosource::span::{pieces, tokens, unquote};
use crdvet_base::limits::NESTING;
use crdvet_yaml::{Map, Node, Number, Value};

impl ParsedMarker<'_> {
    /// Returns `true` for a flag, an object for a marker that has arguments, and else the value.
    pub fn read_value(&self) -> Option<Node> {
        if self.definition.has_arguments() {
            return self.read_arguments();
        }
        match self.definition.parameters.first() {
            Some(parameter) if !self.value.is_empty() => read_as(parameter.ty, self.value, 0),
            None if self.value.is_empty() => Some(Value::Bool(true).into()),
            _ => None,
        }
    }

    fn read_arguments(&self) -> Option<Node> {
        let parameters = &self.definition.parameters;
        let mut arguments = Map::default();
        for (name, written) in self.written_arguments()? {
            let parameter = parameters.iter().find(|known| known.name == name)?;
            arguments.insert(name, read_as(parameter.ty, written, 0)?);
        }
        let is_complete = parameters
            .iter()
            .all(|parameter| parameter.is_optional || arguments.get(parameter.name).is_some());
        is_complete.then(|| Value::Map(arguments).into())
    }

    /// Returns the name and the text of each argument.
    pub fn written_arguments(&self) -> Option<Vec<(&str, &str)>> {
        let mut arguments = Vec::new();
        for argument in split(self.value, ',') {
            let (name, written) = argument.split_once('=')?;
            arguments.push((name.trim(), written.trim()));
        }
        Some(arguments)
    }
}

/// Whether two values are the same JSON. Unlike `==`, this takes `1.0` for `1`.
pub fn are_equal(one: &Node, other: &Node) -> bool {
    match (&one.value, &other.value) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::List(one), Value::List(other)) => {
            one.len() == other.len()
                && one
                    .iter()
                    .zip(other)
                    .all(|(one, other)| are_equal(one, other))
        }
        (Value::Map(one), Value::Map(other)) => {
            one.entries().len() == other.entries().len()
                && one.entries().iter().all(|entry| {
                    other
                        .get(&entry.key)
                        .is_some_and(|value| are_equal(&entry.value, value))
                })
        }
        _ => one == other,
    }
}

/// Whether two lists of scalars have the same values, in whatever order.
pub fn have_same_items(one: &Node, other: &Node) -> bool {
    let as_set = |list: &Node| -> HashSet<String> {
        let as_text = |item: &Node| match item.as_number() {
            Some(number) => number.as_f64().to_string(),
            None => item.to_string(),
        };
        list.items().iter().map(as_text).collect()
    };
    as_set(one) == as_set(other)
}

/// Splits at a separator that is in neither quotes nor braces. One may follow the last piece.
fn split(text: &str, separator: char) -> Vec<&str> {
    let ranges = pieces(text, &[separator]).into_iter();
    let mut parts: Vec<_> = ranges
        .filter_map(|range| text.get(range))
        .map(str::trim)
        .collect();
    if parts.last() == Some(&"") {
        parts.pop();
    }
    parts
}

/// `ty` is a type of the table, and `depth` the number of braces around the text.
fn read_as(ty: &str, text: &str, depth: usize) -> Option<Node> {
    if depth >= NESTING {
        return None;
    }
    let text = text.trim();
    if let Some(item_type) = ty.strip_prefix("[]") {
        let items = match between_braces(text) {
            Some(inner) => split(inner, ','),
            None => split(text, ';'),
        };
        return read_list(item_type, &items, depth);
    }
    match ty {
        "bool" => Some(Value::Bool(without_comment(text).parse().ok()?).into()),
        "int" => Some(without_comment(text).parse::<i64>().ok()?.into()),
        "number" => read_number(without_comment(text)),
        "string" => Some(read_string(text)?.as_str().into()),
        "any" => read_any(text, depth),
        "json" => read_json(text),
        _ => Some(text.into()),
    }
}

fn read_list(item_type: &str, items: &[&str], depth: usize) -> Option<Node> {
    let mut values = Vec::new();
    for item in items {
        values.push(read_as(item_type, item, depth + 1)?);
    }
    Some(Value::List(values).into())
}

fn between_braces(text: &str) -> Option<&str> {
    text.strip_prefix('{')?.strip_suffix('}')
}

/// The scanner skips a comment that follows a number, a boolean or a string in quotes.
fn without_comment(text: &str) -> &str {
    for (offset, token) in tokens(text) {
        if token == "/" && text[offset..].starts_with("//") {
            return text[..offset].trim_end();
        }
    }
    text
}

fn read_number(text: &str) -> Option<Node> {
    if !starts_as_number(text) {
        return None;
    }
    if let Ok(whole) = text.parse::<i64>() {
        return Some(whole.into());
    }
    Some(Value::Number(Number::from_f64(text.parse().ok()?)?).into())
}

fn starts_as_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let digits = unsigned.strip_prefix('.').unwrap_or(unsigned);
    digits.starts_with(|first: char| first.is_ascii_digit())
}

fn read_string(text: &str) -> Option<String> {
    if text.starts_with(['"', '`']) {
        let literal = without_comment(text);
        let (_, first) = tokens(literal).next()?;
        let is_closed = first.len() > 1 && first.get(..1) == first.get(first.len() - 1..);
        return (is_closed && first == literal && has_sound_escapes(first)).then(|| unquote(first));
    }
    let ends_early = text.contains([',', ';', ':', '}', '"', '`']);
    if text.is_empty() || ends_early || text.contains("//") || text.contains("/*") {
        return None;
    }
    Some(text.to_owned())
}

/// Go has no escape such as the `\d` of a pattern.
fn has_sound_escapes(literal: &str) -> bool {
    if literal.starts_with('`') {
        return true;
    }
    let mut characters = literal.chars();
    while let Some(character) = characters.next() {
        if character == '\\'
            && !characters
                .next()
                .is_some_and(|next| "abfnrtv\\\"xuU0123".contains(next))
        {
            return false;
        }
    }
    true
}

/// Follows `guessType`.
fn read_any(text: &str, depth: usize) -> Option<Node> {
    let items = pieces(text, &[';']);
    if items.len() > 1 {
        return read_uniform_list(&split(text, ';'), depth);
    }
    if let Some(inner) = between_braces(text) {
        return read_braces(inner, depth);
    }
    let plain = without_comment(text);
    if let Ok(flag) = plain.parse() {
        return Some(Value::Bool(flag).into());
    }
    if starts_as_number(plain) {
        return read_number(plain);
    }
    Some(read_string(text)?.as_str().into())
}

fn read_braces(inner: &str, depth: usize) -> Option<Node> {
    let items = split(inner, ',');
    if items
        .first()
        .is_some_and(|first| pieces(first, &[':']).len() == 1)
    {
        return read_uniform_list(&items, depth);
    }
    let mut map = Map::default();
    for item in items {
        let [key, value] = split(item, ':')[..] else {
            return None;
        };
        map.insert(&read_string(key)?, read_as("any", value, depth + 1)?);
    }
    Some(Value::Map(map).into())
}

/// The first item gives all others their type.
fn read_uniform_list(items: &[&str], depth: usize) -> Option<Node> {
    let list = read_list("any", items, depth)?;
    let mut types = list
        .items()
        .iter()
        .map(|item| std::mem::discriminant(&item.value));
    let first = types.next()?;
    types.all(|other| other == first).then_some(list)
}

/// `+default=ref(NAME)` is for other generators, and controller-gen reads it as no value.
fn read_json(text: &str) -> Option<Node> {
    if text.starts_with("ref(") {
        return Some(Value::Null.into());
    }
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
    let list = crdvet_yaml::parse(&format!("[{text}]")).documents.pop()?;
    list.root.items().first().cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(marker: &str) -> String {
        let value = ParsedMarker::parse(marker).unwrap().read_value();
        value.map_or("rejected".to_owned(), |value| value.to_string())
    }

    #[test]
    fn reads_each_spelling_of_a_value() {
        for (marker, json) in [
            (
                "+kubebuilder:validation:Enum=a b;\"c;d\";1",
                r#"["a b","c;d",1]"#,
            ),
            ("+kubebuilder:validation:Enum:={\"a\",b}", r#"["a","b"]"#),
            ("+kubebuilder:validation:Maximum=1.5 // at most", "1.5"),
            ("+kubebuilder:validation:Pattern='^a$'", r#""'^a$'""#),
            (
                "+kubebuilder:default={a: {1,2}, \"b\": true}",
                r#"{"a":[1,2],"b":true}"#,
            ),
            ("+kubebuilder:default={}", "{}"),
            ("+default={\"a\": \"on\"}", r#"{"a":"on"}"#),
            (
                "+kubebuilder:validation:XValidation:rule=`a,b`",
                r#"{"rule":"a,b"}"#,
            ),
            ("+kubebuilder:default=5m", "rejected"),
            ("+kubebuilder:validation:Pattern=^a{1,2}$", "rejected"),
            ("+kubebuilder:validation:Pattern=\"\\d\"", "rejected"),
            ("+kubebuilder:validation:XValidation:message=a", "rejected"),
            ("+kubebuilder:validation:MaxLength", "rejected"),
            ("+optional=true", "rejected"),
        ] {
            assert_eq!(read(marker), json, "{marker}");
        }
    }
}
