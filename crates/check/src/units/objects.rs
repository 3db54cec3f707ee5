//! Pairs each object in a file with its CRD and with its old self, and checks the write.

use std::collections::{HashMap, HashSet};

use super::crd::{self, Faults, is_unusable};
use super::set::SetCollector;
use super::write::{WriteResult, WriteTarget, assess_built_in, assess_resource};
use crate::engine::Engine;
use crate::finding::{Outcome, Skip, Skipped};
use crate::project::{
    InputFile, KnownKinds, Object, ObjectBatch, Project, ProjectFile, ResourceLookup, WantedKinds,
};
use crate::rules;
use crate::rules::builtin::BUILTIN_IMMUTABLE;
use crate::rules::document::report_syntax;
use crate::rules::policy::{POLICY_DENIED, POLICY_WARNED};
use crate::rules::resource::{self, RESOURCE_RULE};
use crdvet_base::failure::Failure;
use crdvet_base::limits::OLD_OBJECTS;
use crdvet_base::wording::series;
use crdvet_kube::builtin::{self, BuiltIn};
use crdvet_yaml::NodeId;

pub fn check_all_kinds(project: &Project, file: &ProjectFile) -> Result<Outcome, Failure> {
    let lookup = project.resource_lookup()?;
    let wanted = WantedKinds::by_settings(&lookup.kinds, project.settings());
    let checker = ObjectChecker {
        project,
        lookup,
        wanted,
    };
    let engine = &project.engine;
    let set = SetCollector::for_file(engine, &file.input);
    let mut outcome = file.visit_objects(Some(&wanted), |batch, out| {
        report_unreadable(engine, batch, out);
        match (checker.check_batch(batch, out), &set) {
            (Err(failure), _) => out.failures.push(failure),
            (Ok(rejected), Some(set)) => set.add(batch, &rejected),
            (Ok(_), None) => {}
        }
    });
    if let Some(set) = set.filter(|_| outcome.failures.is_empty()) {
        set.check(engine, file, &mut outcome)?;
    }
    Ok(outcome)
}

pub fn check_some_kinds(
    project: &Project,
    file: &ProjectFile,
    kinds: &KnownKinds,
) -> Result<Outcome, Failure> {
    let wanted = WantedKinds::only(kinds);
    let checker = ObjectChecker {
        project,
        lookup: project.resource_lookup()?,
        wanted,
    };
    let mut outcome = file.visit_objects(Some(&wanted), |batch, out| {
        // The notes so far are about the file's other objects.
        out.notes.clear();
        if let Err(failure) = checker.check_batch(batch, out) {
            out.failures.push(failure);
        }
    });
    outcome
        .skipped
        .retain(|skipped| skipped.why == Skip::BrokenCrd);
    Ok(outcome)
}

pub fn check_syntax(project: &Project, file: &ProjectFile) -> Outcome {
    file.visit_objects(None, |batch, out| {
        report_unreadable(&project.engine, batch, out)
    })
}

/// Reports the documents that do not parse, and the objects that a typo keeps from being checked.
pub fn report_unreadable(engine: &Engine, batch: &ObjectBatch<'_>, out: &mut Outcome) {
    if batch.unparsed.is_empty() && batch.typos.is_empty() && batch.untyped.is_empty() {
        return;
    }
    let verdict = engine.assess_once(&[batch.file], |out| {
        for (error, severity) in &batch.unparsed {
            report_syntax(batch.file, error, out).severity(*severity);
        }
        for (object, typo) in &batch.typos {
            rules::typos::report(object.node, typo, out);
        }
        for object in &batch.untyped {
            rules::build::report_untyped(object.node, out);
        }
    });
    engine.mark_checked(batch.file);
    engine.report(verdict, out);
}

struct ObjectChecker<'p> {
    project: &'p Project,
    lookup: &'p ResourceLookup,
    wanted: WantedKinds<'p>,
}

