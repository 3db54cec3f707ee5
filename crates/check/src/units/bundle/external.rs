//! `--alpha-select-external`: runs other people's validators as `operator-sdk` does, and reports
//! what they print.

use super::BundleValidators;
use crate::bundle::fields::{field, items, text};
use crate::bundle::{Bundle, MANIFESTS};
use crate::finding::{At, Findings, Outcome, Severity};
use crate::project::Project;
use crate::rules::bundle::optional::EXTERNAL_VALIDATOR;
use crdvet_base::failure::Failure;
use crdvet_base::remote::ExternalValidator;
use crdvet_yaml::{File, Node};

/// `run` starts one validator on the bundle, and returns what it printed.
pub fn check(
    project: &Project,
    validators: &BundleValidators,
    bundle: &Bundle,
    run: impl Fn(&dyn ExternalValidator) -> Result<Vec<u8>, Failure>,
) -> Outcome {
    let mut outcome = Outcome::default();
    if !project.engine.runs(EXTERNAL_VALIDATOR.id) {
        return outcome;
    }
    for validator in &validators.external {
        let printed = match run(&**validator) {
            Ok(bytes) => File::parse("", bytes),
            Err(failure) => {
                outcome.failures.push(failure);
                continue;
            }
        };
        match printed.documents.first() {
            Some(result) if is_result(&result.root) => {
                project.report(&mut outcome, |out| {
                    report(&result.root, &validator.name(), bundle, out)
                });
            }
            _ => outcome
                .failures
                .push(validator.failure("printed no result")),
        }
    }
    outcome
}

/// Whether the document has only the fields of operator-sdk's `ManifestResult`, which Go reads in
/// any letter case.
fn is_result(root: &Node) -> bool {
    root.as_map().is_some()
        && root
            .entries()
            .iter()
            .all(|entry| match &*entry.key.to_lowercase() {
                "errors" | "warnings" => entry.value.is_null() || entry.value.as_list().is_some(),
                key => key == "name",
            })
}

fn report(result: &Node, validator_name: &str, bundle: &Bundle, out: &mut Findings) {
    // A validator names no file, so its findings go to the CSV.
    let file = match bundle.csv() {
        Some(csv) => csv.object.file.name.clone(),
        None => bundle.path(MANIFESTS),
    };
    for (key, severity) in [("errors", Severity::Error), ("warnings", Severity::Warning)] {
        for entry in items(result, key) {
            out.add(&EXTERNAL_VALIDATOR, At::file(&file), message_of(entry))
                .severity(severity)
                .note(format!("reported by `{validator_name}`"));
        }
    }
}

fn message_of(entry: &Node) -> String {
    let bad_value = field(entry, "badValue")
        .map(Node::unquoted)
        .unwrap_or_default();
    let mut parts = vec![text(entry, "field"), &bad_value, text(entry, "detail")];
    parts.retain(|part| !part.is_empty());
    if parts.is_empty() {
        return "a fault with no detail".to_owned();
    }
    parts.join(": ")
}
