//! A marker's name, arguments and value, and whether that value is the one in the CRD.

use std::ops::Range;

use super::Focus;
use super::package::GoFile;
use super::spot::{Spot, tokens, unquote};
use crdvet_yaml::{Node, Value};

pub const VALIDATION: &str = "kubebuilder:validation:";

#[derive(Clone, Copy)]
pub struct Marker<'r> {
    /// From the `+`.
    pub spot: Spot<'r>,
    /// Whether it is a list's `items:` marker, as seen from an item.
    is_of_items: bool,
}

impl<'r> Marker<'r> {
    pub fn all(file: &'r GoFile, ranges: &'r [Range<usize>]) -> impl Iterator<Item = Self> {
        ranges.iter().map(move |range| Self {
            spot: Spot::new(file, range),
            is_of_items: false,
        })
    }

    /// What it says about the items of its list.
    pub fn for_items(self) -> Option<Self> {
        (!self.is_of_items).then_some(Self {
            is_of_items: true,
            ..self
        })
    }

    /// What follows the name, if the marker has that name: a value, or arguments, or nothing.
    pub fn value(self, name: &str) -> Option<Spot<'r>> {
        let text = self.spot.after("+")?;
        let rest = match self.is_of_items {
            true => text
                .after(VALIDATION)?
                .after("items:")?
                .after(name.strip_prefix(VALIDATION)?)?,
            false => text.after(name)?,
        };
        let arguments = || {
            let has_argument = |it: &Spot<'_>| {
                it.text()
                    .split_once('=')
                    .is_some_and(|it| !it.0.contains(':'))
            };
            rest.after(":").filter(has_argument)
        };
        let value = rest.after("=").or(rest.after(":=")).or_else(arguments);
        value
            .or(rest.text().is_empty().then_some(rest))
            .map(Spot::trim)
    }

    pub fn is(self, name: &str) -> bool {
        self.value(name).is_some()
    }

    pub fn argument(self, name: &str, key: &str) -> Option<Spot<'r>> {
        let arguments = self.value(name)?.split(&[',']);
        arguments
            .into_iter()
            .find_map(|it| Some(it.after(key)?.trim().after("=")?.trim()))
    }
}

/// Whether what a marker says became this value.
pub fn says(written: Spot<'_>, value: &Node) -> bool {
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

fn add_leaves(value: &Node, text: &mut String) {
    text.extend(value.entries().iter().flat_map(|entry| [&entry.key, " "]));
    value.children().for_each(|child| add_leaves(child, text));
    if !matches!(value.value, Value::List(_) | Value::Map(_)) {
        text.extend([&value.unquoted(), " "]);
    }
}

/// Markers have several spellings of lists and objects, and controller-gen sorts keys. The words stay.
fn sorted_words(text: &str) -> Vec<&str> {
    let words = text.split(|it: char| it.is_whitespace() || "{}[],;:".contains(it));
    let mut words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.sort_unstable();
    words
}

/// The part of a written string that the finding means, or else `whole`.
pub fn narrow<'r>(written: Spot<'r>, focus: Focus<'_>, whole: Spot<'r>) -> Spot<'r> {
    if let Focus::Part(part) = focus {
        written.inside(part).unwrap_or(whole)
    } else {
        whole
    }
}

/// Among the sources of a list's item, the one of that position: the second of two equal items has the second.
pub fn of_repeat<T>(mut sources: Vec<T>, list: &Node, position: usize) -> Option<T> {
    let items = list.items();
    let last = sources.len().checked_sub(1)?;
    let earlier = items
        .iter()
        .take(position)
        .filter(|it| last > 0 && Some(*it) == items.get(position));
    Some(sources.swap_remove(earlier.count().min(last)))
}
