//! Looks for names that two of a project's CRDs both claim.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::crd::is_broken;
use crate::engine::Engine;
use crate::finding::Outcome;
use crate::project::{CrdCopy, Project};
use crate::rules::together::{Conflict, NAME_CONFLICT, TakenNames};
use crdvet_base::failure::Failure;

/// Returns what the CRD is installed with: its bundle, or else its file.
fn installed_with(crd: &CrdCopy) -> &Path {
    crd.file.role.bundle.as_deref().unwrap_or(&crd.file.path)
}

/// Each CRD gets one finding at most. Between files, so does each pair of CRDs, however many copies
/// they have.
pub fn check(project: &Project) -> Result<Outcome, Failure> {
    let engine = &project.engine;
    let mut outcome = Outcome::default();
    if !engine.runs(NAME_CONFLICT.id) {
        return Ok(outcome);
    }
    let mut taken_together: HashMap<&Path, TakenNames<&CrdCopy>> = HashMap::new();
    let mut taken_anywhere = TakenNames::default();
    let mut reported_pairs = HashSet::new();
    for crd in project.crds().readable() {
        let crd = &**crd;
        if crd.file.is_reference || crd.is_broken.get() == Some(&true) {
            continue;
        }
        let together = taken_together.entry(installed_with(crd)).or_default();
        let mut conflict = together.claim(crd, &crd.group, &crd.names, |other| {
            are_rivals(engine, crd, other)
        });
        if let Some(conflict) = &conflict {
            reported_pairs.insert(pair_of_names(crd, conflict.earlier));
        }
        // A test installs its own CRDs.
        if !crd.file.role.is_fixture {
            let between_files = taken_anywhere.claim(crd, &crd.group, &crd.names, |other| {
                conflict.is_none()
                    && are_rivals(engine, crd, other)
                    && reported_pairs.insert(pair_of_names(crd, other))
            });
            conflict = conflict.or(between_files);
        }
        if let Some(conflict) = conflict {
            report(engine, crd, &conflict, &mut outcome)?;
        }
    }
    Ok(outcome)
}

/// A hook knows the whole repository's CRDs, but reports only on those that changed.
fn are_rivals(engine: &Engine, crd: &CrdCopy, other: &CrdCopy) -> bool {
    other.name != crd.name
        && (engine.is_crd_checked(crd.id) || engine.is_crd_checked(other.id))
        && !is_broken(engine, crd)
        && !is_broken(engine, other)
}

fn pair_of_names<'c>(one: &'c CrdCopy, other: &'c CrdCopy) -> [&'c str; 2] {
    let mut names = [one.name.as_str(), other.name.as_str()];
    names.sort_unstable();
    names
}

fn report(
    engine: &Engine,
    crd: &CrdCopy,
    conflict: &Conflict<&CrdCopy>,
    out: &mut Outcome,
) -> Result<(), Failure> {
    let earlier = conflict.earlier.model()?.object();
    let later = crd.model()?.object();
    let are_installed_together = installed_with(conflict.earlier) == installed_with(crd);
    let verdict = engine.assess_object(later, &[earlier], |_, out| {
        conflict.report(earlier.node, later.node, are_installed_together, out);
    });
    engine.report(verdict, out);
    Ok(())
}
