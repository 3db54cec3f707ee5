//! The entries of `x-kubernetes-validations`, and what the old ones guarantee.

use std::collections::HashSet;

use super::likeness::Words;
use super::proof::follows;
use crate::rules::diff::pair::SchemaPair;
use crdvet_cel::{Access, Form, Span, Term};
use crdvet_yaml::Node;

/// Past this many on one schema, rules and their conditions are only compared for equality.
pub const MAX_COMPARED: usize = 100;
/// How many old conditions each attempt at a proof is given. Each further one multiplies the work.
const CONDITIONS_PER_ATTEMPT: [usize; 4] = [0, 1, 3, 8];

/// When the server runs a rule.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Runs {
    Always,
    /// The rule reads `oldSelf`.
    OnUpdates,
    /// The rule reads `oldSelf`, under `optionalOldSelf`.
    WithOptionalOld,
}

pub struct ParsedRule<'a> {
    pub node: &'a Node,
    /// This is `None` if the rule does not parse.
    pub term: Option<Term>,
    pub runs: Runs,
}

/// One of the terms that a rule joins with `&&`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Condition<'t> {
    term: &'t Term,
    runs: Runs,
}

impl<'a> ParsedRule<'a> {
    pub fn read(node: &'a Node) -> Self {
        let term = Term::parse(node.text_of("rule"));
        let runs = if !term.as_ref().is_some_and(|term| term.uses("oldSelf")) {
            Runs::Always
        } else if node.flag_of("optionalOldSelf") {
            Runs::WithOptionalOld
        } else {
            Runs::OnUpdates
        };
        Self { node, term, runs }
    }

    fn conditions(&self) -> Vec<Condition<'_>> {
        let mut conditions = Vec::new();
        let mut pending = Vec::from_iter(&self.term);
        while let Some(term) = pending.pop() {
            if let Form::And(terms) = &term.form {
                pending.extend(terms.iter().rev());
                continue;
            }
            // Under `optionalOldSelf` the rule runs on every write, so a part of it without
            // `oldSelf` is a plain rule.
            let is_plain = self.runs == Runs::WithOptionalOld && !term.uses("oldSelf");
            conditions.push(Condition {
                term,
                runs: if is_plain { Runs::Always } else { self.runs },
            });
        }
        conditions
    }
}

/// The conditions of the old rules.
pub struct Guarantees<'t> {
    all: HashSet<Condition<'t>>,
    /// Those that proofs may use.
    compared: Vec<(Condition<'t>, Words<'t>)>,
}

impl<'t> Guarantees<'t> {
    pub fn of(old_rules: &'t [ParsedRule<'_>]) -> Self {
        let all: Vec<_> = old_rules.iter().flat_map(ParsedRule::conditions).collect();
        let compared = all
            .iter()
            .take(MAX_COMPARED)
            .map(|&condition| (condition, Words::of(condition.term)))
            .collect();
        Self {
            all: all.into_iter().collect(),
            compared,
        }
    }

    /// Whether the rule is sure to accept all that the old CRD did.
    pub fn cover(&self, pair: &SchemaPair<'_, '_>, rule: &ParsedRule<'_>) -> bool {
        if rule.term.is_none() {
            return false;
        }
        let mut added = rule.conditions();
        added.retain(|&condition| {
            !self.all.contains(&condition)
                && !self.all.contains(&Condition {
                    runs: Runs::Always,
                    ..condition
                })
        });
        added.len() <= MAX_COMPARED
            && added
                .into_iter()
                .all(|condition| self.imply(pair, condition))
    }

    /// The old conditions that are most like the goal are tried first.
    fn imply(&self, pair: &SchemaPair<'_, '_>, goal: Condition<'_>) -> bool {
        let goal_words = Words::of(goal.term);
        let mut ranked = Vec::new();
        for (condition, words) in &self.compared {
            if condition.runs == Runs::Always || condition.runs == goal.runs {
                ranked.push((goal_words.likeness(words), condition.term));
            }
        }
        ranked.sort_by(|(left, _), (right, _)| right.total_cmp(left));

        for count in CONDITIONS_PER_ATTEMPT {
            let given: Vec<_> = ranked.iter().take(count).map(|&(_, term)| term).collect();
            if follows(pair, &given, goal.term, goal.runs == Runs::WithOptionalOld) {
                return true;
            }
            if count >= ranked.len() {
                break;
            }
        }
        false
    }

    /// Whether the old rules already rejected an object without that field.
    pub fn require_field(&self, pair: &SchemaPair<'_, '_>, name: &str) -> bool {
        let has_no_default = pair
            .old
            .schema
            .property(name)
            .is_some_and(|field| field.default.is_none());
        if !has_no_default || !self.compared.iter().any(|(_, words)| words.has_name(name)) {
            return false;
        }
        let span = Span::default();
        let of = Box::new(Term {
            form: Form::Name("self".into()),
            span,
        });
        let has_field = Term {
            form: Form::Select {
                of,
                name: name.into(),
                access: Access::Test,
            },
            span,
        };
        self.imply(
            pair,
            Condition {
                term: &has_field,
                runs: Runs::Always,
            },
        )
    }
}
