//! The values of terms under the answers so far, and comparisons of them.

use super::facts::{Constant, Operand, Order, Path, Question, Root};
use super::held::Held;
use super::proof::{Asking, Prover};
use crdvet_cel::{Access, Form, Term};

impl<'t> Prover<'_, 't> {
    pub fn value(&mut self, term: &'t Term) -> Asking<'t, Operand<'t>> {
        self.step();
        let start = |root| Path {
            root,
            names: Vec::new(),
        };
        let known = match &term.form {
            Form::Literal(literal) => Constant::of_literal(literal).map(Operand::Constant),
            Form::List(items) => items.is_empty().then_some(Operand::EmptyList),
            Form::Variable(position) => Some(Operand::At(start(Root::Variable(*position)))),
            _ if term.is_name("self") => Some(Operand::At(start(Root::New))),
            _ if term.is_name("oldSelf") && self.is_old_optional => {
                let is_update = self.ask(Question::IsPresent(start(Root::Old)))?;
                Some(Operand::Optional(is_update.then(|| start(Root::Old))))
            }
            _ if term.is_name("oldSelf") => Some(Operand::At(start(Root::Old))),
            Form::Select { of, name, access } if *access != Access::Test => match self.value(of)? {
                Operand::At(path) if *access == Access::Required => Some(
                    self.field(path, name)?
                        .map_or(Operand::Failure, Operand::At),
                ),
                Operand::At(path) | Operand::Optional(Some(path)) => {
                    Some(Operand::Optional(self.field(path, name)?))
                }
                nothing @ Operand::Optional(None) => Some(nothing),
                _ => None,
            },
            Form::Call { name, args } => self.function(name, args)?,
            Form::Macro { .. } => self.transform(term)?,
            _ => None,
        };
        known.map_or_else(|| self.other(term), Ok)
    }

    /// The path of the field, if the object has it.
    pub fn field(&self, mut path: Path<'t>, name: &'t str) -> Asking<'t, Option<Path<'t>>> {
        path.names.push(name);
        let known = self.held(&path).is_present();
        Ok(known
            .map_or_else(|| self.ask(Question::IsPresent(path.clone())), Ok)?
            .then_some(path))
    }

    fn function(&mut self, name: &str, args: &'t [Term]) -> Asking<'t, Option<Operand<'t>>> {
        let ("value" | "orValue" | "size", [first, rest @ ..]) = (name, args) else {
            return Ok(None);
        };
        Ok(match (name, self.value(first)?, rest) {
            ("value" | "orValue", Operand::Optional(Some(path)), _) => Some(Operand::At(path)),
            ("value", Operand::Optional(None), _) => Some(Operand::Failure),
            ("orValue", Operand::Optional(None), [fallback]) => Some(self.value(fallback)?),
            ("size", Operand::At(path), _) => Some(Operand::SizeOf(path)),
            ("size", Operand::EmptyList, _) => Some(Operand::Constant(Constant::Number(0.0))),
            ("size", Operand::Constant(Constant::Text(text)), _) => Some(Operand::Constant(
                Constant::Number(text.chars().count() as f64),
            )),
            _ => None,
        })
    }

    /// A term that is not understood has the value of any earlier one that it is sure to agree with.
    fn other(&mut self, term: &'t Term) -> Asking<'t, Operand<'t>> {
        if self.reads_absent_field(term)? {
            return Ok(Operand::Failure);
        }
        let depth = self.variables.len();
        let question = match self.ask(Question::HasValue(term, depth)) {
            Ok(has_value) => {
                return Ok(if has_value {
                    Operand::Other(term, depth)
                } else {
                    Operand::Failure
                });
            }
            Err(question) => question,
        };
        let earlier = self.facts.iter().filter_map(|fact| match fact {
            (Question::HasValue(earlier, at), true) if *at == depth => Some(*earlier),
            _ => None,
        });
        let mut earlier = earlier.collect::<Vec<_>>().into_iter();
        earlier
            .find(|earlier| self.parts_agree(earlier, term))
            .map(|it| Operand::Other(it, depth))
            .ok_or(question)
    }

    /// Looks only at the operands whose failure is always the term's.
    fn reads_absent_field(&mut self, term: &'t Term) -> Asking<'t, bool> {
        let always_read = match &term.form {
            Form::And(_) | Form::Or(_) => 0,
            Form::Macro { .. } => 1,
            Form::Call { name, .. } if matches!(&**name, "?:" | "or" | "orValue") => 1,
            _ => usize::MAX,
        };
        for operand in term.operands().take(always_read) {
            let fails = match is_path(operand) {
                true => self.value(operand)? == Operand::Failure,
                false => self.step() && self.reads_absent_field(operand)?,
            };
            if fails {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn is_true(&mut self, term: &'t Term) -> Asking<'t, Option<bool>> {
        let value = self.value(term)?;
        self.relate(value, Order::Equal, Operand::Constant(Constant::Bool(true)))
    }

    pub fn compare(
        &mut self,
        left: &'t Term,
        operator: &str,
        right: &'t Term,
    ) -> Asking<'t, Option<bool>> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        let holds = match operator {
            "==" | "!=" => self.relate(left, Order::Equal, right)?,
            "<" | ">=" => self.relate(left, Order::Less, right)?,
            _ => self.relate(right, Order::Less, left)?,
        };
        Ok(holds.map(|holds| holds != matches!(operator, "!=" | "<=" | ">=")))
    }

    fn relate(
        &self,
        left: Operand<'t>,
        order: Order,
        right: Operand<'t>,
    ) -> Asking<'t, Option<bool>> {
        let [left, right] = [left, right].map(|operand| self.defaulted(operand));
        for operand in [&left, &right] {
            match operand {
                Operand::Failure => return Ok(None),
                Operand::At(path) if order == Order::Less && !self.is_ordered(path)? => {
                    return Ok(None);
                }
                _ => {}
            }
        }
        let known = match (&left, &right) {
            (Operand::Constant(left), Operand::Constant(right)) => order.holds(*left, *right),
            _ if left == right => Some(order == Order::Equal),
            _ if order == Order::Equal => self
                .ask(Question::Holds(right.clone(), order, left.clone()))
                .ok(),
            _ => None,
        };
        known
            .map_or_else(|| self.ask(Question::Holds(left, order, right)), Ok)
            .map(Some)
    }

    fn defaulted(&self, operand: Operand<'t>) -> Operand<'t> {
        if let Operand::At(path) = &operand
            && let Held::Default(value) = self.held(path)
            && let Some(constant) = Constant::of_node(value)
        {
            return Operand::Constant(constant);
        }
        operand
    }

    fn is_ordered(&self, path: &Path<'t>) -> Asking<'t, bool> {
        match self.held(path) {
            Held::Value { fit, .. } if !fit.old.int_or_string && !fit.old.nullable => Ok(true),
            _ => self.ask(Question::IsOrdered(path.clone())),
        }
    }
}

fn is_path(term: &Term) -> bool {
    match &term.form {
        Form::Select { of, access, .. } => *access != Access::Test && is_path(of),
        Form::Variable(_) => true,
        _ => term.is_name("self") || term.is_name("oldSelf"),
    }
}
