//! `check`: all that a repository holds, with no flag and no configuration.

mod changes;
mod contents;
mod submitted;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Old;
use super::go_paths::{note_on_conventions, with_crds_of_go};
use super::lint::select_loose_files;
use super::nothing_checked::fail_if_nothing_was_checked;
use super::old_side::open_revision;
use crate::report;
use changes::Changes;
use contents::Contents;
use crdvet_base::build::{Builder, Tool};
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_base::wording::count;
use crdvet_check::finding::{BuildStatus, Outcome, Skip, Skipped};
use crdvet_check::project::bundles::BundleLocation;
use crdvet_check::units::{
    BundleSource, BundleUnit, BundleValidators, CatalogLocation, CatalogUpgrades, SubmittedTo,
    TestRun, check_all_with_progress, config_folder_of,
};
use crdvet_check::{Project, Unit, rules};
use submitted::{Submitted, narrow_to_changes};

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
    /// Whether to pull the images of catalog templates that nothing else tells of.
    pub pulls: bool,
    /// What builds kustomizations and charts, if the run is to build them.
    pub builder: Option<&'r dyn Builder>,
}

/// `on_bundle_done` is told after each of several bundles how many there are.
pub fn check(
    mut project: Project,
    request: &CheckRequest<'_>,
    on_bundle_done: &(dyn Fn(usize) + Sync),
) -> Result<Outcome, Failure> {
    let mut paths = with_crds_of_go(&project, request.paths)?;
    let mut revision = None;
    if let Some(name) = request.against
        && !paths.is_empty()
    {
        paths = narrow_to_changes(&**project.source(), &paths, name)?;
        if paths.is_empty() {
            let note = format!("no bundle, template, catalog or `ci.yaml` differs from `{name}`");
            return Ok(project.finish(Outcome {
                notes: vec![note],
                ..Outcome::default()
            }));
        }
        revision = Some(open_revision(name, &paths)?);
    }
    let paths = &paths;
    let submitted = Submitted::find(&**project.source(), paths);
    let contents = Contents::load(&mut project, paths);
    let changes = revision.map(|revision| Changes::load(&mut project, revision, &contents));
    if !request.old.is_empty()
        && let Some(old_side) = Old::Paths(request.old).open(&project, request.paths)?
    {
        project.set_old_side(old_side);
    }
    let mut builds = Vec::new();
    if let Some(builder) = request.builder {
        let compared = changes.as_ref().filter(|_| request.old.is_empty());
        let revision_of = |folder: &Path| compared?.revision_for(folder);
        builds = project.add_builds(paths, &contents.loose_files, builder, &revision_of)?;
    }
    let validators = BundleValidators::new(&project, Vec::new())?;
    let upgrades = CatalogUpgrades::new(&project, request.bundles, request.pulls)?;
    let tests = TestRun::default();

    let mut units = select_loose_files(&project, &contents.loose_files, &builds);
    for location in &contents.bundles {
        let previous = changes
            .as_ref()
            .and_then(|changes| changes.previous_release(&project, location));
        let repository = match location {
            BundleLocation::Folder(folder) => submitted.repository_of_bundle(folder),
            BundleLocation::Image(_) => None,
        };
        units.push(Unit::Bundle(BundleUnit {
            source: BundleSource::OneOfMany(location),
            validators: &validators,
            previous,
            submitted_to: repository.cloned().map(SubmittedTo::OwnRepository),
        }));
        if let BundleLocation::Folder(bundle) = location
            && let Some(config) = config_folder_of(&project, bundle)
        {
            let files = &contents.loose_files;
            units.push(Unit::BundleSources {
                bundle,
                config,
                files,
            });
        }
    }
    for root in &contents.catalogs {
        units.push(Unit::Catalog {
            location: CatalogLocation::Path(root.clone()),
            upgrades: &upgrades,
            submitted_to: submitted.repository_of_catalog(root),
        });
    }
    for (folder, repository) in &submitted.operators {
        units.push(Unit::OperatorConfig { folder, repository });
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
    outcome.gaps.extend(submitted.gaps());
    if !runs_tests && !contents.suites.is_empty() {
        let files = count(contents.suites.len(), "file");
        outcome.gaps.push(format!(
            "the tests in {files}, since the rule `test-failed` is turned off"
        ));
    }
    if outcome.tests.is_none() && outcome.builds.is_empty() && submitted.operators.is_empty() {
        fail_if_nothing_was_checked(&project, request.paths, &mut outcome);
    }
    let mut outcome = project.finish(outcome);
    note_on_conventions(&project, &mut outcome);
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
    outcome.gaps.extend(report::builds::gaps(&outcome.builds));
    if outcome.counts.curable > 0 {
        let faults = count(outcome.counts.curable, "fault");
        outcome.gaps.push(format!(
            "{faults} that may be cured by an overlay which was not built, such as one of Flux"
        ));
    }
    // The templates of a chart that was not built are a part of that gap.
    let mut built_charts = HashSet::new();
    for build in &outcome.builds {
        if build.tool == Tool::Helm && matches!(build.status, BuildStatus::Built) {
            built_charts.insert(source::absolute(build.path.as_ref()));
        }
    }
    let is_idle_template = |skipped: &&Skipped| {
        let path = source::absolute(Path::new(&*skipped.file));
        skipped.why == Skip::Template && path.ancestors().any(|above| built_charts.contains(above))
    };
    let templates = outcome.skipped.iter().filter(is_idle_template).count();
    if templates > 0 {
        outcome.gaps.push(format!(
            "{} that the charts' values turn off (name other values under `[[build]]` in crdvet.toml)",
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
    let builds = report::builds::section(&outcome.builds, outcome.verbose);
    outcome.sections.extend([builds, bundles, catalogs]);
    if has_compared {
        let mut crds = report::diff::section(&outcome.crd_changes, &outcome.diagnostics);
        crds.text = report::diff::changes_only(&outcome.crd_changes, &outcome.diagnostics);
        outcome.sections.push(crds);
    }
}
