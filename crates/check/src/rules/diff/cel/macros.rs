//! Macros, and other terms that are compared part by part.

use super::facts::{Constant, Operand, Question};
use super::held::Held;
use super::proof::{Asking, Claim, Prover, is_condition};
use crdvet_cel::{Form, Term};

/// `all` or `exists`.
struct Quantifier<'t> {
    range: &'t Term,
    variables: usize,
    body: &'t Term,
    /// What one item's answer must be to settle the result.
    decided_by: bool,
}

impl<'t> Quantifier<'t> {
    fn of(term: &'t Term) -> Option<Self> {
        let Form::Macro {
            name,
            range,
            variables,
            body,
        } = &term.form
        else {
            return None;
        };
        let decided_by = ["all", "exists"]
            .iter()
            .position(|known| *known == &**name)?
            == 1;
        Some(Self {
            range,
            variables: *variables,
            body: body.first()?,
            decided_by,
        })
    }
}

impl<'t> Prover<'_, 't> {
    /// The result of `all` or `exists`, if it follows from its body and from others over the same range.
    pub fn quantify(&mut self, term: &'t Term) -> Asking<'t, Option<bool>> {
        let is_new = self
            .ask(Question::HasValue(term, self.variables.len()))
            .is_err();
        let Some(goal) = Quantifier::of(term).filter(|_| is_new) else {
            return Ok(None);
        };
        let range = match self.value(goal.range)? {
            Operand::Failure => return Ok(None),
            Operand::EmptyList => return Ok(Some(!goal.decided_by)),
            range => range,
        };
        let (mut of_all, mut of_some) = (Vec::new(), Vec::new());
        for (earlier, result) in self.quantifiers() {
            if earlier.variables == goal.variables
                && self.value(earlier.range).is_ok_and(|it| it == range)
            {
                let claims = if result == earlier.decided_by {
                    &mut of_some
                } else {
                    &mut of_all
                };
                claims.push((earlier.body, result));
            }
        }
        Ok(self.inside(&range, goal.variables, |prover| {
            if prover.proves(&of_all, (goal.body, !goal.decided_by)) {
                return Some(!goal.decided_by);
            }
            let decides = |claim: Claim<'t>| {
                prover.proves(
                    &[&[claim], &of_all[..]].concat(),
                    (goal.body, goal.decided_by),
                )
            };
            of_some.into_iter().any(decides).then_some(goal.decided_by)
        }))
    }

    /// Those whose result is among the answers.
    fn quantifiers(&self) -> Vec<(Quantifier<'t>, bool)> {
        let known = self
            .facts
            .iter()
            .filter_map(|(question, answer)| match question {
                Question::Holds(
                    Operand::Other(term, depth),
                    _,
                    Operand::Constant(Constant::Bool(true)),
                ) if *depth == self.variables.len() => Some((Quantifier::of(term)?, *answer)),
                _ => None,
            });
        known.collect()
    }

    /// The value of a macro that is left with nothing to work on.
    pub fn transform(&mut self, term: &'t Term) -> Asking<'t, Option<Operand<'t>>> {
        let Form::Macro {
            name,
            range,
            variables,
            body,
        } = &term.form
        else {
            return Ok(None);
        };
        Ok(match (&**name, self.value(range)?, body.as_slice()) {
            ("optMap" | "optFlatMap", nothing @ Operand::Optional(None), _)
            | ("map" | "filter", nothing @ Operand::EmptyList, _) => Some(nothing),
            ("filter", range @ Operand::At(_), [keeps])
            | ("map", range @ Operand::At(_), [keeps, _]) => {
                let keeps_none = self.inside(&range, *variables, |prover| {
                    prover.proves(&[], (keeps, false))
                });
                keeps_none.then_some(Operand::EmptyList)
            }
            _ => None,
        })
    }

    fn inside<T>(
        &mut self,
        range: &Operand<'t>,
        variables: usize,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let range = if let Operand::At(path) = range {
            self.held(path)
        } else {
            Held::Unknown
        };
        let outer = self.variables.len();
        self.variables
            .extend(range.bindings(variables, self.prunes));
        let result = run(self);
        self.variables.truncate(outer);
        result
    }

    /// Whether `new` has the value of `old` wherever that does not fail, as when it only gained guards.
    fn agrees(&mut self, old: &'t Term, new: &'t Term) -> bool {
        let follows = |prover: &mut Self, truth| prover.proves(&[(old, truth)], (new, truth));
        old == new
            || match is_condition(old) || is_condition(new) {
                true => follows(self, true) && follows(self, false),
                false => self.parts_agree(old, new),
            }
    }

    /// The same, for two terms of one form. No part of CEL changes a result where an operand stops failing.
    pub fn parts_agree(&mut self, old: &'t Term, new: &'t Term) -> bool {
        let all_agree = |prover: &mut Self, old: &'t [Term], new: &'t [Term]| {
            old.len() == new.len()
                && old
                    .iter()
                    .zip(new)
                    .all(|(old, new)| prover.agrees(old, new))
        };
        if !self.step() {
            return false;
        }
        match (&old.form, &new.form) {
            (
                Form::Call { name, args },
                Form::Call {
                    name: new_name,
                    args: new_args,
                },
            ) => name == new_name && all_agree(self, args, new_args),
            (Form::List(items), Form::List(new_items)) => all_agree(self, items, new_items),
            (
                Form::Select { of, name, access },
                Form::Select {
                    of: new_of,
                    name: new_name,
                    access: new_access,
                },
            ) => (name, access) == (new_name, new_access) && self.agrees(of, new_of),
            (
                Form::Macro {
                    name,
                    range,
                    variables,
                    body,
                },
                Form::Macro {
                    name: new_name,
                    range: new_range,
                    variables: new_variables,
                    body: new_body,
                },
            ) if (name, variables) == (new_name, new_variables)
                && self.agrees(range, new_range) =>
            {
                let range = self.value(range).unwrap_or(Operand::Failure);
                self.inside(&range, *variables, |prover| {
                    all_agree(prover, body, new_body)
                })
            }
            _ => false,
        }
    }
}
