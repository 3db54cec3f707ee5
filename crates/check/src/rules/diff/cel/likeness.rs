//! Guesses which old rule a new one came from, by the words that they share.

use std::collections::HashSet;

use super::entries::ParsedRule;
use crdvet_cel::{Form, Key, Term};
use crdvet_yaml::Node;

/// Rules that share less of their words are different rules.
const LEAST_LIKENESS: f64 = 0.3;
/// This is added to the likeness of two rules with the same `message`.
const SAME_MESSAGE_BONUS: f64 = 0.5;

#[derive(PartialEq, Eq, Hash)]
enum Word<'t> {
    Name(&'t str),
    Literal(&'t Key),
}

/// The fields, functions and constants of a term, which an edit mostly keeps.
#[derive(Default)]
pub struct Words<'t>(HashSet<Word<'t>>);

impl<'t> Words<'t> {
    pub fn of(term: &'t Term) -> Self {
        let mut words = HashSet::new();
        for part in term.walk() {
            match &part.form {
                Form::Literal(literal) => words.insert(Word::Literal(literal)),
                Form::Name(name)
                | Form::Select { name, .. }
                | Form::Call { name, .. }
                | Form::Macro { name, .. } => words.insert(Word::Name(name)),
                _ => continue,
            };
        }
        Self(words)
    }

    fn of_rule(rule: &'t ParsedRule<'_>) -> Self {
        rule.term.as_ref().map(Self::of).unwrap_or_default()
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.0.contains(&Word::Name(name))
    }

    /// Returns the share of all their words that both have, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let shared = self.0.intersection(&other.0).count();
        shared as f64 / (self.0.len() + other.0.len() - shared).max(1) as f64
    }
}

/// Returns, for each added rule, the removed one that it replaces. The closest pairs are made
/// first.
pub fn find_replaced<'a>(
    removed: &[ParsedRule<'a>],
    added: &[ParsedRule<'a>],
) -> Vec<Option<&'a Node>> {
    let added_words: Vec<_> = added.iter().map(Words::of_rule).collect();
    let mut candidates = Vec::new();
    for old in removed {
        let old_words = Words::of_rule(old);
        let old_message = old.node.field("message");
        for (position, (new, new_words)) in added.iter().zip(&added_words).enumerate() {
            let mut likeness = old_words.likeness(new_words);
            if old_message.is_some() && new.node.field("message") == old_message {
                likeness += SAME_MESSAGE_BONUS;
            }
            if likeness >= LEAST_LIKENESS {
                candidates.push(Candidate {
                    likeness,
                    old: old.node,
                    position,
                });
            }
        }
    }
    candidates.sort_by(|left, right| right.likeness.total_cmp(&left.likeness));

    let mut replaced = vec![None; added.len()];
    let mut taken = HashSet::new();
    for Candidate { old, position, .. } in candidates {
        if let Some(slot @ None) = replaced.get_mut(position)
            && taken.insert(old.id())
        {
            *slot = Some(old);
        }
    }
    replaced
}

/// A removed rule that the added one at `position` may replace.
struct Candidate<'a> {
    likeness: f64,
    old: &'a Node,
    position: usize,
}
