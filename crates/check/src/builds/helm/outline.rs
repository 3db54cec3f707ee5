//! Arranges a template's lines by their indentation, as the YAML that they will become.
//!
//! The lines of both branches of an `if` are in the outline, and those of an included template are
//! put in place of the `include`.

use std::collections::HashMap;
use std::sync::Arc;

use super::scan::{Block, HOLE, Line, ValuesPath, first_quoted};
use crdvet_base::limits::{INCLUDE_DEPTH, INCLUDES, NESTING};
use crdvet_yaml::File;
use crdvet_yaml::glance::indentation;

/// The named templates of a chart, each with the file that defines it.
pub type Definitions = HashMap<String, (File, Vec<Line>)>;

pub struct Part {
    pub kind: PartKind,
    /// What follows the key or the dash on the same line. It may have holes.
    pub value: String,
    pub line: Arc<PlacedLine>,
    pub children: Vec<Part>,
    indent: usize,
}

#[derive(PartialEq, Eq)]
pub enum PartKind {
    Document,
    /// A key, which may have holes.
    Key(String),
    Item,
    /// An action that prints lines of its own, such as `toYaml`.
    Output,
}

/// A line of a template, or of one that it includes.
pub struct PlacedLine {
    pub file: File,
    /// Its blocks include those around the `include`.
    pub line: Line,
}

impl PlacedLine {
    /// Whether this line is rendered whenever the other one is.
    pub fn comes_with(&self, other: &Self) -> bool {
        let (own, others) = (&self.line.blocks, &other.line.blocks);
        own.len() <= others.len() && own.iter().zip(others).all(|(a, b)| Arc::ptr_eq(a, b))
    }

    /// Returns the values that its actions may print. Where they name none, `.` is what the blocks
    /// around them chose.
    pub fn values(&self) -> Vec<&ValuesPath> {
        if !self.line.values.is_empty() {
            return self.line.values.iter().collect();
        }
        self.line
            .blocks
            .iter()
            .flat_map(|block| &block.values)
            .collect()
    }
}

/// Returns the documents of a template.
pub fn outline(file: &File, lines: &[Line], definitions: &Definitions) -> Vec<Part> {
    let mut builder = OutlineBuilder {
        definitions,
        documents: Vec::new(),
        open: Vec::new(),
        including: Vec::new(),
        included_lines: 0,
    };
    for line in lines {
        builder.add_line(file, line.clone(), 0);
    }
    builder.close_document();
    builder.documents
}

struct OutlineBuilder<'d> {
    definitions: &'d Definitions,
    documents: Vec<Part>,
    /// The parts from the current document down to the latest one.
    open: Vec<Part>,
    /// The names of the templates that are being included.
    including: Vec<String>,
    included_lines: usize,
}

