//! `check`: all that a repository holds, with no flag and no configuration.

mod changes;
mod contents;

use std::path::PathBuf;

use super::Old;
use super::lint::select_loose_files;
use super::nothing_checked::fail_if_nothing_was_checked;
use super::old_side::open_revision;
use crate::report;
use changes::Changes;
use contents::Contents;
use crdvet_base::failure::Failure;
use crdvet_base::wording::count;
use crdvet_check::finding::{Outcome, Skip};
use crdvet_check::units::{
    BundleSource, BundleUnit, BundleValidators, CatalogLocation, CatalogUpgrades, TestRun,
    check_all_with_progress,
};
use crdvet_check::{Project, Unit, rules};

#[derive(Default)]
pub struct CheckRequest<'r> {
    pub paths: &'r [PathBuf],
    /// The git revision to compare with.
    pub against: Option<&'r str>,
    /// Files with the objects that a cluster holds. They take the place of the revision's for
    /// updates.
    pub old: &'r [PathBuf],
    /// The folders with the bundles that the catalogs list.
    pub bundles: &'r [PathBuf],
}

/// `on_bundle_done` is told after each of several bundles how many there are.
pub fn check(
    mut project: Project,
    request: &CheckRequest<'_>,
    on_bundle_done: &(dyn Fn(usize) + Sync),
) -> Result<Outcome, Failure> {
    let revision = request
        .against
        .map(|name| open_revision(name, request.paths))
        .transpose()?;
    let contents = Contents::load(&mut project, request.paths);
    let changes = revision.map(|revision| Changes::load(&mut project, revision, &contents));
    if !request.old.is_empty()
        && let Some(old_side) = Old::Paths(request.old).open(&project, request.paths)?
    {
        project.set_old_side(old_side);
    }
    let validators = BundleValidators::new(&project, Vec::new())?;
    let upgrades = CatalogUpgrades::new(&project, request.bundles)?;
    let tests = TestRun::default();

    let mut units = select_loose_files(&project, &contents.loose_files);
    for location in &contents.bundles {
        let previous = changes
            .as_ref()
            .and_then(|changes| changes.previous_release(&project, location));
        units.push(Unit::Bundle(BundleUnit {
            source: BundleSource::OneOfMany(location),
            validators: &validators,
            previous,
        }));
    }
    for root in &contents.catalogs {
        units.push(Unit::Catalog {
            location: CatalogLocation::Path(root.clone()),
            upgrades: &upgrades,
        });
    }
    // With the rule turned off no test could fail, so none is counted as passed.
    let runs_tests = project.engine().runs(rules::suite::TEST_FAILED.id);
    if runs_tests {
        units.extend(
            contents
                .suites
                .iter()
                .map(|file| Unit::Suites { file, run: &tests }),
        );
    }

    let mut outcome = project.loading_outcome();
    outcome.notes.extend(validators.notes.iter().cloned());
    outcome.absorb(check_all_with_progress(&project, &units, on_bundle_done));
    if let Some(changes) = &changes {
        outcome.absorb(changes.check_crds(&project));
    }

    add_gaps(request, &mut outcome);
    if !runs_tests && !contents.suites.is_empty() {
        let files = count(contents.suites.len(), "file");
        outcome.gaps.push(format!(
            "the tests in {files}, since the rule `test-failed` is turned off"
        ));
    }
    if outcome.tests.is_none() {
        fail_if_nothing_was_checked(&project, request.paths, &mut outcome);
    }
    let mut outcome = project.finish(outcome);
    add_sections(&mut outcome, changes.is_some());
    Ok(outcome)
}

/// Adds the gaps that only this command can close. The report adds those that all commands have.
fn add_gaps(request: &CheckRequest<'_>, outcome: &mut Outcome) {
    if request.against.is_none() && outcome.counts.crds + outcome.counts.bundles > 0 {
        outcome
            .gaps
            .push("what changed since the last release (`--against REV`)".to_owned());
    }
    let skipped = |why| {
        outcome
            .skipped
            .iter()
            .filter(|skipped| skipped.why == why)
            .count()
    };
    let fragments = skipped(Skip::Fragment);
    let templates = skipped(Skip::Template);
    if fragments > 0 {
        outcome.gaps.push(format!(
            "{} (`kustomize build DIR | crdvet check -`)",
            count(fragments, "Kustomize fragment")
        ));
    }
    if templates > 0 {
        outcome.gaps.push(format!(
            "{} (`helm template CHART | crdvet check -`)",
            count(templates, "template")
        ));
    }
}

/// The JSON of each section is that of the command which has it alone. The text is left out where
/// all is well, so that the summary stays short.
fn add_sections(outcome: &mut Outcome, has_compared: bool) {
    let mut bundles = report::verdicts::of_bundles(&outcome.bundles);
    let mut catalogs = report::verdicts::of_catalogs(&outcome.catalogs);
    bundles.text.clear();
    catalogs.text.clear();
    outcome.sections.extend([bundles, catalogs]);
    if has_compared {
        let mut crds = report::diff::section(&outcome.crd_changes, &outcome.diagnostics);
        crds.text = report::diff::changes_only(&outcome.crd_changes, &outcome.diagnostics);
        outcome.sections.push(crds);
    }
}
