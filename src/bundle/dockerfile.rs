//! The labels that a Dockerfile sets.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Debug, PartialEq, Eq)]
pub struct Label {
    pub value: String,
    /// Of the key and the value.
    pub span: Range<usize>,
}

/// By key; the last one wins. Those whose value a variable fills in are left out.
pub fn labels(text: &str) -> BTreeMap<String, Label> {
    let mut labels = BTreeMap::new();
    for instruction in instructions(text) {
        let [(name, _), words @ ..] = &instruction[..] else {
            continue;
        };
        for (word, span) in words.iter().filter(|_| name.eq_ignore_ascii_case("LABEL")) {
            match word.split_once('=') {
                Some((key, value)) if value.contains('$') => drop(labels.remove(key)),
                Some((key, value)) => {
                    labels.insert(
                        key.to_owned(),
                        Label {
                            value: value.to_owned(),
                            span: span.clone(),
                        },
                    );
                }
                None => {}
            }
        }
    }
    labels
}

/// Each instruction's words, without quotes.
fn instructions(text: &str) -> Vec<Vec<(String, Range<usize>)>> {
    let mut done = Vec::new();
    let mut words: Vec<(String, Range<usize>)> = Vec::new();
    let (mut offset, mut quote, mut in_word) = (0, None, false);
    for whole in text.split_inclusive('\n') {
        let (start, line) = (offset, whole.trim_end());
        offset += whole.len();
        if line.is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        let continued = line.strip_suffix('\\');
        let mut characters = continued.unwrap_or(line).char_indices();
        while let Some((at, next)) = characters.next() {
            if quote.is_none() && next.is_whitespace() {
                in_word = false;
                continue;
            }
            if !std::mem::replace(&mut in_word, true) {
                words.push((String::new(), start + at..start + at));
            }
            let Some((word, span)) = words.last_mut() else {
                continue;
            };
            match (quote, next) {
                (None, '"' | '\'') => quote = Some(next),
                (Some(open), _) if open == next => quote = None,
                (None | Some('"'), '\\') => word.extend(characters.next().map(|escaped| escaped.1)),
                _ => word.push(next),
            }
            span.end = start + characters.offset();
        }
        if continued.is_none() {
            done.push(std::mem::take(&mut words));
            (quote, in_word) = (None, false);
        }
    }
    done
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_quotes_continuations_and_comments() {
        let text = "FROM scratch\r\n# LABEL x=1\nlabel a=\"b c\" \\\n  # why\n  'd'==v4.6\nLABEL e=1 e=${E}\nENV f=g";
        let labels = super::labels(text);
        let found: Vec<_> = labels
            .iter()
            .map(|(key, it)| (&**key, &*it.value, &text[it.span.clone()]))
            .collect();
        assert_eq!(
            found,
            [("a", "b c", "a=\"b c\""), ("d", "=v4.6", "'d'==v4.6")]
        );
    }
}
