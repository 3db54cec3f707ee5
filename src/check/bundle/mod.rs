//! `bundle validate`: a bundle in a folder or an image.

pub mod load;

use std::path::{Path, PathBuf};

use super::classify::is_meant_as_crd;
use super::judge::{check_crd, judge};
use crate::config::Settings;
use crate::document::File;
use crate::image::{self, Image, ImageError, PullOptions, Reference};
use crate::outcome::{Failure, Outcome};
use crate::{rules, source};

impl From<ImageError> for Failure {
    fn from(error: ImageError) -> Self {
        Self { message: error.message, help: error.help }
    }
}

pub fn validate_reference(reference: &str, options: &PullOptions, settings: &Settings) -> Outcome {
    match Reference::parse(reference).and_then(|reference| image::pull(&reference, options)) {
        Ok(image) => validate_image(&image, settings),
        Err(error) => Failure::from(error).into(),
    }
}

pub fn validate_image(image: &Image, settings: &Settings) -> Outcome {
    let manifests = image.files.iter().filter(|(name, _)| name.starts_with("manifests/"));
    let files: Vec<_> = manifests.map(|(name, bytes)| File::parse(name, bytes)).collect();
    Outcome { notes: image.notes.clone(), ..validate(&files, settings) }
}

pub fn validate_folder(folder: &Path, settings: &Settings) -> Outcome {
    let mut failures = Vec::new();
    let paths: [PathBuf; 1] = [folder.join("manifests")];
    let inputs = source::find(&paths, &mut failures);
    let files: Vec<_> = inputs
        .iter()
        .filter_map(|input| super::load(input).map_err(|failure| failures.push(failure)).ok())
        .collect();
    Outcome { failures, ..validate(&files, settings) }
}

fn validate(files: &[File], settings: &Settings) -> Outcome {
    let mut outcome = Outcome::default();
    for file in files {
        let crd = file.documents.first().filter(|document| is_meant_as_crd(&document.root));
        outcome.counts.crds += usize::from(crd.is_some());
        outcome.diagnostics.extend(judge(settings, true, &[file], |context, out| {
            file.errors.iter().for_each(|error| rules::document::report_syntax(file, error, out));
            crd.inspect(|document| check_crd(document, &document.root, context, out));
        }));
    }
    outcome.counts.files = files.len();
    outcome.counts.bundles = 1;
    super::finish(outcome, settings)
}
