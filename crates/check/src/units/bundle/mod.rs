//! Reads one bundle from a folder or an image, and runs all that applies to it.

mod copies;
mod external;
mod oldest_server;
mod rules;
mod submission;
mod upgrade;
mod validators;

use std::sync::{Mutex, PoisonError};

pub use copies::{check as check_sources, config_folder_of};
pub use submission::{SubmittedTo, check_config as check_operator_config, gap_for_pipeline};
pub use upgrade::PreviousRelease;
pub(super) use upgrade::assess_objects as assess_upgraded_objects;
pub use validators::BundleValidators;

use super::Unit;
use crate::bundle::Bundle;
use crate::finding::{Outcome, UnitSummary};
use crate::project::Project;
use crate::project::bundles::{self, BundleLocation};
use crate::rules::bundle::optional::olmv1::safety::OLMV1_CRD_UPGRADE;
use crate::rules::set::images;
use crate::set::Steps;
use crdvet_base::failure::Failure;
use crdvet_base::image::Image;
use rules::FaultlessCrds;

pub struct BundleUnit<'u> {
    pub source: BundleSource<'u>,
    pub validators: &'u BundleValidators,
    /// The release to check the upgrade from.
    pub previous: Option<PreviousRelease>,
    /// This is set if the bundle must also pass the tests of a repository's pipeline.
    pub submitted_to: Option<SubmittedTo>,
}

impl BundleUnit<'_> {
    fn folder(&self) -> Option<&std::path::Path> {
        match self.source {
            BundleSource::Only(BundleLocation::Folder(folder))
            | BundleSource::OneOfMany(BundleLocation::Folder(folder)) => Some(folder),
            _ => None,
        }
    }
}

