//! The things that are judged at once, and the one function that checks any of them.
//!
//! A command only selects units. So the same input gets the same finding from each command that
//! covers it.

mod build;
mod bundle;
mod catalog;
mod change;
mod cost;
mod crd;
mod go;
mod names;
mod objects;
mod policies;
mod set;
mod stored;
mod tests;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

pub use bundle::{
    BundleSource, BundleUnit, BundleValidators, PreviousRelease, SubmittedTo, config_folder_of,
    gap_for_pipeline,
};
pub use catalog::{CatalogLocation, CatalogUpgrades};
pub use cost::measure_costs;
pub use stored::ChangesByKind;
pub use tests::{Expected, TestRun};

use crate::builds::Build;
use crate::finding::{Families, Outcome};
use crate::project::suites::SuiteFile;
use crate::project::{CrdPair, KnownKinds, Project, ProjectFile, Release};
use crate::rules;
use crate::submission::Repository;

pub enum Unit<'u> {
    /// The CRDs in a file.
    Crds(&'u ProjectFile),
    /// The Go types that the CRDs in these files are generated from.
    GoTypes(&'u [Arc<ProjectFile>]),
    /// The names that all the project's CRDs claim.
    CrdNames,
    /// The policies of `--policies` themselves. The units of objects and tests apply them.
    Policies,
    /// The sizes and the values of the Helm chart in this folder.
    Chart(PathBuf),
    /// Whether a kustomization or a chart builds. Its output is a file like any other.
    Build(&'u Build),
    /// A file that is judged only by what was built from it.
    BuildSource(&'u ProjectFile),
    /// A write of each object in a file that is not a CRD. It is an update if the project has the
    /// old object. If built-in kinds are checked, the objects are then compared as one set.
    Objects(&'u ProjectFile),
    /// The same for only the resources of some kinds. The rest of the file is not even counted as
    /// skipped.
    ResourcesOfKinds {
        file: &'u ProjectFile,
        kinds: &'u KnownKinds,
    },
    /// Whether a file parses, in a run that checks none of its objects but CRDs.
    Syntax(&'u ProjectFile),

    /// Whether the CRDs in a file on one side of a comparison can be read.
    ComparedFile(&'u ProjectFile),
    /// What became of one CRD between two releases.
    CrdChange {
        pair: &'u CrdPair,
        new_release: &'u Release,
    },
    /// Whether the existing resources in a file survive those changes.
    StoredResources {
        file: &'u ProjectFile,
        changes: &'u ChangesByKind,
    },

    /// A bundle, and the upgrade to it if the release before is known.
    Bundle(BundleUnit<'u>),
    /// Whether a bundle is as fresh as the `config/` that it is generated from.
    BundleSources {
        bundle: &'u Path,
        config: PathBuf,
        /// The run's files that are in no bundle.
        files: &'u [Arc<ProjectFile>],
    },
    /// The `ci.yaml` in an operator's folder, in a repository that operators are submitted to.
    OperatorConfig {
        folder: &'u Path,
        repository: &'u Repository,
    },
    /// A file-based catalog, and each upgrade in it whose bundles can be had. It may also be a
    /// template that a catalog is rendered from.
    Catalog {
        location: CatalogLocation,
        upgrades: &'u CatalogUpgrades,
        /// This is set if the catalog must also pass the tests of the repository's pipeline.
        submitted_to: Option<&'u Repository>,
    },

    /// Whether a file that may hold the CRDs under test parses.
    TestedFile(&'u ProjectFile),
    /// The test suites in a file.
    Suites {
        file: &'u SuiteFile,
        run: &'u TestRun,
    },
    /// A file of resources that must be accepted, or must be rejected.
    Sample {
        file: &'u ProjectFile,
        expected: Expected,
        run: &'u TestRun,
    },
    /// The CEL rules that none of the run's tests made fail.
    Coverage {
        run: &'u TestRun,
        fail_under: Option<f64>,
    },
}

/// When [`check_all`] runs a unit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// These units scan the files, and look at each CRD while the scan has its tree.
    Scan,
    Bundles,
    Catalogs,
    /// These may need the index of all CRDs.
    Rest,
    /// These sum up what the others did.
    Last,
}

impl Unit<'_> {
    fn stage(&self) -> Stage {
        match self {
            Self::Crds(_) | Self::ComparedFile(_) | Self::Chart(_) => Stage::Scan,
            Self::Bundle(_) => Stage::Bundles,
            Self::Catalog { .. } => Stage::Catalogs,
            Self::Coverage { .. } => Stage::Last,
            _ => Stage::Rest,
        }
    }

    /// Returns the rules that the unit can report, beside those about a file as such.
    fn families(&self) -> Vec<Families> {
        use rules::{
            apply, build, builtin, bundle, catalog, cel, crd, diff, go, policy, resource, set,
            submission, suite, template, together,
        };
        match self {
            Self::Crds(_) => vec![crd::FAMILIES, cel::FAMILIES, apply::FAMILIES],
            Self::GoTypes(_) => vec![go::FAMILIES],
            Self::CrdNames => vec![together::FAMILIES],
            Self::Chart(_) => vec![apply::FAMILIES, build::FAMILIES],
            Self::Build(_) | Self::BuildSource(_) => vec![build::FAMILIES],
            Self::Objects(_) => vec![
                resource::FAMILIES,
                builtin::FAMILIES,
                policy::fields::FAMILIES,
                apply::FAMILIES,
            ],
            Self::Policies => vec![policy::OF_WRITES],
            Self::ResourcesOfKinds { .. } | Self::Syntax(_) => Vec::new(),
            Self::ComparedFile(_) | Self::CrdChange { .. } | Self::StoredResources { .. } => {
                vec![diff::FAMILIES]
            }
            Self::Bundle(unit) => {
                let mut families = vec![
                    crd::FAMILIES,
                    cel::FAMILIES,
                    builtin::FAMILIES,
                    together::FAMILIES,
                    set::FAMILIES,
                    bundle::FAMILIES,
                ];
                if unit.previous.is_some() {
                    families.push(diff::FAMILIES);
                }
                if unit.submitted_to.is_some() {
                    families.push(submission::FAMILIES);
                }
                families
            }
            // Only one of the submission rules runs, so ignores of the others are not unused.
            Self::OperatorConfig { .. } => Vec::new(),
            Self::BundleSources { .. } => vec![set::copies::FAMILIES],
            Self::Catalog { .. } => vec![catalog::FAMILIES, template::FAMILIES, diff::FAMILIES],
            Self::TestedFile(_)
            | Self::Suites { .. }
            | Self::Sample { .. }
            | Self::Coverage { .. } => vec![suite::FAMILIES],
        }
    }
}

/// Checks one unit. Pass the joined outcomes of a run to [`Project::finish`].
pub fn check(project: &Project, unit: &Unit<'_>) -> Outcome {
    check_after(project, unit, &mut bundle::RecentBundle::default())
}

/// `recent` is the bundle that this thread checked last, with which the next one may share files.
fn check_after(project: &Project, unit: &Unit<'_>, recent: &mut bundle::RecentBundle) -> Outcome {
    project.engine.mark_families_run(&unit.families());
    let result = match unit {
        Unit::Policies => Ok(policies::check(project)),
        Unit::Crds(file) => Ok(crd::check_file(project, file)),
        Unit::GoTypes(files) => go::check(project, files),
        Unit::CrdNames => names::check(project),
        Unit::Chart(folder) => Ok(build::check_chart(project, folder)),
        Unit::Build(one) => Ok(build::check(project, one)),
        Unit::BuildSource(file) => build::check_source(project, file),
        Unit::Objects(file) => objects::check_all_kinds(project, file),
        Unit::ResourcesOfKinds { file, kinds } => objects::check_some_kinds(project, file, kinds),
        Unit::Syntax(file) => Ok(objects::check_syntax(project, file)),
        Unit::ComparedFile(file) => Ok(change::check_compared_file(project, file)),
        Unit::CrdChange { pair, new_release } => change::check(project, pair, new_release),
        Unit::StoredResources { file, changes } => Ok(stored::check(project, file, changes)),
        Unit::Bundle(unit) => Ok(bundle::check(project, unit, recent)),
        Unit::BundleSources {
            bundle,
            config,
            files,
        } => bundle::check_sources(project, bundle, config, files),
        Unit::OperatorConfig { folder, repository } => {
            bundle::check_operator_config(project, repository, folder)
        }
        Unit::Catalog {
            location,
            upgrades,
            submitted_to,
        } => catalog::check(project, location, upgrades, *submitted_to),
        Unit::TestedFile(file) => Ok(tests::check_tested_file(project, file)),
        Unit::Suites { file, run } => tests::suites::check(project, file, run),
        Unit::Sample {
            file,
            expected,
            run,
        } => tests::samples::check(project, file, *expected, run),
        Unit::Coverage { run, fail_under } => tests::coverage::measure(project, run, *fail_under),
    };
    result.unwrap_or_else(Outcome::from)
}

/// Checks the units on all cores. The outcome does not depend on the number of threads.
pub fn check_all(project: &Project, units: &[Unit<'_>]) -> Outcome {
    check_all_with_progress(project, units, &|_| {})
}

/// As [`check_all`]. If there are several bundles, `on_bundle_done` is told after each how many
/// there are in all.
pub fn check_all_with_progress(
    project: &Project,
    units: &[Unit<'_>],
    on_bundle_done: &(dyn Fn(usize) + Sync),
) -> Outcome {
    let in_stage =
        |stage| -> Vec<_> { units.iter().filter(|unit| unit.stage() == stage).collect() };
    let mut outcome = check_in_parallel(project, &in_stage(Stage::Scan));
    outcome.absorb(bundle::check_in_turns(
        &in_stage(Stage::Bundles),
        on_bundle_done,
        |unit, recent| check_after(project, unit, recent),
    ));
    // Catalogs are checked one at a time, so that memory is that of the largest.
    for unit in in_stage(Stage::Catalogs) {
        outcome.absorb(check(project, unit));
    }

    let rest = in_stage(Stage::Rest);
    // What these units share is built here, or else each thread would start to build it.
    if !rest.is_empty() {
        project.crds();
    }
    if rest
        .iter()
        .any(|unit| matches!(unit, Unit::Objects(_) | Unit::ResourcesOfKinds { .. }))
    {
        outcome.failures.extend(project.lookup_failure());
    }
    outcome.absorb(check_in_parallel(project, &rest));
    outcome.absorb(check_in_parallel(project, &in_stage(Stage::Last)));
    outcome
}

fn check_in_parallel(project: &Project, units: &[&Unit<'_>]) -> Outcome {
    // One unit may take a thousand times as long as the next, so each is a task of its own.
    let outcomes = units
        .par_iter()
        .with_max_len(1)
        .map(|unit| check(project, unit));
    // Outcomes are joined as they come, in order, since a list of one for each file would take more
    // memory than the files.
    outcomes.reduce(Outcome::default, |mut earlier, later| {
        earlier.absorb(later);
        earlier
    })
}
