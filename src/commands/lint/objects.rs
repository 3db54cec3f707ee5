//! Pairs each resource with its CRD and its old self, and hands it to the engine.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Old;
use crate::engine::{Engine, Verdict};
use crate::finding::{Outcome, Skip, Skipped};
use crate::rules::builtin::BUILTIN_IMMUTABLE;
use crate::rules::resource::{self, CompiledRules, RESOURCE_RULE};
use crate::workspace::copies::Index;
use crate::workspace::{Kinds, Manifest, Model, Object, Rest, StoredIndex};
use crdvet_base::failure::Failure;
use crdvet_base::limits::OLD_OBJECTS;
use crdvet_base::schema_location::SchemaKey;
use crdvet_base::source::Source;
use crdvet_kube::admit::RulesNotRun;

pub struct Objects<'d> {
    pub source: &'d dyn Source,
    pub engine: &'d Engine<'d>,
    pub index: &'d Index<'d>,
    /// JSON Schemas, for kinds with no CRD.
    pub stand_ins: &'d BTreeMap<&'d SchemaKey, Model<'d>>,
    pub kinds: &'d Kinds<'d>,
    pub old: Old<'d>,
    pub stored: StoredIndex<'d>,
    /// How many objects had an old self.
    pub updates: AtomicUsize,
}

/// What came of checking one object as a create, or as an update of one old object.
struct Write {
    verdict: Verdict,
    rules_not_run: RulesNotRun,
}

impl<'d> Objects<'d> {
    pub fn check(&self, rest: &Rest<'_>, compiled: &mut CompiledRules<'d, 'd>, out: &mut Outcome) {
        self.engine.check_unreadable(rest, out);
        if let Err(failure) = self.check_resources(rest, compiled, out) {
            out.failures.push(failure);
            return;
        }
        for &object in &rest.builtins {
            let write = self.assess_against_old(object, rest.home, |old| Write {
                verdict: self.engine.assess_builtin(object, old),
                rules_not_run: RulesNotRun::default(),
            });
            self.report(object, write, out);
        }
        if rest
            .resources
            .iter()
            .chain(&rest.builtins)
            .any(Object::is_encrypted)
        {
            out.notes
                .push("the values that sops encrypted were not checked".to_owned());
        }
    }

    fn check_resources(
        &self,
        rest: &Rest<'_>,
        compiled: &mut CompiledRules<'d, 'd>,
        out: &mut Outcome,
    ) -> Result<(), Failure> {
        let mut copies_by_kind = HashMap::new();
        for &object in &rest.resources {
            let (group, kind) = object.group_and_kind();
            let copies = copies_by_kind.entry((group, kind)).or_insert_with(|| {
                let choice = self.index.choose(group, kind, &rest.home.path)?;
                out.notes.extend(choice.note);
                Some(choice.copies)
            });
            let models = match copies {
                Some(copies) => copies
                    .iter()
                    .map(|copy| copy.model())
                    .collect::<Result<_, _>>()?,
                None => Vec::from_iter(self.stand_in(object)),
            };
            if let Some((first, others)) = models.split_first() {
                let write = self.assess_against_old(object, rest.home, |old| {
                    self.assess_against_copies(object, old, first, others, compiled)
                });
                self.report(object, write, out);
            } else if copies.is_some() {
                out.skipped
                    .push(Skipped::object(Skip::BrokenCrd, object.file, object.node));
            } else if self.kinds.requires(group) {
                self.report_missing_crd(object, out);
            } else {
                // Only another version of its kind has a schema.
                out.skipped
                    .push(Skipped::object(Skip::NoCrd, object.file, object.node));
            }
        }
        Ok(())
    }

    fn report(&self, object: Object<'_>, write: Write, out: &mut Outcome) {
        self.engine.mark_object_checked(object);
        if !write.rules_not_run.is_empty() {
            self.engine.mark_rule_not_run_on(object, &RESOURCE_RULE);
        }
        out.counts.resources += 1;
        out.rules_not_run.absorb(write.rules_not_run);
        self.engine.report(write.verdict, out);
    }

    fn report_missing_crd(&self, object: Object<'_>, out: &mut Outcome) {
        let (group, kind) = object.group_and_kind();
        let verdict = self.engine.assess_object(object, &[], |_, out| {
            let other_kinds = self.kinds.in_group(group).filter(|other| *other != kind);
            resource::report_missing_crd(object.node, other_kinds, out);
        });
        self.engine.mark_checked(object.file);
        self.engine.mark_object_unchecked(object);
        self.engine.report(verdict, out);
    }

    fn stand_in(&self, object: Object<'_>) -> Option<&'d Model<'d>> {
        self.stand_ins.get(&SchemaKey::new(
            object.node.text_of("apiVersion"),
            object.node.text_of("kind"),
        )?)
    }

    /// Checks the object as an update of each old object that it may replace, or as a create if there is none.
    /// It is rejected only if every one of those updates is.
    fn assess_against_old(
        &self,
        object: Object<'_>,
        home: &Manifest<'_>,
        mut assess: impl FnMut(Option<Object<'_>>) -> Write,
    ) -> Write {
        // With `--against`, an object in another file counts as moved only if that file is gone. Otherwise it
        // is another overlay's object of the same name.
        let may_have_moved = |old: &Manifest<'_>| {
            matches!(self.old, Old::Paths(_)) || !self.source.exists(&old.path)
        };
        let old_objects = self.stored.replaced_by(object, home, may_have_moved);
        let mut first_allowed = None;
        let mut first_rejected = None;
        for &old in old_objects.iter().take(OLD_OBJECTS) {
            let write = assess(Some(old));
            let first = if write.verdict.is_rejected() {
                &mut first_rejected
            } else {
                &mut first_allowed
            };
            first.get_or_insert((old, write));
        }
        if !old_objects.is_empty() {
            self.updates.fetch_add(1, Ordering::Relaxed);
        }
        match (first_allowed, first_rejected) {
            (None, None) => {
                self.engine.mark_rule_not_run_on(object, &BUILTIN_IMMUTABLE);
                assess(None)
            }
            (None, Some((_, write))) => write,
            (Some((_, write)), None) if old_objects.len() <= OLD_OBJECTS => write,
            (Some((allowed, mut write)), rejected) => {
                let rejected = rejected.map(|(old, _)| old);
                write.verdict.absorb(self.engine.assess_object(
                    object,
                    &[Some(allowed), rejected],
                    |_, out| {
                        let rejected = rejected.map(|old| old.node);
                        resource::report_ambiguous_old(
                            object.node,
                            old_objects.len(),
                            allowed.node,
                            rejected,
                            out,
                        );
                    },
                ));
                write
            }
        }
    }

    /// The result of the first copy of the CRD that accepts the resource, or else that of the first copy.
    fn assess_against_copies(
        &self,
        resource: Object<'_>,
        old: Option<Object<'_>>,
        first: &'d Model<'d>,
        others: &[&'d Model<'d>],
        compiled: &mut CompiledRules<'d, 'd>,
    ) -> Write {
        let mut assess = |copy| {
            let (verdict, rules_not_run) =
                self.engine.assess_resource(resource, old, copy, compiled);
            Write {
                verdict,
                rules_not_run,
            }
        };
        let first_write = assess(first);
        if first_write.verdict.is_rejected() {
            for copy in others {
                let write = assess(copy);
                if !write.verdict.is_rejected() {
                    return write;
                }
            }
        }
        first_write
    }
}
