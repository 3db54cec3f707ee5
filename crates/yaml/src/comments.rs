//! Finds the `# crdvet: ignore[RULE, …]` comments in a file. Users store them, so their meaning
//! must not change.

use std::collections::{BTreeMap, BTreeSet};

use super::Content;
use super::glance::contains;

/// A rule that is ignored on one line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ignored {
    /// The line that is covered. For a comment on a line of its own, it is the next line with
    /// content.
    line: usize,
    pub rule: String,
}

/// The ignore comments of one file.
#[derive(Clone, Debug, Default)]
pub struct Comments {
    /// For each ignored rule, the lines of the comments that ask for it.
    comment_lines: BTreeMap<Ignored, BTreeSet<usize>>,
}

/// A rule that is named in a comment, before it is known which line the comment covers.
struct PendingRule<'t> {
    comment_line: usize,
    rule: &'t str,
}

impl Comments {
    pub(super) fn of(text: &Content) -> Self {
        Self::opened_by("#", text)
    }

    /// Finds the `// crdvet: ignore[RULE, …]` comments of a Go file.
    pub fn of_go(text: &Content) -> Self {
        Self::opened_by("//", text)
    }

    fn opened_by(opener: &str, text: &Content) -> Self {
        let mut comments = Self::default();
        if !contains(text, "crdvet:") {
            return comments;
        }
        let lines = text.line_table();
        let mut pending = Vec::new();
        for line in lines.first().. {
            let Some(range) = lines.range(text, line) else {
                break;
            };
            let written = text.get(range).unwrap_or_default().trim();
            for rule in ignored_rules(written, opener) {
                pending.push(PendingRule {
                    comment_line: line,
                    rule,
                });
            }
            if !written.is_empty() && !written.starts_with(opener) {
                comments.cover(line, std::mem::take(&mut pending));
            }
        }
        // Comments after the last key cover nothing. They are kept so that they are reported as
        // unused.
        comments.cover(usize::MAX, pending);
        comments
    }

    fn cover(&mut self, line: usize, rules: Vec<PendingRule<'_>>) {
        for PendingRule { comment_line, rule } in rules {
            let ignored = Ignored {
                line,
                rule: rule.to_owned(),
            };
            self.comment_lines
                .entry(ignored)
                .or_default()
                .insert(comment_line);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.comment_lines.is_empty()
    }

    /// Finds out whether a comment ignores the rule on that line.
    pub fn find(&self, line: usize, rule: &str) -> Option<Ignored> {
        let ignored = Ignored {
            line,
            rule: rule.to_owned(),
        };
        self.comment_lines.contains_key(&ignored).then_some(ignored)
    }

    /// Returns the line and the rule of each comment that ignored nothing.
    pub fn unused(&self, is_used: impl Fn(&Ignored) -> bool) -> BTreeSet<(usize, &str)> {
        let mut unused = BTreeSet::new();
        for (ignored, lines) in &self.comment_lines {
            if is_used(ignored) {
                continue;
            }
            for &line in lines {
                unused.insert((line, ignored.rule.as_str()));
            }
        }
        unused
    }
}

/// Returns the rules that the ignore comments on one line name.
fn ignored_rules<'l>(line: &'l str, opener: &str) -> Vec<&'l str> {
    let mut rules = Vec::new();
    for comment in line.split(opener).skip(1) {
        let mut comment = comment.trim_start();
        // controller-gen keeps a Go comment out of the CRD's descriptions if it looks like a marker.
        if opener == "//" {
            comment = comment.strip_prefix('+').unwrap_or(comment);
        }
        if let Some(command) = comment.strip_prefix("crdvet:")
            && let Some(after_bracket) = command.trim_start().strip_prefix("ignore[")
            && let Some((list, _)) = after_bracket.split_once(']')
        {
            rules.extend(
                list.split(',')
                    .map(str::trim)
                    .filter(|rule| !rule.is_empty()),
            );
        }
    }
    rules
}
