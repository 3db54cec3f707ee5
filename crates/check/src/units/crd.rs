//! Which rules run on a loose CRD, and whether a CRD is broken.

use super::measure_costs;
use super::write::{assess_policies_on_crd, check_repeated_keys};
use crate::engine::{Engine, Verdict};
use crate::finding::Outcome;
use crate::project::{CrdCopy, Object, Project, ProjectFile};
use crate::rules;
use crate::rules::apply::{server_side, size};
use crate::rules::document::check_separator;
use crdvet_kube::crd::Crd;

/// Which of a CRD's faults are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Faults {
    All,
    /// Only those for which a server rejects the CRD. This spares the one slow rule, which only
    /// ever warns.
    Rejections,
}

pub fn check_file(project: &Project, file: &ProjectFile) -> Outcome {
    let engine = &project.engine;
    file.visit_crds(&|copy, object, out| {
        let verdict = assess(engine, object, Faults::All);
        copy.is_broken
            .get_or_init(|| copy.api.is_none() || verdict.is_broken());
        engine.mark_crd_checked(copy.id);
        engine.mark_object_checked(object);
        engine.report(verdict, out);
        let of_policies = assess_policies_on_crd(project, object);
        out.rules_not_run.absorb(of_policies.rules_not_run);
        engine.report(of_policies.verdict, out);
        out.counts.crds += 1;
        if engine.settings.explain_cost {
            out.costs
                .extend(measure_costs(object, engine.targets().newest()));
        }
    })
}

/// Runs the rules on an object that is meant as a CRD.
pub fn assess(engine: &Engine, object: Object<'_>, faults: Faults) -> Verdict {
    let model = Crd::read(object.node);
    let mut verdict = engine.assess_object(object, &[], |context, out| {
        if faults == Faults::Rejections {
            out.turn_off(&rules::crd::CEL_UNGUARDED_FIELD);
        }
        let own_context = match &model {
            Some(crd) => rules::crd::checked_in(crd, context),
            None => context,
        };
        check_repeated_keys(object, own_context, out);
        rules::crd::check_object(object.node, model.as_ref(), context, out);
        if let Some(crd) = &model
            && object.role.is_applied()
        {
            check_separator(object.document, object.node, out);
            size::check_crd(object.node, out);
            server_side::check_crd(crd, out);
        }
    });
    if faults == Faults::Rejections {
        verdict.entries.retain(|entry| entry.is_rejection);
    }
    verdict
}

/// The one answer to whether a CRD is broken. See [`Verdict::is_broken`] for what that means.
pub fn is_broken(engine: &Engine, copy: &CrdCopy) -> bool {
    *copy.is_broken.get_or_init(|| {
        if copy.api.is_none() {
            return true;
        }
        // A file that cannot be read again is not broken. Whoever needs its model next reports the
        // failure.
        let Ok(model) = copy.model() else {
            return false;
        };
        assess(engine, model.object(), Faults::Rejections).is_broken()
    })
}

/// Whether resources are kept from being checked against this copy. A CRD of `--crds` is used as it
/// is, since its faults are not reported, and nothing would explain why its resources are skipped.
pub fn is_unusable(engine: &Engine, copy: &CrdCopy) -> bool {
    copy.api.is_none() || (!copy.file.is_reference && is_broken(engine, copy))
}

impl Project {
    /// Whether a server rejects the CRD, for a fault that the user has not accepted.
    pub fn is_broken(&self, copy: &CrdCopy) -> bool {
        is_broken(&self.engine, copy)
    }
}
