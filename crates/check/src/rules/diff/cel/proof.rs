//! Proves that a condition holds wherever some others do, by trying each answer to what they ask.
//!
//! A condition is true, false or fails. What is not understood is a question with any answer, and a search
//! that runs out of steps proves nothing, so a proof is never wrong for lack of either.

use super::facts::{self, Fact, Operand, Path, Question, Root};
use super::held::Held;
use crate::rules::diff::pair::Pair;
use crdvet_cel::{Access, Form, Key, Term};

/// Of one proof, in terms evaluated.
const STEPS: usize = 20_000;
/// These two bound the stack.
const FACTS: usize = 64;
const NESTED_PROOFS: usize = 8;

/// A condition, and whether it is true or false. Neither is so if it fails.
pub type Claim<'t> = (&'t Term, bool);

/// The result, or the question that it depends on.
pub type Asking<'t, T> = Result<T, Question<'t>>;

pub struct Prover<'p, 't> {
    of_self: Held<'p, 't>,
    pub prunes: bool,
    /// The rule has `optionalOldSelf`.
    pub is_old_optional: bool,
    pub variables: Vec<Held<'p, 't>>,
    pub facts: Vec<Fact<'t>>,
    steps: usize,
    nesting: usize,
}

/// Whether the goal is true of each old resource of which all that is given is true.
pub fn follows(pair: &Pair<'_, '_>, given: &[&Term], goal: &Term, is_old_optional: bool) -> bool {
    let mut prover = Prover {
        of_self: Held::of_self(pair),
        prunes: pair.old.prunes,
        is_old_optional,
        variables: Vec::new(),
        facts: Vec::new(),
        steps: 0,
        nesting: 0,
    };
    let given: Vec<_> = given.iter().map(|&term| (term, true)).collect();
    prover.proves(&given, (goal, true))
}

