//! Turns a finding's "did you mean" into an edit that the editor can apply.

use std::ops::Range;

use lsp_types::TextEdit;

use super::complete::as_scalar;
use super::texts::FilePart;
use crdvet_base::wording::{Fix, code};

#[derive(Clone, PartialEq)]
pub struct QuickFix {
    pub title: String,
    pub edit: TextEdit,
}

impl QuickFix {
    /// Returns `None` unless it is certain which part of the underlined text to replace.
    pub fn new(fix: &Fix, underlined: &FilePart) -> Option<Self> {
        let text = underlined.text.content.get(underlined.offsets.clone())?;
        let (part, new_text) = replacement(&fix.written, &fix.meant, text)?;
        let start = underlined.offsets.start;
        let range = underlined.text.range(start + part.start..start + part.end);
        Some(Self {
            title: format!("Replace {} with {}", code(&fix.written), code(&fix.meant)),
            edit: TextEdit::new(range, new_text),
        })
    }
}

/// Returns the part of the underlined text to replace, and what to write there.
fn replacement(written: &str, meant: &str, underlined: &str) -> Option<(Range<usize>, String)> {
    if underlined == written {
        return Some((0..underlined.len(), as_scalar(meant)));
    }
    // The word is inside a longer string, whose style of quoting is not known here.
    let needs_escapes =
        meant.contains(|character: char| character.is_control() || "\"'\\".contains(character));
    if needs_escapes {
        return None;
    }
    let mut whole_words = Vec::new();
    for (start, _) in underlined.match_indices(written) {
        let end = start + written.len();
        if !underlined[..start].ends_with(is_word_character)
            && !underlined[end..].starts_with(is_word_character)
        {
            whole_words.push(start..end);
        }
    }
    match &whole_words[..] {
        [only] => Some((only.clone(), meant.to_owned())),
        _ => None,
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fix_changes_only_what_is_certain() {
        let fixed = |written, meant, marked: &str| {
            let (part, new) = super::replacement(written, meant, marked)?;
            Some(format!(
                "{}{new}{}",
                &marked[..part.start],
                &marked[part.end..]
            ))
        };
        assert_eq!(fixed("Of", "Off", "Of").unwrap(), "\"Off\"");
        assert_eq!(fixed("Of", "Off", "'Of'").unwrap(), "'Off'");
        assert_eq!(fixed("siz", "size", ".sizes.siz").unwrap(), ".sizes.size");
        assert_eq!(
            [
                fixed("a", "b", ".a.a"),
                fixed("its", "it's", "'its'"),
                fixed("a", "b", "*x")
            ],
            [None, None, None]
        );
    }
}
