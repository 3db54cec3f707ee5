//! `--alpha-select-external`: other people's validators, run as `operator-sdk` runs them.

use std::path::Path;
use std::sync::Arc;

use crate::bundle::fields::{field, items, text};
use crate::bundle::{Bundle, MANIFESTS};
use crate::engine::{Engine, Verdict};
use crate::finding::{At, Findings, Outcome, Severity};
use crate::rules::bundle::optional::EXTERNAL_VALIDATOR;
use crdvet_base::failure::Failure;
use crdvet_base::image::Image;
use crdvet_base::remote::ExternalValidator;
use crdvet_yaml::{File, Node};

pub type External = Arc<dyn ExternalValidator>;

pub fn on_folder(
    validators: &[External],
    folder: &Path,
    bundle: &Bundle,
    engine: &Engine<'_>,
) -> Outcome {
    let mut outcome = Outcome::default();
    for validator in validators
        .iter()
        .filter(|_| engine.runs(EXTERNAL_VALIDATOR.id))
    {
        match run(validator, validator.run_on_folder(folder), bundle, engine) {
            Ok(found) => engine.report(found, &mut outcome),
            Err(failure) => outcome.failures.push(failure),
        }
    }
    outcome
}

pub fn on_image(
    validators: &[External],
    image: &Image,
    bundle: &Bundle,
    engine: &Engine<'_>,
) -> Outcome {
    let mut outcome = Outcome::default();
    for validator in validators
        .iter()
        .filter(|_| engine.runs(EXTERNAL_VALIDATOR.id))
    {
        match run(
            validator,
            validator.run_on_files(&image.files),
            bundle,
            engine,
        ) {
            Ok(found) => engine.report(found, &mut outcome),
            Err(failure) => outcome.failures.push(failure),
        }
    }
    outcome
}

fn run(
    validator: &External,
    output: Result<Vec<u8>, Failure>,
    bundle: &Bundle,
    engine: &Engine<'_>,
) -> Result<Verdict, Failure> {
    let printed = File::parse("", output?);
    let is_known = |(key, value): (&str, &Node)| match &*key.to_lowercase() {
        "errors" | "warnings" => value.is_null() || value.as_list().is_some(),
        key => key == "name",
    };
    let is_result = |it: &&Node| {
        it.as_map().is_some() && it.entries().iter().all(|it| is_known((&it.key, &it.value)))
    };
    let result = printed
        .documents
        .first()
        .map(|document| &document.root)
        .filter(is_result)
        .ok_or_else(|| validator.failure("printed no result"))?;
    let whole = bundle
        .csv()
        .map_or(bundle.path(MANIFESTS), |csv| csv.object.file.name.clone());
    let report = |findings: &mut Findings| {
        for (key, severity) in [("errors", Severity::Error), ("warnings", Severity::Warning)] {
            for entry in items(result, key) {
                let value = field(entry, "badValue")
                    .map(Node::unquoted)
                    .unwrap_or_default();
                let parts = [text(entry, "field"), &value, text(entry, "detail")]
                    .into_iter()
                    .filter(|it| !it.is_empty());
                let message = Some(parts.collect::<Vec<_>>().join(": "))
                    .filter(|message| !message.is_empty());
                findings
                    .add(
                        &EXTERNAL_VALIDATOR,
                        At::file(&whole),
                        message.unwrap_or("a fault with no detail".to_owned()),
                    )
                    .severity(severity)
                    .note(format!("reported by `{}`", validator.name()));
            }
        }
    };
    Ok(engine.assess_once(&[], report))
}