impl<'p> ObjectChecker<'p> {
    /// Returns the built-in objects that have an error.
    fn check_batch(
        &self,
        batch: &ObjectBatch<'_>,
        out: &mut Outcome,
    ) -> Result<HashSet<NodeId>, Failure> {
        let mut copies_by_kind = HashMap::new();
        for &object in &batch.resources {
            let (group, kind) = object.group_and_kind();
            let copies = copies_by_kind
                .entry((group, kind))
                .or_insert_with(|| self.usable_copies(group, kind, batch.input, out));
            match copies {
                Ok(Some(copies)) => self.check_resource(object, copies, batch, out)?,
                Ok(None) => self.check_without_crd(object, batch, out)?,
                Err(failure) => return Err(failure.clone()),
            }
        }
        let mut rejected = HashSet::new();
        for &object in &batch.built_in_objects {
            let is_broken = self.check_write(object, batch, out, |object, old| {
                assess_built_in(self.project, object, old)
            })?;
            if is_broken {
                rejected.insert(object.node.id());
            } else if BuiltIn::of(object.node).is_some_and(|kind| !builtin::has_value_rules(&kind))
            {
                out.kinds_checked_for_structure
                    .insert(object.node.text_of("kind").to_owned());
            }
        }
        for &patch in &batch.crd_patches {
            let engine = &self.project.engine;
            let verdict = crd::assess(engine, patch, Faults::Rejections);
            out.counts.patches += usize::from(!verdict.has_skipped());
            engine.mark_object_checked(patch);
            engine.report(verdict, out);
        }
        if batch
            .resources
            .iter()
            .chain(&batch.built_in_objects)
            .any(Object::is_encrypted)
        {
            out.notes
                .push("the values that sops encrypted were not checked".to_owned());
        }
        Ok(rejected)
    }

