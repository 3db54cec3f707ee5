//! Draws the places of a diagnostic with `miette`. Places that are near each other share a snippet.

use std::collections::BTreeMap;
use std::fmt;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents,
};

use super::text::{is_unsafe, printable, without_log_commands};
use crdvet_check::finding::{Excerpt, Place, Severity};

/// A place to underline.
#[derive(Clone, Copy)]
pub struct Mark<'d> {
    pub place: &'d Place,
    pub label: Option<&'d str>,
    /// This picks the colour of the underline. A related place has none.
    pub severity: Option<Severity>,
}

/// Marks of one file, whose lines follow each other without a gap.
struct Group<'d> {
    file: &'d str,
    /// The first of these names the snippet.
    marks: Vec<Mark<'d>>,
    /// By their numbers. This is empty for a place that is a whole file.
    lines: BTreeMap<usize, &'d str>,
}

pub fn render(marks: &[Mark<'_>], coloured: bool) -> String {
    let mut drawn = String::new();
    for group in group_by_nearness(marks) {
        drawn += &group.draw(coloured);
    }
    drawn
}

fn group_by_nearness<'d>(marks: &[Mark<'d>]) -> Vec<Group<'d>> {
    let mut groups: Vec<Group<'d>> = Vec::new();
    for &mark in marks {
        let mut group = Group::of(mark);
        let mut position = groups.len();
        // A mark may lie between two groups, and then all three become one.
        while let Some(near) = groups.iter().rposition(|earlier| earlier.can_join(&group)) {
            let mut earlier = groups.remove(near);
            earlier.marks.extend(group.marks);
            earlier.lines.extend(group.lines);
            group = earlier;
            position = near.min(position);
        }
        groups.insert(position, group);
    }
    groups
}

impl<'d> Group<'d> {
    fn of(mark: Mark<'d>) -> Self {
        let mut lines = BTreeMap::new();
        if let Some(excerpt) = &mark.place.excerpt {
            lines.extend((excerpt.first_line..).zip(excerpt.text.split_inclusive('\n')));
        }
        Self {
            file: &mark.place.file,
            marks: vec![mark],
            lines,
        }
    }

    /// A line that both groups have must read the same in both. It does not if it is long and was
    /// cut at two places, or if only one of them masks it.
    fn can_join(&self, other: &Self) -> bool {
        if self.file != other.file {
            return false;
        }
        let mut touches = false;
        for (&number, text) in &other.lines {
            if self.lines.get(&number).is_some_and(|own| own != text) {
                return false;
            }
            let mut near = self.lines.range(number.saturating_sub(1)..=number + 1);
            touches |= near.next().is_some();
        }
        touches
    }

    fn draw(&self, coloured: bool) -> String {
        let name = printable(self.file);
        let Some(first) = self.marks.first() else {
            return String::new();
        };
        let Some(heading) = &first.place.excerpt else {
            return match first.label {
                Some(label) => format!("  ──▶ {name}: {}\n", printable(label)),
                None => format!("  ──▶ {name}\n"),
            };
        };
        let mut theme = if coloured {
            GraphicalTheme::unicode()
        } else {
            GraphicalTheme::unicode_nocolor()
        };
        let mut underlines = Vec::new();
        for mark in &self.marks {
            let style = match mark.severity {
                Some(Severity::Error) => theme.styles.error,
                Some(Severity::Warning) => theme.styles.warning,
                None => theme.styles.advice,
            };
            if let Some(excerpt) = &mark.place.excerpt {
                underlines.push((self.underline(excerpt, mark.label), style));
            }
        }
        // miette hands out the colours from left to right.
        underlines.sort_by_key(|(span, _)| span.offset());
        let (spans, styles) = underlines.into_iter().unzip();
        theme.styles.highlights = styles;

        let text: String = self.lines.values().copied().collect();
        let snippet = Snippet {
            name,
            heading,
            first_line: self.lines.keys().next().copied().unwrap_or(heading.line),
            text: without_log_commands(&text).chars().map(harmless).collect(),
            spans,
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

    /// Moves an excerpt's underline to where its lines lie in the group's text.
    fn underline(&self, excerpt: &Excerpt, label: Option<&str>) -> LabeledSpan {
        let lines_above = self.lines.range(..excerpt.first_line);
        let shift: usize = lines_above.map(|(_, text)| text.len()).sum();
        let span = shift + excerpt.underline.start..shift + excerpt.underline.end;
        LabeledSpan::new_primary_with_span(label.map(printable), span)
    }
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
    /// The place whose line and column follow the name.
    heading: &'a Excerpt,
    first_line: usize,
    text: String,
    spans: Vec<LabeledSpan>,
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
        Some(Box::new(self.spans.iter().cloned()))
    }
}

impl SourceCode for Snippet<'_> {
    /// miette calls this with lines of context to get the text to draw, and with none to get
    /// the position for the heading.
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        context_lines: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (line, column) = if context_lines == 0 {
            (self.heading.line - 1, self.heading.column - 1)
        } else {
            (self.first_line - 1, 0)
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