pub enum BundleSource<'u> {
    /// The only bundle of the run.
    Only(&'u BundleLocation),
    /// One of several. An image's files are then named under the image, since all images have the
    /// same paths.
    OneOfMany(&'u BundleLocation),
    /// An image that the command has pulled itself.
    Pulled(&'u Image),
}

/// The bundle that a thread checked last, which is likely the release before the next one. Most of
/// their files are the same, and those are neither parsed nor checked again.
#[derive(Default)]
pub struct RecentBundle {
    bundle: Option<Bundle>,
    faultless_crds: FaultlessCrds,
}

pub fn check(project: &Project, unit: &BundleUnit<'_>, recent: &mut RecentBundle) -> Outcome {
    if unit.previous.is_none() {
        let upgrade_rules = crate::rules::bundle::upgrade::RULES.iter().copied();
        project
            .engine
            .mark_rules_not_run(upgrade_rules.chain([&OLMV1_CRD_UPGRADE]));
    }
    let (location, is_alone) = match unit.source {
        BundleSource::Only(location) => (location, true),
        BundleSource::OneOfMany(location) => (location, false),
        BundleSource::Pulled(image) => {
            return check_image(project, unit, "", "", image).unwrap_or_else(Outcome::from);
        }
    };
    let result = match location {
        BundleLocation::Folder(folder) => check_folder(project, unit, folder, recent),
        BundleLocation::Image(name) => pull_and_check(project, unit, name, is_alone),
    };
    let mut outcome = result.unwrap_or_else(Outcome::from);
    outcome.strict = project.settings().strict;
    outcome
        .bundles
        .push(UnitSummary::of(location.name(), &outcome));
    outcome
}

fn check_folder(
    project: &Project,
    unit: &BundleUnit<'_>,
    folder: &std::path::Path,
    recent: &mut RecentBundle,
) -> Result<Outcome, Failure> {
    let bundle = bundles::from_folder(&**project.source(), folder, recent.bundle.as_ref())?;
    let mut outcome = external::check(project, unit.validators, &bundle, |validator| {
        validator.run_on_folder(folder)
    });
    check_bundle(
        project,
        unit,
        &bundle,
        &mut recent.faultless_crds,
        &mut outcome,
    );
    recent.bundle = Some(bundle);
    Ok(outcome)
}

fn pull_and_check(
    project: &Project,
    unit: &BundleUnit<'_>,
    name: &str,
    is_alone: bool,
) -> Result<Outcome, Failure> {
    let prefix = match &project.settings().source_dir {
        Some(folder) => bundles::prefix_of(folder),
        None if is_alone => String::new(),
        None => format!("{name}/"),
    };
    let image = project.remote().pull_bundle(name, is_alone)?;
    check_image(project, unit, &prefix, name, &image)
}

fn check_image(
    project: &Project,
    unit: &BundleUnit<'_>,
    prefix: &str,
    name: &str,
    image: &Image,
) -> Result<Outcome, Failure> {
    let bundle = bundles::from_image(prefix, name, image)?;
    let mut outcome = external::check(project, unit.validators, &bundle, |validator| {
        validator.run_on_files(&image.files)
    });
    outcome.notes.extend(image.notes.iter().cloned());
    if project.settings().verbose && !name.is_empty() {
        outcome
            .notes
            .push(format!("`{name}` has the digest {}", image.digest));
    }
    check_bundle(
        project,
        unit,
        &bundle,
        &mut FaultlessCrds::default(),
        &mut outcome,
    );
    Ok(outcome)
}

fn check_bundle(
    project: &Project,
    unit: &BundleUnit<'_>,
    bundle: &Bundle,
    faultless: &mut FaultlessCrds,
    out: &mut Outcome,
) {
    let engine = &project.engine;
    let platforms = validators::fetch_platforms(project, bundle);
    let steps = Steps::default();
    let environment = &unit.validators.environment;
    let mut verdict = rules::assess(engine, bundle, environment, &platforms, &steps, faultless);
    if let Some(repository) = &unit.submitted_to {
        match submission::assess(project, repository, bundle, unit.folder(), environment, out) {
            Ok(of_pipeline) => verdict.absorb_second_opinion(of_pipeline),
            Err(failure) => out.failures.push(failure),
        }
    }
    rules::drop_repeated_removals(&mut verdict.entries);
    engine.report(verdict, out);
    if steps.are_used_up() {
        out.gaps.push(super::set::gap_for_too_large(&bundle.name));
    }
    if engine.runs(images::WITHDRAWN_IMAGE.id) {
        out.notes
            .extend(bundle.csv().and_then(images::note_on_past_release));
    }
    for file in bundle.files() {
        engine.mark_checked(file);
    }
    if let Some(previous) = &unit.previous {
        let checked = upgrade::check(project, bundle, unit.folder(), previous);
        out.absorb(checked.unwrap_or_else(Outcome::from));
    }
    if engine.settings.verbose {
        for object in bundle.objects() {
            out.notes.push(format!(
                "checked `{}` as {} `{}`",
                object.file.name,
                object.kind(),
                object.name()
            ));
        }
        out.notes.extend(unit.validators.note_on_choice());
    }
    out.counts.crds = bundle.crds().count();
    out.counts.bundles = 1;
}

/// Checks bundles so that each thread has one in memory at a time, and takes a few neighbours in a
/// row.
///
/// A parallel iterator would not do. A thread that waits for work inside one bundle would start on
/// others.
pub fn check_in_turns(
    units: &[&Unit<'_>],
    on_bundle_done: &(dyn Fn(usize) + Sync),
    check: impl Fn(&Unit<'_>, &mut RecentBundle) -> Outcome + Sync,
) -> Outcome {
    match units {
        [] => return Outcome::default(),
        [only] => return check(only, &mut RecentBundle::default()),
        _ => {}
    }
    // Neighbours have most in common, but each thread needs several turns for the work to come out
    // even.
    let bundles_per_turn = (units.len() / rayon::current_num_threads() / 8).clamp(1, 32);
    let turns = Mutex::new(units.chunks(bundles_per_turn).enumerate());
    let next_turn = || turns.lock().unwrap_or_else(PoisonError::into_inner).next();
    let done_by_thread = rayon::broadcast(|_| {
        let mut recent = RecentBundle::default();
        let mut done = Vec::new();
        while let Some((position, turn)) = next_turn() {
            let mut outcome = Outcome::default();
            for unit in turn {
                outcome.absorb(check(unit, &mut recent));
                on_bundle_done(units.len());
            }
            done.push((position, outcome));
        }
        done
    });
    let mut done: Vec<_> = done_by_thread.into_iter().flatten().collect();
    done.sort_by_key(|(position, _)| *position);
    Outcome::join(done.into_iter().map(|(_, outcome)| outcome).collect())
}
