//! `# crdvet: ignore[RULE, …]` comments. They are a stored format.

use std::collections::{BTreeMap, BTreeSet};

use super::Content;

/// What one or more comments ignore.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ignored {
    /// A comment on a line of its own covers the next one.
    line: usize,
    pub rule: String,
}

/// Each with the lines of the comments that ask for it.
#[derive(Clone, Debug, Default)]
pub struct Comments(BTreeMap<Ignored, BTreeSet<usize>>);

impl Comments {
    pub(super) fn of(text: &Content) -> Self {
        let mut comments = Self::default();
        if memchr::memmem::find(text.as_bytes(), b"crdvet:").is_none() {
            return comments;
        }
        let mut pending = Vec::new();
        let lines = (text.line_table().first()..)
            .map_while(|line| Some((line, text.get(text.line_table().range(text, line)?)?.trim())));
        for (line, written) in lines {
            let lists = written.split('#').skip(1).filter_map(|comment| {
                let list = comment
                    .trim_start()
                    .strip_prefix("crdvet:")?
                    .trim_start()
                    .strip_prefix("ignore[")?;
                Some(list.split_once(']')?.0)
            });
            let rules = lists
                .flat_map(|list| list.split(',').map(str::trim))
                .filter(|it| !it.is_empty());
            pending.extend(rules.map(|rule| (line, rule)));
            if !written.is_empty() && !written.starts_with('#') {
                comments.cover(line, pending.drain(..));
            }
        }
        // Those after the last key cover nothing, which is worth a note.
        comments.cover(usize::MAX, pending.into_iter());
        comments
    }

    fn cover<'t>(&mut self, line: usize, written: impl Iterator<Item = (usize, &'t str)>) {
        for (comment, rule) in written {
            self.0
                .entry(Ignored {
                    line,
                    rule: rule.to_owned(),
                })
                .or_default()
                .insert(comment);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(&self, line: usize, rule: &str) -> Option<Ignored> {
        Some(Ignored {
            line,
            rule: rule.to_owned(),
        })
        .filter(|ignored| self.0.contains_key(ignored))
    }

    /// The line and the rule of each comment that ignored nothing.
    pub fn unused(&self, is_used: impl Fn(&Ignored) -> bool) -> BTreeSet<(usize, &str)> {
        let unused = self.0.iter().filter(|(ignored, _)| !is_used(ignored));
        unused
            .flat_map(|(ignored, lines)| lines.iter().map(|&line| (line, &*ignored.rule)))
            .collect()
    }
}
