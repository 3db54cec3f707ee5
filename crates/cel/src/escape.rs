//! Converts between a property's name and its spelling in CEL.
//!
//! A property may have a name that is no CEL identifier. Kubernetes lets a rule reach it by an
//! escaped name: `max-size` is `max__dash__size`, and the keyword `if` is `__if__`.

use std::borrow::Cow;

const RESERVED: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

/// Each text that must be escaped, with its spelling. `__` comes first because the other spellings
/// contain it.
const ESCAPES: [(&str, &str); 4] = [
    ("__", "__underscores__"),
    (".", "__dot__"),
    ("-", "__dash__"),
    ("/", "__slash__"),
];

pub fn is_reserved(word: &str) -> bool {
    RESERVED.contains(&word)
}

/// Returns the CEL spelling of a property's name, or `None` if no rule can name the property.
pub fn escape(name: &str) -> Option<Cow<'_, str>> {
    let is_spellable = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-/".contains(&byte);
    if name.as_bytes().first()?.is_ascii_digit() || !name.bytes().all(is_spellable) {
        return None;
    }
    if is_reserved(name) {
        return Some(format!("__{name}__").into());
    }
    let mut escaped = Cow::Borrowed(name);
    for (plain, spelling) in ESCAPES {
        if escaped.contains(plain) {
            escaped = escaped.replace(plain, spelling).into();
        }
    }
    Some(escaped)
}

/// Returns the name of the property that a CEL name stands for.
pub(crate) fn unescape(name: &str) -> Cow<'_, str> {
    // This runs for each field that a rule reads, and few names have an escape.
    if name.bytes().all(|byte| byte != b'_') {
        return name.into();
    }
    if let Some(rest) = name.strip_prefix("__")
        && let Some(word) = rest.strip_suffix("__")
        && is_reserved(word)
    {
        return word.into();
    }

    let mut unescaped = String::new();
    let mut rest = name;
    while let Some(first) = rest.chars().next() {
        let escape = ESCAPES
            .iter()
            .find(|(_, spelling)| rest.starts_with(spelling));
        if let Some((plain, spelling)) = escape {
            unescaped.push_str(plain);
            rest = &rest[spelling.len()..];
        } else {
            unescaped.push(first);
            rest = &rest[first.len_utf8()..];
        }
    }
    unescaped.into()
}
