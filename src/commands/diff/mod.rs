//! `diff`: the CRDs of two releases, and the resources that must survive the step between them.

mod sides;

use std::collections::HashSet;
use std::path::PathBuf;

pub use sides::Sides;

use crate::report;
use crdvet_base::failure::Failure;
use crdvet_base::wording::count;
use crdvet_check::finding::Outcome;
use crdvet_check::project::{CrdPair, pair_crds};
use crdvet_check::rules::document::{DOCUMENT_DROPPED, DUPLICATE_KEY};
use crdvet_check::units::ChangesByKind;
use crdvet_check::{Project, Unit, check_all};
use sides::Side;

/// `resources` are the paths of `--resources`.
pub fn diff(project: Project, sides: Sides<'_>, resources: &[PathBuf]) -> Result<Outcome, Failure> {
    // Most objects of the files are not validated here, so `lint`'s entries in a baseline have to
    // stay.
    project
        .engine()
        .mark_rules_not_run([&DUPLICATE_KEY, &DOCUMENT_DROPPED]);
    project.engine().mark_walked(&sides.new_paths());
    let [old, new] = sides.open(&project)?;
    let mut outcome = read_sides(&project, &old, &new);
    // A side that was read in part would make its other CRDs look added or removed.
    if !outcome.failures.is_empty() {
        return Ok(project.finish(outcome));
    }

    let pairs = pair_crds(&old.release, &new.release, &mut outcome.notes);
    let units: Vec<_> = pairs
        .iter()
        .map(|pair| Unit::CrdChange {
            pair,
            new_release: &new.release,
        })
        .collect();
    outcome.absorb(check_all(&project, &units));
    if !resources.is_empty() {
        outcome.absorb(check_resources(&project, resources, &pairs));
    }
    let names: HashSet<_> = outcome
        .crd_changes
        .iter()
        .map(|change| &change.name)
        .collect();
    outcome.counts.crds = names.len();

    let mut outcome = project.finish(outcome);
    if !resources.is_empty() && outcome.failures.is_empty() {
        outcome.headline = Some(report::diff::describe_resources(&outcome.counts));
    }
    outcome.sections.push(report::diff::section(
        &outcome.crd_changes,
        &outcome.diagnostics,
    ));
    Ok(outcome)
}

/// Reports what keeps the CRDs of either side from being compared.
fn read_sides(project: &Project, old: &Side, new: &Side) -> Outcome {
    let mut outcome = Outcome::default();
    let mut units = Vec::new();
    for side in [old, new] {
        outcome.absorb(side.release.files.loading_outcome());
        units.extend(
            side.release
                .files
                .own_files()
                .map(|file| Unit::ComparedFile(file)),
        );
    }
    outcome.absorb(check_all(project, &units));
    for Side { release, notes, .. } in [old, new] {
        let templates = release.files.crds().template_count();
        if templates > 0 {
            let templates = count(templates, "template");
            outcome.notes.push(format!(
                "`{}` has CRDs in {templates}; to compare those, render both sides first",
                release.name
            ));
        }
        outcome.notes.extend(notes.iter().cloned());
    }
    if outcome.failures.is_empty()
        && let Some(side) = side_named_by_mistake(old, new)
    {
        outcome.failures.push(Failure::new(format!(
            "there is no CRD in `{}`",
            side.release.name
        )));
    }
    outcome
}

/// With no old CRD there is nothing to compare. New files with no CRD in them mean that all were
/// removed, but a new side with no file at all is more likely a wrong path.
fn side_named_by_mistake<'s>(old: &'s Side, new: &'s Side) -> Option<&'s Side> {
    let is_new_empty = new.release.files.crds().is_empty();
    if old.release.files.crds().is_empty() && (is_new_empty || !old.may_be_empty) {
        return Some(old);
    }
    if new.release.files.own_files().next().is_none() && !new.may_be_empty {
        return Some(new);
    }
    None
}

fn check_resources(project: &Project, paths: &[PathBuf], pairs: &[CrdPair]) -> Outcome {
    let files = project.load_apart(paths);
    let changes = ChangesByKind::new(pairs);
    let units: Vec<_> = files
        .own_files()
        .map(|file| Unit::StoredResources {
            file,
            changes: &changes,
        })
        .collect();
    let mut outcome = files.loading_outcome();
    outcome.absorb(check_all(project, &units));
    if outcome.counts.resources + outcome.counts.errors == 0 && outcome.failures.is_empty() {
        outcome
            .notes
            .push("`--resources` names no resource of the old CRDs".to_owned());
    }
    outcome
}