impl<'p, 't> Prover<'p, 't> {
    pub fn proves(&mut self, given: &[Claim<'t>], goal: Claim<'t>) -> bool {
        self.nesting += 1;
        let is_proved = self.nesting <= NESTED_PROOFS && self.has_no_exception(given, goal);
        self.nesting -= 1;
        is_proved
    }

    fn has_no_exception(&mut self, given: &[Claim<'t>], goal: Claim<'t>) -> bool {
        if self.steps > STEPS || self.facts.len() > FACTS {
            return false;
        }
        let (term, wanted) = given.first().copied().unwrap_or(goal);
        match (self.truth(term), given.split_first()) {
            (Ok(truth), None) => truth == Some(wanted),
            (Ok(truth), Some((_, rest))) => {
                truth != Some(wanted) || self.has_no_exception(rest, goal)
            }
            (Err(question), _) => [false, true].into_iter().all(|answer| {
                self.facts.push((question.clone(), answer));
                let holds = !self.is_possible(&question) || self.has_no_exception(given, goal);
                self.facts.pop();
                holds
            }),
        }
    }

    /// Whether the answer to the question fits the earlier ones.
    fn is_possible(&self, question: &Question<'t>) -> bool {
        match question {
            Question::Holds(subject, _, Operand::Constant(_))
            | Question::Holds(Operand::Constant(_), _, subject) => {
                let held = match subject {
                    Operand::At(path) | Operand::SizeOf(path) => self.held(path),
                    _ => Held::Unknown,
                };
                facts::has_value(&self.facts, subject, held)
            }
            Question::Holds(left, _, right) => facts::is_ordered_once(&self.facts, [left, right]),
            _ => true,
        }
    }

    /// False once the steps are used up.
    pub fn step(&mut self) -> bool {
        self.steps += 1;
        self.steps <= STEPS
    }

    pub fn ask(&self, question: Question<'t>) -> Asking<'t, bool> {
        self.facts
            .iter()
            .find(|(asked, _)| *asked == question)
            .map(|&(_, answer)| answer)
            .ok_or(question)
    }

    pub fn held(&self, path: &Path<'_>) -> Held<'p, 't> {
        let root = match path.root {
            Root::New | Root::Old => self.of_self,
            Root::Variable(position) => self
                .variables
                .get(position)
                .copied()
                .unwrap_or(Held::Unknown),
        };
        path.names
            .iter()
            .fold(root, |held, name| held.field(name, self.prunes))
    }

    /// None if the condition fails.
    fn truth(&mut self, term: &'t Term) -> Asking<'t, Option<bool>> {
        self.step();
        match &term.form {
            Form::And(terms) => self.logic(terms, false),
            Form::Or(terms) => self.logic(terms, true),
            Form::Select {
                of,
                name,
                access: Access::Test,
            } => match self.value(of)? {
                Operand::At(path) | Operand::Optional(Some(path)) => {
                    Ok(Some(self.field(path, name)?.is_some()))
                }
                Operand::Optional(None) => Ok(Some(false)),
                _ => self.is_true(term),
            },
            Form::Macro { .. } => self
                .quantify(term)?
                .map_or_else(|| self.is_true(term), |it| Ok(Some(it))),
            Form::Call { name, args } => self.call(term, name, args),
            _ => self.is_true(term),
        }
    }

    /// One term decides the result, even if another fails.
    fn logic(&mut self, terms: &'t [Term], decided_by: bool) -> Asking<'t, Option<bool>> {
        let mut otherwise = Ok(Some(!decided_by));
        for term in terms {
            match self.truth(term) {
                Ok(Some(truth)) if truth == decided_by => return Ok(Some(truth)),
                Ok(Some(_)) => {}
                undecided if otherwise.is_ok() => otherwise = undecided,
                _ => {}
            }
        }
        otherwise
    }

    fn call(&mut self, term: &'t Term, name: &str, args: &'t [Term]) -> Asking<'t, Option<bool>> {
        match (name, args) {
            ("!", [operand]) => Ok(self.truth(operand)?.map(|truth| !truth)),
            ("?:", [condition, then, otherwise]) => match self.truth(condition)? {
                Some(truth) => self.truth(if truth { then } else { otherwise }),
                None => Ok(None),
            },
            ("==" | "!=", [left, right]) if is_condition(left) || is_condition(right) => {
                let sides = self.truth(left)?.zip(self.truth(right)?);
                Ok(sides.map(|(left, right)| (left == right) == (name == "==")))
            }
            ("==" | "!=" | "<" | "<=" | ">" | ">=", [left, right]) => {
                self.compare(left, name, right)
            }
            (
                "in",
                [
                    item,
                    Term {
                        form: Form::List(items),
                        ..
                    },
                ],
            ) if !items.is_empty()
                && items
                    .iter()
                    .all(|item| matches!(item.form, Form::Literal(_))) =>
            {
                let mut results = items.iter().map(|listed| self.compare(item, "==", listed));
                results
                    .find(|result| *result != Ok(Some(false)))
                    .unwrap_or(Ok(Some(false)))
            }
            ("hasValue", [optional]) => match self.value(optional)? {
                Operand::Optional(path) => Ok(Some(path.is_some())),
                _ => self.is_true(term),
            },
            _ => self.is_true(term),
        }
    }
}

/// Whether the term's form shows that it gives a bool.
pub fn is_condition(term: &Term) -> bool {
    match &term.form {
        Form::And(_) | Form::Or(_) | Form::Literal(Key::Bool(_)) => true,
        Form::Select { access, .. } => *access == Access::Test,
        Form::Call { name, args } if &**name == "?:" => args.iter().skip(1).any(is_condition),
        Form::Call { name, .. } => {
            matches!(
                &**name,
                "!" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "hasValue"
            )
        }
        Form::Macro { name, .. } => {
            matches!(&**name, "all" | "exists" | "exists_one" | "existsOne")
        }
        _ => false,
    }
}
