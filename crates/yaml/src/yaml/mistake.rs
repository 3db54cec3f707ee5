//! The mistakes that the YAML parser can find, and the message and help for each.

use std::ops::Range;

use super::Cursor;
use super::cursor::UNICODE_BREAKS;
use crate::{Cause, SyntaxError};

const QUOTE: &str = "if this is text, put it in quotes";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mistake {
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
    AliasWithProperties,
    RepeatedProperty,
    Tag,
    Directive,
    LoneDirective,
}

impl Cursor<'_> {
    #[cold]
    pub fn error_at(&self, mistake: Mistake, at: usize) -> Box<SyntaxError> {
        self.error_in(mistake, at..at)
    }

    #[cold]
    pub fn error_in(&self, mistake: Mistake, range: Range<usize>) -> Box<SyntaxError> {
        let is_about_layout = matches!(
            mistake,
            Mistake::Indentation | Mistake::NoColon | Mistake::ColonInValue | Mistake::AfterValue
        );
        if is_about_layout && let Some(error) = self.blame_invisible_character(range.start) {
            return Box::new(error);
        }
        let (message, help) = self.message_and_help(mistake, &range);
        Box::new(SyntaxError::new(Cause::Syntax, range, message).help(help))
    }

    /// Replaces an error inside the bracket at `opening` if no `close` comes later. The parser then
    /// stumbled over text that was meant to follow the bracket, and the missing one is the real
    /// mistake.
    pub fn blame_bracket(
        &self,
        error: Box<SyntaxError>,
        opening: usize,
        close: u8,
    ) -> Box<SyntaxError> {
        let is_at_cursor = error.span.start as usize == self.at;
        if error.cause != Cause::Syntax || !is_at_cursor || self.rest().contains(char::from(close))
        {
            return error;
        }
        let open = self.slice(opening..opening + 1);
        let message = format!("a `{open}` is never closed");
        SyntaxError::new(Cause::Syntax, opening..opening, message)
            .help("add the closing bracket")
            .into()
    }

    fn message_and_help(&self, mistake: Mistake, range: &Range<usize>) -> (String, &'static str) {
        let rest = self.slice(range.start..self.text.len());
        let first = rest.chars().next().unwrap_or_default();
        let (message, help) = match mistake {
            Mistake::ControlCharacter => {
                let message = format!(
                    "YAML cannot hold the control character U+{:04X}",
                    u32::from(first)
                );
                return (message, "delete it; it is invisible in most editors");
            }
            Mistake::Tab => (
                "a tab indents this line",
                "indent with spaces; Kubernetes rejects a tab even on a blank line",
            ),
            Mistake::Indentation => (
                "this does not fit the indentation of the lines above",
                "line this up with the keys or items that it belongs with",
            ),
            Mistake::NoColon => (
                "a key has no `: ` after it",
                "write `key: value`, or indent the line if it continues a value",
            ),
            Mistake::ColonInValue => (
                "this `: ` is inside a value",
                "if the value holds `: `, put it in quotes; if a key starts on this line, check its indentation",
            ),
            Mistake::NoValue | Mistake::NoComma
                if self.open_brackets > 0 && matches!(first, '?' | ':') =>
            {
                (
                    "inside brackets, Kubernetes accepts no unquoted value that holds `?` or `: `, or starts with `:`",
                    "put the value in quotes, or add the comma that is missing before it",
                )
            }
            Mistake::NoValue | Mistake::AfterValue if first == '-' && self.open_brackets == 0 => (
                "a list cannot start on the line of its key",
                "start the list on the next line, or quote the value",
            ),
            Mistake::NoValue if rest.starts_with("```") => (
                "this is the fence of a Markdown code block",
                "remove it, and the one at the end",
            ),
            Mistake::NoValue => return (format!("a value cannot start with {first:?}"), QUOTE),
            Mistake::AfterValue => (
                "this follows a value that has already ended",
                "put the whole value in quotes, and escape any quote inside it",
            ),
            Mistake::NoComma => ("a comma or a closing bracket is missing before this", QUOTE),
            Mistake::KeyOverLines => (
                "the key of this `:` starts on an earlier line",
                "put a key and its colon on one line, with a comma after each entry",
            ),
            Mistake::LongKey => (
                "this key is longer than the 1,024 characters that YAML allows",
                "shorten it",
            ),
            Mistake::KeyType if rest.starts_with("{{") => (
                "`{{` opens a template, not a value",
                "render the template first, or put the value in quotes",
            ),
            Mistake::KeyType => ("a key cannot be null, a list or an object", QUOTE),
            Mistake::UnclosedQuote => ("a quote is never closed", "add the closing quote"),
            Mistake::Escape => (
                "a backslash in double quotes starts no known escape",
                "use single quotes, in which a backslash is an ordinary character",
            ),
            Mistake::EscapedSlash => return (self.json_escape_message(range), "write `/` alone"),
            Mistake::EscapedSurrogate => {
                return (
                    self.json_escape_message(range),
                    "write the character itself, or all of it in one escape, as in `\\U0001F600`",
                );
            }
            Mistake::BlockHeader => (
                "text follows `|` or `>` on the same line",
                "start the text on the next line, or put the whole value in quotes",
            ),
            Mistake::AnchorName => (
                "for Kubernetes, the name after `&` or `*` may hold only ASCII letters, digits, `-` and `_`",
                "rename the anchor; if this is text, put it in quotes",
            ),
            Mistake::UnknownAnchor => ("this `*` refers to no anchor above it", QUOTE),
            Mistake::AliasInItself => (
                "this alias is inside the value that it refers to",
                "refer to a value that ends above it",
            ),
            Mistake::AliasWithProperties => (
                "an alias cannot have an anchor or a tag",
                "remove the anchor or the tag",
            ),
            Mistake::RepeatedProperty => ("this value has two anchors or two tags", QUOTE),
            Mistake::Tag => ("this `!` starts a tag that is not valid", QUOTE),
            Mistake::Directive => (
                "Kubernetes accepts only the directives `%YAML 1.1` and `%TAG`, once each",
                "remove this line",
            ),
            Mistake::LoneDirective => ("no `---` follows this directive", "remove this line"),
        };
        (message.into(), help)
    }

    fn json_escape_message(&self, range: &Range<usize>) -> String {
        let escape = self.slice(range.clone());
        format!("Kubernetes accepts the escape `{escape}` in JSON, and not in YAML")
    }

    /// Looks for an invisible character on the line of `offset` or on the line before. Such
    /// characters come from pasting, and make a line that looks right fail.
    fn blame_invisible_character(&self, offset: usize) -> Option<SyntaxError> {
        let mut line_start = match self.slice(0..offset).rmatch_indices('\n').nth(1) {
            Some((line_break, _)) => line_break + 1,
            None => 0,
        };
        let lines = self
            .slice(line_start..self.text.len())
            .split_inclusive('\n');
        for line in lines.take(2) {
            if let Some((position, message)) = find_invisible_character(line) {
                let at = line_start + position;
                return Some(
                    SyntaxError::new(Cause::Syntax, at..at, message)
                        .help("replace it with an ordinary space"),
                );
            }
            line_start += line.len();
        }
        None
    }
}

/// Returns the offset of an invisible character that changes how the line is read, with a message.
fn find_invisible_character(line: &str) -> Option<(usize, String)> {
    if let Some((position, character)) = line.match_indices(UNICODE_BREAKS).next() {
        let name = character.escape_unicode();
        let message =
            format!("Kubernetes reads the invisible character {name} as the end of the line");
        return Some((position, message));
    }
    let (before, _) = line.split_once('\u{a0}')?;
    let content = before.trim_start_matches([' ', '-']);
    let is_indentation = content.is_empty();
    let follows_key = content.ends_with(':') && !content.contains(' ');
    if !is_indentation && !follows_key {
        return None;
    }
    Some((
        before.len(),
        "this is a no-break space, which YAML reads as text".into(),
    ))
}
