//! `bundle validate`: bundles in folders and images.

use std::path::PathBuf;
use std::sync::Arc;

use crate::report;
use crdvet_base::failure::Failure;
use crdvet_base::image::Image;
use crdvet_base::remote::ExternalValidator;
use crdvet_check::finding::Outcome;
use crdvet_check::project::bundles::{self, BundleTarget};
use crdvet_check::units::{
    BundleSource, BundleUnit, BundleValidators, PreviousRelease, check_all_with_progress,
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
        }));
    }
    outcome.absorb(check_all_with_progress(&project, &units, on_bundle_done));
    outcome
        .sections
        .push(report::verdicts::of_bundles(&outcome.bundles));
    Ok(project.finish(outcome))
}

/// Checks an image that `unpack` has pulled.
pub fn validate_image(project: &Project, image: &Image) -> Outcome {
    let outcome = match BundleValidators::new(project, Vec::new()) {
        Ok(validators) => {
            let unit = BundleUnit {
                source: BundleSource::Pulled(image),
                validators: &validators,
                previous: None,
            };
            check(project, &Unit::Bundle(unit))
        }
        Err(failure) => failure.into(),
    };
    project.finish(outcome)
}
