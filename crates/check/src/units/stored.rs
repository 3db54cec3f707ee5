//! `diff --resources`: checks existing resources against the old and the new CRDs.

use std::collections::HashMap;
use std::sync::Arc;

use super::objects::report_unreadable;
use crate::engine::Engine;
use crate::finding::{Outcome, Skip, Skipped};
use crate::project::{
    CrdCopy, CrdPair, KnownKinds, ObjectBatch, Project, ProjectFile, WantedKinds,
};
use crate::rules::diff;
use crate::rules::diff::ResourceFate;
use crdvet_base::failure::Failure;
use crdvet_base::wording::count;
use crdvet_yaml::Text;

/// The old and the new CRD of each group and kind that the old release has.
pub struct ChangesByKind {
    kinds: KnownKinds,
    by_kind: HashMap<(Text, Text), OldAndNew>,
}

struct OldAndNew {
    old: Arc<CrdCopy>,
    /// This is `None` if the CRD was removed.
    new: Option<Arc<CrdCopy>>,
}

impl ChangesByKind {
    /// Where a kind has several pairs, the first counts.
    pub fn new(pairs: &[CrdPair]) -> Self {
        let mut by_kind = HashMap::new();
        for pair in pairs {
            if let Some(old) = pair.old_copy() {
                let change = OldAndNew {
                    old: old.clone(),
                    new: pair.new_copy().cloned(),
                };
                by_kind
                    .entry((old.group.clone(), old.kind.clone()))
                    .or_insert(change);
            }
        }
        let kinds = by_kind
            .keys()
            .map(|(group, kind)| (group.as_str(), kind.as_str()))
            .collect();
        Self { kinds, by_kind }
    }
}

pub fn check(project: &Project, file: &ProjectFile, changes: &ChangesByKind) -> Outcome {
    let engine = &project.engine;
    let mut outcome = file.visit_crds(&|_, crd, out| {
        out.skipped
            .push(Skipped::object(Skip::OtherKind, crd.file, crd.node))
    });
    outcome.absorb(
        file.visit_objects(Some(&WantedKinds::only(&changes.kinds)), |batch, out| {
            report_unreadable(engine, batch, out);
            if let Err(failure) = check_batch(engine, batch, changes, out) {
                out.failures.push(failure);
            }
        }),
    );
    outcome
}

fn check_batch(
    engine: &Engine,
    batch: &ObjectBatch<'_>,
    changes: &ChangesByKind,
    out: &mut Outcome,
) -> Result<(), Failure> {
    let mut rejected_before = 0;
    for &object in &batch.resources {
        let (group, kind) = object.group_and_kind();
        let Some(change) = changes.by_kind.get(&(group.into(), kind.into())) else {
            continue;
        };
        let old = change.old.model()?;
        let new = change.new.as_ref().map(|new| new.model()).transpose()?;
        let mut fate = ResourceFate::Survives;
        let verdict = engine.assess_object(
            object,
            new.map(|new| new.object()).as_slice(),
            |context, out| {
                let on_this_version = diff::check_resource(
                    object.node,
                    old.crd(),
                    new.map(|new| new.crd()),
                    context.kube,
                    out,
                );
                fate = fate.max(on_this_version);
            },
        );
        match fate {
            ResourceFate::Survives => {}
            ResourceFate::RejectedBefore => rejected_before += 1,
            ResourceFate::Breaks => out.counts.broken_by_upgrade += 1,
        }
        out.counts.resources += 1;
        engine.mark_checked(object.file);
        engine.report(verdict, out);
    }
    out.counts.broken_before_upgrade += rejected_before;
    if rejected_before > 0 {
        out.notes.push(format!(
            "the old CRDs already reject {} in `{}`; `crdvet lint` says why",
            count(rejected_before, "resource"),
            batch.file.name
        ));
    }
    Ok(())
}
