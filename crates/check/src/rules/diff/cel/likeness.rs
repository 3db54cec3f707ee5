//! Which old rule a new one came from.

use std::collections::HashSet;

use crdvet_cel::{Form, Key, Term};

/// Rules that share less of their words are different rules.
const LEAST_LIKENESS: f64 = 0.3;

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
        let word = |term: &'t Term| match &term.form {
            Form::Literal(literal) => Some(Word::Literal(literal)),
            Form::Name(name)
            | Form::Select { name, .. }
            | Form::Call { name, .. }
            | Form::Macro { name, .. } => Some(Word::Name(name)),
            _ => None,
        };
        Self(term.walk().filter_map(word).collect())
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.0.contains(&Word::Name(name))
    }

    /// From 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let shared = self.0.intersection(&other.0).count();
        shared as f64 / (self.0.len() + other.0.len() - shared).max(1) as f64
    }
}

/// For each new rule, the old one that it replaces. The closest pairs are made first.
pub fn pair_up<'r, Rule>(
    old: &'r [Rule],
    new: &[Rule],
    likeness: impl Fn(&Rule, &Rule) -> f64,
) -> Vec<Option<&'r Rule>> {
    let mut pairs = Vec::new();
    for (from, before) in old.iter().enumerate() {
        pairs.extend(
            new.iter()
                .enumerate()
                .map(|(to, now)| (likeness(before, now), from, to)),
        );
    }
    pairs.retain(|&(likeness, ..)| likeness >= LEAST_LIKENESS);
    pairs.sort_by(|left, right| right.0.total_cmp(&left.0));
    let (mut origins, mut taken) = (vec![None; new.len()], HashSet::new());
    for (_, from, to) in pairs {
        if let Some(origin @ None) = origins.get_mut(to)
            && taken.insert(from)
        {
            *origin = old.get(from);
        }
    }
    origins
}
