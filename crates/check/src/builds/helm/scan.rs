//! Cuts a Go template into lines of literal text, and notes the actions and blocks of each line.

use std::collections::HashMap;
use std::sync::Arc;

/// Stands in a line's text for what an action prints.
pub const HOLE: char = '\u{1}';

/// The keys below `.Values` that an action names.
pub type ValuesPath = Vec<String>;

#[derive(Clone, Default)]
pub struct Line {
    /// The line of the file on which its content starts, from 1.
    pub number: usize,
    /// The literal text, with a [`HOLE`] for each action that may print.
    pub text: String,
    /// The last action on the line that prints.
    pub last_action: String,
    /// The values that its own actions name, directly or through a variable.
    pub values: Vec<ValuesPath>,
    /// The blocks that it is in, from the outermost on.
    pub blocks: Vec<Arc<Block>>,
}

/// One branch of an `if`, a `with` or a `range`, or the body of a `define`.
#[derive(Default)]
pub struct Block {
    /// The values that `.` stands for in it.
    pub values: Vec<ValuesPath>,
    defined_name: Option<String>,
}

impl Block {
    pub fn with_values(values: Vec<ValuesPath>) -> Self {
        Self {
            values,
            defined_name: None,
        }
    }
}

#[derive(Default)]
pub struct ScannedTemplate {
    /// The lines outside any `define`.
    pub lines: Vec<Line>,
    pub definitions: HashMap<String, Vec<Line>>,
    /// The line of the innermost block that has no `end`.
    pub unclosed_block: Option<usize>,
}

#[derive(Default)]
struct Scanner {
    result: ScannedTemplate,
    line: Line,
    line_number: usize,
    /// Each open block, with the line that opened it.
    blocks: Vec<(Arc<Block>, usize)>,
    variables: HashMap<String, Vec<ValuesPath>>,
}

pub fn scan(template: &str) -> ScannedTemplate {
    let mut scanner = Scanner {
        line_number: 1,
        ..Scanner::default()
    };
    let mut rest = template;
    while let Some((literal, opened)) = rest.split_once("{{") {
        scanner.add_literal(literal);
        let (action, after) = split_action(opened);
        scanner.add_action(action.trim_matches('-').trim());
        scanner.line_number += action.matches('\n').count();
        rest = after;
    }
    scanner.add_literal(rest);
    scanner.end_line();
    scanner.result.unclosed_block = scanner.blocks.last().map(|(_, line)| *line);
    scanner.result
}

/// Returns the text up to the `}}` that closes an action, and the text after that.
fn split_action(text: &str) -> (&str, &str) {
    let mut searched_to = 0;
    if text.trim_start_matches(['-', ' ']).starts_with("/*") {
        searched_to = text.find("*/").unwrap_or(0);
    }
    let mut quote = None;
    let mut is_escaped = false;
    for (offset, character) in text.char_indices().skip_while(|(at, _)| *at < searched_to) {
        match (quote, character) {
            _ if is_escaped => is_escaped = false,
            (Some('"'), '\\') => is_escaped = true,
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '`') => quote = Some(character),
            (None, '}') if text[offset..].starts_with("}}") => {
                return (&text[..offset], &text[offset + 2..]);
            }
            _ => {}
        }
    }
    (text, "")
}

/// Returns the first string in double quotes.
pub fn first_quoted(action: &str) -> Option<&str> {
    action.split('"').nth(1)
}

impl Scanner {
    fn has_content(&self) -> bool {
        self.line.number > 0
    }

    fn start_content(&mut self) {
        if !self.has_content() {
            self.line.number = self.line_number;
            self.line.blocks = self.blocks.iter().map(|(block, _)| block.clone()).collect();
        }
    }