    /// Returns the copies of a kind's CRD that count for the file, or `None` if the kind has no
    /// CRD. The list is empty if they are all broken.
    fn usable_copies(
        &self,
        group: &str,
        kind: &str,
        file: &InputFile,
        out: &mut Outcome,
    ) -> Result<Option<Vec<WriteTarget<'p>>>, Failure> {
        let engine = &self.project.engine;
        let Some(copies) = self.project.crds().of_kind(group, kind) else {
            return Ok(None);
        };
        let mut targets = Vec::new();
        let mut names = Vec::new();
        let chosen = copies.choose(&file.path, &|copy| is_unusable(engine, copy));
        // An overlay may have loosened a CRD for the very resource that its source rejects.
        let patched = chosen.iter().flat_map(|copy| copies.patched_from(copy));
        for copy in chosen.iter().chain(patched) {
            if !is_unusable(engine, copy) {
                targets.push(WriteTarget {
                    model: copy.model()?,
                    copy: Some(copy),
                    full_schema: None,
                });
                names.push(format!("`{}`", copy.file.name));
            }
        }
        let comes_with_its_crd =
            file.role.built.is_some() && chosen.iter().all(|copy| copy.file.path == file.path);
        if !targets.is_empty() && !comes_with_its_crd && copies.differ() {
            let files = series(&names, "or");
            let choice = if names.len() == 1 {
                format!("{files} was used")
            } else {
                format!("a resource passes if {files} accepts it")
            };
            out.notes.push(format!(
                "the copies of the CRD of {kind}.{group} differ; {choice}"
            ));
        }
        Ok(Some(targets))
    }

    /// The resource passes if any of the copies accepts it. Otherwise the first one's findings are
    /// reported.
    fn check_resource(
        &self,
        object: Object<'_>,
        copies: &[WriteTarget<'_>],
        batch: &ObjectBatch<'_>,
        out: &mut Outcome,
    ) -> Result<(), Failure> {
        let Some((&first, others)) = copies.split_first() else {
            out.skipped
                .push(Skipped::object(Skip::BrokenCrd, object.file, object.node));
            return Ok(());
        };
        self.check_write(object, batch, out, |object, old| {
            let first_result = assess_resource(self.project, object, old, first);
            if first_result.verdict.is_rejected() {
                for &other in others {
                    let result = assess_resource(self.project, object, old, other);
                    if !result.verdict.is_rejected() {
                        return result;
                    }
                }
            }
            first_result
        })?;
        Ok(())
    }

    fn check_without_crd(
        &self,
        object: Object<'_>,
        batch: &ObjectBatch<'_>,
        out: &mut Outcome,
    ) -> Result<(), Failure> {
        if let Some(schema) = self
            .lookup
            .fallback_schemas
            .for_resource(object, &batch.input.path)
        {
            let target = WriteTarget {
                model: &schema.model,
                copy: None,
                full_schema: schema.full.as_ref(),
            };
            return self.check_resource(object, &[target], batch, out);
        }
        let (group, kind) = object.group_and_kind();
        if !self.wanted.requires(group) || object.role.is_patch {
            // Only another version of its kind has a schema.
            out.skipped
                .push(Skipped::object(Skip::NoCrd, object.file, object.node));
            return Ok(());
        }
        let engine = &self.project.engine;
        let verdict = engine.assess_object(object, &[], |_, out| {
            let other_kinds = self
                .lookup
                .kinds
                .kinds_in(group)
                .filter(|other| *other != kind);
            resource::report_missing_crd(object.node, other_kinds, out);
        });
        engine.mark_checked(object.file);
        engine.mark_object_unchecked(object);
        engine.report(verdict, out);
        Ok(())
    }

    /// Checks the object as an update of each old object that it may replace, or as a create if
    /// there is none. Returns whether it is broken, or turned out to be no whole object.
    fn check_write(
        &self,
        object: Object<'_>,
        batch: &ObjectBatch<'_>,
        out: &mut Outcome,
        assess: impl Fn(Object<'_>, Option<Object<'_>>) -> WriteResult,
    ) -> Result<bool, Failure> {
        let engine = &self.project.engine;
        let result = match self.assess_updates(object, batch, &assess)? {
            Some(result) => {
                out.counts.updates += 1;
                result
            }
            None => {
                engine.mark_rule_not_run_on(object, &BUILTIN_IMMUTABLE);
                assess(object, None)
            }
        };
        engine.mark_object_checked(object);
        if !result.rules_not_run.is_empty() {
            engine.mark_rule_not_run_on(object, &RESOURCE_RULE);
        }
        if !result.rules_not_run.of_policies.is_empty() {
            engine.mark_rule_not_run_on(object, &POLICY_DENIED);
            engine.mark_rule_not_run_on(object, &POLICY_WARNED);
        }
        if result.verdict.has_skipped() {
            engine.mark_object_unchecked(object);
        } else if object.role.is_patch {
            out.counts.patches += 1;
        } else {
            out.counts.resources += 1;
        }
        if !object.role.is_patch {
            out.rules_not_run.absorb(result.rules_not_run);
        }
        let is_broken = result.verdict.is_broken() || result.verdict.has_skipped();
        engine.report(result.verdict, out);
        Ok(is_broken)
    }

    /// Returns `None` if the object is to be judged as a create. If it has several old objects, it is rejected only
    /// if every one of those updates is.
    fn assess_updates(
        &self,
        object: Object<'_>,
        batch: &ObjectBatch<'_>,
        assess: &impl Fn(Object<'_>, Option<Object<'_>>) -> WriteResult,
    ) -> Result<Option<WriteResult>, Failure> {
        if object.role.is_patch {
            return Ok(None);
        }
        let old_objects = &self.lookup.old_objects;
        let matches = old_objects.replaced_by(object, batch.input);
        // An update may keep a fault that a create may not have.
        if old_objects.may_be_absent
            && !matches.is_empty()
            && assess(object, None).verdict.is_broken()
        {
            return Ok(None);
        }
        let mut first_allowed = None;
        let mut first_rejected = None;
        for old in matches.iter().take(OLD_OBJECTS) {
            let old = old_objects.load(old)?;
            let old_object = old.object()?;
            let result = assess(object, Some(old_object));
            if result.verdict.is_rejected() {
                // What a server rejects was never stored, so the change that repairs it is no update.
                // One of another `apiVersion` may have been stored while that was still served.
                if old_objects.may_be_absent
                    && old_object.node.get("apiVersion") == object.node.get("apiVersion")
                    && assess(old_object, None).verdict.is_rejected()
                {
                    continue;
                }
                first_rejected.get_or_insert((old, result));
            } else {
                first_allowed.get_or_insert((old, result));
            }
        }

        let Some((allowed, mut result)) = first_allowed else {
            return Ok(first_rejected.map(|(_, result)| result));
        };
        if first_rejected.is_some() || matches.len() > OLD_OBJECTS {
            let allowed = allowed.object()?;
            let rejected = first_rejected
                .as_ref()
                .map(|(old, _)| old.object())
                .transpose()?;
            let mut others = vec![allowed];
            others.extend(rejected);
            result.verdict.absorb(
                self.project
                    .engine
                    .assess_object(object, &others, |_, out| {
                        let rejected = rejected.map(|old| old.node);
                        resource::report_ambiguous_old(
                            object.node,
                            matches.len(),
                            allowed.node,
                            rejected,
                            out,
                        );
                    }),
            );
        }
        Ok(Some(result))
    }
}
