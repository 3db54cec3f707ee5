//! Checks file after file against one set of CRDs, whose rules are compiled once for all of them.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::Old;
use super::objects::Objects;
use crate::engine::Engine;
use crate::finding::Outcome;
use crate::rules::resource::CompiledRules;
use crate::workspace::copies::Index;
use crate::workspace::{Kinds, Model, Scan, StoredIndex};
use crdvet_base::schema_location::SchemaKey;
use crdvet_base::source::Source;

pub struct Linter<'d> {
    objects: Objects<'d>,
    compiled: Mutex<CompiledRules<'d, 'd>>,
}

impl<'d> Linter<'d> {
    pub fn new(
        source: &'d dyn Source,
        engine: &'d Engine<'d>,
        index: &'d Index<'d>,
        stand_ins: &'d BTreeMap<&'d SchemaKey, Model<'d>>,
        kinds: &'d Kinds<'d>,
    ) -> Self {
        let (old, stored) = (Old::None, StoredIndex::default());
        let objects = Objects {
            source,
            engine,
            index,
            stand_ins,
            kinds,
            old,
            stored,
            updates: 0.into(),
        };
        Self {
            objects,
            compiled: Mutex::default(),
        }
    }

    /// All that is no CRD, each as a create.
    pub fn check_rest(&self, scan: &Scan<'_>) -> Outcome {
        scan.read_rest(Some(self.objects.kinds), |(), rest, out| {
            self.objects.check(
                rest,
                &mut self.compiled.lock().unwrap_or_else(PoisonError::into_inner),
                out,
            );
        })
    }
}
