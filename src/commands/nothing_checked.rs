//! Says why a run checked nothing. Such a run never passes, since a wrong path would otherwise go
//! unseen.

use std::path::PathBuf;

use super::describe_paths;
use crdvet_base::failure::Failure;
use crdvet_base::wording::code;
use crdvet_check::Project;
use crdvet_check::finding::{Outcome, Skip, Skipped};

/// Adds a failure to the outcome if it has no verdict on anything.
pub fn fail_if_nothing_was_checked(project: &Project, paths: &[PathBuf], outcome: &mut Outcome) {
    let counts = &outcome.counts;
    let subjects =
        counts.crds + counts.resources + counts.patches + counts.bundles + counts.catalogs;
    let findings = counts.errors + counts.ignored + counts.baselined;
    // A hook is given whatever changed, which often has nothing to do with Kubernetes.
    if subjects + findings == 0 && outcome.failures.is_empty() && !project.settings().skip_unrelated
    {
        outcome
            .failures
            .push(explain(project, &describe_paths(project, paths), outcome));
    }
}

fn first_skipped(outcome: &Outcome, why: Skip) -> Option<&Skipped> {
    outcome.skipped.iter().find(|skipped| skipped.why == why)
}

fn explain(project: &Project, place: &str, outcome: &Outcome) -> Failure {
    let has_skipped = |why| first_skipped(outcome, why).is_some();
    let files: Vec<_> = project.files().own_files().collect();
    if files.is_empty() && (has_skipped(Skip::Excluded) || has_skipped(Skip::Fixture)) {
        return Failure::new(format!("every file in {place} is excluded or a fixture"))
            .help("name a file to check it all the same");
    }
    if files.is_empty() {
        return Failure::new(format!("there is no YAML or JSON file in {place}"));
    }
    if let [only] = &files[..]
        && !only.input.role.is_walked
        && has_skipped(Skip::OtherFile)
    {
        return Failure::new(format!("{place} is empty"));
    }
    if let Some(resource) = first_skipped(outcome, Skip::NoCrd) {
        return explain_missing_crd(project, place, resource);
    }
    if has_skipped(Skip::Encrypted) {
        return Failure::new(format!(
            "sops encrypted the `apiVersion` or `kind` of what is in {place}"
        ))
        .help("encrypt only the secret fields, with sops' `--encrypted-regex`");
    }
    if has_skipped(Skip::Fragment) {
        return Failure::new(format!("there are only fragments of CRDs in {place}"))
            .help("`crdvet check` builds the whole, and checks that");
    }

    if project
        .files()
        .own_files()
        .any(|file| file.input.role.chart.is_some())
        && has_skipped(Skip::Template)
    {
        return Failure::new(format!("there are only a chart's templates in {place}"))
            .help("`crdvet check` renders and checks them");
    }

    let has_objects = outcome
        .skipped
        .iter()
        .any(|skipped| !skipped.kind.is_empty() && !skipped.api_version.is_empty());
    let failure = if !project.files().has_references() {
        Failure::new(format!("there is no CRD in {place}"))
    } else if has_objects {
        Failure::new(format!(
            "there is no custom resource in {place}, only objects of other kinds"
        ))
    } else {
        Failure::new(format!("there is no CRD or custom resource in {place}"))
            .help("a resource needs `apiVersion` and `kind`")
    };
    if outcome.counts.unchecked_builtins > 0 {
        return failure.help("`--builtin` checks built-in kinds");
    }
    failure
}

fn explain_missing_crd(project: &Project, place: &str, resource: &Skipped) -> Failure {
    let kind = code(&resource.kind);
    if !project.settings().schema_locations.is_empty() {
        return Failure::new(format!(
            "no CRD or schema location has {kind} in {}",
            code(&resource.api_version)
        ))
        .help("check the resource's `kind` and `apiVersion`, and the location's template");
    }
    if project.files().has_references() {
        let group = resource.api_version.split('/').next().unwrap_or_default();
        return Failure::new(format!(
            "no CRD of `--crds` defines {kind} in {}",
            code(group)
        ))
        .help("check the resource's `kind` and `apiVersion`, or name its CRD too");
    }
    Failure::new(format!(
        "there is no CRD in {place}, so its resources could not be checked"
    ))
    .help("name their CRDs with `--crds PATH`")
}
