//! Proves that a condition holds wherever some others do.
//!
//! The conditions are evaluated on no object in particular. When the result depends on a question,
//! such as whether a field is present, the evaluation stops and returns the question. The prover
//! then tries both answers. A proof holds if no set of answers makes all that is given true and the
//! goal anything else.
//!
//! A condition is true, false or fails. What is not understood is a question with any answer, and a
//! search that runs out of steps proves nothing. So a proof is never wrong for lack of
//! understanding or of time.

use super::facts::{self, Fact, Operand, Path, Question, Root};
use super::old_value::OldValue;
use crate::rules::diff::pair::SchemaPair;
use crdvet_cel::{Access, Form, Key, Term};

/// How many terms one proof may evaluate.
const MAX_STEPS: usize = 20_000;
// These two bound the stack.
const MAX_FACTS: usize = 64;
const MAX_NESTED_PROOFS: usize = 8;

/// That a condition is true, or that it is false. Neither is so if the condition fails.
#[derive(Clone, Copy)]
pub struct Claim<'t> {
    pub term: &'t Term,
    pub truth: bool,
}

/// A result, or the question that it depends on.
pub type OrQuestion<'t, T> = Result<T, Question<'t>>;

pub struct Prover<'p, 't> {
    value_of_self: OldValue<'p, 't>,
    pub prunes: bool,
    /// Whether the rule has `optionalOldSelf`.
    pub is_old_optional: bool,
    /// What the variables of the enclosing macros are bound to.
    pub variables: Vec<OldValue<'p, 't>>,
    pub facts: Vec<Fact<'t>>,
    steps: usize,
    nesting: usize,
}

/// Whether the goal is true of each old resource of which all that is given is true.
pub fn follows(
    pair: &SchemaPair<'_, '_>,
    given: &[&Term],
    goal: &Term,
    is_old_optional: bool,
) -> bool {
    let mut prover = Prover {
        value_of_self: OldValue::of_self(pair),
        prunes: pair.old.prunes,
        is_old_optional,
        variables: Vec::new(),
        facts: Vec::new(),
        steps: 0,
        nesting: 0,
    };
    let given: Vec<_> = given
        .iter()
        .map(|&term| Claim { term, truth: true })
        .collect();
    prover.proves(
        &given,
        Claim {
            term: goal,
            truth: true,
        },
    )
}

