//! How a property's name is spelt in CEL.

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

const ESCAPES: [(&str, &str); 4] = [
    ("__", "__underscores__"),
    (".", "__dot__"),
    ("-", "__dash__"),
    ("/", "__slash__"),
];

pub(super) fn is_reserved(word: &str) -> bool {
    RESERVED.contains(&word)
}

/// The CEL spelling of a property's name, unless it has none.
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

/// The property that a CEL name stands for.
pub(super) fn unescape(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte != b'_') {
        return name.into();
    }
    let inner = name
        .strip_prefix("__")
        .and_then(|rest| rest.strip_suffix("__"));
    if let Some(word) = inner.filter(|word| is_reserved(word)) {
        return word.into();
    }
    let (mut plain, mut rest) = (String::new(), name);
    while let Some(first) = rest.chars().next() {
        let (text, length) = match ESCAPES
            .iter()
            .find(|(_, spelling)| rest.starts_with(spelling))
        {
            Some((text, spelling)) => (*text, spelling.len()),
            None => (&rest[..first.len_utf8()], first.len_utf8()),
        };
        plain.push_str(text);
        rest = &rest[length..];
    }
    plain.into()
}
