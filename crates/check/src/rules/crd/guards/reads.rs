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

/// The steps from `self` or `oldSelf` to a value.
pub type Path = Vec<Step>;

#[derive(Default)]
pub struct Reads<'t> {
    /// The fields that are read, each with the term that reads it. Reading a field that is not
    /// there is an error.
    pub required: Vec<(Path, &'t Term)>,
    /// The fields that are in `has`, or are read with `.?`.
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
            return self.visit_macro(range, *variables, body);
        }
        for operand in term.operands() {
            self.visit(operand);
        }
        if let Form::Select { of, name, access } = &term.form
            && let Some(object) = self.path(of)
        {
            let path = below(object, Step::Field(name.clone()));
            if *access == Access::Required {
                self.required.push((path, term));
            } else {
                self.tested.push(path);
            }
        }
        if let Some([left, right]) = term.call_of("==").or(term.call_of("!=")) {
            for (field, constant) in [(left, right), (right, left)] {
                if let (Some(path), Some(value)) = (self.path(field), value_of(constant)) {
                    self.compared.push((path, value));
                }
            }
        }
    }

    fn visit_macro(&mut self, range: &'t Term, variables: usize, body: &'t [Term]) {
        self.visit(range);
        let outer = self.variables.len();
        let item = self.path(range).map(|list| below(list, Step::Item));
        // Of two variables, the first is an index or a key.
        if variables == 2 {
            self.variables.push(None);
        }
        self.variables.push(item);
        for term in body {
            self.visit(term);
        }
        self.variables.truncate(outer);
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
