//! Violations together with their causes, so that one mistake is reported once.

use std::collections::HashSet;
use std::ops::Range;

use crate::admit::{Violation, ViolationKind};
use crdvet_base::capped::{self, Capped};
use crdvet_yaml::{Pointer, Step};

/// One reason why the server rejects an object of a built-in kind.
#[derive(Clone, Debug)]
pub struct ObjectFault {
    pub violation: Violation,
    /// The other values that make this one wrong. A `nodePort` may be wrong because of the
    /// Service's `type`, for example. If that is misspelt, the `nodePort` is not worth reporting.
    pub causes: Vec<Pointer>,
    /// The bytes at fault, if the value is a string that holds an expression.
    pub part: Option<Range<usize>>,
    /// For an unknown field, whether it is misspelt, misplaced, or of another release. If it is none
    /// of those, a release that we do not know may have added it.
    pub is_explained: bool,
}

impl From<Violation> for ObjectFault {
    fn from(violation: Violation) -> Self {
        Self {
            violation,
            causes: Vec::new(),
            part: None,
            is_explained: true,
        }
    }
}

impl ObjectFault {
    /// Returns the path of the field at fault, even if that field is missing.
    pub fn field_path(&self) -> Pointer {
        self.violation.field()
    }

    /// Estimates the memory that the fault's text and paths take.
    fn size_in_bytes(&self) -> usize {
        let mut bytes = self.violation.predicate.len();
        let paths = self.causes.iter().chain([&self.violation.path]);
        for step in paths.flat_map(Pointer::steps) {
            bytes += size_of::<Step>();
            if let Step::Key(key) = step {
                bytes += key.len();
            }
        }
        bytes
    }
}

/// A list of faults that stops growing at the limit on findings.
#[derive(Default)]
pub struct FaultList(Capped<ObjectFault>);

impl FaultList {
    pub fn add(&mut self, fault: ObjectFault) {
        let bytes = fault.size_in_bytes();
        self.0.push(fault, bytes);
    }

    pub fn has_overflowed(&self) -> bool {
        self.0.has_overflowed()
    }

    /// Returns the faults. If there were too many, the last one says so.
    pub fn finish(self) -> Vec<ObjectFault> {
        let has_overflowed = self.has_overflowed();
        let mut faults = self.0.into_items();
        if has_overflowed {
            let refusal =
                Violation::new(ViolationKind::Limit, &Pointer::default(), capped::refusal());
            faults.push(refusal.help(capped::HELP).into());
        }
        faults
    }
}

/// The paths of values that are already known to be wrong. What follows from them is not reported.
#[derive(Default)]
pub struct BrokenPaths {
    paths: HashSet<Vec<Step>>,
    /// Each of the paths, and each path above one.
    prefixes: HashSet<Vec<Step>>,
}

/// Iterates over `a`, `a.b` and `a.b.c` for the path `a.b.c`.
fn prefixes(path: &Pointer) -> impl Iterator<Item = &[Step]> {
    (1..=path.steps().len()).filter_map(|length| path.steps().get(..length))
}

impl BrokenPaths {
    pub fn insert(&mut self, path: &Pointer) {
        self.paths.insert(path.steps().to_vec());
        self.prefixes.extend(prefixes(path).map(<[Step]>::to_vec));
    }

    /// Whether the value at the path is broken, or is inside a broken one.
    fn encloses(&self, path: &Pointer) -> bool {
        prefixes(path).any(|prefix| self.paths.contains(prefix))
    }

    /// Whether the value at the path is broken, is inside a broken one, or holds a broken one.
    pub fn overlaps(&self, path: &Pointer) -> bool {
        self.encloses(path) || self.prefixes.contains(path.steps())
    }

    /// Leaves one fault for each mistake.
    pub fn remove_consequences(mut self, faults: &mut Vec<ObjectFault>) {
        // Keep the first fault of each field, unless the field is broken already.
        let mut reported_fields = HashSet::new();
        faults.retain(|fault| {
            let path = fault.field_path();
            !self.encloses(&path) && reported_fields.insert((path, fault.part.clone()))
        });

        // A value that is wrong by itself explains each fault that it causes.
        for fault in faults.iter() {
            if fault.causes.is_empty() {
                self.insert(&fault.field_path());
            }
        }
        faults.retain(|fault| !fault.causes.iter().any(|cause| self.overlaps(cause)));
    }
}
