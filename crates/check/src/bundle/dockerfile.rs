//! Reads the labels that a Dockerfile sets.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

#[derive(Debug, PartialEq, Eq)]
pub struct Label {
    pub value: String,
    /// Where `key=value` is written in the file.
    pub span: Range<usize>,
}

/// Returns the labels by key. The last one of a key wins, and one whose value uses a variable is
/// left out.
pub fn labels(text: &str) -> BTreeMap<String, Label> {
    let mut labels = BTreeMap::new();
    for instruction in instructions(text) {
        let Some((name, arguments)) = instruction.split_first() else {
            continue;
        };
        if !name.text.eq_ignore_ascii_case("LABEL") {
            continue;
        }
        for argument in arguments {
            let Some((key, value)) = argument.text.split_once('=') else {
                continue;
            };
            if value.contains('$') {
                // The value is unknown, but it still overrides an earlier one.
                labels.remove(key);
                continue;
            }
            let label = Label {
                value: value.to_owned(),
                span: argument.span.clone(),
            };
            labels.insert(key.to_owned(), label);
        }
    }
    labels
}

/// An instruction's name, or one of its arguments.
struct Word {
    /// The word without its quotes and escapes.
    text: String,
    span: Range<usize>,
}

/// Splits a Dockerfile into instructions, and each instruction into words.
fn instructions(text: &str) -> Vec<Vec<Word>> {
    let mut instructions = Vec::new();
    let mut splitter = WordSplitter::default();
    let mut next_line_start = 0;
    for line in text.split_inclusive('\n') {
        let line_start = next_line_start;
        next_line_start += line.len();

        let line = line.trim_end();
        if line.is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        if let Some(continued) = line.strip_suffix('\\') {
            splitter.read_line(continued, line_start);
        } else {
            splitter.read_line(line, line_start);
            instructions.push(mem::take(&mut splitter).words);
        }
    }
    instructions
}

/// Collects the words of one instruction. A word or a quoted string may continue on the next line.
#[derive(Default)]
struct WordSplitter {
    words: Vec<Word>,
    open_quote: Option<char>,
    is_in_word: bool,
}

impl WordSplitter {
    fn read_line(&mut self, line: &str, line_start: usize) {
        let mut characters = line.char_indices();
        while let Some((offset, character)) = characters.next() {
            if self.open_quote.is_none() && character.is_whitespace() {
                self.is_in_word = false;
                continue;
            }
            if !self.is_in_word {
                self.is_in_word = true;
                let start = line_start + offset;
                self.words.push(Word {
                    text: String::new(),
                    span: start..start,
                });
            }
            let Some(word) = self.words.last_mut() else {
                continue;
            };
            match (self.open_quote, character) {
                (None, '"' | '\'') => self.open_quote = Some(character),
                (Some(quote), _) if quote == character => self.open_quote = None,
                // Between single quotes, a backslash is an ordinary character.
                (None | Some('"'), '\\') => {
                    if let Some((_, escaped)) = characters.next() {
                        word.text.push(escaped);
                    }
                }
                _ => word.text.push(character),
            }
            word.span.end = line_start + characters.offset();
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_quotes_continuations_and_comments() {
        let text = "FROM scratch\r\n# LABEL x=1\nlabel a=\"b c\" \\\n  # why\n  'd'==v4.6\nLABEL e=1 e=${E}\nENV f=g";
        let labels = super::labels(text);
        let found: Vec<_> = labels
            .iter()
            .map(|(key, label)| {
                (
                    key.as_str(),
                    label.value.as_str(),
                    &text[label.span.clone()],
                )
            })
            .collect();
        assert_eq!(
            found,
            [("a", "b c", "a=\"b c\""), ("d", "=v4.6", "'d'==v4.6")]
        );
    }
}
