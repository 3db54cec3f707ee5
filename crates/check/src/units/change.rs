//! Compares the old and the new copy of a CRD. `diff`, `--previous` and a catalog's edges all come
//! here.

use super::crd::{self, Faults};
use super::objects::check_syntax;
use crate::engine::{Engine, Verdict};
use crate::finding::{CrdChange, CrdFate, Outcome};
use crate::project::{CrdCopy, CrdModel, CrdPair, Project, ProjectFile, Release};
use crate::rules::{self, Context, diff};
use crdvet_base::failure::Failure;

/// Reports only what keeps the CRDs in a file from being compared.
pub fn check_compared_file(project: &Project, file: &ProjectFile) -> Outcome {
    let engine = &project.engine;
    let mut outcome = file.visit_crds(&|copy, object, out| {
        engine.mark_checked(object.file);
        if copy.api.is_none() {
            let verdict = engine.assess_once(&[object.file], |out| {
                rules::crd::check_api_version(object.node, out)
            });
            engine.report(verdict, out);
        }
    });
    outcome.absorb(check_syntax(project, file));
    outcome
}

/// Reports what the change breaks, and whether a server rejects the new CRD.
pub fn check(project: &Project, pair: &CrdPair, new_release: &Release) -> Result<Outcome, Failure> {
    let engine = &project.engine;
    let mut outcome = Outcome::default();
    let (name, fate) = match pair {
        CrdPair::Added(new) => {
            report_rejections(engine, new, &new.load_model()?, &new.name, &mut outcome);
            (&new.name, CrdFate::Added)
        }
        CrdPair::Removed(old) => {
            engine.report(assess_removal(engine, old, new_release)?, &mut outcome);
            (&old.name, CrdFate::Removed)
        }
        CrdPair::Kept { old, new } => (
            &old.name,
            check_kept(engine, old, new, new_release, &mut outcome)?,
        ),
    };
    outcome.crd_changes.push(CrdChange {
        name: name.to_string(),
        fate,
    });
    Ok(outcome)
}

/// Returns what the change breaks, for a caller that has other rules to say whether the new CRD is
/// valid.
pub fn assess_breakage(
    engine: &Engine,
    pair: &CrdPair,
    new_release: &Release,
) -> Result<Verdict, Failure> {
    match pair {
        CrdPair::Added(_) => Ok(Verdict::default()),
        CrdPair::Removed(old) => assess_removal(engine, old, new_release),
        CrdPair::Kept { old, new } if old.is_written_like(new) => Ok(Verdict::default()),
        // In a catalog, the new side of one upgrade is the old side of the next, so the models stay.
        CrdPair::Kept { old, new } => Ok(compare(
            engine,
            old.model()?,
            new.model()?,
            new,
            new_release,
        )),
    }
}

fn assess_removal(
    engine: &Engine,
    old: &CrdCopy,
    new_release: &Release,
) -> Result<Verdict, Failure> {
    let old = old.load_model()?;
    Ok(engine.assess(false, &[old.object().file], |_, out| {
        diff::report_removed(old.crd(), &new_release.name, out)
    }))
}

fn check_kept(
    engine: &Engine,
    old_copy: &CrdCopy,
    new_copy: &CrdCopy,
    new_release: &Release,
    out: &mut Outcome,
) -> Result<CrdFate, Failure> {
    if old_copy.is_written_like(new_copy) {
        return Ok(CrdFate::Unchanged);
    }
    let old = old_copy.load_model()?;
    let new = new_copy.load_model()?;
    let verdict = compare(engine, &old, &new, new_copy, new_release);
    let has_findings = verdict.has_findings();
    engine.report(verdict, out);

    let is_new_rejected = report_rejections(engine, new_copy, &new, &old_copy.name, out);
    if have_same_spec(&old, &new) {
        return Ok(CrdFate::Unchanged);
    }
    let may_old_mislead = may_mislead(engine, &old);
    if may_old_mislead {
        out.notes.push(format!(
            "`{}` in `{}` is not valid, so the comparison may mislead; `crdvet lint` says why",
            old_copy.name, old_copy.file.name
        ));
    }
    if may_old_mislead || is_new_rejected {
        Ok(CrdFate::ChangedAndInvalid)
    } else if has_findings {
        Ok(CrdFate::ChangedWithFindings)
    } else {
        Ok(CrdFate::ChangedSafely)
    }
}

fn have_same_spec(old: &CrdModel, new: &CrdModel) -> bool {
    old.crd().api == new.crd().api && old.crd().root.get("spec") == new.crd().root.get("spec")
}

fn compare(
    engine: &Engine,
    old: &CrdModel,
    new: &CrdModel,
    new_copy: &CrdCopy,
    new_release: &Release,
) -> Verdict {
    if have_same_spec(old, new) {
        return Verdict::default();
    }
    let has_webhook = new_release.files.crds().has_conversion_webhook(new_copy);
    engine.assess(
        new_release.is_bundle,
        &[new.object().file, old.object().file],
        |context, out| {
            diff::compare(old.crd(), new.crd(), has_webhook, context, out);
            // OLM replaces a CRD whole, so nothing of the old one is left behind.
            if !context.in_bundle {
                diff::check_applied(old.crd(), new.crd(), has_webhook, out);
            }
        },
    )
}

/// Reports why a server rejects the new CRD, unless another unit has, and returns whether one does.
/// `name` is the CRD's name in the summary.
fn report_rejections(
    engine: &Engine,
    copy: &CrdCopy,
    model: &CrdModel,
    name: &str,
    out: &mut Outcome,
) -> bool {
    let mut verdict = crd::assess(engine, model.object(), Faults::Rejections);
    let is_rejected = verdict.is_rejected();
    if engine.mark_crd_checked(copy.id) {
        verdict.tag("crd", &name.into());
        engine.report(verdict, out);
    }
    is_rejected
}

/// Whether the old CRD has faults that distort a comparison. A keyword of the wrong type reads as
/// if it were absent, and a missing storage version leaves nothing to compare.
///
/// This asks less than whether it is broken. An old CRD may be v1beta1 or have unknown fields, and
/// still be the one that clusters have.
fn may_mislead(engine: &Engine, old: &CrdModel) -> bool {
    let context = Context {
        kube: engine.targets().newest(),
        kube_is_given: false,
        in_bundle: true,
    };
    let verdict = engine.assess_once(&[old.object().file], |out| {
        out.turn_off(&rules::crd::CEL_UNGUARDED_FIELD);
        rules::crd::check(old.crd(), context, out);
    });
    verdict.is_rejected()
}
