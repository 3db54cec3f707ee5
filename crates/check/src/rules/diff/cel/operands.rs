//! The values of terms under the answers so far, and comparisons of them.

use super::facts::{Constant, Operand, Order, Path, Question, Root};
use super::old_value::OldValue;
use super::proof::{OrQuestion, Prover};
use crdvet_cel::{Access, Form, Term};

impl<'t> Prover<'_, 't> {
    pub fn value(&mut self, term: &'t Term) -> OrQuestion<'t, Operand<'t>> {
        self.step();
        let understood = match &term.form {
            Form::Literal(literal) => Constant::of_literal(literal).map(Operand::Constant),
            Form::List(items) if items.is_empty() => Some(Operand::EmptyList),
            Form::Variable(position) => Some(Operand::At(Path::of(Root::Variable(*position)))),
            _ if term.is_name("self") => Some(Operand::At(Path::of(Root::New))),
            _ if term.is_name("oldSelf") => Some(self.value_of_old_self()?),
            Form::Select { of, name, access } if *access != Access::Test => {
                self.value_of_select(of, name, *access)?
            }
            Form::Call { name, args } => self.value_of_call(name, args)?,
            Form::Macro { .. } => self.value_of_empty_macro(term)?,
            _ => None,
        };
        match understood {
            Some(value) => Ok(value),
            None => self.value_of_other(term),
        }
    }

    fn value_of_old_self(&self) -> OrQuestion<'t, Operand<'t>> {
        let path = Path::of(Root::Old);
        if !self.is_old_optional {
            return Ok(Operand::At(path));
        }
        let is_update = self.ask(Question::IsPresent(path.clone()))?;
        Ok(Operand::Optional(is_update.then_some(path)))
    }

    fn value_of_select(
        &mut self,
        of: &'t Term,
        name: &'t str,
        access: Access,
    ) -> OrQuestion<'t, Option<Operand<'t>>> {
        let value = match self.value(of)? {
            Operand::At(path) if access == Access::Required => self
                .field(path, name)?
                .map_or(Operand::Failure, Operand::At),
            Operand::At(path) | Operand::Optional(Some(path)) => {
                Operand::Optional(self.field(path, name)?)
            }
            Operand::Optional(None) => Operand::Optional(None),
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    /// Returns the path of the field, if the object has it.
    pub fn field(&self, mut path: Path<'t>, name: &'t str) -> OrQuestion<'t, Option<Path<'t>>> {
        path.names.push(name);
        let is_present = match self.old_value(&path).is_present() {
            Some(known) => known,
            None => self.ask(Question::IsPresent(path.clone()))?,
        };
        Ok(is_present.then_some(path))
    }

    fn value_of_call(
        &mut self,
        name: &str,
        args: &'t [Term],
    ) -> OrQuestion<'t, Option<Operand<'t>>> {
        let ("value" | "orValue" | "size", [receiver, rest @ ..]) = (name, args) else {
            return Ok(None);
        };
        let value = match (name, self.value(receiver)?, rest) {
            ("value" | "orValue", Operand::Optional(Some(path)), _) => Operand::At(path),
            ("value", Operand::Optional(None), _) => Operand::Failure,
            ("orValue", Operand::Optional(None), [fallback]) => self.value(fallback)?,
            ("size", Operand::At(path), _) => Operand::SizeOf(path),
            ("size", Operand::EmptyList, _) => Operand::Constant(Constant::Number(0.0)),
            ("size", Operand::Constant(Constant::Text(text)), _) => {
                Operand::Constant(Constant::Number(text.chars().count() as f64))
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    /// A term that is not understood has the value of any earlier one that it is sure to agree
    /// with.
    fn value_of_other(&mut self, term: &'t Term) -> OrQuestion<'t, Operand<'t>> {
        if self.reads_absent_field(term)? {
            return Ok(Operand::Failure);
        }
        let depth = self.variables.len();
        let question = match self.ask(Question::HasValue(term, depth)) {
            Ok(true) => return Ok(Operand::Other(term, depth)),
            Ok(false) => return Ok(Operand::Failure),
            Err(question) => question,
        };
        let mut terms_with_value = Vec::new();
        for fact in &self.facts {
            if let Question::HasValue(earlier, earlier_depth) = fact.question
                && fact.answer
                && earlier_depth == depth
            {
                terms_with_value.push(earlier);
            }
        }
        for earlier in terms_with_value {
            if self.parts_agree(earlier, term) {
                return Ok(Operand::Other(earlier, depth));
            }
        }
        Err(question)
    }

    /// Looks only at the operands whose failure is always that of the whole term.
    fn reads_absent_field(&mut self, term: &'t Term) -> OrQuestion<'t, bool> {
        let always_evaluated = match &term.form {
            Form::And(_) | Form::Or(_) => 0,
            Form::Macro { .. } => 1,
            Form::Call { name, .. } if matches!(&**name, "?:" | "or" | "orValue") => 1,
            _ => usize::MAX,
        };
        for operand in term.operands().take(always_evaluated) {
            let fails = if is_path(operand) {
                self.value(operand)? == Operand::Failure
            } else {
                self.step() && self.reads_absent_field(operand)?
            };
            if fails {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn is_true(&mut self, term: &'t Term) -> OrQuestion<'t, Option<bool>> {
        let value = self.value(term)?;
        self.relate(value, Order::Equal, Operand::Constant(Constant::Bool(true)))
    }

    /// Every comparison is put in terms of `==` and `<`, so that facts about the same two values
    /// meet.
    pub fn compare(
        &mut self,
        left: &'t Term,
        operator: &str,
        right: &'t Term,
    ) -> OrQuestion<'t, Option<bool>> {
        let left = self.value(left)?;
        let right = self.value(right)?;
        let holds = match operator {
            "==" | "!=" => self.relate(left, Order::Equal, right)?,
            "<" | ">=" => self.relate(left, Order::Less, right)?,
            _ => self.relate(right, Order::Less, left)?,
        };
        let is_negated = matches!(operator, "!=" | "<=" | ">=");
        Ok(holds.map(|holds| if is_negated { !holds } else { holds }))
    }

    /// The result is `None` if the comparison fails.
    fn relate(
        &self,
        left: Operand<'t>,
        order: Order,
        right: Operand<'t>,
    ) -> OrQuestion<'t, Option<bool>> {
        let left = self.with_default(left);
        let right = self.with_default(right);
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
            // The same question may have been answered with the sides swapped.
            _ if order == Order::Equal => self
                .ask(Question::Holds(right.clone(), order, left.clone()))
                .ok(),
            _ => None,
        };
        match known {
            Some(holds) => Ok(Some(holds)),
            None => Ok(Some(self.ask(Question::Holds(left, order, right))?)),
        }
    }

    /// Replaces a new field with its default, which every old resource gets.
    fn with_default(&self, operand: Operand<'t>) -> Operand<'t> {
        if let Operand::At(path) = &operand
            && let OldValue::Default(value) = self.old_value(path)
            && let Some(constant) = Constant::of_node(value)
        {
            return Operand::Constant(constant);
        }
        operand
    }

    fn is_ordered(&self, path: &Path<'t>) -> OrQuestion<'t, bool> {
        match self.old_value(path) {
            OldValue::Described(value) if !value.old.int_or_string && !value.old.nullable => {
                Ok(true)
            }
            _ => self.ask(Question::IsOrdered(path.clone())),
        }
    }
}

fn is_path(term: &Term) -> bool {
    match &term.form {
        Form::Select { of, access, .. } => *access != Access::Test && is_path(of),
        Form::Variable(_) => true,
        _ => super::is_self(term),
    }
}
