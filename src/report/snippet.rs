//! Draws an excerpt with `miette`.

use std::fmt;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents,
};

use super::text::{is_unsafe, printable, without_log_commands};
use crdvet_check::finding::{Excerpt, Place, Severity};

/// `severity` picks the colour of the underline. A related place has none.
pub fn render(
    place: &Place,
    label: Option<&str>,
    severity: Option<Severity>,
    coloured: bool,
) -> String {
    let name = printable(&place.file);
    let label = label.map(printable);
    let Some(excerpt) = &place.excerpt else {
        return match label {
            Some(label) => format!("  ──▶ {name}: {label}\n"),
            None => format!("  ──▶ {name}\n"),
        };
    };
    let mut theme = if coloured {
        GraphicalTheme::unicode()
    } else {
        GraphicalTheme::unicode_nocolor()
    };
    theme.styles.highlights = vec![match severity {
        Some(Severity::Error) => theme.styles.error,
        Some(Severity::Warning) => theme.styles.warning,
        None => theme.styles.advice,
    }];
    let snippet = Snippet {
        name,
        label,
        excerpt,
        text: without_log_commands(&excerpt.text)
            .chars()
            .map(harmless)
            .collect(),
    };
    let mut drawn = String::new();
    let _ = GraphicalReportHandler::new_themed(theme)
        .without_syntax_highlighting()
        .with_links(false)
        .render_report(&mut drawn, &snippet);
    // miette starts with a title, which is empty here.
    drawn
        .split_inclusive('\n')
        .skip_while(|line| !line.contains('╭'))
        .collect()
}

/// Replaces a character that a terminal would obey with one of the same length in bytes, so that
/// the underline stays in place.
fn harmless(character: char) -> char {
    if !is_unsafe(character) || matches!(character, '\n' | '\t') {
        return character;
    }
    match character.len_utf8() {
        1 => '?',
        2 => '¿',
        _ => char::REPLACEMENT_CHARACTER,
    }
}

#[derive(Debug)]
struct Snippet<'a> {
    name: String,
    label: Option<String>,
    excerpt: &'a Excerpt,
    text: String,
}

impl fmt::Display for Snippet<'_> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Snippet<'_> {}

impl miette::Diagnostic for Snippet<'_> {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let label =
            LabeledSpan::new_primary_with_span(self.label.clone(), self.excerpt.underline.clone());
        Some(Box::new(std::iter::once(label)))
    }
}

impl SourceCode for Snippet<'_> {
    /// miette calls this twice: with lines of context to get the text to draw, and with none to get
    /// the position for the heading.
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        context_lines: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let Excerpt {
            line,
            column,
            first_line,
            ..
        } = *self.excerpt;
        let (line, column) = if context_lines == 0 {
            (line - 1, column - 1)
        } else {
            (first_line - 1, 0)
        };
        let bytes = self.text.as_bytes();
        let lines = self.text.lines().count();
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            bytes,
            (0..bytes.len()).into(),
            line,
            column,
            lines,
        )))
    }
}
