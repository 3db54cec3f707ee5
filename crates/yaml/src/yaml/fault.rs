//! What can be wrong with YAML, in the user's terms.

use std::ops::Range;

use super::Cursor;
use super::cursor::UNICODE_BREAKS;
use crate::{Cause, SyntaxError};

const QUOTE: &str = "if this is text, put it in quotes";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    ControlCharacter,
    Tab,
    Indentation,
    NoColon,
    ColonInValue,
    AfterValue,
    NoValue,
    NoComma,
    KeyOverLines,
    LongKey,
    KeyType,
    UnclosedQuote,
    Escape,
    EscapedSlash,
    EscapedSurrogate,
    BlockHeader,
    AnchorName,
    UnknownAnchor,
    AliasInItself,
    LabelledAlias,
    SecondLabel,
    Tag,
    Directive,
    LoneDirective,
}

impl Cursor<'_> {
    #[cold]
    pub fn fault(&self, fault: Fault, at: usize) -> Box<SyntaxError> {
        self.fault_in(fault, at..at)
    }

    #[cold]
    pub fn fault_in(&self, fault: Fault, range: Range<usize>) -> Box<SyntaxError> {
        let is_of_layout = matches!(
            fault,
            Fault::Indentation | Fault::NoColon | Fault::ColonInValue | Fault::AfterValue
        );
        let pasted = is_of_layout
            .then(|| self.pasted_character(range.start))
            .flatten();
        Box::new(pasted.unwrap_or_else(|| {
            let (message, help) = self.words(fault, &range);
            SyntaxError::new(Cause::Syntax, range, message).help(help)
        }))
    }

    /// An error inside a bracket that nothing closes comes from the text that was meant to follow it.
    pub fn blame_bracket(
        &self,
        error: Box<SyntaxError>,
        opening: usize,
        close: u8,
    ) -> Box<SyntaxError> {
        let (open, after) = (
            self.slice(opening..opening + 1),
            self.slice(self.at..self.text.len()),
        );
        let is_blamed = error.span.start as usize != self.at || after.contains(char::from(close));
        if error.cause != Cause::Syntax || is_blamed {
            return error;
        }
        let message = format!("a `{open}` is never closed");
        SyntaxError::new(Cause::Syntax, opening..opening, message)
            .help("add the closing bracket")
            .into()
    }

    fn words(&self, fault: Fault, range: &Range<usize>) -> (String, &'static str) {
        let rest = self.slice(range.start..self.text.len());
        let first = rest.chars().next().unwrap_or_default();
        let json_escape = || {
            format!(
                "Kubernetes accepts the escape `{}` in JSON, and not in YAML",
                self.slice(range.clone())
            )
        };
        let (message, help) = match fault {
            Fault::ControlCharacter => {
                let message = format!(
                    "YAML cannot hold the control character U+{:04X}",
                    u32::from(first)
                );
                return (message, "delete it; it is invisible in most editors");
            }
            Fault::Tab => (
                "a tab indents this line",
                "indent with spaces; Kubernetes rejects a tab even on a blank line",
            ),
            Fault::Indentation => (
                "this does not fit the indentation of the lines above",
                "line this up with the keys or items that it belongs with",
            ),
            Fault::NoColon => (
                "a key has no `: ` after it",
                "write `key: value`, or indent the line if it continues a value",
            ),
            Fault::ColonInValue => (
                "this `: ` is inside a value",
                "if the value holds `: `, put it in quotes; if a key starts on this line, check its indentation",
            ),
            Fault::NoValue | Fault::NoComma if self.brackets > 0 && matches!(first, '?' | ':') => (
                "inside brackets, Kubernetes accepts no unquoted value that holds `?` or `: `, or starts with `:`",
                "put the value in quotes, or add the comma that is missing before it",
            ),
            Fault::NoValue | Fault::AfterValue if first == '-' && self.brackets == 0 => (
                "a list cannot start on the line of its key",
                "start the list on the next line, or quote the value",
            ),
            Fault::NoValue if rest.starts_with("```") => (
                "this is the fence of a Markdown code block",
                "remove it, and the one at the end",
            ),
            Fault::NoValue => return (format!("a value cannot start with {first:?}"), QUOTE),
            Fault::AfterValue => (
                "this follows a value that has already ended",
                "put the whole value in quotes, and escape any quote inside it",
            ),
            Fault::NoComma => ("a comma or a closing bracket is missing before this", QUOTE),
            Fault::KeyOverLines => (
                "the key of this `:` starts on an earlier line",
                "put a key and its colon on one line, with a comma after each entry",
            ),
            Fault::LongKey => (
                "this key is longer than the 1,024 characters that YAML allows",
                "shorten it",
            ),
            Fault::KeyType if rest.starts_with("{{") => (
                "`{{` opens a template, not a value",
                "render the template first, or put the value in quotes",
            ),
            Fault::KeyType => ("a key cannot be null, a list or an object", QUOTE),
            Fault::UnclosedQuote => ("a quote is never closed", "add the closing quote"),
            Fault::Escape => (
                "a backslash in double quotes starts no known escape",
                "use single quotes, in which a backslash is an ordinary character",
            ),
            Fault::EscapedSlash => return (json_escape(), "write `/` alone"),
            Fault::EscapedSurrogate => {
                return (
                    json_escape(),
                    "write the character itself, or all of it in one escape, as in `\\U0001F600`",
                );
            }
            Fault::BlockHeader => (
                "text follows `|` or `>` on the same line",
                "start the text on the next line, or put the whole value in quotes",
            ),
            Fault::AnchorName => (
                "for Kubernetes, the name after `&` or `*` may hold only ASCII letters, digits, `-` and `_`",
                "rename the anchor; if this is text, put it in quotes",
            ),
            Fault::UnknownAnchor => ("this `*` refers to no anchor above it", QUOTE),
            Fault::AliasInItself => (
                "this alias is inside the value that it refers to",
                "refer to a value that ends above it",
            ),
            Fault::LabelledAlias => (
                "an alias cannot have an anchor or a tag",
                "remove the anchor or the tag",
            ),
            Fault::SecondLabel => ("this value has two anchors or two tags", QUOTE),
            Fault::Tag => ("this `!` starts a tag that is not valid", QUOTE),
            Fault::Directive => (
                "Kubernetes accepts only the directives `%YAML 1.1` and `%TAG`, once each",
                "remove this line",
            ),
            Fault::LoneDirective => ("no `---` follows this directive", "remove this line"),
        };
        (message.into(), help)
    }

    /// An invisible character that explains a fault of layout, on its line or the one before.
    fn pasted_character(&self, fault: usize) -> Option<SyntaxError> {
        let mut start = self
            .slice(0..fault)
            .rmatch_indices('\n')
            .nth(1)
            .map_or(0, |(at, _)| at + 1);
        for line in self
            .slice(start..self.text.len())
            .split_inclusive('\n')
            .take(2)
        {
            let found = |at: usize, message: String| {
                let error = SyntaxError::new(Cause::Syntax, start + at..start + at, message);
                Some(error.help("replace it with an ordinary space"))
            };
            if let Some((at, character)) = line.match_indices(UNICODE_BREAKS).next() {
                let name = character.escape_unicode();
                return found(
                    at,
                    format!(
                        "Kubernetes reads the invisible character {name} as the end of the line"
                    ),
                );
            }
            if let Some((before, _)) = line.split_once('\u{a0}') {
                // It stands for indentation, or follows a key.
                let words = before.trim_start_matches([' ', '-']);
                if words.is_empty() || words.ends_with(':') && !words.contains(' ') {
                    return found(
                        before.len(),
                        "this is a no-break space, which YAML reads as text".into(),
                    );
                }
            }
            start += line.len();
        }
        None
    }
}
