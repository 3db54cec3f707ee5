//! Finds the parts of a written marker that a value in the CRD came from, for a finding's Go line.

use super::Focus;
use super::comments::Comment;
use super::declaration::Declaration;
use super::markers::VALIDATION;
use super::package::GoFile;
use super::span::{GoSpan, tokens, unquote};
use crdvet_yaml::{Node, Value};

#[derive(Clone, Copy)]
pub struct Marker<'r> {
    /// The marker's text, from its `+`.
    pub span: GoSpan<'r>,
    /// Whether it is a list's `items:` marker, as seen from an item.
    is_of_items: bool,
}

impl<'r> Marker<'r> {
    /// Returns the markers among some comments.
    pub fn all(
        file: &'r GoFile,
        comments: impl IntoIterator<Item = &'r Comment>,
    ) -> impl Iterator<Item = Self> {
        let spans = comments
            .into_iter()
            .map(move |comment| GoSpan::new(file, &comment.text));
        spans
            .filter(|span| span.text().starts_with('+'))
            .map(|span| Self {
                span,
                is_of_items: false,
            })
    }

    /// Returns the markers that controller-gen gives a declaration.
    pub fn of(declaration: Declaration<'r>) -> impl Iterator<Item = Self> {
        let comments = declaration
            .comments()
            .iter()
            .filter(|comment| comment.is_read());
        Self::all(declaration.scope.file, comments)
    }

    /// Returns the marker as the items of its list see it, for whom only `validation:items:…`
    /// markers count.
    pub fn for_items(self) -> Option<Self> {
        (!self.is_of_items).then_some(Self {
            is_of_items: true,
            ..self
        })
    }

    /// Returns what follows the name, if the marker has that name. That is a value, or arguments,
    /// or an empty span.
    pub fn value(self, name: &str) -> Option<GoSpan<'r>> {
        let text = self.span.after("+")?;
        let rest = if self.is_of_items {
            text.after(VALIDATION)?
                .after("items:")?
                .after(name.strip_prefix(VALIDATION)?)?
        } else {
            text.after(name)?
        };
        if rest.text().is_empty() {
            return Some(rest);
        }
        if let Some(value) = rest.after("=").or(rest.after(":=")) {
            return Some(value.trim());
        }
        // A colon starts the arguments, unless more of a longer name follows it.
        let arguments = rest.after(":")?;
        let (first_key, _) = arguments.text().split_once('=')?;
        if first_key.contains(':') {
            return None;
        }
        Some(arguments.trim())
    }

    pub fn is(self, name: &str) -> bool {
        self.value(name).is_some()
    }

    /// Returns the value of one `key=value` argument, if the marker has that name.
    pub fn argument(self, name: &str, key: &str) -> Option<GoSpan<'r>> {
        for argument in self.value(name)?.split(&[',']) {
            if let Some(after_key) = argument.after(key)
                && let Some(value) = after_key.trim().after("=")
            {
                return Some(value.trim());
            }
        }
        None
    }
}

/// Whether controller-gen would turn what is written in a marker into this value.
pub fn is_value_of(written: GoSpan<'_>, value: &Node) -> bool {
    match &value.value {
        Value::List(_) | Value::Map(_) => {
            let decoded: String = tokens(written.text())
                .map(|(_, token)| unquote(token))
                .collect();
            let mut leaves = String::new();
            add_leaves(value, &mut leaves);
            sorted_words(&decoded) == sorted_words(&leaves)
        }
        Value::Bool(true) if written.text().is_empty() => true,
        Value::Number(_) => written.text().parse::<f64>().ok() == value.unquoted().parse().ok(),
        _ => written.string() == value.unquoted(),
    }
}

/// Adds each key and each scalar of a tree to the text, with a space after it.
fn add_leaves(value: &Node, text: &mut String) {
    for entry in value.entries() {
        text.extend([&entry.key, " "]);
    }
    for child in value.children() {
        add_leaves(child, text);
    }
    if !matches!(value.value, Value::List(_) | Value::Map(_)) {
        text.extend([&value.unquoted(), " "]);
    }
}

/// A list or an object has several spellings in a marker, and controller-gen sorts keys. The words
/// are what stays the same.
fn sorted_words(text: &str) -> Vec<&str> {
    let words = text.split(|next: char| next.is_whitespace() || "{}[],;:".contains(next));
    let mut words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.sort_unstable();
    words
}

/// Returns the part of a written string that the finding means, or `whole` if it means no part.
pub fn narrow<'r>(written: GoSpan<'r>, focus: Focus<'_>, whole: GoSpan<'r>) -> GoSpan<'r> {
    if let Focus::Part(part) = focus {
        written.inside(part).unwrap_or(whole)
    } else {
        whole
    }
}

/// Picks the source of a list's item among several that match it. The second of two equal items
/// comes from the second source.
pub fn source_of_item<T>(mut sources: Vec<T>, list: &Node, position: usize) -> Option<T> {
    if sources.len() <= 1 {
        return sources.pop();
    }
    let item = list.items().get(position);
    let equal_before = list
        .items()
        .iter()
        .take(position)
        .filter(|&earlier| Some(earlier) == item)
        .count();
    Some(sources.swap_remove(equal_before.min(sources.len() - 1)))
}
