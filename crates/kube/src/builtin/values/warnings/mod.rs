//! What the server accepts with a warning, as in the `WarningsOnCreate` of each kind's strategy.

mod deprecated;
mod ignored;
mod repeated;

use std::collections::HashSet;

use super::field::Field;
use crate::admit::Violation;
use crate::builtin::fault::ObjectFault;
use crate::builtin::tables::BuiltIn;

/// One object gets no more warnings than this, so that a huge one stays cheap.
const MOST_WARNINGS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningKind {
    /// The field or value works less well than its successor, or not for much longer.
    Deprecated,
    /// The field has no effect, or not the one that it seems to have.
    Ignored,
    /// An item repeats the key of an earlier one, which server-side apply rejects.
    Repeated,
}

pub struct Warning {
    pub kind: WarningKind,
    pub violation: Violation,
}

#[derive(Default)]
pub struct Warnings(Vec<Warning>);

impl Warnings {
    pub fn add(&mut self, kind: WarningKind, violation: Violation) {
        if self.0.len() < MOST_WARNINGS {
            self.0.push(Warning { kind, violation });
        }
    }

    /// Removes the warnings about the fields that have these faults.
    pub fn remove_at(&mut self, faults: &[ObjectFault]) {
        if self.0.is_empty() {
            return;
        }
        let mut paths = HashSet::new();
        for fault in faults {
            paths.insert(fault.field_path());
            paths.extend(fault.violation.meant());
        }
        self.0
            .retain(|warning| !paths.contains(&warning.violation.path));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Warning> {
        self.0.iter()
    }
}

pub fn check(root: Field<'_>, kind: &BuiltIn<'_>) {
    deprecated::in_object(root, kind.kind);
    ignored::in_object(root, kind.kind);
    if let Some(keys) = kind.pod_template_keys() {
        let template = root.at(keys);
        deprecated::in_pod(template);
        ignored::in_pod(template);
        repeated::in_pod(template.get("spec"));
    }
}