    fn add_literal(&mut self, literal: &str) {
        for (position, part) in literal.split('\n').enumerate() {
            if position > 0 {
                self.end_line();
                self.line_number += 1;
            }
            if !part.trim().is_empty() {
                self.start_content();
            }
            self.line.text += part.trim_end_matches('\r');
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if line.number == 0 {
            return;
        }
        let mut blocks = line.blocks.iter();
        match blocks.find_map(|block| block.defined_name.clone()) {
            Some(name) => self.result.definitions.entry(name).or_default().push(line),
            None => self.result.lines.push(line),
        }
    }

    fn add_action(&mut self, action: &str) {
        if action.starts_with("/*") {
            return;
        }
        let values = self.values_in(action);
        let assigned = action.split_once(":=").or(action.split_once(" = "));
        if let Some((variables, _)) = assigned {
            for variable in variables
                .split([' ', ','])
                .filter(|word| word.starts_with('$'))
            {
                self.variables.insert(variable.to_owned(), values.clone());
            }
        }
        let keyword = action
            .split(|character: char| !character.is_alphabetic())
            .next();
        match keyword.unwrap_or_default() {
            "if" | "block" => self.open(Block::default()),
            "with" | "range" => self.open(Block::with_values(values)),
            "define" => self.open(Block {
                values: Vec::new(),
                defined_name: first_quoted(action).map(str::to_owned),
            }),
            "else" => {
                let line = self.blocks.pop().map_or(self.line_number, |(_, line)| line);
                self.blocks.push((Arc::default(), line));
            }
            "end" => {
                self.blocks.pop();
            }
            _ if action.starts_with('$') && assigned.is_some() => return,
            _ => {
                self.start_content();
                self.line.text.push(HOLE);
                self.line.last_action = action.to_owned();
                self.line.values.extend(values);
                return;
            }
        }
        // A block that starts inside a line makes the rest of that line uncertain.
        if self.has_content() && keyword != Some("end") {
            self.line.text.push(HOLE);
        }
    }

    fn open(&mut self, block: Block) {
        self.blocks.push((Arc::new(block), self.line_number));
    }

    fn values_in(&self, action: &str) -> Vec<ValuesPath> {
        let is_in_path = |character: char| character.is_alphanumeric() || "$._".contains(character);
        let keys_of = |path: &str| -> ValuesPath {
            let keys = path.split('.').filter(|key| !key.is_empty());
            keys.map(str::to_owned).collect()
        };
        let right_side = action.split_once(":=").map_or(action, |(_, value)| value);
        let mut found = Vec::new();
        for word in right_side.split(|character| !is_in_path(character)) {
            if let Some((_, path)) = word.split_once(".Values") {
                found.push(keys_of(path));
            } else {
                let variable = word.split('.').next().unwrap_or_default();
                found.extend(self.variables.get(variable).into_iter().flatten().cloned());
            }
        }
        found
    }
}

/// Whether a text is what the pattern gives with some text in each of its holes.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(HOLE) else {
        return pattern == text;
    };
    let (middle, end) = rest.rsplit_once(HOLE).unwrap_or(("", rest));
    let Some(mut inner) = text
        .strip_prefix(start)
        .and_then(|text| text.strip_suffix(end))
    else {
        return false;
    };
    for piece in middle.split(HOLE) {
        match inner.split_once(piece) {
            Some((_, after)) => inner = after,
            None => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_line_numbers_across_comments_and_blocks() {
        let scanned = scan(
            "{{- /* a }}\nb */}}\n{{- with .Values.pod }}\n{{- $p := $.Values.port }}\n\
             a: {{ $p | printf \"}}\" }}x\n{{- end }}\n{{ define \"d\" }}\nb: 1\n{{ end }}\n{{ if 1 }}",
        );
        let [line] = &scanned.lines[..] else {
            panic!("one line is outside the definition");
        };
        assert_eq!((line.number, &*line.text), (5, "a: \u{1}x"));
        assert_eq!(line.values, [["port"]]);
        assert_eq!(line.blocks[0].values, [["pod"]]);
        assert_eq!(scanned.definitions["d"][0].number, 8);
        assert_eq!(scanned.unclosed_block, Some(10));
    }

    #[test]
    fn holes_take_any_text() {
        assert!(fits("a\u{1}c\u{1}e", "abcde"));
        assert!(fits("a\u{1}", "a"));
        assert!(!fits("a\u{1}a", "a"));
        assert!(!fits("a\u{1}x\u{1}e", "abcde"));
    }
}
