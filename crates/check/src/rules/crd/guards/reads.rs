//! The fields that a CEL rule reads, tests with `has`, and compares with constants.

use std::sync::Arc;

use crdvet_cel::{Access, Form, Key, Term};
use crdvet_yaml::{Node, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Field(Arc<str>),
    /// Any item of a list.
    Item,
}

/// From `self` or `oldSelf`.
pub type Path = Vec<Step>;

#[derive(Default)]
pub struct Reads<'t> {
    /// Each with the term that reads it. Reading a field that is not there is an error.
    pub required: Vec<(Path, &'t Term)>,
    pub tested: Vec<Path>,
    pub compared: Vec<(Path, Node)>,
    /// Every string, integer and boolean that is written in the rule.
    pub constants: Vec<Node>,
    /// What each macro's variable stands for, outermost first.
    variables: Vec<Option<Path>>,
}

impl<'t> Reads<'t> {
    pub fn of(rule: &'t Term) -> Self {
        let mut reads = Self::default();
        reads.visit(rule);
        reads.constants = rule.walk().filter_map(value_of).collect();
        reads
    }

    fn path(&self, term: &Term) -> Option<Path> {
        match &term.form {
            Form::Name(_) => (term.is_name("self") || term.is_name("oldSelf")).then(Vec::new),
            Form::Variable(position) => self.variables.get(*position)?.clone(),
            Form::Select {
                of,
                name,
                access: Access::Required,
            } => Some(below(self.path(of)?, Step::Field(name.clone()))),
            Form::Macro { name, range, .. } if &**name == "filter" => self.path(range),
            _ => None,
        }
    }

    fn visit(&mut self, term: &'t Term) {
        if let Form::Macro {
            range,
            variables,
            body,
            ..
        } = &term.form
        {
            self.visit(range);
            let (outer, item) = (
                self.variables.len(),
                self.path(range).map(|list| below(list, Step::Item)),
            );
            // Of two variables, the first is an index or a key.
            self.variables
                .extend(std::iter::repeat_n(None, variables.saturating_sub(1)).chain([item]));
            body.iter().for_each(|term| self.visit(term));
            return self.variables.truncate(outer);
        }
        term.operands().for_each(|operand| self.visit(operand));
        if let Form::Select { of, name, access } = &term.form
            && let Some(path) = self
                .path(of)
                .map(|holder| below(holder, Step::Field(name.clone())))
        {
            if *access == Access::Required {
                self.required.push((path, term))
            } else {
                self.tested.push(path)
            }
        }
        if let Some([left, right]) = term.call_of("==").or(term.call_of("!=")) {
            let pair = |field, constant| self.path(field).zip(value_of(constant));
            self.compared
                .extend(pair(left, right).or_else(|| pair(right, left)));
        }
    }
}

fn below(mut path: Path, step: Step) -> Path {
    path.push(step);
    path
}

fn value_of(term: &Term) -> Option<Node> {
    match &term.form {
        Form::Literal(Key::String(text)) => Some(Node::from(&**text)),
        Form::Literal(Key::Int(number)) => Some((*number).into()),
        Form::Literal(Key::Bool(flag)) => Some(Value::Bool(*flag).into()),
        _ => None,
    }
}
