//! A place in a decoded object, which may be empty, and how a fault is reported there.

use std::cell::RefCell;

use crate::admit::{Violation, ViolationKind};
use crate::builtin::fault::{FaultList, ObjectFault};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{Help, code};
use crdvet_yaml::{Node, Pointer, Step, Value};

use crdvet_yaml::ABSENT;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
}

/// One run of the rules over one object.
pub struct Checker {
    kube: KubeVersion,
    write: Operation,
    /// How each field was reached. Only a fault needs its whole path.
    trail: RefCell<Vec<Link>>,
    faults: RefCell<FaultList>,
}

struct Link {
    parent: Option<usize>,
    step: Step,
    is_set: bool,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub node: &'a Node,
    link: Option<usize>,
    checker: &'a Checker,
}

impl Checker {
    pub fn run(
        object: &Node,
        kube: KubeVersion,
        write: Operation,
        rules: impl FnOnce(Field<'_>),
    ) -> Vec<ObjectFault> {
        let checker = Self {
            kube,
            write,
            trail: RefCell::default(),
            faults: RefCell::default(),
        };
        rules(Field {
            node: object,
            link: None,
            checker: &checker,
        });
        checker.faults.into_inner().finish()
    }
}

impl<'a> Field<'a> {
    fn child(self, step: Step, node: &'a Node) -> Self {
        let mut trail = self.checker.trail.borrow_mut();
        trail.push(Link {
            parent: self.link,
            step,
            is_set: !node.is_null(),
        });
        Self {
            node,
            link: Some(trail.len() - 1),
            ..self
        }
    }

    pub fn get(self, key: &str) -> Self {
        self.child(key.into(), self.node.get(key).unwrap_or(&ABSENT))
    }

    pub fn at(self, keys: &[&str]) -> Self {
        keys.iter().fold(self, |field, key| field.get(key))
    }

    /// The field under the key, if it is set.
    pub fn find(self, key: &str) -> Option<Self> {
        self.node.get(key).map(|node| self.child(key.into(), node))
    }

    /// Those of the keys' fields that are set.
    pub fn each(self, keys: &[&str]) -> impl Iterator<Item = Self> {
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

    /// For a field that is no pointer in Go, where the zero value means that it is not set.
    pub fn nonzero(self) -> Self {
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

    /// The number of items or entries.
    pub fn count(self) -> usize {
        self.node.items().len() + self.node.entries().len()
    }

    /// The value for a message.
    pub fn shown(self) -> String {
        if self.node.as_number().is_some() {
            self.node.to_string()
        } else {
            code(self.node.unquoted())
        }
    }

    /// Whether the target is 1.`minor` or later.
    pub fn since(self, minor: u16) -> bool {
        self.checker.kube.minor() >= minor
    }

    pub fn kube(self) -> KubeVersion {
        self.checker.kube
    }

    pub fn is_created(self) -> bool {
        self.checker.write == Operation::Create
    }

    /// The steps from the root, each with whether it leads to a value.
    fn way(self) -> Vec<(Step, bool)> {
        let trail = self.checker.trail.borrow();
        let link = |index: Option<usize>| trail.get(index?);
        let links = std::iter::successors(link(self.link), |child| link(child.parent));
        let mut way: Vec<_> = links.map(|link| (link.step.clone(), link.is_set)).collect();
        way.reverse();
        way
    }

    pub fn path(self) -> Pointer {
        self.way().into_iter().map(|(step, _)| step).collect()
    }

    /// Its own key, in backticks.
    pub fn key(self) -> String {
        code(
            self.way()
                .pop()
                .into_iter()
                .map(|(step, _)| step)
                .collect::<Pointer>(),
        )
    }

    pub fn report(self, violation: Violation, premises: &[Self]) {
        let premises = premises.iter().map(|premise| premise.path()).collect();
        self.checker.faults.borrow_mut().add(ObjectFault {
            violation,
            causes: premises,
        });
    }

    /// `predicate` ends a sentence that starts with the field's name.
    pub fn reject(self, predicate: impl Into<String>, help: impl Into<Help>) {
        self.reject_given(&[], predicate, help);
    }

    pub fn reject_given(
        self,
        premises: &[Self],
        predicate: impl Into<String>,
        help: impl Into<Help>,
    ) {
        self.report(
            Violation::new(ViolationKind::Bound, &self.path(), predicate).help(help),
            premises,
        );
    }

    /// Reports the field as absent or empty. `when` ends the sentence, or is empty.
    pub fn lack(self, premises: &[Self], when: &str, value: &str) {
        let way = self.way();
        let steps = |part: &[(Step, bool)]| {
            part.iter()
                .map(|(step, _)| step.clone())
                .collect::<Pointer>()
        };
        let (present, absent) = way.split_at(way.iter().take_while(|(_, is_set)| *is_set).count());
        let violation = match absent.first() {
            Some((Step::Key(key), _)) => {
                let with = if value.is_empty() {
                    String::new()
                } else {
                    format!(" with {value}")
                };
                let predicate = match when {
                    "" => format!("lacks the required field {}", code(key)),
                    _ => format!("lacks {}, which is required {when}", code(key)),
                };
                let help = format!("add {}{with}", code(steps(absent)));
                Violation::new(
                    ViolationKind::Required(key.clone()),
                    &steps(present),
                    predicate,
                )
                .help(help)
            }
            _ => {
                let state = if self.int().is_some() { "0" } else { "empty" };
                let fallback = if self.node.as_list().is_some() {
                    "at least one item"
                } else {
                    "a value"
                };
                let predicate = format!("is {state}, but is required {when}");
                Violation::new(ViolationKind::TooFew, &steps(present), predicate.trim_end()).help(
                    format!(
                        "give it {}",
                        if value.is_empty() { fallback } else { value }
                    ),
                )
            }
        };
        self.report(violation, premises);
    }
}

pub fn is_zero(node: &Node) -> bool {
    match &node.value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::List(_) | Value::Map(_) => node.children().next().is_none(),
    }
}
