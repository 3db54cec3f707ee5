//! Folds the notes that say the same of many files.

use std::collections::HashMap;

use crdvet_base::wording::count;

const SHOWN_OF_A_SORT: usize = 2;

/// Returns the notes with those of one sort together. Unless all are asked for, a count stands for
/// the later ones of a sort.
pub fn folded(notes: &[String], lists_all: bool) -> Vec<String> {
    if lists_all {
        return notes.to_vec();
    }
    let mut sorts: Vec<Vec<&String>> = Vec::new();
    let mut positions = HashMap::new();
    for note in notes {
        let position = *positions.entry(plain_words(note)).or_insert(sorts.len());
        match sorts.get_mut(position) {
            Some(sort) => sort.push(note),
            None => sorts.push(vec![note]),
        }
    }
    let mut lines = Vec::new();
    for sort in sorts {
        // A count in place of a single note would save nothing.
        if sort.len() <= SHOWN_OF_A_SORT + 1 {
            lines.extend(sort.into_iter().cloned());
            continue;
        }
        let more = count(sort.len() - SHOWN_OF_A_SORT, "more note");
        lines.extend(sort.into_iter().take(SHOWN_OF_A_SORT).cloned());
        lines.push(format!("… and {more} like these; `--verbose` lists all"));
    }
    lines
}

/// Returns a note's words without its names and numbers, which leaves the same for all of one sort.
fn plain_words(note: &str) -> Vec<&str> {
    let mut words = Vec::new();
    // Every second part lies between backticks.
    for prose in note.split('`').step_by(2) {
        for word in prose.split_whitespace() {
            if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
                words.push(word);
            }
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::folded;

    #[test]
    fn notes_of_one_sort_are_counted() {
        let mut notes: Vec<_> = (1..=5)
            .map(|number| format!("`chart {number}` has {number} Widget{number}.io templates"))
            .collect();
        notes.insert(1, "another matter".to_owned());
        assert_eq!(
            folded(&notes, false),
            [
                "`chart 1` has 1 Widget1.io templates",
                "`chart 2` has 2 Widget2.io templates",
                "… and 3 more notes like these; `--verbose` lists all",
                "another matter",
            ]
        );
        assert_eq!(folded(&notes, true), notes);
        assert_eq!(folded(&notes[..4], false).len(), 4);
    }
}
