//! `lint`: CRDs and resources in files and folders.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::Old;
use super::go_paths::{note_on_conventions, with_crds_of_go};
use super::nothing_checked::fail_if_nothing_was_checked;
use crate::report;
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_base::wording::count;
use crdvet_check::builds::Build;
use crdvet_check::builds::helm::find_charts;
use crdvet_check::finding::{Outcome, Skip};
use crdvet_check::project::{KnownKinds, ProjectFile};
use crdvet_check::{Project, Unit, check_all};

#[derive(Default)]
pub struct LintRequest<'r> {
    pub paths: &'r [PathBuf],
    pub old: Old<'r>,
    /// Whether the rest of the working folder supplies CRDs, and resources for the CRDs among the
    /// paths.
    pub finds_crds: bool,
}

pub fn lint(mut project: Project, request: &LintRequest<'_>) -> Result<Outcome, Failure> {
    let paths = with_crds_of_go(&project, request.paths)?;
    if let Some(old_side) = request.old.open(&project, &paths)? {
        project.set_old_side(old_side);
    }
    let files = project.add_paths(&paths);
    let mut surrounding_files = Vec::new();
    // Most commits touch no Kubernetes object, and those need no walk of the repository.
    if request.finds_crds && files.iter().any(|file| file.may_hold_objects()) {
        surrounding_files = project.add_surrounding_files(PathBuf::from("."));
    }
    project.add_references(&project.settings().crds.clone());

    let mut units = select_loose_files(&project, &files, &[]);
    let mut changed_kinds = KnownKinds::default();
    if !surrounding_files.is_empty() {
        let changed_crds = files.iter().flat_map(|file| file.crds());
        changed_kinds.extend(changed_crds.map(|crd| (&*crd.group, &*crd.kind)));
    }
    if !changed_kinds.is_empty() {
        units.extend(surrounding_files.iter().map(|file| Unit::ResourcesOfKinds {
            file,
            kinds: &changed_kinds,
        }));
    }

    let mut outcome = project.loading_outcome();
    outcome.absorb(check_all(&project, &units));
    if outcome.failures.is_empty() {
        outcome
            .notes
            .extend(request.old.note(outcome.counts.updates));
    }
    if outcome.counts.curable > 0 {
        let faults = count(outcome.counts.curable, "fault");
        outcome.gaps.push(format!(
            "{faults} that an overlay may cure (`crdvet check` builds it)"
        ));
    }
    outcome.notes.extend(note_on_bundles(&files));
    outcome.notes.extend(note_on_catalogs(&outcome));
    if project.settings().explain_cost {
        outcome.sections.push(report::cost::section(&outcome.costs));
    }
    fail_if_nothing_was_checked(&project, request.paths, &mut outcome);
    let mut outcome = project.finish(outcome);
    note_on_conventions(&project, &mut outcome);
    Ok(outcome)
}

/// Returns the units of files that are applied as they are or as they are built, and not as a part of
/// a bundle or a catalog.
pub(super) fn select_loose_files<'f>(
    project: &Project,
    files: &'f [Arc<ProjectFile>],
    builds: &'f [Build],
) -> Vec<Unit<'f>> {
    let mut units = vec![Unit::CrdNames, Unit::GoTypes(files)];
    if !project.settings().policies.is_empty() {
        units.push(Unit::Policies);
    }
    let mut built_from = HashSet::new();
    for build in builds {
        units.push(Unit::Build(build));
        if let Some(output) = build.output() {
            units.extend([Unit::Crds(output), Unit::Objects(output)]);
            built_from.extend(&build.info.inputs);
        }
    }
    for file in files {
        if !built_from.is_empty() && built_from.contains(&source::absolute(&file.input.path)) {
            units.push(Unit::BuildSource(file));
        } else {
            units.extend([Unit::Crds(file), Unit::Objects(file)]);
        }
    }
    let charts = find_charts(&**project.source(), files);
    units.extend(charts.into_iter().map(Unit::Chart));
    units
}

fn note_on_bundles(files: &[Arc<ProjectFile>]) -> Option<String> {
    let bundles: BTreeSet<_> = files
        .iter()
        .filter_map(|file| file.input.role.bundle.as_deref())
        .collect();
    let first = source::display(bundles.first()?);
    if bundles.len() == 1 {
        return Some(format!(
            "`{first}` is an OLM bundle; `crdvet bundle validate {first}` checks the rest of it"
        ));
    }
    Some(format!(
        "{} are OLM bundles; `crdvet bundle validate` checks the rest of them",
        count(bundles.len(), "folder")
    ))
}

fn note_on_catalogs(outcome: &Outcome) -> Option<String> {
    let skipped = outcome
        .skipped
        .iter()
        .find(|skipped| skipped.why == Skip::Catalog)?;
    Some(format!(
        "`{}` is part of a file-based catalog; `crdvet catalog validate DIR` checks those",
        skipped.file
    ))
}