impl<'p, 't> Prover<'p, 't> {
    pub fn proves(&mut self, given: &[Claim<'t>], goal: Claim<'t>) -> bool {
        self.nesting += 1;
        let is_proved = self.nesting <= MAX_NESTED_PROOFS && self.has_no_exception(given, goal);
        self.nesting -= 1;
        is_proved
    }

    fn has_no_exception(&mut self, given: &[Claim<'t>], goal: Claim<'t>) -> bool {
        if self.steps > MAX_STEPS || self.facts.len() > MAX_FACTS {
            return false;
        }
        let claim = given.first().copied().unwrap_or(goal);
        let is_met = match self.truth(claim.term) {
            Ok(truth) => truth == Some(claim.truth),
            Err(question) => return self.holds_for_both_answers(&question, given, goal),
        };
        match given.split_first() {
            None => is_met,
            // An object that fails what is given was never stored, so it is no exception.
            Some(_) if !is_met => true,
            Some((_, rest)) => self.has_no_exception(rest, goal),
        }
    }

    fn holds_for_both_answers(
        &mut self,
        question: &Question<'t>,
        given: &[Claim<'t>],
        goal: Claim<'t>,
    ) -> bool {
        for answer in [false, true] {
            self.facts.push(Fact {
                question: question.clone(),
                answer,
            });
            let holds = !self.is_possible(question) || self.has_no_exception(given, goal);
            self.facts.pop();
            if !holds {
                return false;
            }
        }
        true
    }

    /// Whether the latest answer, which is to this question, fits the earlier ones.
    fn is_possible(&self, question: &Question<'t>) -> bool {
        match question {
            Question::Holds(subject, _, Operand::Constant(_))
            | Question::Holds(Operand::Constant(_), _, subject) => {
                let old_value = match subject {
                    Operand::At(path) | Operand::SizeOf(path) => self.old_value(path),
                    _ => OldValue::Unknown,
                };
                facts::has_value(&self.facts, subject, old_value)
            }
            Question::Holds(left, _, right) => facts::has_one_order(&self.facts, left, right),
            _ => true,
        }
    }

    /// Counts a step, and returns false once the steps are used up.
    pub fn step(&mut self) -> bool {
        self.steps += 1;
        self.steps <= MAX_STEPS
    }

    pub fn ask(&self, question: Question<'t>) -> OrQuestion<'t, bool> {
        match self.facts.iter().find(|fact| fact.question == question) {
            Some(fact) => Ok(fact.answer),
            None => Err(question),
        }
    }

    pub fn old_value(&self, path: &Path<'_>) -> OldValue<'p, 't> {
        let mut value = match path.root {
            Root::New | Root::Old => self.value_of_self,
            Root::Variable(position) => self
                .variables
                .get(position)
                .copied()
                .unwrap_or(OldValue::Unknown),
        };
        for name in &path.names {
            value = value.field(name, self.prunes);
        }
        value
    }

    /// The truth is `None` if the condition fails.
    fn truth(&mut self, term: &'t Term) -> OrQuestion<'t, Option<bool>> {
        self.step();
        match &term.form {
            Form::And(terms) => self.truth_of_logic(terms, false),
            Form::Or(terms) => self.truth_of_logic(terms, true),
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
            Form::Macro { .. } => match self.result_of_quantifier(term)? {
                Some(truth) => Ok(Some(truth)),
                None => self.is_true(term),
            },
            Form::Call { name, args } => self.truth_of_call(term, name, args),
            _ => self.is_true(term),
        }
    }

    /// One term with the deciding value settles the result, even if another fails or has an open
    /// question.
    fn truth_of_logic(
        &mut self,
        terms: &'t [Term],
        deciding_value: bool,
    ) -> OrQuestion<'t, Option<bool>> {
        let mut first_question = None;
        let mut has_failure = false;
        for term in terms {
            match self.truth(term) {
                Ok(Some(truth)) if truth == deciding_value => return Ok(Some(truth)),
                Ok(Some(_)) => {}
                Ok(None) => has_failure = true,
                Err(question) => first_question = first_question.or(Some(question)),
            }
        }
        match first_question {
            Some(question) => Err(question),
            None if has_failure => Ok(None),
            None => Ok(Some(!deciding_value)),
        }
    }

    fn truth_of_call(
        &mut self,
        term: &'t Term,
        name: &str,
        args: &'t [Term],
    ) -> OrQuestion<'t, Option<bool>> {
        match (name, args) {
            ("!", [operand]) => Ok(self.truth(operand)?.map(|truth| !truth)),
            ("?:", [condition, then, otherwise]) => match self.truth(condition)? {
                Some(truth) => self.truth(if truth { then } else { otherwise }),
                None => Ok(None),
            },
            ("==" | "!=", [left, right]) if is_condition(left) || is_condition(right) => {
                let (Some(left), Some(right)) = (self.truth(left)?, self.truth(right)?) else {
                    return Ok(None);
                };
                Ok(Some(if name == "==" {
                    left == right
                } else {
                    left != right
                }))
            }
            ("==" | "!=" | "<" | "<=" | ">" | ">=", [left, right]) => {
                self.compare(left, name, right)
            }
            ("in", [item, list]) if is_list_of_literals(list) => {
                for listed in list.operands() {
                    let is_equal = self.compare(item, "==", listed)?;
                    if is_equal != Some(false) {
                        return Ok(is_equal);
                    }
                }
                Ok(Some(false))
            }
            ("hasValue", [optional]) => match self.value(optional)? {
                Operand::Optional(path) => Ok(Some(path.is_some())),
                _ => self.is_true(term),
            },
            _ => self.is_true(term),
        }
    }
}

fn is_list_of_literals(term: &Term) -> bool {
    let Form::List(items) = &term.form else {
        return false;
    };
    !items.is_empty()
        && items
            .iter()
            .all(|item| matches!(item.form, Form::Literal(_)))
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
