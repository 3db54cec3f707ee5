//! `bundle validate`: bundles in folders and images.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::report;
use crdvet_base::failure::Failure;
use crdvet_base::image::Image;
use crdvet_base::remote::ExternalValidator;
use crdvet_check::finding::Outcome;
use crdvet_check::project::bundles::{self, BundleTarget};
use crdvet_check::submission::Repository;
use crdvet_check::units::{
    BundleSource, BundleUnit, BundleValidators, PreviousRelease, SubmittedTo,
    check_all_with_progress, gap_for_pipeline,
};
use crdvet_check::{Project, Unit, check};

#[derive(Default)]
pub struct BundleRequest {
    pub targets: Vec<BundleTarget>,
    /// The programs to run on each bundle.
    pub external: Vec<Arc<dyn ExternalValidator>>,
    /// The release that the bundle upgrades from.
    pub previous: Option<PathBuf>,
    /// The catalog that has the upgrade path from that release.
    pub catalog: Option<PathBuf>,
    /// A checkout of the repository that the bundles are to be submitted to.
    pub submit_to: Option<PathBuf>,
}

/// `on_bundle_done` is told after each of several bundles how many there are.
pub fn validate(
    project: Project,
    request: &BundleRequest,
    on_bundle_done: &(dyn Fn(usize) + Sync),
) -> Result<Outcome, Failure> {
    let mut outcome = Outcome::default();
    let locations = bundles::find(
        &**project.source(),
        &request.targets,
        project.settings(),
        &mut outcome,
    );
    for target in &request.targets {
        if let BundleTarget::Argument(path) = target {
            project.engine().mark_walked(std::slice::from_ref(path));
        }
    }
    if locations.len() > 1 {
        for (flag, value) in [
            ("--previous", &request.previous),
            ("--source-dir", &project.settings().source_dir),
        ] {
            if value.is_some() {
                return Err(Failure::new(format!(
                    "`{flag}` is for one bundle, and there are {}",
                    locations.len()
                ))
                .help("name only the bundle that it is meant for"));
            }
        }
    }
    let validators = BundleValidators::new(&project, request.external.clone())?;
    outcome.notes.extend(validators.notes.iter().cloned());

    let mut submitted_to = None;
    if let Some(checkout) = &request.submit_to {
        let repository = open_checkout(&project, checkout)?;
        outcome.gaps.push(gap_for_pipeline(&repository));
        submitted_to = Some(SubmittedTo::Checkout(Arc::new(repository)));
    }

    let mut units = Vec::new();
    for location in &locations {
        let source = if locations.len() == 1 {
            BundleSource::Only(location)
        } else {
            BundleSource::OneOfMany(location)
        };
        let previous = request.previous.as_ref().map(|path| PreviousRelease {
            source: project.source().clone(),
            path: path.clone(),
            catalog: request.catalog.clone(),
            is_named: true,
        });
        units.push(Unit::Bundle(BundleUnit {
            source,
            validators: &validators,
            previous,
            submitted_to: submitted_to.clone(),
        }));
    }
    outcome.absorb(check_all_with_progress(&project, &units, on_bundle_done));
    outcome
        .sections
        .push(report::verdicts::of_bundles(&outcome.bundles));
    Ok(project.finish(outcome))
}

fn open_checkout(project: &Project, checkout: &Path) -> Result<Repository, Failure> {
    let source = &**project.source();
    Repository::at(source, checkout).ok_or_else(|| {
        Failure::new(format!(
            "`--submit-to`: `{}` needs `operators/`, and a `config.yaml` with an `organization`",
            source.name(checkout)
        ))
        .help("name the root of a checkout of community-operators-prod or certified-operators")
    })
}

/// Checks an image that `unpack` has pulled.
pub fn validate_image(project: &Project, image: &Image) -> Outcome {
    let outcome = match BundleValidators::new(project, Vec::new()) {
        Ok(validators) => {
            let unit = BundleUnit {
                source: BundleSource::Pulled(image),
                validators: &validators,
                previous: None,
                submitted_to: None,
            };
            check(project, &Unit::Bundle(unit))
        }
        Err(failure) => failure.into(),
    };
    project.finish(outcome)
}
