//! Violations with what they rest on, so that one mistake gives one of them.

use std::collections::HashSet;

use crate::admit::{Violation, ViolationKind};
use crdvet_base::capped::{self, Capped};
use crdvet_yaml::{Pointer, Step};

#[derive(Clone, Debug)]
pub struct Fault {
    pub violation: Violation,
    /// The other values that make it one.
    pub premises: Vec<Pointer>,
}

impl Fault {
    /// The field at fault, even if it is missing.
    pub fn place(&self) -> Pointer {
        match &self.violation.kind {
            ViolationKind::Required(key) => self.violation.path.join(&**key),
            _ => self.violation.path.clone(),
        }
    }
}

#[derive(Default)]
pub struct Faults(Capped<Fault>);

impl Faults {
    pub fn add(&mut self, violation: Violation, premises: Vec<Pointer>) {
        let step = |step: &Step| {
            size_of::<Step>()
                + if let Step::Key(key) = step {
                    key.len()
                } else {
                    0
                }
        };
        let paths = premises
            .iter()
            .chain([&violation.path])
            .flat_map(Pointer::steps);
        let bytes = violation.predicate.len() + paths.map(step).sum::<usize>();
        self.0.push(
            Fault {
                violation,
                premises,
            },
            bytes,
        );
    }

    pub fn has_overflowed(&self) -> bool {
        self.0.has_overflowed()
    }

    /// The faults, ending in a refusal if there were too many.
    pub fn finish(self) -> Vec<Fault> {
        let refusal = self.has_overflowed().then(|| Fault {
            violation: Violation::new(ViolationKind::Limit, &Pointer::default(), capped::refusal())
                .help(capped::HELP),
            premises: Vec::new(),
        });
        self.0.into_items().into_iter().chain(refusal).collect()
    }
}

/// Places in doubt.
#[derive(Default)]
pub struct Doubts {
    places: HashSet<Vec<Step>>,
    holders: HashSet<Vec<Step>>,
}

fn prefixes(path: &Pointer) -> impl Iterator<Item = &[Step]> {
    (1..=path.steps().len()).filter_map(|length| path.steps().get(..length))
}

impl Doubts {
    pub fn insert(&mut self, path: &Pointer) {
        self.places.insert(path.steps().to_vec());
        self.holders.extend(prefixes(path).map(<[Step]>::to_vec));
    }

    /// Whether the path is at or under a place in doubt.
    pub fn cover(&self, path: &Pointer) -> bool {
        prefixes(path).any(|prefix| self.places.contains(prefix))
    }

    /// Whether any part of the value is in doubt.
    pub fn touch(&self, path: &Pointer) -> bool {
        self.cover(path) || self.holders.contains(path.steps())
    }

    /// Keeps the first fault of each place, unless a doubt or a fault that rests on nothing explains it.
    pub fn sift(mut self, mut faults: Vec<Fault>) -> Vec<Fault> {
        let mut places = HashSet::new();
        faults.retain(|fault| !self.cover(&fault.place()) && places.insert(fault.place()));
        faults
            .iter()
            .filter(|fault| fault.premises.is_empty())
            .for_each(|fault| self.insert(&fault.place()));
        faults.retain(|fault| !fault.premises.iter().any(|premise| self.touch(premise)));
        faults
    }
}