impl OutlineBuilder<'_> {
    /// `offset` is the indentation that an `include` adds to the line.
    fn add_line(&mut self, file: &File, line: Line, offset: usize) {
        let mut indent = offset + indentation(&line.text);
        let text = line.text.trim().to_owned();
        let placed = Arc::new(PlacedLine {
            file: file.clone(),
            line,
        });
        if text.starts_with('#') {
            return;
        }
        if text.starts_with("---") {
            return self.close_document();
        }
        if self.open.is_empty() {
            self.open_part(PartKind::Document, 0, "", &placed);
        }

        // An action that indents its output prints whole lines, which are no part of this one.
        let output_indent =
            indent_of_output(&placed.line.last_action).filter(|_| text.ends_with(HOLE));
        let mut text = text.as_str();
        if output_indent.is_some() {
            text = text.trim_end_matches(HOLE).trim_end();
        }
        while let Some(rest) = text
            .strip_prefix("- ")
            .or(text.strip_prefix('-').filter(|rest| rest.is_empty()))
        {
            let rest = rest.trim_start();
            let value = if split_key(rest).is_some() { "" } else { rest };
            self.close_until(indent, true);
            self.open_part(PartKind::Item, indent, value, &placed);
            indent += text.len() - rest.len();
            text = if value.is_empty() { rest } else { "" };
        }
        if let Some((key, value)) = split_key(text) {
            self.close_until(indent, false);
            self.open_part(PartKind::Key(key.to_owned()), indent, value, &placed);
        } else if text.starts_with(HOLE) && output_indent.is_none() {
            self.add_output(indent, &placed);
        }
        if let Some(indent) = output_indent {
            self.add_output(offset + indent, &placed);
        }
    }

    fn add_output(&mut self, indent: usize, placed: &Arc<PlacedLine>) {
        if self.include(indent, &placed.line) {
            return;
        }
        // The output may be the items of a list, which may be indented no more than its key.
        self.close_until(indent, true);
        let is_under_same_indent = self.open.last().is_some_and(|parent| {
            let holds_list = parent
                .children
                .iter()
                .all(|child| !matches!(child.kind, PartKind::Key(_)));
            parent.indent == indent && (!parent.value.is_empty() || !holds_list)
        });
        if is_under_same_indent {
            self.close_until(indent, false);
        }
        self.open_part(PartKind::Output, indent, "", placed);
        self.close_part();
    }

    /// Adds the lines of the template that the line includes. Returns false if it includes none.
    fn include(&mut self, indent: usize, including: &Line) -> bool {
        let action = including.last_action.trim_start_matches('(');
        let is_include = action.starts_with("include ") || action.starts_with("template ");
        let Some(name) = first_quoted(action).filter(|_| is_include) else {
            return false;
        };
        let Some((file, lines)) = self.definitions.get(name) else {
            return false;
        };
        self.included_lines += lines.len();
        if self.including.iter().any(|other| other == name)
            || self.including.len() > INCLUDE_DEPTH
            || self.included_lines > INCLUDES
        {
            return false;
        }
        let argument = Arc::new(Block::with_values(including.values.clone()));
        self.including.push(name.to_owned());
        for line in lines {
            let mut line = line.clone();
            // The first block is the `define` itself, which is no condition.
            let own_blocks = line.blocks.split_off(1.min(line.blocks.len()));
            line.blocks.clone_from(&including.blocks);
            if !argument.values.is_empty() {
                line.blocks.push(argument.clone());
            }
            line.blocks.extend(own_blocks);
            self.add_line(file, line, indent);
        }
        self.including.pop();
        true
    }

    fn open_part(&mut self, kind: PartKind, indent: usize, value: &str, line: &Arc<PlacedLine>) {
        // The outline is walked by recursion.
        if self.open.len() > NESTING {
            self.close_part();
        }
        let (value, _comment) = value.split_once(" #").unwrap_or((value, ""));
        self.open.push(Part {
            kind,
            value: if value.starts_with('#') {
                ""
            } else {
                value.trim()
            }
            .to_owned(),
            line: line.clone(),
            children: Vec::new(),
            indent,
        });
    }

    /// Closes the parts that a new one at this indentation is not inside. An item is inside a key of
    /// the same indentation.
    fn close_until(&mut self, indent: usize, is_item: bool) {
        while let [_, .., last] = &self.open[..] {
            let holds_item = is_item && matches!(last.kind, PartKind::Key(_));
            if last.indent < indent || (last.indent == indent && holds_item) {
                break;
            }
            self.close_part();
        }
    }

    fn close_part(&mut self) {
        let Some(part) = self.open.pop() else { return };
        match self.open.last_mut() {
            Some(parent) => parent.children.push(part),
            None => self.documents.push(part),
        }
    }

    fn close_document(&mut self) {
        while !self.open.is_empty() {
            self.close_part();
        }
    }
}

/// Splits `key: value`, and removes the quotes of the key.
fn split_key(text: &str) -> Option<(&str, &str)> {
    if text.starts_with(['{', '[']) {
        return None;
    }
    let mut searched_to = 0;
    if let Some(quote) = text
        .chars()
        .next()
        .filter(|first| matches!(first, '"' | '\''))
    {
        searched_to = text.get(1..)?.find(quote)? + 1;
    }
    let mut colons = text.match_indices(':').map(|(colon, _)| colon);
    let colon = colons.find(|&colon| {
        let after = &text[colon + 1..];
        colon >= searched_to && (after.is_empty() || after.starts_with([' ', '\t', HOLE]))
    })?;
    let key = text[..colon].trim().trim_matches(['"', '\'']);
    Some((key, text[colon + 1..].trim()))
}

/// Returns the number in `… | nindent 4` or `indent 4 …`.
fn indent_of_output(action: &str) -> Option<usize> {
    let (_, after) = action.rsplit_once("indent ")?;
    let mut digits = after
        .trim_start()
        .split(|character: char| !character.is_ascii_digit());
    let indent = digits.next()?.parse().ok()?;
    Some(indent).filter(|indent| *indent < 4 * NESTING)
}
