//! What a proof knows of macros, and of other terms that are compared part by part.

use super::facts::{Constant, Operand, Question};
use super::old_value::OldValue;
use super::proof::{Claim, OrQuestion, Prover, is_condition};
use crdvet_cel::{Form, Term};

/// A call of `all` or `exists`.
struct Quantifier<'t> {
    range: &'t Term,
    variables: usize,
    body: &'t Term,
    /// The truth of the body for one item that settles the result: false for `all`, and true for
    /// `exists`.
    deciding_value: bool,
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
        let deciding_value = match &**name {
            "all" => false,
            "exists" => true,
            _ => return None,
        };
        Some(Self {
            range,
            variables: *variables,
            body: body.first()?,
            deciding_value,
        })
    }
}

impl<'t> Prover<'_, 't> {
    /// Returns the result of `all` or `exists`, if it follows from its body and from others over
    /// the same range.
    pub fn result_of_quantifier(&mut self, term: &'t Term) -> OrQuestion<'t, Option<bool>> {
        let Some(goal) = Quantifier::of(term) else {
            return Ok(None);
        };
        let was_asked_before = self
            .ask(Question::HasValue(term, self.variables.len()))
            .is_ok();
        if was_asked_before {
            return Ok(None);
        }
        let range = match self.value(goal.range)? {
            Operand::Failure => return Ok(None),
            Operand::EmptyList => return Ok(Some(!goal.deciding_value)),
            range => range,
        };

        let mut of_every_item = Vec::new();
        let mut of_some_item = Vec::new();
        for (earlier, result) in self.answered_quantifiers() {
            if earlier.variables != goal.variables
                || self.value(earlier.range).as_ref() != Ok(&range)
            {
                continue;
            }
            let claim = Claim {
                term: earlier.body,
                truth: result,
            };
            if result == earlier.deciding_value {
                of_some_item.push(claim);
            } else {
                of_every_item.push(claim);
            }
        }
        Ok(self.inside_macro(&range, goal.variables, |prover| {
            prover.quantify(&goal, &of_every_item, &of_some_item)
        }))
    }

    fn quantify(
        &mut self,
        goal: &Quantifier<'t>,
        of_every_item: &[Claim<'t>],
        of_some_item: &[Claim<'t>],
    ) -> Option<bool> {
        let does_not_decide = Claim {
            term: goal.body,
            truth: !goal.deciding_value,
        };
        if self.proves(of_every_item, does_not_decide) {
            return Some(!goal.deciding_value);
        }
        let decides = Claim {
            term: goal.body,
            truth: goal.deciding_value,
        };
        for &claim in of_some_item {
            let of_that_item = [&[claim], of_every_item].concat();
            if self.proves(&of_that_item, decides) {
                return Some(goal.deciding_value);
            }
        }
        None
    }

    /// Returns the quantifiers whose result is among the facts, each with that result.
    fn answered_quantifiers(&self) -> Vec<(Quantifier<'t>, bool)> {
        let mut answered = Vec::new();
        for fact in &self.facts {
            if let Question::Holds(
                Operand::Other(term, depth),
                _,
                Operand::Constant(Constant::Bool(true)),
            ) = fact.question
                && depth == self.variables.len()
                && let Some(quantifier) = Quantifier::of(term)
            {
                answered.push((quantifier, fact.answer));
            }
        }
        answered
    }

    /// Returns the value of a macro that is left with nothing to work on.
    pub fn value_of_empty_macro(&mut self, term: &'t Term) -> OrQuestion<'t, Option<Operand<'t>>> {
        let Form::Macro {
            name,
            range,
            variables,
            body,
        } = &term.form
        else {
            return Ok(None);
        };
        let range = self.value(range)?;
        match (&**name, &range, body.as_slice()) {
            ("optMap" | "optFlatMap", Operand::Optional(None), _)
            | ("map" | "filter", Operand::EmptyList, _) => Ok(Some(range)),
            ("filter", Operand::At(_), [condition]) | ("map", Operand::At(_), [condition, _]) => {
                let is_false = Claim {
                    term: condition,
                    truth: false,
                };
                let keeps_none =
                    self.inside_macro(&range, *variables, |prover| prover.proves(&[], is_false));
                Ok(keeps_none.then_some(Operand::EmptyList))
            }
            _ => Ok(None),
        }
    }

    /// Runs a part of the proof with the macro's variables bound to the elements of the range.
    fn inside_macro<T>(
        &mut self,
        range: &Operand<'t>,
        variables: usize,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let range = match range {
            Operand::At(path) => self.old_value(path),
            _ => OldValue::Unknown,
        };
        let outer = self.variables.len();
        self.variables
            .extend(range.bindings(variables, self.prunes));
        let result = run(self);
        self.variables.truncate(outer);
        result
    }

    /// Whether `new` has the value of `old` wherever that does not fail, as when it only gained
    /// guards.
    fn agrees(&mut self, old: &'t Term, new: &'t Term) -> bool {
        if old == new {
            return true;
        }
        if !is_condition(old) && !is_condition(new) {
            return self.parts_agree(old, new);
        }
        [true, false]
            .into_iter()
            .all(|truth| self.proves(&[Claim { term: old, truth }], Claim { term: new, truth }))
    }

    fn all_agree(&mut self, old: &'t [Term], new: &'t [Term]) -> bool {
        old.len() == new.len() && old.iter().zip(new).all(|(old, new)| self.agrees(old, new))
    }

    /// The same as `agrees`, for two terms of one form. No part of CEL changes its result where an
    /// operand stops failing.
    pub fn parts_agree(&mut self, old: &'t Term, new: &'t Term) -> bool {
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
            ) => name == new_name && self.all_agree(args, new_args),
            (Form::List(items), Form::List(new_items)) => self.all_agree(items, new_items),
            (
                Form::Select { of, name, access },
                Form::Select {
                    of: new_of,
                    name: new_name,
                    access: new_access,
                },
            ) => name == new_name && access == new_access && self.agrees(of, new_of),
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
            ) => {
                if name != new_name || variables != new_variables || !self.agrees(range, new_range)
                {
                    return false;
                }
                let range = self.value(range).unwrap_or(Operand::Failure);
                self.inside_macro(&range, *variables, |prover| {
                    prover.all_agree(body, new_body)
                })
            }
            _ => false,
        }
    }
}
