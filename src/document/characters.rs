//! Characters and escapes that YAML 1.2 takes and Kubernetes' reader does not.

use granit_parser::ScalarStyle;

use super::{Cause, SyntaxError};

const UNICODE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// Whether the text has anything but printable ASCII and line ends. Most files do not, and skip the rest.
pub fn has_unusual(text: &str) -> bool {
    let unusual =
        |byte: u8| (byte >= 0x7f) | ((byte < 0x20) & (byte != b'\n') & (byte != b'\r') & (byte != b'\t'));
    // Folding a chunk with no early exit lets the compiler vectorise it.
    text.as_bytes().chunks(256).any(|chunk| chunk.iter().fold(false, |found, &byte| found | unusual(byte)))
}

pub fn check_printable(text: &str, offset: usize) -> Result<(), SyntaxError> {
    let forbidden = |next: char| {
        next.is_control() && !"\t\n\r\u{85}".contains(next) || matches!(next, '\u{fffe}' | '\u{ffff}')
    };
    match text.char_indices().find(|&(_, next)| forbidden(next)) {
        Some((at, character)) => Err(SyntaxError::new(
            Cause::Syntax,
            offset + at..offset + at + character.len_utf8(),
            format!("YAML cannot hold the control character U+{:04X}", u32::from(character)),
        )
        .help("delete it; it is invisible in most editors")),
        None => Ok(()),
    }
}

/// Kubernetes ends a line at these characters, so unquoted text after one stands at column 1.
pub fn check_breaks(source: &str, offset: usize, style: ScalarStyle) -> Result<(), SyntaxError> {
    if matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }) {
        return Ok(());
    }
    let stranding = source.match_indices(UNICODE_BREAKS).find(|(at, found)| {
        source[at + found.len()..].starts_with(|next: char| !next.is_whitespace() && next != '#')
    });
    match stranding {
        Some((at, found)) => Err(SyntaxError::new(
            Cause::Syntax,
            offset + at..offset + at + found.len(),
            format!(
                "Kubernetes reads the invisible character {} as the end of the line",
                found.escape_unicode()
            ),
        )
        .help("replace it with a space")),
        None => Ok(()),
    }
}

/// Takes the source of a double-quoted scalar.
pub fn check_escapes(source: &str, offset: usize) -> Result<(), SyntaxError> {
    let mut at = 0;
    while let Some(found) = source.get(at..).and_then(|rest| rest.find('\\')) {
        at += found;
        let escape = &source[at + 1..];
        let code = escape.strip_prefix('u').and_then(|digits| u32::from_str_radix(digits.get(..4)?, 16).ok());
        let (length, help) = match code {
            Some(0xD800..=0xDFFF) => {
                (6, "write the character itself, or all of it in one escape, as in `\\U0001F600`")
            }
            _ if escape.starts_with('/') => (2, "write `/` alone"),
            _ => {
                at += 1 + escape.chars().next().map_or(0, char::len_utf8);
                continue;
            }
        };
        let message =
            format!("Kubernetes takes the escape `{}` in JSON, and not in YAML", &source[at..at + length]);
        return Err(SyntaxError::new(Cause::Syntax, offset + at..offset + at + length, message).help(help));
    }
    Ok(())
}
