//! The lines that a report shows around a place, with their private parts masked.

use std::ops::Range;

use crate::finding::Excerpt;
use crdvet_base::masking::{MASK, merge_ranges, private_parts_of_urls};
use crdvet_yaml::Content;

/// The bytes that are shown of a line. A JSON file may be one line of megabytes.
const WIDTH: usize = 160;
/// How far a URL may reach beyond the part of a line that is shown.
const URL_BYTES: usize = 2048;

/// Only a manifest can hold a Secret. Go source that mentions one is shown as it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Manifest,
    Go,
}

/// The first line of the range, and the lines next to it.
pub fn excerpt(source: &Content, range: Range<usize>, language: Language) -> Excerpt {
    let lines = source.line_table();
    let start = source.floor_char_boundary(range.start);
    let end = start
        + source
            .get(start..range.end)
            .map_or(0, |part| part.trim_end().len());
    let (line, column) = lines.position(source, start);
    let (end_line, end_column) = lines.position(source, end);
    let first_line = line.saturating_sub(1).max(lines.first());
    let mut text = String::new();
    let mut underline = 0..0;
    for number in first_line..=line + 1 {
        let Some(whole) = lines.range(source, number) else {
            break;
        };
        // Nothing follows the last line break of a file.
        if number > line && whole.start == source.len() {
            break;
        }
        let focus = if number == line {
            start.min(whole.end)
        } else {
            whole.start
        };
        let shown = ShownLine::new(source, whole, focus, language);
        if number == line {
            underline = text.len() + shown.position(start, Edge::Start)
                ..text.len() + shown.position(end, Edge::End);
        }
        text += &shown.text();
    }
    text.shrink_to_fit();
    Excerpt {
        line,
        column,
        end_line,
        end_column,
        text,
        first_line,
        underline,
    }
}

/// Returns a note that shows the lines around a range of built text, which no user can open.
pub fn built_lines(built: &Content, range: Range<usize>) -> String {
    let lines = excerpt(built, range, Language::Manifest).text;
    format!("it is built as:\n{}", lines.trim_end())
}

impl Excerpt {
    /// Removes the lines around the place's own.
    pub(super) fn drop_neighbours(&mut self) {
        let start = self.text[..self.underline.start]
            .rfind('\n')
            .map_or(0, |end| end + 1);
        let line = self.text[start..].lines().next().unwrap_or_default();
        self.underline = self.underline.start - start..(self.underline.end - start).min(line.len());
        self.text = format!("{line}\n");
        self.first_line = self.line;
    }

    /// Leaves only the place's own line, and masks all of that after its first key.
    pub(super) fn mask_values(&mut self) {
        self.drop_neighbours();
        let line = self.text.trim_end();
        let content_start = line.len() - line.trim_start().len();
        let key_end = line
            .find([':', '='])
            .map_or(content_start, |separator| separator + 1);
        let space = if line[key_end..].starts_with(' ') {
            " "
        } else {
            ""
        };
        self.text = format!("{}{space}{MASK}\n", &line[..key_end]);
        self.underline = content_start..self.text.len() - 1;
    }
}

/// The part of one line that fits a report. All ranges are offsets into `source`.
struct ShownLine<'s> {
    source: &'s str,
    whole: Range<usize>,
    shown: Range<usize>,
    /// In order, and inside `shown`.
    masked: Vec<Range<usize>>,
}

/// An underline that starts or ends inside a masked part covers all of that mask.
#[derive(Clone, Copy)]
enum Edge {
    Start,
    End,
}

impl<'s> ShownLine<'s> {
    /// A long line is cut so that `focus` stays in sight.
    fn new(source: &'s Content, whole: Range<usize>, focus: usize, language: Language) -> Self {
        let mut from = whole.start;
        if focus - whole.start > WIDTH * 3 / 4 {
            from = source.floor_char_boundary(focus - WIDTH / 4);
        }
        let shown = from..source.floor_char_boundary(whole.end.min(from + WIDTH));

        let mut private = Vec::new();
        if language == Language::Manifest {
            private = source.secret_ranges(&shown);
        }
        let search_start =
            source.floor_char_boundary(whole.start.max(shown.start.saturating_sub(URL_BYTES)));
        let search_end = source.floor_char_boundary(whole.end.min(shown.end + URL_BYTES));
        for part in private_parts_of_urls(&source[search_start..search_end]) {
            private.push(search_start + part.start..search_start + part.end);
        }

        // A private range may run over several lines, whose indentation stays.
        let content_start = shown.end - source[shown.clone()].trim_start().len();
        let inside = private
            .iter()
            .map(|range| range.start.max(content_start)..range.end.min(shown.end));
        Self {
            source,
            whole,
            masked: merge_ranges(inside.collect()),
            shown,
        }
    }

    fn prefix(&self) -> &'static str {
        if self.shown.start > self.whole.start {
            "…"
        } else {
            ""
        }
    }

    fn text(&self) -> String {
        let mut text = self.prefix().to_owned();
        let mut copied_to = self.shown.start;
        for range in &self.masked {
            text += &self.source[copied_to..range.start];
            text += MASK;
            copied_to = range.end;
        }
        text += &self.source[copied_to..self.shown.end];
        text + if self.shown.end < self.whole.end {
            "…\n"
        } else {
            "\n"
        }
    }

    /// Where an offset of the source is in `text()`.
    fn position(&self, offset: usize, edge: Edge) -> usize {
        let offset = offset.clamp(self.shown.start, self.shown.end);
        let mut position = self.prefix().len();
        let mut counted_to = self.shown.start;
        for range in self.masked.iter().take_while(|range| range.start < offset) {
            position += range.start - counted_to;
            if offset < range.end {
                return match edge {
                    Edge::Start => position,
                    Edge::End => position + MASK.len(),
                };
            }
            position += MASK.len();
            counted_to = range.end;
        }
        position + offset - counted_to
    }
}
