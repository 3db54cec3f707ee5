//! What YAML 1.2 and its parser take, and Kubernetes' older reader does not.

use std::ops::Range;

use granit_parser::{Event, ScalarStyle, StructureStyle};

use super::build::Part;
use super::{Cause, SyntaxError};

const UNICODE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// Watches the events of one part of a file.
pub struct Dialect<'a> {
    part: Part<'a>,
    has_unusual_characters: bool,
    has_tabs: bool,
    /// How many `[` and `{` are open.
    flow_depth: usize,
    /// Where the last event with text ended, and whether it was a scalar that further lines may continue.
    previous: (usize, bool),
}

impl<'a> Dialect<'a> {
    pub fn new(part: Part<'a>) -> Self {
        let (has_unusual_characters, has_tabs) =
            (!part.is_json && has_unusual(part.source), part.source.contains('\t'));
        Self { part, has_unusual_characters, has_tabs, flow_depth: 0, previous: (part.offset, false) }
    }

    pub fn is_in_brackets(&self) -> bool {
        self.flow_depth > 0
    }

    pub fn check_characters(&self) -> Result<(), SyntaxError> {
        if self.has_unusual_characters { check_printable(self.part.source, self.part.offset) } else { Ok(()) }
    }

    pub fn check_event(&mut self, event: &Event<'_>, range: &Range<usize>) -> Result<(), SyntaxError> {
        if self.part.is_json {
            return Ok(());
        }
        let is_unquoted = matches!(event, Event::Scalar { style, .. }
            if !matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }));
        if self.has_tabs && (!range.is_empty() || matches!(event, Event::StreamEnd { .. })) {
            let (end, may_continue) = self.previous;
            if self.flow_depth == 0 && end < range.start {
                self.check_tabs(end..range.start, may_continue)?;
            }
            self.previous = (range.end.max(end), is_unquoted);
        }
        let source = || self.part.slice(range);
        match event {
            Event::SequenceStart { style: StructureStyle::Flow, .. }
            | Event::MappingStart { style: StructureStyle::Flow, .. } => {
                self.flow_depth += 1;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                self.flow_depth = self.flow_depth.saturating_sub(1)
            }
            Event::Scalar { style: ScalarStyle::DoubleQuoted { .. }, .. } => {
                check_escapes(source(), range.start)?
            }
            Event::Scalar { value, .. }
                if is_unquoted && self.flow_depth > 0 && (value.contains('?') || value.starts_with(':')) =>
            {
                let message =
                    "inside brackets, Kubernetes takes no unquoted value that holds `?` or starts with `:`";
                return Err(SyntaxError::new(Cause::Syntax, range.clone(), message).help("put it in quotes"));
            }
            Event::Scalar { .. } if is_unquoted && self.flow_depth == 0 && self.has_unusual_characters => {
                check_breaks(source(), range.start)?
            }
            Event::Alias { .. }
                if !source()
                    .bytes()
                    .skip(1)
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) =>
            {
                let message = "for Kubernetes, an anchor's name may hold only letters, digits, `-` and `_`";
                return Err(SyntaxError::new(Cause::Syntax, range.clone(), message).help("rename the anchor"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Outside brackets no line may start with a tab, even if it is blank or a comment. Only after an
    /// unquoted value may spaces come first.
    fn check_tabs(&self, gap: Range<usize>, may_continue: bool) -> Result<(), SyntaxError> {
        let text = self.part.slice(&gap);
        for (at, _) in text.match_indices('\n') {
            let line = &text[at + 1..];
            let rest = if may_continue && !line.trim_start_matches(' ').starts_with('-') {
                line
            } else {
                line.trim_start_matches([' ', '-'])
            };
            if rest.starts_with('\t') {
                let tab = gap.end - rest.len();
                return Err(SyntaxError::new(Cause::Syntax, tab..tab + 1, "a tab indents this line")
                    .help("indent with spaces; Kubernetes refuses a tab even on a blank line"));
            }
        }
        Ok(())
    }
}

/// Whether the text has anything but printable ASCII and line ends. Most files do not, and skip the rest.
fn has_unusual(text: &str) -> bool {
    let unusual =
        |byte: u8| (byte >= 0x7f) | ((byte < 0x20) & (byte != b'\n') & (byte != b'\r') & (byte != b'\t'));
    // Folding a chunk with no early exit lets the compiler vectorise it.
    text.as_bytes().chunks(256).any(|chunk| chunk.iter().fold(false, |found, &byte| found | unusual(byte)))
}

fn check_printable(text: &str, offset: usize) -> Result<(), SyntaxError> {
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
fn check_breaks(source: &str, offset: usize) -> Result<(), SyntaxError> {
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
fn check_escapes(source: &str, offset: usize) -> Result<(), SyntaxError> {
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
