//! A place in a decoded object, which may hold no value, and the reporting of a fault there.

use std::cell::RefCell;
use std::ops::Range;

use super::warnings::{WarningKind, Warnings};
use crate::admit::{Violation, ViolationKind};
use crate::builtin::fault::{FaultList, ObjectFault};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{Help, code};
use crdvet_yaml::{ABSENT, Node, Pointer, Step, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
}

/// The state of one run of the rules over one object.
pub struct Checker {
    kube: KubeVersion,
    operation: Operation,
    /// The last step to each field that was visited. Only a fault needs a field's whole path, so it
    /// is put together from these when one is found.
    visited: RefCell<Vec<VisitedField>>,
    faults: RefCell<FaultList>,
    warnings: RefCell<Warnings>,
}

/// What the rules found in one object.
pub struct Checked {
    pub faults: Vec<ObjectFault>,
    pub warnings: Warnings,
}

struct VisitedField {
    /// The position of the field's parent in `Checker::visited`, or None below the root.
    parent: Option<usize>,
    step: Step,
    is_set: bool,
}

/// A field of the object. An absent field holds a null, so that rules can go on below it and report
/// what is missing.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub node: &'a Node,
    /// The field's position in `Checker::visited`, or None for the root.
    position: Option<usize>,
    checker: &'a Checker,
}

/// A field's path, split where the object stops having values.
struct SplitPath {
    present: Pointer,
    absent: Pointer,
}

impl Checker {
    pub fn run(
        object: &Node,
        kube: KubeVersion,
        operation: Operation,
        rules: impl FnOnce(Field<'_>),
    ) -> Checked {
        let checker = Self {
            kube,
            operation,
            visited: RefCell::default(),
            faults: RefCell::default(),
            warnings: RefCell::default(),
        };
        rules(Field {
            node: object,
            position: None,
            checker: &checker,
        });
        Checked {
            faults: checker.faults.into_inner().finish(),
            warnings: checker.warnings.into_inner(),
        }
    }
}

impl<'a> Field<'a> {
    fn child(self, step: Step, node: &'a Node) -> Self {
        let mut visited = self.checker.visited.borrow_mut();
        visited.push(VisitedField {
            parent: self.position,
            step,
            is_set: !node.is_null(),
        });
        Self {
            node,
            position: Some(visited.len() - 1),
            ..self
        }
    }

    /// Returns the field under a key, whether or not it is set.
    pub fn get(self, key: &str) -> Self {
        self.child(key.into(), self.node.get(key).unwrap_or(&ABSENT))
    }

    pub fn at(self, keys: &[&str]) -> Self {
        keys.iter().fold(self, |field, key| field.get(key))
    }

    /// Returns the field under a key, if it is set.
    pub fn find(self, key: &str) -> Option<Self> {
        self.node.get(key).map(|node| self.child(key.into(), node))
    }

    /// Returns the fields under those of the keys that are set.
    pub fn set_fields(self, keys: &[&str]) -> impl Iterator<Item = Self> {
        keys.iter().filter_map(move |key| self.find(key))
    }

    pub fn items(self) -> impl Iterator<Item = Self> + Clone + use<'a> {
        let items = self
            .node
            .items()
            .iter()
            .enumerate()
            .take_while(move |_| self.has_room());
        items.map(move |(index, node)| self.child(index.into(), node))
    }

