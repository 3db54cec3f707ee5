//! The entries of `x-kubernetes-validations`, and what the old ones guarantee.

use std::collections::HashSet;

use super::likeness::Words;
use super::proof::follows;
use crate::rules::diff::pair::Pair;
use crdvet_cel::{Access, Form, Span, Term};
use crdvet_yaml::Node;

/// Past so many on one schema, rules and their conditions are only compared for equality.
pub const COMPARED: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Runs {
    Always,
    /// It reads `oldSelf`.
    OnUpdates,
    /// It reads `oldSelf`, under `optionalOldSelf`.
    WithOptionalOld,
}

pub struct Entry<'a> {
    pub node: &'a Node,
    /// None if the rule does not parse.
    pub term: Option<Term>,
    pub runs: Runs,
}

impl<'a> Entry<'a> {
    pub fn read(node: &'a Node) -> Self {
        let term = Term::parse(node.text_of("rule"));
        let runs = match term.as_ref().is_some_and(|term| term.uses("oldSelf")) {
            false => Runs::Always,
            true if node.flag_of("optionalOldSelf") => Runs::WithOptionalOld,
            true => Runs::OnUpdates,
        };
        Self { node, term, runs }
    }

    /// What the rule joins with `&&`, and when each must hold.
    fn conditions(&self) -> Vec<(&Term, Runs)> {
        let (mut pending, mut conditions) = (Vec::from_iter(&self.term), Vec::new());
        while let Some(term) = pending.pop() {
            match &term.form {
                Form::And(terms) => pending.extend(terms.iter().rev()),
                _ if self.runs == Runs::WithOptionalOld && !term.uses("oldSelf") => {
                    conditions.push((term, Runs::Always));
                }
                _ => conditions.push((term, self.runs)),
            }
        }
        conditions
    }
}

/// The conditions of the old rules.
pub struct Guarantees<'t> {
    all: HashSet<(&'t Term, Runs)>,
    compared: Vec<(&'t Term, Runs, Words<'t>)>,
}

impl<'t> Guarantees<'t> {
    pub fn of(old: &'t [Entry<'_>]) -> Self {
        let all: Vec<_> = old.iter().flat_map(Entry::conditions).collect();
        let compared = all
            .iter()
            .take(COMPARED)
            .map(|&(term, runs)| (term, runs, Words::of(term)))
            .collect();
        Self {
            all: all.into_iter().collect(),
            compared,
        }
    }

    /// Whether the rule is sure to accept all that the old CRD did.
    pub fn cover(&self, pair: &Pair<'_, '_>, rule: &Entry<'_>) -> bool {
        let is_old = |&(term, runs): &(&Term, Runs)| {
            [Runs::Always, runs]
                .into_iter()
                .any(|runs| self.all.contains(&(term, runs)))
        };
        let mut added = rule.conditions();
        added.retain(|condition| !is_old(condition));
        rule.term.is_some()
            && added.len() <= COMPARED
            && added
                .into_iter()
                .all(|(goal, runs)| self.imply(pair, goal, runs))
    }

    /// Each further condition multiplies the work, so the closest are tried first.
    fn imply(&self, pair: &Pair<'_, '_>, goal: &Term, runs: Runs) -> bool {
        const GIVEN_AT_ONCE: [usize; 4] = [0, 1, 3, 8];
        let words = Words::of(goal);
        let in_force = self
            .compared
            .iter()
            .filter(|(_, when, _)| [Runs::Always, runs].contains(when));
        let mut given: Vec<_> = in_force
            .map(|(term, _, its)| (words.likeness(its), *term))
            .collect();
        given.sort_by(|left, right| right.0.total_cmp(&left.0));
        let given: Vec<_> = given.into_iter().map(|(_, term)| term).collect();
        let mut counts = GIVEN_AT_ONCE.map(|count| count.min(given.len())).to_vec();
        counts.dedup();
        let mut attempts = counts.into_iter().filter_map(|count| given.get(..count));
        attempts.any(|given| follows(pair, given, goal, runs == Runs::WithOptionalOld))
    }

    /// Whether the old rules already rejected an object without that field.
    pub fn demand(&self, pair: &Pair<'_, '_>, name: &str) -> bool {
        let term = |form| Term {
            form,
            span: Span::default(),
        };
        let of = Box::new(term(Form::Name("self".into())));
        let goal = term(Form::Select {
            of,
            name: name.into(),
            access: Access::Test,
        });
        pair.old
            .schema
            .property(name)
            .is_some_and(|field| field.default.is_none())
            && self.compared.iter().any(|(.., words)| words.has_name(name))
            && self.imply(pair, &goal, Runs::Always)
    }
}
