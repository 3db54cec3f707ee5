//! What Kubernetes' reader takes, and YAML 1.2 and its parser do not.
//!
//! Each repair keeps the text's length, so that spans still hold.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::{ErrorKind, ScalarStyle, ScanError};

use super::build::Part;

/// The text with the cause of the error rewritten, if Kubernetes would have taken it.
pub fn repair(source: &str, error: &ScanError, in_brackets: bool) -> Option<String> {
    let at = error.marker().byte_offset()?;
    let rest = source.get(at..)?;
    let (at, replacement) = match error.kind() {
        // `'a'#comment`
        ErrorKind::CommentNotSeparated => {
            let comment = &rest[rest.find('#')?..];
            (source.len() - comment.len(), " ".repeat(comment.find(['\n', '\r']).unwrap_or(comment.len())))
        }
        ErrorKind::TabNotAllowed | ErrorKind::TabInBlockIndentation | ErrorKind::TabInIndentation
            if in_brackets =>
        {
            let line = &source[source[..at].rfind('\n').map_or(0, |end| end + 1)..];
            (source.len() - line.len(), " ".repeat(line.len() - line.trim_start_matches([' ', '\t']).len()))
        }
        // `key:`, and then `|` on a line of its own and no deeper. The two lines become one.
        ErrorKind::SimpleKeyExpected | ErrorKind::InvalidSimpleKey | ErrorKind::ExpectedBlockMappingKey => {
            let line_end = at + rest.find('\n').unwrap_or(rest.len());
            let header =
                source[..line_end].rmatch_indices(['|', '>']).map(|(header, _)| header).find(|&header| {
                    source[..header].trim_end_matches(' ').ends_with('\n')
                        && source[..header].trim_end().ends_with(':')
                })?;
            let key_end = source[..header].trim_end().len();
            (key_end, " ".repeat(header - key_end))
        }
        // `[+, -]`
        ErrorKind::PlainScalarStartsWithDashFlowIndicator if rest.starts_with('-') => (at, "_".to_owned()),
        // `"it\'s"`. The error is at the escape or at the start of its string.
        ErrorKind::UnknownQuotedScalarEscape => {
            let mut characters = rest.strip_prefix('"').unwrap_or(rest).chars();
            let mut string = String::new();
            while let Some(next) = characters.next().filter(|&next| next != '"') {
                string.push(next);
                if next == '\\' {
                    string
                        .extend(characters.next().map(|escaped| if escaped == '\'' { '0' } else { escaped }));
                }
            }
            (at + usize::from(rest.starts_with('"')), string)
        }
        _ => return None,
    };
    let (before, after) = (source.get(..at)?, source.get(at + replacement.len()..)?);
    Some([before, &replacement, after].concat()).filter(|repaired| repaired != source)
}

/// Undoes a repair in a scalar's value.
pub fn restore<'a>(
    value: Cow<'a, str>,
    style: ScalarStyle,
    part: Part<'a>,
    range: &Range<usize>,
) -> Cow<'a, str> {
    if std::ptr::eq(part.source, part.written) {
        return value;
    }
    match (style, Part { source: part.written, ..part }.slice(range)) {
        (ScalarStyle::Plain { .. }, "-") => "-".into(),
        (ScalarStyle::DoubleQuoted { .. }, written) if written != part.slice(range) => {
            value.replace('\0', "'").into()
        }
        _ => value,
    }
}