    pub fn items_of(self, key: &str) -> impl Iterator<Item = Self> + Clone + use<'a> {
        self.find(key).into_iter().flat_map(Self::items)
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let entries = self
            .node
            .entries()
            .iter()
            .take_while(move |_| self.has_room());
        entries.map(move |entry| {
            (
                &*entry.key,
                self.child(entry.key.as_str().into(), &entry.value),
            )
        })
    }

    /// Whether more faults can be listed. Loops stop once none can, so that a huge object ends
    /// quickly.
    fn has_room(self) -> bool {
        !self.checker.faults.borrow().has_overflowed()
    }

    pub fn is_set(self) -> bool {
        !self.node.is_null()
    }

    pub fn is_true(self) -> bool {
        self.node.as_bool() == Some(true)
    }

    pub fn is_false(self) -> bool {
        self.node.as_bool() == Some(false)
    }

    /// Whether it is absent, `""`, 0, `false`, `[]` or `{}`.
    pub fn is_zero(self) -> bool {
        is_zero(self.node)
    }

    /// Treats a zero value as absent. Use this for a field that is not a pointer in Go, where the
    /// server cannot tell the two apart.
    pub fn unless_zero(self) -> Self {
        if self.is_zero() {
            Self {
                node: &ABSENT,
                ..self
            }
        } else {
            self
        }
    }

    pub fn text(self) -> &'a str {
        self.node.text()
    }

    pub fn text_or(self, default: &'a str) -> &'a str {
        if self.is_zero() { default } else { self.text() }
    }

    pub fn int(self) -> Option<i64> {
        self.node.as_i64()
    }

    /// Returns the number of items or entries.
    pub fn count(self) -> usize {
        self.node.items().len() + self.node.entries().len()
    }

    /// Returns the value as a message shows it.
    pub fn shown(self) -> String {
        if self.node.as_number().is_some() {
            self.node.to_string()
        } else {
            code(self.node.unquoted())
        }
    }

    /// Whether the target release is 1.`minor` or later.
    pub fn target_is_at_least(self, minor: u16) -> bool {
        self.checker.kube.minor() >= minor
    }

    pub fn kube(self) -> KubeVersion {
        self.checker.kube
    }

    pub fn is_created(self) -> bool {
        self.checker.operation == Operation::Create
    }

    fn split_path(self) -> SplitPath {
        let visited = self.checker.visited.borrow();
        let mut upward = Vec::new();
        let mut next = self.position;
        while let Some(field) = next.and_then(|position| visited.get(position)) {
            upward.push(field);
            next = field.parent;
        }
        let mut path = SplitPath {
            present: Pointer::default(),
            absent: Pointer::default(),
        };
        for field in upward.into_iter().rev() {
            if field.is_set && path.absent.is_root() {
                path.present.push(field.step.clone());
            } else {
                path.absent.push(field.step.clone());
            }
        }
        path
    }

    pub fn path(self) -> Pointer {
        let SplitPath { present, absent } = self.split_path();
        present
            .steps()
            .iter()
            .chain(absent.steps())
            .cloned()
            .collect()
    }

    /// Returns the field's own key, in backticks.
    pub fn key(self) -> String {
        let last_step: Pointer = self.path().steps().last().cloned().into_iter().collect();
        code(last_step)
    }

    /// Reports a violation. `causes` are the other fields that it follows from. If one of those is
    /// faulty itself, this finding is dropped, so that one mistake gives one finding.
    pub fn report(self, violation: Violation, causes: &[Self]) {
        let causes = causes.iter().map(|cause| cause.path()).collect();
        self.checker.faults.borrow_mut().add(ObjectFault {
            causes,
            ..violation.into()
        });
    }

    /// Reports a violation that lies in some bytes of a string, such as a name in an expression.
    pub fn report_part(self, violation: Violation, part: Range<usize>) {
        let mut fault = ObjectFault::from(violation);
        fault.part = Some(part);
        self.checker.faults.borrow_mut().add(fault);
    }

    /// Warns of a value that the server accepts. `predicate` ends a sentence that starts with the
    /// field's name.
    pub fn warn(self, kind: WarningKind, predicate: impl Into<String>, help: impl Into<Help>) {
        let violation = Violation::new(ViolationKind::Bound, &self.path(), predicate).help(help);
        self.checker.warnings.borrow_mut().add(kind, violation);
    }

    /// Reports the field's value. `predicate` ends a sentence that starts with the field's name.
    pub fn reject(self, predicate: impl Into<String>, help: impl Into<Help>) {
        self.reject_given(&[], predicate, help);
    }

    /// Reports the field's value as wrong because of the fields in `causes`.
    pub fn reject_given(
        self,
        causes: &[Self],
        predicate: impl Into<String>,
        help: impl Into<Help>,
    ) {
        self.report(
            Violation::new(ViolationKind::Bound, &self.path(), predicate).help(help),
            causes,
        );
    }

    /// Reports the field as absent or empty.
    ///
    /// `when` says when it is required, as in "when `type` is `Recreate`", and `value` says what to
    /// write in it. Either may be empty.
    pub fn report_missing(self, causes: &[Self], when: &str, value: &str) {
        let path = self.split_path();
        let violation = match path.absent.steps().first() {
            Some(Step::Key(key)) => absent_field(&path, key, when, value),
            _ => empty_field(self.node, &path.present, when, value),
        };
        self.report(violation, causes);
    }
}

/// Makes the violation for an absent field. It is shown at the nearest object that is there, which
/// lacks `key`.
fn absent_field(path: &SplitPath, key: &str, when: &str, value: &str) -> Violation {
    let predicate = if when.is_empty() {
        format!("lacks the required field {}", code(key))
    } else {
        format!("lacks {}, which is required {when}", code(key))
    };
    let mut help = format!("add {}", code(&path.absent));
    if !value.is_empty() {
        help += &format!(" with {value}");
    }
    Violation::new(
        ViolationKind::Required(key.into()),
        &path.present,
        predicate,
    )
    .help(help)
}

fn empty_field(node: &Node, path: &Pointer, when: &str, value: &str) -> Violation {
    let state = if node.as_i64().is_some() {
        "0"
    } else {
        "empty"
    };
    let predicate = format!("is {state}, but is required {when}");
    let wanted = if !value.is_empty() {
        value
    } else if node.as_list().is_some() {
        "at least one item"
    } else {
        "a value"
    };
    Violation::new(ViolationKind::TooFew, path, predicate.trim_end())
        .help(format!("give it {wanted}"))
}

/// Whether the node is what Go calls the zero value of its type.
pub fn is_zero(node: &Node) -> bool {
    match &node.value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::List(_) | Value::Map(_) => node.children().next().is_none(),
    }
}
